//! A list of blocks of bytes that only grows. The older blocks may be on disk.

use std::borrow::Cow;

use super::{Scratch, ScratchFile};
use crate::diagnostic::Result;

#[derive(Default)]
pub struct Log {
    file: Option<ScratchFile>,
    /// Where each block on disk ends.
    ends: Vec<u64>,
    resident: Vec<Vec<u8>>,
    resident_bytes: usize,
}

impl Log {
    pub fn push(&mut self, block: Vec<u8>) {
        self.resident_bytes += block.capacity();
        self.resident.push(block);
    }

    pub fn len(&self) -> usize {
        self.ends.len() + self.resident.len()
    }

    pub fn block(&self, index: usize) -> Result<Cow<'_, [u8]>> {
        let (Some(file), Some(&end)) = (&self.file, self.ends.get(index)) else {
            return Ok(Cow::Borrowed(&self.resident[index - self.ends.len()]));
        };
        let start = index.checked_sub(1).map_or(0, |before| self.ends[before]);
        let mut block = vec![0; (end - start) as usize];
        file.read(start, &mut block)?;
        Ok(Cow::Owned(block))
    }

    pub fn blocks(&self) -> impl Iterator<Item = Result<Cow<'_, [u8]>>> {
        (0..self.len()).map(|index| self.block(index))
    }

    /// The memory that [`Log::spill`] would free.
    pub fn bytes(&self) -> usize {
        self.resident_bytes
    }

    pub fn spill(&mut self, scratch: &Scratch) -> Result<()> {
        for block in self.resident.drain(..) {
            self.ends.push(scratch.file_in(&mut self.file)?.append(&block)? + block.len() as u64);
        }
        self.resident_bytes = 0;
        Ok(())
    }
}
