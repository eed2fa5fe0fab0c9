//! `firstfault dash`, and the way into the dashboard for the other commands.

mod desktop;

use std::io::{self, IsTerminal, Write};

use anyhow::{Context, Result, bail};
use firstfault_dashboards::tui::{self, Dashboard, Host, HostError};
use firstfault_report::{Confirmation, Family, Job, Report};

use super::{Exit, Globals, output, source::Source};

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
        show(self.source.report(globals)?, |_, _| bail!("logs cannot be opened yet"))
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
    report: Report,
    log: impl Fn(&Job, &mut dyn Write) -> Result<()> + Send + Sync + 'static,
) -> Result<Exit> {
    open(report, Services { log: Box::new(log) })
}

fn open(report: Report, services: Services) -> Result<Exit> {
    require_terminal()?;
    let dashboard = Dashboard::new(report, services);
    output::holding_messages(|| tui::run(dashboard)).context("cannot use the terminal")?;
    Ok(Exit::Done)
}

type ReadLog = dyn Fn(&Job, &mut dyn Write) -> Result<()> + Send + Sync;

struct Services {
    log: Box<ReadLog>,
}

impl Host for Services {
    fn log(&self, job: &Job, text: &mut dyn Write) -> Result<(), HostError> {
        (self.log)(job, text).map_err(with_causes)
    }

    fn refresh(&self, _progress: &(dyn Fn(&str) + Sync)) -> Result<Report, HostError> {
        Err("only `firstfault dash` can refresh".into())
    }

    fn confirm(&self, _family: &Family) -> Result<Confirmation, HostError> {
        Err("probes cannot be run yet".into())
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
