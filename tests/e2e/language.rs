//! The language, the `.cfg` and the built-in modules.

use endive::diagnostic::Sources;
use endive::eval::Evaluator;
use endive::model::ir::Level;
use endive::model::{Meaning, Model, Spec};
use endive::value::Value;
use serde_json::Value as Json;

use crate::support::{Folder, check, in_repo};

fn module(name: &str, body: &str) -> String {
    format!("---- MODULE {name} ----\n{body}\n====\n")
}

fn messages(report: &Json) -> Vec<&str> {
    report["errors"].as_array().into_iter().flatten().filter_map(|error| error["message"].as_str()).collect()
}

#[track_caller]
fn assert_fails(report: &Json, result: &str, message: &str) {
    assert_eq!(report["result"], result, "{report}");
    assert!(messages(report).iter().any(|it| it.contains(message)), "{report}");
}

#[track_caller]
fn assert_ok(report: &Json) {
    assert_eq!(report["result"], "ok", "{report}");
}

fn parse(body: &str) -> Json {
    Folder::with_spec(body, "").json(&["parse", "Test.tla"])
}

#[test]
fn the_assumptions_about_each_operator_hold() {
    let folder = Folder::new();
    folder.write("Empty.cfg", "");
    for file in in_repo("tests/assumptions").read_dir().unwrap() {
        assert_ok(&folder.json(&["check", file.unwrap().path().to_str().unwrap(), "--config", "Empty.cfg"]));
    }
}

#[test]
fn every_built_in_module_resolves() {
    for name in endive::library::modules().map(|module| module.name) {
        let loaded = Spec::from_text("A.tla", module("A", &format!("EXTENDS {name}")), &[], &mut Sources::default());
        assert_eq!(loaded.err(), None, "{name}");
    }
}

#[test]
fn parse_reports_every_error_in_one_run() {
    let report = parse("VARIABLE count\nA == cuont\nB == Len(1, 2)\nC == count''\nA == 1\nD == [a |-> 1, a |-> 2]");
    assert_eq!(
        messages(&report),
        [
            "`cuont` is not defined here",
            "`Len` takes 1 argument, but is given 2",
            "`'` needs a state function here, but this is an action",
            "`A` already means something here",
            "the field `a` is given twice",
        ]
    );
    assert_eq!(report["errors"][0]["help"], "did you mean `count`?");
    assert_eq!(
        parse("A == SetToSeq({})")["errors"][0]["help"],
        "module SequencesExt defines it: add `EXTENDS SequencesExt`"
    );
}

#[test]
fn levels_are_checked_through_parameters_and_instances() {
    for (body, message) in [
        ("Next(v) == v'\nA == Next(x')", "`Next` needs a state function"),
        ("Call(F(_), v) == F(v)\nNext(v) == v'\nA == Call(Next, x')", "`Next` needs a state function"),
        ("A == [](x' = x)", "must have the form `[A]_v`"),
        ("A == x' = x /\\ []x", "combined with a temporal formula"),
        ("ASSUME x = 1", "an ASSUME must be constant"),
        (
            "---- MODULE M ----\nCONSTANT c\nVARIABLE y\n====\nINSTANCE M WITH c <- x, y <- x",
            "`c` must be replaced by a constant",
        ),
    ] {
        assert_fails(&parse(&format!("VARIABLE x\n{body}")), "error", message);
    }
}

#[test]
fn a_proof_sees_only_the_names_in_its_scope() {
    let proof =
        "THEOREM T == ASSUME NEW a PROVE a = a\n<1>1. ASSUME NEW b PROVE b = a BY <1>1, b\n<1>2. PICK c : c = a\n";
    assert_ok(&parse(&format!("{proof}<1> QED BY <1>2, c")));
    assert_eq!(
        messages(&parse(&format!("{proof}<1> QED BY b, <1>3"))),
        ["`b` is not defined here", "`<1>3` is not defined here"]
    );
}

#[test]
fn modules_are_found_beside_the_spec_and_then_on_the_include_path() {
    let (folder, library) = (Folder::new(), Folder::new());
    folder.write(
        "Top.tla",
        &module("Top", "EXTENDS Near, Far, FiniteSets\nASSUME <<N, F, Cardinality({1})>> = <<1, 2, 1>>"),
    );
    folder.write("Top.cfg", "");
    folder.write("Near.tla", &module("Near", "N == 1"));
    folder.write("FiniteSets.tla", &module("FiniteSets", "Cardinality(S) == CHOOSE n : TRUE"));
    library.write("Near.tla", &module("Near", "N == 0"));
    library.write("Far.tla", &module("Far", "F == 2"));
    assert_eq!(messages(&folder.json(&["check", "Top.tla"])), ["cannot find module `Far`"]);
    let command = ["check", "Top.tla", "-I", &library.path("").display().to_string()];
    assert_ok(&folder.json(&command));
    folder.write("Near.class", "");
    assert_fails(&folder.json(&command), "unsupported", "Near.class");
    folder.write("Near.tla", &module("Near", "EXTENDS Top"));
    assert_fails(&folder.json(&command), "error", "module `Top` depends on itself");
}

#[test]
fn a_spec_may_take_a_name_of_a_community_module() {
    let folder = Folder::new();
    let body =
        "EXTENDS SequencesExt\nMax(a, b) == a\nASSUME Max(1, 2) = 1 /\\ (\\E Last \\in {1} : TRUE) /\\ Last(<<3>>) = 3";
    folder.write("A.tla", &module("A", body));
    folder.write("A.cfg", "");
    assert_ok(&folder.json(&["check", "A.tla"]));
    assert_fails(&parse("Len == 1"), "error", "`Len` already means something");
}

#[test]
fn the_cfg_gives_values_tables_and_replacements() {
    let body = "CONSTANTS N, Keys, Cost(_)\nNone == CHOOSE v : TRUE\nSmall == 0..2\n\
        ASSUME Keys = 1..N /\\ Cost(1) + Cost(2) = 4 /\\ None \\notin Keys /\\ Cardinality(Nat) = N";
    let folder =
        Folder::with_spec(body, "CONSTANTS N = 3 Keys = 1..N Cost(1) = -1 Cost(2) = 5 None = None Nat <- Small");
    assert_ok(&folder.json(&["check", "Test.tla"]));
    assert_eq!(folder.json(&["check", "Test.tla", "--constant", "N=2+2"])["result"], "assumption");
    assert_fails(&check(body, "CONSTANT N = 3"), "error", "gives no value to `Keys`, `Cost`");
    assert_fails(&check(body, "CONSTANT Cost <- Small"), "error", "`Small` cannot replace `Cost`");
}

#[test]
fn a_replacement_reaches_into_an_instance_only_if_it_names_the_module() {
    let folder = Folder::with_spec("", "CONSTANT Size <- More");
    folder.write("Base.tla", &module("Base", "Size == 1"));
    folder.write(
        "Test.tla",
        &module("Test", "EXTENDS Base, Naturals\nB == INSTANCE Base\nMore == B!Size + 1\nASSUME Size = 2"),
    );
    assert_ok(&folder.json(&["check", "Test.tla"]));
    folder.write("Test.cfg", "CONSTANT Size <- [Base] More");
    assert_fails(&folder.json(&["check", "Test.tla"]), "error", "definitions nest more than");
}

#[test]
fn enabled_binds_the_variables_of_its_own_module() {
    let body = "---- MODULE Pair ----\nVARIABLES a, b\nCanPart == ENABLED (a' = 0 /\\ b' = 1)\n\
        Count == a < 2 /\\ a' = a + 1 /\\ b' = b\nFair == WF_<<a, b>>(Count)\n====\n\
        VARIABLE x\nSame == INSTANCE Pair WITH a <- x, b <- x\nHalf == INSTANCE Pair WITH a <- x \\div 2, b <- 0\n\
        Next == x < 4 /\\ x' = x + 1\nLazy == x = 0 /\\ [][Next]_x\nSpec == Lazy /\\ WF_x(Next)\n\
        Inv == Same!CanPart\nRefines == Half!Fair";
    let config = "INVARIANT Inv PROPERTY Refines CHECK_DEADLOCK FALSE SPECIFICATION";
    assert_ok(&check(body, &format!("{config} Spec")));
    assert_eq!(check(body, &format!("{config} Lazy"))["result"], "liveness");
}

#[test]
fn a_prime_reaches_through_arguments_lets_and_recursion() {
    let body = "VARIABLES x, y\nSet(v, e) == v' = e\nRECURSIVE Times(_)\n\
        Times(n) == IF n = 0 THEN 0 ELSE LET less == Times(n - 1) IN less + x\n\
        Init == x = 0 /\\ y = 0\nNext == LET up == (x + 1) % 4 IN Set(x, up) /\\ y' = Times(2)' + up'\n\
        Inv == y = 0 \\/ y = 2 * x + ((x + 1) % 4)";
    let report = check(body, "INIT Init NEXT Next INVARIANT Inv");
    assert_ok(&report);
    assert_eq!(report["distinct"], 5);
}

#[test]
fn a_recursive_operator_assigns_a_variable_that_it_hands_on() {
    let body = "VARIABLE x\nRECURSIVE UpTo(_, _)\nUpTo(v, n) == n >= 0 /\\ (v = n \\/ UpTo(v, n - 1))\nInit == UpTo(x, 1)\nNext == UpTo(x', 3)";
    assert_eq!(check(body, "INIT Init NEXT Next")["distinct"], 4);
}

#[test]
fn what_is_possible_must_happen() {
    let body = "VARIABLE x\nInit == x = 0\nNext == x' = 1 - x\nOne == x = 1\nDown == x' < x\nTwo == x = 2";
    assert_ok(&check(body, "INIT Init NEXT Next _POSSIBLE One Down"));
    assert_eq!(check(body, "INIT Init NEXT Next _POSSIBLE One Two")["result"], "assumption");
}

#[test]
fn a_primed_disjunction_stops_at_its_first_true_part() {
    let body = "VARIABLE q\nFine == q = <<>> \\/ Head(q) = 1\nInit == q = <<>>\nNext == q' \\in {<<>>, <<1>>, <<2>>} /\\ Fine'";
    let report = check(body, "INIT Init NEXT Next");
    assert_ok(&report);
    assert_eq!(report["distinct"], 2);
}

#[test]
fn a_property_is_split_through_definitions_and_quantifiers() {
    let body = "VARIABLE x\nSpec == x = 0 /\\ [][x' = (x + 1) % 3]_x\nBelow(n) == [](x < n)\n\
        Start == x = 1 /\\ Below(9)\nBounds == \\A n \\in {2, 9} : Below(n)\nUp == \\A n \\in {1} : [][x' = x + n]_x\nBare == x' = x";
    let result = |property: &str| check(body, &format!("SPECIFICATION Spec PROPERTY {property}"));
    let length = |property| result(property)["trace"].as_array().map(Vec::len);
    assert_eq!([length("Start"), length("Bounds"), length("Up")], [Some(1), Some(3), Some(4)]);
    assert_fails(&result("Bare"), "error", "not a part of a temporal formula");
    assert_fails(&check(body, "SPECIFICATION Start"), "error", "has a conjunct `[]P`");
    assert_fails(&check(body, "SPECIFICATION Spec INVARIANT Up"), "error", "INVARIANT takes a state function");
}

#[test]
fn a_postcondition_reads_the_counts() {
    let body = "VARIABLE x\nInit == x = 0\nNext == x' = (x + 1) % 5\nDone(n) == TLCGet(\"distinct\") = n /\\ TLCGet(\"stats\").diameter = 5\n\
        Five == Done(5)\nSix == Done(6)";
    assert_ok(&check(body, "INIT Init NEXT Next POSTCONDITION Five"));
    assert_eq!(check(body, "INIT Init NEXT Next POSTCONDITION Six")["result"], "assumption");
}

#[test]
fn a_spec_reads_and_writes_files_but_starts_no_process() {
    let folder = Folder::new();
    let run = |assumption: &str| {
        folder.write("A.tla", &module("A", &format!("EXTENDS Json, CSV, IOUtils\nASSUME {assumption}")));
        folder.json(&["check", "A.tla"])
    };
    folder.write("A.cfg", "");
    folder.write("log.ndjson", "\u{feff}{\"a\": [1, true]}\r\n\r\n\"x\"\r\n");
    assert_ok(&run(r#"ndJsonDeserialize("log.ndjson") = <<[a |-> <<1, TRUE>>], "x">>"#));
    assert_ok(&run(r#"JsonSerialize("out.json", [b |-> {2}]) /\ JsonDeserialize("out.json") = [b |-> <<2>>]"#));
    assert_ok(&run(
        r#"CSVWrite("%2$s;%1$s", <<1, 2>>, "t.csv") /\ CSVRead(<<"p", "q">>, ";", "t.csv") = <<[p |-> "2", q |-> "1"]>>"#,
    ));
    assert_fails(&run(r#"JsonDeserialize("log.ndjson") = 1"#), "error", "is not JSON at line 3");
    assert_fails(&run(r#"IOExec(<<"touch", "started">>).exitValue = 0"#), "unsupported", "`IOExec` is not supported");
    assert!(!folder.path("started").exists());
}

#[test]
fn definitions_that_double_at_each_level_are_refused_past_the_limit() {
    let tower = |height: usize| {
        let levels: String = (1..=height).map(|n| format!("F{n}(v) == F{0}(v) + F{0}(v)\n", n - 1)).collect();
        format!("F0(v) == v\n{levels}ASSUME F{height}(1) = 2^{height}")
    };
    assert_ok(&check(&tower(10), ""));
    assert_fails(&check(&tower(40), ""), "error", "parts, which is the limit");
}

#[test]
fn a_recursion_may_pass_on_new_lambdas_up_to_the_limit() {
    let body = "CONSTANT N\nRECURSIVE Sum(_, _)\n\
        Sum(Then(_), n) == IF n = 0 THEN Then(0) ELSE Sum(LAMBDA rest : Then(rest + n), n - 1)\n\
        ASSUME 2 * Sum(LAMBDA all : all, N) = N * (N + 1)";
    assert_ok(&check(body, "CONSTANT N = 50"));
    assert_fails(&check(body, "CONSTANT N = 200"), "unsupported", "a new LAMBDA");
}

#[test]
fn the_level_of_the_next_state_is_one_more() {
    let body = "VARIABLE x\nInit == x = 1\nNext == x < 3 /\\ x' = TLCGet(\"level\")'\nInv == x = TLCGet(\"level\")";
    assert_eq!(check(body, "INIT Init NEXT Next INVARIANT Inv CHECK_DEADLOCK FALSE")["distinct"], 3);
}

#[test]
fn a_model_takes_more_formulas() {
    let mut model = Model::from_text("CONSTANT N\nScaled(v) == N * v", "CONSTANT N = 3").unwrap();
    let (local, mut sources) = (model.new_local("k"), Sources::default());
    assert_eq!(model.lower_text("Scaled(j)", &[local], &mut sources).unwrap_err().message, "`j` is not defined here");
    let expr = model.lower_text("Scaled(k) + 1", &[local], &mut sources).unwrap();
    assert_eq!(Evaluator::new(&model).constant(expr, &vec![(local, Value::int(2))]), Ok(Value::int(7)));
}

#[test]
fn a_spec_tells_what_its_names_are() {
    let body = "EXTENDS Naturals\n---- MODULE M ----\nCONSTANT c\nLow == c\nHigh == Low + 1\n====\n\
        VARIABLE x\nTwo == 2\nUnused == 0\nI == INSTANCE M WITH c <- Two\nInv == \\A Ind \\in {1} : x < I!High";
    let mut sources = Sources::default();
    let spec = Spec::from_text("A.tla", module("A", body), &[], &mut sources).unwrap();
    assert_eq!((spec.meaning("I"), spec.level("Inv")), (Some(Meaning::Instance), Some(Level::State)));
    assert_eq!(spec.fresh_name("Ind"), "Ind_2");
}

#[test]
fn a_let_of_a_recursive_action_is_read_afresh_on_each_branch() {
    let body = r"
        VARIABLE x
        RECURSIVE Step(_)
        Step(n) == IF n = 0 THEN x' = 0 ELSE LET stays == Step(n - 1) IN x' \in {0, 1} /\ ~stays
        Init == x = 0
        Next == Step(1)
        Inv == x # 1";
    assert_eq!(check(body, "INIT Init NEXT Next INVARIANT Inv CHECK_DEADLOCK FALSE")["result"], "invariant");
}

/// TLC misses this step.
#[test]
fn an_except_counts_where_the_function_is_applied_as_a_guard() {
    let body = r"VARIABLE x
        Init == x = 0
        Next == \E b \in {FALSE} : [[k \in {1, 2} |-> b] EXCEPT ![1] = TRUE][1] /\ x' = 1";
    assert_eq!(check(body, "INIT Init NEXT Next")["distinct"], 2);
}
