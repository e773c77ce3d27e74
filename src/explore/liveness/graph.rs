//! The state graph, reduced to what a temporal formula can see.
//!
//! A state is a number. An edge is a target and a *label*: the truth of every state predicate at its source and of
//! every step predicate on it. Few labels are distinct, so they are interned, an edge takes eight bytes, and a formula
//! is evaluated once per label instead of once per edge.
//!
//! Invariant: the first edge of every state is its stuttering step.

use hashbrown::HashTable;

use super::bits::has;
use crate::diagnostic::Result;
use crate::explore::store::{Column, Scratch};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Edge {
    pub target: u32,
    pub label: u32,
}

/// States are numbered from 0 in the order in which they are added, the initial ones first. Each must be reachable
/// from an initial one through the states added before it, as in a breadth-first search.
///
/// Predicates are passed as words: predicate `i` is bit `i % 64` of word `i / 64`.
pub struct Graph {
    initial: u32,
    /// Where each state's edges start, then the number of edges.
    starts: Column<usize>,
    /// Each a target and a label.
    edges: Column<[u32; 2]>,
    state_words: usize,
    /// The label being built: the newest state's predicates, then a step's.
    current: Vec<u64>,
    /// The distinct labels, end to end.
    labels: Vec<u64>,
    label_numbers: HashTable<u32>,
}

/// The truth of all predicates on one edge.
#[derive(Clone, Copy)]
pub(super) struct Label<'a> {
    state: &'a [u64],
    step: &'a [u64],
}

impl Label<'_> {
    pub fn state(self, predicate: usize) -> bool {
        has(self.state, predicate)
    }

    pub fn step(self, predicate: usize) -> bool {
        has(self.step, predicate)
    }
}

#[inline]
fn hash(words: &[u64]) -> u64 {
    words.iter().fold(0, |hash, word| {
        let product = u128::from(hash ^ word) * 0x9e37_79b9_7f4a_7c15;
        product as u64 ^ (product >> 64) as u64
    })
}

impl Graph {
    /// An empty graph whose first `initial` states will be the initial ones.
    pub(super) fn new(initial: u32, state_words: usize, step_words: usize) -> Graph {
        let mut starts = Column::new();
        starts.push(0);
        Graph {
            initial,
            starts,
            edges: Column::new(),
            state_words,
            current: vec![0; (state_words + step_words).max(1)],
            labels: Vec::new(),
            label_numbers: HashTable::new(),
        }
    }

    /// Adds the next state, with the state predicates that hold in it and the step predicates that hold when it
    /// stutters.
    #[inline]
    pub fn add_state(&mut self, state_bits: &[u64], stutter_bits: &[u64]) {
        self.current[..self.state_words].iter_mut().zip(state_bits).for_each(|(word, bits)| *word = *bits);
        let stutter = [self.len() as u32, self.intern(stutter_bits)];
        self.edges.push(stutter);
        self.starts.push(self.edges.len());
    }

    /// Adds a step from the newest state. `target` may be added later; until it is, the step is ignored.
    #[inline]
    pub fn add_edge(&mut self, target: u32, step_bits: &[u64]) {
        let edge = [target, self.intern(step_bits)];
        let known = self.edges.slice(self.starts.get(self.len() - 1)..self.edges.len());
        if Some(&edge) != known.first() && Some(&edge) != known.last() {
            self.edges.push(edge);
            self.starts.last_mut().into_iter().for_each(|end| *end += 1);
        }
    }

    #[inline]
    fn intern(&mut self, step_bits: &[u64]) -> u32 {
        let Graph { current, labels, label_numbers, .. } = self;
        current[self.state_words..].iter_mut().zip(step_bits).for_each(|(word, bits)| *word = *bits);
        let (width, key) = (current.len(), hash(current));
        let same = |&label: &u32| labels[label as usize * width..].iter().zip(&*current).all(|(a, b)| a == b);
        if let Some(&label) = label_numbers.find(key, same) {
            return label;
        }
        let label = label_numbers.len() as u32;
        labels.extend_from_slice(current);
        label_numbers.insert_unique(key, label, |&label| hash(&labels[label as usize * width..][..width]));
        label
    }

    /// The number of states.
    pub fn len(&self) -> usize {
        self.starts.len() - 1
    }

    pub(super) fn initial_states(&self) -> std::ops::Range<u32> {
        0..self.initial.min(self.len() as u32)
    }

    /// The edges from `state` to states that have been added, its stuttering step first.
    #[inline]
    pub(super) fn edges(&self, state: u32) -> impl Iterator<Item = Edge> {
        let states = self.len() as u32;
        self.all_edges(state).iter().map(|&[target, label]| Edge { target, label }).filter(move |it| it.target < states)
    }

    #[inline(always)]
    fn all_edges(&self, state: u32) -> &[[u32; 2]] {
        self.edges.slice(self.starts.get(state as usize)..self.starts.get(state as usize + 1))
    }

    /// What was added for a state: its predicates, and each step's target and predicates, stuttering first.
    pub fn steps(&self, state: u32) -> (&[u64], impl ExactSizeIterator<Item = (u32, &[u64])>) {
        let edges = self.all_edges(state);
        (self.label(edges[0][1]).state, edges.iter().map(|&[target, label]| (target, self.label(label).step)))
    }

    /// The memory that [`Graph::spill`] would free.
    pub fn bytes(&self) -> usize {
        self.starts.bytes() + self.edges.bytes()
    }

    /// Moves the edges to disk. The newest state can get no more.
    pub fn spill(&mut self, scratch: &Scratch) -> Result<()> {
        self.starts.spill(scratch).and_then(|()| self.edges.spill(scratch))
    }

    /// Gives back the memory that reading edges from disk has taken.
    pub fn release(&self) {
        self.starts.release();
        self.edges.release();
    }

    pub(super) fn label_count(&self) -> usize {
        self.label_numbers.len()
    }

    pub(super) fn label(&self, label: u32) -> Label<'_> {
        let width = self.current.len();
        let (state, step) = self.labels[label as usize * width..][..width].split_at(self.state_words);
        Label { state, step }
    }
}
