//! PlusCal: finds the algorithm in a file and translates it to TLA+.
//!
//! The translation has the variables, the definitions and the states of the one that `pcal` writes, since the rest of
//! a module depends on them. Every piece of it knows the PlusCal that it came from.
//!
//! pest gives the tokens and checks each expression. The statements of the two syntaxes differ only in punctuation, so
//! one reader takes both.

mod ast;
mod compare;
mod cursor;
mod labels;
mod layout;
mod macros;
mod names;
mod options;
mod place;
mod read;
mod spec;
mod step;
#[cfg(test)]
mod tests;
mod text;

use std::ops::Range;

use crate::ast::{Module, Unit};
use crate::parse::{Result, parse_units, whole, with_stack};
use crate::{FileId, Span, SyntaxError};
use compare::Meanings;
use options::{FairnessOption, Options};

/// Statements nest no deeper than this. Each `elsif` counts as a level.
pub const MAX_NESTING: usize = 500;

/// The TLA+ for an algorithm, and its place in the algorithm's file.
#[derive(Clone, Debug)]
pub struct Translation {
    /// Without the marker lines.
    pub text: String,
    /// The lines of the file's translation with its markers or, if it has none, the empty span where they belong.
    pub block: Span,
    pub origins: Origins,
    /// The syntax tree of `text`.
    pub units: Vec<Unit>,
}

/// Leads from the text of a translation back to the algorithm.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Origins(
    /// The offsets at which the origin changes, in order.
    Vec<(u32, Option<Span>)>,
);

/// How the block in a file relates to the algorithm.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Freshness {
    Missing,
    /// It says what the algorithm says, whichever translator wrote it. The origins are those of the file's own block.
    Current(Origins),
    /// It differs in the named definition, and its checksum shows that it is as a translator wrote it.
    Stale(String),
    /// It differs in the named definition, and may have been edited: it has no checksum, or no longer fits it.
    Edited(String),
}

/// If the text holds an algorithm: the bytes of its translation or, without one, the offset of the algorithm.
pub fn locate(text: &str) -> Option<Range<usize>> {
    let (start, _) = place::find_algorithm(text)?;
    let block = place::find_block(text, Span::default()).unwrap_or_else(|unclosed| Some(unclosed.span));
    Some(block.map_or(start..start, Span::range))
}

/// Translates the algorithm in `text`, which is `file`. Spans into the new text carry the number `output`; those of
/// errors point into `file`.
pub fn translate(text: &str, file: FileId, output: FileId) -> Result<Translation> {
    let whole = whole(text, file)?;
    let Some((start, fair)) = place::find_algorithm(text) else {
        return Err(SyntaxError::new(whole.part(0..0), "this file holds no PlusCal algorithm")
            .with_help("an algorithm stands in a comment that starts `(* --algorithm Name`"));
    };
    if !text.trim_end().contains('\n') && text.trim_end().contains('\r') {
        return Err(SyntaxError::new(whole.part(0..0), "this file's lines end in CR alone")
            .with_help("save it with LF or CRLF line ends"));
    }
    with_stack(|| {
        let options = Options::find(text, whole)?;
        let mut algorithm = read::read(text, Span { start: start as u32, ..whole }, fair)?;
        labels::complete(&mut algorithm, &options)?;
        let line_starts: Vec<_> = [0].into_iter().chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect();
        let position = |offset: u32| {
            let line = line_starts.partition_point(|&start| start <= offset as usize);
            (line, text[line_starts[line - 1]..offset as usize].chars().count() + 1)
        };
        let (generated, origins) = spec::generate(&algorithm, &options, &position)?.finish();
        let origins = Origins(origins);
        let units = parse_units(&generated, output).map_err(|e| SyntaxError { span: origins.of(e.span), ..e })?;
        let after_comment =
            || place::after_comment(text, algorithm.end as usize).map(|at| Span { start: at, end: at, file });
        let block = place::find_block(text, whole)?.or_else(after_comment).ok_or_else(|| {
            SyntaxError::new(algorithm.name.span, "this algorithm is not in a comment, so its translation has no place")
                .with_help("put the lines `\\* BEGIN TRANSLATION` and `\\* END TRANSLATION` where it belongs")
        })?;
        Ok(Translation { text: generated, block, origins, units })
    })
}

impl Translation {
    /// What belongs in place of [`Translation::block`].
    pub fn with_markers(&self) -> String {
        place::with_markers(&self.text)
    }

    /// The units of `module` that lie in the block.
    pub fn replaced_units(&self, module: &Module) -> Range<usize> {
        let before = |offset| module.units.partition_point(|unit| unit.span().start < offset);
        before(self.block.start)..before(self.block.end)
    }

    /// Does a checksum show that the block in `text`, the algorithm's file, is as a translator wrote it?
    pub fn is_untouched(&self, text: &str) -> bool {
        place::fits_checksum(&text[self.block.range()])
    }

    /// `text` is the algorithm's file, and `module` the one in it that holds the block.
    pub fn freshness(&self, text: &str, module: &Module) -> Freshness {
        let existing = &module.units[self.replaced_units(module)];
        if existing.is_empty() {
            return Freshness::Missing;
        }
        let (ours, theirs) = (Meanings::of(&self.units), Meanings::of(existing));
        match ours.not_in(&theirs).or_else(|| theirs.not_in(&ours)) {
            None => Freshness::Current(theirs.origins(&ours, &self.origins)),
            Some(name) if self.is_untouched(text) => Freshness::Stale(name.into()),
            Some(name) => Freshness::Edited(name.into()),
        }
    }
}

impl Origins {
    /// The PlusCal that a span of the translation came from. Any other span is its own origin.
    pub fn of(&self, span: Span) -> Span {
        match (self.at(span.start), self.at(span.end.saturating_sub(1).max(span.start))) {
            (Some(first), Some(last)) if last.end > first.end => first.to(last),
            (first, _) => first.unwrap_or(span),
        }
    }

    fn at(&self, offset: u32) -> Option<Span> {
        self.0[..self.0.partition_point(|&(start, _)| start <= offset)].last()?.1
    }
}

fn too_deep(span: Span) -> SyntaxError {
    SyntaxError::new(span, format!("statements are nested too deeply: the limit is {MAX_NESTING} levels"))
}

fn check_arity(name: ast::Word, parameters: usize, arguments: usize) -> Result<()> {
    if parameters == arguments {
        return Ok(());
    }
    let plural = if parameters == 1 { "" } else { "s" };
    Err(SyntaxError::new(name.span, format!("`{}` takes {parameters} argument{plural}, not {arguments}", name.text)))
}
