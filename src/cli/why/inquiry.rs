//! Fetches a change and the history around it, and has it judged.

use std::{cell::RefCell, collections::HashMap, env};

use anyhow::Result;
use firstfault_report::Why;
use jiff::SignedDuration;
use serde::Deserialize;

use super::subject::Subject;
use crate::{
    cli::{
        fetch::{FetchOptions, progress_bar},
        globals::Globals,
    },
    github::{Github, Link, Target},
    history::{self, History, Question},
    store::{Attempt, Store},
};

/// How much history before a run is fetched to judge it.
const LOOK_BACK: SignedDuration = SignedDuration::from_hours(14 * 24);

/// A link, with the way to its repository.
pub(in crate::cli) struct Inquiry<'a> {
    pub github: Github,
    pub store: Store,
    pub target: Target,
    options: &'a FetchOptions,
    globals: &'a Globals,
}

/// The rulings on a change, and where they belong.
pub(in crate::cli) struct Answer {
    pub why: Why,
    pub pull: Option<u64>,
    /// The commit in the merge queue that was asked about.
    pub queued: Option<String>,
    /// The runs that are not over, each with its attempt.
    pub running: Vec<(u64, u32)>,
}

impl<'a> Inquiry<'a> {
    pub fn open(link: &str, options: &'a FetchOptions, globals: &'a Globals) -> Result<Self> {
        let link: Link = link.parse()?;
        globals.config()?;
        let github = globals.connect(&link.repository, progress_bar())?;
        let store = github.open_store(&globals.store_root()?, &link.repository)?;
        Ok(Self { github, store, target: link.target, options, globals })
    }

    /// If `is_whole`, it is about all runs of the change, whatever the link names.
    pub fn answer(&self, family: Option<&str>, is_whole: bool) -> Result<Answer> {
        let Subject { heading, mut attempts, base_branch, pull, queued, attempt, job } =
            Subject::fetch(&self.github, &self.store, self.target, is_whole)?;
        let asking = asking_run();
        attempts.iter_mut().filter(|it| Some(it.run) == asking).for_each(|it| it.conclusion = None);
        if family.is_some() {
            // Only its log shows whether a green job still runs the family's tests.
            let jobs: Vec<_> = attempts.iter().flat_map(|attempt| attempt.jobs.clone()).collect();
            self.github.fetch_logs(&self.store, &jobs)?;
        }
        attempts.iter().try_for_each(|attempt| self.github.fetch_cancelled_logs(&self.store, attempt))?;
        let store = self.update(&attempts)?;

        let answers = RefCell::new(HashMap::new());
        let ask = |commit: &str| contains(&self.github, &store, &heading.commit, commit);
        let question = Question {
            runs: attempts.iter().map(|attempt| attempt.run).collect(),
            attempt,
            job,
            base_branch: base_branch.filter(|base| *base != store.origin().repository.default_branch),
            family: family.map(str::to_owned),
            contains: &|commit| *answers.borrow_mut().entry(commit.to_owned()).or_insert_with(|| ask(commit)),
        };
        let running = attempts.iter().filter(|it| it.is_running()).map(|it| (it.run, it.attempt)).collect();
        let mut history = History::stored(&store, None)?;
        let is_precedent = |attempt: &Attempt| Some(attempt.created_at) >= self.options.since;
        history.attempts.retain(|attempt| is_precedent(attempt) && !question.runs.contains(&attempt.run));
        history.attempts.extend(attempts);
        let why = history::why(history, &store, &self.globals.config()?, &question)?;
        let why = Why { title: heading.title, url: heading.url, commit: heading.commit, ..why };
        Ok(Answer { why, pull, queued, running })
    }

    /// Fetches the history of the change's workflows. If the store has it, that takes a few requests.
    fn update(&self, attempts: &[Attempt]) -> Result<Store> {
        let mut options = self.options.clone();
        let began = attempts.iter().map(|attempt| attempt.created_at).min();
        options.since = options.since.or(began.and_then(|began| began.checked_sub(LOOK_BACK).ok()));
        if options.workflow.is_empty() {
            options.workflow = attempts.iter().map(|attempt| attempt.workflow_id.to_string()).collect();
            options.workflow.sort();
            options.workflow.dedup();
        }
        options.fetch(self.globals, &self.store.origin().repository.name, progress_bar())
    }
}

/// The run that firstfault is a step of, which cannot have finished.
pub(in crate::cli) fn asking_run() -> Option<u64> {
    env::var("GITHUB_RUN_ID").ok()?.parse().ok()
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
