//! The progress and the report of `endive infer`.

use std::path::Path;
use std::time::Duration;

use itertools::Itertools;
use serde_json::{Value as Json, json};

use super::check::verdict_report;
use super::diagnostic::{result_of, warning_text};
use super::{BAD, CHANGED, FAINT, Report, STRONG, counted, induct};
use crate::diagnostic::Sources;
use crate::explore::{Trace, Verdict};
use crate::infer::{Event, Findings, Larger, Size};

pub fn progress(event: &Event, elapsed: Duration, sources: &Sources) -> String {
    let count = |count: usize, noun: &str| counted(count as u64, noun);
    let line = match *event {
        Event::Explored { states, exhaustive, changes } => {
            let extent = if exhaustive { "Explored all" } else { "Sampled" };
            format!(
                "{extent} {}{}",
                count(states, "reachable state"),
                changes.map(|changes| format!(" with {changes}")).unwrap_or_default()
            )
        }
        Event::Language { mined, predicates, literals } => {
            let origin = if mined { "Mined from the spec" } else { "From the grammar" };
            format!("{origin}: {}, up to {literals} in a lemma", count(predicates, "predicate"))
        }
        Event::Round { number, ctis, goal, action, size } => {
            format!(
                "Round {number}: {} to {goal} under {action}{}",
                count(ctis, "CTI"),
                match size {
                    Size::Smaller => ", on a smaller instance",
                    Size::Given => "",
                    Size::Larger => ", on the larger instance",
                }
            )
        }
        Event::Added { name, text, excluded } => return format!("{:9}{name} eliminates {excluded}: {text}", ""),
        Event::Retracted { name, why } => return format!("{:9}{name} is retracted: {why}", ""),
        Event::Proved { lemmas, changes } => format!(
            "Proved from {}{}",
            count(lemmas, "lemma"),
            changes.map(|changes| format!(" with {changes}")).unwrap_or_default()
        ),
        Event::Restarted { from, to } => {
            format!("Starting over from the {to} of {} that prove each other", count(from, "lemma"))
        }
        Event::AssumingConstraint => "Starting again, with the CONSTRAINT assumed".to_owned(),
        Event::Warning(warning) => return warning_text(warning, sources),
    };
    format!("{FAINT}{:5.1} s{FAINT:#}  {line}", elapsed.as_secs_f64())
}

/// What went wrong in a reachable state.
pub fn fault(verdict: &Verdict, trace: Option<&Trace>, sources: &Sources) -> Report {
    let mut report = verdict_report(verdict, trace, sources);
    if let Verdict::Invariant(_) = verdict {
        report.field("result", "violated");
    }
    report
}

pub fn report(findings: &Findings, written: &[&Path], elapsed: Duration, sources: &Sources) -> Report {
    let module = &findings.module;
    let mut report = match &findings.checked {
        Ok(checked) => {
            let mut report = induct::report(&module.invariant, &checked.outcome, &checked.model.ir.variables, sources);
            induct::add_proof_graph(&mut report, &checked.outcome, false);
            report
        }
        Err(error) => {
            let (result, exit) = result_of(error.kind);
            let mut report = Report::new(result, exit);
            report.line(format!("{BAD}Incomplete: {error}.{BAD:#} These are the lemmas so far; they are not proved."));
            report.field("reason", error.to_string());
            report
        }
    };
    let verdict = std::mem::replace(&mut report.text, "\n".to_owned());
    for (name, formula) in &module.lemmas {
        report.line(format!("{STRONG}{name}{STRONG:#} == {formula}"));
    }
    let conjuncts =
        [&module.type_invariant].into_iter().chain(&findings.safety).chain(module.lemmas.iter().map(|lemma| &lemma.0));
    report.line(format!("{STRONG}{}{STRONG:#} == {}", module.invariant, conjuncts.format(" /\\ ")));
    induct::add_types(&mut report, &findings.types);
    report.text += &format!("\n{verdict}");
    let (status, line) = match &findings.larger {
        Larger::Holds(changes, _) => ("holds", format!("It also holds on a larger instance: {changes}.")),
        Larger::Fails(changes, why) => {
            ("fails", format!("{BAD}It fails on a larger instance{BAD:#} ({changes}): {why}."))
        }
        Larger::Unchecked(why) => {
            ("unchecked", format!("{CHANGED}It was not checked on a larger instance:{CHANGED:#} {why}."))
        }
    };
    if findings.is_solved() {
        report.line(line);
    } else if findings.checked.is_ok() {
        report.line("\nNo candidate lemma excludes these states. Add predicates or a LEMMA to a grammar; --emit-grammar writes a start.");
    }
    if findings.mined && findings.had_grammar {
        report.line("The grammar ran out, so some lemmas use mined predicates.");
    }
    report.line(format!(
        "Wrote {} in {:.2} s.",
        written.iter().map(|path| path.display()).join(", "),
        elapsed.as_secs_f64()
    ));
    let round = |round: &crate::infer::Round| {
        let added = round.added.iter().map(|(lemma, eliminated)| json!({ "lemma": lemma, "eliminated": eliminated }));
        json!({ "goal": round.goal, "action": round.action, "ctis": round.ctis, "added": added.collect::<Json>() })
    };
    report.field("lemmas", module.lemmas.iter().map(|lemma| lemma.1.as_str()).collect::<Json>());
    report.field("invariant", module.invariant.as_str());
    report.field("larger_instance", status);
    report.field("mined", findings.mined);
    report.field("rounds", findings.rounds.iter().map(round).collect::<Json>());
    report.field("files", written.iter().map(|path| path.to_string_lossy()).collect::<Json>());
    report
}
