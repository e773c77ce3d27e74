//! The parts of the state, as the sampled states show them: fields, function ranges and set elements.

use std::rc::Rc;

use itertools::Itertools;

use super::source::looks_like_a_hole;
use super::types::{Type, TypeId, Types};
use crate::value::{Value, View};

const MAX_DEPTH: usize = 6;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Boolean,
    /// Integers that the spec compares or computes with.
    Number,
    /// Any other scalar.
    Name,
    Compound,
}

pub struct Mapping {
    /// Its values are those keys that the function has in every state.
    pub key: Rc<Place>,
    pub range: Rc<Place>,
    /// It is a sequence whose length varies.
    pub sequence: bool,
}

pub struct Place {
    pub of: TypeId,
    pub kind: Kind,
    /// The distinct values seen. There are none for a computed term.
    pub values: Vec<Value>,
    pub fields: Vec<(Value, Rc<Place>)>,
    pub mapping: Option<Mapping>,
    pub element: Option<Rc<Place>>,
}

impl Place {
    pub fn new(types: &Types, of: TypeId, values: impl IntoIterator<Item = Value>) -> Rc<Place> {
        Place::at_depth(types, of, values.into_iter().unique().collect(), 0)
    }

    fn at_depth(types: &Types, of: TypeId, values: Vec<Value>, depth: usize) -> Rc<Place> {
        let inner = |of: &TypeId, values: Vec<Value>| {
            Place::at_depth(types, *of, values.into_iter().unique().collect(), depth + 1)
        };
        let all = |test: fn(View) -> bool| values.iter().all(|value| test(value.view()));
        let functions = values.iter().filter(|value| value.is_function()).collect_vec();
        let at = |key: Value| functions.iter().map(|function| Some(function.find(key)?.1)).collect::<Option<Vec<_>>>();
        let mut place =
            Place { of, kind: Kind::Compound, values: Vec::new(), fields: Vec::new(), mapping: None, element: None };
        match types.get(of) {
            _ if depth == MAX_DEPTH => {}
            _ if !values.is_empty() && all(|view| matches!(view, View::Bool(_))) => place.kind = Kind::Boolean,
            Type::Scalar(class) if class.boolean && values.is_empty() => place.kind = Kind::Boolean,
            Type::Scalar(class) if class.ordered && all(|view| matches!(view, View::Int(_))) => {
                place.kind = Kind::Number
            }
            Type::Scalar(_) => place.kind = Kind::Name,
            Type::Set(element) => {
                place.element = Some(inner(
                    element,
                    values.iter().flat_map(|set| set.listed().unwrap_or_default()).copied().collect(),
                ));
            }
            Type::Fields(fields) => {
                let nameable = fields.iter().filter(|(key, _)| !looks_like_a_hole(**key));
                place.fields = nameable.filter_map(|(&key, field)| Some((key, inner(field, at(key)?)))).collect()
            }
            Type::Function(key, range) => {
                let pairs = || functions.iter().filter_map(|function| function.pairs().ok()).flatten();
                let lengths = functions.iter().map(|function| function.as_seq().map(<[Value]>::len).ok()).collect_vec();
                place.mapping = Some(Mapping {
                    key: inner(key, pairs().map(|pair| pair.0).unique().filter(|&key| at(key).is_some()).collect()),
                    range: inner(range, pairs().map(|pair| pair.1).collect()),
                    sequence: !lengths.contains(&None) && !lengths.iter().all_equal(),
                });
            }
            Type::Unknown | Type::Same(_) => {}
        }
        Rc::new(Place { values, ..place })
    }

    pub fn is_scalar(&self) -> bool {
        self.kind != Kind::Compound
    }

    pub fn is_tuple(&self) -> bool {
        !self.fields.is_empty() && self.fields.iter().zip(1..).all(|((key, _), index)| *key == Value::int(index))
    }

    pub fn field(&self, key: Value) -> Option<&Rc<Place>> {
        self.fields.iter().find(|field| field.0 == key).map(|field| &field.1)
    }
}
