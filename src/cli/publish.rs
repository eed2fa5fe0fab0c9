//! `firstfault publish`.

mod family_issues;

use std::{
    env,
    fs::{self, File},
    io::Write,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use firstfault_dashboards::{markdown, safe};
use firstfault_report::Report;
use jiff::Timestamp;

use self::family_issues::FamilyIssues;
use super::{exit::Exit, fetch::progress_bar, gate::Gate, globals::Globals, output, source::Source};
use crate::{
    github::{Github, Issue},
    publish::{self, Change, News},
    store::{self, Published, Snapshot, Store},
};

/// Write the report to a job's summary, its annotations and one issue that updates itself
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  firstfault publish OWNER/REPO --since 30d --issue --label ci
  firstfault publish --issue --dry-run
  firstfault publish OWNER/REPO --family-issues 600

In a workflow it also prints annotations, and sets the step's outputs.")]
#[command(group = clap::ArgGroup::new("any_issue").multiple(true))]
pub(super) struct Args {
    #[command(flatten)]
    source: Source,
    /// Add the summary to this file [default: print it]
    #[arg(long, value_name = "FILE", env = "GITHUB_STEP_SUMMARY")]
    summary: Option<PathBuf>,
    /// Create the issue, or bring it up to date
    #[arg(long, group = "any_issue")]
    issue: bool,
    /// The title with which to create it
    #[arg(long, value_name = "TEXT", default_value = "CI failures, by cause", requires = "issue")]
    title: String,
    /// A label with which to create issues; can be repeated
    #[arg(long, value_name = "NAME", requires = "any_issue")]
    label: Vec<String>,
    #[command(flatten)]
    family_issues: FamilyIssues,
    /// Include everything that fits, and not only the most important
    #[arg(long)]
    all: bool,
    /// Print what would be published, and publish nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    gate: Gate,
}

/// The way to the issue, and the issue if it exists.
struct Tracker {
    github: Github,
    issue: Option<Issue>,
}

impl Args {
    pub(super) fn run(self, globals: &Globals) -> Result<Exit> {
        let store = self.source.store(globals, progress_bar())?;
        let mut report = self.source.report_on(globals, &store)?;
        safe::mask(&mut report);
        // Two at once would each create the issue.
        let _lock = (!self.dry_run).then(|| store.lock(|| output::warning(store::BUSY))).transpose()?;
        let last = store.published();

        // Trouble with the issue is reported last, so that it costs neither the summary nor the outputs.
        let tracker = self.issue.then(|| Tracker::find(globals, &store, last.issue));
        let before = tracker.iter().flatten().find_map(Tracker::snapshot).or(last.snapshot);
        let news = News::since(before.as_ref(), &report, Timestamp::now());
        if self.dry_run {
            self.rehearse(&report, &news, tracker.transpose()?.as_ref())?;
            self.family_issues.keep(globals, &store, &report, &self.label, true)?;
            return Ok(self.gate.check(&report));
        }

        self.summarise(&report, &news)?;
        let issue = tracker.map(|tracker| self.file(&tracker?, &store, &report, &news)).transpose();
        set_outputs(&report, &news, issue.as_ref().ok().and_then(Option::as_ref))?;
        let issue = issue?.map(|issue| issue.number).or(last.issue);
        store.save_published(&Published { issue, snapshot: Some(news.snapshot) })?;
        self.family_issues.keep(globals, &store, &report, &self.label, false)?;
        Ok(self.gate.check(&report))
    }

    fn summary_text(&self, report: &Report, news: &News<'_>) -> String {
        // The limit is on the whole file, which the step may have begun.
        let taken =
            self.summary.as_ref().and_then(|path| fs::metadata(path).ok()).map_or(0, |file| file.len());
        let max_bytes = publish::room(publish::SUMMARY_BYTES, taken as usize);
        publish::summary(report, news, markdown::Options { all: self.all, max_bytes })
    }

    fn summarise(&self, report: &Report, news: &News<'_>) -> Result<()> {
        let text = self.summary_text(report, news);
        match &self.summary {
            Some(path) => append(path, &text)?,
            None => output::stdout().write_all(text.as_bytes())?,
        }
        if env::var("GITHUB_ACTIONS").is_ok_and(|value| value == "true") {
            for command in publish::annotations(report, news) {
                writeln!(output::stdout(), "{command}")?;
            }
        }
        Ok(())
    }

    fn file(&self, tracker: &Tracker, store: &Store, report: &Report, news: &News<'_>) -> Result<Issue> {
        let body = publish::issue_body(tracker.preface(), report, news, self.all)?;
        let (verb, issue) = match &tracker.issue {
            Some(issue) => {
                let reopen = should_reopen(issue, news);
                let verb = if reopen { "reopened" } else { "updated" };
                (verb, tracker.github.update_issue(store, issue.number, &body, reopen)?)
            }
            None => ("created", tracker.github.create_issue(store, &self.title, &body, &self.label)?),
        };
        output::note(format_args!("{verb} issue {}: {}", issue.number, web_page(&issue)));
        Ok(issue)
    }

    fn rehearse(&self, report: &Report, news: &News<'_>, tracker: Option<&Tracker>) -> Result<()> {
        let text = match tracker {
            Some(tracker) => publish::issue_body(tracker.preface(), report, news, self.all)?,
            None => self.summary_text(report, news),
        };
        output::stdout().write_all(text.as_bytes())?;
        for command in publish::annotations(report, news) {
            output::note(format_args!("would annotate: {}", command.trim_start_matches(':')));
        }
        match tracker.map(|tracker| &tracker.issue) {
            Some(Some(issue)) if should_reopen(issue, news) => {
                output::note(format_args!("would reopen issue {}", issue.number))
            }
            Some(Some(issue)) => output::note(format_args!("would update issue {}", issue.number)),
            Some(None) => output::note(format_args!("would create the issue {:?}", safe::line(&self.title))),
            None => {}
        }
        Ok(())
    }
}

impl Tracker {
    fn find(globals: &Globals, store: &Store, remembered: Option<u64>) -> Result<Self> {
        let github = globals.connect(&store.origin().repository.name.parse()?, progress_bar())?;
        Ok(Self { issue: github.find_issue(store, remembered)?, github })
    }

    fn preface(&self) -> &str {
        self.issue.as_ref().and_then(Issue::split_at_marker).map_or("", |(preface, _)| preface)
    }

    fn snapshot(&self) -> Option<Snapshot> {
        publish::snapshot_in(self.issue.as_ref()?.split_at_marker()?.1)
    }
}

/// Closing the issue says that the team has seen it, which holds until there is bad news.
fn should_reopen(issue: &Issue, news: &News<'_>) -> bool {
    issue.is_closed() && news.count(Change::New) + news.count(Change::Worse) > 0
}

fn web_page(issue: &Issue) -> String {
    issue.html_url.as_deref().and_then(safe::web_address).unwrap_or_default()
}

fn set_outputs(report: &Report, news: &News<'_>, issue: Option<&Issue>) -> Result<()> {
    let Some(path) = env::var_os("GITHUB_OUTPUT").filter(|path| !path.is_empty()) else { return Ok(()) };
    let outputs = [
        ("families", report.families.len().to_string()),
        ("new", news.count(Change::New).to_string()),
        ("worse", news.count(Change::Worse).to_string()),
        ("fixed", news.count(Change::Fixed).to_string()),
        ("partial", report.coverage.partial.to_string()),
        ("issue-url", issue.map(web_page).unwrap_or_default()),
    ];
    append(path.as_ref(), &outputs.map(|(name, value)| format!("{name}={value}\n")).concat())
}

fn append(path: &Path, text: &str) -> Result<()> {
    let file = File::options().append(true).create(true).open(path);
    file.and_then(|mut file| file.write_all(text.as_bytes()))
        .with_context(|| format!("cannot write {}", path.display()))
}
