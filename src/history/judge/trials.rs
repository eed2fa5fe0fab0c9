//! Which jobs could have shown a fault: the denominator of every rate and test.

use firstfault_report::{Job, Phase};
use rustc_hash::FxHashSet;

use crate::history::{
    group::{Group, Shape, is_infrastructure},
    stats::Tally,
    survey::{Slot, Survey},
    table::commonest,
    trail::{TestId, TestSet},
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

/// The trials to `keep`. That is usually most of them, so there is room for all from the start.
pub(super) fn those(trials: &[Trial], keep: impl FnMut(&Trial) -> bool) -> Vec<Trial> {
    let mut kept = trials.to_vec();
    kept.retain(keep);
    kept
}

/// What each row is known to run.
pub(in crate::history) struct Repertoires {
    rows: Vec<Repertoire>,
    /// For each job, whether its row's [`rules_out`](Repertoire::rules_out) it. Every family asks.
    ruled_out: Vec<bool>,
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
    /// Whether a job with no log was too brief to have run the tests, as when a change of docs skips them.
    fn rules_out(&self, slot: &Slot, job: &Job) -> bool {
        let times = job.seconds.zip(self.quickest);
        slot.trail.is_none() && times.is_some_and(|(own, quickest)| own < quickest / TOO_QUICK)
    }
}

impl Repertoires {
    pub(in crate::history) fn of(survey: &Survey) -> Self {
        let mut rows = vec![Repertoire::default(); survey.places.rows.len()];
        for (slot, job) in survey.slots.iter().zip(survey.jobs()) {
            if let Some(trail) = &slot.trail {
                let row = &mut rows[slot.row as usize];
                row.tests.extend(&trail.passed);
                row.tests.extend(&trail.failed);
                row.known |= trail.names_passes && trail.finished || slot.green && trail.sessions.is_empty();
                row.quickest = row.quickest.into_iter().chain(job.seconds.filter(|_| trail.finished)).min();
            }
        }
        let jobs = survey.slots.iter().zip(survey.jobs());
        let ruled_out = jobs.map(|(slot, job)| rows[slot.row as usize].rules_out(slot, job)).collect();
        Self { rows, ruled_out }
    }
}

/// The jobs that say something about a group, oldest first.
pub(in crate::history) fn trials(survey: &Survey, repertoires: &Repertoires, group: &Group) -> Vec<Trial> {
    let target = Target::of(survey, group);
    let rows = target.rows(survey, &repertoires.rows, group);
    let mut members = group.members().map(|member| member[0].job).peekable();
    let mut trials = Vec::with_capacity(survey.slots.len());
    for (job, slot) in survey.slots.iter().enumerate() {
        let seen = match members.next_if_eq(&job) {
            Some(_) => Some(Seen::Hit),
            None if !rows[slot.row as usize] || repertoires.ruled_out[job] => None,
            None => target.seen_by(slot, &survey.jobs()[job]),
        };
        trials.extend(seen.map(|seen| Trial { index: job as u32, seen }));
    }
    trials
}

/// Where a fault would show.
struct Target {
    shape: Shape,
    tests: Vec<TestId>,
    session: Option<usize>,
    /// Whether it fails jobs, so that a green job is clean even if its log was not read.
    fails_jobs: bool,
}

impl Target {
    fn of(survey: &Survey, group: &Group) -> Self {
        let in_tests = group.events(survey).filter(|event| event.phase != Some(Phase::Collect));
        let tests: FxHashSet<_> =
            in_tests.filter_map(|event| survey.tests.id(event.test.as_deref()?)).collect();
        let sessions = commonest(group.members().filter_map(|member| member[0].event(survey)?.session));
        Self {
            shape: group.signature.shape,
            tests: tests.into_iter().collect(),
            session: sessions.first().map(|&(session, _)| session as usize),
            fails_jobs: group.fails_jobs(survey),
        }
    }

    /// The rows that run its tests; or where no log tells, those whose jobs do the same kind of work.
    fn rows(&self, survey: &Survey, repertoires: &[Repertoire], group: &Group) -> Vec<bool> {
        let anywhere = matches!(self.shape, Shape::Step(category) if is_infrastructure(category));
        let mut rows: Vec<_> =
            repertoires.iter().map(|row| anywhere || row.tests.has_any(&self.tests)).collect();
        let mut kin = FxHashSet::default();
        for member in group.members() {
            let name = &survey.places.names[survey.slots[member[0].job].name as usize];
            rows[name.row] = true;
            kin.insert((name.workflow, name.stem()));
        }
        for name in &survey.places.names {
            let unknown = self.tests.is_empty() || !repertoires[name.row].known;
            rows[name.row] |= unknown && kin.contains(&(name.workflow, name.stem()));
        }
        rows
    }

    /// What a job that does not show the fault says about it. One that stopped short of it says nothing.
    fn seen_by(&self, slot: &Slot, job: &Job) -> Option<Seen> {
        let clean_if = |clean: bool| clean.then_some(Seen::Clean);
        let Some(trail) = &slot.trail else { return clean_if(slot.green && self.fails_jobs) };
        match self.shape {
            Shape::Step(category) if is_infrastructure(category) => Some(Seen::Clean),
            _ if self.session.is_none() => clean_if(slot.green),
            Shape::Cascade => clean_if(self.session_ran_through(slot, job)),
            _ if trail.failed.has_any(&self.tests) => None,
            _ if self.tests.is_empty() => clean_if(self.session_ran_through(slot, job)),
            _ => {
                let reached = |&test: &TestId| trail.passed.has(test) || trail.muted.has(test);
                let settled = slot.green && trail.names_passes || self.tests.iter().all(reached);
                match (settled, trail.passed.has_any(&self.tests)) {
                    (true, true) => Some(Seen::Clean),
                    (true, false) => Some(Seen::Absent),
                    (false, _) => clean_if(!trail.names_passes && self.session_ran_through(slot, job)),
                }
            }
        }
    }

    fn session_ran_through(&self, slot: &Slot, job: &Job) -> bool {
        let session = self.session.and_then(|session| job.sessions.get(session));
        slot.green && !job.sessions.is_empty()
            || session.is_some_and(|session| {
                let counts = session.counts;
                let results = counts.passed
                    + counts.failed
                    + counts.errors
                    + counts.skipped
                    + counts.xfailed
                    + counts.xpassed;
                session.finished && session.planned.is_none_or(|planned| results >= planned)
            })
    }
}
