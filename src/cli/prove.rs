//! `endive prove`, and the part of `endive infer` that writes and checks the proof.

use std::path::{Path, PathBuf};

use itertools::Itertools;
use tla_grammar::config::Config;

use super::context::{Context, Failure};
use super::files::{check_replaceable, is_replaceable, write_generated};
use super::induct::{Checked, Subject};
use crate::diagnostic::Result;
use crate::induct::instances::Resizer;
use crate::induct::{self, Setup, TypeInvariant};
use crate::model::{Model, Spec};
use crate::proof::{self, Graph, Prover, Request};
use crate::report::{self, Report};

/// The SAT solver's budget for one step on the larger instance, whose support only feeds retries.
const LARGER_CONFLICTS: u32 = 20_000;

#[derive(clap::Args)]
pub struct Args {
    /// The root module
    spec: PathBuf,
    #[command(flatten)]
    subject: Subject,
    /// Where to write the proof [default: the spec's folder]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    #[command(flatten)]
    tlapm: Tlapm,
}

#[derive(clap::Args)]
pub struct Tlapm {
    /// The TLAPS proof manager [default: tlapm on PATH]
    #[arg(long, value_name = "PROGRAM")]
    pub tlapm: Option<PathBuf>,
    /// Multiply tlapm's time limits, as on a slow or busy machine
    #[arg(long, value_name = "FACTOR", default_value_t = 1.0, value_parser = factor)]
    stretch: f64,
}

fn factor(text: &str) -> Result<f64, String> {
    let factor = text.parse().ok().filter(|factor| (0.01..=1000.0).contains(factor));
    factor.ok_or_else(|| "expected a number from 0.01 to 1000".into())
}

impl Tlapm {
    /// The prover for a proof about `spec` that goes to the folder `out`, if tlapm is there.
    pub fn prover(&self, spec: &Path, out: &Path, context: &Context) -> Result<Option<Prover>> {
        let Some(command) = Prover::find(self.tlapm.as_deref())? else { return Ok(None) };
        let include = [out.to_path_buf()].into_iter().chain(folders(spec, context)).unique().collect();
        let (threads, stop) = (context.global.workers(), context.stop.clone());
        Ok(Some(Prover { command, include, stretch: self.stretch, threads, stop }))
    }
}

/// Where the modules that `spec` uses may be.
fn folders(spec: &Path, context: &Context) -> Vec<PathBuf> {
    spec.parent().map(Path::to_path_buf).into_iter().chain(context.global.include.iter().cloned()).collect()
}

/// Where a proof goes, and what checks it.
pub struct Job<'a> {
    /// The file of the user's spec.
    pub spec: &'a Path,
    pub path: &'a Path,
    pub prover: Option<&'a Prover>,
    /// So that the lack of a prover is worth a word.
    pub wants_check: bool,
}

impl Job<'_> {
    /// Writes the proof, has it checked, and adds the outcome to `report`.
    pub fn run(&self, request: &Request, context: &Context, report: &mut Report) -> Result<()> {
        let mut show = |progress| report::note(&report::proof::progress_line(&progress));
        let proof = proof::prove(request, self.prover, &mut show)?;
        context.stop.wind_up();
        write_generated(self.path, &proof.text)?;
        let companions =
            proof.companions.iter().map(|(name, text)| (self.path.with_file_name(format!("{name}.tla")), text));
        for (path, text) in companions.filter(|(path, _)| is_replaceable(path)) {
            write_generated(&path, text)?;
        }
        let mut include = folders(self.spec, context);
        include.retain(|folder| Some(&**folder) != self.path.parent());
        report::proof::add(report, &proof, self.path, &include);
        if self.wants_check && self.prover.is_none() {
            report.line("There is no tlapm on PATH. Install TLAPS, or name the program with --tlapm.");
        }
        Ok(())
    }
}

pub fn run(args: &Args, context: &mut Context) -> Result<Report, Failure> {
    let (spec, mut model) = context.model(&args.spec)?;
    let config = context.config(&spec)?;
    let name = format!("{}_IndProofs", spec.name().strip_suffix("_Ind").unwrap_or(spec.name()));
    let folder = args.out.as_deref().or(spec.path().parent()).unwrap_or(Path::new(""));
    let path = folder.join(format!("{name}.tla"));
    check_replaceable(&path)?;
    let prover = args.tlapm.prover(spec.path(), folder, context)?;
    if let Some(report) = context.broken_assumption(&model) {
        return Ok(report);
    }
    let Checked { types, invariants, outcome, mut report } =
        super::induct::check(&args.subject, &spec, &mut model, context)?;
    let invariants = &invariants.into_iter().map(|invariant| invariant.name).collect_vec();
    if !outcome.counterexamples.is_empty() {
        report.line("\nSo there is no proof to write. `endive infer` looks for the missing lemmas.");
        return Ok(report);
    }

    let mut graphs = vec![Graph::of(&outcome, &model)];
    if prover.is_some() {
        graphs.extend(larger_graph(&spec, &config, &model, invariants, &types, context));
    }
    let implied = outcome.consequences.iter().filter(|(name, follows)| *follows && spec.definition(name).is_some());
    let implied = implied.map(|(name, _)| name).filter(|&name| types.declared.as_ref() != Some(name));
    let safety = invariants.iter().chain(implied).unique().cloned().collect_vec();
    let request = Request {
        name: &name,
        spec: &spec,
        config: &config,
        model: &model,
        sources: &context.sources,
        invariants,
        type_invariant: types.declared.as_deref(),
        inferred_types: &types.inferred,
        safety: &safety,
        graphs: &graphs,
        assumes_constraint: outcome.assumes_constraint,
    };
    Job { spec: spec.path(), path: &path, prover: prover.as_ref(), wants_check: true }.run(
        &request,
        context,
        &mut report,
    )?;
    Ok(report)
}

/// The proof graph on a larger instance, if there is one within reach.
fn larger_graph(
    spec: &Spec,
    config: &Config,
    model: &Model,
    invariants: &[String],
    types: &TypeInvariant,
    context: &mut Context,
) -> Option<Graph> {
    let mut larger = Resizer::new(spec, config, model).larger(&mut context.sources)?;
    let types = types.in_instance(&mut larger.model, &mut context.sources).ok()?;
    let setup = Setup { conflicts: Some(LARGER_CONFLICTS), stop: context.stop.clone(), ..Setup::default() };
    let invariants: Vec<_> = invariants.iter().map(|name| larger.model.definition(name)).try_collect().ok()?;
    let lemmas = induct::conjuncts(&larger.model.ir, &invariants, &types);
    let outcome = induct::check(&larger.model, &types, &lemmas, &setup).ok()?;
    if !outcome.counterexamples.is_empty() {
        let changes = larger.changes.join(", ");
        report::note(&format!("The invariant is not inductive with {changes}, so some step must fail."));
    }
    Some(Graph::of(&outcome, &larger.model))
}
