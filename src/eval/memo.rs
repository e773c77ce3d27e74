//! A term's table of earlier results, keyed by the handles of its inputs.
//!
//! The table is direct-mapped and forgetful. It starts small and grows while it pays; where it does not pay, the term
//! runs without it for a long while and then tries again. A result never depends on any of this.

use crate::value::Value;

pub(super) const MAX_INPUTS: usize = 7;
const FIRST_BITS: u32 = 6;
/// Up to this size a table stays in the processor's cache, and grows without having to show a profit.
const CHEAP_BITS: u32 = 8;
/// A read from main memory, in the machine's units of work.
const MEMORY_COST: u64 = 48;
const MAX_BITS: u32 = 18;
/// Values that the tables of one machine may hold together.
pub(super) const BUDGET: usize = 12 << 20;

#[derive(Default)]
pub(super) struct Memo {
    /// Rows of the keys and then the result, which is `UNSET` in a free row.
    rows: Vec<Value>,
    bits: u32,
    hits: u32,
    misses: u32,
    /// The machine's work on those misses.
    work: u64,
    /// Evaluations left to run without the table.
    pub asleep: u32,
}

#[inline(always)]
pub(super) fn mix(hash: u64, key: Value) -> u64 {
    (hash.rotate_left(26) ^ u64::from(key.handle())).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

impl Memo {
    #[inline(always)]
    fn start(&self, hash: u64, width: usize) -> usize {
        ((hash >> 32) << self.bits >> 32) as usize * (width + 1)
    }

    #[inline(always)]
    pub fn get(&mut self, hash: u64, keys: &[Value]) -> Option<Value> {
        let start = self.start(hash, keys.len());
        let (&result, row) = self.rows.get(start..=start + keys.len())?.split_last()?;
        if result == Value::UNSET || row.iter().zip(keys).any(|(a, b)| a != b) {
            return None;
        }
        self.hits = self.hits.saturating_add(1);
        Some(result)
    }

    pub fn put(&mut self, hash: u64, keys: &[Value], result: Value, work: u64, budget: &mut usize) {
        self.misses += 1;
        self.work += work;
        if self.misses > 1 << self.bits {
            self.review(keys.len(), budget);
        }
        self.write(hash, keys, result);
    }

    fn write(&mut self, hash: u64, keys: &[Value], result: Value) {
        let start = self.start(hash, keys.len());
        if let Some(row) = self.rows.get_mut(start..=start + keys.len()) {
            row[..keys.len()].copy_from_slice(keys);
            row[keys.len()] = result;
        }
    }

    #[cold]
    fn review(&mut self, width: usize, budget: &mut usize) {
        let (hits, misses) = (u64::from(self.hits), u64::from(self.misses));
        let cost = self.work / misses;
        let lookup_cost = |bits: u32| 1 + width as u64 / 2 + (1 << bits.saturating_sub(CHEAP_BITS)).min(MEMORY_COST);
        let pays = hits * cost > hits * lookup_cost(0) + misses * (lookup_cost(0) + lookup_cost(self.bits));
        let bits = (self.bits + 2).clamp(FIRST_BITS, MAX_BITS);
        let size = (width + 1) << bits;
        // More room helps only where results are asked for again, and a larger table is slower to read.
        let is_promising = cost > 2 * lookup_cost(bits) && (pays || hits * 8 > misses || self.bits < 12);
        let grows = bits > self.bits && (bits <= CHEAP_BITS || (is_promising && size <= *budget));
        if !grows && !pays {
            self.asleep = self.misses.saturating_mul(64);
        } else if grows {
            let old = std::mem::replace(&mut self.rows, vec![Value::UNSET; size]);
            *budget = (*budget + old.len()).saturating_sub(size);
            self.bits = bits;
            for row in old.chunks_exact(width + 1).filter(|row| row[width] != Value::UNSET) {
                self.write(row[..width].iter().copied().fold(0, mix), &row[..width], row[width]);
            }
        }
        (self.hits, self.misses, self.work) = (0, 0, 0);
    }
}
