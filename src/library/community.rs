//! The primitives of the Community Modules on sets, sequences and numbers.

use itertools::Itertools;

use super::Primitive;
use super::primitive::{Entry, native};
use super::standard::{orders, within_limit};
use crate::diagnostic::Result;
use crate::fault;
use crate::value::Value;

pub(super) static PRIMITIVES: &[Entry] = &[
    native!("SetToSeq", 1, |args| Ok(Value::seq(args[0].elements()?))),
    native!("SetToSeqs", 1, |args| Value::set(orders(args[0])?.map(|order| Value::seq(&order)))),
    native!("kSubset", 2, |args| subsets_of_size(args[0].as_int()?, args[1].elements()?)),
    native!("Binomial", 2, |args| {
        let count = binomial(natural(args[0])?, natural(args[1])?);
        count.map(Value::int).ok_or_else(|| fault!("choose({}, {}) does not fit in 64 bits", args[0], args[1]))
    }),
    native!("Gcd", 2, |args| Ok(Value::int(gcd(natural(args[0])?, natural(args[1])?)))),
    native!("&", 2, |args| Ok(Value::int(args[0].as_int()? & args[1].as_int()?))),
    native!("|", 2, |args| Ok(Value::int(args[0].as_int()? | args[1].as_int()?))),
    native!("^^", 2, |args| Ok(Value::int(args[0].as_int()? ^ args[1].as_int()?))),
    native!("shiftR", 2, |args| Ok(Value::int(natural(args[0])? >> natural(args[1])?.min(63)))),
    native!("InvertedBits", 1, |args| {
        let number = natural(args[0])?;
        Ok(Value::int(!number & (i64::MAX >> (number.leading_zeros() - 1))))
    }),
    native!("NodeOfRingNetwork", 5, |args| {
        let [x, y, radius, index, count] = [0, 1, 2, 3, 4].map(|at| args[at].as_int().map(|number| number as f64));
        let (radius, (sine, cosine)) = (radius?, (std::f64::consts::TAU / count? * index?).sin_cos());
        let field = |name, place: f64| (Value::computed_string(name), Value::int(place as i64));
        Value::from_pairs([field("x", x? + radius * cosine), field("y", y? + radius * sine)])
    }),
    ("NodesOfDirectedMultiGraph", &[0; 3], IN_JAVA),
    ("SVGElemToString", &[0], IN_JAVA),
    ("SVGSerialize", &[0; 3], IN_JAVA),
    ("ChiSquare", &[0; 3], IN_JAVA),
    ("DotDiGraph", &[0, 1, 1], IN_JAVA),
];

const IN_JAVA: Primitive = Primitive::Refused("it exists only as Java code");

fn natural(value: Value) -> Result<i64> {
    Some(value.as_int()?).filter(|&number| number >= 0).ok_or_else(|| value.is_not("a natural number"))
}

fn gcd(a: i64, b: i64) -> i64 {
    if b == 0 { a } else { gcd(b, a % b) }
}

fn binomial(size: i64, chosen: i64) -> Option<i64> {
    if chosen > size {
        return Some(0);
    }
    let next = |count: i64, taken: i64| {
        i64::try_from(i128::from(count) * i128::from(size - taken) / i128::from(taken + 1)).ok()
    };
    (0..chosen.min(size - chosen)).try_fold(1, next)
}

fn subsets_of_size(size: i64, items: &[Value]) -> Result<Value> {
    if !(0..=items.len() as i64).contains(&size) {
        return Ok(Value::empty_set());
    }
    within_limit(binomial(items.len() as i64, size).map(|count| count as usize))?;
    Value::set(items.iter().copied().combinations(size as usize).map(|part| Value::sorted_set(&part)))
}
