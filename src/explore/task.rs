//! What every worker of one search shares.

use std::sync::Arc;

use super::liveness::Plan;
use super::symmetry::{Symmetry, has_asymmetric_constant};
use crate::diagnostic::{Error, Result};
use crate::eval::effects::{Effects, is_fixed_key};
use crate::eval::{self, Action, Evaluator};
use crate::fault;
use crate::library::Effect;
use crate::model::ir::{Expr, Ir};
use crate::model::{Behaviour, Model};

pub struct Task<'a> {
    pub model: &'a Model,
    pub behaviour: &'a Behaviour,
    pub actions: Vec<Action>,
    pub symmetry: Arc<Symmetry>,
    /// A constant tells symmetric values apart, so every state's images must be compared.
    pub audits_every_state: bool,
    pub liveness: Option<Plan>,
    /// The spec keeps registers, reads counters or draws random values. It then gets one worker, which takes one
    /// state at a time, and the states are kept, since a step may not repeat.
    pub is_stateful: bool,
    /// What the assumptions left in the registers.
    effects: Effects,
}

/// Does this operator depend on more than the state and its level?
fn reaches_outside(ir: &Ir, expr: &Expr) -> bool {
    match expr {
        Expr::Effect(Effect::Print | Effect::PrintT, _) => false,
        Expr::Effect(Effect::TlcGet, args) => {
            !matches!(ir.expr(ir.unwrapped(args[0])), Expr::Const(key) if is_fixed_key(*key))
        }
        _ => matches!(expr, Expr::Effect(..)),
    }
}

/// Might another process get another model from the same text, as it can where a constant reads a file?
pub fn is_tied_to_process(ir: &Ir) -> bool {
    ir.nodes.iter().any(|node| reaches_outside(ir, &node.expr))
}

/// Does any step depend on more than its state and its level?
fn is_stateful(model: &Model, behaviour: &Behaviour, evaluator: &mut Evaluator) -> bool {
    let properties = model.initial_properties.iter().chain(&model.temporal_properties).map(|formula| formula.expr);
    let roots = model.step_formulas().chain(properties).chain([behaviour.init]).chain(behaviour.fairness.clone());
    evaluator.find_effect(roots, reaches_outside).is_some()
}

impl<'a> Task<'a> {
    pub fn new(
        model: &'a Model,
        behaviour: &'a Behaviour,
        symmetry: Symmetry,
        evaluator: &mut Evaluator,
    ) -> Result<Task<'a>> {
        let liveness = (!model.temporal_properties.is_empty()).then(|| Plan::new(model, evaluator));
        let liveness = liveness.transpose()?;
        evaluator.watch_order(!symmetry.is_trivial());
        let actions = eval::actions(evaluator, behaviour.next)?;
        let split_by_order = evaluator.order_uses() > 0;
        Ok(Task {
            model,
            behaviour,
            actions,
            audits_every_state: split_by_order || has_asymmetric_constant(model, &symmetry, evaluator),
            symmetry: Arc::new(symmetry),
            liveness,
            is_stateful: is_stateful(model, behaviour, evaluator),
            effects: evaluator.effects().clone(),
        })
    }

    pub fn evaluator(&self) -> Evaluator {
        let mut evaluator = Evaluator::new(self.model);
        *evaluator.effects() = self.effects.clone();
        evaluator.watch_order(!self.symmetry.is_trivial());
        evaluator
    }

    pub fn width(&self) -> usize {
        self.model.ir.variables.len()
    }

    /// The error of a run that has nowhere to start. If the initial predicate `has_states`, they were all cut.
    pub fn no_initial_state(&self, has_states: bool) -> Error {
        let why = if has_states {
            "the constraints cut every initial state"
        } else {
            "no state satisfies the initial predicate"
        };
        fault!("{why}, so there is nothing to check").at(self.model.ir.span(self.behaviour.init))
    }
}
