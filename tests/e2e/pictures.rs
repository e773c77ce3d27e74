//! `--report`, `--itf` and `--dot`.
//!
//! The tests that open a page need Chromium, as `chromium` on the `PATH` or named by `CHROMIUM`, so they run only with
//! `--include-ignored`.

use std::os::unix::fs::MetadataExt;
use std::process::Command;

use serde_json::{Value as Json, json};

use crate::support::{Folder, in_repo};

const HOSTILE: &str = r#"</script><img src=x onerror=alert(1)> &amp; \"#;

/// A wheel that turns for ever, after one step that changes a note.
fn wheel() -> Folder {
    let spec = format!(
        r#"VARIABLES at, note
        Start == at = -1 /\ at' = 0 /\ note' = [note EXCEPT !.text = "{HOSTILE}\"]
        Turn == at >= 0 /\ at' = (at + 1) % 3 /\ UNCHANGED note
        Jump == at = 9 /\ UNCHANGED <<at, note>>
        Next == Start \/ Turn \/ Jump
        Init == at = -1 /\ note = [text |-> "", seen |-> {{<<1, 2>> :> TRUE}}]
        Spec == Init /\ [][Next]_<<at, note>> /\ WF_at(Next)
        Stops == <>[](at = 0)"#
    );
    Folder::with_spec(&spec, "SPECIFICATION Spec PROPERTY Stops")
}

/// Opens `page.html` and gives the value of a script, in which `texts(selector)` lists the text of elements.
fn ask_browser(folder: &Folder, script: &str) -> Json {
    let probe = format!(
        "<script>const texts = (selector) => [...document.querySelectorAll(selector)].map((it) => it.textContent);
        document.documentElement.textContent = encodeURIComponent(JSON.stringify((() => {{ {script} }})()));</script>"
    );
    folder.write("probe.html", &(folder.read("page.html") + &probe));
    let mut browser = Command::new(std::env::var_os("CHROMIUM").unwrap_or("chromium".into()));
    browser.args(["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync", "--dump-dom"]);
    browser.args(["--disable-background-networking", "--disable-component-update"]);
    // Chromium refuses to start as root otherwise.
    browser.args((folder.path("probe.html").metadata().unwrap().uid() == 0).then_some("--no-sandbox"));
    browser.arg(format!("--user-data-dir={}", folder.path("profile").display())).arg(folder.path("probe.html"));
    let dom = String::from_utf8(browser.output().expect("Chromium starts").stdout).unwrap();
    let answer = dom.split(['<', '>']).find(|part| part.starts_with("%7B")).expect("the page's script ran");
    let mut parts = answer.split('%');
    let mut bytes = parts.next().unwrap().as_bytes().to_vec();
    parts.for_each(|part| {
        bytes.extend([u8::from_str_radix(&part[..2], 16).unwrap()].iter().chain(&part.as_bytes()[2..]))
    });
    serde_json::from_slice(&bytes).unwrap()
}

#[test]
#[ignore = "needs Chromium"]
fn the_page_of_a_check_steps_through_a_lasso_and_keeps_text_as_text() {
    let folder = wheel();
    assert_eq!(folder.run(&["check", "Test.tla", "--report", "page.html"]).exit, 13);
    let seen = ask_browser(
        &folder,
        "const last = texts('#trace h3');
        document.getElementById('next').click();
        const around = texts('#trace h3');
        document.querySelectorAll('.steps button')[1].click();
        return { last, around, marks: texts('#trace mark'), loops: texts('.rail.loop').length,
            images: document.images.length, idle: texts('#coverage .bad td'), depths: texts('#depths rect').length,
            nodes: texts('#graph .node').length, bold: texts('#graph .edge.strong') };",
    );
    let expected = json!({
        "last": ["State 4 of 4: Turn"],
        "around": ["State 2 of 4: Turn"],
        "marks": ["0", format!("\"{HOSTILE}\\\"")],
        "loops": 1,
        "images": 0,
        "idle": ["Jump", "did not fire", "0", "0"],
        "depths": 4,
        "nodes": 4,
        "bold": ["Start", "Turn", "Turn", "Turn"],
    });
    assert_eq!(seen, expected);
}

fn counter() -> Folder {
    let spec = r"VARIABLES x, y
        TypeOK == x \in 0..3 /\ y \in 0..3
        Init == x = 0 /\ y = 0
        Copy == x' = y /\ y' = y
        Raise == y < 3 /\ y' = y + 1 /\ x' = x
        Next == Copy \/ Raise
        LowX == x < 3
        LowY == y < 3";
    Folder::with_spec(spec, "INIT Init NEXT Next INVARIANTS LowX LowY")
}

#[test]
#[ignore = "needs Chromium"]
fn the_page_of_an_induction_shows_the_grid_the_graph_and_the_open_cti() {
    let folder = counter();
    assert_eq!(folder.run(&["induct", "Test.tla", "--report", "page.html"]).exit, 5);
    let seen = ask_browser(
        &folder,
        "return { grid: texts('#grid button').join(''), edges: texts('#proof .edge'), red: texts('#proof .faulty text'),
            cti: texts('#ctis h3'), change: texts('#ctis mark'), lemma: texts('#proof code') };",
    );
    let expected = json!({
        "grid": "✓✓1✓✓✕",
        "edges": ["Copy"],
        "red": ["LowY"],
        "cti": ["Raise breaks LowY"],
        "change": ["2", "3"],
        "lemma": ["x < 3"],
    });
    assert_eq!(seen, expected);
}

#[test]
#[ignore = "needs Chromium"]
fn the_page_of_an_inference_shows_each_lemma_and_the_rounds() {
    let (folder, spec) = (Folder::new(), in_repo("specs/LockServer.tla"));
    let answer = folder.json(&["infer", spec.to_str().unwrap(), "--out", ".", "--report", "page.html"]);
    let seen = ask_browser(&folder, "return { lemmas: texts('#grid code'), rounds: texts('#rounds rect').length };");
    let (shown, found) = (seen["lemmas"].as_array().unwrap(), answer["lemmas"].as_array().unwrap());
    assert!(!found.is_empty() && found.iter().all(|lemma| shown.contains(lemma)), "{seen}");
    assert_ne!(seen["rounds"], 0);
}

#[test]
fn a_page_holds_no_markup_from_the_spec() {
    let folder = wheel();
    folder.run(&["simulate", "Test.tla", "--report", "page.html"]);
    let page = folder.read("page.html");
    assert!(page.contains("onerror=alert") && !page.contains("<img"));
}

#[test]
fn exports_a_lasso_as_itf() {
    let folder = wheel();
    folder.run(&["check", "Test.tla", "--itf", "trace.json"]);
    let itf: Json = serde_json::from_str(&folder.read("trace.json")).unwrap();
    let number = |digits| json!({ "#bigint": digits });
    let seen = json!({ "#set": [{ "#map": [[[number("1"), number("2")], true]] }] });
    let second = json!({ "#meta": { "index": 1, "action": "Start" }, "at": number("0"), "note": { "text": HOSTILE, "seen": seen } });
    assert_eq!((&itf["vars"], &itf["loop"], &itf["states"][1]), (&json!(["at", "note"]), &json!(1), &second));
}

#[test]
fn exports_the_state_graph_as_dot_up_to_symmetry() {
    let spec = r#"CONSTANT N
        VARIABLE s
        Init == s = {}
        Add(n) == n \notin s /\ s' = s \cup {n}
        Say(text) == s = N /\ s' = {}
        Next == Say("\"a\\l") \/ \E n \in N : Add(n)
        Perms == Permutations(N)"#;
    let folder = Folder::with_spec(spec, "CONSTANT N = {p, q} INIT Init NEXT Next SYMMETRY Perms");
    folder.run(&["check", "Test.tla", "--dot", "graph.dot"]);
    insta::assert_snapshot!(folder.read("graph.dot"), @r#"
    // Written by endive
    digraph "Test" {
      node [shape=box, style=rounded];
      1 [label="s = {}\l", style="rounded,filled"];
      2 [label="s = {p}\l"];
      3 [label="s = {p, q}\l"];
      1 -> 2 [label="Add(p)"];
      1 -> 2 [label="Add(q)"];
      2 -> 3 [label="Add(q)"];
      3 -> 1 [label="Say(\"\\\"a\\\\l\")"];
    }
    "#);
}

#[test]
fn exports_the_proof_graph_as_dot() {
    let folder = counter();
    folder.run(&["induct", "Test.tla", "--dot", "proof.dot"]);
    let dot = folder.read("proof.dot");
    assert!(dot.contains("2 -> 1 [label=\"Copy\"]") && dot.contains("2 [label=\"LowY\", color=red]"), "{dot}");
}

#[test]
fn an_export_replaces_an_earlier_one_and_no_other_file() {
    let folder = wheel();
    let spec = folder.read("Test.tla");
    for flag in ["--report", "--itf", "--dot"] {
        assert_eq!(folder.run(&["check", "Test.tla", flag, "Test.tla"]).exit, 151);
        assert_eq!(folder.run(&["check", "Test.tla", flag, "missing/export"]).exit, 151);
        assert!(folder.run(&["check", "Test.tla", flag, "export"]).out.contains("Wrote export."));
    }
    assert_eq!(folder.read("Test.tla"), spec);
}
