//! Functions, and so records, tuples and sequences.

use super::set::position;
use super::{Lazy, Value, Values, heap, tag};
use crate::diagnostic::{Error, Result, did_you_mean};
use crate::fault;

impl Value {
    /// The tuple of `items`, which are settled.
    #[inline]
    pub fn seq(items: &[Value]) -> Value {
        heap::intern(tag::SEQ, 0, items)
    }

    /// The function that maps the elements of the listed set `domain`, in order, to the settled `values`.
    #[inline]
    pub fn function(domain: Value, values: &[Value]) -> Value {
        let keys = domain.listed().unwrap_or_default();
        assert_eq!(keys.len(), values.len(), "a function has one value for each key");
        let counts_from_one = match keys {
            [first, .., last] if *first == Value::int(1) && *last == Value::int(keys.len() as i64) => true,
            [only] => *only == Value::int(1),
            _ => keys.is_empty(),
        };
        if counts_from_one { Value::seq(values) } else { heap::intern(tag::FUNCTION, domain.0, values) }
    }

    /// The function with these keys and values. Of two pairs with one key, the first counts.
    pub fn from_pairs(pairs: impl IntoIterator<Item = (Value, Value)>) -> Result<Value> {
        let settled = pairs.into_iter().map(|(key, value)| Ok((key.settled()?, value.settled()?)));
        let mut pairs = settled.collect::<Result<smallvec::SmallVec<[_; 16]>>>()?;
        pairs.sort_by_key(|pair| pair.0);
        pairs.dedup_by_key(|pair| pair.0);
        let (keys, values): (Values, Values) = pairs.into_iter().unzip();
        Ok(Value::function(Value::set(keys)?, &values))
    }

    pub fn record<'a>(fields: impl IntoIterator<Item = (&'a str, Value)>) -> Result<Value> {
        Value::from_pairs(fields.into_iter().map(|(name, value)| (Value::string(name), value)))
    }

    /// A function that lists its values.
    #[inline(always)]
    pub fn is_function(self) -> bool {
        matches!(self.tag(), tag::SEQ | tag::FUNCTION)
    }

    #[inline(always)]
    pub(super) fn function_domain(self) -> Value {
        Value(heap::header(self).extra)
    }

    /// Do two listed functions have one domain?
    #[inline(always)]
    pub fn has_domain_of(self, other: Value) -> bool {
        self.is_function()
            && self.tag() == other.tag()
            && heap::header(self).extra == heap::header(other).extra
            && heap::items(self).len() == heap::items(other).len()
    }

    #[inline]
    pub fn domain(self) -> Result<Value> {
        match self.tag() {
            tag::FUNCTION => Ok(self.function_domain()),
            tag::SEQ => Value::interval(1, heap::items(self).len() as i64).settled(),
            _ => match self.lazy() {
                Some(Lazy::Function { domain, .. }) => Ok(domain),
                Some(Lazy::Patched { function, .. }) => function.domain(),
                _ => Err(self.is_not("a function")),
            },
        }
    }

    /// A function's values, in the order of its keys.
    #[inline]
    pub fn function_values(self) -> Result<&'static [Value]> {
        if self.is_function() { Ok(heap::items(self)) } else { Err(self.is_not("a function with a finite domain")) }
    }

    #[inline(always)]
    pub fn listed_values(self) -> Option<&'static [Value]> {
        self.is_function().then(|| heap::items(self))
    }

    /// The key at `index` of a listed function.
    #[inline]
    pub fn key_at(self, index: usize) -> Value {
        if self.tag() == tag::FUNCTION {
            heap::items(self.function_domain())[index]
        } else {
            Value::int(index as i64 + 1)
        }
    }

    /// A function's keys and values, in order.
    pub fn pairs(self) -> Result<impl Iterator<Item = (Value, Value)> + Clone> {
        Ok(self.function_values()?.iter().enumerate().map(move |(index, &value)| (self.key_at(index), value)))
    }

    #[inline(always)]
    pub fn as_seq(self) -> Result<&'static [Value]> {
        if self.tag() == tag::SEQ { Ok(heap::items(self)) } else { Err(self.is_not("a sequence")) }
    }

    /// Where a listed function holds the value of the settled `key`, and that value.
    #[inline(always)]
    pub fn find(self, key: Value) -> Option<(usize, Value)> {
        let index = match self.tag() {
            // Rotating the tag to the top makes every other kind of key a huge index.
            tag::SEQ => (key.0.rotate_right(3) as usize).wrapping_sub(1),
            tag::FUNCTION => position(heap::items(self.function_domain()), key)?,
            _ => return None,
        };
        Some((index, *heap::items(self).get(index)?))
    }

    /// `self[key]`
    #[inline(always)]
    pub fn apply(self, key: Value) -> Result<Value> {
        match self.find(key) {
            Some((_, value)) => Ok(value),
            None => self.apply_slowly(key),
        }
    }

    #[cold]
    fn apply_slowly(self, key: Value) -> Result<Value> {
        self.lookup(key)?.ok_or_else(|| self.outside_domain(key))
    }

    /// `self[key]`, or nothing if the key is outside the domain.
    pub fn lookup(self, key: Value) -> Result<Option<Value>> {
        let key = key.settled()?;
        match self.lazy() {
            None if self.is_function() => Ok(self.find(key).map(|found| found.1)),
            Some(Lazy::Function { domain, body }) => domain.contains(key)?.then(|| body.call(key)).transpose(),
            Some(Lazy::Patched { key: patched, value, .. }) if patched == key => Ok(Some(value)),
            Some(Lazy::Patched { function, .. }) => super::deeper(|| function.lookup(key)),
            _ => Err(self.is_not("a function")),
        }
    }

    fn outside_domain(self, key: Value) -> Error {
        let Ok(domain) = self.domain() else { return self.is_not("a function") };
        let error = fault!("{} is not in the domain of {}", key.brief(), self.brief());
        let error = error.note(format!("its domain is {}", domain.brief()));
        let fields = domain.listed().unwrap_or_default().iter().filter_map(|field| field.as_str().ok());
        match key.as_str().ok().and_then(|name| did_you_mean(name, fields)) {
            Some(suggestion) => error.help(suggestion),
            None => error,
        }
    }

    /// A listed function with the settled `value` at `index`.
    #[inline]
    pub fn replaced(self, index: usize, value: Value) -> Value {
        let items = heap::items(self);
        if items[index] == value {
            return self;
        }
        let mut items = Values::from_slice(items);
        items[index] = value;
        heap::intern(self.tag(), heap::header(self).extra, &items)
    }

    /// An `EXCEPT` outside the domain changes nothing, but a typed model value must still be of the domain's type.
    #[cold]
    pub fn without_key(self, key: Value) -> Result<Value> {
        if key.is_model() && self.is_function() {
            self.domain()?.contains(key)?;
        }
        Ok(self)
    }

    /// `[self EXCEPT ![key] = value]`
    pub fn except(self, key: Value, value: Value) -> Result<Value> {
        let (key, value) = (key.settled()?, value.settled()?);
        if self.is_function() {
            return self.find(key).map_or_else(|| self.without_key(key), |(index, _)| Ok(self.replaced(index, value)));
        }
        Ok(if self.domain()?.contains(key)? { Lazy::Patched { function: self, key, value }.value() } else { self })
    }
}
