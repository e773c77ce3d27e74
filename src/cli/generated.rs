//! Writes the files that endive makes, and never over anyone's work.
//!
//! Each ends in a comment with a checksum of the rest. A file is replaced or removed only if that still matches, so
//! one that endive did not write, or that was edited since, stays as it is.

use std::io::{ErrorKind as IoKind, Write};
use std::path::Path;

use crate::diagnostic::{Diagnostic, Error, ErrorKind, Result};

fn stamp(text: &str) -> String {
    let checksum = xxhash_rust::xxh3::xxh3_64(text.as_bytes());
    format!("\\* Written by endive, which replaces this file unless it has been edited. Checksum {checksum:016x}\n")
}

fn failure(path: &Path, error: std::io::Error) -> Error {
    Diagnostic::new(ErrorKind::Config, format!("cannot write {}: {error}", path.display()))
}

/// Is there nothing at `path` but, at most, what endive wrote?
pub fn is_replaceable(path: &Path) -> bool {
    match path.symlink_metadata() {
        Ok(found) if found.is_file() => std::fs::read_to_string(path).is_ok_and(|text| {
            // Version control may have changed the line ends.
            let text = text.replace("\r\n", "\n");
            let body = &text[..text.trim_end_matches('\n').rfind('\n').map_or(0, |at| at + 1)];
            text[body.len()..] == stamp(body)
        }),
        Ok(_) => false,
        Err(error) => error.kind() == IoKind::NotFound,
    }
}

/// To be asked before any long work whose result goes to `path`.
pub fn check_replaceable(path: &Path) -> Result<()> {
    if is_replaceable(path) {
        return Ok(());
    }
    let message = format!("{} was not written by endive, or was edited since", path.display());
    Err(Diagnostic::new(ErrorKind::Config, message).help("move it away, or choose another folder with --out"))
}

/// The file appears whole or not at all.
pub fn write_generated(path: &Path, text: &str) -> Result<()> {
    check_replaceable(path)?;
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let body = format!("{}\n", text.replace("\r\n", "\n").trim_end_matches('\n'));
    let write = || {
        std::fs::create_dir_all(folder)?;
        let create = |path: &Path| std::fs::File::create_new(path);
        let mut draft = tempfile::Builder::new().make_in(folder, create)?;
        draft.write_all((body.clone() + &stamp(&body)).as_bytes())?;
        draft.persist(path).map(drop).map_err(|error| error.error)
    };
    write().map_err(|error| failure(path, error))
}

pub fn remove_generated(path: &Path) -> Result<()> {
    if path.is_file() && is_replaceable(path) {
        std::fs::remove_file(path).map_err(|error| failure(path, error))?;
    }
    Ok(())
}
