//! End-to-end tests, through the binary. They are one crate so that it is linked once.

mod big_runs;
mod check;
mod engines;
mod induct;
mod language;
mod liveness;
mod logs;
mod pluscal;
mod simulate;
mod support;
