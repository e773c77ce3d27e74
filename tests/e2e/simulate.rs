use serde_json::Value as Json;

use crate::support::Folder;

const PLAIN: &str = "INIT Init NEXT Next INVARIANT Inv";

fn simulate(spec: &str, config: &str, flags: &[&str]) -> Json {
    let mut answer = Folder::with_spec(spec, config).json(&[&["simulate", "Test.tla"], flags].concat());
    answer["seconds"].take();
    answer
}

fn actions(answer: &Json) -> Vec<&str> {
    answer["trace"].as_array().unwrap().iter().map(|step| step["action"].as_str().unwrap()).collect()
}

/// Too many states for the breadth-first part of the shortening to get to `goal`.
fn noisy(goal: u32) -> String {
    format!(
        r"VARIABLES x, noise
        Init == x = 0 /\ noise = [i \in 1..8 |-> 0]
        Up == x' = x + 1 /\ UNCHANGED noise
        Stir(i) == noise' = [noise EXCEPT ![i] = @ + 1] /\ UNCHANGED x
        Next == Up \/ \E i \in 1..8 : Stir(i)
        Inv == x < {goal}"
    )
}

#[test]
fn leaves_out_the_steps_that_do_not_matter() {
    let answer = simulate(&noisy(20), PLAIN, &[]);
    assert_eq!(answer["result"], "invariant");
    assert_eq!(actions(&answer), [&["Init"][..], &["Up"; 20]].concat());
}

#[test]
fn the_seed_decides_the_result_and_the_workers_do_not() {
    for spec in [noisy(21), noisy(1000)] {
        let run =
            |seed, workers| simulate(&spec, PLAIN, &["--behaviours", "3000", "--seed", seed, "--workers", workers]);
        assert_eq!(run("1", "1"), run("1", "4"));
        assert_ne!(run("1", "1")["steps_by_action"], run("2", "1")["steps_by_action"]);
    }
}

#[test]
fn counts_behaviours_and_steps_and_names_the_actions_that_never_fired() {
    let spec = r"VARIABLE x
        Init == x = 0
        Up == x' = x + 1
        Wrap == x > 50 /\ x' = 0
        Next == Up \/ Wrap
        Inv == x < 10";
    let answer = simulate(spec, PLAIN, &["--behaviours", "7", "--depth", "10"]);
    assert_eq!((&answer["result"], &answer["behaviours"], &answer["steps"]), (&"ok".into(), &7.into(), &63.into()));
    assert_eq!(answer["never_fired"], serde_json::json!(["Wrap"]));
    assert_eq!(simulate(spec, PLAIN, &["--depth", "11"])["result"], "invariant");
}

#[test]
fn finds_each_kind_of_fault_by_a_shortest_trace() {
    let spec = r"VARIABLE x
        Init == x = 0
        Next == x \in -4..3 /\ x' \in {x - 1, x + 1}
        Crash == x' \in {x - 1, x + 1} /\ 6 \div (x - 3) # 7
        Never == FALSE
        Near == x \in -1..1
        Gentle == [][x' < 2]_x
        Spec == Init /\ [][Next]_x /\ WF_x(Next)
        Ends == <>(x \notin -4..3)";
    for (config, result, states) in [
        ("INIT Init NEXT Next", "deadlock", Some(5)),
        ("INIT Init NEXT Crash", "error", Some(4)),
        ("INIT Init NEXT Next PROPERTY Gentle", "action-property", Some(3)),
        ("INIT Init NEXT Next INVARIANT Never", "invariant", Some(1)),
        ("INIT Init NEXT Next CONSTRAINT Near", "ok", Some(0)),
        ("INIT Init NEXT Next CONSTRAINT Near INVARIANT Near", "invariant", Some(3)),
        ("INIT Never NEXT Next", "error", Some(0)),
        ("SPECIFICATION Spec PROPERTY Ends CHECK_DEADLOCK FALSE", "liveness", None),
    ] {
        let answer = simulate(spec, config, &["--behaviours", "200"]);
        assert_eq!(answer["result"], result, "{config}");
        assert_eq!(answer["loop"].is_null().then(|| actions(&answer).len()), states, "{config}");
    }
}

#[test]
fn an_invariant_that_reads_the_level_is_checked_each_time_a_state_comes() {
    let spec = "VARIABLE x\nInit == x = 0\nNext == x' = 1 - x\nInv == TLCGet(\"level\") < 9";
    assert_eq!(actions(&simulate(spec, PLAIN, &[])).len(), 9);
}

#[test]
fn the_end_of_a_walk_is_no_liveness_violation() {
    let spec = r"VARIABLE x
        Spec == x = 0 /\ [][x' = x + 1]_x /\ WF_x(x' = x + 1)
        Far == <>(x = 500)";
    assert_eq!(simulate(spec, "SPECIFICATION Spec PROPERTY Far", &["--behaviours", "10"])["result"], "ok");
}
