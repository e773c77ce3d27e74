//! Everything in a search that grows with the state space, and how the memory budget is shared among it.
//!
//! The seen-set has first claim, since it is the one store that is read at random. The others take what it leaves, and
//! go to disk when that is too little.

use super::graph_builder::GraphBuilder;
use crate::diagnostic::Result;
use crate::explore::engine::{Format, Rows};
use crate::explore::store::frontier::Frontier;
use crate::explore::store::links::Links;
use crate::explore::store::seen::Seen;
use crate::explore::store::{Archive, Budget, Meter, Scratch};
use crate::explore::wave::pending::Pending;
use crate::value::Value;

/// Percentages of the room. The tables have the first until they are flushed, and then the second.
const TABLES_ALONE: usize = 70;
const TABLES: usize = 36;
const FILTER: usize = 24;
const PENDING: usize = 20;
/// The rest is slack, for a table that is being copied as it grows.
const ALL: usize = 90;
/// With no archive to search, waiting longer gains nothing.
const PENDING_BYTES: usize = 4 << 20;

pub struct Stores<'a> {
    pub seen: Seen,
    /// What is left of the level being expanded, and the level after it.
    pub frontiers: [Frontier; 2],
    pub pending: Pending,
    pub links: Links,
    pub graph: Option<GraphBuilder<'a>>,
    /// Every state, if they are kept.
    pub states: Option<Vec<Value>>,
    pub scratch: &'a Scratch,
    pub meter: Meter,
    /// What the stores may take together.
    room: usize,
}

impl<'a> Stores<'a> {
    pub fn new(budget: &'a Budget, workers: usize, graph: Option<GraphBuilder<'a>>, keeps_states: bool) -> Stores<'a> {
        Stores {
            seen: Seen::new(workers),
            frontiers: Default::default(),
            pending: Pending::default(),
            links: Links::default(),
            graph,
            states: keeps_states.then(Vec::new),
            scratch: &budget.scratch,
            meter: Meter::new(budget),
            room: 0,
        }
    }

    fn share(&self, percent: usize) -> usize {
        self.room / 100 * percent
    }

    fn kept_bytes(&self) -> usize {
        self.states.as_deref().map_or(0, size_of_val)
    }

    fn spillable_bytes(&self) -> usize {
        let queues = self.frontiers.iter().chain([&self.pending.rows]);
        queues.map(Frontier::bytes).sum::<usize>() + self.links.bytes() + self.graph_bytes()
    }

    fn graph_bytes(&self) -> usize {
        self.graph.as_ref().map_or(0, GraphBuilder::bytes)
    }

    /// Measures the room, and moves to disk what does not fit in it. The seen-set waits for [`Stores::flush`].
    pub fn relieve(&mut self) -> Result<()> {
        let others = self.seen.archive.as_ref().map_or(0, Archive::bytes) + self.pending.bytes();
        self.room = self.meter.room(self.seen.bytes() + others + self.spillable_bytes(), self.kept_bytes());
        let tables = self.share(if self.seen.archive.is_some() { TABLES } else { TABLES_ALONE });
        // Kept states outweigh their fingerprints by far, so flushing those would gain nothing.
        if self.states.is_none() {
            self.seen.limit(tables);
        }
        // The tables all grow at about the same moment, so there must be room for that beforehand.
        let left = self.share(ALL).saturating_sub(tables.min(3 * self.seen.bytes()) + others).max(self.share(5));
        if self.spillable_bytes() > left {
            self.links.spill(self.scratch)?;
        }
        // What is needed last goes first.
        for queue in [1, 2, 0] {
            if self.spillable_bytes() > left {
                self.frontiers.get_mut(queue).unwrap_or(&mut self.pending.rows).spill(self.scratch)?;
            }
        }
        // The graph's arrays and tables double as they grow.
        if self.spillable_bytes() + self.graph_bytes() > left {
            self.graph.iter_mut().try_for_each(|graph| graph.spill(self.scratch))?;
        }
        Ok(())
    }

    /// Brings all edges into the liveness graph, if there is one.
    pub fn complete_graph(&mut self) -> Result<()> {
        let room = self.share(PENDING);
        self.graph.iter_mut().try_for_each(|graph| graph.complete(room, self.scratch))
    }

    /// Says that the search is over, so that a graph that did not fit gets all the memory.
    pub fn make_room_for_graph(&mut self) -> Result<()> {
        if self.graph.as_ref().is_some_and(GraphBuilder::is_on_disk) && self.seen.bytes() > 0 {
            self.links.spill(self.scratch)?;
            self.seen.flush(self.scratch, 0)?;
        }
        Ok(())
    }

    pub fn wants_to_settle(&self) -> bool {
        let most = if self.seen.archive.is_some() { usize::MAX } else { PENDING_BYTES };
        self.pending.must_settle() || self.pending.bytes() > self.share(PENDING).min(most) || self.seen.is_full()
    }

    /// Flushes the seen-set if it is full. Nothing may be pending, or it would be found in the archive.
    pub fn flush(&mut self) -> Result<()> {
        if !self.seen.is_full() {
            return Ok(());
        }
        self.seen.flush(self.scratch, self.filter_bytes())?;
        self.relieve()?;
        self.seen.reserve_all()
    }

    pub fn filter_bytes(&self) -> usize {
        self.share(FILTER)
    }

    /// Fails if what cannot go to disk has outgrown the budget.
    pub fn check_memory(&self, workers: usize) -> Result<()> {
        self.meter.check(self.kept_bytes(), workers)
    }

    /// Has `convert` turn all rows that wait, about `batch` at a time, into rows of `format`.
    pub fn repack(&mut self, format: Format, batch: usize, mut convert: impl FnMut(&mut [Rows])) -> Result<()> {
        let most = self.share(ALL).saturating_sub(self.seen.bytes()) / 3;
        for queue in self.frontiers.iter_mut().chain([&mut self.pending.rows]) {
            let mut old = std::mem::take(queue);
            while !old.is_empty() {
                let mut blocks = old.take(batch)?;
                convert(&mut blocks);
                blocks.iter().for_each(|block| queue.append(block.slice(0..block.len, format), format));
                if queue.bytes() > most {
                    queue.spill(self.scratch)?;
                }
            }
        }
        Ok(())
    }
}
