//! The primitives of Randomization. Each gets a seed as its last argument.

use hashbrown::HashSet;
use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use super::primitive::{Entry, native};
use super::standard::within_limit;
use super::{Effect, Primitive};
use crate::diagnostic::Result;
use crate::fault;
use crate::value::{Lazy, Value, deeper};

pub(super) static PRIMITIVES: &[Entry] = &[
    ("RandomSubset", &[0; 2], Primitive::Effect(Effect::Random(native!("RandomSubset", random_subset)))),
    ("RandomSetOfSubsets", &[0; 3], Primitive::Effect(Effect::Random(native!("RandomSetOfSubsets", random_subsets)))),
];

fn count(value: Value) -> Result<usize> {
    let count = usize::try_from(value.as_int()?).map_err(|_| value.is_not("a natural number"))?;
    within_limit(Some(count)).map(|()| count)
}

fn generator(seed: Value) -> Result<SmallRng> {
    Ok(SmallRng::seed_from_u64(seed.as_int()? as u64))
}

fn random_subset(args: &[Value]) -> Result<Value> {
    let (wanted, set, mut random) = (count(args[0])?, args[1], generator(args[2])?);
    let is_sparse = set.size_hint().is_some_and(|size| size / 4 > wanted as u64);
    if !is_sparse || !can_draw(set) {
        return Value::set(set.elements()?.sample(&mut random, wanted).copied());
    }
    let mut drawn = HashSet::new();
    while drawn.len() < wanted {
        drawn.insert(draw(set, &mut random)?);
    }
    Value::set(drawn)
}

/// Is it a set whose size is known, and whose elements can be drawn without listing it?
fn can_draw(set: Value) -> bool {
    let is_exact = |part: Value| part.listed().is_some() || deeper(|| can_draw(part));
    match set.lazy() {
        Some(Lazy::Interval(..)) => true,
        Some(Lazy::Subsets(base)) => is_exact(base),
        Some(Lazy::Functions { domain, range }) => is_exact(domain) && is_exact(range),
        Some(Lazy::Product(fields)) => fields.function_values().is_ok_and(|parts| parts.iter().copied().all(is_exact)),
        _ => false,
    }
}

/// Any element, each as likely as another.
fn draw(set: Value, random: &mut SmallRng) -> Result<Value> {
    let mut each = |keys: Value, sets: &mut dyn Iterator<Item = Value>| {
        let values: Result<Vec<_>> = sets.map(|set| deeper(|| draw(set, random))).collect();
        Ok(Value::function(keys, &values?))
    };
    match set.lazy() {
        Some(Lazy::Interval(low, high)) => Ok(Value::int(random.random_range(low..=high))),
        Some(Lazy::Subsets(base)) => subset(base, 0.5, random),
        Some(Lazy::Functions { domain, range }) => {
            let keys = domain.elements()?;
            each(Value::sorted_set(keys), &mut keys.iter().map(|_| range))
        }
        Some(Lazy::Product(fields)) => each(fields.domain()?, &mut fields.function_values()?.iter().copied()),
        _ => set.elements()?.choose(random).copied().ok_or_else(|| fault!("cannot draw from an empty set")),
    }
}

fn subset(set: Value, chance: f64, random: &mut SmallRng) -> Result<Value> {
    Value::set(set.elements()?.iter().copied().filter(|_| random.random_bool(chance)))
}

fn random_subsets(args: &[Value]) -> Result<Value> {
    let (wanted, average, set, mut random) = (count(args[0])?, count(args[1])?, args[2], generator(args[3])?);
    let size = set.elements()?.len();
    if average > size {
        return Err(fault!("the subsets of a set of {size} elements cannot have {average} on average"));
    }
    let chance = average as f64 / size.max(1) as f64;
    Value::set((0..wanted).map(|_| subset(set, chance, &mut random)).collect::<Result<Vec<_>>>()?)
}
