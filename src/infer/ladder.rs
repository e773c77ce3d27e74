//! The languages to try, from the user's grammar up to the widest mined one.

use super::mine::{self, Reach, Survey};
use super::vocabulary::{Language, Vocabulary};

struct Rung {
    reach: Reach,
    max_variables: usize,
    max_literals: usize,
    max_cost: f32,
    /// For the search from one CTI.
    steps: u64,
}

const GRAMMAR_STEPS: u64 = 16 << 20;

const MINED: [Rung; 3] = [
    Rung {
        reach: Reach { weight: 0.75, paired: 4000, per_scope: 400, most: 8000 },
        max_variables: 5,
        max_literals: 6,
        max_cost: 8.2,
        steps: 24 << 20,
    },
    Rung {
        reach: Reach { weight: 0.95, paired: 40_000, per_scope: 800, most: 20_000 },
        max_variables: 5,
        max_literals: 6,
        max_cost: 9.5,
        steps: 64 << 20,
    },
    Rung {
        reach: Reach { weight: 1.3, paired: 200_000, per_scope: 2000, most: 60_000 },
        max_variables: 6,
        max_literals: 7,
        max_cost: 14.0,
        steps: 256 << 20,
    },
];

pub struct Ladder {
    grammar: Option<Language>,
    only_grammar: bool,
    /// The languages given out so far.
    pub climbed: usize,
}

impl Ladder {
    pub fn new(grammar: Option<Language>, only_grammar: bool) -> Ladder {
        Ladder { grammar, only_grammar, climbed: 0 }
    }

    /// The next language, and the steps that a search in it may take.
    pub fn climb(&mut self, survey: &Survey, vocabulary: &mut Vocabulary) -> Option<(Language, u64)> {
        let own = self.grammar.iter().flat_map(|grammar| [0, 1].map(|more| (grammar, more))).collect::<Vec<_>>();
        let next = if let Some(&(grammar, more)) = own.get(self.climbed) {
            (Language { max_literals: grammar.max_literals + more, ..grammar.clone() }, GRAMMAR_STEPS)
        } else {
            let rung = MINED.get(self.climbed - own.len()).filter(|_| !self.only_grammar)?;
            let mut language = Language {
                families: vec![mine::family(survey, vocabulary, rung.reach, rung.max_variables)],
                max_literals: rung.max_literals,
                max_variables: rung.max_variables,
                max_cost: rung.max_cost,
                mined: true,
            };
            // The user's predicates mix with the mined ones, and are preferred to all but the plainest.
            for family in self.grammar.iter().flat_map(|grammar| &grammar.families) {
                language.families[0].offers.extend(&family.offers);
                language.families.push(family.clone());
            }
            (language, rung.steps)
        };
        self.climbed += 1;
        Some(next)
    }
}
