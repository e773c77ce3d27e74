//! `endive infer`

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use serde_json::{Value as Json, json};

use crate::support::{Folder, in_repo, signal};

const LOCK: &str = r"
CONSTANT Node
VARIABLES free, held
TypeOK == free \in BOOLEAN /\ held \in SUBSET Node
Init == free = TRUE /\ held = {}
Take(n) == free /\ free' = FALSE /\ held' = held \cup {n}
Drop(n) == n \in held /\ free' = TRUE /\ held' = held \ {n}
Next == \E n \in Node : Take(n) \/ Drop(n)
Mutex == \A a, b \in held : a = b";

const CONFIG: &str = "INIT Init NEXT Next CONSTANT Node = {n1, n2} INVARIANT Mutex";
const GRAMMAR: &str = "TEMPLATE \\A n \\in Node :\n  free\n  n \\in held\n";
const WEAK_GRAMMAR: &str = "TEMPLATE \\A n \\in Node :\n  n \\in held\n";
const LEMMA: &str = r"\A n \in Node : free => n \notin held";

fn lock_with(grammar: &str) -> Folder {
    let folder = Folder::with_spec(LOCK, CONFIG);
    folder.write("g.txt", grammar);
    folder
}

/// A copy of one of our protocols, with its grammar if it has one.
fn protocol(name: &str) -> Folder {
    let folder = Folder::new();
    for (from, to) in [("specs/X.tla", "X.tla"), ("specs/X.cfg", "X.cfg"), ("grammars/X.txt", "g.txt")] {
        if let Ok(text) = std::fs::read_to_string(in_repo(&from.replace('X', name))) {
            folder.write(&to.replace('X', name), &text);
        }
    }
    folder
}

#[track_caller]
fn assert_solved(answer: &Json) {
    assert_eq!((&answer["result"], &answer["larger_instance"]), (&json!("inductive"), &json!("holds")), "{answer}");
}

#[test]
fn finds_the_lemma_and_writes_a_module_that_checks() {
    let folder = lock_with(GRAMMAR);
    let answer = folder.json(&["Test.tla", "--grammar", "g.txt"]);
    assert_solved(&answer);
    assert_eq!((&answer["lemmas"], &answer["mined"]), (&json!([LEMMA]), &json!(false)));
    assert_eq!(folder.json(&["check", "Test_Ind.tla"])["distinct"], 3);
    assert_eq!(folder.json(&["induct", "Test_Ind.tla", "--invariant", "Ind"])["result"], "inductive");
    assert_eq!(folder.json(&["parse", "Test_IndProofs.tla"])["result"], "ok");
}

#[test]
fn every_lemma_of_our_protocols_is_needed() {
    let protocols: [(&str, &[&str]); 3] =
        [("TwoPhaseCommit", &[]), ("LockServer", &[]), ("RingElection", &["--constant", "N=5"])];
    for (name, larger) in protocols {
        let folder = protocol(name);
        let answer = folder.json(&[&format!("{name}.tla"), "--grammar", "g.txt", "--only-grammar"]);
        assert_solved(&answer);
        let file = format!("{name}_Ind.tla");
        let module = folder.read(&file);
        for number in 1..=answer["lemmas"].as_array().unwrap().len() {
            folder.write(&file, &module.replace(&format!("  /\\ Lemma{number}\n"), ""));
            let is_stuck = |flags: &[&str]| {
                folder.json(&[&["induct", &file, "--invariant", "Ind"], flags].concat())["result"] == "stuck"
            };
            assert!(is_stuck(&[]) || is_stuck(larger), "{name} does without Lemma{number}");
        }
    }
}

#[test]
fn solves_quorums_with_an_existential_template_and_with_no_grammar() {
    let folder = protocol("QuorumConsensus");
    assert_solved(&folder.json(&["QuorumConsensus.tla", "--grammar", "g.txt", "--only-grammar"]));
    let mined = folder.json(&["QuorumConsensus.tla"]);
    assert_solved(&mined);
    assert_eq!(mined["mined"], true);
}

#[test]
fn mines_lemmas_about_messages_without_a_type_invariant() {
    let spec = r#"
        CONSTANT Client
        VARIABLES msgs, served
        Init == msgs = {} /\ served = {}
        Ask(c) == msgs' = msgs \cup {[kind |-> "ask", from |-> c]} /\ UNCHANGED served
        Answer == \E m \in msgs : m.kind = "ask" /\ msgs' = msgs \cup {[kind |-> "reply", to |-> m.from]} /\ UNCHANGED served
        Hear == \E m \in msgs : m.kind = "reply" /\ served' = served \cup {m.to} /\ UNCHANGED msgs
        Next == Answer \/ Hear \/ \E c \in Client : Ask(c)
        Asked == \A c \in served : [kind |-> "ask", from |-> c] \in msgs"#;
    let answer =
        Folder::with_spec(spec, "INIT Init NEXT Next CONSTANT Client = {c1, c2} INVARIANT Asked").json(&["Test.tla"]);
    assert_solved(&answer);
    assert_eq!(answer["lemmas"].as_array().unwrap().len(), 1);
}

#[test]
fn a_seed_gives_one_result_on_any_number_of_workers() {
    let folder = protocol("ShardedKv");
    let run = |workers| folder.json(&["ShardedKv.tla", "--seed", "7", "--workers", workers]);
    let (one, four) = (run("1"), run("4"));
    assert_solved(&one);
    assert_eq!((&one["lemmas"], &one["rounds"]), (&four["lemmas"], &four["rounds"]));
}

#[test]
fn an_unsafe_protocol_gets_its_shortest_trace() {
    let folder = Folder::with_spec(&LOCK.replace("Take(n) == free /\\", "Take(n) =="), CONFIG);
    let run = folder.run(&["Test.tla", "--json"]);
    assert_eq!((run.exit, &run.json()["result"], &run.json()["violated"]), (12, &json!("violated"), &json!("Mutex")));
    assert_eq!(run.json()["trace"].as_array().unwrap().len(), 3);
    assert!(!folder.path("Test_Ind.tla").exists());
}

#[test]
fn a_counter_that_fails_far_out_is_not_called_inductive() {
    let spec = "VARIABLE x\nTypeOK == x \\in Nat\nInit == x = 0\nNext == x' = x + 1\nSmall == x < 1000000000";
    assert_eq!(Folder::with_spec(spec, "INIT Init NEXT Next INVARIANT Small").json(&["Test.tla"])["result"], "bounded");
}

#[test]
fn the_constraint_is_assumed_only_where_it_is_needed() {
    let spec = "VARIABLE x\nTypeOK == x \\in 0..3\nInit == x = 0\nNext == x' = x + 1\nSmall == x < 5\nWithin == x <= 3";
    let answer = Folder::with_spec(spec, "INIT Init NEXT Next INVARIANT Small CONSTRAINT Within").json(&["Test.tla"]);
    assert_eq!((&answer["result"], &answer["assumes_constraint"]), (&json!("inductive"), &json!(true)));
    let needless = Folder::with_spec(&format!("{LOCK}\nWithin == free"), &format!("{CONFIG} CONSTRAINT Within"));
    assert_eq!(needless.json(&["Test.tla"])["assumes_constraint"], false);
}

#[test]
fn a_weak_grammar_is_stuck_or_goes_on_with_mining() {
    let folder = lock_with(WEAK_GRAMMAR);
    let stuck = folder.run(&["Test.tla", "--grammar", "g.txt", "--only-grammar", "--json"]);
    assert_eq!((stuck.exit, &stuck.json()["result"]), (5, &json!("stuck")));
    assert_eq!(stuck.json()["ctis"][0]["conjunct"], "Mutex");
    assert!(folder.path("Test_Hints.txt").exists() && !folder.path("Test_IndProofs.tla").exists());
    let mined = folder.json(&["Test.tla", "--grammar", "g.txt"]);
    assert_solved(&mined);
    assert_eq!(mined["mined"], true);
    assert!(!folder.path("Test_Hints.txt").exists());
}

#[test]
fn hints_are_checked_and_never_assumed() {
    let folder = lock_with(&format!("{WEAK_GRAMMAR}LEMMA held = {{}}\n"));
    let run = folder.run(&["Test.tla", "--grammar", "g.txt", "--only-grammar"]);
    assert_eq!(run.exit, 5);
    assert!(run.err.contains("a reachable state breaks it") && run.err.contains("g.txt:3"), "{}", run.err);
    let hints = folder.read("Test_Hints.txt") + "LEMMA free => held = {}\n";
    folder.write("Test_Hints.txt", &hints);
    let answer = folder.json(&["Test.tla", "--grammar", "g.txt", "--only-grammar"]);
    assert_eq!((&answer["result"], &answer["lemmas"]), (&json!("inductive"), &json!(["free => held = {}"])));
    assert_eq!(folder.read("Test_Hints.txt"), hints);
}

#[test]
fn a_timeout_is_incomplete() {
    assert_eq!(protocol("Paxos").run(&["Paxos.tla", "--timeout", "0"]).exit, 3);
}

#[test]
fn ctrl_c_saves_the_lemmas_so_far_and_the_next_run_starts_from_them() {
    let folder = protocol("Paxos");
    let mut command = folder.command(&["Paxos.tla", "--json"]);
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut progress = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
    let first = progress.find(|line| line.contains(" eliminates ")).unwrap();
    signal(&child, "-INT");
    progress.for_each(drop);
    let (output, lemma) = (child.wait_with_output().unwrap(), first.split_once(": ").unwrap().1);
    let answer: Json = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!((output.status.code(), &answer["result"]), (Some(3), &json!("incomplete")));
    assert!(folder.read("Paxos_Hints.txt").contains(&format!("LEMMA {lemma}\n")));

    folder.write("g.txt", "TEMPLATE\n  decided = {}\n");
    let again = folder.run(&["Paxos.tla", "--grammar", "g.txt", "--only-grammar"]);
    assert!(again.err.contains("Paxos_Hints.txt") && !again.err.contains("not used"), "{}", again.err);
}

#[test]
fn the_users_larger_instance_can_show_that_safety_leans_on_the_size() {
    let spec = LOCK.replace("Take(n) == free /\\", "Take(n) == (free \\/ Cardinality(Node) > 4) /\\");
    let folder = Folder::with_spec(&spec, CONFIG);
    assert_solved(&folder.json(&["Test.tla"]));
    folder.write("Five.cfg", &CONFIG.replace("n2", "n2, n3, n4, n5"));
    let answer = folder.json(&["Test.tla", "--larger", "Five.cfg"]);
    assert_eq!((&answer["result"], &answer["larger_instance"]), (&json!("inductive"), &json!("fails")));
}

#[test]
fn the_solver_refutes_a_lemma_that_no_walk_could() {
    let spec = r"
        VARIABLES turn, dials, open, alarm
        TypeOK == turn \in 0..12 /\ dials \in [1..12 -> 0..5] /\ open \in BOOLEAN /\ alarm \in BOOLEAN
        Init == turn = 0 /\ dials = [i \in 1..12 |-> 0] /\ open = FALSE /\ alarm = FALSE
        Dial == /\ turn < 12 /\ turn' = turn + 1 /\ UNCHANGED <<open, alarm>>
                /\ \E digit \in 0..5 : dials' = [dials EXCEPT ![turn + 1] = digit]
        Open == (\A i \in 1..12 : dials[i] = ((i * i) % 5) + 1) /\ open' = TRUE /\ UNCHANGED <<turn, dials, alarm>>
        Ring == open /\ turn = 0 /\ alarm' = TRUE /\ UNCHANGED <<turn, dials, open>>
        Next == Dial \/ Open \/ Ring
        Quiet == ~alarm";
    let folder = Folder::with_spec(spec, "INIT Init NEXT Next INVARIANT Quiet");
    folder.write("g.txt", "TEMPLATE\n  open\n");
    let run = folder.run(&["Test.tla", "--grammar", "g.txt", "--only-grammar"]);
    assert!(run.exit == 5 && run.err.contains("L1 is retracted: a reachable state breaks it"), "{}", run.err);
}

#[test]
fn mines_the_floor_of_an_index() {
    let spec = r"
        VARIABLES next, sent
        TypeOK == next \in Nat /\ sent \in Nat
        Init == next = 1 /\ sent = 0
        Next == \/ next < 3 /\ next' = next + 1 /\ UNCHANGED sent
                \/ sent' = next - 1 /\ UNCHANGED next
                \/ sent' = 3 /\ UNCHANGED next";
    let answer = Folder::with_spec(spec, "INIT Init NEXT Next INVARIANT TypeOK").json(&["Test.tla"]);
    assert_eq!(answer["lemmas"], json!(["next >= 1"]));
}

#[test]
fn a_string_may_hold_any_character() {
    let spec = r#"
        VARIABLES a, b, tag, map
        TypeOK == a \in BOOLEAN /\ b \in BOOLEAN /\ tag \in {"x", "@"} /\ map \in {"@" :> TRUE, "@" :> FALSE}
        Init == a = FALSE /\ b = FALSE /\ tag = "x" /\ map = ("@" :> TRUE)
        Next == b' = (a /\ tag = "@") /\ tag' = "@" /\ map' = [map EXCEPT !["@"] = ~map["@"]] /\ UNCHANGED a
        Never == ~b"#;
    let folder = Folder::with_spec(&spec.replace('@', "\u{10F005}"), "INIT Init NEXT Next INVARIANT Never");
    assert_eq!(folder.json(&["Test.tla"])["lemmas"], json!(["~a"]));
}

#[test]
fn an_emitted_grammar_solves_the_spec_by_itself() {
    let folder = protocol("QuorumConsensus");
    assert_solved(&folder.json(&["QuorumConsensus.tla", "--emit-grammar", "mined.txt"]));
    assert_solved(&folder.json(&["QuorumConsensus.tla", "--grammar", "mined.txt", "--only-grammar"]));
}

#[test]
fn a_lemma_that_leans_on_the_instance_is_not_kept() {
    let spec = r"
        CONSTANT Node
        VARIABLES on, alarm
        TypeOK == on \in SUBSET Node /\ alarm \in BOOLEAN
        Init == on = {} /\ alarm = FALSE
        Next == \/ \E n \in Node : on' = {n} /\ UNCHANGED alarm
                \/ \E a, b \in on : a # b /\ alarm' = TRUE /\ UNCHANGED on
        Quiet == ~alarm";
    let folder = Folder::with_spec(spec, "INIT Init NEXT Next CONSTANT Node = {n1, n2} INVARIANT Quiet");
    folder.write("g.txt", "TEMPLATE \\A a, b \\in Node :\n  on = Node\n  a \\in on\n  a = b\n");
    let answer = folder.json(&["Test.tla", "--grammar", "g.txt", "--only-grammar"]);
    assert_solved(&answer);
    assert_eq!(answer["lemmas"], json!([r"\A i, j \in Node : i \in on /\ j \in on => i = j"]));
}

#[test]
fn names_the_actions_that_the_invariant_disables() {
    let spec = LOCK.replace("Next == ", "Never == free /\\ held # {} /\\ UNCHANGED <<free, held>>\nNext == Never \\/ ");
    assert_eq!(Folder::with_spec(&spec, CONFIG).json(&["Test.tla"])["disabled_actions"], json!(["Never"]));
}

#[test]
fn generated_names_avoid_the_specs() {
    let folder = Folder::with_spec(&format!("{LOCK}\nInd == FALSE\nLemma1 == FALSE\nn == 1"), CONFIG);
    let answer = folder.json(&["Test.tla"]);
    assert_solved(&answer);
    assert_ne!(answer["invariant"], "Ind");
}

#[test]
fn never_overwrites_a_foreign_or_an_edited_file() {
    let folder = lock_with(GRAMMAR);
    for _ in 0..2 {
        assert_solved(&folder.json(&["Test.tla"]));
    }
    for text in [folder.read("Test_Ind.tla").replace("Lemma1", "Mine"), "mine".to_owned()] {
        folder.write("Test_Ind.tla", &text);
        let run = folder.run(&["Test.tla"]);
        assert!(run.exit == 151 && run.err.contains("Test_Ind.tla"), "{}", run.err);
        assert_eq!(folder.read("Test_Ind.tla"), text);
    }
    assert_solved(&folder.json(&["Test.tla", "--out", "elsewhere"]));
}

#[test]
fn reads_a_grammar_with_comments_bullets_tabs_and_windows_line_ends() {
    let grammar = "\u{feff}(* a (* nested *)\r\ncomment *)\r\nSAFETY Mutex \\* é\r\nTEMPLATE ∀ n ∈ Node :\r\n\t/\\ free\r\n\t\t/\\ TRUE\r\n\tn ∈\r\n\t\theld\r\n";
    assert_solved(&lock_with(grammar).json(&["Test.tla", "--grammar", "g.txt", "--only-grammar"]));
}

#[test]
fn reads_the_original_json_format_without_a_cfg() {
    let grammar = json!({
        "preds": ["free /\\ held = held", "VARI \\in held"],
        "quant_inv": "\\A VARI \\in Node : ",
        "safety": "Mutex",
        "typeok": "TypeOKRandom",
        "constants": ["CONSTANTS", "Node = {n1, n2}", "n1 = n1"],
    });
    let folder = lock_with(&grammar.to_string());
    std::fs::remove_file(folder.path("Test.cfg")).unwrap();
    assert_eq!(folder.json(&["Test.tla", "--grammar", "g.txt"])["lemmas"], json!([LEMMA]));
}

#[test]
fn a_mistake_in_a_grammar_points_at_its_line() {
    let mistakes = [
        ("TEMPLATE \\A n \\in Node :\n  free\n  n \\in hold\n", 3, "hold"),
        ("TEMPLATE \\A n \\in Node :\n  free\n  n \\in\n", 3, "expected"),
        ("\nTEMPLATE \\A n \\in Nodes :\n  free\n", 2, "Nodes"),
        ("TEMPLATE \\A n \\in Node\n  free\n", 1, "colon"),
        ("TEMPLATE \\A n :\n  free\n", 1, "x \\in S"),
        ("TEMPLATE \\A n \\in Node :\n  free'\n", 2, "one state"),
        ("TEMPLATE \\A n \\in Node :\nfree\n", 1, "no predicates"),
        ("LITERALS 2\nTEMPLAT \\A n \\in Node :\n", 2, "expected one of"),
        ("LITERALS many\n", 1, "number"),
        ("\nSAFETY Mutx\n", 2, "Mutx"),
        ("\n(* open\n", 2, "never closed"),
        ("{\n\"quant_inv\": \"\",\n\"preds\": [\"free\",\n\"frea\"]}", 4, "frea"),
        ("{\n\"quant_inv\": \"\",\n\"preds\": 3}", 3, "JSON"),
    ];
    for (grammar, line, cause) in mistakes {
        let answer = lock_with(grammar).json(&["Test.tla", "--grammar", "g.txt"]);
        let error = &answer["errors"][0];
        assert_eq!(
            (&error["location"]["file"], &error["location"]["line"]),
            (&json!("g.txt"), &json!(line)),
            "{answer}"
        );
        assert!(error["message"].as_str().unwrap().contains(cause), "{answer}");
    }
}
