//! Checkpoints: when to write one, where it goes, and which one to resume from. `docs/checkpoint-format.md` gives the format.
//!
//! Work is never lost here. Each model has a file of its own, which is replaced in one step, and only by a checkpoint
//! that is further on. A file that does not start as a checkpoint does is never written or removed.

mod contents;
mod frames;
mod states;

use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::chooser::Chooser;
use super::cluster::Network;
use super::search::Search;
use super::{Checkpoints, ModelId, Options};
use crate::circuit::Shape;
use crate::diagnostic::{Diagnostic, ErrorKind, Result};
use contents::Header;
use frames::{FrameReader, MAGIC, cannot_write, refusal};

const SUFFIX: &str = "checkpoint";
const DEFAULT_PERIOD: Duration = Duration::from_secs(300);
/// By default the search runs this many times as long as the last checkpoint took, before the next.
const WORK_TO_SAVING: u32 = 20;

/// A checkpoint whose header has been read.
pub struct Saved {
    header: Header,
    reader: FrameReader,
}

pub struct Keeper {
    settings: Checkpoints,
    model: ModelId,
    path: PathBuf,
    /// Where a checkpoint is written before it takes the place of the last.
    partial: PathBuf,
    since: Instant,
    period: Duration,
    /// This run has written the file or resumed from it.
    owns_file: bool,
}

/// Everyone's `value`: on one machine, just this one.
fn gather<T: serde::Serialize + serde::de::DeserializeOwned>(
    network: Option<&mut Network>,
    value: T,
) -> Result<Vec<T>> {
    match network {
        Some(network) => network.gather(&value),
        None => Ok(vec![value]),
    }
}

/// Is this a plain file that holds a checkpoint, or the start of one?
fn is_ours(path: &Path) -> bool {
    let mut start = Vec::new();
    fs::symlink_metadata(path).is_ok_and(|metadata| metadata.is_file())
        && File::open(path).and_then(|file| file.take(MAGIC.len() as u64).read_to_end(&mut start)).is_ok()
        && MAGIC.starts_with(&start)
}

fn not_saved(why: String) -> crate::diagnostic::Error {
    Diagnostic::new(ErrorKind::Incomplete, why)
}

impl Saved {
    fn open(path: &Path) -> Result<Saved> {
        let mut reader = FrameReader::open(path)?;
        Ok(Saved { header: Header::read(&mut reader)?, reader })
    }

    pub fn uses_symmetry(&self) -> bool {
        self.header.symmetry
    }

    /// Puts a new search where the saved one stood.
    pub fn restore<'a>(self, search: &mut Search<'a>, chooser: &mut Chooser<'a>) -> Result<()> {
        contents::restore(self.header, self.reader, search, chooser)
    }
}

impl Keeper {
    pub fn new(options: &Options) -> Option<Keeper> {
        let settings = options.checkpoints.as_ref()?;
        let part = options.hosts.as_ref().map(|hosts| format!(".{}-of-{}", hosts.process, hosts.addresses.len()));
        let name = format!("{}.{}{}.{SUFFIX}", settings.name, options.model_id.short(), part.unwrap_or_default());
        Some(Keeper {
            settings: settings.clone(),
            model: options.model_id.clone(),
            path: settings.folder.join(&name),
            partial: settings.folder.join(name + ".partial"),
            since: Instant::now(),
            period: settings.period.unwrap_or(DEFAULT_PERIOD),
            owns_file: false,
        })
    }

    /// The checkpoint to go on from, if that is wanted and there is one.
    pub fn find(&mut self, network: Option<&mut Network>) -> Result<Option<Saved>> {
        if !self.settings.resume {
            return Ok(None);
        }
        let saved = self.path.exists().then(|| Saved::open(&self.path)).transpose()?;
        let stamps = gather(network, saved.as_ref().map(|saved| saved.header.stamp()))?;
        let Some(latest) = stamps.iter().flatten().max() else { return self.explain_absence().map(|()| None) };
        // A crash can come between the processes' renames, which start only once every partial file is whole.
        let saved = match saved.filter(|saved| saved.header.stamp() == *latest) {
            Some(saved) => saved,
            None => {
                let behind = || refusal(&self.path, "is missing, or older than that of another process");
                let saved =
                    Saved::open(&self.partial).ok().filter(|it| it.header.stamp() == *latest).ok_or_else(behind)?;
                self.check_replaceable(&saved.header)?;
                self.commit().map_err(cannot_write)?;
                saved
            }
        };
        if let Some(what) = self.model.difference(&saved.header.model) {
            return Err(saved.reader.refusal(&format!("is of another model: {what}")));
        }
        self.owns_file = true;
        Ok(Some(saved))
    }

    /// Starting afresh is right if the run died before its first checkpoint, but not if the model has changed.
    fn explain_absence(&self) -> Result<()> {
        let start = format!("{}.", self.settings.name);
        let others = fs::read_dir(&self.settings.folder).into_iter().flatten().flatten().filter(|entry| {
            entry.file_name().to_str().is_some_and(|name| name.starts_with(&start) && name.ends_with(SUFFIX))
        });
        let Some(newest) = others.max_by_key(|entry| entry.metadata().and_then(|it| it.modified()).ok()) else {
            let folder = self.settings.folder.display();
            (self.settings.notify)(&format!("There is no checkpoint in {folder}, so the search starts afresh."));
            return Ok(());
        };
        let Saved { header, reader } = Saved::open(&newest.path())?;
        Err(match self.model.difference(&header.model) {
            Some(what) => reader
                .refusal(&format!("is of another model: {what}"))
                .help("undo the change, or leave out --resume to start again"),
            None => reader
                .refusal(&format!("is that of process {} of {}", header.process, header.processes))
                .help(format!("this run would resume from {}", self.path.display())),
        })
    }

    pub fn is_due(&self) -> bool {
        self.settings.save && self.since.elapsed() >= self.period
    }

    /// Saves a search that has settled. Failing to is reported, and is no reason to stop the search.
    pub fn save(&mut self, search: &mut Search, shapes: Option<&[Shape]>) -> Result<()> {
        let start = Instant::now();
        let wishes = gather(search.network(), (self.settings.save, rand::random::<u32>()))?;
        if !wishes.iter().all(|wish| wish.0) {
            self.since = start;
            return Ok(());
        }
        let written = Header::of(search, wishes[0].1).and_then(|header| self.write_partial(search, shapes, &header));
        search.network().into_iter().for_each(|network| network.is_saving = true);
        let failures = gather(search.network(), written.as_ref().err().map(|error| error.message.clone()))?;
        search.network().into_iter().for_each(|network| network.is_saving = false);
        let failure = match failures.into_iter().flatten().next() {
            None => self.commit().err().map(|error| error.to_string()),
            failure => failure.inspect(|_| _ = written.as_ref().map(|_| fs::remove_file(&self.partial))),
        };
        match failure {
            None => self.owns_file = true,
            Some(why) => (self.settings.notify)(&format!("No checkpoint was saved to {}: {why}.", self.path.display())),
        }
        self.since = Instant::now();
        self.period = self.settings.period.unwrap_or(DEFAULT_PERIOD.max(WORK_TO_SAVING * start.elapsed()));
        Ok(())
    }

    fn check_replaceable(&self, header: &Header) -> Result<()> {
        if fs::symlink_metadata(&self.path).is_ok() && !is_ours(&self.path) {
            return Err(not_saved("a file that endive did not write is there".into()));
        }
        match Saved::open(&self.path) {
            Ok(there) if there.header.stamp().0 > header.stamp().0 => {
                Err(not_saved("the one there is further on, and --resume goes on from it".into()))
            }
            Err(error) if error.kind == ErrorKind::Unsupported => Err(error),
            _ => Ok(()),
        }
    }

    /// Returns the file, whose lock keeps other runs of the model away from it.
    fn lock_partial(&self) -> Result<File> {
        if fs::symlink_metadata(&self.partial).is_ok() && !is_ours(&self.partial) {
            return Err(not_saved(format!("endive did not write {}", self.partial.display())));
        }
        let mut options = File::options();
        let file = options.write(true).create(true).custom_flags(libc::O_NOFOLLOW).open(&self.partial);
        let file = file.map_err(cannot_write)?;
        // The other run may also have renamed the file since it was opened.
        let inode =
            |metadata: io::Result<fs::Metadata>| metadata.ok().map(|it| std::os::unix::fs::MetadataExt::ino(&it));
        if matches!(file.try_lock(), Err(fs::TryLockError::WouldBlock))
            || inode(file.metadata()) != inode(fs::metadata(&self.partial))
        {
            return Err(not_saved("another run of this model is saving one".into()));
        }
        Ok(file)
    }

    fn write_partial(&self, search: &mut Search, shapes: Option<&[Shape]>, header: &Header) -> Result<File> {
        let file = self.lock_partial()?;
        let written = (self.check_replaceable(header))
            .and_then(|()| file.set_len(0).map_err(cannot_write))
            .and_then(|()| contents::save(header, &file, search, shapes));
        written.inspect_err(|_| _ = fs::remove_file(&self.partial)).map(|()| file)
    }

    fn commit(&self) -> io::Result<()> {
        fs::rename(&self.partial, &self.path)?;
        File::open(&self.settings.folder)?.sync_all()
    }

    /// Ends the run. Returns the checkpoint to resume from, or removes it if the run has its answer.
    pub fn finish(self, has_answer: bool) -> Option<PathBuf> {
        if has_answer && self.settings.save && (self.owns_file || self.settings.resume) {
            if let Ok(_lock) = self.lock_partial() {
                _ = fs::remove_file(&self.partial);
            }
            if self.owns_file && is_ours(&self.path) {
                _ = fs::remove_file(&self.path);
            }
        }
        (self.owns_file && !has_answer).then_some(self.path)
    }
}
