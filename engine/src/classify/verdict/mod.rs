//! Says why an allocation was refused, or what would show it.

mod advice;

use firstfault_report::{Fingerprint, Kind, Mechanism, Operation, Quote, Role, Status, Verdict, size};

use self::advice::Setting;
use super::{
    fingerprint::{self, CROWDED, Clues, Holder, has_share, held},
    observe::Observed,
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
pub(super) fn judge(observed: &[Observed<'_>], facts: &Facts) -> Option<Verdict> {
    let ooms = || observed.iter().filter(|it| it.event.kind == Kind::Oom);
    let rank = |it: &&Observed<'_>| {
        (it.event.role != Role::Onset, !it.event.status.is_failure(), it.event.role == Role::Background)
    };
    judge_one(ooms().filter(|it| it.event.role != Role::Victim).min_by_key(rank)?, observed, facts)
}

/// The verdict on one event, with its victims if it has any. `None` if it is no OOM.
pub(super) fn judge_one(subject: &Observed<'_>, observed: &[Observed<'_>], facts: &Facts) -> Option<Verdict> {
    let incident = std::iter::once(subject).chain(subject.victims(observed));
    let incident: Vec<_> = incident.filter(|it| it.event.kind == Kind::Oom).collect();
    let clues = (subject.event.kind == Kind::Oom).then(|| fingerprint::gather(&incident, facts))?;
    let setting = Setting::of(subject, facts);
    let tests = [oversized, capped, co_tenant, fragmented, exhausted, address_space];
    let finding = tests.iter().find_map(|test| test(&clues, setting));
    let finding = finding.unwrap_or_else(|| undetermined(&clues, subject, setting));
    let mut evidence: Vec<Quote> = clues.figures;
    evidence.extend(
        clues.call.filter(|_| matches!(finding.mechanism, Mechanism::AddressSpace | Mechanism::Undetermined)),
    );
    evidence.extend(
        clues
            .device
            .filter(|_| matches!(finding.mechanism, Mechanism::CoTenant | Mechanism::OversizedRequest)),
    );
    evidence.push(subject.quote());
    evidence.sort_by_key(|quote| quote.line);
    evidence.dedup_by_key(|quote| quote.line);
    Some(Verdict {
        evidence,
        remedy: setting.remedy(finding.mechanism, clues.holder).map(Into::into),
        fingerprint: clues.fingerprint,
        ..finding
    })
}

fn found(mechanism: Mechanism, summary: String) -> Verdict {
    Verdict { mechanism, summary, ..Verdict::default() }
}

fn oversized(clues: &Clues, _: Setting) -> Option<Verdict> {
    let print = Some(&clues.fingerprint).filter(|print| fingerprint::is_oversized(print))?;
    let device = print
        .total
        .map_or(", which no device has".into(), |total| format!(" of a device that has {}", size(total)));
    Some(found(Mechanism::OversizedRequest, format!("It asked for {}{device}.", size(print.requested?))))
}

fn capped(clues: &Clues, _: Setting) -> Option<Verdict> {
    let print = &clues.fingerprint;
    if clues.names_limit {
        return Some(found(Mechanism::AllocatorCap, "The pool has reached its maximum size.".into()));
    }
    let (limit, requested) = print.limit.zip(print.requested)?;
    let wanted = held(print).unwrap_or(0).saturating_add(requested);
    (wanted > limit && print.free.is_none_or(|free| free >= requested)).then(|| {
        let free =
            print.free.map(|free| format!(", with {} free on the device", size(free))).unwrap_or_default();
        found(
            Mechanism::AllocatorCap,
            format!("{} more would pass the allocator's limit of {}{free}.", size(requested), size(limit)),
        )
    })
}

fn co_tenant(clues: &Clues, setting: Setting) -> Option<Verdict> {
    let print = &clues.fingerprint;
    if clues.names_others {
        let verdict = found(
            Mechanism::CoTenant,
            "One GPU has far less memory free than the rest, before the server has used any.".into(),
        );
        return Some(Verdict { would_settle: Some(who_holds_it(setting)), ..verdict });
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
    let figures = format!("{} of the device's {}", size(others), size(total));
    let summary = match clues.holder {
        Holder::Worker => format!("The session's other workers hold {figures}."),
        Holder::Child => format!("The job's own child processes hold {figures}."),
        Holder::Predecessor => format!("Other processes held {figures} before the tests began."),
        _ if setting.has_workers => {
            format!("Other processes hold {figures}: most likely the session's other workers.")
        }
        Holder::Newcomer => format!(
            "Other processes hold {figures}. They came after the job began, so they are most likely its own children."
        ),
        Holder::Unknown => format!("Other processes hold {figures}."),
    };
    let would_settle =
        (clues.holder == Holder::Predecessor && print.free.is_none()).then(|| who_holds_it(setting));
    let verdict = Verdict { would_settle, ..found(Mechanism::CoTenant, summary) };
    (has_share(others, CROWDED, total) && (is_short || is_startup)).then_some(verdict)
}

fn fragmented(clues: &Clues, _: Setting) -> Option<Verdict> {
    let print = &clues.fingerprint;
    let (requested, free, cached, total) = (print.requested?, print.free?, print.cached?, print.total?);
    (free < requested && requested <= free.saturating_add(cached) && has_share(cached, FRAGMENTED, total)).then(|| {
        let [requested, free, cached] = [requested, free, cached].map(size);
        found(Mechanism::Fragmentation, format!("It asked for {requested} with {free} free, while the allocator held {cached} unused, in smaller pieces."))
    })
}

fn exhausted(clues: &Clues, setting: Setting) -> Option<Verdict> {
    let print = &clues.fingerprint;
    let total = print.total?;
    let overflows = || Some(held(print)?.saturating_add(print.requested?) > total);
    is_short_of_memory(print).or_else(overflows).filter(|&is_short| is_short)?;
    let is_its_own = |&held: &u64| has_share(held, OWN, total) || overflows() == Some(true);
    let held = held(print).filter(is_its_own).or(clues.own.filter(is_its_own))?;
    let request = print.requested.map(|requested| format!(", and asked for {} more", size(requested)));
    let reruns = setting
        .follows_reruns
        .then_some(" A test had just been run again, and each failed try keeps its memory.");
    let [request, reruns] = [request.as_deref(), reruns].map(Option::unwrap_or_default);
    let summary =
        format!("The process itself holds {} of the device's {}{request}.{reruns}", size(held), size(total));
    Some(found(Mechanism::DeviceExhausted, summary))
}

fn who_holds_it(setting: Setting) -> String {
    format!("Who holds the memory at the moment of failure: {}.", setting.measuring())
}

/// Free memory rules exhaustion out, but a capped pool fails the same way, so the request has to be one
/// that takes address space and no memory.
fn address_space(clues: &Clues, setting: Setting) -> Option<Verdict> {
    let print = &clues.fingerprint;
    let reserves = print.call.map(fingerprint::reserves_window);
    let refused = |operation| print.also_failed.contains(&operation);
    let window_refused = refused(Operation::ReserveWindow) || refused(Operation::ReserveGranule);
    let is_ruled_out = is_short_of_memory(print) == Some(true)
        || refused(Operation::SmallAllocate) && !refused(Operation::ReserveGranule)
        || print.still_worked.contains(&Operation::ReserveWindow);
    let free =
        free_share(print).map(|share| format!(", with {share}% of the device free")).unwrap_or_default();
    let limits = print.address_space.zip(print.address_space_limit);
    // A new pool needs twice the device's memory in one piece.
    let needed = print.total.filter(|_| reserves == Some(true)).map_or(0, |total| total.saturating_mul(2));
    if let Some((used, limit)) = limits.filter(|_| !is_ruled_out)
        && (has_share(used, NEAR_LIMIT, limit)
            || used.saturating_add(needed.max(print.requested.unwrap_or(0))) > limit)
    {
        let summary = format!(
            "The process has taken {} of the {} of address space that it may{free}.",
            size(used),
            size(limit)
        );
        return Some(found(Mechanism::AddressSpace, summary));
    }
    if is_ruled_out || !reserves.unwrap_or(window_refused) && !refused(Operation::ReserveGranule) {
        return None;
    }
    let what = match print.call {
        Some(Operation::CreatePool) => "Creating a pool is what fails",
        Some(Operation::DefaultPool) => "Getting the default pool is what fails",
        Some(Operation::GraphAllocate) => "Creating the graph pool is what fails",
        _ => "Reserving address space fails too",
    };
    let taken = print
        .address_space
        .map(|used| format!(" The process has {} reserved.", size(used)))
        .unwrap_or_default();
    let summary = format!(
        "{what}{free}. An uncapped pool takes no memory, but reserves twice the device's in address space.{taken}"
    );
    let is_measured = print.free.is_some() && (reserves == Some(true) || refused(Operation::ReserveGranule));
    let would_settle = (!is_measured)
        .then(|| format!("The failing call together with the free memory: {}.", setting.measuring()));
    Some(Verdict { would_settle, ..found(Mechanism::AddressSpace, summary) })
}

fn undetermined(clues: &Clues, subject: &Observed<'_>, setting: Setting) -> Verdict {
    let print = &clues.fingerprint;
    let traceback_lost = subject.result.is_some_and(|result| result.error.is_none());
    let summary = match (free_share(print), is_short_of_memory(print)) {
        (_, Some(true)) => {
            let summary =
                "The device is full, but the log does not show whether this process or another holds it.";
            return Verdict {
                would_settle: Some(who_holds_it(setting)),
                ..found(Mechanism::Undetermined, summary.into())
            };
        }
        (Some(share), _) if print.call.is_none() => format!(
            "{share}% of the device was free, which rules exhaustion out, but the log does not show which call failed."
        ),
        (Some(share), _) => format!(
            "{share}% of the device was free, which rules exhaustion out; a pool's cap and address space both remain."
        ),
        _ if subject.event.status == Status::Xfailed => {
            "An xfail hides the error, and with it the failing call and the figures.".into()
        }
        _ if traceback_lost => {
            "The log lost the traceback, so it shows neither the failing call nor the free memory.".into()
        }
        _ => "The log does not show how much device memory was free.".into(),
    };
    Verdict {
        would_settle: Some(format!("Figures from the moment of failure: {}.", setting.measuring())),
        ..found(Mechanism::Undetermined, summary)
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
