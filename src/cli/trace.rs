//! `endive trace`

use std::io::{BufRead, BufReader, Read};
use std::path::PathBuf;

use super::context::{Context, Failure};
use crate::diagnostic::{Diagnostic, ErrorKind};
use crate::explore::conformance::Monitor;
use crate::report::Report;
use crate::report::conformance::{accepted, excerpt, rejected};

const MAX_LINE_BYTES: u64 = 16 << 20;

#[derive(clap::Args)]
pub struct Args {
    /// The root module
    spec: PathBuf,
    /// One JSON object a line, or - for standard input
    log: PathBuf,
    /// Actions that the program takes without logging them
    #[arg(long, value_name = "ACTIONS", value_delimiter = ',')]
    hidden: Vec<String>,
}

pub fn run(args: &Args, context: &mut Context) -> Result<Report, Failure> {
    let (_, model) = context.model(&args.spec)?;
    if let Some(report) = context.broken_assumption(&model) {
        return Ok(report);
    }
    let is_piped = args.log.as_os_str() == "-";
    let name = if is_piped { "standard input".into() } else { args.log.display().to_string() };
    let unreadable = |why: String| Diagnostic::new(ErrorKind::Config, format!("cannot read {name}: {why}"));
    let input: Box<dyn Read> = if is_piped {
        Box::new(std::io::stdin())
    } else {
        Box::new(std::fs::File::open(&args.log).map_err(|error| unreadable(error.to_string()))?)
    };
    let mut input = BufReader::with_capacity(1 << 16, input);
    let mut monitor = Monitor::new(&model, &args.hidden, &context.stop)?;
    let (mut line, mut matched) = (String::new(), 0);
    for number in 1.. {
        line.clear();
        match (&mut input).take(MAX_LINE_BYTES + 1).read_line(&mut line) {
            Ok(0) => break,
            Ok(bytes) if bytes as u64 <= MAX_LINE_BYTES => {}
            Ok(_) => Err(unreadable(format!(
                "line {number} is longer than {} MiB, which is the limit",
                MAX_LINE_BYTES >> 20
            )))?,
            Err(error) => Err(unreadable(format!("line {number}: {error}")))?,
        }
        let text = line.trim_start_matches('\u{feff}').trim_end();
        if text.is_empty() {
            continue;
        }
        let place = || format!("at line {number} of {name}: {}", excerpt(text));
        if let Some(rejection) = monitor.follow(text).map_err(|error| error.note(place()))? {
            return Ok(rejected(&rejection, &name, number, text, &model.ir.variables, &context.sources));
        }
        matched += 1;
    }
    if matched == 0 {
        return Err(Diagnostic::new(ErrorKind::Config, format!("{name} is empty, so there is nothing to check")).into());
    }
    Ok(accepted(matched, monitor.most_states))
}
