//! What a formula depends on, in a form that is cheap to join: each of a proof's many steps joins a few.

use std::collections::BTreeSet;
use std::rc::Rc;

use itertools::Itertools;

/// A union of sets of names, which are shared and never copied.
#[derive(Clone, Debug, Default)]
pub(super) struct Names(Vec<Rc<BTreeSet<String>>>);

impl From<BTreeSet<String>> for Names {
    fn from(names: BTreeSet<String>) -> Names {
        Names(vec![Rc::new(names)])
    }
}

impl Names {
    pub fn contains(&self, name: &str) -> bool {
        self.0.iter().any(|names| names.contains(name))
    }

    /// In ascending order.
    pub fn iter(&self) -> impl Iterator<Item = &String> {
        self.0.iter().map(|names| names.iter()).kmerge().dedup()
    }

    pub fn is_disjoint(&self, other: &Names) -> bool {
        self.0.iter().cartesian_product(&other.0).all(|(own, other)| own.is_disjoint(other))
    }
}

/// What an expression depends on, through every definition that it uses.
#[derive(Clone, Debug, Default)]
pub(super) struct Reach {
    /// Indices of definitions, in the order in which the spec states them.
    pub definitions: BTreeSet<usize>,
    /// Every name that is mentioned: definitions, constants, variables and standard operators.
    pub names: Names,
    /// The names under a prime, apart from `x' = x`.
    pub written: Names,
    /// The lengths of the tuples that hold data.
    pub tuples: BTreeSet<usize>,
    pub is_temporal: bool,
}

impl Reach {
    pub fn add(&mut self, other: &Reach) {
        self.definitions.extend(&other.definitions);
        self.names.0.extend_from_slice(&other.names.0);
        self.written.0.extend_from_slice(&other.written.0);
        self.tuples.extend(&other.tuples);
        self.is_temporal |= other.is_temporal;
    }
}
