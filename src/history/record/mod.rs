//! The record of trials: every job, diagnosed, with the tests that it reached and the code that it tested.

mod baselines;
mod cache;
mod diagnosis;
mod dictionary;
mod inventory;
mod lineage;
mod places;
mod reading;
mod renames;
mod row_kind;
mod test_order;

use std::sync::atomic::{AtomicBool, Ordering};

use firstfault_engine::{classify::Baseline, log::Facts};
use firstfault_report::{Coverage, Job, Kind, Outcome, Report, Run, plural};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

pub use self::{
    baselines::{Example, FileBaselines},
    cache::Orders,
    dictionary::Dictionary,
    inventory::{Inventory, MACHINE, TestSet},
    lineage::Code,
    places::{Name, Places},
    row_kind::RowKind,
    test_order::{Step, TestId, TestOrder},
};
use self::{
    inventory::Numbering,
    reading::{Listed, Read, Reader},
};
use super::{History, Logs, table::Numbers};
use crate::{config::Config, store::Attempt};

/// A runner with fewer jobs is taken for one that is made anew each time.
const JOBS_OF_A_LASTING_RUNNER: u32 = 5;

/// Where a job stands in the history. Each family scans every job, so this is kept small.
#[derive(Debug, Default)]
pub struct Slot {
    pub name: u32,
    pub row: u32,
    /// An index into the report's runs. Each file counts as a run of its own.
    pub run: u32,
    pub code: Code,
    /// An index into [`Record::runners`].
    pub runner: Option<u32>,
    pub green: bool,
    pub has_cascade: bool,
    pub has_oom_failure: bool,
    /// Present if its log was read.
    pub inventory: Option<Box<Inventory>>,
}

impl Slot {
    /// What would otherwise be sought among a job's events again for each of them.
    fn of(job: &Job) -> Self {
        Self {
            green: job.outcome == Outcome::Passed,
            has_cascade: job.onset().is_some(),
            has_oom_failure: job
                .events
                .iter()
                .any(|event| event.kind == Kind::Oom && event.status.is_failure()),
            ..Self::default()
        }
    }
}

/// A report without rows or families, and the indexes from which those are made.
#[derive(Debug, Default)]
pub struct Record {
    pub report: Report,
    /// One for each of the report's jobs.
    pub slots: Vec<Slot>,
    pub places: Places,
    /// One for each row.
    pub row_kinds: Vec<RowKind>,
    /// One for each row. Files have none.
    pub baselines: Vec<Baseline>,
    pub tests: Dictionary,
    /// The names of packages, and their versions.
    pub packages: Dictionary,
    /// The default branch's commits, in the order in which they were first tested.
    pub commits: Vec<String>,
    /// The runners that last from job to job.
    pub runners: Vec<String>,
    /// The name of each failed job's failed step, by the job's index.
    pub failed_steps: FxHashMap<usize, String>,
    /// Whether a [`test_order`](Self::test_order) was asked for that was left out.
    has_missed_order: AtomicBool,
    /// The ids of the families that the quarantine file or some log names as quarantined.
    pub quarantined: FxHashSet<String>,
}

impl Record {
    pub fn of_files(files: Vec<(Job, Facts)>, config: &Config) -> Self {
        let texts: Vec<_> = files.iter().map(|(job, _)| job.name.as_str()).collect();
        let (places, names) = Places::of_files(&texts, &config.rows);
        let numbering = Numbering::default();
        let sessions = files.iter().flat_map(|(_, facts)| &facts.sessions);
        let quarantined = sessions.flat_map(|session| &session.quarantined).cloned().collect();
        let inventory = |(job, mut facts): (Job, Facts)| {
            // The job has these as events, and the dictionary can use their room.
            facts.sessions.iter_mut().for_each(|session| session.results = Vec::new());
            (job.log.was_read().then(|| Box::new(numbering.take_inventory(&mut facts))), job)
        };
        let files: Vec<_> = files.into_par_iter().map(inventory).collect();
        let mut record = Self { row_kinds: vec![RowKind::Work; places.rows.len()], ..Self::default() };
        for ((run, name), (inventory, mut job)) in (0..).zip(names).zip(files) {
            let row = places.names[name].row;
            job.row.clone_from(&places.rows[row]);
            let code = Code { id: run, ..Code::default() };
            record.slots.push(Slot {
                name: name as u32,
                row: row as u32,
                run,
                code,
                inventory,
                ..Slot::of(&job)
            });
            record.report.jobs.push(job);
        }
        record.report.coverage = coverage(&record.report.jobs, Vec::new());
        record.number_runners();
        let (tests, packages) = numbering.finish();
        Self { places, tests, packages, quarantined, ..record }
    }

    pub fn of_history(history: History, logs: &dyn Logs, config: &Config) -> Self {
        Self::read(history, logs, config, Orders::With)
    }

    pub fn read(history: History, logs: &dyn Logs, config: &Config, orders: Orders) -> Self {
        let History { repository, mut attempts, since, mut gaps } = history;
        attempts.sort_by_key(|attempt| (attempt.created_at, attempt.run, attempt.attempt));
        settle_workflow_names(&mut attempts);
        let (places, names) = Places::of_attempts(&attempts, &config.rows);
        let all = list(&attempts, &names, &places);
        let (older, listed) = all.split_at(all.partition_point(|it| Some(it.job.started_at) < since));

        let reader = Reader { logs, rules: &config.rules, orders };
        let (read, (tests, packages)) = reader.read(listed);
        let mut baselines = reader.baselines((listed, older), &read, &tests, places.rows.len());
        let mut jobs = reader.diagnose(listed, &read, &mut baselines);
        let row_kinds = row_kind::assign(listed, &read, &mut jobs, places.rows.len());
        for (job, it) in jobs.iter_mut().zip(listed).filter(|(_, it)| row_kinds[it.row] == RowKind::Work) {
            job.row.clone_from(&places.rows[it.row]);
        }

        let mut errors = read.iter().flatten().filter_map(|read| read.as_ref().err());
        if let Some(first) = errors.next() {
            gaps.push(format!("{} could not be read: {first}.", plural(errors.count() + 1, "log")));
        }
        let mut record = Self { places, row_kinds, baselines, tests, packages, ..Self::default() };
        let sessions = read.iter().flatten().flatten().flat_map(|digest| &digest.facts.sessions);
        record.quarantined =
            sessions.flat_map(|session| &session.quarantined).chain(&config.quarantined).cloned().collect();
        record.report.coverage = coverage(&jobs, gaps);
        record.report.jobs = jobs;
        record.index(&attempts, listed, read, &repository.default_branch);
        record.number_runners();
        record.report.repository = Some(repository);
        record
    }

    /// Fills in the runs, the commits and the slots.
    fn index(&mut self, attempts: &[Attempt], listed: &[Listed<'_>], read: Vec<Read>, default_branch: &str) {
        let codes;
        (self.commits, codes) = lineage::trace(attempts, default_branch);
        let mut runs = Numbers::default();
        let oldest = listed.first().map(|it| it.job.started_at);
        let in_window =
            |attempt: &&Attempt| attempt.jobs.iter().any(|job| oldest.is_some_and(|it| job.started_at >= it));
        for attempt in attempts.iter().filter(in_window) {
            match self.report.runs.get_mut(runs.of(attempt.run) as usize) {
                Some(known) => known.attempts = known.attempts.max(attempt.attempt),
                None => self.report.runs.push(run_of(attempt)),
            }
        }
        let slot = |((it, read), job): ((&Listed<'_>, Read), &Job)| Slot {
            name: it.name as u32,
            row: it.row as u32,
            run: runs.of(it.attempt.run),
            code: codes[&it.attempt.run],
            inventory: read.and_then(Result::ok).map(|digest| digest.inventory),
            ..Slot::of(job)
        };
        self.slots = listed.iter().zip(read).zip(&self.report.jobs).map(slot).collect();
        let failed_step = |(job, it): (usize, &Listed<'_>)| Some((job, it.job.failed_step.clone()?));
        self.failed_steps = listed.iter().enumerate().filter_map(failed_step).collect();
    }

    fn number_runners(&mut self) {
        let runners = || self.report.jobs.iter().map(|job| job.platform.runner.as_deref());
        let mut counts = FxHashMap::<&str, u32>::default();
        runners().flatten().for_each(|runner| *counts.entry(runner).or_default() += 1);
        let mut lasting = Numbers::default();
        for (slot, runner) in self.slots.iter_mut().zip(runners()) {
            slot.runner = runner.filter(|it| counts[it] >= JOBS_OF_A_LASTING_RUNNER).map(|it| lasting.of(it));
        }
        self.runners = lasting.into_values().into_iter().map(str::to_owned).collect();
    }

    pub fn name(&self, job: usize) -> &Name {
        &self.places.names[self.slots[job].name as usize]
    }

    pub fn row_kind(&self, job: usize) -> RowKind {
        self.row_kinds[self.slots[job].row as usize]
    }

    /// Whether two jobs are on one row, or on rows of one name in two workflows.
    pub fn is_same_place(&self, job: usize, other: usize) -> bool {
        let (a, b) = (self.name(job), self.name(other));
        a.row == b.row || a.workflow != b.workflow && a.text == b.text
    }

    pub fn jobs(&self) -> &[Job] {
        &self.report.jobs
    }

    /// Each row's jobs, oldest first.
    pub fn jobs_by_row(&self) -> Vec<Vec<usize>> {
        let mut rows = vec![Vec::new(); self.places.rows.len()];
        for (job, slot) in self.slots.iter().enumerate() {
            rows[slot.row as usize].push(job);
        }
        rows
    }

    /// In how many of these jobs' logs a test passed.
    pub fn passes(&self, jobs: impl Iterator<Item = usize>, test: &str) -> usize {
        let Some(test) = self.tests.id(test) else { return 0 };
        jobs.filter_map(|job| self.slots[job].inventory.as_ref())
            .filter(|inventory| inventory.passed.contains(test as usize))
            .count()
    }

    /// The order of one of a job's sessions.
    pub fn test_order(&self, job: usize, session: usize) -> Option<&TestOrder> {
        let test_order = self.slots[job].inventory.as_ref()?.sessions.get(session);
        self.has_missed_order.fetch_or(test_order.is_none(), Ordering::Relaxed);
        test_order
    }

    /// Reads the orders of the jobs with a cascade, if one has been missed. Returns whether one had.
    pub fn restore_missed_orders(&mut self, logs: &dyn Logs, config: &Config) -> bool {
        let has_missed = std::mem::take(self.has_missed_order.get_mut());
        let jobs = self.slots.par_iter_mut().zip(&self.report.jobs);
        jobs.filter(|(slot, _)| has_missed && slot.has_cascade).for_each(|(slot, job)| {
            let facts = job.id.and_then(|id| logs.facts(id, &config.rules).ok());
            if let Some((inventory, facts)) = slot.inventory.as_mut().zip(facts) {
                let test_order = |order| TestOrder::of(order, |name| self.tests.id(name)).unwrap_or_default();
                inventory.sessions =
                    facts.sessions.iter().map(|session| test_order(&session.order)).collect();
            }
        });
        has_missed
    }

    /// A job's run. A file has none.
    pub fn run(&self, job: usize) -> Option<&Run> {
        self.report.runs.get(self.slots[job].run as usize)
    }
}

/// With `run-name`, GitHub can give a run's title as its workflow's name.
fn settle_workflow_names(attempts: &mut [Attempt]) {
    let mut names = FxHashMap::default();
    for attempt in attempts.iter().filter(|attempt| attempt.workflow != attempt.title) {
        names.insert(attempt.workflow_id, attempt.workflow.clone());
    }
    for attempt in attempts.iter_mut().filter(|attempt| attempt.workflow == attempt.title) {
        attempt.workflow.clone_from(names.get(&attempt.workflow_id).unwrap_or(&attempt.title));
    }
}

fn list<'a>(attempts: &'a [Attempt], names: &[Vec<usize>], places: &Places) -> Vec<Listed<'a>> {
    let mut all = Vec::new();
    for (attempt, names) in attempts.iter().zip(names) {
        let jobs = attempt.jobs.iter().zip(names);
        all.extend(jobs.map(|(job, &name)| Listed { attempt, job, name, row: places.names[name].row }));
    }
    all.sort_by_key(|it| (it.job.started_at, it.job.id));
    all
}

fn run_of(attempt: &Attempt) -> Run {
    Run {
        id: attempt.run,
        number: attempt.run_number,
        workflow: attempt.workflow.clone(),
        title: attempt.title.clone(),
        commit: attempt.commit.clone(),
        branch: attempt.branch.clone(),
        event: attempt.event.clone(),
        created_at: Some(attempt.created_at),
        attempts: attempt.attempt,
        url: attempt.url.clone(),
    }
}

fn coverage(jobs: &[Job], gaps: Vec<String>) -> Coverage {
    let count = |outcome| {
        let ended_so = jobs.iter().filter(|job| job.outcome == outcome);
        ended_so.fold((0, 0), |(jobs, logs), job| (jobs + 1, logs + u32::from(job.log.was_read())))
    };
    let ((failed_jobs, failed_logs), (green_jobs, green_logs)) =
        (count(Outcome::Failed), count(Outcome::Passed));
    Coverage {
        from: jobs.first().and_then(|job| job.started_at),
        to: jobs.last().and_then(|job| job.started_at),
        failed_jobs,
        failed_logs,
        green_jobs,
        green_logs,
        partial: !gaps.is_empty(),
        gaps,
    }
}
