//! The breadth-first search, level by level and wave by wave.

use std::time::Instant;

use rayon::prelude::*;

use super::circuit_engine::Chooser;
use super::engine::{Cause, Format, Problem, RowSlice, Rows, Tally};
use super::eval_engine::EvalEngine;
use super::frontier::{BLOCK_ROWS, Frontier};
use super::graph_builder::GraphBuilder;
use super::initial::initial_states;
use super::links::Links;
use super::outcome::{Counts, Verdict};
use super::seen::{self, Shard};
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
}

impl From<Error> for Halt {
    fn from(error: Error) -> Halt {
        Halt::Verdict { verdict: Verdict::Error(error), state: None, successor: None }
    }
}

pub(super) struct Search<'a> {
    pub task: &'a Task<'a>,
    pub options: &'a Options<'a>,
    pub workers: Vec<Worker<'a>>,
    shards: Vec<Shard>,
    /// What is left of the level being expanded, and the level after it.
    pub frontiers: [Frontier; 2],
    pieces: Vec<Piece>,
    pub links: Links,
    pub graph: Option<GraphBuilder<'a>>,
    pub counts: Counts,
    /// The number of the first state in the frontier.
    pub expanded: u64,
    pub states_by_depth: Vec<u64>,
    /// Every state, if they are kept.
    pub states: Option<Vec<Value>>,
    /// Picks the engine. It is absent while it does so.
    pub chooser: Option<Chooser<'a>>,
    /// One worker's time for one parent in the last wave.
    pub seconds_per_state: f64,
}

impl<'a> Search<'a> {
    pub fn new(task: &'a Task<'a>, options: &'a Options<'a>) -> Search<'a> {
        let count = if task.is_stateful { 1 } else { rayon::current_num_threads() };
        let worker = |_| {
            let actions = task.actions.len();
            Worker {
                eval: EvalEngine::new(task),
                compiled: None,
                tally: Tally::new(actions),
                distinct: vec![0; actions],
            }
        };
        Search {
            task,
            options,
            workers: (0..count).into_par_iter().map(worker).collect(),
            shards: seen::shards(count),
            frontiers: Default::default(),
            pieces: Vec::new(),
            links: Links::default(),
            graph: task.liveness.as_ref().map(GraphBuilder::new),
            counts: Counts::default(),
            expanded: 0,
            states_by_depth: Vec::new(),
            states: (options.keep_states || task.is_stateful).then(Vec::new),
            chooser: None,
            seconds_per_state: 10e-6,
        }
    }

    pub fn run(&mut self) -> Result<(), Halt> {
        self.seed()?;
        self.chooser = Some(Chooser::default());
        let mut next_liveness_check = FIRST_LIVENESS_CHECK;
        while !self.frontiers[1].is_empty() {
            self.frontiers.swap(0, 1);
            let (level, generated) = (self.counts.depth, self.counts.generated);
            self.workers.iter_mut().for_each(|worker| worker.tally.level = level);
            while !self.frontiers[0].is_empty() {
                self.options.stop.check()?;
                self.publish_counts();
                self.expand_wave().inspect_err(|_| self.counts.generated = generated)?;
                if self.workers.iter_mut().any(|worker| worker.eval.evaluator.effects().exit) {
                    return Err(Diagnostic::new(ErrorKind::Incomplete, "the spec called TLCSet(\"exit\", TRUE)").into());
                }
            }
            if self.expanded >= next_liveness_check && !self.frontiers[1].is_empty() {
                next_liveness_check = 16 * self.expanded;
                self.check_liveness()?;
            }
        }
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
        let (Some(plan), Some(builder)) = (&self.task.liveness, &self.graph) else { return Ok(true) };
        let stop = &self.options.stop;
        match plan.check(&builder.graph, &|| stop.check())? {
            liveness::Verdict::Violated { property, lasso } => Err(Halt::Lasso { property, lasso }),
            verdict => Ok(verdict == liveness::Verdict::Holds),
        }
    }

    pub fn format(&mut self) -> Format {
        self.workers[0].engine().0.format()
    }

    fn seed(&mut self) -> Result<(), Halt> {
        let limit = self.options.max_states.map_or(usize::MAX, |limit| (limit as usize).saturating_mul(16));
        let (rows, error) = initial_states(self.task, &mut self.workers, limit, &self.options.stop);
        let format = self.format();
        let starts = (0..rows.len).step_by(MAX_PIECE_ROWS);
        let runs: Vec<_> =
            starts.map(|start| rows.slice(start..rows.len.min(start + MAX_PIECE_ROWS), format)).collect();
        for wave in runs.chunks(PIECES_PER_WORKER * self.workers.len()) {
            self.options.stop.check()?;
            self.wave(wave)?;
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
        self.graph.iter_mut().for_each(GraphBuilder::end_initial_states);
        Ok(())
    }

    fn expand_wave(&mut self) -> Result<(), Halt> {
        let (workers, format) = (self.workers.len(), self.format());
        let timely_rows = ((PIECE_SECONDS / self.seconds_per_state) as usize).clamp(1, MAX_PIECE_ROWS);
        // A compiled engine pays for a whole batch, however few states are in it.
        let piece_rows = if self.workers[0].compiled.is_some() { MAX_PIECE_ROWS } else { timely_rows };
        let blocks =
            self.frontiers[0].take(if self.task.is_stateful { 1 } else { piece_rows * PIECES_PER_WORKER * workers });
        let runs = blocks.iter().flat_map(|block: &Rows| {
            (0..block.len)
                .step_by(piece_rows)
                .map(move |start| block.slice(start..block.len.min(start + piece_rows), format))
        });
        let runs: Vec<_> = runs.collect();
        for wave in runs.chunks(4 * PIECES_PER_WORKER * workers) {
            let start = Instant::now();
            self.wave(wave)?;
            let states: usize = wave.iter().map(|run| run.len).sum();
            self.seconds_per_state = start.elapsed().as_secs_f64() * workers.min(wave.len()) as f64 / states as f64;
            self.options.stop.check()?;
        }
        let mut chooser = self.chooser.take().unwrap_or_default();
        let reviewed = chooser.review(self, &runs);
        self.chooser = Some(chooser);
        Ok(reviewed?)
    }

    fn wave(&mut self, parents: &[RowSlice]) -> Result<(), Halt> {
        let mut pieces = std::mem::take(&mut self.pieces);
        pieces.resize_with(pieces.len().max(parents.len()), Piece::default);
        let count = wave::run(&mut self.workers, &mut self.shards, parents, &mut pieces, self.graph.is_some())?;
        for (piece, parents) in pieces[..count].iter_mut().zip(parents) {
            self.record(piece, parents.len)?;
        }
        if let Some(graph) = &mut self.graph {
            graph.add(&pieces[..count].iter().map(|piece| &piece.expansion.edges).collect::<Vec<_>>());
        }
        self.pieces = pieces;
        self.options.progress.inspect(|progress| progress(self.counts));
        Ok(())
    }

    /// Numbers and queues a piece's new states, up to its first problem.
    fn record(&mut self, piece: &mut Piece, parents: usize) -> Result<(), Halt> {
        let level = self.workers[0].tally.level;
        let room = self.options.max_states.map_or(usize::MAX, |limit| (limit - self.counts.distinct) as usize);
        let sound = piece.admission_problem.as_ref().map_or(piece.new.len(), |problem| problem.index + 1);
        let new = &piece.new[..sound.min(room)];
        for &candidate in new {
            let candidate = piece.expansion.candidates[candidate as usize];
            self.links
                .push(if level == 0 { 0 } else { self.expanded + u64::from(candidate.parent) + 1 }, candidate.mark);
        }
        self.counts.generated += piece.expansion.generated;
        if !new.is_empty() {
            self.counts.distinct += new.len() as u64;
            self.counts.depth = level + 1;
            self.states_by_depth.resize(level as usize + 1, 0);
            self.states_by_depth[level as usize] += new.len() as u64;
        }
        let format = self.format();
        if let Some(states) = &mut self.states {
            self.workers[0].engine().0.unpack(piece.rows.slice(0..new.len(), format), states);
        }
        let halt = |problem: Box<Problem>, state: Option<u64>| match problem.cause {
            Cause::Verdict(verdict) => Halt::Verdict { verdict, state, successor: problem.successor },
            Cause::Asymmetry => Halt::Asymmetry,
        };
        if sound > room {
            return Err(Diagnostic::new(ErrorKind::Incomplete, "the limit on states was reached").into());
        }
        if let Some(problem) = piece.admission_problem.take() {
            return Err(halt(problem, Some(self.counts.distinct - 1)));
        }
        if let Some(problem) = piece.expansion_problem.take() {
            let parent = (level > 0).then_some(self.expanded + problem.index as u64);
            return Err(halt(problem, parent));
        }
        if let Some(graph) = &mut self.graph {
            graph.number(&piece.expansion, new)?;
        }
        self.frontiers[1].append(&piece.rows, format, if self.task.is_stateful { 1 } else { BLOCK_ROWS });
        self.expanded += if level == 0 { 0 } else { parents as u64 };
        self.counts.queued = self.counts.distinct - self.expanded;
        Ok(())
    }
}
