//! Says why an allocation was refused, or what would show it.

use firstfault_report::{Fingerprint, Kind, Mechanism, Operation, Quote, Role, Status, Verdict, size};

use super::{
    fingerprint::{self, Clues, held},
    observe::Observed,
};
use crate::log::Facts;

/// A device with less than this share free is full.
const FULL: f64 = 0.05;
/// An allocator's unused cache explains a refusal only from this share of the device up; there is always some.
const FRAGMENTED: f64 = 0.1;
/// Other processes explain a refusal only if they hold this share of the device.
const CROWDED: f64 = 0.25;
/// A process explains a full device only if it holds this share.
const OWN: f64 = 0.5;

const PLUGIN: &str = "the vendored pytest plugin (`firstfault probe plugin`) prints the failing call, free memory and address space as each OOM happens";

/// The verdict on the job's cascade, or else on its most telling OOM. `None` if it has no OOM.
pub(super) fn judge(observed: &[Observed<'_>], facts: &Facts) -> Option<Verdict> {
    let ooms = || observed.iter().filter(|it| it.event.kind == Kind::Oom);
    let rank = |it: &&Observed<'_>| {
        (it.event.role != Role::Onset, !it.event.status.is_failure(), it.event.role == Role::Background)
    };
    let subject = ooms().filter(|it| it.event.role != Role::Victim).min_by_key(rank)?;
    let in_its_process = |it: &&Observed<'_>| {
        (it.event.session, &it.event.worker) == (subject.event.session, &subject.event.worker)
    };
    let victims = ooms()
        .filter(|it| subject.event.role == Role::Onset && it.event.role == Role::Victim)
        .filter(in_its_process);
    let incident: Vec<_> = std::iter::once(subject).chain(victims).collect();
    let clues = fingerprint::gather(&incident, facts);
    let tests = [oversized, capped, co_tenant, fragmented, exhausted, address_space];
    let finding = tests.iter().find_map(|test| test(&clues)).unwrap_or_else(|| undetermined(&clues, subject));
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
        remedy: remedy(finding.mechanism).map(Into::into),
        fingerprint: clues.fingerprint,
        ..finding
    })
}

fn found(mechanism: Mechanism, summary: String) -> Verdict {
    Verdict { mechanism, summary, ..Verdict::default() }
}

fn oversized(clues: &Clues) -> Option<Verdict> {
    let (requested, total) = clues
        .fingerprint
        .requested
        .zip(clues.fingerprint.total)
        .filter(|(requested, total)| requested > total)?;
    Some(found(
        Mechanism::OversizedRequest,
        format!("It asked for {} of a device that has {}.", size(requested), size(total)),
    ))
}

fn capped(clues: &Clues) -> Option<Verdict> {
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

fn co_tenant(clues: &Clues) -> Option<Verdict> {
    let print = &clues.fingerprint;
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
    (has_share(others, CROWDED, total) && (is_short || is_startup)).then(|| {
        found(
            Mechanism::CoTenant,
            format!("Other processes hold {} of the device's {}.", size(others), size(total)),
        )
    })
}

fn fragmented(clues: &Clues) -> Option<Verdict> {
    let print = &clues.fingerprint;
    let (requested, free, cached, total) = (print.requested?, print.free?, print.cached?, print.total?);
    (free < requested && requested <= free.saturating_add(cached) && has_share(cached, FRAGMENTED, total)).then(|| {
        let [requested, free, cached] = [requested, free, cached].map(size);
        found(Mechanism::Fragmentation, format!("It asked for {requested} with {free} free, while the allocator held {cached} unused, in smaller pieces."))
    })
}

fn exhausted(clues: &Clues) -> Option<Verdict> {
    let print = &clues.fingerprint;
    let total = print.total?;
    let overflows = || Some(held(print)?.saturating_add(print.requested?) > total);
    is_short_of_memory(print).or_else(overflows).filter(|&is_short| is_short)?;
    let summary = match (held(print), print.free) {
        (Some(held), _) if has_share(held, OWN, total) || overflows() == Some(true) => {
            let request = print
                .requested
                .map(|requested| format!(", and asked for {} more", size(requested)))
                .unwrap_or_default();
            format!("The process itself holds {} of the device's {}{request}.", size(held), size(total))
        }
        // Nobody else was on the device, so the memory is this process's, whichever allocator has it.
        (_, Some(free)) if print.others.is_some_and(|others| !has_share(others, CROWDED, total)) => {
            format!(
                "Only {} of the device's {} is free, and no other process was seen holding it.",
                size(free),
                size(total)
            )
        }
        (None, Some(free)) if print.others.is_none() => {
            let verdict = found(
                Mechanism::DeviceExhausted,
                format!("Only {} of the device's {} is free.", size(free), size(total)),
            );
            return Some(Verdict { would_settle: Some(SETTLE_HOLDER.into()), ..verdict });
        }
        _ => return None,
    };
    Some(found(Mechanism::DeviceExhausted, summary))
}

const SETTLE_HOLDER: &str =
    "Run nvidia-smi before the tests, to show whether another process holds the memory.";

/// Free memory rules exhaustion out, but a capped pool fails the same way, so the request has to be one
/// that takes address space and no memory.
fn address_space(clues: &Clues) -> Option<Verdict> {
    let print = &clues.fingerprint;
    let reserves = print.call.map(fingerprint::reserves_window);
    let refused = |operation| print.also_failed.contains(&operation);
    let window_refused = refused(Operation::ReserveWindow) || refused(Operation::ReserveGranule);
    let is_ruled_out = is_short_of_memory(print) == Some(true)
        || refused(Operation::SmallAllocate) && !refused(Operation::ReserveGranule)
        || print.still_worked.contains(&Operation::ReserveWindow);
    if is_ruled_out || !reserves.unwrap_or(window_refused) && !refused(Operation::ReserveGranule) {
        return None;
    }
    let what = match print.call {
        Some(Operation::CreatePool) => "Creating a pool is what fails",
        Some(Operation::DefaultPool) => "Getting the default pool is what fails",
        Some(Operation::GraphAllocate) => "Creating the graph pool is what fails",
        _ => "Reserving address space fails too",
    };
    let free =
        free_share(print).map(|share| format!(", with {share}% of the device free")).unwrap_or_default();
    let summary = format!(
        "{what}{free}. An uncapped pool takes no memory, but reserves twice the device's in address space."
    );
    let is_measured = print.free.is_some() && (reserves == Some(true) || refused(Operation::ReserveGranule));
    let would_settle =
        (!is_measured).then(|| format!("The failing call together with the free memory: {PLUGIN}."));
    Some(Verdict { would_settle, ..found(Mechanism::AddressSpace, summary) })
}

fn undetermined(clues: &Clues, subject: &Observed<'_>) -> Verdict {
    let print = &clues.fingerprint;
    let traceback_lost = subject.result.is_some_and(|result| result.error.is_none());
    let summary = match (free_share(print), is_short_of_memory(print)) {
        (_, Some(true)) => {
            let summary =
                "The device is full, but not of this process's allocations as far as its allocator knows.";
            return Verdict {
                would_settle: Some(SETTLE_HOLDER.into()),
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
        would_settle: Some(format!("Figures from the moment of failure: {PLUGIN}.")),
        ..found(Mechanism::Undetermined, summary)
    }
}

fn remedy(mechanism: Mechanism) -> Option<&'static str> {
    Some(match mechanism {
        Mechanism::AddressSpace => {
            "Cap each pool with a maximum size, close it where it is made, and synchronize so that its reservation returns."
        }
        Mechanism::DeviceExhausted => "Free what earlier tests still hold, or make the test smaller.",
        Mechanism::Fragmentation => {
            "Empty the allocator's cache between tests, or turn on expandable segments."
        }
        Mechanism::CoTenant => "Stop the other process, or give the job a GPU of its own.",
        Mechanism::OversizedRequest => "Ask for less, or skip the test on a GPU of this size.",
        Mechanism::AllocatorCap => "Raise the limit, or restore it in the earlier test that set it.",
        Mechanism::Undetermined => return None,
    })
}

/// Whether the device had too little free for the request, if the log says how much it had.
fn is_short_of_memory(print: &Fingerprint) -> Option<bool> {
    let free = print.free?;
    Some(
        print.requested.is_some_and(|requested| free < requested)
            || print.total.is_some_and(|total| !has_share(free, FULL, total)),
    )
}

fn has_share(part: u64, share: f64, total: u64) -> bool {
    part as f64 >= share * total as f64
}

fn free_share(print: &Fingerprint) -> Option<u64> {
    print.free?.saturating_mul(100).checked_div(print.total?)
}
