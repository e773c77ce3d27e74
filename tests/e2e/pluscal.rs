use crate::support::Folder;

/// Two processes add 1 to `x`, each in two steps, so one update can be lost.
const RACE: &str = r#"(* --algorithm Race {
  variable x = 0;
  process (P \in 1..2) variable seen = 0; {
    read:  seen := x;
    write: x := seen + 1;
  }
} *)
NoneLost == (\A p \in 1..2 : pc[p] = "Done") => x = 2"#;

fn race() -> Folder {
    Folder::with_spec(RACE, "SPECIFICATION Spec")
}

fn edit(folder: &Folder, old: &str, new: &str) {
    let text = folder.read("Test.tla");
    assert!(text.contains(old), "{text}");
    folder.write("Test.tla", &text.replacen(old, new, 1));
}

#[test]
fn checks_an_algorithm_with_or_without_its_translation() {
    let folder = race();
    folder.write("Lost.cfg", "SPECIFICATION Spec INVARIANT NoneLost");
    for _ in ["without", "with"] {
        assert_eq!(folder.json(&["check", "Test.tla"])["distinct"], 13);
        let run = folder.run(&["check", "Test.tla", "--config", "Lost.cfg"]);
        assert_eq!((run.exit, &*run.err), (12, ""));
        assert!(
            run.out.contains("2: read(1) (Test.tla:6)\n") && run.out.contains("5: write(2) (Test.tla:7)\n"),
            "{}",
            run.out
        );
        assert_eq!(folder.run(&["translate", "Test.tla"]).exit, 0);
    }
}

#[test]
fn errors_point_at_the_algorithm() {
    let folder = race();
    edit(&folder, "seen + 1", "seen + 1 \\div (x - x)");
    for _ in ["without", "with"] {
        let error = &folder.json(&["check", "Test.tla"])["errors"][0];
        assert_eq!(error["location"], serde_json::json!({ "file": "Test.tla", "line": 7, "column": 24 }));
        folder.run(&["translate", "Test.tla"]);
    }
    edit(&folder, "seen := x", "seen := y");
    let run = folder.run(&["check", "Test.tla"]);
    assert!(run.exit == 150 && run.err.contains("read:  seen := y;"), "{}", run.err);
}

#[test]
fn a_stale_translation_is_not_what_is_checked() {
    let folder = race();
    assert_eq!(folder.run(&["translate", "Test.tla", "--check"]).exit, 1);
    folder.run(&["translate", "Test.tla"]);
    assert_eq!(folder.run(&["translate", "Test.tla", "--check"]).exit, 0);
    edit(&folder, "seen + 1;", "seen + 1; assert x = 1;");
    edit(&folder, "read:", "start: skip; read:");
    let before = folder.read("Test.tla");
    let run = folder.run(&["check", "Test.tla"]);
    assert!(run.exit == 14 && run.err.contains("differs from the algorithm"), "{}", run.err);
    assert_eq!(folder.json(&["translate", "Test.tla", "--check"])["result"], "stale");
    assert_eq!(folder.read("Test.tla"), before);
}

#[test]
fn an_edited_translation_is_kept_until_forced() {
    let folder = race();
    folder.run(&["translate", "Test.tla"]);
    let clean = folder.read("Test.tla");
    edit(&folder, "x' = seen[self] + 1", "x' = x + 1");
    folder.write("Test.cfg", "SPECIFICATION Spec INVARIANT NoneLost");
    let run = folder.run(&["check", "Test.tla"]);
    assert!(run.exit == 0 && run.err.contains("the translation is checked, not the algorithm"), "{}", run.err);
    assert_eq!(folder.run(&["translate", "Test.tla"]).exit, 151);
    edit(&folder, "x' = x + 1", "<<<<<<< HEAD");
    assert_eq!(folder.run(&["translate", "Test.tla"]).exit, 150);
    assert_eq!(folder.run(&["translate", "Test.tla", "--force"]).exit, 0);
    assert_eq!(folder.read("Test.tla"), clean);
}

#[test]
fn what_a_user_added_to_a_translation_is_kept() {
    for marker in ["\\* Written by", "\\* END TRANSLATION"] {
        let folder = race();
        folder.run(&["translate", "Test.tla"]);
        edit(&folder, marker, &format!("ASSUME TRUE \\* mine\n{marker}"));
        assert_eq!(folder.json(&["translate", "Test.tla"])["written"], false);
        edit(&folder, "seen + 1;", "seen + 2;");
        assert_eq!(folder.run(&["translate", "Test.tla"]).exit, 151);
        assert!(folder.read("Test.tla").contains("mine"));
    }
}

#[test]
fn an_algorithm_that_is_only_quoted_is_left_alone() {
    let (own, quoted) = ("VARIABLE x\nInit == x = 0\nNext == x' = 1 - x", "(* --algorithm Sketch { in words } *)");
    for body in [format!("{quoted}\n{own}"), format!("{own}\n====\n{quoted}")] {
        assert_eq!(crate::support::check(&body, "INIT Init NEXT Next")["distinct"], 2);
    }
}

#[test]
fn leaves_every_other_byte_as_it_is() {
    let (folder, plain) = (race(), race());
    let dress = |text: String| [b"\xEF\xBB\xBF", text.replace('\n', "\r\n").as_bytes(), b"caf\xE9"].concat();
    std::fs::write(folder.path("Test.tla"), dress(plain.read("Test.tla"))).unwrap();
    folder.run(&["translate", "Test.tla"]);
    plain.run(&["translate", "Test.tla"]);
    assert_eq!(std::fs::read(folder.path("Test.tla")).unwrap(), dress(plain.read("Test.tla")));
    assert_eq!(folder.json(&["translate", "Test.tla"])["written"], false);
}

#[test]
fn recursive_procedures_keep_their_variables() {
    let algorithm = r"(* --fair algorithm Sum
      variable total = 0;
      procedure Add(n = 0) variable twice = 2 * n; begin
        if n > 0 then call Add(n - 1); end if;
        total := total + twice;
        return;
      end procedure
      begin call Add(4); assert total = 20; end algorithm *)";
    let folder = Folder::with_spec(algorithm, "SPECIFICATION Spec PROPERTY Termination");
    let report = folder.json(&["check", "Test.tla"]);
    assert_eq!((&report["result"], &report["distinct"]), (&"ok".into(), &13.into()));
}
