//! The primitives of FiniteSets, TLC and TLCExt.

use std::time::SystemTime;

use itertools::Itertools;

use super::primitive::{Entry, native};
use super::{Effect, Native, Primitive};
use crate::diagnostic::{Diagnostic, ErrorKind, Result};
use crate::fault;
use crate::value::{Lazy, MAX_SET_SIZE, Value, deeper};

/// The error of `f[key]` for a function that is not built. It takes the key and the function's name.
pub static OUTSIDE_DOMAIN: Native = Native {
    name: "OutsideDomain",
    run: |args| Err(fault!("{} is not in the domain of {}", args[0].brief(), args[1].as_str()?)),
};

pub(super) static PRIMITIVES: &[Entry] = &[
    native!("IsFiniteSet", 1, |args| is_finite(args[0].checked_set()?).map(Value::bool)),
    native!("Permutations", 1, |args| permutations(args[0])),
    native!("ToString", 1, |args| Ok(Value::computed_string(&args[0].settled()?.to_string()))),
    native!("AssertionFailed", 1, |args| Err(assertion_failed(args[0].settled()?))),
    native!("Mismatch", 2, |args| Err(args[0].is_not(args[1].as_str()?))),
    native!("TLCModelValue", 1, |args| Ok(Value::model(args[0].as_str()?))),
    native!("TLCFP", 1, |args| Ok(Value::int((args[0].settled()?.digest() as i32).into()))),
    ("Trace", &[], Primitive::Refused("a formula cannot read the states that led to the current one")),
    ("TLCDefer", &[0], Primitive::Refused("it runs an expression when TLC prints a state")),
    ("TLCEvalDefinition", &[0], Primitive::Refused("a definition cannot be looked up by a string")),
    ("AskingTheUser", &[], Primitive::Refused("PickSuccessor would ask at the terminal")),
    ("Gen", &[0], Primitive::Refused("it needs the types that Apalache infers")),
    ("JavaTime", &[], Primitive::Effect(Effect::Native(native!("JavaTime", |_| Ok(seconds_since_1970()))))),
];

fn assertion_failed(message: Value) -> crate::diagnostic::Error {
    let text = message.as_str().map_or_else(|_| message.to_string(), str::to_owned);
    Diagnostic::new(ErrorKind::Assert, format!("an assertion failed: {text}"))
}

fn seconds_since_1970() -> Value {
    Value::int(SystemTime::UNIX_EPOCH.elapsed().map_or(0, |time| time.as_secs() as i64))
}

fn is_finite(set: Value) -> Result<bool> {
    let finite = |part| deeper(|| is_finite(part));
    let all = |parts: &[Value]| parts.iter().try_fold(true, |all, &part| Ok(all && finite(part)?));
    match set.lazy() {
        _ if set.size_hint().is_some() => Ok(true),
        Some(Lazy::Nat | Lazy::Int | Lazy::Strings | Lazy::Sequences(_)) => Ok(false),
        Some(Lazy::Subsets(base)) => finite(base),
        Some(Lazy::Union(left, right)) => all(&[left, right]),
        Some(Lazy::Product(fields)) => all(fields.function_values()?),
        Some(Lazy::Functions { domain, range }) if range.listed().is_none_or(|items| items.len() > 1) => {
            all(&[domain, range])
        }
        Some(Lazy::Difference(left, right)) if right.size_hint().is_some() => finite(left),
        _ => Err(fault!("cannot tell whether {} is finite", set.brief())),
    }
}

/// Refuses a set of `size` elements, where nothing is too many to count.
pub(super) fn within_limit(size: Option<usize>) -> Result<()> {
    match size {
        Some(..=MAX_SET_SIZE) => Ok(()),
        _ => Err(fault!("this has more than {MAX_SET_SIZE} elements, which is the limit")),
    }
}

/// Every order of a set's elements.
pub(super) fn orders(set: Value) -> Result<impl Iterator<Item = Vec<Value>>> {
    let items = set.elements()?;
    within_limit((1..=items.len()).try_fold(1, usize::checked_mul))?;
    Ok(items.iter().copied().permutations(items.len()))
}

fn permutations(set: Value) -> Result<Value> {
    let domain = Value::sorted_set(set.elements()?);
    Value::set(orders(set)?.map(|images| Value::function(domain, &images)))
}
