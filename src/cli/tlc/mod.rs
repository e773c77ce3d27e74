//! `endive tlc`: the same checks as `check` and `simulate`, behind TLC's flags, messages and exit codes.

mod flags;

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock};

use super::context::{Context, Failure};
use super::files::cannot_write;
use super::outputs::searched_graph;
use crate::diagnostic::{Diagnostic, Error, ErrorKind, Result, Sources};
use crate::explore::simulate::{self, simulate};
use crate::explore::{self, Counts, Outcome, Trace, Verdict};
use crate::model::{Formula, Model};
use crate::report::check::verdict_report;
use crate::report::tlc::{Messages, Places, dump};
use crate::report::{Report, export};
use flags::{Dump, Flags, TraceFormat};

const BAD_FLAGS: u8 = 1;
const ASSUMPTION: u8 = 10;
/// TLC's code for all that has none of its own, such as a `.cfg` that does not parse.
const OTHER_ERROR: u8 = 255;

const PROGRESS_SECONDS: u64 = 10;
const DEFAULT_DEPTH: i64 = 100;
/// What `-depth -1` stands for.
const MAX_DEPTH: i64 = 10_000_000;
/// More than a simulation ever gets through.
const ENDLESS: u64 = 1 << 61;

static USER_FILE: OnceLock<Mutex<File>> = OnceLock::new();

#[derive(clap::Args)]
#[command(disable_help_flag = true, override_help = flags::HELP)]
pub struct Args {
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    words: Vec<String>,
}

struct Run<'a> {
    flags: &'a Flags,
    messages: &'a Messages,
    context: &'a mut Context,
}

/// The messages are printed as they arise, so the report holds only the exit code.
pub fn run(args: &Args, context: &mut Context) -> Result<Report, Failure> {
    let flags = Flags::parse(&args.words).and_then(|flags| match flags.spec {
        _ if context.global.json => Err("--json is not supported: use `endive check --json`".into()),
        None if !flags.help => Err("no spec is given".into()),
        _ => Ok(flags),
    });
    let exit = match &flags {
        Ok(flags @ Flags { spec: Some(spec), help: false, .. }) => {
            let messages = &Messages::new(flags.tool, !flags.no_warnings, flags.suppressed.clone());
            context.global.workers = flags.workers.or(context.global.workers);
            let pool = super::pool(context.global.workers())?;
            let exit = pool.install(|| Run { flags, messages, context }.all(spec));
            messages.finished();
            exit
        }
        Ok(_) => return Ok(Report { text: format!("{}\n", flags::HELP), ..Report::new("ok", 0) }),
        Err(problem) => {
            Messages::new(args.words.iter().any(|word| word == "-tool"), true, Vec::new()).bad_flags(problem);
            BAD_FLAGS
        }
    };
    Ok(Report::new(if exit == 0 { "ok" } else { "error" }, exit))
}

/// Where the lines of `Print` go.
pub fn print(line: &str) {
    _ = match USER_FILE.get().and_then(|file| file.lock().ok()) {
        Some(mut file) => writeln!(file, "{line}"),
        None => writeln!(io::stdout(), "{line}"),
    };
}

impl Run<'_> {
    fn places(&self) -> Places<'_> {
        Places(&self.context.sources)
    }

    fn all(&mut self, spec: &Path) -> u8 {
        let seed = self.flags.seed.unwrap_or_else(rand::random);
        self.messages.banner(self.flags.simulate.then_some(seed), self.context.global.workers());
        let mut model = match self.load(spec) {
            Ok(model) => model,
            Err(exit) => return exit,
        };
        let mut first_exit = 0;
        loop {
            let outcome = if self.flags.simulate { self.simulate(&model, seed) } else { self.search(&model) };
            let exit = self.verdict(&model, &outcome, first_exit == 0);
            if first_exit == 0 {
                first_exit = exit;
            }
            if !(self.flags.keep_going && drop_violated(&mut model, &outcome.verdict)) {
                let exit = self.summary(&model, &outcome, seed, first_exit == 0);
                return if first_exit == 0 { exit } else { first_exit };
            }
        }
    }

    fn load(&mut self, path: &Path) -> Result<Model, u8> {
        let (flags, messages) = (self.flags, self.messages);
        self.context.global.include.extend(flags.include.iter().cloned());
        self.context.global.config = flags.config.clone().or(self.context.global.config.take());
        self.context.watch();
        let spec = self.context.spec(path);
        let errors = spec.as_ref().err().map_or(&[][..], |failure| &failure.0);
        messages.parsed(errors, self.places());
        messages.starting();
        let spec = spec.map_err(|Failure(errors)| {
            messages.parsing_failed();
            Report::failure(&errors, &self.context.sources).exit
        })?;
        let config = self.context.config(&spec).map_err(|Failure(errors)| {
            errors.into_iter().for_each(|error| _ = self.fail(error));
            OTHER_ERROR
        })?;
        let model = Model::new(&spec, &config).and_then(|model| self.adjust(model));
        let model = model.map_err(|error| self.fail(error))?;
        model.warnings.iter().for_each(|warning| messages.warning(warning, self.places()));
        if flags.wants_binary_trace {
            messages.note(flags::NO_BINARY_TRACE);
        }
        Ok(model)
    }

    fn adjust(&mut self, mut model: Model) -> Result<Model> {
        model.check_deadlock &= !self.flags.ignore_deadlock;
        for text in &self.flags.invariants {
            let expr = model.lower_text(text, &[], &mut self.context.sources)?;
            if model.ir.level(expr) > crate::model::ir::Level::State {
                return Err(Diagnostic::new(ErrorKind::Config, format!("-inv takes a state predicate, not `{text}`")));
            }
            model.invariants.push(Formula { name: text.clone(), expr });
        }
        if let Some(path) = &self.flags.user_file {
            _ = USER_FILE.set(Mutex::new(create(path, &self.context.sources)?));
        }
        Ok(model)
    }

    fn fail(&self, error: Error) -> u8 {
        self.messages.error(&error, self.places());
        Report::failure(&[error], &self.context.sources).exit
    }

    /// Tells, every so often, whether it is time to show progress.
    fn ticker(&self) -> impl Fn() -> bool + Sync {
        let (start, ticks) = (self.context.start, AtomicU64::new(0));
        move || {
            let now = start.elapsed().as_secs() / PROGRESS_SECONDS;
            ticks.fetch_max(now, Relaxed) < now
        }
    }

    fn search(&self, model: &Model) -> Outcome {
        let (messages, is_due) = (self.messages, self.ticker());
        // Holds the number of initial states until it has been announced.
        let initial = AtomicU64::new(0);
        let announce =
            || Some(initial.swap(0, Relaxed)).filter(|&count| count > 0).map(|count| messages.initial(count));
        let show = |counts: Counts| {
            if counts.depth <= 1 {
                initial.store(counts.distinct, Relaxed);
            } else {
                announce();
            }
            if is_due() {
                messages.progress(counts);
            }
        };
        model.behaviour.iter().for_each(|_| messages.computing_initial_states());
        let (engine, stop) = (self.context.global.engine, self.context.stop.clone());
        let outcome =
            explore::check(model, &explore::Options { engine, stop, progress: Some(&show), ..Default::default() });
        announce();
        outcome
    }

    fn simulate(&self, model: &Model, seed: i64) -> Outcome {
        let (flags, messages, is_due) = (self.flags, self.messages, self.ticker());
        let show = |behaviours, steps| _ = is_due().then(|| messages.simulation_progress(behaviours, steps));
        let workers = u64::from(flags.workers.unwrap_or(1));
        let options = simulate::Options {
            seed: seed as u64,
            behaviours: flags.behaviours.map_or(ENDLESS, |each| each.saturating_mul(workers).min(ENDLESS)),
            depth: flags
                .depth
                .map_or(DEFAULT_DEPTH, |depth| if depth < 0 { MAX_DEPTH } else { depth.clamp(1, MAX_DEPTH) })
                as usize,
            stop: self.context.stop.clone(),
            progress: Some(&show),
        };
        let simulation = simulate(model, &options);
        messages.simulation_progress(simulation.behaviours, simulation.steps);
        let counts = Counts { generated: simulation.behaviours + simulation.steps, ..Counts::default() };
        Outcome { counts, trace: simulation.trace, coverage: simulation.coverage, ..Outcome::new(simulation.verdict) }
    }

    /// Shows a fault with its trace, and gives its exit code.
    fn verdict(&self, model: &Model, outcome: &Outcome, is_first: bool) -> u8 {
        let (verdict, trace) = (&outcome.verdict, outcome.trace.as_ref());
        self.messages.fault(verdict, trace, model, self.flags.difftrace, self.places());
        for (format, path) in &self.flags.traces {
            if let Some(trace) = trace.filter(|_| is_first) {
                _ = self.write_trace(*format, path, trace, model).map_err(|error| self.fail(error));
            }
        }
        match verdict {
            Verdict::AssumptionError(_) => ASSUMPTION,
            _ => verdict_report(verdict, trace, &self.context.sources).exit,
        }
    }

    fn write_trace(&self, format: TraceFormat, path: &Path, trace: &Trace, model: &Model) -> Result<()> {
        let places = self.places();
        let text = match format {
            TraceFormat::Json => dump::trace_json(trace, model, places)?,
            TraceFormat::Tla => dump::trace_module(path, trace, model, places)?,
            TraceFormat::Dot => return self.write(path, |out| export::trace_dot(out, trace, &model.name)),
        };
        self.write(path, |out| writeln!(out, "{text}"))?;
        print(&format!("\"CounterExample written: {}\"", path.display()));
        Ok(())
    }

    fn write(&self, path: &Path, content: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
        let mut out = BufWriter::new(create(path, &self.context.sources)?);
        content(&mut out).and_then(|()| out.flush()).map_err(|error| cannot_write(path, error))
    }

    /// The end of the last search. Gives an exit code if the states cannot be written.
    fn summary(&self, model: &Model, outcome: &Outcome, seed: i64, passed: bool) -> u8 {
        let messages = self.messages;
        let dumped = self.flags.dump.iter().filter(|_| outcome.counts.distinct > 0).try_for_each(|(format, path)| {
            let graph = searched_graph(model, outcome, &self.context.stop)?;
            self.write(path, |out| match *format {
                Dump::States => dump::states(out, &graph),
                Dump::Dot { labels, colours } => dump::graph(out, &graph, labels, colours),
            })
        });
        let exit = dumped.map_or_else(|error| self.fail(error), |()| 0);
        outcome.notes.iter().for_each(|note| messages.note(note));
        if passed && exit == 0 {
            messages.success((!self.flags.simulate).then_some(outcome.counts.distinct));
        }
        if self.flags.coverage {
            messages.coverage(outcome, model, self.places());
        }
        if self.flags.simulate {
            messages.simulation_totals(outcome.counts.generated, seed);
        } else {
            messages.totals(outcome.counts);
        }
        exit
    }
}

/// As with TLC, a file that a flag names is replaced, but never one that this run has read.
fn create(path: &Path, sources: &Sources) -> Result<File> {
    let real = path.canonicalize().ok();
    if real.is_some() && sources.iter().any(|source| source.path.canonicalize().ok() == real) {
        return Err(cannot_write(path, "it is part of the model"));
    }
    path.parent()
        .map_or(Ok(()), std::fs::create_dir_all)
        .and_then(|()| File::create(path))
        .map_err(|e| cannot_write(path, e))
}

/// Takes the violated formula out of the model. Tells whether there was one.
fn drop_violated(model: &mut Model, verdict: &Verdict) -> bool {
    let (formulas, name) = match verdict {
        Verdict::Invariant(name) => (&mut model.invariants, name),
        Verdict::InitialProperty(name) => (&mut model.initial_properties, name),
        Verdict::ActionProperty(name) => (&mut model.action_properties, name),
        Verdict::Liveness(name) => (&mut model.temporal_properties, name),
        _ => return false,
    };
    let before = formulas.len();
    formulas.retain(|formula| formula.name != *name);
    formulas.len() < before
}
