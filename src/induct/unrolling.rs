//! Bounded model checking: a behaviour that breaks a formula, found by SAT at depths that a search cannot reach.
//!
//! It only ever refutes. Finding nothing says little, since it keeps to the bounds and gives up early.

use itertools::Itertools;

use super::State;
use super::sat::{Answer, Solver};
use super::system::{Family, System};
use super::transition::Transition;
use crate::circuit::{Choices, Grounder, Layout, Lit, SymbolicState};
use crate::diagnostic::{Error, Result};
use crate::explore::Stop;
use crate::model::Model;
use crate::model::ir::ExprId;

const MAX_STEPS: usize = 24;
/// Of the grounder, for all the steps together.
const MAX_WORK: u64 = 1_500_000;
/// For each depth.
const CONFLICTS: u32 = 3000;

/// To show that a depth is too small is often harder than to find a behaviour at the next.
const MAX_UNDECIDED_DEPTHS: usize = 3;

struct Unrolling {
    grounder: Grounder,
    layout: Layout,
    solver: Solver,
    states: Vec<SymbolicState>,
}

impl Unrolling {
    /// Adds a state that is the result of one of `steps`, or else a copy of the last state.
    fn extend(&mut self, steps: &[Transition]) -> Result<()> {
        let (circuit, mut choices) = (&mut self.grounder.circuit, Choices::default());
        let state = self.layout.symbolic(circuit);
        let stutter = self.states.last().map(|last| (last.atoms.clone(), Lit::TRUE));
        let outcomes = steps.iter().map(|step| {
            let (atoms, fits) = self.layout.atoms_after(circuit, self.states.last().unwrap_or(&state), &step.next)?;
            Ok::<_, Error>((atoms, circuit.gates.all([fits, step.taken])))
        });
        let outcomes: Vec<_> = outcomes.chain(stutter.map(Ok)).try_collect()?;
        let picks = choices.one_among(circuit, outcomes.len());
        let mut rules = steps.iter().map(|step| step.choices.well_formed).collect_vec();
        rules.extend([choices.well_formed, state.well_formed]);
        for ((atoms, is_taken), pick) in outcomes.into_iter().zip(picks) {
            let agree = atoms.into_iter().zip(&state.atoms).map(|(a, &b)| !circuit.gates.xor(a, b)).collect_vec();
            let happens = circuit.gates.all(agree.into_iter().chain([is_taken]));
            rules.push(circuit.gates.or(!pick, happens));
        }
        rules.into_iter().for_each(|rule| self.solver.require(&circuit.gates, rule));
        self.states.push(state);
        Ok(())
    }

    fn holds(&mut self, formula: ExprId) -> Result<Lit> {
        self.grounder.circuit.set_budget(MAX_WORK);
        let truth = self.grounder.holds(formula, &[], &self.states[self.states.len() - 1].values, &[])?;
        Ok(self.grounder.circuit.gates.and(truth.value, !truth.fails))
    }

    fn behaviour(&mut self) -> Vec<State> {
        let assignment = self.solver.assignment(&self.grounder.circuit.gates);
        let decode = |state: &SymbolicState| {
            let mut row = vec![0; self.layout.words()];
            state.atoms.iter().positions(|&atom| assignment.holds(atom)).for_each(|at| row[at / 64] |= 1 << (at % 64));
            self.layout.decode(&row)
        };
        self.states.iter().map(decode).dedup().collect()
    }
}

/// A behaviour that ends in a state that breaks one of `formulas`, which is not to be expected before `first` steps.
/// The evaluator has replayed it.
pub fn behaviour_against(
    model: &Model,
    system: &mut System,
    formulas: &[ExprId],
    first: usize,
    stop: &Stop,
) -> Result<Option<Vec<State>>> {
    // What does not ground is no error here: it only ends the attempt.
    let found = unroll(model, system, formulas, first, stop).ok().flatten();
    stop.check()?;
    Ok(found.filter(|states| {
        let follows = |(before, after): (&State, &State)| {
            let mut steps = (0..system.families.len()).flat_map(|family| system.successors(family, before).0);
            steps.any(|step| step.1 == *after) && system.is_inside(before)
        };
        states.iter().tuple_windows().all(follows) && system.holds(system.init, &states[0])
    }))
}

fn unroll(
    model: &Model,
    system: &System,
    formulas: &[ExprId],
    first: usize,
    stop: &Stop,
) -> Result<Option<Vec<State>>> {
    let Some(shapes) = system.space.shapes() else { return Ok(None) };
    let (layout, mut grounder) = (Layout::new(&shapes), Grounder::new(model));
    // A depth takes some gates for each atom under each action, and the work is checked only between depths.
    let least_work = first.max(1) * system.families.len() * layout.atom_count();
    if first > MAX_STEPS || least_work as u64 > 2 * MAX_WORK {
        return Ok(None);
    }
    let start = Transition::initial(&mut grounder, system.init, shapes.len())?;
    let mut unrolling = Unrolling { grounder, layout, solver: Solver::new(stop), states: Vec::new() };
    unrolling.extend(&[start])?;
    let mut patience = MAX_UNDECIDED_DEPTHS;
    for depth in 1..=MAX_STEPS {
        for &constraint in &system.constraints {
            // A costly one is left to the replay.
            let is_inside = unrolling.holds(constraint).unwrap_or(Lit::TRUE);
            unrolling.solver.require(&unrolling.grounder.circuit.gates, is_inside);
        }
        if unrolling.grounder.circuit.work() > MAX_WORK {
            break;
        }
        let state = &unrolling.states[depth - 1].values;
        let step = |family: &Family| Transition::of(&mut unrolling.grounder, &family.instances, state);
        let steps: Vec<_> = system.families.iter().map(step).try_collect()?;
        unrolling.extend(&steps)?;
        if depth >= first {
            let truths: Vec<Lit> = formulas.iter().map(|&formula| unrolling.holds(formula)).try_collect()?;
            let broken = !unrolling.grounder.circuit.gates.all(truths);
            match unrolling.solver.solve(&unrolling.grounder.circuit.gates, &[broken], Some(CONFLICTS))? {
                Answer::Satisfiable => return Ok(Some(unrolling.behaviour())),
                Answer::Unsatisfiable => {}
                Answer::Unknown if patience == 0 => break,
                Answer::Unknown => patience -= 1,
            }
        }
    }
    Ok(None)
}
