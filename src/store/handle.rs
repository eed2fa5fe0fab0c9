//! One repository's part of the store, and how it writes files. The other modules each add what they keep.

use std::{
    fs::{self, File},
    io::{self, Write},
    path::{Path, PathBuf},
};

use jiff::{SignedDuration, Timestamp};
use serde::Serialize;
use tempfile::NamedTempFile;

use super::{
    Result,
    error::IoContext,
    files::{compress, entries, modified, place},
    index::Index,
    records::Origin,
};

const DRAFTS: &str = "tmp";

/// A younger draft may belong to a reader, which holds no lock while it caches facts.
const ABANDONED_AFTER: SignedDuration = SignedDuration::from_hours(1);

/// One repository's part of the store. It can be shared between threads.
#[derive(Debug)]
pub struct Store {
    pub(super) dir: PathBuf,
    pub(super) origin: Origin,
    pub(super) index: Index,
}

impl Store {
    /// A file that is deleted unless it is [`place`]d.
    pub(super) fn draft(&self) -> io::Result<NamedTempFile> {
        let folder = self.dir.join(DRAFTS);
        fs::create_dir_all(&folder)?;
        // tempfile's own constructor would ignore the umask, and hide a shared store from its other users.
        tempfile::Builder::new().make_in(folder, |path| File::create_new(path))
    }

    pub(super) fn write(&self, path: &Path, bytes: &[u8]) -> Result<()> {
        let mut draft = self.draft().writing(path)?;
        draft.as_file_mut().write_all(bytes).writing(path)?;
        place(draft, path)
    }

    pub(super) fn write_json(&self, path: &Path, value: &impl Serialize) -> Result<()> {
        self.write(path, &serde_json::to_vec_pretty(value).map_err(io::Error::from).writing(path)?)
    }

    pub(super) fn write_compressed(&self, path: &Path, bytes: &[u8]) -> Result<()> {
        self.write(path, &compress(bytes).writing(path)?)
    }

    /// For a file that nothing could make again.
    pub(super) fn write_synced(&self, path: &Path, bytes: &[u8]) -> Result<()> {
        let mut draft = self.draft().writing(path)?;
        draft.as_file_mut().write_all(bytes).and_then(|()| draft.as_file().sync_all()).writing(path)?;
        place(draft, path)
    }

    /// Deletes the drafts that killed processes left behind.
    pub(super) fn sweep_abandoned_files(&self) {
        for entry in entries(&self.dir.join(DRAFTS)).unwrap_or_default() {
            if modified(&entry.path()) < Timestamp::now() - ABANDONED_AFTER {
                // One that cannot be deleted only wastes space.
                let _ = fs::remove_file(entry.path());
            }
        }
    }
}
