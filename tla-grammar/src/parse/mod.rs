//! From text to the syntax tree, in two passes: pest matches brackets and keywords, then [`Builder`] applies columns,
//! precedence and the levels of proof steps.

mod atom;
mod builder;
mod config;
mod error;
mod expr;
mod proof;
mod step_name;
#[cfg(test)]
pub(crate) mod tests;
mod unit;

use pest::Parser;
use pest::iterators::Pairs;

use crate::ast::{Expr, File, Name, Unit};
use crate::config::Config;
use crate::{FileId, MAX_BYTES, Span, SyntaxError};
use builder::Builder;
pub(crate) use error::lexical_error;

#[derive(pest_derive::Parser)]
#[grammar = "grammar/lexical.pest"]
#[grammar = "grammar/tokens.pest"]
#[grammar = "grammar/tla.pest"]
#[grammar = "grammar/config.pest"]
struct Grammar;

pub(crate) type Result<T> = std::result::Result<T, SyntaxError>;

/// pest stops when its stack runs low, so this decides how deeply brackets can nest. Only what is used is touched.
const STACK_BYTES: usize = 128 << 20;

/// Parses the text of a `.tla` file. Whatever stands outside its modules is ignored.
pub fn parse_module(text: &str, file: FileId) -> Result<File> {
    let whole = whole(text, file)?;
    let Some(header) = find_header(text, whole, "MODULE") else {
        return Err(SyntaxError::new(whole.part(0..0), "this file holds no module")
            .with_help("a module starts with a line like `---- MODULE Name ----` and ends with `====`"));
    };
    let module_at = |start| parse(Rule::module, text, Span { start, ..whole }, Builder::first_module);
    let first = module_at(header.start)?;
    let mut rest = Span { start: first.span.end, ..whole };
    let config =
        find_header(text, rest, "CONFIG").map(|header| config_block(text, Span { start: header.end, ..whole }));
    let mut parsed = File { modules: vec![first], broken: Vec::new(), config };
    while let Some(header) = find_header(text, rest, "MODULE") {
        match module_at(header.start) {
            Ok(module) => {
                rest.start = module.span.end;
                parsed.modules.push(module);
            }
            Err(error) => {
                rest.start = error.span.start.max(header.end);
                let words = text[header.end as usize..].trim_start();
                let name = words.split(|c: char| !is_word_char(c)).next().unwrap_or_default();
                parsed.broken.push((Name { text: name.into(), span: header }, error));
            }
        }
    }
    Ok(parsed)
}

/// Parses a text that is one expression.
pub fn parse_expression(text: &str, file: FileId) -> Result<Expr> {
    parse_expression_at(text, whole(text, file)?)
}

/// Parses the part of `text` that `span` covers as one expression.
pub fn parse_expression_at(text: &str, span: Span) -> Result<Expr> {
    parse(Rule::lone_expr, text, span, |builder, mut parts| builder.next_expr(&mut parts))
}

/// Parses the text of a `.cfg` file.
pub fn parse_config(text: &str, file: FileId) -> Result<Config> {
    parse_embedded_config(text, whole(text, file)?)
}

/// Parses the block that [`File::config`] found in `text`.
pub fn parse_embedded_config(text: &str, block: Span) -> Result<Config> {
    parse(Rule::config, text, block, Builder::config)
}

/// Parses the inside of a module.
pub(crate) fn parse_units(text: &str, file: FileId) -> Result<Vec<Unit>> {
    parse(Rule::lone_units, text, whole(text, file)?, |builder, mut parts| builder.units(&mut parts))
}

/// The tokens of `region`, up to the end of the comment that it starts in.
pub(crate) fn tokenize(text: &str, region: Span) -> Result<Vec<Span>> {
    parse(Rule::tokens, text, region, |builder, tokens| Ok(tokens.map(|token| builder.span(&token)).collect()))
}

pub(crate) fn with_stack<T>(work: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(STACK_BYTES * 3 / 4, STACK_BYTES, work)
}

fn parse<'t, T>(
    rule: Rule,
    text: &'t str,
    span: Span,
    build: impl FnOnce(&mut Builder<'t>, Pairs<'t, Rule>) -> Result<T>,
) -> Result<T> {
    with_stack(|| match Grammar::parse(rule, &text[span.range()]) {
        Ok(parts) => build(&mut Builder::new(text, span), parts),
        Err(failure) => Err(error::explain(&failure, rule, text, span)),
    })
}

/// All of `text` but a byte order mark.
pub(crate) fn whole(text: &str, file: FileId) -> Result<Span> {
    if text.len() > MAX_BYTES {
        let message = format!("this file is larger than {} MiB", MAX_BYTES >> 20);
        return Err(SyntaxError::new(Span { file, start: 0, end: 0 }, message));
    }
    let start = text.len() - text.trim_start_matches('\u{feff}').len();
    Ok(Span { file, start: start as u32, end: text.len() as u32 })
}

pub(crate) fn is_word_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

/// The first `---- KEYWORD` within a span.
pub(crate) fn find_header(text: &str, within: Span, keyword: &str) -> Option<Span> {
    let region = &text[within.range()];
    region.match_indices(keyword).find_map(|(at, _)| {
        let before = region[..at].trim_end_matches([' ', '\t']);
        let start = before.trim_end_matches('-').len();
        (before.len() - start >= 4).then(|| within.part(start..at + keyword.len()))
    })
}

/// What lies between the `Name ----` with which `rest` starts and the next `====`.
fn config_block(text: &str, rest: Span) -> Span {
    let region = &text[rest.range()];
    let inside = region.trim_start().trim_start_matches(is_word_char).trim_start().trim_start_matches('-');
    let start = region.len() - inside.len();
    rest.part(start..start + inside.find("====").unwrap_or(inside.len()))
}
