//! The folder of `check --tests`: one log for each behaviour of a tour of the state graph.
//!
//! A manifest holds each file's hash. A later run replaces the files that still have it, and touches no other.

use std::fmt::Write as _;
use std::fs;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use itertools::Itertools;
use xxhash_rust::xxh3::xxh3_64;

use super::files::{cannot_write, claim};
use crate::diagnostic::{Diagnostic, ErrorKind, Result};
use crate::explore::Stop;
use crate::explore::state_graph::{Merging, StateGraph};
use crate::model::Model;
use crate::report::counted;
use crate::report::export::{MAX_GRAPH_STATES, SIGNATURE, log_action, log_state};

const MANIFEST: &str = "manifest.txt";

fn manifest_line(name: &str, content: &[u8]) -> String {
    format!("{name} {:016x}", xxh3_64(content))
}

/// The tests of an earlier run. It is an error if a file is named like one but is not as that run left it.
pub fn replaceable_files(folder: &Path) -> Result<Vec<PathBuf>> {
    if !folder.exists() {
        return Ok(Vec::new());
    }
    let entries: Vec<fs::DirEntry> =
        fs::read_dir(folder).and_then(Iterator::collect).map_err(|error| cannot_write(folder, error))?;
    claim(&folder.join(MANIFEST))?;
    let manifest = fs::read_to_string(folder.join(MANIFEST)).unwrap_or_default();
    let known: ahash::AHashSet<&str> = manifest.lines().collect();
    let mut files = Vec::new();
    for entry in entries {
        let (name, path) = (entry.file_name().to_string_lossy().into_owned(), entry.path());
        if name.strip_suffix(".ndjson").is_some_and(|stem| stem.bytes().all(|byte| byte.is_ascii_digit())) {
            if !fs::read(&path).is_ok_and(|content| known.contains(&*manifest_line(&name, &content))) {
                let error = cannot_write(&path, "endive did not write it, or it was edited since");
                return Err(error.help("move it, or choose another folder"));
            }
            files.push(path);
        }
    }
    Ok(files)
}

/// Gives the line to report.
pub fn write(model: &Model, folder: &Path, stop: &Stop) -> Result<String> {
    let graph = StateGraph::explore(model, Merging::Nothing, MAX_GRAPH_STATES as usize, stop)?;
    if !graph.is_complete {
        let message = format!("the model has more than {MAX_GRAPH_STATES} states, which is the limit for tests");
        return Err(Diagnostic::new(ErrorKind::Unsupported, message).note("tests use neither VIEW nor SYMMETRY"));
    }
    let failed = |error| cannot_write(folder, error);
    replaceable_files(folder)?.iter().try_for_each(fs::remove_file).map_err(failed)?;
    let manifest = fs::create_dir_all(folder).and_then(|()| fs::File::create(folder.join(MANIFEST)));
    let mut manifest = BufWriter::new(manifest.map_err(failed)?);
    writeln!(manifest, "# {SIGNATURE}: each test, and its hash").map_err(failed)?;

    let actions = graph.actions.iter().map(log_action).collect_vec();
    let mut states: Vec<Option<String>> = vec![None; graph.len()];
    let (mut behaviours, mut steps) = (0, 0);
    for (start, path) in graph.tour() {
        stop.check()?;
        let mut log = String::new();
        let rest = path.iter().map(|step| (&*actions[step.action as usize], step.to as usize));
        for (action, number) in [("\"action\":\"Init\"", start)].into_iter().chain(rest) {
            let state = states[number].get_or_insert_with(|| log_state(&graph.variables, graph.state(number)));
            _ = writeln!(log, "{{{action},\"state\":{state}}}");
        }
        (behaviours, steps) = (behaviours + 1, steps + path.len() as u64);
        let name = format!("{behaviours:06}.ndjson");
        writeln!(manifest, "{}", manifest_line(&name, log.as_bytes())).map_err(failed)?;
        fs::write(folder.join(name), log).map_err(failed)?;
    }
    manifest.flush().map_err(failed)?;
    Ok(format!(
        "Wrote {} with {} to {}, covering {}.",
        counted(behaviours, "behaviour"),
        counted(steps, "step"),
        folder.display(),
        counted(graph.transitions.len() as u64, "transition"),
    ))
}
