//! TLA+ values.
//!
//! A value is a 32-bit handle. Small integers and Booleans are the handle itself; all else is interned in a heap that
//! lives as long as the process. So copying is free, equal values have equal handles, and anything can be cached by
//! the handles of its inputs. The price is that a value is never freed.
//!
//! The one exception to "equal values, equal handles" is a [`Lazy`] value, such as `SUBSET S`, which stands for a set
//! without listing it. [`Value::settled`] lists it, and every container and state holds settled values only.

mod function;
mod heap;
mod lazy;
mod order;
mod portable;
mod print;
mod set;

pub use heap::{bytes_in_use, is_nearly_full};
pub use lazy::{Closure, Lazy, MAX_SET_SIZE};
pub(crate) use portable::{Decoder, Encoder};

use crate::diagnostic::{Error, Result};
use crate::fault;

/// `==` and `Hash` go by handle. `Ord` is TLC's order, made total. TLA+'s `=` is [`Value::equals`].
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Value(u32);

// SAFETY: a value is a `u32`, so it can be viewed as plain bytes. The reverse is not offered: handles cannot be forged.
unsafe impl bytemuck::NoUninit for Value {}

/// A value taken apart.
#[derive(Clone, Copy, Debug)]
pub enum View {
    Bool(bool),
    Int(i64),
    Str(&'static str),
    Model(&'static str),
    /// In ascending order.
    Set(&'static [Value]),
    /// A function on `1..n`, the empty one included.
    Seq(&'static [Value]),
    /// Any other function, records included. `keys` ascend.
    Function {
        keys: &'static [Value],
        values: &'static [Value],
    },
    Lazy(Lazy),
}

/// The low three bits of a handle.
mod tag {
    pub const INT: u32 = 0;
    pub const STR: u32 = 1;
    pub const MODEL: u32 = 2;
    pub const BIG_INT: u32 = 3;
    pub const SET: u32 = 4;
    pub const SEQ: u32 = 5;
    pub const FUNCTION: u32 = 6;
    /// Booleans and `Value::UNSET`, at places where the heap has no object, and lazy values.
    pub const OTHER: u32 = 7;
}

/// Scratch space for building a value without touching the allocator.
pub type Values = smallvec::SmallVec<[Value; 32]>;

impl Value {
    pub const FALSE: Value = Value(tag::OTHER);
    pub const TRUE: Value = Value(8 | tag::OTHER);
    /// Not a TLA+ value: it marks a variable or a slot that has none yet.
    pub const UNSET: Value = Value(16 | tag::OTHER);

    #[inline(always)]
    fn tag(self) -> u32 {
        self.0 & 7
    }

    /// The handle, for keys of in-memory caches. It differs between runs.
    #[inline(always)]
    pub fn handle(self) -> u32 {
        self.0
    }

    #[inline(always)]
    pub fn bool(value: bool) -> Value {
        if value { Value::TRUE } else { Value::FALSE }
    }

    #[inline(always)]
    pub fn int(value: i64) -> Value {
        if (-(1 << 28)..1 << 28).contains(&value) { Value((value as u32) << 3) } else { heap::big_int(value) }
    }

    /// A string from a spec or a `.cfg`. As in TLC, strings and model values order by first appearance.
    pub fn string(text: &str) -> Value {
        heap::symbol(text, tag::STR, true)
    }

    /// A string built during a run. New ones order alphabetically after all others, whichever worker is first.
    pub fn computed_string(text: &str) -> Value {
        heap::symbol(text, tag::STR, false)
    }

    pub fn model(name: &str) -> Value {
        heap::symbol(name, tag::MODEL, true)
    }

    pub fn view(self) -> View {
        match self.tag() {
            tag::INT => View::Int(i64::from(self.0 as i32 >> 3)),
            tag::BIG_INT => View::Int(bytemuck::pod_read_unaligned(bytemuck::cast_slice(heap::items(self)))),
            tag::STR => View::Str(heap::text(self)),
            tag::MODEL => View::Model(heap::text(self)),
            tag::SET => View::Set(heap::items(self)),
            tag::SEQ => View::Seq(heap::items(self)),
            tag::FUNCTION => View::Function { keys: heap::items(self.function_domain()), values: heap::items(self) },
            _ if self.is_lazy() => View::Lazy(Lazy::of(self)),
            _ => View::Bool(self == Value::TRUE),
        }
    }

    #[inline(always)]
    pub fn is_lazy(self) -> bool {
        self.tag() == tag::OTHER && self.0 > Value::UNSET.0
    }

    #[inline(always)]
    pub fn is_model(self) -> bool {
        self.tag() == tag::MODEL
    }

    /// A listed set or function.
    #[inline(always)]
    pub fn is_container(self) -> bool {
        (tag::SET..=tag::FUNCTION).contains(&self.tag())
    }

    #[inline(always)]
    pub fn as_bool(self) -> Result<bool> {
        match self {
            Value::TRUE => Ok(true),
            Value::FALSE => Ok(false),
            _ => Err(self.is_not("a Boolean")),
        }
    }

    #[inline(always)]
    pub fn as_int(self) -> Result<i64> {
        if self.tag() == tag::INT { Ok(i64::from(self.0 as i32 >> 3)) } else { self.as_big_int() }
    }

    #[cold]
    fn as_big_int(self) -> Result<i64> {
        if let View::Int(value) = self.view() { Ok(value) } else { Err(self.is_not("an integer")) }
    }

    pub fn as_str(self) -> Result<&'static str> {
        if self.tag() == tag::STR { Ok(heap::text(self)) } else { Err(self.is_not("a string")) }
    }

    #[cold]
    pub fn is_not(self, expected: &str) -> Error {
        fault!("expected {expected}, but this is {}", self.brief())
    }

    /// A 128-bit hash of the value's content: the same in every run of a model, on every machine.
    #[inline]
    pub fn digest(self) -> u128 {
        match self.tag() {
            tag::STR | tag::BIG_INT | tag::SET | tag::SEQ | tag::FUNCTION => heap::header(self).digest,
            tag::MODEL => !heap::header(self).digest,
            _ if self.is_lazy() => heap::header(self).digest,
            _ => xxhash_rust::xxh3::xxh3_128(&self.0.to_le_bytes()),
        }
    }

    /// The value with each model value replaced by its image. `rename` must be injective.
    pub fn permuted(self, rename: &impl Fn(Value) -> Value) -> Value {
        if !self.has_model_values() {
            return self;
        }
        let each = |values: &[Value]| -> Values { values.iter().map(|value| value.permuted(rename)).collect() };
        deeper(|| match self.view() {
            View::Model(_) => rename(self),
            View::Set(items) => {
                let mut items = each(items);
                items.sort_unstable();
                Value::sorted_set(&items)
            }
            View::Seq(items) => Value::seq(&each(items)),
            View::Function { keys, values } => {
                let mut pairs: smallvec::SmallVec<[_; 16]> = each(keys).into_iter().zip(each(values)).collect();
                pairs.sort_unstable_by_key(|pair| pair.0);
                let (keys, values): (Values, Values) = pairs.into_iter().unzip();
                Value::function(Value::sorted_set(&keys), &values)
            }
            View::Lazy(_) => heap::intern(tag::OTHER, heap::header(self).extra, &each(heap::items(self))),
            View::Bool(_) | View::Int(_) | View::Str(_) => self,
        })
    }

    /// Is there a model value anywhere inside?
    #[inline]
    pub fn has_model_values(self) -> bool {
        self.is_model() || ((self.is_container() || self.is_lazy()) && heap::header(self).has_model_values)
    }
}

/// Runs `work` with stack to spare: values and evaluations nest as deep as a spec likes.
#[inline(always)]
pub fn deeper<T>(work: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(256 << 10, 8 << 20, work)
}

#[cfg(test)]
mod tests;
