//! Some `\A` variables, and every predicate of a language over them.
//!
//! A *row* holds the literals that are true in one state under one binding of the variables. A template keeps only the
//! rows of the evidence that have refuted one of its candidates, and they serve all later searches.

use itertools::Itertools;

use super::evidence::{Evidence, Refutation};
use super::slice::{Slice, slice_of};
use super::table::{Binding, BlockView, each_binding};
use super::vocabulary::{Body, Language, Literal, Offer, SortId, Vocabulary, fill, hole, placements};

/// The cheapest predicates of a template that are used.
const MAX_PREDICATES: usize = 6000;

pub type Row = Vec<u64>;

pub struct Predicate {
    pub literal: Literal,
    pub offer: Offer,
    pub reads: Slice,
}

pub struct Template {
    pub sorts: Vec<SortId>,
    /// The cheapest first. In a row, bit `2 * i` is predicate `i` and the next bit is its negation.
    pub predicates: Vec<Predicate>,
    /// Rows of the evidence, one after another.
    pub rows: Vec<u64>,
}

impl Template {
    pub fn new(sorts: Vec<SortId>, language: &Language, evidence: &Evidence) -> Template {
        let vocabulary = &evidence.vocabulary;
        let counts = sorts.iter().counts();
        let has_room = |variables: &[SortId]| {
            counts.iter().all(|(sort, &count)| variables.iter().filter(|other| other == sort).count() >= count)
        };
        let families = language.families.iter().filter(|family| has_room(&family.variables));
        let offers = families.flat_map(|family| &family.offers).sorted_by(|a, b| a.cost.total_cmp(&b.cost));
        let placed = offers.unique_by(|offer| offer.shape).flat_map(|offer| {
            let reads = slice_of(&evidence.reader().reads_of_shape(offer.shape, vocabulary));
            let literal = |args| Literal { shape: offer.shape, args, positive: true };
            let all = placements(&vocabulary.shape(offer.shape).holes, &sorts).into_iter().map(literal);
            all.unique_by(|literal| sides(literal, vocabulary).ok_or(literal.args.clone()))
                .map(move |literal| Predicate { literal, offer: *offer, reads })
        });
        Template { predicates: placed.take(MAX_PREDICATES).collect(), sorts, rows: Vec::new() }
    }

    pub fn words(&self) -> usize {
        (2 * self.predicates.len()).div_ceil(64)
    }

    pub fn literal(&self, index: usize) -> Literal {
        Literal { positive: index.is_multiple_of(2), ..self.predicates[index / 2].literal.clone() }
    }

    /// The literals that are true in a state. One that has a variable of `unbound` is vacuously so.
    fn row(&self, view: &mut BlockView, state: usize, binding: &[u32], unbound: &[u8]) -> Row {
        let mut row = vec![0; self.words()];
        for (index, Predicate { literal, .. }) in self.predicates.iter().enumerate() {
            let bits = match literal.args.iter().any(|arg| unbound.contains(arg)) {
                true => 3,
                false => view.truth(literal, binding, state).map_or(0, |truth| if truth { 1 } else { 2 }),
            };
            row[index / 32] |= bits << (index % 32 * 2);
        }
        row
    }

    /// For each binding in the one state of `view`, up to the order of like variables: the literals that are not true.
    pub fn false_literals(&self, view: &mut BlockView) -> Vec<Row> {
        self.predicates.iter().for_each(|predicate| view.prepare(predicate.literal.shape));
        let mut rows = Vec::new();
        each_binding(&view.counts(&self.sorts), |binding| {
            if self.sorts.iter().zip(binding).is_sorted() {
                let mut row: Row = self.row(view, 0, binding, &[]).iter().map(|word| !word).collect();
                row[self.words() - 1] &= !0 >> (self.words() * 64 - 2 * self.predicates.len());
                rows.push(row);
            }
        });
        rows.into_iter().unique().collect()
    }

    /// Keeps the row in which `refutation` falsifies a clause over the variables `used`. `variety` picks the slots of
    /// the others.
    pub fn learn(&mut self, evidence: &mut Evidence, refutation: &Refutation, used: &[u8], variety: usize) {
        let mut view = evidence.block_of(refutation);
        let (mut binding, mut unbound) = (Binding::from_elem(0, self.sorts.len()), Vec::new());
        for (variable, &sort) in self.sorts.iter().enumerate() {
            match (used.iter().position(|&old| old as usize == variable), view.slots_in(sort, refutation.state)) {
                (Some(new), _) => binding[variable] = refutation.binding[new],
                (None, 0) => unbound.push(variable as u8),
                (None, slots) => binding[variable] = ((variety + variable) % slots) as u32,
            }
        }
        let row = self.row(&mut view, refutation.state, &binding, &unbound);
        self.rows.extend(row);
    }
}

/// The two sides of a plain equality, in order, so that `a = b` and `b = a` count once.
fn sides(literal: &Literal, vocabulary: &Vocabulary) -> Option<Vec<String>> {
    let Body::Atom(text) = &vocabulary.shape(literal.shape).body else { return None };
    let (left, right) = text.split_once(" = ").filter(|(left, right)| !left.contains(' ') && !right.contains(' '))?;
    Some(
        [left, right].into_iter().map(|side| fill(side, |index| hole(literal.args[index as usize]))).sorted().collect(),
    )
}
