//! What a line of a log says about a value.
//!
//! JSON does not tell a set from a sequence, or a string from a model value. So a logged value is never converted by
//! guessing: it is a *pattern*, which is matched against the values that the spec offers.

use std::borrow::Cow;
use std::fmt::{self, Display, Formatter};

use itertools::Itertools;
use serde::de::{self, Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use xxhash_rust::xxh3::xxh3_64;

use crate::diagnostic::Result;
use crate::value::{Lazy, Value, View};

#[derive(Clone, Debug)]
pub enum Pattern<'a> {
    Bool(bool),
    Int(i64),
    /// A string or a model value.
    Text(Cow<'a, str>),
    /// The name of an object's member: a string, a model value, or an integer written out.
    Key(Cow<'a, str>),
    /// A sequence or a set.
    List(Vec<Pattern<'a>>),
    Set(Vec<Pattern<'a>>),
    /// A function with exactly these entries.
    Map(Vec<(Pattern<'a>, Pattern<'a>)>),
    /// A function with at least these entries.
    Part(Vec<(Pattern<'a>, Pattern<'a>)>),
}

/// Sets up to this size are matched pair by pair.
const SMALL_SET: usize = 8;

impl Pattern<'_> {
    /// `value` is settled.
    pub fn matches(&self, value: Value) -> bool {
        match (self, value.view()) {
            (Pattern::Bool(logged), View::Bool(value)) => *logged == value,
            (Pattern::Int(logged), View::Int(value)) => *logged == value,
            (Pattern::Text(logged) | Pattern::Key(logged), View::Str(text) | View::Model(text)) => logged == text,
            (Pattern::Key(logged), View::Int(value)) => logged.parse() == Ok(value),
            (Pattern::List(logged), View::Seq(items)) => {
                logged.len() == items.len() && logged.iter().zip(items).all(|(logged, &item)| logged.matches(item))
            }
            (Pattern::List(logged) | Pattern::Set(logged), View::Set(items)) => set_matches(logged, items),
            (Pattern::Map(entries) | Pattern::Part(entries), View::Seq(values) | View::Function { values, .. }) => {
                // Entries mostly come in order, so each search starts where the last one ended.
                let (mut start, mut used) = (0, smallvec::SmallVec::<[bool; 64]>::from_elem(false, values.len()));
                let mut has = |(key, logged): &(Pattern, Pattern)| {
                    let found = (start..values.len()).chain(0..start).find(|&at| key.matches(value.key_at(at)));
                    found.is_some_and(|at| {
                        (start, used[at]) = (at, true);
                        logged.matches(values[at])
                    })
                };
                entries.iter().all(&mut has) && (matches!(self, Pattern::Part(_)) || !used.contains(&false))
            }
            _ => false,
        }
    }

    /// Does it leave nothing open?
    fn is_whole(&self) -> bool {
        match self {
            Pattern::Part(_) => false,
            Pattern::List(items) | Pattern::Set(items) => items.iter().all(Pattern::is_whole),
            Pattern::Map(entries) => entries.iter().all(|(key, value)| key.is_whole() && value.is_whole()),
            _ => true,
        }
    }

    /// Equal to the [`outline`] of every value that a whole pattern matches.
    fn outline(&self) -> u64 {
        match self {
            Pattern::Bool(truth) => u64::from(*truth),
            Pattern::Int(number) => *number as u64,
            Pattern::Text(text) | Pattern::Key(text) => xxh3_64(text.as_bytes()),
            Pattern::List(items) | Pattern::Set(items) => combine(items.iter().map(Pattern::outline)),
            Pattern::Map(entries) | Pattern::Part(entries) => combine(entries.iter().map(|entry| entry.1.outline())),
        }
    }

    /// The elements of `set` that match. The set may be infinite if the pattern is whole.
    pub fn members(&self, set: Value) -> Result<Vec<Value>> {
        let is_cheap = set.listed().is_some_and(|items| items.len() <= SMALL_SET || !matches!(self, Pattern::Int(_)));
        if is_cheap || !self.is_whole() {
            return Ok(set.elements()?.iter().copied().filter(|&element| self.matches(element)).collect());
        }
        let Some(value) = self.shaped_like(set)? else { return Ok(Vec::new()) };
        Ok(Vec::from_iter((self.matches(value) && set.contains(value).unwrap_or(false)).then_some(value)))
    }

    /// What a whole pattern must stand for if it is in `set`.
    fn shaped_like(&self, set: Value) -> Result<Option<Value>> {
        let each = |items: &[Pattern], set: Value| -> Result<Option<Vec<Value>>> {
            items.iter().map(|item| item.shaped_like(set)).collect()
        };
        let function = |domain: Value, range_at: &dyn Fn(Value) -> Result<Value>| -> Result<Option<Value>> {
            let entry = |(index, &key): (usize, &Value)| {
                let logged = match self {
                    Pattern::List(items) => items.get(index),
                    Pattern::Map(entries) => entries.iter().find(|entry| entry.0.matches(key)).map(|entry| &entry.1),
                    _ => None,
                };
                logged.map_or(Ok(None), |logged| logged.shaped_like(range_at(key)?))
            };
            let values: Option<Vec<Value>> = domain.elements()?.iter().enumerate().map(entry).try_collect()?;
            values.map(|values| Ok(Value::function(domain.settled()?, &values))).transpose()
        };
        Ok(match (self, set.lazy()) {
            (Pattern::Bool(truth), _) => Some(Value::bool(*truth)),
            (Pattern::Int(number), _) => Some(Value::int(*number)),
            (Pattern::Text(text), Some(Lazy::Strings)) => Some(Value::computed_string(text)),
            (Pattern::List(items) | Pattern::Set(items), Some(Lazy::Subsets(base))) => {
                each(items, base)?.and_then(|items| Value::set(items).ok())
            }
            (Pattern::List(items), Some(Lazy::Sequences(base))) => each(items, base)?.map(|items| Value::seq(&items)),
            (_, Some(Lazy::Functions { domain, range })) => function(domain, &|_| Ok(range))?,
            (_, Some(Lazy::Product(sets))) => function(sets.domain()?, &|field| sets.apply(field))?,
            (_, Some(Lazy::Union(left, right))) => match self.members(left)?.first() {
                Some(&member) => Some(member),
                None => self.shaped_like(right)?,
            },
            (_, Some(Lazy::Intersection(base, _) | Lazy::Difference(base, _) | Lazy::Filter { base, .. })) => {
                self.shaped_like(base)?
            }
            (_, Some(Lazy::Anything) | None) => set.elements()?.iter().copied().find(|&element| self.matches(element)),
            (_, Some(_)) => None,
        })
    }
}

/// A hash that ignores what JSON may leave out: kinds, order, repetition and keys.
fn outline(value: Value) -> u64 {
    match value.view() {
        View::Bool(truth) => u64::from(truth),
        View::Int(number) => number as u64,
        View::Str(text) | View::Model(text) => xxh3_64(text.as_bytes()),
        View::Set(items) | View::Seq(items) | View::Function { values: items, .. } => {
            crate::value::deeper(|| combine(items.iter().map(|&item| outline(item))))
        }
        View::Lazy(_) => 0,
    }
}

fn combine(parts: impl Iterator<Item = u64>) -> u64 {
    let mut parts: smallvec::SmallVec<[u64; 16]> = parts.collect();
    parts.sort_unstable();
    parts.dedup();
    xxh3_64(bytemuck::cast_slice(&parts))
}

/// Does every pattern match some item, and every item some pattern?
fn set_matches(logged: &[Pattern], items: &[Value]) -> bool {
    if logged.len() == items.len() && logged.iter().zip(items).all(|(logged, &item)| logged.matches(item)) {
        return true;
    }
    if items.len() <= SMALL_SET || !logged.iter().all(Pattern::is_whole) {
        return logged.iter().all(|logged| items.iter().any(|&item| logged.matches(item)))
            && items.iter().all(|&item| logged.iter().any(|logged| logged.matches(item)));
    }
    let mut sorted: Vec<_> = items.iter().map(|&item| (outline(item), item, false)).collect();
    sorted.sort_unstable_by_key(|entry| entry.0);
    let mut has = |logged: &Pattern| {
        let wanted = logged.outline();
        let start = sorted.partition_point(|entry| entry.0 < wanted);
        let mut alike = sorted[start..].iter_mut().take_while(|entry| entry.0 == wanted);
        alike.find(|entry| logged.matches(entry.1)).map(|entry| entry.2 = true).is_some()
    };
    logged.len() >= items.len() && logged.iter().all(&mut has) && sorted.iter().all(|entry| entry.2)
}

/// Close to the JSON that it came from.
impl Display for Pattern<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Pattern::Bool(truth) => write!(f, "{truth}"),
            Pattern::Int(number) => write!(f, "{number}"),
            Pattern::Text(text) | Pattern::Key(text) => write!(f, "{text:?}"),
            Pattern::List(items) => write!(f, "[{}]", items.iter().format(", ")),
            Pattern::Set(items) => write!(f, "{{{}}}", items.iter().format(", ")),
            Pattern::Map(entries) | Pattern::Part(entries) => {
                let entries = entries.iter().format_with(", ", |(key, value), f| f(&format_args!("{key}: {value}")));
                write!(f, "{{{entries}{}}}", if matches!(self, Pattern::Part(_)) { ", ..." } else { "" })
            }
        }
    }
}

impl<'de: 'a, 'a> Deserialize<'de> for Pattern<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Pattern<'a>, D::Error> {
        deserializer.deserialize_any(Reader)
    }
}

struct Reader;

impl<'de> Visitor<'de> for Reader {
    type Value = Pattern<'de>;

    fn expecting(&self, f: &mut Formatter) -> fmt::Result {
        f.write_str("a Boolean, a 64-bit integer, a string, an array or an object")
    }

    fn visit_bool<E>(self, truth: bool) -> Result<Self::Value, E> {
        Ok(Pattern::Bool(truth))
    }

    fn visit_i64<E>(self, number: i64) -> Result<Self::Value, E> {
        Ok(Pattern::Int(number))
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<Self::Value, E> {
        number.try_into().map(Pattern::Int).map_err(|_| E::invalid_value(de::Unexpected::Unsigned(number), &self))
    }

    fn visit_borrowed_str<E>(self, text: &'de str) -> Result<Self::Value, E> {
        Ok(Pattern::Text(text.into()))
    }

    fn visit_str<E>(self, text: &str) -> Result<Self::Value, E> {
        Ok(Pattern::Text(text.to_string().into()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Self::Value, A::Error> {
        std::iter::from_fn(|| items.next_element().transpose()).try_collect().map(Pattern::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<Self::Value, A::Error> {
        let mut entries = Vec::new();
        while let Some((Pattern::Text(key), value)) = members.next_entry()? {
            entries.push((Pattern::Key(key), value));
        }
        let is_tag = |key: &Pattern| matches!(key, Pattern::Key(key) if TAGS.contains(&&**key));
        let only_tagged = if entries.len() == 1 { entries.pop_if(|entry| is_tag(&entry.0)) } else { None };
        let Some((Pattern::Key(tag), body)) = only_tagged else { return Ok(Pattern::Map(entries)) };
        tagged(&tag, body).ok_or_else(|| de::Error::custom(format_args!("this is not a valid \"{tag}\"")))
    }
}

/// All but the last are those of the Informal Trace Format.
pub const TAGS: [&str; 5] = ["#set", "#tup", "#map", "#bigint", "#part"];

fn tagged<'a>(tag: &str, body: Pattern<'a>) -> Option<Pattern<'a>> {
    Some(match (tag, body) {
        ("#set", Pattern::List(items)) => Pattern::Set(items),
        ("#tup", list @ Pattern::List(_)) => list,
        ("#bigint", Pattern::Text(digits)) => Pattern::Int(digits.parse().ok()?),
        ("#part", Pattern::Map(entries)) => Pattern::Part(entries),
        ("#map", Pattern::List(pairs)) => {
            let pair = |pair| if let Pattern::List(pair) = pair { pair.into_iter().collect_tuple() } else { None };
            Pattern::Map(pairs.into_iter().map(pair).collect::<Option<_>>()?)
        }
        _ => return None,
    })
}
