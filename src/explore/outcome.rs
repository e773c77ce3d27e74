//! What a search found.

use std::sync::Arc;

use tla_grammar::Span;

use crate::diagnostic::{Error, ErrorKind};
use crate::eval::Action;
use crate::model::ir::Ir;
use crate::value::Value;

/// A formula is named as in the `.cfg`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    Ok,
    /// An `ASSUME` or a postcondition is false.
    Assumption(Error),
    /// One cannot be evaluated.
    AssumptionError(Error),
    Deadlock,
    Invariant(String),
    /// A property fails in an initial state.
    InitialProperty(String),
    ActionProperty(String),
    Liveness(String),
    /// Among them a failed `Assert`, and a search that was stopped.
    Error(Error),
    /// An invariant cannot be evaluated.
    InvariantError(Error),
}

impl Verdict {
    pub fn is_incomplete(&self) -> bool {
        matches!(self, Verdict::Error(error) if error.kind == ErrorKind::Incomplete)
    }
}

impl From<Error> for Verdict {
    fn from(error: Error) -> Verdict {
        Verdict::Error(error)
    }
}

/// A state of a [`Trace`], with one value for each variable.
#[derive(Clone, Debug)]
pub struct TraceStep {
    /// What led here. An initial state has none.
    pub action: Option<Action>,
    /// Where that action is written.
    pub span: Option<Span>,
    pub state: Vec<Value>,
    /// The `ALIAS` record, to show in place of the state.
    pub alias: Option<Value>,
}

/// How a [`Trace`] goes on after its last state.
#[derive(Clone, Debug, Default)]
pub enum Ending {
    /// The last state, or the step to it, is the fault.
    #[default]
    Finite,
    /// The behaviour stays in its last state.
    Stutters,
    /// `action` leads from the last state back to the one at index `to`.
    Loops { to: usize, action: Action },
}

/// A behaviour that shows a fault, from an initial state on.
#[derive(Clone, Debug, Default)]
pub struct Trace {
    pub variables: Vec<Arc<str>>,
    pub steps: Vec<TraceStep>,
    pub ending: Ending,
}

/// The counts of all instances of the actions of one name.
#[derive(Clone, Debug)]
pub struct Coverage {
    pub name: Arc<str>,
    pub span: Span,
    pub generated: u64,
    /// The states that it was first to reach.
    pub distinct: u64,
}

impl Coverage {
    /// One entry for each name. `counts` gives the generated and distinct states of the action at an index.
    pub(super) fn by_name(actions: &[Action], ir: &Ir, counts: impl Fn(usize) -> (u64, u64)) -> Vec<Coverage> {
        let mut coverage: Vec<Coverage> = Vec::new();
        for (index, action) in actions.iter().enumerate() {
            let place = coverage.iter().rposition(|known| known.name == action.name).unwrap_or_else(|| {
                coverage.push(Coverage {
                    name: action.name.clone(),
                    span: ir.span(action.body),
                    generated: 0,
                    distinct: 0,
                });
                coverage.len() - 1
            });
            let (generated, distinct) = counts(index);
            coverage[place].generated += generated;
            coverage[place].distinct += distinct;
        }
        coverage
    }
}

/// How far a search has come.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    pub distinct: u64,
    /// After a violation, this covers the levels that were finished.
    pub generated: u64,
    pub depth: u64,
    /// States found but not yet expanded.
    pub queued: u64,
}

/// The result of [`check`](super::check()). Only [`Verdict::Ok`] means that the search was complete and found no fault.
#[derive(Clone, Debug)]
pub struct Outcome {
    pub verdict: Verdict,
    pub counts: Counts,
    pub trace: Option<Trace>,
    /// The engine that ran last.
    pub engine: &'static str,
    pub coverage: Vec<Coverage>,
    /// Were states counted up to the model's `SYMMETRY`?
    pub used_symmetry: bool,
    /// The number of states first reached at each depth, the initial ones first.
    pub states_by_depth: Vec<u64>,
    /// What the verdict rests on, or how the search departed from the `.cfg`.
    pub notes: Vec<String>,
    /// Which engine ran what, and where the time went.
    pub explanation: Vec<String>,
    /// Every distinct state in the order found, one after another, if the options ask for them.
    pub states: Vec<Value>,
    /// The file from which an incomplete search can go on.
    pub checkpoint: Option<std::path::PathBuf>,
}

impl Outcome {
    pub fn new(verdict: Verdict) -> Outcome {
        Outcome {
            verdict,
            counts: Counts::default(),
            trace: None,
            engine: "eval",
            coverage: Vec::new(),
            used_symmetry: false,
            states_by_depth: Vec::new(),
            notes: Vec::new(),
            explanation: Vec::new(),
            states: Vec::new(),
            checkpoint: None,
        }
    }
}
