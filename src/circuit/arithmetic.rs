//! Integers that have many cases, in binary: a sum takes an adder instead of a table of all pairs.
//!
//! Such an integer still has its cases, for every other operator. Their gates cost nothing unless one is used.

use super::{Circuit, Lit, Sym};
use crate::diagnostic::Result;
use crate::library::Op;
use crate::value::{Value, View};

/// With fewer cases on either side, a table is about as small.
const MIN_CASES: u64 = 16;
/// The most digits of an operand.
const MAX_DIGITS: usize = 16;

/// `least` plus a binary number.
#[derive(Clone)]
pub(super) struct Number {
    pub least: i64,
    /// The most that the digits can make.
    pub span: i64,
    /// The lowest first.
    pub digits: Vec<Lit>,
}

impl Number {
    /// All that these digits can make.
    pub fn new(least: i64, digits: Vec<Lit>) -> Number {
        Number { least, span: (1 << digits.len()) - 1, digits }
    }

    fn negated(&self) -> Number {
        let all = Number::new(0, self.digits.iter().map(|&digit| !digit).collect());
        Number { least: -self.least - all.span, ..all }
    }
}

/// How many digits it takes to count to `span`.
pub(super) fn digit_count(span: i64) -> usize {
    (i64::BITS - span.leading_zeros()) as usize
}

/// Is it far from overflow?
pub(super) fn is_moderate(number: i64) -> bool {
    number.unsigned_abs() >> 48 == 0
}

impl Circuit {
    pub(super) fn number(&mut self, number: Number) -> Sym {
        self.count_steps(number.span as usize);
        let mut offsets = vec![Lit::TRUE];
        for (place, &digit) in number.digits.iter().enumerate().rev() {
            let both = offsets.iter().flat_map(|&high| [(high, !digit), (high, digit)]);
            offsets =
                both.take((number.span >> place) as usize + 1).map(|(high, low)| self.gates.and(high, low)).collect();
        }
        let sym = self.one_of((number.least..).map(Value::int).zip(offsets).collect());
        if self.form(sym).is_some() && number.digits.len() <= MAX_DIGITS && is_moderate(number.least) {
            self.numbers.insert(sym, number);
        }
        sym
    }

    /// The digits of a constant, or of an integer that was made from digits.
    fn known_digits(&self, sym: Sym) -> Option<Number> {
        match sym.constant().map(Value::view) {
            Some(View::Int(number)) if is_moderate(number) => Some(Number::new(number, Vec::new())),
            _ => self.numbers.get(&sym).cloned(),
        }
    }

    /// The digits of an integer, unless its cases are far apart. Anything else fails.
    fn digits(&mut self, sym: Sym) -> Option<Number> {
        self.known_digits(sym).or_else(|| {
            let cases = self.integers(sym);
            let (least, most) = (cases.first()?.0, cases.last()?.0);
            let span = (is_moderate(least) && is_moderate(most)).then(|| most - least)?;
            let is_dense = span < 8 * cases.len() as i64 && digit_count(span) <= MAX_DIGITS;
            is_dense.then(|| Number { least, span, digits: self.digits_of_cases(&cases, least, digit_count(span)) })
        })
    }

    fn digits_of_cases(&mut self, cases: &[(i64, Lit)], least: i64, width: usize) -> Vec<Lit> {
        self.count_steps(cases.len());
        let with_digit = |place: usize| cases.iter().filter(move |case| (case.0 - least) >> place & 1 == 1);
        (0..width).map(|place| self.gates.any(with_digit(place).map(|case| case.1))).collect()
    }

    /// The lowest `width` digits of the sum.
    fn add_digits(&mut self, a: &[Lit], b: &[Lit], width: usize) -> Vec<Lit> {
        let mut carry = Lit::FALSE;
        let digit = |place: usize| {
            let [x, y] = [a, b].map(|digits| digits.get(place).copied().unwrap_or(Lit::FALSE));
            let differ = self.gates.xor(x, y);
            let sum = self.gates.xor(differ, carry);
            carry = self.gates.ite(differ, carry, x);
            sum
        };
        (0..width).map(digit).collect()
    }

    fn sum(&mut self, a: &Number, b: &Number) -> Number {
        let span = a.span + b.span;
        Number { least: a.least + b.least, span, digits: self.add_digits(&a.digits, &b.digits, digit_count(span)) }
    }

    fn is_at_least(&mut self, number: &Number, bound: i64) -> Lit {
        let offset = bound - number.least;
        if !(1..=number.span).contains(&offset) {
            return Lit::constant(offset <= 0);
        }
        number.digits.iter().enumerate().fold(Lit::TRUE, |lower, (place, &digit)| match offset >> place & 1 {
            1 => self.gates.and(digit, lower),
            _ => self.gates.or(digit, lower),
        })
    }

    fn is_between(&mut self, number: &Number, low: i64, high: i64) -> Lit {
        let (from_low, past_high) = (self.is_at_least(number, low), self.is_at_least(number, high + 1));
        self.gates.and(from_low, !past_high)
    }

    /// The result of an operator through digits, where that beats going through cases.
    pub(super) fn in_binary(&mut self, op: Op, a: Sym, b: Sym) -> Result<Option<Sym>> {
        let has_digits = self.numbers.contains_key(&a) || self.numbers.contains_key(&b);
        let is_wide = has_digits || self.case_count(a).min(self.case_count(b)) >= MIN_CASES;
        let operands = match op {
            Op::Add | Op::Subtract if is_wide => self.digits(a).zip(self.digits(b)),
            Op::Less | Op::LessEq if has_digits => self.digits(a).zip(self.digits(b)),
            Op::Equal | Op::Modulo if has_digits => self.known_digits(a).zip(self.known_digits(b)),
            _ => None,
        };
        let Some((mut first, second)) = operands else { return Ok(None) };
        self.spend(1)?;
        if op == Op::Modulo {
            if !second.digits.is_empty() || second.least <= 0 || second.least.count_ones() != 1 {
                return Ok(None);
            }
            first.digits.truncate(second.least.ilog2() as usize);
            let congruent = self.number(Number::new(first.least, first.digits));
            return self.tabulate(&[congruent, b], |values| op.apply(values)).map(Some);
        }
        let result = self.sum(&first, &if op == Op::Add { second } else { second.negated() });
        Ok(Some(match op {
            Op::Less => Sym::bool(!self.is_at_least(&result, 0)),
            Op::LessEq => Sym::bool(!self.is_at_least(&result, 1)),
            Op::Equal => Sym::bool(self.is_between(&result, 0, 0)),
            _ => self.number(result),
        }))
    }

    /// The digits of `value - least`, and where it is an integer that they have room for.
    pub(super) fn fit_digits(&mut self, value: Sym, least: i64, width: usize) -> Result<(Vec<Lit>, Lit)> {
        let most = least + (1 << width) - 1;
        if let Some(number) = self.known_digits(value) {
            let shift: Vec<Lit> =
                (0..width).map(|place| Lit::constant((number.least - least) >> place & 1 == 1)).collect();
            return Ok((self.add_digits(&number.digits, &shift, width), self.is_between(&number, least, most)));
        }
        let (mut cases, _) = self.attempt(|circuit| Ok(circuit.integers(value)))?;
        cases.retain(|case| (least..=most).contains(&case.0));
        Ok((self.digits_of_cases(&cases, least, width), self.gates.any(cases.iter().map(|case| case.1))))
    }
}
