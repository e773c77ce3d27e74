//! Equality and order, and the clashes that make comparing values of different kinds an error.

use itertools::{EitherOrBoth, Itertools};

use super::symbolic::Question;
use super::{Circuit, Entry, Lit, Parts, Sym, Table};
use crate::diagnostic::Result;
use crate::library::Op;
use crate::value::{Value, View};

impl Circuit {
    /// TLA+'s `=`.
    pub fn equal(&mut self, a: Sym, b: Sym) -> Result<Lit> {
        let answer = match (a, b) {
            _ if a == b => return Ok(Lit::TRUE),
            (Sym::Const(a), Sym::Const(b)) => {
                let equal = a.equals(b);
                self.has_met_clash |= equal.is_err();
                self.outcome(equal.map(Value::bool))
            }
            (Sym::Bool(a), Sym::Bool(b)) => return Ok(!self.gates.xor(a, b)),
            _ if !self.numbers.is_empty()
                && let Some(answer) = self.in_binary(Op::Equal, a, b)? =>
            {
                answer
            }
            _ => self.remembered((Question::Equal, a, b), |circuit| circuit.compare(a, b).map(Sym::bool))?,
        };
        Ok(self.truth(answer))
    }

    fn compare(&mut self, a: Sym, b: Sym) -> Result<Lit> {
        let (a, b) = (self.settled(a)?, self.settled(b)?);
        if let (Some(a), Some(b)) = (self.listed_cases(a), self.listed_cases(b)) {
            return self.equal_cases(&a, &b);
        }
        let (a, b) = (self.parts(a)?, self.parts(b)?);
        let mut equal = self.equal_cases(&a.scalars, &b.scalars)?;
        self.clash_of_kinds(&a, &b);
        self.clash_of_kinds(&b, &a);
        let sets = self.gates.and(a.is_set, b.is_set);
        if sets != Lit::FALSE {
            let same = self.under(sets, |circuit| circuit.equal_members(&a.members, &b.members))?;
            equal = self.gates.or_and(equal, sets, same);
        }
        let functions = self.gates.and(a.is_function, b.is_function);
        if functions != Lit::FALSE {
            let same = self.under(functions, |circuit| circuit.equal_entries(&a.entries, &b.entries))?;
            equal = self.gates.or_and(equal, functions, same);
        }
        Ok(equal)
    }

    fn clash_of_kinds(&mut self, a: &Parts, b: &Parts) {
        let mut clash = self.gates.and(a.is_set, b.is_function);
        let is_container = self.gates.or(b.is_set, b.is_function);
        for &(scalar, lit) in a.scalars.iter() {
            if is_container != Lit::FALSE && scalar.clashes_with(Value::empty_set()) {
                clash = self.gates.or_and(clash, lit, is_container);
            }
        }
        self.has_met_clash |= clash != Lit::FALSE;
        self.fail(clash);
    }

    fn equal_cases(&mut self, a: &Table, b: &Table) -> Result<Lit> {
        let (few, many) = if a.len() <= b.len() { (a, b) } else { (b, a) };
        let clash = self.clash_between(few, many)?;
        self.fail(clash);
        Ok(few.iter().fold(Lit::FALSE, |equal, &(value, lit)| self.gates.or_and(equal, lit, many.condition(value))))
    }

    /// Where a row of `a` and a row of `b` hold whose values clash.
    pub(super) fn clash_between(&mut self, a: &Table, b: &Table) -> Result<Lit> {
        let (few, many) = if a.len() <= b.len() { (a, b) } else { (b, a) };
        self.spend(few.len())?;
        let mut clash = Lit::FALSE;
        for &(value, lit) in few.iter().filter(|row| many.may_clash_with(row.0)) {
            self.spend(many.len())?;
            let others = self.gates.any(many.iter().filter(|row| row.0.clashes_with(value)).map(|row| row.1));
            clash = self.gates.or_and(clash, lit, others);
        }
        self.has_met_clash |= clash != Lit::FALSE;
        Ok(clash)
    }

    fn equal_members(&mut self, a: &Table, b: &Table) -> Result<Lit> {
        self.spend(a.len() + b.len())?;
        let mut equal = Lit::TRUE;
        for pair in a.iter().merge_join_by(b.iter(), |a, b| a.0.cmp(&b.0)) {
            let (in_a, in_b) = pair.map_any(|row| row.1, |row| row.1).or(Lit::FALSE, Lit::FALSE);
            let differ = self.gates.xor(in_a, in_b);
            equal = self.gates.and(equal, !differ);
        }
        let clash = self.clash_between(a, b)?;
        if clash != Lit::FALSE {
            // Sizes are compared first.
            let sizes = (self.count(a)?, self.count(b)?);
            let same_size = self.equal(sizes.0, sizes.1)?;
            let compared = self.gates.and(same_size, !equal);
            self.fail_if_both(compared, clash);
        }
        Ok(equal)
    }

    fn equal_entries(&mut self, a: &[Entry], b: &[Entry]) -> Result<Lit> {
        let domain = |entries: &[Entry]| Table::new(entries.iter().map(|entry| (entry.key, entry.present)).collect());
        let mut equal = self.equal_members(&domain(a), &domain(b))?;
        for pair in a.iter().merge_join_by(b, |a, b| a.key.cmp(&b.key)) {
            if let EitherOrBoth::Both(a, b) = pair
                && let reached = self.gates.and(equal, a.present)
                && reached != Lit::FALSE
            {
                let same = self.under(reached, |circuit| circuit.equal(a.value, b.value))?;
                let agrees = self.gates.or(!a.present, same);
                equal = self.gates.and(equal, agrees);
            }
        }
        Ok(equal)
    }

    /// The cases of an integer, in ascending order. Anything else fails.
    pub(super) fn integers(&mut self, sym: Sym) -> Vec<(i64, Lit)> {
        let mut numbers = Vec::new();
        for (condition, arm) in self.arms(sym) {
            let Some(cases) = self.listed_cases(arm) else {
                self.fail(condition);
                continue;
            };
            for &(value, lit) in cases.iter() {
                match value.view() {
                    View::Int(number) => numbers.push((number, self.gates.and(condition, lit))),
                    _ => self.fail_if_both(condition, lit),
                }
            }
        }
        numbers
    }

    /// `a < b` or `a <= b`, with gates in proportion to the sum of the cases, not their product.
    pub(super) fn less(&mut self, op: Op, a: Sym, b: Sym) -> Result<Lit> {
        let (a, b) = (self.integers(a), self.integers(b));
        self.spend(a.len() + b.len())?;
        let is_below = |x: i64, y: i64| if op == Op::Less { x < y } else { x <= y };
        let (Some(least), Some(greatest)) = (b.first(), a.last()) else { return Ok(Lit::FALSE) };
        if is_below(greatest.0, least.0) {
            return Ok(Lit::TRUE);
        }
        let (mut less, mut below, mut rest) = (Lit::FALSE, Lit::FALSE, a.iter().peekable());
        for &(bound, lit) in &b {
            while let Some(smaller) = rest.next_if(|case| is_below(case.0, bound)) {
                below = if rest.peek().is_none() { Lit::TRUE } else { self.gates.or(below, smaller.1) };
            }
            less = self.gates.or_and(less, lit, below);
        }
        Ok(less)
    }
}
