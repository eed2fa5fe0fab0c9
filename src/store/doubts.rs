//! Replies for a log that a later fetch may better: none at all, or one that may be cut short.

use serde::{Deserialize, Serialize};

use super::{Result, files, handle::Store, index::Part};

/// After so many doubtful replies, each to a fetch of its own, the best of them is believed.
const MOST_DOUBTS: u32 = 3;

/// What the doubtful replies for one log have come to.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Doubt {
    replies: u32,
    /// The length of the longest, which is the one that is kept.
    bytes: u64,
}

impl Store {
    /// Whether the next fetch should ask for a job's log again.
    pub(crate) fn doubts_log(&self, job: u64) -> bool {
        self.index.has(job, Part::Doubt)
    }

    /// The length of the doubtful log that is kept for a job, or 0.
    pub(crate) fn doubtful_bytes(&self, job: u64) -> u64 {
        if self.doubts_log(job) && self.has_sound_log(job) { self.doubt(job).bytes.max(1) } else { 0 }
    }

    /// Counts a doubtful reply of this length, before it is kept.
    pub(crate) fn doubt_log(&self, job: u64, bytes: u64) -> Result<()> {
        let doubt =
            Doubt { replies: self.doubt(job).replies + 1, bytes: bytes.max(self.doubtful_bytes(job)) };
        if doubt.replies >= MOST_DOUBTS {
            return self.trust_log(job);
        }
        self.write_json(&self.path(job, Part::Doubt), &doubt)?;
        self.index.add(job, Part::Doubt);
        Ok(())
    }

    /// Takes what the store has of a job's log as final.
    pub(crate) fn trust_log(&self, job: u64) -> Result<()> {
        self.discard(job, Part::Doubt)
    }

    /// Drops what was read from a log that a better one is about to replace.
    pub(crate) fn discard_facts(&self, job: u64) -> Result<()> {
        self.discard(job, Part::Facts)
    }

    /// A damaged file only starts the count again.
    fn doubt(&self, job: u64) -> Doubt {
        files::read_json(&self.path(job, Part::Doubt)).unwrap_or_default()
    }
}
