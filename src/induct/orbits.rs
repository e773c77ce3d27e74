//! Which model values a spec cannot tell apart, and one instance of an action for each way to pick among them.
//!
//! If every formula of a query is symmetric, `Send(n1, n2)` preserves a lemma exactly when `Send(n3, n1)` does. This is
//! read from the formulas, never from the `SYMMETRY` of a `.cfg`, which nothing checks.

use hashbrown::HashSet;
use itertools::Itertools;

use super::system::parts;
use crate::library::Op;
use crate::model::ir::{Binder, Expr, ExprId, Ir, LocalId};
use crate::value::{Value, View, deeper};

/// Exchanges of two model values, which generate the symmetries.
pub struct Swaps(Vec<(Value, Value)>);

fn swapped(value: Value, (a, b): (Value, Value)) -> Value {
    value.permuted(&|name| {
        if name == a {
            b
        } else if name == b {
            a
        } else {
            name
        }
    })
}

fn model_values(value: Value, found: &mut Vec<Value>) {
    match value.view() {
        View::Model(_) => found.push(value),
        View::Set(items) | View::Seq(items) => items.iter().for_each(|&item| deeper(|| model_values(item, found))),
        View::Function { keys, values } => {
            keys.iter().chain(values).for_each(|&item| deeper(|| model_values(item, found)));
        }
        _ => {}
    }
}

/// Is this `CHOOSE x \in S : \A y \in S : x <= y` or the like? Then it picks among numbers, or fails.
fn picks_an_extreme(ir: &Ir, local: LocalId, domain: ExprId, body: ExprId) -> bool {
    let expr = |id: ExprId| ir.expr(ir.unwrapped(id));
    let &Expr::Bind { binder: Binder::Forall, domain: inner, body, .. } = expr(body) else { return false };
    let is_same = ir.unwrapped(domain) == ir.unwrapped(inner)
        || matches!((expr(domain), expr(inner)), (Expr::Local(a), Expr::Local(b)) if a == b);
    let is_chosen = |&side: &ExprId| matches!(expr(side), Expr::Local(found) if *found == local);
    is_same && matches!(expr(body), Expr::Op(Op::LessEq, sides) if sides.iter().any(is_chosen))
}

/// The constants in `formulas` that hold model values; or `None` if some result may depend on their order.
fn constants(ir: &Ir, formulas: &[ExprId]) -> Option<Vec<Value>> {
    let mut found = Vec::new();
    for part in parts(ir, formulas, |_| true) {
        match *ir.expr(part) {
            Expr::Const(value) if value.has_model_values() => found.push(value),
            Expr::Bind { binder: Binder::Choose, local, domain, body }
                if !picks_an_extreme(ir, local, domain, body) =>
            {
                return None;
            }
            Expr::Op(Op::Native(native), _) if native.goes_by_order() => return None,
            Expr::Fold { .. } | Expr::Effect(..) | Expr::Call(..) | Expr::Enabled { .. } => return None,
            _ => {}
        }
    }
    Some(found.into_iter().unique().collect())
}

impl Swaps {
    /// The symmetries of all the `formulas`.
    pub fn of(ir: &Ir, formulas: &[ExprId]) -> Swaps {
        let (constants, mut names) = (constants(ir, formulas).unwrap_or_default(), Vec::new());
        constants.iter().for_each(|&constant| model_values(constant, &mut names));
        let (mut leaders, mut swaps) = (Vec::new(), Vec::new());
        for name in names.into_iter().unique() {
            let is_alike = |&leader: &Value| {
                !name.clashes_with(leader)
                    && constants.iter().all(|&constant| swapped(constant, (leader, name)) == constant)
            };
            match leaders.iter().copied().find(is_alike) {
                Some(leader) => swaps.push((leader, name)),
                None => leaders.push(name),
            }
        }
        Swaps(swaps)
    }

    /// Is the value of `formula`, wherever it has one, the same in symmetric states?
    pub fn preserve(&self, ir: &Ir, formula: ExprId) -> bool {
        let is_fixed = |constant: &Value| self.0.iter().all(|&swap| swapped(*constant, swap) == *constant);
        constants(ir, &[formula]).is_some_and(|constants| constants.iter().all(is_fixed))
    }

    /// The first of each orbit of `items`, which are told apart by their `arguments`.
    pub fn representatives<T: Clone>(&self, items: &[T], arguments: impl Fn(&T) -> Vec<Value>) -> Vec<T> {
        let mut covered = HashSet::new();
        let is_first = |item: &&T| {
            let (size, mut open) = (covered.len(), vec![arguments(item)]);
            while let Some(arguments) = open.pop() {
                if covered.insert(arguments.clone()) {
                    let image = |&swap| arguments.iter().map(|&argument| swapped(argument, swap)).collect_vec();
                    open.extend(self.0.iter().map(image));
                }
            }
            covered.len() > size
        };
        items.iter().filter(is_first).cloned().collect()
    }
}
