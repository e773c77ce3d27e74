//! The command line: flags, dispatch and exit codes. Each command has a file with its `Args` and its `run`.

mod big_run;
mod check;
mod context;
mod eval;
mod examples;
mod files;
mod induct;
mod infer;
mod outputs;
mod parse;
mod prove;
mod simulate;
mod test_suite;
mod tlc;
mod trace;
mod translate;
mod watch;
mod watchdog;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

use crate::diagnostic::{Diagnostic, ErrorKind};
use crate::report::Report;
use context::{Context, Failure, Global};

/// Enough for the deepest nesting that the parsers accept.
const STACK_BYTES: usize = 64 << 20;

#[derive(Parser)]
#[command(name = "endive", version, about, arg_required_else_help = true, after_help = examples::ALL)]
struct Cli {
    #[command(flatten)]
    global: Global,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Find an inductive invariant and write its proof (the default command)
    #[command(after_help = examples::INFER)]
    Infer(infer::Args),
    /// Model-check a spec, as TLC would
    #[command(after_help = examples::CHECK)]
    Check(check::Args),
    /// Is an invariant inductive? If not, show a counterexample
    #[command(after_help = examples::INDUCT)]
    Induct(induct::Args),
    /// Check a spec's syntax, names, arities and levels
    #[command(after_help = examples::PARSE)]
    Parse(parse::Args),
    /// Write the TLAPS proof of an inductive invariant, and run tlapm on it
    #[command(after_help = examples::PROVE)]
    Prove(prove::Args),
    /// Check random behaviours of a spec
    #[command(after_help = examples::SIMULATE)]
    Simulate(simulate::Args),
    /// Check that a program's log is a behaviour of a spec
    #[command(after_help = examples::TRACE)]
    Trace(trace::Args),
    /// Translate a PlusCal algorithm to TLA+, in place
    #[command(after_help = examples::TRANSLATE)]
    Translate(translate::Args),
    /// Evaluate a constant expression, or start a REPL
    #[command(after_help = examples::EVAL)]
    Eval(eval::Args),
    /// Run with TLC's flags, messages and exit codes
    Tlc(tlc::Args),
    /// Print a shell's script for completing commands and options
    #[command(after_help = examples::COMPLETIONS)]
    Completions { shell: clap_complete::Shell },
}

impl Command {
    fn run(&self, context: &mut Context) -> Result<Report, Failure> {
        match self {
            Command::Infer(args) => infer::run(args, context),
            Command::Check(args) => check::run(args, context),
            Command::Induct(args) => induct::run(args, context),
            Command::Parse(args) => parse::run(args, context),
            Command::Prove(args) => prove::run(args, context),
            Command::Simulate(args) => simulate::run(args, context),
            Command::Trace(args) => trace::run(args, context),
            Command::Translate(args) => translate::run(args, context),
            Command::Eval(args) => eval::run(args, context),
            Command::Tlc(args) => tlc::run(args, context),
            Command::Completions { shell } => Ok(completions(*shell)),
        }
    }
}

fn completions(shell: clap_complete::Shell) -> Report {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "endive", &mut script);
    Report { text: String::from_utf8_lossy(&script).into(), ..Report::new("ok", 0) }
}

fn pool(workers: usize) -> Result<rayon::ThreadPool, Failure> {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(workers).stack_size(STACK_BYTES).build();
    pool.map_err(|error| Diagnostic::new(ErrorKind::Config, format!("cannot start the workers: {error}")).into())
}

/// `endive SPEC ...` is short for `endive infer SPEC ...`.
fn parse(words: &[OsString]) -> Result<Cli, clap::Error> {
    Cli::try_parse_from(words).or_else(|error| {
        let names_command = words.iter().skip(1).any(|word| Cli::command().find_subcommand(word).is_some());
        let is_spec = |word: &OsString| {
            word.as_encoded_bytes().starts_with(b"-")
                || context::spec_path(word.as_ref()).extension() == Some("tla".as_ref())
        };
        if names_command || !error.use_stderr() || !words.get(1).is_some_and(is_spec) {
            return Err(error);
        }
        Cli::try_parse_from([&words[..1], &["infer".into()], &words[1..]].concat())
    })
}

/// Runs the command that the arguments of the process name.
pub fn main() -> ExitCode {
    let words: Vec<OsString> = std::env::args_os().collect();
    let cli = match parse(&words) {
        Ok(cli) => cli,
        Err(error) if error.use_stderr() && words.iter().any(|word| word == "--json") => {
            let report = Report::failure(&[Diagnostic::new(ErrorKind::Config, error.to_string())], &Default::default());
            report.print(true);
            return report.exit.into();
        }
        Err(error) => error.exit(),
    };
    let mut context = Context::new(cli.global);
    crate::eval::effects::set_printer(if matches!(cli.command, Command::Tlc(_)) {
        tlc::print
    } else {
        crate::report::note
    });
    let report = pool(context.global.workers())
        .and_then(|pool| match context.global.watch {
            true => pool.install(|| watch::run(&words, &context.global)),
            false => pool.install(|| cli.command.run(&mut context)),
        })
        .unwrap_or_else(|Failure(errors)| Report::failure(&errors, &context.sources));
    watchdog::finish(&report, context.global.json)
}
