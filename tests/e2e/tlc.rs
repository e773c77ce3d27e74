use serde_json::{Value as Json, json};

use crate::support::Folder;

const SPEC: &str = r#"VARIABLES x, y
Init == x \in 0..1 /\ y = [a |-> {1}]
Up(n) == x < 3 /\ x' = x + n /\ UNCHANGED y
Back == x = 3 /\ x' = 2 /\ UNCHANGED y
Next == (\E n \in {1} : Up(n)) \/ Back
Spec == Init /\ [][Next]_<<x, y>> /\ WF_x(Next)
Stuck == Init /\ [][Up(1) /\ PrintT(x)]_<<x, y>>
Below2 == x < 2
Below3 == x < 3
Above0 == x > 0
Broken == x < 3 \/ y.b
Rises == [][x' > x]_x
Settles == <>[](x = 3)"#;

/// The exit code, and the output without its clock times and absolute paths.
fn tlc(folder: &Folder, flags: &str) -> (i32, String) {
    let run = folder.run(&["tlc"].into_iter().chain(flags.split_whitespace()).collect::<Vec<_>>());
    let date = |word: &str| word.len() >= 10 && word.matches('-').count() == 2 && word.contains("20");
    let time = |word: &str| word.len() >= 8 && word.matches(':').count() >= 2;
    let masked = |word: &str| match word {
        _ if date(word) || time(word) => word.replace(|c: char| c.is_ascii_digit(), "0"),
        _ if word.ends_with("ms") && word.starts_with(|c: char| c.is_ascii_digit()) => "0ms".into(),
        _ if word.ends_with("/Test.tla") => "/Test.tla".into(),
        _ => word.replace(env!("CARGO_PKG_VERSION"), "X"),
    };
    let lines = run.out.lines().map(|line| line.split(' ').map(masked).collect::<Vec<_>>().join(" ") + "\n");
    (run.exit, lines.collect())
}

fn with(config: &str, flags: &str) -> (i32, String) {
    tlc(&Folder::with_spec(SPEC, config), flags)
}

#[test]
fn an_editor_gets_framed_messages() {
    let flags = "Test.tla -tool -modelcheck -config Test.cfg -fp 7 -dumptrace tlc t.tlc -workers 1 -coverage 1";
    let (exit, out) = with("SPECIFICATION Spec", flags);
    assert_eq!(exit, 0);
    insta::assert_snapshot!(out);
}

#[test]
fn an_editor_gets_a_lasso() {
    let (exit, out) = with("SPECIFICATION Spec PROPERTY Settles", "-tool -workers 1 Test");
    assert_eq!(exit, 13);
    insta::assert_snapshot!(out[out.find("@!@!@STARTMSG 2116").unwrap()..out.find("@!@!@STARTMSG 2200").unwrap()]);
}

#[test]
fn each_fault_has_its_message_and_exit_code() {
    let cases = [
        ("SPECIFICATION Spec INVARIANT Below2", 12, "Error: Invariant Below2 is violated.\nError: The behavior up to"),
        ("SPECIFICATION Spec INVARIANT Above0", 12, "Above0 is violated by the initial state:\n/\\ x = 0\n"),
        ("SPECIFICATION Spec INVARIANT Broken", 76, "Line 13, column 20 to line 13, column 22 in Test"),
        ("SPECIFICATION Spec PROPERTY Rises", 13, "State 4: <Back line 6, col 9 to line 6, col 38 of module Test>"),
        ("SPECIFICATION Stuck", 11, "Error: Deadlock reached."),
        ("SPECIFICATION Stuck PROPERTY Below2 Settles CHECK_DEADLOCK FALSE", 13, ": Stuttering"),
        ("SPECIFICATION Nope", 151, "`Nope`"),
        ("SPECIFICATION Spec;", 255, "found `;`"),
    ];
    for (config, expected, message) in cases {
        let (exit, out) = with(config, "Test");
        assert!(exit == expected && out.contains(message) && !out.contains("No error"), "{config}: {exit}\n{out}");
    }
    let (exit, out) = tlc(&Folder::with_spec("A == B", ""), "Test");
    assert!(exit == 150 && out.contains("\nline 3, col 6 to line 3, col 6 of module Test\n"), "{out}");
    assert_eq!(tlc(&Folder::with_spec("ASSUME 1 \\div 0 = 1", ""), "Test").0, 10);
}

#[test]
fn flags_change_what_is_checked_and_shown() {
    let folder = Folder::with_spec(SPEC, "SPECIFICATION Stuck");
    assert_eq!(tlc(&folder, "-deadlock -workers 1 -userFile printed Test").0, 0);
    assert_eq!(folder.read("printed"), "0\n1\n2\n");
    let (exit, out) = tlc(&folder, "-inv x#2 -difftrace Test");
    assert!(exit == 12 && out.matches("/\\ y = ").count() == 1 && out.contains("/\\ x = 2"), "{out}");
}

#[test]
fn continue_reports_every_violated_formula_and_no_success() {
    let (exit, out) = with("SPECIFICATION Spec INVARIANTS Below2 Below3 PROPERTY Rises", "-continue Test");
    assert!(exit == 12 && out.matches("is violated").count() == 3 && !out.contains("No error"), "{out}");
    assert!(out.contains("4 distinct states found, 0 states left on queue."), "{out}");
}

#[test]
fn a_seed_fixes_a_simulation() {
    let config = "SPECIFICATION Spec INVARIANT Below3";
    let (exit, out) = with(config, "-simulate num=10 -depth 2 -seed -5 Test");
    assert!(exit == 0 && out.contains("The number of states generated: 20\nSimulation using seed -5"), "{out}");
    assert_eq!(with(config, "-simulate -seed 1 Test").0, 12);
}

#[test]
fn dumps_have_the_shapes_of_tlcs() {
    let folder = Folder::with_spec(SPEC, "SPECIFICATION Spec");
    tlc(&folder, "-dump dot,actionlabels graph Test");
    let graph = folder.read("graph.dot");
    assert!(graph.contains(r#"1 [label="/\\ x = 0\n/\\ y = [a |-> {1}]",style = filled];"#), "{graph}");
    assert!(graph.contains(r#"4 -> 3 [label="Back""#) && graph.matches(" -> ").count() == 4, "{graph}");
    tlc(&folder, "-dump states Test");
    assert_eq!(folder.read("states.dump").matches("State ").count(), 4);

    tlc(&folder, "-inv Below2 -dumpTrace json out/t.json -dumpTrace tla Found.tla Test");
    let trace: Json = serde_json::from_str(&folder.read("out/t.json")).unwrap();
    let states = json!([[1, { "x": 1, "y": { "a": [1] } }], [2, { "x": 2, "y": { "a": [1] } }]]);
    assert_eq!(
        (&trace["counterexample"]["state"], &trace["counterexample"]["action"][0][1]["name"]),
        (&states, &json!("Up"))
    );
    assert_eq!(folder.run(&["eval", "{s[2].x : s \\in CounterExample.state}", "--spec", "Found.tla"]).out, "{1, 2}\n");

    let spec = folder.read("Test.tla");
    assert!(tlc(&folder, "-inv Below2 -dumpTrace tla Test.tla Test").1.contains("it is part of the model"));
    assert_eq!(folder.read("Test.tla"), spec);
}

#[test]
fn a_flag_is_ignored_only_if_it_cannot_matter() {
    assert_eq!(with("SPECIFICATION Spec", "-Xmx8g -cleanup -metadir m -fpmem 0.5 -checkpoint 0 -noTE Test").0, 0);
    for flag in ["-dfid 3", "-recover d", "-simulate file=f", "-dumpTrace tlc f", "-nonsense", "-workers 0"] {
        let (exit, out) = with("SPECIFICATION Spec", &format!("{flag} Test"));
        assert!(exit == 1 && out.contains(flag.split(' ').next().unwrap()), "{flag}: {out}");
    }
}
