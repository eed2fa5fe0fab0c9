//! Tells background errors from cascades, and a cascade's onset from its victims.

mod background;
mod persistence;

use std::collections::BTreeMap;

use firstfault_report::{Kind, Operation, Outcome, Role, Status};
use rustc_hash::FxHashSet;

use self::persistence::{CASCADE, Failures, is_failure, position};
use super::{
    baseline::Baseline,
    context::Context,
    events::{Membership, Observed},
    fingerprint,
};
use crate::log::{Facts, Session};

const MEMORY: &str = "exhausted GPU memory";
const CONTEXT: &str = "sticky GPU error";

pub(super) fn assign_roles(
    observed: &mut [Observed<'_>],
    facts: &Facts,
    context: &Context<'_>,
    outcome: Outcome,
) {
    background::mark(observed, context.baseline, outcome);
    let baseline = context.baseline.filter(|baseline| baseline.knows_health());
    let total = facts.readings.iter().filter_map(|reading| reading.total).max();
    for events in observed.chunk_by_mut(|a, b| a.event.session == b.event.session) {
        let Some(session) = events[0].event.session.map(|index| &facts.sessions[index as usize]) else {
            continue;
        };
        if workers_share_shortage(events) {
            let events = events.iter_mut().filter(|it| is_free(it)).collect();
            Suspects { events, session, baseline, total, is_one_process: false }.find_cascades();
        }
        let mut workers = BTreeMap::<_, Vec<_>>::new();
        for it in events.iter_mut().filter(|it| is_free(it)) {
            workers.entry(it.event.worker.clone()).or_default().push(it);
        }
        for events in workers.into_values() {
            Suspects { events, session, baseline, total, is_one_process: !session.process_per_test }
                .find_cascades();
        }
    }
}

/// Whether an event has no role yet.
fn is_free(it: &Observed<'_>) -> bool {
    it.event.role == Role::Isolated
}

/// Workers share the device's memory, but each has its own address space and its own allocator's limit.
fn workers_share_shortage(events: &[Observed<'_>]) -> bool {
    let ooms = || events.iter().filter(|it| is_free(it) && is_failure(it) && it.event.kind == Kind::Oom);
    ooms().map(|it| &it.event.worker).collect::<FxHashSet<_>>().len() > 1
        && !ooms().filter_map(|it| it.error).any(fingerprint::is_process_s_own_limit)
}

/// The lasting state that an event shows, and the kind of error that the state causes.
fn poison_of<'a>(it: &Observed<'a>) -> Option<Poison<'a>> {
    let name = match (it.error.and_then(|error| error.poison.as_deref()), it.event.kind) {
        (Some(name), _) => name,
        (None, Kind::Oom) => MEMORY,
        (None, Kind::GpuFault) => CONTEXT,
        (None, _) => return None,
    };
    Some(Poison { name: Some(name), kind: it.event.kind })
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Poison<'a> {
    /// `None` if a death took the errors.
    name: Option<&'a str>,
    kind: Kind,
}

/// The events that can poison each other: those of one process, or of several on one device.
struct Suspects<'s, 'a> {
    events: Vec<&'s mut Observed<'a>>,
    session: &'s Session,
    baseline: Option<&'s Baseline>,
    /// The device's memory, if anything measured it.
    total: Option<u64>,
    is_one_process: bool,
}

impl<'a> Suspects<'_, 'a> {
    fn find_cascades(mut self) {
        while let Some((first, poison)) = self.first_known_onset().or_else(|| self.blind_onset()) {
            let onset = self.earlier_xfail(first, poison).unwrap_or(first);
            let onset_event = &self.events[onset];
            let cascade = Membership {
                onset: (onset_event.event.session, onset_event.event.line, position(onset_event)),
                poison: poison.name,
            };
            for at in onset..self.events.len() {
                let role = match self.events[at].event.status {
                    _ if at == onset => Role::Onset,
                    Status::Died if self.is_one_process => Role::Terminal,
                    _ if self.follows_from(at, poison) => Role::Victim,
                    _ => continue,
                };
                let it = &mut *self.events[at];
                (it.event.role, it.cascade) = (role, Some(cascade));
                if it.event.kind == Kind::Unknown && role != Role::Terminal {
                    (it.event.kind, it.event.inferred) = (poison.kind, true);
                }
            }
            self.events.retain(|it| is_free(it));
        }
    }

    fn first_known_onset(&self) -> Option<(usize, Poison<'a>)> {
        let poisons: FxHashSet<_> = self.failures().filter_map(|at| poison_of(self.events[at])).collect();
        let possible = poisons.into_iter().filter(|poison| self.is_one_process || poison.kind == Kind::Oom);
        possible.filter_map(|poison| Some((self.onset_of(poison)?, poison))).min_by_key(|&(at, _)| at)
    }

    /// The first failure that shows this state, if the state is then seen to last.
    fn onset_of(&self, poison: Poison<'_>) -> Option<usize> {
        let shows_it = |&at: &usize| poison_of(self.events[at]) == Some(poison) && !self.is_own_fault(at);
        let stated: Vec<_> = self.failures().filter(shows_it).collect();
        let first = *stated.get(self.lone_strays(&stated))?;
        let failures =
            self.gather(self.failures().filter(|&at| at >= first && self.follows_from(at, poison)));
        let lasts =
            if poison.kind == Kind::Oom { failures.show_lasting_shortage() } else { failures.are_close() };
        lasts.then_some(first)
    }

    /// Where a death took every error's text, failures that set in abruptly and go on to it.
    fn blind_onset(&self) -> Option<(usize, Poison<'a>)> {
        let is_lost = |it: &Observed<'_>| {
            it.event.kind == Kind::Unknown || it.event.kind == Kind::Oom && it.error.is_none()
        };
        let lost: Vec<_> = self.failures().filter(|&at| is_lost(self.events[at])).collect();
        let failures = Some(self.gather(lost.iter().copied())).filter(|it| it.ends_in_death)?;
        let first = lost[failures.abrupt_start()?];
        // Xfails print their reasons as they go, and other jobs have some of the lost errors, so either
        // can show what the failures around them were.
        let has_oom =
            self.events[first..].iter().any(|it| it.event.kind == Kind::Oom) && self.baseline.is_some();
        let (name, kind) = if has_oom { (Some(MEMORY), Kind::Oom) } else { (None, Kind::Unknown) };
        Some((first, Poison { name, kind }))
    }

    fn gather(&self, members: impl Iterator<Item = usize>) -> Failures<'_, 'a> {
        let death =
            self.events.last().filter(|last| self.is_one_process && last.event.status == Status::Died);
        Failures {
            members: members.map(|at| &*self.events[at]).collect(),
            end: death.map_or_else(|| self.session.reached(), |death| position(death)),
            ends_in_death: death.is_some(),
            total: self.total,
        }
    }

    /// How many of the first failures were refused a different request from all the rest.
    fn lone_strays(&self, failures: &[usize]) -> usize {
        let calls: Vec<_> = failures.iter().map(|&at| call_class(self.events[at])).collect();
        let are_strays = |count: &usize| {
            let (strays, rest) = calls.split_at(*count);
            rest.first().is_some_and(Option::is_some)
                && strays.iter().all(|call| call.is_some() && !rest.contains(call))
        };
        (1..CASCADE.min(calls.len())).rev().find(are_strays).unwrap_or(0)
    }

    /// An xfail that hid the same error before the first failure, in a test that is known to pass otherwise.
    fn earlier_xfail(&self, first: usize, poison: Poison<'_>) -> Option<usize> {
        let baseline = self.baseline.filter(|_| poison.kind == Kind::Oom)?;
        let is_new = |it: &&mut Observed<'_>| {
            it.event.is_hidden_oom() && it.test().is_some_and(|test| baseline.usually_passes(test))
        };
        self.events[..first].iter().position(is_new)
    }

    fn follows_from(&self, at: usize, poison: Poison<'_>) -> bool {
        let it = &*self.events[at];
        let is_gpu_s = poison.kind != Kind::Failure;
        match it.event.kind {
            // A rerun's error is never printed, and it may well pass next time.
            Kind::Unknown => self.has_lost_texts() && it.event.status.is_failure(),
            Kind::Oom => is_gpu_s && !self.is_own_fault(at),
            Kind::GpuFault if poison.kind == Kind::GpuFault => true,
            _ if poison_of(it) == Some(poison) => true,
            _ => is_gpu_s && it.event.status.is_failure() && it.error.is_some_and(|error| error.knock_on),
        }
    }

    /// Whether a failure with no text has lost it, and did not merely fail without a word.
    fn has_lost_texts(&self) -> bool {
        !self.session.finished || self.session.results.iter().all(|result| result.error.is_none())
    }

    /// A request that the device would refuse in any state neither starts a cascade nor follows from one.
    fn is_own_fault(&self, at: usize) -> bool {
        self.events[at].error.is_some_and(|error| fingerprint::is_too_large(error, self.total))
    }

    fn failures(&self) -> impl Iterator<Item = usize> {
        (0..self.events.len()).filter(|&at| is_failure(self.events[at]))
    }
}

/// The refused request, with all those that reserve a pool's address space counted as one.
fn call_class(it: &Observed<'_>) -> Option<Operation> {
    let operation = it.error?.call.as_ref()?.0;
    Some(if fingerprint::reserves_window(operation) { Operation::CreatePool } else { operation })
}
