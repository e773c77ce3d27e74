//! A set of whole states, numbered in the order in which they came.
//!
//! Unlike the seen-set it keeps the states themselves, so it suits jobs that are small or need them again.

use hashbrown::HashTable;
use xxhash_rust::xxh3::xxh3_64;

use crate::value::Value;

#[derive(Clone, Debug)]
pub struct StateSet {
    width: usize,
    values: Vec<Value>,
    numbers: HashTable<usize>,
}

#[inline]
pub fn hash(state: &[Value]) -> u64 {
    xxh3_64(bytemuck::cast_slice(state))
}

impl StateSet {
    /// For states of `width` variables.
    pub fn new(width: usize) -> StateSet {
        StateSet { width, values: Vec::new(), numbers: HashTable::new() }
    }

    pub fn len(&self) -> usize {
        self.numbers.len()
    }

    pub fn is_empty(&self) -> bool {
        self.numbers.is_empty()
    }

    pub fn get(&self, number: usize) -> &[Value] {
        &self.values[number * self.width..][..self.width]
    }

    pub fn iter(&self) -> impl Iterator<Item = &[Value]> {
        (0..self.len()).map(|number| self.get(number))
    }

    pub fn find(&self, state: &[Value]) -> Option<usize> {
        self.numbers.find(hash(state), |&number| self.get(number) == state).copied()
    }

    /// The state's number, and whether it is new.
    pub fn insert(&mut self, state: &[Value]) -> (usize, bool) {
        if let Some(number) = self.find(state) {
            return (number, false);
        }
        let (number, StateSet { width, values, numbers }) = (self.len(), self);
        values.extend_from_slice(state);
        numbers.insert_unique(hash(state), number, |&number| hash(&values[number * *width..][..*width]));
        (number, true)
    }

    pub fn clear(&mut self) {
        // Clearing costs as much as the table is large, and one line of a log may have made it huge.
        self.numbers.shrink_to(4 * self.len(), |&number| hash(&self.values[number * self.width..][..self.width]));
        self.numbers.clear();
        self.values.clear();
    }
}
