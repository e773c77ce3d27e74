//! Ctrl-C and `--timeout`.
//!
//! A command polls its `Stop` and ends with a report of how far it got. One evaluation can run for as long as it
//! likes, though, so a watchdog ends the process if the command has not.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use signal_hook::consts::{SIGINT, SIGTERM};

use crate::explore::Stop;
use crate::report::Report;

const POLL: Duration = Duration::from_millis(50);
/// How long a command has to wind up.
const GRACE: Duration = Duration::from_secs(3);

/// Held by whoever prints the last report.
static ENDING: Mutex<()> = Mutex::new(());

pub fn start(stop: &Stop, json: bool) {
    for signal in [SIGINT, SIGTERM] {
        // Without a handler the signal just ends the process, which is an answer too.
        _ = signal_hook::flag::register(signal, stop.interrupted.clone());
    }
    let stop = stop.clone();
    std::thread::spawn(move || {
        while stop.check().is_ok() {
            std::thread::sleep(POLL);
        }
        let mut since = Instant::now();
        while since.elapsed() < GRACE && !crate::value::is_nearly_full() {
            std::thread::sleep(POLL);
            if stop.is_winding_up() {
                since = Instant::now();
            }
        }
        finish(&Report::failure(stop.check().err().as_slice(), &Default::default()), json)
    });
}

/// Prints the report and exits at once: freeing a large search's memory would take a while.
pub fn finish(report: &Report, json: bool) -> ! {
    let _only_one = ENDING.lock();
    report.print(json);
    std::process::exit(report.exit.into())
}
