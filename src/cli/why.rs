//! `firstfault why`.

use std::{cell::RefCell, collections::HashMap, env};

use anyhow::{Result, bail};
use firstfault_dashboards::why as draw;
use firstfault_report::{State, Why};
use jiff::SignedDuration;
use serde::Deserialize;

use super::{
    Exit, Globals,
    fetch::{FetchOptions, progress_bar},
    output::{self, Format, Output},
};
use crate::{
    github::{Github, Link, Target},
    history::{self, History, Question},
    store::{Attempt, Store},
};

/// How much history before a run is fetched to judge it.
const LOOK_BACK: SignedDuration = SignedDuration::from_hours(14 * 24);

/// Say of each failed job of a run or pull request whether it is known, or new and probably yours
///
/// Exits with status 1 if any failure is new or unknown, or if the family that is asked about still happens,
/// or if no job of the change could have shown that family.
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  firstfault why https://github.com/OWNER/REPO/pull/123
  firstfault why https://github.com/OWNER/REPO/actions/runs/456 --format markdown
  firstfault why https://github.com/OWNER/REPO/pull/123 --family 7be1")]
pub(super) struct Args {
    /// The link of a pull request, a run or a job
    #[arg(value_name = "URL")]
    link: String,
    /// Also ask whether the change fixes this family, by its id or the start of it
    #[arg(long, value_name = "ID")]
    family: Option<String>,
    #[command(flatten)]
    options: FetchOptions,
    #[command(flatten)]
    output: Output,
}

/// What a link leads to.
struct Subject {
    heading: Why,
    attempts: Vec<Attempt>,
    base_branch: Option<String>,
    job: Option<u64>,
}

impl Args {
    pub(super) fn run(self, globals: &Globals) -> Result<Exit> {
        let link: Link = self.link.parse()?;
        let config = globals.config()?;
        let github = globals.connect(&link.repository, progress_bar())?;
        let store = github.open_store(&globals.store_root()?, &link.repository)?;
        let Subject { heading, mut attempts, base_branch, job } =
            Subject::fetch(&github, &store, link.target)?;
        // The run that asks cannot have finished.
        let asking = env::var("GITHUB_RUN_ID").ok().and_then(|id| id.parse().ok());
        attempts.iter_mut().filter(|it| Some(it.run) == asking).for_each(|it| it.conclusion = None);
        if self.family.is_some() {
            // Only its log shows whether a green job still runs the family's tests.
            let jobs: Vec<_> = attempts.iter().flat_map(|attempt| attempt.jobs.clone()).collect();
            github.fetch_logs(&store, &jobs)?;
        }
        let store = self.update(globals, &store, &attempts)?;

        let answers = RefCell::new(HashMap::new());
        let ask = |commit: &str| contains(&github, &store, &heading.commit, commit);
        let question = Question {
            runs: attempts.iter().map(|attempt| attempt.run).collect(),
            attempt: if let Target::Run { attempt, .. } = link.target { attempt } else { None },
            job,
            base_branch: base_branch.filter(|base| *base != store.origin().repository.default_branch),
            family: self.family.clone(),
            contains: &|commit| *answers.borrow_mut().entry(commit.to_owned()).or_insert_with(|| ask(commit)),
        };
        let mut history = History::stored(&store, None)?;
        let is_precedent = |attempt: &Attempt| Some(attempt.created_at) >= self.options.since;
        history.attempts.retain(|attempt| is_precedent(attempt) && !question.runs.contains(&attempt.run));
        history.attempts.extend(attempts);
        let why = history::why(history, &store, &config, &question)?;
        let why = Why { title: heading.title, url: heading.url, commit: heading.commit, ..why };
        self.print(&why)?;

        let unfixed = why.family.is_some_and(|check| matches!(check.state, State::Active | State::Silenced));
        let failed = unfixed || why.jobs.iter().any(|job| job.ruling.needs_attention());
        Ok(if failed { Exit::GateFailed } else { Exit::Done })
    }

    /// Fetches the history of the change's workflows. If the store has it, that takes a few requests.
    fn update(&self, globals: &Globals, store: &Store, attempts: &[Attempt]) -> Result<Store> {
        let mut options = self.options.clone();
        let began = attempts.iter().map(|attempt| attempt.created_at).min();
        options.since = options.since.or(began.and_then(|began| began.checked_sub(LOOK_BACK).ok()));
        if options.workflow.is_empty() {
            options.workflow = attempts.iter().map(|attempt| attempt.workflow_id.to_string()).collect();
            options.workflow.sort();
            options.workflow.dedup();
        }
        options.fetch(globals, &store.origin().repository.name, progress_bar())
    }

    fn print(&self, why: &Why) -> Result<()> {
        let drawing = match self.output.format() {
            Format::Json => return self.output.write(|out| output::json(out, why)),
            Format::Text => draw::text(why, self.output.text_options()),
            Format::Markdown => draw::markdown(why),
            Format::Html => draw::html(why),
        };
        self.output.write(|out| out.write_all(drawing.as_bytes()))
    }
}

impl Subject {
    fn fetch(github: &Github, store: &Store, target: Target) -> Result<Self> {
        let subject = match target {
            Target::Run { id, attempt } => {
                let attempts = github.fetch_run(store, id)?;
                if let Some(number) = attempt.filter(|&number| attempts.iter().all(|it| it.attempt != number))
                {
                    bail!("run {id} has no attempt {number}; give the run's own link");
                }
                Self::of_run(attempts, None)
            }
            Target::Job(id) => {
                let attempt = github.fetch_job(store, id)?;
                Self::of_run(github.fetch_run(store, attempt.run)?, attempt.jobs.first().map(|job| job.id))
            }
            Target::PullRequest(number) => {
                let pull = github.pull_request(store, number)?;
                let runs = pull.runs.iter().map(|&run| github.fetch_run(store, run));
                Self {
                    heading: Why { title: pull.title, url: pull.url, commit: pull.head, ..Why::default() },
                    attempts: runs.collect::<Result<Vec<_>, _>>()?.concat(),
                    base_branch: Some(pull.base_branch),
                    job: None,
                }
            }
        };
        let never_started = |attempt: &Attempt| {
            matches!(attempt.conclusion.as_deref(), Some("startup_failure" | "failure" | "cancelled"))
        };
        if subject.attempts.iter().all(|attempt| attempt.jobs.is_empty() && !never_started(attempt)) {
            bail!("no job has finished at that commit; ask again when one has");
        }
        Ok(subject)
    }

    fn of_run(attempts: Vec<Attempt>, job: Option<u64>) -> Self {
        let heading = |run: &Attempt| Why {
            title: run.title.clone(),
            url: run.url.clone(),
            commit: run.commit.clone(),
            ..Why::default()
        };
        let base_branch = attempts.first().and_then(|attempt| attempt.base_branch.clone());
        Self { heading: attempts.first().map(heading).unwrap_or_default(), attempts, base_branch, job }
    }
}

/// Whether `commit` is among the ancestors of `head`, if GitHub can say.
fn contains(github: &Github, store: &Store, head: &str, commit: &str) -> Option<bool> {
    #[derive(Deserialize)]
    struct Comparison {
        status: String,
    }
    let comparison: Comparison = github.get(store, &format!("compare/{commit}...{head}?per_page=1")).ok()?;
    match comparison.status.as_str() {
        "ahead" | "identical" => Some(true),
        "behind" | "diverged" => Some(false),
        _ => None,
    }
}
