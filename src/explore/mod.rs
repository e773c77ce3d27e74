//! Searches of the state space.
//!
//! [`check()`] explores breadth first, in parallel, and numbers the states exactly as TLC does on one worker. So the
//! verdict, the counts and the trace are the same for any number of workers and either engine.

// Each group imports only from itself and from the groups before it.

pub(crate) mod checks;
pub(crate) mod fingerprint;
mod model_id;
mod outcome;
mod state_set;
mod stop;

mod liveness;
mod options;
mod store;
pub(crate) mod symmetry;
mod task;

mod engine;
pub(crate) mod replay;
mod wave;

mod cluster;
mod search;

mod checkpoint;
mod chooser;
mod driver;

mod check;
pub mod conformance;
pub mod simulate;
pub mod state_graph;

pub use check::{check, reachable};
pub use model_id::ModelId;
pub use options::{Checkpoints, EngineChoice, Hosts, Options};
pub use outcome::{Counts, Coverage, Ending, Outcome, Trace, TraceStep, Verdict};
pub use stop::Stop;
pub use store::{Budget, Scratch};
