use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use crate::support::Folder;

/// What the REPL prints for some input: its exit code, standard output and standard error.
fn converse(folder: &Folder, args: &[&str], input: &str) -> (i32, String, String) {
    let mut command = folder.command(args);
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    (
        output.status.code().unwrap(),
        String::from_utf8(output.stdout).unwrap(),
        String::from_utf8(output.stderr).unwrap(),
    )
}

#[test]
fn evaluates_one_expression() {
    let folder = Folder::with_spec("CONSTANT N\nVARIABLE x\nSquares == {n * n : n \\in 1..N}", "CONSTANT N = 3");
    assert_eq!(folder.run(&["eval", "SUBSET {1, 2}"]).out, "{{}, {1}, {2}, {1, 2}}\n");
    assert_eq!(folder.json(&["eval", "-1 + Len(<<1>>)"])["value"], "0");
    assert_eq!(folder.run(&["eval", "Squares", "--spec", "Test.tla"]).out, "{1, 4, 9}\n");
    assert_eq!(folder.run(&["eval", "Squares", "--spec", "Test.tla", "--constant", "N=2"]).out, "{1, 4}\n");
    assert_eq!(folder.run(&["eval", "1 \\div 0"]).exit, 75);
    assert!(folder.run(&["eval", "x + 1", "--spec", "Test.tla"]).err.contains("depends on variables"));
}

#[test]
fn the_repl_keeps_definitions_and_goes_on_after_an_error() {
    let input = "N == 3\r\n\\* a comment\nRECURSIVE F(_)\nF(n) == IF n = 0 THEN 1\n  ELSE n * F(n - 1)\nF(N)\n\
                 N == Nope\nF(\n  N + 1)\nN == 5\nF(N)\nEXTENDS FiniteSetsExt\nMax(1..N)";
    let (exit, out, err) = converse(&Folder::new(), &["eval"], input);
    assert_eq!((exit, &*out), (150, "6\n24\n120\n5\n"), "{err}");
    assert!(err.matches("error").count() == 1 && err.contains("`Nope`"), "{err}");
}

#[test]
fn watch_runs_again_when_an_extended_module_changes() {
    let folder = Folder::new();
    let base = |limit| format!("---- MODULE Base ----\nLimit == {limit}\n====");
    folder.write("Base.tla", &base(1));
    folder.write("Test.tla", "---- MODULE Test ----\nEXTENDS Base\nASSUME Limit = 1\n====");
    folder.write("Test.cfg", "");
    let mut command = folder.command(&["check", "Test", "--watch", "--json"]);
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    let first = lines.next().unwrap().unwrap();
    folder.write("Base.tla", &base(22));
    let second = lines.next().unwrap().unwrap();
    child.kill().and_then(|()| child.wait()).unwrap();
    assert!(
        first.starts_with(r#"{"result":"ok""#) && second.starts_with(r#"{"result":"assumption""#),
        "{first}\n{second}"
    );
}

#[test]
fn a_missing_configuration_is_answered_with_one_that_works() {
    let spec = r"CONSTANTS Node, Max, None
VARIABLE count
TypeOK == count \in [Node -> 0..Max]
Spec == count = [n \in Node |-> 0] /\ [][\E n \in Node : count' = [count EXCEPT ![n] = (@ + 1) % Max]]_count";
    let folder = Folder::with_spec(spec, "");
    std::fs::remove_file(folder.path("Test.cfg")).unwrap();
    let report = folder.json(&["check", "Test.tla"]);
    let starter = report["errors"][0]["help"].as_str().unwrap().split_once("\n\n").unwrap().1;
    let expected = "SPECIFICATION Spec\nCONSTANT Node = {node1, node2, node3}\nCONSTANT Max = 3\nCONSTANT None = None\nINVARIANT TypeOK";
    assert_eq!(starter, expected);
    folder.write("Test.cfg", starter);
    assert_eq!(folder.json(&["check", "Test.tla"])["distinct"], 27);
}

#[test]
fn colours_go_neither_into_a_pipe_nor_past_no_color() {
    let folder = Folder::with_spec("ASSUME Nope", "");
    let has_colour = |variables: &[&str]| {
        let mut command = folder.command(&["check", "Test.tla"]);
        command.env_remove("NO_COLOR").env_remove("CLICOLOR_FORCE").envs(variables.iter().map(|name| (name, "1")));
        command.output().unwrap().stderr.contains(&0x1b)
    };
    assert_eq!([&[][..], &["CLICOLOR_FORCE"], &["CLICOLOR_FORCE", "NO_COLOR"]].map(has_colour), [false, true, false]);
}

#[test]
fn completions_know_commands_and_options() {
    for shell in ["bash", "zsh", "fish"] {
        let script = Folder::new().run(&["completions", shell]).out;
        assert!(script.contains("translate") && script.contains("syntax-only"), "{shell}");
    }
}
