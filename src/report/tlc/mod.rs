//! TLC's messages, printed as they arise.
//!
//! Editors match these texts by regular expression and know each by its code, so both are exactly TLC's.

pub mod dump;

use std::io::Write;
use std::time::Instant;

use indicatif::HumanCount;
use itertools::Itertools;
use tla_grammar::Span;

use super::trace::shown_fields;
use crate::diagnostic::{Diagnostic, Error, ErrorKind, Sources};
use crate::eval::Action;
use crate::explore::fingerprint::collision_odds;
use crate::explore::{Counts, Ending, Outcome, Trace, Verdict};
use crate::model::Model;
use crate::value::Value;

/// The code of a message that has none of its own.
const GENERAL: u32 = 1000;

#[derive(Clone, Copy, PartialEq)]
enum Class {
    Info = 0,
    Error = 1,
    Warning = 3,
    State = 4,
}

pub struct Messages {
    /// `-tool`
    framed: bool,
    warnings: bool,
    suppressed: Vec<u32>,
    start: Instant,
}

/// Gives spans in TLC's terms.
#[derive(Clone, Copy)]
pub struct Places<'a>(pub &'a Sources);

/// The line and the column of a span's first and last characters.
struct Place {
    module: String,
    first: (usize, usize),
    last: (usize, usize),
}

impl Places<'_> {
    fn of(self, span: Span) -> Place {
        let span = self.0.origin(span);
        let last = self.0.text(span).char_indices().next_back().map_or(0, |(at, _)| at as u32);
        Place {
            module: self.0.get(span.file).path.file_stem().unwrap_or_default().to_string_lossy().into(),
            first: self.0.position(span.file, span.start),
            last: self.0.position(span.file, span.start + last),
        }
    }

    fn location(self, span: Span) -> String {
        let Place { module, first, last } = self.of(span);
        format!("line {}, col {} to line {}, col {} of module {module}", first.0, first.1, last.0, last.1)
    }

    fn action(self, action: &Action, model: &Model) -> String {
        format!("<{} {}>", action.label(), self.location(model.ir.span(action.body)))
    }

    /// An error with its place, in the form that editors make a link of.
    fn explain(self, error: &Diagnostic) -> String {
        let place = error.span.map(|span| self.of(span)).map(|Place { module, first, last }| {
            format!("Line {}, column {} to line {}, column {} in {module}", first.0, first.1, last.0, last.1)
        });
        [&error.message].into_iter().chain(&place).chain(&error.notes).chain(&error.help).join("\n")
    }
}

fn now() -> impl std::fmt::Display {
    chrono::Local::now().format("%Y-%m-%d %H:%M:%S")
}

/// A state of one variable has no bullet.
fn state_text(fields: &[(&str, Value)], before: &[(&str, Value)]) -> String {
    let bullet = if fields.len() == 1 { "" } else { "/\\ " };
    let shown = fields.iter().enumerate().filter(|&(index, field)| before.get(index) != Some(field));
    shown.map(|(_, (name, value))| format!("{bullet}{name} = {value}\n")).collect()
}

impl Messages {
    pub fn new(framed: bool, warnings: bool, suppressed: Vec<u32>) -> Messages {
        Messages { framed, warnings, suppressed, start: Instant::now() }
    }

    fn send(&self, code: u32, class: Class, text: impl AsRef<str>) {
        if (class == Class::Warning && !self.warnings) || (class != Class::Error && self.suppressed.contains(&code)) {
            return;
        }
        // A spec's own text must not pass for a frame.
        let text = text.as_ref().replace("@!@!@", "@!@! @");
        let message = match class {
            _ if self.framed => format!("@!@!@STARTMSG {code}:{} @!@!@\n{text}\n@!@!@ENDMSG {code} @!@!@", class as u8),
            Class::Error => format!("Error: {text}"),
            Class::Warning => format!("Warning: {text}"),
            Class::State if text.starts_with(|c: char| c.is_ascii_digit()) => format!("State {text}"),
            Class::State | Class::Info => text,
        };
        _ = writeln!(std::io::stdout(), "{message}");
    }

    fn info(&self, code: u32, text: impl AsRef<str>) {
        self.send(code, Class::Info, text);
    }

    pub fn bad_flags(&self, problem: &str) {
        self.send(1102, Class::Error, format!("{problem}\nUsage: endive tlc [FLAGS] SPEC; -help lists the flags."));
    }

    /// `seed` is that of a simulation.
    pub fn banner(&self, seed: Option<i64>, workers: usize) {
        self.info(2262, concat!("TLC2 Version (endive ", env!("CARGO_PKG_VERSION"), ")"));
        let workers = super::counted(workers as u64, "worker");
        match seed {
            Some(seed) => self.info(2188, format!("Running Random Simulation with seed {seed} with {workers}.")),
            None => self.info(2187, format!("Running breadth-first search Model-Checking with {workers}.")),
        }
    }

    /// The parser's own output, which stands between two messages without a frame.
    pub fn parsed(&self, errors: &[Error], places: Places) {
        let files = places.0.iter().map(|source| &source.path).filter(|path| path.is_file());
        let files = files.map(|path| std::path::absolute(path).unwrap_or(path.clone()));
        let mut lines = files.map(|path| format!("Parsing file {}", path.display())).collect_vec();
        for error in errors {
            let location = error.span.map_or("Unknown location".into(), |span| places.location(span));
            let message = [&error.message].into_iter().chain(&error.notes).chain(&error.help).join("; ");
            lines.extend(error.span.map(|span| format!("Semantic processing of module {}", places.of(span).module)));
            lines.push(format!("*** Errors: 1\n\n{location}\n\n{message}\n"));
        }
        self.framed.then(|| self.info(2220, "Starting SANY..."));
        lines.iter().for_each(|line| _ = writeln!(std::io::stdout(), "{line}"));
        self.framed.then(|| self.info(2219, "SANY finished."));
    }

    pub fn starting(&self) {
        self.info(2185, format!("Starting... ({})", now()));
    }

    pub fn parsing_failed(&self) {
        self.send(3002, Class::Error, "Parsing or semantic analysis failed.");
    }

    pub fn error(&self, error: &Diagnostic, places: Places) {
        self.send(GENERAL, Class::Error, places.explain(error));
    }

    pub fn warning(&self, warning: &Diagnostic, places: Places) {
        self.send(GENERAL, Class::Warning, places.explain(warning));
    }

    pub fn note(&self, note: &str) {
        self.send(GENERAL, Class::Warning, note);
    }

    pub fn computing_initial_states(&self) {
        self.info(2189, "Computing initial states...");
    }

    pub fn initial(&self, count: u64) {
        let plural = if count == 1 { "" } else { "s" };
        let text = format!("Finished computing initial states: {count} distinct state{plural} generated at {}.", now());
        self.info(2190, text);
    }

    pub fn progress(&self, counts: Counts) {
        let [generated, distinct, queued] = [counts.generated, counts.distinct, counts.queued].map(HumanCount);
        let found =
            format!("{generated} states generated, {distinct} distinct states found, {queued} states left on queue");
        self.info(2200, format!("Progress({}) at {}: {found}.", counts.depth, now()));
    }

    pub fn simulation_progress(&self, behaviours: u64, steps: u64) {
        let unknown = "-1 distinct states found, -1 states left on queue";
        self.info(
            2209,
            format!("Progress({behaviours}) at {}: {} states generated, {unknown}.", now(), behaviours + steps),
        );
    }

    /// `changes_only` is `-difftrace`.
    pub fn fault(&self, verdict: &Verdict, trace: Option<&Trace>, model: &Model, changes_only: bool, places: Places) {
        let at_start = trace.filter(|trace| trace.steps.len() == 1);
        let initial = at_start.map(|trace| state_text(&shown_fields(&trace.steps[0], &trace.variables), &[]));
        let by_initial = |what: &str, state: &str| format!("{what} is violated by the initial state:\n{state}");
        let (code, text) = match (verdict, &initial) {
            (Verdict::Ok, _) => return,
            (Verdict::Invariant(name), Some(state)) => (2107, by_initial(&format!("Invariant {name}"), state)),
            (Verdict::InitialProperty(name), state) => {
                (2108, by_initial(&format!("Property {name}"), state.as_deref().unwrap_or_default()))
            }
            (Verdict::Invariant(name), None) => (2110, format!("Invariant {name} is violated.")),
            (Verdict::ActionProperty(name), _) => (2112, format!("Action property {name} is violated.")),
            (Verdict::Deadlock, _) => (2114, "Deadlock reached.".into()),
            (Verdict::Liveness(name), _) => (2116, format!("Temporal property {name} was violated.\n")),
            (Verdict::Assumption(error), _) => match error.span {
                Some(span) => (2104, format!("Assumption {} is false.", places.location(span))),
                None => (2104, places.explain(error)),
            },
            (Verdict::AssumptionError(error), _) => {
                (2105, format!("Evaluating assumption failed.\n{}", places.explain(error)))
            }
            (Verdict::InvariantError(error), _) => {
                (2111, format!("Evaluating invariant failed.\n{}", places.explain(error)))
            }
            (Verdict::Error(error), _) => match error.kind {
                ErrorKind::Assert => (2132, places.explain(error)),
                ErrorKind::Incomplete => (GENERAL, format!("The search is incomplete: {error}.")),
                _ => (GENERAL, places.explain(error)),
            },
        };
        self.send(code, Class::Error, text);
        match trace {
            None => return,
            Some(_) if code == 2107 || code == 2108 => return,
            Some(_) if code == 2116 => {
                self.send(2264, Class::Error, "The following behavior constitutes a counter-example:\n")
            }
            Some(_) => self.send(2121, Class::Error, "The behavior up to this point is:"),
        }
        trace.inspect(|trace| self.trace(trace, model, changes_only, places));
    }

    fn trace(&self, trace: &Trace, model: &Model, changes_only: bool, places: Places) {
        let mut before = Vec::new();
        for (number, step) in (1..).zip(&trace.steps) {
            let fields = shown_fields(step, &trace.variables);
            let action =
                step.action.as_ref().map_or("<Initial predicate>".into(), |action| places.action(action, model));
            self.send(2217, Class::State, format!("{number}: {action}\n{}", state_text(&fields, &before)));
            if changes_only {
                before = fields;
            }
        }
        match &trace.ending {
            Ending::Finite => {}
            Ending::Stutters => self.send(2218, Class::State, format!("{}: Stuttering", trace.steps.len() + 1)),
            Ending::Loops { to, action } => {
                let (to, action) = (to + 1, places.action(action, model));
                let text = if self.framed {
                    format!("{to}: Back to state: {action}\n")
                } else {
                    format!("Back to state {to}: {action}\n")
                };
                self.send(2122, Class::State, text);
            }
        }
    }

    /// `distinct` is absent after a simulation, which shows less.
    pub fn success(&self, distinct: Option<u64>) {
        let Some(distinct) = distinct else { return };
        let text = format!(
            "Model checking completed. No error has been found.\n  \
             Estimates of the probability that TLC did not check all reachable states\n  \
             because two distinct states had the same fingerprint:\n  \
             calculated (optimistic):  val = {:.1E}",
            collision_odds(distinct)
        );
        self.info(2193, text);
    }

    pub fn coverage(&self, outcome: &Outcome, model: &Model, places: Places) {
        self.info(2201, format!("The coverage statistics at {}", now()));
        if let (Some(behaviour), Some(count)) = (&model.behaviour, outcome.states_by_depth.first()) {
            self.info(2773, format!("<Init {}>: {count}:{count}", places.location(model.ir.span(behaviour.init))));
        }
        for action in &outcome.coverage {
            let (name, location) = (&action.name, places.location(action.span));
            self.info(2772, format!("<{name} {location}>: {}:{}", action.distinct, action.generated));
        }
        self.info(2202, "End of statistics.");
    }

    pub fn totals(&self, counts: Counts) {
        let Counts { generated, distinct, queued, depth, .. } = counts;
        self.framed.then(|| self.progress(counts));
        self.info(
            2199,
            format!("{generated} states generated, {distinct} distinct states found, {queued} states left on queue."),
        );
        self.info(2194, format!("The depth of the complete state graph search is {depth}."));
    }

    pub fn simulation_totals(&self, states: u64, seed: i64) {
        self.info(2210, format!("The number of states generated: {states}\nSimulation using seed {seed} and aril 0"));
    }

    pub fn finished(&self) {
        let elapsed = self.start.elapsed();
        let taken = match elapsed.as_secs() {
            _ if self.framed => format!("{}ms", elapsed.as_millis()),
            seconds @ ..60 => format!("{seconds:02}s"),
            seconds @ ..3600 => format!("{:02}min {:02}s", seconds / 60, seconds % 60),
            seconds => format!("{:02}h {:02}min", seconds / 3600, seconds / 60 % 60),
        };
        self.info(2186, format!("Finished in {taken} at ({})", now()));
    }
}
