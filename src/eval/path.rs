//! A part of a slot's value, such as `x[a].b`, which the machine reads in one piece.

use crate::value::Value;

/// A place in the machine. The current state comes first, then the next state, then locals.
pub(super) type Slot = u32;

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

    pub fn covers(&self, longer: &Path) -> bool {
        self.slot == longer.slot && longer.keys.starts_with(&self.keys)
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

    pub fn mentions(&self, is_local: &impl Fn(Slot) -> bool) -> bool {
        let mut found = false;
        self.each_slot(&mut |slot| found |= is_local(slot));
        found
    }
}
