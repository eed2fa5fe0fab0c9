//! Bounds a store, by dropping logs and keeping what they said.

use std::{fs, path::Path};

use firstfault_engine::Rules;
use jiff::Timestamp;
use rustc_hash::{FxHashMap, FxHashSet};
use walkdir::WalkDir;

use super::{Error, Ledger, Result, Store, error::IoContext, files, logs::Part};

/// How much to keep.
#[derive(Clone, Copy, Debug)]
pub struct Bounds {
    /// Drop the logs of jobs that started before this.
    pub logs_since: Option<Timestamp>,
    /// Drop the oldest logs until the store has no more bytes than this.
    pub max_bytes: Option<u64>,
    /// Drop everything about runs whose jobs all started before this.
    pub runs_since: Option<Timestamp>,
    /// Only count.
    pub dry_run: bool,
}

/// What a prune did.
#[derive(Clone, Copy, Debug, Default)]
pub struct Pruned {
    /// The logs that it dropped, keeping their facts.
    pub logs: u64,
    /// The runs that it dropped whole.
    pub runs: u64,
    /// The size before.
    pub bytes_before: u64,
    /// The size after.
    pub bytes_after: u64,
}

struct StoredLog<'a> {
    store: &'a Store,
    job: u64,
    started_at: Timestamp,
}

/// Prunes these repositories as one. The caller holds their locks, except for a dry run.
pub fn prune(stores: &[Store], bounds: Bounds, rules: &Rules) -> Result<Pruned> {
    let bytes = stores.iter().map(Store::size).sum();
    let mut pruned = Pruned { bytes_before: bytes, bytes_after: bytes, ..Pruned::default() };
    let mut logs = Vec::new();
    for store in stores {
        logs.extend(store.forget_runs(bounds, &mut pruned)?);
    }
    if pruned.runs > 0 || bounds.max_bytes.is_some_and(|most| pruned.bytes_after > most) {
        for path in stores.iter().flat_map(Store::trials_paths).filter(|path| path.exists()) {
            delete(&path, bounds, &mut pruned)?;
        }
    }
    logs.sort_unstable_by_key(|log| (log.started_at, log.job));

    // On a full disk, the logs whose facts are cached already make room for the facts of the others.
    let mut postponed = Vec::new();
    for log in logs {
        let is_too_large = bounds.max_bytes.is_some_and(|most| pruned.bytes_after > most);
        if !is_too_large && bounds.logs_since.is_none_or(|since| log.started_at >= since) {
            break;
        }
        match log.drop(bounds, rules, &mut pruned) {
            Err(Error::Write { .. }) => postponed.push(log),
            result => result?,
        }
    }
    postponed.iter().try_for_each(|log| log.drop(bounds, rules, &mut pruned))?;
    Ok(pruned)
}

impl StoredLog<'_> {
    fn drop(&self, bounds: Bounds, rules: &Rules, pruned: &mut Pruned) -> Result<()> {
        if !bounds.dry_run {
            let facts = self.store.path(self.job, Part::Facts);
            let before = size(&facts);
            match self.store.secure_facts(self.job, rules) {
                // A damaged log has nothing to say, and without it the next fetch gets a sound one.
                Ok(()) | Err(Error::Damaged { .. }) => {}
                Err(error) => return Err(error),
            }
            pruned.bytes_after = (pruned.bytes_after + size(&facts)).saturating_sub(before);
        }
        for part in [Part::Log, Part::Junit].into_iter().filter(|&part| self.store.index.has(self.job, part))
        {
            delete(&self.store.path(self.job, part), bounds, pruned)?;
        }
        pruned.logs += 1;
        Ok(())
    }
}

impl Store {
    fn size(&self) -> u64 {
        let entries = WalkDir::new(&self.dir).into_iter().flatten();
        entries.filter(|entry| entry.file_type().is_file()).map(|file| size(file.path())).sum()
    }

    /// Drops the runs that are too old to keep at all, and gives the logs of the others.
    fn forget_runs(&self, bounds: Bounds, pruned: &mut Pruned) -> Result<Vec<StoredLog<'_>>> {
        let (attempts, unreadable) = self.read_attempts()?;
        let jobs = || attempts.iter().flat_map(|attempt| &attempt.jobs);
        let starts: FxHashMap<_, _> = jobs().map(|job| (job.id, job.started_at)).collect();
        let is_old = |time| bounds.runs_since.is_some_and(|since| time < since);
        let mut old_runs: Vec<_> = attempts.chunk_by(|a, b| a.run == b.run).collect();
        old_runs.retain(|run| {
            is_old(run[0].created_at) && run.iter().flat_map(|a| &a.jobs).all(|job| is_old(job.started_at))
        });
        if !old_runs.is_empty() && !bounds.dry_run {
            // The sweep vouches for runs that are about to go.
            self.save_ledger(&Ledger { sweep: None, ..self.ledger() })?;
        }
        let mut forgotten = FxHashSet::default();
        for attempt in old_runs.iter().copied().flatten() {
            forgotten.extend(attempt.jobs.iter().map(|job| job.id));
            delete(&self.attempt_path(attempt.run, attempt.attempt), bounds, pruned)?;
        }
        pruned.runs += old_runs.len() as u64;
        // No fetch mends an attempt from before its window, and a run is older than its file.
        for error in &unreadable {
            if let Error::Damaged { path, .. } = error
                && is_old(files::modified(path))
            {
                delete(path, bounds, pruned)?;
            }
        }

        let mut logs = Vec::new();
        for (job, part) in self.index.files() {
            let path = self.path(job, part);
            // A job of a run that was not over when it was fetched is in no attempt.
            let started_at = starts.get(&job).copied().unwrap_or_else(|| files::modified(&path));
            if forgotten.contains(&job) || !starts.contains_key(&job) && is_old(started_at) {
                delete(&path, bounds, pruned)?;
            } else if part == Part::Log {
                logs.push(StoredLog { store: self, job, started_at });
            }
        }
        Ok(logs)
    }
}

fn delete(path: &Path, bounds: Bounds, pruned: &mut Pruned) -> Result<()> {
    let bytes = size(path);
    if !bounds.dry_run {
        fs::remove_file(path).writing(path)?;
    }
    pruned.bytes_after = pruned.bytes_after.saturating_sub(bytes);
    Ok(())
}

fn size(path: &Path) -> u64 {
    fs::metadata(path).map_or(0, |metadata| metadata.len())
}
