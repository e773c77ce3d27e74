//! The choice between the evaluator and the circuit, which is made again after each wave.
//!
//! A search starts on the evaluator. Once it looks long enough to repay a compilation, the shapes of the states are
//! learned and the model is grounded. It is grounded again whenever the states that escaped have cost about as much
//! as that takes, and the evaluator takes over if it proves faster. All of this goes by the clock, which is harmless:
//! the engines give the same results.

mod repack;
mod resume;

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, PoisonError};
use std::time::{Duration, Instant};

use itertools::Itertools;
use rayon::prelude::*;

use super::EngineChoice;
use super::engine::RowSlice;
use super::engine::circuit::compile::{Compiled, compile};
use super::engine::circuit::learn::{Learner, joint_shapes};
use super::search::Search;
use super::task::Task;
use super::wave::deal;
use crate::circuit::Program;
use crate::diagnostic::Result;
use crate::value::Value;

/// A search that looks shorter than this stays on the evaluator.
const FIRST_TRY: f64 = 0.008;
/// With fewer states waiting, most lanes would be empty. That is worth it only if the evaluator needs this long for them.
const MIN_QUEUE: u64 = 192;
const SLOW_QUEUE: f64 = 0.02;
/// Grounding may take this long at the first try, and later this share of what the search has taken.
const FIRST_ALLOWANCE: f64 = 0.06;
const LATER_ALLOWANCE: f64 = 0.25;
const FORCED_ALLOWANCE: f64 = 5.0;
const MIN_WALK: f64 = 0.002;
/// Learning gets this many escapes before their share can count against the circuit.
const MIN_ESCAPES: f64 = 8192.0;
/// How many of the last wave's states to learn from.
const STARTS: usize = 128;
/// How many blocks of the waiting states to learn the shapes of.
const MAX_BLOCKS: usize = 512;
/// Roughly, what one gate costs one worker for one state.
const GATE_SECONDS: f64 = 2e-12;

/// A stretch of the search on one engine.
struct Stint {
    start: Instant,
    expanded: u64,
}

impl Stint {
    fn new(expanded: u64) -> Stint {
        Stint { start: Instant::now(), expanded }
    }

    fn seconds(&self) -> f64 {
        self.start.elapsed().as_secs_f64()
    }
}

pub struct Chooser<'a> {
    start: Instant,
    stint: Stint,
    compiled: Option<Arc<Compiled>>,
    learners: Vec<Learner<'a>>,
    /// How long the search must look before the circuit is tried, in seconds.
    next_try: f64,
    /// What the evaluator took for one state in its last stint.
    evaluator_seconds: f64,
    /// What the last compilation took, and how much of that escapes may cost before the next.
    compile_seconds: f64,
    patience: f64,
    log: Vec<String>,
    /// Seconds spent on learning, grounding and repacking.
    overheads: [f64; 3],
    /// The states that escaped from earlier circuits, and the seconds that they took one worker.
    escaped: (u64, f64),
    escaped_before_stint: u64,
}

/// Why no circuit can run this search, if none can.
fn obstacle(task: &Task) -> Option<&'static str> {
    match () {
        _ if task.is_stateful => Some("the spec keeps registers, reads counters or draws random values"),
        _ if task.audits_every_state => Some("a constant tells the symmetric values apart"),
        _ if task.symmetry.permutations().is_none() => Some("the symmetry group is large"),
        _ => None,
    }
}

impl Default for Chooser<'_> {
    fn default() -> Self {
        Chooser {
            start: Instant::now(),
            stint: Stint::new(0),
            compiled: None,
            learners: Vec::new(),
            next_try: FIRST_TRY,
            evaluator_seconds: 0.0,
            compile_seconds: 0.0,
            patience: 0.5,
            log: Vec::new(),
            overheads: [0.0; 3],
            escaped: (0, 0.0),
            escaped_before_stint: 0,
        }
    }
}

impl<'a> Chooser<'a> {
    /// Called after each wave, with its parents.
    pub fn review(&mut self, search: &mut Search<'a>, parents: &[RowSlice]) -> Result<()> {
        let is_forced = search.options.engine == EngineChoice::Circuit;
        if search.options.engine == EngineChoice::Eval || obstacle(search.task).is_some() {
            return Ok(());
        }
        let (elapsed, states) = (self.start.elapsed().as_secs_f64(), (search.expanded - self.stint.expanded) as f64);
        let Some(compiled) = self.compiled.clone() else {
            // The first states pay for compiling and for empty caches, so the last wave may tell more.
            self.evaluator_seconds =
                (self.stint.seconds() / states).min(search.seconds_per_state / search.workers.len() as f64);
            // A level seldom is the last, so the queue stands for several times its own work.
            let waiting = search.counts.queued as f64 * self.evaluator_seconds;
            let outlook = elapsed + 3.0 * waiting;
            let is_due = if is_forced {
                self.learners.is_empty()
            } else {
                outlook >= self.next_try && (search.counts.queued >= MIN_QUEUE || waiting >= SLOW_QUEUE)
            };
            if is_due {
                self.next_try = 4.0 * outlook.max(FIRST_ALLOWANCE);
                self.rebuild(search, parents, (LATER_ALLOWANCE * outlook).max(FIRST_ALLOWANCE))?;
                (self.stint, self.escaped_before_stint) = (Stint::new(search.expanded), self.escaped.0);
            }
            return Ok(());
        };
        let escape_seconds = compiled.escapes.nanoseconds.load(Relaxed) as f64 / 1e9 / search.workers.len() as f64;
        let slack = 3.0 * self.compile_seconds + FIRST_TRY;
        let is_slower = self.stint.seconds() > states * self.evaluator_seconds + slack;
        // An escape costs more than a step of the evaluator, whatever that was once measured at.
        let mostly_escapes = self.escapes().0 as f64 > self.escaped_before_stint as f64 + 0.75 * states + MIN_ESCAPES;
        if !is_forced && (is_slower || mostly_escapes) {
            self.note(search, "back to the evaluator, which is faster".into());
            self.next_try = self.next_try.max(4.0 * elapsed);
            self.install(search, None)?;
            self.stint = Stint::new(search.expanded);
        } else if escape_seconds > self.patience * self.compile_seconds && search.counts.queued > 0 {
            self.rebuild(search, parents, 4.0 * self.compile_seconds + FIRST_ALLOWANCE.max(LATER_ALLOWANCE * elapsed))?;
        }
        Ok(())
    }

    fn note(&mut self, search: &Search, what: String) {
        let (seconds, states) = (self.start.elapsed().as_secs_f64(), search.expanded);
        self.log.push(format!("At {seconds:.3} s, after {states} states: {what}."));
    }

    /// Learns, grounds within about `seconds`, and changes to the result.
    fn rebuild(&mut self, search: &mut Search<'a>, parents: &[RowSlice], seconds: f64) -> Result<()> {
        let (task, start) = (search.task, Instant::now());
        self.learn(search, parents)?;
        self.overheads[0] += start.elapsed().as_secs_f64();
        let grounding = Instant::now();
        let seconds = if search.options.engine == EngineChoice::Circuit { FORCED_ALLOWANCE } else { seconds };
        let stop = search.options.stop.clone();
        let interrupt = Arc::new(move || grounding.elapsed().as_secs_f64() > seconds || stop.check().is_err());
        let samples = self.learners.iter().take(2).flat_map(Learner::samples).collect_vec();
        let result = compile(task, &joint_shapes(task, &self.learners), &samples, self.compiled.as_deref(), interrupt);
        self.overheads[1] += grounding.elapsed().as_secs_f64();
        let is_hopeless = |compiled: &Compiled| {
            let per_step: usize = compiled.constraints.iter().chain(&compiled.steps).map(Program::gate_count).sum();
            let steps = search.counts.generated as f64 / search.counts.distinct as f64;
            let seconds =
                (compiled.size()[2] as f64 + steps * per_step as f64) * GATE_SECONDS / search.workers.len() as f64;
            let idling = (MIN_QUEUE as f64 / search.counts.queued.max(1) as f64).max(1.0);
            search.options.engine == EngineChoice::Auto && idling * seconds > self.evaluator_seconds
        };
        match result {
            Ok(compiled) if is_hopeless(&compiled) => {
                self.patience *= 4.0;
                self.note(search, format!("no new circuit, as its {} gates would be slower", compiled.size()[2]));
            }
            Ok(compiled) => {
                let is_wider = self.compiled.as_ref().is_none_or(|old| old.size()[0] != compiled.size()[0]);
                self.patience *= if is_wider { 1.0 } else { 4.0 };
                let [atoms, moves, gates] = compiled.size();
                self.note(search, format!("compiled a circuit of {atoms} atoms, {moves} moves and {gates} gates"));
                self.install(search, Some(Arc::new(compiled)))?;
            }
            Err(reason) => {
                self.patience *= 4.0;
                self.note(
                    search,
                    format!("no new circuit, as {}", [&reason.message].into_iter().chain(&reason.notes).join(", ")),
                );
            }
        }
        self.compile_seconds = start.elapsed().as_secs_f64();
        Ok(())
    }

    fn learn(&mut self, search: &mut Search<'a>, parents: &[RowSlice]) -> Result<()> {
        let (task, format, mut states) = (search.task, search.format(), Vec::<Value>::new());
        let rows = parents.iter().flat_map(|run| (0..run.len).map(move |row| run.slice(row..row + 1, format)));
        let stride = parents.iter().map(|run| run.len).sum::<usize>().div_ceil(STARTS);
        rows.step_by(stride.max(1)).for_each(|row| search.workers[0].engine().0.unpack(row, &mut states));
        if let Some(compiled) = &self.compiled {
            states.append(&mut compiled.escapes.examples.lock().unwrap_or_else(PoisonError::into_inner));
        }
        if self.learners.is_empty() {
            self.learners =
                (0..search.workers.len() as u64).into_par_iter().map(|seed| Learner::new(task, seed)).collect();
        }
        match &self.compiled {
            Some(compiled) => {
                self.learners[0].learn_all(&compiled.misfits.read().unwrap_or_else(PoisonError::into_inner))
            }
            None => {
                let blocks = search.stores.frontiers.iter().flat_map(|frontier| frontier.blocks()).take(MAX_BLOCKS);
                let blocks: Vec<_> = blocks.try_collect()?;
                deal(&mut self.learners, blocks.iter(), |learner, block| learner.learn_all(&block.values));
            }
        }
        let starts = states.chunks(task.width().max(1)).collect_vec();
        let (depth, shares) = (2 * search.counts.depth as usize + 48, self.learners.len());
        let walk = Duration::from_secs_f64(MIN_WALK.max(self.compile_seconds / 4.0));
        self.learners.par_iter_mut().enumerate().for_each(|(share, learner)| {
            learner.explore(&starts.iter().copied().skip(share).step_by(shares).collect_vec(), depth, walk);
        });
        Ok(())
    }

    fn install(&mut self, search: &mut Search<'a>, compiled: Option<Arc<Compiled>>) -> Result<()> {
        let start = Instant::now();
        repack::switch(search, self.compiled.as_deref(), compiled.as_ref())?;
        self.escaped = self.escapes();
        self.compiled = compiled;
        self.overheads[2] += start.elapsed().as_secs_f64();
        Ok(())
    }

    fn escapes(&self) -> (u64, f64) {
        let Some(Compiled { escapes, .. }) = self.compiled.as_deref() else { return self.escaped };
        (self.escaped.0 + escapes.count.load(Relaxed), self.escaped.1 + escapes.nanoseconds.load(Relaxed) as f64 / 1e9)
    }

    /// What ran where and why, for `--explain`.
    pub fn explanation(&self, search: &Search) -> Vec<String> {
        let why = match obstacle(search.task) {
            _ if search.options.engine == EngineChoice::Eval => Some("it was asked for"),
            None => self.log.is_empty().then_some("the search was too short or too narrow to repay a circuit"),
            obstacle => obstacle,
        };
        if let Some(why) = why {
            return vec![format!("Everything ran on the evaluator: {why}.")];
        }
        let mut lines = self.log.clone();
        if let Some(compiled) = &self.compiled {
            let conjuncts =
                compiled.conjuncts.iter().filter_map(|part| Some((&part.invariant, part.left_out.as_ref()?)));
            let left_out = compiled.left_out.iter().map(|(name, reason)| (name, reason)).chain(conjuncts);
            let is_whole = |name: &&str| left_out.clone().all(|part| part.0 != *name);
            let actions = search.task.actions.iter().map(|action| &*action.name);
            let names = actions.chain(search.task.model.invariants.iter().map(|invariant| &*invariant.name));
            lines.push(format!("Wholly on the circuit: {}.", names.unique().filter(is_whole).join(", ")));
            lines.extend(
                left_out.map(|(name, reason)| format!("A part of {name} ran on the evaluator: {reason}.")).unique(),
            );
        }
        let ((count, seconds), [learning, grounding, repacking]) = (self.escapes(), self.overheads);
        lines.push(format!("{count} states escaped to the evaluator, which took {seconds:.3} s of the workers' time."));
        lines
            .push(format!("Learning took {learning:.3} s, grounding {grounding:.3} s and repacking {repacking:.3} s."));
        lines
    }
}
