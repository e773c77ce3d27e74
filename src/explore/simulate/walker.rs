//! One worker's random walks, and the checks on each of their steps.

use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};

use crate::diagnostic::Error;
use crate::eval::{Evaluator, NextState, Successors};
use crate::explore::checks::Checks;
use crate::explore::engine::Edges;
use crate::explore::engine::labels::Labeller;
use crate::explore::liveness::{self, Plan};
use crate::explore::state_set::{StateSet, hash};
use crate::explore::task::Task;
use crate::explore::{Stop, Verdict};
use crate::value::Value;

/// A behaviour that ends in something wrong.
pub struct Fault {
    pub verdict: Verdict,
    pub states: Vec<Vec<Value>>,
    /// For a temporal property, the index of the state that follows the last one.
    pub loops_to: Option<usize>,
}

impl From<Error> for Fault {
    fn from(error: Error) -> Fault {
        Fault { verdict: error.into(), states: Vec::new(), loops_to: None }
    }
}

/// Takes single steps, and checks them.
pub struct Stepper<'a> {
    pub task: &'a Task<'a>,
    pub evaluator: Evaluator,
    pub checks: Checks,
    pub next_state: NextState,
    /// Recent states that passed the invariants, each followed by whether it is within the constraints. Walks come
    /// back to the same states often. Empty if a check has effects.
    passed: Vec<Value>,
}

/// The most values in [`Stepper::passed`].
const PASSED_VALUES: usize = 1 << 17;

impl Stepper<'_> {
    /// Is this step from the state at `level` within the constraints? An error is what it violates.
    #[inline]
    pub fn judge(&mut self, state: &[Value], next: &[Value], level: usize) -> Result<bool, Verdict> {
        let Stepper { evaluator, checks, passed, .. } = self;
        let (width, rows) = (next.len(), passed.len() / (next.len() + 1));
        let row = ((u128::from(hash(next)) * rows as u128) >> 64) as usize * (width + 1);
        let state_is_within = match passed.get_mut(row..=row + width) {
            Some([known @ .., is_within]) if known == next && *is_within != Value::UNSET => *is_within == Value::TRUE,
            row => {
                evaluator.effects().level = level as u64 + 1;
                let is_within = checks.state_is_within(evaluator, next)?;
                checks.invariants(evaluator, next)?;
                if let Some([known @ .., answer]) = row {
                    known.copy_from_slice(next);
                    *answer = Value::bool(is_within);
                }
                is_within
            }
        };
        evaluator.effects().level = level as u64;
        checks.action_properties(evaluator, state, next)?;
        Ok(state_is_within && checks.step_is_within(evaluator, state, next)?)
    }
}

pub struct Walker<'a> {
    pub stepper: Stepper<'a>,
    labeller: Option<Labeller>,
    /// The actions, shuffled as far as each step needs.
    order: Vec<u32>,
    successors: Successors,
    /// The behaviour so far, one state after another.
    path: Vec<Value>,
    length: usize,
}

impl<'a> Walker<'a> {
    pub fn new(task: &'a Task) -> Walker<'a> {
        let mut evaluator = task.evaluator();
        let mut of_states = task.model.invariants.iter().chain(&task.model.constraints);
        let has_effects = of_states.any(|formula| evaluator.uses(formula.expr).impure);
        Walker {
            labeller: task.liveness.as_ref().map(|plan| Labeller::new(plan, &task.actions, &mut evaluator)),
            stepper: Stepper {
                task,
                checks: Checks::new(task.model, &mut evaluator),
                next_state: NextState::new(&mut evaluator, &task.actions),
                passed: vec![Value::UNSET; if has_effects { 0 } else { PASSED_VALUES }],
                evaluator,
            },
            order: Vec::new(),
            successors: Successors::default(),
            path: Vec::new(),
            length: 0,
        }
    }

    fn state(&self, index: usize) -> &[Value] {
        &self.path[index * self.stepper.task.width()..][..self.stepper.task.width()]
    }

    /// Walks for at most `depth` states, adding to the times that each action was `taken`. The walk depends on
    /// nothing but `seed`.
    pub fn walk(
        &mut self,
        initial: &StateSet,
        seed: u64,
        depth: usize,
        taken: &mut [u64],
        stop: &Stop,
    ) -> Result<(), Fault> {
        let mut random = SmallRng::seed_from_u64(seed);
        self.stepper.evaluator.effects().random = SmallRng::seed_from_u64(!seed);
        self.order.clear();
        self.order.extend(0..taken.len() as u32);
        self.path.clear();
        self.path.extend_from_slice(initial.get(random.random_range(0..initial.len())));
        self.length = 1;
        while self.length < depth && !self.stepper.evaluator.effects().exit {
            if self.length.is_multiple_of(1 << 12) {
                stop.check()?;
            }
            match self.step(&mut random) {
                Ok(Some(action)) => taken[action] += 1,
                Ok(None) => break,
                Err((verdict, successor)) => {
                    let states = (0..self.length).map(|index| self.state(index).to_vec()).chain(successor).collect();
                    return Err(Fault { verdict, states, loops_to: None });
                }
            }
        }
        self.stepper.task.liveness.as_ref().map_or(Ok(()), |plan| self.check_liveness(plan, stop))
    }

    /// Takes a random step of a random enabled action, if there is one. All the steps of that action are checked.
    #[inline]
    fn step(&mut self, random: &mut SmallRng) -> Result<Option<usize>, (Verdict, Option<Vec<Value>>)> {
        let Walker { stepper, order, successors, path, length, .. } = self;
        let state = &path[path.len() - stepper.task.width()..];
        stepper.evaluator.effects().level = *length as u64;
        if stepper.task.is_stateful {
            stepper.evaluator.effects().counters.splice(1.., [("diameter", *length as u64)]);
        }
        stepper.next_state.screen(&mut stepper.evaluator, state);
        let mut is_deadlocked = stepper.task.model.check_deadlock;
        for tried in 0..order.len() {
            let drawn = random.random_range(tried as u32..order.len() as u32);
            order.swap(tried, drawn as usize);
            let action = order[tried] as usize;
            let generation = stepper.next_state.expand_action(action, &mut stepper.evaluator, state, successors);
            generation.map_err(|error| (error.into(), None))?;
            if successors.actions.is_empty() {
                continue;
            }
            is_deadlocked = false;
            let (mut chosen, mut within) = (None, 0u32);
            for (_, next) in successors.iter() {
                if stepper.judge(state, next, *length).map_err(|verdict| (verdict, Some(next.to_vec())))? {
                    within += 1;
                    if within == 1 || random.random_range(0..within) == 0 {
                        chosen = Some(next);
                    }
                }
            }
            if let Some(next) = chosen {
                path.extend_from_slice(next);
                *length += 1;
                return Ok(Some(action));
            }
        }
        if is_deadlocked { Err((Verdict::Deadlock, None)) } else { Ok(None) }
    }

    /// The states and steps of a walk are a part of the state graph, so a fair cycle among them is a real one.
    fn check_liveness(&mut self, plan: &Plan, stop: &Stop) -> Result<(), Fault> {
        let mut states = StateSet::new(self.stepper.task.width());
        let visits: Vec<usize> = (0..self.length).map(|index| states.insert(self.state(index)).0).collect();
        let mut steps: Vec<(usize, usize)> = visits.windows(2).map(|pair| (pair[0], pair[1])).collect();
        steps.sort_unstable();
        steps.dedup();
        let (Some(labeller), evaluator) = (&mut self.labeller, &mut self.stepper.evaluator) else { return Ok(()) };
        let (mut edges, mut left) = (Edges::default(), steps.iter().peekable());
        for (number, state) in states.iter().enumerate() {
            let up_to_here = |error: Error| {
                let before = visits.iter().take_while(|&&visit| visit != number).map(|&visit| states.get(visit));
                Fault { states: before.chain([state]).map(<[Value]>::to_vec).collect(), ..error.into() }
            };
            self.stepper.next_state.expand(evaluator, state, &mut self.successors).map_err(up_to_here)?;
            labeller.label_state(evaluator, state, &self.successors, &mut edges).map_err(up_to_here)?;
            while let Some(&(_, target)) = left.next_if(|step| step.0 == number) {
                labeller
                    .label_step(evaluator, state, states.get(target), target as u128, &mut edges)
                    .map_err(up_to_here)?;
            }
            edges.ends.push(edges.targets.len() as u32);
        }
        let mut graph = plan.graph(1);
        edges.add_to(&mut graph, plan, &steps.iter().map(|step| step.1 as u32).collect::<Vec<_>>());
        match plan.check(&graph, &|| stop.check())? {
            liveness::Verdict::Violated { property, lasso } => Err(Fault {
                verdict: Verdict::Liveness(property),
                states: lasso.states.iter().map(|&number| states.get(number as usize).to_vec()).collect(),
                loops_to: Some(lasso.back_to.unwrap_or(lasso.states.len() - 1)),
            }),
            _ => Ok(()),
        }
    }
}
