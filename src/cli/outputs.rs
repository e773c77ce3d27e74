//! The files that a run writes beside its report: `--report`, `--itf`, `--dot` and `--tests`.
//!
//! Each path is *claimed* before the run, so that a slip costs no search and replaces nothing of the user's. A file
//! that then cannot be written is added to the report as an error; a violation keeps its result.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use super::files::{cannot_write, claim};
use super::test_suite;
use crate::diagnostic::{Diagnostic, Error, ErrorKind, Result, Sources};
use crate::explore::state_graph::{Merging, StateGraph};
use crate::explore::{Outcome, Stop, Trace, Verdict};
use crate::induct;
use crate::model::Model;
use crate::report::Report;
use crate::report::export::{self, MAX_GRAPH_STATES};
use crate::report::html::{MAX_DRAWN_STATES, Page};

/// Writes an export, and says so in the report.
pub fn save(path: &Path, report: &mut Report, content: impl FnOnce(&mut dyn Write) -> io::Result<()>) {
    let write = || {
        let mut out = BufWriter::new(File::create(path)?);
        content(&mut out).and_then(|()| out.flush())
    };
    let result = claim(path).and_then(|()| write().map_err(|error| cannot_write(path, error)));
    tell(result.map(|()| format!("Wrote {}.", path.display())), report);
}

fn tell(result: Result<String>, report: &mut Report) {
    match result {
        Ok(line) => report.line(line),
        Err(error) => {
            let failure = Report::failure(std::slice::from_ref(&error), &Sources::default());
            report.errors += &failure.errors;
            report.field("output_error", error.message);
            if report.exit == 0 {
                report.exit = failure.exit;
                report.field("result", failure.json["result"].clone());
            }
        }
    }
}

#[derive(clap::Args, Default)]
pub struct PageOutput {
    /// Write a page about the run, which works offline
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
}

impl PageOutput {
    fn write(&self, spec: &str, command: &str, report: &mut Report, fill: impl FnOnce(&mut Page)) {
        if let Some(path) = &self.report {
            let mut page = Page::new(spec, command, report);
            fill(&mut page);
            save(path, report, |out| out.write_all(page.html().as_bytes()));
        }
    }
}

#[derive(clap::Args, Default)]
pub struct ProofOutputs {
    #[command(flatten)]
    page: PageOutput,
    /// Write the proof graph for Graphviz
    #[arg(long, value_name = "FILE.dot")]
    dot: Option<PathBuf>,
}

impl ProofOutputs {
    pub fn claim(&self) -> Result<()> {
        self.page.report.iter().chain(&self.dot).try_for_each(|path| claim(path))
    }

    /// `checked` is the check of an invariant with its model, if the run got that far. `fill` adds the rest of the page.
    pub fn write(
        &self,
        (spec, command): (&str, &str),
        checked: Option<(&induct::Outcome, &Model)>,
        sources: &Sources,
        report: &mut Report,
        fill: impl FnOnce(&mut Page),
    ) {
        self.page.write(spec, command, report, |page| {
            checked.inspect(|(outcome, model)| page.induction(outcome, &model.ir, sources));
            fill(page);
        });
        match (&self.dot, checked) {
            (Some(path), Some((outcome, _))) => save(path, report, |out| export::proof_dot(out, outcome, spec)),
            (Some(path), None) => {
                report.line(format!("There is no proof graph, so {} was not written.", path.display()))
            }
            (None, _) => {}
        }
    }
}

#[derive(clap::Args, Default)]
pub struct TraceOutputs {
    #[command(flatten)]
    page: PageOutput,
    /// Write the trace of a fault in the Informal Trace Format
    #[arg(long, value_name = "FILE.json")]
    itf: Option<PathBuf>,
}

impl TraceOutputs {
    pub fn claim(&self) -> Result<()> {
        self.page.report.iter().chain(&self.itf).try_for_each(|path| claim(path))
    }

    /// `fill` adds to the page whatever is not the trace.
    pub fn write(
        &self,
        model: &Model,
        command: &str,
        trace: Option<&Trace>,
        report: &mut Report,
        fill: impl FnOnce(&mut Page),
    ) {
        self.page.write(&model.name, command, report, |page| {
            trace.inspect(|trace| page.trace(trace));
            fill(page);
        });
        match (&self.itf, trace) {
            (Some(path), Some(trace)) => save(path, report, |out| writeln!(out, "{}", export::itf(trace, &model.name))),
            (Some(path), None) => report.line(format!("There is no trace, so {} was not written.", path.display())),
            (None, _) => {}
        }
    }
}

#[derive(clap::Args, Default)]
pub struct CheckOutputs {
    #[command(flatten)]
    of_trace: TraceOutputs,
    /// Write the state graph for Graphviz
    #[arg(long, value_name = "FILE.dot")]
    dot: Option<PathBuf>,
    /// Write behaviours that cover every transition, for model-based tests
    #[arg(long, value_name = "DIR")]
    tests: Option<PathBuf>,
}

/// The states that a search found, and the steps among them.
pub fn searched_graph(model: &Model, outcome: &Outcome, stop: &Stop) -> Result<StateGraph> {
    if outcome.counts.distinct > MAX_GRAPH_STATES {
        let message = format!("the graph has more than {MAX_GRAPH_STATES} states, which is the limit for writing one");
        return Err(Diagnostic::new(ErrorKind::Unsupported, message));
    }
    let merging = if outcome.used_symmetry { Merging::ViewAndSymmetry } else { Merging::View };
    StateGraph::explore(model, merging, outcome.counts.distinct as usize, stop)
}

impl CheckOutputs {
    pub fn claim(&self) -> Result<()> {
        self.of_trace.claim()?;
        self.dot.as_deref().map_or(Ok(()), claim)?;
        self.tests.as_deref().map_or(Ok(()), |folder| test_suite::replaceable_files(folder).map(drop))
    }

    pub fn write(&self, model: &Model, outcome: &Outcome, stop: &Stop, report: &mut Report) {
        let (counts, trace) = (outcome.counts, outcome.trace.as_ref());
        self.of_trace.write(model, "check", trace, report, |page| {
            page.figures(&[
                ("distinct states", counts.distinct),
                ("generated", counts.generated),
                ("levels deep", counts.depth),
            ]);
            page.coverage(&outcome.coverage);
            page.depths(&outcome.states_by_depth);
            if (1..=MAX_DRAWN_STATES).contains(&counts.distinct)
                && let Ok(graph) = searched_graph(model, outcome, stop)
            {
                page.graph(&graph, trace);
            }
        });
        if let Some(path) = &self.dot {
            match searched_graph(model, outcome, stop) {
                Ok(graph) => save(path, report, |out| export::graph_dot(out, &graph, &model.name)),
                Err(error) => tell(Err(unwritten(path, error)), report),
            }
        }
        match &self.tests {
            Some(_) if outcome.verdict != Verdict::Ok => {
                report.line("No tests were written, since the check did not pass.")
            }
            Some(folder) => {
                tell(test_suite::write(model, folder, stop).map_err(|error| unwritten(folder, error)), report)
            }
            None => {}
        }
    }
}

fn unwritten(path: &Path, mut error: Error) -> Error {
    error.span = None;
    error.note(format!("while writing {}", path.display()))
}
