use serde_json::json;

use crate::support::{Folder, check, in_repo};

const PLAIN: &str = "INIT Init NEXT Next INVARIANT Inv";

#[test]
fn shows_the_shortest_trace_with_actions_and_changes() {
    let spec = r"
        VARIABLES x, y
        Init == x = 0 /\ y = {}
        Step(n) == x' = x + n /\ UNCHANGED y
        Note(m) == y' = y \cup {m} /\ x' = x
        Next == (\E n \in 1..2 : Step(n)) \/ \E m \in {x} : Note(m)
        Inv == 4 \notin y";
    let run = Folder::with_spec(spec, PLAIN).run(&["check", "Test.tla"]);
    assert_eq!(run.exit, 12);
    insta::assert_snapshot!(run.out.split("\n\n").take(2).collect::<Vec<_>>().join("\n"), @r"
    Invariant Inv is violated after 3 steps.
    1: Init
        x = 0
        y = {}
    2: Step(2)
      * x = 2
        y = {}
    3: Step(2)
      * x = 4
        y = {}
    4: Note(4)
        x = 4
      * y = {4}
    ");
}

#[test]
fn an_evaluation_error_shows_its_line_values_definitions_and_trace() {
    let spec =
        "VARIABLE x\nF == [n \\in 0..1 |-> n + 1]\nAfter(n) == F[n]\nInit == x = 0\nNext == x' = After(x)\nInv == TRUE";
    let run = Folder::with_spec(spec, PLAIN).run(&["check", "Test.tla"]);
    assert_eq!(run.exit, 75);
    for expected in ["2 is not in the domain", "Test.tla:5:13", "After(n) == F[n]", "while evaluating After"] {
        assert!(run.err.contains(expected), "no {expected:?} in {}", run.err);
    }
    assert!(run.out.contains("The error arose after 2 steps."), "{}", run.out);
}

#[test]
fn a_cut_state_is_checked_but_not_counted() {
    let spec = "VARIABLE x\nInit == x = 0\nNext == x' = x + 1\nSmall == x < 3\nInv == x < 4\nTight == x < 3";
    let answer = check(spec, "INIT Init NEXT Next INVARIANT Inv CONSTRAINT Small");
    assert_eq!((&answer["result"], &answer["distinct"], &answer["depth"]), (&json!("ok"), &json!(3), &json!(3)));
    let answer = check(spec, "INIT Init NEXT Next INVARIANT Tight CONSTRAINT Small");
    assert_eq!((&answer["result"], answer["trace"].as_array().unwrap().len()), (&json!("invariant"), 4));
}

#[test]
fn reports_deadlock_and_actions_that_never_fired() {
    let spec = "VARIABLE x\nInit == x = 0\nUp == x < 2 /\\ x' = x + 1\nDown == x > 5 /\\ x' = 0\nNext == Up \\/ Down";
    assert_eq!(check(spec, "INIT Init NEXT Next")["result"], "deadlock");
    assert_eq!(check(spec, "INIT Init NEXT Next CHECK_DEADLOCK FALSE")["never_fired"], json!(["Down"]));
}

#[test]
fn the_answer_does_not_depend_on_the_workers() {
    let spec = r"
        VARIABLES f, last
        Init == f \in [1..6 -> 0..2] /\ last = 0
        Next == \E i \in 1..6 : f' = [f EXCEPT ![i] = (@ + last + 1) % 7] /\ last' = i
        View == f
        Inv == \E i \in 1..6 : f[i] < 5";
    let folder = Folder::with_spec(spec, "INIT Init NEXT Next INVARIANT Inv VIEW View");
    let answers = ["1", "2", "5"].map(|workers| {
        let mut answer = folder.json(&["check", "Test.tla", "--workers", workers]);
        (answer["seconds"], answer["engine"]) = (json!(0), json!(""));
        answer
    });
    assert_eq!(answers[0]["result"], "invariant");
    assert!(answers[0]["distinct"].as_u64().unwrap() > 50_000);
    assert!(answers.iter().all(|answer| *answer == answers[0]));
}

/// Unlabelled graphs on 4 and 6 nodes number 11 and 156. The first group is listed, the second is refined.
#[test]
fn symmetry_leaves_one_state_per_orbit() {
    let spec = r"
        CONSTANT Node
        VARIABLE edges
        Init == edges = {}
        Next == \E a, b \in Node : a # b /\ edges' = edges \cup {{a, b}}
        Swaps == Permutations(Node)";
    for (nodes, graphs) in [("a, b, c, d", 11), ("a, b, c, d, e, f", 156), ("a, b, c, d, e, f, g", 1044)] {
        let answer = check(spec, &format!("INIT Init NEXT Next SYMMETRY Swaps CONSTANT Node = {{{nodes}}}"));
        assert_eq!(answer["distinct"], graphs);
    }
}

#[test]
fn a_broken_symmetry_hides_nothing_and_a_harmless_choose_keeps_it() {
    let spec = r"
        CONSTANTS Node, Boss
        VARIABLE on
        Init == on = {}
        Next == \E n \in Node : on' = on \cup {n}
        Swaps == Permutations(Node)
        RECURSIVE Size(_)
        Size(S) == IF S = {} THEN 0 ELSE 1 + Size(S \ {CHOOSE n \in S : TRUE})
        Harmless == Size(on) <= 3
        ByConstant == on # {Boss}
        ByChoose == on = {} \/ (CHOOSE n \in Node : n \in on \/ on # {}) \in on";
    let answer = |invariant| {
        check(
            spec,
            &format!("INIT Init NEXT Next SYMMETRY Swaps INVARIANT {invariant} CONSTANTS Node = {{a, b, c}} Boss = c"),
        )
    };
    assert_eq!(answer("Harmless")["distinct"], 4);
    assert_eq!(answer("ByConstant")["result"], "invariant");
    assert_eq!(answer("ByChoose")["result"], "invariant");
}

#[test]
fn a_timeout_ends_an_endless_search_as_incomplete() {
    let folder = Folder::with_spec("VARIABLE x\nInit == x = 0\nNext == x' = x + 1", "INIT Init NEXT Next");
    let run = folder.run(&["check", "Test.tla", "--timeout", "0.2", "--json"]);
    assert_eq!((run.exit, &run.json()["result"]), (3, &json!("incomplete")));
}

#[test]
fn files_saved_on_windows_give_the_same_answer() {
    let folder = Folder::new();
    for name in ["LockServer.tla", "LockServer.cfg"] {
        let text = std::fs::read_to_string(in_repo("specs").join(name)).unwrap();
        folder.write(name, &format!("\u{feff}{}", text.replace('\n', "\r\n")));
    }
    let clean = folder.json(&["check", in_repo("specs/LockServer.tla").to_str().unwrap()]);
    assert_eq!(folder.json(&["check", "LockServer.tla"])["distinct"], clean["distinct"]);
    assert_eq!(clean["result"], "ok");
}

/// The evaluator narrows `msgs` by `m.kind` first, and builds `Share` whole. Neither may move an error.
#[test]
fn the_evaluator_s_shortcuts_neither_hide_nor_invent_an_error() {
    let spec = r#"
        VARIABLES msgs, n
        Init == msgs = {[kind |-> "a"], [other |-> 1, more |-> 2]} /\ n = 0
        Next == n' = (n + 1) % 3 /\ UNCHANGED msgs
        Share == [k \in 0..2 |-> 6 \div (k - n)]
        StopsInTime == \E m \in msgs : m.kind = "a" /\ n >= 0
        GoesTooFar == \E m \in msgs : m.kind = "b" /\ n >= 0
        ElsewhereUndefined == Share[(n + 1) % 3] # 0
        HereUndefined == Share[1] # 0"#;
    let result = |invariant| check(spec, &format!("INIT Init NEXT Next INVARIANT {invariant}"))["result"].clone();
    assert_eq!(["StopsInTime", "ElsewhereUndefined"].map(result), ["ok", "ok"]);
    assert_eq!(["GoesTooFar", "HereUndefined"].map(result), ["error", "error"]);
}

#[test]
fn a_random_constant_is_drawn_once_for_all_workers() {
    let spec =
        "VARIABLE f\nK == RandomElement(1..1000)\nInit == f \\in [1..12 -> {0, K}]\nNext == f' = [f EXCEPT ![1] = K]";
    let answer = Folder::with_spec(spec, "INIT Init NEXT Next").json(&["check", "Test.tla", "--workers", "4"]);
    assert_eq!(answer["distinct"], 4096);
}

#[test]
fn an_invariant_is_checked_initially_unless_init_has_it_as_a_conjunct() {
    let spec = "VARIABLE x\nInv == x > 0\nStated == x \\in 0..2 /\\ Inv\nOffered == x \\in 0..2 /\\ (Inv \\/ x = 0)\nNext == x' = x";
    let result = |init| check(spec, &format!("INIT {init} NEXT Next INVARIANT Inv"))["result"].clone();
    assert_eq!(["Stated", "Offered"].map(result), ["ok", "invariant"]);
}
