//! The meaning of every built-in operator, on values. The evaluator calls these, and the grounder tabulates them.
//!
//! The built-in modules are TLA+ texts in `tla/`. What they cannot say, or could say only slowly, is a [`Primitive`].

mod community;
pub(crate) mod files;
mod language;
mod modules;
mod op;
mod primitive;
mod random;
mod standard;

pub use language::LANGUAGE;
pub use modules::{Module, home_of, module, modules};
pub use op::{Effect, Native, Op};
pub use primitive::{Primitive, Special};
pub use standard::OUTSIDE_DOMAIN;

/// The shape and the meaning of a module's primitive.
pub fn primitive(name: &str) -> Option<(&'static [usize], Primitive)> {
    let mut entries =
        [language::PRIMITIVES, standard::PRIMITIVES, random::PRIMITIVES, community::PRIMITIVES, files::PRIMITIVES]
            .into_iter()
            .flatten();
    entries.find(|entry| entry.0 == name).map(|entry| (entry.1, entry.2))
}
