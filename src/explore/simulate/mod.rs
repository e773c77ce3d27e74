//! Random behaviours of a model that is too large to search.
//!
//! Behaviour number `n` depends only on the seed and `n`, and the fault that is reported is that of the lowest number.
//! So the result, with its counts, is the same for any number of workers.

mod shorten;
mod walker;

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::checks::check_constant_formulas;
use super::replay::Narrator;
use super::state_set::StateSet;
use super::symmetry::Symmetry;
use super::task::Task;
use super::{Coverage, Stop, Trace, Verdict};
use crate::diagnostic::{Diagnostic, ErrorKind};
use crate::eval::Evaluator;
use crate::model::{self, Model};
use crate::value::Value;
use walker::{Fault, Stepper, Walker};

/// The most initial states to draw from.
pub const MAX_INITIAL_STATES: usize = 1 << 24;
/// A batch is the behaviours that a worker takes at a time: about this many steps.
const BATCH_STEPS: u64 = 1 << 12;
const BATCHES_PER_WORKER: u64 = 64;

#[derive(Clone)]
pub struct Options<'a> {
    pub seed: u64,
    pub behaviours: u64,
    /// The most states in a behaviour.
    pub depth: usize,
    pub stop: Stop,
    /// Called every so often with the behaviours and the steps so far.
    pub progress: Option<&'a (dyn Fn(u64, u64) + Sync)>,
}

/// What the random behaviours showed.
#[derive(Clone, Debug)]
pub struct Simulation {
    pub verdict: Verdict,
    pub trace: Option<Trace>,
    /// The number of states in the trace before it was shortened.
    pub original_length: usize,
    pub behaviours: u64,
    pub steps: u64,
    /// `generated` counts the steps taken.
    pub coverage: Vec<Coverage>,
}

/// What a run of behaviours gave.
struct Batch {
    behaviours: u64,
    /// By action.
    taken: Vec<u64>,
    fault: Option<Fault>,
}

/// Runs on the current rayon pool.
pub fn simulate(model: &Model, options: &Options) -> Simulation {
    let mut simulation = Simulation {
        verdict: Verdict::Ok,
        trace: None,
        original_length: 0,
        behaviours: 0,
        steps: 0,
        coverage: Vec::new(),
    };
    if let Err(verdict) = run(model, options, &mut simulation) {
        simulation.verdict = verdict;
    }
    simulation
}

fn run(model: &Model, options: &Options, simulation: &mut Simulation) -> Result<(), Verdict> {
    let mut evaluator = Evaluator::new(model);
    evaluator.effects().config = vec![
        ("mode", Value::computed_string("simulate")),
        ("deadlock", Value::bool(model.check_deadlock)),
        ("depth", Value::int(options.depth as i64)),
        ("traces", Value::int(options.behaviours as i64)),
        ("seed", Value::computed_string(&options.seed.to_string())),
    ];
    check_constant_formulas(&model.assumptions, "assumption", &mut evaluator)?;
    let task = Task::new(model, model::behaviour(model)?, Symmetry::none(), &mut evaluator)?;
    let workers = if task.is_stateful { 1 } else { rayon::current_num_threads() };
    let mut walkers: Vec<Walker> = (0..workers).into_par_iter().map(|_| Walker::new(&task)).collect();
    let fault = match initial_states(&mut walkers[0].stepper, options) {
        Err(fault) => fault,
        Ok(initial) => {
            let Batch { behaviours, taken, fault } = walk(&task, &mut walkers, &initial, options);
            simulation.behaviours = behaviours;
            simulation.steps = taken.iter().sum();
            simulation.coverage = Coverage::by_name(&task.actions, &model.ir, |index| (taken[index], 0));
            let stepper = &mut walkers[0].stepper;
            let Some(fault) = fault else {
                stepper.evaluator.effects().counters = vec![("traces", behaviours), ("generated", simulation.steps)];
                return check_constant_formulas(&model.postconditions, "postcondition", &mut stepper.evaluator);
            };
            simulation.original_length = fault.states.len();
            let can_shorten = !task.is_stateful && fault.loops_to.is_none() && fault.states.len() > 1;
            if can_shorten { shorten::shorten(stepper, &initial, fault, &options.stop) } else { fault }
        }
    };
    if !fault.states.is_empty() {
        simulation.trace =
            Some(Narrator::new(model, &task.actions, task.evaluator()).trace(&fault.states, fault.loops_to));
    }
    Err(fault.verdict)
}

/// Checks all the initial states, and gives those that are within the constraints.
fn initial_states(stepper: &mut Stepper, options: &Options) -> Result<StateSet, Fault> {
    let Stepper { task, evaluator, checks, .. } = stepper;
    let (mut all, mut within) = (StateSet::new(task.width()), StateSet::new(task.width()));
    evaluator.effects().random = rand::SeedableRng::seed_from_u64(options.seed);
    evaluator.initial_states(task.behaviour.init, |state| match all.insert(state).0 {
        MAX_INITIAL_STATES => Err(Diagnostic::new(
            ErrorKind::Incomplete,
            format!("there are more than {MAX_INITIAL_STATES} initial states, which is the limit"),
        )),
        number if number.is_multiple_of(1 << 12) => options.stop.check(),
        _ => Ok(()),
    })?;
    evaluator.effects().level = 1;
    for (number, state) in all.iter().enumerate() {
        let blame = |verdict| Fault { verdict, states: vec![state.to_vec()], loops_to: None };
        if number.is_multiple_of(1 << 12) {
            options.stop.check()?;
        }
        if checks.state_is_within(evaluator, state).map_err(|error| blame(error.into()))? {
            within.insert(state);
        }
        checks.initial_state(evaluator, state).map_err(blame)?;
    }
    if within.is_empty() {
        return Err(task.no_initial_state(!all.is_empty()).into());
    }
    Ok(within)
}

/// All the behaviours up to the first fault.
fn walk(task: &Task, walkers: &mut [Walker], initial: &StateSet, options: &Options) -> Batch {
    let empty = || Batch { behaviours: 0, taken: vec![0; task.actions.len()], fault: None };
    let (size, mut total) = (BATCH_STEPS.div_ceil(options.depth as u64), empty());
    while total.behaviours < options.behaviours && !walkers[0].stepper.evaluator.effects().exit {
        let round = size * BATCHES_PER_WORKER * walkers.len() as u64;
        let next = AtomicU64::new(total.behaviours);
        // A fault moves the end of the round to itself.
        let end = AtomicU64::new(options.behaviours.min(total.behaviours + round));
        let work = |walker: &mut Walker| {
            let mut batches = Vec::new();
            while let first = next.fetch_add(size, Relaxed)
                && first < end.load(Relaxed)
            {
                let mut batch = Batch { fault: options.stop.check().err().map(Fault::from), ..empty() };
                while batch.behaviours < size
                    && first + batch.behaviours < end.load(Relaxed)
                    && batch.fault.is_none()
                    && !walker.stepper.evaluator.effects().exit
                {
                    let seed = xxh3_64_with_seed(&(first + batch.behaviours).to_le_bytes(), options.seed);
                    walker.stepper.evaluator.effects().counters.splice(.., [("traces", first + batch.behaviours + 1)]);
                    batch.fault = walker.walk(initial, seed, options.depth, &mut batch.taken, &options.stop).err();
                    batch.behaviours += 1;
                }
                if batch.fault.is_some() {
                    end.fetch_min(first + batch.behaviours, Relaxed);
                }
                batches.push((first, batch));
            }
            batches
        };
        let mut batches: Vec<(u64, Batch)> = walkers.par_iter_mut().flat_map_iter(work).collect();
        batches.sort_unstable_by_key(|batch| batch.0);
        for (_, batch) in batches {
            total.behaviours += batch.behaviours;
            total.taken.iter_mut().zip(batch.taken).for_each(|(total, taken)| *total += taken);
            if batch.fault.is_some() {
                return Batch { fault: batch.fault, ..total };
            }
        }
        options.progress.inspect(|progress| progress(total.behaviours, total.taken.iter().sum()));
    }
    total
}
