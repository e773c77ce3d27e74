//! Traces, as text and JSON.

use std::fmt::Write;
use std::sync::Arc;

use serde_json::{Value as Json, json};

use super::{CHANGED, FAINT, STRONG};
use crate::diagnostic::Sources;
use crate::explore::{Ending, Trace, TraceStep};
use crate::value::Value;

/// What to show of a step: the fields of its `ALIAS`, or else the variables.
pub fn shown_fields<'a>(step: &TraceStep, variables: &'a [Arc<str>]) -> Vec<(&'a str, Value)> {
    let fields = |alias: Value| alias.pairs().ok()?.map(|(name, value)| Some((name.as_str().ok()?, value))).collect();
    step.alias
        .and_then(fields)
        .unwrap_or_else(|| variables.iter().map(|name| &**name).zip(step.state.iter().copied()).collect())
}

/// One line for each field. A `*` marks those that differ from `before`.
pub fn state_text(fields: &[(&str, Value)], before: Option<&[(&str, Value)]>) -> String {
    let mut text = String::new();
    for (index, (name, value)) in fields.iter().enumerate() {
        _ = match before {
            None => writeln!(text, "    {name} = {value}"),
            Some(before) if before.get(index) == Some(&(name, *value)) => {
                writeln!(text, "    {FAINT}{name} = {value}{FAINT:#}")
            }
            Some(_) => writeln!(text, "  {CHANGED}* {name} = {value}{CHANGED:#}"),
        };
    }
    text
}

pub fn step_label(step: &TraceStep) -> String {
    step.action.as_ref().map_or_else(|| "Init".into(), |action| action.label())
}

/// ` (Spec.tla:12)` for a step of a PlusCal algorithm, whose labels may be ones that the translator made up.
fn pluscal_place(step: &TraceStep, sources: &Sources) -> Option<String> {
    let origin = step.span.map(|span| sources.origin(span)).filter(|&origin| Some(origin) != step.span)?;
    let (file, (line, _)) = (sources.get(origin.file).path.display(), sources.position(origin.file, origin.start));
    Some(format!(" {FAINT}({file}:{line}){FAINT:#}"))
}

pub fn text(trace: &Trace, sources: &Sources) -> String {
    let (mut text, mut before) = (String::new(), None);
    for (index, step) in trace.steps.iter().enumerate() {
        let fields = shown_fields(step, &trace.variables);
        text += &format!(
            "{STRONG}{}: {}{STRONG:#}{}\n{}",
            index + 1,
            step_label(step),
            pluscal_place(step, sources).unwrap_or_default(),
            state_text(&fields, before.as_deref())
        );
        before = Some(fields);
    }
    match &trace.ending {
        Ending::Finite => text,
        Ending::Stutters => {
            text + &format!("{STRONG}Then it stays in state {} for ever.{STRONG:#}\n", trace.steps.len())
        }
        Ending::Loops { to, action } => {
            text + &format!("{STRONG}Then {} leads back to state {}.{STRONG:#}\n", action.label(), to + 1)
        }
    }
}

/// Each field's value as TLA+ text.
pub fn state_json(fields: &[(&str, Value)]) -> Json {
    Json::Object(fields.iter().map(|(name, value)| (name.to_string(), value.to_string().into())).collect())
}

/// A list with one entry per state.
pub fn to_json(trace: &Trace) -> Json {
    let entry = |(index, step): (usize, &TraceStep)| {
        let fields = shown_fields(step, &trace.variables);
        let before = index.checked_sub(1).map(|before| shown_fields(&trace.steps[before], &trace.variables));
        let changed = fields
            .iter()
            .enumerate()
            .filter(|(index, field)| before.as_ref().is_some_and(|before| before.get(*index) != Some(field)));
        json!({ "action": step_label(step), "state": state_json(&fields), "changed": changed.map(|(_, field)| field.0).collect::<Vec<_>>() })
    };
    trace.steps.iter().enumerate().map(entry).collect()
}

/// How an infinite behaviour goes on: the index of the state that follows the last one, and by which action.
pub fn loop_json(trace: &Trace) -> Json {
    match &trace.ending {
        Ending::Finite => Json::Null,
        Ending::Stutters => json!({ "to": trace.steps.len() - 1, "action": null }),
        Ending::Loops { to, action } => json!({ "to": to, "action": action.label() }),
    }
}
