//! The line `PlusCal options (...)`, which may stand anywhere in the file.

use super::Result;
use super::ast::Fairness;
use crate::parse::is_word_char;
use crate::{Span, SyntaxError};

pub struct Options {
    pub fairness: FairnessOption,
    pub add_labels: bool,
    pub label_root: String,
    /// `Next` includes `Terminating`.
    pub done_disjunct: bool,
    /// Before version 1.5 of the language, `pc` and `Terminating` were there even when they were of no use.
    pub always_pc: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum FairnessOption {
    AsWritten,
    /// Of every process that is not marked `fair`.
    Processes(Fairness),
    Next,
    None,
}

impl Options {
    pub fn find(text: &str, whole: Span) -> Result<Options> {
        let mut options = Options {
            fairness: FairnessOption::AsWritten,
            add_labels: false,
            label_root: "Lbl_".into(),
            done_disjunct: true,
            always_pc: false,
        };
        let list = text.match_indices("PlusCal").find_map(|(at, word)| {
            let rest = text[at + word.len()..].trim_start().strip_prefix("options")?.trim_start().strip_prefix('(')?;
            let start = text.len() - rest.len();
            Some(Span { start: 0, ..whole }.part(start..start + rest.find(')')?))
        });
        let Some(list) = list else { return Ok(options) };
        let mut words = text[list.range()].split(|c| !is_word_char(c) && c != '.').filter(|word| !word.is_empty());
        while let Some(word) = words.next() {
            let mut value = || words.next().ok_or_else(|| SyntaxError::new(list, format!("`{word}` needs a value")));
            match word {
                "wf" => options.fairness = FairnessOption::Processes(Fairness::Weak),
                "sf" => options.fairness = FairnessOption::Processes(Fairness::Strong),
                "wfNext" => options.fairness = FairnessOption::Next,
                "nof" => options.fairness = FairnessOption::None,
                "termination" if options.fairness == FairnessOption::AsWritten => {
                    options.fairness = FairnessOption::Processes(Fairness::Weak);
                }
                "label" | "reportLabels" => options.add_labels = true,
                "labelRoot" => options.label_root = value()?.into(),
                "noDoneDisjunct" | "noDoneDisj" => options.done_disjunct = false,
                "version" => options.always_pc = value()? < "1.5",
                "lineWidth" => drop(value()?),
                "termination" | "nocfg" | "unixEOL" => {}
                _ => {
                    return Err(SyntaxError::new(list, format!("`{word}` is not a PlusCal option")).with_help(
                        "the options are wf, sf, wfNext, nof, termination, label, labelRoot and noDoneDisjunct",
                    ));
                }
            }
        }
        Ok(options)
    }
}
