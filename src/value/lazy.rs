//! Sets and functions that are described, not listed: `Nat`, `SUBSET S`, `[S -> T]` and the like.
//!
//! They answer `\in` from their description, and are listed only when something needs their elements.

use std::cell::Cell;
use std::sync::{Arc, LazyLock, RwLock};

use hashbrown::HashMap;
use itertools::Itertools;

use super::{Value, Values, View, deeper, heap, tag};
use crate::diagnostic::{Error, Result};
use crate::fault;

/// The most elements that a listed set or function can have.
pub const MAX_SET_SIZE: usize = 4_000_000;
/// The most elements of a lazy set that are visited one by one.
const MAX_VISITS: usize = 1 << 26;

#[derive(Clone, Copy, Debug)]
pub enum Lazy {
    Nat,
    Int,
    Strings,
    /// The TLC module's `Any`.
    Anything,
    /// Never empty.
    Interval(i64, i64),
    Subsets(Value),
    Sequences(Value),
    Functions {
        domain: Value,
        range: Value,
    },
    /// A set of records or a Cartesian product. It holds a function from each field, or index, to that field's set.
    Product(Value),
    Union(Value, Value),
    Intersection(Value, Value),
    Difference(Value, Value),
    /// `{x \in base : test}` where `base` cannot be listed.
    Filter {
        base: Value,
        test: Closure,
    },
    /// `[x \in domain |-> body]` where `domain` cannot be listed.
    Function {
        domain: Value,
        body: Closure,
    },
    /// A lazy function after an `EXCEPT`.
    Patched {
        function: Value,
        key: Value,
        value: Value,
    },
}

type Body = Arc<dyn Fn(&[Value], Value) -> Result<Value> + Send + Sync>;
type Visitor<'a> = &'a mut dyn FnMut(Value) -> Result<bool>;

static BODIES: RwLock<Vec<Body>> = RwLock::new(Vec::new());
static LISTINGS: LazyLock<RwLock<HashMap<Value, Value>>> = LazyLock::new(RwLock::default);

const ANSWER_BITS: u32 = 12;

thread_local! {
    /// A lazy set, a question and its answer: whether an element is in the set or, for `UNSET` and `EACH`, its listing. A type
    /// invariant asks about the same parts of a state again and again.
    static ANSWERS: [Cell<[Value; 3]>; 1 << ANSWER_BITS] = const { [const { Cell::new([Value(0); 3]) }; 1 << ANSWER_BITS] };
}

/// An expression of one argument, with the values that it captured.
#[derive(Clone, Copy, Debug)]
pub struct Closure {
    pub body: u32,
    /// A tuple.
    pub captured: Value,
}

impl Closure {
    /// Numbers a body, which takes the captured values and the argument.
    pub fn register(body: impl Fn(&[Value], Value) -> Result<Value> + Send + Sync + 'static) -> u32 {
        let mut bodies = BODIES.write().unwrap_or_else(|poisoned| poisoned.into_inner());
        bodies.push(Arc::new(body));
        bodies.len() as u32 - 1
    }

    pub fn call(self, argument: Value) -> Result<Value> {
        let body = BODIES.read().unwrap_or_else(|poisoned| poisoned.into_inner())[self.body as usize].clone();
        deeper(|| body(self.captured.as_seq()?, argument))
    }
}

#[cold]
pub(super) fn too_large() -> Error {
    fault!("this set has more than {MAX_SET_SIZE} elements, which is the limit")
}

impl Lazy {
    /// The handle of this description. Its operands must be sets where the form calls for sets.
    pub fn value(self) -> Value {
        let pack = |form: u32, items: &[Value]| heap::intern(tag::OTHER, form, items);
        let number = |closure: Closure| Value::int(closure.body.into());
        match self {
            Lazy::Nat => pack(0, &[]),
            Lazy::Int => pack(1, &[]),
            Lazy::Strings => pack(2, &[]),
            Lazy::Anything => pack(3, &[]),
            Lazy::Interval(low, high) => pack(4, &[Value::int(low), Value::int(high)]),
            Lazy::Subsets(base) => pack(5, &[base]),
            Lazy::Sequences(base) => pack(6, &[base]),
            Lazy::Functions { domain, range } => pack(7, &[domain, range]),
            Lazy::Product(fields) => pack(8, &[fields]),
            Lazy::Union(left, right) => pack(9, &[left, right]),
            Lazy::Intersection(left, right) => pack(10, &[left, right]),
            Lazy::Difference(left, right) => pack(11, &[left, right]),
            Lazy::Filter { base, test } => pack(12, &[base, number(test), test.captured]),
            Lazy::Function { domain, body } => pack(13, &[domain, number(body), body.captured]),
            Lazy::Patched { function, key, value } => pack(14, &[function, key, value]),
        }
    }

    pub(super) fn of(value: Value) -> Lazy {
        let items = heap::items(value);
        let number = |index: usize| items[index].as_int().unwrap_or_default();
        let closure = || Closure { body: number(1) as u32, captured: items[2] };
        match heap::header(value).extra {
            0 => Lazy::Nat,
            1 => Lazy::Int,
            2 => Lazy::Strings,
            3 => Lazy::Anything,
            4 => Lazy::Interval(number(0), number(1)),
            5 => Lazy::Subsets(items[0]),
            6 => Lazy::Sequences(items[0]),
            7 => Lazy::Functions { domain: items[0], range: items[1] },
            8 => Lazy::Product(items[0]),
            9 => Lazy::Union(items[0], items[1]),
            10 => Lazy::Intersection(items[0], items[1]),
            11 => Lazy::Difference(items[0], items[1]),
            12 => Lazy::Filter { base: items[0], test: closure() },
            13 => Lazy::Function { domain: items[0], body: closure() },
            _ => Lazy::Patched { function: items[0], key: items[1], value: items[2] },
        }
    }

    pub fn is_set(self) -> bool {
        !matches!(self, Lazy::Function { .. } | Lazy::Patched { .. })
    }

    pub(super) fn has_exact_size(self) -> bool {
        let exact = |set: Value| set.lazy().is_none_or(Lazy::has_exact_size);
        deeper(|| match self {
            Lazy::Interval(..) => true,
            Lazy::Subsets(base) => exact(base),
            Lazy::Functions { domain, range } => exact(domain) && exact(range),
            Lazy::Product(fields) => heap::items(fields).iter().all(|&set| exact(set)),
            _ => false,
        })
    }

    fn size_hint(self) -> Option<u64> {
        let power = |base: u64, exponent: u64| base.saturating_pow(exponent.min(64) as u32);
        match self {
            Lazy::Interval(low, high) => Some(high.abs_diff(low).saturating_add(1)),
            Lazy::Subsets(base) => Some(power(2, base.size_hint()?)),
            Lazy::Sequences(base) => (base.size_hint()? == 0).then_some(1),
            Lazy::Functions { domain, range } => match (domain.size_hint(), range.size_hint()) {
                (Some(0), _) => Some(1),
                (None, Some(0)) => Some(0),
                (domain, range) => Some(power(range?, domain?)),
            },
            Lazy::Product(fields) => {
                let mut sizes = heap::items(fields).iter().map(|set| set.size_hint());
                if sizes.clone().contains(&Some(0)) {
                    return Some(0);
                }
                sizes.try_fold(1u64, |product, size| Some(product.saturating_mul(size?)))
            }
            Lazy::Union(left, right) => Some(left.size_hint()?.saturating_add(right.size_hint()?)),
            Lazy::Intersection(left, right) => left.size_hint().into_iter().chain(right.size_hint()).min(),
            Lazy::Difference(base, _) | Lazy::Filter { base, .. } => base.size_hint(),
            _ => None,
        }
    }

    fn contains(self, set: Value, element: Value) -> Result<bool> {
        let all_in = |values: &[Value], set: Value| all(values, &mut |value| set.contains(value));
        let is_function = element.is_function();
        match (self, element.view()) {
            (Lazy::Anything, _) | (Lazy::Int, View::Int(_)) | (Lazy::Strings, View::Str(_)) => Ok(true),
            (Lazy::Nat, View::Int(number)) => Ok(number >= 0),
            (Lazy::Interval(low, high), View::Int(number)) => Ok((low..=high).contains(&number)),
            (Lazy::Union(left, right), _) => Ok(left.contains(element)? || right.contains(element)?),
            (Lazy::Intersection(left, right), _) => Ok(left.contains(element)? && right.contains(element)?),
            (Lazy::Difference(left, right), _) => Ok(left.contains(element)? && !right.contains(element)?),
            (Lazy::Filter { base, test }, _) => Ok(base.contains(element)? && test.call(element)?.as_bool()?),
            (Lazy::Subsets(base), _) if element.is_set() => element.is_subset_of(base),
            (Lazy::Sequences(base), View::Seq(items)) => all_in(items, base),
            (Lazy::Sequences(_), View::Function { .. }) => Ok(false),
            (Lazy::Functions { domain, range }, _) if is_function => Ok(domain.size_hint().is_some()
                && element.domain()?.equals(domain)?
                && all_in(heap::items(element), range)?),
            (Lazy::Product(fields), _) if is_function => {
                let mut sets = heap::items(fields).iter();
                Ok(element.has_domain_of(fields)
                    && all(heap::items(element), &mut |value| {
                        sets.next().map_or(Ok(false), |set| set.contains(value))
                    })?)
            }
            _ if !self.is_set() => Err(set.is_not("a set")),
            (_, View::Model(_)) => element.equals(Value::TRUE),
            _ => Err(fault!("cannot tell whether {} is in {}", element.brief(), set.brief())
                .note("TLA+ does not say whether values of different kinds are equal")),
        }
    }

    /// Visits the elements in ascending order, until the visitor says `false`.
    fn visit(self, set: Value, visitor: Visitor) -> Result<bool> {
        let mut those = |base: Value, wanted: &dyn Fn(Value) -> Result<bool>| {
            base.all_elements(|element| if wanted(element)? { visitor(element) } else { Ok(true) })
        };
        match self {
            Lazy::Intersection(left, right) if left.size_hint().is_none() => those(right, &|x| left.contains(x)),
            Lazy::Intersection(left, right) => those(left, &|element| right.contains(element)),
            Lazy::Difference(left, right) => those(left, &|element| Ok(!right.contains(element)?)),
            Lazy::Filter { base, test } => those(base, &|element| test.call(element)?.as_bool()),
            Lazy::Interval(low, high) => all((low..=high).map(Value::int), visitor),
            Lazy::Sequences(_) => visitor(Value::seq(&[])),
            Lazy::Subsets(base) => visit_subsets(base.elements()?, visitor),
            Lazy::Functions { domain, .. } if domain.size_hint() == Some(0) => visitor(Value::seq(&[])),
            Lazy::Functions { domain, range } => {
                let choices = vec![range.elements()?; domain.elements()?.len()];
                visit_functions(domain.settled()?, &choices, visitor)
            }
            Lazy::Product(fields) => {
                let choices: Vec<_> = heap::items(fields).iter().map(|set| set.elements()).try_collect()?;
                visit_functions(fields.domain()?, &choices, visitor)
            }
            Lazy::Union(left, right) => {
                let listed = |set: Value| set.elements().map(Value::sorted_set);
                all(listed(left)?.union(listed(right)?)?.elements()?, visitor)
            }
            _ => Err(set.is_not("a finite set")),
        }
    }
}

fn all(values: impl IntoIterator<Item: std::borrow::Borrow<Value>>, test: Visitor) -> Result<bool> {
    for value in values {
        if !test(*std::borrow::Borrow::borrow(&value))? {
            return Ok(false);
        }
    }
    Ok(true)
}

fn visit_subsets(items: &[Value], visitor: Visitor) -> Result<bool> {
    all(items.iter().copied().powerset().map(|subset| Value::sorted_set(&subset)), visitor)
}

/// Counts through the choices like an odometer, the last key fastest.
fn visit_functions(domain: Value, choices: &[&[Value]], visitor: Visitor) -> Result<bool> {
    let Some(mut values) = choices.iter().map(|choice| choice.first().copied()).collect::<Option<Values>>() else {
        return Ok(true);
    };
    let mut digits = vec![0; choices.len()];
    while visitor(Value::function(domain, &values))? {
        let Some(turning) = (0..digits.len()).rfind(|&key| digits[key] + 1 < choices[key].len()) else {
            return Ok(true);
        };
        for key in turning..digits.len() {
            digits[key] = if key == turning { digits[key] + 1 } else { 0 };
            values[key] = choices[key][digits[key]];
        }
    }
    Ok(false)
}

impl Value {
    /// Like `UNSET`, no TLA+ value: a string whose place the heap never uses.
    const EACH: Value = Value(tag::STR);

    #[inline]
    pub fn lazy(self) -> Option<Lazy> {
        self.is_lazy().then(|| Lazy::of(self))
    }

    /// An upper bound on a set's size, or nothing if it may be infinite or is not a set.
    pub fn size_hint(self) -> Option<u64> {
        match self.listed() {
            Some(items) => Some(items.len() as u64),
            None => deeper(|| self.lazy()?.size_hint()),
        }
    }

    /// Is this a set that [`Value::elements`] has room for?
    #[inline]
    pub fn is_listable(self) -> bool {
        self.tag() == tag::SET || self.size_hint().is_some_and(|size| size <= MAX_SET_SIZE as u64)
    }

    /// The canonical handle of this value: a lazy set is listed, unless it is infinite or too large.
    #[inline(always)]
    pub fn settled(self) -> Result<Value> {
        if self.is_lazy() { self.settle_lazy() } else { Ok(self) }
    }

    fn settle_lazy(self) -> Result<Value> {
        self.answer(Value::UNSET, || if self.is_listable() { self.listing() } else { Ok(self) })
    }

    fn listing(self) -> Result<Value> {
        if let Some(&listed) = LISTINGS.read().unwrap_or_else(|poisoned| poisoned.into_inner()).get(&self) {
            return Ok(listed);
        }
        if self.size_hint().is_some() && !self.is_listable() && Lazy::of(self).has_exact_size() {
            return Err(too_large().note(format!("the set is {}", self.brief())));
        }
        let mut items = Vec::new();
        self.visit_lazy(&mut |element| {
            items.push(element);
            if items.len() > MAX_SET_SIZE { Err(too_large()) } else { Ok(true) }
        })?;
        let listed = Value::sorted_set(&items);
        LISTINGS.write().unwrap_or_else(|poisoned| poisoned.into_inner()).insert(self, listed);
        Ok(listed)
    }

    pub(super) fn lazy_elements(self) -> Result<&'static [Value]> {
        Ok(heap::items(self.checked_set()?.listing()?))
    }

    pub(super) fn lazy_contains(self, element: Value) -> Result<bool> {
        if !self.is_lazy() {
            return Err(self.is_not("a set"));
        }
        Ok(self.answer(element, || deeper(|| Lazy::of(self).contains(self, element)).map(Value::bool))? == Value::TRUE)
    }

    #[inline(always)]
    fn answer(self, question: Value, compute: impl FnOnce() -> Result<Value>) -> Result<Value> {
        let place = (self.0.wrapping_mul(31) ^ question.0).wrapping_mul(0x9e37_79b9) as usize >> (32 - ANSWER_BITS);
        match ANSWERS.with(|answers| answers[place].get()) {
            [set, known, answer] if [set, known] == [self, question] => Ok(answer),
            _ => compute().inspect(|&answer| ANSWERS.with(|answers| answers[place].set([self, question, answer]))),
        }
    }

    fn visit_lazy(self, visitor: Visitor) -> Result<bool> {
        match self.checked_set()?.size_hint() {
            None => Err(fault!("cannot go through the elements of {}, which may be infinite", self.brief())
                .help("use a finite set here, or replace this one in the .cfg, as in `Nat <- SmallNat`")),
            Some(0) => Ok(true),
            Some(_) => deeper(|| Lazy::of(self).visit(self, visitor)),
        }
    }

    /// Does `test` hold for every element? Goes in ascending order, stops at the first failure, and does not list a
    /// large lazy set.
    #[inline]
    pub fn all_elements(self, mut test: impl FnMut(Value) -> Result<bool>) -> Result<bool> {
        let Some(items) = self.listed() else { return self.all_lazy_elements(&mut test) };
        for &item in items {
            if !test(item)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn all_lazy_elements(self, test: Visitor) -> Result<bool> {
        let if_small = || if self.size_hint().is_some_and(|size| size <= 1 << 16) { self.listing() } else { Ok(self) };
        if let Some(items) = self.answer(Value::EACH, if_small)?.listed() {
            return all(items, test);
        }
        let mut visits = 0;
        let limit = if self.size_hint().is_some_and(|size| size <= MAX_VISITS as u64) { MAX_VISITS } else { 1 << 20 };
        self.visit_lazy(&mut |element| {
            visits += 1;
            if visits > limit {
                return Err(fault!("cannot go through the elements of {}: there are over {MAX_VISITS}", self.brief()));
            }
            test(element)
        })
    }
}
