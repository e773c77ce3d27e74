//! The states before a step: each variable's type, with bounds wherever it has no end.
//!
//! Reachable states only suggest where to put the bounds. Whether a behaviour can leave them is a separate question,
//! which decides between the verdicts `inductive` and `bounded`.

use hashbrown::HashSet;
use itertools::Itertools;
use rand::RngExt;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;

use super::State;
use super::types::{MAX_RANGE, Type};
use crate::circuit::Shape;
use crate::diagnostic::Result;
use crate::value::{Value, View, deeper};

/// Bounds are tightened until a state takes no more bits than this.
const COMFORTABLE_BITS: u64 = 6000;
/// With more bits than this, there is no circuit.
const MAX_BITS: u64 = 300_000;

/// A limit on one part of the state.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Bound {
    /// Such as `Len(log[_])` or `msgs{_}.term`.
    pub place: String,
    /// Such as `0..3`.
    pub values: String,
}

#[derive(Clone, Debug)]
pub struct Space {
    /// By variable. None is unbounded.
    pub types: Vec<Type>,
    pub bounds: Vec<Bound>,
    /// Some bound is a list of the values that happened to be seen.
    pub is_arbitrary: bool,
}

/// How generous bounds are: from 0 to `margin` past what was seen, but at least to `floor` and at most to `cap`.
struct Bounder {
    margin: i64,
    floor: i64,
    cap: i64,
    bounds: Vec<Bound>,
    is_arbitrary: bool,
}

impl Space {
    /// No bound reaches further from 0 than `cap`, unless a range starts further out.
    pub fn new(names: &[impl AsRef<str>], types: &[Type], seen: &[State], cap: i64) -> Space {
        let columns = types.iter().enumerate().map(|(variable, declared)| {
            let values = seen.iter().map(|state| state[variable]);
            if declared.is_unbounded() { values.unique().collect() } else { Vec::new() }
        });
        let columns: Vec<Vec<Value>> = columns.collect();
        let attempt = |(margin, floor, cap): (i64, i64, i64)| {
            let mut bounder = Bounder { margin, floor: floor.min(cap), cap, bounds: Vec::new(), is_arbitrary: false };
            let parts = types.iter().zip(&columns).zip(names);
            let types = parts.map(|((declared, seen), name)| bounder.bounded(declared, seen, name.as_ref())).collect();
            Space { types, bounds: bounder.bounds, is_arbitrary: bounder.is_arbitrary }
        };
        let lower_caps = std::iter::successors(Some(cap), |&cap| (cap > 1).then_some(cap * 3 / 4));
        let settings = [(1, 3, cap), (0, 3, cap), (0, 2, cap)].into_iter().chain(lower_caps.map(|cap| (0, 1, cap)));
        // Where finite types take most of the room, tighter bounds would gain little.
        let mut smallest = attempt((0, 1, 1));
        let room = COMFORTABLE_BITS.max(smallest.bits().saturating_mul(2));
        for space in settings.map(attempt) {
            smallest = space;
            if smallest.bits() <= room {
                break;
            }
        }
        smallest
    }

    fn bits(&self) -> u64 {
        sum(self.types.iter().map(Type::bits))
    }

    /// `None` if there would be too many atoms.
    pub fn shapes(&self) -> Option<Vec<Shape>> {
        (self.bits() <= MAX_BITS).then(|| self.types.iter().map(Type::shape).collect::<Result<_>>().ok())?
    }

    /// Every state, if there are at most `limit`.
    pub fn states(&self, limit: u64) -> Option<Vec<State>> {
        let lists = || self.types.iter().map(Type::list).collect::<Result<Vec<_>>>().ok();
        let lists = (product(self.types.iter().map(Type::count)) <= limit).then(lists)??;
        Some(lists.into_iter().multi_cartesian_product().collect())
    }

    pub fn contains_all(&self, states: &[State]) -> bool {
        self.types.iter().enumerate().all(|(variable, bounded)| {
            let values: HashSet<Value> = states.iter().map(|state| state[variable]).collect();
            values.into_iter().all(|value| bounded.contains(value))
        })
    }

    pub fn contains(&self, state: &[Value]) -> bool {
        self.types.iter().zip(state).all(|(bounded, &value)| bounded.contains(value))
    }
}

impl Bounder {
    fn bounded(&mut self, declared: &Type, seen: &[Value], place: &str) -> Type {
        let gather = |part: &dyn Fn(Value) -> Option<Vec<Value>>| {
            seen.iter().filter_map(|&value| part(value)).flatten().unique().collect_vec()
        };
        let values_in = |function: Value| Some(function.function_values().ok()?.to_vec());
        deeper(|| match declared {
            _ if !declared.is_unbounded() => declared.clone(),
            Type::Values(_) => declared.clone(),
            &Type::Integers(low, high) => {
                let origin = 0.clamp(low, high.max(low));
                let numbers = seen.iter().filter_map(|value| value.as_int().ok());
                let (least, most) = numbers.minmax().into_option().unwrap_or((origin, origin));
                let below = origin.saturating_sub(least).saturating_add(self.margin).clamp(1, self.cap);
                let above = self.reach(most.saturating_sub(origin), self.floor);
                let range = origin.saturating_sub(below).max(low)..=origin.saturating_add(above).min(high);
                self.note(place.to_owned(), format!("{}..{}", range.start(), range.end()));
                Type::Values(range.map(Value::int).collect())
            }
            Type::Opaque => {
                self.is_arbitrary = true;
                let values = seen.iter().take(MAX_RANGE as usize).copied().sorted().collect_vec();
                self.note(place.to_owned(), Value::sorted_set(&values).brief());
                Type::Values(values)
            }
            Type::Subsets(element) => {
                let seen = gather(&|set| Some(set.listed()?.to_vec()));
                Type::Subsets(Box::new(self.bounded(element, &seen, &format!("{place}{{_}}"))))
            }
            Type::Sequences(item, _) => {
                let longest = seen.iter().filter_map(|value| Some(value.as_seq().ok()?.len())).max().unwrap_or(0);
                let longest = self.reach(longest as i64, (self.floor - 1).max(1));
                self.note(format!("Len({place})"), format!("0..{longest}"));
                let item = self.bounded(item, &gather(&values_in), &format!("{place}[_]"));
                Type::Sequences(Box::new(item), Some(longest as usize))
            }
            Type::Fields(fields) => {
                let fields = fields.iter().map(|(key, field)| {
                    let seen = gather(&|value| declared.contains(value).then(|| Some(vec![value.find(*key)?.1]))?);
                    let step = key.as_str().map_or_else(|_| format!("[{key}]"), |name| format!(".{name}"));
                    (*key, self.bounded(field, &seen, &format!("{place}{step}")))
                });
                Type::Fields(fields.collect())
            }
            Type::Functions { domain, range, partial } => {
                let keys = gather(&|function| Some(function.pairs().ok()?.map(|pair| pair.0).collect()));
                let domain = Box::new(self.bounded(domain, &keys, &format!("(DOMAIN {place}){{_}}")));
                let range = Box::new(self.bounded(range, &gather(&values_in), &format!("{place}[_]")));
                Type::Functions { domain, range, partial: *partial }
            }
            Type::Union(all) => Type::Union(all.iter().map(|one| self.bounded(one, seen, place)).collect()),
        })
    }

    fn reach(&self, seen: i64, floor: i64) -> i64 {
        seen.saturating_add(self.margin).clamp(floor, self.cap)
    }

    fn note(&mut self, place: String, values: String) {
        let bound = Bound { place, values };
        if !self.bounds.contains(&bound) {
            self.bounds.push(bound);
        }
    }
}

fn sum(counts: impl Iterator<Item = u64>) -> u64 {
    counts.fold(0, u64::saturating_add)
}

fn product(counts: impl Iterator<Item = u64>) -> u64 {
    counts.fold(1, u64::saturating_mul)
}

fn power(base: u64, exponent: u64) -> u64 {
    base.saturating_pow(exponent.min(64) as u32)
}

/// All but `contains` are for bounded types.
impl Type {
    fn contains(&self, value: Value) -> bool {
        let all_in = |items: &[Value], part: &Type| items.iter().all(|&item| part.contains(item));
        deeper(|| match self {
            Type::Values(values) => values.contains(&value),
            Type::Integers(low, high) => matches!(value.view(), View::Int(number) if (*low..=*high).contains(&number)),
            Type::Opaque => true,
            Type::Subsets(element) => value.listed().is_some_and(|members| all_in(members, element)),
            Type::Sequences(item, longest) => matches!(value.view(), View::Seq(items)
                if longest.is_none_or(|longest| items.len() <= longest) && all_in(items, item)),
            Type::Fields(fields) => {
                value.is_function()
                    && value.function_values().is_ok_and(|parts| parts.len() == fields.len())
                    && fields.iter().all(|(key, field)| value.find(*key).is_some_and(|part| field.contains(part.1)))
            }
            Type::Functions { domain, range, partial } => value.pairs().is_ok_and(|mut pairs| {
                (*partial || pairs.clone().count() as u64 == domain.count())
                    && pairs.all(|(key, part)| domain.contains(key) && range.contains(part))
            }),
            Type::Union(all) => all.iter().any(|one| one.contains(value)),
        })
    }

    /// At least the number of values.
    fn count(&self) -> u64 {
        deeper(|| match self {
            Type::Values(values) => values.len() as u64,
            Type::Integers(..) | Type::Opaque | Type::Sequences(_, None) => u64::MAX,
            Type::Subsets(element) => power(2, element.count()),
            Type::Sequences(item, Some(longest)) => sum((0..=*longest as u64).map(|n| power(item.count(), n))),
            Type::Fields(fields) => product(fields.iter().map(|field| field.1.count())),
            Type::Functions { domain, range, partial } => {
                power(range.count().saturating_add(u64::from(*partial)), domain.count())
            }
            Type::Union(all) => sum(all.iter().map(Type::count)),
        })
    }

    /// About the number of atoms in its shape.
    fn bits(&self) -> u64 {
        deeper(|| match self {
            Type::Subsets(element) => element.count(),
            Type::Sequences(item, Some(longest)) => item.bits().saturating_add(1).saturating_mul(*longest as u64),
            Type::Fields(fields) => sum(fields.iter().map(|field| field.1.bits())),
            Type::Functions { domain, range, .. } => domain.count().saturating_mul(range.bits().max(1)),
            Type::Union(all) => sum(all.iter().map(Type::bits)),
            _ => self.count(),
        })
    }

    fn list(&self) -> Result<Vec<Value>> {
        let functions = |fields: Vec<(Value, Vec<Option<Value>>)>| -> Result<Vec<Value>> {
            let entries = fields.into_iter().map(|(key, parts)| parts.into_iter().map(move |part| Some((key, part?))));
            entries.multi_cartesian_product().map(|pairs| Value::from_pairs(pairs.into_iter().flatten())).collect()
        };
        let present = |part: &Type| part.list().map(|values| values.into_iter().map(Some).collect_vec());
        deeper(|| match self {
            Type::Values(values) => Ok(values.clone()),
            Type::Integers(..) | Type::Opaque | Type::Sequences(_, None) => {
                unreachable!("only bounded types are listed")
            }
            Type::Subsets(element) => element.list()?.into_iter().powerset().map(Value::set).collect(),
            Type::Sequences(item, Some(longest)) => {
                let items = item.list()?;
                let of_length = |length| std::iter::repeat_n(items.iter().copied(), length).multi_cartesian_product();
                Ok((0..=*longest).flat_map(of_length).map(|items| Value::seq(&items)).collect())
            }
            Type::Fields(fields) => {
                functions(fields.iter().map(|(key, field)| Ok((*key, present(field)?))).collect::<Result<_>>()?)
            }
            Type::Functions { domain, range, partial } => {
                let mut parts = present(range)?;
                parts.extend(partial.then_some(None));
                functions(domain.list()?.into_iter().map(|key| (key, parts.clone())).collect())
            }
            Type::Union(all) => {
                let lists: Vec<_> = all.iter().map(Type::list).try_collect()?;
                Ok(lists.into_iter().flatten().unique().collect())
            }
        })
    }

    fn shape(&self) -> Result<Shape> {
        deeper(|| {
            Ok(match self {
                Type::Subsets(element) => Shape::subsets(element.list()?),
                Type::Sequences(item, Some(longest)) => Shape::sequences(&item.shape()?, *longest),
                Type::Fields(fields) => {
                    let fields = fields.iter().map(|(key, field)| Ok((*key, field.shape()?)));
                    Shape::functions(fields.collect::<Result<Vec<_>>>()?)
                }
                Type::Functions { domain, range, partial } => {
                    let range = range.shape()?;
                    let fields = domain.list()?.into_iter().map(|key| (key, range.clone()));
                    if *partial { Shape::partial_functions(fields) } else { Shape::functions(fields) }
                }
                Type::Union(all) => {
                    let mut shape = Shape::default();
                    all.iter().try_for_each(|one| one.shape().map(|other| shape.merge(&other)))?;
                    shape
                }
                _ => Shape::of(self.list()?),
            })
        })
    }

    /// A value with one small part of `old` changed, or any value if there is no `old`. Sets come out small.
    pub fn varied(&self, old: Option<Value>, random: &mut StdRng) -> Option<Value> {
        let old = old.filter(|&old| self.contains(old));
        deeper(|| match self {
            Type::Values(values) => values.choose(random).copied(),
            Type::Integers(..) | Type::Opaque | Type::Sequences(_, None) => None,
            Type::Subsets(element) => {
                let mut members: HashSet<Value> = old.and_then(Value::listed).unwrap_or(&[]).iter().copied().collect();
                let near = old.and_then(Value::listed).and_then(|members| members.choose(random).copied());
                match random.random_range(0..3) {
                    0 => members.retain(|&member| Some(member) != near),
                    way => members.extend(element.varied(near.filter(|_| way == 1), random)),
                }
                Value::set(members).ok()
            }
            Type::Sequences(item, Some(longest)) => {
                let mut items = old.and_then(|old| old.as_seq().ok()).unwrap_or(&[]).to_vec();
                let at = random.random_range(0..=items.len());
                match random.random_range(0..3) {
                    0 if at < items.len() => _ = items.remove(at),
                    1 if at < items.len() => items[at] = item.varied(Some(items[at]), random)?,
                    _ if items.len() < *longest => items.insert(at, item.varied(None, random)?),
                    _ => {}
                }
                Some(Value::seq(&items))
            }
            Type::Fields(fields) => match (old, fields.choose(random)) {
                (Some(old), Some((key, field))) => old.except(*key, field.varied(old.apply(*key).ok(), random)?).ok(),
                _ => {
                    let pairs = fields.iter().map(|(key, field)| Some((*key, field.varied(None, random)?)));
                    Value::from_pairs(pairs.collect::<Option<Vec<_>>>()?).ok()
                }
            },
            Type::Functions { domain, range, partial } => {
                let pairs: Vec<_> = match old {
                    None if *partial => Vec::new(),
                    None => {
                        let keys = domain.list().ok()?.into_iter();
                        keys.map(|key| Some((key, range.varied(None, random)?))).collect::<Option<_>>()?
                    }
                    Some(old) => {
                        let key = domain.varied(None, random)?;
                        let part = range.varied(old.find(key).map(|found| found.1), random)?;
                        let changed = (!*partial || random.random_ratio(2, 3)).then_some((key, part));
                        old.pairs().ok()?.filter(|pair| pair.0 != key).chain(changed).collect()
                    }
                };
                Value::from_pairs(pairs).ok()
            }
            Type::Union(all) => all.choose(random)?.varied(old, random),
        })
    }
}
