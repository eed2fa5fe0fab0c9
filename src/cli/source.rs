//! Where a command's report comes from: the store, after a fetch if a repository is named.

use std::{path::PathBuf, sync::Arc};

use anyhow::{Context, Result};
use firstfault_report::Report;

use super::{
    fetch::{FetchOptions, progress_bar},
    globals::Globals,
    output,
};
use crate::{
    blame,
    config::Config,
    github::Listener,
    history::{self, History, Selection},
    reproduction,
    store::Store,
};

/// The options of `report`, `dash`, `export` and `publish` that choose the history.
#[derive(Clone, Debug, Default, clap::Args)]
pub(super) struct Source {
    /// The repository to fetch first [default: fetch nothing, and read the store]
    #[arg(value_name = "OWNER/REPO")]
    pub(super) repository: Option<String>,
    #[command(flatten)]
    pub(super) options: FetchOptions,
    /// Only the rows whose name contains this text; can be repeated
    #[arg(long, value_name = "TEXT")]
    row: Vec<String>,
    /// Only this family and its jobs, by its id or the start of it
    #[arg(long, value_name = "ID")]
    family: Option<String>,
    /// A checkout in which to look for leaked memory pools in a cascade's suspects
    #[arg(long = "source", value_name = "DIR")]
    checkout: Option<PathBuf>,
}

impl Source {
    /// Fetches if a repository is named, and then builds the report from the store.
    pub(super) fn report(&self, globals: &Globals) -> Result<Report> {
        self.report_on(globals, &self.store(globals, progress_bar())?)
    }

    /// The store, which is brought up to date if a repository is named.
    pub(super) fn store(&self, globals: &Globals, listener: Listener) -> Result<Store> {
        match &self.repository {
            Some(repository) => self.options.fetch(globals, repository, listener),
            None => {
                let store = globals.open_store(None)?;
                if self.options.shape_a_fetch() {
                    output::warning(
                        "--green, --reserve and --max-requests do nothing without OWNER/REPO to fetch",
                    );
                }
                Ok(store)
            }
        }
    }

    /// Builds the report from a store as it is.
    pub(super) fn report_on(&self, globals: &Globals, store: &Store) -> Result<Report> {
        self.report_of(globals, store, History::stored(store, self.options.since)?)
    }

    /// Builds the report on a history whose logs are in the store.
    pub(super) fn report_of(&self, globals: &Globals, store: &Store, history: History) -> Result<Report> {
        let config = globals.config()?;
        let mut report = history::report_on(history, store, &config, &self.selection())?;
        if report.jobs.is_empty() && report.notice.is_some() {
            output::warning(
                "no stored job fits --branch, --workflow and --row; report without them to see the names",
            );
        } else if let Some(since) = self.options.since.filter(|_| report.jobs.is_empty()) {
            output::warning(format_args!("no stored job started since {since:.0}; try an earlier --since"));
        }
        config.doubts(&report.families).for_each(output::warning);
        let unreadable;
        (report.probes, unreadable) = store.confirmations();
        for path in unreadable {
            let path = path.display();
            output::warning(format_args!("{path} is not a probe's result; import it again, or delete it"));
        }
        add_reproductions(&mut report, store, &config);
        self.add_findings(&mut report, &config)?;
        let github = match &self.repository {
            Some(name) if self.options.allow_extras() && !report.coverage.partial => {
                Some(globals.connect(&name.parse()?, Arc::new(|_| {}))?)
            }
            _ => None,
        };
        if let Some(warning) = blame::add_to(&mut report, store, &config, github) {
            output::warning(warning);
        }
        Ok(report)
    }

    fn selection(&self) -> Selection {
        Selection {
            branch: self.options.branch.clone(),
            workflows: self.options.workflow.clone(),
            rows: self.row.clone(),
            family: self.family.clone(),
        }
    }

    fn add_findings(&self, report: &mut Report, config: &Config) -> Result<()> {
        let Some(checkout) = &self.checkout else { return Ok(()) };
        let suspects: Vec<_> = report.families.iter_mut().flat_map(|family| &mut family.suspects).collect();
        let tests: Vec<_> = suspects.iter().map(|suspect| &suspect.test).collect();
        let findings = firstfault_hygiene::findings_for_tests(checkout, &tests, &config.hygiene)
            .with_context(|| format!("--source {}", checkout.display()))?;
        suspects.into_iter().zip(findings).for_each(|(suspect, findings)| suspect.findings = findings);
        Ok(())
    }
}

/// Adds to a report on a store what `reproduce` has found, and what it needs on another machine.
fn add_reproductions(report: &mut Report, store: &Store, config: &Config) {
    let (results, unreadable) = store.reproductions();
    for path in unreadable {
        output::warning(format_args!(
            "{} is not a result of `reproduce`; import it again, or delete it",
            path.display()
        ));
    }
    reproduction::apply(report, results);
    let replays = reproduction::of_families(report, |job| store.facts(job.id?, &config.rules).ok());
    reproduction::attach(report, replays);
    reproduction::add_shuffles(report, |job, text| store.copy_log(job, text));
}
