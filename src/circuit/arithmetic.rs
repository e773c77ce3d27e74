//! Sums of integers that have many cases each, through a binary adder instead of a table of all pairs.

use super::{Circuit, Lit, Sym};
use crate::diagnostic::Result;
use crate::value::Value;

/// With fewer cases on either side, the table is about as small.
const MIN_CASES: u64 = 16;

impl Circuit {
    /// `a + b` or `a - b`, unless the cases are few, far apart or near overflow.
    pub(super) fn wide_sum(&mut self, subtract: bool, a: Sym, b: Sym) -> Result<Option<Sym>> {
        if self.case_count(a).min(self.case_count(b)) < MIN_CASES {
            return Ok(None);
        }
        let (a, mut b) = (self.integers(a), self.integers(b));
        if a.iter().chain(&b).any(|case| case.0.unsigned_abs() >> 60 != 0) {
            return Ok(None);
        }
        if subtract {
            b = b.into_iter().rev().map(|(number, lit)| (-number, lit)).collect();
        }
        let ([(a_least, _), .., (a_most, _)], [(b_least, _), .., (b_most, _)]) = (&a[..], &b[..]) else {
            return Ok(None);
        };
        let (least, span) = (a_least + b_least, (a_most - a_least + b_most - b_least) as usize);
        if span > a.len() * b.len() / 4 {
            return Ok(None);
        }
        let width = span.ilog2() + 1;
        self.spend((a.len() + b.len()) * width as usize + span)?;
        let (mut carry, mut digits) = (Lit::FALSE, Vec::new());
        for place in 0..width {
            let [x, y] = [(&a, a_least), (&b, b_least)].map(|(cases, least)| {
                self.gates.any(cases.iter().filter(|case| (case.0 - least) >> place & 1 == 1).map(|case| case.1))
            });
            let differ = self.gates.xor(x, y);
            digits.push(self.gates.xor(differ, carry));
            carry = self.gates.ite(differ, carry, x);
        }
        let mut offsets = vec![Lit::TRUE];
        for (place, &digit) in digits.iter().enumerate().rev() {
            let both = offsets.iter().flat_map(|&high| [(high, !digit), (high, digit)]).take((span >> place) + 1);
            offsets = both.map(|(high, digit)| self.gates.and(high, digit)).collect();
        }
        Ok(Some(self.one_of((least..).map(Value::int).zip(offsets).collect())))
    }
}
