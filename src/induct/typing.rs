//! Finds a spec's type invariant, and makes one up for the variables that it leaves out.

use itertools::Itertools;

use super::guess;
use super::system::{behaviour, quiet_evaluator};
use super::types::{declared, leaves};
use crate::diagnostic::{Diagnostic, ErrorKind, Result, Sources};
use crate::eval::Uses;
use crate::explore::Stop;
use crate::library::Op;
use crate::model::ir::{Expr, Level};
use crate::model::{Formula, Model, Spec};

/// A predicate that gives every variable a type, and so says which states a step may start from.
#[derive(Clone, Debug)]
pub struct TypeInvariant {
    /// If something was inferred, its name is one that the spec does not use.
    pub formula: Formula,
    /// The spec's own definition, if one is used.
    pub declared: Option<String>,
    /// A conjunct such as `x \in S` for each variable to which that gives no type.
    pub inferred: Vec<String>,
}

impl TypeInvariant {
    /// One line that means the same in any instance of the spec.
    pub fn text(&self) -> String {
        let text = self.declared.iter().chain(&self.inferred).join(" /\\ ");
        if text.is_empty() { "TRUE".into() } else { text }
    }

    /// The same invariant in another instance.
    pub fn in_instance(&self, model: &mut Model, sources: &mut Sources) -> Result<Formula> {
        Ok(Formula { name: self.formula.name.clone(), expr: model.lower_text(&self.text(), &[], sources)? })
    }
}

/// The definition `named`, or else the one that plainly is a type invariant, completed by inference if need be.
pub fn type_invariant(
    spec: &Spec,
    model: &mut Model,
    named: Option<&str>,
    sources: &mut Sources,
    stop: &Stop,
) -> Result<TypeInvariant> {
    let name = named.map(str::to_owned).or_else(|| plain_type_invariant(spec, model));
    let formula = name.as_deref().map(|name| state_predicate(model, name)).transpose()?;
    let untyped = match &formula {
        Some(formula) => {
            declared(&mut quiet_evaluator(&model.ir), formula.expr).iter().positions(Option::is_none).collect()
        }
        None => (0..model.ir.variables.len()).collect_vec(),
    };
    if let Some(formula) = formula.filter(|_| untyped.is_empty()) {
        return Ok(TypeInvariant { formula, declared: name, inferred: Vec::new() });
    }
    let fresh = spec.fresh_name("TypeOK");
    let mut complete = |model: &mut Model, inferred: Vec<String>| {
        let placeholder = Formula { name: fresh.clone(), expr: behaviour(model)?.init };
        let draft = TypeInvariant { formula: placeholder, declared: name.clone(), inferred };
        Ok(TypeInvariant { formula: draft.in_instance(model, sources)?, ..draft })
    };
    let inferred = guess::types(spec, model, &untyped, stop, |model, draft| Ok(complete(model, draft)?.formula))?;
    complete(model, inferred)
}

/// A definition that can be part of an invariant.
pub fn state_predicate(model: &mut Model, name: &str) -> Result<Formula> {
    let formula = model.definition(name)?;
    if model.ir.level(formula.expr) > Level::State {
        let error = Diagnostic::new(ErrorKind::Config, format!("`{name}` is not a state predicate"));
        return Err(error.at(model.ir.span(formula.expr)).note("an invariant has no primes and no temporal operators"));
    }
    Ok(formula)
}

/// Of the definitions that are called a type or do nothing but give types, the one that types the most variables and
/// says the least besides. A longer one would smuggle in lemmas.
fn plain_type_invariant(spec: &Spec, model: &Model) -> Option<String> {
    let is_checked = |name: &str| model.invariants.iter().any(|invariant| invariant.name == name);
    let mut scratch = model.clone();
    let candidates = spec.names().into_iter().filter(|&name| {
        spec.definition(name).is_some() && spec.arity(name) == Some(0) && spec.level(name) == Some(Level::State)
    });
    let candidates = candidates.filter_map(|name| scratch.definition(name).ok()).collect_vec();
    let (ir, mut evaluator) = (&scratch.ir, quiet_evaluator(&scratch.ir));
    let initial = leaves(ir, model.behaviour.as_ref()?.init);
    let ranked = candidates.into_iter().filter_map(|formula| {
        let (parts, is_called_so) = (leaves(ir, formula.expr), formula.name.to_lowercase().contains("type"));
        let only_types = parts.iter().all(|&part| {
            matches!(ir.expr(part), Expr::Op(Op::In | Op::SubsetEq, sides)
                if matches!(ir.expr(ir.unwrapped(sides[0])), Expr::Var(_)) && ir.level(sides[1]) == Level::Constant)
        });
        if !(is_called_so || only_types && parts != initial) || Uses::of(ir, formula.expr).impure {
            return None;
        }
        let untyped = declared(&mut evaluator, formula.expr).iter().filter(|found| found.is_none()).count();
        let is_usual = ["typeok", "typeinv", "typeinvariant"].contains(&&*formula.name.to_lowercase());
        (untyped == 0 || is_called_so && untyped < ir.variables.len())
            .then(|| ((!is_usual, untyped, !is_called_so, !is_checked(&formula.name), parts.len()), formula.name))
    });
    ranked.min_by_key(|candidate| candidate.0).map(|candidate| candidate.1)
}
