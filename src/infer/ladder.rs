//! The languages to try, from the user's grammar up to the widest mined one.
//!
//! A mined language over the whole state has room only for light predicates and short lemmas. So beside it, each node
//! of the proof graph has two *local* languages, mined from the few variables that it touches. The plain one is
//! searched first. The rich one has heavy quantified predicates, and is searched only if the others have little to offer.

use ahash::AHashMap;

use super::evidence::Evidence;
use super::mine::{self, Reach, Survey};
use super::search::{Round, Searcher};
use super::slice::Slice;
use super::standings::Found;
use super::vocabulary::{Language, Vocabulary};
use crate::diagnostic::Result;
use crate::explore::Stop;

struct Rung {
    reach: Reach,
    max_variables: usize,
    max_literals: usize,
    max_cost: f32,
    /// For the search from one CTI.
    steps: u64,
}

impl Rung {
    fn language(&self, survey: &Survey, vocabulary: &mut Vocabulary) -> Language {
        Language {
            families: vec![mine::family(survey, vocabulary, self.reach, self.max_variables)],
            max_literals: self.max_literals,
            max_variables: self.max_variables,
            max_cost: self.max_cost,
            mined: true,
        }
    }
}

const GRAMMAR_STEPS: u64 = 16 << 20;

const MINED: [Rung; 3] = [
    Rung {
        reach: Reach { weight: 0.75, quantifies: true, paired: 4000, per_scope: 400, most: 8000 },
        max_variables: 5,
        max_literals: 6,
        max_cost: 8.2,
        steps: 24 << 20,
    },
    Rung {
        reach: Reach { weight: 0.95, quantifies: true, paired: 40_000, per_scope: 800, most: 20_000 },
        max_variables: 5,
        max_literals: 6,
        max_cost: 9.5,
        steps: 64 << 20,
    },
    Rung {
        reach: Reach { weight: 1.3, quantifies: true, paired: 200_000, per_scope: 2000, most: 60_000 },
        max_variables: 6,
        max_literals: 7,
        max_cost: 14.0,
        steps: 256 << 20,
    },
];

const PLAIN: Rung = Rung {
    reach: Reach { weight: 0.7, quantifies: false, paired: 0, per_scope: 400, most: 8000 },
    max_variables: 4,
    max_literals: 7,
    max_cost: 9.5,
    steps: 24 << 20,
};

const RICH: Rung = Rung {
    reach: Reach { weight: 0.95, quantifies: true, paired: 40_000, per_scope: 800, most: 20_000 },
    max_variables: 4,
    max_literals: 5,
    max_cost: 9.5,
    steps: 48 << 20,
};

/// How much dearer a plain local lemma may be than another, and still be preferred.
const LOCAL_BONUS: f32 = 1.0;

pub struct Ladder {
    survey: Survey,
    grammar: Option<Language>,
    only_grammar: bool,
    /// The languages over the whole state that have been reached.
    pub climbed: usize,
    /// For the last of them.
    pub searcher: Option<Searcher>,
    /// By slice, and by whether the language is the rich one.
    local: AHashMap<(Slice, bool), Searcher>,
}

impl Ladder {
    pub fn new(survey: Survey, grammar: Option<Language>, only_grammar: bool) -> Ladder {
        Ladder { survey, grammar, only_grammar, climbed: 0, searcher: None, local: AHashMap::new() }
    }

    /// Moves on to the next language, if there is one.
    pub fn climb(&mut self, evidence: &mut Evidence) -> Option<&Language> {
        let own = self.grammar.iter().flat_map(|grammar| [0, 1].map(|more| (grammar, more))).collect::<Vec<_>>();
        let (language, steps) = if let Some(&(grammar, more)) = own.get(self.climbed) {
            (Language { max_literals: grammar.max_literals + more, ..grammar.clone() }, GRAMMAR_STEPS)
        } else {
            let rung = MINED.get(self.climbed - own.len()).filter(|_| !self.only_grammar)?;
            let mut language = rung.language(&self.survey, &mut evidence.vocabulary);
            // The user's predicates mix with the mined ones, and are preferred to all but the plainest.
            for family in self.grammar.iter().flat_map(|grammar| &grammar.families) {
                language.families[0].offers.extend(&family.offers);
                language.families.push(family.clone());
            }
            (language, rung.steps)
        };
        self.climbed += 1;
        evidence.take_back_concessions();
        // They remember the concessions.
        self.local.clear();
        Some(self.searcher.insert(Searcher::new(language, steps, evidence)).language())
    }

    fn local(&mut self, slice: Slice, is_rich: bool, evidence: &mut Evidence) -> &mut Searcher {
        self.local.entry((slice, is_rich)).or_insert_with(|| {
            let rung = if is_rich { &RICH } else { &PLAIN };
            let language = rung.language(&self.survey.narrowed(slice), &mut evidence.vocabulary);
            let mut searcher = Searcher::new(language, rung.steps * self.climbed as u64, evidence);
            searcher.is_choosy = true;
            searcher
        })
    }

    /// The best few clauses against the CTIs that are left, the best first; and whether the search of the language over
    /// the whole state was complete.
    pub fn exclude(&mut self, evidence: &mut Evidence, round: &mut Round, stop: &Stop) -> Result<(Vec<Found>, bool)> {
        let is_mined = self.searcher.as_ref().is_some_and(|searcher| searcher.language().mined);
        let (slice, mut rivals) = (round.locality.slice, Vec::new());
        if is_mined {
            (rivals, _) = self.local(slice, false, evidence).exclude(evidence, round, rivals, stop)?;
            rivals.iter_mut().for_each(|found| found.merit += LOCAL_BONUS);
        }
        let Some(searcher) = &mut self.searcher else { return Ok((rivals, true)) };
        let (mut rivals, is_complete) = searcher.exclude(evidence, round, rivals, stop)?;
        if is_mined && round.is_poorly_served(&rivals) {
            (rivals, _) = self.local(slice, true, evidence).exclude(evidence, round, rivals, stop)?;
        }
        Ok((rivals, is_complete))
    }
}
