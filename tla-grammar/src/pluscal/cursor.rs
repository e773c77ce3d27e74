//! The tokens of an algorithm, read from left to right. Finds where each TLA+ expression ends.

use super::Result;
use super::ast::Word;
use super::text::{Text, Token};
use crate::operators::{canonical, precedence};
use crate::parse::{is_word_char, lexical_error, tokenize};
use crate::{Span, SyntaxError, column_after, parse_expression_at};

pub struct Cursor<'t> {
    source: &'t str,
    tokens: Vec<Token<'t>>,
    at: usize,
    /// Stands for everything after the last token.
    past_end: Token<'t>,
}

/// The keywords that end an expression wherever they stand.
#[rustfmt::skip]
fn is_delimiter(word: &str) -> bool {
    matches!(
        word,
        "assert" | "begin" | "call" | "define" | "do" | "either" | "else" | "elsif" | "end" | "fair" | "goto" | "if"
            | "or" | "print" | "procedure" | "process" | "return" | "skip" | "then" | "variable" | "variables"
            | "while" | "with"
    )
}

/// Besides operator symbols, the tokens outside brackets that an expression can follow.
const OPEN_WORDS: [&str; 11] = ["IF", "THEN", "ELSE", "CASE", "IN", ":", "==", "≜", "->", "→", "::"];

impl<'t> Cursor<'t> {
    /// Reads `region` up to the end of the comment that it starts in.
    pub fn new(source: &'t str, region: Span) -> Result<Self> {
        let (mut offset, mut line, mut column) = (0, 1, 1);
        let mut token = |span: Span| {
            let skipped = &source[offset..span.start as usize];
            line += skipped.matches('\n').count() as u32;
            column = match skipped.rsplit_once('\n') {
                Some((_, last_line)) => column_after(1, last_line),
                None => column_after(column, skipped),
            };
            offset = span.start as usize;
            let text = &source[span.range()];
            let is_name = text.chars().all(is_word_char) && text.chars().any(|c| c.is_ascii_alphabetic());
            Token { text, span, line, column, is_name, argument: None }
        };
        let mut tokens: Vec<_> = tokenize(source, region)?.into_iter().map(&mut token).collect();
        let end = tokens.last().map_or(region.start, |last| last.span.end);
        let past_end = token(Span { start: end, end, ..region });
        unmark_fields(&mut tokens);
        Ok(Cursor { source, tokens, at: 0, past_end })
    }

    pub fn ahead(&self, distance: usize) -> &Token<'t> {
        self.tokens.get(self.at + distance).unwrap_or(&self.past_end)
    }

    pub fn peek(&self) -> &'t str {
        match self.ahead(0).text {
            "≔" => ":=",
            "‖" => "||",
            "∈" => "\\in",
            text => text,
        }
    }

    pub fn previous(&self) -> &Token<'t> {
        &self.tokens[self.at - 1]
    }

    pub fn eat(&mut self, text: &str) -> bool {
        let found = self.peek() == text;
        self.at += usize::from(found);
        found
    }

    pub fn expect(&mut self, text: &str) -> Result<()> {
        if self.eat(text) { Ok(()) } else { Err(self.expected(&format!("`{text}`"))) }
    }

    pub fn expected(&self, wanted: &str) -> SyntaxError {
        let found = self.ahead(0);
        let message = match found.text {
            "" => format!("expected {wanted}, but the algorithm's text ends here"),
            text => format!("expected {wanted}, found `{text}`"),
        };
        let lexical = (!found.text.is_empty()).then(|| &self.source[found.span.start as usize..]);
        lexical.and_then(|rest| lexical_error(rest, found.span)).unwrap_or(SyntaxError::new(found.span, message))
    }

    pub fn at_name(&self) -> bool {
        self.ahead(0).is_name && !is_delimiter(self.peek()) && !matches!(self.peek(), "await" | "when" | "macro")
    }

    pub fn name(&mut self) -> Result<Word<'t>> {
        if !self.at_name() {
            return Err(self.expected("a name"));
        }
        self.at += 1;
        Ok(Word { text: self.previous().text, span: self.previous().span })
    }

    /// The tokens up to an unmatched bracket, a keyword, or a token outside brackets that `ends` accepts.
    pub fn take_until(&mut self, mut ends: impl FnMut(&str) -> bool) -> Option<Text<'t>> {
        let (start, mut depth) = (self.at, 0);
        while self.at < self.tokens.len() {
            let (token, text) = (self.ahead(0), self.peek());
            let is_keyword = token.is_name && is_delimiter(text);
            if is_keyword || text == ";" || depth + token.nesting() < 0 || (depth == 0 && ends(text)) {
                break;
            }
            depth += token.nesting();
            self.at += 1;
        }
        (self.at > start).then(|| Text(self.tokens[start..self.at].to_vec()))
    }

    pub fn expression(&mut self) -> Result<Text<'t>> {
        // The commas of `\A x, y \in S :` do not end it.
        let mut binders = 0usize;
        // No set follows an operand: that `{` opens a block.
        let mut after_operand = false;
        let text = self.take_until(|text| {
            match text {
                "\\A" | "\\E" | "\\forall" | "\\exists" | "∀" | "∃" | "CHOOSE" => binders += 1,
                ":" => binders = binders.saturating_sub(1),
                _ => {}
            }
            let opens_block = after_operand && text == "{";
            let takes_operand = precedence(canonical(text)).is_some() || OPEN_WORDS.contains(&text);
            after_operand = !takes_operand;
            opens_block || matches!(text, ":=" | "||") || (text == "," && binders == 0)
        });
        let text = text.ok_or_else(|| self.expected("an expression"))?;
        parse_expression_at(self.source, text.span()).map_err(|error| {
            let starts_line = text.0.windows(2).any(|pair| pair[1].span == error.span && pair[1].line > pair[0].line);
            if starts_line && error.help.is_none() { error.with_help("is a `;` missing before this?") } else { error }
        })?;
        Ok(text)
    }
}

/// `r.a`, `[a |-> e]`, `[a : S]` and `I!a` do not refer to a variable `a`.
fn unmark_fields(tokens: &mut [Token]) {
    let mut open = Vec::new();
    for index in 1..tokens.len() {
        let before = tokens[index - 1].text;
        match tokens[index - 1].nesting() {
            1 => open.push(before),
            -1 => drop(open.pop()),
            _ => {}
        }
        let starts_field = matches!(before, "[" | ",") && open.last() == Some(&"[");
        let after = tokens.get(index + 1).map_or("", |token| token.text);
        if matches!(before, "." | "!") || (starts_field && matches!(after, "|->" | "↦" | ":")) {
            tokens[index].is_name = false;
        }
    }
}
