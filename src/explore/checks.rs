//! The `.cfg`'s conditions on states and steps, compiled in one evaluator.

use super::outcome::Verdict;
use crate::diagnostic::{Diagnostic, ErrorKind, Result};
use crate::eval::{Evaluator, Prepared};
use crate::model::ir::{Env, Expr};
use crate::model::{Formula, Model};
use crate::value::Value;

type Named = Vec<(Prepared, String)>;

pub struct Checks {
    invariants: Named,
    /// The invariants that the initial predicate does not state itself.
    initial_invariants: Named,
    initial_properties: Named,
    action_properties: Named,
    constraints: Named,
    action_constraints: Named,
}

/// The name of the first formula that is false.
#[inline]
fn first_false<'a>(
    formulas: &'a Named,
    evaluator: &mut Evaluator,
    state: &[Value],
    next: &[Value],
) -> Result<Option<&'a String>> {
    if formulas.is_empty() {
        return Ok(None);
    }
    Ok(evaluator.first_false(formulas.iter().map(|formula| formula.0), state, next)?.map(|index| &formulas[index].1))
}

#[inline]
fn hold(invariants: &Named, evaluator: &mut Evaluator, state: &[Value]) -> Result<(), Verdict> {
    let broken = first_false(invariants, evaluator, state, &[]).map_err(Verdict::InvariantError)?;
    broken.map_or(Ok(()), |name| Err(Verdict::Invariant(name.clone())))
}

impl Checks {
    pub fn new(model: &Model, evaluator: &mut Evaluator) -> Checks {
        let mut stated = Vec::new();
        model.ir.walk(model.behaviour.iter().map(|behaviour| behaviour.init), |id| {
            stated.extend((!evaluator.uses(id).impure).then_some(id));
            matches!(model.ir.expr(id), Expr::And(_) | Expr::Named { .. })
        });
        let unstated: Vec<_> =
            model.invariants.iter().filter(|formula| !stated.contains(&formula.expr)).cloned().collect();
        let mut prepare = |formulas: &[Formula]| {
            formulas
                .iter()
                .map(|formula| (evaluator.prepare(formula.expr, &Env::new()), formula.name.clone()))
                .collect()
        };
        Checks {
            invariants: prepare(&model.invariants),
            initial_invariants: prepare(&unstated),
            initial_properties: prepare(&model.initial_properties),
            action_properties: prepare(&model.action_properties),
            constraints: prepare(&model.constraints),
            action_constraints: prepare(&model.action_constraints),
        }
    }

    #[inline]
    pub fn state_is_within(&self, evaluator: &mut Evaluator, state: &[Value]) -> Result<bool> {
        Ok(first_false(&self.constraints, evaluator, state, &[])?.is_none())
    }

    #[inline]
    pub fn step_is_within(&self, evaluator: &mut Evaluator, state: &[Value], next: &[Value]) -> Result<bool> {
        Ok(first_false(&self.action_constraints, evaluator, state, next)?.is_none())
    }

    #[inline]
    pub fn invariants(&self, evaluator: &mut Evaluator, state: &[Value]) -> Result<(), Verdict> {
        hold(&self.invariants, evaluator, state)
    }

    /// The invariants, and the properties that speak of initial states.
    pub fn initial_state(&self, evaluator: &mut Evaluator, state: &[Value]) -> Result<(), Verdict> {
        hold(&self.initial_invariants, evaluator, state)?;
        let broken = first_false(&self.initial_properties, evaluator, state, &[])?;
        broken.map_or(Ok(()), |name| Err(Verdict::InitialProperty(name.clone())))
    }

    #[inline]
    pub fn action_properties(&self, evaluator: &mut Evaluator, state: &[Value], next: &[Value]) -> Result<(), Verdict> {
        let broken = first_false(&self.action_properties, evaluator, state, next)?;
        broken.map_or(Ok(()), |name| Err(Verdict::ActionProperty(name.clone())))
    }
}

/// Checks `ASSUME`s or postconditions. `kind` is what to call one.
pub fn check_constant_formulas(formulas: &[Formula], kind: &str, evaluator: &mut Evaluator) -> Result<(), Verdict> {
    for formula in formulas {
        let error = match evaluator.holds(formula.expr, &Env::new(), &[], &[]) {
            Ok(true) => continue,
            Ok(false) => Diagnostic::new(ErrorKind::Evaluation, format!("this {kind} is false")),
            Err(error) if error.kind == ErrorKind::Assert => error.note(format!("so this {kind} does not hold")),
            Err(error) if error.kind != ErrorKind::Evaluation => return Err(Verdict::Error(error)),
            Err(error) => {
                let error = error.at(evaluator.ir().span(formula.expr));
                return Err(Verdict::AssumptionError(
                    error.note(format!("so this {kind} cannot be checked: {}", formula.name)),
                ));
            }
        };
        return Err(Verdict::Assumption(error.at(evaluator.ir().span(formula.expr))));
    }
    Ok(())
}
