//! A ring buffer shared by threads, tested against `Mailbox.tla` in both directions.
//!
//! `mailbox log N` passes N letters between threads and prints a log for `endive trace`.
//! `mailbox replay DIR` runs the behaviours that `endive check --tests DIR` wrote.

use std::error::Error;
use std::io::{BufWriter, Write};
use std::path::Path;
use std::sync::{Condvar, Mutex};

use serde_json::{Value, json};

pub const CAPACITY: usize = 3;

struct Ring {
    slots: Vec<u64>,
    first: usize,
    len: usize,
    closed: bool,
}

impl Ring {
    fn new(capacity: usize) -> Ring {
        Ring { slots: vec![0; capacity], first: 0, len: 0, closed: false }
    }

    fn put(&mut self, letter: u64) -> bool {
        let fits = !self.closed && self.len < self.slots.len();
        if fits {
            let slot = (self.first + self.len) % self.slots.len();
            self.slots[slot] = letter;
            self.len += 1;
        }
        fits
    }

    fn take(&mut self) -> Option<u64> {
        self.len = self.len.checked_sub(1)?;
        let letter = self.slots[self.first];
        self.first = (self.first + 1) % self.slots.len();
        Some(letter)
    }

    /// The spec's variables.
    fn state(&self) -> Value {
        let queue: Vec<u64> = self.slots.iter().cycle().skip(self.first).take(self.len).copied().collect();
        json!({ "queue": queue, "closed": self.closed })
    }
}

/// Two threads put the letters from 1 to `letters`, and two take them.
pub fn log(letters: u64, out: impl Write + Send) {
    let (shared, changed) = (Mutex::new((Ring::new(CAPACITY), out)), Condvar::new());
    // A step is logged while the lock is held, so the lines are in the order of the steps.
    let record = |(ring, out): &mut (Ring, _), action: &str, args: &[u64]| {
        let line = json!({ "action": action, "args": args, "state": ring.state() });
        writeln!(out as &mut dyn Write, "{line}").expect("the log can be written");
        changed.notify_all();
    };
    let produce = |first: u64| {
        for letter in (first..=letters).step_by(2) {
            let mut guard = changed.wait_while(shared.lock().unwrap(), |(ring, _)| !ring.put(letter)).unwrap();
            record(&mut guard, "Put", &[letter]);
        }
    };
    let consume = || {
        loop {
            let mut guard =
                changed.wait_while(shared.lock().unwrap(), |(ring, _)| ring.len == 0 && !ring.closed).unwrap();
            let Some(letter) = guard.0.take() else { break };
            record(&mut guard, "Take", &[letter]);
        }
    };
    std::thread::scope(|scope| {
        scope.spawn(consume);
        scope.spawn(consume);
        std::thread::scope(|producers| {
            producers.spawn(|| produce(1));
            produce(2);
        });
        let mut guard = shared.lock().unwrap();
        guard.0.closed = true;
        record(&mut guard, "Close", &[]);
    });
}

/// Takes each step of each behaviour, and compares the state after it. Gives the number of behaviours.
pub fn replay(folder: &Path, capacity: usize) -> Result<usize, Box<dyn Error>> {
    let mut passed = 0;
    for entry in std::fs::read_dir(folder)? {
        let path = entry?.path();
        if path.extension().is_none_or(|extension| extension != "ndjson") {
            continue;
        }
        let mut ring = Ring::new(capacity);
        for line in std::fs::read_to_string(&path)?.lines() {
            let step: Value = serde_json::from_str(line)?;
            let done = match (step["action"].as_str(), step["args"][0].as_u64()) {
                (Some("Init"), _) => true,
                (Some("Put"), Some(letter)) => ring.put(letter),
                (Some("Take"), letter) => ring.take() == letter,
                (Some("Close"), _) => {
                    ring.closed = true;
                    true
                }
                _ => false,
            };
            if !done || ring.state() != step["state"] {
                return Err(format!("{}: expected {line}, but the state is {}", path.display(), ring.state()).into());
            }
        }
        passed += 1;
    }
    Ok(passed)
}

fn main() -> Result<(), Box<dyn Error>> {
    match &std::env::args().skip(1).collect::<Vec<_>>()[..] {
        [command, letters] if command == "log" => log(letters.parse()?, BufWriter::new(std::io::stdout())),
        [command, folder] if command == "replay" => println!("{} behaviours pass", replay(folder.as_ref(), CAPACITY)?),
        _ => return Err("usage: mailbox log N | mailbox replay DIR".into()),
    }
    Ok(())
}
