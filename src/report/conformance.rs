//! The report of `endive trace`.

use std::sync::Arc;

use itertools::Itertools;

use super::trace::{state_json, state_text};
use super::{BAD, GOOD, Report, counted, diagnostic};
use crate::diagnostic::Sources;
use crate::explore::conformance::Rejection;

/// The most characters of a line that are shown.
const SHOWN: usize = 400;

/// A line of a log, safe to show on a terminal.
pub fn excerpt(line: &str) -> String {
    let shown: String = line.trim().chars().take(SHOWN).map(|c| if c.is_control() { ' ' } else { c }).collect();
    if line.trim().chars().nth(SHOWN).is_some() { shown + " ..." } else { shown }
}

pub fn accepted(lines: u64, most_states: usize) -> Report {
    let mut report = Report::new("ok", 0);
    report.line(format!("{GOOD}The log is a behaviour of the spec.{GOOD:#}"));
    let states = counted(most_states as u64, "state");
    report.line(format!("{} matched; at most {states} possible at a time.", counted(lines, "line")));
    report.field("lines", lines);
    report.field("most_states", most_states);
    report
}

/// `text` is line `number` of the file `log`.
pub fn rejected(
    rejection: &Rejection,
    log: &str,
    number: u64,
    text: &str,
    variables: &[Arc<str>],
    sources: &Sources,
) -> Report {
    let mut report = Report::new("rejected", 12);
    report
        .line(format!("{BAD}No behaviour of the spec matches line {number} of {log}:{BAD:#}\n    {}\n", excerpt(text)));
    report.line(diagnostic::error_text(&rejection.cause, sources));
    let fields = variables.iter().map(|name| &**name).zip(rejection.state.iter().copied()).collect_vec();
    if !fields.is_empty() {
        report.line(match rejection.possible {
            1 => "The state before that line:".into(),
            possible => format!("The closest of the {} before that line:", counted(possible as u64, "possible state")),
        });
        report.text += &state_text(&fields, None);
    }
    report.field("line", number);
    report.field("cause", diagnostic::to_json(&rejection.cause, sources));
    report.field("state", state_json(&fields));
    report.field("possible_states", rejection.possible);
    report
}
