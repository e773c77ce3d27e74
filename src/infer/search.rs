//! Finds the best clauses of one language that exclude a round's CTIs and admit the evidence.
//!
//! The search goes in passes, each of which allows a lower merit than the last. To ask for many CTIs at once prunes
//! hard, so a long lemma that excludes them all is found before the countless short ones that exclude a few. If that runs
//! out of steps, the passes start again by cost alone. Work is counted in steps, so the result does not depend on the
//! machine.

use ahash::AHashMap;
use itertools::Itertools;

use super::descent::{Descent, Marks, union};
use super::evidence::Evidence;
use super::slice::Locality;
use super::standings::{Found, Standings};
use super::table::Block;
use super::template::{Row, Template};
use super::vocabulary::{Language, SortId, selections};
use crate::diagnostic::Result;
use crate::explore::Stop;

/// A clause that costs one more must exclude this many times as many CTIs to be as good.
const PRICE: f32 = 1.4;
const VARIABLE_COST: f32 = 0.5;
/// The CTIs of a round that are searched from.
const TARGETS: usize = 3;
/// A template with more bindings than this in the CTIs is passed over.
const MAX_BINDINGS: usize = 1 << 14;
/// Once there is a candidate, the search for a better one gets this share of the steps.
const POLISH_SHARE: u64 = 4;
/// The ceiling of the first pass. Each later pass adds one.
const FIRST_CEILING: f32 = 3.4;
/// A candidate is poor if one that excludes all the CTIs could cost this much and be as good.
const POOR: f32 = 6.0;
const HOPELESS: f32 = 8.5;
const LOWEST_MERIT: f32 = -1000.0;
/// A lemma that replaces two may cost this much.
const MAX_MERGED_COST: f32 = 6.5;

/// The CTIs of one round, at most 64.
pub struct Round {
    instance: usize,
    pub locality: Locality,
    block: Block,
    /// Those that no lemma excludes yet, one bit each.
    pub left: u64,
}

fn worth_of(ctis: usize) -> f32 {
    (ctis as f32).log(PRICE)
}

impl Round {
    pub fn new(instance: usize, locality: Locality, states: Vec<super::State>) -> Round {
        Round { instance, locality, left: !0 >> (64 - states.len()), block: Block::new(states) }
    }

    /// What it is worth to exclude all that are left.
    fn worth(&self) -> f32 {
        worth_of(self.left.count_ones() as usize)
    }

    /// Is there nothing, or only a long clause that excludes a few?
    pub fn is_hopeless(&self, rivals: &[Found]) -> bool {
        rivals.first().is_none_or(|best| best.cost > POOR && best.merit < self.worth() - HOPELESS)
    }

    /// `rivals` has the best first.
    pub fn is_poorly_served(&self, rivals: &[Found]) -> bool {
        rivals.first().is_none_or(|best| best.merit < self.worth() - POOR)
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

pub struct Searcher {
    language: Language,
    /// The variables of each template, the fewest first.
    selections: Vec<Vec<SortId>>,
    templates: Vec<Option<Template>>,
    steps: u64,
    /// It leaves the clauses that are dear for the CTIs that they exclude to another searcher.
    pub is_choosy: bool,
}

impl Searcher {
    /// A search gives up after `steps`.
    pub fn new(language: Language, steps: u64, evidence: &mut Evidence) -> Searcher {
        evidence.learn(&language);
        let all = language
            .families
            .iter()
            .flat_map(|family| selections(&family.variables, language.max_variables, &evidence.vocabulary));
        let selections = all.unique().sorted_by_key(Vec::len).collect_vec();
        Searcher { templates: selections.iter().map(|_| None).collect(), selections, language, steps, is_choosy: false }
    }

    pub fn language(&self) -> &Language {
        &self.language
    }

    /// The best few of the `rivals` and the clauses that exclude one of the first CTIs that are left, the best first; and
    /// whether the steps were enough. Rivals shorten the search, unless they are poor.
    pub fn exclude(
        &mut self,
        evidence: &mut Evidence,
        round: &mut Round,
        rivals: Vec<Found>,

        stop: &Stop,
    ) -> Result<(Vec<Found>, bool)> {
        let Language { max_literals, max_variables, max_cost, .. } = self.language;
        let max_cost = max_cost.min(3.0 * max_literals as f32 + VARIABLE_COST * max_variables as f32);
        let (most, polish) = (round.worth(), self.steps / POLISH_SHARE);
        let steps = if round.is_poorly_served(&rivals) { self.steps } else { polish };
        let mut standings = Standings::new(worth_of, LOWEST_MERIT, max_cost, polish);
        rivals.into_iter().for_each(|found| standings.admit(found));
        let left = (0..64).filter(|index| round.left >> index & 1 == 1);
        let (mut targets, mut marks) =
            (left.take(TARGETS).map(|index| Target::new(round, index)).collect_vec(), AHashMap::new());
        for is_by_merit in [true, false] {
            standings.handicap =
                std::array::from_fn(|ctis| if is_by_merit { most - worth_of(ctis.max(1)) } else { 0.0 });
            (standings.ceiling, standings.steps_left) = (FIRST_CEILING - 1.0, steps as i64);
            while standings.ceiling < max_cost + if self.is_choosy { 0.0 } else { standings.handicap[1] }
                && standings.steps_left > 0
                && standings.is_of_interest(most - standings.ceiling)
            {
                standings.ceiling += 1.0;
                for target in &mut targets {
                    let is_served =
                        |best: &Found| best.excluded & target.bit != 0 && most - best.merit <= standings.ceiling;
                    if !standings.found.first().is_some_and(is_served) {
                        self.search_from(target, evidence, round, &mut marks, &mut standings, stop)?;
                    }
                }
            }
            if self.is_choosy || standings.steps_left > 0 || !standings.found.is_empty() {
                break;
            }
        }
        Ok((standings.found, standings.steps_left > 0))
    }

    /// Clauses that exclude all of the first `required` CTIs, and some other.
    pub fn exclude_more(
        &mut self,
        evidence: &mut Evidence,
        round: &mut Round,
        required: usize,
        stop: &Stop,
    ) -> Result<Vec<Found>> {
        let worth = |count: usize| if count > required { (count - required) as f32 } else { f32::NEG_INFINITY };
        let mut standings =
            Standings::new(worth, 1.0 - MAX_MERGED_COST, MAX_MERGED_COST, self.steps / (8 * POLISH_SHARE));
        standings.required = !0 >> (64 - required);
        self.search_from(&mut Target::new(round, 0), evidence, round, &mut AHashMap::new(), &mut standings, stop)?;
        Ok(standings.found)
    }

    fn search_from(
        &mut self,
        target: &mut Target,
        evidence: &mut Evidence,
        round: &mut Round,
        marks: &mut AHashMap<usize, Marks>,
        standings: &mut Standings,
        stop: &Stop,
    ) -> Result<()> {
        for (index, sorts) in self.selections.iter().enumerate() {
            let reads = evidence.reader().slice_of_sorts(sorts);
            let cost = VARIABLE_COST * sorts.len() as f32 + round.locality.cost(reads);
            let mut view = evidence.view(round.instance, &mut round.block);
            // A clause that needs many variables needs several literals to tie them together.
            if standings.margin(round.left, cost + sorts.len().div_ceil(2).max(1) as f32) <= 0.0
                || standings.steps_left < 0
                || view.counts(sorts).into_iter().fold(1usize, usize::saturating_mul) > MAX_BINDINGS
            {
                continue;
            }
            let marks = marks.entry(index).or_insert_with(|| Marks::new(&mut view, sorts));
            let alive = marks.alive(round.left);
            if standings.margin(union(&alive), cost + 1.0) <= 0.0 {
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
            let (ctis, locality, room) =
                ((round.instance, &mut round.block), round.locality, self.language.max_literals);
            let (allowed, order, chosen) = Default::default();
            let mut descent =
                Descent { template, marks, evidence, ctis, locality, room, standings, allowed, order, chosen };
            rows.retain(|row| stop.check().is_ok() && descent.start(row, cost, &alive));
            stop.check()?;
        }
        Ok(())
    }
}
