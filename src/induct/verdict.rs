//! The whole check of one invariant, in a fresh solver.

use std::collections::BTreeMap;

use hashbrown::HashSet;
use itertools::Itertools;

use super::system::quiet_evaluator;
use super::types::leaves;
use super::unrolling::behaviour_against;
use super::{Blame, Bound, Checker, Cti, Family, LemmaId, Setup, State, Step, reach};
use crate::diagnostic::{Diagnostic, Error, ErrorKind, Result};
use crate::explore::checks::check_constant_formulas;
use crate::explore::replay::Narrator;
use crate::explore::{self, Stop, Trace};
use crate::model::ir::{Expr, ExprId, Ir};
use crate::model::{Formula, Model};

/// How many states are searched to tell a false conjunct from one that only lacks support.
const NEARBY_STATES: u64 = 20_000;
/// Past this many conjuncts, each step is first tried with no support, since to assume them all costs more than that.
const MANY_CONJUNCTS: usize = 128;
/// A longer named conjunction is split, or the proof of each of its parts would cite all the others.
const LONGEST_WHOLE: usize = 64;

/// Does a reachable state break a conjunct? Distances are in steps from an initial state.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    BrokenAfter(usize),
    NotBefore(usize),
    Never,
}

/// Is the invariant inductive? `Stuck` means that it has a [`Counterexample`].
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

/// An initial state or a step that breaks a conjunct. Indices are into the lists of the [`Outcome`].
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
        /// Those that the action or the broken part has to do with.
        variables: Vec<usize>,
    },
}

impl Counterexample {
    pub fn conjunct(&self) -> usize {
        let (Counterexample::Initial { conjunct, .. } | Counterexample::Step { conjunct, .. }) = self;
        *conjunct
    }
}

/// The result of [`check`].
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
    /// For each conjunct that has one.
    pub reach: BTreeMap<usize, Reach>,
    /// A behaviour that breaks a conjunct, if it lies so deep that only the SAT solver found it.
    pub violation: Option<(usize, Trace)>,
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
/// A definition is split only if it is one of `invariants`, has the type invariant in it or is very long, so that lemmas
/// keep their names.
pub fn conjuncts(ir: &Ir, invariants: &[Formula], type_invariant: &Formula) -> Vec<Formula> {
    let (typing, mut bodies) = (leaf_set(ir, [type_invariant]), HashSet::new());
    let is_typing = |leaf: &ExprId| typing.contains(leaf);
    let (mut found, mut open) =
        (Vec::<Formula>::new(), invariants.iter().rev().map(|one| (one.clone(), true)).collect_vec());
    while let Some((formula, is_given)) = open.pop() {
        let (body, parts) = (ir.unwrapped(formula.expr), leaves(ir, formula.expr));
        let is_named = matches!(ir.expr(formula.expr), Expr::Named { .. });
        match ir.expr(body) {
            _ if parts.iter().all(is_typing) || bodies.contains(&body) => {}
            Expr::And(items) if is_given || !is_named || items.len() > LONGEST_WHOLE || parts.iter().any(is_typing) => {
                open.extend(items.iter().enumerate().rev().map(|(index, &expr)| {
                    let name = match ir.expr(expr) {
                        Expr::Named { name, args, .. } if args.is_empty() => name.to_string(),
                        _ => format!("{}!{}", formula.name, index + 1),
                    };
                    (Formula { name, expr }, false)
                }));
            }
            _ => {
                bodies.insert(body);
                found.push(formula);
            }
        }
    }
    found
}

fn leaf_set<'f>(ir: &Ir, formulas: impl IntoIterator<Item = &'f Formula>) -> HashSet<ExprId> {
    formulas.into_iter().flat_map(|formula| leaves(ir, formula.expr)).collect()
}

/// Is every conjunct of `part` a conjunct of `whole`?
pub fn includes(ir: &Ir, whole: &Formula, part: &Formula) -> bool {
    let conjuncts = leaf_set(ir, [whole]);
    leaves(ir, part.expr).iter().all(|leaf| conjuncts.contains(leaf))
}

/// Is the conjunction of `type_invariant` and `lemmas` inductive? The `CONSTRAINT` is assumed only if it must be.
pub fn check(model: &Model, type_invariant: &Formula, lemmas: &[Formula], setup: &Setup) -> Result<Outcome> {
    check_again(model, type_invariant, lemmas, setup, None)
}

/// Like [`check`], but each step first tries its support in `earlier`, the outcome of these lemmas on another instance.
/// That is much quicker, though the supports then need not be minimal, and less is spent on telling `inductive` from
/// `bounded`.
pub fn check_again(
    model: &Model,
    type_invariant: &Formula,
    lemmas: &[Formula],
    setup: &Setup,
    earlier: Option<&Outcome>,
) -> Result<Outcome> {
    if let Err(explore::Verdict::Assumption(error) | explore::Verdict::Error(error)) =
        check_constant_formulas(&model.assumptions, "assumption", &mut quiet_evaluator(&model.ir))
    {
        return Err(error);
    }
    let mut checker = Checker::new(model, type_invariant, setup)?;
    let all = [LemmaId::TYPES].into_iter().chain(lemmas.iter().map(|lemma| checker.add(model, lemma))).collect_vec();
    let (has_constraint, needed_it) =
        (!model.constraints.is_empty(), earlier.is_some_and(|one| one.assumes_constraint));
    let guide = earlier.filter(|earlier| earlier.conjuncts.len() == all.len()).map_or(&[][..], |one| &one.support);
    checker.assume_constraint(needed_it);
    let mut outcome = attempt(&mut checker, model, &all, guide, has_constraint && !needed_it)?;
    outcome.assumes_constraint = has_constraint && needed_it;
    if has_constraint && !needed_it && !outcome.counterexamples.is_empty() {
        checker.assume_constraint(true);
        outcome = Outcome { assumes_constraint: true, ..attempt(&mut checker, model, &all, guide, false)? };
    }
    if !outcome.counterexamples.is_empty() {
        // It fails only if the run is stopped, and the verdict stands without it.
        _ = add_reach(&mut outcome, &mut checker, model, &setup.stop);
        return Ok(outcome);
    }
    outcome.doubt = checker.doubt().cloned();
    outcome.verdict = if outcome.doubt.is_some() {
        Verdict::Likely
    } else if outcome.bounds.is_empty()
        || (checker.bounds_are_closed(&all)? && checker.doubt().is_none())
        || reach::is_covered(model, &checker.system.space, outcome.assumes_constraint, earlier.is_some(), &setup.stop)?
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
    let own = leaf_set(&model.ir, &outcome.conjuncts);
    for invariant in &model.invariants {
        let (is_part, goal) =
            (leaves(&model.ir, invariant.expr).iter().all(|leaf| own.contains(leaf)), checker.add(model, invariant));
        outcome.consequences.push((invariant.name.clone(), is_part || checker.implies(&all, goal)?));
    }
    Ok(outcome)
}

/// Initiation and consecution. A `hasty` attempt ends at the first counterexample.
fn attempt(
    checker: &mut Checker,
    model: &Model,
    all: &[LemmaId],
    guide: &[Vec<Option<Vec<usize>>>],
    hasty: bool,
) -> Result<Outcome> {
    let mut outcome = Outcome {
        verdict: Verdict::Stuck,
        conjuncts: all.iter().map(|&lemma| checker.lemma(lemma).clone()).collect(),
        families: checker.families().to_vec(),
        support: vec![vec![None; checker.families().len()]; all.len()],
        counterexamples: Vec::new(),
        reach: BTreeMap::new(),
        violation: None,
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
        let known = guide.get(conjunct).and_then(|row| row.get(family)?.as_deref());
        if let Some(support) = known.or((all.len() > MANY_CONJUNCTS).then_some(&[])) {
            let assumed = support.iter().map(|&other| all[other]).chain([goal]).collect_vec();
            if checker.proof(&assumed, &[], goal, family)?.is_some() {
                outcome.support[conjunct][family] = Some(support.to_vec());
                continue;
            }
        }
        match checker.consecution(all, goal, family, &[])? {
            Step::Holds(support) => outcome.support[conjunct][family] = Some(support.iter().map(|id| id.0).collect()),
            Step::Ctis(mut ctis) => {
                let cti = ctis.swap_remove(0);
                let cti = Cti { action: checker.system.exact_action(&cti), ..cti };
                let blame = cti.after.as_ref().ok().map(|after| Blame::of(&model.ir, checker.lemma(goal), after));
                let read = blame.iter().flat_map(|blame| blame.variables.clone());
                let variables = read.chain(outcome.families[family].variables(&model.ir)).sorted().dedup().collect();
                outcome.counterexamples.push(Counterexample::Step { conjunct, family, cti, blame, variables });
            }
            Step::Unknown => return Err(Diagnostic::new(ErrorKind::Incomplete, "the SAT solver used up its budget")),
        }
    }
    Ok(outcome)
}

/// Looks for reachable states that break the conjuncts that have counterexamples: by a search, then deeper by SAT.
fn add_reach(outcome: &mut Outcome, checker: &mut Checker, model: &Model, stop: &Stop) -> Result<()> {
    let reached = reach::search(model, true, NEARBY_STATES, stop)?;
    let searched = reached.depth_of(reached.states.len().saturating_sub(1));
    // The states that the constraint cuts, each with the index of the state before it.
    let (mut cut, system) = (Vec::new(), &mut checker.system);
    for (index, state) in reached.states.iter().enumerate().filter(|_| !model.constraints.is_empty()) {
        stop.check()?;
        for family in 0..system.families.len() {
            let successors = system.successors(family, state).0.into_iter();
            cut.extend(successors.filter(|(_, after)| !system.is_inside(after)).map(|(_, after)| (index, after)));
        }
    }
    for conjunct in outcome.counterexamples.iter().map(Counterexample::conjunct).unique() {
        let mut breaks = |state: &State| !checker.holds(LemmaId(conjunct), state);
        let inside = reached.states.iter().position(&mut breaks).map(|index| reached.depth_of(index));
        let outside = cut.iter().find(|(_, state)| conjunct > 0 && breaks(state));
        let reach = match inside.into_iter().chain(outside.map(|&(index, _)| reached.depth_of(index) + 1)).min() {
            Some(steps) => Reach::BrokenAfter(steps),
            None if reached.complete => Reach::Never,
            None => Reach::NotBefore(searched),
        };
        outcome.reach.insert(conjunct, reach);
    }
    if outcome.reach.values().any(|&reach| reach != Reach::NotBefore(searched)) {
        return Ok(());
    }
    // The type invariant need not hold in a state that the constraint cuts.
    let suspects = outcome.reach.keys().copied().filter(|&conjunct| conjunct > 0).collect_vec();
    let formulas = suspects.iter().map(|&conjunct| outcome.conjuncts[conjunct].expr).collect_vec();
    if !suspects.is_empty()
        && let Some(states) = behaviour_against(model, &mut checker.system, &formulas, searched, stop)?
        && let Some(&conjunct) = suspects.iter().find(|&&at| !checker.holds(LemmaId(at), &states[states.len() - 1]))
    {
        let actions = outcome.families.iter().flat_map(|family| family.instances.clone()).collect_vec();
        outcome.reach.insert(conjunct, Reach::BrokenAfter(states.len() - 1));
        outcome.violation =
            Some((conjunct, Narrator::new(model, &actions, quiet_evaluator(&model.ir)).trace(&states, None)));
    }
    Ok(())
}
