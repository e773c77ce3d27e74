//! Model checking, inductive invariants and TLAPS proofs for TLA+ specs.

pub mod circuit;
pub mod cli;
pub mod diagnostic;
pub mod eval;
pub mod explore;
pub mod induct;
pub mod infer;
pub mod library;
pub mod model;
pub mod proof;
pub mod report;
pub mod value;
mod wire;
