//! The shortcuts that only large inputs take give the answers of the plain way. `bench/scale.py` times them.

use std::collections::BTreeSet;

use itertools::Itertools;
use serde_json::{Value as Json, json};

use crate::support::Folder;

const BEHAVIOUR: &str = "INIT Init NEXT Next CHECK_DEADLOCK FALSE";

fn evaluate(body: &str) -> Json {
    Folder::with_spec(body, BEHAVIOUR).json(&["check", "Test.tla", "--engine", "eval", "--workers", "1"])
}

fn message(answer: &Json) -> &str {
    answer["errors"][0]["message"].as_str().unwrap_or_default()
}

#[test]
fn actions_that_share_a_solver_keep_their_own_counterexamples() {
    let steps = (0..70).map(|i| {
        let after = if i == 33 || i == 69 { "q" } else { "owner" };
        format!("S{i}(p) == pc[p] = {i} /\\ \\E q \\in P : owner' = {after} /\\ pc' = [pc EXCEPT ![p] = {}]\n", i + 1)
    });
    let body = format!(
        r"CONSTANT P VARIABLES pc, owner
        TypeOK == pc \in [P -> 0..70] /\ owner \in P
        Init == owner \in P /\ pc = [p \in P |-> IF p = owner THEN 0 ELSE 70]
        {}
        Next == \E p \in P : {}
        Inv == \A p \in P : pc[p] < 70 => owner = p",
        steps.format(""),
        (0..70).map(|i| format!("S{i}(p)")).format(" \\/ "),
    );
    let folder = Folder::with_spec(&body, "INIT Init NEXT Next CONSTANT P = {a, b, c} INVARIANT Inv");
    let answer = folder.json(&["induct", "Test.tla"]);
    let ctis = answer["ctis"].as_array().unwrap();
    let actions = ctis.iter().map(|cti| cti["action"].as_str().unwrap().split('(').next().unwrap()).collect_vec();
    assert_eq!(actions, ["S33"], "the last step leaves the section, so it may give the lock away");
}

#[test]
fn among_many_conjuncts_a_step_still_finds_its_support() {
    let body = format!(
        r"VARIABLES x, y
        TypeOK == x \in 0..3 /\ y \in 0..3
        Init == x = 0 /\ y = 0
        Next == x' = y /\ y' = y
        X == x < 2
        Y == y < 2
        Inv == X /\ Y /\ {}",
        (4..140).map(|i| format!("x < {i}")).format(" /\\ "),
    );
    let answer = Folder::with_spec(&body, BEHAVIOUR).json(&["induct", "Test.tla", "--invariant", "Inv"]);
    assert_eq!(answer["result"], "inductive");
    let steps = answer["proof_graph"].as_array().unwrap().iter().filter(|step| step["support"] != json!([]));
    assert_eq!(steps.map(|step| (&step["conjunct"], &step["support"])).collect_vec(), [(&json!("X"), &json!(["Y"]))]);
}

#[test]
fn a_number_that_codes_a_choice_is_compared_with_the_specs_own_literals() {
    let folder = Folder::with_spec(
        r"VARIABLES a, code, b
        TypeOK == a \in BOOLEAN /\ code \in 0..3 /\ b \in BOOLEAN
        Init == a = FALSE /\ code = 0 /\ b = FALSE
        Next == a' = ~a /\ code' = (IF a THEN 0 ELSE 2) /\ b' = (IF code = 2 THEN FALSE ELSE TRUE)
        Agree == a = b",
        "INIT Init NEXT Next INVARIANT Agree",
    );
    let answer = folder.json(&["infer", "Test.tla"]);
    assert_eq!(answer["result"], "inductive");
    assert_eq!(answer["lemmas"], json!(["a \\/ code = 0", "a => code = 2"]));
}

#[test]
fn a_label_of_another_kind_is_an_error_and_not_a_disabled_action() {
    let answer = evaluate(
        r#"VARIABLE pc
        Init == pc = <<"a">>
        Next == (pc[1] = "a" /\ pc' = <<"b">>) \/ (pc[1] = "b" /\ pc' = <<3>>)"#,
    );
    assert_eq!((&answer["result"], &answer["distinct"]), (&json!("error"), &json!(3)));
}

#[test]
fn a_false_guard_hides_no_error_before_it_where_values_never_repeat() {
    let answer = evaluate(
        r"VARIABLES x, y
        Init == x = 0 /\ y = 0
        Count == x < 120000 /\ x' = x + 1 /\ y' = y
        Never == (x - 110000) ^ 2 % ((x - 110000) ^ 2) = 0 /\ y = 1 /\ UNCHANGED <<x, y>>
        Next == Count \/ Never",
    );
    assert_eq!(answer["result"], "error");
}

#[test]
fn a_recursion_that_comes_back_to_its_arguments_is_told_from_a_deep_one() {
    let walk = |from: u32| {
        evaluate(&format!(
            r"VARIABLE x
            RECURSIVE Walk(_)
            Walk(n) == IF n = 5000 THEN 0 ELSE IF n = 300 THEN Walk(200) ELSE Walk(n + 1)
            Init == x = {from}
            Next == Walk(x) + Walk(x) = 0 /\ x' = x"
        ))
    };
    assert_eq!(walk(301)["result"], "ok");
    assert_eq!(message(&walk(0)), "`Walk` recurses more than 100000 deep, which is the limit");
}

#[test]
fn the_tests_of_a_deep_model_repeat_few_steps() {
    let folder = Folder::with_spec(
        r"VARIABLES depth, side
        Init == depth = 0 /\ side = 0
        Next == depth < 150 /\ depth' = depth + 1 /\ side' \in 0..2",
        BEHAVIOUR,
    );
    let generated = folder.json(&["check", "Test.tla", "--tests", "out"])["generated"].as_u64().unwrap() as usize;
    let (manifest, mut steps) = (folder.read("out/manifest.txt"), Vec::new());
    for name in manifest.lines().skip(1).filter_map(|line| line.split(' ').next()) {
        let test = folder.read(&format!("out/{name}"));
        let states = test.lines().map(|line| serde_json::from_str::<Json>(line).unwrap()["state"].to_string());
        steps.extend(states.tuple_windows::<(_, _)>());
    }
    assert_eq!(steps.iter().collect::<BTreeSet<_>>().len() + 1, generated);
    assert!(steps.len() < 2 * generated, "{} steps for {generated} transitions", steps.len());
}

#[test]
fn the_proof_of_a_long_safety_property_cites_only_the_parts_that_it_needs() {
    let rules = (0..100).map(|i| format!("Rule{i} == x < {}\n", i + 2)).join("");
    let safe = (0..100).map(|i| format!("Rule{i}")).join(" /\\ ");
    let body = format!("VARIABLE x\nTypeOK == x \\in 0..1\nInit == x = 0\nNext == x' = 1 - x\n{rules}Safe == {safe}");
    let folder = Folder::with_spec(&body, "INIT Init NEXT Next INVARIANT Safe");
    assert_eq!(folder.json(&["Test.tla"])["result"], "inductive");
    let mentions = folder.read("Test_IndProofs.tla").matches("Rule99").count();
    assert!((1..30).contains(&mentions), "{mentions}");
}
