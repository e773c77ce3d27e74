//! Ending a long run early.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use crate::diagnostic::{Diagnostic, ErrorKind, Result};

/// The heap of values ends at 8 GiB. This leaves room for the work between two polls.
const MAX_VALUE_BYTES: usize = 7 << 30;

/// A deadline and an interrupt flag. Clones share the flag.
#[derive(Clone, Debug, Default)]
pub struct Stop {
    /// For a signal handler to set.
    pub interrupted: Arc<AtomicBool>,
    deadline: Option<Instant>,
    winding_up: Arc<AtomicUsize>,
}

/// See [`Stop::busy`].
pub struct Busy<'a>(&'a AtomicUsize);

impl Drop for Busy<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Relaxed);
    }
}

impl Stop {
    pub fn after(timeout: Option<Duration>) -> Stop {
        Stop { deadline: timeout.and_then(|timeout| Instant::now().checked_add(timeout)), ..Stop::default() }
    }

    /// Says that the run has noticed the stop and is saving its work, which may take a while.
    pub fn wind_up(&self) {
        self.winding_up.fetch_add(1, Relaxed);
    }

    /// The same for as long as the result lives: for work on files, which ends but does not poll.
    pub fn busy(&self) -> Busy<'_> {
        self.wind_up();
        Busy(&self.winding_up)
    }

    pub fn is_winding_up(&self) -> bool {
        self.winding_up.load(Relaxed) > 0
    }

    /// An [`ErrorKind::Incomplete`] error once the run should end. It reads the clock, so poll it every so often.
    pub fn check(&self) -> Result<()> {
        let reason = if self.interrupted.load(Relaxed) {
            "interrupted"
        } else if self.deadline.is_some_and(|deadline| Instant::now() >= deadline) {
            "out of time"
        } else if crate::value::bytes_in_use() > MAX_VALUE_BYTES {
            "out of memory for values"
        } else {
            return Ok(());
        };
        Err(Diagnostic::new(ErrorKind::Incomplete, reason))
    }
}
