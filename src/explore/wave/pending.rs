//! States that are built and checked, but have no number yet.
//!
//! Past the memory budget, a wave cannot tell whether a state is in the archive on disk, and on several machines it
//! cannot tell how many states come before it. So new states wait here, in order, until the search *settles*: it asks
//! the archive about all of them in one pass, and numbers the rest just as if it had known at once.

use super::Piece;
use crate::explore::engine::{Edges, Format, Problem};
use crate::explore::fingerprint::Fingerprint;
use crate::explore::store::Archive;
use crate::explore::store::frontier::Frontier;
use crate::explore::store::probe::Probe;

/// A state's place among those that wait is a `u32`.
const MOST_STATES: usize = 1 << 31;

#[derive(Clone, Copy)]
pub struct Arrival {
    /// As in [`Piece::numbers`].
    pub parent: u64,
    pub mark: u32,
    pub action: u32,
}

/// A problem, which counts if its state turns out new and no other comes first.
pub struct Fault {
    pub problem: Problem,
    pub parent: u64,
    /// How many waiting states come before it, its own included.
    pub place: usize,
    /// It is about a new state, not about expanding `parent`.
    pub is_admission: bool,
}

/// What one piece left.
#[derive(Default)]
pub struct Brood {
    pub arrivals: Vec<Arrival>,
    /// The arrivals that may be in an archive. Their candidates are their places.
    suspects: Vec<Probe>,
    faults: Vec<Fault>,
    /// For a liveness graph.
    pub fingerprints: Vec<Fingerprint>,
    pub edges: Edges,
}

/// Which new states may be in an archive.
#[derive(Clone, Copy)]
pub enum Doubt<'a> {
    None,
    /// Those that pass its filter.
    Filtered(&'a Archive),
    /// The filters are in other processes.
    All,
}

#[derive(Default)]
pub struct Pending {
    pub broods: Vec<Brood>,
    pub rows: Frontier,
    pub generated: u64,
    len: usize,
    bytes: usize,
    faults: Vec<Fault>,
}

impl Brood {
    pub fn of(piece: &mut Piece, doubt: Doubt) -> Brood {
        let numbers: Vec<u64> = piece.numbers.iter().cloned().flatten().collect();
        let (expansion, new) = (&mut piece.expansion, &piece.new);
        let arrivals: Vec<Arrival> = (new.iter().map(|&candidate| expansion.candidates[candidate as usize]))
            .map(|it| Arrival { parent: numbers[it.parent as usize], mark: it.mark, action: it.action })
            .collect();
        let mut suspects = if matches!(doubt, Doubt::None) { Vec::new() } else { expansion.probes.concat() };
        if let Doubt::Filtered(archive) = doubt {
            archive.keep_suspects(&mut suspects);
            suspects.shrink_to_fit();
        }
        for probe in &mut suspects {
            probe.candidate = new.partition_point(|&candidate| candidate < probe.candidate) as u32;
        }
        let admissions = piece.admission_problems.drain(..).map(|problem| Fault {
            parent: arrivals[problem.index].parent,
            place: problem.index + 1,
            is_admission: true,
            problem,
        });
        let last = piece.expansion_problem.take().map(|problem| Fault {
            parent: numbers[problem.index],
            place: arrivals.len(),
            is_admission: false,
            problem: *problem,
        });
        let faults = admissions.chain(last).collect();
        let fingerprints = expansion.fingerprints_of(new).collect();
        Brood { arrivals, suspects, faults, fingerprints, edges: std::mem::take(&mut expansion.edges) }
    }

    fn bytes(&self) -> usize {
        let Edges { state_bits, ends, targets, step_bits } = &self.edges;
        let edges = 8 * (state_bits.capacity() + step_bits.capacity()) + 4 * ends.capacity() + 16 * targets.capacity();
        // The suspects are copied when they are sorted.
        let states = size_of_val(&self.arrivals[..]) + 2 * size_of_val(&self.suspects[..]);
        size_of::<Brood>() + states + size_of_val(&self.fingerprints[..]) + edges
    }
}

impl Pending {
    pub fn add(&mut self, mut brood: Brood, piece: &Piece, format: Format) {
        brood.suspects.iter_mut().for_each(|probe| probe.candidate += self.len as u32);
        self.faults.extend(brood.faults.drain(..).map(|fault| Fault { place: self.len + fault.place, ..fault }));
        self.rows.append(piece.rows.slice(0..piece.rows.len, format), format);
        self.generated += piece.expansion.generated;
        self.len += brood.arrivals.len();
        self.bytes += brood.bytes();
        self.broods.push(brood);
    }

    /// The memory that only settling frees.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub fn must_settle(&self) -> bool {
        !self.faults.is_empty() || self.len > MOST_STATES
    }

    pub fn take_suspects(&mut self) -> Vec<Probe> {
        let mut all = Vec::with_capacity(self.broods.iter().map(|brood| brood.suspects.len()).sum());
        self.broods.iter_mut().for_each(|brood| all.extend(std::mem::take(&mut brood.suspects)));
        all
    }

    /// For each waiting state, whether it gets a number, given the places of the `old` ones; and the first fault.
    pub fn judge(&mut self, old: &[u32]) -> (Vec<bool>, Option<Fault>) {
        let mut is_new = vec![true; self.len];
        old.iter().for_each(|&place| is_new[place as usize] = false);
        let fault = self.faults.drain(..).find(|fault| !fault.is_admission || is_new[fault.place - 1]);
        is_new[fault.as_ref().map_or(self.len, |fault| fault.place)..].fill(false);
        (is_new, fault)
    }
}
