//! The state variables that matter to one node of the proof graph.
//!
//! Whether an action preserves a lemma depends only on what the lemma reads, what the action's guards read, and what
//! the action writes into the lemma's variables. A supporting lemma is looked for among those first.

use ahash::AHashSet;

use crate::eval::Uses;
use crate::library::Op;
use crate::model::ir::{Expr, ExprId, Ir, Level};

/// State variables, one bit each. Past the last bit they wrap around, which only makes a slice larger.
pub type Slice = u128;

pub fn slice_of(variables: &[usize]) -> Slice {
    variables.iter().fold(0, |all, variable| all | 1 << (variable % Slice::BITS as usize))
}

pub fn slice(ir: &Ir, lemma: ExprId, action: ExprId) -> Slice {
    let watched = Uses::of(ir, lemma).variables;
    let (mut found, mut open, mut visited) = (slice_of(&watched), vec![action], AHashSet::new());
    while let Some(id) = open.pop() {
        match ir.expr(id) {
            _ if !visited.insert(id) => {}
            _ if ir.level(id) <= Level::State => found |= slice_of(&Uses::of(ir, id).variables),
            Expr::Op(Op::Equal | Op::In, sides) if let Expr::NextVar(written) = ir.expr(ir.unwrapped(sides[0])) => {
                open.extend(watched.contains(written).then_some(sides[1]));
            }
            expr => open.extend(expr.children()),
        }
    }
    found
}
