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

pub const EVERYTHING: Slice = !0;

/// What a literal adds by reading a state variable that the node does not depend on.
const OUTSIDE_COST: f32 = 0.15;
/// And by reading one that the proof does not speak of yet.
const CONE_COST: f32 = 0.5;

/// The variables that a lemma in support of a node had better keep to.
#[derive(Clone, Copy)]
pub struct Locality {
    pub slice: Slice,
    /// Those that the proof speaks of so far. Each further one brings in the actions that write it.
    pub cone: Slice,
}

impl Locality {
    pub const ANYWHERE: Locality = Locality { slice: EVERYTHING, cone: EVERYTHING };

    pub fn cost(self, reads: Slice) -> f32 {
        let beyond = |bounds: Slice, cost: f32| if reads & !bounds == 0 { 0.0 } else { cost };
        beyond(self.slice, OUTSIDE_COST) + beyond(self.cone, CONE_COST)
    }
}

pub fn slice_of(variables: &[usize]) -> Slice {
    variables.iter().fold(0, |all, variable| all | 1 << (variable % Slice::BITS as usize))
}

pub fn reads(ir: &Ir, expr: ExprId) -> Slice {
    slice_of(&Uses::of(ir, expr).variables)
}

pub fn slice(ir: &Ir, lemma: ExprId, action: ExprId) -> Slice {
    let watched = Uses::of(ir, lemma).variables;
    let (mut found, mut open, mut visited) = (slice_of(&watched), vec![action], AHashSet::new());
    while let Some(id) = open.pop() {
        match ir.expr(id) {
            _ if !visited.insert(id) => {}
            _ if ir.level(id) <= Level::State => found |= reads(ir, id),
            Expr::Op(Op::Equal | Op::In, sides) if let Expr::NextVar(written) = ir.expr(ir.unwrapped(sides[0])) => {
                open.extend(watched.contains(written).then_some(sides[1]));
            }
            expr => open.extend(expr.children()),
        }
    }
    found
}
