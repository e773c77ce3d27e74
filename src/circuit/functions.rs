//! Symbolic functions, and so records, tuples, sequences and bags.

use std::sync::Arc;

use itertools::{EitherOrBoth, Itertools};

use super::symbolic::{Question, unsupported};
use super::{Circuit, Entry, Lit, Sym};
use crate::diagnostic::Result;
use crate::library::Op;
use crate::value::Value;

/// The places of a sequence: whether it is that long, and the item.
type Items = Vec<(Lit, Sym)>;

impl Circuit {
    /// The possible keys of a function. Anything else fails.
    pub fn entries(&mut self, function: Sym) -> Result<Arc<[Entry]>> {
        let parts = self.parts(function)?;
        if parts.scalars.iter().any(|case| case.0.is_lazy() && !case.0.is_set()) {
            return Err(unsupported("a circuit cannot hold a function on a set that may be infinite"));
        }
        self.fail(!parts.is_function);
        Ok(parts.entries.clone())
    }

    pub(super) fn domain(&mut self, entries: &[Entry]) -> Sym {
        self.set(entries.iter().map(|entry| (entry.key, entry.present)).collect())
    }

    /// The entries that a settled key can select, each with the condition that it does, and where it selects none.
    pub(super) fn matches(&mut self, entries: &[Entry], key: Sym) -> Result<(Vec<(Lit, usize)>, Lit)> {
        let mut found = Vec::new();
        if self.has_structure(key) && self.case_count(key) > 4 * entries.len() as u64 {
            for (index, entry) in entries.iter().enumerate() {
                let (same, clashes) = self.attempt(|circuit| circuit.equal(key, Sym::Const(entry.key)))?;
                found.push((self.gates.all([same, !clashes, entry.present]), index));
            }
            let missing = !self.gates.any(found.iter().map(|arm| arm.0));
            return Ok((found, missing));
        }
        let mut missing = Lit::FALSE;
        for &(value, lit) in self.cases(key)?.iter() {
            let index = entries.binary_search_by(|entry| entry.key.cmp(&value)).ok();
            let present = index.map_or(Lit::FALSE, |index| entries[index].present);
            found.extend(index.map(|index| (self.gates.and(lit, present), index)));
            missing = self.gates.or_and(missing, lit, !present);
        }
        Ok((found, missing))
    }

    /// `function[key]`
    pub fn apply(&mut self, function: Sym, key: Sym) -> Result<Sym> {
        self.remembered((Question::Apply, function, key), |circuit| {
            let plain_key = !circuit.has_structure(key);
            if circuit.is_lazy(function) || (plain_key && !circuit.has_structure(function)) {
                return circuit.tabulate(&[function, key], |args| Op::Apply.apply(args));
            }
            let (entries, key) = (circuit.entries(function)?, circuit.settled(key)?);
            let (found, missing) = circuit.matches(&entries, key)?;
            circuit.fail(missing);
            Ok(circuit.select(found.into_iter().map(|(lit, index)| (lit, entries[index].value)).collect()))
        })
    }

    /// A record or a tuple.
    pub(super) fn record(&mut self, keys: impl IntoIterator<Item = Value>, values: &[Sym]) -> Result<Sym> {
        let mut entries = Vec::new();
        for (key, &value) in keys.into_iter().zip(values) {
            entries.push(Entry { key, present: Lit::TRUE, value: self.settled(value)? });
        }
        Ok(self.function(entries))
    }

    /// `key :> value`
    pub(super) fn singleton(&mut self, key: Sym, value: Sym) -> Result<Sym> {
        let (key, value) = (self.settled(key)?, self.settled(value)?);
        let entries = self.cases(key)?.iter().map(|&(key, present)| Entry { key, present, value }).collect();
        Ok(self.function(entries))
    }

    /// `first @@ second`
    pub(super) fn merge(&mut self, first: Sym, second: Sym) -> Result<Sym> {
        let (first, second) = (self.entries(first)?, self.entries(second)?);
        let domains = (self.domain(&first), self.domain(&second));
        // Only for the clashes between keys.
        self.union(domains.0, domains.1)?;
        let merged = first.iter().merge_join_by(second.iter(), |a, b| a.key.cmp(&b.key)).map(|pair| match pair {
            EitherOrBoth::Both(a, b) => Entry {
                key: a.key,
                present: self.gates.or(a.present, b.present),
                value: self.ite(a.present, a.value, b.value),
            },
            EitherOrBoth::Left(only) | EitherOrBoth::Right(only) => *only,
        });
        let merged = merged.collect();
        Ok(self.function(merged))
    }

    /// The entries for the keys 1, 2, 3 and so on, and where the domain is `1..n` for some `n`.
    fn leading_items(&mut self, entries: &[Entry]) -> (Items, Lit) {
        let (mut items, mut is_sequence) = (Items::new(), Lit::TRUE);
        for entry in entries {
            let mut follows = Lit::FALSE;
            if entry.key == Value::int(items.len() as i64 + 1) {
                follows = items.last().map_or(Lit::TRUE, |item| item.0);
                items.push((entry.present, entry.value));
            }
            let in_place = self.gates.or(!entry.present, follows);
            is_sequence = self.gates.and(is_sequence, in_place);
        }
        (items, is_sequence)
    }

    pub(super) fn is_sequence(&mut self, entries: &[Entry]) -> Lit {
        self.leading_items(entries).1
    }

    /// The places of a sequence. Anything else fails.
    pub(super) fn items(&mut self, sequence: Sym) -> Result<Items> {
        let entries = self.entries(sequence)?;
        self.spend(entries.len())?;
        let (items, is_sequence) = self.leading_items(&entries);
        self.fail(!is_sequence);
        Ok(items)
    }

    fn sequence(&mut self, items: impl IntoIterator<Item = (Lit, Sym)>) -> Sym {
        let entries =
            items.into_iter().zip(1..).map(|(item, i)| Entry { key: Value::int(i), present: item.0, value: item.1 });
        self.function(entries.collect())
    }

    fn lengths(&mut self, items: &Items) -> Vec<(Lit, usize)> {
        let at_least =
            |length: usize| length.checked_sub(1).map_or(Lit::TRUE, |at| items.get(at).map_or(Lit::FALSE, |i| i.0));
        (0..=items.len()).map(|length| (self.gates.and(at_least(length), !at_least(length + 1)), length)).collect()
    }

    /// `Len`, `Append`, `Head`, `Tail`, `\o` or `SubSeq`, on a sequence that is not a string.
    pub(super) fn on_sequence(&mut self, op: Op, args: &[Sym]) -> Result<Sym> {
        let items = self.items(args[0])?;
        if matches!(op, Op::Head | Op::Tail) {
            let Some(&(is_filled, head)) = items.first() else { return Ok(self.undefined()) };
            self.fail(!is_filled);
            return Ok(if op == Op::Head { head } else { self.sequence(items[1..].iter().copied()) });
        }
        match op {
            Op::Len => {
                let lengths = self.lengths(&items).into_iter().map(|(lit, length)| (Value::int(length as i64), lit));
                Ok(self.one_of(lengths.collect()))
            }
            Op::Append => {
                let last = self.settled(args[1])?;
                let present = [Lit::TRUE].into_iter().chain(items.iter().map(|item| item.0));
                let values = items.iter().map(|item| self.ite(item.0, item.1, last)).chain([last]).collect_vec();
                Ok(self.sequence(present.zip(values)))
            }
            Op::Concat => {
                let (lengths, more) = (self.lengths(&items), self.items(args[1])?);
                self.each_arm(lengths, |circuit, length| {
                    let front = items[..length].iter().map(|item| (Lit::TRUE, item.1));
                    Ok(circuit.sequence(front.chain(more.iter().copied())))
                })
            }
            _ => self.subsequence(&items, args[1], args[2]),
        }
    }

    fn subsequence(&mut self, items: &Items, from: Sym, to: Sym) -> Result<Sym> {
        let item = |index: i64| items.get(usize::try_from(index.checked_sub(1)?).ok()?);
        let (starts, ends) = (self.integers(from), self.integers(to));
        self.each_arm(starts.into_iter().map(|(start, lit)| (lit, start)), |circuit, start| {
            for &(end, lit) in ends.iter().filter(|end| end.0 >= start) {
                circuit.fail_if_both(lit, item(start).and(item(end)).map_or(Lit::TRUE, |last| !last.0));
            }
            let mut taken = Items::new();
            for (index, (_, value)) in (start..=i64::MAX).map_while(|index| Some((index, *item(index)?))) {
                taken.push((circuit.less(Op::LessEq, Sym::Const(Value::int(index)), to)?, value));
            }
            Ok(circuit.sequence(taken))
        })
    }
}
