//! Operators on sets.

use std::cmp::Ordering;
use std::sync::OnceLock;

use super::lazy::{Lazy, MAX_SET_SIZE, too_large};
use super::{Value, Values, heap, order, tag};
use crate::diagnostic::Result;

/// Up to this size, scanning handles beats a binary search that compares contents.
const SCAN_LIMIT: usize = 96;

/// Where `value` stands among ascending `items`.
#[inline(always)]
pub(super) fn position(items: &[Value], value: Value) -> Option<usize> {
    if items.len() <= SCAN_LIMIT {
        items.iter().position(|&item| item == value)
    } else {
        items.binary_search(&value).ok()
    }
}

impl Value {
    /// The set of `items`, which are settled, ascending and distinct.
    #[inline]
    pub fn sorted_set(items: &[Value]) -> Value {
        heap::intern(tag::SET, 0, items)
    }

    /// The set of `items`, in any order.
    pub fn set(items: impl IntoIterator<Item = Value>) -> Result<Value> {
        let mut settled = Values::new();
        for item in items {
            settled.push(item.settled()?);
        }
        order::sort_distinct(&mut settled)?;
        if settled.len() > MAX_SET_SIZE {
            return Err(too_large());
        }
        Ok(Value::sorted_set(&settled))
    }

    pub fn empty_set() -> Value {
        Value::sorted_set(&[])
    }

    /// `low..high`
    pub fn interval(low: i64, high: i64) -> Value {
        static FROM_ONE: [OnceLock<Value>; 64] = [const { OnceLock::new() }; 64];
        let listed = || Value::sorted_set(&(low..=high).map(Value::int).collect::<Values>());
        if low == 1
            && let Some(known) = FROM_ONE.get(high as usize)
        {
            *known.get_or_init(listed)
        } else if high.saturating_sub(low) < 64 {
            listed()
        } else {
            Lazy::Interval(low, high).value()
        }
    }

    pub fn is_set(self) -> bool {
        self.tag() == tag::SET || (self.is_lazy() && Lazy::of(self).is_set())
    }

    /// The elements, if this is a set that lists them.
    #[inline(always)]
    pub fn listed(self) -> Option<&'static [Value]> {
        (self.tag() == tag::SET).then(|| heap::items(self))
    }

    /// The elements in ascending order. An error for an infinite set, or one of over [`MAX_SET_SIZE`] elements.
    #[inline(always)]
    pub fn elements(self) -> Result<&'static [Value]> {
        match self.listed() {
            Some(items) => Ok(items),
            None => self.lazy_elements(),
        }
    }

    /// TLA+'s `\in`. Where the element is absent, it must be comparable with the greatest one.
    #[inline]
    pub fn contains(self, element: Value) -> Result<bool> {
        let Some(items) = self.listed() else { return self.lazy_contains(element) };
        let Some(&greatest) = items.last() else { return Ok(false) };
        let element = element.settled()?;
        if position(items, element).is_some() { Ok(true) } else { element.equals(greatest) }
    }

    pub fn cardinality(self) -> Result<i64> {
        match self.size_hint().and_then(|size| i64::try_from(size).ok()) {
            Some(size) if self.listed().is_some() || Lazy::of(self).has_exact_size() => Ok(size),
            _ => Ok(self.elements()?.len() as i64),
        }
    }

    pub fn union(self, other: Value) -> Result<Value> {
        let (Some(left), Some(right)) = (self.listed(), other.listed()) else {
            return Ok(Lazy::Union(self.checked_set()?, other.checked_set()?).value());
        };
        match (left, right) {
            (_, []) => Ok(self),
            ([], _) => Ok(other),
            (_, &[element]) => self.with(left, element),
            (&[element], _) => other.with(right, element),
            _ => merge(left, right),
        }
    }

    /// `self \cup {element}`
    #[inline]
    pub fn insert(self, element: Value) -> Result<Value> {
        match self.listed() {
            Some(items) => self.with(items, element.settled()?),
            None => self.union(Value::set([element])?),
        }
    }

    fn with(self, items: &[Value], element: Value) -> Result<Value> {
        if position(items, element).is_some() {
            return Ok(self);
        }
        let (before, after) = items.split_at(items.partition_point(|item| *item < element));
        // If the element clashes with any other, it does with a neighbour.
        for neighbour in before.last().into_iter().chain(after.first()) {
            element.equals(*neighbour)?;
        }
        let mut grown = Values::from_slice(before);
        grown.push(element);
        grown.extend_from_slice(after);
        Ok(Value::sorted_set(&grown))
    }

    pub fn intersection(self, other: Value) -> Result<Value> {
        match (self.is_small_set(), other.is_small_set()) {
            (true, _) if self.listed().is_some() || other.listed().is_none() => self.keep(other, true),
            (_, true) => other.keep(self, true),
            _ => Ok(Lazy::Intersection(self.checked_set()?, other.checked_set()?).value()),
        }
    }

    pub fn difference(self, other: Value) -> Result<Value> {
        if self.is_small_set() {
            self.keep(other, false)
        } else {
            Ok(Lazy::Difference(self.checked_set()?, other.checked_set()?).value())
        }
    }

    fn is_small_set(self) -> bool {
        self.listed().is_some() || self.size_hint().is_some_and(|size| size <= 4096)
    }

    /// The elements whose membership in `other` is `wanted`.
    fn keep(self, other: Value, wanted: bool) -> Result<Value> {
        let other = other.checked_set()?;
        let mut kept = Values::new();
        for &element in self.elements()? {
            if other.contains(element)? == wanted {
                kept.push(element);
            }
        }
        Ok(Value::sorted_set(&kept))
    }

    pub fn is_subset_of(self, other: Value) -> Result<bool> {
        if let (Some(Lazy::Interval(low, high)), Some(Lazy::Interval(..) | Lazy::Nat | Lazy::Int)) =
            (self.lazy(), other.lazy())
        {
            return Ok(other.contains(Value::int(low))? && other.contains(Value::int(high))?);
        }
        if let (Some(Lazy::Subsets(left)), Some(Lazy::Subsets(right))) = (self.lazy(), other.lazy()) {
            return left.is_subset_of(right);
        }
        let other = other.checked_set()?;
        self.all_elements(|element| other.contains(element))
    }

    /// `UNION self`
    pub fn flatten(self) -> Result<Value> {
        let sets = self.elements()?;
        if sets.iter().any(|set| set.is_lazy()) {
            return sets.iter().try_fold(Value::empty_set(), |all, &set| all.union(set));
        }
        let mut all = Values::new();
        for set in sets {
            all.extend_from_slice(set.elements()?);
        }
        Value::set(all)
    }

    #[inline]
    pub fn checked_set(self) -> Result<Value> {
        if self.tag() == tag::SET || self.is_set() { Ok(self) } else { Err(self.is_not("a set")) }
    }
}

fn merge(mut left: &[Value], mut right: &[Value]) -> Result<Value> {
    let mut merged = Values::new();
    while let (Some(&a), Some(&b)) = (left.first(), right.first()) {
        let order = a.compare(b)?;
        merged.push(if order == Ordering::Greater { b } else { a });
        left = &left[usize::from(order.is_le())..];
        right = &right[usize::from(order.is_ge())..];
    }
    merged.extend_from_slice(left);
    merged.extend_from_slice(right);
    if merged.len() > MAX_SET_SIZE {
        return Err(too_large());
    }
    Ok(Value::sorted_set(&merged))
}
