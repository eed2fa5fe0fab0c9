//! `firstfault brief`.

use std::path::PathBuf;

use anyhow::Result;
use firstfault_dashboards::answer;

use super::{
    Printing,
    subject::{Member, Wanted},
};
use crate::cli::{exit::Exit, globals::Globals, output::Format};

/// Write one page of Markdown on a failure, for a colleague, a ticket or a coding agent
///
/// It has the first fault with its traceback, the fallout, the history, what changed, the suspects and how to
/// reproduce it. The log's text is fenced, masked and marked as untrusted.
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  firstfault brief 7be1 | gh issue create --title 'GPU OOM cascade' --body-file -
  firstfault brief https://github.com/OWNER/REPO/actions/runs/123/job/456 --max-bytes 4000
  firstfault brief red.log --baseline green.log")]
#[command(mut_arg("format", |it| it.help("How to print it [default: by --output's extension, or markdown]")))]
#[command(mut_arg("max_bytes", |it| it.help("The most bytes to print [default: 8000, or no limit with --all]")))]
pub(in crate::cli) struct Args {
    #[command(flatten)]
    wanted: Wanted,
    /// A green log of the same row, or the id of a green job [default: the nearest green job]
    #[arg(long, value_name = "LOG|JOB")]
    baseline: Option<PathBuf>,
    #[command(flatten)]
    printing: Printing,
}

impl Args {
    pub fn run(mut self, globals: &Globals) -> Result<Exit> {
        let subject = self.wanted.find(self.baseline.as_deref(), Member::Example, globals)?;
        let sources = subject.sources();
        let brief = sources.brief(subject.job, subject.family(), subject.green.as_ref())?;
        let Printing { output, max_bytes } = &mut self.printing;
        if output.format() == Format::Markdown || output.format() == Format::Text && output.format.is_none() {
            // Its size is what limits a brief, and not a screen's.
            *max_bytes = max_bytes.or((!output.all).then_some(answer::BRIEF_BYTES as u64));
            (output.format, output.all) = (Some(Format::Markdown), true);
        }
        self.printing.print(&brief, || answer::brief(sources.report, &brief))
    }
}
