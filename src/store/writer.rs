//! Writes a log, and seals it so that damage shows.

use std::{
    io::{Read, Write},
    path::PathBuf,
};

use tempfile::NamedTempFile;
use xxhash_rust::xxh3::xxh3_64;

use super::{Result, error::IoContext, files, handle::Store, index::Part};

/// Opens a zstd skippable frame of eight bytes. A log ends in one that holds the hash of the rest, so that a
/// fetch can check every log without decoding any, while `zstdcat` still reads them.
const SEAL: [u8; 8] = [0x50, 0x2A, 0x4D, 0x18, 8, 0, 0, 0];

impl Store {
    /// Keeps a log of UTF-8 text.
    pub fn save_log(&self, job: u64, text: &[u8]) -> Result<()> {
        let mut writer = self.log_writer(job)?;
        writer.append(text)?;
        writer.finish()
    }

    /// Starts to keep a log that arrives in pieces.
    pub fn log_writer(&self, job: u64) -> Result<LogWriter<'_>> {
        let path = self.path(job, Part::Log);
        let start = || {
            let mut encoder = zstd::Encoder::new(self.draft()?, zstd::DEFAULT_COMPRESSION_LEVEL)?;
            encoder.include_checksum(true)?;
            Ok(encoder)
        };
        Ok(LogWriter {
            encoder: start().writing(&path)?,
            store: self,
            job,
            path,
            length: 0,
            is_clipped: false,
        })
    }
}

/// A log on its way into the store. Dropping it unfinished leaves nothing behind.
pub struct LogWriter<'a> {
    store: &'a Store,
    job: u64,
    path: PathBuf,
    encoder: zstd::Encoder<'static, NamedTempFile>,
    length: u64,
    is_clipped: bool,
}

impl LogWriter<'_> {
    /// Adds to the log.
    pub fn append(&mut self, text: &[u8]) -> Result<()> {
        self.length += text.len() as u64;
        self.encoder.write_all(text).writing(&self.path)
    }

    /// How many bytes of text it has been given.
    pub fn length(&self) -> u64 {
        self.length
    }

    /// Notes that part of the log is left out, which reports then say.
    pub fn mark_clipped(&mut self) {
        self.is_clipped = true;
    }

    /// Seals the log and puts it in its place.
    pub fn finish(self) -> Result<()> {
        if self.is_clipped {
            self.store.mark(self.job, Part::Clipped)?;
        } else {
            self.store.discard(self.job, Part::Clipped)?;
        }
        let seal = |mut draft: NamedTempFile| {
            let mut compressed = Vec::new();
            draft.reopen()?.read_to_end(&mut compressed)?;
            draft.write_all([SEAL, xxh3_64(&compressed).to_le_bytes()].as_flattened())?;
            Ok(draft)
        };
        files::place(self.encoder.finish().and_then(seal).writing(&self.path)?, &self.path)?;
        self.store.index.add(self.job, Part::Log);
        self.store.discard(self.job, Part::Gone)
    }
}

pub(super) fn is_sealed(file: &[u8]) -> bool {
    file.split_last_chunk::<16>()
        .is_some_and(|(body, seal)| seal == [SEAL, xxh3_64(body).to_le_bytes()].as_flattened())
}
