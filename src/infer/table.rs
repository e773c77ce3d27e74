//! The truth of predicates on a block of states, one bit a state, for every binding of their holes.
//!
//! A variable is bound to a *slot*: the k-th element of its sort in each state. So a set of messages costs as many
//! slots as it has members, not as many as its type allows. Only terms and whole formulas go to the evaluator, once
//! for each distinct value of the state variables that they read; connectives and quantifiers work on whole words.
//!
//! Everything is computed on first use. A predicate that fails to evaluate is neither true nor false.

use std::rc::Rc;

use ahash::AHashMap;
use itertools::Itertools;
use smallvec::SmallVec;

use super::State;
use super::reader::Reader;
use super::vocabulary::{Body, Clause, Literal, Relation, ShapeId, SortId, Vocabulary};
use crate::value::Value;

/// A slot for each of some variables.
pub type Binding = SmallVec<[u32; 8]>;

/// Only this many elements of a sort are looked at.
const MAX_SLOTS: usize = 128;

/// In a block up to this size, a whole table is cheaper than single bits.
const SMALL_BLOCK: usize = 256;

/// The elements of a sort in each state.
struct Slots {
    count: usize,
    elements: Vec<&'static [Value]>,
    /// For each slot, the states in which it is filled.
    filled: Vec<u64>,
}

/// States that agree on some variables.
struct Groups {
    of_state: Vec<u32>,
    first: Vec<u32>,
}

/// The values of a term, for each binding of its holes. They are computed for one group of states at a time.
struct Values {
    groups: Rc<Groups>,
    strides: Strides,
    /// For each group, where it starts in `values`.
    starts: Vec<Option<u32>>,
    /// `UNSET` where the term has none.
    values: Vec<Value>,
}

impl Values {
    #[inline]
    fn get(&self, offset: usize, state: usize) -> Option<Value> {
        let start = self.starts[self.groups.of_state[state] as usize]?;
        Some(self.values[start as usize + offset]).filter(|&value| value != Value::UNSET)
    }
}

/// How far apart the entries for two slots of each hole lie.
struct Strides(SmallVec<[usize; 8]>);

impl Strides {
    fn new(counts: &[usize], entry: usize) -> Strides {
        Strides((1..=counts.len()).map(|next| counts[next..].iter().product::<usize>() * entry).collect())
    }

    #[inline]
    fn offset(&self, literal: &Literal, binding: &[u32]) -> usize {
        self.of(literal.args.iter().map(|&arg| binding[arg as usize]))
    }

    #[inline]
    fn of(&self, slots: impl Iterator<Item = u32>) -> usize {
        slots.zip(&self.0).map(|(slot, stride)| slot as usize * stride).sum()
    }
}

/// A column for each binding of a shape's holes. Bits of states in which a slot is empty mean nothing.
pub struct Table {
    strides: Strides,
    truth: Vec<u64>,
    /// Empty if the predicate evaluates everywhere.
    failure: Vec<u64>,
}

impl Table {
    /// Clears the states in which `literal` is true.
    pub fn remove_true(&self, literal: &Literal, binding: &[u32], states: &mut [u64]) {
        let start = self.strides.offset(literal, binding);
        let truth = &self.truth[start..start + states.len()];
        if literal.positive {
            states.iter_mut().zip(truth).for_each(|(state, truth)| *state &= !truth);
        } else if self.failure.is_empty() {
            states.iter_mut().zip(truth).for_each(|(state, truth)| *state &= truth);
        } else {
            states
                .iter_mut()
                .zip(truth)
                .zip(&self.failure[start..])
                .for_each(|((state, truth), fails)| *state &= truth | fails);
        }
    }
}

fn find_binding<T>(
    slots: &[Rc<Slots>],
    count: usize,
    mut visit: impl FnMut(&[u32], &mut [u64]) -> Option<T>,
) -> Option<T> {
    let (counts, words) = (slots.iter().map(|slots| slots.count).collect_vec(), count.div_ceil(64));
    let (mut binding, mut states) = (Binding::from_elem(0, slots.len()), vec![0; words]);
    let mut more = !counts.contains(&0) && words > 0;
    while more {
        states.fill(!0);
        states[words - 1] >>= words * 64 - count;
        for (slots, &slot) in slots.iter().zip(&binding) {
            states.iter_mut().zip(&slots.filled[slot as usize * words..]).for_each(|(state, filled)| *state &= filled);
        }
        if let Some(found) = visit(&binding, &mut states) {
            return Some(found);
        }
        more = advance(&mut binding, &counts);
    }
    None
}

/// What the slots of a binding hold in a state in which all are filled.
fn arguments(slots: &[Rc<Slots>], binding: &[u32], state: usize) -> impl Iterator<Item = Value> {
    (0..slots.len()).map(move |hole| slots[hole].elements[state][binding[hole] as usize])
}

/// The truth of a relation under one binding, in each state in which its terms have been computed.
fn related(
    terms: &AHashMap<ShapeId, Values>,
    (relation, sides): &(Relation, [Literal; 2]),
    binding: &[u32],
) -> impl Fn(usize) -> Option<bool> {
    let [(left, left_at), (right, right_at)] =
        sides.each_ref().map(|side| (&terms[&side.shape], terms[&side.shape].strides.offset(side, binding)));
    move |state| relation.holds(left.get(left_at, state)?, right.get(right_at, state)?).ok()
}

/// Steps through all bindings, the last variable fastest. Returns false after the last.
pub fn advance(binding: &mut [u32], counts: &[usize]) -> bool {
    for (slot, &count) in binding.iter_mut().zip(counts).rev() {
        *slot += 1;
        if (*slot as usize) < count {
            return true;
        }
        *slot = 0;
    }
    false
}

pub fn each_binding(counts: &[usize], mut visit: impl FnMut(&[u32])) {
    let mut binding = Binding::from_elem(0, counts.len());
    let mut more = !counts.contains(&0);
    while more {
        visit(&binding);
        more = advance(&mut binding, counts);
    }
}

#[derive(Default)]
pub struct Block {
    pub states: Vec<State>,
    slots: Vec<Option<Rc<Slots>>>,
    groups: AHashMap<Vec<usize>, Rc<Groups>>,
    tables: Vec<Option<Rc<Table>>>,
    terms: AHashMap<ShapeId, Values>,
    /// Words held by the tables and the terms.
    pub size: usize,
}

impl Block {
    pub fn new(states: Vec<State>) -> Block {
        Block { states, ..Block::default() }
    }

    pub fn forget(&mut self) {
        *self = Block::new(std::mem::take(&mut self.states));
    }

    pub fn view<'a>(&'a mut self, reader: &'a mut Reader, vocabulary: &'a Vocabulary) -> BlockView<'a> {
        BlockView { words: self.states.len().div_ceil(64), block: self, reader, vocabulary }
    }
}

/// A block, with what it takes to fill it in.
pub struct BlockView<'a> {
    block: &'a mut Block,
    reader: &'a mut Reader,
    vocabulary: &'a Vocabulary,
    words: usize,
}

impl BlockView<'_> {
    fn slots(&mut self, sort: SortId) -> Rc<Slots> {
        if let Some(Some(known)) = self.block.slots.get(sort.0 as usize) {
            return known.clone();
        }
        let elements = |state: &State| self.reader.elements(sort, state).map(|all| &all[..all.len().min(MAX_SLOTS)]);
        let elements = self.block.states.iter().map(elements).map(Option::unwrap_or_default).collect_vec();
        let count = elements.iter().map(|all| all.len()).max().unwrap_or(0);
        let mut filled = vec![0; count * self.words];
        for (state, all) in elements.iter().enumerate() {
            (0..all.len()).for_each(|slot| filled[slot * self.words + state / 64] |= 1 << (state % 64));
        }
        self.block.slots.resize(self.vocabulary.sorts().len(), None);
        self.block.slots[sort.0 as usize].insert(Rc::new(Slots { count, elements, filled })).clone()
    }

    pub fn counts(&mut self, sorts: &[SortId]) -> Vec<usize> {
        sorts.iter().map(|&sort| self.slots(sort).count).collect()
    }

    /// Calls `visit` with each binding and the states in which all of its slots are filled, until it returns a result.
    pub fn find_binding<T>(
        &mut self,
        sorts: &[SortId],
        visit: impl FnMut(&[u32], &mut [u64]) -> Option<T>,
    ) -> Option<T> {
        find_binding(&self.slots_of(sorts), self.block.states.len(), visit)
    }

    /// The bindings of a shape, or of the part of it that has the most.
    pub fn most_bindings(&mut self, id: ShapeId) -> usize {
        let own = self.counts(&self.vocabulary.shape(id).holes).into_iter().fold(1, usize::saturating_mul);
        self.vocabulary.parts(id).iter().fold(own, |most, part| most.max(self.most_bindings(part.shape)))
    }

    fn slots_of(&mut self, sorts: &[SortId]) -> SmallVec<[Rc<Slots>; 8]> {
        sorts.iter().map(|&sort| self.slots(sort)).collect()
    }

    /// The states that a shape cannot tell apart.
    fn groups(&mut self, id: ShapeId) -> Rc<Groups> {
        let of_holes = self.reader.reads_of_sorts(&self.vocabulary.shape(id).holes);
        let variables = self.reader.reads_of_shape(id, self.vocabulary).into_iter().chain(of_holes);
        let variables = variables.sorted().dedup().collect();
        let states = &self.block.states;
        let grouped = |variables: &Vec<usize>| {
            let (mut numbers, mut first) = (AHashMap::new(), Vec::new());
            let number = |(index, state): (usize, &State)| {
                let key: SmallVec<[Value; 8]> = variables.iter().map(|&variable| state[variable]).collect();
                *numbers.entry(key).or_insert_with(|| {
                    first.push(index as u32);
                    first.len() as u32 - 1
                })
            };
            Rc::new(Groups { of_state: states.iter().enumerate().map(number).collect(), first })
        };
        self.block.groups.entry(variables).or_insert_with_key(grouped).clone()
    }

    fn cached(&self, shape: ShapeId) -> Option<&Rc<Table>> {
        self.block.tables.get(shape.0 as usize)?.as_ref()
    }

    pub fn prepare(&mut self, id: ShapeId) {
        if self.cached(id).is_none() {
            self.table(id);
        }
    }

    pub fn table(&mut self, id: ShapeId) -> Rc<Table> {
        if let Some(known) = self.cached(id) {
            return known.clone();
        }
        let shape = self.vocabulary.shape(id);
        let counts = self.counts(&shape.holes);
        let strides = Strides::new(&counts, self.words);
        let size = counts.iter().product::<usize>() * self.words;
        let mut table = Table { strides, truth: vec![0; size], failure: vec![0; size] };
        match &shape.body {
            Body::Any(over, literals) => self.combine(&mut table, &counts, *over, literals),
            _ => self.evaluate(&mut table, id),
        }
        if table.failure.iter().all(|&word| word == 0) {
            table.failure = Vec::new();
        }
        self.block.size += table.truth.len() + table.failure.len();
        self.block.tables.resize(self.vocabulary.shapes().len(), None);
        self.block.tables[id.0 as usize].insert(Rc::new(table)).clone()
    }

    /// Computes a term in these states, unless that is done.
    fn compute(&mut self, term: ShapeId, states: &[u32]) {
        let holes = &self.vocabulary.shape(term).holes;
        let is_done = |own: &Values| {
            states.iter().all(|&state| own.starts[own.groups.of_state[state as usize] as usize].is_some())
        };
        if self.block.terms.get(&term).is_some_and(is_done) {
            return;
        }
        let (slots, counts) = (self.slots_of(holes), self.counts(holes));
        let mut own = self.block.terms.remove(&term).unwrap_or_else(|| {
            let groups = self.groups(term);
            self.block.size += groups.first.len();
            Values { starts: vec![None; groups.first.len()], groups, strides: Strides::new(&counts, 1), values: vec![] }
        });
        let known = own.values.len();
        for &state in states {
            own.starts[own.groups.of_state[state as usize] as usize].get_or_insert_with(|| {
                let (start, state) = (own.values.len(), state as usize);
                own.values.resize(start + counts.iter().product::<usize>(), Value::UNSET);
                let filled: SmallVec<[usize; 8]> = slots.iter().map(|slots| slots.elements[state].len()).collect();
                each_binding(&filled, |binding| {
                    let value = self.reader.value(term, arguments(&slots, binding, state), &self.block.states[state]);
                    own.values[start + own.strides.of(binding.iter().copied())] = value.unwrap_or(Value::UNSET);
                });
                start as u32
            });
        }
        self.block.size += (own.values.len() - known) / 2;
        self.block.terms.insert(term, own);
    }

    fn evaluate(&mut self, table: &mut Table, id: ShapeId) {
        let slots = self.slots_of(&self.vocabulary.shape(id).holes);
        let groups = self.groups(id);
        self.vocabulary.parts(id).iter().for_each(|term| self.compute(term.shape, &groups.first));
        let relation = self.vocabulary.as_relation(id);
        let (mut outcomes, mut start) = (Vec::new(), 0);
        find_binding(&slots, self.block.states.len(), |binding, filled| {
            let related = relation.map(|relation| related(&self.block.terms, relation, binding));
            // Bit 0 is truth and bit 1 is failure.
            let outcome = |&state: &u32| {
                let state = state as usize;
                let truth = match &related {
                    _ if filled[state / 64] >> (state % 64) & 1 == 0 => return 0,
                    Some(related) => related(state),
                    None => self.reader.truth(id, arguments(&slots, binding, state), &self.block.states[state]),
                };
                truth.map_or(2, u8::from)
            };
            outcomes.clear();
            outcomes.extend(groups.first.iter().map(outcome));
            let present = outcomes.iter().fold(0, |all, outcome| all | outcome);
            for (bit, column) in [(0, &mut table.truth), (1, &mut table.failure)] {
                if present >> bit & 1 == 1 {
                    for (word, states) in column[start..].iter_mut().zip(groups.of_state.chunks(64)) {
                        *word = states
                            .iter()
                            .rfold(0, |word, &group| word << 1 | u64::from(outcomes[group as usize] >> bit & 1));
                    }
                }
            }
            start += self.words;
            None::<()>
        });
        if table.failure.iter().any(|&word| word != 0) {
            self.reader.partial.insert(id);
        }
    }

    fn combine(&mut self, table: &mut Table, counts: &[usize], over: Option<SortId>, literals: &[Literal]) {
        let parts = literals.iter().map(|literal| self.table(literal.shape)).collect_vec();
        let (slots, words) = (over.map(|sort| self.slots(sort)), self.words);
        let (mut open, mut start) = (vec![0; words], 0);
        each_binding(counts, |outer| {
            let (truth, failure) = (&mut table.truth[start..start + words], &mut table.failure[start..start + words]);
            let mut binding: Binding = outer.iter().copied().chain([0]).collect();
            truth.fill(!0);
            for slot in 0..slots.as_ref().map_or(1, |slots| slots.count) {
                binding[outer.len()] = slot as u32;
                match &slots {
                    Some(slots) => open.copy_from_slice(&slots.filled[slot * words..][..words]),
                    None => open.fill(!0),
                }
                for (literal, part) in literals.iter().zip(&parts) {
                    if let Some(failing) = part.failure.get(part.strides.offset(literal, &binding)..) {
                        failure
                            .iter_mut()
                            .zip(&open)
                            .zip(failing)
                            .for_each(|((failure, open), fails)| *failure |= open & fails);
                    }
                    part.remove_true(literal, &binding, &mut open);
                }
                truth
                    .iter_mut()
                    .zip(&open)
                    .zip(&*failure)
                    .for_each(|((truth, open), failure)| *truth &= !open & !failure);
            }
            start += words;
        });
    }

    /// A state and a binding in which no literal of `clause` is true.
    pub fn counterexample(&mut self, clause: &Clause) -> Option<(usize, Binding)> {
        let tables = clause.literals.iter().map(|literal| self.table(literal.shape)).collect_vec();
        self.find_binding(&clause.sorts, |binding, states| {
            clause
                .literals
                .iter()
                .zip(&tables)
                .for_each(|(literal, table)| table.remove_true(literal, binding, states));
            let word = states.iter().position(|&word| word != 0)?;
            Some((word * 64 + states[word].trailing_zeros() as usize, Binding::from_slice(binding)))
        })
    }

    pub fn slots_in(&mut self, sort: SortId, state: usize) -> usize {
        self.slots(sort).elements[state].len()
    }

    fn atom(&mut self, id: ShapeId, binding: &[u32], state: usize) -> Option<bool> {
        if let Some(relation) = self.vocabulary.as_relation(id) {
            relation.1.iter().for_each(|term| self.compute(term.shape, &[state as u32]));
            return related(&self.block.terms, relation, binding)(state);
        }
        let slots = self.slots_of(&self.vocabulary.shape(id).holes);
        self.reader.truth(id, arguments(&slots, binding, state), &self.block.states[state])
    }

    /// The truth of one literal in one state, without filling in a table.
    pub fn truth(&mut self, literal: &Literal, binding: &[u32], state: usize) -> Option<bool> {
        if let Some(table) = self.cached(literal.shape) {
            let (word, bit) = (table.strides.offset(literal, binding) + state / 64, 1 << (state % 64));
            let fails = table.failure.get(word).is_some_and(|failure| failure & bit != 0);
            return (!fails).then(|| (table.truth[word] & bit != 0) == literal.positive);
        }
        let shape = self.vocabulary.shape(literal.shape);
        let mut inner: Binding = literal.args.iter().map(|&arg| binding[arg as usize]).collect();
        let Body::Any(over, literals) = &shape.body else {
            let truth = self.atom(literal.shape, &inner, state);
            self.reader.partial.extend(truth.is_none().then_some(literal.shape));
            return Some(truth? == literal.positive);
        };
        if self.block.states.len() <= SMALL_BLOCK {
            self.prepare(literal.shape);
            return self.truth(literal, binding, state);
        }
        inner.push(0);
        let mut holds = true;
        'slots: for slot in 0..over.map_or(1, |sort| self.slots_in(sort, state)) {
            inner[literal.args.len()] = slot as u32;
            for part in literals {
                if self.truth(part, &inner, state)? {
                    continue 'slots;
                }
            }
            holds = false;
        }
        Some(holds == literal.positive)
    }
}
