//! Evaluates expressions on symbolic states.
//!
//! It follows the evaluator step for step, short-circuits and shortcuts included, since those decide what fails.
//! Whatever depends on nothing symbolic is left to the evaluator itself.

use std::sync::Arc;

use hashbrown::{HashMap, HashSet};
use smallvec::SmallVec;

use super::calls::{Calls, Key};
use super::symbolic::unsupported;
use super::{Choices, Circuit, Lit, Sym};
use crate::diagnostic::{Error, Result};
use crate::eval::{Evaluator, Uses};
use crate::library::Op;
use crate::model::Model;
use crate::model::ir::{Binder, Env, Expr, ExprId, Ir, Level, LocalId};
use crate::value::{Value, deeper};

/// Like [`Env`], with symbolic values.
pub type Locals = [(LocalId, Sym)];

/// A result, which means something only where `fails` is false.
#[derive(Clone, Copy, Debug)]
pub struct Grounded<T> {
    pub value: T,
    /// Where the evaluator would raise an error.
    pub fails: Lit,
}

/// A result, and the path condition that it was cut short for, if any.
type Memo = (Sym, Lit, Option<Lit>);

pub struct Grounder {
    pub circuit: Circuit,
    /// While this is set, actions add their choices to it instead of branching on them.
    pub choices: Option<Choices>,
    pub(super) ir: Arc<Ir>,
    pub(super) evaluator: Evaluator,
    /// By local: its value, and where reading it fails.
    locals: Vec<(Sym, Lit)>,
    pub(super) current: Vec<Sym>,
    pub(super) next: Vec<Sym>,
    memos: HashMap<(Key, bool), Memo>,
    pub(super) calls: Calls,
    /// See [`Grounder::cautiously`].
    pub(super) doubted: HashSet<ExprId>,
    /// If present, a part that does not ground fails where it is reached, and the reason is added here.
    pub left_out: Option<Vec<Error>>,
}

impl Grounder {
    pub fn new(model: &Model) -> Grounder {
        Grounder {
            circuit: Circuit::default(),
            choices: None,
            ir: model.ir.clone(),
            evaluator: Evaluator::new(model),
            locals: Vec::new(),
            current: Vec::new(),
            next: Vec::new(),
            memos: HashMap::new(),
            calls: Calls::default(),
            doubted: HashSet::new(),
            left_out: None,
        }
    }

    /// Takes in the expressions that have been added to the model since.
    pub fn extend(&mut self, model: &Model) {
        if !Arc::ptr_eq(&self.ir, &model.ir) {
            (self.ir, self.evaluator) = (model.ir.clone(), Evaluator::new(model));
        }
    }

    /// Makes all that may depend on the order of model values fail. Call it before grounding anything.
    pub fn watch_order(&mut self) {
        self.circuit.watches_order = true;
        self.evaluator.watch_order(true);
    }

    /// Drops the remembered results, so that a change to [`Circuit::is_frugal`] takes effect.
    pub fn forget(&mut self) {
        self.memos.clear();
        self.circuit.forget();
    }

    pub fn locals_of(env: &Env) -> Vec<(LocalId, Sym)> {
        env.iter().map(|&(local, value)| (local, Sym::Const(value))).collect()
    }

    /// The settled value of `expr`. A state that it does not read may be empty.
    pub fn value(&mut self, expr: ExprId, locals: &Locals, state: &[Sym], next: &[Sym]) -> Result<Grounded<Sym>> {
        self.start(locals, state, next, |grounder| grounder.settled(expr))
    }

    pub fn holds(&mut self, expr: ExprId, locals: &Locals, state: &[Sym], next: &[Sym]) -> Result<Grounded<Lit>> {
        self.start(locals, state, next, |grounder| grounder.test(expr, false))
    }

    pub(super) fn start<T>(
        &mut self,
        locals: &Locals,
        state: &[Sym],
        next: &[Sym],
        work: impl FnOnce(&mut Grounder) -> Result<T>,
    ) -> Result<Grounded<T>> {
        let count = self.ir.variables.len() + self.ir.hidden.len();
        let padded = |state: &[Sym]| state.iter().copied().chain(std::iter::repeat(Sym::UNSET)).take(count).collect();
        (self.current, self.next, self.calls) = (padded(state), padded(next), Calls::default());
        self.locals.resize(self.ir.locals.len(), (Sym::UNDEFINED, Lit::TRUE));
        let bindings: Vec<_> = locals.iter().map(|&(local, sym)| (local, (sym, Lit::FALSE))).collect();
        let (value, fails) = self.with_all(&bindings, |grounder| grounder.attempt(work))?;
        Ok(Grounded { value, fails })
    }

    /// See [`Circuit::attempt`].
    pub(super) fn attempt<T>(&mut self, work: impl FnOnce(&mut Grounder) -> Result<T>) -> Result<(T, Lit)> {
        let outer = self.circuit.swap_fails(Lit::FALSE);
        let result = work(self);
        let fails = self.circuit.swap_fails(outer);
        Ok((result?, fails))
    }

    /// Grounds `part` in a way that may fail where the evaluator succeeds: it cuts a recursion short, or goes on after
    /// the evaluator has its answer.
    pub(super) fn cautiously<T>(&mut self, part: ExprId, work: impl FnOnce(&mut Grounder) -> Result<T>) -> Result<T> {
        let (result, fails) = self.attempt(work)?;
        self.doubted.extend((fails != Lit::FALSE).then_some(part));
        self.circuit.fail(fails);
        Ok(result)
    }

    /// Might a formula that has been grounded, and consists of these `parts`, have a value where its `fails` is true?
    pub fn may_fail_falsely(&self, parts: &[ExprId]) -> bool {
        self.circuit.has_met_clash || parts.iter().any(|part| self.doubted.contains(part))
    }

    /// Grounds what the evaluator reaches only where `condition` holds. Gives nothing if that is nowhere.
    pub(super) fn under<T>(
        &mut self,
        condition: Lit,
        work: impl FnOnce(&mut Grounder) -> Result<T>,
    ) -> Result<Option<T>> {
        if condition == Lit::FALSE || !self.calls.narrow(&mut self.circuit.gates, condition) {
            return Ok(None);
        }
        let result = self.attempt(work);
        self.calls.widen();
        let (result, fails) = match (result, &mut self.left_out) {
            (Err(reason), Some(reasons)) if self.circuit.afford(1).is_ok() => {
                reasons.push(reason);
                (None, Lit::TRUE)
            }
            (result, _) => result.map(|(result, fails)| (Some(result), fails))?,
        };
        self.circuit.fail_if_both(condition, fails);
        Ok(result)
    }

    pub(super) fn with<T>(&mut self, local: LocalId, value: Sym, work: impl FnOnce(&mut Grounder) -> T) -> T {
        self.with_all(&[(local, (value, Lit::FALSE))], work)
    }

    pub(super) fn with_all<T>(&mut self, all: &[(LocalId, (Sym, Lit))], work: impl FnOnce(&mut Grounder) -> T) -> T {
        let bind = |&(local, new): &(LocalId, _)| std::mem::replace(&mut self.locals[local.0 as usize], new);
        let outer: SmallVec<[_; 4]> = all.iter().map(bind).collect();
        let result = work(self);
        all.iter().zip(outer).rev().for_each(|((local, _), old)| self.locals[local.0 as usize] = old);
        result
    }

    pub(super) fn eval(&mut self, id: ExprId) -> Result<Sym> {
        self.eval_as(id, false)
    }

    pub(super) fn settled(&mut self, id: ExprId) -> Result<Sym> {
        let value = self.eval(id)?;
        self.circuit.settled(value).map_err(|error| error.at(self.ir.span(id)))
    }

    /// `guard` says that the expression is a conjunct of an action, where every disjunct is tried.
    pub(super) fn test(&mut self, id: ExprId, guard: bool) -> Result<Lit> {
        let value = self.eval_as(id, guard)?;
        Ok(self.circuit.truth(value))
    }

    fn eval_as(&mut self, id: ExprId, guard: bool) -> Result<Sym> {
        let node = self.ir.node(id);
        let read = match node.expr {
            _ if let Some(&value) = node.constant.get() => return Ok(Sym::Const(value)),
            Expr::Const(value) => return Ok(Sym::Const(value)),
            Expr::Var(variable) => self.current[variable],
            Expr::NextVar(variable) => self.next[variable],
            Expr::Local(local) if let Some(definition) = self.ir.local(local).definition => {
                return self.remembered(definition, false);
            }
            Expr::Local(local) => {
                let (value, fails) = self.locals[local.0 as usize];
                self.circuit.fail(fails);
                value
            }
            Expr::Named { .. } | Expr::Bind { .. } | Expr::Fold { .. } | Expr::Call(..) | Expr::Enabled { .. } => {
                return self.remembered(id, guard);
            }
            _ => return self.compound(id, guard),
        };
        Ok(if read == Sym::UNSET { self.circuit.undefined() } else { read })
    }

    pub(super) fn key(&mut self, id: ExprId) -> (Key, Arc<Uses>) {
        let uses = self.evaluator.uses(id);
        let mut inputs: SmallVec<[Sym; 6]> = uses.variables.iter().map(|&variable| self.current[variable]).collect();
        inputs.extend(uses.next_variables.iter().map(|&variable| self.next[variable]));
        for local in &uses.locals {
            let (value, fails) = self.locals[local.0 as usize];
            inputs.push(value);
            // The marker keeps this apart from a local that is a Boolean.
            inputs.extend((fails != Lit::FALSE).then_some([Sym::UNDEFINED, Sym::Bool(fails)]).into_iter().flatten());
        }
        ((id, inputs), uses)
    }

    pub(super) fn remembered(&mut self, id: ExprId, guard: bool) -> Result<Sym> {
        let (key, uses) = self.key(id);
        let reads_hidden = uses.next_variables.last().is_some_and(|&variable| variable >= self.ir.variables.len());
        let is_concrete = !reads_hidden && key.1.iter().all(|input| input.constant().is_some());
        let key = (key, guard);
        if let Some(&(value, fails, cut_for)) = self.memos.get(&key)
            && self.calls.can_reuse(cut_for)
        {
            self.circuit.fail(fails);
            return Ok(value);
        }
        let cuts = self.calls.cuts;
        // The evaluator fixes a constant definition the first time, even if it draws random numbers.
        let is_fixed = key.0.1.is_empty()
            && !uses.volatile
            && self.ir.level(id) == Level::Constant
            && matches!(self.ir.expr(id), Expr::Named { args, .. } if args.is_empty());
        let (value, fails) = self.attempt(|grounder| match is_concrete && !guard && (is_fixed || !uses.impure) {
            true => Ok(grounder.concretely(id, &uses)),
            false => grounder.compound(id, guard),
        })?;
        self.memos.insert(key, (value, fails, self.calls.path_if_cut_since(cuts)));
        self.circuit.fail(fails);
        Ok(value)
    }

    fn concretely(&mut self, id: ExprId, uses: &Uses) -> Sym {
        let value = |sym: &Sym| sym.constant().unwrap_or(Value::UNSET);
        let env = uses.locals.iter().map(|&local| (local, value(&self.locals[local.0 as usize].0))).collect();
        let count = self.ir.variables.len();
        let [state, next] =
            [&self.current, &self.next].map(|state| state[..count].iter().map(value).collect::<Vec<_>>());
        self.circuit.count_steps(4);
        let order_uses = self.evaluator.order_uses();
        let result = self.evaluator.value(id, &env, &state, &next);
        if self.evaluator.order_uses() == order_uses { self.circuit.outcome(result) } else { self.circuit.undefined() }
    }

    fn compound(&mut self, id: ExprId, guard: bool) -> Result<Sym> {
        deeper(|| self.compound_here(id, guard)).map_err(|error| error.at(self.ir.span(id)))
    }

    fn compound_here(&mut self, id: ExprId, guard: bool) -> Result<Sym> {
        let ir = self.ir.clone();
        self.circuit.spend(1)?;
        Ok(match ir.expr(id) {
            Expr::Const(_) | Expr::Var(_) | Expr::NextVar(_) | Expr::Local(_) => self.eval(id)?,
            Expr::Let(_, body) | Expr::Named { body, .. } => self.eval_as(*body, guard)?,
            Expr::And(items) => Sym::bool(self.each(always(items), false, |g, item| g.test(item, guard))?),
            Expr::Or(items) => Sym::bool(!self.each(always(items), guard, |g, item| Ok(!g.test(item, guard)?))?),
            Expr::Implies(premise, conclusion) => {
                let premise = self.test(*premise, false)?;
                let conclusion = self.under(premise, |grounder| grounder.test(*conclusion, guard))?;
                Sym::bool(self.circuit.gates.or(!premise, conclusion.unwrap_or(Lit::TRUE)))
            }
            Expr::If(condition, then, otherwise) => {
                let condition = self.test(*condition, false)?;
                let then = self.under(condition, |grounder| grounder.eval_as(*then, guard))?;
                let otherwise = self.under(!condition, |grounder| grounder.eval_as(*otherwise, guard))?;
                self.circuit.ite(condition, then.unwrap_or(Sym::UNDEFINED), otherwise.unwrap_or(Sym::UNDEFINED))
            }
            Expr::Op(op, args) => self.operator(*op, args)?,
            &Expr::Bind { binder, local, domain, body } => self.bind(binder, local, domain, body, guard)?,
            &Expr::Fold { over, start, accumulator, item, step } => {
                let (over, mut result) = (self.eval(over)?, self.eval(start)?);
                for (present, value) in self.fold_items(over)? {
                    let bindings = [(accumulator, (result, Lit::FALSE)), (item, (value, Lit::FALSE))];
                    if let Some(stepped) = self.under(present, |g| g.with_all(&bindings, |g| g.eval(step)))? {
                        result = self.circuit.ite(present, stepped, result);
                    }
                }
                result
            }
            Expr::Except { function, path, old, value } => {
                let function = self.eval(*function)?;
                self.except(function, path, *old, *value)?
            }
            Expr::Call(callee, args) => self.cautiously(id, |grounder| grounder.call(*callee, args))?,
            Expr::Enabled { action, primed } => Sym::bool(self.cautiously(id, |g| g.enabled(*action, *primed))?),
            Expr::Fail(_) | Expr::Always(_) | Expr::Eventually(_) | Expr::Fair { .. } => self.circuit.undefined(),
            Expr::Effect(..) => return Err(unsupported("a circuit cannot hold an operator with side effects")),
            Expr::Compose(..) => return Err(unsupported("a circuit cannot test a composition of actions")),
        })
    }

    /// Does `test` hold for each item whose condition does? Unless `exhaustive`, it stops at the first that fails it.
    pub(super) fn each<T>(
        &mut self,
        items: impl IntoIterator<Item = (Lit, T)>,
        exhaustive: bool,
        mut test: impl FnMut(&mut Grounder, T) -> Result<Lit>,
    ) -> Result<Lit> {
        let mut so_far = Lit::TRUE;
        for (condition, item) in items {
            let reached = if exhaustive { Lit::TRUE } else { so_far };
            let passes = self.under(reached, |grounder| grounder.under(condition, |grounder| test(grounder, item)))?;
            let passes = self.circuit.gates.or(!condition, passes.flatten().unwrap_or(Lit::TRUE));
            so_far = self.circuit.gates.and(so_far, passes);
        }
        Ok(so_far)
    }

    fn operator(&mut self, op: Op, args: &[ExprId]) -> Result<Sym> {
        let ir = self.ir.clone();
        match (op, args) {
            (Op::In, &[element, set]) => {
                let element = self.eval(element)?;
                return self.membership(element, set).map(Sym::bool);
            }
            (Op::Apply, &[function, key])
                if let &Expr::Bind { binder: Binder::Function, local, domain, body } = ir.written(function) =>
            {
                let key = self.settled(key)?;
                let in_domain = self.membership(key, domain)?;
                self.circuit.fail(!in_domain);
                let value = self.under(in_domain, |g| g.with(local, key, |g| g.eval(body)))?;
                return Ok(value.unwrap_or(Sym::UNDEFINED));
            }
            (Op::Equal, &[left, right]) => return self.equality(left, right).map(Sym::bool),
            // `{e : x \in S, y \in T}` is a UNION of sets, none of which needs to be split into cases.
            (Op::Flatten, &[sets])
                if let &Expr::Bind { binder: Binder::Map, local, domain, body } = ir.written(sets) =>
            {
                let domain = self.eval(domain)?;
                let (elements, _) = self.circuit.elements(domain)?;
                let sets = self.images(local, elements, body)?;
                return self.circuit.flatten(&sets);
            }
            _ => {}
        }
        let args = args.iter().map(|&arg| self.eval(arg)).collect::<Result<SmallVec<[_; 4]>>>()?;
        self.circuit.operate(op, &args)
    }

    /// `element \in set`, which looks into the way that the set is written.
    fn membership(&mut self, element: Sym, set: ExprId) -> Result<Lit> {
        let ir = self.ir.clone();
        let is_closed = ir.level(set) == Level::Constant && self.evaluator.uses(set).locals.is_empty();
        if is_closed && let (folded, Lit::FALSE) = self.attempt(|grounder| grounder.eval(set))? {
            return self.circuit.contains(folded, element);
        }
        let is_in = |grounder: &mut Grounder, set: ExprId| deeper(|| grounder.membership(element, set));
        match ir.expr(ir.unwrapped(set)) {
            Expr::Op(Op::Set, others) => {
                let differs = |grounder: &mut Grounder, other: ExprId| {
                    let other = grounder.eval(other)?;
                    Ok(!grounder.circuit.equal(element, other)?)
                };
                Ok(!self.each(always(others), false, differs)?)
            }
            Expr::Op(Op::Union, sets) => Ok(!self.each(always(sets), false, |g, set| Ok(!is_in(g, set)?))?),
            Expr::Op(Op::Intersection, sets) => self.each(always(sets), false, is_in),
            Expr::Op(Op::Difference, sets) => {
                let in_first = is_in(self, sets[0])?;
                let in_second = self.under(in_first, |grounder| is_in(grounder, sets[1]))?;
                Ok(self.circuit.gates.and(in_first, !in_second.unwrap_or(Lit::TRUE)))
            }
            &Expr::Bind { binder: Binder::Filter, local, domain, body } => {
                let (in_domain, element) = (is_in(self, domain)?, self.circuit.settled(element)?);
                let passes = self.under(in_domain, |g| g.with(local, element, |g| g.test(body, false)))?;
                Ok(self.circuit.gates.and(in_domain, passes.unwrap_or(Lit::FALSE)))
            }
            _ => {
                let set = self.eval(set)?;
                self.circuit.contains(set, element)
            }
        }
    }

    fn equality(&mut self, left: ExprId, right: ExprId) -> Result<Lit> {
        let ir = self.ir.clone();
        if let (Expr::Op(Op::Tuple, lefts), Expr::Op(Op::Tuple, rights)) = (ir.written(left), ir.written(right))
            && lefts.len() == rights.len()
        {
            // `written` looks through more than the evaluator does, so no part may go unevaluated.
            let pairs = lefts.iter().zip(rights).map(|pair| (Lit::TRUE, pair));
            let compare = |g: &mut Grounder| g.each(pairs, true, |g, (&a, &b)| deeper(|| g.equality(a, b)));
            return if lefts.len() > 1 { self.cautiously(left, compare) } else { compare(self) };
        }
        let (left, right) = (self.eval(left)?, self.eval(right)?);
        self.circuit.equal(left, right)
    }

    fn except(&mut self, function: Sym, path: &[ExprId], old: LocalId, value: ExprId) -> Result<Sym> {
        let Some((&key, rest)) = path.split_first() else {
            return self.with(old, function, |grounder| grounder.settled(value));
        };
        let (key, mut entries) = (self.settled(key)?, self.circuit.entries(function)?.to_vec());
        let (found, missing) = self.circuit.matches(&entries, key)?;
        let inner = self.circuit.select(found.iter().map(|&(lit, index)| (lit, entries[index].value)).collect());
        if let Some(new) = self.under(!missing, |grounder| grounder.except(inner, rest, old, value))? {
            for (lit, index) in found {
                // The value of an absent entry does not matter, so a key that can only be this one always writes.
                let lit = if lit == entries[index].present { Lit::TRUE } else { lit };
                entries[index].value = self.circuit.ite(lit, new, entries[index].value);
            }
        }
        Ok(self.circuit.function(entries))
    }
}

fn always(items: &[ExprId]) -> impl Iterator<Item = (Lit, ExprId)> {
    items.iter().map(|&item| (Lit::TRUE, item))
}
