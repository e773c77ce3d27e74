//! One search on several processes, which may be on several machines.
//!
//! The seen-set is partitioned by fingerprint. A state stays with the process that built it, in that process's own
//! format, and only its fingerprint travels. All processes go through the same waves in step, and each owner takes
//! fingerprints in the order of their parents' numbers. So every state gets the number that it has in a local run.
//!
//! Invariant: the processes call [`Network::exchange`] the same number of times, for the same purposes. Whatever
//! decides a call is therefore agreed on first.

mod balance;
mod census;
mod connect;
mod fault;
mod network;
mod sift;

use std::collections::VecDeque;

pub use balance::Share;
pub use census::Census;
pub use network::Network;

use super::store::links::{Link, Links};
use crate::diagnostic::Result;
use crate::value::{Decoder, Encoder};

/// States with consecutive numbers that one process holds: which process, and how many.
pub type Stretch = (usize, u64);

/// What a process knows of the others during one search.
pub struct Team {
    pub network: Network,
    /// Who holds the states of the two frontiers. It is the same in every process.
    pub plans: [VecDeque<Stretch>; 2],
    /// The first number of each stretch that this process has expanded since the search last settled.
    starts: Vec<u64>,
    /// The size of the next wave for each worker.
    rows_per_worker: u64,
    /// Some process has a part of its seen-set on disk.
    pub has_archive: bool,
    /// For the states that move to and from each process.
    streams: Vec<(Encoder, Decoder)>,
    /// How many states this process has handed to others.
    pub shipped: u64,
    batches: Vec<sift::Batch>,
}

impl Team {
    pub fn new(network: Network) -> Team {
        Team {
            plans: Default::default(),
            starts: Vec::new(),
            rows_per_worker: 16,
            has_archive: false,
            streams: network.workers.iter().map(|_| Default::default()).collect(),
            shipped: 0,
            batches: Vec::new(),
            network,
        }
    }

    /// The workers of all processes.
    pub fn workers(&self) -> u64 {
        self.network.workers.iter().sum()
    }

    /// The links from `state` back to an initial state, from whichever processes hold them.
    pub fn path_from(&mut self, links: &Links, mut state: u64) -> Result<Vec<Link>> {
        let mut path: Vec<Link> = Vec::new();
        loop {
            let found = self.network.gather(&links.path_from(state)?)?.concat();
            let parent = found.last().ok_or_else(network::out_of_step)?.parent;
            path.extend(found);
            let Some(parent) = parent.checked_sub(1) else { return Ok(path) };
            state = parent;
        }
    }

    /// Replaces each count by its sum over the processes.
    pub fn add_up(&mut self, counts: &mut [u64]) -> Result<()> {
        let all = self.network.gather(&counts.to_vec())?;
        for (index, count) in counts.iter_mut().enumerate() {
            *count = all.iter().filter_map(|theirs| theirs.get(index)).sum();
        }
        Ok(())
    }
}
