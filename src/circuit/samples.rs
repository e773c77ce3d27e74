//! Guesses at which conditions never hold, from how the gates come out on sample states.
//!
//! A search can afford a wrong guess: the condition joins `fails`, and the evaluator takes the states where it holds.

use super::{Gate, Gates, Lanes, Lit};

#[derive(Clone)]
pub struct Samples {
    /// For each batch of samples, which lanes are in use and a column for each input.
    batches: Vec<(Lanes, Vec<Lanes>)>,
    /// By node, where its results start; [`UNKNOWN`] until they are needed.
    starts: Vec<u32>,
    results: Vec<Lanes>,
}

const UNKNOWN: u32 = u32::MAX;

impl Samples {
    pub fn new(batches: Vec<(Lanes, Vec<Lanes>)>) -> Samples {
        Samples { batches, starts: Vec::new(), results: Vec::new() }
    }

    fn result(&self, lit: Lit, batch: usize) -> Lanes {
        let lanes = self.results[self.starts[lit.node()] as usize + batch];
        if lit.is_negated() { !lanes } else { lanes }
    }

    /// Does `lit` hold in some sample?
    pub(super) fn show(&mut self, gates: &Gates, lit: Lit) -> bool {
        self.starts.resize(gates.node_count(), UNKNOWN);
        let mut pending = vec![lit.node()];
        while let Some(&node) = pending.last() {
            let gate = gates.gate(node);
            if let Gate::And(a, b) = gate
                && let Some(operand) = [a.node(), b.node()].into_iter().find(|&node| self.starts[node] == UNKNOWN)
            {
                pending.push(operand);
                continue;
            }
            if self.starts[node] == UNKNOWN {
                self.starts[node] = self.results.len() as u32;
                for batch in 0..self.batches.len() {
                    self.results.push(match gate {
                        Gate::False => Lanes::NONE,
                        Gate::Input(input) => self.batches[batch].1[input],
                        Gate::And(a, b) => self.result(a, batch) & self.result(b, batch),
                    });
                }
            }
            pending.pop();
        }
        self.batches.iter().enumerate().any(|(batch, (used, _))| (self.result(lit, batch) & *used).any())
    }
}
