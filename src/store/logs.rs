//! What is kept about each job: its log, the log's facts and its annotations.

use std::{
    fs::{self, File},
    io::{self, BufRead, BufReader, Read},
    path::PathBuf,
};

use anyhow::Context;
use firstfault_engine::{Rules, log::Facts};
use firstfault_report::{Job, LogState};
use serde::{Deserialize, Serialize};

use super::{
    Error, Result,
    error::IoContext,
    files,
    handle::Store,
    index::{FOLDER, Part},
    writer::is_sealed,
};

/// What the store has of a job's annotations.
#[derive(Debug, PartialEq, Eq)]
pub enum Annotations {
    /// No fetch has needed them.
    NotAsked,
    /// They were refused to the token, or their file is damaged.
    Owed,
    /// Their messages.
    Held(Vec<String>),
}

/// A log's facts, with the fingerprint of the rules and the parser that found them.
#[derive(Serialize, Deserialize)]
struct Cached<F> {
    fingerprint: u64,
    facts: F,
}

fn pack(rules: &Rules, facts: &Facts) -> io::Result<Vec<u8>> {
    let cached = Cached { fingerprint: rules.fingerprint(), facts };
    files::compress(&rmp_serde::to_vec_named(&cached).map_err(io::Error::other)?)
}

impl Store {
    /// Writes out the text of a job's log.
    pub fn copy_log(&self, job: &Job, text: &mut dyn io::Write) -> anyhow::Result<()> {
        io::copy(&mut self.log(job.id.context("the job has no id")?)?, text)?;
        Ok(())
    }

    /// Whether a job's log is there to read. Makes no system call.
    pub fn log_state(&self, job: u64) -> LogState {
        [(Part::Log, LogState::Read), (Part::Facts, LogState::Pruned), (Part::Gone, LogState::Unavailable)]
            .into_iter()
            .find(|&(part, _)| self.index.has(job, part))
            .map_or(LogState::NotFetched, |(_, state)| state)
    }

    /// A job's log, decoded, and then any JUnit reports that were fetched for it.
    pub fn log(&self, job: u64) -> Result<impl BufRead + Send + use<>> {
        Ok(BufReader::new(self.own_log(job)?.chain(io::Cursor::new(self.junit_text(job)))))
    }

    /// A job's log as GitHub served it.
    pub fn own_log(&self, job: u64) -> Result<impl Read + Send + use<>> {
        if !self.index.has(job, Part::Log) {
            return Err(Error::NoLog(job));
        }
        let path = self.path(job, Part::Log);
        File::open(&path).and_then(zstd::Decoder::new).reading(&path)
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
        match self.annotation_state(job) {
            Annotations::Held(messages) => messages,
            Annotations::NotAsked | Annotations::Owed => Vec::new(),
        }
    }

    /// What the store has of a job's annotations.
    pub fn annotation_state(&self, job: u64) -> Annotations {
        if !self.index.has(job, Part::Annotations) {
            return Annotations::NotAsked;
        }
        let messages = files::read_json(&self.path(job, Part::Annotations)).ok().flatten();
        messages.map_or(Annotations::Owed, Annotations::Held)
    }

    /// Whether a job's log has yet to be fetched, or must be fetched again because it is damaged or in doubt.
    pub fn lacks_log(&self, job: u64) -> bool {
        match self.log_state(job) {
            LogState::Read => self.doubts_log(job) || !self.has_sound_log(job),
            LogState::Pruned => self.cached_facts(job).is_err(),
            LogState::NotFetched => true,
            LogState::Unavailable => self.doubts_log(job),
        }
    }

    pub(super) fn has_sound_log(&self, job: u64) -> bool {
        fs::read(self.path(job, Part::Log)).is_ok_and(|bytes| is_sealed(&bytes))
    }

    /// Records that GitHub has no log for a job, so that it is not asked again unless that is in doubt.
    ///
    /// For a job that [lacks](Self::lacks_log) one. Its damaged files go, as nothing can mend them now.
    pub fn mark_unavailable(&self, job: u64) -> Result<()> {
        self.discard(job, Part::Log)?;
        if let Err(Error::Damaged { .. }) = self.cached_facts(job) {
            self.discard(job, Part::Facts)?;
        }
        self.mark(job, Part::Gone)
    }

    /// Writes a file that says all by being there.
    pub(super) fn mark(&self, job: u64, part: Part) -> Result<()> {
        self.write(&self.path(job, part), b"")?;
        self.index.add(job, part);
        Ok(())
    }

    pub(super) fn discard(&self, job: u64, part: Part) -> Result<()> {
        let path = self.path(job, part);
        if self.index.remove(job, part) { fs::remove_file(&path).writing(&path) } else { Ok(()) }
    }

    /// Keeps the messages of a job's annotations, or with `None` that they were refused.
    pub fn save_annotations(&self, job: u64, messages: Option<&[String]>) -> Result<()> {
        self.write_json(&self.path(job, Part::Annotations), &messages)?;
        self.index.add(job, Part::Annotations);
        Ok(())
    }

    /// Keeps facts as those that `rules` find in a job's log.
    pub fn save_facts(&self, job: u64, rules: &Rules, facts: &Facts) -> Result<()> {
        let path = self.path(job, Part::Facts);
        self.write(&path, &pack(rules, facts).writing(&path)?)?;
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

    /// What the file of a log's facts would hold.
    pub(super) fn packed_facts(&self, job: u64, rules: &Rules) -> Result<Vec<u8>> {
        pack(rules, &self.parse(job, rules)?).writing(&self.path(job, Part::Facts))
    }

    fn parse(&self, job: u64, rules: &Rules) -> Result<Facts> {
        let facts = firstfault_engine::log::read(self.own_log(job)?, rules);
        let mut facts = facts.reading(&self.path(job, Part::Log))?;
        self.supplement(job, &mut facts, rules);
        Ok(facts)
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
