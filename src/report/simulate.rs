//! The report of `endive simulate`.

use std::time::Duration;

use itertools::Itertools;
use serde_json::Value as Json;

use super::check::verdict_report;
use super::{Report, counted};
use crate::diagnostic::Sources;
use crate::explore::Verdict;
use crate::explore::simulate::Simulation;

pub fn report(simulation: &Simulation, seed: u64, elapsed: Duration, sources: &Sources) -> Report {
    let Simulation { verdict, trace, original_length, behaviours, steps, coverage } = simulation;
    let mut report = verdict_report(verdict, trace.as_ref(), sources);
    let never_fired = coverage.iter().filter(|action| action.generated == 0).map(|action| &*action.name).collect_vec();
    if trace.as_ref().is_some_and(|trace| trace.steps.len() < *original_length) {
        report.line(format!("The behaviour was shortened from {}.", counted(*original_length as u64 - 1, "step")));
    }
    if *behaviours > 0 {
        let (behaviours, steps) = (counted(*behaviours, "random behaviour"), counted(*steps, "step"));
        report.line(format!("{behaviours} with {steps}, from seed {seed}, in {:.2} s.", elapsed.as_secs_f64()));
    }
    if *verdict == Verdict::Ok {
        report.line(match &never_fired[..] {
            [] => "Every action fired.".into(),
            names => format!("Never fired: {}.", names.join(", ")),
        });
        report.line("This is a sample: other behaviours may still have errors.");
    }
    report.field("seed", seed);
    report.field("behaviours", *behaviours);
    report.field("steps", *steps);
    report.field("seconds", elapsed.as_secs_f64());
    report.field("never_fired", never_fired);
    report.field("steps_by_action", coverage.iter().map(|action| (&*action.name, action.generated)).collect::<Json>());
    report
}
