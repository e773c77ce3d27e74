//! The breadth-first search, level by level and wave by wave.

use std::ops::Range;
use std::time::Instant;

use rayon::prelude::*;

use super::circuit_engine::Chooser;
use super::engine::{Cause, Format, Problem, RowSlice, Tally};
use super::eval_engine::EvalEngine;
use super::frontier::BLOCK_ROWS;
use super::graph_builder::GraphBuilder;
use super::initial::initial_states;
use super::outcome::{Counts, Verdict};
use super::pending::{Brood, Doubt};
use super::stores::Stores;
use super::task::Task;
use super::wave::{self, Piece, Worker};
use super::{Options, liveness};
use crate::diagnostic::{Diagnostic, Error, ErrorKind, Result};
use crate::fault;
use crate::value::Value;

/// Pieces for each worker in a full wave. More balance the load; fewer keep the wave in cache.
const PIECES_PER_WORKER: usize = 12;
/// How long a piece should take, which is also how late a stop may be noticed.
const PIECE_SECONDS: f64 = 200e-6;
const MAX_PIECE_ROWS: usize = 512;
/// Liveness is also checked during the search: at this many states, and each time they have grown eightfold.
const FIRST_LIVENESS_CHECK: u64 = 1 << 12;

/// Why a search ended before the last state.
pub(super) enum Halt {
    Verdict {
        verdict: Verdict,
        /// The number of the last recorded state on the way to the fault.
        state: Option<u64>,
        /// A further state, which was not recorded.
        successor: Option<Vec<Value>>,
    },
    Lasso {
        property: String,
        lasso: liveness::Lasso,
    },
    Asymmetry,
    /// The search could go on from here, but was told to stop or has no memory left.
    Pause(Error),
}

impl From<Error> for Halt {
    fn from(error: Error) -> Halt {
        Halt::Verdict { verdict: Verdict::Error(error), state: None, successor: None }
    }
}

impl Halt {
    pub fn at(problem: Problem, state: Option<u64>) -> Halt {
        match problem.cause {
            Cause::Verdict(verdict) => Halt::Verdict { verdict, state, successor: problem.successor },
            Cause::Asymmetry => Halt::Asymmetry,
        }
    }
}

pub(super) struct Search<'a> {
    pub task: &'a Task<'a>,
    pub options: &'a Options<'a>,
    pub workers: Vec<Worker<'a>>,
    pub stores: Stores<'a>,
    pieces: Vec<Piece>,
    pub counts: Counts,
    /// The number of the first state in the frontier.
    pub expanded: u64,
    /// The depth of the states being expanded, and 0 while the initial ones are found.
    pub level: u64,
    /// The number of the first state past them.
    pub level_end: u64,
    /// What the levels before them generated.
    pub generated_before: u64,
    pub next_liveness_check: u64,
    pub states_by_depth: Vec<u64>,
    pub distinct_by_action: Vec<u64>,
    /// Picks the engine. It is absent while it does so.
    pub chooser: Option<Chooser<'a>>,
    /// One worker's time for one parent in the last wave.
    pub seconds_per_state: f64,
}

impl<'a> Search<'a> {
    pub fn new(task: &'a Task<'a>, options: &'a Options<'a>) -> Search<'a> {
        let count = if task.is_stateful { 1 } else { rayon::current_num_threads() };
        let worker = |_| Worker { eval: EvalEngine::new(task), compiled: None, tally: Tally::new(task.actions.len()) };
        let graph = task.liveness.as_ref().map(GraphBuilder::new);
        Search {
            task,
            options,
            workers: (0..count).into_par_iter().map(worker).collect(),
            stores: Stores::new(&options.budget, count, graph, options.keep_states || task.is_stateful),
            pieces: Vec::new(),
            counts: Counts::default(),
            expanded: 0,
            level: 0,
            level_end: 0,
            generated_before: 0,
            next_liveness_check: FIRST_LIVENESS_CHECK,
            states_by_depth: Vec::new(),
            distinct_by_action: vec![0; task.actions.len()],
            chooser: None,
            seconds_per_state: 10e-6,
        }
    }

    pub fn run(&mut self) -> Result<(), Halt> {
        self.stores.relieve()?;
        self.seed()?;
        self.chooser = Some(Chooser::default());
        while self.expanded < self.counts.distinct {
            if self.expanded == self.level_end {
                self.begin_level()?;
            }
            self.publish_counts();
            self.expand_wave().inspect_err(|halt| {
                if !matches!(halt, Halt::Pause(_)) {
                    self.counts.generated = self.generated_before;
                }
            })?;
        }
        Ok(())
    }

    fn begin_level(&mut self) -> Result<(), Halt> {
        if self.expanded >= self.next_liveness_check {
            self.check_liveness()?;
            self.next_liveness_check = 8 * self.expanded;
        }
        self.stores.frontiers.swap(0, 1);
        (self.level, self.level_end) = (self.counts.depth, self.counts.distinct);
        self.generated_before = self.counts.generated;
        Ok(())
    }

    /// For `TLCGet`. A spec that reads these has one worker.
    pub fn publish_counts(&mut self) {
        let Counts { distinct, generated, depth, queued } = self.counts;
        let initial = self.states_by_depth.first().copied().unwrap_or(0);
        self.workers[0].eval.evaluator.effects().counters = vec![
            ("distinct", distinct),
            ("generated", generated),
            ("diameter", depth),
            ("queue", queued),
            ("initial", initial),
        ];
    }

    /// Says whether some behaviour of the graph so far is fair.
    pub fn check_liveness(&self) -> Result<bool, Halt> {
        let (Some(plan), Some(builder)) = (&self.task.liveness, &self.stores.graph) else { return Ok(true) };
        let stop = &self.options.stop;
        match plan.check(&builder.graph, &|| stop.check()) {
            Ok(liveness::Verdict::Violated { property, lasso }) => Err(Halt::Lasso { property, lasso }),
            Ok(verdict) => Ok(verdict == liveness::Verdict::Holds),
            Err(error) if error.kind == ErrorKind::Incomplete => Err(Halt::Pause(error)),
            Err(error) => Err(error.into()),
        }
    }

    pub fn format(&mut self) -> Format {
        self.workers[0].engine().0.format()
    }

    fn seed(&mut self) -> Result<(), Halt> {
        let limit = self.options.max_states.map_or(usize::MAX, |limit| (limit as usize).saturating_mul(16));
        let (rows, error) = initial_states(self.task, &mut self.workers, limit, &self.options.stop);
        let (format, size) = (self.format(), MAX_PIECE_ROWS * PIECES_PER_WORKER * self.workers.len());
        for start in (0..rows.len).step_by(size) {
            let end = rows.len.min(start + size);
            let runs = runs_of([rows.slice(start..end, format)], MAX_PIECE_ROWS, format);
            self.wave(&runs, start as u64..end as u64)?;
            self.tend(end == rows.len)?;
            self.options.stop.check()?;
        }
        if let Some(error) = error {
            return Err(error.into());
        }
        if self.counts.distinct == 0 {
            let why = if rows.len == 0 {
                "no state satisfies the initial predicate"
            } else {
                "the constraints cut every initial state"
            };
            return Err(fault!("{why}, so there is nothing to check")
                .at(self.task.model.ir.span(self.task.behaviour.init))
                .into());
        }
        self.stores.graph.iter_mut().for_each(GraphBuilder::end_initial_states);
        Ok(())
    }

    /// The rows of a piece and of a wave.
    fn sizes(&self) -> (usize, usize) {
        let timely_rows = ((PIECE_SECONDS / self.seconds_per_state) as usize).clamp(1, MAX_PIECE_ROWS);
        // A compiled engine pays for a whole batch, however few states are in it.
        let piece_rows = if self.workers[0].compiled.is_some() { MAX_PIECE_ROWS } else { timely_rows };
        let rows = piece_rows * PIECES_PER_WORKER * self.workers.len();
        (piece_rows, if self.task.is_stateful { 1 } else { rows.next_multiple_of(BLOCK_ROWS).min(4 * rows) })
    }

    fn expand_wave(&mut self) -> Result<(), Halt> {
        let ((piece_rows, wave_rows), format, start) = (self.sizes(), self.format(), Instant::now());
        let blocks = self.stores.frontiers[0].take(wave_rows)?;
        let runs = runs_of(blocks.iter().map(|block| block.slice(0..block.len, format)), piece_rows, format);
        let states: usize = blocks.iter().map(|block| block.len).sum();
        let numbers = self.expanded..self.expanded + states as u64;
        self.wave(&runs, numbers.clone())?;
        self.expanded = numbers.end;
        let busy_workers = self.workers.len().min(runs.len());
        self.seconds_per_state = start.elapsed().as_secs_f64() * busy_workers as f64 / states as f64;
        let pause = self.reason_to_pause().err();
        self.tend(self.expanded == self.level_end || pause.is_some())?;
        if self.workers.iter_mut().any(|worker| worker.eval.evaluator.effects().exit) {
            return Err(Diagnostic::new(ErrorKind::Incomplete, "the spec called TLCSet(\"exit\", TRUE)").into());
        }
        if let Some(error) = pause.filter(|_| self.expanded < self.counts.distinct) {
            return Err(Halt::Pause(error));
        }
        let mut chooser = self.chooser.take().unwrap_or_default();
        let reviewed = chooser.review(self, &runs);
        self.chooser = Some(chooser);
        Ok(reviewed?)
    }

    fn reason_to_pause(&self) -> Result<()> {
        self.options.stop.check()?;
        self.stores.check_memory(self.workers.len())
    }

    /// Between waves: keeps the stores within the budget, and settles if that takes it or if asked to.
    fn tend(&mut self, must_settle: bool) -> Result<(), Halt> {
        let _busy = self.options.stop.busy();
        self.stores.relieve()?;
        if must_settle || self.stores.wants_to_settle() {
            self.settle()?;
            self.stores.flush()?;
        }
        self.counts.queued = self.counts.distinct - self.expanded;
        self.options.progress.inspect(|progress| progress(self.counts));
        Ok(())
    }

    fn wave(&mut self, parents: &[RowSlice], numbers: Range<u64>) -> Result<(), Halt> {
        let (mut all, format) = (std::mem::take(&mut self.pieces), self.format());
        all.resize_with(all.len().max(parents.len()), Piece::default);
        let mut first = numbers.start;
        for (piece, run) in all.iter_mut().zip(parents) {
            piece.numbers.clear();
            piece.numbers.push(first..first + run.len as u64);
            first += run.len as u64;
        }
        self.workers.iter_mut().for_each(|worker| worker.tally.level = self.level);
        let Stores { seen, graph, .. } = &mut self.stores;
        let pieces = wave::expand(&mut self.workers, parents, &mut all, seen.shard_count(), graph.is_some());
        seen.keep_new(pieces.iter_mut().map(|piece| &mut piece.expansion.probes).collect())?;
        if let Some(archive) = &seen.archive {
            let mut broods: Vec<Brood> = pieces.iter().map(|_| Brood::default()).collect();
            let work = parents.iter().zip(pieces.iter_mut()).zip(&mut broods);
            wave::deal(&mut self.workers, work, |worker, ((&parents, piece), brood)| {
                wave::admit(worker, parents, piece, false);
                *brood = Brood::of(piece, Doubt::Filtered(archive));
            });
            broods.into_iter().zip(pieces).for_each(|(brood, piece)| self.stores.pending.add(brood, piece, format));
        } else {
            let work = parents.iter().zip(pieces.iter_mut());
            wave::deal(&mut self.workers, work, |worker, (&parents, piece)| wave::admit(worker, parents, piece, true));
            self.record(pieces)?;
        }
        self.pieces = all;
        Ok(())
    }
}

/// Cuts blocks into runs of at most `rows` rows.
fn runs_of<'r>(blocks: impl IntoIterator<Item = RowSlice<'r>>, rows: usize, format: Format) -> Vec<RowSlice<'r>> {
    let cut = |block: RowSlice<'r>| {
        (0..block.len).step_by(rows).map(move |start| block.slice(start..block.len.min(start + rows), format))
    };
    blocks.into_iter().flat_map(cut).collect()
}
