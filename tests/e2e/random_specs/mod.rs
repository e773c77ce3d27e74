//! Random specs, on which the evaluator, the circuit, the SAT solver and TLC must agree.
//!
//! `SPECS=1000..5000` picks the seeds. If `TLC` holds a command that starts TLC, it is compared too.

mod generator;

use std::path::Path;
use std::process::Command;

use endive::diagnostic::Sources;
use endive::explore::{self, EngineChoice, Options};
use endive::induct::{self, Setup};
use endive::model::{Model, Spec};
use endive::report;
use itertools::Itertools;
use rayon::ThreadPool;
use serde_json::{Value as Json, json};

use crate::campaign;

const BASE: &str = "CONSTANTS Node = {n1, n2, n3} None = None SPECIFICATION Spec";
/// The temporal one comes last.
const QUESTIONS: [&str; 4] = [
    "INVARIANT TypeOK CHECK_DEADLOCK FALSE",
    "INVARIANT Inv PROPERTY Step",
    "INVARIANT Inv CONSTRAINT Within ACTION_CONSTRAINT Moves CHECK_DEADLOCK FALSE",
    "PROPERTY Live CHECK_DEADLOCK FALSE",
];
/// The few specs with more steps than this would take most of the time.
const MAX_STEPS: u64 = 60_000;

/// What two checkers must agree on: the counts of a pass, and the length of a shortest trace.
fn gist(result: &str, distinct: u64, depth: u64, trace: usize) -> Json {
    match result {
        "ok" => json!([result, distinct, depth]),
        "liveness" | "error" => json!([result]),
        _ => json!([result, trace]),
    }
}

fn gist_of(answer: &Json) -> Json {
    let count = |name| answer[name].as_u64().unwrap_or(0);
    let trace = answer["trace"].as_array().map_or(0, Vec::len);
    gist(answer["result"].as_str().unwrap(), count("distinct"), count("depth"), trace)
}

/// Nothing if TLC refuses the property, or does not end, as with some of the form `\E m : \E n : P ~> Q`.
fn tlc(command: &str) -> Option<Json> {
    let words = ["--kill-after=1", "25"].into_iter().chain(command.split_whitespace());
    let output = Command::new("timeout").args(words).args(["-noGenerateSpecTE", "Test"]).output().unwrap();
    let text = String::from_utf8_lossy(&output.stdout);
    let word_before = |end: &str| text.rsplit_once(end)?.0.split_whitespace().next_back()?.parse().ok();
    let depth = text.rsplit_once("graph search is ").and_then(|(_, rest)| rest.split('.').next()?.parse().ok());
    let result = match output.status.code()? {
        _ if text.contains("tautology") => return None,
        124 => return None,
        125..=127 => panic!("cannot start `{command}`"),
        0 if text.contains("Error:") => "error",
        0 => "ok",
        11 => "deadlock",
        12 if text.contains("Error: Temporal propert") => "liveness",
        12 => "invariant",
        13 if text.contains("Error: Action property") && !text.contains("Evaluating") => "action-property",
        13 if text.contains("emporal propert") => "liveness",
        _ => "error",
    };
    let trace = text.lines().filter(|line| line.starts_with("State ")).count().max(1);
    Some(gist(result, word_before(" distinct states found").unwrap_or(0), depth.unwrap_or(0), trace))
}

/// The comparisons on one spec.
struct Trial<'a> {
    seed: u64,
    spec: Spec,
    sources: Sources,
    may_be_asymmetric: bool,
    may_fail: bool,
    two_workers: &'a ThreadPool,
    /// What was compared, and the verdicts.
    seen: Vec<String>,
}

impl Trial<'_> {
    fn expect(&mut self, what: &str, expected: Json, found: Json) {
        assert!(found == expected, "{what}: {found}, not {expected}");
        self.seen.push(format!("compared: {what}"));
    }

    fn model(&mut self, question: &str) -> Model {
        std::fs::write("Test.cfg", format!("{BASE} {question}")).unwrap();
        Model::new(&self.spec, &self.spec.read_config(None, &mut self.sources).unwrap()).unwrap()
    }

    /// Gives the gist of the evaluator's answer.
    fn search(&mut self, index: usize, is_reduced: bool) -> Json {
        let model = self.model(&format!("{} {}", QUESTIONS[index], if is_reduced { "SYMMETRY Perms" } else { "" }));
        let check = |engine| {
            let outcome = explore::check(&model, &Options { engine, ..Options::default() });
            Json::from(report::check::report(&outcome, Default::default(), Default::default(), &self.sources).json)
        };
        let (answer, other) = (check(EngineChoice::Eval), self.two_workers.install(|| check(EngineChoice::Circuit)));
        self.seen.extend((other["engine"] == "circuit").then(|| "ended on the circuit".into()));
        let whole = |answer: &Json| json!([gist_of(answer), answer["violated"], answer["trace"]]);
        self.expect("circuit", whole(&answer), whole(&other));

        // TLC is slow, so it gets one question with symmetry and one without, and none that it gets wrong.
        let (what, is_for_tlc) = match is_reduced {
            true => {
                ("TLC with symmetry", !self.may_be_asymmetric && index == self.seed as usize % (QUESTIONS.len() - 1))
            }
            false => ("TLC", index == self.seed as usize % QUESTIONS.len()),
        };
        if is_for_tlc && let Ok(command) = std::env::var("TLC") {
            match tlc(&command) {
                // The two evaluate different ones of the parts of a temporal property that do not decide it.
                Some(theirs)
                    if self.may_fail
                        && QUESTIONS[index].contains("Live")
                        && (theirs[0] == "error") != (answer["result"] == "error") =>
                {
                    self.seen.push("temporal property fails in one tool".into())
                }
                Some(theirs) => self.expect(what, gist_of(&answer), theirs),
                None => self.seen.push("no answer from TLC".into()),
            }
        }
        gist_of(&answer)
    }

    fn is_too_large(&mut self) -> bool {
        explore::check(&self.model(QUESTIONS[0]), &Options::default()).counts.generated > MAX_STEPS
    }

    fn searches(&mut self) {
        for index in 0..QUESTIONS.len() {
            let (plain, reduced) = (self.search(index, false), self.search(index, true));
            let result = plain[0].as_str().unwrap();
            let size = if result == "ok" && plain[1].as_u64() >= Some(20) { ", 20 states or more" } else { "" };
            self.seen.push(format!("check: {result}{size}"));
            // A level may hold several faults, and which comes first depends on the representatives.
            // And a harmless `CHOOSE` among nodes lets the members of one orbit lie at several depths.
            let is_alike = plain[0] == reduced[0] && !(result == "ok" && self.may_be_asymmetric);
            let level = |gist: &Json| json!([gist[0] == "ok", gist.as_array().unwrap().last().filter(|_| is_alike)]);
            self.expect("symmetry", level(&plain), level(&reduced));
        }
    }

    fn induction(&mut self) {
        let mut model = self.model(if self.seed % 4 == 3 { "CONSTRAINT Within" } else { "" });
        let [types, lemma] = ["TypeOK", "Inv"].map(|name| model.definition(name).unwrap());
        let [listed, solved] = [true, false].map(|evaluator_only| {
            let setup = Setup { evaluator_only, ..Setup::default() };
            let outcome = induct::check(&model, &types, std::slice::from_ref(&lemma), &setup).unwrap();
            // Where an action fails, that counts against the type invariant, and what else it does is open.
            let first_broken = |family: usize| outcome.support.iter().position(|row| row[family].is_none());
            let failing = (0..outcome.families.len()).map(first_broken).collect_vec();
            json!([report::induct::result_of(outcome.verdict).0, failing, outcome.disabled])
        });
        self.seen.push(format!("induct: {}", listed[0].as_str().unwrap()));
        self.expect("SAT", listed, solved);
    }
}

#[test]
fn the_engines_agree_on_random_specs() {
    let two_workers = &campaign::pool(2);
    let expected = [
        "check: ok, 20 states or more",
        "check: invariant",
        "check: liveness",
        "check: error",
        "ended on the circuit",
        "induct: inductive",
        "induct: stuck",
    ];
    campaign::run("SPECS", 250, &expected, |seed| {
        let (generator::Spec { module, may_be_asymmetric, may_fail }, mut sources) =
            (generator::spec(seed), Sources::default());
        std::fs::write("Test.tla", module).unwrap();
        let spec = Spec::load(Path::new("Test.tla"), &[], &mut sources).unwrap();
        let mut trial =
            Trial { seed, spec, sources, may_be_asymmetric, may_fail, two_workers, seen: vec!["specs".into()] };
        if trial.is_too_large() {
            return vec!["too large".into()];
        }
        trial.searches();
        trial.induction();
        trial.seen
    });
}
