//! Errors and warnings, with their source lines.

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use serde_json::{Value as Json, json};
use tla_grammar::Span;

use super::Report;
use crate::diagnostic::{Diagnostic, Error, ErrorKind, Sources};

/// A longer span is shown by its first line.
const MAX_LINES: usize = 6;
/// Errors past this many are only counted in the text.
const MAX_SHOWN: usize = 100;

/// The `result` and the exit code.
pub fn result_of(kind: ErrorKind) -> (&'static str, u8) {
    match kind {
        ErrorKind::Spec => ("error", 150),
        ErrorKind::Config => ("error", 151),
        ErrorKind::Evaluation => ("error", 75),
        ErrorKind::Assert => ("assert", 14),
        ErrorKind::Unsupported => ("unsupported", 7),
        ErrorKind::Incomplete => ("incomplete", 3),
    }
}

fn render(level: Level<'static>, diagnostic: &Diagnostic, sources: &Sources) -> String {
    let mut group = Group::with_title(level.primary_title(&diagnostic.message));
    if let Some(span) = diagnostic.span.map(|span| sources.origin(span)) {
        let source = sources.get(span.file);
        let shown = sources.text(span);
        let shown = if shown.lines().count() > MAX_LINES { shown.lines().next().unwrap_or_default() } else { shown };
        let start = source.text[..span.start as usize].rfind('\n').map_or(0, |newline| newline + 1);
        let marked = span.start as usize - start..span.start as usize - start + shown.len();
        let rest = &source.text[start..];
        let lines = &rest[..rest[marked.end..].find('\n').map_or(rest.len(), |newline| marked.end + newline)];
        let snippet = Snippet::source(lines).line_start(sources.position(span.file, span.start).0);
        group =
            group.element(snippet.path(source.path.to_string_lossy()).annotation(AnnotationKind::Primary.span(marked)));
    }
    let notes = diagnostic.notes.iter().map(|note| Level::NOTE.message(note));
    let group = group.elements(notes.chain(diagnostic.help.iter().map(|help| Level::HELP.message(help))));
    Renderer::styled().render(&[group]) + "\n"
}

pub fn error_text(diagnostic: &Diagnostic, sources: &Sources) -> String {
    render(Level::ERROR, diagnostic, sources)
}

pub fn warning_text(diagnostic: &Diagnostic, sources: &Sources) -> String {
    render(Level::WARNING, diagnostic, sources)
}

pub fn note_text(diagnostic: &Diagnostic, sources: &Sources) -> String {
    render(Level::NOTE, diagnostic, sources)
}

pub fn location_json(span: Span, sources: &Sources) -> Json {
    let span = sources.origin(span);
    let (line, column) = sources.position(span.file, span.start);
    json!({ "file": sources.get(span.file).path.to_string_lossy(), "line": line, "column": column })
}

pub fn to_json(diagnostic: &Diagnostic, sources: &Sources) -> Json {
    let location = diagnostic.span.map(|span| location_json(span, sources));
    json!({ "message": diagnostic.message, "location": location, "notes": diagnostic.notes, "help": diagnostic.help })
}

impl Report {
    /// The report of a command that failed. The first error decides the result.
    pub fn failure(errors: &[Error], sources: &Sources) -> Report {
        let (result, exit) = result_of(errors.first().map_or(ErrorKind::Spec, |error| error.kind));
        let mut report = Report::new(result, exit);
        report.add_errors(errors, sources);
        report
    }

    pub fn add_errors(&mut self, errors: &[Error], sources: &Sources) {
        self.errors.extend(errors.iter().take(MAX_SHOWN).map(|error| error_text(error, sources) + "\n"));
        if errors.len() > MAX_SHOWN {
            self.errors += &format!("... and {} more errors\n", errors.len() - MAX_SHOWN);
        }
        self.field("errors", errors.iter().map(|error| to_json(error, sources)).collect::<Json>());
    }
}
