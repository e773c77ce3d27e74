//! The TLA+ expressions inside an algorithm. They stay tokens, so that the translation keeps the user's layout.

use std::collections::BTreeMap;

use super::layout::{Block, row};
use crate::Span;
use crate::operators::{canonical, precedence};

#[derive(Clone)]
pub struct Token<'t> {
    pub text: &'t str,
    pub span: Span,
    pub line: u32,
    pub column: u32,
    /// An identifier that is not the name of a field.
    pub is_name: bool,
    /// The macro argument that has taken this token's place.
    pub argument: Option<Text<'t>>,
}

impl Token<'_> {
    /// 1 for an opening bracket, -1 for a closing one.
    pub fn nesting(&self) -> i32 {
        match self.text {
            "(" | "[" | "{" | "<<" | "⟨" => 1,
            ")" | "]" | "}" | ">>" | "⟩" => -1,
            _ => 0,
        }
    }

    fn width(&self) -> usize {
        self.text.chars().count()
    }
}

/// Never empty.
#[derive(Clone)]
pub struct Text<'t>(pub Vec<Token<'t>>);

/// Where an expression goes, which decides whether it needs parentheses.
#[derive(Clone, Copy, PartialEq)]
pub enum Slot {
    /// Between delimiters, or after a bullet.
    Free,
    /// On the right of `=` or `\in`.
    Compared,
    /// Next to any operator.
    Operand,
}

impl<'t> Text<'t> {
    pub fn span(&self) -> Span {
        self.0[0].span.to(self.0[self.0.len() - 1].span)
    }

    pub fn is_true(&self) -> bool {
        self.0.iter().map(|token| token.text).filter(|text| !matches!(*text, "(" | ")")).eq(["TRUE"])
    }

    /// The number of tokens, with those of macro arguments.
    pub fn size(&self) -> usize {
        self.0.iter().map(|token| 1 + token.argument.as_ref().map_or(0, Text::size)).sum()
    }

    pub fn mentions(&self, wanted: &impl Fn(&str) -> bool) -> bool {
        self.0.iter().any(|token| match &token.argument {
            Some(argument) => argument.mentions(wanted),
            None => token.is_name && wanted(token.text),
        })
    }

    /// Calls `visit` on every name.
    pub fn for_each_name<E>(&mut self, visit: &mut impl FnMut(&mut Token<'t>) -> Result<(), E>) -> Result<(), E> {
        self.0.iter_mut().try_for_each(|token| match &mut token.argument {
            Some(argument) => argument.for_each_name(visit),
            None if token.is_name => visit(token),
            None => Ok(()),
        })
    }

    pub fn needs_parentheses(&self, slot: Slot) -> bool {
        let mut depth = 0;
        let mut outside_brackets = self.0.iter().filter(|token| {
            depth += token.nesting();
            depth == 0
        });
        outside_brackets.any(|token| {
            let operator = precedence(canonical(token.text));
            match slot {
                Slot::Free => false,
                Slot::Compared => operator.is_some_and(|operator| operator.low <= 5),
                Slot::Operand => operator.is_some() || matches!(token.text, ":" | "IF" | "CASE" | "LET"),
            }
        })
    }

    /// The expression, with what `rename` gives in place of each name.
    pub fn render(&self, slot: Slot, rename: &dyn Fn(&str) -> Option<Block>) -> Block {
        let pieces = self.0.iter().map(|token| match &token.argument {
            Some(argument) => argument.render(Slot::Operand, rename),
            None => token.is_name.then(|| rename(token.text)).flatten().unwrap_or_else(|| token.text.into()),
        });
        let block = self.arrange(pieces.zip(&self.0).map(|(piece, token)| piece.at(token.span)).collect());
        if self.needs_parentheses(slot) { row!["(", block, ")"].at(self.span()) } else { block }
    }

    /// Lays out one piece for each token. Pieces differ from their tokens in width, yet bullets and the starts of lines
    /// must stay in the same order from left to right, and aligned where they were.
    fn arrange(&self, pieces: Vec<Block>) -> Block {
        // A run starts at such an anchor and reaches up to the next one.
        let mut runs: Vec<(&Token, Block)> = Vec::new();
        for (index, (token, piece)) in self.0.iter().zip(pieces).enumerate() {
            let following = self.0.get(index + 1).filter(|next| next.line == token.line);
            let gap = following.map_or(0, |next| ((next.column - token.column) as usize).saturating_sub(token.width()));
            let piece = if gap > 0 { piece.then(" ".repeat(gap)) } else { piece };
            match runs.last_mut() {
                Some((anchor, run)) if anchor.line == token.line && !matches!(canonical(token.text), "/\\" | "\\/") => {
                    *run = std::mem::take(run).then(piece);
                }
                _ => runs.push((token, piece)),
            }
        }
        let mut by_column: BTreeMap<u32, Vec<usize>> = BTreeMap::new();
        for (index, (anchor, _)) in runs.iter().enumerate() {
            by_column.entry(anchor.column).or_default().push(index);
        }
        let mut starts = vec![0; runs.len()];
        let mut previous = None;
        for (column, indices) in by_column {
            let after_neighbours = indices.iter().filter_map(|&index| {
                let (before, run) = &runs[index.checked_sub(1)?];
                (before.line == runs[index].0.line).then(|| starts[index - 1] + run.end())
            });
            let start = after_neighbours.max().unwrap_or(0);
            let start = previous.map_or(start, |(old, new): (u32, usize)| start.max(new + (column - old) as usize));
            indices.iter().for_each(|&index| starts[index] = start);
            previous = Some((column, start));
        }
        let (mut done, mut line, mut number) = (Block::default(), Block::default(), self.0[0].line);
        for ((anchor, run), start) in runs.into_iter().zip(starts) {
            if anchor.line != number {
                done = done.above(std::mem::take(&mut line));
                done = if anchor.line > number + 1 { done.above("") } else { done };
                number = anchor.line;
            }
            let padding = start - line.end();
            line = line.then(run.indented(padding));
        }
        done.above(line)
    }
}
