//! Random specs, on which the evaluator, the circuit, the SAT solver and TLC must agree.
//!
//! `SPECS=1000..5000` picks the seeds. If `TLC` holds a command that starts TLC, it is compared too.

mod generator;

use std::process::Command;

use serde_json::{Value as Json, json};

use crate::support::Folder;

const BASE: &str = "CONSTANT Node = {n1, n2, n3} SPECIFICATION Spec";
const QUESTIONS: [&str; 4] = [
    "INVARIANT TypeOK CHECK_DEADLOCK FALSE",
    "INVARIANT Inv PROPERTY Step",
    "INVARIANT Inv CONSTRAINT Within CHECK_DEADLOCK FALSE",
    "PROPERTY Live CHECK_DEADLOCK FALSE",
];

/// What two checkers must agree on: the counts of a pass, and the length of a shortest trace.
fn gist(result: &str, distinct: u64, depth: u64, trace: usize) -> Json {
    match result {
        "ok" => json!([result, distinct, depth]),
        "liveness" | "error" => json!([result]),
        _ => json!([result, trace]),
    }
}

fn endive(folder: &Folder, flags: &[&str]) -> Json {
    let answer = folder.json(&[&["check", "Test.tla"], flags].concat());
    let count = |name| answer[name].as_u64().unwrap_or_else(|| panic!("the spec is not valid: {answer}"));
    gist(
        answer["result"].as_str().unwrap(),
        count("distinct"),
        count("depth"),
        answer["trace"].as_array().unwrap().len(),
    )
}

/// Nothing if TLC refuses the property.
fn tlc(folder: &Folder, command: &str) -> Option<Json> {
    let mut words = command.split_whitespace();
    let mut tlc = Command::new(words.next()?);
    let output = tlc.args(words).args(["-noGenerateSpecTE", "Test"]).current_dir(folder.path("")).output().unwrap();
    let text = String::from_utf8_lossy(&output.stdout);
    let word_before = |end: &str| text.rsplit_once(end)?.0.split_whitespace().next_back()?.parse().ok();
    let depth = text.rsplit_once("graph search is ").and_then(|(_, rest)| rest.split('.').next()?.parse().ok());
    let result = match output.status.code()? {
        _ if text.contains("tautology") => return None,
        0 if text.contains("Error:") => "error",
        0 => "ok",
        11 => "deadlock",
        12 => "invariant",
        13 if text.contains("Error: Action property") && !text.contains("Evaluating") => "action-property",
        13 if text.contains("emporal propert") => "liveness",
        _ => "error",
    };
    let trace = text.lines().filter(|line| line.starts_with("State ")).count().max(1);
    Some(gist(result, word_before(" distinct states found").unwrap_or(0), depth.unwrap_or(0), trace))
}

/// Gives the evaluator's answers without symmetry, and adds to `differences`.
fn compare(seed: u64, differences: &mut Vec<String>) -> Vec<Json> {
    let (spec, mut answers) = (generator::spec(seed), Vec::new());
    let mut expect = |what: &str, config: &str, expected: &Json, found: Json| {
        if found != *expected {
            differences.push(format!("seed {seed}, {what}: {found}, not {expected}\n{config}\n{}\n", spec.body));
        }
    };
    for (index, question) in QUESTIONS.iter().enumerate() {
        for is_reduced in [false, true] {
            let config = format!("{BASE} {question} {}", if is_reduced { "SYMMETRY Perms" } else { "" });
            let folder = Folder::with_spec(&spec.body, &config);
            let answer = endive(&folder, &["--engine", "eval", "--workers", "1"]);
            expect("circuit", &config, &answer, endive(&folder, &["--engine", "circuit", "--workers", "2"]));
            // TLC takes a second to start, so it gets one question for each spec, and none that it gets wrong.
            let trusts_symmetry = !spec.may_be_asymmetric && !question.contains("Live");
            let is_for_tlc =
                seed as usize % QUESTIONS.len() == index && is_reduced == (trusts_symmetry && seed % 8 < 4);
            if let Some(theirs) =
                std::env::var("TLC").ok().filter(|_| is_for_tlc).and_then(|command| tlc(&folder, &command))
            {
                expect("TLC", &config, &answer, theirs);
            }
            match answers.get(index) {
                // A level may hold several faults, and which comes first depends on the representatives.
                Some::<&Json>(plain) => expect("symmetry", &config, &json!(plain[0] == "ok"), json!(answer[0] == "ok")),
                None => answers.push(answer),
            }
        }
    }
    let folder = Folder::with_spec(&spec.body, &format!("{BASE} INVARIANT Inv"));
    let failing_steps = |engine| {
        let answer = folder.json(&["induct", "Test.tla", "--typeok", "TypeOK", "--engine", engine]);
        let nodes = answer["proof_graph"].as_array().into_iter().flatten();
        json!([answer["result"], nodes.map(|node| node["support"].is_null()).collect::<Json>()])
    };
    expect("SAT", "induct", &failing_steps("eval"), failing_steps("circuit"));
    answers
}

#[test]
fn the_engines_agree_on_random_specs() {
    let seeds = std::env::var("SPECS").unwrap_or("32..44".into());
    let (first, end) = seeds.split_once("..").expect("SPECS is FIRST..END");
    let (mut differences, mut results) = (Vec::new(), std::collections::BTreeMap::<String, usize>::new());
    for seed in first.parse().unwrap()..end.parse().unwrap() {
        for answer in compare(seed, &mut differences) {
            let is_large = answer[0] == "ok" && answer[1].as_u64() >= Some(20);
            *results
                .entry(if is_large { "ok, 20 states or more".into() } else { answer[0].to_string() })
                .or_default() += 1;
        }
    }
    println!("{results:?}");
    assert!(differences.is_empty(), "{}", differences.join("\n"));
    assert!(results.len() >= 4, "the specs are too much alike");
}
