//! How a search is to run.

use std::path::PathBuf;
use std::time::Duration;

use super::model_id::ModelId;
use super::outcome::Counts;
use super::stop::Stop;
use super::store::Budget;

/// How [`check`](super::check()) is to run. The default searches every state, on this machine, without checkpoints.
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
    /// Fills [`Outcome::states`](super::Outcome::states).
    pub keep_states: bool,
    /// Called after each wave, which is every few milliseconds.
    pub progress: Option<&'a (dyn Fn(Counts) + Sync)>,
}

/// What expands the states. The verdict, the counts and the trace do not depend on it.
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

/// Where and when a search is saved, and whether it starts from a saved one.
#[derive(Clone, Debug)]
pub struct Checkpoints {
    pub folder: PathBuf,
    /// How the names of the files start.
    pub name: String,
    pub save: bool,
    pub period: Option<Duration>,
    pub resume: bool,
    /// Gets a line for the user when something happens that does not end the run.
    pub notify: fn(&str),
}

/// The processes of a run, and which of them this is.
#[derive(Clone, Debug)]
pub struct Hosts {
    /// Each as `host:port`.
    pub addresses: Vec<String>,
    pub process: usize,
}
