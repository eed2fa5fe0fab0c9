//! What is kept about each job: its log, the log's facts and its annotations.

use std::{
    fs::{self, File},
    io::{self, BufRead, BufReader, Read, Write},
    path::{Path, PathBuf},
    sync::{PoisonError, RwLock},
};

use firstfault_engine::{Rules, log::Facts};
use firstfault_report::LogState;
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;
use xxhash_rust::xxh3::xxh3_64;

use super::{Error, Result, Store, error::IoContext, files};

pub(super) const FOLDER: &str = "logs";

/// Opens a zstd skippable frame of eight bytes. A log ends in one that holds the hash of the rest, so that a
/// fetch can check every log without decoding any, while `zstdcat` still reads them.
const SEAL: [u8; 8] = [0x50, 0x2A, 0x4D, 0x18, 8, 0, 0, 0];

/// One of a job's files.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Part {
    Log,
    Gone,
    Facts,
    Annotations,
}

impl Part {
    const ALL: [Self; 4] = [Self::Log, Self::Gone, Self::Facts, Self::Annotations];

    fn extension(self) -> &'static str {
        match self {
            Self::Log => "log.zst",
            Self::Gone => "gone",
            Self::Facts => "facts.zst",
            Self::Annotations => "notes.json",
        }
    }

    fn of_file(name: &str) -> Option<(u64, Self)> {
        let (job, extension) = name.split_once('.')?;
        Some((job.parse().ok()?, Self::ALL.into_iter().find(|part| part.extension() == extension)?))
    }
}

/// Which files exist, from one listing of the folder.
#[derive(Debug, Default)]
pub(super) struct Index(RwLock<FxHashSet<(u64, Part)>>);

impl Index {
    pub(super) fn read(dir: &Path) -> Result<Self> {
        let index = Self::default();
        index.refresh(dir)?;
        Ok(index)
    }

    pub(super) fn refresh(&self, dir: &Path) -> Result<()> {
        let entries = files::entries(&dir.join(FOLDER))?;
        let parts = entries.iter().filter_map(|entry| Part::of_file(entry.file_name().to_str()?));
        *self.0.write().unwrap_or_else(PoisonError::into_inner) = parts.collect();
        Ok(())
    }

    pub(super) fn files(&self) -> Vec<(u64, Part)> {
        self.0.read().unwrap_or_else(PoisonError::into_inner).iter().copied().collect()
    }

    fn has(&self, job: u64, part: Part) -> bool {
        self.0.read().unwrap_or_else(PoisonError::into_inner).contains(&(job, part))
    }

    fn add(&self, job: u64, part: Part) {
        self.0.write().unwrap_or_else(PoisonError::into_inner).insert((job, part));
    }
}

/// A log's facts, with the fingerprint of the rules and the parser that found them.
#[derive(Serialize, Deserialize)]
struct Cached<F> {
    fingerprint: u64,
    facts: F,
}

impl Store {
    /// Whether a job's log is there to read. Makes no system call.
    pub fn log_state(&self, job: u64) -> LogState {
        [(Part::Log, LogState::Read), (Part::Facts, LogState::Pruned), (Part::Gone, LogState::Unavailable)]
            .into_iter()
            .find(|&(part, _)| self.index.has(job, part))
            .map_or(LogState::NotFetched, |(_, state)| state)
    }

    /// A job's log, decoded.
    pub fn log(&self, job: u64) -> Result<impl BufRead + Send + use<>> {
        if !self.index.has(job, Part::Log) {
            return Err(Error::NoLog(job));
        }
        let path = self.path(job, Part::Log);
        File::open(&path).and_then(zstd::Decoder::new).map(BufReader::new).reading(&path)
    }

    /// What a job's log says. It is parsed once for each set of rules; a pruned log keeps its last facts.
    pub fn facts(&self, job: u64, rules: &Rules) -> Result<Facts> {
        let cached = self.index.has(job, Part::Facts).then(|| self.cached_facts(job));
        match cached {
            Some(cached) if !self.index.has(job, Part::Log) => Ok(cached?.facts),
            Some(Ok(cached)) if cached.fingerprint == rules.fingerprint() => Ok(cached.facts),
            _ => {
                let facts = self.parse(job, rules)?;
                // A read-only store or a full disk makes the next report slower, and no worse.
                let _ = self.save_facts(job, rules, &facts);
                Ok(facts)
            }
        }
    }

    /// The messages of a job's annotations. Makes no system call if none were fetched.
    pub fn annotations(&self, job: u64) -> Vec<String> {
        self.fetched_annotations(job).and_then(Result::ok).unwrap_or_default()
    }

    /// The same, telling annotations that were never fetched from damaged ones.
    pub fn fetched_annotations(&self, job: u64) -> Option<Result<Vec<String>>> {
        let path = || self.path(job, Part::Annotations);
        self.index.has(job, Part::Annotations).then(|| files::read_json(&path()))
    }

    /// Whether a job's log has yet to be fetched, or must be fetched again because it is damaged.
    pub fn lacks_log(&self, job: u64) -> bool {
        match self.log_state(job) {
            LogState::Read => !fs::read(self.path(job, Part::Log)).is_ok_and(|bytes| is_sealed(&bytes)),
            LogState::Pruned => self.cached_facts(job).is_err(),
            LogState::NotFetched => true,
            LogState::Unavailable => false,
        }
    }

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
        Ok(LogWriter { encoder: start().writing(&path)?, store: self, job, path, length: 0 })
    }

    /// Records that GitHub has no log for a job, so that it is not asked again.
    pub fn mark_unavailable(&self, job: u64) -> Result<()> {
        self.write(&self.path(job, Part::Gone), b"")?;
        self.index.add(job, Part::Gone);
        Ok(())
    }

    /// Keeps the messages of a job's annotations.
    pub fn save_annotations(&self, job: u64, messages: &[String]) -> Result<()> {
        self.write_json(&self.path(job, Part::Annotations), &messages)?;
        self.index.add(job, Part::Annotations);
        Ok(())
    }

    /// Keeps facts as those that `rules` find in a job's log.
    pub fn save_facts(&self, job: u64, rules: &Rules, facts: &Facts) -> Result<()> {
        let path = self.path(job, Part::Facts);
        let bytes = rmp_serde::to_vec_named(&Cached { fingerprint: rules.fingerprint(), facts });
        self.write_compressed(&path, &bytes.map_err(io::Error::other).writing(&path)?)?;
        self.index.add(job, Part::Facts);
        Ok(())
    }

    /// Makes sure that a log's facts are up to date and on the disk, so that the log can go.
    pub(super) fn secure_facts(&self, job: u64, rules: &Rules) -> Result<()> {
        if !self.cached_facts(job).is_ok_and(|cached| cached.fingerprint == rules.fingerprint()) {
            self.save_facts(job, rules, &self.parse(job, rules)?)?;
        }
        let path = self.path(job, Part::Facts);
        File::options().append(true).open(&path).and_then(|file| file.sync_all()).writing(&path)
    }

    fn parse(&self, job: u64, rules: &Rules) -> Result<Facts> {
        firstfault_engine::log::read(self.log(job)?, rules).reading(&self.path(job, Part::Log))
    }

    fn cached_facts(&self, job: u64) -> Result<Cached<Facts>> {
        let path = self.path(job, Part::Facts);
        let decode = |bytes: Vec<u8>| rmp_serde::from_slice(&bytes).map_err(io::Error::other);
        files::read_compressed(&path).and_then(decode).reading(&path)
    }

    pub(super) fn path(&self, job: u64, part: Part) -> PathBuf {
        self.dir.join(FOLDER).join(format!("{job}.{}", part.extension()))
    }
}

/// A log on its way into the store. Dropping it unfinished leaves nothing behind.
pub struct LogWriter<'a> {
    store: &'a Store,
    job: u64,
    path: PathBuf,
    encoder: zstd::Encoder<'static, NamedTempFile>,
    length: u64,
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

    /// Seals the log and puts it in its place.
    pub fn finish(self) -> Result<()> {
        let seal = |mut draft: NamedTempFile| {
            let mut compressed = Vec::new();
            draft.reopen()?.read_to_end(&mut compressed)?;
            draft.write_all([SEAL, xxh3_64(&compressed).to_le_bytes()].as_flattened())?;
            Ok(draft)
        };
        files::place(self.encoder.finish().and_then(seal).writing(&self.path)?, &self.path)?;
        self.store.index.add(self.job, Part::Log);
        Ok(())
    }
}

fn is_sealed(file: &[u8]) -> bool {
    file.split_last_chunk::<16>()
        .is_some_and(|(body, seal)| seal == [SEAL, xxh3_64(body).to_le_bytes()].as_flattened())
}
