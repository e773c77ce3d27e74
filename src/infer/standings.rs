//! The best clauses that a search has found so far, and so what is still worth looking for.
//!
//! A clause's *merit* grows with the CTIs that it excludes and falls with its cost. Adding a literal can only lower it.

use super::vocabulary::Clause;

/// The candidates that are kept, and how far behind the best they may be.
const RIVALS: usize = 4;
const SLACK: f32 = 1.0;

pub struct Found {
    pub clause: Clause,
    pub cost: f32,
    /// The CTIs that it is the first to exclude.
    pub excluded: u64,
    pub merit: f32,
}

pub struct Standings {
    /// The best first.
    pub found: Vec<Found>,
    /// The merit to beat.
    floor: f32,
    /// What excluding each number of CTIs is worth.
    worth: [f32; 65],
    /// A clause that misses one of these CTIs is worth nothing.
    pub required: u64,
    max_cost: f32,
    /// The present pass looks at the clauses whose cost and handicap add up to at most this.
    pub ceiling: f32,
    /// For each number of CTIs that a clause excludes.
    pub handicap: [f32; 65],
    pub steps_left: i64,
    /// The most steps that are left once there is a candidate.
    polish: i64,
}

impl Standings {
    pub fn new(worth: impl Fn(usize) -> f32, floor: f32, max_cost: f32, polish: u64) -> Standings {
        Standings {
            found: Vec::new(),
            floor,
            worth: std::array::from_fn(worth),
            required: 0,
            max_cost,
            ceiling: max_cost,
            handicap: [0.0; 65],
            steps_left: polish as i64,
            polish: polish as i64,
        }
    }

    pub fn is_of_interest(&self, merit: f32) -> bool {
        merit > self.floor
    }

    /// How much more a clause could cost and still be of interest.
    #[inline]
    pub fn margin(&self, excluded: u64, cost: f32) -> f32 {
        let count = if self.required & !excluded == 0 { excluded.count_ones() as usize } else { 0 };
        if cost > self.max_cost || cost + self.handicap[count] > self.ceiling {
            return f32::NEG_INFINITY;
        }
        self.worth[count] - cost - self.floor
    }

    pub fn offer(&mut self, clause: Clause, cost: f32, excluded: u64) {
        let margin = self.margin(excluded, cost);
        if margin > 0.0 {
            self.admit(Found { clause, cost, excluded, merit: self.floor + margin });
        }
    }

    pub fn admit(&mut self, found: Found) {
        let covers = |small: &Clause, large: &Clause| {
            let has = |literal: &_| large.literals.iter().any(|other| other.is_like(literal));
            small.literals.iter().all(has)
        };
        let Found { clause, merit, .. } = &found;
        if !self.found.iter().any(|known| known.merit >= *merit && covers(&known.clause, clause)) {
            self.found.retain(|known| known.merit >= *merit || !covers(clause, &known.clause));
            self.found.insert(self.found.partition_point(|known| known.merit >= *merit), found);
            self.found.truncate(RIVALS);
            self.floor = self.floor.max(self.found[0].merit - SLACK);
            self.found.retain(|known| known.merit >= self.floor);
            self.floor = self.found.get(RIVALS - 1).map_or(self.floor, |last| last.merit);
            self.steps_left = self.steps_left.min(self.polish);
        }
    }
}
