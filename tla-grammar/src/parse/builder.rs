//! What the second pass carries along: where it is, how deep, and the fence.
//!
//! The fence is the column of the innermost bullet. A token at or left of it ends the bullet's item, together with any
//! quantifier, IF, LET or CASE that is open there. Brackets inherit the fence, so inside them it is an error.

use pest::iterators::{Pair, Pairs};

use super::step_name::step_name;
use super::{Result, Rule};
use crate::ast::{Expr, ExprKind, Name};
use crate::operators::canonical;
use crate::{MAX_DEPTH, Span, SyntaxError, column_after};

pub(super) type Part<'t> = Pair<'t, Rule>;
pub(super) type Parts<'t> = Pairs<'t, Rule>;

pub(super) struct Builder<'t> {
    text: &'t str,
    /// The part of the text that pest saw.
    region: Span,
    /// Where the last token ended. pest's own spans may end in blanks and comments.
    end: u32,
    /// Columns count from 1, so 0 is no fence.
    pub fence: u32,
    /// An offset and its column. Columns are asked for in order, so each byte is counted once.
    cursor: (usize, u32),
    depth: usize,
    /// The depth of the deepest node in the expression that is being built.
    deepest: usize,
    /// The level of the current proof step.
    pub level: Option<u32>,
}

/// The next part, where the grammar guarantees one.
pub(super) fn next<'t>(parts: &mut Parts<'t>) -> Part<'t> {
    parts.next().expect("the grammar has one more part here")
}

pub(super) fn peek_rule(parts: &Parts) -> Option<Rule> {
    parts.peek().map(|part| part.as_rule())
}

/// The next part, if it is of this rule.
pub(super) fn take<'t>(parts: &mut Parts<'t>, rule: Rule) -> Option<Part<'t>> {
    (peek_rule(parts) == Some(rule)).then(|| next(parts))
}

impl<'t> Builder<'t> {
    pub fn new(text: &'t str, region: Span) -> Self {
        Builder { text, region, end: region.start, fence: 0, cursor: (0, 1), depth: 0, deepest: 0, level: None }
    }

    pub fn span(&self, part: &Part) -> Span {
        let span = part.as_span();
        self.region.part(span.start()..span.end())
    }

    /// From the start of `first` to the end of the last token.
    pub fn since(&self, first: Span) -> Span {
        Span { end: self.end, ..first }
    }

    pub fn node(&self, first: Span, kind: ExprKind) -> Expr {
        Expr { kind, span: self.since(first) }
    }

    pub fn column(&mut self, part: &Part) -> u32 {
        let offset = self.span(part).start as usize;
        let (mut from, mut column) = if self.cursor.0 <= offset { self.cursor } else { (0, 1) };
        if let Some(newline) = self.text[from..offset].rfind(['\n', '\r']) {
            (from, column) = (from + newline + 1, 1);
        }
        self.cursor = (offset, column_after(column, &self.text[from..offset]));
        self.cursor.1
    }

    pub fn is_fenced_off(&mut self, part: &Part) -> bool {
        self.fence > 0 && self.column(part) <= self.fence
    }

    pub fn check_fence(&mut self, part: &Part) -> Result<()> {
        if self.is_fenced_off(part) { Err(self.fence_error(part)) } else { Ok(()) }
    }

    pub fn fence_error(&self, part: &Part) -> SyntaxError {
        let token = super::error::first_token(part.as_str());
        SyntaxError::new(
            self.span(part).part(0..token.len()),
            format!("`{token}` ends an item of a bulleted list that is not complete"),
        )
        .with_help(format!("to continue the item, indent this past its bullet in column {}", self.fence))
    }

    /// Passes over a token.
    pub fn token(&mut self, part: &Part) -> Result<Span> {
        self.check_fence(part)?;
        let span = self.span(part);
        self.end = span.end;
        Ok(span)
    }

    pub fn next_token(&mut self, parts: &mut Parts) -> Result<Span> {
        self.token(&next(parts))
    }

    /// Passes over the next token if it is of this rule.
    pub fn eat(&mut self, parts: &mut Parts, rule: Rule) -> Result<bool> {
        take(parts, rule).map_or(Ok(false), |part| self.token(&part).map(|_| true))
    }

    pub fn name(&mut self, part: &Part) -> Result<Name> {
        let text = match (part.as_rule(), part.as_str()) {
            (Rule::prefix_op, "-") => "-.".into(),
            (Rule::step_name, written) => step_name(written, self.level),
            (_, written) => canonical(written).into(),
        };
        Ok(Name { text, span: self.token(part)? })
    }

    pub fn next_name(&mut self, parts: &mut Parts) -> Result<Name> {
        self.name(&next(parts))
    }

    /// Builds each of the next parts that is of this rule.
    pub fn each<T>(
        &mut self,
        parts: &mut Parts<'t>,
        rule: Rule,
        mut build: impl FnMut(&mut Self, Part<'t>) -> Result<T>,
    ) -> Result<Vec<T>> {
        std::iter::from_fn(|| take(parts, rule)).map(|part| build(self, part)).collect()
    }

    pub fn names(&mut self, parts: &mut Parts<'t>) -> Result<Vec<Name>> {
        self.each(parts, Rule::name, |this, name| this.name(&name))
    }

    /// Builds something one level further down the tree.
    pub fn nested<T>(&mut self, build: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let deepest_beside = std::mem::replace(&mut self.deepest, self.depth);
        self.depth += 1;
        self.deepen()?;
        let built = stacker::maybe_grow(256 << 10, 8 << 20, || build(self));
        self.depth -= 1;
        self.deepest = self.deepest.max(deepest_beside);
        built
    }

    /// Notes that what has been built at this level becomes an operand of a new node.
    pub fn deepen(&mut self) -> Result<()> {
        self.deepest += 1;
        if self.deepest > MAX_DEPTH {
            return Err(SyntaxError::too_deep(Span { start: self.end, end: self.end, ..self.region }));
        }
        Ok(())
    }
}
