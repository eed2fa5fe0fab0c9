//! Which jobs could have shown a fault: the denominator of every rate and test.

use firstfault_report::{Job, Phase, Session};
use fixedbitset::FixedBitSet;
use rustc_hash::FxHashSet;

use super::{passes::Passes, quarantine::Blindness};
use crate::history::{
    group::{Group, Shape, is_infrastructure},
    record::{Record, RowKind, Slot, TestSet},
    stats::Tally,
    table::commonest,
};

/// A job that is this many times quicker than any that ran its row's tests did not run them.
const TOO_QUICK: u32 = 4;

/// What a job says about a fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::history) enum Seen {
    Hit,
    Clean,
    /// Its tests were skipped, xfailed or not there. This counts in no rate.
    Absent,
}

/// A job that says something about a fault.
#[derive(Clone, Copy, Debug)]
pub(in crate::history) struct Trial {
    /// Narrow, because each family copies and filters a list of nearly all jobs several times.
    index: u32,
    pub(in crate::history) row: u32,
    pub(in crate::history) seen: Seen,
}

impl Trial {
    pub(in crate::history) fn job(&self) -> usize {
        self.index as usize
    }

    pub(in crate::history) fn is_hit(&self) -> bool {
        self.seen == Seen::Hit
    }

    pub(in crate::history) fn tally(&self) -> Tally {
        if self.seen == Seen::Absent { Tally::default() } else { Tally::one(self.is_hit()) }
    }
}

pub(in crate::history) fn tally<'a>(trials: impl IntoIterator<Item = &'a Trial>) -> Tally {
    trials.into_iter().map(Trial::tally).sum()
}

/// The trials to `keep`. Which those are is hard to predict, so this does not branch on it.
pub(super) fn those(trials: &[Trial], mut keep: impl FnMut(&Trial) -> bool) -> Vec<Trial> {
    let (mut kept, mut count) = (trials.to_vec(), 0);
    for trial in trials {
        kept[count] = *trial;
        count += usize::from(keep(trial));
    }
    kept.truncate(count);
    kept
}

/// What each row is known to run.
pub(in crate::history) struct Repertoires {
    rows: Vec<Repertoire>,
    /// For each job, its row and what it has to show. Every family goes through these.
    jobs: Vec<(u32, Offer)>,
    passes: Passes,
}

#[derive(Clone, Copy)]
enum Offer {
    Log,
    /// It passed, and took long enough to have run its row's tests.
    Pass,
    Nothing,
}

#[derive(Clone, Default)]
struct Repertoire {
    tests: TestSet,
    /// Whether some log lists them all.
    known: bool,
    /// The seconds of the quickest job that ran them to the end.
    quickest: Option<u32>,
}

impl Repertoire {
    fn offer(&self, slot: &Slot, job: &Job) -> Offer {
        // As when a change of docs skips the tests.
        let is_brief =
            job.seconds.zip(self.quickest).is_some_and(|(own, quickest)| own < quickest / TOO_QUICK);
        match slot.inventory {
            Some(_) => Offer::Log,
            None if slot.green && !is_brief => Offer::Pass,
            None => Offer::Nothing,
        }
    }
}

impl Repertoires {
    pub(in crate::history) fn of(record: &Record) -> Self {
        let mut rows = vec![Repertoire::default(); record.places.rows.len()];
        for (slot, job) in record.slots.iter().zip(record.jobs()) {
            if let Some(inventory) = &slot.inventory {
                let row = &mut rows[slot.row as usize];
                row.tests.union_with(&inventory.passed);
                row.tests.union_with(&inventory.failed);
                row.known |=
                    inventory.names_passes && inventory.finished || slot.green && job.sessions.is_empty();
                row.quickest =
                    row.quickest.into_iter().chain(job.seconds.filter(|_| inventory.finished)).min();
            }
        }
        let jobs = record.slots.iter().zip(record.jobs());
        let jobs = jobs.map(|(slot, job)| (slot.row, rows[slot.row as usize].offer(slot, job))).collect();
        Self { rows, jobs, passes: Passes::of(record) }
    }
}

/// Looks for one fault in any job.
pub(in crate::history) struct Watch<'a> {
    record: &'a Record,
    jobs: &'a [(u32, Offer)],
    /// For each row, whether it could show the fault.
    rows: Vec<bool>,
    shape: Shape,
    tests: Vec<usize>,
    /// Some of the jobs that passed them all.
    passed_in: FixedBitSet,
    /// The files of those tests.
    files: FxHashSet<&'a str>,
    session: Option<usize>,
    /// How many tests pass in that session where the fault shows, as a median.
    usual_passes: u32,
    /// Whether it fails jobs, so that a green job is clean even if its log was not read.
    fails_jobs: bool,
    /// If it is quarantined, the green jobs that are an exception to that.
    blindness: Option<Blindness>,
    /// Whether it stops jobs before any test runs.
    precedes_tests: bool,
}

impl<'a> Watch<'a> {
    pub(super) fn new(record: &'a Record, repertoires: &'a Repertoires, group: &Group) -> Self {
        let in_tests = group.events(record).filter(|event| event.phase != Some(Phase::Collect));
        let names: FxHashSet<_> = in_tests.filter_map(|event| event.test.as_deref()).collect();
        let sessions = commonest(group.members().filter_map(|member| member[0].event(record)?.session));
        let session = sessions.first().map(|&(session, _)| session as usize);
        let passes =
            group.jobs().filter_map(|job| Some(record.jobs()[job].sessions.get(session?)?.counts.passed));
        let mut passes: Vec<_> = passes.collect();
        passes.sort_unstable();
        let mut watch = Self {
            record,
            jobs: &repertoires.jobs,
            rows: Vec::new(),
            passed_in: FixedBitSet::new(),
            shape: group.signature.shape,
            tests: names.iter().filter_map(|name| Some(record.tests.id(name)? as usize)).collect(),
            files: names.iter().filter_map(|name| name.split("::").next()).collect(),
            session,
            usual_passes: passes.get(passes.len() / 2).copied().unwrap_or_default(),
            fails_jobs: group.fails_jobs(record),
            blindness: Blindness::of(record, group),
            precedes_tests: group
                .jobs()
                .all(|job| record.jobs()[job].sessions.is_empty() && record.slots[job].inventory.is_some()),
        };
        if watch.shape == Shape::Failure && session.is_some() {
            watch.passed_in = repertoires.passes.of_all(&watch.tests);
        }
        watch.rows = watch.rows(&repertoires.rows, group);
        watch
    }

    /// The jobs that say something about its group, oldest first.
    pub(super) fn trials(&self, group: &Group) -> Vec<Trial> {
        let mut trials = Vec::with_capacity(self.jobs.len());
        let trial = |job: usize, seen| Trial { index: job as u32, row: self.jobs[job].0, seen };
        let mut start = 0;
        for member in group.jobs().map(Some).chain([None]) {
            let end = member.unwrap_or(self.jobs.len());
            trials.extend((start..end).filter_map(|job| Some(trial(job, self.seen(job)?))));
            trials.extend(member.map(|job| trial(job, Seen::Hit)));
            start = end + 1;
        }
        trials
    }

    /// What a job that does not show the fault says about it. One that stopped short of it says nothing.
    #[inline]
    pub(in crate::history) fn seen(&self, job: usize) -> Option<Seen> {
        match self.jobs[job] {
            (row, _) if !self.rows[row as usize] => None,
            (_, Offer::Pass) if self.blindness.as_ref().is_some_and(|it| it.covers(self.record, job)) => None,
            (_, Offer::Pass) if self.fails_jobs => Some(Seen::Clean),
            (_, Offer::Log) if self.passed_in.contains(job) => Some(Seen::Clean),
            (_, Offer::Log) => self.seen_in_log(job),
            (_, Offer::Pass | Offer::Nothing) => None,
        }
    }

    fn is_in(&self, tests: &TestSet) -> bool {
        self.tests.iter().any(|&test| tests.contains(test))
    }

    fn seen_in_log(&self, job: usize) -> Option<Seen> {
        let (Slot { green, inventory, .. }, job) = (&self.record.slots[job], &self.record.jobs()[job]);
        let (green, inventory) = (*green, inventory.as_deref()?);
        let clean_if = |clean: bool| clean.then_some(Seen::Clean);
        let ran_through = || green && !job.sessions.is_empty() || self.session_ran_through(job);
        match self.shape {
            Shape::Step(category) if is_infrastructure(category) => Some(Seen::Clean),
            _ if self.session.is_none() => clean_if(green || self.precedes_tests && !job.sessions.is_empty()),
            Shape::Cascade => clean_if(ran_through()),
            _ if self.is_in(&inventory.failed) => None,
            _ if self.tests.is_empty() => clean_if(ran_through()),
            _ => {
                let reached =
                    |&test: &usize| inventory.passed.contains(test) || inventory.muted.contains(test);
                let settled =
                    self.tests.iter().all(reached) || inventory.names_passes && (green || ran_through());
                match (settled, self.is_in(&inventory.passed)) {
                    (true, true) => Some(Seen::Clean),
                    (true, false) => Some(Seen::Absent),
                    (false, _) => clean_if(!inventory.names_passes && ran_through()),
                }
            }
        }
    }

    /// The rows that run its tests; or where no log tells, those whose jobs do the same kind of work.
    fn rows(&self, repertoires: &[Repertoire], group: &Group) -> Vec<bool> {
        let record = self.record;
        let anywhere = matches!(self.shape, Shape::Step(category) if is_infrastructure(category));
        let mut rows: Vec<_> = repertoires.iter().map(|row| anywhere || self.is_in(&row.tests)).collect();
        let mut siblings = FxHashSet::default();
        for name in group.jobs().map(|job| record.name(job)) {
            rows[name.row] = true;
            siblings.insert((name.workflow, name.stem()));
        }
        for name in &record.places.names {
            let unknown = self.tests.is_empty() || !repertoires[name.row].known;
            rows[name.row] |= unknown && siblings.contains(&(name.workflow, name.stem()));
            rows[name.row] &= record.row_kinds[name.row] == RowKind::Work;
        }
        rows
    }

    /// A session can reach its summary with few of its tests, or without the file that has the fault.
    fn session_ran_through(&self, job: &Job) -> bool {
        let Some(&Session { counts, finished, planned, .. }) =
            self.session.and_then(|at| job.sessions.get(at))
        else {
            return false;
        };
        let results =
            counts.passed + counts.failed + counts.errors + counts.skipped + counts.xfailed + counts.xpassed;
        let mut uncollected = job.events.iter().filter(|event| event.phase == Some(Phase::Collect));
        finished
            && planned.is_none_or(|planned| results >= planned)
            && counts.passed > self.usual_passes / 2
            && (counts.errors == 0
                || !uncollected.any(|it| it.test.as_deref().is_some_and(|file| self.files.contains(file))))
    }
}
