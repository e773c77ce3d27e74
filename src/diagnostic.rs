//! Errors as plain data, and the source texts that they point into. `report` renders them.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use tla_grammar::pluscal::Origins;
use tla_grammar::{FileId, Span, SyntaxError};

/// What went wrong, as far as the exit code is concerned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// A module or a grammar does not parse or resolve.
    Spec,
    /// The `.cfg` or the command line does not fit the spec, or a file cannot be read or written.
    Config,
    Evaluation,
    /// An `Assert` failed.
    Assert,
    /// Valid input that endive cannot handle.
    Unsupported,
    /// Time, memory or disk ran out, or the user interrupted the run.
    Incomplete,
}

/// An error or a warning, as data. [`crate::report::diagnostic`] shows it with its line of the spec.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    pub kind: ErrorKind,
    pub message: String,
    pub span: Option<Span>,
    pub notes: Vec<String>,
    pub help: Option<String>,
}

/// Boxed, so that the result of a hot function fits in registers.
pub type Error = Box<Diagnostic>;
pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Diagnostic {
    #[cold]
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Error {
        Box::new(Diagnostic { kind, message: message.into(), span: None, notes: Vec::new(), help: None })
    }

    /// Points at `span`, unless a more exact place is already known.
    #[cold]
    pub fn at(mut self: Error, span: Span) -> Error {
        self.span.get_or_insert(span);
        self
    }

    pub fn note(mut self: Error, note: impl Into<String>) -> Error {
        self.notes.push(note.into());
        self
    }

    pub fn help(mut self: Error, help: impl Into<String>) -> Error {
        self.help = Some(help.into());
        self
    }

    pub fn syntax(kind: ErrorKind, error: SyntaxError) -> Error {
        Box::new(Diagnostic { kind, message: error.message, span: Some(error.span), notes: vec![], help: error.help })
    }
}

impl std::fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Diagnostic {}

/// An evaluation error with a formatted message.
#[macro_export]
#[doc(hidden)]
macro_rules! fault {
    ($($format:tt)*) => {
        $crate::diagnostic::Diagnostic::new($crate::diagnostic::ErrorKind::Evaluation, format!($($format)*))
    };
}

/// "did you mean ...?", if one of `known` is close to `name`.
pub fn did_you_mean<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> Option<String> {
    let lower = name.to_lowercase();
    let distances = known.into_iter().map(|other| (strsim::osa_distance(&lower, &other.to_lowercase()), other));
    let (distance, closest) = distances.filter(|&(_, other)| other != name).min()?;
    (distance <= name.len().div_ceil(4) && distance < name.len()).then(|| format!("did you mean `{closest}`?"))
}

#[derive(Clone, Debug)]
pub struct Source {
    pub path: PathBuf,
    pub text: String,
    line_starts: Vec<u32>,
    origins: Origins,
}

/// Every text that a run has read. Cheap to clone.
#[derive(Clone, Debug, Default)]
pub struct Sources(Vec<Arc<Source>>);

impl Sources {
    pub const MAX_FILE_BYTES: u64 = 64 << 20;

    pub fn add(&mut self, path: impl Into<PathBuf>, text: impl Into<String>) -> FileId {
        let text = text.into();
        let line_starts = std::iter::once(0).chain(text.match_indices('\n').map(|(at, _)| at as u32 + 1)).collect();
        self.0.push(Arc::new(Source { path: path.into(), text, line_starts, origins: Origins::default() }));
        FileId(self.0.len() as u32 - 1)
    }

    /// Reads a file as UTF-8. Other bytes, which old comments hold, become U+FFFD.
    pub fn read(&mut self, path: &Path, kind: ErrorKind) -> Result<FileId> {
        use std::io::Read;
        let refuse = |why: String| Diagnostic::new(kind, format!("cannot read {}: {why}", path.display()));
        let mut bytes = Vec::new();
        std::fs::File::open(path)
            .and_then(|file| file.take(Self::MAX_FILE_BYTES + 1).read_to_end(&mut bytes))
            .map_err(|error| refuse(error.to_string()))?;
        if bytes.len() as u64 > Self::MAX_FILE_BYTES {
            return Err(refuse(format!("it is larger than the limit of {} MiB", Self::MAX_FILE_BYTES >> 20)));
        }
        let text = String::from_utf8_lossy(&bytes);
        Ok(self.add(path, text.trim_start_matches('\u{feff}')))
    }

    /// The number that the next text will get.
    pub fn next_file(&self) -> FileId {
        FileId(self.0.len() as u32)
    }

    /// Says that a file holds the translation of a PlusCal algorithm.
    pub fn set_origins(&mut self, file: FileId, origins: Origins) {
        Arc::make_mut(&mut self.0[file.0 as usize]).origins = origins;
    }

    /// The place to show a user: for translated PlusCal the algorithm, and otherwise `span` itself.
    pub fn origin(&self, span: Span) -> Span {
        self.get(span.file).origins.of(span)
    }

    pub fn get(&self, file: FileId) -> &Source {
        &self.0[file.0 as usize]
    }

    pub fn iter(&self) -> impl Iterator<Item = &Source> {
        self.0.iter().map(|source| &**source)
    }

    pub fn text(&self, span: Span) -> &str {
        &self.get(span.file).text[span.range()]
    }

    /// The line and the column of a byte offset, both from 1.
    pub fn position(&self, file: FileId, offset: u32) -> (usize, usize) {
        let source = self.get(file);
        let line = source.line_starts.partition_point(|&start| start <= offset);
        let before = source.text.get(source.line_starts[line - 1] as usize..offset as usize).unwrap_or_default();
        (line, before.chars().count() + 1)
    }
}
