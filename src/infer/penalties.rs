//! What is added to the cost of a clause that has been tried, and did not work out.

use ahash::{AHashMap, AHashSet};
use itertools::Itertools;

use super::vocabulary::{Clause, ShapeId};

#[derive(Default)]
pub struct Penalties {
    /// By outline, or the search would come back with the same lemma, its variables swapped.
    costs: AHashMap<Vec<(ShapeId, bool)>, f32>,
    banned: AHashSet<Clause>,
}

fn outline(clause: &Clause) -> Vec<(ShapeId, bool)> {
    clause.literals.iter().map(|literal| (literal.shape, literal.positive)).sorted().collect()
}

impl Penalties {
    pub fn of(&self, clause: &Clause) -> f32 {
        if self.banned.contains(clause) { f32::INFINITY } else { *self.costs.get(&outline(clause)).unwrap_or(&0.0) }
    }

    pub fn add(&mut self, clause: &Clause, cost: f32) {
        *self.costs.entry(outline(clause)).or_default() += cost;
    }

    pub fn ban(&mut self, clause: Clause) {
        self.banned.insert(clause);
    }

    /// A lemma that one language could not support deserves another try in a wider one.
    pub fn ease(&mut self) {
        self.costs.values_mut().for_each(|cost| *cost /= 4.0);
    }
}
