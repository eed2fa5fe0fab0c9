//! Finished attempts, a file each.

use std::{
    io,
    path::{Path, PathBuf},
};

use jiff::Timestamp;
use rayon::{iter::Either, prelude::*};

use super::{Attempt, Error, Result, error::IoContext, files, handle::Store};

pub(super) const FOLDER: &str = "runs";
const SUFFIX: &str = ".json.zst";

/// The attempts in a store, and what is known to be missing from them.
#[derive(Debug, Default)]
pub struct Loaded {
    /// Oldest run first, and then by attempt.
    pub attempts: Vec<Attempt>,
    /// What fetches left undone and what could not be read, as sentences for a report's coverage.
    pub gaps: Vec<String>,
}

impl Store {
    /// Loads every attempt, with the gaps that matter to a report on the jobs from `since` on.
    pub fn attempts(&self, since: Option<Timestamp>) -> Result<Loaded> {
        let (attempts, unreadable) = self.read_attempts()?;
        let gaps = self.gaps(&attempts, &unreadable, since);
        Ok(Loaded { attempts, gaps })
    }

    /// Every attempt that can be read, oldest run first, and what is wrong with each of the others.
    pub(crate) fn read_attempts(&self) -> Result<(Vec<Attempt>, Vec<Error>)> {
        let mut paths: Vec<_> = files::entries(&self.dir.join(FOLDER))?.iter().map(|e| e.path()).collect();
        paths.retain(|path| path.to_string_lossy().ends_with(SUFFIX));
        paths.sort_unstable();
        let (mut attempts, unreadable): (Vec<_>, Vec<_>) =
            paths.par_iter().partition_map(|path| read(path).map_or_else(Either::Right, Either::Left));
        attempts.sort_unstable_by_key(|attempt| (attempt.created_at, attempt.run, attempt.attempt));
        Ok((attempts, unreadable))
    }

    /// One attempt, if it is stored and undamaged.
    pub fn attempt(&self, run: u64, attempt: u32) -> Option<Attempt> {
        read(&self.attempt_path(run, attempt)).ok()
    }

    /// Keeps a finished attempt.
    pub fn save_attempt(&self, attempt: &Attempt) -> Result<()> {
        let path = self.attempt_path(attempt.run, attempt.attempt);
        self.write_compressed(&path, &serde_json::to_vec(attempt).map_err(io::Error::from).writing(&path)?)
    }

    pub(super) fn attempt_path(&self, run: u64, attempt: u32) -> PathBuf {
        self.dir.join(FOLDER).join(format!("{run}-{attempt}{SUFFIX}"))
    }
}

fn read(path: &Path) -> Result<Attempt> {
    files::read_compressed(path).and_then(|json| Ok(serde_json::from_slice(&json)?)).reading(path)
}
