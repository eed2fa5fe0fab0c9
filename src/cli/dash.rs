//! `firstfault dash`, and the way into the dashboard for the other commands.

mod answers;
mod desktop;

use std::{
    io::{self, IsTerminal, Write},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use anyhow::{Context, Result, bail};
use firstfault_dashboards::{
    answer::Sheet,
    tui::{self, Dashboard, Host, HostError, OnProgress, Question},
};
use firstfault_report::{Confirmation, Family, Job, Report, Repository};

use super::{exit::Exit, fetch::progress_bar, globals::Globals, output, probe, source::Source};
use crate::{github::Progress, history::Demo, store::Store};

/// Explore a repository's failures in a terminal dashboard
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  firstfault dash OWNER/REPO
  firstfault dash --since 7d

Press ? in the dashboard for its keys.")]
pub(super) struct Args {
    #[command(flatten)]
    source: Source,
}

impl Args {
    pub(super) fn run(self, globals: &Globals) -> Result<Exit> {
        require_terminal()?;
        let store = self.source.store(globals, progress_bar())?;
        let report = self.source.report_on(globals, &store)?;
        open(
            globals,
            report,
            Data::Stored(Box::new(Stored { source: self.source, store: Mutex::new(store) })),
        )
    }
}

/// Whether the output is a terminal that the dashboard can be drawn on.
pub(super) fn has_terminal() -> bool {
    io::stdout().is_terminal() && std::env::var_os("TERM").is_none_or(|term| term != "dumb")
}

/// Lets a command fail before it does any work for a dashboard that cannot open.
pub(super) fn require_terminal() -> Result<()> {
    if !has_terminal() {
        bail!(
            "the dashboard needs a terminal; for a pipe or a file, use `report` or `analyze` with --format"
        );
    }
    Ok(())
}

/// Opens the dashboard on a report that will not change. `log` writes out the text of one of its jobs.
pub(super) fn show(
    globals: &Globals,
    report: Report,
    log: impl Fn(&Job, &mut dyn Write) -> Result<()> + Send + Sync + 'static,
) -> Result<Exit> {
    open(globals, report, Data::Fixed(Box::new(log)))
}

pub(super) fn show_demo(globals: &Globals, report: Report, demo: Demo) -> Result<Exit> {
    open(globals, report, Data::Demo(demo))
}

fn open(globals: &Globals, report: Report, data: Data) -> Result<Exit> {
    let dashboard = Dashboard::new(report, Services { globals: globals.clone(), data });
    output::holding_messages(|| tui::run(dashboard)).context("cannot use the terminal")?;
    Ok(Exit::Done)
}

type ReadLog = dyn Fn(&Job, &mut dyn Write) -> Result<()> + Send + Sync;

/// What the dashboard is showing.
enum Data {
    /// Files.
    Fixed(Box<ReadLog>),
    Demo(Demo),
    Stored(Box<Stored>),
}

impl Data {
    fn log(&self, job: &Job, text: &mut dyn Write) -> Result<()> {
        match self {
            Self::Fixed(log) => log(job, text),
            Self::Demo(demo) => Ok(text.write_all(demo.log(job.id.unwrap_or_default())?)?),
            Self::Stored(stored) => stored.log(job, text),
        }
    }
}

struct Stored {
    source: Source,
    store: Mutex<Store>,
}

impl Stored {
    fn store(&self) -> MutexGuard<'_, Store> {
        self.store.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn repository(&self) -> Repository {
        self.store().origin().repository.clone()
    }

    fn log(&self, job: &Job, text: &mut dyn Write) -> Result<()> {
        self.store().copy_log(job, text)
    }

    /// Fetches also if the command named no repository, since a refresh that found nothing new would mislead.
    fn refresh(&self, globals: &Globals, on_progress: OnProgress) -> Result<Report> {
        let listener = Arc::new(move |progress| match progress {
            Progress::Working(tally) => on_progress(&tally.to_string()),
            Progress::Warning(message) => on_progress(&message),
            Progress::Idle | Progress::Done(_) => on_progress("analysing"),
        });
        let name = self.source.repository.clone().unwrap_or_else(|| self.repository().name);
        let store = self.source.options.fetch(globals, &name, listener)?;
        let report = self.source.report_on(globals, &store)?;
        *self.store() = store;
        Ok(report)
    }
}

struct Services {
    globals: Globals,
    data: Data,
}

impl Host for Services {
    fn log(&self, job: &Job, text: &mut dyn Write) -> Result<(), HostError> {
        self.data.log(job, text).map_err(with_causes)
    }

    fn refresh(&self, on_progress: OnProgress) -> Result<Report, HostError> {
        match &self.data {
            Data::Fixed(_) | Data::Demo(_) => {
                Err("this report does not change; `firstfault dash OWNER/REPO` has one that does".into())
            }
            Data::Stored(stored) => stored.refresh(&self.globals, on_progress).map_err(with_causes),
        }
    }

    fn confirm(&self, family: &Family) -> Result<Confirmation, HostError> {
        let repository = match &self.data {
            Data::Fixed(_) | Data::Demo(_) => None,
            Data::Stored(stored) => Some(stored.repository()),
        };
        probe::confirm_family(family, repository.as_ref(), &self.globals).map_err(with_causes)
    }

    fn answer(&self, report: &Report, question: &Question) -> Result<Sheet, HostError> {
        self.sheet(report, question).map_err(with_causes)
    }

    fn browse(&self, address: &str) -> Result<(), HostError> {
        desktop::browse(address).map_err(with_causes)
    }

    fn copy(&self, text: &str) -> Result<(), HostError> {
        desktop::copy(text).map_err(with_causes)
    }
}

fn with_causes(error: anyhow::Error) -> HostError {
    format!("{error:#}").into()
}
