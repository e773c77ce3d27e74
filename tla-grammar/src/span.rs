//! Places in source text.

/// Which text a span points into. The caller of a parser chooses the number.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FileId(pub u32);

/// A range of bytes in one file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Span {
    pub file: FileId,
    pub start: u32,
    pub end: u32,
}

impl Span {
    /// From the start of `self` to the end of `last`.
    pub fn to(self, last: Span) -> Span {
        Span { end: last.end, ..self }
    }

    pub fn range(self) -> std::ops::Range<usize> {
        self.start as usize..self.end as usize
    }

    /// A range of bytes counted from the start of this span.
    pub fn part(self, range: std::ops::Range<usize>) -> Span {
        Span { file: self.file, start: self.start + range.start as u32, end: self.start + range.end as u32 }
    }
}

/// Why a text does not parse.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SyntaxError {
    pub span: Span,
    pub message: String,
    pub help: Option<String>,
}

impl SyntaxError {
    pub(crate) fn new(span: Span, message: impl Into<String>) -> Self {
        SyntaxError { span, message: message.into(), help: None }
    }

    pub(crate) fn with_help(self, help: impl Into<String>) -> Self {
        SyntaxError { help: Some(help.into()), ..self }
    }

    pub(crate) fn too_deep(span: Span) -> Self {
        SyntaxError::new(span, format!("this is nested too deeply: the limit is {} levels", crate::MAX_DEPTH))
            .with_help("give parts of it names of their own")
    }
}

/// The column that follows `text`, a piece of one line, if it starts in `column`. Columns count characters from 1, with
/// a tab stop every 8, as the alignment of bullets does.
pub fn column_after(column: u32, text: &str) -> u32 {
    text.chars().fold(column, |column, c| match c {
        '\t' => column.next_multiple_of(8) + 1,
        '\u{feff}' => column,
        _ => column + 1,
    })
}
