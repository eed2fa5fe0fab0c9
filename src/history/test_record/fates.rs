//! What became of one test in each job.

use firstfault_report::{Event, Job, Status, answer::Results};

use crate::history::record::{Inventory, Record, TestId, TestSet};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Fate {
    Failed,
    Passed,
    /// No log names it, but its row runs it, and it did not fail.
    Presumed,
    Skipped,
    Xfailed,
}

impl Fate {
    pub fn add_to(self, results: &mut Results) {
        results.presumed += u32::from(self == Self::Presumed);
        *match self {
            Self::Failed => &mut results.failed,
            Self::Passed | Self::Presumed => &mut results.passed,
            Self::Skipped => &mut results.skipped,
            Self::Xfailed => &mut results.xfailed,
        } += 1;
    }
}

/// A test, with all its parameters.
pub(super) struct Test<'a> {
    pub record: &'a Record,
    pub name: &'a str,
    pub ids: Vec<TestId>,
}

impl<'a> Test<'a> {
    fn is_in(&self, set: &TestSet) -> bool {
        self.ids.iter().any(|&id| set.contains(id as usize))
    }

    pub fn has(&self, event: &Event) -> bool {
        let name = event.test.as_deref().filter(|name| name.starts_with(self.name));
        name.and_then(|name| self.record.tests.id(name)).is_some_and(|id| self.ids.contains(&id))
    }

    /// Its failures in a job, with those that a retry made up for.
    pub fn failures(&self, job: &'a Job) -> impl Iterator<Item = &'a Event> {
        job.events.iter().filter(|event| is_failure(event) && self.has(event))
    }

    /// How many of these logs show it failing, or `None` if none shows it at all.
    pub fn failed_logs(&self, inventories: &[&Inventory]) -> Option<usize> {
        let failed = inventories.iter().filter(|inventory| self.is_in(&inventory.failed)).count();
        let is_named = |inventory: &&Inventory| self.is_in(&inventory.passed) || self.is_in(&inventory.muted);
        (failed > 0 || inventories.iter().any(is_named)).then_some(failed)
    }

    /// The jobs that reached it, oldest first. One that died before it says nothing.
    pub fn fates(&self) -> Vec<(usize, Fate)> {
        let record = self.record;
        // Whether each row runs it, by the row's last log that would show that, or until then by its first.
        let mut runs_it = vec![None; record.places.rows.len()];
        for slot in record.slots.iter().rev() {
            let row = &mut runs_it[slot.row as usize];
            *row =
                slot.inventory.as_ref().and_then(|inventory| self.is_run_in(inventory, slot.green)).or(*row);
        }
        let has_excuse = |job: &Job| job.events.iter().any(|event| event.excused && self.has(event));
        let is_quarantined = record.jobs().iter().any(has_excuse);
        let mut fates = Vec::new();
        for (index, slot) in record.slots.iter().enumerate() {
            let (row, job) = (&mut runs_it[slot.row as usize], &record.jobs()[index]);
            *row =
                slot.inventory.as_ref().and_then(|inventory| self.is_run_in(inventory, slot.green)).or(*row);
            let presumed_if =
                |ran_through: bool| (ran_through && *row == Some(true)).then_some(Fate::Presumed);
            let fate = match &slot.inventory {
                None => presumed_if(slot.green && !is_quarantined),
                Some(_) if has_excuse(job) => Some(Fate::Failed),
                Some(inventory) if self.is_in(&inventory.failed) => {
                    self.failures(job).next().map(|_| Fate::Failed)
                }
                Some(inventory) if self.is_in(&inventory.passed) => Some(Fate::Passed),
                Some(inventory) if self.is_in(&inventory.muted) => {
                    let is_xfail = |event: &Event| event.status == Status::Xfailed && self.has(event);
                    Some(if job.events.iter().any(is_xfail) { Fate::Xfailed } else { Fate::Skipped })
                }
                Some(inventory) => presumed_if(!inventory.names_passes && inventory.finished && ran_all(job)),
            };
            fates.extend(fate.map(|fate| (index, fate)));
        }
        fates
    }

    /// Whether a log shows that its row runs the test, or that it does not.
    fn is_run_in(&self, inventory: &Inventory, is_green: bool) -> Option<bool> {
        let has_run = self.is_in(&inventory.passed) || self.is_in(&inventory.failed);
        (has_run || self.is_in(&inventory.muted) || is_green && inventory.names_passes).then_some(has_run)
    }
}

pub(super) fn is_failure(event: &Event) -> bool {
    event.status.is_failure() || event.status == Status::Rerun || event.excused
}

/// A session that stops at its first failure, or cannot collect a file, reaches its summary too.
fn ran_all(job: &Job) -> bool {
    job.sessions.iter().all(|session| {
        let counts = session.counts;
        let reached =
            [counts.passed, counts.failed, counts.skipped, counts.xfailed, counts.xpassed].map(u64::from);
        let has_stopped =
            session.planned.map_or(counts.failed > 0, |all| reached.iter().sum::<u64>() < all.into());
        counts.errors == 0 && !has_stopped
    })
}
