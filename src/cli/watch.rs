//! `--watch`: runs the command again whenever one of its inputs changes.
//!
//! Each run is a process of its own, so one that is overtaken by an edit can be ended at once, and leaves nothing behind.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, SystemTime};

use super::context::{Failure, Global, spec_path};
use crate::diagnostic::{Diagnostic, ErrorKind, Sources};
use crate::model::Spec;
use crate::report::{self, FAINT, Report};

const POLL: Duration = Duration::from_millis(100);
/// The files that these flags name are written, not read. Some of TLC's take a format before the file.
const OUTPUT_FLAGS: [&str; 7] = ["--report", "--itf", "--dot", "--emit-grammar", "-dump", "-dumptrace", "-userfile"];

/// When each file last changed, and its size; `None` while it does not exist.
type Stamps = BTreeMap<PathBuf, Option<(SystemTime, u64)>>;

fn stamps(paths: impl IntoIterator<Item = PathBuf>) -> Stamps {
    let stamp = |path: &Path| path.metadata().and_then(|about| Ok((about.modified()?, about.len()))).ok();
    paths.into_iter().map(|path| (path.clone(), stamp(&path))).collect()
}

/// The files that the command line names, and for a spec its `.cfg` and the modules that it uses.
fn inputs(words: &[OsString], global: &Global) -> Vec<PathBuf> {
    let mut paths = Vec::new();
    let words: Vec<_> = words.iter().map(|word| word.to_string_lossy()).collect();
    for (index, word) in words.iter().enumerate() {
        let before = |count: usize| index.checked_sub(count).map_or("", |at| &words[at]);
        let is_format = |word: &str| matches!(word.split(',').next(), Some("dot" | "json" | "tla"));
        let flag = if is_format(before(1)) { before(2) } else { before(1) };
        let (flag, value) = word.split_once('=').filter(|_| word.starts_with("--")).unwrap_or((flag, word));
        if OUTPUT_FLAGS.iter().any(|output| output.eq_ignore_ascii_case(flag)) {
            continue;
        }
        let path = &spec_path(Path::new(value));
        if path.extension().is_some_and(|extension| extension == "tla") {
            let mut sources = Sources::default();
            let loaded = Spec::load(path, &global.include, &mut sources);
            paths.extend(sources.iter().map(|source| source.path.clone()));
            paths.extend([path.into(), path.with_extension("cfg")]);
            // A module that is missing may be created next.
            let folders = path.parent().into_iter().chain(global.include.iter().map(PathBuf::as_path));
            paths.extend(folders.filter(|_| loaded.is_err()).map(|folder| Path::new(".").join(folder)));
        } else if path.is_file() {
            paths.push(path.into());
        }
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_that_the_run_writes_is_not_watched() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let is_watched = |flags: &str| {
            let words: Vec<_> = flags.split(' ').map(OsString::from).chain([file.path().into()]).collect();
            !inputs(&words, &Global::default()).is_empty()
        };
        assert!(is_watched("infer --grammar"));
        assert!(!["infer --emit-grammar", "tlc -dumpTrace json", "tlc -userFile"].into_iter().any(is_watched));
    }
}
