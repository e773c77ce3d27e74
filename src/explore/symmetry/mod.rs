//! The group of permutations that a `SYMMETRY` generates.
//!
//! A small group is listed, and a state is fingerprinted under each member. A large product of full permutation
//! groups is not: `refine` finds a canonical form. `audit` makes sure that the spec really is symmetric.

mod audit;
mod refine;

use hashbrown::HashSet;
use itertools::Itertools;

pub use audit::has_asymmetric_constant;
pub use refine::Refiner;

use crate::diagnostic::{Diagnostic, ErrorKind, Result};
use crate::eval::Evaluator;
use crate::fault;
use crate::model::Model;
use crate::model::ir::Env;
use crate::value::Value;

/// Past this size, refinement beats trying every member.
const SMALL_GROUP: u64 = 120;
const MAX_LISTED: usize = 50_000;

/// Each moved model value with its image, in one fixed order.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Permutation(Vec<(Value, Value)>);

impl Permutation {
    fn rename(&self, name: Value) -> Value {
        self.0.iter().find(|pair| pair.0 == name).map_or(name, |pair| pair.1)
    }

    pub fn image(&self, value: Value) -> Value {
        value.permuted(&|name| self.rename(name))
    }

    fn after(&self, first: &Permutation) -> Permutation {
        Permutation(first.0.iter().map(|&(from, to)| (from, self.rename(to))).collect())
    }
}

#[derive(Debug)]
pub struct Symmetry {
    /// The sets of model values that the group moves among each other.
    orbits: Vec<Vec<Value>>,
    generators: Vec<Permutation>,
    members: Option<Vec<Permutation>>,
}

impl Symmetry {
    /// The group of the identity alone.
    pub fn none() -> Symmetry {
        Symmetry { orbits: Vec::new(), generators: Vec::new(), members: Some(vec![Permutation::default()]) }
    }

    pub fn of(model: &Model, evaluator: &mut Evaluator) -> Result<Symmetry> {
        let Some(symmetry) = &model.symmetry else { return Ok(Symmetry::none()) };
        let given = evaluator.constant(symmetry.expr, &Env::new())?;
        given.elements().and_then(Symmetry::generated_by).map_err(|error| error.at(model.ir.span(symmetry.expr)))
    }

    fn generated_by(functions: &[Value]) -> Result<Symmetry> {
        let mut orbits: Vec<Vec<Value>> = Vec::new();
        let mut swaps = HashSet::new();
        for &function in functions {
            let is_bijection = Value::set(function.function_values()?.iter().copied())? == function.domain()?;
            if !is_bijection || !function.pairs()?.all(|(from, _)| from.is_model()) {
                return Err(fault!(
                    "a SYMMETRY holds permutations of model values, and {} is not one",
                    function.brief()
                ));
            }
            let moves = function.pairs()?.filter(|(from, to)| from != to).collect_vec();
            swaps.extend((moves.len() == 2).then(|| moves[0]));
            for (from, to) in moves {
                if !orbits.iter().any(|orbit| orbit.contains(&from) && orbit.contains(&to)) {
                    let joined = orbits.extract_if(.., |orbit| orbit.contains(&from) || orbit.contains(&to));
                    let joined = joined.flatten().chain([from, to]).sorted().dedup().collect();
                    orbits.push(joined);
                }
            }
        }
        let moved = orbits.concat();
        let permutation =
            |rename: &dyn Fn(Value) -> Value| Permutation(moved.iter().map(|&name| (name, rename(name))).collect());
        let neighbours = orbits.iter().flat_map(|orbit| orbit.iter().copied().tuple_windows()).collect_vec();
        let is_full = neighbours.iter().all(|pair| swaps.contains(pair));
        let generators = if is_full {
            neighbours
                .iter()
                .map(|&(a, b)| {
                    permutation(&|name| {
                        if name == a {
                            b
                        } else if name == b {
                            a
                        } else {
                            name
                        }
                    })
                })
                .collect_vec()
        } else {
            functions
                .iter()
                .map(|function| permutation(&|name| function.find(name).map_or(name, |found| found.1)))
                .collect()
        };
        let size = orbits.iter().flat_map(|orbit| 1..=orbit.len() as u64).fold(1, u64::saturating_mul);
        let members = if is_full && size > SMALL_GROUP {
            None
        } else {
            let members = closure(permutation(&|name| name), &generators, Permutation::after, MAX_LISTED);
            let too_large =
                format!("a SYMMETRY of over {MAX_LISTED} permutations must be a union of `Permutations(S)`");
            Some(members.ok_or_else(|| Diagnostic::new(ErrorKind::Unsupported, too_large))?)
        };
        Ok(Symmetry { orbits, generators, members })
    }

    pub fn is_trivial(&self) -> bool {
        self.orbits.is_empty()
    }

    /// Every member, the identity first, unless the group is too large to list.
    pub fn permutations(&self) -> Option<&[Permutation]> {
        self.members.as_deref()
    }

    /// Does every member map `value` to itself?
    pub fn fixes(&self, value: Value) -> bool {
        self.generators.iter().all(|generator| generator.image(value) == value)
    }

    /// The distinct images of a state, itself first, unless there are too many.
    pub fn images(&self, state: &[Value]) -> Option<Vec<Vec<Value>>> {
        let image =
            |generator: &Permutation, state: &Vec<Value>| state.iter().map(|&value| generator.image(value)).collect();
        closure(state.to_vec(), &self.generators, image, MAX_LISTED)
    }
}

/// All that the generators reach from `start`, if that is no more than `limit`.
fn closure<T: Clone + Eq + std::hash::Hash>(
    start: T,
    generators: &[Permutation],
    apply: impl Fn(&Permutation, &T) -> T,
    limit: usize,
) -> Option<Vec<T>> {
    let (mut known, mut all, mut done) = (HashSet::<T>::from([start.clone()]), vec![start], 0);
    while done < all.len() {
        for generator in generators {
            let image = apply(generator, &all[done]);
            if known.insert(image.clone()) {
                all.push(image);
            }
        }
        if all.len() > limit {
            return None;
        }
        done += 1;
    }
    Some(all)
}
