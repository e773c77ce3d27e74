//! Constants for instances a little larger or smaller than the one in the `.cfg`.
//!
//! A lemma that leans on the size of one instance fails on the next, so that is where an invariant is tried. This
//! module only proposes values; whether the `ASSUME`s accept them is for the caller to find out.

use itertools::Itertools;

use crate::value::{Value, View};

pub type Constants = Vec<(String, Value)>;

/// Families of quorums are listed in full, so they are regenerated only over sets up to this size.
const MAX_QUORUM_BASE: usize = 12;

/// The constants that measure an instance: sets of identifiers, ranges of integers, and numbers from 2 up.
pub fn dimensions(constants: &[(String, Value)]) -> Vec<usize> {
    let is_part_of_another = |index: usize, set: Value| {
        let encloses = |other: Value| identifiers(other).is_some() && set.is_subset_of(other) == Ok(true);
        constants.iter().enumerate().any(|(at, &(_, other))| encloses(other) && (other != set || at < index))
    };
    let measures = |&index: &usize| match constants[index].1 {
        set if identifiers(set).is_some() => !is_part_of_another(index, set),
        value => range(value).is_some() || matches!(value.view(), View::Int(2..)),
    };
    (0..constants.len()).filter(measures).collect()
}

/// The sets whose majorities matter: those with a family of subsets, or else the largest if the spec `counts`.
pub fn electorates(constants: &[(String, Value)], counts: bool) -> Vec<usize> {
    let sets = dimensions(constants).into_iter().filter(|&at| identifiers(constants[at].1).is_some()).collect_vec();
    let has_family = |&at: &usize| constants.iter().any(|other| is_family(other.1, constants[at].1));
    match sets.iter().copied().filter(has_family).collect_vec() {
        none if none.is_empty() && counts => {
            sets.into_iter().rev().max_by_key(|&at| constants[at].1.size_hint()).into_iter().collect()
        }
        found => found,
    }
}

/// Is `value` a set of subsets of `base`?
fn is_family(value: Value, base: Value) -> bool {
    let is_quorum = |quorum: &Value| quorum.is_set() && quorum.is_subset_of(base) == Ok(true);
    value.listed().is_some_and(|quorums| !quorums.is_empty() && quorums.iter().all(is_quorum))
}

/// The constants with each of `dimensions` one larger, and quorums to match.
pub fn grown(constants: &[(String, Value)], dimensions: &[usize]) -> Constants {
    dimensions.iter().fold(constants.to_vec(), |constants, &index| {
        let old = constants[index].1;
        let new = match (identifiers(old), range(old), old.view()) {
            (Some(members), ..) => old.insert(fresh(members, &constants)).ok(),
            (_, Some((low, high)), _) => listed_range(low, high.saturating_add(1)),
            (.., View::Int(number)) => number.checked_add(1).map(Value::int),
            _ => None,
        };
        replaced(constants, index, new.unwrap_or(old))
    })
}

/// The constants with `dimension` one smaller, unless that leaves fewer than two of it.
pub fn shrunk(constants: &[(String, Value)], dimension: usize) -> Option<Constants> {
    let old = constants[dimension].1;
    let new = match old.view() {
        View::Int(number @ 3..) => Value::int(number - 1),
        View::Set([rest @ .., last]) if rest.len() >= 2 => {
            let singles_out = |(name, value): &(String, Value)| match value.view() {
                View::Model(own) => value == last && own != name,
                View::Set(members) => last.is_model() && *value != old && members.contains(last),
                _ => false,
            };
            if constants.iter().any(singles_out) {
                return None;
            }
            Value::sorted_set(rest)
        }
        _ => return None,
    };
    Some(replaced(constants.to_vec(), dimension, new))
}

/// The members of a set of model values or strings that is not empty.
fn identifiers(value: Value) -> Option<&'static [Value]> {
    let named = |member: &Value| matches!(member.view(), View::Model(_) | View::Str(_));
    value.listed().filter(|members| !members.is_empty() && members.iter().all(named))
}

/// The ends of a set of two or more consecutive integers.
fn range(value: Value) -> Option<(i64, i64)> {
    let [first, .., last] = value.listed()? else { return None };
    let (low, high) = (first.as_int().ok()?, last.as_int().ok()?);
    (high.abs_diff(low) == value.size_hint()? - 1).then_some((low, high))
}

fn listed_range(low: i64, high: i64) -> Option<Value> {
    Value::interval(low, high).settled().ok()
}

/// A new member in the style of the others: `n4` after `n3`.
fn fresh(members: &[Value], constants: &[(String, Value)]) -> Value {
    let (text, make): (_, fn(&str) -> Value) = match members[members.len() - 1].view() {
        View::Model(text) => (text, Value::model),
        View::Str(text) => (text, Value::string),
        _ => ("", Value::model),
    };
    let stem = text.trim_end_matches(|c: char| c.is_ascii_digit());
    let taken = |name: &str| constants.iter().any(|(other, value)| other == name || mentions(*value, name));
    let mut number = members.len() + 1;
    while taken(&format!("{stem}{number}")) {
        number += 1;
    }
    make(&format!("{stem}{number}"))
}

fn mentions(value: Value, name: &str) -> bool {
    match value.view() {
        View::Model(text) | View::Str(text) => text == name,
        View::Set(items) | View::Seq(items) => items.iter().any(|&item| mentions(item, name)),
        View::Function { keys, values } => keys.iter().chain(values).any(|&item| mentions(item, name)),
        _ => false,
    }
}

/// Sets one constant. If it is a set, its aliases and the families of its subsets follow.
fn replaced(mut constants: Constants, index: usize, new: Value) -> Constants {
    let old = std::mem::replace(&mut constants[index].1, new);
    let (Some(before), Some(after)) = (old.listed(), new.listed()) else { return constants };
    let families = constants.iter().map(|constant| constant.1).filter(|&value| is_family(value, old)).unique().count();
    for (_, value) in &mut constants {
        if *value == old && identifiers(old).is_some() {
            *value = new;
        } else if is_family(*value, old) {
            *value = quorums(*value, before, after, families == 1).unwrap_or(*value);
        }
    }
    constants
}

/// A family of subsets of `before`, carried over to `after` so that quorums that had to meet still do.
fn quorums(family: Value, before: &[Value], after: &[Value], alone: bool) -> Option<Value> {
    let quorums: Vec<&[Value]> = family.listed()?.iter().filter_map(|quorum| quorum.listed()).collect();
    let (least, most) = quorums.iter().map(|quorum| quorum.len()).minmax().into_option()?;
    let of_sizes = |base: &[Value], least: usize, most: usize| {
        let subsets = (least..=most).flat_map(|size| base.iter().copied().combinations(size));
        Value::set(subsets.map(|members| Value::sorted_set(&members))).ok()
    };
    if before.len() <= MAX_QUORUM_BASE && of_sizes(before, least, most)? == family {
        let new_least = match least {
            _ if alone && least == before.len() / 2 + 1 => after.len() / 2 + 1,
            _ if least == before.len() => after.len(),
            0 | 1 => least,
            _ if after.len() > before.len() => least + 1,
            _ => least,
        };
        let new_most = if most == before.len() { after.len() } else { (new_least + most - least).min(after.len()) };
        return of_sizes(after, new_least, new_most);
    }
    // In an irregular family, a newcomer goes wherever the last member does, and a leaver's quorums go with it.
    let last = before.last()?;
    let carried = quorums.iter().filter_map(|&quorum| match after.iter().find(|member| !before.contains(member)) {
        _ if !quorum.contains(last) => Some(Value::sorted_set(quorum)),
        newcomer => Value::sorted_set(quorum).insert(*newcomer?).ok(),
    });
    Value::set(carried).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn set(names: &str) -> Value {
        Value::set(names.split(' ').map(Value::model)).unwrap()
    }

    fn family(quorums: &[&str]) -> Value {
        Value::set(quorums.iter().map(|names| set(names))).unwrap()
    }

    fn grow(values: &[Value]) -> Vec<Value> {
        let constants: Constants = values.iter().enumerate().map(|(at, &value)| (format!("C{at}"), value)).collect();
        grown(&constants, &dimensions(&constants)).into_iter().map(|constant| constant.1).collect()
    }

    #[test]
    fn majorities_stay_majorities() {
        assert_eq!(
            grow(&[set("r1 r2 r3"), family(&["r1 r2", "r1 r3", "r2 r3"])]),
            [set("r1 r2 r3 r4"), family(&["r1 r2 r3", "r1 r2 r4", "r1 r3 r4", "r2 r3 r4"])]
        );
    }

    #[test]
    fn unequal_quorums_still_meet() {
        assert_eq!(
            grow(&[set("q1 q2"), family(&["q1", "q2"]), family(&["q1 q2"])])[1..],
            [family(&["q1", "q2", "q3"]), family(&["q1 q2 q3"])]
        );
        assert_eq!(grow(&[set("p1 p2 p3"), family(&["p1 p2", "p1 p3"])])[1], family(&["p1 p2", "p1 p3 p4"]));
    }

    #[test]
    fn sizes_grow_but_origins_and_parts_do_not() {
        let range = |high| listed_range(0, high).unwrap();
        assert_eq!(
            grow(&[Value::int(3), Value::int(0), range(2), set("u1 u2"), set("u1"), Value::model("u3")]),
            [Value::int(4), Value::int(0), range(3), set("u1 u2 u4"), set("u1"), Value::model("u3")]
        );
    }

    #[test]
    fn a_member_that_has_a_role_is_not_removed() {
        let constants = vec![("Node".to_owned(), set("w1 w2 w3")), ("Root".to_owned(), Value::model("w3"))];
        assert_eq!(shrunk(&constants, 0), None);
        assert_eq!(shrunk(&constants[..1], 0).unwrap()[0].1, set("w1 w2"));
    }
}
