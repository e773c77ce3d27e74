//! Questions about induction on one instance, asked one after another as lemmas come and go.
//!
//! Each question goes to the SAT solver if it turns into a circuit, and to the sampler if not. The answers depend on
//! the seed and on the questions so far, and on nothing else.

use hashbrown::{HashMap, HashSet};
use itertools::Itertools;
use rand::SeedableRng;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;

use super::encoding::{Encoding, Found, Query};
use super::sampler::{MAX_LISTED, Pool};
use super::space::{Bound, Space};
use super::system::{Cti, Family, Goal, System, quiet_evaluator};
use super::types::{MAX_RANGE, Type, declared, leaves};
use super::unrolling::behaviour_against;
use super::{State, reach};
use crate::diagnostic::{Diagnostic, Error, ErrorKind, Result};
use crate::explore::Stop;
use crate::fault;
use crate::model::ir::{Expr, ExprId};
use crate::model::{Formula, Model};
use crate::value::Value;

/// More initial states than this are left to the solver.
const MAX_INITIAL_STATES: usize = 2048;
/// Where the reachable states have no end in sight, bounds go at least this far.
const LEAST_CAP: i64 = 4;
/// They also go past each number in the spec, up to this one.
const LARGEST_LANDMARK: i64 = 64;

/// Lemmas are numbered in the order in which they are added.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct LemmaId(pub usize);

impl LemmaId {
    /// The type invariant, which is always assumed. As a goal, it also forbids a step that cannot be evaluated.
    pub const TYPES: LemmaId = LemmaId(0);
}

/// How a check for induction is to run. The default has no budget.
#[derive(Clone, Debug, Default)]
pub struct Setup {
    pub seed: u64,
    pub stop: Stop,
    /// The SAT solver's budget for one question. Past it, the answer is [`Step::Unknown`].
    pub conflicts: Option<u32>,
    /// Never use the circuit.
    pub evaluator_only: bool,
}

/// Does an action preserve a lemma?
#[derive(Clone, Debug)]
pub enum Step {
    /// It does, given the type invariant, the lemma itself and these others.
    Holds(Vec<LemmaId>),
    /// At least one, no two from the same state.
    Ctis(Vec<Cti>),
    Unknown,
}

/// Answers many questions about lemmas on one instance. For one verdict, use [`check`](super::check).
pub struct Checker {
    pub(super) system: System,
    /// An error where the states do not fit a circuit.
    encoding: Result<Encoding>,
    lemmas: Vec<Formula>,
    /// The conjuncts of the `CONSTRAINT`.
    constraints: Vec<ExprId>,
    /// The first few, if there are too many.
    initial_states: Vec<State>,
    suggestions: HashMap<(LemmaId, usize), Vec<LemmaId>>,
    pool: Option<Pool>,
    doubt: Option<Error>,
    /// The circuit says nothing of a step in which it fails, and only the question on the types asks whether it can.
    /// So where the evaluator had to settle that question, for a family or for the initial states, it settles them all.
    listed_families: HashSet<usize>,
    lists_initial_states: bool,
    random: StdRng,
    setup: Setup,
}

/// The states that `type_invariant` allows, within bounds if need be.
fn space(model: &Model, type_invariant: &Formula, stop: &Stop) -> Result<Space> {
    let names = &model.ir.variables;
    let types = declared(&mut quiet_evaluator(&model.ir), type_invariant.expr);
    let types = types.into_iter().zip(names).map(|(declared, name)| {
        declared.ok_or_else(|| {
            Diagnostic::new(ErrorKind::Unsupported, format!("`{}` gives `{name}` no type", type_invariant.name))
                .at(model.ir.span(type_invariant.expr))
                .help(format!("add a conjunct `{name} \\in S` or `{name} \\subseteq S`"))
        })
    });
    let types: Vec<Type> = types.try_collect()?;
    if !types.iter().any(Type::is_unbounded) {
        return Ok(Space { types, bounds: Vec::new(), is_arbitrary: false });
    }
    let reached = reach::sample(model, stop)?;
    let numbers = model.ir.nodes.iter().filter_map(|node| match node.expr {
        Expr::Const(value) => value.as_int().ok().filter(|&number| number <= LARGEST_LANDMARK),
        _ => None,
    });
    let cap = if reached.complete { MAX_RANGE as i64 } else { numbers.fold(LEAST_CAP, |cap, n| cap.max(n + 1)) };
    Ok(Space::new(names, &types, &reached.states, cap))
}

impl Checker {
    /// The `CONSTRAINT` is not assumed at first.
    pub fn new(model: &Model, type_invariant: &Formula, setup: &Setup) -> Result<Checker> {
        let mut system = System::new(model, space(model, type_invariant, &setup.stop)?)?;
        let mut initial_states = Vec::new();
        let listing = system.each_initial_state(|_, state| {
            initial_states.push(state.to_vec());
            if initial_states.len() > MAX_INITIAL_STATES { Err(fault!("enough")) } else { Ok(()) }
        });
        if initial_states.len() <= MAX_INITIAL_STATES {
            listing?;
        }
        let encoding = match setup.evaluator_only {
            true => Err(Diagnostic::new(ErrorKind::Unsupported, "the circuit is switched off")),
            false => Encoding::new(model, &system, type_invariant.expr, &setup.stop),
        };
        let doubt = system.require_repeatable(&[system.init, system.next, type_invariant.expr]).err();
        Ok(Checker {
            system,
            encoding,
            lemmas: vec![type_invariant.clone()],
            constraints: model.constraints.iter().flat_map(|constraint| leaves(&model.ir, constraint.expr)).collect(),
            initial_states,
            suggestions: HashMap::new(),
            pool: None,
            doubt,
            listed_families: HashSet::new(),
            lists_initial_states: false,
            random: StdRng::seed_from_u64(setup.seed),
            setup: setup.clone(),
        })
    }

    /// With the `CONSTRAINT` assumed, steps start inside it, and only there must the type invariant hold.
    pub fn assume_constraint(&mut self, assumed: bool) {
        self.system.constraints = if assumed { self.constraints.clone() } else { Vec::new() };
    }

    /// `model` is the one given to [`Checker::new`], perhaps with more lowered into it since.
    pub fn add(&mut self, model: &Model, lemma: &Formula) -> LemmaId {
        self.system.extend(&model.ir);
        self.encoding.iter_mut().for_each(|encoding| encoding.grounder.extend(model));
        self.doubt = self.doubt.take().or(self.system.require_repeatable(&[lemma.expr]).err());
        self.lemmas.push(lemma.clone());
        LemmaId(self.lemmas.len() - 1)
    }

    pub fn lemma(&self, id: LemmaId) -> &Formula {
        &self.lemmas[id.0]
    }

    pub fn families(&self) -> &[Family] {
        &self.system.families
    }

    pub fn bounds(&self) -> &[Bound] {
        &self.system.space.bounds
    }

    /// Does `state` lie within the types and their bounds?
    pub fn fits(&self, state: &[Value]) -> bool {
        self.system.space.contains(state)
    }

    /// All of them, or the first two thousand.
    pub fn initial_states(&self) -> &[State] {
        &self.initial_states
    }

    /// Why some "holds" so far came from sampling, if one did.
    pub fn doubt(&self) -> Option<&Error> {
        self.doubt.as_ref()
    }

    /// Was the circuit not enough for some question?
    pub(super) fn used_sampler(&self) -> bool {
        self.pool.is_some()
    }

    /// Is the lemma defined and true in `state`?
    pub fn holds(&mut self, lemma: LemmaId, state: &[Value]) -> bool {
        self.system.holds(self.lemmas[lemma.0].expr, state)
    }

    fn goal(&self, lemma: LemmaId) -> Goal {
        if lemma == LemmaId::TYPES { Goal::Types(self.lemmas[0].expr) } else { Goal::Lemma(self.lemmas[lemma.0].expr) }
    }

    /// An initial state that breaks the lemma.
    pub fn initiation(&mut self, lemma: LemmaId) -> Result<Option<State>> {
        self.initial_state_against(self.goal(lemma))
    }

    fn initial_state_against(&mut self, goal: Goal) -> Result<Option<State>> {
        let known = self.initial_states.iter().find(|state| self.system.is_broken_by(goal, state));
        if known.is_some() || self.initial_states.len() <= MAX_INITIAL_STATES {
            return Ok(known.cloned());
        }
        if let (Ok(encoding), false) = (&mut self.encoding, self.lists_initial_states) {
            match encoding.initial_state_against(&self.system, goal) {
                Ok(None) => return Ok(None),
                Ok(Some(state))
                    if self.system.holds(self.system.init, &state) && self.system.is_broken_by(goal, &state) =>
                {
                    return Ok(Some(state));
                }
                _ => self.lists_initial_states = matches!(goal, Goal::Types(_)),
            }
        }
        let mut found = None;
        let listing = self.system.each_initial_state(|system, state| {
            found = system.is_broken_by(goal, state).then(|| state.to_vec());
            if found.is_some() { Err(fault!("enough")) } else { self.setup.stop.check() }
        });
        if found.is_some() { Ok(found) } else { listing.map(|()| None) }
    }

    /// Does every step of `family` from a state that satisfies `assumed` lead to one that satisfies `goal`?
    ///
    /// If not, there is a CTI for each state in `near`, or for an initial state if `near` is empty. Each is as close to
    /// its state as can be, in that no part of the difference can be taken back.
    pub fn consecution(&mut self, assumed: &[LemmaId], goal: LemmaId, family: usize, near: &[State]) -> Result<Step> {
        let others = assumed.iter().copied().filter(|&lemma| lemma != goal && lemma != LemmaId::TYPES).collect_vec();
        let given = assumed.iter().copied().filter(|&lemma| lemma == goal).collect_vec();
        if let Some(likely) = self.suggestions.remove(&(goal, family))
            && likely.len() < others.len()
        {
            let likely = others.iter().copied().filter(|lemma| likely.contains(lemma)).collect_vec();
            if let Some(support) = self.proof(&given, &likely, goal, family)? {
                return Ok(Step::Holds(support));
            }
        }
        self.decide(&given, &others, self.goal(goal), family, near)
    }

    /// A behaviour that ends in a state where `lemma` does not hold, if bounded model checking finds one.
    pub fn behaviour_against(&mut self, model: &Model, lemma: LemmaId) -> Result<Option<Vec<State>>> {
        if self.encoding.is_err() {
            return Ok(None);
        }
        let found = behaviour_against(model, &mut self.system, &[self.lemmas[lemma.0].expr], 1, &self.setup.stop)?;
        Ok(found.filter(|states| states.last().is_some_and(|last| !self.holds(lemma, last))))
    }

    /// Has the next question on this goal and family first try `support` alone, such as that of another instance.
    pub fn suggest(&mut self, goal: LemmaId, family: usize, support: &[LemmaId]) {
        self.suggestions.insert((goal, family), support.to_vec());
    }

    /// The part of `others` that is needed, if the solver finds a proof. Nothing else is tried.
    pub(super) fn proof(
        &mut self,
        given: &[LemmaId],
        others: &[LemmaId],
        goal: LemmaId,
        family: usize,
    ) -> Result<Option<Vec<LemmaId>>> {
        if self.listed_families.contains(&family) {
            return Ok(None);
        }
        let formulas = |ids: &[LemmaId]| ids.iter().map(|id| self.lemmas[id.0].expr).collect_vec();
        let (goal, conflicts) = (self.goal(goal), self.setup.conflicts);
        let query = Query { given: formulas(given), others: formulas(others), goal, family, near: None, conflicts };
        match self.encoding.as_mut().map(|encoding| encoding.decide(&self.system, &query, &mut self.random)) {
            Ok(Ok(Found::Support(needed))) => Ok(Some(needed.into_iter().map(|at| others[at]).collect())),
            _ => self.setup.stop.check().map(|()| None),
        }
    }

    /// Is it shown that every state that satisfies `assumed` satisfies `goal`, whatever the constraint?
    pub fn implies(&mut self, assumed: &[LemmaId], goal: LemmaId) -> Result<bool> {
        let all = [LemmaId::TYPES].iter().chain(assumed).map(|id| self.lemmas[id.0].expr).collect_vec();
        let (goal, conflicts) = (self.lemmas[goal.0].expr, self.setup.conflicts);
        match self.encoding.as_mut().map(|encoding| encoding.implies(&self.system, &all, goal, conflicts)) {
            Ok(Ok(is_implied)) => Ok(is_implied),
            _ => Ok(self.system.space.states(MAX_LISTED).is_some_and(|states| {
                let mut holds = |formula: ExprId, state: &State| self.system.holds(formula, state);
                states.iter().all(|state| holds(goal, state) || !all.iter().all(|&formula| holds(formula, state)))
            })),
        }
    }

    /// Might some state that satisfies `assumed` take a step of `family`?
    pub fn is_enabled(&mut self, assumed: &[LemmaId], family: usize) -> Result<bool> {
        Ok(!matches!(self.decide(assumed, &[], Goal::Disabled, family, &[])?, Step::Holds(_)))
    }

    /// Do the initial states lie within the bounds, and do steps from states that satisfy `assumed` stay there?
    pub(super) fn bounds_are_closed(&mut self, assumed: &[LemmaId]) -> Result<bool> {
        for family in 0..self.families().len() {
            if !matches!(self.decide(assumed, &[], Goal::Bounds, family, &[])?, Step::Holds(_)) {
                return Ok(false);
            }
        }
        // The circuit's states may be a few more than the sampler's, so neither's bounds serve the other.
        let is_mixed = self.encoding.is_ok() && self.used_sampler();
        Ok(!is_mixed && self.initial_state_against(Goal::Bounds)?.is_none())
    }

    /// Both `given` and `others` are assumed, but only `others` can be part of the support.
    fn decide(
        &mut self,
        given: &[LemmaId],
        others: &[LemmaId],
        goal: Goal,
        family: usize,
        near: &[State],
    ) -> Result<Step> {
        let formulas = |ids: &[LemmaId]| ids.iter().map(|id| self.lemmas[id.0].expr).collect_vec();
        let all = formulas(&[&[LemmaId::TYPES], given, others].concat());
        let first = self.initial_states.first().cloned();
        let near = if near.is_empty() { first.as_slice() } else { near };
        let conflicts = self.setup.conflicts;
        let query =
            Query { given: formulas(given), others: formulas(others), goal, family, near: Some(near), conflicts };
        let span = self.system.families[family].span;
        let lost =
            || Diagnostic::new(ErrorKind::Unsupported, "the circuit cannot follow this action in some states").at(span);
        let found = match &mut self.encoding {
            Err(error) => Err(error.clone()),
            Ok(_) if self.listed_families.contains(&family) => Err(lost()),
            Ok(encoding) => encoding.decide(&self.system, &query, &mut self.random),
        };
        let obstacle = match found {
            Ok(Found::Support(needed)) => return Ok(Step::Holds(needed.into_iter().map(|at| others[at]).collect())),
            Ok(Found::Unknown) => return Ok(Step::Unknown),
            Ok(Found::States { states, unsure }) => {
                let (system, mut obstacle) = (&mut self.system, None);
                let mut replay = |state: State| {
                    let broken = unsure.iter().find(|(formula, _)| !system.holds(*formula, &state));
                    obstacle = broken.map(|(_, reason)| reason.clone());
                    (broken.is_none() && system.is_inside(&state)).then(|| system.cti_from(goal, family, &state))?
                };
                let ctis = states.into_iter().unique().filter_map(&mut replay).collect_vec();
                if !ctis.is_empty() {
                    return Ok(Step::Ctis(ctis));
                }
                if self.encoding.as_mut().is_ok_and(Encoding::tighten_constraints) {
                    return self.decide(given, others, goal, family, near);
                }
                obstacle.unwrap_or_else(lost)
            }
            Err(error) if error.kind == ErrorKind::Incomplete => return Err(error),
            Err(error) => error,
        };
        let wanted = near.len().max(1);
        let pool = match self.pool.take() {
            Some(pool) if pool.asked.0 == all && pool.asked.1 == self.system.constraints => pool,
            _ => {
                let starts = [near, &self.initial_states].concat();
                Pool::new(&mut self.system, all, &starts, &mut self.random, &self.setup.stop)?
            }
        };
        let pool = self.pool.insert(pool);
        let mut ctis = Vec::new();
        for state in pool.states.sample(&mut self.random, pool.states.len()) {
            self.setup.stop.check()?;
            ctis.extend(self.system.cti_from(goal, family, state));
            if ctis.len() == wanted {
                break;
            }
        }
        if !ctis.is_empty() {
            return Ok(Step::Ctis(ctis));
        }
        if !pool.complete {
            self.doubt.get_or_insert(obstacle);
        } else if matches!(goal, Goal::Types(_)) {
            self.listed_families.insert(family);
        }
        Ok(Step::Holds(others.to_vec()))
    }
}
