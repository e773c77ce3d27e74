//! Results as text and JSON.
//!
//! Text carries ANSI styles, which `cli` strips for a pipe or under `NO_COLOR`.

pub mod check;
pub mod conformance;
pub mod diagnostic;
pub mod export;
pub mod html;
pub mod induct;
pub mod infer;
pub mod progress;
pub mod proof;
pub mod simulate;
pub mod tlc;
pub mod trace;

use anstyle::{AnsiColor, Style};
use serde_json::{Map, Value as Json};

pub const GOOD: Style = AnsiColor::Green.on_default().bold();
pub const BAD: Style = AnsiColor::Red.on_default().bold();
pub const CHANGED: Style = AnsiColor::Yellow.on_default();
pub const STRONG: Style = Style::new().bold();
pub const FAINT: Style = Style::new().dimmed();

/// The end of a command, in both forms.
#[derive(Clone, Debug)]
pub struct Report {
    pub exit: u8,
    /// For standard output.
    pub text: String,
    /// For standard error, before the text.
    pub errors: String,
    /// Its first field is `result`.
    pub json: Map<String, Json>,
}

impl Report {
    pub fn new(result: &str, exit: u8) -> Report {
        Report {
            exit,
            text: String::new(),
            errors: String::new(),
            json: Map::from_iter([("result".into(), result.into())]),
        }
    }

    pub fn field(&mut self, name: &str, value: impl Into<Json>) {
        self.json.insert(name.into(), value.into());
    }

    pub fn line(&mut self, line: impl AsRef<str>) {
        self.text.push_str(line.as_ref());
        self.text.push('\n');
    }
}

/// Such as `1,321,761 states`.
pub fn counted(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", indicatif::HumanCount(count), if count == 1 { "" } else { "s" })
}

/// Writes a line to standard error. A closed pipe is no reason to stop.
pub fn note(line: &str) {
    use std::io::Write;
    _ = writeln!(anstream::stderr(), "{line}");
}

impl Report {
    pub fn print(&self, json: bool) {
        use std::io::Write;
        if json {
            _ = writeln!(std::io::stdout(), "{}", Json::Object(self.json.clone()));
        } else {
            _ = write!(anstream::stderr(), "{}", self.errors);
            _ = write!(anstream::stdout(), "{}", self.text);
        }
    }
}
