//! `firstfault demo`.

use anyhow::{Context, Result};

use super::{dash, exit::Exit, globals::Globals, output::Output};
use crate::history::Demo;

/// Analyse a built-in history of 229 GPU jobs, with no token, network or GPU
///
/// On a terminal it opens the dashboard, unless a report is asked for.
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  firstfault demo\n  firstfault demo --format html --output demo.html")]
pub(super) struct Args {
    #[command(flatten)]
    output: Output,
}

impl Args {
    pub(super) fn run(self, globals: &Globals) -> Result<Exit> {
        let demo = unpack()?;
        let mut report = demo.report()?;
        let Output { format, output, all, .. } = &self.output;
        if format.is_none() && output.is_none() && !all && dash::has_terminal() {
            return dash::show_demo(globals, report, demo);
        }
        self.output.print(&mut report)?;
        Ok(Exit::Done)
    }
}

pub(super) fn unpack() -> Result<Demo> {
    Demo::unpack().context("the demo in this binary is damaged; build it again")
}
