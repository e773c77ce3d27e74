//! The parts of the page about an invariant: its proof graph, its open CTIs, and the rounds that found it.

use itertools::Itertools;
use serde_json::{Value as Json, json};

use super::{Page, trace_json};
use crate::diagnostic::Sources;
use crate::explore::{Trace, TraceStep};
use crate::induct::{Counterexample, Outcome};
use crate::infer::Round;
use crate::model::Formula;
use crate::model::ir::{Expr, Ir};
use crate::value::Value;

fn cti_json(counterexample: &Counterexample, ir: &Ir) -> Json {
    let step = |action, state: &[Value]| TraceStep { action, state: state.to_vec(), alias: None, span: None };
    let (steps, error) = match counterexample {
        Counterexample::Initial { state, .. } => (vec![step(None, state)], None),
        Counterexample::Step { cti, .. } => match &cti.after {
            Ok(after) => (vec![step(None, &cti.before), step(Some(cti.action.clone()), after)], None),
            Err(error) => {
                (vec![step(None, &cti.before)], Some(format!("{} cannot be evaluated: {error}", cti.action.label())))
            }
        },
    };
    let trace = Trace { variables: ir.variables.clone(), steps, ..Trace::default() };
    json!({ "lemma": counterexample.conjunct(), "trace": trace_json(&trace), "error": error })
}

impl Page {
    pub fn induction(&mut self, outcome: &Outcome, ir: &Ir, sources: &Sources) {
        let lemma = |Formula { name, expr }: &Formula| {
            let body = if let Expr::Named { body, .. } = ir.expr(*expr) { body } else { expr };
            json!([name, sources.text(ir.span(*body)).split_whitespace().join(" ")])
        };
        self.figures(&[
            ("conjuncts", outcome.conjuncts.len() as u64),
            ("actions", outcome.families.len() as u64),
            ("open CTIs", outcome.counterexamples.len() as u64),
        ]);
        self.0["proof"] = json!({
            "lemmas": outcome.conjuncts.iter().map(lemma).collect_vec(),
            "actions": outcome.families.iter().map(|family| &*family.name).collect_vec(),
            "cells": outcome.support,
        });
        self.0["ctis"] = outcome.counterexamples.iter().map(|counterexample| cti_json(counterexample, ir)).collect();
    }

    pub fn rounds(&mut self, rounds: &[Round]) {
        let round = |Round { goal, action, ctis, added }: &Round| {
            json!([ctis, added.iter().map(|lemma| lemma.1).sum::<usize>(), format!("{goal} under {action}")])
        };
        self.0["rounds"] = rounds.iter().map(round).collect();
    }
}
