//! The evaluator and the circuit give equal results: verdict, counts, coverage and trace.

use serde_json::Value as Json;

use crate::support::{Folder, in_repo};

/// The result that both engines give, and how the circuit explains its run.
fn agreed(folder: &Folder, spec: &str) -> (Json, String) {
    let run = |engine: &str| {
        let mut result = folder.json(&["check", spec, "--engine", engine, "--coverage", "--explain"]);
        assert_eq!(result["engine"], engine, "{spec}: {}", result["explanation"]);
        let explanation = result["explanation"].to_string();
        let is_complete = result["result"] == "ok";
        result.as_object_mut().unwrap().retain(|field, _| {
            // How far a search gets past a fault depends on the size of its waves.
            !["engine", "seconds", "explanation"].contains(&field.as_str())
                && (is_complete || !["coverage", "never_fired"].contains(&field.as_str()))
        });
        (result, explanation)
    };
    let (expected, found) = (run("eval"), run("circuit"));
    assert_eq!(found.0, expected.0, "{spec}");
    found
}

/// Workers that pass jobs through bounded queues, with `rest` added.
fn queues(rest: &str, config: &str) -> (Json, String) {
    let spec = r#"
        CONSTANTS Worker, Nil
        VARIABLES queue, busy, done, clock
        vars == <<queue, busy, done, clock>>
        Init == queue = [w \in Worker |-> <<>>] /\ busy = [w \in Worker |-> Nil] /\ done = {} /\ clock = 0
        Submit(w) == /\ Len(queue[w]) < 2 /\ clock < 4
                     /\ queue' = [queue EXCEPT ![w] = Append(@, [id |-> clock, by |-> w])]
                     /\ clock' = clock + 1 /\ UNCHANGED <<busy, done>>
        Start(w) == /\ busy[w] = Nil
                    /\ \E v \in Worker : /\ queue[v] # <<>>
                                         /\ busy' = [busy EXCEPT ![w] = Head(queue[v])]
                                         /\ queue' = [queue EXCEPT ![v] = Tail(@)]
                    /\ UNCHANGED <<done, clock>>
        Finish(w) == /\ busy[w] # Nil /\ done' = done \cup {busy[w].id} /\ busy' = [busy EXCEPT ![w] = Nil]
                     /\ UNCHANGED <<queue, clock>>
        Next == \E w \in Worker : Submit(w) \/ Start(w) \/ Finish(w)
        Spec == Init /\ [][Next]_vars /\ \A w \in Worker : WF_vars(Submit(w) \/ Start(w)) /\ SF_vars(Finish(w))
        Perms == Permutations(Worker)
    "#;
    let config = format!("CONSTANTS Worker = {{a, b, c}} Nil = Nil SPECIFICATION Spec {config}");
    agreed(&Folder::with_spec(&format!("{spec}\n{rest}"), &config), "Test.tla")
}

#[test]
fn on_every_example_spec() {
    let paths = std::fs::read_dir(in_repo("specs")).unwrap().map(|entry| entry.unwrap().path());
    let specs: Vec<_> = paths.filter(|path| path.extension().is_some_and(|end| end == "cfg")).collect();
    assert!(specs.len() >= 5);
    for config in specs {
        let (result, _) = agreed(&Folder::new(), config.with_extension("tla").to_str().unwrap());
        assert_eq!(result["result"], "ok", "{}", config.display());
    }
}

#[test]
fn under_constraints_symmetry_and_views() {
    let definitions = r"
        Few == Cardinality(done) <= 2
        InOrder == \A id \in done' \ done : \A earlier \in 0..(id - 2) : earlier \in done
        Counted == <<queue, [w \in Worker |-> busy[w] = Nil], clock>>
        Whole == [w \in Worker |-> <<Len(queue[w]), busy[w], clock>>]";
    let configs = [
        "",
        "CONSTRAINT Few",
        "ACTION_CONSTRAINT InOrder",
        "SYMMETRY Perms",
        "VIEW Counted",
        "VIEW Whole SYMMETRY Perms",
    ];
    let counts =
        configs.map(|config| queues(definitions, &format!("{config} CHECK_DEADLOCK FALSE")).0["distinct"].as_u64());
    assert!(counts[1..].iter().all(|&count| Some(100) < count && count < counts[0]), "{counts:?}");
}

#[test]
fn on_each_kind_of_fault() {
    let faults = [
        ("", "", "deadlock"),
        ("Inv == done # 0..3", "INVARIANT Inv", "invariant"),
        ("Inv == done # {3}\nFew == done = {}", "INVARIANT Inv CONSTRAINT Few CHECK_DEADLOCK FALSE", "invariant"),
        (r"Inv == 6 \div (3 - Cardinality(done)) > 0", "INVARIANT Inv", "error"),
        (r"P == [][3 \in done' => 0 \in done]_vars", "PROPERTY P", "action-property"),
        (r"P == <>[](\E w \in Worker : busy[w] # Nil)", "PROPERTY P CHECK_DEADLOCK FALSE", "liveness"),
        (r"P == (clock = 1) ~> (0 \in done)", "PROPERTY P CHECK_DEADLOCK FALSE", "ok"),
    ];
    for (definitions, config, expected) in faults {
        assert_eq!(queues(definitions, config).0["result"], expected, "{definitions}");
    }
}

#[test]
fn where_a_choice_breaks_the_symmetry() {
    let inv = r"Inv == done = 0..2 => \A w \in Worker : busy[w] = Nil \/ w # CHOOSE v \in Worker : queue[v] = <<>>";
    assert_eq!(queues(inv, "SYMMETRY Perms INVARIANT Inv CHECK_DEADLOCK FALSE").0["result"], "invariant");
}

#[test]
fn where_a_value_outgrows_what_was_learned() {
    let spec = r"
        VARIABLES x, y
        Init == x = 0 /\ y \in 0..9
        Next == x' = x + 1 /\ y' \in {y, (y + x) % 10}
        Inv == x < 400";
    let (result, explanation) = agreed(&Folder::with_spec(spec, "INIT Init NEXT Next INVARIANT Inv"), "Test.tla");
    assert_eq!(result["trace"].as_array().unwrap().len(), 401);
    assert!(!explanation.contains("\"0 states escaped"), "{explanation}");
}

#[test]
fn on_integers_held_in_binary() {
    let spec = r"
        VARIABLE at
        Init == at \in [x : -30..40, y : {0, 70}]
        Next == \/ at.x + at.y < 130 /\ at' = [at EXCEPT !.y = @ + 1]
                \/ at.y % 4 = 3 /\ at.x > -30 /\ at' = [x |-> at.x - 1, y |-> at.y \div 2]
                \/ at.x - at.y = 7 /\ at' = [x |-> at.y, y |-> at.x]
        Step == [][at'.x <= at.x]_at";
    let folder = Folder::with_spec(spec, "INIT Init NEXT Next PROPERTY Step CHECK_DEADLOCK FALSE");
    let (result, explanation) = agreed(&folder, "Test.tla");
    assert!(result["result"] == "ok" && result["distinct"].as_u64() > Some(5000), "{result}");
    assert!(explanation.contains("14 atoms") || explanation.contains("15 atoms"), "{explanation}");
}

#[test]
fn where_enabled_looks_through_an_instance() {
    let spec = r"
        VARIABLE s
        Init == s = {}
        Next == \E n \in 1..8 : n \notin s /\ s' = s \cup {n}
        Spec == Init /\ [][Next]_s /\ WF_s(Next)
        Abstract == INSTANCE Counter WITH count <- Cardinality(s)
        Refines == Abstract!Spec";
    let folder = Folder::with_spec(spec, "SPECIFICATION Spec PROPERTY Refines CHECK_DEADLOCK FALSE");
    for (limit, expected) in [(8, "ok"), (9, "liveness")] {
        let next = format!(r"Next == count < {limit} /\ count' = count + 1");
        let spec = r"Spec == count = 0 /\ [][Next]_count /\ WF_count(Next)";
        folder.write(
            "Counter.tla",
            &format!("---- MODULE Counter ----\nEXTENDS Naturals\nVARIABLE count\n{next}\n{spec}\n===="),
        );
        let (result, explanation) = agreed(&folder, "Test.tla");
        assert_eq!(result["result"], expected);
        assert!(explanation.contains("\"0 states escaped"), "{explanation}");
    }
}

#[test]
fn where_a_part_does_not_ground() {
    let spec = r"
        VARIABLE s
        Init == s = {}
        Add == \E n \in 1..9 : s' = s \cup {n}
        Drop == Cardinality(s) = 9 /\ s' = {n \in Nat : n \in s /\ n > 4} \cap 1..9
        Next == Add \/ Drop
        Inv == s \subseteq 1..9 /\ [[n \in Nat |-> s] EXCEPT ![0] = {}][1] = s";
    let (result, explanation) = agreed(&Folder::with_spec(spec, "INIT Init NEXT Next INVARIANT Inv"), "Test.tla");
    assert_eq!(result["distinct"], 512);
    for expected in ["Wholly on the circuit: Add.", "A part of Drop", "A part of Inv"] {
        assert!(explanation.contains(expected), "{explanation}");
    }
}
