//! Finished attempts, a file each.

use std::{
    io,
    path::{Path, PathBuf},
};

use firstfault_report::plural;
use jiff::Timestamp;
use rayon::{iter::Either, prelude::*};

use super::{Attempt, Error, Ledger, Result, Store, error::IoContext, files};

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
    /// Loads the attempts. With `since`, only the jobs that started from then on, and attempts that have one.
    pub fn attempts(&self, since: Option<Timestamp>) -> Result<Loaded> {
        let (mut attempts, unreadable) = self.read_attempts()?;
        let Ledger { gaps, holes, .. } = self.ledger();
        let mut gaps: Vec<_> = gaps.into_iter().map(|gap| gap.text).collect();
        if let Some(first) = unreadable.first() {
            gaps.push(format!("{} could not be read: {first}.", plural(unreadable.len(), "stored attempt")));
        }
        // A hole before the first run is only the edge of the history.
        let start = attempts.first().map_or(Timestamp::MAX, |attempt| attempt.created_at);
        gaps.extend(holes.iter().filter(|hole| Some(hole.end) > since.max(Some(start))).map(|hole| {
            let [from, to] = [hole.start, hole.end].map(|time| time.strftime("%FT%R"));
            format!("No fetch has covered {from} to {to} UTC; fetch with --since {from}.")
        }));
        if let Some(since) = since {
            attempts.retain_mut(|attempt| {
                attempt.jobs.retain(|job| job.started_at >= since);
                !attempt.jobs.is_empty()
            });
        }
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
