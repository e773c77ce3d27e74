//! `endive infer`

use std::path::{Path, PathBuf};

use tla_grammar::config::Config;

use super::context::{Context, Failure};
use super::files::{check_replaceable, is_replaceable, remove_generated, write_generated};
use super::outputs::ProofOutputs;
use super::prove;
use crate::diagnostic::{ErrorKind, Result};
use crate::explore::EngineChoice;
use crate::induct::Setup;
use crate::infer::{self, Checked, Findings, Grammar, Larger, Module, Outcome, Request};
use crate::model::{self, Spec};
use crate::proof::{self, Graph};
use crate::report::html::Page;
use crate::report::{self, Report};

#[derive(clap::Args)]
pub struct Args {
    /// The root module
    spec: PathBuf,
    /// Templates and predicates for the lemmas [default: mined from the spec]
    #[arg(long, value_name = "FILE")]
    grammar: Option<PathBuf>,
    /// Stop when the grammar runs out, instead of mining
    #[arg(long, requires = "grammar")]
    only_grammar: bool,
    /// Write the predicates that were searched, as a grammar to edit
    #[arg(long, value_name = "FILE")]
    emit_grammar: Option<PathBuf>,
    /// The property to prove; may be repeated [default: the grammar's, or the .cfg's invariants]
    #[arg(long, value_name = "NAME")]
    safety: Vec<String>,
    /// The type invariant [default: the definition that plainly is one, or else an inferred one]
    #[arg(long, value_name = "NAME")]
    typeok: Option<String>,
    /// The larger instance to check the invariant on [default: one more of everything]
    #[arg(long, value_name = "CFG")]
    larger: Option<PathBuf>,
    /// Where to write the invariant and its proof [default: the spec's folder]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// The same seed gives the same invariant
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    #[command(flatten)]
    outputs: ProofOutputs,
    /// Have tlapm check the proof, and try other ways for the steps that fail
    #[arg(long)]
    prove: bool,
    #[command(flatten)]
    tlapm: prove::Tlapm,
}

/// The original endive's grammars carry their own `.cfg`, which only `--config` overrides.
fn config(spec: &Spec, grammar: Option<&Grammar>, context: &mut Context) -> Result<Config, Failure> {
    let Some(text) = grammar.and_then(|grammar| grammar.config.as_ref()).filter(|_| context.global.config.is_none())
    else {
        return context.config(spec);
    };
    let mut config = model::parse_config("<the grammar's constants>", text, &mut context.sources)?;
    for constant in &context.global.constants {
        model::set_constant(&mut config, constant, &mut context.sources)?;
    }
    Ok(config)
}

pub fn run(args: &Args, context: &mut Context) -> Result<Report, Failure> {
    context.watch();
    let spec = context.spec(&args.spec)?;
    let grammar = args.grammar.as_deref().map(|path| Grammar::read(path, &mut context.sources)).transpose()?;
    let config = config(&spec, grammar.as_ref(), context)?;
    let larger = args.larger.as_deref().map(|path| spec.read_config(Some(path), &mut context.sources)).transpose()?;
    let folder = args.out.as_deref().or(spec.path().parent()).unwrap_or(Path::new(""));
    let name = Module::name_for(&spec);
    let [module_path, config_path, proof_path] =
        [".tla", ".cfg", "Proofs.tla"].map(|end| folder.join(format!("{name}{end}")));
    let hints_path = folder.join(format!("{}_Hints.txt", spec.name()));
    [&module_path, &config_path, &proof_path]
        .into_iter()
        .chain(&args.emit_grammar)
        .try_for_each(|path| check_replaceable(path))?;
    args.outputs.claim()?;
    let wants_check = args.prove || args.tlapm.tlapm.is_some();
    let prover = wants_check.then(|| args.tlapm.prover(spec.path(), folder, context)).transpose()?.flatten();
    let hints = hints_path.is_file().then(|| Grammar::read(&hints_path, &mut context.sources)).transpose()?;
    if hints.is_some() {
        report::note(&format!("Starting from the lemmas in {}.", hints_path.display()));
    }
    let request = Request {
        spec: &spec,
        config: &config,
        include: &context.global.include,
        safety: &args.safety,
        type_invariant: args.typeok.as_deref(),
        grammar: grammar.as_ref(),
        only_grammar: args.only_grammar,
        emit_grammar: args.emit_grammar.is_some(),
        hints: hints.as_ref(),
        larger: larger.as_ref(),
        larger_graph: prover.is_some(),
        setup: Setup {
            seed: args.seed,
            stop: context.stop.clone(),
            conflicts: None,
            evaluator_only: context.global.engine == EngineChoice::Eval,
        },
    };
    let (known, start) = (context.sources.clone(), context.start);
    let mut observe = |event: infer::Event| report::note(&report::infer::progress(&event, start.elapsed(), &known));
    let findings = match infer::infer(&request, &mut context.sources, &mut observe)? {
        Outcome::Fault(verdict, trace) => {
            let mut report = report::infer::fault(&verdict, trace.as_ref(), &context.sources);
            let fill = |page: &mut Page| trace.iter().for_each(|trace| page.trace(trace));
            args.outputs.write((spec.name(), "infer"), None, &context.sources, &mut report, fill);
            return Ok(report);
        }
        Outcome::Invariant(findings) => findings,
    };

    context.stop.wind_up();
    let (module, outcome) = (&findings.module, findings.checked.as_ref().ok().map(|checked| &checked.outcome));
    let assumes_constraint = outcome.map_or(!config.constraints.is_empty(), |outcome| outcome.assumes_constraint);
    let mut files = vec![
        (module_path, module.text.clone()),
        (config_path, module.config_text(&config, assumes_constraint, &context.sources)),
    ];
    if findings.is_solved() {
        remove_generated(&hints_path)?;
    } else {
        // An earlier run's finished invariant is worth more than half of one.
        files.retain(|_| !proof_path.exists());
        files.extend(is_replaceable(&hints_path).then(|| (hints_path, module.hints_text())));
    }
    files.extend(args.emit_grammar.clone().map(|path| (path, findings.grammar.clone())));
    files.iter().try_for_each(|(path, text)| write_generated(path, text))?;
    let written: Vec<&Path> = files.iter().map(|file| file.0.as_path()).collect();
    let mut report = report::infer::report(&findings, &written, context.start.elapsed(), &context.sources);
    if let Some(checked) = findings.checked.as_ref().ok().filter(|_| findings.is_solved()) {
        let job = prove::Job { spec: spec.path(), path: &proof_path, prover: prover.as_ref(), wants_check };
        match write_proof(&findings, checked, &config, &job, context, &mut report) {
            // The invariant stands without it.
            Err(error) if error.kind == ErrorKind::Unsupported && !wants_check => {
                remove_generated(&proof_path)?;
                report.errors += &(report::diagnostic::warning_text(&error, &context.sources) + "\n");
            }
            written => written?,
        }
    }
    let checked = findings.checked.as_ref().ok().map(|checked| (&checked.outcome, &checked.model));
    args.outputs
        .write((spec.name(), "infer"), checked, &context.sources, &mut report, |page| page.rounds(&findings.rounds));
    Ok(report)
}

fn write_proof(
    findings: &Findings,
    checked: &Checked,
    config: &Config,
    job: &prove::Job,
    context: &Context,
    report: &mut Report,
) -> Result<()> {
    let larger = if let Larger::Holds(_, larger) = &findings.larger { larger.as_deref() } else { None };
    let graphs: Vec<_> = [checked].into_iter().chain(larger).map(|it| Graph::of(&it.outcome, &it.model)).collect();
    let invariants = std::slice::from_ref(&findings.module.invariant);
    let request = proof::Request {
        name: &format!("{}Proofs", findings.module.name),
        spec: &checked.spec,
        config,
        model: &checked.model,
        sources: &context.sources,
        invariants,
        type_invariant: Some(&findings.module.type_invariant),
        inferred_types: &[],
        safety: if findings.safety.is_empty() { invariants } else { &findings.safety },
        graphs: &graphs,
        assumes_constraint: checked.outcome.assumes_constraint,
    };
    job.run(&request, context, report)
}
