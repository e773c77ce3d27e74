//! Searches of the state space.

pub mod liveness;
