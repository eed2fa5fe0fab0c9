//! Keeps the numbered logs of a store from one report to the next, since numbering takes most of the time.

use firstfault_engine::{Rules, log::Facts};
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::{Trail, trail::Numbering};
use crate::{history::Logs, store};

/// Fewer logs are numbered in no time.
const FEWEST_LOGS: usize = 64;

/// A log's trail, and the facts that are left without it.
#[derive(Serialize, Deserialize)]
pub struct Digest {
    pub facts: Facts,
    pub trail: Box<Trail>,
    /// The [`Logs::stamp`] of the facts that it was made from.
    stamp: Option<u64>,
}

/// The digests of some jobs, by id.
#[derive(Default, Serialize, Deserialize)]
pub struct Cache {
    fingerprint: u64,
    pub numbering: Numbering,
    pub digests: FxHashMap<u64, Box<Digest>>,
}

impl Cache {
    /// Has a digest for each of these jobs, or else an error in the second result.
    pub fn covering(jobs: &[u64], logs: &dyn Logs, rules: &Rules) -> (Self, FxHashMap<u64, store::Error>) {
        let fingerprint = rules.fingerprint();
        let kept = logs.recall().and_then(|bytes| rmp_serde::from_slice::<Self>(&bytes).ok());
        let mut cache = kept.filter(|it| it.fingerprint == fingerprint).unwrap_or_default();
        cache.fingerprint = fingerprint;
        cache.digests.retain(|&job, digest| digest.stamp.is_some() && digest.stamp == logs.stamp(job));
        cache.digests.par_iter_mut().for_each(|(_, digest)| digest.trail.index());

        let missing = jobs.par_iter().filter(|job| !cache.digests.contains_key(job));
        let loaded: Vec<_> = missing.map(|&job| (job, cache.digest(job, logs, rules))).collect();
        let (mut errors, mut has_grown) = (FxHashMap::default(), false);
        for (job, digest) in loaded {
            match digest {
                Ok(digest) => {
                    has_grown |= digest.stamp.is_some();
                    cache.digests.insert(job, digest);
                }
                Err(error) => drop(errors.insert(job, error)),
            }
        }
        if has_grown
            && cache.digests.len() >= FEWEST_LOGS
            && let Ok(bytes) = rmp_serde::to_vec_named(&cache)
        {
            logs.remember(&bytes);
        }
        (cache, errors)
    }

    fn digest(&self, job: u64, logs: &dyn Logs, rules: &Rules) -> store::Result<Box<Digest>> {
        let mut facts = logs.facts(job, rules)?;
        let trail = Box::new(self.numbering.take_trail(&mut facts));
        Ok(Box::new(Digest { facts, trail, stamp: logs.stamp(job) }))
    }
}
