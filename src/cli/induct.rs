//! `endive induct`

use std::path::PathBuf;

use itertools::Itertools;

use super::context::{Context, Failure};
use super::outputs::ProofOutputs;
use crate::diagnostic::{Diagnostic, ErrorKind};
use crate::eval::Evaluator;
use crate::explore::EngineChoice;
use crate::explore::checks::check_constant_formulas;
use crate::induct::{self, Setup};
use crate::report::check::verdict_report;
use crate::report::{self, Report};

#[derive(clap::Args)]
pub struct Args {
    /// The root module
    spec: PathBuf,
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
    #[command(flatten)]
    outputs: ProofOutputs,
}

pub fn run(args: &Args, context: &mut Context) -> Result<Report, Failure> {
    let (spec, mut model) = context.model(&args.spec)?;
    args.outputs.claim()?;
    if let Err(verdict) = check_constant_formulas(&model.assumptions, "assumption", &mut Evaluator::new(&model)) {
        return Ok(verdict_report(&verdict, None, &context.sources));
    }
    let invariants: Vec<_> = match &args.invariant[..] {
        [] => model.invariants.clone(),
        names => names.iter().map(|name| induct::state_predicate(&mut model, name)).try_collect()?,
    };
    if invariants.is_empty() {
        let error = Diagnostic::new(ErrorKind::Config, "there is no invariant to check");
        return Err(error.help("name one with --invariant, or as an INVARIANT in the .cfg").into());
    }
    let types = induct::type_invariant(&spec, &mut model, args.typeok.as_deref(), &mut context.sources, &context.stop)?;
    let lemmas = induct::conjuncts(&model.ir, &invariants, &types.formula);
    let evaluator_only = context.global.engine == EngineChoice::Eval;
    let setup = Setup { seed: args.seed, stop: context.stop.clone(), conflicts: None, evaluator_only };
    let outcome = induct::check(&model, &types.formula, &lemmas, &setup)?;

    let is_included = invariants.iter().any(|invariant| induct::includes(&model.ir, invariant, &types.formula));
    let names = (!is_included).then_some(&types.formula).into_iter().chain(&invariants).map(|formula| &formula.name);
    let subject = names.format(" /\\ ").to_string();
    let mut report = report::induct::report(&subject, &outcome, &model.ir.variables, &context.sources);
    report::induct::add_types(&mut report, &types);
    report::induct::add_proof_graph(&mut report, &outcome, args.support);
    args.outputs.write((&model.name, "induct"), Some((&outcome, &model)), &context.sources, &mut report, |_| {});
    Ok(report)
}
