//! From an action, or an initial predicate, to the steps that generate its states. The rules are TLC's.

use super::assigning;
use super::compile::{Binding, Compiler, States};
use super::compiled::{Compiled, codes};
use super::machine::BUILD_COST;
use super::path::Path;
use super::term::{Block, RoutineBody, Slot, Step, Term};
use crate::library::Op;
use crate::model::ir::{Binder, Env, Expr, ExprId};
use crate::value::{Value, deeper};

pub(super) struct Steps {
    pub steps: Block,
    /// Conditions that the first steps test, in order. If one is false and none fails, there is no successor.
    pub guards: Vec<Compiled>,
}

/// Steps under construction.
#[derive(Default)]
struct Draft {
    steps: Vec<Step>,
    /// The terms of the steps, nested ones included.
    terms: Vec<Compiled>,
    guards: Vec<Compiled>,
    /// Has any step come that the guards do not cover?
    past_guards: bool,
    /// Inside `ENABLED`, the search ends at the first state, so what comes after it must not fail.
    first_only: bool,
    /// The slots that the steps so far are sure to have assigned.
    assigned: Vec<Slot>,
}

impl Draft {
    fn push(&mut self, step: Step) {
        self.past_guards |= !matches!(step, Step::Unset(_));
        self.steps.push(step);
    }

    fn term(&mut self, compiled: Compiled) -> super::term::Code {
        self.terms.push(compiled.clone());
        compiled.code
    }

    fn test(&mut self, test: Compiled) {
        if test.constant() != Some(Value::TRUE) {
            if !self.past_guards {
                self.guards.push(test.clone());
            }
            let code = self.term(test);
            self.steps.push(Step::Test(code));
        }
    }

    fn nested(&self) -> Draft {
        Draft { first_only: self.first_only, assigned: self.assigned.clone(), ..Draft::default() }
    }

    fn adopt(&mut self, inner: Draft) -> Block {
        self.terms.extend(inner.terms);
        inner.steps.into()
    }
}

impl Compiler {
    pub fn whole_action(&mut self, action: ExprId, env: &Env, initial: bool) -> Steps {
        let mut draft = Draft::default();
        let ((), lets) =
            self.in_new_scope(Binding::constants(env), initial, |compiler| compiler.steps(action, &mut draft));
        Steps { steps: lets.into_iter().map(Step::Unset).chain(draft.steps).collect(), guards: draft.guards }
    }

    /// The first slot of the state being generated.
    fn generated(&self) -> Slot {
        if self.states.initial { self.states.current } else { self.states.next }
    }

    fn target(&self, id: ExprId) -> Option<Slot> {
        assigning::target(&self.ir, id, self.states.initial).map(|variable| self.generated() + variable as Slot)
    }

    fn block(&mut self, id: ExprId, outer: &mut Draft) -> Block {
        let mut inner = outer.nested();
        self.steps(id, &mut inner);
        outer.adopt(inner)
    }

    fn steps(&mut self, id: ExprId, draft: &mut Draft) {
        deeper(|| self.steps_here(id, draft));
    }

    fn steps_here(&mut self, id: ExprId, draft: &mut Draft) {
        let ir = self.ir.clone();
        let assigning_level = assigning::level(self.states.initial);
        if !matches!(ir.expr(id), Expr::And(_)) && (ir.level(id) < assigning_level || self.only_tests(id, draft)) {
            return draft.test(self.expr(id, !draft.first_only));
        }
        match ir.expr(id) {
            Expr::And(items) => items.iter().for_each(|&item| self.steps(item, draft)),
            Expr::Or(items) => {
                let branches = items.iter().map(|&item| self.block(item, draft)).collect();
                draft.push(Step::Or(branches));
            }
            Expr::Named { body, .. } => self.steps(*body, draft),
            Expr::Local(local) if let Some(definition) = ir.local(*local).definition => self.steps(definition, draft),
            Expr::Let(local, body) => {
                let start = draft.steps.len();
                if let ((), Some(slot)) = self.with_let(*local, |compiler| compiler.steps(*body, draft)) {
                    draft.steps.insert(start, Step::Unset(slot));
                }
            }
            Expr::If(condition, then, otherwise) => self.conditional(*condition, *then, Some(*otherwise), draft),
            Expr::Implies(condition, then) => self.conditional(*condition, *then, None, draft),
            Expr::Bind { binder: Binder::Exists, local, domain, body } => {
                let domain = self.domain(Binder::Exists, *local, *domain, *body);
                let slot = self.bind(*local);
                if !draft.past_guards && domain.constant().is_none() {
                    let truth = Compiled::leaf(Term::Const(Value::TRUE), id);
                    draft.guards.push(self.binder(id, Binder::Exists, slot, domain.clone(), truth, false));
                }
                let (domain, body) = (draft.term(domain), self.block(*body, draft));
                draft.push(Step::Exists { slot, domain, body });
            }
            Expr::Bind { binder: Binder::Forall, local, domain, body } => {
                let domain = draft.term(self.value(*domain));
                let first = self.bind(*local);
                let body = self.block(*body, draft);
                draft.push(Step::Forall { slots: first..self.slot_count(), domain, body });
            }
            Expr::Op(op @ (Op::Equal | Op::In | Op::SubsetEq), sides) if let Some(slot) = self.target(sides[0]) => {
                self.assignment(id, *op, slot, sides[1], draft);
            }
            Expr::Call(callee, args) if ir.recursive(*callee).level >= assigning_level => {
                let args = self.values(args);
                let (routine, reads) = self.routine(id, *callee, true, |compiler, body| {
                    RoutineBody::Action(compiler.block(body, &mut Draft::default()))
                });
                draft.push(Step::Call { routine, args: codes(&args) });
                draft.terms.extend(args.into_iter().chain([reads]));
            }
            Expr::Compose(first, second) => {
                let (outer, middle) = (self.states, self.fresh_state());
                self.states = States { next: middle, ..outer };
                self.steps(*first, draft);
                self.states = States { current: middle, ..outer };
                draft.past_guards = true;
                self.steps(*second, draft);
                self.states = outer;
            }
            _ => draft.test(self.value(id)),
        }
    }

    fn only_tests(&mut self, id: ExprId, draft: &Draft) -> bool {
        let (first, initial) = (self.generated(), self.states.initial);
        let is_assigned = |variable| draft.assigned.contains(&(first + variable as Slot));
        !draft.assigned.is_empty() && assigning::only_tests(&self.uses(id), initial, is_assigned)
    }

    fn conditional(&mut self, condition: ExprId, then: ExprId, otherwise: Option<ExprId>, draft: &mut Draft) {
        let condition = self.value(condition);
        if let Some(Ok(known)) = condition.constant().map(Value::as_bool) {
            let assigned = draft.assigned.len();
            if let Some(branch) = if known { Some(then) } else { otherwise } {
                self.steps(branch, draft);
            }
            // The number of duplicate successors must not depend on what folds, or the engines would differ.
            return draft.assigned.truncate(assigned);
        }
        let then = self.block(then, draft);
        let otherwise = otherwise.map_or_else(Block::default, |otherwise| self.block(otherwise, draft));
        let condition = draft.term(condition);
        draft.push(Step::If(condition, then, otherwise));
    }

    fn assignment(&mut self, id: ExprId, op: Op, slot: Slot, source: ExprId, draft: &mut Draft) {
        let ir = self.ir.clone();
        let mut written = source;
        while let Expr::Named { body, .. } = ir.expr(written) {
            written = *body;
        }
        // Trying each element spares building a large filtered set.
        if let (Op::In, &Expr::Bind { binder: Binder::Filter, local, domain, body }) = (op, ir.expr(written))
            && self.states.initial
        {
            self.assignment(id, op, slot, domain, draft);
            self.bound.insert(local, Binding::Slot(slot));
            return draft.test(self.value(body));
        }
        let mut value = self.value(source);
        if op == Op::SubsetEq {
            value = self.operation(id, Op::Subsets, vec![value]);
        }
        let kept = value.path().filter(|path| op == Op::Equal && path.keys.is_empty());
        let kept = kept.filter(|_| !self.states.initial && matches!(ir.expr(source), Expr::Var(_)));
        let value = draft.term(value);
        draft.assigned.push(slot);
        match (kept, draft.steps.last_mut()) {
            (Some(Path { slot: from, .. }), Some(Step::Keep { pairs, .. })) => pairs.push((slot, from)),
            (Some(Path { slot: from, .. }), _) => draft.push(Step::Keep { pairs: vec![(slot, from)], origin: id }),
            _ if op == Op::Equal => draft.push(Step::Assign { slot, value }),
            _ => draft.push(Step::Pick { slot, set: value }),
        }
    }

    fn fresh_state(&mut self) -> Slot {
        let first = self.slot_count();
        (0..self.ir.variables.len() + self.ir.hidden.len()).for_each(|_| _ = self.slot());
        first
    }

    pub fn enabled(&mut self, id: ExprId, action: ExprId, primed: bool) -> Compiled {
        let (outer, next) = (self.states, self.fresh_state());
        self.states = States { current: if primed { outer.next } else { outer.current }, next, initial: false };
        let search = self.search(id, action, next, next..self.slot_count());
        self.states = outer;
        search
    }

    /// `A \cdot B` as a test of a given step: a search for the state between.
    pub fn composition_holds(&mut self, id: ExprId) -> Compiled {
        let first = self.slot_count();
        let mut search = self.search(id, id, first, first..first);
        // The steps assign where they can, and so depend on which next variables have a value.
        (0..self.ir.variables.len() as Slot)
            .for_each(|variable| search.inputs.add(&Path::slot(self.states.next + variable)));
        search
    }

    fn search(&mut self, id: ExprId, action: ExprId, first_local: Slot, next: std::ops::Range<Slot>) -> Compiled {
        let mut draft = Draft { first_only: true, ..Draft::default() };
        self.steps(action, &mut draft);
        let mut search =
            Compiled::over(Term::Enabled { next, steps: draft.steps.into() }, id, &draft.terms).costing(BUILD_COST);
        search.inputs = search.inputs.outside(&|slot| slot >= first_local);
        search
    }
}
