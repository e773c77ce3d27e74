//! Runs past memory, past a crash and on several processes must all give the answer of a plain run.

use std::net::TcpListener;
use std::path::PathBuf;
use std::process::{Child, Command, Output, Stdio};
use std::time::Duration;

use rand::{RngExt, SeedableRng};
use serde_json::{Value as Json, json};

use crate::support::{Folder, in_repo, signal};

/// 40,000 states, which keep leading back to old ones. Each `.cfg` asks something else of them.
const WHEELS: &str = r"
    VARIABLES wheels, last
    Init == wheels \in {<<a, 0, 0, 0>> : a \in 0..2} /\ last = 0
    Turn(w) == wheels' = [wheels EXCEPT ![w] = (@ + 1) % 10] /\ last' = w
    Next == \E w \in 1..4 : Turn(w)
    Spec == Init /\ [][Next]_<<wheels, last>> /\ \A w \in 1..4 : WF_wheels(Turn(w))
    Sum == wheels[1] + wheels[2] + wheels[3] + wheels[4]
    Fine == Sum <= 36
    Low == Sum < 30
    Divides == 100 \div (31 - Sum) > 0
    Gentle == [][Sum < 29 \/ Sum' < Sum \/ last' < 4]_wheels
    View == wheels
    NotAround == last = 0 \/ wheels[last] > 0
    Returns == []<>(wheels[1] = 0)
    Aligns == []<>(Sum = 0)";

const SAFETY: [&str; 5] = [
    "INVARIANT Fine",
    "INVARIANT Low",
    "INVARIANT Divides",
    "PROPERTY Gentle",
    // The invariant fails only in states that the view calls old, which a run on disk finds out late.
    "VIEW View INVARIANT NotAround",
];

fn wheels(config: &str) -> Folder {
    Folder::with_spec(WHEELS, &format!("SPECIFICATION Spec {config}"))
}

fn args<'a>(flags: &[&'a str]) -> Vec<&'a str> {
    [&["check", "Test.tla", "--json", "--coverage", "--explain", "--timeout", "100"], flags].concat()
}

/// The parts of a report that do not depend on how the search was run.
fn answer(report: &Json) -> Json {
    let coverage = if report["result"] == "ok" { &report["coverage"] } else { &Json::Null };
    let fields = ["result", "distinct", "generated", "depth", "trace", "errors"].map(|field| &report[field]);
    json!([fields, coverage])
}

fn check(folder: &Folder, flags: &[&str]) -> Json {
    folder.run(&args(flags)).json()
}

fn spawn(folder: &Folder, flags: &[&str]) -> Child {
    folder.command(&args(flags)).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap()
}

fn report_of(child: Child) -> Json {
    serde_json::from_slice(&child.wait_with_output().unwrap().stdout).unwrap()
}

fn files(folder: &Folder, suffix: &str) -> Vec<PathBuf> {
    let paths = std::fs::read_dir(folder.path("")).unwrap().map(|entry| entry.unwrap().path());
    paths.filter(|path| path.to_string_lossy().ends_with(suffix)).collect()
}

fn await_checkpoints(folder: &Folder, count: usize, child: &mut Child) {
    while files(folder, ".checkpoint").len() < count {
        assert!(child.try_wait().unwrap().is_none(), "the run ended without a checkpoint");
        std::thread::sleep(Duration::from_millis(1));
    }
}

/// Leaves a checkpoint from early in the run.
fn interrupt(folder: &Folder, name: &str, flags: &[&str]) -> PathBuf {
    let mut child = spawn(folder, &[flags, &["--checkpoint-every", "0"]].concat());
    await_checkpoints(folder, 1, &mut child);
    signal(&child, name);
    let report = report_of(child);
    assert_eq!(report["result"], "incomplete");
    folder.path(report["checkpoint"].as_str().unwrap())
}

/// Runs with a limit that lets no file grow.
fn with_no_disk(folder: &Folder, flags: &[&str]) -> Output {
    let mut shell = Command::new("sh");
    shell.args(["-c", r#"trap "" XFSZ; ulimit -f 0; exec "$@""#, "sh", env!("CARGO_BIN_EXE_endive")]);
    shell.args(args(flags)).current_dir(folder.path("")).output().unwrap()
}

fn message(report: &Json) -> &str {
    report["errors"][0]["message"].as_str().unwrap()
}

#[test]
fn a_tiny_budget_changes_no_answer_and_leaves_no_file() {
    let results = SAFETY.iter().chain(&["PROPERTY Returns", "PROPERTY Aligns"]).enumerate().map(|(index, config)| {
        let (folder, engine) = (wheels(config), ["eval", "circuit"][index % 2]);
        let plain = check(&folder, &[]);
        let tight = check(&folder, &["--memory", "1M", "--engine", engine]);
        assert_eq!(answer(&tight), answer(&plain), "{config}");
        assert_eq!([plain.clone(), tight].map(|it| it["explanation"].to_string().contains("scratch")), [false, true]);
        assert_eq!(files(&folder, "").len(), 2);
        plain["result"].clone()
    });
    assert_eq!(results.collect::<Vec<_>>(), ["ok", "invariant", "error", "action-property", "ok", "ok", "liveness"]);
}

#[test]
fn a_disk_that_takes_no_more_makes_the_run_incomplete() {
    let folder = wheels("");
    let report: Json = serde_json::from_slice(&with_no_disk(&folder, &["--memory", "1M"]).stdout).unwrap();
    assert_eq!(report["result"], "incomplete");
    assert!(message(&report).contains("scratch file"), "{report}");
    assert_eq!(files(&folder, "").len(), 2);
}

#[test]
fn values_that_outgrow_the_budget_make_the_run_incomplete() {
    let spec = "VARIABLE x\nInit == x = <<0>>\nNext == x' = [i \\in 1..50000 |-> x[1] + 1]";
    let report = check(&Folder::with_spec(spec, "INIT Init NEXT Next"), &["--memory", "8M", "--workers", "1"]);
    assert_eq!(report["result"], "incomplete");
    assert!(message(&report).starts_with("out of memory"), "{report}");
}

#[test]
fn runs_killed_at_random_moments_resume_to_the_same_answer() {
    let mut random = rand::rngs::SmallRng::seed_from_u64(1);
    for config in ["INVARIANT Fine", "INVARIANT Low", "PROPERTY Aligns"] {
        let folder = wheels(config);
        let plain = check(&folder, &[]);
        for round in 0..6 {
            let mut pick = |choices: [&'static str; 2]| choices[random.random_range(0..2)];
            let [workers, engine, memory] = [pick(["1", "3"]), pick(["eval", "circuit"]), pick(["1M", "1G"])];
            let flags = ["--resume", "--checkpoint-every", "0", "--workers", workers, "--engine", engine];
            let mut child = spawn(&folder, &[&flags[..], &["--memory", memory]].concat());
            await_checkpoints(&folder, 1, &mut child);
            std::thread::sleep(Duration::from_millis(random.random_range(0..150)));
            child.kill().unwrap();
            if let Ok(report) = serde_json::from_slice(&child.wait_with_output().unwrap().stdout) {
                assert_eq!(answer(&report), answer(&plain), "{config}, round {round}");
            }
        }
        assert_eq!(answer(&check(&folder, &["--resume"])), answer(&plain), "{config}");
        assert_eq!(files(&folder, "").len(), 2);
    }
}

#[test]
fn signals_save_a_checkpoint_that_either_engine_resumes() {
    let folder = wheels("INVARIANT Low");
    let plain = check(&folder, &[]);
    for (name, saver, resumer) in
        [("-INT", "circuit", "eval"), ("-TERM", "eval", "circuit"), ("-INT", "circuit", "auto")]
    {
        let path = interrupt(&folder, name, &["--engine", saver]);
        assert_eq!(answer(&check(&folder, &["--resume", "--engine", resumer])), answer(&plain));
        assert!(!path.exists());
    }
}

#[test]
fn a_changed_model_or_a_damaged_checkpoint_is_refused() {
    let folder = wheels("INVARIANT Fine");
    let path = interrupt(&folder, "-INT", &[]);
    let (bytes, spec) = (std::fs::read(&path).unwrap(), folder.read("Test.tla"));
    let refusal = |flags: &[&str]| {
        let report = check(&folder, &[flags, &["--resume"]].concat());
        assert!(report["result"] == "error" || report["result"] == "unsupported", "{report}");
        message(&report).to_string()
    };
    folder.write("Other.cfg", "SPECIFICATION Spec");
    assert!(refusal(&["--config", "Other.cfg"]).ends_with("is of another model: the configuration differs"));
    folder.write("Test.tla", &spec.replace("% 10", "% 9"));
    assert!(refusal(&[]).ends_with("is of another model: Test.tla differs"));
    folder.write("Test.tla", &spec.replace('\n', "\r\n"));
    for at in [3, 18, 24, 60, bytes.len() / 2, bytes.len() - 20, bytes.len() - 1] {
        let mut flipped = bytes.clone();
        flipped[at] ^= 2;
        for (damaged, expected) in
            [(&flipped[..], if at == 18 { "version 3" } else { "damaged" }), (&bytes[..at], "damaged")]
        {
            std::fs::write(&path, damaged).unwrap();
            assert!(refusal(&[]).contains(expected), "at {at}");
            assert_eq!(std::fs::read(&path).unwrap(), damaged);
        }
    }
    std::fs::write(&path, bytes).unwrap();
    assert_eq!(check(&folder, &["--resume"])["distinct"], 40_003);
}

#[test]
fn a_checkpoint_replaces_neither_a_later_one_nor_a_foreign_file() {
    let spec = "VARIABLE x\nInit == x = 0\nNext == x < 3 /\\ x' = x + 1";
    let folder = Folder::with_spec(spec, "INIT Init NEXT Next CHECK_DEADLOCK FALSE");
    let output = with_no_disk(&folder, &["--checkpoint-every", "0"]);
    let warning = String::from_utf8(output.stderr).unwrap();
    let path = folder.path(warning.strip_prefix("No checkpoint was saved to ").unwrap().split(':').next().unwrap());
    assert!(output.status.success() && files(&folder, "").len() == 2);
    for path in [path.with_extension("checkpoint.partial"), path] {
        std::fs::write(&path, "my notes").unwrap();
        let run = folder.run(&args(&["--checkpoint-every", "0"]));
        assert!(run.exit == 0 && run.err.contains("endive did not write"), "{}", run.err);
        assert_eq!(std::fs::read_to_string(&path).unwrap(), "my notes");
        std::fs::remove_file(path).unwrap();
    }

    let run = fixture().run(&args(&["--config", "Values.cfg", "--checkpoint-every", "0"]));
    assert!(run.err.contains("the one there is further on"), "{}", run.err);
}

/// Checkpoints of format version 1, with their model. Users have such files, so these must never be made again.
fn fixture() -> Folder {
    let folder = Folder::new();
    for entry in std::fs::read_dir(in_repo("tests/e2e/checkpoints-v1")).unwrap().map(Result::unwrap) {
        std::fs::copy(entry.path(), folder.path(entry.file_name().to_str().unwrap())).unwrap();
    }
    folder
}

#[test]
fn checkpoints_of_format_version_1_resume() {
    for engine in ["eval", "circuit"] {
        let folder = fixture();
        for (left, config) in [(2, "Values.cfg"), (1, "Bits.cfg"), (0, "Live.cfg")] {
            let plain = check(&folder, &["--config", config, "--no-checkpoint"]);
            assert_eq!(answer(&check(&folder, &["--config", config, "--resume", "--engine", engine])), answer(&plain));
            assert_eq!(files(&folder, ".checkpoint").len(), left, "{config} was not resumed");
        }
    }
}

/// Writes a hosts file with ports of this machine that are free.
fn hosts(folder: &Folder, count: usize) {
    let listeners: Vec<_> = (0..count).map(|_| TcpListener::bind("127.0.0.1:0").unwrap()).collect();
    let lines: Vec<_> = listeners.iter().map(|it| format!("{} # here\r\n", it.local_addr().unwrap())).collect();
    folder.write("hosts", &lines.concat());
}

fn spawn_peer(folder: &Folder, process: usize, flags: &[&str]) -> Child {
    spawn(folder, &[flags, &["--hosts", "hosts", "--process", &process.to_string()]].concat())
}

fn spawn_all(folder: &Folder, flags: &[&[&str]]) -> Vec<Child> {
    hosts(folder, flags.len());
    flags.iter().enumerate().map(|(process, flags)| spawn_peer(folder, process, flags)).collect()
}

#[test]
fn several_processes_give_the_local_answer() {
    let pair: &[&[&str]] = &[&["--workers", "1"], &["--workers", "1"]];
    let mixed: &[&[&str]] =
        &[&["--engine", "eval"], &["--engine", "circuit"], &["--memory", "1M"], &["--workers", "1"]];
    for (config, flags) in SAFETY.into_iter().zip([pair, mixed, pair, pair, mixed]) {
        let folder = wheels(config);
        let plain = check(&folder, &[]);
        for child in spawn_all(&folder, flags) {
            assert_eq!(answer(&report_of(child)), answer(&plain), "{config}");
        }
    }
}

#[test]
fn several_processes_agree_on_deadlocks_initial_states_and_symmetry() {
    let spec = r"
        CONSTANT Key
        VARIABLE held
        Init == held \in {{}} \cup {{key} : key \in Key}
        Take == \E key \in Key \ held : held' = held \cup {key}
        First == held # Key /\ held' = held \cup {CHOOSE key \in Key : TRUE}
        Both == Take \/ First
        Empty == held = {}
        Same == Permutations(Key)";
    for config in ["NEXT Take", "NEXT Take INVARIANT Empty", "NEXT Both SYMMETRY Same CHECK_DEADLOCK FALSE"] {
        let folder = Folder::with_spec(spec, &format!("CONSTANT Key = {{a, b, c, d}} INIT Init {config}"));
        let plain = check(&folder, &[]);
        for report in spawn_all(&folder, &[&[], &[], &[]]).into_iter().map(report_of) {
            assert_eq!((answer(&report), &report["notes"]), (answer(&plain), &plain["notes"]), "{config}");
        }
    }
}

#[test]
fn peers_with_different_models_refuse_each_other() {
    let folder = wheels("INVARIANT Fine");
    folder.write("Other.cfg", "SPECIFICATION Spec");
    for report in spawn_all(&folder, &[&[], &["--config", "Other.cfg"]]).into_iter().map(report_of) {
        assert_eq!(report["result"], "error");
        assert!(message(&report).ends_with("checks a different model: the configuration differs"), "{report}");
    }
}

#[test]
fn liveness_and_bad_hosts_files_are_refused() {
    let folder = wheels("PROPERTY Returns");
    hosts(&folder, 2);
    let report = report_of(spawn_peer(&folder, 0, &[]));
    assert!(report["result"] == "unsupported" && message(&report).starts_with("Returns is a liveness"), "{report}");
    assert!(message(&report_of(spawn_peer(&folder, 2, &[]))).starts_with("there is no process 2 among the 2"));
    folder.write("hosts", "\n  nonsense\n");
    let run = folder.run(&["check", "Test.tla", "--hosts", "hosts", "--process", "0"]);
    assert!(run.err.contains("hosts:2:3") && run.err.contains("expected host:port"), "{}", run.err);
}

#[test]
fn a_lost_peer_ends_the_run_which_then_resumes() {
    let folder = wheels("INVARIANT Low");
    let (plain, saving): (_, &[&str]) = (check(&folder, &[]), &["--checkpoint-every", "0"]);
    let mut children = spawn_all(&folder, &[saving; 3]);
    await_checkpoints(&folder, 3, &mut children[1]);
    let mut victim = children.remove(1);
    victim.kill().and_then(|()| victim.wait()).unwrap();
    for report in children.into_iter().map(report_of) {
        assert!(report["result"] == "incomplete" && message(&report).contains("process 1 at"), "{report}");
    }
    for child in spawn_all(&folder, &[&["--resume"], &["--resume", "--workers", "3"], &["--resume"]]) {
        assert_eq!(answer(&report_of(child)), answer(&plain));
    }
    assert_eq!(files(&folder, "").len(), 3);
}
