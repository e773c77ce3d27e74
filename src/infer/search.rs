//! Finds the best clauses that exclude a round's CTIs and admit all the evidence.
//!
//! A clause excludes a CTI if it has no literal of the CTI's row, and it admits the evidence if it has one of every
//! other row. That is a hitting set, found by branching on the row that is nearest to the CTI's. So long lemmas need no
//! enumeration of the short ones.
//!
//! A clause's *merit* grows with the CTIs that it excludes and falls with its cost. Adding a literal can only lower it,
//! so the cheap clauses are searched first, and the best of them prunes the search among the dearer. Work is counted
//! in steps, so the result does not depend on the machine.

use ahash::AHashMap;
use itertools::Itertools;
use smallvec::SmallVec;

use super::evidence::Evidence;
use super::slice::Slice;
use super::table::{Binding, Block, BlockView};
use super::template::{Row, Template};
use super::vocabulary::{Clause, Language, SortId, Vocabulary, selections};
use crate::diagnostic::Result;
use crate::explore::Stop;

/// A clause that costs one more must exclude this many times as many CTIs to be as good.
const PRICE: f32 = 1.4;
const VARIABLE_COST: f32 = 0.5;
/// What a literal adds by reading a state variable that the node does not depend on.
const OUTSIDE_COST: f32 = 0.15;
/// The CTIs of a round that are searched from.
const TARGETS: usize = 3;
/// The candidates that are kept, and how far behind the best they may be.
const RIVALS: usize = 4;
const SLACK: f32 = 1.0;
/// A template with more bindings than this in the CTIs is passed over.
const MAX_BINDINGS: usize = 1 << 14;
/// Once there is a candidate, the search for a better one gets this share of the steps.
const POLISH_SHARE: u64 = 4;
/// The cost that the first pass of a search goes up to. Each later pass adds one.
const FIRST_CEILING: f32 = 3.4;
const LOWEST_MERIT: f32 = -1000.0;
/// About what it costs to test a clause on the evidence.
const REFUTATION_STEPS: i64 = 500;

/// A lemma that replaces two may cost this much.
const MAX_MERGED_COST: f32 = 6.5;

/// The CTIs of one round, at most 64.
pub struct Round {
    instance: usize,
    slice: Slice,
    block: Block,
    /// Those that no lemma excludes yet, one bit each.
    pub left: u64,
    /// The last search ran out of steps.
    pub gave_up: bool,
    marks: AHashMap<usize, Marks>,
}

impl Round {
    pub fn new(instance: usize, slice: Slice, states: Vec<super::State>) -> Round {
        Round {
            instance,
            slice,
            gave_up: false,
            left: !0 >> (64 - states.len()),
            block: Block::new(states),
            marks: AHashMap::new(),
        }
    }
}

/// For each binding of a template, a set of the round's CTIs.
#[derive(Default)]
struct Marks {
    bindings: Vec<Binding>,
    filled: Vec<u64>,
    /// Where each literal is not true.
    falsity: AHashMap<usize, Vec<u64>>,
}

impl Marks {
    fn new(view: &mut BlockView, sorts: &[SortId]) -> Marks {
        let mut marks = Marks::default();
        view.find_binding(sorts, |binding, states| {
            marks.bindings.push(binding.into());
            marks.filled.push(states[0]);
            None::<()>
        });
        marks
    }
}

/// A CTI that is searched from.
struct Target {
    bit: u64,
    alone: Block,
    /// For each template, the rows that a clause may yet exclude.
    rows: AHashMap<usize, Vec<Row>>,
}

impl Target {
    fn new(round: &Round, index: usize) -> Target {
        Target { bit: 1 << index, alone: Block::new(vec![round.block.states[index].clone()]), rows: AHashMap::new() }
    }
}

pub struct Found {
    pub clause: Clause,
    pub cost: f32,
    /// The CTIs that it is the first to exclude.
    pub excluded: u64,
    pub merit: f32,
}

struct Progress {
    /// The best first.
    found: Vec<Found>,
    /// The merit to beat.
    floor: f32,
    /// What excluding each number of CTIs is worth.
    worth: [f32; 65],
    /// A clause that misses one of these CTIs is worth nothing.
    required: u64,
    max_cost: f32,
    steps_left: i64,
    polish: i64,
}

impl Progress {
    /// How much more a clause could cost and still be of interest.
    fn margin(&self, excluded: u64, cost: f32) -> f32 {
        if cost > self.max_cost {
            return f32::NEG_INFINITY;
        }
        self.worth[if self.required & !excluded == 0 { excluded.count_ones() as usize } else { 0 }] - cost - self.floor
    }

    fn offer(&mut self, clause: Clause, cost: f32, excluded: u64) {
        let margin = self.margin(excluded, cost);
        let covers = |small: &Clause, large: &Clause| {
            let has = |literal: &_| large.literals.iter().any(|other| other.is_like(literal));
            small.literals.iter().all(has)
        };
        let merit = self.floor + margin;
        if margin > 0.0 && !self.found.iter().any(|known| known.merit >= merit && covers(&known.clause, &clause)) {
            self.found.retain(|known| known.merit >= merit || !covers(&clause, &known.clause));
            self.found.insert(
                self.found.partition_point(|known| known.merit >= merit),
                Found { clause, cost, excluded, merit },
            );
            self.found.truncate(RIVALS);
            self.floor = self.floor.max(self.found[0].merit - SLACK);
            self.found.retain(|known| known.merit >= self.floor);
            self.floor = self.found.get(RIVALS - 1).map_or(self.floor, |last| last.merit);
            self.steps_left = self.steps_left.min(self.polish);
        }
    }
}

pub struct Searcher {
    language: Language,
    /// The variables of each template, the fewest first.
    selections: Vec<Vec<SortId>>,
    templates: Vec<Option<Template>>,
    steps: u64,
}

impl Searcher {
    /// A search gives up after `steps`.
    pub fn new(language: Language, steps: u64, vocabulary: &Vocabulary) -> Searcher {
        let all = language
            .families
            .iter()
            .flat_map(|family| selections(&family.variables, language.max_variables, vocabulary));
        let selections = all.unique().sorted_by_key(Vec::len).collect_vec();
        Searcher { templates: selections.iter().map(|_| None).collect(), selections, language, steps }
    }

    pub fn language(&self) -> &Language {
        &self.language
    }

    /// The best few clauses that exclude one of the first CTIs that are left, the best first.
    pub fn exclude(&mut self, evidence: &mut Evidence, round: &mut Round, stop: &Stop) -> Result<Vec<Found>> {
        let worth = std::array::from_fn(|count| (count as f32).log(PRICE));
        let (steps_left, polish) = (self.steps as i64, (self.steps / POLISH_SHARE) as i64);
        let mut progress = Progress {
            found: Vec::new(),
            floor: LOWEST_MERIT,
            worth,
            required: 0,
            max_cost: self.language.max_cost,
            steps_left,
            polish,
        };

        let mut targets = (0..64)
            .filter(|index| round.left >> index & 1 == 1)
            .take(TARGETS)
            .map(|index| Target::new(round, index))
            .collect_vec();
        let dearest = 3.0 * self.language.max_literals as f32 + VARIABLE_COST * self.language.max_variables as f32;
        let dearest = dearest.min(self.language.max_cost);
        progress.max_cost = FIRST_CEILING - 1.0;
        while progress.max_cost < dearest
            && progress.steps_left > 0
            && progress.margin(round.left, progress.max_cost) > 0.0
        {
            progress.max_cost = dearest.min(progress.max_cost + 1.0);
            for target in &mut targets {
                if progress.found.first().is_none_or(|best| best.excluded & target.bit == 0) {
                    self.search_from(target, evidence, round, &mut progress, stop)?;
                }
            }
        }
        round.gave_up = progress.steps_left <= 0;
        Ok(progress.found)
    }

    /// Clauses that exclude all of the first `required` CTIs, and some other.
    pub fn exclude_more(
        &mut self,
        evidence: &mut Evidence,
        round: &mut Round,
        required: usize,
        stop: &Stop,
    ) -> Result<Vec<Found>> {
        let worth =
            std::array::from_fn(|count| if count > required { (count - required) as f32 } else { f32::NEG_INFINITY });
        let steps = (self.steps / (8 * POLISH_SHARE)) as i64;
        let (floor, required) = (1.0 - MAX_MERGED_COST, !0 >> (64 - required));
        let mut progress = Progress {
            found: Vec::new(),
            floor,
            worth,
            required,
            max_cost: MAX_MERGED_COST,
            steps_left: steps,
            polish: steps,
        };
        self.search_from(&mut Target::new(round, 0), evidence, round, &mut progress, stop)?;
        Ok(progress.found)
    }

    fn search_from(
        &mut self,
        target: &mut Target,
        evidence: &mut Evidence,
        round: &mut Round,
        progress: &mut Progress,
        stop: &Stop,
    ) -> Result<()> {
        for (index, sorts) in self.selections.iter().enumerate() {
            let is_outside = evidence.reader().slice_of_sorts(sorts) & !round.slice != 0;
            let cost = VARIABLE_COST * sorts.len() as f32 + if is_outside { OUTSIDE_COST } else { 0.0 };
            let mut view = evidence.view(round.instance, &mut round.block);
            // A clause that needs many variables needs several literals to tie them together.
            if progress.margin(round.left, cost + sorts.len().div_ceil(2).max(1) as f32) <= 0.0
                || progress.steps_left < 0
                || view.counts(sorts).into_iter().fold(1usize, usize::saturating_mul) > MAX_BINDINGS
            {
                continue;
            }
            let marks = round.marks.entry(index).or_insert_with(|| Marks::new(&mut view, sorts));
            let alive = marks.filled.iter().enumerate().map(|(binding, ctis)| (binding, ctis & round.left));
            let alive = alive.filter(|(_, ctis)| *ctis != 0).collect_vec();
            if progress.margin(union(&alive), cost + 1.0) <= 0.0 {
                continue;
            }
            let template =
                self.templates[index].get_or_insert_with(|| Template::new(sorts.clone(), &self.language, evidence));
            if template.predicates.is_empty() {
                continue;
            }
            let rows = target
                .rows
                .entry(index)
                .or_insert_with(|| template.false_literals(&mut evidence.view(round.instance, &mut target.alone)));
            let (ctis, slice, room) = ((round.instance, &mut round.block), round.slice, self.language.max_literals);
            let (allowed, order, chosen) = Default::default();
            let mut descent =
                Descent { template, marks, evidence, ctis, slice, room, progress, allowed, order, chosen };
            rows.retain(|row| stop.check().is_ok() && descent.start(row, cost, &alive));
            stop.check()?;
        }
        Ok(())
    }
}

/// The search within one template, from one row of the CTI.
struct Descent<'a> {
    template: &'a mut Template,
    marks: &'a mut Marks,
    evidence: &'a mut Evidence,
    ctis: (usize, &'a mut Block),
    slice: Slice,
    /// The most literals in a clause.
    room: usize,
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

fn union(alive: &[(usize, u64)]) -> u64 {
    alive.iter().fold(0, |all, (_, ctis)| all | ctis)
}

impl Descent<'_> {
    /// Returns false if the evidence has the same row, so that no clause of any size excludes it.
    fn start(&mut self, false_literals: &Row, cost: f32, alive: &[(usize, u64)]) -> bool {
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
        self.progress.steps_left -= (steps * (1 + words / 8)) as i64;
        let is_last = self.chosen.len() + 1 == self.room;
        if is_last || self.progress.margin(excluded, cost + 2.0) <= 0.0 {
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
            if self.progress.margin(excluded, cost + predicate.offer.cost) <= 0.0 || self.progress.steps_left < 0 {
                break;
            }
            let outside = if predicate.reads & !self.slice == 0 { 0.0 } else { OUTSIDE_COST };
            let cost = cost + predicate.offer.cost + predicate.offer.surcharge[literal % 2] + outside;
            for row in self.template.rows[known_rows..].chunks(words) {
                if self.chosen.iter().all(|&literal| !has(row, literal)) {
                    intersect(&mut finals, row);
                }
            }
            known_rows = self.template.rows.len();
            let is_final = has(&finals, literal);
            let least_cost = if is_final { cost } else { cost + 1.0 };
            if self.progress.margin(excluded, least_cost) <= 0.0 || is_last && !is_final {
                continue;
            }
            self.narrow(alive, literal, &mut narrowed);
            self.allowed[literal / 64] &= !(1 << (literal % 64));
            tried.push(literal);
            let still = union(&narrowed);
            if self.progress.margin(still, least_cost) > 0.0 {
                self.chosen.push(literal);
                if (!is_final || self.is_refuted(cost, still))
                    && !is_last
                    && self.progress.margin(still, cost + 1.0) > 0.0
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
            self.progress.steps_left -= falsity.len() as i64;
            falsity
        });
        self.progress.steps_left -= 1 + alive.len() as i64 / 8;
        narrowed.clear();
        narrowed.extend(
            alive.iter().map(|&(binding, ctis)| (binding, ctis & falsity[binding])).filter(|(_, ctis)| *ctis != 0),
        );
    }

    /// Tests the chosen literals on all the evidence. A refutation adds a row; otherwise they are a candidate.
    fn is_refuted(&mut self, cost: f32, excluded: u64) -> bool {
        self.progress.steps_left -= REFUTATION_STEPS;
        let (clause, used) =
            Clause::new(&self.template.sorts, self.chosen.iter().map(|&index| self.template.literal(index)));
        let Some(refutation) = self.evidence.refute(&clause) else {
            let cost = cost + self.evidence.penalties.get(&clause).unwrap_or(&0.0);
            self.progress.offer(clause, cost, excluded);
            return false;
        };
        let start = self.template.rows.len();
        self.template.learn(self.evidence, &refutation, &used, self.order.len());
        self.progress.steps_left -= self.template.predicates.len() as i64;
        let entry = (common(&self.template.rows[start..], &self.allowed), start as u32);
        self.order.insert(self.order.partition_point(|other| *other < entry), entry);
        true
    }
}
