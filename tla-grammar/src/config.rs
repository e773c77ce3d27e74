//! TLC's configuration files.
//!
//! The reader refuses a second `INIT`, `VIEW` and the like. Whether the names exist and fit is the model's business.

use crate::Span;
use crate::ast::{Expr, Name};

/// A `.cfg` file. Lists are in the order in which they were written.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Config {
    pub constants: Vec<Constant>,
    pub init: Option<Name>,
    pub next: Option<Name>,
    pub specification: Option<Name>,
    pub view: Option<Name>,
    pub symmetry: Option<Name>,
    pub alias: Option<Name>,
    pub invariants: Vec<Name>,
    pub properties: Vec<Name>,
    pub constraints: Vec<Name>,
    pub action_constraints: Vec<Name>,
    pub postconditions: Vec<Name>,
    pub check_deadlock: Option<bool>,
    /// `_PERIODIC`
    pub periodic: Option<Name>,
    /// `_RL_REWARD`
    pub reward: Option<Name>,
    /// `_POSSIBLE`
    pub possible: Vec<Name>,
}

/// One entry under `CONSTANTS`.
#[derive(Clone, Debug, PartialEq)]
pub struct Constant {
    /// May be qualified, as in `I!Name`.
    pub name: Name,
    /// `Op(1, a) = v`
    pub arguments: Vec<Expr>,
    /// `Name = [Module] v`, `Name <- [Module] Other`
    pub module: Option<Name>,
    pub value: ConstantValue,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ConstantValue {
    /// `= e`, any expression. A model value is a name without arguments, as are `TRUE` and `FALSE`.
    Expr(Expr),
    /// `<- Name`
    Replacement(Name),
}
