//! States as an engine packs them. Only that engine knows what a row means.

use crate::value::Value;

/// How many words and values make one row.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Format {
    pub words: usize,
    pub values: usize,
}

/// Packed states, one row after another.
#[derive(Clone, Debug, Default)]
pub struct Rows {
    pub len: usize,
    pub words: Vec<u64>,
    pub values: Vec<Value>,
}

/// A run of rows.
#[derive(Clone, Copy, Debug)]
pub struct RowSlice<'a> {
    pub len: usize,
    pub words: &'a [u64],
    pub values: &'a [Value],
}

impl<'a> RowSlice<'a> {
    #[inline]
    pub fn slice(self, rows: std::ops::Range<usize>, format: Format) -> RowSlice<'a> {
        RowSlice {
            len: rows.len(),
            words: &self.words[rows.start * format.words..rows.end * format.words],
            values: &self.values[rows.start * format.values..rows.end * format.values],
        }
    }
}

impl Rows {
    pub fn clear(&mut self) {
        self.len = 0;
        self.words.clear();
        self.values.clear();
    }

    /// Keeps the rows whose flag is set.
    pub fn retain(&mut self, flags: &[bool], format: Format) {
        let mut kept = flags.iter().take_while(|&&flag| flag).count();
        for row in (kept..self.len).filter(|&row| flags[row]) {
            self.words.copy_within(row * format.words..(row + 1) * format.words, kept * format.words);
            self.values.copy_within(row * format.values..(row + 1) * format.values, kept * format.values);
            kept += 1;
        }
        self.truncate(kept, format);
    }

    pub fn truncate(&mut self, len: usize, format: Format) {
        self.len = self.len.min(len);
        self.words.truncate(len * format.words);
        self.values.truncate(len * format.values);
    }

    #[inline]
    pub fn slice(&self, rows: std::ops::Range<usize>, format: Format) -> RowSlice<'_> {
        RowSlice { len: self.len, words: &self.words, values: &self.values }.slice(rows, format)
    }

    #[inline]
    pub fn extend(&mut self, rows: RowSlice) {
        self.len += rows.len;
        self.words.extend_from_slice(rows.words);
        self.values.extend_from_slice(rows.values);
    }
}
