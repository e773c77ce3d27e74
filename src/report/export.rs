//! Traces and graphs for other programs: ITF JSON, lines of a log, and Graphviz's DOT.

use std::io::{self, Write};
use std::sync::Arc;

use itertools::Itertools;
use serde_json::{Value as Json, json};

use super::trace::{shown_fields, step_label};
use crate::eval::Action;
use crate::explore::conformance::TAGS;
use crate::explore::state_graph::StateGraph;
use crate::explore::{Ending, Trace};
use crate::induct;
use crate::value::{Value, View, deeper};

/// Stands near the start of each exported file, so that a later run knows that it may replace the file.
pub const SIGNATURE: &str = "Written by endive";

/// The most states of a graph that is written out, as DOT or as tests.
pub const MAX_GRAPH_STATES: u64 = 10_000_000;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Dialect {
    /// The Informal Trace Format of Apalache and Quint.
    Itf,
    /// As plain as JSON allows: numbers for integers, and objects for functions on model values too.
    Log,
}

fn encode(value: Value, dialect: Dialect) -> Json {
    let each = |items: &[Value]| items.iter().map(|&item| encode(item, dialect)).collect::<Json>();
    let member = |key: &Value| match key.view() {
        View::Str(name) if !TAGS.contains(&name) => Some(name),
        View::Model(name) if dialect == Dialect::Log => Some(name),
        _ => None,
    };
    deeper(|| match value.view() {
        View::Bool(truth) => truth.into(),
        View::Int(number) if dialect == Dialect::Log && number.unsigned_abs() < 1 << 53 => number.into(),
        View::Int(number) => json!({ "#bigint": number.to_string() }),
        View::Str(text) | View::Model(text) => text.into(),
        View::Set(items) => Json::from_iter([("#set", each(items))]),
        View::Seq(items) => each(items),
        View::Function { keys, values } => match keys.iter().map(member).collect::<Option<Vec<_>>>() {
            Some(names) if names.iter().all_unique() => {
                names.into_iter().zip(values.iter().map(|&value| encode(value, dialect))).collect()
            }
            _ => Json::from_iter([(
                "#map",
                keys.iter().zip(values).map(|(&key, &value)| each(&[key, value])).collect::<Json>(),
            )]),
        },
        View::Lazy(_) => json!({ "#unserializable": value.to_string() }),
    })
}

fn members(variables: &[Arc<str>], state: &[Value], dialect: Dialect) -> impl Iterator<Item = (String, Json)> {
    variables.iter().zip(state).map(move |(name, &value)| (name.to_string(), encode(value, dialect)))
}

/// A trace in the Informal Trace Format. `source` names the spec.
pub fn itf(trace: &Trace, source: &str) -> Json {
    let state = |(index, step): (usize, &crate::explore::TraceStep)| {
        let meta = ("#meta".to_string(), json!({ "index": index, "action": step_label(step) }));
        [meta].into_iter().chain(members(&trace.variables, &step.state, Dialect::Itf)).collect::<Json>()
    };
    let mut itf = json!({
        "#meta": { "format": "ITF", "description": SIGNATURE, "source": source },
        "vars": trace.variables.iter().map(|name| &**name).collect::<Json>(),
    });
    itf["states"] = trace.steps.iter().enumerate().map(state).collect();
    match trace.ending {
        Ending::Finite => {}
        Ending::Stutters => itf["loop"] = json!(trace.steps.len() - 1),
        Ending::Loops { to, .. } => itf["loop"] = json!(to),
    }
    itf
}

/// The `"state"` of a line of a log.
pub fn log_state(variables: &[Arc<str>], state: &[Value]) -> String {
    members(variables, state, Dialect::Log).collect::<Json>().to_string()
}

/// The members of a line of a log that name its action, without braces.
pub fn log_action(action: &Action) -> String {
    let args: Json = action.args.iter().map(|&arg| encode(arg.settled().unwrap_or(arg), Dialect::Log)).collect();
    let name = format!("\"action\":{}", Json::from(&*action.name));
    if action.args.is_empty() { name } else { format!("{name},\"args\":{args}") }
}

/// A DOT string in which every character stands for itself, and lines are flush left.
pub fn dot_string(text: &str) -> String {
    let escaped = text.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;").replace('\n', "\\l");
    format!("\"{}\"", escaped.replace(char::is_control, "\u{fffd}"))
}

pub fn dot_header(out: &mut dyn Write, name: &str) -> io::Result<()> {
    writeln!(out, "// {SIGNATURE}\ndigraph {} {{\n  node [shape=box, style=rounded];", dot_string(name))
}

fn dot_state<'a>(
    out: &mut dyn Write,
    number: usize,
    is_initial: bool,
    fields: impl Iterator<Item = (&'a str, Value)>,
) -> io::Result<()> {
    let label = fields.format_with("", |(name, value), f| f(&format_args!("{name} = {value}\n"))).to_string();
    let style = if is_initial { ", style=\"rounded,filled\"" } else { "" };
    writeln!(out, "  {number} [label={}{style}];", dot_string(&label))
}

/// States are numbered from 1 in the order of the search. Initial ones are filled.
pub fn graph_dot(out: &mut dyn Write, graph: &StateGraph, name: &str) -> io::Result<()> {
    dot_header(out, name)?;
    for number in 0..graph.len() {
        let fields = graph.variables.iter().map(|name| &**name).zip(graph.state(number).iter().copied());
        dot_state(out, number + 1, number < graph.initial, fields)?;
    }
    let labels = graph.actions.iter().map(|action| dot_string(&action.label())).collect_vec();
    for step in &graph.transitions {
        writeln!(out, "  {} -> {} [label={}];", step.from + 1, step.to + 1, labels[step.action as usize])?;
    }
    writeln!(out, "}}")
}

pub fn trace_dot(out: &mut dyn Write, trace: &Trace, name: &str) -> io::Result<()> {
    dot_header(out, name)?;
    for (number, step) in (1..).zip(&trace.steps) {
        dot_state(out, number, number == 1, shown_fields(step, &trace.variables).into_iter())?;
        if number > 1 {
            writeln!(out, "  {} -> {number} [label={}];", number - 1, dot_string(&step_label(step)))?;
        }
    }
    let last = trace.steps.len();
    match &trace.ending {
        Ending::Finite => {}
        Ending::Stutters => writeln!(out, "  {last} -> {last} [style=dashed];")?,
        Ending::Loops { to, action } => {
            writeln!(out, "  {last} -> {} [label={}];", to + 1, dot_string(&action.label()))?
        }
    }
    writeln!(out, "}}")
}

/// An arrow leads from a conjunct to one that needs it, and names the actions under which it does. A conjunct with a
/// counterexample is red.
pub fn proof_dot(out: &mut dyn Write, outcome: &induct::Outcome, name: &str) -> io::Result<()> {
    dot_header(out, name)?;
    for (number, (conjunct, row)) in outcome.conjuncts.iter().zip(&outcome.support).enumerate() {
        let is_open = outcome.counterexamples.iter().any(|counterexample| counterexample.conjunct() == number);
        writeln!(
            out,
            "  {number} [label={}{}];",
            dot_string(&conjunct.name),
            if is_open { ", color=red" } else { "" }
        )?;
        let needs = row.iter().zip(&outcome.families);
        let needs = needs.flat_map(|(support, family)| support.iter().flatten().map(|other| (other, &family.name)));
        for (other, actions) in needs.into_group_map().into_iter().sorted() {
            writeln!(out, "  {other} -> {number} [label={}];", dot_string(&actions.iter().unique().join(", ")))?;
        }
    }
    writeln!(out, "}}")
}
