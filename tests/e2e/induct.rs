//! `endive induct`

use serde_json::{Value as Json, json};

use crate::support::Folder;

const CONFIG: &str = "INIT Init NEXT Next INVARIANT Inv";

fn induct_with(body: &str, config: &str, flags: &[&str]) -> Json {
    Folder::with_spec(body, &format!("{CONFIG}\n{config}")).json(&[&["induct", "Test.tla"], flags].concat())
}

fn induct(body: &str) -> Json {
    induct_with(body, "", &[])
}

const LOCK: &str = r"
    CONSTANT Node
    VARIABLES free, holders
    TypeOK == free \in BOOLEAN /\ holders \subseteq Node
    Init == free = TRUE /\ holders = {}
    Take(n) == free /\ free' = FALSE /\ holders' = holders \cup {n}
    Give(n) == n \in holders /\ free' = TRUE /\ holders' = holders \ {n}
    Next == \E n \in Node : Take(n) \/ Give(n)
    Inv == \A a, b \in holders : a = b
    Idle == free => holders = {}
    Ind == TypeOK /\ Inv /\ Idle";
const NODES: &str = "CONSTANT Node = {n1, n2}";

#[test]
fn a_cti_shows_both_states_the_action_and_the_conjunct() {
    let run = Folder::with_spec(LOCK, &format!("{CONFIG} {NODES}")).run(&["induct", "Test.tla"]);
    assert_eq!(run.exit, 5);
    insta::assert_snapshot!(run.out, @r"
    TypeOK /\ Inv is not inductive.

    Take(n1) breaks Inv.
      Before:
        free = TRUE
        holders = {n2}
      After:
      * free = FALSE
      * holders = {n1, n2}
    note: this is false for a = n1, b = n2
      --> Test.tla:11:34
       |
    11 |     Inv == \A a, b \in holders : a = b
       |                                  ^^^^^
    No reachable state breaks Inv, so a lemma is missing.
    ");
}

#[test]
fn the_proof_graph_says_which_step_needs_which_lemma() {
    let answer = induct_with(LOCK, NODES, &["--invariant", "Ind"]);
    assert_eq!((&answer["result"], &answer["implies"]), (&json!("inductive"), &json!(["Inv"])));
    let nodes = answer["proof_graph"].as_array().unwrap().iter().filter(|node| node["support"] != json!([]));
    assert_eq!(
        nodes.cloned().collect::<Json>(),
        json!([
            { "conjunct": "Inv", "action": "Take", "support": ["Idle"] },
            { "conjunct": "Idle", "action": "Give", "support": ["Inv"] },
        ])
    );
    assert_eq!(induct_with(LOCK, NODES, &["--invariant", "TypeOK"])["does_not_imply"], json!(["Inv"]));
}

#[test]
fn a_cti_that_needs_an_unreachable_value_is_found() {
    for flags in [&[][..], &["--engine", "eval"]] {
        let answer = induct_with(
            r#"VARIABLES mode, safe
            TypeOK == mode \in {"on", "off", "unheard of"} /\ safe \in BOOLEAN
            Init == mode = "on" /\ safe = TRUE
            Next == mode' \in {"on", "off"} /\ safe' = (mode \in {"on", "off"})
            Inv == safe"#,
            "",
            flags,
        );
        assert_eq!(answer["ctis"][0]["before"]["mode"], "\"unheard of\"");
    }
}

#[test]
fn a_counter_that_fails_at_a_billion_is_never_inductive() {
    for (types, config) in [("Nat", ""), ("Int", ""), ("0..2000000000", ""), ("Nat", "CONSTRAINT Small")] {
        for flags in [&[][..], &["--engine", "eval"]] {
            let counter = format!(
                r"VARIABLE x
                TypeOK == x \in {types}
                Init == x = 0
                Next == x' = x + 1
                Small == x < 5
                Inv == x < 1000000000"
            );
            let answer = induct_with(&counter, config, flags);
            assert_eq!(answer["result"], "bounded", "{types} {config}");
            assert_eq!(answer["bounds"][0]["place"], "x");
        }
    }
}

#[test]
fn bounds_that_nothing_leaves_are_no_limit() {
    let queue = r"VARIABLES n, queue
        TypeOK == n \in Nat /\ queue \in Seq(Nat)
        Init == n = 0 /\ queue = <<>>
        Next == n < 5 /\ n' = n + 1 /\ queue' = Append(queue, n)
        Inv == Len(queue) = n";
    assert_eq!(induct(queue)["result"], "inductive");
    // Here only a search can tell: y stays small because it follows x, which the invariant does not say.
    let follower = r"VARIABLES x, y
        TypeOK == x \in Nat /\ y \in Nat
        Init == x = 0 /\ y = 0
        Next == x < 5 /\ x' = x + 1 /\ y' = y + 1
        Inv == x <= 5";
    assert_eq!(induct(follower)["result"], "inductive");
}

#[test]
fn a_step_that_cannot_be_evaluated_is_a_cti() {
    let answer = induct(
        r"VARIABLE queue
        TypeOK == queue \in Seq({1})
        Init == queue = <<1>>
        Next == queue' = <<Head(queue)>>
        Inv == Len(queue) < 2",
    );
    let cti = &answer["ctis"][0];
    assert_eq!((&cti["before"]["queue"], &cti["after"]), (&json!("<<>>"), &Json::Null));
    assert_eq!(cti["error"]["message"], "Head of an empty sequence");
}

#[test]
fn the_type_invariant_and_the_initial_states_are_checked_too() {
    let spec = |init: &str, next: &str| {
        induct(&format!(
            r"VARIABLES x, wide
            TypeOK == x \in 0..3 /\ wide \in [1..40 -> 0..3]
            Init == wide \in [1..40 -> 0..3] /\ {init}
            Next == UNCHANGED wide /\ {next}
            Inv == x # 2"
        ))
    };
    assert_eq!(spec("x = 0", "x' = x")["result"], "inductive");
    assert_eq!(spec("x = 0", "x' = x * 4")["ctis"][0]["conjunct"], "TypeOK");
    let late = spec("x = IF wide[1] + wide[40] = 6 THEN 2 ELSE 0", "x' = x");
    assert_eq!((&late["ctis"][0]["action"], &late["ctis"][0]["conjunct"]), (&json!("Init"), &json!("Inv")));
}

#[test]
fn the_constraint_is_assumed_only_if_needed_and_excuses_no_lemma() {
    let counter = |invariant: &str| {
        let spec = r"VARIABLE x
            TypeOK == x \in 0..9
            Init == x = 0
            Next == x' = (x + 1) % 10
            Small == x <= 3";
        let answer = induct_with(&format!("{spec}\nInv == {invariant}"), "CONSTRAINT Small", &[]);
        (answer["result"].clone(), answer["assumes_constraint"].clone())
    };
    assert_eq!(counter("x < 10"), (json!("inductive"), json!(false)));
    assert_eq!(counter("x <= 4"), (json!("inductive"), json!(true)));
    assert_eq!(counter("x <= 3").0, "stuck");
}

#[test]
fn a_costly_constraint_is_grounded_when_a_cti_breaks_it() {
    let answer = induct_with(
        r"VARIABLE s
        TypeOK == s \subseteq 1..500
        Init == s = {}
        Next == \E n \in 1..500 : s' = s \cup {n}
        Few == Cardinality(s) < 2
        Inv == ~({1, 2, 3} \subseteq s)",
        "CONSTRAINT Few",
        &[],
    );
    assert_eq!(answer["result"], "inductive");
}

#[test]
fn what_does_not_ground_is_only_likely() {
    let spec = |invariant: &str| {
        induct(&format!(
            r"VARIABLE sets
            TypeOK == sets \subseteq SUBSET (1..30)
            Init == sets = {{}}
            Next == sets' = {{s \ {{1}} : s \in sets}} \cup {{{{2}}}}
            Inv == {invariant}"
        ))
    };
    assert_eq!(spec(r"\A s \in sets : 3 \notin s")["result"], "likely");
    assert_eq!(spec(r"{} \notin sets")["result"], "stuck");
}

#[test]
fn a_recursion_that_the_circuit_cuts_short_hides_no_state() {
    let answer = induct(
        r"VARIABLES x, y, ok
        RECURSIVE Steps(_, _)
        Steps(a, b) == IF a + b > 100 THEN 0 ELSE 1 + Steps(a + 1, b)
        TypeOK == x \in 0..20 /\ y \in 0..20 /\ ok \in BOOLEAN
        Init == x = 0 /\ y = 0 /\ ok = TRUE
        Next == ok' = FALSE /\ UNCHANGED <<x, y>>
        Inv == ok /\ Steps(x, y) > 0",
    );
    assert_eq!(answer["result"], "stuck");
}

#[test]
fn an_error_that_the_evaluator_never_reaches_hides_no_state() {
    for part in ["<<x, Head(q)>> # <<1, 1>>", "ENABLED (x' = 0 \\/ x' = Head(q))"] {
        let answer = induct(&format!(
            r"VARIABLES x, q, ok
            TypeOK == x \in 0..1 /\ q \in {{<<>>, <<0>>}} /\ ok \in BOOLEAN
            Init == x = 0 /\ q = <<>> /\ ok = TRUE
            Next == ok' = (q # <<>>) /\ UNCHANGED <<x, q>>
            Inv == ok /\ {part}"
        ));
        assert_eq!(answer["result"], "stuck", "{part}");
    }
}

#[test]
fn a_false_conjunct_is_told_from_an_unsupported_one() {
    let answer = induct(
        r"VARIABLES x, other
        TypeOK == x \in 0..9 /\ other \in BOOLEAN
        Init == x = 0 /\ other = TRUE
        Next == x' = (x + 1) % 10 /\ UNCHANGED other
        Inv == x # 7",
    );
    let cti = &answer["ctis"][0];
    assert_eq!((&cti["violated_after"], &cti["variables"]), (&json!(7), &json!(["x"])));
    let cut = r"VARIABLE x
        TypeOK == x \in 0..9
        Init == x = 0
        Next == x' = (x + 1) % 10
        Inv == x <= 3";
    assert_eq!(induct_with(cut, "CONSTRAINT Inv", &[])["ctis"][0]["violated_after"], 4);
}

#[test]
fn a_fault_too_deep_for_a_search_is_found_by_unrolling() {
    let answer = induct(
        r"VARIABLE s
        TypeOK == s \subseteq 1..60
        Init == s = {}
        Next == \E n \in 1..60 : s' = s \cup {n}
        Inv == ~(53..60 \subseteq s)",
    );
    let trace = answer["trace"].as_array().unwrap();
    assert_eq!(answer["ctis"][0]["violated_after"], trace.len() - 1);
    assert_eq!(trace.last().unwrap()["state"]["s"], "{53, 54, 55, 56, 57, 58, 59, 60}");
}

#[test]
fn one_message_stands_for_those_that_are_like_it() {
    let forward = |guard: &str| {
        let spec = format!(
            r"CONSTANT Node
            VARIABLES sent, echoed
            TypeOK == sent \subseteq Node \X Node /\ echoed \subseteq Node \X Node
            Init == sent \subseteq Node \X Node /\ echoed = {{}}
            Next == \E m \in sent : {guard} /\ echoed' = echoed \cup {{<<m[2], m[1]>>}} /\ UNCHANGED sent
            Inv == \A m \in echoed : m \in sent"
        );
        induct_with(&spec, "CONSTANT Node = {n1, n2, n3}", &[])["result"].clone()
    };
    assert_eq!(forward(r"<<m[2], m[1]>> \in sent"), "inductive");
    assert_eq!(forward("m[1] = m[2]"), "inductive");
    assert_eq!(forward("TRUE"), "stuck");
}

#[test]
fn one_node_stands_for_the_others_only_where_they_are_alike() {
    let marks = |guard: &str, invariant: &str| {
        let spec = format!(
            r"CONSTANTS Node, Last
            VARIABLES marked, f
            TypeOK == marked \subseteq Node /\ f \in [Node -> {{<<>>, <<1>>}}]
            Init == marked = {{}} /\ f = [n \in Node |-> <<1>>]
            Next == \E n \in Node : {guard} /\ marked' = marked \cup {{n}} /\ UNCHANGED f
            Inv == {invariant}"
        );
        let answer = induct_with(&spec, "CONSTANTS Node = {n1, n2, n3} Last = n3", &[]);
        answer["result"].clone()
    };
    assert_eq!(marks("marked = {}", "Cardinality(marked) < 2"), "inductive");
    assert_eq!(marks("TRUE", r"Last \notin marked"), "stuck");
    assert_eq!(marks("n = Last", "marked = {}"), "stuck");
    assert_eq!(marks(r"n # CHOOSE m \in Node : TRUE", "marked = {}"), "stuck");
    assert_eq!(marks("TRUE", r"marked \subseteq {CHOOSE m \in Node : TRUE}"), "stuck");
    // The first node ends the loop before any other can fail.
    assert_eq!(marks(r"Head(f[n] \o <<2>>) = 1", r"marked = {} \/ \E m \in Node : Head(f[m]) = 1"), "stuck");
}

#[test]
fn a_message_is_chosen_field_by_field() {
    let spec = |reply: &str| {
        induct(&format!(
            r"VARIABLE msgs
            TypeOK == msgs \subseteq {{m \in [low : 0..4, high : 0..4, seen : BOOLEAN] : m.low + m.high < 8}}
            Init == msgs = {{[low |-> 1, high |-> 2, seen |-> FALSE]}}
            Next == \E m \in msgs : msgs' = (msgs \ {{m}}) \cup {{{reply}}}
            Inv == \A m \in msgs : m.low <= m.high"
        ))
    };
    assert_eq!(spec("[m EXCEPT !.seen = TRUE]")["result"], "inductive");
    assert_eq!(spec("[m EXCEPT !.low = m.high, !.high = m.low]")["result"], "stuck");
}

#[test]
fn a_set_with_majorities_grows_to_an_odd_size() {
    let spec = format!("{LOCK}\nCONSTANT Quorum");
    let config = format!("{CONFIG} CONSTANTS Node = {{a1, a2, a3}} Quorum = {{{{a1, a2}}, {{a1, a3}}, {{a2, a3}}}}");
    let run = Folder::with_spec(&spec, &config).run(&["induct", "Test.tla", "--invariant", "Ind", "--grow"]);
    assert!(run.out.contains("With Node = {a1, a2, a3, a4, a5}, Quorum = {{a1, a2, a3}, {a1, a2, a4},"), "{}", run.out);
}

#[test]
fn disabled_actions_are_named() {
    let answer = induct(
        r"VARIABLE x
        TypeOK == x \in 0..3
        Init == x = 0
        Flip == x' = 1 - x
        Dead == x = 3 /\ x' = 0
        Next == Flip \/ Dead
        Inv == x < 2",
    );
    assert_eq!(answer["disabled_actions"], json!(["Dead"]));
}

#[test]
fn a_lemma_that_leans_on_the_size_fails_on_the_larger_instance() {
    let spec = format!("{LOCK}\nPair == Ind /\\ Cardinality(Node \\ holders) <= 2");
    assert_eq!(induct_with(&spec, NODES, &["--invariant", "Ind", "--grow"])["larger_instance"], "holds");
    assert_eq!(induct_with(&spec, NODES, &["--invariant", "Pair"])["result"], "inductive");
    let grown = induct_with(&spec, NODES, &["--invariant", "Pair", "--grow"]);
    assert_eq!((&grown["result"], &grown["larger_instance"]), (&json!("stuck"), &json!("fails")));
}

#[test]
fn types_may_be_indirect() {
    let answer = induct(
        r#"VARIABLES members, voters, bag, leader
        TypeOK == /\ voters \subseteq members /\ members \subseteq {1, 2}
                  /\ DOMAIN bag \subseteq {"a", "b"} /\ \A m \in DOMAIN bag : bag[m] \in 1..2
                  /\ leader = 0 \/ leader \in members
        Init == members = {1} /\ voters = {} /\ bag = <<>> /\ leader = 0
        Next == members' = {1, 2} /\ voters' = members /\ bag' = ("a" :> 1) @@ bag /\ leader' \in members
        Inv == TRUE"#,
    );
    assert_eq!((&answer["result"], &answer["type_invariant"]), (&json!("inductive"), &json!("TypeOK")));
}

#[test]
fn a_missing_type_invariant_is_inferred_in_the_specs_words() {
    let answer = induct_with(
        r#"CONSTANTS Node, None
        VARIABLES term, vote, msgs, log, links
        Init == /\ term = [n \in Node |-> 0] /\ vote = [n \in Node |-> None]
                /\ msgs = {} /\ log = <<>> /\ links = {}
        Next == \E n, m \in Node :
                  /\ term' = [term EXCEPT ![n] = @ + 1] /\ vote' = [vote EXCEPT ![n] = m]
                  /\ msgs' = msgs \cup {[kind |-> "ask", from |-> n]}
                  /\ log' = Append(log, n = m) /\ links' = links \cup {<<n, m>>}
        Inv == TRUE"#,
        "CONSTANTS Node = {n1, n2} None = None",
        &[],
    );
    assert_eq!(answer["result"], "bounded");
    insta::assert_snapshot!(answer["type_invariant"].as_str().unwrap().replace(" /\\ ", "\n"), @r#"
    term \in [Node -> Nat]
    vote \in [Node -> Node \cup {None}]
    msgs \in SUBSET [kind : {"ask"}, from : Node]
    log \in Seq(BOOLEAN)
    links \in SUBSET (Node \X Node)
    "#);
}

#[test]
fn an_inferred_type_carries_over_to_a_larger_instance() {
    let answer = induct_with(
        r"CONSTANTS N, Node, Quorum
        VARIABLES inbox, chosen
        Init == inbox = [i \in 1..N |-> <<>>] /\ chosen \in Quorum
        Next == \E i \in 2..N : inbox' = [inbox EXCEPT ![i] = <<TRUE>>] /\ chosen' \in Quorum
        Inv == TRUE",
        "CONSTANTS N = 2 Node = {a1, a2} Quorum = {{a1, a2}}",
        &["--grow"],
    );
    assert_eq!(answer["type_invariant"], r"inbox \in [1..N -> Seq(BOOLEAN)] /\ chosen \in Quorum");
    assert_eq!(answer["larger_instance"], "holds");
}

/// The circuit compares tuples to the end, so it takes this to fail where the evaluator finds it true.
const IS_ZERO: &str = r"IsZero(n) == n = 0 /\ <<n, 1 \div n>> # <<1, 1>>";

#[test]
fn a_step_that_only_the_circuit_takes_to_fail_still_counts() {
    let body = r"
        VARIABLE x
        TypeOK == x \in 0..2
        Init == x = 0
        Next == x' = IF IsZero(x) THEN 2 ELSE x
        Inv == x # 2";
    assert_eq!(induct(&format!("{IS_ZERO}{body}"))["result"], "stuck");
    assert_eq!(induct(&format!("{IS_ZERO}{}", body.replace("THEN 2", "THEN 1")))["result"], "inductive");
}

#[test]
fn an_initial_state_that_only_the_circuit_takes_to_fail_still_counts() {
    let body = r"
        VARIABLES x, y
        TypeOK == x \in 0..3 /\ y \in 0..1000
        Init == y \in 0..1000 /\ \E z \in 0..2 : x = IF IsZero(y - 1000) THEN 3 ELSE z
        Next == UNCHANGED <<x, y>>
        Inv == x # 3";
    assert_eq!(induct(&format!("{IS_ZERO}{body}"))["result"], "stuck");
    assert_eq!(induct(&format!("{IS_ZERO}{}", body.replace("THEN 3", "THEN 1")))["result"], "inductive");
}

#[test]
fn what_the_state_does_not_decide_is_never_inductive() {
    for (init, next, invariant, result) in [
        ("0", r#"IF TLCGet("level") > 1 THEN 2 ELSE 1"#, "TRUE", "likely"),
        ("0", "x", r#"TLCGet("level") < 3"#, "likely"),
        ("0", "IF RandomElement(1..100000) = 7 THEN 2 ELSE 1", "TRUE", "likely"),
        ("IF RandomElement(1..100000) = 7 THEN 2 ELSE 1", "x", "TRUE", "likely"),
        ("Once", "Print(x, x)", "TRUE", "inductive"),
    ] {
        let body = format!(
            "VARIABLE x\nOnce == RandomElement({{0, 1}})\nTypeOK == x \\in 0..2\nInit == x = {init}\n\
             Next == x' = {next}\nInv == x # 2 /\\ {invariant}"
        );
        assert_eq!(induct(&body)["result"], result, "{body}");
    }
}
