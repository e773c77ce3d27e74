//! The search for clauses within one template.
//!
//! A clause excludes a CTI if it has no literal of the CTI's row, and it admits the evidence if it has one of every
//! other row. That is a hitting set, found by branching on the row that is nearest to the CTI's. So long lemmas need no
//! enumeration of the short ones.

use ahash::AHashMap;
use smallvec::SmallVec;

use super::evidence::Evidence;
use super::slice::Locality;
use super::standings::Standings;
use super::table::{Binding, Block, BlockView};
use super::template::{Row, Template};
use super::vocabulary::{Clause, SortId};

/// About what it costs to test a clause on the evidence.
const REFUTATION_STEPS: i64 = 500;
/// Past this ceiling, a candidate is tested on the reserve at once.
const DEAR: f32 = 7.0;

/// For each binding of a template, a set of the round's CTIs.
#[derive(Default)]
pub struct Marks {
    bindings: Vec<Binding>,
    filled: Vec<u64>,
    /// Where each literal is not true.
    falsity: AHashMap<usize, Vec<u64>>,
}

impl Marks {
    pub fn new(view: &mut BlockView, sorts: &[SortId]) -> Marks {
        let mut marks = Marks::default();
        view.find_binding(sorts, |binding, states| {
            marks.bindings.push(binding.into());
            marks.filled.push(states[0]);
            None::<()>
        });
        marks
    }

    /// The bindings that exist in some of these CTIs, each with those in which it does.
    pub fn alive(&self, ctis: u64) -> Vec<(usize, u64)> {
        self.filled.iter().map(|filled| filled & ctis).enumerate().filter(|(_, ctis)| *ctis != 0).collect()
    }
}

/// The search from one row of the CTI.
pub struct Descent<'a> {
    pub template: &'a mut Template,
    pub marks: &'a mut Marks,
    pub evidence: &'a mut Evidence,
    pub ctis: (usize, &'a mut Block),
    pub locality: Locality,
    /// The most literals in a clause.
    pub room: usize,
    pub standings: &'a mut Standings,
    /// The literals that may still be chosen.
    pub allowed: Row,
    /// The rows, by their distance from the CTI's and their place.
    pub order: Vec<(u32, u32)>,
    pub chosen: SmallVec<[usize; 12]>,
}

fn common(row: &[u64], other: &[u64]) -> u32 {
    row.iter().zip(other).map(|(a, b)| (a & b).count_ones()).sum()
}

fn has(row: &[u64], literal: usize) -> bool {
    row[literal / 64] >> (literal % 64) & 1 == 1
}

/// Returns false if nothing is left.
fn intersect(row: &mut [u64], other: &[u64]) -> bool {
    row.iter_mut().zip(other).fold(0, |any, (word, other)| {
        *word &= other;
        any | *word
    }) != 0
}

pub fn union(alive: &[(usize, u64)]) -> u64 {
    alive.iter().fold(0, |all, (_, ctis)| all | ctis)
}

impl Descent<'_> {
    /// Returns false if the evidence has the same row, so that no clause of any size excludes it.
    pub fn start(&mut self, false_literals: &Row, cost: f32, alive: &[(usize, u64)]) -> bool {
        if self.standings.steps_left < 0 {
            return true;
        }
        let words = self.template.words();
        self.order.clear();
        for (index, row) in self.template.rows.chunks(words).enumerate() {
            match common(row, false_literals) {
                0 => return false,
                distance => self.order.push((distance, (index * words) as u32)),
            }
        }
        self.standings.steps_left -= (self.order.len() * (1 + words / 8)) as i64;
        self.order.sort_unstable();
        self.allowed.clone_from(false_literals);
        if !self.order.is_empty() || self.is_refuted(cost, union(alive)) {
            self.descend(cost, alive);
        }
        true
    }

    /// Some row is missed by the chosen literals: tries each literal that hits the nearest one. `alive` has the
    /// bindings in which some CTI makes all the chosen literals false.
    fn descend(&mut self, cost: f32, alive: &[(usize, u64)]) {
        let (excluded, words) = (union(alive), self.allowed.len());
        let rows = self.order.iter().map(|&(_, start)| &self.template.rows[start as usize..][..words]);
        let mut missed = rows.filter(|row| self.chosen.iter().all(|&literal| !has(row, literal)));
        let mut options = self.allowed.clone();
        missed.next().map(|nearest| intersect(&mut options, nearest));
        // The literals that hit all the missed rows, and so complete a candidate.
        let mut finals = options.clone();
        let steps = 2 + missed.take_while(|row| intersect(&mut finals, row)).count();
        self.standings.steps_left -= (steps * (1 + words / 8)) as i64;
        let is_last = self.chosen.len() + 1 == self.room;
        if is_last || self.standings.margin(excluded, cost + 2.0) <= 0.0 {
            options.clone_from(&finals);
        }
        let (mut tried, mut narrowed) = (SmallVec::<[usize; 32]>::new(), Vec::new());
        let mut known_rows = self.template.rows.len();
        let set_bits = |(word, &bits): (usize, &u64)| {
            let rests = std::iter::successors(Some(bits), |rest| Some(rest & rest.wrapping_sub(1)))
                .take_while(|&rest| rest != 0);
            rests.map(move |rest| word * 64 + rest.trailing_zeros() as usize)
        };
        for literal in options.iter().enumerate().flat_map(set_bits) {
            let predicate = &self.template.predicates[literal / 2];
            if self.standings.margin(excluded, cost + predicate.offer.cost) <= 0.0 || self.standings.steps_left < 0 {
                break;
            }
            let outside = self.locality.cost(predicate.reads);
            let cost = cost + predicate.offer.cost + predicate.offer.surcharge[literal % 2] + outside;
            for row in self.template.rows[known_rows..].chunks(words) {
                if self.chosen.iter().all(|&literal| !has(row, literal)) {
                    intersect(&mut finals, row);
                }
            }
            known_rows = self.template.rows.len();
            let is_final = has(&finals, literal);
            let least_cost = if is_final { cost } else { cost + 1.0 };
            if self.standings.margin(excluded, least_cost) <= 0.0 || is_last && !is_final {
                continue;
            }
            self.narrow(alive, literal, &mut narrowed);
            self.allowed[literal / 64] &= !(1 << (literal % 64));
            tried.push(literal);
            let still = union(&narrowed);
            if self.standings.margin(still, least_cost) > 0.0 {
                self.chosen.push(literal);
                if (!is_final || self.is_refuted(cost, still))
                    && !is_last
                    && self.standings.margin(still, cost + 1.0) > 0.0
                {
                    self.descend(cost, &narrowed);
                }
                self.chosen.pop();
            }
        }
        tried.into_iter().for_each(|literal| self.allowed[literal / 64] |= 1 << (literal % 64));
    }

    fn narrow(&mut self, alive: &[(usize, u64)], index: usize, narrowed: &mut Vec<(usize, u64)>) {
        let falsity = self.marks.falsity.entry(index).or_insert_with(|| {
            let literal = self.template.literal(index);
            let table = self.evidence.view(self.ctis.0, self.ctis.1).table(literal.shape);
            let mut falsity = self.marks.filled.clone();
            for (binding, ctis) in self.marks.bindings.iter().zip(falsity.chunks_mut(1)) {
                table.remove_true(&literal, binding, ctis);
            }
            self.standings.steps_left -= falsity.len() as i64;
            falsity
        });
        self.standings.steps_left -= 1 + alive.len() as i64 / 8;
        narrowed.clear();
        narrowed.extend(
            alive.iter().map(|&(binding, ctis)| (binding, ctis & falsity[binding])).filter(|(_, ctis)| *ctis != 0),
        );
    }

    /// Tests the chosen literals on all the evidence. A refutation adds a row; otherwise they are a candidate.
    fn is_refuted(&mut self, cost: f32, excluded: u64) -> bool {
        self.standings.steps_left -= REFUTATION_STEPS;
        let (clause, used) =
            Clause::new(&self.template.sorts, self.chosen.iter().map(|&index| self.template.literal(index)));
        let (mut refutation, cost) = (self.evidence.refute(&clause), cost + self.evidence.penalties.of(&clause));
        // A dear clause is often false, and a search that has come this far is too long to do again.
        let is_dear = self.standings.ceiling > DEAR && self.standings.margin(excluded, cost) > 0.0;
        if refutation.is_none() && is_dear && !self.evidence.confirms(&clause) {
            refutation = self.evidence.refute(&clause);
        }
        let Some(refutation) = refutation else {
            self.standings.offer(clause, cost, excluded);
            return false;
        };
        let start = self.template.rows.len();
        self.template.learn(self.evidence, &refutation, &used, self.order.len());
        self.standings.steps_left -= self.template.predicates.len() as i64;
        let entry = (common(&self.template.rows[start..], &self.allowed), start as u32);
        self.order.insert(self.order.partition_point(|other| *other < entry), entry);
        true
    }
}
