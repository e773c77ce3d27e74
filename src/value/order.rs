//! TLC's order on values, which decides enumeration, printing and `CHOOSE`.
//!
//! TLA+ does not say whether `1 = "a"`, so comparing values of different kinds is an error: a *clash*. The order
//! still ranks them, so that it is total, and reports the clash beside its answer.

use std::cmp::Ordering;
use std::sync::atomic::Ordering::Relaxed;

use super::{Lazy, Value, View, deeper, heap, tag};
use crate::diagnostic::{Error, Result};
use crate::fault;

type Clash = Option<(Value, Value)>;

fn type_of(value: Value) -> Option<u8> {
    if value.is_model() { heap::model_type(heap::text(value)) } else { None }
}

fn kind_rank(value: Value) -> u8 {
    match value.tag() {
        tag::MODEL => 0,
        tag::INT | tag::BIG_INT => 2,
        tag::STR => 3,
        tag::SET => 4,
        tag::SEQ | tag::FUNCTION => 5,
        _ if value.is_lazy() => 6,
        _ => 1,
    }
}

fn compare_symbols(left: Value, right: Value) -> Ordering {
    let ranks = (heap::header(left).extra, heap::header(right).extra);
    ranks.0.cmp(&ranks.1).then_with(|| heap::text(left).cmp(heap::text(right)))
}

fn first_difference(left: &[Value], right: &[Value]) -> Option<(Value, Value)> {
    left.iter().copied().zip(right.iter().copied()).find(|(a, b)| a != b)
}

#[inline]
fn compare(mut left: Value, mut right: Value, clash: &mut Clash) -> Ordering {
    // Containers of one size are ordered as their first differing parts are, so this descends without recursion.
    loop {
        if left == right {
            return Ordering::Equal;
        }
        let parts = match (left.tag(), right.tag()) {
            (tag::INT, tag::INT) => return (left.0 as i32).cmp(&(right.0 as i32)),
            (tag::STR, tag::STR) => return compare_symbols(left, right),
            (tag::SET, tag::SET) | (tag::SEQ | tag::FUNCTION, tag::SEQ | tag::FUNCTION) => {
                let items = (heap::items(left), heap::items(right));
                if items.0.len() != items.1.len() {
                    return items.0.len().cmp(&items.1.len());
                }
                if left.tag() == right.tag() && heap::header(left).extra == heap::header(right).extra {
                    first_difference(items.0, items.1)
                } else {
                    left.domain().ok().zip(right.domain().ok())
                }
            }
            _ => None,
        };
        match parts {
            Some(parts) => (left, right) = parts,
            None => return compare_rest(left, right, clash),
        }
    }
}

fn compare_rest(left: Value, right: Value, clash: &mut Clash) -> Ordering {
    if let (Some(left @ (Lazy::Nat | Lazy::Int)), Some(Lazy::Nat | Lazy::Int)) = (left.lazy(), right.lazy()) {
        return if matches!(left, Lazy::Nat) { Ordering::Less } else { Ordering::Greater };
    }
    let ranks = (kind_rank(left), kind_rank(right));
    let untyped =
        |value: Value| value.is_model() && !(heap::HAS_TYPED_MODEL_VALUES.load(Relaxed) && type_of(value).is_some());
    let alike = ranks.0 == ranks.1 && !left.is_lazy();
    if !(untyped(left) || untyped(right) || (alike && type_of(left) == type_of(right))) {
        clash.get_or_insert((left, right));
    }
    if ranks.0 != ranks.1 {
        return ranks.0.cmp(&ranks.1);
    }
    if left.is_model() {
        return compare_symbols(left, right);
    }
    match (left.view(), right.view()) {
        (View::Int(left), View::Int(right)) => left.cmp(&right),
        (View::Bool(left), View::Bool(right)) => left.cmp(&right),
        _ => left.digest().cmp(&right.digest()),
    }
}

#[cold]
fn clash_error((left, right): (Value, Value)) -> Error {
    let error = fault!("cannot compare {} with {}", left.brief(), right.brief());
    if left.is_lazy() || right.is_lazy() {
        return error.note("an infinite or very large set or function cannot be compared");
    }
    error
        .note("TLA+ does not say whether values of different kinds are equal")
        .help("a model value differs from everything else, so use one for a marker such as `None`")
}

impl Value {
    /// The order of two settled values, or an error if they clash.
    #[inline]
    pub fn compare(self, other: Value) -> Result<Ordering> {
        let mut clash = None;
        let order = compare(self, other, &mut clash);
        clash.map_or(Ok(order), |pair| Err(clash_error(pair)))
    }

    /// Has any model value been made that has a type?
    pub fn some_model_value_is_typed() -> bool {
        heap::HAS_TYPED_MODEL_VALUES.load(Relaxed)
    }

    /// Would comparing these two settled values be an error?
    pub fn clashes_with(self, other: Value) -> bool {
        let mut clash = None;
        compare(self, other, &mut clash);
        clash.is_some()
    }

    /// TLA+'s `=`.
    #[inline(always)]
    pub fn equals(self, other: Value) -> Result<bool> {
        if self == other {
            Ok(true)
        } else if self.tag() == other.tag() && self.tag() <= tag::STR {
            Ok(false)
        } else {
            self.equals_slowly(other)
        }
    }

    fn equals_slowly(self, other: Value) -> Result<bool> {
        if (self.is_model() || other.is_model()) && !heap::HAS_TYPED_MODEL_VALUES.load(Relaxed) {
            return Ok(false);
        }
        if self.is_lazy() || other.is_lazy() {
            return Ok(deeper(|| self.settled()?.compare(other.settled()?))?.is_eq());
        }
        Ok(self.compare(other)?.is_eq())
    }
}

/// Sorts settled values and drops duplicates; an error if two of them clash.
pub(super) fn sort_distinct(values: &mut super::Values) -> Result<()> {
    let mut clash = None;
    values.sort_unstable_by(|left, right| compare(*left, *right, &mut clash));
    values.dedup();
    clash.map_or(Ok(()), |pair| Err(clash_error(pair)))
}

impl Ord for Value {
    #[inline]
    fn cmp(&self, other: &Value) -> Ordering {
        compare(*self, *other, &mut None)
    }
}

impl PartialOrd for Value {
    fn partial_cmp(&self, other: &Value) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}
