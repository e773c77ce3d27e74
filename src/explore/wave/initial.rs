//! Generates the initial states, with all workers.

use itertools::Itertools;
use rayon::prelude::*;

use super::Worker;
use crate::diagnostic::{Diagnostic, Error, ErrorKind, Result};
use crate::eval::{Evaluator, Share};
use crate::explore::engine::{Format, RowSlice, Rows};
use crate::explore::stop::Stop;
use crate::explore::task::Task;
use crate::value::Value;

/// The most values that the initial states may take together: 4 GiB.
const MAX_VALUES: usize = 1 << 30;

/// One worker's states, and where each rank starts among them.
#[derive(Default)]
struct Part {
    rows: Rows,
    runs: Vec<(u64, std::ops::Range<usize>)>,
}

fn generate(task: &Task, evaluator: &mut Evaluator, share: Share, limit: usize, stop: &Stop) -> (Part, Result<()>) {
    let mut part = Part::default();
    evaluator.effects().level = 0;
    let result = evaluator.share_of_initial_states(task.behaviour.init, share, |rank, state: &[Value]| {
        match part.runs.last_mut() {
            Some((last, run)) if *last == rank => run.end += 1,
            _ => part.runs.push((rank, part.rows.len..part.rows.len + 1)),
        }
        part.rows.extend(RowSlice { len: 1, words: &[], values: state });
        if part.rows.len > limit || part.rows.values.len() > MAX_VALUES / share.of {
            return Err(Diagnostic::new(ErrorKind::Incomplete, "there are too many initial states"));
        }
        if part.rows.len % 4096 == 0 { stop.check() } else { Ok(()) }
    });
    (part, result)
}

/// The initial states in TLC's order, with duplicates; or those before an error, and the error.
pub fn initial_states(task: &Task, workers: &mut [Worker], limit: usize, stop: &Stop) -> (Rows, Option<Error>) {
    let of = workers.len();
    if of > 1 && !workers[0].eval.evaluator.uses(task.behaviour.init).impure {
        let share = |(index, worker): (usize, &mut Worker)| {
            let (part, result) = generate(task, &mut worker.eval.evaluator, Share { index, of }, limit, stop);
            result.map(|()| part)
        };
        if let Ok(parts) = workers.par_iter_mut().enumerate().map(share).collect::<Result<Vec<Part>>>()
            && parts.iter().map(|part| part.rows.len).sum::<usize>() <= limit
        {
            let runs =
                parts.iter().map(|part| part.runs.iter().map(move |(rank, run)| (*rank, &part.rows, run.clone())));
            let (mut all, format) = (Rows::default(), Format { words: 0, values: task.width() });
            runs.kmerge_by(|a, b| a.0 < b.0).for_each(|(_, rows, run)| all.extend(rows.slice(run, format)));
            return (all, None);
        }
    }
    // One worker meets an error where TLC would.
    let (part, result) = generate(task, &mut workers[0].eval.evaluator, Share { index: 0, of: 1 }, limit, stop);
    (part.rows, result.err())
}
