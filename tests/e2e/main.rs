//! End-to-end tests, through the binary. They are one crate so that it is linked once.

mod check;
mod induct;
mod liveness;
mod logs;
mod pictures;
mod pluscal;
mod random_specs;
mod simulate;
mod support;
