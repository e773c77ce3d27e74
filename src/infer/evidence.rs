//! The states that every lemma must admit, on each instance.
//!
//! Most are reachable. The others are *conceded*: successors of a state that no candidate of the current language
//! excludes, so that any inductive invariant in that language holds in them too. A wider language takes them back.
//!
//! A search tests thousands of candidates, so it sees only a few of the reachable states. The others are in reserve,
//! for its winners. A state there that refutes one joins the few.

use ahash::AHashSet;

use super::State;
use super::penalties::Penalties;
use super::reader::Reader;
use super::table::{Binding, Block, BlockView};
use super::vocabulary::{Clause, Language, Literal, ShapeId, Vocabulary};
use crate::model::Model;
use crate::value::{Value, View, deeper};

/// Most candidates fail in the first block, so it is small.
const FIRST_BLOCK: usize = 256;
const LARGEST_BLOCK: usize = 2048;
/// The states of an instance that are not in reserve from the start.
const SEARCHED_STATES: usize = 1024;
/// The newest block of conceded or recalled states is computed again whenever it grows, up to this size.
const OPEN_BLOCK: usize = 64;
/// Past this many words in all, tables are dropped, to be computed again where needed.
const MAX_TABLE_WORDS: usize = 1 << 26;
/// A block of the reserve is passed over if a predicate has more bindings in it than this.
const MAX_RESERVE_BINDINGS: usize = 1 << 10;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    /// Reachable, and known to refute a candidate.
    Recalled,
    Conceded,
    Sampled,
    Reserve,
}

struct Pile {
    instance: usize,
    kind: Kind,
    /// The lemmas have not been tested on it yet.
    fresh: bool,
    block: Block,
}

#[derive(Default)]
pub struct Evidence {
    pub vocabulary: Vocabulary,
    pub penalties: Penalties,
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

/// The members of the sets and sequences in a value.
fn bulk(value: Value) -> usize {
    match value.view() {
        View::Set(items) | View::Seq(items) => items.len(),
        View::Function { values, .. } => deeper(|| values.iter().map(|&value| bulk(value)).sum()),
        _ => 0,
    }
}

impl Evidence {
    pub fn add_instance(&mut self, model: &Model) {
        self.readers.push(Reader::new(model));
    }

    /// Makes the predicates of a language readable.
    pub fn learn(&mut self, language: &Language) {
        let mut open: Vec<ShapeId> =
            language.families.iter().flat_map(|family| &family.offers).map(|offer| offer.shape).collect();
        let mut leaves = Vec::new();
        while let Some(id) = open.pop() {
            if self.learnt.insert(id) {
                let parts = self.vocabulary.parts(id);
                leaves.extend(parts.is_empty().then_some(id));
                open.extend(parts.iter().map(|part| part.shape));
            }
        }
        self.readers.iter_mut().for_each(|reader| reader.catch_up(&self.vocabulary, &leaves));
    }

    pub fn reader(&self) -> &Reader {
        &self.readers[0]
    }

    /// Has the predicate failed to evaluate in some state?
    pub fn is_partial(&self, shape: ShapeId) -> bool {
        self.readers.iter().any(|reader| reader.partial.contains(&shape))
    }

    fn add(&mut self, instance: usize, kind: Kind, states: Vec<State>) {
        let at = self.piles.partition_point(|pile| pile.kind <= kind);
        self.piles.insert(at, Pile { instance, kind, fresh: true, block: Block::new(states) });
    }

    /// `states` are in random order.
    pub fn add_reachable(&mut self, instance: usize, mut states: Vec<State>) {
        if !self.piles.iter().any(|pile| pile.instance == instance) {
            for size in [FIRST_BLOCK, SEARCHED_STATES - FIRST_BLOCK] {
                let sampled = states.split_off(states.len().saturating_sub(size));
                self.add(instance, Kind::Sampled, sampled);
            }
            self.piles.sort_by_key(|pile| (pile.kind, pile.block.states.len()));
        }
        // A block costs what its largest state does.
        states.sort_by_cached_key(|state| state.iter().map(|&value| bulk(value)).sum::<usize>());
        states.chunks(LARGEST_BLOCK).for_each(|chunk| self.add(instance, Kind::Reserve, chunk.to_vec()));
    }

    fn extend(&mut self, instance: usize, kind: Kind, mut states: Vec<State>) {
        let is_open =
            |pile: &Pile| (pile.instance, pile.kind) == (instance, kind) && pile.block.states.len() < OPEN_BLOCK;
        if let Some(open) = self.piles.iter().position(is_open) {
            states.append(&mut self.piles.remove(open).block.states);
        }
        self.add(instance, kind, states);
    }

    /// Adds reachable states that are known to refute a candidate.
    pub fn recall(&mut self, instance: usize, states: Vec<State>) {
        self.extend(instance, Kind::Recalled, states);
    }

    pub fn concede(&mut self, instance: usize, states: Vec<State>) {
        self.extend(instance, Kind::Conceded, states);
    }

    pub fn take_back_concessions(&mut self) {
        self.piles.retain(|pile| pile.kind != Kind::Conceded);
    }

    fn refute_in(&mut self, clause: &Clause, is_wanted: impl Fn(&Pile) -> bool) -> Option<Refutation> {
        if self.piles.iter().map(|pile| pile.block.size).sum::<usize>() > MAX_TABLE_WORDS {
            let largest = self.piles.iter_mut().max_by_key(|pile| pile.block.size);
            largest.into_iter().for_each(|pile| pile.block.forget());
        }
        self.piles.iter_mut().enumerate().filter(|(_, pile)| is_wanted(pile)).find_map(|(index, pile)| {
            let mut view = pile.block.view(&mut self.readers[pile.instance], &self.vocabulary);
            let is_costly = |literal: &Literal| view.most_bindings(literal.shape) > MAX_RESERVE_BINDINGS;
            if pile.kind == Kind::Reserve && clause.literals.iter().any(is_costly) {
                return None;
            }
            let (state, binding) = view.counterexample(clause)?;
            Some(Refutation { pile: index, state, binding })
        })
    }

    /// Looks at all but the reserve.
    pub fn refute(&mut self, clause: &Clause) -> Option<Refutation> {
        self.refute_in(clause, |pile| pile.kind != Kind::Reserve)
    }

    /// Is the clause false in one of these piles? If so, [`Evidence::refute`] will say so from now on.
    fn is_refuted_in(&mut self, clause: &Clause, is_wanted: impl Fn(&Pile) -> bool) -> bool {
        let Some(Refutation { pile, state, .. }) = self.refute_in(clause, is_wanted) else { return false };
        let Pile { instance, kind, block, .. } = &self.piles[pile];
        if *kind == Kind::Reserve {
            self.recall(*instance, vec![block.states[state].clone()]);
        }
        true
    }

    /// Does the clause hold in all the states?
    pub fn confirms(&mut self, clause: &Clause) -> bool {
        !self.is_refuted_in(clause, |_| true)
    }

    /// Is the clause false in a state that was added since [`Evidence::settle`]?
    pub fn is_refuted_lately(&mut self, clause: &Clause) -> bool {
        self.is_refuted_in(clause, |pile| pile.fresh)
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
