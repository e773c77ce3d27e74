//! Asks the evaluator about the conjuncts of the invariants that the circuit could not vouch for.
//!
//! A conjunct that does not ground then costs a lookup by the atoms that it reads, and the rest stay on the circuit.

use std::ops::Range;

use super::compile::Compiled;
use crate::eval::{Evaluator, Prepared};
use crate::model::ir::Env;
use crate::value::Value;

/// The most words of keys in one cache.
const CACHE_WORDS: usize = 1 << 15;

/// Remembers values by some atoms of a row, until another takes the place.
struct RowCache {
    /// The words that hold those atoms, and their bits.
    masks: Vec<(usize, u64)>,
    key: Vec<u64>,
    keys: Vec<u64>,
    values: Vec<Value>,
}

impl RowCache {
    fn new(atoms: impl IntoIterator<Item = Range<usize>>) -> RowCache {
        let mut masks: Vec<(usize, u64)> = Vec::new();
        for atom in atoms.into_iter().flatten() {
            match masks.last_mut() {
                Some((word, mask)) if *word == atom / 64 => *mask |= 1 << (atom % 64),
                _ => masks.push((atom / 64, 1 << (atom % 64))),
            }
        }
        RowCache { masks, key: Vec::new(), keys: Vec::new(), values: Vec::new() }
    }

    fn get(&mut self, row: &[u64], compute: impl FnOnce() -> Value) -> Value {
        let width = self.masks.len();
        if self.values.is_empty() {
            self.values = vec![Value::UNSET; (CACHE_WORDS / width.max(2)).next_power_of_two()];
            self.keys = vec![0; self.values.len() * width];
        }
        self.key.clear();
        self.key.extend(self.masks.iter().map(|&(word, mask)| row[word] & mask));
        let place = ahash::RandomState::with_seeds(1, 2, 3, 4).hash_one(&self.key) as usize & (self.values.len() - 1);
        let key = &mut self.keys[place * width..][..width];
        if self.values[place] == Value::UNSET || *key != self.key[..] {
            key.copy_from_slice(&self.key);
            self.values[place] = compute();
        }
        self.values[place]
    }
}

/// Makes the values of rows.
pub struct Decoder(Vec<RowCache>);

impl Decoder {
    pub fn new(compiled: &Compiled, variables: usize) -> Decoder {
        Decoder((0..variables).map(|variable| RowCache::new([compiled.layout.atoms_of(variable)])).collect())
    }

    pub fn value(&mut self, compiled: &Compiled, row: &[u64], variable: usize) -> Value {
        self.0[variable].get(row, || compiled.layout.decode_variable(row, variable))
    }
}

pub struct Auditor {
    /// By conjunct, once it has been doubted.
    tests: Vec<Option<(Prepared, RowCache)>>,
    state: Vec<Value>,
}

impl Auditor {
    pub fn new(compiled: &Compiled, variables: usize) -> Auditor {
        Auditor { tests: compiled.conjuncts.iter().map(|_| None).collect(), state: vec![Value::UNSET; variables] }
    }

    /// Does the conjunct at `index` plainly hold in a row that fits?
    pub fn passes(
        &mut self,
        compiled: &Compiled,
        index: usize,
        row: &[u64],
        evaluator: &mut Evaluator,
        decoder: &mut Decoder,
    ) -> bool {
        let conjunct = &compiled.conjuncts[index];
        let variables = &conjunct.uses.variables;
        let (test, cache) = self.tests[index].get_or_insert_with(|| {
            let atoms = variables.iter().map(|&variable| compiled.layout.atoms_of(variable));
            (evaluator.prepare(conjunct.expr, &Env::new()), RowCache::new(atoms))
        });
        let verdict = || {
            variables.iter().for_each(|&variable| self.state[variable] = decoder.value(compiled, row, variable));
            let order_uses = evaluator.order_uses();
            Value::bool(evaluator.test(*test, &self.state, &[]) == Ok(true) && evaluator.order_uses() == order_uses)
        };
        // An effect must happen once, in the evaluator's own check.
        !conjunct.uses.impure && cache.get(row, verdict) == Value::TRUE
    }
}
