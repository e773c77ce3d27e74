//! The original endive's `X.config.json`, which holds the `.cfg` as well as the grammar.

use serde::Deserialize;
use tla_grammar::ast::Name;
use tla_grammar::{FileId, Span};

use super::text::without_comments;
use super::{Grammar, Template, mistake};
use crate::diagnostic::{Result, Sources};

#[derive(Deserialize)]
#[serde(untagged, expecting = "a string or a list of strings")]
enum Lines {
    One(String),
    Many(Vec<String>),
}

/// `model_consts` and `symmetry` only served the original's way of running TLC.
#[derive(Deserialize)]
struct File {
    preds: Vec<String>,
    quant_inv: String,
    safety: Option<String>,
    typeok: Option<String>,
    constants: Option<Lines>,
    constraint: Option<String>,
}

pub fn parse(text: &str, file: FileId, sources: &mut Sources) -> Result<Grammar> {
    let parsed: File = serde_json::from_str(text).map_err(|error| {
        let line: usize = text.split_inclusive('\n').take(error.line().saturating_sub(1)).map(str::len).sum();
        let at = text.floor_char_boundary(line + error.column().saturating_sub(1)) as u32;
        mistake(format!("this is not a grammar in JSON: {error}"), Span { file, start: at, end: at })
    })?;
    // Each string becomes a source of its own, on the line and at the column where it stands, without JSON's escapes.
    let mut locate = |string: &str| -> Result<(String, Span)> {
        let offset = text.find(&serde_json::Value::from(string).to_string()).map_or(0, |at| at + 1);
        let (line, column) = sources.position(file, offset as u32);
        let padded = format!("{}{}{string}", "\n".repeat(line - 1), " ".repeat(column - 1));
        let (start, end) = ((padded.len() - string.len()) as u32, padded.len() as u32);
        let file = sources.add(sources.get(file).path.clone(), padded.as_str());
        Ok((without_comments(&padded, file)?, Span { file, start, end }))
    };
    let (prefix, span) = locate(&parsed.quant_inv)?;
    let mut template = Template::parse(&prefix, span)?;
    for predicate in &parsed.preds {
        let (text, span) = locate(predicate)?;
        template.add(&text, span)?;
    }
    let mut name = |text: &str| locate(text).map(|(_, span)| Name { text: text.to_owned(), span });
    let safety = parsed.safety.iter().map(|safety| name(safety)).collect::<Result<_>>()?;
    // A `TypeOKRandom` samples the states of the exact type invariant, which is found without being named.
    let type_invariant =
        parsed.typeok.filter(|typeok| !typeok.ends_with("Random")).map(|typeok| name(&typeok)).transpose()?;
    let constants = parsed.constants.map(|lines| match lines {
        Lines::One(text) => text,
        Lines::Many(lines) => lines.join("\n"),
    });
    let constraint = parsed.constraint.unwrap_or_default();
    let config = constants.map(|constants| format!("INIT Init\nNEXT Next\n{constants}\n{constraint}\n"));
    Ok(Grammar { safety, type_invariant, config, templates: vec![template], ..Grammar::default() })
}
