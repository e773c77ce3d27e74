//! The flags of `endive check` for runs that outgrow memory, a process or a machine.

use std::path::{Path, PathBuf};

use crate::diagnostic::{Diagnostic, ErrorKind, Result};
use crate::explore::{Budget, Scratch};

const LEAST_MEMORY: f64 = (1 << 20) as f64;

#[derive(clap::Args, Default)]
#[command(next_help_heading = "Big runs")]
pub struct BigRun {
    /// Go to disk past this much memory, such as 512M or 8G [default: 70% of what the machine or cgroup allows]
    #[arg(long, value_name = "SIZE", value_parser = size)]
    memory: Option<usize>,
    /// The folder for what does not fit in memory [default: the spec's]
    #[arg(long, value_name = "DIR")]
    scratch: Option<PathBuf>,
}

fn size(text: &str) -> Result<usize, String> {
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let shift = match unit.to_lowercase().as_str() {
        "" | "b" => Some(0),
        "k" | "kb" | "kib" => Some(10),
        "m" | "mb" | "mib" => Some(20),
        "g" | "gb" | "gib" => Some(30),
        "t" | "tb" | "tib" => Some(40),
        _ => None,
    };
    match number.trim().parse::<f64>().ok().zip(shift).map(|(number, shift)| number * (1u64 << shift) as f64) {
        Some(bytes) if bytes >= LEAST_MEMORY => Ok(bytes as usize),
        Some(_) => Err("the least is 1M".into()),
        None => Err("expected a size such as 512M or 8G".into()),
    }
}

fn folder_of(spec: &Path) -> PathBuf {
    spec.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new(".")).into()
}

impl BigRun {
    pub fn budget(&self, spec: &Path) -> Result<Budget> {
        let Some(folder) = &self.scratch else {
            // The system's folder comes second, because it is often kept in memory.
            return Ok(Budget { memory: self.memory, scratch: Scratch(vec![folder_of(spec), std::env::temp_dir()]) });
        };
        let scratch = Scratch(vec![folder.clone()]);
        // Better now than hours into the run.
        scratch.file().map_err(|error| Diagnostic::new(ErrorKind::Config, error.message))?;
        Ok(Budget { memory: self.memory, scratch })
    }
}
