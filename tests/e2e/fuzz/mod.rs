//! Damaged input to each reader gives a result or an error that can be shown, and never a crash or a hang.
//!
//! `FUZZ=0..100000` picks the seeds.

mod mutate;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use endive::diagnostic::{Error, Sources};
use endive::explore::conformance::Monitor;
use endive::explore::{self, Checkpoints, EngineChoice, ModelId, Options, Outcome, Stop};
use endive::infer::Grammar;
use endive::model::{Model, Spec};
use endive::report::{self, Report};
use serde_json::Value as Json;

use crate::campaign;
use crate::support::in_repo;
use mutate::Mutator;

/// Enough to run each action of a sample.
const MAX_STATES: u64 = 300;

/// A case damages a sample, has it read, and says how that ended.
fn fuzz(usual: u64, endings: &[&str], case: impl Fn(&mut Mutator) -> String + Sync) {
    campaign::run("FUZZ", usual, endings, |seed| vec![case(&mut Mutator::new(seed))]);
}

fn sample(name: &str) -> PathBuf {
    in_repo("tests/e2e/fuzz/samples").join(name)
}

/// Writes a damaged copy of a sample to the current folder.
fn damaged<'a>(mutator: &mut Mutator, name: &'a str) -> &'a Path {
    std::fs::write(name, mutator.text(&std::fs::read(sample(name)).unwrap())).unwrap();
    Path::new(name)
}

fn ending(result: &Json, exit: Option<i32>) -> String {
    match exit {
        Some(150) => "spec-error".into(),
        Some(151) => "config-error".into(),
        _ => result.as_str().unwrap().into(),
    }
}

fn result_of(report: Report) -> String {
    ending(&report.json["result"], Some(report.exit.into()))
}

fn refusal(errors: &[Error], sources: &Sources) -> String {
    assert!(!errors.is_empty() && errors.iter().all(|error| !error.message.is_empty()));
    for span in errors.iter().filter_map(|error| error.span) {
        assert!(sources.get(span.file).text.get(span.range()).is_some(), "{errors:?} points at no text");
    }
    result_of(Report::failure(errors, sources))
}

fn load(module: &Path, config: &Path, sources: &mut Sources) -> Result<Model, Vec<Error>> {
    let spec = Spec::load(module, &[], sources)?;
    spec.read_config(Some(config), sources).and_then(|config| Model::new(&spec, &config)).map_err(|error| vec![error])
}

fn shown(outcome: &Outcome, sources: &Sources) -> String {
    result_of(report::check::report(outcome, Duration::ZERO, Default::default(), sources))
}

fn check(module: &Path, config: &Path, mutator: &mut Mutator) -> String {
    let mut sources = Sources::default();
    let model = match load(module, config, &mut sources) {
        Ok(model) => model,
        Err(errors) => return refusal(&errors, &sources),
    };
    model.warnings.iter().for_each(|warning| _ = report::diagnostic::warning_text(warning, &sources));
    let engine = mutator.one_of(&[EngineChoice::Eval, EngineChoice::Circuit]);
    // Damage can make a model of any size, which is no fault of the reader.
    let stop = Stop::after(Some(Duration::from_secs(1)));
    shown(
        &explore::check(&model, &Options { engine, stop, max_states: Some(MAX_STATES), ..Options::default() }),
        &sources,
    )
}

#[test]
fn modules() {
    fuzz(2000, &["ok", "spec-error", "error"], |mutator| {
        check(damaged(mutator, "Wide.tla"), &sample("Wide.cfg"), mutator)
    });
}

#[test]
fn configurations() {
    fuzz(1000, &["ok", "config-error"], |mutator| {
        let name = mutator.one_of(&["Wide.cfg", "Reduced.cfg"]);
        check(&sample("Wide.tla"), damaged(mutator, name), mutator)
    });
}

#[test]
fn algorithms() {
    fuzz(2000, &["ok", "spec-error"], |mutator| {
        let name = mutator.one_of(&["Braces.tla", "Keywords.tla"]);
        check(damaged(mutator, name), &sample("Algorithm.cfg"), mutator)
    });
}

/// A grammar that can be read goes on to the binary, which checks its names and searches it.
fn infer(grammar: &Path, flags: &[&str]) -> String {
    let mut sources = Sources::default();
    if let Err(error) = Grammar::read(grammar, &mut sources) {
        assert!(error.span.is_some(), "{error:?} has no place");
        return format!("unread: {}", refusal(&[error], &sources));
    }
    ["Lock.tla", "Lock.cfg"].iter().for_each(|name| _ = std::fs::copy(sample(name), name).unwrap());
    let mut command = Command::new(env!("CARGO_BIN_EXE_endive"));
    let output = command
        .args(["infer", "Lock.tla", "--json", "--workers", "1", "--timeout", "20"])
        .args(flags)
        .output()
        .unwrap();
    let said = String::from_utf8_lossy(&output.stderr);
    let answer: Json = serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{said}"));
    assert!(answer["result"] != "incomplete", "it hangs: {said}");
    // The next case must not start from this one's lemmas.
    _ = std::fs::remove_file("Lock_Hints.txt");
    ending(&answer["result"], output.status.code())
}

#[test]
fn grammars() {
    fuzz(1000, &["unread: spec-error", "spec-error", "inductive"], |mutator| {
        let name = mutator.one_of(&["grammar.txt", "grammar.json"]);
        infer(damaged(mutator, name), &["--grammar", name, "--only-grammar"])
    });
}

#[test]
fn hints() {
    fuzz(400, &["unread: spec-error", "inductive"], |mutator| infer(damaged(mutator, "Lock_Hints.txt"), &[]))
}

#[test]
fn logs() {
    let (mut sources, stop) = (Sources::default(), Stop::default());
    let model = load(&sample("Store.tla"), &sample("Store.cfg"), &mut sources).unwrap();
    fuzz(10000, &["ok", "rejected", "config-error"], |mutator| {
        let log = std::fs::read(damaged(mutator, "log.ndjson")).unwrap();
        let mut monitor = Monitor::new(&model, &["Tick".into()], &stop).unwrap();
        for line in String::from_utf8_lossy(&log).lines().filter(|line| !line.is_empty()) {
            match monitor.follow(line) {
                Ok(None) => {}
                Ok(Some(why)) => {
                    return result_of(report::conformance::rejected(
                        &why,
                        "log",
                        1,
                        line,
                        &model.ir.variables,
                        &sources,
                    ));
                }
                Err(error) => return refusal(&[error.note(report::conformance::excerpt(line))], &sources),
            }
        }
        "ok".into()
    });
}

/// Resumes from one of the stored checkpoints, after `damage`. Gives the result, and whether anything was changed.
fn resume(mutator: &mut Mutator, damage: fn(&mut Mutator, &[u8]) -> Vec<u8>) -> (String, bool) {
    let (stored, mut sources) = (in_repo("tests/e2e/checkpoints-v1"), Sources::default());
    let config = stored.join(mutator.one_of(&["Values.cfg", "Bits.cfg", "Live.cfg"]));
    let model = load(&stored.join("Test.tla"), &config, &mut sources).unwrap();
    let model_id = ModelId::new(&sources, &[]);
    let name = format!("Test.{}.checkpoint", model_id.short());
    let whole = std::fs::read(stored.join(&name)).unwrap();
    let bytes = damage(mutator, &whole);
    std::fs::write(name, &bytes).unwrap();
    let checkpoints = Checkpoints {
        folder: ".".into(),
        name: "Test".into(),
        save: false,
        period: None,
        resume: true,
        notify: |_| {},
    };
    let options = Options {
        engine: mutator.one_of(&[EngineChoice::Eval, EngineChoice::Circuit]),
        checkpoints: Some(checkpoints),
        model_id,
        // A changed value can make the model endless.
        max_states: Some(5000),
        ..Options::default()
    };
    (shown(&explore::check(&model, &options), &sources), bytes != whole)
}

#[test]
fn checkpoints() {
    fuzz(600, &["config-error"], |mutator| {
        let (result, is_changed) = resume(mutator, Mutator::bytes);
        assert_eq!(is_changed, ["config-error", "unsupported"].contains(&&*result), "the result is {result}");
        result
    });
}

#[test]
fn checkpoints_with_right_checksums() {
    fuzz(2000, &["config-error", "ok", "invariant"], |mutator| resume(mutator, Mutator::frames).0);
}

#[test]
fn checkpoints_that_once_crashed_are_refused() {
    // Bits past the last atom, and a liveness graph with a cycle that nothing leads to.
    let seeds = [445, 2633, 1843, 2452];
    campaign::run("FORGED", 4, &[], |case| {
        let result = resume(&mut Mutator::new(seeds[case as usize]), Mutator::frames).0;
        assert_eq!(result, "config-error");
        vec![result]
    });
}
