//! One self-contained page about a run.
//!
//! The page is a fixed style sheet and script, and the run's data as JSON. The script puts the user's text into text
//! nodes only, and the page's policy forbids every request, so nothing in a spec can run or call out.

mod induction;

use std::collections::HashMap;

use itertools::Itertools;
use serde_json::{Value as Json, json};

use super::export::SIGNATURE;
use super::trace::{loop_json, shown_fields, step_label};
use super::{BAD, CHANGED, GOOD, Report};
use crate::explore::state_graph::StateGraph;
use crate::explore::{Coverage, Trace};

/// The most states that the page draws as a graph.
pub const MAX_DRAWN_STATES: u64 = 300;

/// The data of an HTML report.
pub struct Page(Json);

fn trace_json(trace: &Trace) -> Json {
    // A long trace repeats its values, so each is written once.
    let (mut texts, mut numbers) = (Vec::new(), HashMap::new());
    let step = |step| {
        let field = |(name, value): (&str, crate::value::Value)| {
            let number = *numbers.entry(value).or_insert_with(|| {
                texts.push(value.to_string());
                texts.len() - 1
            });
            json!([name, number])
        };
        json!({ "action": step_label(step), "fields": shown_fields(step, &trace.variables).into_iter().map(field).collect_vec() })
    };
    let steps = trace.steps.iter().map(step).collect_vec();
    Json::from_iter([("steps", steps.into()), ("texts", texts.into()), ("loop", loop_json(trace))])
}

impl Page {
    /// A page with the report's result, its headline and its errors.
    pub fn new(spec: &str, command: &str, report: &Report) -> Page {
        let is_verdict = |line: &&str| [GOOD, BAD, CHANGED].iter().any(|style| line.starts_with(&style.to_string()));
        let plain = |text: &str| anstream::adapter::strip_str(text).to_string();
        Page(json!({
            "spec": spec,
            "command": command,
            "result": report.json.get("result"),
            "passed": report.exit == 0,
            "headline": plain(report.text.lines().find(is_verdict).unwrap_or_default()),
            "errors": plain(&report.errors),
            "notes": report.json.get("notes"),
        }))
    }

    /// The figures at the top, each with what it counts.
    pub fn figures(&mut self, figures: &[(&str, u64)]) {
        self.0["figures"] = json!(figures);
    }

    pub fn trace(&mut self, trace: &Trace) {
        self.0["trace"] = trace_json(trace);
    }

    pub fn coverage(&mut self, coverage: &[Coverage]) {
        self.0["coverage"] =
            coverage.iter().map(|action| json!([&*action.name, action.generated, action.distinct])).collect();
    }

    pub fn depths(&mut self, states_by_depth: &[u64]) {
        self.0["depths"] = states_by_depth.into();
    }

    /// Draws the graph, with the trace picked out.
    pub fn graph(&mut self, graph: &StateGraph, trace: Option<&Trace>) {
        let state = |number| graph.state(number).iter().map(|value| value.to_string()).collect::<Json>();
        self.0["graph"] = json!({
            "variables": graph.variables.iter().map(|name| &**name).collect_vec(),
            "states": (0..graph.len()).map(state).collect_vec(),
            "initial": graph.initial,
            "complete": graph.is_complete,
            "actions": graph.actions.iter().map(|action| json!([&*action.name, action.label()])).collect_vec(),
            "edges": graph.transitions.iter().map(|step| [step.from, step.to, step.action]).collect_vec(),
            "path": trace.iter().flat_map(|trace| &trace.steps).map(|step| graph.number_of(&step.state)).collect_vec(),
        });
    }

    pub fn html(&self) -> String {
        // Inside a script element, only `<` can end the data.
        let data = self.0.to_string().replace('<', "\\u003c");
        let script = [include_str!("draw.js"), include_str!("page.js")].concat();
        format!(
            include_str!("page.html"),
            signature = SIGNATURE,
            style = include_str!("page.css"),
            data = data,
            script = script
        )
    }
}
