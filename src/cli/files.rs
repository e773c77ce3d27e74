//! Writes files, and never over anyone's work.
//!
//! A *generated* file is one that people edit, such as a proof. It ends in a comment with a checksum of the rest, and is
//! replaced or removed only if that still matches. An *export*, such as a page, is known by a signature near its start.

use std::fs::File;
use std::io::{ErrorKind as IoKind, Read, Write};
use std::path::Path;

use crate::diagnostic::{Diagnostic, Error, ErrorKind, Result};
use crate::report::export::SIGNATURE;

pub fn cannot_write(path: &Path, why: impl std::fmt::Display) -> Error {
    Diagnostic::new(ErrorKind::Config, format!("cannot write {}: {why}", path.display()))
}

/// The folder that holds `path`, which is `.` for a bare name.
pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Fails unless `path` is free for an export: new in a folder that exists, empty, or an earlier export.
pub fn claim(path: &Path) -> Result<()> {
    if path.is_dir() {
        return Err(cannot_write(path, "it is a folder"));
    }
    if !path.is_file() {
        return if folder_of(path).is_dir() { Ok(()) } else { Err(cannot_write(path, "its folder does not exist")) };
    }
    let mut start = Vec::new();
    File::open(path)
        .and_then(|file| file.take(100).read_to_end(&mut start))
        .map_err(|error| cannot_write(path, error))?;
    if start.is_empty() || String::from_utf8_lossy(&start).contains(SIGNATURE) {
        return Ok(());
    }
    Err(cannot_write(path, "it exists, and is not a report or an export of endive's")
        .help("choose another name, or remove it"))
}

fn stamp(text: &str) -> String {
    let checksum = xxhash_rust::xxh3::xxh3_64(text.as_bytes());
    format!("\\* Written by endive, which replaces this file unless it has been edited. Checksum {checksum:016x}\n")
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
    let folder = folder_of(path);
    let body = format!("{}\n", text.replace("\r\n", "\n").trim_end_matches('\n'));
    let write = || {
        std::fs::create_dir_all(folder)?;
        let create = |path: &Path| File::create_new(path);
        let mut draft = tempfile::Builder::new().make_in(folder, create)?;
        draft.write_all((body.clone() + &stamp(&body)).as_bytes())?;
        draft.persist(path).map(drop).map_err(|error| error.error)
    };
    write().map_err(|error| cannot_write(path, error))
}

pub fn remove_generated(path: &Path) -> Result<()> {
    if path.is_file() && is_replaceable(path) {
        std::fs::remove_file(path).map_err(|error| cannot_write(path, error))?;
    }
    Ok(())
}
