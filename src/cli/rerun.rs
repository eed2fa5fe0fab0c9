//! `firstfault rerun`.

use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use firstfault_report::{Outlook, plural};

use super::{
    exit::Exit,
    fetch::FetchOptions,
    globals::Globals,
    output::{self, Output},
    why::{self, Inquiry, Telling, asking_run},
};
use crate::{github::Target, rerun::Limits, store};

/// Re-run the failed jobs of a run or pull request, but only if that can make it green
///
/// Every failure of the change must be a known flake or a passing outage. Exits with status 0 if the change is
/// green or its next attempt is under way, and 1 if not. Needs the permission actions: write.
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  firstfault rerun https://github.com/OWNER/REPO/pull/123 --dry-run
  firstfault rerun https://github.com/OWNER/REPO/actions/runs/456 --wait --max-attempts 8 --budget 1200")]
pub(super) struct Args {
    /// The link of a pull request or a run
    #[arg(value_name = "URL")]
    link: String,
    /// The most attempts that a run may have, with its first
    #[arg(long, value_name = "N", default_value_t = 6, value_parser = clap::value_parser!(u32).range(2..=51))]
    max_attempts: u32,
    /// The most runner minutes that the repository's re-runs may take in 24 hours, whoever starts them
    #[arg(long, value_name = "MINUTES", default_value_t = 600)]
    budget: u32,
    /// Wait for each attempt and judge it anew, until the change is green or no attempt is worth it
    #[arg(long)]
    wait: bool,
    /// Stop waiting after so many minutes
    #[arg(long, value_name = "MINUTES", default_value_t = 330, requires = "wait")]
    timeout: u32,
    /// Say what would be re-run, and write nothing to GitHub
    #[arg(long, conflicts_with_all = ["wait", "comment", "status"])]
    dry_run: bool,
    #[command(flatten)]
    telling: Telling,
    #[command(flatten)]
    options: FetchOptions,
    #[command(flatten)]
    output: Output,
}

impl Args {
    pub(super) fn run(self, globals: &Globals) -> Result<Exit> {
        let inquiry = Inquiry::open(&self.link, &self.options, globals)?;
        let only = match inquiry.target {
            Target::Job(_) => bail!("a run's failed jobs are re-run together; give the run's link"),
            Target::Run { id, .. } if Some(id) == asking_run() => {
                bail!("a run cannot re-run itself; call this from a workflow that workflow_run starts")
            }
            Target::Run { id, .. } => Some(id),
            Target::PullRequest(_) => None,
        };
        let is_ours = |run: u64| only.is_none_or(|only| only == run);
        let deadline = Instant::now() + Duration::from_mins(self.timeout.into());
        loop {
            let mut answer = inquiry.answer(None, true)?;
            let mut awaited: Vec<_> =
                answer.running.iter().copied().filter(|&(run, _)| is_ours(run)).collect();
            answer.why.outlooks.retain(|outlook| answer.running.iter().all(|&(run, _)| run != outlook.run));
            awaited.iter().for_each(|(run, _)| output::note(format_args!("run {run} is in progress")));
            let mut is_stuck =
                answer.why.jobs.iter().filter(|job| job.id == 0).count() > answer.why.unfinished as usize;
            let started =
                answer.why.outlooks.iter_mut().filter(|it| is_ours(it.run)).try_for_each(|outlook| {
                    match self.start(&inquiry, outlook)? {
                        true => awaited.push((outlook.run, outlook.attempt + 1)),
                        false => is_stuck = true,
                    }
                    anyhow::Ok(())
                });
            started.and(self.telling.tell(&inquiry, &answer))?;
            let mut goes_on = self.wait && !is_stuck && !awaited.is_empty();
            for (run, attempt) in awaited {
                if goes_on && !inquiry.github.wait_for(&inquiry.store, run, attempt, deadline)? {
                    output::warning(format_args!(
                        "--timeout is over, and attempt {attempt} of run {run} is not"
                    ));
                    (goes_on, is_stuck) = (false, true);
                }
            }
            if !goes_on {
                why::print(&answer.why, &self.output)?;
                return Ok(if is_stuck { Exit::GateFailed } else { Exit::Done });
            }
        }
    }

    /// Tells whether the run's next attempt is under way.
    fn start(&self, Inquiry { github, store, .. }: &Inquiry<'_>, outlook: &mut Outlook) -> Result<bool> {
        let _lock = store.lock(|| output::warning(store::BUSY))?;
        let limits = Limits { attempts: self.max_attempts, minutes: self.budget.into() };
        let is_under_way = limits.start(github, store, outlook, self.dry_run)?;
        let Outlook { run, jobs, .. } = *outlook;
        let what = format!("{} of run {run}, as attempt {}", plural(jobs, "job"), outlook.attempt + 1);
        output::note(match &outlook.obstacle {
            Some(obstacle) => format!("not re-running run {run}. {obstacle}"),
            None if self.dry_run => format!("would re-run {what}"),
            None => format!("re-running {what}"),
        });
        Ok(is_under_way)
    }
}
