//! States that satisfy some lemmas, from the evaluator alone, for what does not turn into a circuit.
//!
//! A small space is listed whole. A large one is sampled by a walk that mixes the spec's own steps with jumps, each
//! of which changes one part of one variable and is taken only if the lemmas still hold.

use hashbrown::HashSet;
use rand::RngExt;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;

use super::State;
use super::system::System;
use crate::diagnostic::Result;
use crate::explore::Stop;
use crate::model::ir::ExprId;

pub const MAX_LISTED: u64 = 1 << 17;
const MOVES: usize = 20_000;
/// Tries at a state out of thin air, for starting points that no step leads to.
const GUESSES: usize = 500;

pub struct Pool {
    /// The formulas that the states satisfy, and the constraints that they lie inside.
    pub asked: (Vec<ExprId>, Vec<ExprId>),
    pub states: Vec<State>,
    /// There are no others.
    pub complete: bool,
}

impl Pool {
    pub fn new(
        system: &mut System,
        formulas: Vec<ExprId>,
        starts: &[State],
        random: &mut StdRng,
        stop: &Stop,
    ) -> Result<Pool> {
        let (mut states, mut tried) = (Vec::new(), HashSet::new());
        let mut offer = |system: &mut System, states: &mut Vec<State>, state: State| {
            if tried.insert(state.clone())
                && formulas.iter().all(|&formula| system.holds(formula, &state))
                && system.is_inside(&state)
            {
                states.push(state);
            }
            stop.check()
        };
        let all = system.space.states(MAX_LISTED);
        let complete = all.is_some();
        let guess = |_| system.space.types.iter().map(|declared| declared.varied(None, random)).collect();
        let first = all.unwrap_or_else(|| starts.iter().cloned().chain((0..GUESSES).filter_map(guess)).collect());
        first.into_iter().try_for_each(|state| offer(system, &mut states, state))?;
        for _ in 0..if complete { 0 } else { MOVES } {
            // Recent states are favoured, so that the walk gets far from where it began.
            let recent = if random.random_ratio(1, 20) { 0 } else { states.len().saturating_sub(8) };
            let Some(state) = states[recent..].choose(random) else { break };
            if let Some(moved) = neighbour(system, state, random).filter(|moved| system.space.contains(moved)) {
                offer(system, &mut states, moved)?;
            }
        }
        Ok(Pool { asked: (formulas, system.constraints.clone()), states, complete })
    }
}

fn neighbour(system: &mut System, state: &State, random: &mut StdRng) -> Option<State> {
    if random.random_ratio(1, 4) && !system.families.is_empty() {
        let (successors, _) = system.successors(random.random_range(0..system.families.len()), state);
        return Some(successors.choose(random)?.1.clone());
    }
    let (mut moved, variable) = (state.clone(), random.random_range(0..state.len().max(1)));
    moved[variable] = system.space.types.get(variable)?.varied(Some(state[variable]), random)?;
    Some(moved)
}
