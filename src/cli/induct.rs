//! `endive induct`

use std::path::PathBuf;

use itertools::Itertools;

use super::context::{Context, Failure};
use super::outputs::ProofOutputs;
use crate::diagnostic::{Diagnostic, ErrorKind};
use crate::explore::EngineChoice;
use crate::induct::instances::Resizer;
use crate::induct::{self, Outcome, Setup, TypeInvariant, Verdict};
use crate::model::{Formula, Model, Spec};
use crate::report::{self, Report};

#[derive(clap::Args)]
pub struct Args {
    /// The root module
    spec: PathBuf,
    #[command(flatten)]
    subject: Subject,
    /// Check again with one more of everything
    #[arg(long)]
    grow: bool,
    /// Check again on this instance
    #[arg(long, value_name = "CFG", conflicts_with = "grow")]
    larger: Option<PathBuf>,
    #[command(flatten)]
    outputs: ProofOutputs,
}

/// Which invariant to check.
#[derive(clap::Args)]
pub(super) struct Subject {
    /// The definition to check; give several for their conjunction [default: the .cfg's invariants]
    #[arg(long, value_name = "NAME")]
    invariant: Vec<String>,
    /// The type invariant [default: the definition that plainly is one, or else an inferred one]
    #[arg(long, value_name = "NAME")]
    typeok: Option<String>,
    /// Show which conjuncts each step relies on
    #[arg(long)]
    support: bool,
    /// Picks among the counterexamples
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
}

/// An invariant, and what became of it.
pub(super) struct Checked {
    pub types: TypeInvariant,
    pub invariants: Vec<Formula>,
    pub outcome: Outcome,
    pub report: Report,
}

pub fn run(args: &Args, context: &mut Context) -> Result<Report, Failure> {
    let (spec, mut model) = context.model(&args.spec)?;
    args.outputs.claim()?;
    if let Some(report) = context.broken_assumption(&model) {
        return Ok(report);
    }
    let Checked { types, invariants, outcome, mut report } = check(&args.subject, &spec, &mut model, context)?;
    if args.grow || args.larger.is_some() {
        let config = context.config(&spec)?;
        let (mut larger, changes) = match &args.larger {
            Some(path) => {
                let config = spec.read_config(Some(path), &mut context.sources)?;
                (Model::new(&spec, &config)?, path.display().to_string())
            }
            None => {
                let instance = Resizer::new(&spec, &config, &model).larger(&mut context.sources).ok_or_else(|| {
                    Diagnostic::new(ErrorKind::Config, "no constant can be made larger without breaking an ASSUME")
                        .help("give the larger instance as a .cfg, with --larger")
                })?;
                (instance.model, instance.changes.join(", "))
            }
        };
        if outcome.verdict == Verdict::Stuck {
            report.field("larger_instance", "unchecked");
        } else {
            let types = types.in_instance(&mut larger, &mut context.sources)?;
            let invariants: Vec<_> = invariants.iter().map(|formula| larger.definition(&formula.name)).try_collect()?;
            let lemmas = induct::conjuncts(&larger.ir, &invariants, &types);
            let outcome =
                induct::check_again(&larger, &types, &lemmas, &setup(&args.subject, context), Some(&outcome))?;
            report::induct::add_larger(&mut report, &changes, &outcome, &larger.ir.variables, &context.sources);
        }
    }
    args.outputs.write((&model.name, "induct"), Some((&outcome, &model)), &context.sources, &mut report, |_| {});
    Ok(report)
}

fn setup(subject: &Subject, context: &Context) -> Setup {
    let evaluator_only = context.global.engine == EngineChoice::Eval;
    Setup { seed: subject.seed, stop: context.stop.clone(), conflicts: None, evaluator_only }
}

pub(super) fn check(
    subject: &Subject,
    spec: &Spec,
    model: &mut Model,
    context: &mut Context,
) -> Result<Checked, Failure> {
    let invariants: Vec<_> = match &subject.invariant[..] {
        [] => model.invariants.clone(),
        names => names.iter().map(|name| induct::state_predicate(model, name)).try_collect()?,
    };
    if invariants.is_empty() {
        let error = Diagnostic::new(ErrorKind::Config, "there is no invariant to check");
        return Err(error.help("name one with --invariant, or as an INVARIANT in the .cfg").into());
    }
    let types = induct::type_invariant(spec, model, subject.typeok.as_deref(), &mut context.sources, &context.stop)?;
    let lemmas = induct::conjuncts(&model.ir, &invariants, &types.formula);
    let outcome = induct::check(model, &types.formula, &lemmas, &setup(subject, context))?;

    let is_included = invariants.iter().any(|invariant| induct::includes(&model.ir, invariant, &types.formula));
    let names = (!is_included).then_some(&types.formula).into_iter().chain(&invariants).map(|formula| &formula.name);
    let names = names.collect_vec();
    let mut report =
        report::induct::report(&names.iter().join(" /\\ "), &outcome, &model.ir.variables, &context.sources);
    report::induct::add_consequences(&mut report, &outcome, &names);
    report::induct::add_proof_graph(&mut report, &outcome, subject.support);
    report::induct::add_types(&mut report, &types);
    Ok(Checked { types, invariants, outcome, report })
}
