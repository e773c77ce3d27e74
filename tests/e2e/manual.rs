//! Runs the commands that the README and the tutorial show.
//!
//! In a `console` block, the lines after a command must appear in its output, in order. `...` stands for what is left
//! out. A `diff` block is an edit to the tutorial's spec.

use std::io::Write;

use crate::support::{Folder, in_repo};

fn folder_with(sources: &[&str], keep_folders: bool) -> Folder {
    let folder = Folder::new();
    for source in sources {
        let target = folder.path(if keep_folders { source } else { "" });
        std::fs::create_dir_all(&target).unwrap();
        for file in std::fs::read_dir(in_repo(source)).unwrap().map(Result::unwrap) {
            std::fs::copy(file.path(), target.join(file.file_name())).unwrap();
        }
    }
    folder
}

/// Says whether the command was one to run.
fn run_and_compare(folder: &Folder, session: &str) -> bool {
    let mut lines = session.lines();
    let command = lines.next().unwrap();
    let Some(args) = command.strip_prefix("endive ").or(command.strip_prefix("cargo run --release -- ")) else {
        return false;
    };
    if args.contains("--prove") && std::process::Command::new("tlapm").arg("--version").output().is_err() {
        // Not `eprintln!`, which the test harness would swallow.
        _ = writeln!(std::io::stderr(), "SKIPPED `{command}`: no tlapm on PATH");
        return false;
    }
    let run = folder.run(&args.split_whitespace().collect::<Vec<_>>());
    let mut output = run.out.lines();
    for expected in lines.filter(|line| *line != "...") {
        let matches =
            |line: &str| expected.strip_suffix("...").map_or(line == expected, |start| line.starts_with(start));
        assert!(output.any(matches), "`{command}` does not print {expected:?}:\n{}\n{}", run.out, run.err);
    }
    true
}

fn apply(folder: &Folder, file: &str, diff: &str) {
    let side = |dropped: char| -> String {
        diff.lines().filter(|line| !line.starts_with(dropped)).map(|line| format!("{}\n", &line[1..])).collect()
    };
    let text = folder.read(file);
    assert!(text.contains(&side('+')), "{file} has no place for\n{diff}");
    folder.write(file, &text.replace(&side('+'), &side('-')));
}

/// The number of commands that it ran.
fn follow(page: &str, folder: &Folder) -> usize {
    let text = std::fs::read_to_string(in_repo(page)).unwrap();
    let mut commands = 0;
    for block in text.split("```").skip(1).step_by(2) {
        match block.split_once('\n').unwrap() {
            ("console", body) => {
                commands += body.split("$ ").skip(1).filter(|session| run_and_compare(folder, session)).count()
            }
            ("diff", body) => apply(folder, "Baton.tla", body),
            _ => {}
        }
    }
    commands
}

#[test]
fn the_readme_shows_what_its_commands_print() {
    assert!(follow("README.md", &folder_with(&["specs", "grammars"], true)) >= 2);
}

#[test]
fn the_tutorial_can_be_followed() {
    assert!(follow("docs/tutorial.md", &folder_with(&["docs/tutorial"], false)) >= 5);
}
