//! TLAPS proofs: the modules that are written, and what is made of tlapm's answers.
//!
//! The tests that need the real tlapm take it from `ENDIVE_TLAPM` or PATH, and say so when they are skipped.

use std::io::Write;

use serde_json::{Value as Json, json};

use crate::support::{Folder, Run, in_repo};

const BALLOT: &str = r"
CONSTANTS Node, Quorum, Nobody
VARIABLES vote, won
ASSUME Quorum \subseteq SUBSET Node
TypeOK == vote \in [Node -> Node \cup {Nobody}] /\ won \in SUBSET Node
Init == vote = [n \in Node |-> Nobody] /\ won = {}
Vote(n, c) == vote[n] = Nobody /\ vote' = [vote EXCEPT ![n] = c] /\ UNCHANGED won
Next == \/ \E n, c \in Node : Vote(n, c)
        \/ \E c \in Node, Q \in Quorum : /\ \A n \in Q : vote[n] = c
                                         /\ won' = won \cup {c} /\ UNCHANGED vote
One == \A c, d \in won : c = d
Inv == One /\ \A c \in won : \E Q \in Quorum : \A n \in Q : vote[n] = c";
const BALLOT_CONFIG: &str =
    "INIT Init NEXT Next INVARIANT One CONSTANTS Node = {a, b, c} Quorum = {{a, b}, {b, c}, {a, c}} Nobody = Nobody";

/// Runs where no tlapm can be found.
fn without_tlapm(folder: &Folder, args: &[&str]) -> Run {
    let output = folder.command(args).env("PATH", "").output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Run { exit: output.status.code().unwrap(), out: text(output.stdout), err: text(output.stderr) }
}

/// The JSON about the unchecked proof of `Inv`, and its module, which must parse.
fn written(folder: &Folder) -> (Json, String) {
    let answer = without_tlapm(folder, &["prove", "Test.tla", "--invariant", "Inv", "--json"]).json();
    assert_eq!(answer["proof"]["status"], "unchecked", "{answer}");
    let (parsed, module) = (folder.run(&["parse", "Test_IndProofs.tla"]), folder.read("Test_IndProofs.tla"));
    assert_eq!(parsed.exit, 0, "{}\n{module}", parsed.err);
    (answer["proof"].clone(), module)
}

fn real_tlapm() -> Option<String> {
    let command = std::env::var("ENDIVE_TLAPM").unwrap_or("tlapm".into());
    if std::process::Command::new(&command).arg("--version").output().is_ok() {
        return Some(command);
    }
    // Not `eprintln!`, which the test harness would swallow.
    let name = std::thread::current().name().unwrap_or_default().to_string();
    _ = writeln!(std::io::stderr(), "SKIPPED {name}: no tlapm on PATH or in ENDIVE_TLAPM");
    None
}

fn failed_steps(answer: &Json) -> Vec<&str> {
    let steps = answer["proof"]["steps"].as_array().unwrap().iter();
    steps.filter(|step| step["status"] == "failed").map(|step| step["name"].as_str().unwrap()).collect()
}

#[test]
fn writes_a_step_for_each_conjunct_and_action() {
    let (proof, module) = written(&Folder::with_spec(BALLOT, BALLOT_CONFIG));
    assert_eq!(proof["assumptions"], json!([r"Nobody \notin Node", r"\A Q, R \in Quorum : \E w \in Q : w \in R"]));
    insta::assert_snapshot!(module);
}

#[test]
fn says_how_to_check_a_proof_and_never_that_it_is_proved() {
    let folder = Folder::with_spec(BALLOT, BALLOT_CONFIG);
    let run = without_tlapm(&folder, &["prove", "Test.tla", "--invariant", "Inv", "--out", "my proofs"]);
    assert_eq!(run.exit, 0);
    assert!(run.out.contains("tlapm --strict -I . 'my proofs/Test_IndProofs.tla'"), "{}", run.out);
    assert!(!(run.out + &folder.read("my proofs/Test_IndProofs.tla")).contains("proved"));
}

#[test]
fn line_ends_and_tabs_do_not_change_the_proof() {
    let messy = BALLOT.replace("\n        ", "\n\t").replace('\n', "\r\n");
    assert_eq!(
        written(&Folder::with_spec(&messy, BALLOT_CONFIG)).1,
        written(&Folder::with_spec(BALLOT, BALLOT_CONFIG)).1
    );
}

#[test]
fn an_invariant_that_is_not_inductive_gets_its_counterexample_and_no_proof() {
    let folder = Folder::with_spec(BALLOT, BALLOT_CONFIG);
    let run = without_tlapm(&folder, &["prove", "Test.tla", "--invariant", "One", "--json"]);
    assert_eq!((run.exit, &run.json()["ctis"][0]["conjunct"]), (5, &json!("One")));
    assert!(!folder.path("Test_IndProofs.tla").exists());
}

#[test]
fn an_edited_proof_is_kept() {
    let folder = Folder::with_spec(BALLOT, BALLOT_CONFIG);
    let edited = written(&folder).1.replace("LEMMA Initiation", "THEOREM Initiation");
    folder.write("Test_IndProofs.tla", &edited);
    assert_eq!(without_tlapm(&folder, &["prove", "Test.tla", "--invariant", "Inv"]).exit, 151);
    assert_eq!(folder.read("Test_IndProofs.tla"), edited);
}

#[test]
fn never_assumes_what_the_instance_refutes() {
    let body = r"
CONSTANTS Node, Team, Boss
VARIABLE busy
Init == busy = {}
Next == \E T \in Team : busy' = T \cup {Boss}
Inv == busy \subseteq Node \cup {Boss}";
    let config = "INIT Init NEXT Next CONSTANTS Node = {a, b} Team = {{a}, {b}} Boss = a";
    let (proof, _) = written(&Folder::with_spec(body, config));
    assert_eq!(proof["assumptions"], json!([r"Boss \in Node", r"Team \subseteq SUBSET Node"]));
}

/// Every name that the proof would like to use is taken, and so are `n` and some of TLAPS's.
const CROWDED: &str = r"
CONSTANT Node
VARIABLES on, off
Flip(x) == on' = on \cup {x} /\ off' = off \ {x}
Next == \E n \in Node : Flip(n)
Init == on = {} /\ off = Node
Inv == on \subseteq Node /\ off \subseteq Node /\ \A n \in on : n \notin off
n == 1  vars == 2  IndInv == 3  Initiation == 4  Invariance == 5  Inv_3 == 6  PTL == 7  TypeOK_Flip == 8";

#[test]
fn generated_names_avoid_those_of_the_spec() {
    let (_, module) = written(&Folder::with_spec(CROWDED, "INIT Init NEXT Next CONSTANT Node = {a, b}"));
    assert!(module.contains(r"NEW n_2 \in Node, Flip(n_2)") && module.contains("Tlaps!PTL"), "{module}");
}

/// A counter from another module, which is bounded only by its constraint.
fn counter() -> Folder {
    let body = r"
VARIABLE x
C == INSTANCE Counter WITH count <- x
Spec == x = 0 /\ [][C!Up]_x /\ WF_x(C!Up)
TypeOK == x \in Nat
Small == x < 3
Few == 0..9
Inv == TypeOK /\ x <= 3";
    let folder = Folder::with_spec(body, "SPECIFICATION Spec CONSTRAINT Small CONSTANT Nat <- Few");
    let module =
        "---- MODULE Counter ----\nEXTENDS Naturals\nVARIABLE count\nStep == 1\nUp == count' = count + Step\n====";
    folder.write("Counter.tla", module);
    folder
}

#[test]
fn the_theorem_states_the_constraint_and_the_report_the_overrides() {
    let (proof, module) = written(&counter());
    assert_eq!(proof["theorem"], r"Spec /\ []Small => []Inv");
    assert_eq!(proof["overrides"], json!(["Nat <- Few"]));
    assert!(module.contains("C!Step, C!Up"), "{module}");
}

#[test]
fn a_module_that_tlapm_lacks_is_written_and_changes_no_result() {
    let folder = Folder::new();
    let body =
        "VARIABLE x\nInit == x = 0\nNext == x' = 1 - x\nInv == x \\in 0..1\nASSUME RandomSubset(2, {1, 2}) = {1, 2}";
    folder.write("Test.tla", &format!("---- MODULE Test ----\nEXTENDS Naturals, Randomization\n{body}\n===="));
    folder.write("Test.cfg", "INIT Init NEXT Next");
    written(&folder);
    assert!(folder.read("Randomization.tla").contains("RandomSubset"));
    assert_eq!(folder.json(&["check", "Test.tla"])["result"], "ok");
}

#[test]
fn a_tlapm_that_is_named_must_exist() {
    let run = Folder::with_spec(BALLOT, BALLOT_CONFIG).run(&["prove", "Test.tla", "--tlapm", "./absent"]);
    assert!(run.exit == 151 && run.err.contains("there is no program ./absent"), "{}", run.err);
}

#[cfg(unix)]
mod with_a_mock {
    use super::*;

    /// Proves `Inv` of the ballot with a stand-in for tlapm, which is a shell script.
    fn prove(script: &str, flags: &[&str]) -> (Folder, Run) {
        use std::os::unix::fs::PermissionsExt;
        let folder = Folder::with_spec(BALLOT, BALLOT_CONFIG);
        folder.write("mock", &format!("#!/bin/sh\nfor module; do :; done\n{script}\n"));
        std::fs::set_permissions(folder.path("mock"), std::fs::Permissions::from_mode(0o755)).unwrap();
        let run = folder.run(&[&["prove", "Test.tla", "--invariant", "Inv", "--tlapm", "./mock"], flags].concat());
        (folder, run)
    }

    /// A script that rejects the lemmas whose text satisfies the awk `condition`, and accepts the others.
    fn rejecting(condition: &str) -> String {
        format!(
            r#"awk 'function finish() {{
                      if (!start) return
                      $0 = text
                      printf "@!!BEGIN\n@!!type:obligation\n@!!id:%d\n@!!loc:%d:1:0:0\n@!!status:%s\n@!!END\n", ++count, start, ({condition}) ? "failed" : "proved"
                      start = 0
                    }}
                    /^(LEMMA|THEOREM)/ {{ start = NR; text = "" }}
                    /^$/ {{ finish(); next }}
                    {{ text = text " " $0 }}
                    END {{ printf "@!!BEGIN\n@!!type:obligationsnumber\n@!!count:%d\n@!!END\n", count }}' "$module" >&2"#
        )
    }

    #[test]
    fn keeps_only_the_assumptions_that_a_step_needs() {
        let (_, run) = prove(&rejecting("/LEMMA Inv_2_Vote/ && !/NobodyNotInNode/"), &["--json"]);
        let proof = &run.json()["proof"];
        assert_eq!((run.exit, &proof["status"]), (0, &json!("proved")));
        assert_eq!(proof["assumptions"], json!([r"Nobody \notin Node"]));
    }

    #[test]
    fn retries_with_other_lemmas_and_other_facts() {
        let condition =
            "(/LEMMA TypeOK_Vote/ && !/, One/) || (/LEMMA One_Init/ && !/NodeIsNotEmpty/) || /LEMMA NodeIsNotEmpty/";
        let (folder, run) = prove(&rejecting(condition), &["--json"]);
        assert_eq!(run.json()["proof"]["assumptions"], json!(["Node # {}"]));
        assert!(folder.read("Test_IndProofs.tla").contains("LEMMA TypeOK_Vote ==\n  ASSUME TypeOK, One, NEW"));
    }

    #[test]
    fn names_the_step_that_fails() {
        let (folder, run) = prove(&rejecting("/LEMMA Inv_2_Vote/"), &[]);
        let line = 1 + folder
            .read("Test_IndProofs.tla")
            .lines()
            .position(|line| line.starts_with("LEMMA Inv_2_Vote"))
            .unwrap();
        assert_eq!(run.exit, 8);
        assert!(
            run.out.contains("tlapm failed on 1 of") && run.out.contains(&format!(".tla:{line}: Inv_2_Vote")),
            "{}",
            run.out
        );
        assert!(!(run.out + &run.err).contains("proved"));
    }

    #[test]
    fn neither_an_exit_code_nor_the_output_alone_is_a_proof() {
        for script in ["exit 0".to_string(), rejecting("0") + "; exit 3"] {
            let (_, run) = prove(&script, &["--json"]);
            assert_eq!((run.exit, &run.json()["result"]), (8, &json!("proof-failed")), "{script}");
        }
    }

    #[test]
    fn a_timeout_stops_tlapm_and_keeps_the_module() {
        let (folder, run) = prove("read command", &["--json", "--timeout", "2"]);
        assert_eq!((run.exit, &run.json()["proof"]["status"]), (3, &json!("unchecked")));
        assert!(folder.read("Test_IndProofs.tla").contains("THEOREM"));
    }
}

#[test]
fn tlapm_proves_the_first_example() {
    let Some(tlapm) = real_tlapm() else { return };
    let [spec, grammar] =
        ["specs/LockServer.tla", "grammars/LockServer.txt"].map(|path| in_repo(path).display().to_string());
    let answer = Folder::new().json(&[&spec, "--grammar", &grammar, "--out", ".", "--tlapm", &tlapm, "--stretch", "3"]);
    assert_eq!(answer["proof"]["status"], "proved", "{:?}", failed_steps(&answer));
}

#[test]
fn tlapm_proves_each_shape_of_module() {
    let Some(tlapm) = real_tlapm() else { return };
    let crowded = Folder::with_spec(CROWDED, "INIT Init NEXT Next CONSTANT Node = {a, b}");
    for folder in [Folder::with_spec(BALLOT, BALLOT_CONFIG), crowded, counter()] {
        let answer = folder.json(&["prove", "Test.tla", "--invariant", "Inv", "--tlapm", &tlapm]);
        assert_eq!(answer["proof"]["status"], "proved", "{:?}", failed_steps(&answer));
    }
}

#[test]
fn tlapm_rejects_a_lemma_that_is_true_only_of_the_instance() {
    let Some(tlapm) = real_tlapm() else { return };
    let body = r"
CONSTANT Node
VARIABLE seen
Init == seen = {}
Next == \E n \in Node : seen' = seen \cup {n}
TypeOK == seen \subseteq Node
Inv == \A x, y, z \in seen : x = y \/ y = z \/ x = z";
    let folder = Folder::with_spec(body, "INIT Init NEXT Next CONSTANT Node = {a, b}");
    let answer = folder.json(&["prove", "Test.tla", "--invariant", "Inv", "--tlapm", &tlapm, "--stretch", "0.5"]);
    assert_eq!((&answer["result"], failed_steps(&answer)), (&json!("proof-failed"), vec!["Inv_Next"]));
}
