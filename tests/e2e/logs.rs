//! `endive trace` and `endive check --tests`.

use std::collections::BTreeSet;
use std::io::Write;
use std::process::Stdio;

use serde_json::{Value as Json, json};

use crate::support::{Folder, in_repo};

#[path = "../../docs/mailbox/mailbox.rs"]
#[expect(dead_code, reason = "its main is not called here")]
mod mailbox;

const LOCK: &str = r#"CONSTANT Client
VARIABLES pc, holders
Init == pc = [c \in Client |-> "idle"] /\ holders = {}
Ask(c) == pc[c] = "idle" /\ pc' = [pc EXCEPT ![c] = "wait"] /\ UNCHANGED holders
Enter(c) == /\ pc[c] = "wait"
            /\ holders = {}
            /\ pc' = [pc EXCEPT ![c] = "in"] /\ holders' = {c}
Leave(c) == c \in holders /\ pc' = [pc EXCEPT ![c] = "idle"] /\ holders' = {}
Next == (\E c \in Client : Ask(c) \/ Enter(c)) \/ \E c \in holders : Leave(c)"#;

fn lock() -> Folder {
    Folder::with_spec(LOCK, "CONSTANT Client = {a, b} INIT Init NEXT Next")
}

fn follow(folder: &Folder, lines: &[Json], flags: &[&str]) -> Json {
    folder.write("log", &lines.iter().map(|line| format!("{line}\n")).collect::<String>());
    folder.json(&[&["trace", "Test.tla", "log"], flags].concat())
}

fn call(action: &str, client: &str) -> Json {
    json!({ "action": action, "args": [client] })
}

#[test]
fn a_rejection_names_the_line_and_the_conjunct() {
    let folder = lock();
    follow(&folder, &[call("Ask", "a"), call("Ask", "b"), call("Enter", "a"), call("Enter", "b")], &[]);
    let run = folder.run(&["trace", "Test.tla", "log"]);
    assert_eq!(run.exit, 12);
    insta::assert_snapshot!(run.out, @r#"
    No behaviour of the spec matches line 4 of log:
        {"action":"Enter","args":["b"]}

    error: this is false
     --> Test.tla:8:16
      |
    8 |             /\ holders = {}
      |                ^^^^^^^^^^^^
      |
      = note: the closest action is Enter(b)

    The state before that line:
        pc = (a :> "in" @@ b :> "wait")
        holders = {a}
    "#);
}

#[test]
fn a_line_without_an_action_is_blamed_on_the_closest_one() {
    let pc = |a, b| json!({ "state": { "pc": { "a": a, "b": b } } });
    let lines = [
        pc("idle", "idle"),
        pc("wait", "idle"),
        pc("wait", "wait"),
        pc("wait", "wait"),
        pc("in", "wait"),
        pc("in", "in"),
    ];
    let answer = follow(&lock(), &lines, &[]);
    assert_eq!((&answer["line"], &answer["cause"]["location"]["line"]), (&json!(6), &json!(8)), "{answer}");
}

#[test]
fn a_partial_log_keeps_every_possibility_until_a_line_decides() {
    let unnamed = |action| json!({ "action": action });
    let start = [unnamed("Ask"), unnamed("Ask"), unnamed("Enter")];
    for client in ["a", "b"] {
        let answer = follow(&lock(), &[&start[..], &[call("Leave", client)]].concat(), &[]);
        assert_eq!((&answer["result"], &answer["most_states"]), (&json!("ok"), &json!(2)));
    }
    let entered = json!({ "action": "Enter", "state": { "pc": { "#part": { "a": "in" } } } });
    assert_eq!(follow(&lock(), &[unnamed("Ask"), entered.clone(), call("Leave", "a")], &[])["result"], "ok");
    assert_eq!(follow(&lock(), &[unnamed("Ask"), entered, call("Leave", "b")], &[])["line"], 3);
}

#[test]
fn hidden_actions_may_happen_between_lines() {
    let lines = [call("Enter", "b"), call("Leave", "b"), call("Enter", "a")];
    assert_eq!(follow(&lock(), &lines, &[])["line"], 1);
    assert_eq!(follow(&lock(), &lines, &["--hidden", "Ask"])["result"], "ok");
}

#[test]
fn the_log_chooses_from_infinite_sets() {
    let spec = r#"VARIABLE x
        Kinds == [size : Nat, tags : SUBSET STRING, path : Seq([{"l", "r"} -> Int])]
        Init == x \in Kinds
        Grow(n) == x' = [x EXCEPT !.size = @ + n]
        Next == \E n \in Nat \ {0} : Grow(n)"#;
    let folder = Folder::with_spec(spec, "INIT Init NEXT Next");
    let x = |size| json!({ "x": { "path": [{ "r": -1, "l": 2 }], "tags": ["q", "p"], "size": size } });
    let log = |first, by, second| {
        [json!({ "state": x(first) }), json!({ "action": "Grow", "args": [by], "state": x(second) })]
    };
    assert_eq!(follow(&folder, &log(5, 1_000_000, 1_000_005), &[])["result"], "ok");
    assert_eq!(follow(&folder, &log(-5, 1, -4), &[])["line"], 1);
    assert_eq!(follow(&folder, &log(5, 0, 5), &[])["line"], 2);
    assert_eq!(follow(&folder, &log(5, 1, 7), &[])["line"], 2);
}

#[test]
fn values_match_only_their_own_json() {
    let numbers: Vec<Json> = (1..=20).rev().map(|n| json!([n, n + 1])).collect();
    let swapped: Vec<Json> = (1..=20).map(|n| json!([n + 1, n])).collect();
    let pairs = r"{<<n, n + 1>> : n \in 1..20}";
    for (value, logged, matches) in [
        ("<<1, 2>>", json!([1, 2]), true),
        ("<<1, 2>>", json!([2, 1]), false),
        ("<<1, 2>>", json!({ "#set": [1, 2] }), false),
        ("<<7, 8>>", json!({ "2": 8, "1": 7 }), true),
        ("{1, 2}", json!([2, 1]), true),
        ("{1, 2}", json!([1]), false),
        ("{1, 2}", json!([1, 2, 3]), false),
        (pairs, json!(numbers), true),
        (pairs, json!(numbers[1..]), false),
        (pairs, json!(swapped), false),
        ("[a |-> 1, b |-> 2]", json!({ "a": 1 }), false),
        ("[a |-> 1]", json!({ "a": 1, "b": 2 }), false),
        ("<<1>> :> TRUE", json!({ "#map": [[{ "#tup": [1] }, true]] }), true),
        ("2^62", json!({ "#bigint": "4611686018427387904" }), true),
        ("1", json!("1"), false),
        ("TRUE", json!(1), false),
    ] {
        let folder =
            Folder::with_spec(&format!("VARIABLE x\nInit == x = ({value})\nNext == x' = x"), "INIT Init NEXT Next");
        let answer = follow(&folder, &[json!({ "state": { "x": logged } })], &[]);
        assert_eq!(answer["result"], if matches { "ok" } else { "rejected" }, "{value} against {logged}");
    }
}

#[test]
fn a_malformed_log_is_an_error_and_never_a_pass() {
    let deep = format!(r#"{{"state": {{"pc": {}"#, "[".repeat(100_000));
    for (log, message) in [
        ("", "is empty"),
        (r#"{"action": "Ask""#, "EOF while parsing"),
        (r#"{"pc": 1}"#, r#"no "action" and no "state""#),
        (r#"{"state": {"holder": []}}"#, "did you mean `holders`?"),
        (r#"{"action": "Asks"}"#, "did you mean `Ask`?"),
        (r#"{"action": "Ask", "args": []}"#, "is 1, not 0"),
        (r#"{"state": {"pc": null}}"#, "invalid type: null"),
        (r#"{"state": {"pc": 0.5}}"#, "floating point"),
        (r#"{"state": {"holders": [], "holders": []}}"#, "twice"),
        (&deep, "recursion limit"),
    ] {
        let folder = lock();
        folder.write("log", log);
        let run = folder.run(&["trace", "Test.tla", "log"]);
        assert!(run.exit == 151 && run.err.contains(message), "{message}: {}", run.err);
    }
}

#[test]
fn reads_a_windows_log_from_standard_input() {
    let folder = lock();
    let mut child = folder
        .command(&["trace", "Test.tla", "-", "--json"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    write!(child.stdin.take().unwrap(), "\u{feff}{}\r\n\r\n{}\r\n", call("Ask", "a"), call("Ask", "a")).unwrap();
    let answer: Json = serde_json::from_slice(&child.wait_with_output().unwrap().stdout).unwrap();
    assert_eq!(answer["line"], 3);
}

fn tests_in(folder: &Folder) -> Vec<String> {
    folder
        .read("out/manifest.txt")
        .lines()
        .skip(1)
        .map(|line| format!("out/{}", line.split(' ').next().unwrap()))
        .collect()
}

#[test]
fn the_tests_cover_every_transition_and_each_is_a_behaviour() {
    let folder = lock();
    let answer = folder.json(&["check", "Test.tla", "--tests", "out"]);
    let mut transitions = BTreeSet::new();
    for test in tests_in(&folder) {
        assert_eq!(folder.run(&["trace", "Test.tla", &test]).exit, 0);
        let lines: Vec<Json> = folder.read(&test).lines().map(|line| serde_json::from_str(line).unwrap()).collect();
        assert!(lines[1..].iter().all(|line| line["args"].is_array()));
        transitions.extend(lines.windows(2).map(|pair| format!("{} {}", pair[0]["state"], pair[1])));
    }
    assert_eq!(transitions.len() as u64 + 1, answer["generated"]);
}

#[test]
fn the_tests_of_recursive_composed_and_quantified_actions_are_behaviours() {
    let spec = r"VARIABLES x, y
        Init == x \in 0..1 /\ y \subseteq {1}
        RECURSIVE Skip(_)
        Skip(n) == IF n = 0 THEN x' = 3 /\ y' = y ELSE Skip(n - 1)
        Inc == x' = (x + 1) % 4 /\ y' = y
        Twice == Inc \cdot Inc
        Mixed == /\ \A i \in 1..2 : \E j \in 0..1 : x' \in {i + j, 0}
                 /\ LET z == x + 1 IN CASE z = 1 -> y' = {} [] OTHER -> y' \subseteq {1, 2}
        Next == (x = 1 /\ Skip(2)) \/ Twice \/ Mixed";
    let folder = Folder::with_spec(spec, "INIT Init NEXT Next");
    assert_eq!(folder.run(&["check", "Test.tla", "--tests", "out"]).exit, 0);
    for test in tests_in(&folder) {
        let run = folder.run(&["trace", "Test.tla", &test]);
        assert_eq!(run.exit, 0, "{}{}", run.out, run.err);
    }
    let state = |x| json!({ "x": x, "y": [] });
    assert_eq!(
        follow(&folder, &[json!({ "state": state(0) }), json!({ "action": "Twice", "state": state(1) })], &[])["line"],
        2
    );
}

#[test]
fn writing_tests_again_replaces_only_unedited_tests() {
    let folder = lock();
    let write = |clients| folder.run(&["check", "Test.tla", "--tests", "out", "--constant", clients]);
    write("Client={a, b, c, d, e, f}");
    let many = tests_in(&folder);
    folder.write("out/notes.md", "mine");
    assert_eq!(write("Client={a}").exit, 0);
    assert!(many.len() > 1 && !folder.path(&many[1]).exists());
    folder.write(&many[0], "edited");
    assert_eq!(write("Client={a}").exit, 151);
    assert_eq!((folder.read(&many[0]), folder.read("out/notes.md")), ("edited".into(), "mine".into()));
}

#[test]
fn the_example_program_conforms_in_both_directions() {
    let (folder, spec) = (Folder::new(), in_repo("docs/mailbox/Mailbox.tla"));
    let spec = spec.to_str().unwrap();
    mailbox::log(500, std::fs::File::create(folder.path("log")).unwrap());
    assert_eq!(folder.json(&["trace", spec, "log", "--constant", "Letter=1..500"])["lines"], 1001);
    folder.run(&["check", spec, "--tests", "out"]);
    assert_eq!(mailbox::replay(&folder.path("out"), mailbox::CAPACITY).unwrap(), tests_in(&folder).len());
    assert!(mailbox::replay(&folder.path("out"), mailbox::CAPACITY - 1).is_err());
}
