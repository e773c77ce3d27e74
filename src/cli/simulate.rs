//! `endive simulate`

use std::path::PathBuf;

use super::context::{Context, Failure};
use super::outputs::TraceOutputs;
use crate::explore::simulate::{Options, simulate};
use crate::report::progress::Progress;
use crate::report::simulate::report;
use crate::report::{Report, counted};

#[derive(clap::Args)]
pub struct Args {
    /// The root module
    spec: PathBuf,
    /// How many behaviours to try
    #[arg(long, alias = "behaviors", value_name = "N", default_value_t = 100_000, value_parser = clap::value_parser!(u64).range(1..1 << 62))]
    behaviours: u64,
    /// The most states in a behaviour
    #[arg(long, value_name = "N", default_value_t = 100, value_parser = clap::value_parser!(u32).range(1..=10_000_000))]
    depth: u32,
    /// The same seed gives the same behaviours
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    #[command(flatten)]
    outputs: TraceOutputs,
}

pub fn run(args: &Args, context: &mut Context) -> Result<Report, Failure> {
    let (_, model) = context.model(&args.spec)?;
    args.outputs.claim()?;
    let progress = Progress::default();
    let show = |behaviours, steps| {
        progress.update(|seconds| {
            format!("{seconds:.0} s: {}, {}", counted(behaviours, "behaviour"), counted(steps, "step"))
        });
    };
    let Args { seed, behaviours, depth, .. } = *args;
    let options =
        Options { seed, behaviours, depth: depth as usize, stop: context.stop.clone(), progress: Some(&show) };
    let simulation = simulate(&model, &options);
    let mut report = report(&simulation, seed, context.start.elapsed(), &context.sources);
    args.outputs.write(&model, "simulate", simulation.trace.as_ref(), &mut report, |page| {
        page.figures(&[("behaviours", simulation.behaviours), ("steps", simulation.steps)]);
        page.coverage(&simulation.coverage);
    });
    Ok(report)
}
