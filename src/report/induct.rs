//! Verdicts on induction, and counterexamples to it.

use std::sync::Arc;

use itertools::Itertools;
use serde_json::{Value as Json, json};

use super::diagnostic::{self, location_json};
use super::trace::{self, state_json, state_text};
use super::{BAD, CHANGED, FAINT, GOOD, Report, STRONG, counted};
use crate::diagnostic::{Diagnostic, ErrorKind, Sources};
use crate::induct::{Blame, Counterexample, Outcome, Reach, TypeInvariant, Verdict};
use crate::value::Value;

/// Counterexamples past this many are only named in the text.
const MAX_SHOWN: usize = 3;

/// The `result` and the exit code.
pub fn result_of(verdict: Verdict) -> (&'static str, u8) {
    match verdict {
        Verdict::Inductive => ("inductive", 0),
        Verdict::Likely => ("likely", 4),
        Verdict::Stuck => ("stuck", 5),
        Verdict::Bounded => ("bounded", 6),
    }
}

/// The verdict on `subject`, what it rests on, and the counterexamples.
pub fn report(subject: &str, outcome: &Outcome, variables: &[Arc<str>], sources: &Sources) -> Report {
    let (result, exit) = result_of(outcome.verdict);
    let mut report = Report::new(result, exit);
    let (style, finding) = match outcome.verdict {
        Verdict::Inductive => (GOOD, "is inductive on this instance"),
        Verdict::Bounded => (CHANGED, "is inductive within bounds that a behaviour may leave"),
        Verdict::Likely => (CHANGED, "is likely inductive: sampling found no counterexample"),
        Verdict::Stuck => (BAD, "is not inductive"),
    };
    report.line(format!("{style}{subject} {finding}.{style:#}"));
    add_conditions(&mut report, outcome, sources);
    add_counterexamples(&mut report, outcome, variables, sources);
    report
}

/// The bounds, the constraint, the reason for sampling, and the disabled actions.
pub fn add_conditions(report: &mut Report, outcome: &Outcome, sources: &Sources) {
    if !outcome.bounds.is_empty() && outcome.verdict != Verdict::Stuck {
        let closed = outcome.verdict == Verdict::Inductive;
        report.line(if closed { "Every reachable state lies within these bounds:" } else { "The bounds:" });
        outcome.bounds.iter().for_each(|bound| report.line(format!("  {} \\in {}", bound.place, bound.values)));
    }
    let bounds = outcome.bounds.iter().map(|bound| json!({ "place": bound.place, "values": bound.values }));
    report.field("bounds", bounds.collect::<Json>());
    if outcome.assumes_constraint && outcome.verdict != Verdict::Stuck {
        report.line("This needs the CONSTRAINT: it covers only the behaviours that stay inside it.");
    }
    report.field("assumes_constraint", outcome.assumes_constraint);
    if let Some(doubt) = &outcome.doubt {
        let doubt = doubt.clone().note("so some steps were sampled, not proved");
        report.errors += &(diagnostic::warning_text(&doubt, sources) + "\n");
        report.field("sampled", diagnostic::to_json(&doubt, sources));
    }
    let disabled = outcome.disabled.iter().map(|&family| &*outcome.families[family].name).collect_vec();
    if !disabled.is_empty() {
        let names = disabled.iter().unique().join(", ");
        report.line(format!("{CHANGED}No state of the invariant enables {names}.{CHANGED:#} Is the spec vacuous?"));
    }
    report.field("disabled_actions", disabled);
}

/// Which of the `.cfg`'s invariants follow. The text leaves out those that were `checked` themselves.
pub fn add_consequences(report: &mut Report, outcome: &Outcome, checked: &[&String]) {
    for (follows, key, words) in
        [(true, "implies", "It implies"), (false, "does_not_imply", "It is not shown to imply")]
    {
        let names = outcome.consequences.iter().filter(|found| found.1 == follows).map(|found| &found.0).collect_vec();
        let others = names.iter().filter(|name| !checked.contains(name)).join(", ");
        if !others.is_empty() {
            report.line(format!("{words} {others}."));
        }
        report.field(key, json!(names));
    }
}

/// The outcome on a larger instance. Counterexamples there make the result `stuck`.
pub fn add_larger(report: &mut Report, changes: &str, outcome: &Outcome, variables: &[Arc<str>], sources: &Sources) {
    let (result, exit) = result_of(outcome.verdict);
    let fails = outcome.verdict == Verdict::Stuck;
    let (style, finding) = if fails { (BAD, "not inductive") } else { (GOOD, result) };
    report.line(format!("\nWith {changes}: {style}{finding}{style:#}."));
    let status = match outcome.verdict {
        Verdict::Stuck => "fails",
        // Samples are no match for a proof on the smaller instance.
        Verdict::Likely if report.json["result"] != result => "unchecked",
        _ => "holds",
    };
    report.field("larger_instance", status);
    if fails {
        report.exit = exit;
        report.field("result", result);
        add_counterexamples(report, outcome, variables, sources);
    }
}

pub fn add_types(report: &mut Report, types: &TypeInvariant) {
    if !types.inferred.is_empty() {
        report.line(format!("\nThe type invariant was inferred. --typeok names your own.\n{} ==", types.formula.name));
        types.declared.iter().chain(&types.inferred).for_each(|conjunct| report.line(format!("  /\\ {conjunct}")));
    }
    report.field("type_invariant", types.text());
}

/// For each conjunct and action, the other conjuncts that the step needs. The text leaves out steps that need none.
pub fn add_proof_graph(report: &mut Report, outcome: &Outcome, as_text: bool) {
    let mut nodes = Vec::new();
    for (conjunct, row) in outcome.conjuncts.iter().zip(&outcome.support) {
        for (family, support) in outcome.families.iter().zip(row) {
            let names = support.as_ref().map(|all| all.iter().map(|&at| &outcome.conjuncts[at].name).collect_vec());
            if let Some(names) = names.as_ref().filter(|names| as_text && !names.is_empty()) {
                report.line(format!("  {} under {} needs {}", conjunct.name, family.name, names.iter().join(", ")));
            }
            nodes.push(json!({ "conjunct": conjunct.name, "action": &*family.name, "support": names }));
        }
    }
    report.field("proof_graph", nodes);
}

pub fn add_counterexamples(report: &mut Report, outcome: &Outcome, variables: &[Arc<str>], sources: &Sources) {
    let fields = |state: &[Value]| variables.iter().map(|name| &**name).zip(state.iter().copied()).collect_vec();
    let mut list = Vec::new();
    for (index, counterexample) in outcome.counterexamples.iter().enumerate() {
        let (conjunct, action, before, after, blame) = match counterexample {
            Counterexample::Initial { conjunct, state, blame } => {
                (conjunct, "Init".into(), None, Ok(state), Some(blame))
            }
            Counterexample::Step { conjunct, cti, blame, .. } => {
                (conjunct, cti.action.label(), Some(fields(&cti.before)), cti.after.as_ref(), blame.as_ref())
            }
        };
        let (name, after) = (&outcome.conjuncts[*conjunct].name, after.map(|state| fields(state)));
        let headline = match (&before, &after) {
            (None, _) => format!("An initial state breaks {name}."),
            (_, Ok(_)) => format!("{action} breaks {name}."),
            (_, Err(_)) => format!("{action} cannot be evaluated in a state that the invariant allows."),
        };
        let matters = |variable: &&str| match counterexample {
            Counterexample::Step { variables: read, .. } => read.iter().any(|&at| *variables[at] == **variable),
            Counterexample::Initial { .. } => true,
        };
        let (shown, hidden): (Vec<&str>, Vec<&str>) = variables.iter().map(|name| &**name).partition(matters);
        let reach = outcome.reach.get(conjunct).filter(|_| before.is_some() && after.is_ok());
        let cause = after.as_ref().err().map(|&error| error.clone()).or(blame.map(explanation));
        if index < MAX_SHOWN {
            report.line(format!("\n{STRONG}{headline}{STRONG:#}"));
            let before = before.as_ref().map(|before| only(before, &shown));
            report.text.extend(before.as_ref().map(|before| format!("  Before:\n{}", state_text(before, None))));
            if let Ok(after) = &after {
                let title = if before.is_some() { "  After:\n" } else { "" };
                report.text += &format!("{title}{}", state_text(&only(after, &shown), before.as_deref()));
            }
            if !hidden.is_empty() {
                report.line(format!("  {FAINT}Not involved: {}{FAINT:#}", hidden.join(", ")));
            }
            report.text.extend(cause.as_ref().map(|cause| diagnostic::note_text(cause, sources)));
            reach.iter().for_each(|&&reach| report.line(reach_text(name, reach)));
        } else {
            let rest = counted((outcome.counterexamples.len() - MAX_SHOWN) as u64, "more step");
            report.text.extend(
                (index == MAX_SHOWN).then(|| format!("\n{STRONG}{rest}, shown in full by --json:{STRONG:#}\n")),
            );
            report.line(format!("  {headline}"));
        }
        let failure = after.as_ref().err().copied().or(blame.and_then(|blame| blame.error.as_ref()));
        list.push(json!({
            "conjunct": name,
            "action": action,
            "before": before.as_deref().map(state_json),
            "after": after.as_deref().ok().map(state_json),
            "variables": shown,
            "violated_after": if let Some(Reach::BrokenAfter(steps)) = reach { Some(steps) } else { None },
            "broken": blame.map(|blame| json!({
                "name": &*blame.name,
                "text": sources.text(blame.span),
                "location": location_json(blame.span, sources),
                "witnesses": state_json(&blame.witnesses.iter().map(|(name, value)| (&**name, *value)).collect_vec()),
            })),
            "error": failure.map(|error| diagnostic::to_json(error, sources)),
        }));
    }
    report.field("ctis", list);
    if let Some((conjunct, behaviour)) = &outcome.violation {
        let name = &outcome.conjuncts[*conjunct].name;
        report.line(format!("\n{BAD}This behaviour breaks {name}.{BAD:#}\n\n{}", trace::text(behaviour, sources)));
        report.field("trace", trace::to_json(behaviour));
    }
}

fn only<'a>(fields: &[(&'a str, Value)], names: &[&str]) -> Vec<(&'a str, Value)> {
    fields.iter().copied().filter(|field| names.contains(&field.0)).collect()
}

fn reach_text(name: &str, reach: Reach) -> String {
    let steps = |count: usize| counted(count as u64, "step");
    match reach {
        Reach::BrokenAfter(count) => {
            format!("{BAD}{name} is not even an invariant:{BAD:#} it fails after {}.", steps(count))
        }
        Reach::NotBefore(count) => {
            format!("No behaviour breaks {name} in fewer than {}, so a lemma may be missing.", steps(count))
        }
        Reach::Never => format!("No reachable state breaks {name}, so a lemma is missing."),
    }
}

fn explanation(blame: &Blame) -> crate::diagnostic::Error {
    let witnesses = blame.witnesses.iter().map(|(name, value)| format!("{name} = {value}")).join(", ");
    let witnesses = if witnesses.is_empty() { witnesses } else { format!(" for {witnesses}") };
    match &blame.error {
        Some(error) => error.clone().note(format!("so {} has no value{witnesses}", blame.name)),
        None => Diagnostic::new(ErrorKind::Evaluation, format!("this is false{witnesses}")).at(blame.span),
    }
}
