use serde_json::json;

use crate::support::{Folder, check};

const LIVE: &str = "SPECIFICATION Spec PROPERTY Live CHECK_DEADLOCK FALSE";

/// A switch that flips for ever, and a door that can open only while the switch is on.
fn door(fairness: &str, property: &str) -> String {
    format!(
        r"VARIABLES on, open
        vars == <<on, open>>
        Flip == on' = ~on /\ UNCHANGED open
        Open == on /\ ~open /\ open' = TRUE /\ UNCHANGED on
        Spec == on = FALSE /\ open = FALSE /\ [][Flip \/ Open]_vars /\ {fairness}
        Live == {property}"
    )
}

#[test]
fn a_lasso_names_its_actions() {
    let run = Folder::with_spec(&door(r"WF_vars(Flip) /\ WF_vars(Open)", "<>open"), LIVE).run(&["check", "Test.tla"]);
    assert_eq!(run.exit, 13);
    insta::assert_snapshot!(run.out.split("\n\n").take(2).collect::<Vec<_>>().join("\n"), @r"
    Property Live is violated by this behaviour.
    1: Init
        on = FALSE
        open = FALSE
    2: Flip
      * on = TRUE
        open = FALSE
    Then Flip leads back to state 1.
    ");
}

#[test]
fn fairness_decides_the_verdict() {
    let strong = r"WF_vars(Flip) /\ SF_vars(Open)";
    for (fairness, property, result) in [
        (strong, "<>open", "ok"),
        (strong, "on ~> open", "ok"),
        (strong, r"<>[]open /\ []<><<Flip>>_vars", "ok"),
        (strong, "<>[][Flip]_vars", "ok"),
        (strong, "WF_vars(Open)", "ok"),
        (strong, "<>[]on", "liveness"),
        (strong, "IF on THEN <>FALSE ELSE <>open", "ok"),
        (strong, "<>open <=> []<>on", "ok"),
        (strong, r"\A b \in BOOLEAN : []<>(on = b)", "ok"),
        (strong, r"\E b \in BOOLEAN : <>[](on = b)", "liveness"),
        (strong, r"\A b \in {} : <>FALSE", "ok"),
        ("SF_vars(Open)", "<>open", "liveness"),
        ("SF_vars(Open)", "[]<>on => <>open", "ok"),
        ("WF_vars(Flip)", "SF_vars(Open)", "liveness"),
        ("(on ~> open)", "<>on => <>[]open", "ok"),
    ] {
        assert_eq!(check(&door(fairness, property), LIVE)["result"], result, "{property} under {fairness}");
    }
}

#[test]
fn without_fairness_a_behaviour_may_stop() {
    let answer = check(&door("TRUE", "on ~> ~on"), LIVE);
    assert_eq!(answer["loop"], json!({ "to": 1, "action": null }));
}

#[test]
fn finds_a_lasso_in_an_infinite_model() {
    let spec = r"VARIABLE x
        Spec == x = 0 /\ [][x' = x + 1 \/ x' = 0]_x /\ WF_x(x' = 0)
        Live == <>(x = 3)";
    assert_eq!(Folder::with_spec(spec, LIVE).json(&["check", "Test.tla", "--timeout", "60"])["result"], "liveness");
}

#[test]
fn a_constraint_that_leaves_no_fair_behaviour_is_an_error() {
    let spec = format!("{}\nShut == ~on", door("WF_vars(Flip)", "<>open"));
    let answer = check(&spec, &format!("{LIVE} CONSTRAINT Shut"));
    assert!(answer["errors"][0]["message"].as_str().unwrap().starts_with("no fair behaviour stays"), "{answer}");
}

#[test]
fn a_spec_that_contradicts_itself_passes_with_a_note_unless_the_constraint_may_be_to_blame() {
    let spec = |assumption: &str| {
        format!(
            r"VARIABLE x
            Up == x' = x + 1
            Reset == x' = 0
            Spec == x = 0 /\ [][Up \/ Reset]_x /\ WF_x(Up) /\ {assumption}
            Low == x < 3
            Live == <>(x = -1)"
        )
    };
    let config = format!("{LIVE} CONSTRAINT Low");
    let contradictory = check(&spec(r"<>[][Reset]_x /\ <>[][Up]_x"), &config);
    assert!(contradictory["notes"][0].as_str().unwrap().contains("hold vacuously"), "{contradictory}");
    for satisfiable in ["<>[][Up]_x", "[]<>(x = 5)", "<>[](x > 5)"] {
        assert_eq!(check(&spec(satisfiable), &config)["result"], "error", "{satisfiable}");
    }
}

#[test]
fn fairness_tells_apart_the_instances_of_an_action_and_heeds_its_subscript() {
    for (fairness, result) in [
        ("WF_vars(Set(2))", "ok"),
        ("WF_vars(Set(1))", "liveness"),
        (r"\A n \in {1, 2} : WF_vars(Set(n))", "ok"),
        (r"WF_vars(\E n \in {1, 2} : Set(n))", "ok"),
        (r"WF_vars(Set(2) \/ Tick)", "liveness"),
        (r"WF_done(Set(2) \/ Tick)", "ok"),
        ("WF_tick(Set(2))", "liveness"),
        (r"WF_<<Cardinality(done)>>(Next)", "ok"),
        (r"WF_vars(done' = done \cup {2} /\ tick' = tick)", "ok"),
    ] {
        let spec = format!(
            r"VARIABLES done, tick
            vars == <<done, tick>>
            Set(n) == done' = done \cup {{k \in {{1, 2}} : k = n}} /\ UNCHANGED tick
            Tick == tick' = ~tick /\ UNCHANGED done
            Next == Tick \/ \E n \in {{1, 2}} : Set(n)
            Spec == done = {{}} /\ tick = FALSE /\ [][Next]_vars /\ {fairness}
            Live == <>(2 \in done)"
        );
        let answer = Folder::with_spec(&spec, LIVE).json(&["check", "Test.tla", "--engine", "eval"]);
        assert_eq!(answer["result"], result, "{fairness}");
    }
}

#[test]
fn refuses_a_temporal_quantifier_over_a_changing_set() {
    let answer = check(&door("TRUE", r"\A b \in {on} : <>(open = b)"), LIVE);
    assert_ne!(answer["result"], "ok");
    assert_eq!(answer["errors"][0]["location"]["line"], 8, "{answer}");
}

#[test]
fn fairness_is_refined_through_a_mapping() {
    for (fairness, result) in [("WF_n(Tick)", "ok"), ("WF_n(n < 3 /\\ Tick)", "liveness")] {
        let spec = format!(
            r"VARIABLE n
            Tick == n < 6 /\ n' = n + 1
            Spec == n = 0 /\ [][Tick]_n /\ {fairness}
            Halves == INSTANCE Count WITH count <- n \div 2
            Live == Halves!Spec"
        );
        let folder = Folder::with_spec(&spec, LIVE);
        let count = r"Up == count < 3 /\ count' = count + 1  Spec == count = 0 /\ [][Up]_count /\ WF_count(Up)";
        folder.write("Count.tla", &format!("---- MODULE Count ----\nEXTENDS Naturals\nVARIABLE count\n{count}\n===="));
        assert_eq!(folder.json(&["check", "Test.tla"])["result"], result, "{fairness}");
    }
}

/// The step of the abstract spec is enabled in its own terms, though no value of `n'` that the spec names takes it.
#[test]
fn fairness_under_a_mapping_is_not_judged_by_the_mapped_step() {
    let spec = "VARIABLE n\nSpec == n = 0 /\\ [][n' = n]_n\nI == INSTANCE Pair WITH a <- n, b <- n\nLive == I!Fair";
    let folder = Folder::with_spec(spec, LIVE);
    folder.write("Pair.tla", "---- MODULE Pair ----\nVARIABLES a, b\nFair == WF_a(a' = 1 /\\ b' = 2)\n====");
    assert_eq!(folder.json(&["check", "Test.tla"])["result"], "liveness");
}

#[test]
fn enabled_in_an_instance_chooses_the_values_of_its_own_variables() {
    let spec = "VARIABLE z\nInit == z = 0\nNext == z' = z\nI == INSTANCE Pair WITH a <- z, b <- z\nInv == I!CanDiffer";
    let folder = Folder::with_spec(spec, "INIT Init NEXT Next INVARIANT Inv");
    folder.write("Pair.tla", "---- MODULE Pair ----\nVARIABLES a, b\nCanDiffer == ENABLED (a' = 1 /\\ b' = 2)\n====");
    for engine in ["eval", "circuit"] {
        assert_eq!(folder.json(&["check", "Test.tla", "--engine", engine])["result"], "ok");
    }
}

/// TLC reports an error in the second property too.
#[test]
fn each_part_of_a_property_is_evaluated_unless_constants_make_it_needless() {
    let result = |property: &str| {
        let body = format!(
            r"VARIABLE x
            Spec == x = 1 /\ [][x' = 0]_x
            Live == {property}"
        );
        check(&body, "SPECIFICATION Spec PROPERTY Live")["result"].clone()
    };
    assert_eq!(result(r"<>(x = 1) \/ <>(1 \div x = 1)"), "error");
    assert_eq!(result(r"[]<>TRUE \/ <>[]Head(<<>>)"), "ok");
}
