//! Parsers for TLA+ modules, TLC configuration files and PlusCal.

mod span;

pub use span::{FileId, Span, SyntaxError};
