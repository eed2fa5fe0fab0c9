//! `firstfault diff`.

use std::path::PathBuf;

use anyhow::Result;
use firstfault_dashboards::answer;

use super::{
    Printing,
    subject::{Member, Wanted},
};
use crate::cli::{exit::Exit, globals::Globals};

/// Say what changed between a failed job and the nearest green one of its row
///
/// It compares versions, tests, the steps' times and the logs' lines, and ignores numbers, times, addresses and
/// order. For a family, it takes the job with which the family began.
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  firstfault diff 7be1
  firstfault diff 61000000526 --fetch
  firstfault diff red.log green.log")]
pub(in crate::cli) struct Args {
    #[command(flatten)]
    wanted: Wanted,
    /// The green log, or the id of the job to compare with [default: the nearest green job]
    green: Option<PathBuf>,
    #[command(flatten)]
    printing: Printing,
}

impl Args {
    pub fn run(self, globals: &Globals) -> Result<Exit> {
        let subject = self.wanted.find(self.green.as_deref(), Member::First, globals)?;
        let sources = subject.sources();
        let diff = sources.diff(&sources.report.jobs[subject.job], subject.green.as_ref())?;
        self.printing.print(&diff, || answer::diff(&diff))
    }
}
