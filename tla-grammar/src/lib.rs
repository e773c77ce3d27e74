//! Parsers for TLA+ modules, TLC configuration files and PlusCal.

pub mod ast;
pub mod config;
mod span;
mod visit;

pub use span::{FileId, Span, SyntaxError};

/// No syntax tree is deeper than this.
pub const MAX_DEPTH: usize = 10_000;

/// Parses the text of a `.tla` file.
pub fn parse_module(_text: &str, _file: FileId) -> Result<ast::File, SyntaxError> {
    todo!()
}

/// Parses a text that is one expression.
pub fn parse_expression(_text: &str, _file: FileId) -> Result<ast::Expr, SyntaxError> {
    todo!()
}

/// Parses the part of `text` that `span` covers as one expression.
pub fn parse_expression_at(_text: &str, _span: Span) -> Result<ast::Expr, SyntaxError> {
    todo!()
}

/// Parses the text of a `.cfg` file.
pub fn parse_config(_text: &str, _file: FileId) -> Result<config::Config, SyntaxError> {
    todo!()
}

/// Parses the block that [`ast::File::config`] found in `text`.
pub fn parse_embedded_config(_text: &str, _block: Span) -> Result<config::Config, SyntaxError> {
    todo!()
}
