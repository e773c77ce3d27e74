//! Reachable states to test candidates on: all of them if they are few, else the shallow ones and random walks.
//!
//! Each walk gives the actions its own random weights, so that some walks rush deep while others let messages pile up.
//! Budgets count steps, never seconds, so a seed fixes the result.

use ahash::AHashMap;
use itertools::Itertools;
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::{IndexedRandom, SliceRandom};
use rand::{RngExt, SeedableRng};

use super::novelty::Novelty;
use super::{Goals, State};
use crate::diagnostic::{Error, Result};
use crate::eval::{self, Evaluator, NextState, PreparedAction, Successors};
use crate::explore::Stop;
use crate::fault;
use crate::model::ir::{Env, ExprId};
use crate::model::{Formula, Model};
use crate::value::Value;

const MAX_INITIAL_STATES_SEEN: usize = 200_000;
const MAX_DEPTH: u32 = 200;
const MAX_WALK: u32 = 24;
/// The share of walks that follow novelty instead of chance, and the successors that each of their steps keeps.
const SCOUTING: f64 = 0.85;
const MAX_SCOUTED: usize = 4;
const WEIGHTS: [f64; 6] = [0.01, 0.1, 1.0, 1.0, 1.0, 5.0];

/// What went wrong in a reachable state.
#[derive(Debug)]
pub enum Fault {
    /// The goal of this name is false at the end of the path.
    Violation(String, Vec<State>),
    Error(Error),
}

impl From<Error> for Fault {
    fn from(error: Error) -> Fault {
        Fault::Error(error)
    }
}

struct Visit {
    state: State,
    parent: Option<usize>,
    depth: u32,
    /// It satisfies the constraint, where that is assumed.
    continues: bool,
    scouted: bool,
}

/// The states found from some starting states.
#[derive(Default)]
pub struct Region {
    visits: Vec<Visit>,
    seen: AHashMap<State, usize>,
    starts: usize,
    /// For each action family, the states that a walk was first to reach by it.
    by_family: Vec<Vec<usize>>,
    novelty: Novelty,
    /// The states that `novelty` has met.
    met: usize,
    pub exhaustive: bool,
}

impl Region {
    fn note_novelty(&mut self, random: &mut Xoshiro256PlusPlus) {
        for (number, visit) in self.visits.iter().enumerate().skip(self.met).filter(|(_, visit)| visit.continues) {
            self.novelty.meet(number, &visit.state, random);
        }
        self.met = self.visits.len();
    }

    pub fn states(&self) -> impl ExactSizeIterator<Item = &State> {
        self.visits.iter().map(|visit| &visit.state)
    }
}

pub struct Walker {
    evaluator: Evaluator,
    init: ExprId,
    next: NextState,
    families: Vec<Vec<PreparedAction>>,
    goals: Goals,
    constraints: Vec<Formula>,
    random: Xoshiro256PlusPlus,
    stop: Stop,
}

impl Walker {
    pub fn new(model: &Model, goals: &Goals, constrained: bool, seed: u64, stop: &Stop) -> Result<Walker> {
        let behaviour = super::behaviour(model)?;
        let mut evaluator = Evaluator::new(model);
        evaluator.effects().silent = true;
        let actions = eval::actions(&mut evaluator, behaviour.next)?;
        let family = |body| {
            actions.iter().filter(|action| action.body == body).map(|action| evaluator.prepare_action(action)).collect()
        };
        let families = actions.iter().map(|action| action.body).unique().map(family).collect();
        Ok(Walker {
            next: NextState::new(&mut evaluator, &actions),
            evaluator,
            init: behaviour.init,
            families,
            goals: goals.clone(),
            constraints: if constrained { model.constraints.clone() } else { Vec::new() },
            random: Xoshiro256PlusPlus::seed_from_u64(seed),
            stop: stop.clone(),
        })
    }

    /// About `budget` reachable states.
    pub fn reachable(&mut self, budget: usize) -> Result<Region, Fault> {
        let (mut starts, mut count) = (Vec::new(), 0);
        let listed = self.evaluator.initial_states(self.init, |state| {
            count += 1;
            if starts.len() < budget / 4 {
                starts.push(state.to_vec());
            } else if let Some(kept) = starts.get_mut(self.random.random_range(0..count)) {
                *kept = state.to_vec();
            }
            if count < MAX_INITIAL_STATES_SEEN { Ok(()) } else { Err(fault!("enough initial states")) }
        });
        if count < MAX_INITIAL_STATES_SEEN {
            listed?;
        }
        let complete = starts.len() == count;
        let mut region = self.around(starts, budget)?;
        region.exhaustive &= complete;
        Ok(region)
    }

    /// About `budget` states that can be reached from `starts`, these included.
    pub fn around(&mut self, starts: Vec<State>, budget: usize) -> Result<Region, Fault> {
        let mut region = Region::default();
        for state in starts {
            self.visit(&mut region, &state, None)?;
        }
        region.starts = region.visits.len();
        let (mut expanded, mut successors) = (0, Successors::default());
        while expanded < region.visits.len() && region.visits.len() < budget {
            if region.visits[expanded].continues {
                self.next.expand(&mut self.evaluator, &region.visits[expanded].state, &mut successors)?;
                for (_, state) in successors.iter() {
                    self.visit(&mut region, state, Some(expanded))?;
                }
            }
            expanded += 1;
            if expanded % 256 == 0 {
                self.stop.check()?;
            }
        }
        region.exhaustive = expanded == region.visits.len();
        if !region.exhaustive {
            // Shallow states are much alike, so most give way to deep ones.
            for visit in region.visits.drain((region.starts + budget / 8).min(region.visits.len())..) {
                region.seen.remove(&visit.state);
            }
            self.extend(&mut region, budget)?;
        }
        Ok(region)
    }

    /// Walks until the region has `budget` states, or new ones have become rare.
    pub fn extend(&mut self, region: &mut Region, budget: usize) -> Result<(), Fault> {
        let mut steps = 0;
        region.by_family.resize(self.families.len(), Vec::new());
        while !region.exhaustive && region.starts > 0 && region.visits.len() < budget && steps < 4 * budget {
            self.stop.check()?;
            region.note_novelty(&mut self.random);
            let resumed = match self.random.random_range(0..10) {
                0 => None,
                // After a random action, not a random state, so that the rare ones are not drowned out.
                1 | 2 => region
                    .by_family
                    .choose(&mut self.random)
                    .and_then(|states| states.choose(&mut self.random))
                    .copied(),
                _ => region.novelty.pick(&mut self.random),
            };
            let mut at = resumed.unwrap_or_else(|| self.random.random_range(0..region.starts));
            if self.random.random_bool(SCOUTING) {
                steps += self.scout(region, at)?;
                continue;
            }
            let weights =
                (0..self.families.len()).map(|_| *WEIGHTS.choose(&mut self.random).unwrap_or(&1.0)).collect_vec();
            steps += 1;
            for _ in 0..self.random.random_range(1..=MAX_WALK) {
                let visit = &region.visits[at];
                let goes_on = visit.continues && visit.depth < MAX_DEPTH;
                let Some((family, state)) = goes_on.then(|| self.step(&visit.state, &weights)).transpose()?.flatten()
                else {
                    break;
                };
                steps += 1;
                let known = region.visits.len();
                at = self.visit(region, &state, Some(at))?;
                region.by_family[family].extend((at == known).then_some(at));
            }
        }
        Ok(())
    }

    /// Keeps the successors that are new in outline, and goes on from one of them. Returns the states that it expanded.
    fn scout(&mut self, region: &mut Region, mut at: usize) -> Result<usize, Fault> {
        let mut successors = Successors::default();
        for expanded in 1..MAX_WALK as usize {
            let visit = &mut region.visits[at];
            if !visit.continues || visit.depth >= MAX_DEPTH || std::mem::replace(&mut visit.scouted, true) {
                return Ok(expanded);
            }
            self.next.expand(&mut self.evaluator, &visit.state, &mut successors)?;
            let (mut states, known) = (successors.iter().map(|(_, state)| state).collect_vec(), region.visits.len());
            states.shuffle(&mut self.random);
            for state in states {
                if region.visits.len() < known + MAX_SCOUTED && region.novelty.of(state) > 0 {
                    self.visit(region, state, Some(at))?;
                    region.note_novelty(&mut self.random);
                }
            }
            at = if region.visits.len() > known { known } else { at };
        }
        Ok(MAX_WALK as usize)
    }

    /// A random successor other than the state itself, and its action family.
    fn step(&mut self, state: &[Value], weights: &[f64]) -> Result<Option<(usize, State)>> {
        let mut order =
            weights.iter().map(|weight| -self.random.random::<f64>().ln() / weight).enumerate().collect_vec();
        order.sort_by(|a, b| a.1.total_cmp(&b.1));
        for (family, _) in order {
            let instances = &mut self.families[family];
            for tried in 0..instances.len() {
                let pick = self.random.random_range(tried..instances.len());
                instances.swap(tried, pick);
                let (mut chosen, mut count) = (None, 0);
                self.evaluator.successors(instances[tried], state, |next| {
                    count += usize::from(next != state);
                    if next != state && self.random.random_range(0..count) == 0 {
                        chosen = Some(next.to_vec());
                    }
                    Ok(())
                })?;
                if let Some(next) = chosen {
                    return Ok(Some((family, next)));
                }
            }
        }
        Ok(None)
    }

    /// Records a state and checks it, unless it is known. Returns its number.
    fn visit(&mut self, region: &mut Region, state: &[Value], parent: Option<usize>) -> Result<usize, Fault> {
        if let Some(&known) = region.seen.get(state) {
            return Ok(known);
        }
        let mut first_false = |formulas: &[Formula]| -> Result<Option<String>> {
            for formula in formulas {
                if !self.evaluator.holds(formula.expr, &Env::new(), state, &[])? {
                    return Ok(Some(formula.name.clone()));
                }
            }
            Ok(None)
        };
        let continues = first_false(&self.constraints)?.is_none();
        let types = if continues { std::slice::from_ref(&self.goals.type_invariant) } else { &[] };
        if let Some(name) =
            first_false(types)?.map_or_else(|| first_false(&self.goals.safety), |name| Ok(Some(name)))?
        {
            let earlier = std::iter::successors(parent, |&at| region.visits[at].parent);
            let mut path =
                [state.to_vec()].into_iter().chain(earlier.map(|at| region.visits[at].state.clone())).collect_vec();
            path.reverse();
            return Err(Fault::Violation(name, path));
        }
        let depth = parent.map_or(0, |parent| region.visits[parent].depth + 1);
        region.seen.insert(state.to_vec(), region.visits.len());
        region.visits.push(Visit { state: state.to_vec(), parent, depth, continues, scouted: false });
        Ok(region.visits.len() - 1)
    }
}
