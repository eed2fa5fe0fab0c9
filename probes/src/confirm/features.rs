//! Compares the figures of two fingerprints.
//!
//! The devices can differ, so each feature asks a yes-or-no question about proportions. Where the figures
//! are too close to call, it has no answer, and then it cannot tell two fingerprints apart.

use firstfault_report::{Comparison, Fingerprint, Operation, size};

use crate::{
    text,
    units::{GIB, MIB},
};

/// A full device still reports a little free memory, which the driver does not grant.
const UNUSABLE: u64 = 32 * MIB;

enum About {
    Device,
    Limit,
    Addresses,
}

struct Feature {
    name: &'static str,
    about: About,
    shown: fn(&Fingerprint) -> Option<String>,
    answer: fn(&Fingerprint) -> Option<bool>,
}

const FEATURES: [Feature; 7] = [
    Feature {
        name: "size asked for",
        about: About::Device,
        shown: |f| shown(f, request(f)),
        answer: is_oversized,
    },
    Feature { name: "free memory", about: About::Device, shown: |f| shown(f, f.free), answer: is_short },
    Feature {
        name: "own allocations",
        about: About::Device,
        shown: |f| shown(f, f.allocated),
        answer: is_self_inflicted,
    },
    Feature {
        name: "allocator's cache",
        about: About::Device,
        shown: |f| shown(f, f.cached),
        answer: is_fragmented,
    },
    Feature {
        name: "other processes",
        about: About::Device,
        shown: |f| shown(f, others(f)),
        answer: has_tenant,
    },
    Feature {
        name: "allocator's limit",
        about: About::Limit,
        shown: |f| shown(f, f.limit),
        answer: is_over_limit,
    },
    Feature {
        name: "address space left",
        about: About::Addresses,
        shown: |f| headroom(f).map(size),
        answer: is_out_of_addresses,
    },
];

/// One comparison for each feature that `log` has a figure for.
pub(super) fn compare(log: &Fingerprint, seen: &Fingerprint) -> Vec<Comparison> {
    let seen = as_logged(seen, log);
    // A busy device says nothing about why a call that takes no memory failed.
    let memory_matters = takes_memory(log.call) || is_short(log) == Some(false);
    // Nor about a request over an allocator's limit, which never reaches the device.
    let is_capped = exceeds_limit(log) == Some(true) && seen.limit.is_some();
    let comparison = |feature: &Feature| {
        let counts = match feature.about {
            About::Device => memory_matters && !is_capped,
            About::Limit => memory_matters,
            About::Addresses => true,
        };
        let answers = (feature.answer)(log).zip((feature.answer)(&seen)).filter(|_| counts);
        Some(Comparison {
            feature: feature.name.into(),
            expected: (feature.shown)(log)?,
            seen: (feature.shown)(&seen).unwrap_or_else(|| "no limit".into()),
            matches: answers.is_none_or(|(expected, seen)| expected == seen),
            undecided: answers.is_none(),
        })
    };
    FEATURES.iter().filter_map(comparison).collect()
}

/// A trial's figures as the log would have given them, so that both are asked the same questions.
fn as_logged(seen: &Fingerprint, log: &Fingerprint) -> Fingerprint {
    let mut seen =
        Fingerprint { requested: seen.requested.filter(|_| request(log).is_some()), ..seen.clone() };
    // An allocator that gives one figure, as CuPy does, counts its cache in it.
    if log.allocated.is_some() && log.cached.is_none() {
        (seen.allocated, seen.cached) = (held(&seen), None);
    }
    seen
}

/// Whether the log gives nothing to compare.
pub(super) fn is_empty(log: &Fingerprint) -> bool {
    log.call.is_none()
        && log.still_worked.is_empty()
        && log.also_failed.is_empty()
        && FEATURES.iter().all(|feature| (feature.shown)(log).is_none())
}

/// Whether a call, or one that is not known, can need device memory.
pub(super) fn takes_memory(call: Option<Operation>) -> bool {
    matches!(call, None | Some(Operation::Allocate | Operation::PoolAllocate | Operation::SmallAllocate))
}

/// A size as a fraction of the fingerprint's device.
pub(super) fn share(f: &Fingerprint, bytes: Option<u64>) -> Option<f64> {
    Some(bytes? as f64 / f.total.filter(|&total| total > 0)? as f64)
}

fn shown(f: &Fingerprint, bytes: Option<u64>) -> Option<String> {
    let bytes = bytes?;
    Some(f.total.filter(|&total| total > 0).map_or_else(|| size(bytes), |total| text::percent(bytes, total)))
}

pub(super) fn request(f: &Fingerprint) -> Option<u64> {
    f.requested.filter(|_| takes_memory(f.call))
}

/// What the log says that others hold, or else what it leaves unaccounted for.
pub(super) fn others(f: &Fingerprint) -> Option<u64> {
    f.others.or_else(|| unaccounted(f))
}

/// What the process's allocator holds, in use or not.
fn held(f: &Fingerprint) -> Option<u64> {
    Some(f.allocated?.saturating_add(f.cached.unwrap_or(0)))
}

fn unaccounted(f: &Fingerprint) -> Option<u64> {
    Some([f.free?, held(f)?, f.others.unwrap_or(0)].into_iter().fold(f.total?, u64::saturating_sub))
}

/// Whether much is taken that is neither the allocator's nor that of the processes that were counted. It may be a
/// second allocator's or a hidden process's, so neither this process nor the others are cleared.
fn has_gap(f: &Fingerprint) -> bool {
    f.others.is_some() && share(f, unaccounted(f)).is_some_and(|gap| gap >= 0.25)
}

fn headroom(f: &Fingerprint) -> Option<u64> {
    Some(f.address_space_limit?.saturating_sub(f.address_space?))
}

fn decide(yes: bool, no: bool) -> Option<bool> {
    (yes || no).then_some(!no)
}

fn is_oversized(f: &Fingerprint) -> Option<bool> {
    Some(share(f, request(f))? > 1.0)
}

/// Whether the device had too little free memory.
pub(super) fn is_short(f: &Fingerprint) -> Option<bool> {
    match request(f) {
        Some(request) => Some(f.free? < request.saturating_add(UNUSABLE)),
        None => share(f, f.free).and_then(|free| decide(free < 0.05, free > 0.5)),
    }
}

/// Asks who holds the missing memory. Nobody is to blame if none is missing, or no device would do.
fn blame(f: &Fingerprint, question: impl FnOnce() -> Option<bool>) -> Option<bool> {
    if is_short(f) == Some(false) || is_oversized(f) == Some(true) { Some(false) } else { question() }
}

fn is_self_inflicted(f: &Fingerprint) -> Option<bool> {
    blame(f, || {
        let needed = share(f, f.allocated)? + share(f, request(f))?;
        decide(needed >= 0.99 && is_fragmented(f) != Some(true), needed <= 0.75 && !has_gap(f))
    })
}

fn is_fragmented(f: &Fingerprint) -> Option<bool> {
    blame(f, || {
        let cached = share(f, f.cached)?;
        match request(f) {
            Some(request) => decide(cached >= 0.1, f.free?.saturating_add(f.cached?) < request),
            None => decide(cached >= 0.25, cached <= 0.01),
        }
    })
}

fn has_tenant(f: &Fingerprint) -> Option<bool> {
    blame(f, || share(f, others(f)).and_then(|others| decide(others >= 0.25, others <= 0.05 && !has_gap(f))))
}

fn exceeds_limit(f: &Fingerprint) -> Option<bool> {
    let Some(limit) = f.limit else { return Some(false) };
    let exceeds = request(f)?.saturating_add(held(f).unwrap_or(0)) > limit;
    (exceeds || held(f).is_some()).then_some(exceeds)
}

/// Whether the limit alone stood in the way. Where the device would have refused too, there is no answer.
fn is_over_limit(f: &Fingerprint) -> Option<bool> {
    let had_room = is_short(f) != Some(true) && is_oversized(f) != Some(true);
    decide(had_room && request(f).is_some(), exceeds_limit(f) == Some(false))
}

fn is_out_of_addresses(f: &Fingerprint) -> Option<bool> {
    let needed = match (request(f), f.call) {
        (Some(request), _) => request,
        (None, Some(Operation::SmallAllocate | Operation::CreateCappedPool | Operation::ReserveGranule)) => {
            GIB
        }
        (None, _) => f.total?.saturating_mul(2),
    };
    let left = headroom(f)?;
    // A host pool can need more than a device pool, so a "no" takes a wide margin.
    decide(left < needed, left / 2 >= needed && left >= f.address_space?)
}
