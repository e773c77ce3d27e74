//! The columns of a row: the variables, then each part of the `VIEW` that is not a plain variable.
//!
//! Keeping those parts beside the variables lets a step update the fingerprint of the view by what changed.

use std::borrow::Cow;

use crate::diagnostic::Result;
use crate::eval::{Evaluator, Prepared};
use crate::explore::engine::identity::view_parts;
use crate::model::Model;
use crate::model::ir::{Env, Expr, ExprId};
use crate::value::Value;

pub struct View {
    variables: usize,
    /// The columns after the variables.
    pub derived: Vec<(ExprId, Prepared)>,
    /// The columns that make the fingerprint, in order.
    pub identity: Vec<usize>,
}

impl View {
    pub fn new(model: &Model, evaluator: &mut Evaluator) -> View {
        let variables = model.ir.variables.len();
        let mut derived = Vec::new();
        let column = |part: ExprId| match *model.ir.expr(model.ir.unwrapped(part)) {
            Expr::Var(variable) => variable,
            _ => {
                derived.push((part, evaluator.prepare(part, &Env::new())));
                variables + derived.len() - 1
            }
        };
        let identity =
            view_parts(model).map_or((0..variables).collect(), |parts| parts.into_iter().map(column).collect());
        View { variables, derived, identity }
    }

    pub fn width(&self) -> usize {
        self.variables + self.derived.len()
    }

    pub fn columns<'s>(&self, evaluator: &mut Evaluator, state: &'s [Value]) -> Result<Cow<'s, [Value]>> {
        if self.derived.is_empty() {
            return Ok(Cow::Borrowed(state));
        }
        let derived = self.derived.iter().map(|part| evaluator.run(part.1, state, &[])?.settled());
        state.iter().copied().map(Ok).chain(derived).collect()
    }
}
