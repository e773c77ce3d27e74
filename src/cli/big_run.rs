//! The flags of `endive check` for runs that outgrow memory, a process or a machine.

use std::path::{Path, PathBuf};
use std::time::Duration;

use tla_grammar::Span;

use super::context::Context;
use super::files::folder_of;
use crate::diagnostic::{Diagnostic, ErrorKind, Result, Sources};
use crate::explore::{Budget, Checkpoints, Hosts, ModelId, Options, Scratch};

const LEAST_MEMORY: f64 = (1 << 20) as f64;
const MOST_PROCESSES: usize = 256;

#[derive(clap::Args, Default)]
#[command(next_help_heading = "Big runs")]
pub struct BigRun {
    /// Go to disk past this much memory, such as 512M or 8G [default: 70% of what the machine or cgroup allows]
    #[arg(long, value_name = "SIZE", value_parser = size)]
    memory: Option<usize>,
    /// The folder for what does not fit in memory [default: the spec's]
    #[arg(long, value_name = "DIR")]
    scratch: Option<PathBuf>,
    /// Go on from this model's checkpoint
    #[arg(long)]
    resume: bool,
    /// The folder for checkpoints [default: the spec's]
    #[arg(long, value_name = "DIR")]
    checkpoint_dir: Option<PathBuf>,
    /// Save a checkpoint this often [default: 300, or less often if saving is slow]
    #[arg(long, value_name = "SECONDS", value_parser = super::context::seconds)]
    checkpoint_every: Option<Duration>,
    /// Neither save nor remove any checkpoint
    #[arg(long, conflicts_with = "checkpoint_every")]
    no_checkpoint: bool,
    /// Share the search among the processes in FILE, one host:port a line. The network must be trusted
    #[arg(long, value_name = "FILE", requires = "process")]
    hosts: Option<PathBuf>,
    /// Which of those this process is, from 0
    #[arg(long, value_name = "I", requires = "hosts")]
    process: Option<usize>,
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

fn read_hosts(path: &Path, process: usize, sources: &mut Sources) -> Result<Hosts> {
    let file = sources.read(path, ErrorKind::Config)?;
    let (mut addresses, mut offset) = (Vec::<String>::new(), 0);
    for line in sources.get(file).text.split_inclusive('\n') {
        let address = line.split('#').next().unwrap_or_default().trim();
        let start = offset + (line.len() - line.trim_start().len()) as u32;
        offset += line.len() as u32;
        let is_address = |(host, port): (&str, &str)| {
            !host.is_empty() && !host.contains(char::is_whitespace) && port.parse::<u16>().is_ok_and(|port| port > 0)
        };
        let why = match () {
            _ if address.is_empty() => continue,
            _ if !address.rsplit_once(':').is_some_and(is_address) => {
                "expected host:port, such as 10.0.0.1:2101".into()
            }
            _ if addresses.iter().any(|known| known == address) => "this address is listed twice".into(),
            _ if addresses.len() == MOST_PROCESSES => format!("a run can have at most {MOST_PROCESSES} processes"),
            _ => {
                addresses.push(address.into());
                continue;
            }
        };
        return Err(Diagnostic::new(ErrorKind::Config, why).at(Span {
            file,
            start,
            end: start + address.len() as u32,
        }));
    }
    if process >= addresses.len() {
        let message = format!("there is no process {process} among the {} in {}", addresses.len(), path.display());
        return Err(Diagnostic::new(ErrorKind::Config, message).help("processes count from 0"));
    }
    Ok(Hosts { addresses, process })
}

impl BigRun {
    /// The options of a search of the model that `context` has just loaded.
    pub fn options<'a>(&self, spec: &Path, context: &mut Context) -> Result<Options<'a>> {
        let model_id = ModelId::new(&context.sources, &context.global.constants);
        let hosts = self.hosts.as_ref().zip(self.process);
        Ok(Options {
            engine: context.global.engine,
            stop: context.stop.clone(),
            budget: self.budget(spec)?,
            checkpoints: Some(self.checkpoints(spec)?),
            hosts: hosts.map(|(path, process)| read_hosts(path, process, &mut context.sources)).transpose()?,
            model_id,
            ..Options::default()
        })
    }

    fn checkpoints(&self, spec: &Path) -> Result<Checkpoints> {
        if let Some(folder) = self.checkpoint_dir.as_ref().filter(|_| !self.no_checkpoint) {
            std::fs::create_dir_all(folder).and_then(|()| tempfile::tempfile_in(folder)).map_err(|error| {
                Diagnostic::new(ErrorKind::Config, format!("cannot keep checkpoints in {}: {error}", folder.display()))
            })?;
        }
        Ok(Checkpoints {
            folder: self.checkpoint_dir.clone().unwrap_or_else(|| folder_of(spec).into()),
            name: spec.file_stem().unwrap_or_default().to_string_lossy().into(),
            save: !self.no_checkpoint,
            period: self.checkpoint_every,
            resume: self.resume,
            notify: crate::report::note,
        })
    }

    fn budget(&self, spec: &Path) -> Result<Budget> {
        let Some(folder) = &self.scratch else {
            // The system's folder comes second, because it is often kept in memory.
            return Ok(Budget {
                memory: self.memory,
                scratch: Scratch::new(vec![folder_of(spec).into(), std::env::temp_dir()]),
            });
        };
        let scratch = Scratch::new(vec![folder.clone()]);
        // Better now than hours into the run.
        scratch.file().map_err(|error| Diagnostic::new(ErrorKind::Config, error.message))?;
        Ok(Budget { memory: self.memory, scratch })
    }
}
