//! Finds constants that tell symmetric model values apart.
//!
//! A spec can break its `SYMMETRY` in two ways: by such a constant, or by an operator that goes by the order of model
//! values, such as a `CHOOSE` with several witnesses. The evaluator reports the second kind as it meets it. In a state
//! where either may matter, the search also expands the state's other images and checks that they behave alike.
//! An asymmetric `Init` does no harm: its states stand for their orbits like any others.

use super::Symmetry;
use crate::eval::Evaluator;
use crate::library::Effect;
use crate::model::Model;
use crate::model::ir::{Env, Expr, Level};

pub fn has_asymmetric_constant(model: &Model, symmetry: &Symmetry, evaluator: &mut Evaluator) -> bool {
    let mut found = false;
    model.ir.walk(model.step_formulas().filter(|_| !symmetry.is_trivial()), |id| {
        let uses = evaluator.uses(id);
        let is_closed = model.ir.level(id) == Level::Constant && uses.locals.is_empty();
        let known = model.ir.node(id).constant.get().copied();
        let Some(value) =
            known.or_else(|| (is_closed && !uses.impure).then(|| evaluator.constant(id, &Env::new()).ok())?)
        else {
            // What a constant draws at random is not known yet.
            found |=
                is_closed && matches!(model.ir.expr(id), Expr::Effect(Effect::RandomElement | Effect::Random(_), _));
            return true;
        };
        if !value.is_lazy() {
            found |= !symmetry.fixes(value);
            return false;
        }
        // A lazy value is judged by its parts, unless listing it shows that it is symmetric as a whole.
        let is_small = value.size_hint().is_some_and(|size| size <= 1 << 12);
        !(is_small && value.settled().is_ok_and(|listed| symmetry.fixes(listed)))
    });
    found
}
