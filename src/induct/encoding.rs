//! A spec's steps and lemmas as one circuit, and the SAT queries on it.
//!
//! All the instances of an action are one step, whose parameters the solver chooses. Its next state is a function of
//! the state before, so a lemma that reads nothing that the step writes comes out as the very same gate, and needs no
//! query. Each action has a solver of its own, which learns only the gates that its queries touch.

use hashbrown::{HashMap, HashSet};
use itertools::Itertools;
use rand::RngExt;
use rand::rngs::StdRng;

use super::State;
use super::sat::{Answer, Solver};
use super::system::{Goal, System};
use crate::circuit::{Branches, Choices, Circuit, Grounded, Grounder, Layout, Lit, Sym, SymbolicState};
use crate::diagnostic::{Diagnostic, Error, ErrorKind, Result};
use crate::eval::Action;
use crate::explore::Stop;
use crate::model::Model;
use crate::model::ir::{Expr, ExprId, Ir};
use crate::value::Value;

/// The budget of a query that can only improve an answer that we already have.
const POLISHING_CONFLICTS: u32 = 1000;
/// A solver that has doubled since its first query, and is past this size, starts afresh: every model that it finds
/// must give values to the variables of all the lemmas that it was ever asked about.
const MIN_STALE_SIZE: usize = 20_000;

/// A constraint such as `Cardinality(msgs) < 1000` is costly, and CTIs seldom come near it. It is grounded only if one does.
const FIRST_CONSTRAINT_BUDGET: u64 = 200_000;

pub struct Query<'a> {
    /// Assumed, as are the type invariant and the constraints in force.
    pub given: Vec<ExprId>,
    /// Assumed too, and candidates for the support.
    pub others: Vec<ExprId>,
    pub goal: Goal,
    pub family: usize,
    pub near: &'a [State],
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

/// An action, or the initial predicate, with all its choices left open.
#[derive(Clone)]
pub struct Transition {
    pub choices: Choices,
    /// The step is taken, and does not fail.
    pub taken: Lit,
    pub fails: Lit,
    pub next: Vec<Sym>,
}

pub struct Encoding {
    pub grounder: Grounder,
    pub layout: Layout,
    state: SymbolicState,
    type_invariant: ExprId,
    assumptions: HashMap<ExprId, Result<(Lit, bool)>>,
    /// The constraints that take more work than `constraint_budget`.
    costly: Vec<ExprId>,
    constraint_budget: u64,
    transitions: HashMap<Option<usize>, Result<Transition>>,
    /// By formula, and by the family after whose step it is read.
    truths: HashMap<(ExprId, usize), Result<Lit>>,
    /// By family, with the size at which it is stale.
    solvers: HashMap<usize, (Solver, Option<usize>)>,
    stop: Stop,
}

fn recurses(ir: &Ir, formula: ExprId) -> bool {
    let (mut open, mut seen) = (vec![formula], HashSet::new());
    while let Some(next) = open.pop() {
        match ir.expr(next) {
            _ if !seen.insert(next) => {}
            Expr::Call(..) => return true,
            Expr::Local(local) => open.extend(ir.local(*local).definition),
            other => open.extend(other.children()),
        }
    }
    false
}

/// The one step among `parts` that new choices pick.
fn joined(circuit: &mut Circuit, mut choices: Choices, parts: Vec<Branches>, width: usize) -> Transition {
    let fails = circuit.gates.any(parts.iter().map(|part| part.fails));
    let branches = parts.into_iter().flat_map(|part| part.branches).collect_vec();
    let picks = choices.one_among(circuit, branches.len().max(1));
    let guards = branches.iter().zip(&picks).map(|(branch, &pick)| circuit.gates.and(pick, branch.guard)).collect_vec();
    let enabled = circuit.gates.any(guards);
    let values =
        |variable: usize| picks.iter().zip(&branches).map(|(&pick, branch)| (pick, branch.next[variable])).collect();
    let next = (0..width).map(|variable| circuit.select(values(variable))).collect();
    Transition { choices, taken: circuit.gates.and(enabled, !fails), fails, next }
}

/// Grounds the body of the instances once, with parameters that can be those of any of them.
fn with_open_parameters(grounder: &mut Grounder, instances: &[Action], state: &[Sym]) -> Result<(Choices, Branches)> {
    let (mut choices, circuit) = (Choices::default(), &mut grounder.circuit);
    let parameters = (0..instances[0].env.len()).map(|at| {
        let values = instances.iter().map(|instance| instance.env[at].1).unique().collect_vec();
        values.iter().copied().zip(choices.one_among(circuit, values.len())).collect_vec()
    });
    let parameters: Vec<Vec<(Value, Lit)>> = parameters.collect();
    let combinations = parameters.iter().fold(1, |count: usize, cases| count.saturating_mul(cases.len()));
    let mut is_instance =
        Lit::constant(instances.iter().map(|instance| &instance.env).unique().count() == combinations);
    for instance in instances.iter().take_while(|_| combinations > 1) {
        let picks = parameters
            .iter()
            .zip(&instance.env)
            .flat_map(|(cases, &(_, value))| cases.iter().filter(move |case| case.0 == value).map(|case| case.1));
        if is_instance != Lit::TRUE {
            let is_this = circuit.gates.all(picks);
            is_instance = circuit.gates.or(is_instance, is_this);
        }
    }
    let locals = instances[0].env.iter().zip(parameters).map(|(entry, cases)| (entry.0, circuit.one_of(cases)));
    let locals = locals.collect_vec();
    choices.well_formed = circuit.gates.and(choices.well_formed, is_instance);
    choosing(grounder, choices, |grounder| grounder.action(instances[0].body, &locals, state))
}

fn choosing(
    grounder: &mut Grounder,
    choices: Choices,
    ground: impl FnOnce(&mut Grounder) -> Result<Branches>,
) -> Result<(Choices, Branches)> {
    grounder.circuit.set_budget(Circuit::DEFAULT_BUDGET);
    grounder.choices = Some(choices);
    let branches = ground(grounder);
    let choices = grounder.choices.take().unwrap_or_default();
    Ok((choices, branches?))
}

impl Encoding {
    pub fn new(model: &Model, system: &System, type_invariant: ExprId, stop: &Stop) -> Result<Encoding> {
        let shapes = system.space.shapes().ok_or_else(|| {
            Diagnostic::new(ErrorKind::Unsupported, "these types are too large to turn into a circuit")
                .at(model.ir.span(type_invariant))
        })?;
        let (layout, mut grounder) = (Layout::new(&shapes), Grounder::new(model));
        let state = layout.symbolic(&mut grounder.circuit);
        Ok(Encoding {
            grounder,
            layout,
            type_invariant,
            assumptions: HashMap::new(),
            costly: Vec::new(),
            constraint_budget: FIRST_CONSTRAINT_BUDGET,
            state,
            transitions: HashMap::new(),
            truths: HashMap::new(),
            solvers: HashMap::new(),
            stop: stop.clone(),
        })
    }

    /// A step of a family from `state`, or with no family, an initial state.
    pub fn transition_from(&mut self, system: &System, family: Option<usize>, state: &[Sym]) -> Result<Transition> {
        self.stop.check()?;
        let (grounder, width) = (&mut self.grounder, system.space.types.len());
        let open = match family {
            Some(family) => with_open_parameters(grounder, &system.families[family].instances, state),
            None => choosing(grounder, Choices::default(), |grounder| grounder.initial(system.init)),
        };
        let (choices, parts) = match (open, family) {
            (Ok((choices, branches)), _) => (choices, vec![branches]),
            (Err(error), None) => return Err(error),
            // With constant parameters, more is left to the evaluator.
            (Err(_), Some(family)) => {
                grounder.circuit.set_budget(Circuit::DEFAULT_BUDGET);
                let ground =
                    |instance: &Action| grounder.action(instance.body, &Grounder::locals_of(&instance.env), state);
                (Choices::default(), system.families[family].instances.iter().map(ground).try_collect()?)
            }
        };
        Ok(joined(&mut grounder.circuit, choices, parts, width))
    }

    fn transition(&mut self, system: &System, family: Option<usize>) -> Result<Transition> {
        if !self.transitions.contains_key(&family) {
            let transition = self.transition_from(system, family, &self.state.values.clone());
            self.transitions.insert(family, transition);
        }
        self.transitions[&family].clone()
    }

    fn grounded(&mut self, formula: ExprId, state: &[Sym], budget: u64) -> Result<Grounded<Lit>> {
        self.stop.check()?;
        self.grounder.circuit.set_budget(budget);
        self.grounder.holds(formula, &[], state, &[])
    }

    /// Where `formula` is defined and true.
    pub fn holds(&mut self, formula: ExprId, state: &[Sym]) -> Result<Lit> {
        let truth = self.grounded(formula, state, Circuit::DEFAULT_BUDGET)?;
        Ok(self.grounder.circuit.gates.and(truth.value, !truth.fails))
    }

    /// Where no constraint in force is defined and false, and perhaps elsewhere: one that is too costly is left out.
    pub fn is_inside(&mut self, system: &System, state: &[Sym]) -> Result<Lit> {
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
        let budget = std::mem::replace(&mut self.constraint_budget, Circuit::DEFAULT_BUDGET);
        budget < self.constraint_budget && !std::mem::take(&mut self.costly).is_empty()
    }

    /// The states before a step that may satisfy `formula`, and whether they all do.
    ///
    /// The grounder cuts a deep recursion short and calls that a failure. To assume that it does not happen would hide
    /// states, so there a failure is let through for the evaluator to judge.
    fn assumption(&mut self, system: &System, formula: ExprId) -> Result<(Lit, bool)> {
        if !self.assumptions.contains_key(&formula) {
            let truth = self.grounded(formula, &self.state.values.clone(), Circuit::DEFAULT_BUDGET);
            let gates = &mut self.grounder.circuit.gates;
            let assumption = truth.map(|truth| match truth.fails != Lit::FALSE && recurses(system.ir(), formula) {
                true => (gates.or(truth.value, truth.fails), false),
                false => (gates.and(truth.value, !truth.fails), true),
            });
            self.assumptions.insert(formula, assumption);
        }
        self.assumptions[&formula].clone()
    }

    /// Literals for `formulas`. Those that are weaker than their formulas add it to `unsure`.
    fn assume(&mut self, system: &System, formulas: &[ExprId], unsure: &mut Vec<(ExprId, Error)>) -> Result<Vec<Lit>> {
        let literal = |&formula: &ExprId| {
            let (lit, obstacle) = match self.assumption(system, formula) {
                Ok((lit, true)) => return Ok(lit),
                Ok((lit, false)) => {
                    (lit, Diagnostic::new(ErrorKind::Unsupported, "this recurses too deeply for a circuit"))
                }
                Err(error) if error.kind == ErrorKind::Incomplete => return Err(error),
                Err(error) => (Lit::TRUE, error),
            };
            unsure.push((formula, obstacle.at(system.ir().span(formula))));
            Ok(lit)
        };
        formulas.iter().map(literal).collect()
    }

    /// Does every state that satisfies `assumed`, the type invariant among them, satisfy `goal`?
    pub fn implies(
        &mut self,
        system: &System,
        assumed: &[ExprId],
        goal: ExprId,
        conflicts: Option<u32>,
    ) -> Result<bool> {
        let (mut lits, state) = (self.assume(system, assumed, &mut Vec::new())?, self.state.values.clone());
        lits.extend([self.state.well_formed, !self.holds(goal, &state)?]);
        Ok(Solver::new(&self.stop).solve(&self.grounder.circuit.gates, &lits, conflicts)? == Answer::Unsatisfiable)
    }

    /// Where a transition does what `goal` forbids, and the truth of the goal's formula after it.
    fn violation(
        &mut self,
        system: &System,
        goal: Goal,
        family: Option<usize>,
        step: &Transition,
    ) -> Result<(Lit, Lit)> {
        let holds = match (goal, family) {
            _ if step.taken == Lit::FALSE => Lit::TRUE,
            (Goal::Lemma(formula) | Goal::Types(formula), None) => self.holds(formula, &step.next)?,
            (Goal::Lemma(formula) | Goal::Types(formula), Some(family)) => {
                if !self.truths.contains_key(&(formula, family)) {
                    let truth = self.holds(formula, &step.next);
                    self.truths.insert((formula, family), truth);
                }
                self.truths[&(formula, family)].clone()?
            }
            (Goal::Bounds, _) => self.layout.atoms_after(&mut self.grounder.circuit, &self.state, &step.next)?.1,
            (Goal::Disabled, _) => Lit::FALSE,
        };
        let matters = match goal {
            Goal::Types(_) | Goal::Bounds if holds != Lit::TRUE => self.is_inside(system, &step.next)?,
            _ => Lit::TRUE,
        };
        let gates = &mut self.grounder.circuit.gates;
        let broken = gates.all([step.taken, matters, !holds]);
        Ok((if matches!(goal, Goal::Types(_)) { gates.or(broken, step.fails) } else { broken }, holds))
    }

    pub fn initial_state_against(&mut self, system: &System, goal: Goal) -> Result<Option<State>> {
        let start = self.transition(system, None)?;
        let (violation, _) = self.violation(system, goal, None, &start)?;
        let (circuit, mut solver) = (&self.grounder.circuit, Solver::new(&self.stop));
        if solver.solve(&circuit.gates, &[start.choices.well_formed, violation], None)? == Answer::Unsatisfiable {
            return Ok(None);
        }
        let assignment = solver.assignment(&circuit.gates);
        start.next.iter().map(|&value| circuit.value_at(value, &assignment)).try_collect().map(Some)
    }

    pub fn decide(
        &mut self,
        system: &System,
        query: &Query,
        conflicts: Option<u32>,
        random: &mut StdRng,
    ) -> Result<Found> {
        let step = self.transition(system, Some(query.family))?;
        let (violation, after) = self.violation(system, query.goal, Some(query.family), &step)?;
        let mut unsure = Vec::new();
        let mut fixed = self.assume(system, &query.given, &mut unsure)?;
        let is_untouched = matches!(query.goal, Goal::Lemma(_)) && fixed.contains(&after);
        if violation == Lit::FALSE || is_untouched {
            return Ok(Found::Support(Vec::new()));
        }
        let is_typed = self.assume(system, &[self.type_invariant], &mut unsure)?[0];
        fixed.extend([self.is_inside(system, &self.state.values.clone())?, violation]);
        let others = self.assume(system, &query.others, &mut unsure)?;

        let gates = &self.grounder.circuit.gates;
        self.solvers.retain(|_, (solver, stale_size)| stale_size.is_none_or(|size| solver.size() <= size));
        let (solver, stale_size) = self.solvers.entry(query.family).or_insert_with(|| {
            let mut solver = Solver::new(&self.stop);
            solver.require(gates, self.state.well_formed);
            solver.require(gates, is_typed);
            solver.require(gates, step.choices.well_formed);
            (solver, None)
        });
        let assumptions = [&fixed[..], &others].concat();
        assumptions.iter().for_each(|&lit| solver.define(gates, lit));
        stale_size.get_or_insert(MIN_STALE_SIZE.max(2 * solver.size()));

        let (mut states, mut row) = (Vec::new(), vec![0; self.layout.words()]);
        let mut targets = query.near.iter();
        loop {
            // What does not fit is no reason to give up the rest.
            _ = targets.next().map(|target| self.layout.encode(target, &mut row));
            let wanted = self.state.atoms.iter().enumerate().map(|(at, &atom)| match row[at / 64] >> (at % 64) & 1 {
                1 => atom,
                _ => !atom,
            });
            let wanted = wanted.enumerate().filter(|&(_, lit)| solver.knows(lit)).collect_vec();
            wanted.iter().for_each(|&(_, lit)| solver.prefer(lit));
            for inputs in &step.choices.inputs {
                let pick = random.random_range(0..inputs.len().max(2));
                inputs
                    .iter()
                    .enumerate()
                    .for_each(|(at, &input)| solver.prefer(if at == pick { input } else { !input }));
            }
            match solver.solve(gates, &assumptions, conflicts)? {
                Answer::Unsatisfiable => {
                    return Ok(Found::Support(solver.core(gates, &fixed, &others, POLISHING_CONFLICTS)?));
                }
                Answer::Unknown if states.is_empty() => return Ok(Found::Unknown),
                Answer::Unknown => {}
                Answer::Satisfiable => {
                    let wishes = wanted.iter().map(|&(_, lit)| lit).collect_vec();
                    for unmet in solver.closest(gates, &assumptions, &wishes, POLISHING_CONFLICTS)? {
                        let atom = wanted[unmet].0;
                        row[atom / 64] ^= 1 << (atom % 64);
                    }
                    states.push(self.layout.decode(&row));
                }
            }
            if targets.len() == 0 {
                return Ok(Found::States { states, unsure });
            }
        }
    }
}
