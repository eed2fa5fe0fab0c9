//! Files that appear whole or not at all.

use std::{
    fs::{self, DirEntry},
    io,
    path::Path,
};

use jiff::Timestamp;
use serde::de::DeserializeOwned;
use tempfile::NamedTempFile;

use super::{Result, error::IoContext};

pub(super) fn compress(bytes: &[u8]) -> io::Result<Vec<u8>> {
    let mut compressor = zstd::bulk::Compressor::new(zstd::DEFAULT_COMPRESSION_LEVEL)?;
    compressor.include_checksum(true)?;
    compressor.compress(bytes)
}

pub(super) fn place(mut draft: NamedTempFile, path: &Path) -> Result<()> {
    // Unlike `persist`, a rename also replaces a file that a reader has open on Windows.
    fs::rename(draft.path(), path).writing(path)?;
    draft.disable_cleanup(true);
    Ok(())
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
