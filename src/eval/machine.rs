//! Runs compiled expressions.

use std::sync::Arc;

use super::closure::closure_of;
use super::effects::Effects;
use super::memo::{self, Memo};
use super::path::Path;
use super::term::{Bind, Code, Node, Routine, RoutineBody, Slot, Term};
use crate::diagnostic::{Diagnostic, Error, ErrorKind, Result};
use crate::fault;
use crate::library::{Effect, Op};
use crate::model::ir::{Binder, Expr, Ir};
use crate::value::{Lazy, MAX_SET_SIZE, Value, Values, deeper};

const MAX_CALL_DEPTH: usize = 100_000;
/// From this depth on, calls are watched for a cycle.
const SUSPECT_DEPTH: usize = 32;
const MAX_NOTES: usize = 12;
/// The work of building a value, where a simple term is 1.
pub(super) const BUILD_COST: u64 = 8;

pub(super) struct Machine {
    pub ir: Arc<Ir>,
    pub slots: Vec<Value>,
    /// Slots that generation has assigned, latest last.
    pub trail: Vec<Slot>,
    pub memos: Vec<Memo>,
    memo_budget: usize,
    /// A routine is absent while it is being compiled.
    pub routines: Vec<Option<Arc<Routine>>>,
    /// The slots of callers.
    saved: Vec<Value>,
    /// Why an argument has no value. It matters only if the callee reads it.
    failed_arguments: Vec<(Slot, Error)>,
    depth: usize,
    /// The latest call at a depth that is a power of two: the depth, the routine and its arguments.
    landmark: (usize, usize, Vec<Value>),
    /// Did the error now rising come from a limit? Then no caller may hold it back.
    past_limit: bool,
    /// A rough clock, in simple terms.
    pub work: u64,
    /// Bounds the work of folding a constant that may never be needed.
    pub work_limit: u64,
    pub effects: Effects,
    pub watches_order: bool,
    /// Nothing that raises this is cached or folded, so it rises each time.
    pub order_uses: u64,
}

/// What a call must put back.
pub(super) struct Frame {
    pub saved: usize,
    failed: usize,
}

impl Machine {
    pub fn new(ir: &Arc<Ir>) -> Machine {
        Machine {
            ir: ir.clone(),
            slots: vec![Value::UNSET; 2 * ir.variables.len() + ir.hidden.len()],
            trail: Vec::new(),
            memos: Vec::new(),
            memo_budget: memo::BUDGET,
            routines: Vec::new(),
            saved: Vec::new(),
            failed_arguments: Vec::new(),
            depth: 0,
            landmark: Default::default(),
            past_limit: false,
            work: 0,
            work_limit: u64::MAX,
            effects: Effects::default(),
            watches_order: false,
            order_uses: 0,
        }
    }

    #[inline(always)]
    pub fn get(&self, slot: Slot) -> Value {
        self.slots[slot as usize]
    }

    #[inline(always)]
    pub fn set(&mut self, slot: Slot, value: Value) {
        self.slots[slot as usize] = value;
    }

    #[inline]
    pub fn load(&mut self, state: &[Value], next: &[Value]) {
        let count = self.ir.variables.len();
        let (current_slots, next_slots) = self.slots[..count + count.max(next.len())].split_at_mut(count);
        for (slots, values) in [(current_slots, state), (next_slots, next)] {
            if values.is_empty() { slots.fill(Value::UNSET) } else { slots.copy_from_slice(values) }
        }
    }

    #[inline(always)]
    pub fn value(&mut self, node: &Node) -> Result<Value> {
        match node.term {
            Term::Const(value) => Ok(value),
            Term::Slot(slot) if self.get(slot) != Value::UNSET => Ok(self.get(slot)),
            _ => self.compound(node),
        }
    }

    #[inline(always)]
    pub fn test(&mut self, node: &Node) -> Result<bool> {
        self.value(node)?.as_bool().map_err(|error| self.locate(error, node))
    }

    #[inline(always)]
    pub fn settled(&mut self, node: &Node) -> Result<Value> {
        self.value(node)?.settled().map_err(|error| self.locate(error, node))
    }

    #[cold]
    pub fn locate(&self, error: Error, node: &Node) -> Error {
        node.names.iter().fold(error.at(self.ir.span(node.origin)), |error, name| within(error, name))
    }

    fn compound(&mut self, node: &Node) -> Result<Value> {
        self.work += 1;
        self.term(node).map_err(|error| self.locate(error, node))
    }

    #[inline(always)]
    fn term(&mut self, node: &Node) -> Result<Value> {
        match &node.term {
            Term::Const(value) => Ok(*value),
            Term::Slot(slot) => Err(self.unset(*slot, node)),
            Term::Path { path, slow } => match path.read(&self.slots) {
                Some(value) if value != Value::UNSET => Ok(value),
                _ => self.compound(slow),
            },
            Term::Deferred { slot, definition } => {
                if self.get(*slot) == Value::UNSET {
                    let value = self.value(definition)?;
                    self.set(*slot, value);
                }
                Ok(self.get(*slot))
            }
            Term::Let { slots, body } => {
                slots.iter().for_each(|&slot| self.set(slot, Value::UNSET));
                self.value(body)
            }
            Term::With { slot, value, body } => {
                let value = self.settled(value)?;
                self.set(*slot, value);
                self.value(body)
            }
            Term::Not(operand) => Ok(Value::bool(!self.test(operand)?)),
            Term::Equal(left, right) => Ok(Value::bool(self.value(left)?.equals(self.value(right)?)?)),
            Term::And(items) => {
                for item in items {
                    if !self.test(item)? {
                        return Ok(Value::FALSE);
                    }
                }
                Ok(Value::TRUE)
            }
            Term::Or { items, exhaustive } => {
                let mut any = false;
                for item in items {
                    any |= self.test(item)?;
                    if any && !exhaustive {
                        break;
                    }
                }
                Ok(Value::bool(any))
            }
            Term::If(condition, then, otherwise) => {
                let branch = if self.test(condition)? { then } else { otherwise };
                self.value(branch)
            }
            Term::Memo { table, paths, derived, body } => self.remembered(*table, paths, derived, body),
            Term::Sieve { set, slot, test, table } => self.sieve(set, *slot, test, *table),
            Term::Op(op, args) => self.operate(op, args),
            Term::Bind(bind) => self.bind(bind, node),
            _ => self.rare(node),
        }
    }

    #[inline(never)]
    fn rare(&mut self, node: &Node) -> Result<Value> {
        match &node.term {
            Term::HasKey { function, key } => {
                let (key, function) = (self.settled(key)?, self.value(function)?);
                let present = function.find(key).is_some()
                    || match function.function_values() {
                        Ok([]) => false,
                        Ok(values) => key.equals(function.key_at(values.len() - 1))?,
                        Err(_) => function.domain()?.contains(key)?,
                    };
                Ok(Value::bool(present))
            }
            Term::Except { function, path, old, value } => {
                let function = self.value(function)?;
                self.except(function, path, *old, value)
            }
            Term::Call { routine, args } => {
                let (routine, frame) = self.enter(*routine, args)?;
                let RoutineBody::Value(body) = &routine.body else { unreachable!("compiled as a value") };
                let result = deeper(|| self.value(body));
                self.leave(&routine, frame);
                result.map_err(|error| within(error, &routine.name))
            }
            Term::Fold { over, start, accumulator, item, step } => {
                let (over, mut result) = (self.value(over)?, self.value(start)?);
                let items = if over.is_function() { over.as_seq()? } else { over.elements()? };
                self.order_uses +=
                    u64::from(self.watches_order && items.len() > 1 && !over.is_function() && over.has_model_values());
                for &element in items {
                    self.spend()?;
                    self.set(*accumulator, result);
                    self.set(*item, element);
                    result = self.value(step)?;
                }
                Ok(result)
            }
            Term::Effect(effect, args) => self.effect(*effect, args),
            Term::Enabled { next, steps } => Ok(Value::bool(self.enabled(next.clone(), steps)?)),
            Term::Once(body) => {
                if let Some(value) = self.ir.node(node.origin).constant.get() {
                    return Ok(*value);
                }
                let value = self.value(body)?;
                Ok(*self.ir.node(node.origin).constant.get_or_init(|| value))
            }
            Term::Either(first, second) => self.value(first).or_else(|_| self.value(second)),
            Term::Deeper(body) => deeper(|| self.value(body)),
            Term::Fail(error) => Err(error.clone()),
            _ => unreachable!("`term` runs the common terms"),
        }
    }

    #[cold]
    fn unset(&self, slot: Slot, node: &Node) -> Error {
        if let Some((_, error)) = self.failed_arguments.iter().rfind(|failed| failed.0 == slot) {
            return error.clone();
        }
        let name = match self.ir.expr(node.origin) {
            Expr::Var(variable) => self.ir.variables[*variable].to_string(),
            Expr::NextVar(variable) => format!("{}'", self.ir.next_variable(*variable)),
            Expr::Local(local) => return fault!("`{}` has no value here", self.ir.local(*local).name),
            _ => return fault!("this has no value here"),
        };
        fault!("`{name}` is read before it has a value")
            .help(format!("conjuncts run from left to right: put `{name} = ...` or `{name} \\in ...` before this one"))
    }

    #[inline(always)]
    fn remembered(&mut self, table: usize, paths: &[Path], derived: &[Code], body: &Node) -> Result<Value> {
        let asleep = &mut self.memos[table].asleep;
        if *asleep > 0 {
            *asleep -= 1;
            return self.compound(body);
        }
        let (mut keys, mut hash) = ([Value::UNSET; memo::MAX_INPUTS], 0);
        for (key, input) in keys.iter_mut().zip(paths) {
            let Some(value) = input.read(&self.slots) else { return self.compound(body) };
            (*key, hash) = (value, memo::mix(hash, value));
        }
        for (key, input) in keys[paths.len()..].iter_mut().zip(derived) {
            let Ok(value) = self.compound(input) else {
                // The body may guard against this, and errors are slow to make.
                self.memos[table].asleep = 1 << 12;
                return self.compound(body);
            };
            (*key, hash) = (value, memo::mix(hash, value));
        }
        let keys = &keys[..paths.len() + derived.len()];
        if let Some(result) = self.memos[table].get(hash, keys) {
            return Ok(result);
        }
        let (work, order_uses) = (self.work, self.order_uses);
        let result = self.compound(body)?;
        if self.order_uses == order_uses {
            self.remember(table, hash, keys, result, work);
        }
        Ok(result)
    }

    /// `since` is the machine's work when it began on the result.
    #[inline]
    pub fn remember(&mut self, table: usize, hash: u64, keys: &[Value], result: Value, since: u64) {
        self.memos[table].put(hash, keys, result, self.work - since, &mut self.memo_budget);
    }

    #[inline(never)]
    fn operate(&mut self, op: &Op, args: &[Code]) -> Result<Value> {
        let mut values = smallvec::SmallVec::<[Value; 8]>::new();
        for arg in args {
            values.push(self.value(arg)?);
        }
        let result = op.apply(&values)?;
        if let Op::Native(native) = op
            && self.watches_order
        {
            self.order_uses += u64::from(native.goes_by_order() && values.iter().any(|value| value.has_model_values()));
        }
        self.work += if result.is_container() { BUILD_COST } else { 1 };
        Ok(result)
    }

    fn effect(&mut self, effect: Effect, args: &[Code]) -> Result<Value> {
        match args.iter().map(|arg| self.value(arg)).collect::<Result<Values>>() {
            Err(error)
                if effect == Effect::Fails && matches!(error.kind, ErrorKind::Evaluation | ErrorKind::Assert) =>
            {
                Ok(Value::TRUE)
            }
            values => self.effects.perform(effect, &values?),
        }
    }

    #[inline(always)]
    pub fn spend(&mut self) -> Result<()> {
        self.work += 1;
        if self.work > self.work_limit { Err(self.stop("this constant takes too long to fold".into())) } else { Ok(()) }
    }

    #[cold]
    fn stop(&mut self, message: String) -> Error {
        self.past_limit = true;
        Diagnostic::new(ErrorKind::Evaluation, message)
    }

    #[inline(never)]
    fn bind(&mut self, bind: &Bind, node: &Node) -> Result<Value> {
        let domain = self.value(&bind.domain)?;
        let mut at = |machine: &mut Machine, element: Value| {
            machine.spend()?;
            machine.set(bind.slot, element);
            machine.value(&bind.body)
        };
        let mut holds = |element: Value| at(self, element)?.as_bool().map_err(|error| self.locate(error, &bind.body));
        match bind.binder {
            Binder::Forall => Ok(Value::bool(domain.all_elements(holds)?)),
            Binder::Exists => {
                let mut any = false;
                domain.all_elements(|element| {
                    any |= holds(element)?;
                    Ok(!any || bind.exhaustive)
                })?;
                Ok(Value::bool(any))
            }
            Binder::Choose => {
                let mut chosen = Value::UNSET;
                let none = domain.all_elements(|element| {
                    chosen = element;
                    Ok(!holds(element)?)
                })?;
                if none {
                    return Err(fault!("no element of {} satisfies this CHOOSE", domain.brief()));
                }
                if self.watches_order && domain.has_model_values() {
                    let is_no_rival = |other: Value| {
                        let is_ordered_by_name =
                            other > chosen && (chosen.has_model_values() || other.has_model_values());
                        Ok(!is_ordered_by_name || !at(self, other)?.as_bool()?)
                    };
                    let is_clear = domain.all_elements(is_no_rival).unwrap_or(false);
                    self.order_uses += u64::from(!is_clear);
                }
                Ok(chosen)
            }
            _ => self.build(bind, node, domain, &mut at),
        }
    }

    #[inline(never)]
    fn build(
        &mut self,
        bind: &Bind,
        node: &Node,
        domain: Value,
        at: &mut impl FnMut(&mut Machine, Value) -> Result<Value>,
    ) -> Result<Value> {
        self.work += BUILD_COST;
        if bind.binder != Binder::Map && !domain.checked_set()?.is_listable() {
            // What cannot be evaluated now fails later, if the closure reads it.
            let captured: Values = bind.captured.iter().map(|code| self.value(code).unwrap_or(Value::UNSET)).collect();
            // The closure's own evaluators are not watched.
            self.order_uses += u64::from(self.watches_order && captured.iter().any(|value| value.has_model_values()));
            let closure = closure_of(&self.ir, node.origin, &captured);
            let is_filter = bind.binder == Binder::Filter;
            let lazy = if is_filter {
                Lazy::Filter { base: domain, test: closure }
            } else {
                Lazy::Function { domain, body: closure }
            };
            return Ok(lazy.value());
        }
        let mut results = Values::new();
        domain.all_elements(|element| {
            let result = at(self, element)?;
            if bind.binder != Binder::Filter {
                results.push(result.settled()?);
            } else if result.as_bool().map_err(|error| self.locate(error, &bind.body))? {
                results.push(element);
            }
            if results.len() > MAX_SET_SIZE {
                Err(fault!("this set has over {MAX_SET_SIZE} elements, which is the limit"))
            } else {
                Ok(true)
            }
        })?;
        match bind.binder {
            Binder::Filter => Ok(Value::sorted_set(&results)),
            Binder::Map => Value::set(results),
            _ => Ok(Value::function(domain.settled()?, &results)),
        }
    }

    fn except(&mut self, function: Value, path: &[Code], old: Slot, value: &Node) -> Result<Value> {
        let Some((key, rest)) = path.split_first() else {
            self.set(old, function);
            return self.settled(value);
        };
        let key = self.settled(key)?;
        self.work += BUILD_COST;
        if let Some((index, inner)) = function.find(key) {
            return Ok(function.replaced(index, self.except(inner, rest, old, value)?));
        }
        match function.lookup(key)? {
            Some(inner) => function.except(key, self.except(inner, rest, old, value)?),
            None => function.without_key(key),
        }
    }

    /// Binds the arguments of a call, after saving the slots of any call of the same routine that is under way.
    pub fn enter(&mut self, number: usize, args: &[Code]) -> Result<(Arc<Routine>, Frame)> {
        self.spend()?;
        let routine = self.routines[number].clone().ok_or_else(|| self.stop("this is still being compiled".into()))?;
        if self.depth == MAX_CALL_DEPTH {
            return Err(self.too_deep(&routine));
        }
        let (mut values, mut failures) = (smallvec::SmallVec::<[Value; 8]>::new(), Vec::new());
        for (arg, slot) in args.iter().zip(routine.slots.clone()) {
            self.past_limit = false;
            values.push(match self.value(arg) {
                Err(error) if self.past_limit => return Err(error),
                Err(error) => {
                    failures.push((slot, error));
                    Value::UNSET
                }
                Ok(value) => value,
            });
        }
        if self.depth >= SUSPECT_DEPTH && self.repeats(number, &values) && routine.is_closed && failures.is_empty() {
            return Err(self.too_deep(&routine));
        }
        let frame = Frame { saved: self.saved.len(), failed: self.failed_arguments.len() };
        self.failed_arguments.append(&mut failures);
        let slots = &mut self.slots[routine.slots.start as usize..routine.slots.end as usize];
        self.saved.extend_from_slice(slots);
        slots[..values.len()].copy_from_slice(&values);
        self.depth += 1;
        Ok((routine, frame))
    }

    /// Is this very call under way already? Brent's method finds such a cycle long before the limit on depth does, and
    /// sampled states, whose links may lead anywhere, meet thousands of them.
    #[inline(never)]
    fn repeats(&mut self, routine: usize, args: &[Value]) -> bool {
        let (depth, known_routine, known_args) = &mut self.landmark;
        if self.depth.is_power_of_two() {
            (*depth, *known_routine) = (self.depth, routine);
            args.clone_into(known_args);
        }
        *depth < self.depth && *known_routine == routine && known_args == args
    }

    #[cold]
    fn too_deep(&mut self, routine: &Routine) -> Error {
        self.stop(format!("`{}` recurses more than {MAX_CALL_DEPTH} deep, which is the limit", routine.name))
            .help("check that each call comes closer to the base case")
    }

    pub fn leave(&mut self, routine: &Routine, frame: Frame) {
        self.swap_with_caller(routine, frame.saved);
        self.saved.truncate(frame.saved);
        self.failed_arguments.truncate(frame.failed);
        self.depth -= 1;
    }

    pub fn swap_with_caller(&mut self, routine: &Routine, saved: usize) {
        let slots = &mut self.slots[routine.slots.start as usize..routine.slots.end as usize];
        slots.swap_with_slice(&mut self.saved[saved..saved + routine.slots.len()]);
    }
}

/// Adds a definition to the chain that led to an error.
#[cold]
pub(super) fn within(error: Error, name: &str) -> Error {
    let note = format!("while evaluating {name}");
    if error.notes.len() >= MAX_NOTES || error.notes.contains(&note) { error } else { error.note(note) }
}
