//! The breadth-first search, level by level and wave by wave.

mod graph_builder;
mod numbering;
mod stores;

use std::ops::Range;
use std::time::{Duration, Instant};

use rayon::prelude::*;

use super::cluster::{Network, Share, Team};
use super::engine::evaluator::EvalEngine;
use super::engine::{Cause, Format, Problem, RowSlice, Tally};
use super::outcome::{Counts, Verdict};
use super::store::frontier::BLOCK_ROWS;
use super::task::Task;
use super::wave::initial::initial_states;
use super::wave::pending::{Brood, Doubt};
use super::wave::{self, Piece, Signals, Worker};
use super::{Options, liveness};
use crate::diagnostic::{Error, ErrorKind, Result};
use crate::value::Value;
use graph_builder::GraphBuilder;
use stores::Stores;

/// Pieces for each worker in a full wave. More balance the load; fewer keep the wave in cache.
const PIECES_PER_WORKER: usize = 12;
/// How long a piece should take, which is also how late a stop may be noticed.
const PIECE_SECONDS: f64 = 200e-6;
const MAX_PIECE_ROWS: usize = 512;
/// Waves are this many times as large on several machines, where each takes two rounds of messages.
const TEAM_WAVES: usize = 4;
/// Liveness is also checked during the search: at this many states, and each time they have grown eightfold.
const FIRST_LIVENESS_CHECK: u64 = 1 << 12;

/// Why a search ended before the last state.
pub enum Halt {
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
    /// An error that belongs to no state. Other processes may know nothing of it.
    Failure(Error),
}

impl From<Error> for Halt {
    fn from(error: Error) -> Halt {
        Halt::Failure(error)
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

pub struct Search<'a> {
    pub task: &'a Task<'a>,
    pub options: &'a Options<'a>,
    pub workers: Vec<Worker<'a>>,
    pub stores: Stores<'a>,
    pub team: Option<Team>,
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
    /// One worker's time for one parent in the last wave.
    pub seconds_per_state: f64,
    /// How long that wave waited for other processes.
    pub waited: Duration,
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
            team: None,
            pieces: Vec::new(),
            counts: Counts::default(),
            expanded: 0,
            level: 0,
            level_end: 0,
            generated_before: 0,
            next_liveness_check: FIRST_LIVENESS_CHECK,
            states_by_depth: Vec::new(),
            distinct_by_action: vec![0; task.actions.len()],
            seconds_per_state: 10e-6,
            waited: Duration::ZERO,
        }
    }

    pub fn begin_level(&mut self) -> Result<(), Halt> {
        if self.expanded >= self.next_liveness_check {
            self.check_liveness()?;
            self.next_liveness_check = 8 * self.expanded;
        }
        self.stores.frontiers.swap(0, 1);
        self.team.iter_mut().for_each(|team| team.plans.swap(0, 1));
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
    pub fn check_liveness(&mut self) -> Result<bool, Halt> {
        let busy = self.options.stop.busy();
        if self.expanded == self.counts.distinct {
            self.stores.make_room_for_graph()?;
        }
        self.stores.complete_graph()?;
        drop(busy);
        let (Some(plan), Some(builder)) = (&self.task.liveness, &self.stores.graph) else { return Ok(true) };
        let (stop, meter) = (&self.options.stop, &self.stores.meter);
        let poll = || {
            if builder.is_on_disk() && meter.maps_too_much() {
                builder.graph.release();
            }
            stop.check()
        };
        match plan.check(&builder.graph, &poll) {
            Ok(liveness::Verdict::Violated { property, lasso }) => Err(Halt::Lasso { property, lasso }),
            Ok(verdict) => Ok(verdict == liveness::Verdict::Holds),
            Err(error) if error.kind == ErrorKind::Incomplete => Err(Halt::Pause(error)),
            Err(error) => Err(error.into()),
        }
    }

    pub fn format(&mut self) -> Format {
        self.workers[0].engine().0.format()
    }

    pub fn network(&mut self) -> Option<&mut Network> {
        self.team.as_mut().map(|team| &mut team.network)
    }

    /// For each action, the states that it generated in this process, and how many were new.
    pub fn counts_by_action(&self) -> Vec<[u64; 2]> {
        let generated = |action: usize| self.workers.iter().map(|worker| worker.tally.generated[action]).sum();
        (0..).zip(&self.distinct_by_action).map(|(action, &distinct)| [generated(action), distinct]).collect()
    }

    pub fn seed(&mut self) -> Result<(), Halt> {
        let limit = self.options.max_states.map_or(usize::MAX, |limit| (limit as usize).saturating_mul(16));
        let (rows, error) = initial_states(self.task, &mut self.workers, limit, &self.options.stop);
        let workers = self.team.as_ref().map_or(self.workers.len(), |team| team.workers() as usize);
        let (format, size) = (self.format(), MAX_PIECE_ROWS * PIECES_PER_WORKER * workers);
        // Each process would have been cut short at another state.
        let is_usable = self.team.is_none() || error.as_ref().is_none_or(|error| error.kind != ErrorKind::Incomplete);
        for start in (0..rows.len).step_by(size).filter(|_| is_usable) {
            let all = start as u64..rows.len.min(start + size) as u64;
            let own = self.team.as_mut().map_or(all.clone(), |team| team.share_of_seeds(all.clone()));
            let runs = runs_of([rows.slice(own.start as usize..own.end as usize, format)], MAX_PIECE_ROWS, format);
            let mut signals = self.wave(&runs, vec![own], false)?;
            signals.settle |= all.end == rows.len as u64;
            self.tend(&signals)?;
            signals.pause.map_or(Ok(()), Err)?;
        }
        if let Some(error) = error {
            return Err(error.into());
        }
        if self.counts.distinct == 0 {
            return Err(self.task.no_initial_state(rows.len > 0).into());
        }
        self.stores.graph.iter_mut().for_each(|graph| graph.start(self.counts.distinct));
        Ok(())
    }

    /// The rows of a piece and of a wave.
    pub fn sizes(&self) -> (usize, usize) {
        let timely_rows = ((PIECE_SECONDS / self.seconds_per_state) as usize).clamp(1, MAX_PIECE_ROWS);
        // A compiled engine pays for a whole batch, however few states are in it.
        let piece_rows = if self.workers[0].compiled.is_some() { MAX_PIECE_ROWS } else { timely_rows };
        let rows = piece_rows * PIECES_PER_WORKER * self.workers.len();
        (piece_rows, if self.task.is_stateful { 1 } else { rows.next_multiple_of(BLOCK_ROWS).min(4 * rows) })
    }

    pub fn next_share(&mut self) -> Result<Share> {
        let (rows, frontier) = (self.sizes().1, &mut self.stores.frontiers[0]);
        if let Some(team) = &mut self.team {
            return team.share(self.expanded, frontier, &mut self.workers[0]);
        }
        let total = rows.min(frontier.len()) as u64;
        let numbers = self.expanded..self.expanded + total;
        Ok(Share { blocks: frontier.take(rows)?, numbers: vec![numbers], total })
    }

    fn signals(&self, checkpoint: bool) -> Signals {
        let pause = self.options.stop.check().and_then(|()| self.stores.check_memory(self.workers.len())).err();

        Signals { settle: pause.is_some() || checkpoint || self.stores.wants_to_settle(), pause, checkpoint }
    }

    /// Between waves: settles if that is called for, and keeps the stores within the budget.
    pub fn tend(&mut self, signals: &Signals) -> Result<(), Halt> {
        let _busy = self.options.stop.busy();
        self.stores.relieve()?;
        if signals.settle {
            self.settle()?;
            self.stores.flush()?;
        }
        self.counts.queued = self.counts.distinct - self.expanded;
        self.options.progress.inspect(|progress| progress(self.counts));
        Ok(())
    }

    /// `numbers` are those of the parents.
    pub fn wave(
        &mut self,
        parents: &[RowSlice],
        numbers: Vec<Range<u64>>,
        wants_checkpoint: bool,
    ) -> Result<Signals, Halt> {
        let (mut all, format, mut start) = (std::mem::take(&mut self.pieces), self.format(), Instant::now());
        wave::number_pieces(&mut all, parents, numbers);
        self.workers.iter_mut().for_each(|worker| worker.tally.level = self.level);
        let shards = if self.team.is_some() { 1 } else { self.stores.seen.shard_count() };
        let pieces = wave::expand(&mut self.workers, parents, &mut all, shards, self.stores.graph.is_some());
        let mut agreed = self
            .team
            .is_some()
            .then(|| (self.signals(wants_checkpoint), TEAM_WAVES * self.sizes().1 / self.workers.len()));
        if let (Some(team), Some((signals, wish))) = (&mut self.team, &mut agreed) {
            let waiting = Instant::now();
            signals.settle |= pieces.last().is_some_and(|piece| piece.expansion_problem.is_some());
            team.sift(&mut self.stores.seen, pieces, signals, *wish)?;
            self.waited = waiting.elapsed();
            start += self.waited;
        } else {
            self.stores.seen.keep_new(pieces.iter_mut().map(|piece| &mut piece.expansion.probes).collect())?;
        }
        let doubt = match &self.team {
            Some(team) => Some(if team.has_archive { Doubt::All } else { Doubt::None }),
            None => self.stores.seen.archive.as_ref().map(Doubt::Filtered),
        };
        let mut broods: Vec<Option<Brood>> = pieces.iter().map(|_| None).collect();
        let work = parents.iter().zip(pieces.iter_mut()).zip(&mut broods);
        wave::deal(&mut self.workers, work, |worker, ((&parents, piece), brood)| {
            wave::admit(worker, parents, piece, matches!(doubt, None | Some(Doubt::None)));
            *brood = doubt.map(|doubt| Brood::of(piece, doubt));
        });
        if doubt.is_none() {
            self.record(pieces)?;
        }
        broods.into_iter().flatten().zip(pieces).for_each(|(brood, it)| self.stores.pending.add(brood, it, format));
        self.pieces = all;
        if let states @ 1.. = parents.iter().map(|run| run.len).sum::<usize>()
            && self.level > 0
        {
            let busy_workers = self.workers.len().min(parents.len());
            self.seconds_per_state = start.elapsed().as_secs_f64() * busy_workers as f64 / states as f64;
        }
        Ok(agreed.map_or_else(|| self.signals(wants_checkpoint), |(signals, _)| signals))
    }
}

/// Cuts blocks into runs of at most `rows` rows.
pub fn runs_of<'r>(blocks: impl IntoIterator<Item = RowSlice<'r>>, rows: usize, format: Format) -> Vec<RowSlice<'r>> {
    let cut = |block: RowSlice<'r>| {
        (0..block.len).step_by(rows).map(move |start| block.slice(start..block.len.min(start + rows), format))
    };
    blocks.into_iter().flat_map(cut).collect()
}
