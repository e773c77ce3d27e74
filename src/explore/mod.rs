//! Searches of the state space.
//!
//! [`check`] explores breadth first, in parallel, and numbers the states exactly as TLC does on one worker. So the
//! verdict, the counts and the trace are the same for any number of workers and either engine.

mod check;
mod checkpoint;
pub mod checks;
mod circuit_engine;
mod cluster;
pub mod conformance;
mod engine;
mod eval_engine;
mod fair_steps;
pub mod fingerprint;
mod frontier;
mod graph_builder;
mod identity;
mod initial;
mod labels;
mod links;
pub mod liveness;
mod model_id;
mod numbering;
mod outcome;
mod pending;
pub mod replay;
mod search;
mod seen;
pub mod simulate;
pub mod state_graph;
mod states;
mod stop;
mod store;
mod stores;
pub mod symmetry;
mod task;
mod wave;

pub use check::check;
pub use checkpoint::Checkpoints;
pub use cluster::Hosts;
pub use model_id::ModelId;
pub use outcome::{Counts, Coverage, Ending, Outcome, Trace, TraceStep, Verdict};
pub use stop::Stop;
pub use store::{Budget, Scratch};

use crate::model::Model;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum EngineChoice {
    /// Whichever turns out faster
    #[default]
    Auto,
    /// The general evaluator
    Eval,
    /// The bit-sliced circuit, for every part of the spec that it can run
    Circuit,
}

#[derive(Clone, Default)]
pub struct Options<'a> {
    pub engine: EngineChoice,
    pub stop: Stop,
    pub budget: Budget,
    pub checkpoints: Option<Checkpoints>,
    /// Shares the search with other processes.
    pub hosts: Option<Hosts>,
    /// For checkpoints and other processes to know the model by.
    pub model_id: ModelId,
    /// Past this many distinct states, the verdict is "incomplete".
    pub max_states: Option<u64>,
    /// Fills [`Outcome::states`].
    pub keep_states: bool,
    /// Called after each wave, which is every few milliseconds.
    pub progress: Option<&'a (dyn Fn(Counts) + Sync)>,
}

/// The first `max_states` reachable states, in [`Outcome::states`]. The model's invariants are checked on the way.
pub fn reachable(model: &Model, max_states: u64, stop: &Stop) -> Outcome {
    check(model, &Options { max_states: Some(max_states), keep_states: true, stop: stop.clone(), ..Options::default() })
}
