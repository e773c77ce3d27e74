//! Reachable states, for choosing bounds and guessing types, and for showing that no behaviour leaves the bounds.

use rand::SeedableRng;
use rand::rngs::StdRng;
use rand::seq::{IndexedRandom, IteratorRandom};

use super::State;
use super::space::Space;
use super::system::{behaviour, quiet_evaluator};
use crate::diagnostic::Result;
use crate::eval::{self, NextState, Successors};
use crate::explore::checks::Checks;
use crate::explore::{self, Stop, Verdict};
use crate::model::Model;

const SEARCHED_STATES: u64 = 4000;
const WALKS: usize = 60;
const WALK_LENGTH: usize = 150;
/// A short search first, which is enough to see most unbounded counters leave.
const COVERING_SEARCHES: [u64; 2] = [4000, 400_000];

pub struct Reached {
    pub states: Vec<State>,
    /// These are all that lie inside the constraint.
    pub complete: bool,
    /// How many of the first states lie at each distance from the start.
    pub levels: Vec<u64>,
}

impl Reached {
    /// The steps from an initial state to the state at `index`.
    pub fn depth_of(&self, index: usize) -> usize {
        let mut total = 0;
        let ends_before = |&&count: &&u64| {
            total += count;
            total <= index as u64
        };
        self.levels.iter().take_while(ends_before).count()
    }
}

/// A search that checks nothing and merges no states.
pub fn search(model: &Model, constrained: bool, limit: u64, stop: &Stop) -> Result<Reached> {
    let bare = Model {
        invariants: Vec::new(),
        initial_properties: Vec::new(),
        action_properties: Vec::new(),
        temporal_properties: Vec::new(),
        constraints: if constrained { model.constraints.clone() } else { Vec::new() },
        action_constraints: Vec::new(),
        postconditions: Vec::new(),
        view: None,
        symmetry: None,
        check_deadlock: false,
        ..model.clone()
    };
    let outcome = explore::reachable(&bare, limit, stop);
    stop.check()?;
    let states = outcome.states.chunks(model.ir.variables.len().max(1)).take(limit as usize).map(<[_]>::to_vec);
    let states: Vec<State> = states.collect();
    let complete = outcome.verdict == Verdict::Ok && states.len() as u64 == outcome.counts.distinct;
    Ok(Reached { complete, states, levels: outcome.states_by_depth })
}

/// The states near the start, and some far from it. The same on every run, so that the bounds are.
pub fn sample(model: &Model, stop: &Stop) -> Result<Reached> {
    let mut reached = search(model, true, SEARCHED_STATES, stop)?;
    if reached.complete {
        return Ok(reached);
    }
    let mut evaluator = quiet_evaluator(&model.ir);
    let actions = eval::actions(&mut evaluator, behaviour(model)?.next)?;
    let (mut next, checks) = (NextState::new(&mut evaluator, &actions), Checks::new(model, &mut evaluator));
    let (mut random, mut successors) = (StdRng::seed_from_u64(0), Successors::default());
    for _ in 0..WALKS {
        let Some(mut state) = reached.states.choose(&mut random).cloned() else { break };
        for _ in 0..WALK_LENGTH {
            stop.check()?;
            // An error only ends the walk. Induction will meet it too.
            _ = next.expand(&mut evaluator, &state, &mut successors);
            let mut moves: Vec<_> = successors.iter().filter(|(_, after)| **after != state).collect();
            moves.retain(|(_, after)| checks.state_is_within(&mut evaluator, after) == Ok(true));
            // By family first, so that one with many instances does not crowd out the others.
            let bodies = itertools::Itertools::unique(moves.iter().map(|&(action, _)| actions[action].body));
            let Some(body) = bodies.choose(&mut random) else { break };
            moves.retain(|&(action, _)| actions[action].body == body);
            state = moves.choose(&mut random).map_or(state, |(_, after)| after.to_vec());
            reached.states.push(state.clone());
        }
    }
    Ok(reached)
}

/// Does a full search show that every reachable state lies in `space`? A `hasty` one gives up soon.
pub fn is_covered(model: &Model, space: &Space, constrained: bool, hasty: bool, stop: &Stop) -> Result<bool> {
    for limit in COVERING_SEARCHES.into_iter().take(if hasty { 1 } else { usize::MAX }) {
        let reached = search(model, constrained, limit, stop)?;
        let inside = space.contains_all(&reached.states);
        if reached.complete || !inside {
            return Ok(inside);
        }
    }
    Ok(false)
}
