//! Specs as Boolean circuits.
//!
//! On a finite instance a state is a row of bits, its [`Layout`]. The [`Grounder`] evaluates an expression or an action
//! on all such states at once, which gives [`Gates`]. A [`Program`] runs them on 512 states at a time, and a SAT solver
//! can reason about them.
//!
//! Invariant: wherever the `fails` condition of a result is false, the evaluator succeeds and gives that result.
//! `fails` may be true where the evaluator succeeds, but only in rare cases, which docs/circuit.md lists.

mod actions;
mod arithmetic;
mod binders;
mod calls;
mod cases;
mod choices;
mod compare;
mod functions;
mod gates;
mod grounder;
mod layout;
mod operators;
mod program;
mod recursion;
mod samples;
mod sets;
mod shape;
mod symbolic;

pub use actions::{Branch, Branches};
pub use choices::Choices;
pub use gates::{Assignment, Gate, Gates, Lit};
pub use grounder::{Grounded, Grounder, Locals};
pub use layout::{Fact, Layout, SymbolicState, read_digits};
pub use program::{LANES, Lanes, Program, Registers, ones, transpose, transpose_some, untranspose};
pub use samples::Samples;
pub use shape::{Field, Shape};
pub use symbolic::{Circuit, Described, Entry, Form, Parts, Sym, Table};

#[cfg(test)]
mod tests;
