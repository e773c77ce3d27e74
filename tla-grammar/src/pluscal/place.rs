//! Where an algorithm and its translation stand in a file.

use super::Result;
use crate::{Span, SyntaxError};

const BEGIN: &str = "BEGIN TRANSLATION";
const END: &str = "END TRANSLATION";
const CHECKSUM: &str = "chksum(tla) = \"";

/// The offset after `--algorithm` or `--fair algorithm`, and whether it is the latter. In the middle of a line the words
/// are taken for prose, unless the file has a translation and no other algorithm.
pub fn find_algorithm(text: &str) -> Option<(usize, bool)> {
    let found = text.match_indices("algorithm").filter_map(|(at, word)| {
        let (before, end) = (&text[..at], at + word.len());
        let fair = before.trim_end().strip_suffix("--fair");
        let lead = fair.or(before.strip_suffix("--")).filter(|_| text[end..].starts_with(char::is_whitespace))?;
        let lead = lead.trim_end_matches([' ', '\t', '*']);
        Some((end, fair.is_some(), lead.is_empty() || lead.ends_with(['\n', '\r', '('])))
    });
    let (end, fair, starts_line) = found.min_by_key(|&(.., starts_line)| !starts_line)?;
    (starts_line || find_block(text, Span::default()) != Ok(None)).then_some((end, fair))
}

/// The whole lines from `\* BEGIN TRANSLATION` to `\* END TRANSLATION`.
pub fn find_block(text: &str, whole: Span) -> Result<Option<Span>> {
    let marker = |words: &str, from: usize| {
        text[from..].match_indices(words).find_map(|(at, _)| {
            let before = text[..from + at].trim_end_matches([' ', '\t']);
            let before =
                before.strip_suffix('*')?.trim_end_matches('*').strip_suffix('\\')?.trim_end_matches([' ', '\t']);
            before.ends_with(['\n', '\r']).then(|| Span {
                start: before.len() as u32,
                end: line_end(text, from + at),
                ..whole
            })
        })
    };
    let Some(begin) = marker(BEGIN, 0) else { return Ok(None) };
    match marker(END, begin.end as usize) {
        Some(end) => Ok(Some(begin.to(end))),
        None => Err(SyntaxError::new(begin, format!("no line `\\* {END}` follows this one"))),
    }
}

/// The start of the line after the comment that `from` lies in.
pub fn after_comment(text: &str, from: usize) -> Option<u32> {
    let (mut depth, mut at) = (1, from);
    while depth > 0 {
        at += text[at..].find(['(', '*'])?;
        let step = i32::from(text[at..].starts_with("(*")) - i32::from(text[at..].starts_with("*)"));
        depth += step;
        at += if step == 0 { 1 } else { 2 };
    }
    Some(line_end(text, at))
}

fn line_end(text: &str, from: usize) -> u32 {
    text[from..].find('\n').map_or(text.len(), |at| from + at + 1) as u32
}

/// The checksum of a translation, as `pcal` computes and writes it.
fn checksum(body: &str) -> String {
    let mut hasher = crc32fast::Hasher::new();
    body.lines().for_each(|line| hasher.update(line.as_bytes()));
    format!("{CHECKSUM}{:x}\"", hasher.finalize())
}

/// `pcal` keeps its checksum in the marker line. Ours goes below it, so that it is gone once `pcal` rewrites the block.
pub fn with_markers(body: &str) -> String {
    format!("\\* {BEGIN}\n\\* Written by endive: {}\n{body}\\* {END}\n", checksum(body))
}

/// Does the block have a checksum, and is it unchanged since that was written?
pub fn fits_checksum(block: &str) -> bool {
    let in_heading = |&at: &usize| block[..at].matches('\n').count() < 2;
    block.find(CHECKSUM).filter(in_heading).and_then(|at| block[at..].split_once('\n')).is_some_and(|(line, rest)| {
        line.starts_with(&checksum(&rest[..rest.trim_end().rfind('\n').map_or(0, |end| end + 1)]))
    })
}
