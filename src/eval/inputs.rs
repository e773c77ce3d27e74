//! What a compiled term reads, as finely as can be told before running it: the key of its memo.

use std::sync::Arc;

use smallvec::SmallVec;

use super::path::{Key, Path, Slot};
use super::term::Code;

/// Past this many paths, those of one slot merge into the slot.
const MAX_PATHS: usize = 8;
const MAX_DERIVED: usize = 6;

/// A term that takes far fewer values than its own inputs do, such as a refinement mapping, and stands in for them.
#[derive(Clone)]
pub(super) struct Derived {
    pub code: Code,
    inputs: Arc<Inputs>,
}

/// Paths and terms whose values decide a term's result.
#[derive(Clone, Default)]
pub(super) struct Inputs {
    paths: SmallVec<[Path; 2]>,
    derived: Vec<Derived>,
}

impl Inputs {
    pub fn paths(&self) -> &[Path] {
        &self.paths
    }

    /// The derived inputs that the paths do not decide anyway.
    pub fn derived(&self) -> impl Iterator<Item = &Code> {
        let is_decided = |derived: &Derived| {
            derived.inputs.derived.is_empty()
                && derived.inputs.paths.iter().all(|path| self.paths.iter().any(|known| known.covers(path)))
        };
        self.derived.iter().filter(move |derived| !is_decided(derived)).map(|derived| &derived.code)
    }

    /// Just the value of `code`, which has these inputs.
    pub fn behind(self, code: Code) -> Inputs {
        Inputs { paths: SmallVec::new(), derived: vec![Derived { code, inputs: Arc::new(self) }] }
    }

    fn add_derived(&mut self, derived: &Derived) {
        if self.derived.iter().any(|known| Arc::ptr_eq(&known.code, &derived.code)) {
            return;
        }
        if self.derived.len() < MAX_DERIVED { self.derived.push(derived.clone()) } else { self.merge(&derived.inputs) }
    }

    /// The slots that the paths mention, ascending.
    pub fn slots(&self) -> Vec<Slot> {
        let mut slots = Vec::new();
        self.paths.iter().for_each(|path| path.each_slot(&mut |slot| slots.push(slot)));
        slots.extend(self.derived.iter().flat_map(|derived| derived.inputs.slots()));
        slots.sort_unstable();
        slots.dedup();
        slots
    }

    pub fn add(&mut self, path: &Path) {
        if let Some(wider) = self.paths.iter().find(|known| known.covers(path)) {
            let known_keys = wider.keys.len();
            return self.add_keys(&path.keys[known_keys..]);
        }
        let (narrower, rest): (SmallVec<[Path; 2]>, _) = self.paths.drain(..).partition(|known| path.covers(known));
        self.paths = rest;
        self.paths.push(path.clone());
        for known in narrower {
            self.add_keys(&known.keys[path.keys.len()..]);
        }
        if self.paths.len() > MAX_PATHS {
            let slots = self.paths.iter().filter(|known| !known.keys.is_empty()).map(|known| known.slot);
            if let Some(busiest) =
                slots.max_by_key(|&slot| self.paths.iter().filter(|known| known.slot == slot).count())
            {
                self.add(&Path::slot(busiest));
            }
        }
    }

    fn add_keys(&mut self, keys: &[Key]) {
        for key in keys {
            if let Key::Path(path) = key {
                self.add(path);
            }
        }
    }

    pub fn merge(&mut self, other: &Inputs) {
        other.paths.iter().for_each(|path| self.add(path));
        other.derived.iter().for_each(|derived| self.add_derived(derived));
    }

    /// The inputs as seen from outside the scope of some local slots.
    pub fn outside(&self, is_local: &dyn Fn(Slot) -> bool) -> Inputs {
        let mut outer = Inputs::default();
        for derived in &self.derived {
            if derived.inputs.slots().into_iter().any(is_local) {
                outer.merge(&derived.inputs.outside(is_local))
            } else {
                outer.add_derived(derived)
            }
        }
        let mut pending: Vec<&Path> = self.paths.iter().rev().collect();
        while let Some(path) = pending.pop() {
            let mut kept = 0;
            if !is_local(path.slot) {
                let local_key = |key: &Key| matches!(key, Key::Path(inner) if inner.mentions(&is_local));
                kept = path.keys.iter().position(local_key).unwrap_or(path.keys.len());
                outer.add(&Path { slot: path.slot, keys: path.keys[..kept].to_vec() });
            }
            pending.extend(
                path.keys[kept..].iter().filter_map(|key| if let Key::Path(inner) = key { Some(inner) } else { None }),
            );
        }
        outer
    }

    pub fn same_as(&self, paths: &[Path], derived: &[Code]) -> bool {
        self.paths.len() == paths.len()
            && paths.iter().all(|path| self.paths.contains(path))
            && self.derived().count() == derived.len()
    }
}
