//! The tests that may poison the process, from the order in which tests ran before each onset.

mod evidence;
mod process;
mod rank;

use firstfault_engine::{classify::test_function, log::Turnout};
use firstfault_report::Suspect;
use rustc_hash::FxHashSet;

use self::{
    evidence::cases,
    process::Process,
    rank::{MOST_SUSPECTS, rank},
};
use super::{
    group::{Group, Sighting},
    judge::{Judgement, Seen, Trial},
    record::{Record, Step, TestSet},
};

const NEIGHBOURS: usize = 5;

/// More of the newest onsets, or clean jobs, would only cost time.
const MOST_PROCESSES: usize = 400;

/// A cascade's suspects, best first, and what they rest on.
pub(super) fn suspects(
    record: &Record,
    group: &Group,
    judgement: &Judgement,
    exposed: &[Trial],
) -> (Vec<Suspect>, String) {
    let members: Vec<_> = group.members().map(|member| member[0]).collect();
    let poisoned: Vec<_> =
        members.iter().rev().filter_map(|&first| poisoned(record, first)).take(MOST_PROCESSES).collect();
    if poisoned.iter().all(|process| process.before_onset().is_empty()) {
        return (
            Vec::new(),
            "No log names the tests that passed before the onset. Run them with -v.".to_owned(),
        );
    }
    if is_order_fixed(&poisoned) {
        let basis = match poisoned.len() {
            1 => "One onset proves nothing about order. These ran just before it, or are new.",
            _ => {
                "The test order is fixed, so it proves nothing. These ran just before the onset, or are new."
            }
        };
        return (circumstantial(record, &poisoned, judgement), basis.to_owned());
    }
    let session = members.last().and_then(|last| last.event(record)?.session).unwrap_or_default();
    let clean = exposed.iter().rev().filter(|trial| trial.seen == Seen::Clean);
    let healthy =
        clean.filter_map(|trial| healthy(record, trial.job(), session as usize)).take(MOST_PROCESSES);
    let onsets = poisoned.len();
    let processes: Vec<_> = poisoned.into_iter().chain(healthy).collect();
    let victims = group.events(record).filter_map(|event| record.tests.id(event.test.as_deref()?));
    let victims = victims.map(|test| test as usize).collect();
    rank(cases(record, &processes, &victims), onsets, processes.len())
}

fn poisoned(record: &Record, first: Sighting) -> Option<Process> {
    let event = first.event(record)?;
    let session = event.session? as usize;
    let all: Vec<_> = record.slots[first.job].inventory.as_ref()?.sessions.get(session)?.steps().collect();
    let test = record.tests.id(event.test.as_deref()?)?;
    let is_onset = |step: &Step| step.test == test && step.turnout != Turnout::Passed;
    let worker = all.iter().find(|step| is_onset(step))?.worker;
    let steps: Vec<_> = all.iter().filter(|step| step.worker == worker).copied().collect();
    let planned = record.jobs()[first.job].sessions.get(session).and_then(|session| session.planned);
    let suite = f64::from(planned.unwrap_or_default()).max(all.len() as f64);
    Some(Process { onset: steps.iter().position(is_onset), steps, suite })
}

/// With several workers, a clean process may simply never have met a polluter.
fn healthy(record: &Record, job: usize, session: usize) -> Option<Process> {
    let steps: Vec<_> = record.slots[job].inventory.as_ref()?.sessions.get(session)?.steps().collect();
    let single = !steps.is_empty() && steps.iter().all(|step| step.worker == 0);
    single.then_some(Process { suite: steps.len() as f64, steps, onset: None })
}

/// Whether most tests follow the same test in one log as in the next.
fn is_order_fixed(processes: &[Process]) -> bool {
    let pairs = |process: &Process| -> FxHashSet<_> {
        process.steps.windows(2).map(|pair| (pair[0].test, pair[1].test)).collect()
    };
    let alike = |both: &&[Process]| {
        let (one, other) = (pairs(&both[0]), pairs(&both[1]));
        2 * one.intersection(&other).count() > one.len().min(other.len())
    };
    let sample = &processes[..processes.len().min(12)];
    2 * sample.windows(2).filter(alike).count() >= sample.len() - 1
}

/// What there is to offer without random order: new tests, and then the onset's neighbours.
fn circumstantial(record: &Record, poisoned: &[Process], judgement: &Judgement) -> Vec<Suspect> {
    let name = |step: &Step| test_function(record.tests.name(step.test));
    let ran = poisoned.iter().flat_map(|process| process.before_onset().iter().rev());
    let ran = ran.filter(|step| step.turnout != Turnout::Skipped).map(name);
    let old = tests_before(record, judgement.beginning.first_bad);
    let new = ran.clone().filter(|test| !old.is_empty() && !old.contains(test));
    let new = new.map(|test| (test, "is new since the last good commit, and runs before the onset"));
    let mut seen = FxHashSet::default();
    let mut found: Vec<_> =
        new.filter(|&(test, _)| seen.insert(test)).take(MOST_SUSPECTS - NEIGHBOURS).collect();
    found.extend(
        ran.filter(|&test| seen.insert(test))
            .take(NEIGHBOURS)
            .map(|test| (test, "ran just before the onset")),
    );
    found
        .into_iter()
        .map(|(test, reason)| Suspect {
            test: test.to_owned(),
            reason: reason.to_owned(),
            ..Suspect::default()
        })
        .collect()
}

/// The test functions in the logs of earlier commits. Empty unless one of those logs is whole.
fn tests_before(record: &Record, first_bad: Option<u32>) -> FxHashSet<&str> {
    let earlier =
        record.slots.iter().filter(|slot| slot.code.commit.is_some() && slot.code.commit < first_bad);
    let mut old = TestSet::default();
    for inventory in earlier
        .filter_map(|slot| slot.inventory.as_ref())
        .filter(|inventory| inventory.finished && inventory.names_passes)
    {
        [&inventory.passed, &inventory.failed, &inventory.muted]
            .into_iter()
            .for_each(|tests| old.union_with(tests));
    }
    old.ones().map(|test| test_function(record.tests.name(test as u32))).collect()
}
