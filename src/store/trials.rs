//! The record of trials. It is made from the logs' facts, so it can be deleted at any time.

use std::{fs, hash::BuildHasher, path::PathBuf};

use rustc_hash::FxBuildHasher;

use super::{Result, files, handle::Store, index::Part};

/// One of the record's files.
#[derive(Clone, Copy, Debug)]
pub enum TrialsPart {
    /// Each log's facts, with the tests that passed and failed in it.
    Results,
    /// The order in which they ran.
    Orders,
}

impl TrialsPart {
    /// The number is that of its layout.
    fn file(self) -> &'static str {
        match self {
            Self::Results => "trials-1.zst",
            Self::Orders => "orders-1.zst",
        }
    }
}

impl Store {
    /// The record as it was last saved, unless it is damaged.
    pub(crate) fn trials(&self, part: TrialsPart) -> Option<Vec<u8>> {
        files::read_compressed(&self.dir.join(part.file())).ok()
    }

    pub(crate) fn save_trials(&self, part: TrialsPart, bytes: &[u8]) -> Result<()> {
        self.write_compressed(&self.dir.join(part.file()), bytes)
    }

    /// A hash of the size and the time of a job's facts.
    pub(crate) fn facts_stamp(&self, job: u64) -> Option<u64> {
        let file = fs::metadata(self.path(job, Part::Facts)).ok()?;
        Some(FxBuildHasher.hash_one((file.len(), file.modified().ok()?)))
    }

    pub(super) fn trials_paths(&self) -> [PathBuf; 2] {
        [TrialsPart::Results, TrialsPart::Orders].map(|part| self.dir.join(part.file()))
    }
}
