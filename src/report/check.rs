//! The report of `endive check`.

use std::time::Duration;

use itertools::Itertools;
use serde_json::{Value as Json, json};

use super::diagnostic::{location_json, result_of};
use super::{BAD, GOOD, Report, counted, trace};
use crate::diagnostic::{ErrorKind, Sources};
use crate::explore::fingerprint::collision_odds;
use crate::explore::{Ending, Outcome, Trace, Verdict};

/// A report with the verdict, its trace and its error, for any command that walks through states.
pub fn verdict_report(verdict: &Verdict, trace: Option<&Trace>, sources: &Sources) -> Report {
    let when = match trace.map_or(0, |trace| trace.steps.len()) {
        _ if trace.is_some_and(|trace| !matches!(trace.ending, Ending::Finite)) => "by this behaviour".into(),
        0 | 1 => "in an initial state".into(),
        states => format!("after {}", counted(states as u64 - 1, "step")),
    };
    let violated = |kind: &str, name: &str| format!("{kind} {name} is violated {when}.");
    let ((result, exit), headline) = match verdict {
        Verdict::Ok => (("ok", 0), "No error found.".into()),
        Verdict::Assumption(_) => (("assumption", 10), String::new()),
        Verdict::Deadlock => (("deadlock", 11), format!("Deadlock {when}: no action is enabled.")),
        Verdict::Invariant(name) => (("invariant", 12), violated("Invariant", name)),
        Verdict::InitialProperty(name) | Verdict::ActionProperty(name) => {
            (("action-property", 13), violated("Property", name))
        }
        Verdict::Liveness(name) => (("liveness", 13), violated("Property", name)),
        Verdict::Error(error) if error.kind == ErrorKind::Incomplete => (result_of(error.kind), {
            let help = error.help.as_ref().map(|help| format!(" To get further, {help}.")).unwrap_or_default();
            format!("Incomplete: {error}. No error was found up to here.{help}")
        }),
        Verdict::Error(error) | Verdict::InvariantError(error) | Verdict::AssumptionError(error) => {
            let in_invariant = matches!(verdict, Verdict::InvariantError(_));
            let result = match error.kind {
                ErrorKind::Evaluation | ErrorKind::Assert if in_invariant => {
                    ("error", if trace.is_some_and(|trace| trace.steps.len() > 1) { 76 } else { 75 })
                }
                ErrorKind::Assert if trace.is_none() => ("error", 75),
                kind => result_of(kind),
            };
            (result, trace.map(|_| format!("The error arose {when}.")).unwrap_or_default())
        }
    };
    let mut report = Report::new(result, exit);
    match verdict {
        Verdict::Assumption(error)
        | Verdict::AssumptionError(error)
        | Verdict::Error(error)
        | Verdict::InvariantError(error) => {
            report.add_errors(std::slice::from_ref(error), sources);
        }
        Verdict::Invariant(name)
        | Verdict::InitialProperty(name)
        | Verdict::ActionProperty(name)
        | Verdict::Liveness(name) => {
            report.field("violated", name.as_str());
        }
        Verdict::Ok | Verdict::Deadlock => {}
    }
    if verdict.is_incomplete() {
        report.errors.clear();
    }
    if !headline.is_empty() {
        let style = if exit == 0 { GOOD } else { BAD };
        report.line(format!("{style}{headline}{style:#}"));
    }
    report.field("trace", trace.map_or(json!([]), trace::to_json));
    if let Some(trace) = trace {
        report.line(format!("\n{}", trace::text(trace, sources)));
        report.field("loop", trace::loop_json(trace));
    }
    report
}

/// What to show beyond the verdict and the counts.
#[derive(Clone, Copy, Debug, Default)]
pub struct Details {
    pub coverage: bool,
    pub explanation: bool,
}

pub fn report(outcome: &Outcome, elapsed: Duration, details: Details, sources: &Sources) -> Report {
    let mut report = verdict_report(&outcome.verdict, outcome.trace.as_ref(), sources);
    let counts = outcome.counts;
    let never_fired =
        outcome.coverage.iter().filter(|action| action.generated == 0).map(|action| &*action.name).collect_vec();
    let odds = collision_odds(counts.distinct);
    if counts.distinct > 0 {
        let queued = if outcome.verdict == Verdict::Ok {
            String::new()
        } else {
            format!(", {} left to expand", indicatif::HumanCount(counts.queued))
        };
        report.line(format!(
            "{}{queued}, {} generated, depth {}, in {:.2} s (engine: {}).",
            counted(counts.distinct, "distinct state"),
            indicatif::HumanCount(counts.generated),
            counts.depth,
            elapsed.as_secs_f64(),
            outcome.engine,
        ));
        report.line(match (&never_fired[..], outcome.verdict == Verdict::Ok) {
            ([], _) => "Every action fired.".into(),
            (names, true) => format!("Never fired: {}.", names.join(", ")),
            (names, false) => format!("Not fired up to here: {}.", names.join(", ")),
        });
        report.line(format!("Odds of a fingerprint collision: {odds:.1e}."));
    }
    outcome.notes.iter().for_each(|note| report.line(note));
    if let Some(path) = &outcome.checkpoint {
        report.line(format!("There is a checkpoint in {}. To go on from it, add --resume.", path.display()));
        report.field("checkpoint", path.to_string_lossy());
    }
    report.field("distinct", counts.distinct);
    report.field("generated", counts.generated);
    report.field("depth", counts.depth);
    report.field("engine", outcome.engine);
    report.field("seconds", elapsed.as_secs_f64());
    report.field("never_fired", never_fired);
    report.field("collision_odds", odds);
    report.field("notes", outcome.notes.clone());
    if details.coverage {
        add_coverage(&mut report, outcome, sources);
    }
    if details.explanation {
        report.line(format!("\n{}", outcome.explanation.join("\n")));
        report.field("explanation", outcome.explanation.clone());
    }
    report
}

fn add_coverage(report: &mut Report, outcome: &Outcome, sources: &Sources) {
    let width = outcome.coverage.iter().map(|action| action.name.chars().count()).fold("action".len(), usize::max);
    report.line(format!("\n{:width$}  {:>12}  {:>12}", "action", "distinct", "generated"));
    let mut entries = Vec::new();
    for action in &outcome.coverage {
        report.line(format!("{:width$}  {:>12}  {:>12}", action.name, action.distinct, action.generated));
        let location = location_json(action.span, sources);
        entries.push(json!({ "action": &*action.name, "location": location, "distinct": action.distinct, "generated": action.generated }));
    }
    report.field("coverage", Json::Array(entries));
}
