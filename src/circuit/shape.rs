//! The values that a variable, or a part of one, can take.
//!
//! A shape describes each part on its own, so it may allow more than what it was built from: a shape that has learned
//! `<<1, 2>>` and `<<2, 1>>` allows `<<1, 1>>`.

use std::collections::{BTreeMap, BTreeSet};

use crate::value::{Value, deeper};

/// The default shape allows nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Shape {
    /// The values that are neither listed sets nor listed functions.
    pub scalars: BTreeSet<Value>,
    /// If it can be a set: the possible elements.
    pub set: Option<BTreeSet<Value>>,
    /// If it can be a function, a record or a sequence: the possible keys.
    pub function: Option<BTreeMap<Value, Field>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Field {
    /// The key may be outside the domain.
    pub optional: bool,
    pub shape: Shape,
}

impl Shape {
    /// A shape that allows these settled values.
    pub fn of(values: impl IntoIterator<Item = Value>) -> Shape {
        let mut shape = Shape::default();
        for value in values {
            shape.learn(value);
        }
        shape
    }

    /// `SUBSET elements`
    pub fn subsets(elements: impl IntoIterator<Item = Value>) -> Shape {
        Shape { set: Some(elements.into_iter().collect()), ..Shape::default() }
    }

    /// Functions, records or tuples with exactly these keys.
    pub fn functions(fields: impl IntoIterator<Item = (Value, Shape)>) -> Shape {
        Shape::with_fields(fields, false)
    }

    /// Functions on any subset of these keys, such as bags.
    pub fn partial_functions(fields: impl IntoIterator<Item = (Value, Shape)>) -> Shape {
        Shape::with_fields(fields, true)
    }

    /// Sequences of up to `longest` items. It also allows functions on the other subsets of `1..longest`.
    pub fn sequences(item: &Shape, longest: usize) -> Shape {
        Shape::partial_functions((1..=longest as i64).map(|index| (Value::int(index), item.clone())))
    }

    fn with_fields(fields: impl IntoIterator<Item = (Value, Shape)>, optional: bool) -> Shape {
        let fields = fields.into_iter().map(|(key, shape)| (key, Field { optional, shape }));
        Shape { function: Some(fields.collect()), ..Shape::default() }
    }

    /// Widens the shape to allow what `other` allows.
    pub fn merge(&mut self, other: &Shape) {
        self.scalars.extend(&other.scalars);
        if let Some(elements) = &other.set {
            self.set.get_or_insert_default().extend(elements);
        }
        match (&mut self.function, &other.function) {
            (_, None) => {}
            (None, theirs) => self.function.clone_from(theirs),
            (Some(ours), Some(theirs)) => {
                ours.iter_mut().for_each(|(key, field)| field.optional |= theirs.get(key).is_none_or(|f| f.optional));
                for (&key, field) in theirs {
                    deeper(|| ours.entry(key).or_insert_with(Field::absent).shape.merge(&field.shape));
                }
            }
        }
    }

    /// Widens the shape to allow a settled value.
    pub fn learn(&mut self, value: Value) {
        if let Some(elements) = value.listed() {
            self.set.get_or_insert_default().extend(elements);
        } else if let Ok(pairs) = value.pairs() {
            let optional = self.function.is_some();
            let fields = self.function.get_or_insert_default();
            let mut keys = 0;
            for (key, part) in pairs {
                let field = fields.entry(key).or_insert_with(|| Field { optional, shape: Shape::default() });
                deeper(|| field.shape.learn(part));
                keys += 1;
            }
            if keys < fields.len() {
                fields.iter_mut().for_each(|(&key, field)| field.optional |= value.find(key).is_none());
            }
        } else {
            self.scalars.insert(value);
        }
    }
}

impl Field {
    fn absent() -> Field {
        Field { optional: true, shape: Shape::default() }
    }
}
