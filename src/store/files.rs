//! Files that appear whole or not at all.

use std::{
    fs::{self, DirEntry, File},
    io::{self, Write},
    path::Path,
};

use jiff::{SignedDuration, Timestamp};
use serde::{Serialize, de::DeserializeOwned};
use tempfile::NamedTempFile;

use super::{Result, Store, error::IoContext};

const DRAFTS: &str = "tmp";

/// A younger draft may belong to a reader, which holds no lock while it caches facts.
const ABANDONED_AFTER: SignedDuration = SignedDuration::from_hours(1);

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

pub(super) fn compress(bytes: &[u8]) -> io::Result<Vec<u8>> {
    let mut compressor = zstd::bulk::Compressor::new(zstd::DEFAULT_COMPRESSION_LEVEL)?;
    compressor.include_checksum(true)?;
    compressor.compress(bytes)
}

pub(super) fn place(draft: NamedTempFile, path: &Path) -> Result<()> {
    draft.persist(path).map(drop).map_err(|failure| failure.error).writing(path)
}

pub(super) fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    fs::read(path).and_then(|bytes| Ok(serde_json::from_slice(&bytes)?)).reading(path)
}

pub(super) fn read_compressed(path: &Path) -> io::Result<Vec<u8>> {
    let packed = fs::read(path)?;
    // With the size known, zstd writes straight into the result.
    let Ok(Some(size)) = zstd::zstd_safe::get_frame_content_size(&packed) else {
        return zstd::decode_all(packed.as_slice());
    };
    let mut bytes = Vec::new();
    bytes.try_reserve_exact(usize::try_from(size).unwrap_or(usize::MAX))?;
    zstd::bulk::Decompressor::new()?.decompress_to_buffer(&packed, &mut bytes)?;
    Ok(bytes)
}

/// When a file was last written, or now if that cannot be told.
pub(super) fn modified(path: &Path) -> Timestamp {
    let time = fs::metadata(path).and_then(|metadata| metadata.modified()).ok();
    time.and_then(|time| time.try_into().ok()).unwrap_or_else(Timestamp::now)
}

/// What a folder holds. One that does not exist holds nothing: archives and git drop empty folders.
pub(super) fn entries(folder: &Path) -> Result<Vec<DirEntry>> {
    match fs::read_dir(folder) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
        listing => listing.and_then(Iterator::collect).reading(folder),
    }
}
