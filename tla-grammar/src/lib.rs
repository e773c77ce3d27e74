//! Parsers for TLA+ modules, TLC configuration files and PlusCal.
//!
//! They take text and give a syntax tree with a [`Span`] on every node, in time linear in the text. This crate opens no
//! file, resolves no name and evaluates nothing.
//!
//! ```
//! use tla_grammar::{FileId, ast::ExprKind, parse_expression};
//!
//! let sum = parse_expression("1 + 2 * 3", FileId(0)).unwrap();
//! assert!(matches!(sum.kind, ExprKind::Apply(operator, _) if operator.text == "+"));
//! ```

pub mod ast;
pub mod config;
pub mod operators;
mod parse;
pub mod pluscal;
mod span;
mod visit;

pub use parse::{parse_config, parse_embedded_config, parse_expression, parse_expression_at, parse_module};
pub use span::{FileId, Span, SyntaxError, column_after};

/// No syntax tree is deeper than this.
pub const MAX_DEPTH: usize = 10_000;

/// No longer text is read.
pub const MAX_BYTES: usize = 64 << 20;
