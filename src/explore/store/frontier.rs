//! A queue of rows, such as the states of one level that wait to be expanded.
//!
//! It is kept in blocks, so that memory goes back as they are taken. Any number of them may be in a scratch file,
//! which is written and read from start to end.

use std::borrow::Cow;
use std::collections::VecDeque;

use super::rows::{Format, RowSlice, Rows};
use super::{Scratch, ScratchFile};
use crate::diagnostic::Result;
use crate::value::Value;

/// A multiple of the widest batch that an engine takes at once.
pub const BLOCK_ROWS: usize = 2048;

/// The rows are those of `front` from `taken` on, then the spilled blocks, then the resident ones.
#[derive(Default)]
pub struct Frontier {
    format: Format,
    len: usize,
    front: Rows,
    taken: usize,
    file: Option<ScratchFile>,
    /// Where each block starts. They are all full.
    spilled: VecDeque<u64>,
    resident: VecDeque<Rows>,
}

impl Frontier {
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The memory that the blocks take.
    pub fn bytes(&self) -> usize {
        self.resident.len() * BLOCK_ROWS * (8 * self.format.words + 4 * self.format.values)
    }

    /// All rows that are queued together have one format.
    pub fn append(&mut self, rows: RowSlice, format: Format) {
        (self.format, self.len) = (format, self.len + rows.len);
        let mut done = 0;
        while done < rows.len {
            if self.resident.back().is_none_or(|block| block.len >= BLOCK_ROWS) {
                // A level that has filled one block is likely to fill more.
                let room = if self.len < BLOCK_ROWS { 0 } else { BLOCK_ROWS };
                let (words, values) =
                    (Vec::with_capacity(room * format.words), Vec::with_capacity(room * format.values));
                self.resident.push_back(Rows { len: 0, words, values });
            }
            if let Some(block) = self.resident.back_mut() {
                let count = (BLOCK_ROWS - block.len).min(rows.len - done);
                block.extend(rows.slice(done..done + count, format));
                done += count;
            }
        }
    }

    /// Takes the first `count` rows, or all if there are fewer.
    pub fn take(&mut self, count: usize) -> Result<Vec<Rows>> {
        let (mut blocks, mut wanted) = (Vec::new(), count.min(self.len));
        self.len -= wanted;
        while wanted > 0 {
            if self.taken == self.front.len {
                self.front = match self.spilled.pop_front() {
                    Some(offset) => self.read(offset)?,
                    None => self.resident.pop_front().unwrap_or_default(),
                };
                self.taken = 0;
            }
            let mut block = Rows::default();
            if self.taken == 0 && self.front.len <= wanted {
                std::mem::swap(&mut block, &mut self.front);
            } else {
                let end = self.front.len.min(self.taken + wanted);
                block.extend(self.front.slice(self.taken..end, self.format));
                self.taken = end;
            }
            wanted -= block.len;
            blocks.push(block);
        }
        if self.spilled.is_empty() {
            self.file = None;
        }
        Ok(blocks)
    }

    /// All rows, in order, without taking them.
    pub fn blocks(&self) -> impl Iterator<Item = Result<Cow<'_, Rows>>> {
        let mut first = Rows::default();
        first.extend(self.front.slice(self.taken..self.front.len, self.format));
        let spilled = self.spilled.iter().map(|&offset| self.read(offset).map(Cow::Owned));
        let first = (first.len > 0).then_some(Ok(Cow::Owned(first)));
        first.into_iter().chain(spilled).chain(self.resident.iter().map(|block| Ok(Cow::Borrowed(block))))
    }

    /// Moves the full blocks to disk.
    pub fn spill(&mut self, scratch: &Scratch) -> Result<()> {
        while let Some(block) = self.resident.pop_front_if(|block| block.len == BLOCK_ROWS) {
            let file = scratch.file_in(&mut self.file)?;
            self.spilled.push_back(file.append(bytemuck::cast_slice(&block.words))?);
            file.append(bytemuck::cast_slice(&block.values))?;
        }
        Ok(())
    }

    fn read(&self, offset: u64) -> Result<Rows> {
        let mut words = vec![0u64; BLOCK_ROWS * self.format.words];
        let mut handles = vec![0u32; BLOCK_ROWS * self.format.values];
        if let Some(file) = &self.file {
            file.read(offset, bytemuck::cast_slice_mut(&mut words))?;
            file.read(offset + 8 * words.len() as u64, bytemuck::cast_slice_mut(&mut handles))?;
        }
        // SAFETY: a value is its handle. `spill` wrote these, to a file that nothing else can name.
        let values = handles.into_iter().map(|handle| unsafe { std::mem::transmute::<u32, Value>(handle) }).collect();
        Ok(Rows { len: BLOCK_ROWS, words, values })
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn stays_a_queue_while_blocks_go_to_disk() {
        let mut random = rand::rngs::SmallRng::seed_from_u64(1);
        let (mut frontier, mut queued) = (Frontier::default(), 0..0u64);
        let values_of = |words: &[u64]| words.iter().map(|&word| Value::int(word as i64)).collect::<Vec<_>>();
        for _ in 0..300 {
            let count = random.random_range(0..3 * BLOCK_ROWS);
            match random.random_range(0..3) {
                0 => {
                    let words: Vec<u64> = (queued.end..).take(count).collect();
                    let rows = RowSlice { len: count, words: &words, values: &values_of(&words) };
                    frontier.append(rows, Format { words: 1, values: 1 });
                    queued.end += count as u64;
                }
                1 => {
                    let blocks = frontier.take(count).unwrap();
                    assert!(blocks.iter().all(|block| block.values == values_of(&block.words)));
                    assert!(blocks.into_iter().flat_map(|block| block.words).eq(queued.by_ref().take(count)));
                }
                _ => frontier.spill(&Scratch::default()).unwrap(),
            }
            assert!(frontier.blocks().flat_map(|block| block.unwrap().words.clone()).eq(queued.clone()));
        }
    }
}
