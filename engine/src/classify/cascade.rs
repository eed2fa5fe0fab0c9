//! Tells background errors from cascades, and a cascade's onset from its victims.

use std::collections::BTreeMap;

use firstfault_report::{Kind, Operation, Outcome, Role, Status};
use rustc_hash::FxHashSet;

use super::{Baseline, Context, fingerprint, observe::Observed, test_function};
use crate::log::Facts;

/// The fewest failures that make a cascade.
const CASCADE: usize = 3;

pub(super) fn assign_roles(
    observed: &mut [Observed<'_>],
    facts: &Facts,
    context: &Context<'_>,
    outcome: Outcome,
) {
    if let Some(baseline) = context.baseline {
        observed.iter_mut().for_each(|it| recognise_victim(it, baseline));
    }
    let baseline = context.baseline.filter(|baseline| baseline.knows_health());
    for it in observed.iter_mut().filter(|it| is_background(it, baseline, outcome)) {
        it.event.role = Role::Background;
    }
    let total = facts.readings.iter().filter_map(|reading| reading.total).max();
    for events in observed.chunk_by_mut(|a, b| a.event.session == b.event.session) {
        let Some(session) = events[0].event.session.map(|index| &facts.sessions[index as usize]) else {
            continue;
        };
        let mut processes = BTreeMap::<_, Vec<_>>::new();
        for it in events.iter_mut().filter(|it| it.event.role != Role::Background) {
            processes.entry(it.event.worker.clone()).or_default().push(it);
        }
        let lost_texts = !session.finished || session.results.iter().all(|result| result.error.is_none());
        for events in processes.into_values() {
            Process { events, baseline, total, is_shared: !session.process_per_test, lost_texts }
                .find_cascade();
        }
    }
}

fn recognise_victim(it: &mut Observed<'_>, baseline: &Baseline) {
    let is_lost = it.event.kind == Kind::Unknown && matches!(it.event.status, Status::Failed | Status::Error);
    if is_lost && let Some(kind) = it.test().and_then(|test| baseline.falls_to(test)) {
        (it.event.kind, it.event.inferred) = (kind, true);
    }
}

fn is_background(it: &Observed<'_>, baseline: Option<&Baseline>, outcome: Outcome) -> bool {
    let is_xfail = it.event.status == Status::Xfailed;
    match (baseline, it.test()) {
        // A test that loses its xfail fails outright, with the same background error.
        (Some(baseline), Some(test)) => {
            baseline.usually_xfails(test) && (is_xfail || hides_same_error(it, test, baseline))
        }
        _ => is_xfail && outcome == Outcome::Passed,
    }
}

fn hides_same_error(it: &Observed<'_>, test: &str, baseline: &Baseline) -> bool {
    it.event.kind == Kind::Oom && baseline.reason(test, "").is_some_and(|reason| reason.kind == Kind::Oom)
}

/// The events of one process, other than its background.
struct Process<'p, 'a> {
    events: Vec<&'p mut Observed<'a>>,
    baseline: Option<&'p Baseline>,
    /// The device's memory, if anything measured it.
    total: Option<u64>,
    /// False if each test is really a process of its own, and only the device is shared.
    is_shared: bool,
    /// Whether a failure with no text has lost it, and did not merely fail without a word.
    lost_texts: bool,
}

impl Process<'_, '_> {
    fn find_cascade(mut self) {
        let poisons =
            [Kind::Oom, Kind::GpuFault].into_iter().filter(|&kind| self.is_shared || kind == Kind::Oom);
        let known = poisons.filter_map(|kind| Some((self.onset_of(kind)?, kind))).min();
        let Some((first, kind)) = known.or_else(|| self.blind_onset()) else { return };
        let onset = self.earlier_xfail(first, kind).unwrap_or(first);
        for at in onset..self.events.len() {
            let role = match self.events[at].event.status {
                _ if at == onset => Role::Onset,
                Status::Died if self.is_shared => Role::Terminal,
                _ if self.follows_from(at, kind) => Role::Victim,
                _ => continue,
            };
            let event = &mut self.events[at].event;
            event.role = role;
            if event.kind == Kind::Unknown && role != Role::Terminal {
                (event.kind, event.inferred) = (kind, true);
            }
        }
    }

    /// The first failure of this kind from which enough others follow.
    fn onset_of(&self, kind: Kind) -> Option<usize> {
        let stated: Vec<_> = self
            .failures()
            .filter(|&at| self.events[at].event.kind == kind && !self.is_oversized(at))
            .collect();
        let first = *stated.get(self.lone_strays(&stated))?;
        let members: Vec<_> =
            self.failures().filter(|&at| at >= first && self.follows_from(at, kind)).collect();
        let known = members.iter().filter(|&&at| self.events[at].event.kind != Kind::Unknown).count();
        (known >= CASCADE || self.functions(&members) >= CASCADE).then_some(first)
    }

    /// Where a death took every error's text, several different tests failing before it.
    fn blind_onset(&self) -> Option<(usize, Kind)> {
        self.events.last().filter(|last| self.is_shared && last.event.status == Status::Died)?;
        let is_lost = |it: &Observed<'_>| {
            it.event.kind == Kind::Unknown || it.event.kind == Kind::Oom && it.error.is_none()
        };
        let lost: Vec<_> = self.failures().filter(|&at| is_lost(self.events[at])).collect();
        let first = *lost.first().filter(|_| self.functions(&lost) >= CASCADE)?;
        // Xfails print their reasons as they go, and other jobs have some of the lost errors, so either
        // can show what the failures around them were.
        let has_oom =
            self.events[first..].iter().any(|it| it.event.kind == Kind::Oom) && self.baseline.is_some();
        Some((first, if has_oom { Kind::Oom } else { Kind::Unknown }))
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
    fn earlier_xfail(&self, first: usize, kind: Kind) -> Option<usize> {
        let baseline = self.baseline.filter(|_| kind == Kind::Oom)?;
        let is_new = |it: &&mut Observed<'_>| {
            it.event.is_hidden_oom() && it.test().is_some_and(|test| baseline.usually_passes(test))
        };
        self.events[..first].iter().position(is_new)
    }

    fn follows_from(&self, at: usize, kind: Kind) -> bool {
        let Observed { event, error, .. } = &*self.events[at];
        match event.kind {
            // A rerun's error is never printed, and it may well pass next time.
            Kind::Unknown => self.lost_texts && event.status.is_failure(),
            Kind::Oom => !self.is_oversized(at),
            own => own == kind || error.is_some_and(|error| error.knock_on && event.status.is_failure()),
        }
    }

    /// A request larger than the device fails in any state, so it neither starts a cascade nor follows from one.
    fn is_oversized(&self, at: usize) -> bool {
        self.events[at].error.is_some_and(|error| fingerprint::is_oversized(error, self.total))
    }

    fn failures(&self) -> impl Iterator<Item = usize> {
        (0..self.events.len())
            .filter(|&at| matches!(self.events[at].event.status, Status::Failed | Status::Error))
    }

    /// How many different test functions these are. A result with no name may be any.
    fn functions(&self, members: &[usize]) -> usize {
        let function =
            |&at: &usize| self.events[at].test().map(test_function).ok_or(self.events[at].event.line);
        members.iter().map(function).collect::<FxHashSet<_>>().len()
    }
}

/// The refused request, with all those that reserve a pool's address space counted as one.
fn call_class(it: &Observed<'_>) -> Option<Operation> {
    let operation = it.error?.call.as_ref()?.0;
    Some(if fingerprint::reserves_window(operation) { Operation::CreatePool } else { operation })
}
