//! A canonical fingerprint under a product of full permutation groups, without trying each permutation.
//!
//! This is individualisation and refinement, as for graphs (McKay and Piperno, "Practical graph isomorphism, II").
//! Each moved model value has a colour, at first that of its orbit. Refining mixes into a colour the contexts in which
//! the value occurs. Where a tie stays, each tied value in turn gets a colour of its own, and the least outcome wins;
//! values whose swap leaves the state alone need one turn between them. Nothing depends on the names, so a state and
//! its images get the same result; and the final colours are distinct, so other states get another.

use smallvec::SmallVec;

use super::Symmetry;
use crate::explore::fingerprint::Fingerprint;
use crate::value::{Value, View, deeper};

type Colours = SmallVec<[u128; 12]>;

/// The state as a tree, parents first. A node's hash mixes its seed with the sum of its children's hashes.
struct Node {
    parent: u32,
    /// The index of the moved model value that this is.
    name: Option<u32>,
    seed: u128,
}

pub struct Refiner {
    names: Vec<Value>,
    orbit_colours: Colours,
    nodes: Vec<Node>,
    /// The sum for each node of its children that mention no model value.
    fixed: Vec<u128>,
    hashes: Vec<u128>,
}

#[inline]
fn mix(a: u128, b: u128) -> u128 {
    xxhash_rust::xxh3::xxh3_128(bytemuck::bytes_of(&[a.to_le(), b.to_le()]))
}

impl Refiner {
    pub fn new(symmetry: &Symmetry) -> Refiner {
        let colours =
            symmetry.orbits.iter().zip(0..).flat_map(|(orbit, number)| orbit.iter().map(move |_| mix(number, 0)));
        Refiner {
            names: symmetry.orbits.concat(),
            orbit_colours: colours.collect(),
            nodes: vec![],
            fixed: vec![],
            hashes: vec![],
        }
    }

    pub fn identify(&mut self, state: &[Value]) -> Fingerprint {
        self.nodes.clear();
        self.fixed.clear();
        let root = self.push(0, None, 0);
        for (variable, &value) in state.iter().enumerate() {
            self.flatten(root, variable as u128, value);
        }
        self.search(self.orbit_colours.clone())
    }

    fn push(&mut self, parent: u32, name: Option<u32>, seed: u128) -> u32 {
        self.nodes.push(Node { parent, name, seed });
        self.fixed.push(0);
        self.nodes.len() as u32 - 1
    }

    /// `role` tells the value from its siblings where their order matters.
    fn flatten(&mut self, parent: u32, role: u128, value: Value) {
        let name = value.is_model().then(|| self.names.iter().position(|&name| name == value)).flatten();
        let kind = |kind: u128| role.wrapping_mul(8).wrapping_add(kind);
        match value.view() {
            _ if name.is_some() => _ = self.push(parent, name.map(|name| name as u32), kind(0)),
            View::Set(items) if value.has_model_values() => {
                let node = self.push(parent, None, kind(1));
                items.iter().for_each(|&item| deeper(|| self.flatten(node, 0, item)));
            }
            _ if value.has_model_values()
                && let Ok(pairs) = value.pairs() =>
            {
                let node = self.push(parent, None, kind(2));
                for (key, value) in pairs {
                    deeper(|| {
                        if key.has_model_values() {
                            let pair = self.push(node, None, 3);
                            self.flatten(pair, 1, key);
                            self.flatten(pair, 2, value);
                        } else {
                            self.flatten(node, key.digest(), value);
                        }
                    });
                }
            }
            _ => self.fixed[parent as usize] = self.fixed[parent as usize].wrapping_add(mix(kind(4), value.digest())),
        }
    }

    /// The hash of the state with each name replaced by its colour. Leaves each node's in `hashes`.
    fn hash(&mut self, colours: &[u128]) -> u128 {
        self.hashes.clone_from(&self.fixed);
        for (index, node) in self.nodes.iter().enumerate().rev() {
            let hash = mix(node.seed, node.name.map_or(self.hashes[index], |name| colours[name as usize]));
            self.hashes[node.parent as usize] = self.hashes[node.parent as usize].wrapping_add(hash);
            self.hashes[index] = hash;
        }
        self.hashes[0]
    }

    /// Refines until the colours are distinct or no class splits.
    fn refine(&mut self, colours: &mut Colours) {
        let classes = |colours: &[u128]| (0..colours.len()).filter(|&i| !colours[..i].contains(&colours[i])).count();
        let (mut before, mut after) = (0, classes(colours));
        while before < after && after < colours.len() {
            self.hash(colours);
            for (index, node) in self.nodes.iter().enumerate().skip(1) {
                // A weak mix only costs time here: a tie that it leaves is broken by the search.
                let context = (self.hashes[node.parent as usize] as u64).rotate_left(23) ^ self.hashes[index] as u64;
                self.hashes[index] = u128::from(context.wrapping_mul(0x9e37_79b9_7f4a_7c15));
                if let Some(name) = node.name {
                    colours[name as usize] = colours[name as usize].wrapping_add(self.hashes[index]);
                }
            }
            (before, after) = (after, classes(colours));
        }
    }

    fn search(&mut self, mut colours: Colours) -> Fingerprint {
        self.refine(&mut colours);
        let is_tied = |colour: &&u128| colours.iter().filter(|other| other == colour).count() > 1;
        let Some(&tied) = colours.iter().filter(is_tied).min() else { return self.hash(&colours) };
        let class: SmallVec<[usize; 12]> = (0..colours.len()).filter(|&name| colours[name] == tied).collect();
        let mut distinct: Colours = (0..colours.len() as u128).collect();
        let unswapped = self.hash(&distinct);
        let mut turns = SmallVec::<[usize; 12]>::new();
        for &name in &class {
            let swap_is_harmless = |&other: &usize| {
                distinct.swap(name, other);
                let swapped = self.hash(&distinct);
                distinct.swap(name, other);
                swapped == unswapped
            };
            if !turns.iter().any(swap_is_harmless) {
                turns.push(name);
            }
        }
        if turns.len() == 1 {
            class.iter().zip(1..).for_each(|(&name, place)| colours[name] = mix(tied, place));
            return self.search(colours);
        }
        // Marks depend on how many are still tied, so that no mark is used twice along a branch.
        let marked = |name: usize| {
            let mut colours = colours.clone();
            colours[name] = mix(class.len() as u128, tied);
            colours
        };
        turns.into_iter().map(|name| self.search(marked(name))).min().unwrap_or_default()
    }
}
