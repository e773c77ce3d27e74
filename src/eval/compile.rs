//! From the IR to terms: gives each local a slot, folds constants, and shares what definitions allow.

use std::sync::Arc;

use hashbrown::HashMap;

use super::assigning;
use super::compiled::{Compiled, codes, unsetting};
use super::machine::{BUILD_COST, Machine};
use super::term::{Bind, Code, Routine, RoutineBody, Slot, Term};
use super::uses::{Uses, UsesCache};
use crate::model::ir::{Binder, Env, Expr, ExprId, Ir, Level, LocalId, RecursiveId};
use crate::value::{Value, deeper};

/// The work allowed for folding one constant before it is known to be needed.
const FOLDING_WORK: u64 = 20_000;
/// A guess at how often a loop's body runs.
const LOOP_FACTOR: u64 = 4;
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Binding {
    Const(Value),
    Slot(Slot),
}

impl Binding {
    pub fn is_constant(&self) -> bool {
        matches!(self, Binding::Const(_))
    }

    pub fn constants(env: &Env) -> impl Iterator<Item = (LocalId, Binding)> {
        env.iter().map(|&(local, value)| (local, Binding::Const(value)))
    }
}

/// The first slots of the current and the next state. `ENABLED` and `\cdot` move them.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct States {
    pub current: Slot,
    pub next: Slot,
    /// Is this an initial predicate, which assigns the current state?
    pub initial: bool,
}

/// A `Let` local in scope.
struct Deferred {
    slot: Slot,
    states: States,
    /// Set on first use.
    compiled: Option<Compiled>,
}

/// A recursive definition, whether it assigns, and the bindings of its free locals.
type RoutineKey = (RecursiveId, States, bool, Vec<Option<Binding>>);

/// A sieve's domain and conditions, and the values of the constant locals in them.
type SieveKey = (States, Vec<ExprId>, Vec<Binding>);

pub(super) struct Compiler {
    pub ir: Arc<Ir>,
    pub machine: Machine,
    pub states: States,
    pub bound: HashMap<LocalId, Binding>,
    lets: HashMap<LocalId, Deferred>,
    /// The `Let` locals in use whose `Let` lies outside the expression being compiled.
    outer_lets: Vec<Slot>,
    top_states: States,
    uses: UsesCache,
    /// Definitions without free locals, so that all their uses share code and memos.
    shared: HashMap<(ExprId, States, bool), Compiled>,
    routines: HashMap<RoutineKey, usize>,
    pub sieves: HashMap<SieveKey, Compiled>,
    /// Inside a routine, `Let`s from outside are evaluated by name: their slots may belong to another call.
    in_routine: bool,
}

impl Compiler {
    pub fn new(ir: &Arc<Ir>) -> Compiler {
        let states = States { current: 0, next: ir.variables.len() as Slot, initial: false };
        Compiler {
            ir: ir.clone(),
            machine: Machine::new(ir),
            states,
            bound: HashMap::new(),
            lets: HashMap::new(),
            outer_lets: Vec::new(),
            top_states: states,
            uses: UsesCache::default(),
            shared: HashMap::new(),
            routines: HashMap::new(),
            sieves: HashMap::new(),
            in_routine: false,
        }
    }

    pub fn uses(&mut self, expr: ExprId) -> Arc<Uses> {
        self.uses.of(&self.ir, expr)
    }

    pub fn is_closed(&mut self, expr: ExprId) -> bool {
        self.ir.level(expr) == Level::Constant && self.uses(expr).locals.is_empty()
    }

    pub fn slot(&mut self) -> Slot {
        self.machine.slots.push(Value::UNSET);
        self.slot_count() - 1
    }

    pub fn slot_count(&self) -> Slot {
        self.machine.slots.len() as Slot
    }

    pub fn bind(&mut self, local: LocalId) -> Slot {
        let slot = self.slot();
        self.bound.insert(local, Binding::Slot(slot));
        slot
    }

    /// Runs `compile` in a fresh scope, and returns with its result the `Let` slots to unset before each run.
    pub fn in_new_scope<T>(
        &mut self,
        bindings: impl IntoIterator<Item = (LocalId, Binding)>,
        initial: bool,
        compile: impl FnOnce(&mut Compiler) -> T,
    ) -> (T, Vec<Slot>) {
        self.bound = bindings.into_iter().collect();
        self.lets.clear();
        self.states.initial = initial;
        self.top_states = self.states;
        (compile(self), std::mem::take(&mut self.outer_lets))
    }

    pub fn whole(&mut self, expr: ExprId, bindings: impl IntoIterator<Item = (LocalId, Binding)>) -> Code {
        let (compiled, slots) = self.in_new_scope(bindings, false, |compiler| compiler.value(expr));
        unsetting(slots, compiled).code
    }

    pub fn value(&mut self, id: ExprId) -> Compiled {
        self.expr(id, false)
    }

    pub fn values(&mut self, ids: &[ExprId]) -> Vec<Compiled> {
        ids.iter().map(|&id| self.value(id)).collect()
    }

    /// `guard` says that the expression is a conjunct of an action, where TLC tries every disjunct.
    pub fn expr(&mut self, id: ExprId, guard: bool) -> Compiled {
        deeper(|| self.expr_here(id, guard))
    }

    fn expr_here(&mut self, id: ExprId, guard: bool) -> Compiled {
        let ir = self.ir.clone();
        if let Some(&value) = ir.node(id).constant.get() {
            return Compiled::leaf(Term::Const(value), id);
        }
        let compiled = match ir.expr(id) {
            Expr::Const(value) => return Compiled::leaf(Term::Const(*value), id),
            Expr::Var(variable) => return Compiled::leaf(Term::Slot(self.states.current + *variable as Slot), id),
            Expr::NextVar(variable) => return Compiled::leaf(Term::Slot(self.states.next + *variable as Slot), id),
            Expr::Local(local) => return self.local(*local, id),
            Expr::Fail(error) => return Compiled::leaf(Term::Fail(error.clone()), id),
            Expr::Let(local, body) => return self.under_let(*local, |compiler| compiler.expr(*body, guard)),
            Expr::Named { name, args, body } => return self.named(id, name, args.is_empty(), *body, guard),
            Expr::Op(op, args) => return self.operator(id, *op, args),
            Expr::And(items) | Expr::Or(items) => {
                let is_and = matches!(ir.expr(id), Expr::And(_));
                let mut parts = Vec::new();
                for &item in items {
                    parts.push(self.expr(item, guard));
                    if parts[parts.len() - 1].constant() == Some(Value::bool(!is_and)) && (is_and || !guard) {
                        break;
                    }
                }
                return if is_and { self.and(id, parts) } else { self.or(id, parts, guard) };
            }
            Expr::Implies(premise, conclusion) => {
                let premise = self.value(*premise);
                let truth = Compiled::leaf(Term::Const(Value::TRUE), id);
                if premise.constant() == Some(Value::FALSE) {
                    return truth;
                }
                let conclusion = self.expr(*conclusion, guard);
                let conclusion = Compiled::over(Term::And([conclusion.code.clone()].into()), id, [&conclusion]);
                return self.branch(id, premise, conclusion, truth);
            }
            Expr::If(condition, then, otherwise) => {
                let condition = self.value(*condition);
                if let Some(Ok(known)) = condition.constant().map(Value::as_bool) {
                    return self.expr(if known { *then } else { *otherwise }, guard);
                }
                let (then, otherwise) = (self.expr(*then, guard), self.expr(*otherwise, guard));
                return self.branch(id, condition, then, otherwise);
            }
            Expr::Effect(effect, args) => {
                let args = self.values(args);
                Compiled { impure: true, ..Compiled::over(Term::Effect(*effect, codes(&args)), id, &args) }
            }
            Expr::Bind { binder, local, domain, body } => {
                let domain = self.domain(*binder, *local, *domain, *body);
                let slot = self.bind(*local);
                let guard = guard && matches!(binder, Binder::Exists | Binder::Forall);
                let body = self.expr(*body, guard);
                return self.binder(id, *binder, slot, domain, body, guard);
            }
            Expr::Fold { over, start, accumulator, item, step } => {
                let (over, start) = (self.value(*over), self.value(*start));
                let (accumulator, item) = (self.bind(*accumulator), self.bind(*item));
                let step = self.value(*step);
                let term = Term::Fold {
                    over: over.code.clone(),
                    start: start.code.clone(),
                    accumulator,
                    item,
                    step: step.code.clone(),
                };
                let repeats = (step.cost + 2).saturating_mul(LOOP_FACTOR);
                Compiled::over(term, id, [&over, &start, &step]).hiding(&[accumulator, item]).costing(repeats)
            }
            Expr::Except { function, path, old, value } => {
                let (function, path) = (self.value(*function), self.values(path));
                let old = self.bind(*old);
                let value = self.value(*value);
                let term = Term::Except {
                    function: function.code.clone(),
                    path: codes(&path),
                    old,
                    value: value.code.clone(),
                };
                let parts = [&function, &value].into_iter().chain(&path);
                Compiled::over(term, id, parts).hiding(&[old]).costing(BUILD_COST * path.len() as u64)
            }
            Expr::Call(callee, args) => {
                let args = self.values(args);
                let (routine, reads) =
                    self.routine(id, *callee, false, |compiler, body| RoutineBody::Value(compiler.value(body).code));
                Compiled::over(Term::Call { routine, args: codes(&args) }, id, args.iter().chain([&reads]))
                    .costing(8 * BUILD_COST)
            }
            Expr::Enabled { action, primed } => self.enabled(id, *action, *primed),
            Expr::Compose(..) => self.composition_holds(id),
            Expr::Always(_) | Expr::Eventually(_) | Expr::Fair { .. } => {
                return Compiled::leaf(Term::Fail(crate::fault!("a temporal formula has no value in a state")), id);
            }
        };
        self.finish(compiled)
    }

    /// Folds a term that reads nothing, and remembers the results of one that costs more than a lookup.
    pub fn finish(&mut self, compiled: Compiled) -> Compiled {
        if !compiled.impure && compiled.inputs.paths().is_empty() && compiled.inputs.derived().next().is_none() {
            self.machine.work_limit = self.machine.work + FOLDING_WORK;
            let order_uses = self.machine.order_uses;
            let folded = self.machine.value(&compiled.code);
            self.machine.work_limit = u64::MAX;
            // The search audits closed constants by their values. Any other use of the order must show at run time.
            let goes_by_order = std::mem::replace(&mut self.machine.order_uses, order_uses) != order_uses;
            if let Ok(value) = folded
                && (!goes_by_order || self.is_closed(compiled.code.origin))
            {
                return Compiled::leaf(Term::Const(value), compiled.code.origin);
            }
        }
        compiled.remembered(&mut self.machine.memos)
    }

    pub fn binder(
        &mut self,
        id: ExprId,
        binder: Binder,
        slot: Slot,
        domain: Compiled,
        body: Compiled,
        exhaustive: bool,
    ) -> Compiled {
        let may_be_lazy = matches!(binder, Binder::Filter | Binder::Function)
            && !domain.constant().is_some_and(Value::is_listable)
            && matches!(self.ir.expr(id), Expr::Bind { binder: Binder::Filter | Binder::Function, .. });
        let captured = if may_be_lazy { self.uses(id) } else { Arc::default() };
        let captured = self.readers(&captured, id);
        let bind = Bind {
            binder,
            slot,
            domain: domain.code.clone(),
            body: body.code.clone(),
            exhaustive,
            captured: codes(&captured),
        };
        let repeats = (body.cost + 2).saturating_mul(LOOP_FACTOR);
        self.finish(Compiled::over(Term::Bind(Box::new(bind)), id, [&domain, &body]).hiding(&[slot]).costing(repeats))
    }

    /// A term for each local and variable in `uses`.
    fn readers(&mut self, uses: &Uses, id: ExprId) -> Vec<Compiled> {
        let States { current, next, .. } = self.states;
        let slots = uses
            .variables
            .iter()
            .map(|&v| current + v as Slot)
            .chain(uses.next_variables.iter().map(|&v| next + v as Slot));
        let locals: Vec<_> = uses.locals.iter().map(|&local| self.local(local, id)).collect();
        locals.into_iter().chain(slots.map(|slot| Compiled::leaf(Term::Slot(slot), id))).collect()
    }

    fn local(&mut self, local: LocalId, id: ExprId) -> Compiled {
        let Some(definition) = self.ir.local(local).definition else {
            let term = match self.bound.get(&local) {
                Some(Binding::Const(value)) => Term::Const(*value),
                Some(Binding::Slot(slot)) => Term::Slot(*slot),
                None => Term::Fail(crate::fault!("`{}` has no value here", self.ir.local(local).name)),
            };
            return Compiled::leaf(term, id);
        };
        if !self.lets.contains_key(&local) && !self.in_routine {
            let slot = self.slot();
            self.outer_lets.push(slot);
            self.lets.insert(local, Deferred { slot, states: self.top_states, compiled: None });
        }
        let slot = match self.lets.get(&local) {
            Some(Deferred { states, .. }) if *states != self.states => return self.value(definition),
            Some(Deferred { compiled: Some(compiled), .. }) => return compiled.clone(),
            Some(Deferred { slot, .. }) => *slot,
            None => return self.value(definition),
        };
        let mut compiled = self.value(definition);
        // The variables being assigned change while it is in scope.
        let is_stable = self.ir.level(definition) < assigning::level(self.states.initial);
        if is_stable && compiled.constant().is_none() && compiled.path().is_none() {
            compiled = compiled.wrapped(|definition| Term::Deferred { slot, definition });
        }
        self.lets.insert(local, Deferred { slot, states: self.states, compiled: Some(compiled.clone()) });
        compiled
    }

    /// Brings a `Let` local into scope for `compile`, and returns its slot if that needs unsetting.
    pub fn with_let<T>(&mut self, local: LocalId, compile: impl FnOnce(&mut Compiler) -> T) -> (T, Option<Slot>) {
        let slot = self.slot();
        let outer = self.lets.insert(local, Deferred { slot, states: self.states, compiled: None });
        let result = compile(self);
        let inner = match outer {
            Some(outer) => self.lets.insert(local, outer),
            None => self.lets.remove(&local),
        };
        let used =
            inner.and_then(|inner| inner.compiled).is_some_and(|used| matches!(used.code.term, Term::Deferred { .. }));
        (result, used.then_some(slot))
    }

    pub fn under_let(&mut self, local: LocalId, compile: impl FnOnce(&mut Compiler) -> Compiled) -> Compiled {
        let (body, slot) = self.with_let(local, compile);
        unsetting(slot.into_iter().collect(), body)
    }

    /// Runs `compile` where no `Let` from outside is in scope, for code that will be reached from other places too.
    pub fn detached<T>(&mut self, compile: impl FnOnce(&mut Compiler) -> T) -> T {
        let outer = (std::mem::take(&mut self.lets), std::mem::replace(&mut self.in_routine, true), self.bound.clone());
        let result = compile(self);
        (self.lets, self.in_routine, self.bound) = outer;
        result
    }

    fn named(&mut self, id: ExprId, name: &Arc<str>, no_args: bool, body: ExprId, guard: bool) -> Compiled {
        let labelled = |compiler: &mut Compiler| {
            let mut compiled = compiler.expr(body, guard);
            if compiled.constant().is_none() {
                Arc::make_mut(&mut compiled.code).names.push(name.clone());
            }
            compiled
        };
        if !no_args || !self.uses(id).locals.is_empty() {
            return labelled(self);
        }
        let key = (id, self.states, guard);
        if let Some(known) = self.shared.get(&key) {
            return known.clone();
        }
        let mut compiled = self.detached(labelled);
        if self.ir.level(id) == Level::Constant && !self.uses(id).volatile && !guard {
            if let Some(value) = compiled.constant() {
                self.ir.node(id).constant.get_or_init(|| value);
            } else {
                compiled = self.finish(Compiled {
                    cost: 0,
                    impure: false,
                    ..Compiled::over(Term::Once(compiled.code.clone()), id, [&compiled])
                });
            }
        }
        if self.is_mapping(id) {
            compiled = compiled.into_input();
        }
        self.shared.insert(key, compiled.clone());
        compiled
    }

    /// Is this a definition that computes a function or a set from the state alone, as a refinement mapping does?
    pub fn is_mapping(&mut self, id: ExprId) -> bool {
        let builds = matches!(
            self.ir.expr(self.ir.unwrapped(id)),
            Expr::Bind { binder: Binder::Function | Binder::Filter | Binder::Map, .. }
        );
        let is_named = matches!(self.ir.expr(id), Expr::Named { args, .. } if args.is_empty());
        builds
            && is_named
            && !self.states.initial
            && self.ir.level(id) > Level::Constant
            && self.uses(id).locals.is_empty()
    }

    /// The number of a recursive definition's code, and a stand-in for what that code reads besides its arguments.
    pub fn routine(
        &mut self,
        call: ExprId,
        callee: RecursiveId,
        assigns: bool,
        compile: impl FnOnce(&mut Compiler, ExprId) -> RoutineBody,
    ) -> (usize, Compiled) {
        let ir = self.ir.clone();
        let uses = self.uses.of_routine(&ir, callee);
        let reads = Compiled {
            impure: uses.impure,
            ..Compiled::over(Term::Const(Value::TRUE), call, &self.readers(&uses, call))
        };
        let key =
            (callee, self.states, assigns, uses.locals.iter().map(|local| self.bound.get(local).cloned()).collect());
        if let Some(&known) = self.routines.get(&key) {
            return (known, reads);
        }
        let number = self.machine.routines.len();
        self.machine.routines.push(None);
        self.routines.insert(key, number);
        let (definition, first) = (ir.recursive(callee), self.slot_count());
        let body = self.detached(|compiler| {
            definition.params.iter().for_each(|&param| _ = compiler.bind(param));
            compile(compiler, definition.body)
        });
        let reads_more = uses.impure || !uses.locals.is_empty() || !uses.next_variables.is_empty();
        let is_closed = !assigns && !reads_more && self.states.current == 0;
        self.machine.routines[number] =
            Some(Arc::new(Routine { name: definition.name.clone(), slots: first..self.slot_count(), body, is_closed }));
        (number, reads)
    }
}
