//! Turns the edges that engines report, which name their targets by fingerprint, into a liveness graph.

use hashbrown::HashTable;
use rayon::prelude::*;

use super::engine::Edges;
use super::fingerprint::{Fingerprint, KEPT_BITS};
use super::liveness::{Graph, Plan};
use crate::diagnostic::{Diagnostic, ErrorKind, Result};

const TABLES: usize = 16;

#[derive(Clone, Copy)]
struct Entry {
    low: u64,
    high: u32,
    number: u32,
}

pub struct GraphBuilder<'a> {
    plan: &'a Plan,
    pub graph: Graph,
    /// Each state's number, by the bits of its fingerprint that the seen-set keeps.
    numbers: Vec<HashTable<Entry>>,
    /// The states numbered since the last wave, by table.
    pending: Vec<Vec<Entry>>,
    /// By number, for finding a lasso's states again.
    pub marks: Vec<u32>,
}

fn split(fingerprint: Fingerprint) -> (usize, u64, u32) {
    let high = (fingerprint >> 64) as u32 % (1 << (KEPT_BITS - 64));
    (high as usize % TABLES, (fingerprint as u64).max(1), high)
}

impl<'a> GraphBuilder<'a> {
    pub fn new(plan: &'a Plan) -> GraphBuilder<'a> {
        let numbers = (0..TABLES).map(|_| HashTable::new()).collect();
        GraphBuilder { plan, graph: plan.graph(0), numbers, pending: vec![Vec::new(); TABLES], marks: Vec::new() }
    }

    /// Says that the states numbered so far are the initial ones.
    pub fn end_initial_states(&mut self) {
        self.graph = self.plan.graph(self.marks.len() as u32);
    }

    pub fn number(&mut self, new: impl Iterator<Item = Fingerprint>) -> Result<()> {
        for fingerprint in new {
            if self.marks.len() + 1 == u32::MAX as usize {
                return Err(Diagnostic::new(ErrorKind::Incomplete, "liveness can be checked on at most 2^32 states"));
            }
            let (table, low, high) = split(fingerprint);
            self.pending[table].push(Entry { low, high, number: self.marks.len() as u32 });
            self.marks.push(fingerprint as u32);
        }
        Ok(())
    }

    /// Adds a wave's parents, once all of its new states are numbered.
    pub fn add(&mut self, wave: &[&Edges]) {
        self.numbers.par_iter_mut().zip(&mut self.pending).for_each(|(table, pending)| {
            pending.drain(..).for_each(|entry| _ = table.insert_unique(entry.low, entry, |entry| entry.low));
        });
        let number = |&fingerprint: &Fingerprint| {
            let (table, low, high) = split(fingerprint);
            let entry = self.numbers[table].find(low, |entry| (entry.low, entry.high) == (low, high));
            entry.map_or(u32::MAX, |entry| entry.number)
        };
        let targets: Vec<Vec<u32>> = wave.par_iter().map(|edges| edges.targets.iter().map(number).collect()).collect();
        wave.iter().zip(targets).for_each(|(edges, targets)| edges.add_to(&mut self.graph, self.plan, &targets));
    }
}

impl Edges {
    /// Adds the parents to `graph`. `targets` holds the number of each edge's target.
    pub(super) fn add_to(&self, graph: &mut Graph, plan: &Plan, targets: &[u32]) {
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
