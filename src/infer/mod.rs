//! Finds an inductive invariant: lemmas that, with the type invariant and the safety properties, every step preserves.
//!
//! | file | job |
//! |---|---|
//! | `grammar`, `mine`, `ladder` | the languages of candidate lemmas |
//! | `vocabulary`, `phrase` | candidates as data, and as text |
//! | `walk`, `novelty`, `evidence` | states that a lemma must admit |
//! | `reader`, `table` | predicates on those states, as bits |
//! | `search`, `descent`, `standings` | the best candidates against some CTIs |
//! | `slice`, `penalties` | what else counts against a candidate |
//! | `instance`, `strengthen`, `lemmas`, `refute`, `prune`, `stages` | the proof graph, grown and then cut back |
//! | `module` | the result as TLA+ |
//!
//! Nothing here is trusted: the verdict comes from parsing the written module again and checking it in a fresh solver.
//! The work is sequential and every budget counts steps, so a seed gives one result on any machine.

mod descent;
mod evidence;
mod grammar;
mod instance;
mod ladder;
mod lemmas;
mod mine;
mod module;
mod novelty;
mod penalties;
mod phrase;
mod prune;
mod reader;
mod refute;
mod run;
mod search;
mod slice;
mod stages;
mod standings;
mod strengthen;
mod table;
mod template;
#[cfg(test)]
mod tests;
mod vocabulary;
mod walk;

use std::path::PathBuf;

use ahash::AHashSet;
use tla_grammar::config::Config;

pub use grammar::Grammar;
pub use module::Module;
pub use run::infer;

use crate::diagnostic::{Diagnostic, Error};
use crate::explore::{self, Trace};
use crate::induct::{self, Setup, State, TypeInvariant, behaviour};
use crate::model::{Formula, Model, Spec};

pub struct Request<'a> {
    pub spec: &'a Spec,
    pub config: &'a Config,
    /// Where modules are looked for.
    pub include: &'a [PathBuf],
    /// Empty for the grammar's, or else the `.cfg`'s invariants.
    pub safety: &'a [String],
    pub type_invariant: Option<&'a str>,
    pub grammar: Option<&'a Grammar>,
    /// Never mine.
    pub only_grammar: bool,
    /// Fill in [`Findings::grammar`].
    pub emit_grammar: bool,
    /// An earlier run's lemmas. One that no longer fits the spec is passed over.
    pub hints: Option<&'a Grammar>,
    /// The larger instance, if it is not to be made up.
    pub larger: Option<&'a Config>,
    /// Check the written module on the larger instance too, for its proof graph.
    pub larger_graph: bool,
    pub setup: Setup,
}

/// What a run is doing.
pub enum Event<'a> {
    Explored {
        states: usize,
        exhaustive: bool,
        changes: Option<&'a str>,
    },
    Language {
        mined: bool,
        predicates: usize,
        literals: usize,
    },
    Round {
        number: usize,
        ctis: usize,
        goal: &'a str,
        action: &'a str,
        size: Size,
    },
    Added {
        name: &'a str,
        text: &'a str,
        excluded: usize,
    },
    Retracted {
        name: &'a str,
        why: &'a str,
    },

    /// Only the lemmas that prove each other are kept.
    Restarted {
        from: usize,
        to: usize,
    },
    Proved {
        lemmas: usize,
        changes: Option<&'a str>,
    },
    AssumingConstraint,
    Warning(&'a Diagnostic),
}

/// Which instance.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Size {
    Smaller,
    Given,
    Larger,
}

pub enum Outcome {
    /// A goal is false in a reachable state, or the spec cannot be run.
    Fault(explore::Verdict, Option<Trace>),
    Invariant(Box<Findings>),
}

/// The lemmas that a run ended with, whether or not they suffice.
pub struct Findings {
    pub module: Module,
    /// The check of the module's text, or why the run was stopped.
    pub checked: Result<Checked, Error>,
    pub types: TypeInvariant,
    pub safety: Vec<String>,
    pub larger: Larger,
    /// Does a lemma use a predicate from outside the grammar?
    pub mined: bool,
    pub had_grammar: bool,
    /// The last language, as a grammar file.
    pub grammar: String,
    pub rounds: Vec<Round>,
}

impl Findings {
    pub fn is_solved(&self) -> bool {
        self.checked.as_ref().is_ok_and(|checked| checked.outcome.counterexamples.is_empty())
    }
}

/// The written module, loaded again.
pub struct Checked {
    pub spec: Spec,
    pub model: Model,
    pub outcome: induct::Outcome,
}

#[derive(Clone, Debug)]
pub struct Round {
    pub goal: String,
    pub action: String,
    pub ctis: usize,
    /// Each lemma's text, with the number of CTIs that it was first to exclude.
    pub added: Vec<(String, usize)>,
}

pub enum Larger {
    /// How the instance differs, and the check of the module's text on it if that was asked for.
    Holds(String, Option<Box<Checked>>),
    /// How the instance differs, and what goes wrong.
    Fails(String, String),
    /// Why not.
    Unchecked(String),
}

/// What must hold in every reachable state of one instance.
#[derive(Clone)]
struct Goals {
    type_invariant: Formula,
    safety: Vec<Formula>,
}

/// The names that a bound variable must avoid.
struct Names {
    spec: Spec,
    /// Binding one is legal, but would confuse a reader.
    model_values: AHashSet<String>,
}

impl Names {
    fn is_defined(&self, name: &str) -> bool {
        self.spec.meaning(name.split('!').next().unwrap_or(name)).is_some()
    }

    fn is_taken(&self, name: &str) -> bool {
        self.is_defined(name) || self.model_values.contains(name)
    }
}
