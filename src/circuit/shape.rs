//! The values that a variable, or a part of one, can take.
//!
//! A shape describes each part on its own, so it may allow more than what it was built from: a shape that has learned
//! `<<1, 2>>` and `<<2, 1>>` allows `<<1, 1>>`.

use std::collections::{BTreeMap, BTreeSet};

use crate::value::{Value, deeper};

/// Functions that nest deeper than this are not learned, so they never fit.
const MAX_DEPTH: usize = 100;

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

    /// The shape with each scalar, element and key replaced by its image, which must be one to one.
    pub fn mapped(&self, image: &impl Fn(Value) -> Value) -> Shape {
        let each = |values: &BTreeSet<Value>| values.iter().map(|&value| image(value)).collect();
        let field = |field: &Field| Field { optional: field.optional, shape: deeper(|| field.shape.mapped(image)) };
        let fields = |fields: &BTreeMap<Value, Field>| fields.iter().map(|(&key, f)| (image(key), field(f))).collect();
        Shape {
            scalars: each(&self.scalars),
            set: self.set.as_ref().map(each),
            function: self.function.as_ref().map(fields),
        }
    }

    /// Widens the shape to allow a settled value.
    pub fn learn(&mut self, value: Value) {
        self.learn_beside(value, Value::UNSET);
    }

    /// Like [`Shape::learn`], but quicker where `value` has much in common with one that is `known` to be allowed.
    pub fn learn_beside(&mut self, value: Value, known: Value) {
        self.learn_within(value, known, MAX_DEPTH);
    }

    fn learn_within(&mut self, value: Value, known: Value, depth: usize) {
        if value == known || depth == 0 {
            return;
        }
        if !value.is_container() {
            self.scalars.insert(value);
            return;
        }
        if let Some(elements) = value.listed() {
            let (universe, mut known) = (self.set.get_or_insert_default(), known.listed().unwrap_or_default());
            for element in elements {
                match known.iter().take(3).position(|other| other == element) {
                    Some(at) => known = &known[at + 1..],
                    None => _ = universe.insert(*element),
                }
            }
        } else if let (true, Some(fields), Ok(pairs), Some(old)) =
            (value.has_domain_of(known), &mut self.function, value.pairs(), known.listed_values())
        {
            for ((key, part), &old) in pairs.zip(old).filter(|((_, part), old)| part != *old) {
                fields.entry(key).or_insert_with(Field::absent).shape.learn_within(part, old, depth - 1);
            }
        } else if let Ok(pairs) = value.pairs() {
            let optional = self.function.is_some();
            let fields = self.function.get_or_insert_default();
            let mut keys = 0;
            for (key, part) in pairs {
                let field = fields.entry(key).or_insert_with(|| Field { optional, shape: Shape::default() });
                field.shape.learn_within(part, known.find(key).map_or(Value::UNSET, |old| old.1), depth - 1);
                keys += 1;
            }
            if keys < fields.len() {
                fields.iter_mut().for_each(|(&key, field)| field.optional |= value.find(key).is_none());
            }
        }
    }
}

impl Field {
    fn absent() -> Field {
        Field { optional: true, shape: Shape::default() }
    }
}
