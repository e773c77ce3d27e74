//! Finds the best clause that excludes a given CTI and admits all the evidence.
//!
//! A *row* holds the literals of a template that are true in one state under one binding. A clause excludes the CTI if
//! it has no literal of the CTI's row, and it admits the evidence if it has one of every other row. That is a hitting
//! set, found by branching on the row that is nearest to the CTI's. Rows are fetched on demand: a template keeps
//! only those that have refuted one of its candidates, and they serve all later searches.
//!
//! The best clause excludes many of the round's other CTIs and is short. Adding a literal can only worsen both, which
//! bounds the search. Work is counted in steps, so the result does not depend on the machine.

use ahash::{AHashMap, AHashSet};
use itertools::Itertools;
use smallvec::SmallVec;

use super::evidence::Evidence;
use super::table::{Binding, Block, BlockView, each_binding};
use super::vocabulary::{Body, Clause, Language, Literal, SortId, Vocabulary, fill, hole, placements, selections};
use crate::diagnostic::Result;
use crate::explore::Stop;

/// A clause that costs one more must exclude this many times as many CTIs to be as good.
const PRICE: f32 = 1.5;
const VARIABLE_COST: f32 = 0.5;
/// The cheapest predicates of a template that are used.
const MAX_PREDICATES: usize = 4096;
/// A template with more bindings than this in the CTIs is passed over.
const MAX_BINDINGS: usize = 1 << 14;
/// Once there is a candidate, the search for a better one gets this share of the steps.
const POLISH_SHARE: u64 = 8;

type Row = Vec<u64>;

struct Template {
    sorts: Vec<SortId>,
    /// The cheapest first. In a row, bit `2 * i` is predicate `i` and the next bit is its negation.
    predicates: Vec<(Literal, f32)>,
    /// Rows of the evidence, one after another.
    rows: Vec<u64>,
}

impl Template {
    fn new(sorts: Vec<SortId>, language: &Language, vocabulary: &Vocabulary) -> Template {
        let counts = sorts.iter().counts();
        let has_room = |variables: &[SortId]| {
            counts.iter().all(|(sort, &count)| variables.iter().filter(|other| other == sort).count() >= count)
        };
        let families = language.families.iter().filter(|family| has_room(&family.variables));
        let offers = families.flat_map(|family| &family.offers).sorted_by(|a, b| a.cost.total_cmp(&b.cost));
        let placed = offers.unique_by(|offer| offer.shape).flat_map(|offer| {
            let literal = |args| Literal { shape: offer.shape, args, positive: true };
            let all = placements(&vocabulary.shape(offer.shape).holes, &sorts).into_iter().map(literal);
            all.unique_by(|literal| sides(literal, vocabulary).ok_or(literal.args.clone()))
                .map(|literal| (literal, offer.cost))
        });
        Template { predicates: placed.take(MAX_PREDICATES).collect(), sorts, rows: Vec::new() }
    }

    fn words(&self) -> usize {
        (2 * self.predicates.len()).div_ceil(64)
    }

    fn literal(&self, index: usize) -> Literal {
        Literal { positive: index.is_multiple_of(2), ..self.predicates[index / 2].0.clone() }
    }

    /// The literals that are true in a state. One that has a variable of `unbound` is vacuously so.
    fn row(&self, view: &mut BlockView, state: usize, binding: &[u32], unbound: &[u8]) -> Row {
        let mut row = vec![0; self.words()];
        for (index, (predicate, _)) in self.predicates.iter().enumerate() {
            let bits = match predicate.args.iter().any(|arg| unbound.contains(arg)) {
                true => 3,
                false => view.truth(predicate, binding, state).map_or(0, |truth| if truth { 1 } else { 2 }),
            };
            row[index / 32] |= bits << (index % 32 * 2);
        }
        row
    }

    /// For each binding in the one state of `view`, up to the order of like variables: the literals that are not true.
    fn false_literals(&self, view: &mut BlockView) -> Vec<Row> {
        self.predicates.iter().for_each(|(predicate, _)| drop(view.table(predicate.shape)));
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
}

/// The two sides of a plain equality, in order, so that `a = b` and `b = a` count once.
fn sides(literal: &Literal, vocabulary: &Vocabulary) -> Option<Vec<String>> {
    let Body::Atom(text) = &vocabulary.shape(literal.shape).body else { return None };
    let (left, right) = text.split_once(" = ").filter(|(left, right)| !left.contains(' ') && !right.contains(' '))?;
    Some(
        [left, right].into_iter().map(|side| fill(side, |index| hole(literal.args[index as usize]))).sorted().collect(),
    )
}

/// The CTIs of one round, at most 64.
pub struct Round {
    instance: usize,
    block: Block,
    /// Those that no lemma excludes yet, one bit each.
    pub left: u64,
    marks: AHashMap<usize, Marks>,
}

/// For each binding of a template, a set of the round's CTIs.
#[derive(Default)]
struct Marks {
    bindings: Vec<Binding>,
    filled: Vec<u64>,
    /// Where each literal is not true.
    falsity: AHashMap<usize, Vec<u64>>,
}

impl Round {
    pub fn new(instance: usize, states: Vec<super::State>) -> Round {
        Round { instance, left: !0 >> (64 - states.len()), block: Block::new(states), marks: AHashMap::new() }
    }
}

pub struct Found {
    pub clause: Clause,
    pub cost: f32,
    /// The CTIs that it is the first to exclude.
    pub excluded: u64,
}

fn merit(excluded: u64, cost: f32) -> f32 {
    excluded.count_ones() as f32 * PRICE.powf(-cost)
}

pub struct Searcher {
    language: Language,
    selections: Vec<Vec<SortId>>,
    templates: Vec<Option<Template>>,
    /// Clauses that failed although the evidence admits them.
    pub banned: AHashSet<Clause>,
    steps: u64,
}

impl Searcher {
    /// A search gives up after `steps`.
    pub fn new(language: Language, steps: u64, vocabulary: &Vocabulary) -> Searcher {
        let all = language
            .families
            .iter()
            .flat_map(|family| selections(&family.variables, language.max_variables, vocabulary));
        let selections = all.unique().collect_vec();
        Searcher {
            templates: selections.iter().map(|_| None).collect(),
            selections,
            language,
            banned: AHashSet::new(),
            steps,
        }
    }

    pub fn language(&self) -> &Language {
        &self.language
    }

    /// The best clause that excludes the CTI at `target`.
    pub fn exclude(
        &mut self,
        evidence: &mut Evidence,
        round: &mut Round,
        target: usize,
        stop: &Stop,
    ) -> Result<Option<Found>> {
        let least_cost =
            |&(index, size): &(usize, usize)| size as f32 + VARIABLE_COST * self.selections[index].len() as f32;
        let plan = (0..self.selections.len()).cartesian_product(1..=self.language.max_literals);
        let plan = plan.map(|step| (step, least_cost(&step))).sorted_by(|a, b| a.1.total_cmp(&b.1));
        let mut alone = Block::new(vec![round.block.states[target].clone()]);
        let mut open: AHashMap<usize, Vec<Row>> = AHashMap::new();
        let mut progress = Progress {
            best: None,
            merit: 0.0,
            steps_left: self.steps as i64,
            polish: (self.steps / POLISH_SHARE) as i64,
        };
        for ((index, size), cost) in plan {
            if merit(round.left, cost) <= progress.merit || progress.steps_left < 0 {
                break;
            }
            let sorts = &self.selections[index];
            let template = self.templates[index]
                .get_or_insert_with(|| Template::new(sorts.clone(), &self.language, &evidence.vocabulary));
            let mut view = evidence.view(round.instance, &mut round.block);
            let bindings = view.counts(sorts).into_iter().fold(1usize, usize::saturating_mul);
            if bindings > MAX_BINDINGS || template.predicates.is_empty() {
                continue;
            }
            let marks = round.marks.entry(index).or_insert_with(|| {
                let mut marks = Marks::default();
                view.find_binding(sorts, |binding, states| {
                    marks.bindings.push(binding.into());
                    marks.filled.push(states[0]);
                    None::<()>
                });
                marks
            });
            let rows = open
                .entry(index)
                .or_insert_with(|| template.false_literals(&mut evidence.view(round.instance, &mut alone)));
            let alive = marks.filled.iter().enumerate().map(|(binding, ctis)| (binding, ctis & round.left));
            let alive = alive.filter(|(_, ctis)| *ctis != 0).collect_vec();
            let mut descent = Descent {
                template,
                marks,
                evidence,
                banned: &self.banned,
                ctis: (round.instance, &mut round.block),
                progress: &mut progress,
                allowed: Vec::new(),
                order: Vec::new(),
                chosen: SmallVec::new(),
            };
            rows.retain(|row| stop.check().is_ok() && descent.start(row, size, &alive));
            stop.check()?;
        }
        Ok(progress.best)
    }
}

struct Progress {
    best: Option<Found>,
    merit: f32,
    steps_left: i64,
    polish: i64,
}

/// The search within one template, from one row of the CTI.
struct Descent<'a> {
    template: &'a mut Template,
    marks: &'a mut Marks,
    evidence: &'a mut Evidence,
    banned: &'a AHashSet<Clause>,
    ctis: (usize, &'a mut Block),
    progress: &'a mut Progress,
    /// The literals that may still be chosen.
    allowed: Row,
    /// The rows, by their distance from the CTI's and their place.
    order: Vec<(u32, u32)>,
    chosen: SmallVec<[usize; 12]>,
}

fn common(row: &[u64], other: &[u64]) -> u32 {
    row.iter().zip(other).map(|(a, b)| (a & b).count_ones()).sum()
}

fn first_bit(row: &[u64]) -> Option<usize> {
    row.iter().position(|&word| word != 0).map(|word| word * 64 + row[word].trailing_zeros() as usize)
}

impl Descent<'_> {
    /// Returns false if the evidence has the same row, so that no clause of any size excludes it.
    fn start(&mut self, false_literals: &Row, size: usize, alive: &[(usize, u64)]) -> bool {
        if self.progress.steps_left < 0 {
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
        self.progress.steps_left -= (self.order.len() * (1 + words / 8)) as i64;
        self.order.sort_unstable();
        self.allowed.clone_from(false_literals);
        self.descend(size, VARIABLE_COST * self.template.sorts.len() as f32, alive);
        true
    }

    /// The rows that no chosen literal hits, the nearest first.
    fn missed(&self) -> impl Iterator<Item = &[u64]> {
        let rows = self.order.iter().map(|&(_, start)| &self.template.rows[start as usize..][..self.allowed.len()]);
        rows.filter(|row| self.chosen.iter().all(|&literal| row[literal / 64] >> (literal % 64) & 1 == 0))
    }

    /// Tries the ways to add `room` more literals. `alive` has the bindings in which some CTI makes all chosen ones false.
    fn descend(&mut self, room: usize, cost: f32, alive: &[(usize, u64)]) {
        let excluded = alive.iter().fold(0, |all, (_, ctis)| all | ctis);
        if self.missed().next().is_none() && !self.try_chosen(cost, excluded) {
            return;
        }
        let mut options = self.allowed.clone();
        let mut steps = 1;
        for row in self.missed().take(if room == 1 { usize::MAX } else { 1 }) {
            steps += 1 + options.len() as i64 / 8;
            if options.iter_mut().zip(row).fold(0, |any, (option, bits)| {
                *option &= bits;
                any | *option
            }) == 0
            {
                break;
            }
        }
        self.progress.steps_left -= steps;
        let mut tried: SmallVec<[usize; 32]> = SmallVec::new();
        let mut narrowed = Vec::new();
        while let Some(literal) = first_bit(&options) {
            options[literal / 64] &= !(1 << (literal % 64));
            let cost = cost + self.template.predicates[literal / 2].1;
            // Shorter clauses have had their turn, so this one will use all its room.
            let least_cost = cost + (room - 1) as f32;
            if merit(excluded, least_cost) <= self.progress.merit || self.progress.steps_left < 0 {
                break;
            }
            self.narrow(alive, literal, &mut narrowed);
            let still = narrowed.iter().fold(0, |all, (_, ctis)| all | ctis);
            self.allowed[literal / 64] &= !(1 << (literal % 64));
            tried.push(literal);
            if merit(still, least_cost) > self.progress.merit {
                self.chosen.push(literal);
                if room > 1 {
                    self.descend(room - 1, cost, &narrowed);
                } else if self.try_chosen(cost, still) {
                    let newest = &self.template.rows[self.template.rows.len() - options.len()..];
                    options.iter_mut().zip(newest).for_each(|(option, bits)| *option &= bits);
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
            self.progress.steps_left -= falsity.len() as i64;
            falsity
        });
        self.progress.steps_left -= 1 + alive.len() as i64 / 8;
        narrowed.clear();
        narrowed.extend(
            alive.iter().map(|&(binding, ctis)| (binding, ctis & falsity[binding])).filter(|(_, ctis)| *ctis != 0),
        );
    }

    /// Tests the chosen literals on all the evidence. Returns true if it refutes them, which adds a row.
    fn try_chosen(&mut self, cost: f32, excluded: u64) -> bool {
        let (clause, used) =
            Clause::new(&self.template.sorts, self.chosen.iter().map(|&index| self.template.literal(index)));
        let Some(refutation) = self.evidence.refute(&clause) else {
            if merit(excluded, cost) > self.progress.merit && !self.banned.contains(&clause) {
                self.progress.merit = merit(excluded, cost);
                self.progress.best = Some(Found { clause, cost, excluded });
                self.progress.steps_left = self.progress.steps_left.min(self.progress.polish);
            }
            return false;
        };
        let mut view = self.evidence.block_of(&refutation);
        let mut binding = Binding::from_elem(0, self.template.sorts.len());
        let mut unbound = Vec::new();
        for (variable, &sort) in self.template.sorts.iter().enumerate() {
            match (used.iter().position(|&old| old as usize == variable), view.slots_in(sort, refutation.state)) {
                (Some(new), _) => binding[variable] = refutation.binding[new],
                (None, 0) => unbound.push(variable as u8),
                (None, slots) => binding[variable] = ((self.order.len() + variable) % slots) as u32,
            }
        }
        let row = self.template.row(&mut view, refutation.state, &binding, &unbound);
        let entry = (common(&row, &self.allowed), self.template.rows.len() as u32);
        self.order.insert(self.order.partition_point(|other| *other < entry), entry);
        self.template.rows.extend(row);
        true
    }
}
