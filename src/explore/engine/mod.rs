//! What the breadth-first search asks of an engine.
//!
//! The search deals in fingerprints and in rows whose meaning only the engine knows. It hands an engine a run of
//! parents to [`Engine::expand`], decides which candidates are new, and has some engine of the same kind
//! [`Engine::admit`] those. Candidates come in TLC's order: by parent, then action, then branch.

pub mod circuit;
pub mod evaluator;
mod fair_steps;
pub mod identity;
pub mod labels;

use super::fingerprint::Fingerprint;
use super::liveness::{Graph, Plan};
use super::outcome::Verdict;
use super::store::probe::Probe;
pub use super::store::rows::{Format, RowSlice, Rows};
use crate::value::Value;

const RECENT_BITS: u32 = 15;

/// A successor that is within the constraints.
#[derive(Clone, Copy, Debug)]
pub struct Candidate {
    /// Its index among the parents that were expanded together.
    pub parent: u32,
    pub action: u32,
    /// The fingerprint's low bits, by which a trace finds the state again.
    pub mark: u32,
}

/// The steps and predicates of the parents, for checking liveness. Bits are as `liveness::Graph` takes them.
#[derive(Debug, Default)]
pub struct Edges {
    /// For each parent, its state predicates and then the step predicates of its stuttering step.
    pub state_bits: Vec<u64>,
    /// For each parent, the number of edges so far.
    pub ends: Vec<u32>,
    /// Every step within the constraints, to new and old states alike.
    pub targets: Vec<Fingerprint>,
    pub step_bits: Vec<u64>,
}

/// What expanding a run of parents gave.
#[derive(Debug, Default)]
pub struct Expansion {
    pub candidates: Vec<Candidate>,
    /// Whatever the engine needs to make the rows of the candidates that turn out new.
    pub payload: Rows,
    /// All successors, duplicates and cut ones too.
    pub generated: u64,
    pub edges: Edges,
    /// The candidates by shard. After insertion, only the new ones.
    pub probes: Vec<Vec<Probe>>,
    /// The candidates' fingerprints, if a graph is being built.
    pub fingerprints: Option<Vec<Fingerprint>>,
}

impl Expansion {
    #[inline(always)]
    pub fn push(&mut self, fingerprint: Fingerprint, parent: u32, action: u32) {
        let probe = Probe::new(fingerprint, self.candidates.len() as u32);
        let shard = probe.shard(self.probes.len());
        self.probes[shard].push(probe);
        self.candidates.push(Candidate { parent, action, mark: fingerprint as u32 });
        if let Some(fingerprints) = &mut self.fingerprints {
            fingerprints.push(fingerprint);
        }
    }

    /// The fingerprints of some candidates, if a graph is being built.
    pub fn fingerprints_of<'a>(&'a self, candidates: &'a [u32]) -> impl Iterator<Item = Fingerprint> + 'a {
        self.fingerprints.iter().flat_map(|all| candidates.iter().map(|&candidate| all[candidate as usize]))
    }

    pub fn reset(&mut self, shards: usize, for_graph: bool) {
        self.candidates.clear();
        self.payload.clear();
        self.generated = 0;
        self.edges = Edges::default();
        self.probes.resize_with(shards, Vec::new);
        self.probes.iter_mut().for_each(Vec::clear);
        self.fingerprints = for_graph.then(Vec::new);
    }
}

/// What one worker keeps from wave to wave, whichever engine it runs.
pub struct Tally {
    /// Fingerprints that this worker has pushed lately. A worker takes parents in ascending order, so each of them
    /// reaches the seen-set before any later copy would.
    recent: Vec<u64>,
    /// Successors by action.
    pub generated: Vec<u64>,
    /// The parents' depth, where initial states are at 1.
    pub level: u64,
}

impl Tally {
    pub fn new(actions: usize) -> Tally {
        Tally { recent: vec![0; 1 << RECENT_BITS], generated: vec![0; actions], level: 0 }
    }

    #[inline(always)]
    fn place(fingerprint: Fingerprint) -> usize {
        (fingerprint >> 64) as usize % (1 << RECENT_BITS)
    }

    /// Has a candidate with this fingerprint been pushed lately? Then another need not be.
    #[inline(always)]
    pub fn is_recent(&self, fingerprint: Fingerprint) -> bool {
        self.recent[Tally::place(fingerprint)] == (fingerprint as u64 | 1 << 63)
    }

    /// Only for a fingerprint that is pushed too.
    #[inline(always)]
    pub fn remember(&mut self, fingerprint: Fingerprint) {
        self.recent[Tally::place(fingerprint)] = fingerprint as u64 | 1 << 63;
    }
}

/// Why the search cannot go on.
#[derive(Debug)]
pub struct Problem {
    /// The parent's index in `expand`, and the index among the new states in `admit`.
    pub index: usize,
    pub cause: Cause,
    /// In `expand`, the successor to blame, if it is not the parent.
    pub successor: Option<Vec<Value>>,
}

#[derive(Debug)]
pub enum Cause {
    Verdict(Verdict),
    /// Two states that the `SYMMETRY` calls alike behave differently.
    Asymmetry,
}

/// One worker's engine.
pub trait Engine: Send {
    fn name(&self) -> &'static str;

    fn format(&self) -> Format;

    /// Appends the row of any state.
    fn pack(&mut self, state: &[Value], rows: &mut Rows);

    /// Appends the state of each row to `states`.
    fn unpack(&mut self, rows: RowSlice, states: &mut Vec<Value>);

    /// Pushes the successors that are within the constraints. Checks deadlock, action properties on every step, and
    /// invariants on the successors that are cut. It stops at the first problem, having pushed all that came before.
    fn expand(&mut self, parents: RowSlice, tally: &mut Tally, out: &mut Expansion) -> Result<(), Box<Problem>>;

    /// Appends the rows of the `new` candidates, which ascend, and checks the invariants on them. After a problem, the
    /// rows up to and including its own are there.
    fn admit(
        &mut self,
        parents: RowSlice,
        expansion: &Expansion,
        new: &[u32],
        tally: &Tally,
        out: &mut Rows,
    ) -> Result<(), Box<Problem>>;
}

impl Edges {
    /// Adds the parents to `graph`. `targets` holds the number of each edge's target.
    pub fn add_to(&self, graph: &mut Graph, plan: &Plan, targets: &[u32]) {
        let (state_words, step_words) = (plan.state_words(), plan.step_words());
        let mut start = 0;
        for (parent, &end) in self.ends.iter().enumerate() {
            let (state_bits, rest) = self.state_bits[parent * (state_words + step_words)..].split_at(state_words);
            graph.add_state(state_bits, &rest[..step_words]);
            for (edge, &target) in targets.iter().enumerate().take(end as usize).skip(start) {
                graph.add_edge(target, &self.step_bits[edge * step_words..][..step_words]);
            }
            start = end as usize;
        }
    }
}
