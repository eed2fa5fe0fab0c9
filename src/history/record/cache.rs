//! Keeps the numbered logs of a store from one report to the next, since numbering takes most of the time.

use firstfault_engine::{Rules, log::Facts};
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::{Inventory, TestOrder, inventory::Numbering};
use crate::{
    history::Logs,
    store::{self, TrialsPart},
};

/// Fewer logs are numbered in no time.
const FEWEST_LOGS: usize = 64;

/// Whether a record has the order in which tests ran. It is most of the bytes, and mostly for suspects.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Orders {
    With,
    Without,
}

/// A log's inventory, and the facts that are left without it.
#[derive(Serialize, Deserialize)]
pub struct Digest {
    pub facts: Facts,
    pub inventory: Box<Inventory>,
    /// The [`Logs::stamp`] of the facts that it was made from.
    stamp: Option<u64>,
}

/// The digests of some jobs, by id.
#[derive(Default, Serialize, Deserialize)]
pub struct Cache {
    fingerprint: u64,
    /// Drawn at each save, to tell whether the stored orders were numbered with this dictionary.
    edition: u64,
    pub numbering: Numbering,
    pub digests: FxHashMap<u64, Box<Digest>>,
}

impl Cache {
    /// Has a digest for each of these jobs, or else an error in the second result.
    pub fn covering(
        jobs: &[u64],
        logs: &dyn Logs,
        rules: &Rules,
        orders: Orders,
    ) -> (Self, FxHashMap<u64, store::Error>) {
        let fingerprint = rules.fingerprint();
        let mut cache = Self::recall(jobs, logs, fingerprint, orders).unwrap_or_default();
        cache.fingerprint = fingerprint;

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
        if has_grown && cache.digests.len() >= FEWEST_LOGS {
            cache.remember(logs);
        }
        (cache, errors)
    }

    fn recall(jobs: &[u64], logs: &dyn Logs, fingerprint: u64, orders: Orders) -> Option<Self> {
        let kept: Self = rmp_serde::from_slice(&logs.recall(TrialsPart::Results)?).ok()?;
        let mut cache = Some(kept).filter(|kept| kept.fingerprint == fingerprint)?;
        cache.digests.retain(|&job, digest| digest.stamp.is_some() && digest.stamp == logs.stamp(job));
        // A cache that grows is saved again, orders and all.
        if orders == Orders::With || jobs.iter().any(|job| !cache.digests.contains_key(job)) {
            let (edition, mut by_job): (u64, FxHashMap<u64, Vec<TestOrder>>) =
                rmp_serde::from_slice(&logs.recall(TrialsPart::Orders)?).ok()?;
            for (job, digest) in &mut cache.digests {
                digest.inventory.sessions = by_job.remove(job).filter(|_| edition == cache.edition)?;
            }
        }
        Some(cache)
    }

    fn remember(&mut self, logs: &dyn Logs) {
        self.edition = fastrand::u64(..);
        let by_job: FxHashMap<_, _> =
            self.digests.iter().map(|(job, it)| (job, &it.inventory.sessions)).collect();
        if let Ok(orders) = rmp_serde::to_vec_named(&(self.edition, by_job)) {
            logs.remember(TrialsPart::Orders, &orders);
        }
        if let Ok(results) = rmp_serde::to_vec_named(self) {
            logs.remember(TrialsPart::Results, &results);
        }
    }

    fn digest(&self, job: u64, logs: &dyn Logs, rules: &Rules) -> store::Result<Box<Digest>> {
        let mut facts = logs.facts(job, rules)?;
        let inventory = Box::new(self.numbering.take_inventory(&mut facts));
        Ok(Box::new(Digest { facts, inventory, stamp: logs.stamp(job) }))
    }
}
