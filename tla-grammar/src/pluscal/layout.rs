//! Rectangles of generated text that remember which PlusCal each piece came from.
//!
//! Bullets give meaning to columns, so text is only ever moved as a whole block: [`Block::then`] indents every line of
//! the second block by the same amount.

use crate::Span;

/// Lists of names are wrapped at about this many characters.
const LIST_WIDTH: usize = 64;

#[derive(Clone, Default)]
struct Line {
    indent: usize,
    /// Including the indent.
    width: usize,
    pieces: Vec<(String, Option<Span>)>,
}

#[derive(Clone, Default)]
pub struct Block {
    lines: Vec<Line>,
}

/// Blocks and strings, each continuing the last line of the one before.
macro_rules! row {
    ($($part:expr),+ $(,)?) => { $crate::pluscal::layout::Block::default()$(.then($part))+ };
}
pub(super) use row;

impl<T: AsRef<str>> From<T> for Block {
    fn from(text: T) -> Block {
        let text = text.as_ref();
        Block { lines: vec![Line { indent: 0, width: text.chars().count(), pieces: vec![(text.into(), None)] }] }
    }
}

impl Block {
    /// The width of the last line.
    pub fn end(&self) -> usize {
        self.lines.last().map_or(0, |line| line.width)
    }

    /// The number of characters.
    pub fn size(&self) -> usize {
        self.lines.iter().map(|line| line.width + 1).sum()
    }

    pub fn indented(mut self, by: usize) -> Block {
        for line in &mut self.lines {
            line.indent += by;
            line.width += by;
        }
        self
    }

    pub fn then(mut self, next: impl Into<Block>) -> Block {
        let mut lines = next.into().indented(self.end()).lines.into_iter();
        if let Some(last) = self.lines.last_mut()
            && let Some(first) = lines.next()
        {
            let padding = (first.indent > last.width).then(|| (" ".repeat(first.indent - last.width), None));
            for (piece, origin) in padding.into_iter().chain(first.pieces) {
                match last.pieces.last_mut() {
                    Some((text, same)) if *same == origin => text.push_str(&piece),
                    _ => last.pieces.push((piece, origin)),
                }
            }
            last.width = first.width;
        }
        self.lines.extend(lines);
        self
    }

    pub fn above(mut self, below: impl Into<Block>) -> Block {
        self.lines.extend(below.into().lines);
        self
    }

    /// Attributes the pieces that have no origin yet to `origin`.
    pub fn at(mut self, origin: Span) -> Block {
        for (_, known) in self.lines.iter_mut().flat_map(|line| &mut line.pieces) {
            known.get_or_insert(origin);
        }
        self
    }

    pub fn stack(blocks: impl IntoIterator<Item = Block>) -> Block {
        blocks.into_iter().fold(Block::default(), Block::above)
    }

    pub fn bulleted(bullet: &str, items: impl IntoIterator<Item = Block>) -> Block {
        Block::stack(items.into_iter().map(|item| row![bullet, " ", item]))
    }

    /// Side by side, or on a new line where one gets too long.
    pub fn joined(items: impl IntoIterator<Item = Block>, separator: &str) -> Block {
        let (mut done, mut line) = (Block::default(), Block::default());
        for item in items {
            line = if line.lines.is_empty() {
                item
            } else if line.lines.len() > 1 || line.end() + item.end() > LIST_WIDTH {
                done = done.above(line.then(separator.trim_end()));
                item
            } else {
                row![line, separator, item]
            };
        }
        done.above(line)
    }

    /// The text, and the offsets at which its origin changes.
    pub fn finish(self) -> (String, Vec<(u32, Option<Span>)>) {
        let (mut text, mut origins) = (String::new(), Vec::new());
        for line in self.lines {
            text.extend(std::iter::repeat_n(' ', line.indent));
            for (piece, origin) in line.pieces {
                origins.extend(origin.is_some().then_some((text.len() as u32, origin)));
                text.push_str(&piece);
            }
            text.truncate(text.trim_end_matches(' ').len());
            text.push('\n');
        }
        (text, origins)
    }
}
