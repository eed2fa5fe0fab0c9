//! Every job, diagnosed and indexed by row, run, branch and commit.

use firstfault_engine::log::Facts;
use firstfault_report::{Coverage, Job, Kind, Outcome, Report, Run, plural};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::{
    History, Logs,
    places::Places,
    reading::{Listed, Read, Reader},
    table::Numbers,
    trail::{Numbering, Tests, Trail},
};
use crate::{config::Config, store::Attempt};

/// Where a job stands in the history. Each family scans every job, so this is kept small.
#[derive(Debug, Default)]
pub(super) struct Slot {
    pub(super) name: u32,
    pub(super) row: u32,
    /// An index into the report's runs. Each file counts as a run of its own.
    pub(super) run: u32,
    pub(super) branch: u32,
    /// The same for jobs that tested the same code.
    pub(super) code: u32,
    /// On the default branch, an index into [`Survey::commits`].
    pub(super) commit: Option<u32>,
    pub(super) green: bool,
    pub(super) has_cascade: bool,
    pub(super) has_oom_failure: bool,
    /// Present if its log was read.
    pub(super) trail: Option<Box<Trail>>,
    pub(super) failed_step: Option<Box<str>>,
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
pub(super) struct Survey {
    pub(super) report: Report,
    /// One for each of the report's jobs.
    pub(super) slots: Vec<Slot>,
    pub(super) places: Places,
    pub(super) tests: Tests,
    /// The default branch's commits, in the order in which they were first tested.
    pub(super) commits: Vec<String>,
}

impl Survey {
    pub(super) fn of_files(files: Vec<(Job, Facts)>, config: &Config) -> Self {
        let places = Places::of_files(files.iter().map(|(job, _)| job.name.as_str()).collect(), &config.rows);
        let numbering = Numbering::default();
        let trail =
            |(job, facts): (Job, Facts)| (job.log.was_read().then(|| Box::new(numbering.trail(&facts))), job);
        let files: Vec<_> = files.into_par_iter().map(trail).collect();
        let mut survey = Self::default();
        for (index, (trail, mut job)) in (0..).zip(files) {
            let name = places.find(0, &job.name);
            let row = places.names[name].row;
            job.row.clone_from(&places.rows[row]);
            survey.slots.push(Slot {
                name: name as u32,
                row: row as u32,
                run: index,
                code: index,
                trail,
                ..Slot::of(&job)
            });
            survey.report.jobs.push(job);
        }
        survey.report.coverage = coverage(&survey.report.jobs, Vec::new());
        Self { places, tests: numbering.finish(), ..survey }
    }

    pub(super) fn of_history(history: History, logs: &dyn Logs, config: &Config) -> Self {
        let History { repository, mut attempts, since, mut gaps } = history;
        attempts.sort_by_key(|attempt| (attempt.created_at, attempt.run, attempt.attempt));
        let places = Places::of_attempts(&attempts, &config.rows);
        let all = list(&attempts, &places);
        let (older, listed) = all.split_at(all.partition_point(|it| Some(it.job.started_at) < since));

        let reader = Reader { logs, rules: &config.rules, numbering: Numbering::default() };
        let (read_logs, baselines) = reader.read(listed, older, places.rows.len());
        let mut jobs = reader.diagnose(listed, &read_logs, baselines);
        jobs.iter_mut().zip(listed).for_each(|(job, it)| job.row.clone_from(&places.rows[it.row]));

        let mut errors = read_logs.iter().flatten().filter_map(|read| read.as_ref().err());
        if let Some(first) = errors.next() {
            gaps.push(format!("{} could not be read: {first}.", plural(errors.count() + 1, "log")));
        }
        let mut survey = Self { places, tests: reader.numbering.finish(), ..Self::default() };
        survey.report.coverage = coverage(&jobs, gaps);
        survey.report.jobs = jobs;
        survey.index(&attempts, listed, read_logs, &repository.default_branch);
        survey.report.repository = Some(repository);
        survey
    }

    /// Fills in the runs, the commits and the slots.
    fn index(&mut self, attempts: &[Attempt], listed: &[Listed<'_>], read: Vec<Read>, default_branch: &str) {
        let (mut runs, mut commits) = (Numbers::default(), Numbers::default());
        let (mut branches, mut codes) = (Numbers::default(), Numbers::default());
        let mut slots = FxHashMap::default();
        let oldest = listed.first().map(|it| it.job.started_at);
        for attempt in attempts {
            let on_default = is_on(attempt, default_branch);
            // Numbered even before the window, so that a late re-run of an old commit stays old.
            let commit = on_default.then(|| commits.of(&attempt.commit));
            if oldest.is_none_or(|oldest| attempt.jobs.iter().all(|job| job.started_at < oldest)) {
                continue;
            }
            let run = runs.of(attempt.run);
            match self.report.runs.get_mut(run as usize) {
                Some(known) => known.attempts = known.attempts.max(attempt.attempt),
                None => self.report.runs.push(run_of(attempt)),
            }
            // A pull request's run tests a merge with whatever its base was at the time.
            let merge = is_pull_request(attempt).then_some(attempt.run);
            let branch = branches.of((&attempt.branch, attempt.from_fork, on_default));
            slots.insert(attempt.run, (run, branch, codes.of((&attempt.commit, merge)), commit));
        }
        self.commits = commits.into_values().into_iter().cloned().collect();
        let slot = |((it, read), job): ((&Listed<'_>, Read), &Job)| {
            let (run, branch, code, commit) = slots[&it.attempt.run];
            Slot {
                name: it.name as u32,
                row: it.row as u32,
                run,
                branch,
                code,
                commit,
                trail: read.and_then(Result::ok).map(|(_, trail)| trail),
                failed_step: it.job.failed_step.as_deref().map(Box::from),
                ..Slot::of(job)
            }
        };
        self.slots = listed.iter().zip(read).zip(&self.report.jobs).map(slot).collect();
    }

    pub(super) fn jobs(&self) -> &[Job] {
        &self.report.jobs
    }

    /// Each row's jobs, oldest first.
    pub(super) fn jobs_by_row(&self) -> Vec<Vec<usize>> {
        let mut rows = vec![Vec::new(); self.places.rows.len()];
        for (job, slot) in self.slots.iter().enumerate() {
            rows[slot.row as usize].push(job);
        }
        rows
    }

    /// In how many of these jobs' logs a test passed.
    pub(super) fn passes(&self, jobs: impl Iterator<Item = usize>, test: &str) -> usize {
        let Some(test) = self.tests.id(test) else { return 0 };
        jobs.filter_map(|job| self.slots[job].trail.as_ref()).filter(|trail| trail.passed.has(test)).count()
    }

    /// A job's run. A file has none.
    pub(super) fn run(&self, job: usize) -> Option<&Run> {
        self.report.runs.get(self.slots[job].run as usize)
    }
}

fn list<'a>(attempts: &'a [Attempt], places: &Places) -> Vec<Listed<'a>> {
    let mut all = Vec::new();
    for attempt in attempts {
        all.extend(attempt.jobs.iter().map(|job| {
            let name = places.find(attempt.workflow_id, &job.name);
            Listed { attempt, job, name, row: places.names[name].row }
        }));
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

fn is_pull_request(attempt: &Attempt) -> bool {
    attempt.event.starts_with("pull_request")
}

fn is_on(attempt: &Attempt, branch: &str) -> bool {
    attempt.branch.as_deref() == Some(branch) && !attempt.from_fork && !is_pull_request(attempt)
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
