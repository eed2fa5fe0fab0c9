//! Says why an allocation was refused, or what would show it.

mod finding;
mod setting;

use firstfault_report::{Fingerprint, Kind, Mechanism, Operation, Quote, Role, Status};

pub(super) use self::{
    finding::{Finding, Judgement},
    setting::{Setting, Workload},
};
use super::{
    events::Observed,
    fingerprint::{self, CROWDED, Clues, Holder, has_share, held},
};
use crate::log::Facts;

/// A device with less than this share free is full.
const FULL: f64 = 0.05;
/// An allocator's unused cache explains a refusal only from this share of the device up; there is always some.
const FRAGMENTED: f64 = 0.1;
/// A process explains a full device only if it holds this share.
const OWN: f64 = 0.5;

/// A process within this share of its address-space limit has reached it.
const NEAR_LIMIT: f64 = 0.95;

/// The verdict on the job's first cascade, or else on its most telling OOM. `None` if it has no OOM.
pub(super) fn judge(observed: &[Observed<'_>], facts: &Facts) -> Option<Judgement> {
    let ooms = || observed.iter().filter(|it| it.event.kind == Kind::Oom);
    let rank = |it: &&Observed<'_>| {
        (it.event.role != Role::Onset, !it.event.status.is_failure(), it.event.role == Role::Background)
    };
    judge_one(ooms().filter(|it| it.event.role != Role::Victim).min_by_key(rank)?, observed, facts)
}

/// The verdict on one event, with its victims if it has any. `None` if it is no OOM.
pub(super) fn judge_one(
    subject: &Observed<'_>,
    observed: &[Observed<'_>],
    facts: &Facts,
) -> Option<Judgement> {
    let incident = std::iter::once(subject).chain(subject.victims(observed));
    let incident: Vec<_> = incident.filter(|it| it.event.kind == Kind::Oom).collect();
    let clues = (subject.event.kind == Kind::Oom).then(|| fingerprint::gather(&incident, facts))?;
    let tests = [oversized, capped, co_tenant, fragmented, exhausted, address_space];
    let finding = tests.iter().find_map(|test| test(&clues));
    let finding = finding.unwrap_or_else(|| undetermined(&clues, subject));
    let mechanism = finding.mechanism();
    let mut evidence: Vec<Quote> = clues.figures;
    evidence.extend(
        clues.call.filter(|_| matches!(mechanism, Mechanism::AddressSpace | Mechanism::Undetermined)),
    );
    evidence.extend(
        clues.device.filter(|_| matches!(mechanism, Mechanism::CoTenant | Mechanism::OversizedRequest)),
    );
    evidence.push(subject.quote());
    evidence.sort_by_key(|quote| quote.line);
    evidence.dedup_by_key(|quote| quote.line);
    let setting = Setting::of(subject, facts);
    Some(Judgement { finding, setting, holder: clues.holder, evidence, fingerprint: clues.fingerprint })
}

fn oversized(clues: &Clues) -> Option<Finding> {
    let print = Some(&clues.fingerprint).filter(|print| fingerprint::is_oversized(print))?;
    Some(Finding::Oversized { requested: print.requested? })
}

fn capped(clues: &Clues) -> Option<Finding> {
    let print = &clues.fingerprint;
    if clues.names_limit {
        return Some(Finding::PoolAtMaximum);
    }
    let (limit, requested) = print.limit.zip(print.requested)?;
    let wanted = held(print).unwrap_or(0).saturating_add(requested);
    (wanted > limit && print.free.is_none_or(|free| free >= requested))
        .then_some(Finding::OverLimit { requested, limit })
}

fn co_tenant(clues: &Clues) -> Option<Finding> {
    let print = &clues.fingerprint;
    if clues.names_others {
        return Some(Finding::UnevenGpus);
    }
    let (others, total) = print.others.zip(print.total)?;
    // With no figure for the moment itself, the others must have left next to nothing.
    let is_short = is_short_of_memory(print).unwrap_or_else(|| {
        let left = total.saturating_sub(others);
        !has_share(left, FULL, total)
            || print
                .requested
                .is_some_and(|requested| held(print).unwrap_or(0).saturating_add(requested) > left)
    });
    let is_startup = print.requested.is_none() && print.free == Some(total.saturating_sub(others));
    let is_measured = clues.holder != Holder::Predecessor || print.free.is_some();
    (has_share(others, CROWDED, total) && (is_short || is_startup)).then_some(Finding::HeldByOthers {
        others,
        total,
        is_measured,
    })
}

fn fragmented(clues: &Clues) -> Option<Finding> {
    let print = &clues.fingerprint;
    let (requested, free, cached, total) = (print.requested?, print.free?, print.cached?, print.total?);
    (free < requested && requested <= free.saturating_add(cached) && has_share(cached, FRAGMENTED, total))
        .then_some(Finding::Fragmented { requested, free, cached })
}

fn exhausted(clues: &Clues) -> Option<Finding> {
    let print = &clues.fingerprint;
    let total = print.total?;
    let overflows = || Some(held(print)?.saturating_add(print.requested?) > total);
    is_short_of_memory(print).or_else(overflows).filter(|&is_short| is_short)?;
    let is_its_own = |&held: &u64| has_share(held, OWN, total) || overflows() == Some(true);
    let held = held(print).filter(is_its_own).or(clues.own.filter(is_its_own))?;
    Some(Finding::HeldByItself { held, total })
}

/// Free memory rules exhaustion out, but a capped pool fails the same way, so the request has to be one
/// that takes address space and no memory.
fn address_space(clues: &Clues) -> Option<Finding> {
    let print = &clues.fingerprint;
    let reserves = print.call.map(fingerprint::reserves_window);
    let refused = |operation| print.also_failed.contains(&operation);
    let window_refused = refused(Operation::ReserveWindow) || refused(Operation::ReserveGranule);
    let is_ruled_out = is_short_of_memory(print) == Some(true)
        || refused(Operation::SmallAllocate) && !refused(Operation::ReserveGranule)
        || print.still_worked.contains(&Operation::ReserveWindow);
    let free_share = free_share(print);
    let limits = print.address_space.zip(print.address_space_limit);
    // A new pool needs twice the device's memory in one piece.
    let needed = print.total.filter(|_| reserves == Some(true)).map_or(0, |total| total.saturating_mul(2));
    if let Some((used, limit)) = limits.filter(|_| !is_ruled_out)
        && (has_share(used, NEAR_LIMIT, limit)
            || used.saturating_add(needed.max(print.requested.unwrap_or(0))) > limit)
    {
        return Some(Finding::AtAddressLimit { used, limit, free_share });
    }
    if is_ruled_out || !reserves.unwrap_or(window_refused) && !refused(Operation::ReserveGranule) {
        return None;
    }
    let is_measured = print.free.is_some() && (reserves == Some(true) || refused(Operation::ReserveGranule));
    Some(Finding::ReservationRefused { free_share, is_measured })
}

fn undetermined(clues: &Clues, subject: &Observed<'_>) -> Finding {
    let print = &clues.fingerprint;
    let traceback_lost = subject.result.is_some_and(|result| result.error.is_none());
    match (free_share(print), is_short_of_memory(print)) {
        (_, Some(true)) => Finding::Full,
        (Some(free_share), _) => Finding::NotFull { free_share },
        _ if subject.event.status == Status::Xfailed => Finding::HiddenByXfail,
        _ if traceback_lost => Finding::TracebackLost,
        _ => Finding::NoFigures,
    }
}

/// Whether the device had too little free for the request, if the log says how much it had.
fn is_short_of_memory(print: &Fingerprint) -> Option<bool> {
    let free = print.free?;
    Some(
        print.requested.is_some_and(|requested| free < requested)
            || print.total.is_some_and(|total| !has_share(free, FULL, total)),
    )
}

fn free_share(print: &Fingerprint) -> Option<u64> {
    print.free?.saturating_mul(100).checked_div(print.total?)
}
