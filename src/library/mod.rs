//! The meaning of every built-in operator, on values. The evaluator calls these, and the grounder tabulates them.
//!
//! The built-in modules are TLA+ texts in `tla/`. What they cannot say, or could say only slowly, is a [`Primitive`].

mod community;
pub mod files;
mod modules;
mod op;
mod primitive;
mod random;
mod standard;

pub use modules::{Module, home_of, module, modules};
pub use op::{Effect, Native, Op};
pub use primitive::{LANGUAGE, Primitive, Special, primitive};
pub use standard::OUTSIDE_DOMAIN;
