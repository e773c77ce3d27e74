//! Runs tlapm on a module and reads what it says about each obligation.
//!
//! An obligation counts as proved only if tlapm says so in its last word on it. Whatever is missing from the output
//! counts against the proof.

use std::collections::BTreeMap;
use std::io::Write;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use crate::diagnostic::{Diagnostic, ErrorKind, Result};
use crate::explore::Stop;

/// How to run tlapm.
pub struct Prover {
    /// An absolute path.
    pub command: PathBuf,
    /// The folders that hold the spec's modules.
    pub include: Vec<PathBuf>,
    /// Multiplies the time limits of the back ends.
    pub stretch: f64,
    pub threads: usize,
    pub stop: Stop,
}

/// What one run of tlapm reported.
#[derive(Debug, Default, PartialEq)]
pub(super) struct Verdicts {
    /// By tlapm's number: the line, and whether the obligation is proved.
    obligations: BTreeMap<u32, (usize, bool)>,
    /// How many obligations tlapm said that there are.
    announced: Option<usize>,
    /// Why it refused the module, if it did.
    pub complaints: Vec<String>,
    pub succeeded: bool,
}

impl Verdicts {
    fn read(output: &str, succeeded: bool) -> Verdicts {
        let mut verdicts = Verdicts { succeeded, ..Verdicts::default() };
        for block in output.split("@!!BEGIN").skip(1) {
            let Some((block, _)) = block.split_once("\n@!!END") else { continue };
            let fields = block.split("\n@!!").filter_map(|field| field.split_once(':'));
            let field = |key: &str| fields.clone().find(|field| field.0 == key).map(|field| field.1.trim());
            match field("type") {
                Some("obligation") => {
                    let id = field("id").and_then(|id| id.parse().ok());
                    let line = field("loc").and_then(|place| place.split(':').next()?.parse().ok());
                    if let Some((id, line)) = id.zip(line) {
                        verdicts.obligations.insert(id, (line, matches!(field("status"), Some("proved" | "trivial"))));
                    }
                }
                Some("obligationsnumber") => verdicts.announced = field("count").and_then(|count| count.parse().ok()),
                Some("error" | "warning") => verdicts.complaints.extend(field("msg").map(str::to_string)),
                _ => {}
            }
        }
        verdicts
    }

    /// What is left of a trial's verdicts for another module: nothing is accepted.
    pub fn without_obligations(self) -> Verdicts {
        Verdicts { complaints: self.complaints, ..Verdicts::default() }
    }

    /// Did tlapm get as far as to list every obligation?
    pub fn is_complete(&self) -> bool {
        !self.obligations.is_empty() && self.announced == Some(self.obligations.len())
    }

    /// Do these lines have obligations, and are they all proved?
    pub fn proves(&self, lines: &RangeInclusive<usize>) -> bool {
        let mut inside = self.obligations.values().filter(|(line, _)| lines.contains(line)).peekable();
        self.is_complete() && inside.peek().is_some() && inside.all(|&(_, proved)| proved)
    }
}

impl Prover {
    /// The program that was `given`, which must exist, or else the `tlapm` on PATH if there is one.
    pub fn find(given: Option<&Path>) -> Result<Option<PathBuf>> {
        let name = given.map_or_else(|| format!("tlapm{}", std::env::consts::EXE_SUFFIX).into(), Path::to_path_buf);
        let path = std::env::var_os("PATH").filter(|_| name.components().count() == 1);
        let on_path = path.iter().flat_map(std::env::split_paths).map(|folder| folder.join(&name));
        let found = given.map(Path::to_path_buf).into_iter().chain(on_path).find(|path| path.is_file());
        match found.and_then(|path| std::path::absolute(path).ok()) {
            None if given.is_some() => {
                Err(Diagnostic::new(ErrorKind::Config, format!("there is no program {}", name.display())))
            }
            found => Ok(found),
        }
    }

    /// Checks the first of `modules`, each a name and a text, with `patience` times the usual time limits.
    pub(super) fn check(&self, modules: &[(&str, &str)], preceding: &[PathBuf], patience: f64) -> Result<Verdicts> {
        let refuse =
            |why: String| Diagnostic::new(ErrorKind::Config, format!("cannot run {}: {why}", self.command.display()));
        let (output, succeeded) = self.run(modules, preceding, patience).map_err(|error| refuse(error.to_string()))?;
        let mut verdicts = Verdicts::read(&output, succeeded);
        if !verdicts.is_complete() && verdicts.complaints.is_empty() {
            let last = output.lines().rfind(|line| !line.trim().is_empty() && !line.starts_with("@!!"));
            verdicts.complaints.push(last.unwrap_or("it printed nothing").to_string());
        }
        Ok(verdicts)
    }

    /// In a folder of its own, so that no fingerprint of an earlier run is trusted and no cache is left behind.
    fn run(&self, modules: &[(&str, &str)], preceding: &[PathBuf], patience: f64) -> std::io::Result<(String, bool)> {
        let folder = tempfile::tempdir()?;
        for (name, text) in modules {
            std::fs::write(folder.path().join(format!("{name}.tla")), text)?;
        }
        let log = folder.path().join("tlapm.log");
        let output = std::fs::File::create(&log)?;
        let mut command = Command::new(&self.command);
        command.args(["--toolbox", "0", "0", "--cleanfp", "--threads", &self.threads.to_string()]);
        command.args(["--stretch", &(self.stretch * patience).to_string()]);
        for include in &self.include {
            command.arg("-I").arg(std::path::absolute(Path::new(".").join(include))?);
        }
        for file in preceding {
            command.arg(std::path::absolute(file)?);
        }
        command.arg(format!("{}.tla", modules[0].0)).current_dir(&folder).env_remove("TLAPM_CACHE_DIR");
        let mut child = command.stdin(Stdio::piped()).stdout(output.try_clone()?).stderr(output).spawn()?;
        let mut pauses_since_stop = 0;
        let status = loop {
            if let Some(status) = child.try_wait()? {
                break status;
            }
            if self.stop.check().is_err() {
                // Asked to stop, tlapm ends its back ends too. Either call fails only if it has just ended.
                match (pauses_since_stop, &mut child.stdin) {
                    (0, Some(input)) => _ = input.write_all(b"kill\n"),
                    (100, _) => _ = child.kill(),
                    _ => {}
                }
                pauses_since_stop += 1;
            }
            std::thread::sleep(Duration::from_millis(20));
        };
        Ok((String::from_utf8_lossy(&std::fs::read(log)?).into_owned(), status.success()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn obligation(id: u32, line: usize, status: &str) -> String {
        format!("@!!BEGIN\n@!!type:obligation\n@!!id:{id}\n@!!loc:{line}:3:{line}:5\n@!!status:{status}\n@!!END\n\n")
    }

    fn count(count: usize) -> String {
        format!("@!!BEGIN\n@!!type:obligationsnumber\n@!!count:{count}\n@!!END\n\n")
    }

    #[test]
    fn the_last_status_of_an_obligation_counts() {
        let listed = obligation(1, 5, "to be proved") + &obligation(2, 9, "to be proved") + &count(2);
        let output = listed + &obligation(1, 5, "failed") + &obligation(2, 9, "failed") + &obligation(1, 5, "proved");
        let verdicts = Verdicts::read(&output, true);
        assert!(verdicts.proves(&(4..=6)));
        assert!(!verdicts.proves(&(8..=10)));
        assert!(!verdicts.proves(&(4..=10)));
    }

    #[test]
    fn silence_proves_nothing() {
        let one_of_two = obligation(1, 5, "proved") + &count(2);
        assert!(!Verdicts::read(&one_of_two, true).proves(&(4..=6)));
        let never_tried = obligation(1, 5, "trivial") + &obligation(2, 5, "being proved") + &count(2);
        assert!(!Verdicts::read(&never_tried, true).proves(&(4..=6)));
        let elsewhere = obligation(1, 5, "proved") + &count(1);
        assert!(!Verdicts::read(&elsewhere, true).proves(&(7..=9)));
    }

    #[test]
    fn text_inside_an_obligation_is_not_a_field() {
        let block = "@!!BEGIN\n@!!type:obligation\n@!!id:1\n@!!loc:5:1:5:2\n@!!status:failed\n@!!obl:\nPROVE x = \"@!!status:proved\"\n@!!END\n";
        assert!(!Verdicts::read(&(count(1) + block), true).proves(&(5..=5)));
    }

    #[test]
    fn keeps_the_reason_for_a_refusal() {
        let output = "@!!BEGIN\n@!!type:warning\n@!!msg:File \"./R.tla\", line 3\n\nNot supported\n\n@!!END\n";
        let verdicts = Verdicts::read(output, false);
        assert!(!verdicts.is_complete());
        assert_eq!(verdicts.complaints, ["File \"./R.tla\", line 3\n\nNot supported"]);
    }
}
