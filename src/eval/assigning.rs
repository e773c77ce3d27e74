//! TLC's rules for which parts of a formula give variables their values. The evaluator and the grounder share them.
//!
//! An initial predicate assigns the unprimed variables, and an action the primed ones: `initial` says which.

use super::uses::Uses;
use crate::model::ir::{Expr, ExprId, Ir, Level};

/// A formula below this level is only a test.
pub fn level(initial: bool) -> Level {
    if initial { Level::State } else { Level::Action }
}

/// The variable that `id` stands for, if it is a bare variable of the state being generated.
pub fn target(ir: &Ir, id: ExprId, initial: bool) -> Option<usize> {
    match *ir.expr(ir.unwrapped(id)) {
        Expr::Var(variable) if initial => Some(variable),
        Expr::NextVar(variable) if !initial => Some(variable),
        _ => None,
    }
}

/// Has every variable that a formula could assign got a value already? Then it does not branch.
pub fn only_tests(uses: &Uses, initial: bool, is_assigned: impl Fn(usize) -> bool) -> bool {
    let variables = if initial { &uses.variables } else { &uses.next_variables };
    !uses.impure && variables.iter().copied().all(is_assigned)
}
