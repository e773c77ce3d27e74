//! The whole check of one invariant, in a fresh solver.

use itertools::Itertools;

use super::system::quiet_evaluator;
use super::types::leaves;
use super::{Blame, Bound, Checker, Cti, Family, LemmaId, Setup, State, Step, reach};
use crate::diagnostic::{Diagnostic, Error, ErrorKind, Result};
use crate::explore;
use crate::explore::checks::check_constant_formulas;
use crate::model::ir::{Expr, ExprId, Ir};
use crate::model::{Formula, Model};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// The invariant holds in every reachable state of this instance.
    Inductive,
    /// No step from within the bounds breaks it, but a behaviour may leave them.
    Bounded,
    /// Sampling found no counterexample.
    Likely,
    Stuck,
}

#[derive(Clone, Debug)]
pub enum Counterexample {
    Initial {
        conjunct: usize,
        state: State,
        blame: Blame,
    },
    /// There is no blame where the step itself cannot be evaluated.
    Step {
        conjunct: usize,
        family: usize,
        cti: Cti,
        blame: Option<Blame>,
    },
}

impl Counterexample {
    pub fn conjunct(&self) -> usize {
        let (Counterexample::Initial { conjunct, .. } | Counterexample::Step { conjunct, .. }) = self;
        *conjunct
    }
}

#[derive(Clone, Debug)]
pub struct Outcome {
    pub verdict: Verdict,
    /// The type invariant comes first.
    pub conjuncts: Vec<Formula>,
    pub families: Vec<Family>,
    /// The proof graph, by conjunct and then by family: the other conjuncts that the step needs, apart from the type
    /// invariant. `None` where there is a counterexample.
    pub support: Vec<Vec<Option<Vec<usize>>>>,
    /// One for each conjunct that fails initially, and one for each `None` in `support`.
    pub counterexamples: Vec<Counterexample>,
    pub bounds: Vec<Bound>,
    /// Steps were taken only from states inside the `CONSTRAINT`.
    pub assumes_constraint: bool,
    /// The families that no state of the invariant enables.
    pub disabled: Vec<usize>,
    /// Unless it is stuck: each invariant of the `.cfg`, and whether it is shown to follow.
    pub consequences: Vec<(String, bool)>,
    /// For [`Verdict::Likely`]: what did not turn into a circuit.
    pub doubt: Option<Error>,
}

/// The conjuncts of `invariants`, without repeats or the parts of `type_invariant`.
///
/// A definition is split only if it is one of `invariants` or has the type invariant in it, so that lemmas keep their
/// names.
pub fn conjuncts(ir: &Ir, invariants: &[Formula], type_invariant: &Formula) -> Vec<Formula> {
    let typing = leaves(ir, type_invariant.expr);
    let is_typing = |leaf: &ExprId| typing.contains(leaf);
    let (mut found, mut open) =
        (Vec::<Formula>::new(), invariants.iter().rev().map(|one| (one.clone(), true)).collect_vec());
    while let Some((formula, is_given)) = open.pop() {
        let (body, parts) = (ir.unwrapped(formula.expr), leaves(ir, formula.expr));
        let is_named = matches!(ir.expr(formula.expr), Expr::Named { .. });
        match ir.expr(body) {
            _ if parts.iter().all(is_typing) || found.iter().any(|known| ir.unwrapped(known.expr) == body) => {}
            Expr::And(items) if is_given || !is_named || parts.iter().any(is_typing) => {
                open.extend(items.iter().enumerate().rev().map(|(index, &expr)| {
                    let name = match ir.expr(expr) {
                        Expr::Named { name, args, .. } if args.is_empty() => name.to_string(),
                        _ => format!("{}!{}", formula.name, index + 1),
                    };
                    (Formula { name, expr }, false)
                }));
            }
            _ => found.push(formula),
        }
    }
    found
}

/// Is every conjunct of `part` a conjunct of `whole`?
pub fn includes(ir: &Ir, whole: &Formula, part: &Formula) -> bool {
    let conjuncts = leaves(ir, whole.expr);
    leaves(ir, part.expr).iter().all(|leaf| conjuncts.contains(leaf))
}

/// Is the conjunction of `type_invariant` and `lemmas` inductive? The `CONSTRAINT` is assumed only if it must be.
pub fn check(model: &Model, type_invariant: &Formula, lemmas: &[Formula], setup: &Setup) -> Result<Outcome> {
    if let Err(explore::Verdict::Assumption(error) | explore::Verdict::Error(error)) =
        check_constant_formulas(&model.assumptions, "assumption", &mut quiet_evaluator(&model.ir))
    {
        return Err(error);
    }
    let mut checker = Checker::new(model, type_invariant, setup)?;
    let all = [LemmaId::TYPES].into_iter().chain(lemmas.iter().map(|lemma| checker.add(model, lemma))).collect_vec();
    let has_constraint = !model.constraints.is_empty();
    let mut outcome = attempt(&mut checker, model, &all, has_constraint)?;
    if has_constraint && !outcome.counterexamples.is_empty() {
        checker.assume_constraint(true);
        outcome = Outcome { assumes_constraint: true, ..attempt(&mut checker, model, &all, false)? };
    }
    if !outcome.counterexamples.is_empty() {
        return Ok(outcome);
    }
    outcome.doubt = checker.doubt().cloned();
    outcome.verdict = if outcome.doubt.is_some() {
        Verdict::Likely
    } else if outcome.bounds.is_empty()
        || (checker.bounds_are_closed(&all)? && checker.doubt().is_none())
        || reach::is_covered(model, &checker.system.space, outcome.assumes_constraint, &setup.stop)?
    {
        Verdict::Inductive
    } else {
        Verdict::Bounded
    };
    for family in 0..outcome.families.len() {
        if !checker.is_enabled(&all, family)? {
            outcome.disabled.push(family);
        }
    }
    let own = outcome.conjuncts.iter().flat_map(|conjunct| leaves(&model.ir, conjunct.expr)).collect_vec();
    for invariant in &model.invariants {
        let (is_part, goal) =
            (leaves(&model.ir, invariant.expr).iter().all(|leaf| own.contains(leaf)), checker.add(model, invariant));
        outcome.consequences.push((invariant.name.clone(), is_part || checker.implies(&all, goal)?));
    }
    Ok(outcome)
}

/// Initiation and consecution. A `hasty` attempt ends at the first counterexample.
fn attempt(checker: &mut Checker, model: &Model, all: &[LemmaId], hasty: bool) -> Result<Outcome> {
    let mut outcome = Outcome {
        verdict: Verdict::Stuck,
        conjuncts: all.iter().map(|&lemma| checker.lemma(lemma).clone()).collect(),
        families: checker.families().to_vec(),
        support: vec![vec![None; checker.families().len()]; all.len()],
        counterexamples: Vec::new(),
        bounds: checker.bounds().to_vec(),
        assumes_constraint: false,
        disabled: Vec::new(),
        consequences: Vec::new(),
        doubt: None,
    };
    for (conjunct, &goal) in all.iter().enumerate() {
        if let Some(state) = checker.initiation(goal)? {
            let blame = Blame::of(&model.ir, checker.lemma(goal), &state);
            outcome.counterexamples.push(Counterexample::Initial { conjunct, state, blame });
        }
    }
    for ((conjunct, &goal), family) in all.iter().enumerate().cartesian_product(0..outcome.families.len()) {
        if hasty && !outcome.counterexamples.is_empty() {
            break;
        }
        match checker.consecution(all, goal, family, &[])? {
            Step::Holds(support) => outcome.support[conjunct][family] = Some(support.iter().map(|id| id.0).collect()),
            Step::Ctis(mut ctis) => {
                let cti = ctis.swap_remove(0);
                let cti = Cti { action: checker.system.exact_action(&cti), ..cti };
                let blame = cti.after.as_ref().ok().map(|after| Blame::of(&model.ir, checker.lemma(goal), after));
                outcome.counterexamples.push(Counterexample::Step { conjunct, family, cti, blame });
            }
            Step::Unknown => return Err(Diagnostic::new(ErrorKind::Incomplete, "the SAT solver used up its budget")),
        }
    }
    Ok(outcome)
}
