//! The names of proof steps, such as `<2>a` and `<*>`.

use super::is_word_char;

/// What stands between the `<` and `>` of a step.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Level {
    Number(u32),
    /// `<+>`
    Deeper,
    /// `<*>`
    Same,
}

/// The level and the name of `<2>a.`
pub(super) fn split_step(written: &str) -> (Level, &str) {
    let (level, rest) = written[1..].split_once('>').unwrap_or_default();
    let level = match level {
        "+" => Level::Deeper,
        "*" => Level::Same,
        digits => Level::Number(digits.parse().unwrap_or(u32::MAX)),
    };
    (level, rest.split(|c| !is_word_char(c)).next().unwrap_or_default())
}

/// The full name of a step, where `<*>` and `<+>` stand for the current level.
pub(super) fn step_name(written: &str, current: Option<u32>) -> String {
    match (split_step(written), current) {
        ((Level::Number(level), name), _) | ((_, name), Some(level)) => format!("<{level}>{name}"),
        _ => written.into(),
    }
}
