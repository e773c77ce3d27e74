//! Runs the cases of a random test in a child process, under a cap on memory and time.
//!
//! The child is this same test. So a case costs no process of its own, and one that aborts is still named.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;
use std::process::{Command, Output};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

const MAX_KILOBYTES: u64 = 3 << 20;
/// A case takes milliseconds.
const PATIENCE: Duration = Duration::from_secs(60);
/// Values are never freed, so a child runs only this many cases.
const CASES_PER_CHILD: u64 = 2000;
const MAX_FAILURES: usize = 20;
const IS_CHILD: &str = "ENDIVE_TEST_CHILD";
const ENDED: &str = "a case saw: ";

/// With as much stack as the binary has.
pub fn pool(workers: usize) -> rayon::ThreadPool {
    rayon::ThreadPoolBuilder::new().num_threads(workers).stack_size(64 << 20).build().unwrap()
}

/// Runs `case` on the first `usual` seeds, or on those that the environment's `variable` gives as `FIRST..END`.
///
/// A case keeps its files in the current folder, panics if something is wrong, and returns what it saw. Each of
/// `expected` must be seen, which shows that the cases get as far as they are meant to.
pub fn run(variable: &str, usual: u64, expected: &[&str], case: impl Fn(u64) -> Vec<String> + Sync) {
    let seeds = std::env::var(variable).map_or(0..usual, |text| {
        let range = text.split_once("..").and_then(|(first, end)| Some(first.parse().ok()?..end.parse().ok()?));
        range.filter(|range| !range.is_empty()).unwrap_or_else(|| panic!("{variable} is FIRST..END"))
    });
    if std::env::var_os(IS_CHILD).is_some() {
        return as_child(seeds, case);
    }
    let (mut next, mut tally, mut failures) = (seeds.start, BTreeMap::<String, u64>::new(), Vec::new());
    while next < seeds.end && failures.len() < MAX_FAILURES {
        let (folder, first) = (tempfile::tempdir().unwrap(), next);
        let output = child(folder.path(), variable, next..seeds.end.min(next + CASES_PER_CHILD));
        for seen in String::from_utf8_lossy(&output.stdout).lines().filter_map(|line| line.strip_prefix(ENDED)) {
            seen.split('\t').for_each(|what| *tally.entry(what.into()).or_default() += 1);
            next += 1;
        }
        if !output.status.success() || next == first {
            let (said, kept) = (String::from_utf8_lossy(&output.stderr), folder.keep());
            failures.push(format!("seed {next} ({}) left its files in {}: {said}", output.status, kept.display()));
            next += 1;
        }
    }
    println!("{tally:?}");
    assert!(failures.is_empty(), "\n{}", failures.join("\n"));
    let is_short = seeds.end - seeds.start < usual;
    assert!(is_short || expected.iter().all(|&what| tally.contains_key(what)), "one of {expected:?} never came up");
}

fn child(folder: &Path, variable: &str, seeds: Range<u64>) -> Output {
    let mut command = Command::new("sh");
    command.args(["-c", &format!("ulimit -d {MAX_KILOBYTES} && exec \"$@\""), "sh"]);
    command.arg(std::env::current_exe().unwrap());
    command.args([std::thread::current().name().unwrap(), "--exact", "--nocapture"]);
    command.env(IS_CHILD, "").env(variable, format!("{seeds:?}")).current_dir(folder).output().unwrap()
}

fn as_child(seeds: Range<u64>, case: impl Fn(u64) -> Vec<String> + Sync) {
    let (pool, (alive, signs)) = (pool(1), channel());
    std::thread::spawn(move || {
        let end = std::iter::repeat_with(|| signs.recv_timeout(PATIENCE)).find_map(Result::err);
        if end == Some(RecvTimeoutError::Timeout) {
            eprintln!("it hangs");
            std::process::exit(1);
        }
    });
    for seed in seeds {
        println!("\n{ENDED}{}", pool.install(|| case(seed)).join("\t"));
        alive.send(()).unwrap();
    }
}
