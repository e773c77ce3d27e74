//! A spec's steps on the evaluator, grouped by the action that they are an instance of.
//!
//! Every counterexample passes through here before anyone sees it.

use std::sync::Arc;

use hashbrown::HashMap;
use itertools::Itertools;
use tla_grammar::Span;

use super::State;
use super::space::Space;
use crate::diagnostic::{Diagnostic, Error, ErrorKind, Result};
use crate::eval::effects::is_fixed_key;
use crate::eval::{self, Action, Evaluator, NextState, PreparedAction, Successors};
use crate::library::{Effect, Op};
use crate::model::Model;
pub use crate::model::behaviour;
use crate::model::ir::{Env, Expr, ExprId, Ir};
use crate::value::Value;

/// All the instances of one action.
#[derive(Clone, Debug)]
pub struct Family {
    pub name: Arc<str>,
    pub span: Span,
    /// They share their `body`.
    pub instances: Vec<Action>,
}

fn are_kin(a: &Action, b: &Action) -> bool {
    a.body == b.body && a.env.iter().map(|entry| entry.0).eq(b.env.iter().map(|entry| entry.0))
}

impl Family {
    /// Looks through `TRUE /\ \E ...`, which specs write to keep TLC from splitting an action into its instances.
    fn split_further(&mut self, evaluator: &mut Evaluator) {
        let ir = evaluator.ir().clone();
        let is_true = |id: ExprId| matches!(ir.expr(ir.unwrapped(id)), Expr::Const(Value::TRUE));
        if let ([whole], Expr::And(items)) = (&self.instances[..], ir.expr(self.instances[0].body))
            && let Ok(&body) = items.iter().filter(|&&item| !is_true(item)).exactly_one()
            && let instances = eval::actions_in(evaluator, &Action { body, ..whole.clone() }, &[])
            && instances.iter().all(|instance| are_kin(instance, &instances[0]))
            && !instances.is_empty()
        {
            self.instances = instances;
        }
    }

    /// The variables that it reads or writes, other than to leave them unchanged.
    pub fn variables(&self, ir: &Ir) -> Vec<usize> {
        let is_frame = |expr: &Expr| {
            matches!(expr, Expr::Op(Op::Equal, sides)
                if matches!((ir.expr(sides[0]), ir.expr(sides[1])), (Expr::NextVar(a), Expr::Var(b)) if a == b))
        };
        let variable = |part: ExprId| match *ir.expr(part) {
            Expr::Var(variable) | Expr::NextVar(variable) => Some(variable),
            _ => None,
        };
        parts(ir, &[self.instances[0].body], |expr| !is_frame(expr)).into_iter().filter_map(variable).unique().collect()
    }
}

/// A counterexample to induction.
#[derive(Clone, Debug)]
pub struct Cti {
    pub before: State,
    pub action: Action,
    /// The state after the step, or why the step cannot be evaluated.
    pub after: Result<State>,
}

/// What a step must not do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Goal {
    /// Break this formula.
    Lemma(ExprId),
    /// Fail to evaluate, or break this formula inside the constraint.
    Types(ExprId),
    /// Leave the bounds inside the constraint.
    Bounds,
    /// Happen at all.
    Disabled,
}

/// A result, with the index of the instance of a family that gave it.
type ByInstance<T> = (usize, T);

pub struct System {
    pub init: ExprId,
    pub next: ExprId,
    pub families: Vec<Family>,
    pub space: Space,
    /// Those in force: none while the `CONSTRAINT` is not assumed.
    pub constraints: Vec<ExprId>,
    /// For the actions, which are compiled once.
    stepper: Evaluator,
    steps: Vec<Option<NextState>>,
    /// The instances that have had to be run one by one.
    prepared: HashMap<(ExprId, Env), PreparedAction>,
    /// For lemmas, which come with ever larger IRs.
    judge: Evaluator,
}

/// An evaluator that prints nothing: it sees states that no behaviour reaches.
pub fn quiet_evaluator(ir: &Arc<Ir>) -> Evaluator {
    let mut evaluator = Evaluator::for_ir(ir);
    evaluator.effects().silent = true;
    evaluator
}

/// The expressions within `formulas`, through definitions, but not into those that `enter` refuses.
pub fn parts(ir: &Ir, formulas: &[ExprId], enter: impl Fn(&Expr) -> bool) -> Vec<ExprId> {
    let mut found = Vec::new();
    ir.walk(formulas.iter().copied(), |id| enter(ir.expr(id)).then(|| found.push(id)).is_some());
    found
}

impl System {
    pub fn new(model: &Model, space: Space) -> Result<System> {
        let behaviour = behaviour(model)?;
        let mut stepper = quiet_evaluator(&model.ir);
        let mut families: Vec<Family> = Vec::new();
        for action in eval::actions(&mut stepper, behaviour.next)? {
            match families.iter_mut().find(|family| are_kin(&family.instances[0], &action)) {
                Some(family) => family.instances.push(action),
                None => families.push(Family {
                    name: action.name.clone(),
                    span: model.ir.span(action.body),
                    instances: vec![action],
                }),
            }
        }
        families.iter_mut().for_each(|family| family.split_further(&mut stepper));
        let steps = families.iter().map(|_| None).collect();
        let judge = quiet_evaluator(&model.ir);
        Ok(System {
            init: behaviour.init,
            next: behaviour.next,
            families,
            space,
            constraints: Vec::new(),
            stepper,
            steps,
            prepared: HashMap::new(),
            judge,
        })
    }

    pub fn ir(&self) -> &Arc<Ir> {
        self.judge.ir()
    }

    /// Takes an IR that extends the present one.
    pub fn extend(&mut self, ir: &Arc<Ir>) {
        if ir.nodes.len() > self.ir().nodes.len() {
            self.judge = quiet_evaluator(ir);
        }
    }

    /// An error if the state does not decide one of `formulas`, so that evaluating it once shows only one outcome.
    pub fn require_repeatable(&mut self, formulas: &[ExprId]) -> Result<()> {
        let varies = |ir: &Ir, expr: &Expr| match expr {
            Expr::Effect(Effect::TlcGet, keys) => !matches!(*ir.expr(ir.unwrapped(keys[0])),
                Expr::Const(key) if is_fixed_key(key) && key.as_str() != Ok("level")),
            _ => matches!(expr, Expr::Effect(Effect::RandomElement | Effect::Random(_) | Effect::Native(_), _)),
        };
        let Some(effect) = self.judge.find_effect(formulas.iter().copied(), varies) else { return Ok(()) };
        Err(Diagnostic::new(ErrorKind::Unsupported, "the state does not decide the value of this")
            .at(self.ir().span(effect)))
    }

    /// Is it defined and true?
    pub fn holds(&mut self, formula: ExprId, state: &[Value]) -> bool {
        self.judge.holds(formula, &Env::new(), state, &[]) == Ok(true)
    }

    /// Only a constraint that is defined and false cuts a state.
    pub fn is_inside(&mut self, state: &[Value]) -> bool {
        self.constraints.iter().all(|&constraint| self.judge.holds(constraint, &Env::new(), state, &[]) != Ok(false))
    }

    pub fn is_broken_by(&mut self, goal: Goal, after: &[Value]) -> bool {
        match goal {
            Goal::Lemma(formula) => !self.holds(formula, after),
            Goal::Types(formula) => !self.holds(formula, after) && self.is_inside(after),
            Goal::Bounds => !self.space.contains(after) && self.is_inside(after),
            Goal::Disabled => true,
        }
    }

    pub fn each_initial_state(&mut self, mut visit: impl FnMut(&mut System, &[Value]) -> Result<()>) -> Result<()> {
        quiet_evaluator(self.ir()).initial_states(self.init, |state| visit(self, state))
    }

    /// The steps of a family from `before`, and its first failure.
    pub fn successors(
        &mut self,
        family: usize,
        before: &[Value],
    ) -> (Vec<ByInstance<State>>, Option<ByInstance<Error>>) {
        let instances = &self.families[family].instances;
        let step = self.steps[family].get_or_insert_with(|| NextState::new(&mut self.stepper, instances));
        let mut successors = Successors::default();
        if step.expand(&mut self.stepper, before, &mut successors).is_ok() {
            return (successors.iter().map(|(instance, after)| (instance, after.to_vec())).collect(), None);
        }
        // One failure must not hide the other steps.
        let (mut found, mut failure) = (Vec::new(), None);
        let mut parts = Vec::new();
        for (index, instance) in instances.iter().enumerate() {
            parts.extend(eval::actions_in(&mut self.stepper, instance, before).into_iter().map(|part| (index, part)));
        }
        for (index, part) in parts {
            let outcome = self.run(&part, before, |after| found.push((index, after.to_vec())));
            failure = failure.or(outcome.err().map(|error| (index, error)));
        }
        (found, failure)
    }

    fn run(&mut self, action: &Action, before: &[Value], mut visit: impl FnMut(&[Value])) -> Result<()> {
        let prepare = || self.stepper.prepare_action(action);
        let prepared = *self.prepared.entry((action.body, action.env.clone())).or_insert_with(prepare);
        self.stepper.successors(prepared, before, |after| {
            visit(after);
            Ok(())
        })
    }

    /// A step of `family` from `before` that does what `goal` forbids.
    pub fn cti_from(&mut self, goal: Goal, family: usize, before: &[Value]) -> Option<Cti> {
        let (successors, failure) = self.successors(family, before);
        let (instance, after) = match successors.into_iter().find(|(_, after)| self.is_broken_by(goal, after)) {
            Some((instance, after)) => (instance, Ok(after)),
            None => {
                failure.filter(|_| matches!(goal, Goal::Types(_))).map(|(instance, error)| (instance, Err(error)))?
            }
        };
        Some(Cti { before: before.to_vec(), action: self.families[family].instances[instance].clone(), after })
    }

    /// The action of a CTI, with the arguments that only its state tells.
    pub fn exact_action(&mut self, cti: &Cti) -> Action {
        let parts = eval::actions_in(&mut self.stepper, &cti.action, &cti.before);
        let is_culprit = |part: &Action| {
            let mut leads_there = false;
            let visit = |after: &[Value]| leads_there |= cti.after.as_deref() == Ok(after);
            self.run(part, &cti.before, visit).is_err() && cti.after.is_err() || leads_there
        };
        parts.into_iter().find(is_culprit).unwrap_or_else(|| cti.action.clone())
    }
}
