//! Runs the binary on files in a scratch folder.

use std::path::{Path, PathBuf};
use std::process::{Child, Command};

use serde_json::Value as Json;

pub struct Run {
    pub exit: i32,
    pub out: String,
    pub err: String,
}

impl Run {
    pub fn json(&self) -> Json {
        serde_json::from_str(&self.out).unwrap_or_else(|_| panic!("no JSON in:\n{}\n{}", self.out, self.err))
    }
}

/// A path in the repository.
pub fn in_repo(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

pub fn signal(child: &Child, name: &str) {
    assert!(Command::new("kill").args([name, &child.id().to_string()]).status().unwrap().success());
}

pub struct Folder(tempfile::TempDir);

impl Folder {
    pub fn new() -> Folder {
        Folder(tempfile::tempdir().unwrap())
    }

    /// A folder with `Test.tla`, which extends the common modules, and `Test.cfg`.
    pub fn with_spec(body: &str, config: &str) -> Folder {
        let folder = Folder::new();
        folder.write(
            "Test.tla",
            &format!("---- MODULE Test ----\nEXTENDS Integers, Sequences, FiniteSets, TLC\n{body}\n====\n"),
        );
        folder.write("Test.cfg", config);
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, text: &str) {
        std::fs::write(self.path(name), text).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_endive"));
        command.args(args).current_dir(self.0.path());
        command
    }

    pub fn run(&self, args: &[&str]) -> Run {
        let output = self.command(args).output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Run {
            exit: output.status.code().expect("killed by a signal"),
            out: text(output.stdout),
            err: text(output.stderr),
        }
    }

    pub fn json(&self, args: &[&str]) -> Json {
        self.run(&[args, &["--json"]].concat()).json()
    }
}

/// The JSON of `endive check` on a module's body and a `.cfg`.
pub fn check(body: &str, config: &str) -> Json {
    Folder::with_spec(body, config).json(&["check", "Test.tla"])
}
