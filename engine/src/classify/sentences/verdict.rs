//! A verdict's summary, and what would settle it.

use firstfault_report::{Operation, Verdict, size};

use super::advice::{how_to_measure, remedy};
use crate::classify::{
    fingerprint::Holder,
    verdict::{Finding, Judgement},
};

pub(in crate::classify) fn verdict(judgement: Judgement) -> Verdict {
    let mechanism = judgement.finding.mechanism();
    Verdict {
        mechanism,
        summary: summary(&judgement),
        would_settle: missing(judgement.finding)
            .map(|what| format!("{what}: {}.", how_to_measure(judgement.setting))),
        remedy: remedy(judgement.setting, mechanism, judgement.holder).map(Into::into),
        evidence: judgement.evidence,
        fingerprint: judgement.fingerprint,
    }
}

fn summary(Judgement { finding, setting, holder, fingerprint: print, .. }: &Judgement) -> String {
    let with_free = |share: Option<u64>| clause(share, |share| format!(", with {share}% of the device free"));
    match *finding {
        Finding::Oversized { requested } => match print.total {
            Some(total) => format!("It asked for {} of a device that has {}.", size(requested), size(total)),
            None => format!("It asked for {}, which no device has.", size(requested)),
        },
        Finding::PoolAtMaximum => "The pool has reached its maximum size.".into(),
        Finding::OverLimit { requested, limit } => {
            let free = clause(print.free, |free| format!(", with {} free on the device", size(free)));
            format!("{} more would pass the allocator's limit of {}{free}.", size(requested), size(limit))
        }
        Finding::UnevenGpus => {
            "One GPU has far less memory free than the rest, before the server has used any.".into()
        }
        Finding::HeldByOthers { others, total, .. } => held_by_others(
            &format!("{} of the device's {}", size(others), size(total)),
            *holder,
            setting.has_workers,
        ),
        Finding::Fragmented { requested, free, cached } => {
            let [requested, free, cached] = [requested, free, cached].map(size);
            format!(
                "It asked for {requested} with {free} free, while the allocator held {cached} unused, in smaller pieces."
            )
        }
        Finding::HeldByItself { held, total } => {
            let [held, total] = [held, total].map(size);
            let request =
                clause(print.requested, |requested| format!(", and asked for {} more", size(requested)));
            let reruns = " A test had just been run again, and each failed try keeps its memory.";
            let reruns = if setting.follows_reruns { reruns } else { "" };
            format!("The process itself holds {held} of the device's {total}{request}.{reruns}")
        }
        Finding::AtAddressLimit { used, limit, free_share } => {
            let ([used, limit], free) = ([used, limit].map(size), with_free(free_share));
            format!("The process has taken {used} of the {limit} of address space that it may{free}.")
        }
        Finding::ReservationRefused { free_share, .. } => {
            let (what, free) = (refusal(print.call), with_free(free_share));
            let taken =
                clause(print.address_space, |used| format!(" The process has {} reserved.", size(used)));
            format!(
                "{what}{free}. An uncapped pool takes no memory, but reserves twice the device's in address space.{taken}"
            )
        }
        Finding::Full => {
            "The device is full, but the log does not show whether this process or another holds it.".into()
        }
        Finding::NotFull { free_share } => {
            let rest = match print.call {
                None => ", but the log does not show which call failed",
                Some(_) => "; a pool's cap and address space both remain",
            };
            format!("{free_share}% of the device was free, which rules exhaustion out{rest}.")
        }
        Finding::HiddenByXfail => {
            "An xfail hides the error, and with it the failing call and the figures.".into()
        }
        Finding::TracebackLost => {
            "The log lost the traceback, so it shows neither the failing call nor the free memory.".into()
        }
        Finding::NoFigures => "The log does not show how much device memory was free.".into(),
    }
}

/// Nothing, if the log does not give the figure.
fn clause(figure: Option<u64>, words: impl FnOnce(u64) -> String) -> String {
    figure.map(words).unwrap_or_default()
}

fn held_by_others(figures: &str, holder: Holder, has_workers: bool) -> String {
    match holder {
        Holder::Worker => format!("The session's other workers hold {figures}."),
        Holder::Child => format!("The job's own child processes hold {figures}."),
        Holder::Predecessor => format!("Other processes held {figures} before the tests began."),
        _ if has_workers => {
            format!("Other processes hold {figures}: most likely the session's other workers.")
        }
        Holder::Newcomer => format!(
            "Other processes hold {figures}. They came after the job began, so they are most likely its own children."
        ),
        Holder::Unknown => format!("Other processes hold {figures}."),
    }
}

fn refusal(call: Option<Operation>) -> &'static str {
    match call {
        Some(Operation::CreatePool) => "Creating a pool is what fails",
        Some(Operation::DefaultPool) => "Getting the default pool is what fails",
        Some(Operation::GraphAllocate) => "Creating the graph pool is what fails",
        _ => "Reserving address space fails too",
    }
}

/// What the log would have to show, for the verdict to be sure.
fn missing(finding: Finding) -> Option<&'static str> {
    match finding {
        Finding::UnevenGpus | Finding::Full | Finding::HeldByOthers { is_measured: false, .. } => {
            Some("Who holds the memory at the moment of failure")
        }
        Finding::ReservationRefused { is_measured: false, .. } => {
            Some("The failing call together with the free memory")
        }
        Finding::NotFull { .. } | Finding::HiddenByXfail | Finding::TracebackLost | Finding::NoFigures => {
            Some("Figures from the moment of failure")
        }
        _ => None,
    }
}
