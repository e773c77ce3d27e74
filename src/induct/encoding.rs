//! A spec's steps and lemmas as one circuit, and the SAT queries on it.
//!
//! The state after a step is a function of the state before, so a lemma that reads nothing that the step writes comes
//! out as the very same gate, and needs no query. Each action has solvers of its own, unless there are very many, and
//! they learn only the gates that its queries touch.
//!
//! Proofs are the costly answers, so a query is first put to one instance of each orbit of the action (see `orbits`).
//! Only if that finds a counterexample is it put to all.

use hashbrown::HashMap;
use itertools::Itertools;
use rand::RngExt;
use rand::rngs::StdRng;

use super::State;
use super::orbits::Swaps;
use super::sat::{Answer, Solver};
use super::system::{Goal, System, parts};
use super::transition::{Transition, budget};
use crate::circuit::{Grounded, Grounder, Layout, Lit, Sym, SymbolicState};
use crate::diagnostic::{Diagnostic, Error, ErrorKind, Result};
use crate::explore::Stop;
use crate::model::Model;
use crate::model::ir::{Expr, ExprId};

/// The budget of a query that can only improve an answer that we already have.
const POLISHING_CONFLICTS: u32 = 1000;
/// The budget of showing that a support can do without one of its lemmas.
const CORE_CONFLICTS: u32 = 300;
/// A solver that has grown by half since its first query, and is past this size, starts afresh: every model that it
/// finds must give values to the variables of all the lemmas that it was ever asked about.
const MIN_STALE_SIZE: usize = 20_000;
/// More actions than this share their solvers, since each solver holds the clauses of the whole state.
const MAX_SEPARATE_ACTIONS: usize = 32;
/// A constraint such as `Cardinality(msgs) < 1000` is costly, and CTIs seldom come near it. It is grounded only if one
/// breaks it.
const FIRST_CONSTRAINT_BUDGET: u64 = 200_000;

pub struct Query<'a> {
    /// Assumed, as are the type invariant and the constraints in force.
    pub given: Vec<ExprId>,
    /// Assumed too, and candidates for the support.
    pub others: Vec<ExprId>,
    pub goal: Goal,
    pub family: usize,
    /// `None` if no counterexample is wanted.
    pub near: Option<&'a [State]>,
    pub conflicts: Option<u32>,
}

pub enum Found {
    /// No step breaks the goal. These positions in [`Query::others`] are enough to show it.
    Support(Vec<usize>),
    /// States before such a step, and the assumptions that they may yet break, each with the reason.
    States {
        states: Vec<State>,
        unsure: Vec<(ExprId, Error)>,
    },
    Unknown,
}

/// The instances of a family that a query is about.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Scope {
    All(usize),
    Orbits(usize),
}

impl Scope {
    /// The scope whose solver it uses.
    fn host(self) -> Scope {
        match self {
            Scope::All(family) => Scope::All(family % MAX_SEPARATE_ACTIONS),
            Scope::Orbits(family) => Scope::Orbits(family % MAX_SEPARATE_ACTIONS),
        }
    }
}

struct Host {
    solver: Solver,
    stale_size: usize,
    /// The scopes whose choices it knows to be well formed. That binds no other scope: each has inputs of its own.
    guests: Vec<Scope>,
}

/// Where a formula is assumed to hold before a step.
#[derive(Clone, Copy)]
struct Assumption {
    lit: Lit,
    fails: Lit,
    /// If not, `lit` may be true where the formula is not.
    is_exact: bool,
}

pub struct Encoding {
    pub grounder: Grounder,
    layout: Layout,
    state: SymbolicState,
    type_invariant: ExprId,
    assumptions: HashMap<ExprId, Result<Assumption>>,
    /// The constraints that take more work than `constraint_budget`.
    costly: Vec<ExprId>,
    constraint_budget: u64,
    swaps: Swaps,
    /// Whether a formula is true in all of the typed states that are symmetric to one in which it is.
    symmetric: HashMap<ExprId, bool>,
    transitions: HashMap<Scope, Result<Vec<Transition>>>,
    /// By formula, and by the state in which it is read.
    truths: HashMap<(ExprId, Vec<Sym>), Result<Lit>>,
    solvers: HashMap<Scope, Host>,
    stop: Stop,
}

impl Encoding {
    pub fn new(model: &Model, system: &System, type_invariant: ExprId, stop: &Stop) -> Result<Encoding> {
        let shapes = system.space.shapes().ok_or_else(|| {
            Diagnostic::new(ErrorKind::Unsupported, "these types are too large to turn into a circuit")
                .at(model.ir.span(type_invariant))
        })?;
        let (layout, mut grounder) = (Layout::new(&shapes), Grounder::new(model));
        let state = layout.symbolic(&mut grounder.circuit);
        let formulas = [type_invariant, system.next];
        Ok(Encoding {
            grounder,
            layout,
            state,
            type_invariant,
            assumptions: HashMap::new(),
            costly: Vec::new(),
            constraint_budget: FIRST_CONSTRAINT_BUDGET,
            swaps: Swaps::of(&model.ir, if system.space.is_arbitrary { &[] } else { &formulas }),
            symmetric: HashMap::new(),
            transitions: HashMap::new(),
            truths: HashMap::new(),
            solvers: HashMap::new(),
            stop: stop.clone(),
        })
    }

    fn transitions(&mut self, system: &System, scope: Scope) -> Result<Vec<Transition>> {
        self.stop.check()?;
        let (grounder, state) = (&mut self.grounder, &self.state.values);
        let ground = || match scope {
            Scope::All(family) => Ok(vec![Transition::of(grounder, &system.families[family].instances, state)?]),
            Scope::Orbits(family) => {
                Transition::of_orbits(grounder, system.ir(), &system.families[family].instances, &self.swaps, state)
            }
        };
        self.transitions.entry(scope).or_insert_with(ground).clone()
    }

    fn grounded(&mut self, formula: ExprId, state: &[Sym], limit: u64) -> Result<Grounded<Lit>> {
        self.stop.check()?;
        self.grounder.circuit.set_budget(limit.min(budget(&self.grounder.circuit)));
        self.grounder.holds(formula, &[], state, &[])
    }

    /// Where `formula` is defined and true.
    fn holds(&mut self, formula: ExprId, state: &[Sym]) -> Result<Lit> {
        let key = (formula, state.to_vec());
        if let Some(known) = self.truths.get(&key) {
            return known.clone();
        }
        let truth = self.grounded(formula, state, u64::MAX);
        let truth = truth.map(|truth| self.grounder.circuit.gates.and(truth.value, !truth.fails));
        self.truths.entry(key).or_insert(truth).clone()
    }

    /// Where no constraint in force is defined and false, and perhaps elsewhere: one that is too costly is left out.
    fn is_inside(&mut self, system: &System, state: &[Sym]) -> Result<Lit> {
        let mut inside = Lit::TRUE;
        for &constraint in &system.constraints {
            if self.costly.contains(&constraint) {
                continue;
            }
            match self.grounded(constraint, state, self.constraint_budget) {
                Ok(truth) => {
                    let uncut = self.grounder.circuit.gates.or(truth.value, truth.fails);
                    inside = self.grounder.circuit.gates.and(inside, uncut);
                }
                Err(error) if error.kind == ErrorKind::Incomplete => return Err(error),
                Err(_) => self.costly.push(constraint),
            }
        }
        Ok(inside)
    }

    /// Spends more on the constraints that were left out. Returns false if that is of no use.
    pub fn tighten_constraints(&mut self) -> bool {
        let old = std::mem::replace(&mut self.constraint_budget, u64::MAX);
        old < self.constraint_budget && !std::mem::take(&mut self.costly).is_empty()
    }

    /// To assume that a false failure does not happen would hide states, so where there can be one, a failure is let
    /// through for the evaluator to judge.
    fn assumption(&mut self, system: &System, formula: ExprId) -> Result<Assumption> {
        if !self.assumptions.contains_key(&formula) {
            let truth = self.grounded(formula, &self.state.values.clone(), u64::MAX);
            let may_fail_falsely = self.grounder.may_fail_falsely(&parts(system.ir(), &[formula], |_| true));
            let gates = &mut self.grounder.circuit.gates;
            let assumption = truth.map(|Grounded { value, fails }| {
                let is_exact = fails == Lit::FALSE || !may_fail_falsely;
                Assumption {
                    lit: if is_exact { gates.and(value, !fails) } else { gates.or(value, fails) },
                    fails,
                    is_exact,
                }
            });
            self.assumptions.insert(formula, assumption);
        }
        self.assumptions[&formula].clone()
    }

    /// Literals for `formulas`. Those that are weaker than their formulas add it to `unsure`.
    fn assume(&mut self, system: &System, formulas: &[ExprId], unsure: &mut Vec<(ExprId, Error)>) -> Result<Vec<Lit>> {
        let literal = |&formula: &ExprId| {
            let (lit, obstacle) = match self.assumption(system, formula) {
                Ok(Assumption { lit, is_exact: true, .. }) => return Ok(lit),
                Ok(loose) => {
                    (loose.lit, Diagnostic::new(ErrorKind::Unsupported, "a circuit cannot tell where this has a value"))
                }
                Err(error) if error.kind == ErrorKind::Incomplete => return Err(error),
                Err(error) => (Lit::TRUE, error),
            };
            unsure.push((formula, obstacle.at(system.ir().span(formula))));
            Ok(lit)
        };
        formulas.iter().map(literal).collect()
    }

    /// Whether a quantifier fails can depend on the order of its set, so the formula must also never fail.
    fn is_symmetric(&mut self, system: &System, formula: ExprId) -> Result<bool> {
        if let Some(&known) = self.symmetric.get(&formula) {
            return Ok(known);
        }
        let types = self.assume(system, &[self.type_invariant], &mut Vec::new())?[0];
        let is_symmetric = match self.assumption(system, formula) {
            Ok(own) if self.swaps.preserve(system.ir(), formula) => {
                let types = if formula == self.type_invariant { Lit::TRUE } else { types };
                own.fails == Lit::FALSE || self.is_impossible(&[types, own.fails], Some(POLISHING_CONFLICTS))?
            }
            _ => false,
        };
        self.symmetric.insert(formula, is_symmetric);
        Ok(is_symmetric)
    }

    fn is_impossible(&self, lits: &[Lit], conflicts: Option<u32>) -> Result<bool> {
        let lits = [lits, &[self.state.well_formed]].concat();
        Ok(Solver::new(&self.stop).solve(&self.grounder.circuit.gates, &lits, conflicts)? == Answer::Unsatisfiable)
    }

    /// Does every state that satisfies `assumed`, the type invariant among them, satisfy `goal`?
    pub fn implies(
        &mut self,
        system: &System,
        assumed: &[ExprId],
        goal: ExprId,
        conflicts: Option<u32>,
    ) -> Result<bool> {
        let mut lits = self.assume(system, assumed, &mut Vec::new())?;
        lits.push(!self.holds(goal, &self.state.values.clone())?);
        self.is_impossible(&lits, conflicts)
    }

    /// Where a transition does what `goal` forbids, given that `known` holds before it.
    fn violation(&mut self, system: &System, goal: Goal, step: &Transition, known: &[Lit]) -> Result<Lit> {
        let holds = match goal {
            _ if step.taken == Lit::FALSE => Lit::TRUE,
            Goal::Lemma(formula) | Goal::Types(formula) => self.holds(formula, &step.next)?,
            Goal::Bounds => self.layout.atoms_after(&mut self.grounder.circuit, &self.state, &step.next)?.1,
            Goal::Disabled => Lit::FALSE,
        };
        let holds = if known.contains(&holds) { Lit::TRUE } else { holds };
        let matters = match goal {
            Goal::Types(_) | Goal::Bounds if holds != Lit::TRUE => self.is_inside(system, &step.next)?,
            _ => Lit::TRUE,
        };
        let gates = &mut self.grounder.circuit.gates;
        let broken = gates.all([step.taken, matters, !holds]);
        Ok(if matches!(goal, Goal::Types(_)) { gates.or(broken, step.fails) } else { broken })
    }

    pub fn initial_state_against(&mut self, system: &System, goal: Goal) -> Result<Option<State>> {
        let start = Transition::initial(&mut self.grounder, system.init, self.state.values.len())?;
        let violation = self.violation(system, goal, &start, &[])?;
        let (circuit, mut solver) = (&self.grounder.circuit, Solver::new(&self.stop));
        if solver.solve(&circuit.gates, &[start.choices.well_formed, violation], None)? == Answer::Unsatisfiable {
            return Ok(None);
        }
        let assignment = solver.assignment(&circuit.gates);
        start.next.iter().map(|&value| circuit.value_at(value, &assignment)).try_collect().map(Some)
    }

    /// Readies the solver of a scope for a query on `lits`.
    fn prepare(&mut self, scope: Scope, steps: &[Transition], types: Lit, lits: &[Lit]) {
        let gates = &self.grounder.circuit.gates;
        self.solvers.retain(|_, host| host.solver.size() <= host.stale_size);
        let fresh = || Host { solver: Solver::new(&self.stop), stale_size: 0, guests: Vec::new() };
        let Host { solver, stale_size, guests } = self.solvers.entry(scope.host()).or_insert_with(fresh);
        if !guests.contains(&scope) {
            guests.push(scope);
            let rules = steps.iter().map(|step| step.choices.well_formed).chain([self.state.well_formed, types]);
            rules.for_each(|rule| solver.require(gates, rule));
        }
        lits.iter().for_each(|&lit| solver.define(gates, lit));
        if *stale_size == 0 {
            *stale_size = MIN_STALE_SIZE.max(solver.size() * 3 / 2);
        }
    }

    /// Tries to prove a lemma on one instance of each orbit, from the assumptions that are symmetric.
    fn decide_by_symmetry(&mut self, system: &System, query: &Query) -> Result<Option<Found>> {
        // Whether an action fails can depend on the order of a set too, so that is asked of every instance.
        let (Goal::Lemma(goal), scope) = (query.goal, Scope::Orbits(query.family)) else { return Ok(None) };
        let steps = self.transitions(system, scope)?;
        if steps.is_empty() || !self.is_symmetric(system, self.type_invariant)? || !self.is_symmetric(system, goal)? {
            return Ok(None);
        }
        self.is_inside(system, &self.state.values.clone())?;
        let constraints = system.constraints.iter().copied().filter(|one| !self.costly.contains(one)).collect_vec();
        let mut is_whole = true;
        let mut assume = |encoding: &mut Encoding, formulas: &[ExprId]| {
            let literal = |&formula: &ExprId| {
                let is_symmetric = encoding.is_symmetric(system, formula)?;
                is_whole &= is_symmetric;
                if is_symmetric { encoding.assumption(system, formula).map(|own| own.lit) } else { Ok(Lit::TRUE) }
            };
            formulas.iter().map(literal).collect::<Result<Vec<Lit>>>()
        };
        let mut fixed = assume(self, &[&query.given[..], &constraints].concat())?;
        let (others, types) = (assume(self, &query.others)?, self.assumption(system, self.type_invariant)?.lit);
        let mut violation = Lit::FALSE;
        for step in &steps {
            // A step that fails here need not fail in the state that this one stands for.
            let broken = self.violation(system, query.goal, step, &fixed)?;
            violation = self.grounder.circuit.gates.any([violation, broken, step.fails]);
        }
        fixed.push(violation);
        let assumptions = [&fixed[..], &others].concat();
        self.prepare(scope, &steps, types, &assumptions);
        let gates = &self.grounder.circuit.gates;
        let Some(Host { solver, .. }) = self.solvers.get_mut(&scope.host()) else { return Ok(None) };
        Ok(match solver.solve(gates, &assumptions, query.conflicts)? {
            Answer::Unsatisfiable => Some(Found::Support(solver.core(gates, &fixed, &others, CORE_CONFLICTS)?)),
            Answer::Unknown if is_whole => Some(Found::Unknown),
            _ => None,
        })
    }

    pub fn decide(&mut self, system: &System, query: &Query, random: &mut StdRng) -> Result<Found> {
        let (scope, mut unsure) = (Scope::All(query.family), Vec::new());
        let steps = self.transitions(system, scope)?;
        let mut fixed = self.assume(system, &query.given, &mut unsure)?;
        let types = self.assume(system, &[self.type_invariant], &mut unsure)?[0];
        if self.may_touch(system, query, &steps[0]) {
            match self.decide_by_symmetry(system, query) {
                Ok(Some(found)) => return Ok(found),
                Err(error) if error.kind == ErrorKind::Incomplete => return Err(error),
                _ => {}
            }
        }
        let violation = self.violation(system, query.goal, &steps[0], &[&fixed[..], &[types]].concat())?;
        if violation == Lit::FALSE {
            return Ok(Found::Support(Vec::new()));
        }
        fixed.extend([self.is_inside(system, &self.state.values.clone())?, violation]);
        let others = self.assume(system, &query.others, &mut unsure)?;
        let assumptions = [&fixed[..], &others].concat();
        self.prepare(scope, &steps, types, &assumptions);
        let gates = &self.grounder.circuit.gates;
        let Some(Host { solver, .. }) = self.solvers.get_mut(&scope.host()) else { return Ok(Found::Unknown) };

        let (mut states, mut row) = (Vec::new(), vec![0; self.layout.words()]);
        let known = self.state.atoms.iter().copied().enumerate().filter(|&(_, atom)| solver.knows(atom)).collect_vec();
        let mut targets = query.near.unwrap_or(&[]).iter();
        loop {
            // What does not fit is no reason to give up the rest.
            _ = targets.next().map(|target| self.layout.encode(target, &mut row));
            let wish = |&(at, atom): &(usize, Lit)| if row[at / 64] >> (at % 64) & 1 == 1 { atom } else { !atom };
            let wishes = known.iter().map(wish).collect_vec();
            // Until a counterexample is known to exist, the solver is better left to itself.
            let is_guided = !states.is_empty();
            let mut preferences = if is_guided { wishes.clone() } else { Vec::new() };
            for inputs in steps[0].choices.inputs.iter().filter(|_| is_guided) {
                let pick = random.random_range(0..inputs.len().max(2));
                preferences
                    .extend(inputs.iter().enumerate().map(|(at, &input)| if at == pick { input } else { !input }));
            }
            solver.prefer(&preferences);
            match solver.solve(gates, &assumptions, query.conflicts)? {
                Answer::Unsatisfiable => {
                    return Ok(Found::Support(solver.core(gates, &fixed, &others, CORE_CONFLICTS)?));
                }
                Answer::Satisfiable if query.near.is_some() => {
                    solver.prefer(&wishes);
                    for unmet in solver.closest(gates, &assumptions, &wishes, POLISHING_CONFLICTS)? {
                        row[known[unmet].0 / 64] ^= 1 << (known[unmet].0 % 64);
                    }
                    states.push(self.layout.decode(&row));
                }
                _ if states.is_empty() => return Ok(Found::Unknown),
                _ => {}
            }
            if targets.len() == 0 {
                solver.prefer(&[]);
                return Ok(Found::States { states, unsure });
            }
        }
    }

    /// Does the step write a variable that the goal reads?
    fn may_touch(&self, system: &System, query: &Query, step: &Transition) -> bool {
        let (Goal::Lemma(goal), ir) = (query.goal, system.ir()) else { return true };
        let is_written =
            |part: ExprId| matches!(*ir.expr(part), Expr::Var(at) if step.next[at] != self.state.values[at]);
        parts(ir, &[goal], |_| true).into_iter().any(is_written)
    }
}
