//! The meaning of every built-in operator, on values. The evaluator calls these, and the grounder tabulates them.

mod op;

pub use op::{Effect, Native, Op};
