//! What a compiled term reads, as finely as can be told before running it: the key of its memo.

use smallvec::SmallVec;

use super::term::Slot;
use crate::value::Value;

/// Past this many paths, those of one slot merge into the slot.
const MAX_PATHS: usize = 8;

/// A slot, and keys to apply to it in turn.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Path {
    pub slot: Slot,
    pub keys: Vec<Key>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Key {
    Const(Value),
    Path(Path),
}

impl Path {
    pub fn slot(slot: Slot) -> Path {
        Path { slot, keys: Vec::new() }
    }

    /// The value; `UNSET` if evaluating the path fails; nothing if it leads through a lazy value.
    #[inline(always)]
    pub fn read(&self, slots: &[Value]) -> Option<Value> {
        let mut value = slots[self.slot as usize];
        for key in &self.keys {
            let key = match key {
                Key::Const(key) => *key,
                Key::Path(path) if path.keys.is_empty() => slots[path.slot as usize],
                Key::Path(path) => path.read_nested(slots)?,
            };
            match value.find(key) {
                Some(found) => value = found.1,
                None => return (!value.is_lazy() && !key.is_lazy()).then_some(Value::UNSET),
            }
        }
        Some(value)
    }

    fn read_nested(&self, slots: &[Value]) -> Option<Value> {
        self.read(slots)
    }

    pub fn size(&self) -> usize {
        1 + self.keys.iter().map(|key| if let Key::Path(path) = key { path.size() } else { 1 }).sum::<usize>()
    }

    pub fn each_slot(&self, visit: &mut impl FnMut(Slot)) {
        visit(self.slot);
        for key in &self.keys {
            if let Key::Path(path) = key {
                path.each_slot(visit);
            }
        }
    }

    fn mentions(&self, is_local: &impl Fn(Slot) -> bool) -> bool {
        let mut found = false;
        self.each_slot(&mut |slot| found |= is_local(slot));
        found
    }
}

/// Paths whose values decide a term's result.
#[derive(Clone, Debug, Default)]
pub(super) struct Inputs(SmallVec<[Path; 2]>);

impl Inputs {
    pub fn paths(&self) -> &[Path] {
        &self.0
    }

    /// The slots that the paths mention, ascending.
    pub fn slots(&self) -> Vec<Slot> {
        let mut slots = Vec::new();
        self.0.iter().for_each(|path| path.each_slot(&mut |slot| slots.push(slot)));
        slots.sort_unstable();
        slots.dedup();
        slots
    }

    pub fn add(&mut self, path: &Path) {
        let covers = |short: &Path, long: &Path| short.slot == long.slot && long.keys.starts_with(&short.keys);
        if let Some(wider) = self.0.iter().find(|known| covers(known, path)) {
            let known_keys = wider.keys.len();
            return self.add_keys(&path.keys[known_keys..]);
        }
        let (narrower, rest): (SmallVec<[Path; 2]>, _) = self.0.drain(..).partition(|known| covers(path, known));
        self.0 = rest;
        self.0.push(path.clone());
        for known in narrower {
            self.add_keys(&known.keys[path.keys.len()..]);
        }
        if self.0.len() > MAX_PATHS {
            let slots = self.0.iter().filter(|known| !known.keys.is_empty()).map(|known| known.slot);
            if let Some(busiest) = slots.max_by_key(|&slot| self.0.iter().filter(|known| known.slot == slot).count()) {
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
        other.0.iter().for_each(|path| self.add(path));
    }

    /// The inputs as seen from outside the scope of some local slots.
    pub fn outside(&self, is_local: impl Fn(Slot) -> bool) -> Inputs {
        let mut outer = Inputs::default();
        let mut pending: Vec<&Path> = self.0.iter().rev().collect();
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

    pub fn same_as(&self, paths: &[Path]) -> bool {
        self.0.len() == paths.len() && paths.iter().all(|path| self.0.contains(path))
    }
}
