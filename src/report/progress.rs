//! A long run's progress on standard error: one live line on a terminal, and otherwise a plain line now and then.

use std::io::IsTerminal;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Instant;

use indicatif::{HumanCount, ProgressBar};

use crate::explore::Counts;

const TERMINAL_MILLISECONDS: u64 = 200;
const PIPE_MILLISECONDS: u64 = 10_000;

/// Dropping it clears the line.
pub struct Progress {
    start: Instant,
    live: Option<ProgressBar>,
    /// Milliseconds from the start to the last update.
    shown: AtomicU64,
}

impl Default for Progress {
    fn default() -> Progress {
        Progress {
            start: Instant::now(),
            live: std::io::stderr().is_terminal().then(ProgressBar::new_spinner),
            shown: AtomicU64::new(0),
        }
    }
}

impl Progress {
    /// Shows `line` if an update is due. It gets the seconds so far.
    pub fn update(&self, line: impl FnOnce(f64) -> String) {
        let elapsed = self.start.elapsed();
        let period = if self.live.is_some() { TERMINAL_MILLISECONDS } else { PIPE_MILLISECONDS };
        if elapsed.as_millis() as u64 >= self.shown.load(Relaxed) + period {
            self.shown.store(elapsed.as_millis() as u64, Relaxed);
            match &self.live {
                Some(bar) => bar.set_message(line(elapsed.as_secs_f64())),
                None => super::note(&line(elapsed.as_secs_f64())),
            }
        }
    }

    pub fn search(&self, counts: Counts) {
        self.update(|seconds| {
            let [distinct, queued, rate] =
                [counts.distinct, counts.queued, (counts.distinct as f64 / seconds) as u64].map(HumanCount);
            format!(
                "{seconds:.0} s: depth {}, {distinct} distinct states ({rate} a second), {queued} left to expand",
                counts.depth
            )
        });
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.live.iter().for_each(ProgressBar::finish_and_clear);
    }
}
