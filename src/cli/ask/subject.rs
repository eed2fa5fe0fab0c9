//! Finds the job that `diff` and `brief` are asked about: by an id, a link or a file.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use firstfault_report::{Family, Job, LogState, Outcome, Report, answer::JobRef};

use super::require_jobs;
use crate::{
    answers::{Archive, Copied, Sources},
    cli::{fetch::progress_bar, globals::Globals, probe::stored_id, source::Source},
    config::Config,
    github::{Github, Link, Target},
    history::History,
    inputs::Opened,
    store::{Attempt, Store},
};

/// The options that name a job.
#[derive(Clone, Debug, clap::Args)]
pub(super) struct Wanted {
    /// A stored job's or family's id, the link of a job, a run or a pull request, or a log (- for stdin)
    #[arg(value_name = "JOB|FAMILY|LINK|LOG")]
    input: PathBuf,
    /// The stored repository that the id is in [default: the one that was fetched last]
    #[arg(long, value_name = "OWNER/REPO")]
    repository: Option<String>,
    /// Fetch the job's log and the nearest green one, if the store lacks them. A link always does
    #[arg(long)]
    fetch: bool,
}

/// Which of its jobs stands for a family.
#[derive(Clone, Copy)]
pub(super) enum Member {
    First,
    Example,
}

/// A job, in the report that diagnosed it.
pub(super) struct Subject {
    report: Report,
    archive: Box<dyn Archive>,
    config: Config,
    /// An index into the report's jobs.
    pub job: usize,
    family: Option<usize>,
    /// The job to compare it with, if the user has named one.
    pub green: Option<JobRef>,
}

impl Subject {
    pub fn sources(&self) -> Sources<'_> {
        Sources { report: &self.report, archive: &*self.archive, rules: &self.config.rules }
    }

    pub fn family(&self) -> Option<&Family> {
        self.family.map(|index| &self.report.families[index])
    }
}

impl Wanted {
    /// `green` is a log if the input is one, and otherwise a job's id.
    pub fn find(&self, green: Option<&Path>, member: Member, globals: &Globals) -> Result<Subject> {
        let config = globals.config()?;
        let text = self.input.to_string_lossy();
        ensure!(!text.is_empty(), "the input is empty; give an id, a link or a log");
        let (store, linked) = if text.starts_with("https://") || text.starts_with("http://") {
            let link: Link = text.parse()?;
            let github = globals.connect(&link.repository, progress_bar())?;
            let store = github.open_store(&globals.store_root()?, &link.repository)?;
            let attempts = fetch_linked(&github, &store, link.target)?;
            github.fetch_junit(&store, &attempts)?;
            (store, Some(attempts))
        } else if stored_id(&self.input).is_some() {
            (globals.open_store(self.repository.as_deref())?, None)
        } else {
            let Opened { report, green, files } = Opened::new(&self.input, green, &config)?;
            let job = most_telling(&report, |_| true).context("the file has no log in it")?;
            let archive =
                Box::new(Copied(move |job: &Job, text: &mut dyn std::io::Write| files.copy(job, text)));
            return Ok(Subject { report, archive, config, job, family: None, green });
        };

        let mut history = History::stored(&store, None)?;
        if linked.is_none() {
            require_jobs(&history)?;
        }
        // An attempt that is not over is not in the store.
        for attempt in linked.iter().flatten() {
            if store.attempt(attempt.run, attempt.attempt).is_none() {
                history.attempts.push(attempt.clone());
            }
        }
        let locate = || {
            let report = Source::default().report_of(globals, &store, history.clone())?;
            let sources = Sources { report: &report, archive: &store, rules: &config.rules };
            let (job, family) = match &linked {
                Some(attempts) => {
                    (linked_job(&report, attempts).context("no job of that link has finished")?, None)
                }
                None => by_id(sources, &text.to_ascii_lowercase(), member)?,
            };
            let green = green.map(|id| green_by_id(&report, id)).transpose()?;
            let nearest = green.or_else(|| sources.greens(&report.jobs[job]).first().copied());
            let lacking =
                nearest.into_iter().chain([&report.jobs[job]]).filter(|it| it.log == LogState::NotFetched);
            let lacking: Vec<_> = lacking.filter_map(|job| job.id).collect();
            let green = green.map(|green| sources.job_ref(green));
            anyhow::Ok((report, job, family, green, lacking))
        };
        let (mut report, mut job, mut family, mut green, lacking) = locate()?;
        if (self.fetch || linked.is_some()) && !lacking.is_empty() {
            let jobs = history.attempts.iter().flat_map(|attempt| &attempt.jobs);
            let jobs: Vec<_> = jobs.filter(|job| lacking.contains(&job.id)).cloned().collect();
            globals
                .connect(&store.origin().repository.name.parse()?, progress_bar())?
                .fetch_logs(&store, &jobs)?;
            (report, job, family, green, _) = locate()?;
        }
        if let Some(id) = green.as_ref().filter(|green| !green.log.was_read()).and_then(|green| green.id) {
            bail!("the store lacks the log of job {id}; `--fetch` gets it, if GitHub still has it");
        }
        Ok(Subject { report, archive: Box::new(store), config, job, family, green })
    }
}

/// The attempts that a link leads to, with only the job in it if it is a job's.
fn fetch_linked(github: &Github, store: &Store, target: Target) -> Result<Vec<Attempt>> {
    let attempt_of = |run, number: Option<u32>| {
        let mut attempts = github.fetch_run(store, run)?.into_iter();
        anyhow::Ok(attempts.rfind(|it| number.map_or_else(|| has_failure(it), |number| it.attempt == number)))
    };
    let attempts = match target {
        Target::Job(id) => vec![github.fetch_job(store, id)?],
        Target::Run { id, attempt } => attempt_of(id, attempt)?.into_iter().collect(),
        Target::PullRequest(number) => {
            let runs = github.pull_request(store, number)?.runs.into_iter();
            runs.filter_map(|run| attempt_of(run, None).transpose()).collect::<Result<_>>()?
        }
    };
    ensure!(
        !attempts.is_empty(),
        "no job of that link has failed; to ask about a green job, give its own link"
    );
    Ok(attempts)
}

fn has_failure(attempt: &Attempt) -> bool {
    attempt.jobs.iter().any(|job| job.outcome != Outcome::Passed)
}

fn linked_job(report: &Report, attempts: &[Attempt]) -> Option<usize> {
    let ids: Vec<_> = attempts.iter().flat_map(|attempt| &attempt.jobs).map(|job| Some(job.id)).collect();
    most_telling(report, |job| ids.contains(&job.id))
}

/// The first of some jobs that failed by itself.
fn most_telling(report: &Report, is_among: impl Fn(&Job) -> bool) -> Option<usize> {
    let jobs = report.jobs.iter().enumerate().filter(|(_, job)| is_among(job));
    let order = |job: &Job| (job.category.is_none(), job.consequence, job.outcome != Outcome::Failed);
    jobs.min_by_key(|(_, job)| order(job)).map(|(index, _)| index)
}

fn job_by_id(report: &Report, id: &str) -> Option<usize> {
    let id = Some(id.parse().ok()?);
    report.jobs.iter().position(|job| job.id == id)
}

fn green_by_id<'a>(report: &'a Report, id: &Path) -> Result<&'a Job> {
    let id = id.to_string_lossy();
    let job = job_by_id(report, &id).map(|index| &report.jobs[index]);
    job.with_context(|| {
        format!("no stored job has the id {id}; a stored job is compared with another, by its id")
    })
}

/// The indexes of a job, and of the family that it stands for if the id is a family's.
fn by_id(sources: Sources<'_>, id: &str, member: Member) -> Result<(usize, Option<usize>)> {
    let report = sources.report;
    if let Some(job) = job_by_id(report, id) {
        return Ok((job, None));
    }
    // A family's own id comes before one that was merged into another.
    let is_own = report.families.iter().any(|family| family.id.starts_with(id));
    let fits = |family: &Family| if is_own { family.id.starts_with(id) } else { family.has_id(id) };
    let mut families = report.families.iter().enumerate().filter(|(_, family)| fits(family));
    let Some((index, family)) = families.next() else {
        bail!(
            "no stored job or family has the id {id}, and no file that name; `firstfault report` lists families"
        );
    };
    ensure!(families.next().is_none(), "several families' ids start with {id}; give more of the id");
    let job = match member {
        Member::First => sources.first_of(family),
        Member::Example => family.example,
    };
    Ok((job, Some(index)))
}
