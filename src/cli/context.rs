//! The flags that all commands take, and what they do with them.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use tla_grammar::config::Config;

use super::watchdog;
use crate::diagnostic::{Error, Sources};
use crate::eval::Evaluator;
use crate::explore::checks::check_constant_formulas;
use crate::explore::{EngineChoice, Stop};
use crate::model::{self, Model, Spec};
use crate::report::check::verdict_report;
use crate::report::{self, Report, diagnostic::warning_text};

#[derive(clap::Args, Clone, Debug, Default)]
#[command(next_help_heading = "Options for every command")]
pub struct Global {
    /// The model's configuration [default: SPEC.cfg]
    #[arg(long, global = true, value_name = "CFG")]
    pub config: Option<PathBuf>,
    /// Set a constant, over the .cfg, as in --constant N=5
    #[arg(long = "constant", global = true, value_name = "NAME=VALUE")]
    pub constants: Vec<String>,
    /// Look for modules in DIR too
    #[arg(short = 'I', global = true, value_name = "DIR")]
    pub include: Vec<PathBuf>,
    /// Threads to use [default: all cores]
    #[arg(long, global = true, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    pub workers: Option<u16>,
    /// Give up after this long, with the result `incomplete`
    #[arg(long, global = true, value_name = "SECONDS", value_parser = seconds)]
    pub timeout: Option<Duration>,
    /// What runs the spec
    #[arg(long, global = true, value_enum, default_value_t)]
    pub engine: EngineChoice,
    /// Print one JSON object, on errors too
    #[arg(long, global = true)]
    pub json: bool,
    /// Run again whenever the spec, its modules or its .cfg change
    #[arg(long, global = true)]
    pub watch: bool,
}

pub fn seconds(text: &str) -> Result<Duration, String> {
    let number: f64 = text.parse().map_err(|_| "expected a number of seconds".to_string())?;
    Duration::try_from_secs_f64(number).map_err(|error| error.to_string())
}

impl Global {
    pub fn workers(&self) -> usize {
        self.workers.map_or_else(|| std::thread::available_parallelism().map_or(1, usize::from), usize::from)
    }
}

/// A spec may be named without its `.tla`.
pub fn spec_path(named: &Path) -> PathBuf {
    let whole = named.with_added_extension("tla");
    if !named.is_file() && whole.is_file() { whole } else { named.into() }
}

/// The errors that ended a command.
pub struct Failure(pub Vec<Error>);

impl From<Error> for Failure {
    fn from(error: Error) -> Failure {
        Failure(vec![error])
    }
}

impl From<Vec<Error>> for Failure {
    fn from(errors: Vec<Error>) -> Failure {
        Failure(errors)
    }
}

pub struct Context {
    pub global: Global,
    pub sources: Sources,
    pub start: Instant,
    /// Heeds the timeout and signals once [`Context::watch`] has been called.
    pub stop: Stop,
    is_watched: bool,
}

impl Context {
    pub fn new(global: Global) -> Context {
        Context {
            stop: Stop::after(global.timeout),
            global,
            sources: Sources::default(),
            start: Instant::now(),
            is_watched: false,
        }
    }

    /// From now on Ctrl-C and the timeout set `stop`, and end the process if the command does not.
    pub fn watch(&mut self) {
        if !std::mem::replace(&mut self.is_watched, true) {
            watchdog::start(&self.stop, self.global.json);
        }
    }

    pub fn spec(&mut self, path: &Path) -> Result<Spec, Failure> {
        Ok(Spec::load(&spec_path(path), &self.global.include, &mut self.sources)?)
    }

    /// The `.cfg`, with the constants of the command line.
    pub fn config(&mut self, spec: &Spec) -> Result<Config, Failure> {
        let mut config = spec.read_config(self.global.config.as_deref(), &mut self.sources)?;
        for constant in &self.global.constants {
            model::set_constant(&mut config, constant, &mut self.sources)?;
        }
        Ok(config)
    }

    /// The report to end with if an `ASSUME` does not hold.
    pub fn broken_assumption(&self, model: &Model) -> Option<Report> {
        let verdict = check_constant_formulas(&model.assumptions, "assumption", &mut Evaluator::new(model)).err()?;
        Some(verdict_report(&verdict, None, &self.sources))
    }

    /// Loads a spec with its `.cfg`, prints any warnings, and starts to [`Context::watch`].
    pub fn model(&mut self, path: &Path) -> Result<(Spec, Model), Failure> {
        self.watch();
        let spec = self.spec(path)?;
        let model = Model::new(&spec, &self.config(&spec)?)?;
        model.warnings.iter().for_each(|warning| report::note(&warning_text(warning, &self.sources)));
        Ok((spec, model))
    }
}
