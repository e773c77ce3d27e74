//! `--watch`: runs the command again whenever one of its inputs changes.
//!
//! Each run is a process of its own, so one that is overtaken by an edit can be ended at once, and leaves nothing behind.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, SystemTime};

use super::context::{Failure, Global};
use crate::diagnostic::{Diagnostic, ErrorKind, Sources};
use crate::model::Spec;
use crate::report::{self, FAINT, Report};

const POLL: Duration = Duration::from_millis(100);
/// The files that these flags name are written, not read.
const OUTPUT_FLAGS: [&str; 6] = ["--report", "--itf", "--dot", "--tests", "--out", "--checkpoint"];

/// When each file last changed, and its size; `None` while it does not exist.
type Stamps = BTreeMap<PathBuf, Option<(SystemTime, u64)>>;

fn stamps(paths: impl IntoIterator<Item = PathBuf>) -> Stamps {
    let stamp = |path: &Path| path.metadata().and_then(|about| Ok((about.modified()?, about.len()))).ok();
    paths.into_iter().map(|path| (path.clone(), stamp(&path))).collect()
}

/// The files that the command line names, and for a spec its `.cfg` and the modules that it uses.
fn inputs(words: &[OsString], global: &Global) -> Vec<PathBuf> {
    let mut paths = Vec::new();
    let mut previous = String::new();
    for word in words.iter().map(|word| word.to_string_lossy()) {
        let (flag, value) = word.split_once('=').filter(|_| word.starts_with("--")).unwrap_or((&previous, &word));
        let path = Path::new(value);
        if path.extension().is_some_and(|extension| extension == "tla") {
            let mut sources = Sources::default();
            let loaded = Spec::load(path, &global.include, &mut sources);
            paths.extend(sources.iter().map(|source| source.path.clone()));
            paths.extend([path.into(), path.with_extension("cfg")]);
            // A module that is missing may be created next.
            let folders = path.parent().into_iter().chain(global.include.iter().map(PathBuf::as_path));
            paths.extend(folders.filter(|_| loaded.is_err()).map(|folder| Path::new(".").join(folder)));
        } else if path.is_file() && !OUTPUT_FLAGS.contains(&flag) {
            paths.push(path.into());
        }
        previous = word.to_string();
    }
    paths.extend(global.config.clone());
    paths
}

/// Returns only if the command cannot be started. `words` is the whole command line.
pub fn run(words: &[OsString], global: &Global) -> Result<Report, Failure> {
    let words: Vec<_> = words[1..].iter().filter(|word| *word != "--watch").cloned().collect();
    let failed = |error: std::io::Error| Diagnostic::new(ErrorKind::Config, format!("cannot run the command: {error}"));
    let program = std::env::current_exe().map_err(failed)?;
    loop {
        let before = stamps(inputs(&words, global));
        let mut running = Some(Command::new(&program).args(&words).spawn().map_err(failed)?);
        let changed = loop {
            std::thread::sleep(POLL);
            if running.take_if(|child| !matches!(child.try_wait(), Ok(None))).is_some() {
                report::note(&format!("{FAINT}Waiting for a change. Ctrl-C ends.{FAINT:#}"));
            }
            let now = stamps(before.keys().cloned());
            if let Some(path) = before.keys().rfind(|&path| before[path] != now[path]) {
                break path;
            }
        };
        if let Some(mut child) = running {
            _ = child.kill();
            _ = child.wait();
        }
        report::note(&format!("\n{FAINT}{} changed.{FAINT:#}", changed.display()));
        // An editor may save in several steps.
        std::thread::sleep(POLL);
    }
}
