//! A spec's steps and lemmas as one circuit, and the SAT queries on it.
//!
//! All the instances of an action are one step, whose parameters the solver chooses. Its next state is a function of
//! the state before, so a lemma that reads nothing that the step writes comes out as the very same gate, and needs no
//! query. Each action has a solver of its own, which learns only the gates that its queries touch.

use hashbrown::HashMap;
use itertools::Itertools;
use rand::RngExt;
use rand::rngs::StdRng;

use super::State;
use super::sat::{Answer, Solver};
use super::system::{Goal, System};
use crate::circuit::{Branches, Choices, Circuit, Grounder, Layout, Lit, Sym, SymbolicState};
use crate::diagnostic::{Diagnostic, Error, ErrorKind, Result};
use crate::eval::Action;
use crate::explore::Stop;
use crate::model::Model;
use crate::model::ir::ExprId;
use crate::value::Value;

/// The budget of a query that can only improve an answer that we already have.
const POLISHING_CONFLICTS: u32 = 1000;
/// A solver that has doubled since its first query, and is past this size, starts afresh: every model that it finds
/// must give values to the variables of all the lemmas that it was ever asked about.
const MIN_STALE_SIZE: usize = 20_000;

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
    /// States before such a step, and why an assumption had to be left out, if one had to.
    States {
        states: Vec<State>,
        left_out: Option<Error>,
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
    /// The state is well formed and satisfies the type invariant.
    is_typed: Lit,
    transitions: HashMap<Option<usize>, Result<Transition>>,
    /// By formula, and by the family after whose step it is read.
    truths: HashMap<(ExprId, Option<usize>), Result<Lit>>,
    /// By family, with the size at which it is stale.
    solvers: HashMap<usize, (Solver, Option<usize>)>,
    stop: Stop,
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
        let mut encoding = Encoding {
            grounder,
            layout,
            is_typed: state.well_formed,
            state,
            transitions: HashMap::new(),
            truths: HashMap::new(),
            solvers: HashMap::new(),
            stop: stop.clone(),
        };
        let holds = encoding.truth(type_invariant, None)?;
        encoding.is_typed = encoding.grounder.circuit.gates.and(encoding.is_typed, holds);
        Ok(encoding)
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

    /// Where `formula` is defined and true.
    pub fn holds(&mut self, formula: ExprId, state: &[Sym]) -> Result<Lit> {
        self.stop.check()?;
        self.grounder.circuit.set_budget(Circuit::DEFAULT_BUDGET);
        let truth = self.grounder.holds(formula, &[], state, &[])?;
        Ok(self.grounder.circuit.gates.and(truth.value, !truth.fails))
    }

    /// Where no constraint in force is defined and false.
    pub fn is_inside(&mut self, system: &System, state: &[Sym]) -> Result<Lit> {
        self.grounder.circuit.set_budget(Circuit::DEFAULT_BUDGET);
        system.constraints.iter().try_fold(Lit::TRUE, |inside, &constraint| {
            let truth = self.grounder.holds(constraint, &[], state, &[])?;
            let uncut = self.grounder.circuit.gates.or(truth.value, truth.fails);
            Ok(self.grounder.circuit.gates.and(inside, uncut))
        })
    }

    /// [`Encoding::holds`], remembered, before a step or `after` one.
    fn truth(&mut self, formula: ExprId, after: Option<(usize, &[Sym])>) -> Result<Lit> {
        let key = (formula, after.map(|(family, _)| family));
        if !self.truths.contains_key(&key) {
            let state = after.map_or(&self.state.values[..], |(_, state)| state).to_vec();
            let truth = self.holds(formula, &state);
            self.truths.insert(key, truth);
        }
        self.truths[&key].clone()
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
            (Goal::Lemma(formula) | Goal::Types(formula), Some(at)) => self.truth(formula, Some((at, &step.next)))?,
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
        let mut left_out = None;
        let mut assume = |truth: Result<Lit>| match truth {
            Err(error) if error.kind != ErrorKind::Incomplete => {
                left_out = Some(error);
                Ok(Lit::TRUE)
            }
            truth => truth,
        };
        let mut fixed: Vec<Lit> = query.given.iter().map(|&formula| assume(self.truth(formula, None))).try_collect()?;
        if violation == Lit::FALSE || (matches!(query.goal, Goal::Lemma(_)) && fixed.contains(&after)) {
            return Ok(Found::Support(Vec::new()));
        }
        fixed.extend([assume(self.is_inside(system, &self.state.values.clone()))?, violation]);
        let others: Vec<Lit> = query.others.iter().map(|&formula| assume(self.truth(formula, None))).try_collect()?;

        let gates = &self.grounder.circuit.gates;
        self.solvers.retain(|_, (solver, stale_size)| stale_size.is_none_or(|size| solver.size() <= size));
        let (solver, stale_size) = self.solvers.entry(query.family).or_insert_with(|| {
            let mut solver = Solver::new(&self.stop);
            solver.require(gates, self.is_typed);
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
                return Ok(Found::States { states, left_out });
            }
        }
    }
}
