//! `endive parse`

use std::path::PathBuf;

use super::context::{Context, Failure};
use crate::diagnostic::ErrorKind;
use crate::model;
use crate::report::diagnostic::{to_json, warning_text};
use crate::report::{GOOD, Report};

#[derive(clap::Args)]
pub struct Args {
    /// The root module
    spec: PathBuf,
    /// Check this file's syntax alone, and open no other module
    #[arg(long)]
    syntax_only: bool,
}

pub fn run(args: &Args, context: &mut Context) -> Result<Report, Failure> {
    let mut report = Report::new("ok", 0);
    let checked = if args.syntax_only {
        let file = context.sources.read(&args.spec, ErrorKind::Spec)?;
        model::parse_file(file, &mut context.sources)?;
        "syntax"
    } else {
        let spec = context.spec(&args.spec)?;
        report.errors = spec.warnings().iter().map(|it| warning_text(it, &context.sources) + "\n").collect();
        report.field("warnings", Vec::from_iter(spec.warnings().iter().map(|it| to_json(it, &context.sources))));
        report.field("modules", Vec::from_iter(spec.modules().map(|module| module.name.text.as_str())));
        "syntax, names, arities and levels"
    };
    report.line(format!("{GOOD}No error{GOOD:#} in the {checked} of {}", args.spec.display()));
    Ok(report)
}
