//! Modules and a `.cfg`, resolved into one [`Model`].
//!
//! `load` finds and parses modules, `resolve` turns them into `term`s, and `levels` checks those: that makes a [`Spec`].
//! With a `.cfg`, `constants` fixes the constants, `lower` makes the [`ir`], and `split` takes temporal formulas apart.

mod build;
mod constants;
pub mod ir;
mod levels;
mod load;
mod lower;
pub(crate) mod pluscal;
mod resolve;
mod spec;
mod split;
mod starter;
mod term;

use std::sync::Arc;

pub use constants::{literal, parse_config, set_constant};
pub use load::parse_file;
pub use lower::Lowering;
pub use spec::{Meaning, Spec};

use crate::diagnostic::{Diagnostic, ErrorKind, Result};
use crate::value::Value;
use ir::{ExprId, Ir};

/// A closed expression, and what to call it in a report.
#[derive(Clone, Debug)]
pub struct Formula {
    pub name: String,
    pub expr: ExprId,
}

/// `init /\ [][next]_v /\ fairness`
#[derive(Clone, Debug)]
pub struct Behaviour {
    pub init: ExprId,
    pub next: ExprId,
    /// The other temporal conjuncts of the `SPECIFICATION`.
    pub fairness: Vec<ExprId>,
}

/// A spec with its constants fixed, and what the `.cfg` asks about it.
#[derive(Clone, Debug, Default)]
pub struct Model {
    /// The root module's name.
    pub name: String,
    pub ir: Arc<Ir>,
    /// The constants to which the `.cfg` gives a [`literal`] value.
    pub constants: Vec<(String, Value)>,
    pub assumptions: Vec<Formula>,
    /// Absent if the `.cfg` asks only for the assumptions.
    pub behaviour: Option<Behaviour>,
    /// `INVARIANT`s, then the `[]P` parts of properties.
    pub invariants: Vec<Formula>,
    /// The parts of properties that are state predicates.
    pub initial_properties: Vec<Formula>,
    /// `[A]_v` for each `[][A]_v` part of a property.
    pub action_properties: Vec<Formula>,
    /// The other parts of properties.
    pub temporal_properties: Vec<Formula>,
    pub constraints: Vec<Formula>,
    pub action_constraints: Vec<Formula>,
    pub postconditions: Vec<Formula>,
    pub view: Option<Formula>,
    pub symmetry: Option<Formula>,
    pub alias: Option<Formula>,
    pub check_deadlock: bool,
    /// What the user should know about the model, though it can be checked.
    pub warnings: Vec<Diagnostic>,
    pub lowering: Arc<Lowering>,
}

impl Model {
    /// What the search evaluates on each state or step, from `Next` to the `VIEW`.
    pub fn step_formulas(&self) -> impl Iterator<Item = ExprId> {
        let lists = [&self.invariants, &self.constraints, &self.action_constraints, &self.action_properties];
        let formulas = lists.into_iter().flatten().chain(&self.view).map(|formula| formula.expr);
        formulas.chain(self.behaviour.iter().map(|behaviour| behaviour.next))
    }
}

/// For the jobs that make no sense on assumptions alone.
pub fn behaviour(model: &Model) -> Result<&Behaviour> {
    let missing = || Diagnostic::new(ErrorKind::Config, "the .cfg names no SPECIFICATION, and no INIT and NEXT");
    model.behaviour.as_ref().ok_or_else(missing)
}
