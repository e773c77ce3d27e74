//! The states of one level that wait to be expanded, in blocks, so that memory goes back as they are.

use std::collections::VecDeque;

use super::engine::{Format, Rows};

/// A multiple of the widest batch that an engine takes at once.
pub const BLOCK_ROWS: usize = 2048;

#[derive(Default)]
pub struct Frontier {
    pub blocks: VecDeque<Rows>,
}

impl Frontier {
    pub fn is_empty(&self) -> bool {
        self.blocks.is_empty()
    }

    pub fn append(&mut self, rows: &Rows, format: Format, block_rows: usize) {
        let mut done = 0;
        while done < rows.len {
            if self.blocks.back().is_none_or(|block| block.len >= block_rows) {
                // A level that has filled one block is likely to fill more.
                let room = if self.blocks.is_empty() { 0 } else { block_rows };
                let (words, values) =
                    (Vec::with_capacity(room * format.words), Vec::with_capacity(room * format.values));
                self.blocks.push_back(Rows { len: 0, words, values });
            }
            if let Some(block) = self.blocks.back_mut() {
                let count = (block_rows - block.len).min(rows.len - done);
                block.extend(rows.slice(done..done + count, format));
                done += count;
            }
        }
    }

    /// Takes blocks from the front until they hold `rows` rows.
    pub fn take(&mut self, rows: usize) -> Vec<Rows> {
        let (mut taken, mut count) = (Vec::new(), 0);
        while count < rows
            && let Some(block) = self.blocks.pop_front()
        {
            count += block.len;
            taken.push(block);
        }
        taken
    }
}
