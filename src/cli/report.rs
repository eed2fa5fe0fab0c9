//! `firstfault report`.

use anyhow::Result;

use super::{exit::Exit, gate::Gate, globals::Globals, output::Output, source::Source};

/// Group a repository's failures by cause, and say where and since when each one happens
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  firstfault report OWNER/REPO --since 30d
  firstfault report --format html --output ci.html
  firstfault report --fail-on regression,cascade")]
pub(super) struct Args {
    #[command(flatten)]
    source: Source,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    gate: Gate,
}

impl Args {
    pub(super) fn run(self, globals: &Globals) -> Result<Exit> {
        let mut report = self.source.report(globals)?;
        self.output.print(&mut report)?;
        let exit = self.gate.check(&report);
        // The process is about to end, and a long history's report takes a while to free.
        std::mem::forget(report);
        Ok(exit)
    }
}
