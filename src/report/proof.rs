//! What became of a TLAPS proof. The word "proved" appears only if tlapm accepted every step.

use std::path::{Path, PathBuf};

use itertools::Itertools;
use serde_json::json;

use super::{BAD, GOOD, Report, counted};
use crate::proof::{Progress, Proof, Status};

/// The exit code of a run in which tlapm did not accept the proof.
const PROOF_FAILED: u8 = 8;
/// After these comes a stack trace, if anything.
const COMPLAINT_LINES: usize = 6;

/// Adds `proof`, which was written to `path`, to the report of an inductive invariant. It needs the modules in `include`.
pub fn add(report: &mut Report, proof: &Proof, path: &Path, include: &[PathBuf]) {
    let failed = proof.lemmas.iter().filter(|lemma| lemma.status == Status::Failed).collect_vec();
    let command = command(path, include, &proof.preceding);
    let (path, steps) = (path.display(), counted(proof.lemmas.len() as u64, "step"));
    report.line("");
    match proof.status {
        Status::Proved => {
            report.line(format!(
                "{GOOD}tlapm proved{GOOD:#} {}, for every instance: all {steps} of {path}.",
                proof.theorem
            ));
            conclude(report, "inductive", 0);
        }
        Status::Failed if proof.complaints.is_empty() => {
            report.line(format!("{BAD}tlapm failed{BAD:#} on {} of the {steps} of {path}:", failed.len()));
            failed.iter().for_each(|lemma| report.line(format!("  {path}:{}: {}", lemma.line, lemma.name)));
            report
                .line("Such a step is false on a larger instance, lacks an ASSUME, or is too hard for the back ends.");
            report.line("On a busy machine, --stretch 3 gives them more time.");
            conclude(report, "proof-failed", PROOF_FAILED);
        }
        Status::Failed => {
            report.line(format!("{BAD}tlapm could not check{BAD:#} {path}:"));
            let lines = proof.complaints.iter().flat_map(|complaint| complaint.lines()).filter(|line| !line.is_empty());
            lines.take(COMPLAINT_LINES).for_each(|line| report.line(format!("  {line}")));
            conclude(report, "proof-failed", PROOF_FAILED);
        }
        Status::Unchecked => {
            report.line(format!(
                "Wrote {path}, a proof of {} in {steps}. It has not been checked. To check it:",
                proof.theorem
            ));
            report.line(format!("  {command}"));
            if let Some(reason) = &proof.interruption {
                report.line(format!("{BAD}tlapm was stopped: {reason}.{BAD:#}"));
                conclude(report, "incomplete", 3);
            }
        }
    }
    if !proof.assumptions.is_empty() {
        report.line("The proof assumes more than the spec does. Each of these holds in this instance:");
        proof.assumptions.iter().for_each(|assumption| report.line(format!("  {assumption}")));
    }
    if !proof.overrides.is_empty() {
        report.line(format!(
            "The theorem is about the spec as written. The checked model had {}.",
            proof.overrides.join(", ")
        ));
    }
    let steps = proof
        .lemmas
        .iter()
        .map(|lemma| json!({ "name": lemma.name, "line": lemma.line, "status": word(lemma.status, "accepted") }));
    let summary = json!({
        "status": word(proof.status, "proved"),
        "file": path.to_string(),
        "theorem": proof.theorem,
        "assumptions": proof.assumptions,
        "overrides": proof.overrides,
        "errors": proof.complaints,
        "steps": steps.collect_vec(),
    });
    report.field("proof", summary);
}

/// The shell command that checks the module at `path`.
fn command(path: &Path, include: &[PathBuf], preceding: &[PathBuf]) -> String {
    let quoted = |path: &Path| {
        let text = if path.as_os_str().is_empty() { ".".into() } else { path.to_string_lossy() };
        let is_plain = text.chars().all(|c| c.is_alphanumeric() || "/._-".contains(c));
        if is_plain { text.into_owned() } else { format!("'{}'", text.replace('\'', r"'\''")) }
    };
    let include = include.iter().map(|folder| format!("-I {}", quoted(folder)));
    let files = preceding.iter().map(PathBuf::as_path).chain([path]).map(quoted);
    format!("tlapm --strict {}", include.chain(files).format(" "))
}

fn conclude(report: &mut Report, result: &str, exit: u8) {
    report.field("result", result);
    report.exit = exit;
}

fn word(status: Status, success: &'static str) -> &'static str {
    match status {
        Status::Proved => success,
        Status::Failed => "failed",
        Status::Unchecked => "unchecked",
    }
}

pub fn progress_line(progress: &Progress) -> String {
    const NAMES_SHOWN: usize = 4;
    match progress {
        Progress::Trying { round: 1, steps } => format!("tlapm: trying {}", counted(steps.len() as u64, "step")),
        Progress::Trying { steps, .. } => {
            let more = if steps.len() > NAMES_SHOWN {
                format!(" and {} more", steps.len() - NAMES_SHOWN)
            } else {
                String::new()
            };
            format!("tlapm: trying another way for {}{more}", steps.iter().take(NAMES_SHOWN).join(", "))
        }
        Progress::Minimising { steps } => format!("tlapm: trying {} with fewer facts", counted(*steps as u64, "step")),
        Progress::Checking { steps } => format!("tlapm: checking the whole module, {}", counted(*steps as u64, "step")),
    }
}
