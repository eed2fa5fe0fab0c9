//! `firstfault health`.

use anyhow::Result;
use firstfault_dashboards::answer;

use super::{Printing, Stored};
use crate::{
    cli::{exit::Exit, globals::Globals, output},
    history,
};

/// Say whether CI is better than last week, from the store
///
/// By week: how much of the time the default branch was green, the runs that passed at the first attempt,
/// ejections from the merge queue, runner hours lost, and the time to mend.
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  firstfault health\n  firstfault health --since 8w --output health.html")]
pub(in crate::cli) struct Args {
    #[command(flatten)]
    stored: Stored,
    #[command(flatten)]
    printing: Printing,
}

impl Args {
    pub fn run(self, globals: &Globals) -> Result<Exit> {
        let (store, history) = self.stored.open(globals)?;
        history.gaps.iter().for_each(output::warning);
        let health = history::health(&history, &store)?;
        self.printing.print(&health, || answer::health(&health))
    }
}
