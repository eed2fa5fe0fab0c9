//! `firstfault quarantine`.

mod add;
mod location;
mod plugin;

use std::io::Write;

use anyhow::Result;
use firstfault_dashboards::answer;

use self::location::{Location, report};
use super::{ask::Printing, exit::Exit, globals::Globals, output, source::Source};
use crate::quarantine::{self, Runner};

/// Excuse a known flake by its cause, so that any other failure of the same test stays red
///
/// A file that you review and commit says which tests are excused, with which error, on which rows and until
/// when. The tests still run, and an excused failure still counts in reports.
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  firstfault quarantine propose OWNER/REPO
  firstfault quarantine add 7be1 --owner @example/runtime --ticket '#12'
  firstfault quarantine plugin && python -m pytest -p firstfault_quarantine
  firstfault quarantine check OWNER/REPO")]
pub(super) struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(Debug, clap::Subcommand)]
enum Command {
    /// Say which families could be quarantined, and why the others must not be
    #[command(after_help = "Example:\n  firstfault quarantine propose OWNER/REPO --since 30d")]
    Propose(Question),
    Add(add::Args),
    /// Say which entries have lapsed, are proved fixed or hide a bug, and exit with status 1 if any
    #[command(
        after_help = "Example:\n  firstfault quarantine check OWNER/REPO --green all --format markdown"
    )]
    Check(Question),
    Plugin(plugin::Args),
    /// Print a filter that leaves the quarantined tests out of a run of googletest, ctest or nextest
    ///
    /// A filter goes by name alone. Run the tests that it leaves out in a second step, with --only, and give
    /// that step's log to `analyze --quarantine`.
    #[command(after_help = r#"Examples:
  ./tests --gtest_filter="$(firstfault quarantine filter googletest)"
  ctest -E "$(firstfault quarantine filter ctest)"
  cargo nextest run -E "$(firstfault quarantine filter nextest --only)""#)]
    Filter(Filter),
}

#[derive(Debug, clap::Args)]
struct Question {
    #[command(flatten)]
    location: Location,
    #[command(flatten)]
    source: Source,
    #[command(flatten)]
    printing: Printing,
}

#[derive(Debug, clap::Args)]
struct Filter {
    /// The runner whose filter to print
    runner: Runner,
    /// Choose the quarantined tests, and leave out the others
    #[arg(long)]
    only: bool,
    /// This job's name. Without it, only the entries for all rows apply
    #[arg(long, value_name = "NAME", env = "FIRSTFAULT_ROW")]
    row: Option<String>,
    #[command(flatten)]
    location: Location,
}

impl Args {
    pub(super) fn run(self, globals: &Globals) -> Result<Exit> {
        match self.command {
            Command::Propose(Question { location, source, printing }) => {
                let file = location.read_or_new()?;
                let proposals = quarantine::proposals(&report(&source, &file, globals)?, &file);
                printing.print(&proposals, || answer::quarantine_proposals(&proposals))
            }
            Command::Add(args) => args.run(globals),
            Command::Check(Question { location, source, printing }) => {
                let file = location.read()?;
                let check = quarantine::check(&file, &report(&source, &file, globals)?, quarantine::today());
                printing.print(&check, || answer::quarantine_check(&check))?;
                let needs_attention = check.entries.iter().any(|entry| entry.state.needs_attention());
                Ok(if needs_attention { Exit::GateFailed } else { Exit::Done })
            }
            Command::Plugin(args) => args.run(),
            Command::Filter(Filter { runner, only, row, location }) => {
                let (file, row) = (location.read()?, row.unwrap_or_default());
                writeln!(
                    output::stdout(),
                    "{}",
                    quarantine::filter(&file, runner, &row, only, quarantine::today())?
                )?;
                Ok(Exit::Done)
            }
        }
    }
}
