//! The truth of predicates on a block of states, one bit a state, for every binding of their holes.
//!
//! A variable is bound to a *slot*: the k-th element of its sort in each state. So a set of messages costs as many
//! slots as it has members, not as many as its type allows. Only leaves go to the evaluator, once for each distinct
//! value of the state variables that they read; connectives and quantifiers work on whole words.
//!
//! Everything is computed on first use. A predicate that fails to evaluate is neither true nor false.

use std::rc::Rc;

use ahash::{AHashMap, AHashSet};
use itertools::Itertools;
use smallvec::SmallVec;

use super::State;
use super::slice::{Slice, slice_of};
use super::vocabulary::{Body, Clause, Literal, ShapeId, SortId, Vocabulary, fill};
use crate::diagnostic::Sources;
use crate::eval::Evaluator;
use crate::model::Model;
use crate::model::ir::{Env, ExprId, Level, LocalId};
use crate::value::Value;

/// A slot for each of some variables.
pub type Binding = SmallVec<[u32; 8]>;

/// Only this many elements of a sort are looked at.
const MAX_SLOTS: usize = 128;

/// In a block up to this size, a whole table is cheaper than single bits.
const SMALL_BLOCK: usize = 256;

struct Leaf {
    expr: ExprId,
    holes: Vec<LocalId>,
    /// The state variables that it reads.
    reads: Vec<usize>,
}

/// The vocabulary's texts, lowered for one instance.
pub struct Reader {
    model: Model,
    evaluator: Evaluator,
    sorts: Vec<Option<Leaf>>,
    leaves: Vec<Option<Leaf>>,
    holes: Vec<LocalId>,
    /// The leaves that have failed to evaluate somewhere.
    pub partial: AHashSet<ShapeId>,
    env: Env,
}

impl Reader {
    pub fn new(model: &Model) -> Reader {
        let (sorts, leaves, holes, env) = Default::default();
        Reader {
            model: model.clone(),
            evaluator: Evaluator::new(model),
            sorts,
            leaves,
            holes,
            partial: AHashSet::new(),
            env,
        }
    }

    /// Lowers the new sorts, and the leaves among `shapes`. A text that the root module cannot express is never true or
    /// false.
    pub fn catch_up(&mut self, vocabulary: &Vocabulary, shapes: &[ShapeId]) {
        let name = |hole: u8| format!("endive_hole_{hole}");
        let mut lower = |text: &str, holes: usize| {
            while self.holes.len() < holes {
                self.holes.push(self.model.new_local(&name(self.holes.len() as u8)));
            }
            let holes = self.holes[..holes].to_vec();
            let expr = self.model.lower_text(&fill(text, name), &holes, &mut Sources::default()).ok()?;
            (self.model.ir.level(expr) <= Level::State).then_some(Leaf { expr, holes, reads: Vec::new() })
        };
        for sort in &vocabulary.sorts()[self.sorts.len()..] {
            let filtered = |filter| format!("{{endive_item \\in {} : {}}}", sort.set, fill(filter, |_| "endive_item"));
            self.sorts.push(lower(&sort.filter.as_deref().map_or(sort.set.clone(), filtered), 0));
        }
        self.leaves.resize_with(vocabulary.shapes().len(), || None);
        for &id in shapes {
            let shape = vocabulary.shape(id);
            self.leaves[id.0 as usize] = shape.text().and_then(|text| lower(&text, shape.holes.len()));
        }
        self.evaluator = Evaluator::new(&self.model);
        for slot in self.sorts.iter_mut().chain(&mut self.leaves) {
            let Some(leaf) = slot else { continue };
            let uses = self.evaluator.uses(leaf.expr);
            leaf.reads = uses.variables.clone();
            if uses.impure {
                *slot = None;
            }
        }
    }

    /// The state variables that these sorts depend on.
    pub fn slice_of_sorts(&self, sorts: &[SortId]) -> Slice {
        sorts.iter().flat_map(|sort| &self.sorts[sort.0 as usize]).fold(0, |all, leaf| all | slice_of(&leaf.reads))
    }

    pub fn slice_of_shape(&self, id: ShapeId, vocabulary: &Vocabulary) -> Slice {
        match &vocabulary.shape(id).body {
            Body::Any(over, literals) => literals.iter().fold(self.slice_of_sorts(over.as_slice()), |all, literal| {
                all | self.slice_of_shape(literal.shape, vocabulary)
            }),
            _ => self.leaves[id.0 as usize].as_ref().map_or(0, |leaf| slice_of(&leaf.reads)),
        }
    }

    fn read(&mut self, shape: ShapeId, args: impl Iterator<Item = Value>, state: &[Value]) -> Option<bool> {
        let leaf = self.leaves[shape.0 as usize].as_ref()?;
        self.env.clear();
        self.env.extend(leaf.holes.iter().copied().zip(args));
        let truth = self.evaluator.holds(leaf.expr, &self.env, state, &[]).ok();
        if truth.is_none() {
            self.partial.insert(shape);
        }
        truth
    }
}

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

/// A column for each binding of a shape's holes. Bits of states in which a slot is empty mean nothing.
pub struct Table {
    strides: SmallVec<[usize; 8]>,
    truth: Vec<u64>,
    /// Empty if the predicate evaluates everywhere.
    failure: Vec<u64>,
}

impl Table {
    fn start(&self, literal: &Literal, binding: &[u32]) -> usize {
        literal.args.iter().zip(&self.strides).map(|(&arg, stride)| binding[arg as usize] as usize * stride).sum()
    }

    /// Clears the states in which `literal` is true.
    pub fn remove_true(&self, literal: &Literal, binding: &[u32], states: &mut [u64]) {
        let start = self.start(literal, binding);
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
    /// Words held by the tables.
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
        let Reader { sorts, evaluator, .. } = &mut *self.reader;
        let elements = |state: &State| {
            let set = evaluator.value(sorts[sort.0 as usize].as_ref()?.expr, &Env::new(), state, &[]).ok()?;
            set.elements().ok().map(|all| &all[..all.len().min(MAX_SLOTS)])
        };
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
        mut visit: impl FnMut(&[u32], &mut [u64]) -> Option<T>,
    ) -> Option<T> {
        let (slots, counts) = (sorts.iter().map(|&sort| self.slots(sort)).collect_vec(), self.counts(sorts));
        let (mut binding, mut states) = (Binding::from_elem(0, sorts.len()), vec![0; self.words]);
        let mut more = !counts.contains(&0) && self.words > 0;
        while more {
            states.fill(!0);
            states[self.words - 1] >>= self.words * 64 - self.block.states.len();
            for (slots, &slot) in slots.iter().zip(&binding) {
                states
                    .iter_mut()
                    .zip(&slots.filled[slot as usize * self.words..])
                    .for_each(|(state, filled)| *state &= filled);
            }
            if let Some(found) = visit(&binding, &mut states) {
                return Some(found);
            }
            more = advance(&mut binding, &counts);
        }
        None
    }

    fn groups(&mut self, variables: Vec<usize>) -> Rc<Groups> {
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
        let strides = (1..=counts.len()).map(|next| counts[next..].iter().product::<usize>() * self.words).collect();
        let size = counts.iter().product::<usize>() * self.words;
        let mut table = Table { strides, truth: vec![0; size], failure: vec![0; size] };
        match &shape.body {
            Body::Any(over, literals) => self.combine(&mut table, &counts, *over, literals),
            _ => self.evaluate(&mut table, &counts, id),
        }
        if table.failure.iter().all(|&word| word == 0) {
            table.failure = Vec::new();
        }
        self.block.size += table.truth.len() + table.failure.len();
        self.block.tables.resize(self.vocabulary.shapes().len(), None);
        self.block.tables[id.0 as usize].insert(Rc::new(table)).clone()
    }

    fn evaluate(&mut self, table: &mut Table, counts: &[usize], id: ShapeId) {
        let holes = &self.vocabulary.shape(id).holes;
        let slots = holes.iter().map(|&sort| self.slots(sort)).collect_vec();
        let leaves =
            holes.iter().map(|sort| &self.reader.sorts[sort.0 as usize]).chain([&self.reader.leaves[id.0 as usize]]);
        let groups = self.groups(leaves.flatten().flat_map(|leaf| &leaf.reads).copied().sorted().dedup().collect());
        let (mut outcomes, mut start) = (Vec::new(), 0);
        each_binding(counts, |binding| {
            // Bit 0 is truth and bit 1 is failure.
            let outcome = |&state: &u32| {
                let args =
                    slots.iter().zip(binding).map(|(slots, &slot)| slots.elements[state as usize].get(slot as usize));
                if args.clone().any(|arg| arg.is_none()) {
                    return 0;
                }
                self.reader.read(id, args.flatten().copied(), &self.block.states[state as usize]).map_or(2, u8::from)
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
        });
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
                    if let Some(failing) = part.failure.get(part.start(literal, &binding)..) {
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

    /// The truth of one literal in one state, without filling in a table.
    pub fn truth(&mut self, literal: &Literal, binding: &[u32], state: usize) -> Option<bool> {
        if let Some(table) = self.cached(literal.shape) {
            let (word, bit) = (table.start(literal, binding) + state / 64, 1 << (state % 64));
            let fails = table.failure.get(word).is_some_and(|failure| failure & bit != 0);
            return (!fails).then(|| (table.truth[word] & bit != 0) == literal.positive);
        }
        let shape = self.vocabulary.shape(literal.shape);
        let mut inner: Binding = literal.args.iter().map(|&arg| binding[arg as usize]).collect();
        let Body::Any(over, literals) = &shape.body else {
            let value = |(&sort, &slot): (&SortId, &u32)| self.slots(sort).elements[state][slot as usize];
            let args: SmallVec<[Value; 8]> = shape.holes.iter().zip(&inner).map(value).collect();
            return Some(
                self.reader.read(literal.shape, args.into_iter(), &self.block.states[state])? == literal.positive,
            );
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
