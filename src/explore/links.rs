//! Each state's parent, in a little over four bytes a state.
//!
//! States are numbered in the order found, so parents ascend. Then one bit for each state and one for each parent
//! passed say who the parent is. With it goes a mark, some bits of the fingerprint, which tells the state from its
//! siblings when a trace is replayed.

#[derive(Default)]
pub struct Links {
    /// A one for each state, after a zero for each step from its predecessor's parent to its own.
    bits: Vec<u64>,
    marks: Vec<u32>,
}

impl Links {
    /// Adds the next state. `parent` counts from 1, with 0 for an initial state.
    #[inline]
    pub fn push(&mut self, parent: u64, mark: u32) {
        let position = parent as usize + self.marks.len();
        if self.bits.len() <= position / 64 {
            self.bits.resize(position / 64 + 1, 0);
        }
        self.bits[position / 64] |= 1 << (position % 64);
        self.marks.push(mark);
    }

    /// The numbers and marks of the states from an initial one to `state`.
    pub fn path_to(&self, mut state: u64) -> Vec<(u64, u32)> {
        let mut path = Vec::new();
        let (mut word, mut ones_before) = (self.bits.len(), self.marks.len() as u64);
        loop {
            path.push((state, self.marks[state as usize]));
            while ones_before > state {
                word -= 1;
                ones_before -= u64::from(self.bits[word].count_ones());
            }
            let from_state = (ones_before..state).fold(self.bits[word], |bits, _| bits & (bits - 1));
            match word as u64 * 64 + u64::from(from_state.trailing_zeros()) - state {
                0 => return path.into_iter().rev().collect(),
                parent => state = parent - 1,
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn follows_parents_back_to_an_initial_state() {
        let mut links = Links::default();
        let parent = |state: u64| if state < 3 { 0 } else { state / 3 };
        (0..1000).for_each(|state| links.push(parent(state), state as u32 + 7));
        assert_eq!(links.path_to(999), [2, 10, 35, 109, 332, 999].map(|state| (state, state as u32 + 7)));
    }
}
