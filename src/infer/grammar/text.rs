//! endive's own grammar format: a keyword opens a line, and indented lines belong to it.

use std::fmt::Write;

use itertools::Itertools;
use tla_grammar::ast::Name;
use tla_grammar::{FileId, Span, column_after};

use super::{Grammar, MAX_LITERALS, MAX_QUANTIFIERS, Snippet, Template, mistake};
use crate::diagnostic::{Result, did_you_mean};
use crate::infer::phrase::{Phraser, identifiers};
use crate::infer::vocabulary::{Language, Literal, Variable, Vocabulary, as_hole};

const KEYWORDS: [&str; 6] = ["SAFETY", "TYPEOK", "LITERALS", "VARIABLES", "TEMPLATE", "LEMMA"];

/// `text` with spaces in place of its comments, and `\n` for a lone `\r`, so that offsets stay as they are.
pub fn without_comments(text: &str, file: FileId) -> Result<String> {
    let mut plain = String::with_capacity(text.len());
    let (mut open, mut in_line_comment, mut in_string) = (Vec::new(), false, false);
    while let Some(character) = text[plain.len()..].chars().next() {
        let rest = &text[plain.len()..];
        let (mut length, mut blank) = (character.len_utf8(), in_line_comment || !open.is_empty());
        if character == '\n' || (character == '\r' && !rest.starts_with("\r\n")) {
            (in_line_comment, in_string) = (false, false);
            plain.push('\n');
            continue;
        } else if !blank && as_hole(character).is_some() {
            let (start, end) = (plain.len() as u32, (plain.len() + length) as u32);
            return Err(mistake("a grammar cannot hold this private-use character", Span { file, start, end }));
        } else if in_string {
            in_string = character != '"';
            length += usize::from(rest.starts_with("\\\"") || rest.starts_with("\\\\"));
        } else if !in_line_comment && rest.starts_with("(*") {
            open.push(plain.len() as u32);
            (length, blank) = (2, true);
        } else if rest.starts_with("*)") && open.pop().is_some() {
            length = 2;
        } else if !blank {
            (in_line_comment, in_string) = (rest.starts_with("\\*"), character == '"');
            blank = in_line_comment;
        }
        if blank { plain.extend(std::iter::repeat_n(' ', length)) } else { plain.push_str(&rest[..length]) }
    }
    match open.first() {
        Some(&start) => Err(mistake("this comment is never closed", Span { file, start, end: start + 2 })),
        None => Ok(plain),
    }
}

/// A line that is not blank, without its margins.
#[derive(Clone, Copy)]
struct Line {
    span: Span,
    indent: u32,
}

/// Splits before each line that is no deeper than the one that opened its group.
fn groups(mut lines: &[Line]) -> impl Iterator<Item = &[Line]> {
    std::iter::from_fn(move || {
        let (first, rest) = lines.split_first()?;
        lines.split_off(..1 + rest.iter().take_while(|line| line.indent > first.indent).count())
    })
}

pub fn parse(text: &str, file: FileId) -> Result<Grammar> {
    let text = &without_comments(text, file)?;
    let span_of = |part: &str| {
        let start = (part.as_ptr().addr() - text.as_ptr().addr()) as u32;
        Span { file, start, end: start + part.len() as u32 }
    };
    let line = |line: &str| Line {
        span: span_of(line.trim()),
        indent: column_after(0, &line[..line.len() - line.trim_start().len()]),
    };
    let lines = text.lines().filter(|line| !line.trim().is_empty()).map(line).collect_vec();
    let mut grammar = Grammar::default();
    for group in groups(&lines) {
        let (head, last) = (group[0].span, group[group.len() - 1].span);
        let keyword = text[head.range()].split([' ', '\t', '\\']).next().unwrap_or_default();
        let rest = Span { start: span_of(keyword).end, ..head.to(last) };
        let number = |most: usize| {
            let number = text[rest.range()].trim().parse().ok().filter(|number| (1..=most).contains(number));
            number.ok_or_else(|| mistake(format!("{keyword} takes a number from 1 to {most}"), head))
        };
        let names = text[rest.range()].split([',', ' ', '\t', '\r', '\n']).filter(|word| !word.is_empty());
        let names = names.map(|word| Name { text: word.to_owned(), span: span_of(word) }).collect_vec();
        let named = !names.is_empty() && names.iter().all(|name| identifiers(&name.text).eq([name.text.as_str()]));
        match keyword {
            "SAFETY" if named => grammar.safety.extend(names),
            "TYPEOK" if named && names.len() == 1 => grammar.type_invariant = names.into_iter().next(),
            "SAFETY" | "TYPEOK" => return Err(mistake(format!("{keyword} takes the name of a definition"), head)),
            "LITERALS" => grammar.literals = Some(number(MAX_LITERALS)?),
            "VARIABLES" => grammar.variables = Some(number(MAX_QUANTIFIERS)?),
            "LEMMA" => grammar.hints.push(Snippet::parse(text, rest, &[])?),
            "TEMPLATE" => {
                let mut template = Template::parse(text, Span { end: head.end, ..rest })?;
                for predicate in groups(&group[1..]) {
                    let span = predicate[0].span.to(predicate[predicate.len() - 1].span);
                    template.add(text, span)?;
                }
                if template.predicates.is_empty() {
                    let error = mistake("this template has no predicates", head);
                    return Err(error.help("put one on each of the lines below it, indented"));
                }
                grammar.templates.push(template);
            }
            _ => {
                let help = did_you_mean(keyword, KEYWORDS);
                let error = mistake(format!("expected one of {}", KEYWORDS.join(", ")), head);
                return Err(error.help(help.unwrap_or("a predicate is indented under its TEMPLATE".to_owned())));
            }
        }
    }
    Ok(grammar)
}

/// A grammar file that offers what `language` does.
pub fn emit(language: &Language, vocabulary: &Vocabulary, is_taken: &dyn Fn(&str) -> bool) -> String {
    let mut text = format!("LITERALS {}\nVARIABLES {}\n", language.max_literals, language.max_variables);
    for family in &language.families {
        let variables = family.variables.iter().copied().sorted().take(MAX_QUANTIFIERS).collect_vec();
        let mut phraser = Phraser::new(vocabulary, is_taken, &|_| false);
        let binders = phraser.template(&variables, family.offers.iter().map(|offer| offer.shape));
        text += &if variables.is_empty() { "\nTEMPLATE\n".to_owned() } else { format!("\nTEMPLATE \\A {binders} :\n") };
        for offer in &family.offers {
            let mut unused = variables.iter().map(Some).collect_vec();
            let first_unused = |sort| {
                let at = unused.iter().position(|&other| other == Some(sort))?;
                unused[at] = None;
                Some(at as Variable)
            };
            if let Some(args) = vocabulary.shape(offer.shape).holes.iter().map(first_unused).collect() {
                let predicate = phraser.predicate(&Literal { shape: offer.shape, args, positive: true });
                writeln!(text, "  {predicate}").expect("a string accepts any text");
            }
        }
    }
    text
}
