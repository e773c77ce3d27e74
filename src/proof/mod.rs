//! TLAPS proofs: from an invariant that is inductive on one instance to a theorem about every instance.
//!
//! The module that is written has one lemma for each conjunct under each action. Each assumes only its support in the
//! proof graph, and opens only the definitions that it mentions. With tlapm at hand, a step that fails is tried in other
//! ways, and assumptions that no step needs are dropped.
//!
//! Invariant: [`Status::Proved`] means that one run of tlapm accepted every step of exactly the text in [`Proof`].

mod facts;
mod layout;
mod lean;
mod library;
mod majorities;
mod module;
mod outline;
mod reach;
mod scope;
mod search;
mod split;
mod steps;
mod support;
mod tlapm;

use std::collections::BTreeSet;
use std::path::PathBuf;

use itertools::Itertools;
use tla_grammar::ast::Expr;
use tla_grammar::config::{Config, ConstantValue};

pub use support::Graph;
pub use tlapm::Prover;

use crate::diagnostic::{Diagnostic, ErrorKind, Result, Sources};
use crate::eval::Evaluator;
use crate::model::{Model, Spec};
use facts::{Catalogue, Fact, with_needs};
use module::{Document, Writer};
use outline::Outline;
use scope::Scope;
use steps::{Goal, Planner, Step, Tactic};
use support::Support;

/// What to prove.
pub struct Request<'a> {
    /// The name of the proof module.
    pub name: &'a str,
    /// Its root module defines the invariant.
    pub spec: &'a Spec,
    pub config: &'a Config,
    pub model: &'a Model,
    pub sources: &'a Sources,
    /// Their conjunction, with the types, is inductive. Never empty.
    pub invariants: &'a [String],
    pub type_invariant: Option<&'a str>,
    /// Conjuncts such as `x \in S` for what the type invariant leaves out.
    pub inferred_types: &'a [String],
    /// What the invariant implies, and the theorem states. Never empty.
    pub safety: &'a [String],
    /// Those of the instance and of any larger ones, smallest first.
    pub graphs: &'a [Graph],
    pub assumes_constraint: bool,
}

/// What tlapm made of a lemma or a proof.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Proved,
    /// tlapm ran and did not accept it, which does not make it false.
    Failed,
    Unchecked,
}

#[derive(Clone, Debug)]
pub struct Lemma {
    pub name: String,
    pub line: usize,
    pub status: Status,
}

/// A TLAPS module, and how far it was checked.
#[derive(Clone, Debug)]
pub struct Proof {
    pub text: String,
    /// Standard modules that tlapm lacks, as names and texts. They belong beside the proof.
    pub companions: Vec<(&'static str, &'static str)>,
    /// The files that must come before the proof on tlapm's command line.
    pub preceding: Vec<PathBuf>,
    pub theorem: String,
    /// What the module assumes beyond the spec.
    pub assumptions: Vec<String>,
    /// How the checked model differs from the theorem.
    pub overrides: Vec<String>,
    pub lemmas: Vec<Lemma>,
    pub status: Status,
    /// Why tlapm refused the module, if it did.
    pub complaints: Vec<String>,
    /// Why tlapm was stopped, if it was. The text is then the best so far, and unchecked.
    pub interruption: Option<String>,
}

/// What tlapm is being asked.
#[derive(Clone, Debug)]
pub enum Progress {
    Trying { round: usize, steps: Vec<String> },
    Minimising { steps: usize },
    Checking { steps: usize },
}

/// A proof with a tactic chosen for each step.
struct Draft<'a> {
    name: String,
    parent: String,
    scope: Scope<'a>,
    outline: Outline<'a>,
    facts: Vec<Fact>,
    support: Support<'a>,
    steps: Vec<Step>,
    chosen: Vec<Tactic>,
    remarks: Vec<String>,
    preceding: Vec<PathBuf>,
    companions: Vec<(&'static str, &'static str)>,
}

/// Writes the proof and, if there is a `prover`, has it checked.
pub fn prove(request: &Request, prover: Option<&Prover>, progress: &mut dyn FnMut(Progress)) -> Result<Proof> {
    let mut sources = request.sources.clone();
    let parse = |text: &String| tla_grammar::parse_expression(text, sources.add("<inferred types>", text));
    let types: Result<Vec<_>, _> = request.inferred_types.iter().map(parse).collect();
    let types = types.map_err(|error| Diagnostic::syntax(ErrorKind::Spec, error))?;
    let mut draft = Draft::new(request, &sources, &types)?;
    let overrides = overrides(request, &draft);
    if !overrides.is_empty() {
        draft
            .remarks
            .push(format!("The theorem is about the spec as written. The checked model had {}.", overrides.join(", ")));
    }
    let verdicts = prover.map(|prover| search::Search::run(&mut draft, prover, progress)).transpose()?;
    let interruption = prover.and_then(|prover| prover.stop.check().err()).map(|error| error.message);
    let verdicts = verdicts.filter(|_| interruption.is_none());
    if verdicts.is_none() {
        for fact in &mut draft.facts {
            fact.derivation.take_if(|derivation| !derivation.is_routine);
        }
    }
    let document = draft.document();
    let judge = |is_accepted: &dyn Fn(&tlapm::Verdicts) -> bool| match &verdicts {
        Some(verdicts) if is_accepted(verdicts) => Status::Proved,
        Some(_) => Status::Failed,
        None => Status::Unchecked,
    };
    let lemmas = document.lemmas.iter().map(|(name, lines)| Lemma {
        name: name.clone(),
        line: *lines.start(),
        status: judge(&|verdicts| verdicts.proves(lines)),
    });
    let lemmas = lemmas.collect_vec();
    let status = judge(&|verdicts| verdicts.succeeded && lemmas.iter().all(|lemma| lemma.status == Status::Proved));
    let proposed = draft.facts_in_use().into_iter().map(|fact| &draft.facts[fact]).filter(|fact| fact.is_proposed());
    Ok(Proof {
        assumptions: proposed.map(|fact| fact.formula.split_whitespace().join(" ")).collect(),
        theorem: draft.writer().theorem(),
        text: document.text,
        companions: draft.companions,
        preceding: draft.preceding,
        overrides,
        lemmas,
        status,
        interruption,
        complaints: verdicts
            .filter(|verdicts| !verdicts.is_complete())
            .map(|verdicts| verdicts.complaints)
            .unwrap_or_default(),
    })
}

impl<'a> Draft<'a> {
    fn new(request: &Request<'a>, sources: &'a Sources, inferred_types: &'a [Expr]) -> Result<Draft<'a>> {
        let (mut model, mut scratch) = (request.model.clone(), sources.clone());
        let mut evaluate = |text: &str| {
            let expr = model.lower_text(text, &[], &mut scratch).ok()?;
            Evaluator::new(&model).constant(expr, &Vec::new()).and_then(|value| value.settled()).ok()
        };
        let mut scope = Scope::new(request.spec, sources);
        let catalogue = Catalogue::new(&mut scope, &mut evaluate);
        let outline = Outline::new(catalogue.scope, request, inferred_types)?;
        let facts = catalogue.finish(&outline);
        let goals = steps::goals(&mut scope, &outline);
        let (planner, support) =
            (Planner { scope: &scope, outline: &outline, facts: &facts }, Support::new(request.graphs, &outline));
        let first = |goal: Goal| planner.tactics(goal, &support).next().unwrap_or_default();
        let steps = goals.into_iter().map(|(name, goal)| Step { name, goal, first: first(goal) }).collect_vec();
        let companions = scope.standard_modules.iter().filter_map(|name| library::missing_module(name));
        Ok(Draft {
            name: request.name.to_string(),
            parent: request.spec.name().to_string(),
            chosen: steps.iter().map(|step| step.first.clone()).collect(),
            remarks: vec![format!(
                "A TLAPS proof by induction on {}. Each conjunct has a lemma for each action, which assumes only the other \
                 conjuncts that it needs.",
                outline.invariant
            )],
            companions: companions.collect(),
            preceding: library::files_to_name(request.spec, sources),
            scope,
            outline,
            facts,
            support,
            steps,
        })
    }

    fn writer(&self) -> Writer<'_, 'a> {
        let planner = Planner { scope: &self.scope, outline: &self.outline, facts: &self.facts };
        Writer { planner, name: &self.name, parent: &self.parent, steps: &self.steps, remarks: &self.remarks }
    }

    fn document(&self) -> Document {
        self.writer().document(&self.steps.iter().zip(&self.chosen).collect_vec(), &BTreeSet::new(), true)
    }

    fn facts_in_use(&self) -> BTreeSet<usize> {
        with_needs(&self.facts, self.chosen.iter().flat_map(|tactic| &tactic.facts).copied())
    }
}

/// The entries of the `.cfg` that replace a definition which the proof mentions, such as `Nat <- SmallNat`.
fn overrides(request: &Request, draft: &Draft) -> Vec<String> {
    let outline = &draft.outline;
    let parts = || outline.conjuncts.iter().chain(&outline.actions).chain(&outline.safety).chain([&outline.init]);
    let replaced = request.config.constants.iter().filter(|entry| {
        let name = &entry.name.text;
        let is_definition = draft.scope.definition(name).is_some() || !draft.scope.declares(name);
        is_definition && parts().any(|part| part.reach.names.contains(name))
    });
    let describe = |entry: &tla_grammar::config::Constant| match &entry.value {
        ConstantValue::Replacement(other) => format!("{} <- {}", entry.name.text, other.text),
        ConstantValue::Expr(value) => {
            format!("{} = {}", entry.name.text, request.sources.text(value.span).split_whitespace().join(" "))
        }
    };
    replaced.map(describe).collect()
}
