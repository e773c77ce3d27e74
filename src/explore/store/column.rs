//! An array that only grows and is read at random. All but its end can move to a scratch file, which is then mapped.

use std::ops::Range;

use bytemuck::Pod;
use memmap2::Mmap;

use super::{Scratch, ScratchFile};
use crate::diagnostic::Result;

pub struct Column<T> {
    file: Option<ScratchFile>,
    mapped: Option<Mmap>,
    spilled: usize,
    /// The items from `spilled` on.
    tail: Vec<T>,
}

impl<T: Pod> Column<T> {
    pub fn new() -> Column<T> {
        Column { file: None, mapped: None, spilled: 0, tail: Vec::new() }
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.spilled + self.tail.len()
    }

    #[inline(always)]
    pub fn push(&mut self, item: T) {
        self.tail.push(item);
    }

    /// The last item, unless it has been spilled.
    #[inline(always)]
    pub fn last_mut(&mut self) -> Option<&mut T> {
        self.tail.last_mut()
    }

    /// The range must not start before the last spill and end after it.
    #[inline(always)]
    pub fn slice(&self, range: Range<usize>) -> &[T] {
        match &self.mapped {
            Some(mapped) if range.start < self.spilled => &bytemuck::cast_slice(mapped)[range],
            _ => &self.tail[range.start - self.spilled..range.end - self.spilled],
        }
    }

    #[inline(always)]
    pub fn get(&self, index: usize) -> T {
        self.slice(index..index + 1)[0]
    }

    /// The memory that [`Column::spill`] would free.
    pub fn bytes(&self) -> usize {
        size_of_val(&self.tail[..])
    }

    pub fn spill(&mut self, scratch: &Scratch) -> Result<()> {
        if !self.tail.is_empty() {
            let file = scratch.file_in(&mut self.file)?;
            file.append(bytemuck::cast_slice(&self.tail))?;
            self.mapped = Some(file.map()?);
            self.spilled += std::mem::take(&mut self.tail).len();
        }
        Ok(())
    }

    /// Gives back the pages that reading has mapped.
    pub fn release(&self) {
        if let Some(mapped) = &self.mapped {
            // SAFETY: the mapping is shared and never written, so the pages come back from the file as they were.
            _ = unsafe { mapped.unchecked_advise(memmap2::UncheckedAdvice::DontNeed) };
        }
    }
}
