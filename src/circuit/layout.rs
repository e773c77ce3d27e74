//! States as rows of bits. Each bit is an *atom*: a fact such as `pc[p1] = "cs"` or `m \in msgs`.
//!
//! Invariant: a state that fits has exactly one row, since every atom of an absent part is 0.
//!
//! Checkpoints hold rows of [`Layout::compact`]. If its atoms change, the old form must stay readable.

use std::ops::Range;

use hashbrown::HashMap;

use super::arithmetic::{Number, digit_count, is_moderate};
use super::symbolic::Entry;
use super::{Circuit, Form, Lit, Shape, Sym, ones};
use crate::diagnostic::Result;
use crate::value::{Value, Values, deeper};

const MIN_BINARY_VALUES: usize = 48;
const MAX_BINARY_DIGITS: usize = 15;

/// Values in ascending order, with a quick way to find one.
#[derive(Clone, Debug)]
struct Universe {
    values: Vec<Value>,
    index: HashMap<Value, usize>,
}

impl Universe {
    fn new<'a>(values: impl IntoIterator<Item = &'a Value>) -> Universe {
        let values: Vec<Value> = values.into_iter().copied().collect();
        Universe { index: values.iter().copied().zip(0..).collect(), values }
    }

    #[inline]
    fn position(&self, value: Value) -> Option<usize> {
        match self.values.len() {
            ..=16 => self.values.iter().position(|&known| known == value),
            _ => self.index.get(&value).copied(),
        }
    }
}

/// The atoms of one shape. Its *alternatives* are the scalars, then "a set", then "a function".
#[derive(Clone, Debug)]
struct Slot {
    /// They start with the alternatives' own: none for one alternative, one for two, else one each.
    atoms: Range<usize>,
    alternatives: usize,
    scalars: Universe,
    /// If present, there are no alternatives: the value is this integer plus the atoms as binary digits.
    least: Option<i64>,
    /// The atom of the first element, and the elements.
    set: Option<(usize, Universe)>,
    /// The keys, and a field for each.
    function: Option<(Universe, Vec<FieldSlot>)>,
}

/// The atom that says a key is present, if it may not be, and the key's value.
type FieldSlot = (Option<usize>, Slot);

#[derive(Clone, Debug)]
pub struct Layout {
    variables: Vec<Slot>,
    atoms: usize,
}

/// Every state of a layout at once.
#[derive(Clone, Debug)]
pub struct SymbolicState {
    /// By variable.
    pub values: Vec<Sym>,
    /// New inputs, in the order of the atoms.
    pub atoms: Vec<Lit>,
    /// The atoms are the row of some state. Gates over them mean nothing where this is false.
    pub well_formed: Lit,
}

/// Something that can stand at a place in a state.
#[derive(Clone, Copy, Debug)]
pub enum Fact {
    Scalar(Value),
    Set,
    Member(Value),
    Function,
    /// This plus the atoms, which are binary digits here, the lowest first.
    IntegerFrom(i64),
}

/// Takes a path of keys, a fact there, and atoms of which an odd number are set just where it holds. `None` is an
/// atom that is always set.
type FactVisitor<'a> = &'a mut dyn FnMut(&[Value], Fact, &[Option<usize>]);

fn bit(row: &[u64], atom: usize) -> bool {
    row[atom / 64] >> (atom % 64) & 1 == 1
}

/// Which of `count` atoms from `first` on are set, as offsets.
fn set_bits(row: &[u64], first: usize, count: usize) -> impl Iterator<Item = usize> {
    let words = first / 64..(first + count).div_ceil(64);
    let atoms = words.flat_map(move |word| ones(row[word]).map(move |bit| word * 64 + bit));
    atoms.filter_map(move |atom| atom.checked_sub(first)).take_while(move |&offset| offset < count)
}

fn set_bit(row: &mut [u64], atom: usize) {
    row[atom / 64] |= 1 << (atom % 64);
}

/// If a shape is a wide and dense range of integers: the least, and how many digits the rest take.
fn wide_range(shape: &Shape) -> Option<(i64, usize)> {
    let count = shape.scalars.len();
    if count < MIN_BINARY_VALUES || shape.set.is_some() || shape.function.is_some() {
        return None;
    }
    let (least, most) = (shape.scalars.first()?.as_int().ok()?, shape.scalars.last()?.as_int().ok()?);
    let span = (is_moderate(least) && is_moderate(most)).then(|| most - least)?;
    (span < 8 * count as i64 && digit_count(span) <= MAX_BINARY_DIGITS).then(|| (least, digit_count(span)))
}

/// The number whose binary digits are these atoms.
#[inline(always)]
pub fn read_digits(row: &[u64], atoms: Range<usize>) -> usize {
    let both = u128::from(row[(atoms.end - 1) / 64]) << 64 | u128::from(row[atoms.start / 64]);
    (both >> (atoms.start % 64)) as usize & ((1 << atoms.len()) - 1)
}

impl Slot {
    fn new(shape: &Shape, next_atom: &mut usize, may_be_binary: bool) -> Slot {
        let take = |next_atom: &mut usize, count: usize| std::mem::replace(next_atom, *next_atom + count);
        let alternatives = shape.scalars.len() + shape.set.iter().len() + shape.function.iter().len();
        if may_be_binary && let Some((least, digits)) = wide_range(shape) {
            let (atoms, scalars) = (take(next_atom, digits)..*next_atom, Universe::new([]));
            return Slot { atoms, alternatives: 0, scalars, least: Some(least), set: None, function: None };
        }
        let start = take(next_atom, if alternatives > 2 { alternatives } else { alternatives / 2 });
        let set = shape.set.as_ref().map(|elements| (take(next_atom, elements.len()), Universe::new(elements)));
        let function = shape.function.as_ref().map(|fields| {
            let slots = fields.values().map(|field| {
                let may_be_binary = may_be_binary && alternatives == 1 && !field.optional;
                (
                    field.optional.then(|| take(next_atom, 1)),
                    deeper(|| Slot::new(&field.shape, next_atom, may_be_binary)),
                )
            });
            (Universe::new(fields.keys()), slots.collect())
        });
        Slot {
            atoms: start..*next_atom,
            alternatives,
            scalars: Universe::new(&shape.scalars),
            least: None,
            set,
            function,
        }
    }

    /// The atom that is set for an alternative, if there is one.
    fn atom_of(&self, alternative: usize) -> Option<usize> {
        alternative.checked_sub(usize::from(self.alternatives <= 2)).map(|offset| self.atoms.start + offset)
    }

    fn encode(&self, value: Value, row: &mut [u64]) -> Option<()> {
        if let Some(least) = self.least {
            let offset = value.as_int().ok()?.checked_sub(least).filter(|offset| offset >> self.atoms.len() == 0)?;
            ones(offset as u64).for_each(|place| set_bit(row, self.atoms.start + place));
            return Some(());
        }
        let alternative = if let Some(elements) = value.listed() {
            let (first, universe) = self.set.as_ref()?;
            for &element in elements {
                set_bit(row, first + universe.position(element)?);
            }
            self.scalars.values.len()
        } else if value.is_function() {
            let (keys, fields) = self.function.as_ref()?;
            let mut pairs = value.pairs().ok()?.peekable();
            for (&key, (presence, slot)) in keys.values.iter().zip(fields) {
                match pairs.next_if(|pair| pair.0 == key) {
                    Some((_, part)) => {
                        presence.iter().for_each(|&atom| set_bit(row, atom));
                        slot.encode(part, row)?;
                    }
                    None => _ = (*presence)?,
                }
            }
            pairs.next().is_none().then_some(self.alternatives - 1)?
        } else {
            self.scalars.position(value)?
        };
        self.atom_of(alternative).into_iter().for_each(|atom| set_bit(row, atom));
        Some(())
    }

    fn decode(&self, row: &[u64]) -> Value {
        if let Some(least) = self.least {
            return Value::int(least + read_digits(row, self.atoms.clone()) as i64);
        }
        let alternative = match self.alternatives {
            0 | 1 => 0,
            2 => usize::from(bit(row, self.atoms.start)),
            count => set_bits(row, self.atoms.start, count).next().unwrap_or(0),
        };
        match (self.scalars.values.get(alternative), &self.set, &self.function) {
            (Some(&scalar), ..) => scalar,
            (_, Some((first, universe)), _) if alternative == self.scalars.values.len() => {
                let present = set_bits(row, *first, universe.values.len());
                Value::sorted_set(&present.map(|index| universe.values[index]).collect::<Values>())
            }
            (.., Some((keys, fields))) => {
                let present = keys.values.iter().zip(fields).filter(|(_, field)| field.0.is_none_or(|a| bit(row, a)));
                let (keys, parts): (Values, Values) = present.map(|(&key, field)| (key, field.1.decode(row))).unzip();
                Value::function(Value::sorted_set(&keys), &parts)
            }
            _ => Value::UNSET,
        }
    }

    fn each_fact(&self, path: &mut Vec<Value>, active: &[Option<usize>], visit: FactVisitor) {
        if let Some(least) = self.least {
            return visit(path, Fact::IntegerFrom(least), &self.atoms.clone().map(Some).collect::<Vec<_>>());
        }
        let chosen = |alternative: usize| match self.atom_of(alternative) {
            None => active.iter().copied().chain((self.alternatives == 2).then_some(Some(self.atoms.start))).collect(),
            atom => vec![atom],
        };
        for (alternative, &scalar) in self.scalars.values.iter().enumerate() {
            visit(path, Fact::Scalar(scalar), &chosen(alternative));
        }
        if let Some((first, universe)) = &self.set {
            visit(path, Fact::Set, &chosen(self.scalars.values.len()));
            (*first..)
                .zip(&universe.values)
                .for_each(|(atom, &member)| visit(path, Fact::Member(member), &[Some(atom)]));
        }
        if let Some((keys, fields)) = &self.function {
            let is_function = chosen(self.alternatives - 1);
            visit(path, Fact::Function, &is_function);
            for (&key, (presence, slot)) in keys.values.iter().zip(fields) {
                path.push(key);
                let present = if presence.is_some() { std::slice::from_ref(presence) } else { &is_function };
                deeper(|| slot.each_fact(path, present, visit));
                path.pop();
            }
        }
    }

    /// Makes the inputs of this slot, which holds a value where `active` is true.
    fn symbolic(&self, circuit: &mut Circuit, active: Lit, state: &mut SymbolicState) -> Sym {
        let gates = &mut circuit.gates;
        if let Some(least) = self.least {
            let digits: Vec<Lit> = self.atoms.clone().map(|_| gates.input()).collect();
            state.atoms.extend(&digits);
            return circuit.number(Number::new(least, digits));
        }
        let mut rules = Vec::new();
        let choices = match self.alternatives {
            0 => {
                rules.push(!active);
                Vec::new()
            }
            1 => vec![Lit::TRUE],
            2 => {
                let second = gates.input();
                state.atoms.push(second);
                rules.push(gates.or(active, !second));
                vec![!second, second]
            }
            count => {
                let (choices, at_most_one) = gates.exclusive_inputs(count);
                state.atoms.extend(&choices);
                let some = gates.any(choices.iter().copied());
                rules.extend([at_most_one, !gates.xor(some, active)]);
                choices
            }
        };
        let scalars = self.scalars.values.iter().zip(&choices).map(|(&value, &lit)| (lit, Sym::Const(value)));
        let mut arms: Vec<(Lit, Sym)> = scalars.collect();
        let mut input_under = |circuit: &mut Circuit, state: &mut SymbolicState, active: Lit| {
            let input = circuit.gates.input();
            state.atoms.push(input);
            rules.push(circuit.gates.or(active, !input));
            input
        };
        if let Some((_, universe)) = &self.set {
            let chosen = choices[arms.len()];
            let active = circuit.gates.and(active, chosen);
            let members = universe.values.iter().map(|&value| (value, input_under(circuit, state, active))).collect();
            arms.push((chosen, circuit.set(members)));
        }
        if let Some((keys, fields)) = &self.function {
            let chosen = choices[arms.len()];
            let active = circuit.gates.and(active, chosen);
            let entries = keys.values.iter().zip(fields).map(|(&key, (presence, slot))| {
                let present = presence.map(|_| input_under(circuit, state, active));
                let value = deeper(|| slot.symbolic(circuit, present.unwrap_or(active), state));
                Entry { key, present: present.unwrap_or(Lit::TRUE), value }
            });
            let entries = entries.collect();
            arms.push((chosen, circuit.function(entries)));
        }
        let rules = circuit.gates.all(rules);
        state.well_formed = circuit.gates.and(state.well_formed, rules);
        circuit.select(arms)
    }

    /// Writes the atoms of `value` where `active` is true, and returns where it is active and does not fit.
    /// `before` is the slot's own symbolic value and the atoms of its state, if the slot is always active.
    fn write(
        &self,
        circuit: &mut Circuit,
        value: Sym,
        before: Option<(Sym, &[Lit])>,
        active: Lit,
        atoms: &mut [Lit],
    ) -> Result<Lit> {
        if let (Some((old, old_atoms)), Lit::TRUE) = (before, active)
            && old == value
        {
            atoms[self.atoms.clone()].copy_from_slice(&old_atoms[self.atoms.clone()]);
            return Ok(Lit::FALSE);
        }
        if let Some(least) = self.least {
            let (digits, fits) = circuit.fit_digits(value, least, self.atoms.len())?;
            atoms[self.atoms.clone()].copy_from_slice(&digits);
            return Ok(circuit.gates.and(active, !fits));
        }
        let parts = circuit.parts(value)?;
        circuit.count_steps((parts.scalars.len() + parts.members.len() + parts.entries.len()) / 4);
        let mut misfits = Vec::new();
        let mut choose = |circuit: &mut Circuit, alternative: usize, lit: Lit| {
            let chosen = circuit.gates.and(active, lit);
            self.atom_of(alternative).into_iter().for_each(|atom| atoms[atom] = chosen);
            chosen
        };
        for &(scalar, lit) in parts.scalars.iter() {
            match self.scalars.index.get(&scalar) {
                Some(&alternative) => _ = choose(circuit, alternative, lit),
                None => misfits.push(circuit.gates.and(active, lit)),
            }
        }
        let mut enter = |allowed: bool, alternative: usize, lit: Lit| match allowed {
            true => choose(circuit, alternative, lit),
            false => {
                misfits.push(circuit.gates.and(active, lit));
                Lit::FALSE
            }
        };
        let as_set = enter(self.set.is_some(), self.scalars.values.len(), parts.is_set);
        let as_function = enter(self.function.is_some(), self.alternatives.saturating_sub(1), parts.is_function);
        if let Some((first, universe)) = &self.set {
            let mut expected = 0;
            for &(element, lit) in parts.members.iter() {
                let lit = circuit.gates.and(as_set, lit);
                let is_next = universe.values.get(expected) == Some(&element);
                match if is_next { Some(expected) } else { universe.index.get(&element).copied() } {
                    Some(index) => (atoms[first + index], expected) = (lit, index + 1),
                    None => misfits.push(lit),
                }
            }
        }
        if let Some((keys, fields)) = &self.function {
            let mut present = vec![Lit::FALSE; fields.len()];
            let old_entries = before.and_then(|(old, _)| match circuit.form(old) {
                Some(Form::Function(entries)) if entries.len() == fields.len() => Some(entries.clone()),
                _ => None,
            });
            for entry in parts.entries.iter() {
                let lit = circuit.gates.and(as_function, entry.present);
                match keys.index.get(&entry.key) {
                    Some(&index) => {
                        present[index] = lit;
                        let old =
                            old_entries.as_ref().map(|entries| entries[index]).filter(|old| old.present == Lit::TRUE);
                        let before = old.zip(before).map(|(old, before)| (old.value, before.1));
                        misfits.push(deeper(|| fields[index].1.write(circuit, entry.value, before, lit, atoms))?);
                    }
                    None => misfits.push(lit),
                }
            }
            for (&(presence, _), lit) in fields.iter().zip(present) {
                match presence {
                    Some(atom) => atoms[atom] = lit,
                    None => misfits.push(circuit.gates.and(as_function, !lit)),
                }
            }
        }
        Ok(circuit.gates.any(misfits))
    }
}

impl Layout {
    /// One shape for each variable.
    pub fn new(shapes: &[Shape]) -> Layout {
        Layout::with(shapes, false)
    }

    /// Holds wide ranges of integers in binary, where they are always present. It may then fit more than the shapes do.
    pub fn compact(shapes: &[Shape]) -> Layout {
        Layout::with(shapes, true)
    }

    fn with(shapes: &[Shape], may_be_binary: bool) -> Layout {
        let mut atoms = 0;
        Layout { variables: shapes.iter().map(|shape| Slot::new(shape, &mut atoms, may_be_binary)).collect(), atoms }
    }

    pub fn atom_count(&self) -> usize {
        self.atoms
    }

    /// The length of a row, which is never 0. Atom `a` is bit `a % 64` of word `a / 64`.
    pub fn words(&self) -> usize {
        self.atoms.div_ceil(64).max(1)
    }

    pub fn atoms_of(&self, variable: usize) -> Range<usize> {
        self.variables[variable].atoms.clone()
    }

    /// Visits every fact that can hold of a variable.
    pub fn each_fact(&self, variable: usize, visit: FactVisitor) {
        self.variables[variable].each_fact(&mut Vec::new(), &[None], visit);
    }

    /// Overwrites `row`, and says whether the state fits.
    #[must_use]
    pub fn encode(&self, state: &[Value], row: &mut [u64]) -> bool {
        row.fill(0);
        self.variables.iter().zip(state).all(|(slot, &value)| slot.encode(value, row).is_some())
    }

    /// The state of a well-formed row.
    pub fn decode(&self, row: &[u64]) -> Vec<Value> {
        self.variables.iter().map(|slot| slot.decode(row)).collect()
    }

    pub fn decode_variable(&self, row: &[u64], variable: usize) -> Value {
        self.variables[variable].decode(row)
    }

    /// In a new circuit, input `a` becomes atom `a`.
    pub fn symbolic(&self, circuit: &mut Circuit) -> SymbolicState {
        let mut state = SymbolicState { values: Vec::new(), atoms: Vec::new(), well_formed: Lit::TRUE };
        for slot in &self.variables {
            let value = slot.symbolic(circuit, Lit::TRUE, &mut state);
            state.values.push(value);
        }
        state
    }

    /// The atoms of any symbolic state, and the condition that it fits.
    pub fn atoms_for(&self, circuit: &mut Circuit, state: &[Sym]) -> Result<(Vec<Lit>, Lit)> {
        let (atoms, values) = (vec![Lit::FALSE; self.atoms], vec![Sym::UNSET; state.len()]);
        self.atoms_after(circuit, &SymbolicState { values, atoms, well_formed: Lit::TRUE }, state)
    }

    /// The atoms of `next`, a state computed from `current`, and the condition that it fits.
    pub fn atoms_after(&self, circuit: &mut Circuit, current: &SymbolicState, next: &[Sym]) -> Result<(Vec<Lit>, Lit)> {
        let mut atoms = current.atoms.clone();
        let mut fits = Lit::TRUE;
        for ((slot, &old), &new) in self.variables.iter().zip(&current.values).zip(next) {
            if old != new {
                atoms[slot.atoms.clone()].fill(Lit::FALSE);
                let misfit = slot.write(circuit, new, Some((old, &current.atoms)), Lit::TRUE, &mut atoms)?;
                fits = circuit.gates.and(fits, !misfit);
            }
        }
        Ok((atoms, fits))
    }
}
