//! Scratch files. They have no name, so the system removes them however the process ends.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::diagnostic::{Diagnostic, Error, ErrorKind, Result};

/// Folders for scratch files: the first that can be written is used. With none, it is the system's.
#[derive(Clone, Debug, Default)]
pub struct Scratch {
    folders: Vec<PathBuf>,
    written: Arc<AtomicU64>,
}

/// A file that only grows. Any number of threads may append and read at once.
pub struct ScratchFile {
    file: File,
    len: AtomicU64,
    folder: PathBuf,
    written: Arc<AtomicU64>,
}

fn failure(folder: &Path, error: io::Error) -> Error {
    let folder = folder.display();
    let message = match error.kind() {
        io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => format!("the disk that holds {folder} is full"),
        _ => format!("cannot use a scratch file in {folder}: {error}"),
    };
    Diagnostic::new(ErrorKind::Incomplete, message).help("name another folder with --scratch, or raise --memory")
}

impl Scratch {
    pub fn new(folders: Vec<PathBuf>) -> Scratch {
        Scratch { folders, ..Scratch::default() }
    }

    /// By all of its files.
    pub fn bytes_written(&self) -> u64 {
        self.written.load(Relaxed)
    }

    pub fn file(&self) -> Result<ScratchFile> {
        let create = |folder: &PathBuf| {
            let file = tempfile::tempfile_in(folder).map_err(|error| failure(folder, error))?;
            Ok(ScratchFile { file, len: AtomicU64::new(0), folder: folder.clone(), written: self.written.clone() })
        };
        let Some((last, preferred)) = self.folders.split_last() else { return create(&std::env::temp_dir()) };
        preferred.iter().find_map(|folder| create(folder).ok()).map_or_else(|| create(last), Ok)
    }

    /// The file in `slot`, which is created on first use.
    pub fn file_in<'a>(&self, slot: &'a mut Option<ScratchFile>) -> Result<&'a ScratchFile> {
        let file = slot.take().map_or_else(|| self.file(), Ok)?;
        Ok(slot.insert(file))
    }
}

impl ScratchFile {
    /// Returns where the bytes start.
    pub fn append(&self, bytes: &[u8]) -> Result<u64> {
        let offset = self.len.fetch_add(bytes.len() as u64, Relaxed);
        self.written.fetch_add(bytes.len() as u64, Relaxed);
        self.file.write_all_at(bytes, offset).map_err(|error| failure(&self.folder, error))?;
        Ok(offset)
    }

    /// All that has been written.
    pub fn map(&self) -> Result<memmap2::Mmap> {
        // SAFETY: nothing else can name the file, and written bytes never change.
        unsafe { memmap2::Mmap::map(&self.file) }.map_err(|error| failure(&self.folder, error))
    }

    pub fn read(&self, offset: u64, bytes: &mut [u8]) -> Result<()> {
        self.file.read_exact_at(bytes, offset).map_err(|error| failure(&self.folder, error))
    }
}
