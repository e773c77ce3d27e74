//! `endive check`

use std::path::PathBuf;

use super::big_run::BigRun;
use super::context::{Context, Failure};
use super::outputs::CheckOutputs;
use crate::explore::{self, Options};
use crate::report::Report;
use crate::report::check::{Details, report};
use crate::report::progress::Progress;

#[derive(clap::Args)]
pub struct Args {
    /// The root module
    spec: PathBuf,
    /// Show how many states each action gave
    #[arg(long)]
    coverage: bool,
    /// Show which engine ran each action, why, and where the time went
    #[arg(long)]
    explain: bool,
    #[command(flatten)]
    outputs: CheckOutputs,
    #[command(flatten)]
    big: BigRun,
}

pub fn run(args: &Args, context: &mut Context) -> Result<Report, Failure> {
    let (_, model) = context.model(&args.spec)?;
    args.outputs.claim()?;
    let progress = Progress::default();
    let show = |counts| progress.search(counts);
    let options = Options { progress: Some(&show), ..args.big.options(&args.spec, context)? };
    let outcome = explore::check(&model, &options);
    let details = Details { coverage: args.coverage, explanation: args.explain };
    let mut report = report(&outcome, context.start.elapsed(), details, &context.sources);
    args.outputs.write(&model, &outcome, &context.stop, &mut report);
    Ok(report)
}
