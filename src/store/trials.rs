//! The record of trials. It is made from the logs' facts, so it can be deleted at any time.

use std::{fs, hash::BuildHasher, path::PathBuf};

use rustc_hash::FxBuildHasher;

use super::{Result, Store, files, logs::Part};

/// The number is that of its layout.
const FILE: &str = "trials-1.zst";

impl Store {
    /// The record as it was last saved, unless it is damaged.
    pub(crate) fn trials(&self) -> Option<Vec<u8>> {
        files::read_compressed(&self.trials_path()).ok()
    }

    pub(crate) fn save_trials(&self, bytes: &[u8]) -> Result<()> {
        self.write_compressed(&self.trials_path(), bytes)
    }

    /// A hash of the size and the time of a job's facts.
    pub(crate) fn facts_stamp(&self, job: u64) -> Option<u64> {
        let file = fs::metadata(self.path(job, Part::Facts)).ok()?;
        Some(FxBuildHasher.hash_one((file.len(), file.modified().ok()?)))
    }

    pub(super) fn trials_path(&self) -> PathBuf {
        self.dir.join(FILE)
    }
}
