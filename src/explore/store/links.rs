//! Each state's parent, in about five bytes a state.
//!
//! States are numbered in the order found, so parents ascend, and a link holds only the step from the last one. With it
//! goes a mark, some bits of the fingerprint, which tells the state from its siblings when a trace is replayed.
//! The blocks are also part of a checkpoint: see `docs/checkpoint-format.md`.

use super::{Log, Scratch};
use crate::diagnostic::Result;
use crate::wire::{Put, Reader};

const BLOCK_BYTES: usize = 32 << 10;
/// Two numbers and a mark.
const MOST_LINK_BYTES: usize = 24;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Link {
    pub state: u64,
    /// Counts from 1, with 0 for an initial state.
    pub parent: u64,
    pub mark: u32,
}

#[derive(Default)]
pub struct Links {
    closed: Log,
    /// The first state of each block, the open one included.
    firsts: Vec<u64>,
    open: Vec<u8>,
    /// What the next link of the open block is written against.
    next_state: u64,
    last_parent: u64,
}

fn decode(block: &[u8]) -> Option<Vec<Link>> {
    let (mut reader, mut links) = (Reader(block), Vec::new());
    let (mut state, mut parent) = (0u64, 0u64);
    while !reader.is_empty() {
        let step = reader.number()?;
        parent = parent.checked_add(step >> 1)?;
        state = state.checked_add(if step & 1 == 1 { reader.number()? } else { 0 })?;
        links.push(Link { state, parent, mark: u32::from_le_bytes(reader.array()?) });
        state = state.checked_add(1).filter(|_| parent <= state)?;
    }
    Some(links)
}

impl Links {
    /// States ascend. They leave gaps where other processes hold the links.
    #[inline(always)]
    pub fn push(&mut self, Link { state, parent, mark }: Link) {
        if self.open.is_empty() {
            self.firsts.push(state);
        }
        let gap = state - self.next_state;
        self.open.number((parent - self.last_parent) << 1 | u64::from(gap > 0));
        if gap > 0 {
            self.open.number(gap);
        }
        self.open.extend_from_slice(&mark.to_le_bytes());
        (self.next_state, self.last_parent) = (state + 1, parent);
        if self.open.len() + MOST_LINK_BYTES > BLOCK_BYTES {
            self.closed.push(std::mem::replace(&mut self.open, Vec::with_capacity(BLOCK_BYTES)));
            (self.next_state, self.last_parent) = (0, 0);
        }
    }

    /// The links from `state` back towards an initial state, for as long as they are here.
    pub fn path_from(&self, mut state: u64) -> Result<Vec<Link>> {
        let (mut path, mut block): (Vec<Link>, Vec<Link>) = (Vec::new(), Vec::new());
        while let Some(index) = self.firsts.partition_point(|&first| first <= state).checked_sub(1) {
            if block.first().is_none_or(|link| link.state != self.firsts[index]) {
                let bytes = if index < self.closed.len() { self.closed.block(index)? } else { (&self.open).into() };
                block = decode(&bytes).unwrap_or_default();
            }
            let Ok(place) = block.binary_search_by_key(&state, |link| link.state) else { break };
            path.push(block[place]);
            let Some(parent) = block[place].parent.checked_sub(1) else { break };
            state = parent;
        }
        Ok(path)
    }

    pub fn bytes(&self) -> usize {
        self.closed.bytes()
    }

    pub fn spill(&mut self, scratch: &Scratch) -> Result<()> {
        self.closed.spill(scratch)
    }

    pub fn save(&self, mut write: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        self.closed.blocks().try_for_each(|block| write(&block?))?;
        if self.open.is_empty() { Ok(()) } else { write(&self.open) }
    }

    /// Takes back, in order, the blocks that [`Links::save`] gave.
    pub fn restore(&mut self, block: Vec<u8>) -> Option<()> {
        self.firsts.push(decode(&block)?.first()?.state);
        self.closed.push(block);
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn follows_parents_back_through_gaps_and_blocks_on_disk() {
        let mut links = Links::default();
        let link = |state: u64| Link { state, parent: if state < 3 { 0 } else { state / 3 }, mark: state as u32 + 7 };
        for state in (0..100_000).filter(|state| state % 1000 != 500) {
            links.push(link(state));
            if state == 50_000 {
                links.spill(&Scratch::default()).unwrap();
            }
        }
        let path = [99_999, 33_332, 11_109, 3702, 1233, 410, 135, 44, 13, 3, 0];
        assert_eq!(links.path_from(99_999).unwrap(), path.map(link));
        assert_eq!(links.path_from(4503).unwrap(), [link(4503)]);
    }
}
