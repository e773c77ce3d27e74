//! The files of `-dump` and `-dumpTrace`, in the shapes that programs written for TLC read.

use std::io::{self, Write};
use std::path::Path;

use itertools::Itertools;

use super::{Place, Places, state_text};
use crate::diagnostic::Result;
use crate::eval::Action;
use crate::explore::state_graph::StateGraph;
use crate::explore::{Ending, Trace};
use crate::library::files::to_json;
use crate::model::Model;
use crate::report::export::dot_string;
use crate::report::trace::shown_fields;
use crate::value::Value;

/// The size of Graphviz's colour scheme `paired12`.
const COLOURS: usize = 12;

fn text_of(graph: &StateGraph, number: usize) -> String {
    let fields = graph.variables.iter().map(|name| &**name).zip(graph.state(number).iter().copied());
    state_text(&fields.collect_vec(), &[])
}

pub fn states(out: &mut dyn Write, graph: &StateGraph) -> io::Result<()> {
    (0..graph.len()).try_for_each(|number| writeln!(out, "State {}:\n{}", number + 1, text_of(graph, number)))
}

pub fn graph(out: &mut dyn Write, graph: &StateGraph, labels: bool, colours: bool) -> io::Result<()> {
    writeln!(out, "digraph DiskGraph {{\nnode [shape=box,style=rounded]\nedge [colorscheme=\"paired12\"]")?;
    for number in 0..graph.len() {
        let lines = text_of(graph, number).lines().map(dot_string).collect_vec();
        let label = lines.iter().map(|quoted| &quoted[1..quoted.len() - 1]).join("\\n");
        let style = if number < graph.initial { ",style = filled" } else { "" };
        writeln!(out, "{} [label=\"{label}\"{style}];", number + 1)?;
    }
    let names = graph.actions.iter().map(|action| &action.name).unique().collect_vec();
    let attributes = graph.actions.iter().map(|action| {
        let label = dot_string(&if labels { action.label() } else { String::new() });
        let index = names.iter().position(|&name| *name == action.name).filter(|_| colours);
        let colour = index.map_or("black".into(), |index| (index % COLOURS + 1).to_string());
        format!("[label={label},color=\"{colour}\",fontcolor=\"{colour}\"]")
    });
    let attributes = attributes.collect_vec();
    for step in &graph.transitions {
        writeln!(out, "{} -> {} {};", step.from + 1, step.to + 1, attributes[step.action as usize])?;
    }
    writeln!(out, "}}")
}

/// The numbered states of a trace, and its steps as `<<state, action, state>>`.
fn counterexample(trace: &Trace, model: &Model, places: Places) -> Result<[Vec<Value>; 2]> {
    let numbered =
        |(number, step)| Ok(Value::seq(&[Value::int(number), Value::record(shown_fields(step, &trace.variables))?]));
    let states: Vec<Value> = (1..).zip(&trace.steps).map(numbered).collect::<Result<_>>()?;
    let forward =
        trace.steps.iter().enumerate().filter_map(|(to, step)| Some((to.checked_sub(1)?, step.action.as_ref()?, to)));
    let back = match &trace.ending {
        Ending::Loops { to, action } => Some((states.len() - 1, action, *to)),
        Ending::Finite | Ending::Stutters => None,
    };
    let step = |(from, action, to): (usize, &Action, usize)| {
        Ok(Value::seq(&[states[from], action_record(action, model, places)?, states[to]]))
    };
    Ok([forward.chain(back).map(step).collect::<Result<_>>()?, states])
}

fn action_record(action: &Action, model: &Model, places: Places) -> Result<Value> {
    let Place { module, first, last } = places.of(model.ir.span(action.body));
    let numbers = [("beginLine", first.0), ("beginColumn", first.1), ("endLine", last.0), ("endColumn", last.1)];
    let numbers = numbers.map(|(name, number)| (name, Value::int(number as i64)));
    let location = Value::record(numbers.into_iter().chain([("module", Value::string(&module))]))?;
    let arguments = action.args.iter().map(|argument| argument.settled()).collect::<Result<Vec<_>>>()?;
    Value::record([
        ("name", Value::string(&action.name)),
        ("location", location),
        ("arguments", Value::seq(&arguments)),
    ])
}

pub fn trace_json(trace: &Trace, model: &Model, places: Places) -> Result<String> {
    let [actions, states] = counterexample(trace, model, places)?.map(|items| to_json(Value::seq(&items)));
    let variables = trace.variables.iter().map(|name| &**name).collect_vec();
    Ok(serde_json::json!({ "counterexample": { "action": actions?, "state": states? }, "vars": variables }).to_string())
}

pub fn trace_module(path: &Path, trace: &Trace, model: &Model, places: Places) -> Result<String> {
    let [actions, states] = counterexample(trace, model, places)?.map(|items| items.iter().join(",\n    "));
    let name = path.file_stem().unwrap_or_default().display();
    Ok(format!(
        "---- MODULE {name} ----\nLOCAL INSTANCE TLC\n\nCounterExample ==\n  \
         [action |-> {{\n    {actions}}},\n   state |-> {{\n    {states}}}]\n===="
    ))
}
