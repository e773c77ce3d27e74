//! Learns the shapes of the states from the evaluator, by random walks that run ahead of the search.
//!
//! Nothing here is trusted: what the shapes leave out escapes to the evaluator, and is learned next time.

use std::borrow::Cow;
use std::time::{Duration, Instant};

use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};

use super::view::View;
use crate::circuit::{LANES, Shape};
use crate::eval::{Evaluator, NextState, Successors};
use crate::explore::checks::Checks;
use crate::explore::task::Task;
use crate::value::Value;

/// How many steps of each kind are kept as samples.
const SAMPLES: usize = 2 * LANES;
/// Under a symmetry, each state that is learned from brings this many of its images along.
const MAX_IMAGES: usize = 24;

/// A state and a successor, with the columns of their view.
pub type Step = [Vec<Value>; 2];

/// A fair sample of the steps offered to it.
#[derive(Default)]
struct Reservoir {
    steps: Vec<Step>,
    offered: usize,
}

impl Reservoir {
    fn offer(&mut self, random: &mut SmallRng, state: &[Value], next: &[Value]) {
        self.offered += 1;
        if self.steps.len() < SAMPLES {
            self.steps.push([state.to_vec(), next.to_vec()]);
        } else if let Some(step) = self.steps.get_mut(random.random_range(0..self.offered)) {
            *step = [state.to_vec(), next.to_vec()];
        }
    }
}

pub struct Learner<'a> {
    task: &'a Task<'a>,
    evaluator: Evaluator,
    next_state: NextState,
    checks: Checks,
    view: View,
    random: SmallRng,
    pub shapes: Vec<Shape>,
    /// Steps from the states that it was given, and from the walks.
    samples: [Reservoir; 2],
    /// How often the walks have taken each action.
    taken: Vec<u32>,
    /// Whether the evaluator may run the actions more often than the search needs.
    may_walk: bool,
}

impl<'a> Learner<'a> {
    pub fn new(task: &'a Task, seed: u64) -> Learner<'a> {
        let (model, mut evaluator) = (task.model, task.evaluator());
        let view = View::new(model, &mut evaluator);
        let constraints = model.constraints.iter().chain(&model.action_constraints).map(|formula| formula.expr);
        Learner {
            task,
            may_walk: constraints.chain([task.behaviour.next]).all(|expr| !evaluator.uses(expr).impure),
            next_state: NextState::new(&mut evaluator, &task.actions),
            checks: Checks::new(model, &mut evaluator),
            shapes: vec![Shape::default(); view.width()],
            view,
            evaluator,
            random: SmallRng::seed_from_u64(seed),
            samples: Default::default(),
            taken: vec![0; task.actions.len()],
        }
    }

    pub fn samples(&self) -> impl Iterator<Item = &Step> {
        self.samples.iter().flat_map(|reservoir| &reservoir.steps)
    }

    /// Learns a state beside one that is known, and gives it with the columns of its view.
    fn learn<'s>(&mut self, state: &'s [Value], known: &[Value]) -> Option<Cow<'s, [Value]>> {
        let columns = self.view.columns(&mut self.evaluator, state).ok()?;
        for (column, (shape, &value)) in self.shapes.iter_mut().zip(columns.iter()).enumerate() {
            shape.learn_beside(value, known.get(column).copied().unwrap_or(Value::UNSET));
        }
        Some(columns)
    }

    /// Learns states that stand one after another.
    pub fn learn_all(&mut self, states: &[Value]) {
        let mut last = Cow::default();
        for state in states.chunks(self.task.width().max(1)) {
            last = self.learn(state, &last).unwrap_or_default();
        }
    }

    /// Learns from `starts` and their successors, then spends `time` on walks of up to `depth` steps from them.
    pub fn explore(&mut self, starts: &[&[Value]], depth: usize, time: Duration) {
        let mut last = Cow::default();
        let mut ahead = Vec::new();
        for start in starts {
            let Some(columns) = self.learn(start, &last) else { continue };
            ahead.extend(self.step(&columns, 0));
            last = columns;
        }
        let deadline = Instant::now() + time;
        while !ahead.is_empty() && Instant::now() < deadline {
            let mut state = Some(ahead[self.random.random_range(0..ahead.len())].clone());
            for _ in 0..depth {
                let Some(current) = state.filter(|_| Instant::now() < deadline) else { break };
                state = self.step(&current, 1);
            }
        }
    }

    /// Learns the successors of a known state, and picks one that is within the constraints, if it leads anywhere.
    fn step(&mut self, columns: &[Value], reservoir: usize) -> Option<Vec<Value>> {
        let (state, mut successors) = (&columns[..self.task.width()], Successors::default());
        if !self.may_walk || self.next_state.expand(&mut self.evaluator, state, &mut successors).is_err() {
            successors.actions.clear();
        }
        let mut choices = Vec::new();
        for (action, next) in successors.iter().filter(|(_, next)| *next != state) {
            if let Some(next) = self.learn(next, columns) {
                // Actions that are seldom taken go first: they are the ones that lead somewhere new.
                choices.push((-self.random.random::<f32>().ln() * (self.taken[action] as f32 + 1.0), action, next));
            }
        }
        choices.sort_by(|a, b| a.0.total_cmp(&b.0));
        // Invariants are checked on the successors that are cut too.
        if let Some((.., any)) = choices.first().filter(|_| !self.task.model.constraints.is_empty()) {
            self.samples[reservoir].offer(&mut self.random, any, any);
        }
        let chosen = choices.into_iter().find(|(_, _, next)| {
            let next = &next[..state.len()];
            self.checks.state_is_within(&mut self.evaluator, next).unwrap_or(false)
                && self.checks.step_is_within(&mut self.evaluator, state, next).unwrap_or(false)
        });
        self.samples[reservoir].offer(
            &mut self.random,
            columns,
            chosen.as_ref().map_or(columns, |choice| &choice.2[..]),
        );
        let (_, action, next) = chosen?;
        self.taken[action] += 1;
        Some(next.into_owned())
    }
}

/// What all the learners have found, and its images under the symmetry.
pub fn joint_shapes(task: &Task, learners: &[Learner]) -> Vec<Shape> {
    let mut shapes = learners[0].shapes.clone();
    for (column, shape) in shapes.iter_mut().enumerate() {
        learners[1..].iter().for_each(|learner| shape.merge(&learner.shapes[column]));
        for permutation in task.symmetry.permutations().unwrap_or_default().iter().skip(1).take(MAX_IMAGES) {
            shape.merge(&shape.mapped(&|value| permutation.image(value)));
        }
    }
    shapes
}
