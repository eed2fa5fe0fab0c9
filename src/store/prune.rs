//! Bounds a store, by dropping logs and keeping what they said.

use std::{fs, path::Path};

use firstfault_engine::Rules;
use jiff::Timestamp;
use rustc_hash::{FxHashMap, FxHashSet};
use walkdir::WalkDir;

use super::{Error, FetchState, Result, error::IoContext, files, handle::Store, index::Part};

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

    let is_due = |log: &StoredLog, pruned: &Pruned| {
        bounds.max_bytes.is_some_and(|most| pruned.bytes_after > most)
            || bounds.logs_since.is_some_and(|since| log.started_at < since)
    };
    // On a full disk, the logs whose facts are cached already make room for the facts of the others. If there
    // are none, a log makes room for its own.
    for round in [Round::First, Round::MakingRoom, Round::Last] {
        let mut postponed = Vec::new();
        for log in logs {
            if !is_due(&log, &pruned) {
                break;
            }
            match log.drop(bounds, rules, &mut pruned) {
                Err(error) if error.is_full_disk() && round != Round::Last => {
                    if round == Round::First || !log.trade_for_facts(rules, &mut pruned)? {
                        postponed.push(log);
                    }
                }
                result => result?,
            }
        }
        logs = postponed;
    }
    Ok(pruned)
}

#[derive(Clone, Copy, PartialEq)]
enum Round {
    First,
    MakingRoom,
    Last,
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

    /// Drops the log first, if its facts fit in the room that this makes, and says whether it did.
    fn trade_for_facts(&self, rules: &Rules, pruned: &mut Pruned) -> Result<bool> {
        let [log, facts, junit] =
            [Part::Log, Part::Facts, Part::Junit].map(|it| self.store.path(self.job, it));
        let before = size(&log) + size(&facts) + size(&junit);
        let packed = self.store.packed_facts(self.job, rules)?;
        if !trade(&log, &facts, &packed, |path, bytes| self.store.write_synced(path, bytes))? {
            return Ok(false);
        }
        self.store.discard(self.job, Part::Junit)?;
        pruned.bytes_after = (pruned.bytes_after + size(&facts)).saturating_sub(before);
        pruned.logs += 1;
        Ok(true)
    }
}

/// Writes a file in the room of one that is no smaller, which waits in memory and is put back if that fails.
fn trade(old: &Path, new: &Path, bytes: &[u8], write: impl Fn(&Path, &[u8]) -> Result<()>) -> Result<bool> {
    let held = fs::read(old).reading(old)?;
    if bytes.len() > held.len() {
        return Ok(false);
    }
    fs::remove_file(old).writing(old)?;
    match write(new, bytes) {
        Ok(()) => Ok(true),
        Err(_) => fs::write(old, &held).writing(old).map(|()| false),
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
        let old_attempts = || old_runs.iter().copied().flatten();
        let forgotten: FxHashSet<_> = old_attempts().flat_map(|it| &it.jobs).map(|job| job.id).collect();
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

        if !old_runs.is_empty() && !bounds.dry_run {
            // The sweep vouches for runs that are about to go. Their logs have made room for this.
            self.save_fetch_state(&FetchState { sweep: None, ..self.fetch_state() })?;
        }
        for attempt in old_attempts() {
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

#[cfg(test)]
mod tests {
    use std::io;

    use super::*;

    /// Trades a log of 100 bytes for facts of this size, on a disk of this size. Gives the files' sizes.
    fn traded(facts_bytes: usize, disk_bytes: u64) -> [u64; 2] {
        let folder = tempfile::tempdir().unwrap();
        let [log, facts] = ["log", "facts"].map(|name| folder.path().join(name));
        fs::write(&log, [0; 100]).unwrap();
        let write = |path: &Path, bytes: &[u8]| {
            let fits = size(&log) + bytes.len() as u64 <= disk_bytes;
            if fits { fs::write(path, bytes) } else { Err(io::ErrorKind::StorageFull.into()) }.writing(path)
        };
        assert_eq!(trade(&log, &facts, &vec![0; facts_bytes], write).unwrap(), facts.exists());
        [size(&log), size(&facts)]
    }

    #[test]
    fn on_a_full_disk_a_log_makes_room_for_its_facts_or_stays() {
        assert_eq!(traded(40, 100), [0, 40]);
        assert_eq!(traded(140, 100), [100, 0]);
        assert_eq!(traded(40, 0), [100, 0]);
    }
}
