//! The container of a checkpoint: a magic line, a version, and frames whose checksums form a chain.

use std::fs::File;
use std::io::{self, BufReader, BufWriter, Read, Write};
use std::path::{Path, PathBuf};

use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::diagnostic::{Diagnostic, Error, ErrorKind, Result};

pub const MAGIC: &[u8; 18] = b"endive checkpoint\n";
const VERSION: u32 = 1;
const END: u8 = b'E';

pub mod kind {
    pub const HEADER: u8 = b'H';
    pub const SEEN: u8 = b'S';
    pub const LINKS: u8 = b'L';
    pub const NUMBERS: u8 = b'P';
    pub const GRAPH: u8 = b'G';
    pub const SHAPES: u8 = b'Y';
    /// For the two frontiers.
    pub const STATES: [u8; 2] = [b'F', b'N'];
}

pub struct FrameWriter<'a> {
    out: BufWriter<&'a File>,
    checksum: u64,
}

pub struct FrameReader {
    path: PathBuf,
    input: BufReader<File>,
    /// The bytes not yet read.
    left: u64,
    checksum: u64,
}

fn checksum(before: u64, kind: u8, payload: &[u8]) -> u64 {
    xxh3_64_with_seed(payload, before.wrapping_add(kind.into()))
}

pub fn cannot_write(error: io::Error) -> Error {
    Diagnostic::new(ErrorKind::Incomplete, error.to_string())
}

impl<'a> FrameWriter<'a> {
    pub fn new(mut file: &'a File) -> Result<FrameWriter<'a>> {
        file.write_all(&[&MAGIC[..], &VERSION.to_le_bytes()].concat()).map_err(cannot_write)?;
        Ok(FrameWriter { out: BufWriter::with_capacity(1 << 20, file), checksum: 0 })
    }

    pub fn frame(&mut self, kind: u8, payload: &[u8]) -> Result<()> {
        self.checksum = checksum(self.checksum, kind, payload);
        let parts = [&[kind][..], &(payload.len() as u64).to_le_bytes(), payload, &self.checksum.to_le_bytes()];
        parts.iter().try_for_each(|part| self.out.write_all(part)).map_err(cannot_write)
    }

    /// Returns once all is on the disk.
    pub fn finish(mut self) -> Result<()> {
        self.frame(END, &[])?;
        self.out.flush().and_then(|()| self.out.get_ref().sync_all()).map_err(cannot_write)
    }
}

impl FrameReader {
    pub fn open(path: &Path) -> Result<FrameReader> {
        let failure = |error: io::Error| refusal(path, &format!("cannot be read: {error}"));
        // Opening a pipe would block.
        let metadata = std::fs::metadata(path).map_err(failure)?;
        if !metadata.is_file() {
            return Err(refusal(path, "is not a file"));
        }
        let input = BufReader::with_capacity(1 << 16, File::open(path).map_err(failure)?);
        let mut reader = FrameReader { path: path.into(), input, left: metadata.len(), checksum: 0 };
        if reader.array()? != *MAGIC {
            return Err(reader.damaged("it does not start as a checkpoint does"));
        }
        match u32::from_le_bytes(reader.array()?) {
            VERSION => Ok(reader),
            version => {
                let why = format!("has format version {version}, and this endive reads version {VERSION}");
                Err(Box::new(Diagnostic { kind: ErrorKind::Unsupported, ..*refusal(path, &why) }))
            }
        }
    }

    pub fn bytes_left(&self) -> u64 {
        self.left
    }

    pub fn refusal(&self, why: &str) -> Error {
        refusal(&self.path, why)
    }

    pub fn damaged(&self, how: &str) -> Error {
        self.refusal(&format!("is damaged: {how}")).help("remove it to start again")
    }

    fn bytes(&mut self, count: u64) -> Result<Vec<u8>> {
        self.left = self.left.checked_sub(count).ok_or_else(|| self.damaged("it ends too soon"))?;
        let mut bytes = vec![0; count as usize];
        self.input.read_exact(&mut bytes).map_err(|error| self.refusal(&format!("cannot be read: {error}")))?;
        Ok(bytes)
    }

    fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        Ok(self.bytes(N as u64)?.try_into().unwrap_or([0; N]))
    }

    /// The next frame's kind and payload, or nothing at the end.
    pub fn frame(&mut self) -> Result<Option<(u8, Vec<u8>)>> {
        let ([kind], length) = (self.array()?, u64::from_le_bytes(self.array()?));
        let payload = self.bytes(length)?;
        self.checksum = checksum(self.checksum, kind, &payload);
        if self.array()? != self.checksum.to_le_bytes() {
            return Err(self.damaged("a checksum does not match"));
        }
        if kind == END && self.left > 0 {
            return Err(self.damaged("it goes on past its end"));
        }
        Ok((kind != END).then_some((kind, payload)))
    }
}

pub fn refusal(path: &Path, why: &str) -> Error {
    Diagnostic::new(ErrorKind::Config, format!("the checkpoint {} {why}", path.display()))
}
