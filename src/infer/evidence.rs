//! The states that every lemma must admit, on each instance.
//!
//! Most are reachable. The others are *conceded*: successors of a state that no candidate of the current language
//! excludes, so that any inductive invariant in that language holds in them too. A wider language takes them back.

use ahash::{AHashMap, AHashSet};

use super::State;
use super::table::{Binding, Block, BlockView, Reader};
use super::vocabulary::{Body, Clause, Language, ShapeId, Vocabulary};
use crate::model::Model;

/// Most candidates fail in the first block, so it is small.
const FIRST_BLOCK: usize = 256;
const LARGEST_BLOCK: usize = 4096;
/// The newest block of conceded states is computed again whenever it grows, up to this size.
const OPEN_BLOCK: usize = 256;
/// Past this many words in all, tables are dropped, to be computed again where needed.
const MAX_TABLE_WORDS: usize = 1 << 27;

struct Pile {
    instance: usize,
    conceded: bool,
    /// The lemmas have not been tested on it yet.
    fresh: bool,
    block: Block,
}

#[derive(Default)]
pub struct Evidence {
    pub vocabulary: Vocabulary,
    /// What is added to the cost of a clause that has been tried, and did not work out.
    pub penalties: AHashMap<Clause, f32>,
    learnt: AHashSet<ShapeId>,
    readers: Vec<Reader>,
    piles: Vec<Pile>,
}

/// Where a clause is false.
pub struct Refutation {
    pile: usize,
    pub state: usize,
    pub binding: Binding,
}

impl Evidence {
    pub fn add_instance(&mut self, model: &Model) {
        self.readers.push(Reader::new(model));
    }

    /// Makes the predicates of a language readable.
    pub fn learn(&mut self, language: &Language) {
        let mut open: Vec<ShapeId> =
            language.families.iter().flat_map(|family| &family.offers).map(|offer| offer.shape).collect();
        let mut new = Vec::new();
        while let Some(id) = open.pop() {
            if self.learnt.insert(id) {
                new.push(id);
                if let Body::Any(_, parts) = &self.vocabulary.shape(id).body {
                    open.extend(parts.iter().map(|part| part.shape));
                }
            }
        }
        self.readers.iter_mut().for_each(|reader| reader.catch_up(&self.vocabulary, &new));
    }

    pub fn reader(&self) -> &Reader {
        &self.readers[0]
    }

    /// Has the predicate failed to evaluate in some state?
    pub fn is_partial(&self, shape: ShapeId) -> bool {
        self.readers.iter().any(|reader| reader.partial.contains(&shape))
    }

    pub fn add_reachable(&mut self, instance: usize, mut states: Vec<State>) {
        while !states.is_empty() {
            let own = self.piles.iter().filter(|pile| pile.instance == instance && !pile.conceded);
            let size = (3 * own.map(|pile| pile.block.states.len()).sum::<usize>()).clamp(FIRST_BLOCK, LARGEST_BLOCK);
            let block = Block::new(states.split_off(states.len().saturating_sub(size)));
            self.piles.push(Pile { instance, conceded: false, fresh: true, block });
        }
        self.piles.sort_by_key(|pile| pile.block.states.len());
    }

    pub fn concede(&mut self, instance: usize, mut states: Vec<State>) {
        let is_open = |pile: &Pile| pile.conceded && pile.instance == instance && pile.block.states.len() < OPEN_BLOCK;
        if let Some(open) = self.piles.iter().position(is_open) {
            states.append(&mut self.piles.remove(open).block.states);
        }
        self.piles.push(Pile { instance, conceded: true, fresh: true, block: Block::new(states) });
    }

    pub fn take_back_concessions(&mut self) {
        self.piles.retain(|pile| !pile.conceded);
    }

    pub fn refute(&mut self, clause: &Clause) -> Option<Refutation> {
        if self.piles.iter().map(|pile| pile.block.size).sum::<usize>() > MAX_TABLE_WORDS {
            self.piles.iter_mut().for_each(|pile| pile.block.forget());
        }
        self.piles.iter_mut().enumerate().find_map(|(index, pile)| {
            let (state, binding) =
                pile.block.view(&mut self.readers[pile.instance], &self.vocabulary).counterexample(clause)?;
            Some(Refutation { pile: index, state, binding })
        })
    }

    /// Is the clause false in a state that was added since [`Evidence::settle`]?
    pub fn is_refuted_lately(&mut self, clause: &Clause) -> bool {
        let mut fresh = self.piles.iter_mut().filter(|pile| pile.fresh);
        fresh.any(|pile| {
            pile.block.view(&mut self.readers[pile.instance], &self.vocabulary).counterexample(clause).is_some()
        })
    }

    pub fn settle(&mut self) {
        self.piles.iter_mut().for_each(|pile| pile.fresh = false);
    }

    pub fn block_of(&mut self, refutation: &Refutation) -> BlockView<'_> {
        let pile = &mut self.piles[refutation.pile];
        pile.block.view(&mut self.readers[pile.instance], &self.vocabulary)
    }

    /// Other states of an instance, such as CTIs.
    pub fn view<'a>(&'a mut self, instance: usize, block: &'a mut Block) -> BlockView<'a> {
        block.view(&mut self.readers[instance], &self.vocabulary)
    }
}
