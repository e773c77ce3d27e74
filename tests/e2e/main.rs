//! End-to-end tests, through the binary. They are one crate so that it is linked once.

mod big_runs;
mod campaign;
mod check;
mod comforts;
mod engines;
mod fuzz;
mod induct;
mod infer;
mod language;
mod liveness;
mod logs;
mod manual;
mod pictures;
mod pluscal;
mod proof;
mod random_specs;
mod scale;
mod simulate;
mod specs;
mod support;
mod tlc;
