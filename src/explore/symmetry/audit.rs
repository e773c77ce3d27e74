//! Finds constants that tell symmetric model values apart.
//!
//! A spec can break its `SYMMETRY` in two ways: by such a constant, or by an operator that goes by the order of model
//! values, such as a `CHOOSE` with several witnesses. The evaluator reports the second kind as it meets it. In a state
//! where either may matter, the search also expands the state's other images and checks that they behave alike.
//! An asymmetric `Init` does no harm: its states stand for their orbits like any others.

use hashbrown::HashSet;

use super::Symmetry;
use crate::eval::Evaluator;
use crate::model::Model;
use crate::model::ir::{Env, Expr, Level};

pub fn has_asymmetric_constant(model: &Model, symmetry: &Symmetry, evaluator: &mut Evaluator) -> bool {
    let formulas = [&model.invariants, &model.constraints, &model.action_constraints, &model.action_properties];
    let roots = formulas.into_iter().flatten().chain(&model.view).map(|formula| formula.expr);
    let mut pending: Vec<_> = roots.chain(model.behaviour.iter().map(|behaviour| behaviour.next)).collect();
    let mut visited = HashSet::new();
    while let Some(id) = pending.pop() {
        if symmetry.is_trivial() || !visited.insert(id) {
            continue;
        }
        let uses = evaluator.uses(id);
        let is_closed = model.ir.level(id) == Level::Constant && uses.locals.is_empty();
        let value = model.ir.node(id).constant.get().copied();
        if let Some(value) =
            value.or_else(|| (is_closed && !uses.impure).then(|| evaluator.constant(id, &Env::new()).ok())?)
        {
            if !value.is_lazy() && !symmetry.fixes(value) {
                return true;
            }
            // A lazy value is judged by its parts, unless listing it shows that it is symmetric as a whole.
            let is_small = value.size_hint().is_some_and(|size| size <= 1 << 12);
            if !value.is_lazy() || (is_small && value.settled().is_ok_and(|listed| symmetry.fixes(listed))) {
                continue;
            }
        }
        pending.extend(model.ir.expr(id).children());
        match model.ir.expr(id) {
            Expr::Local(local) => pending.extend(model.ir.local(*local).definition),
            Expr::Call(callee, _) => pending.push(model.ir.recursive(*callee).body),
            _ => {}
        }
    }
    false
}
