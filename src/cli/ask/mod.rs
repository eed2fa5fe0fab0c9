//! The commands that answer the questions after a report, and what they share.

pub(super) mod brief;
pub(super) mod diff;
pub(super) mod grep;
pub(super) mod health;
mod subject;
pub(super) mod test;

use anyhow::{Result, ensure};
use firstfault_dashboards::{answer::Sheet, markdown};
use jiff::Timestamp;
use serde::Serialize;

use super::{
    exit::Exit,
    fetch::parse_since,
    globals::Globals,
    output::{self, Format, Output},
};
use crate::{history::History, store::Store};

/// The options that choose a part of the store.
#[derive(Clone, Debug, clap::Args)]
struct Stored {
    /// The stored repository to read [default: the one that was fetched last]
    #[arg(long, value_name = "OWNER/REPO")]
    repository: Option<String>,
    /// Leave out the jobs before a date, a time, or an age such as 36h, 30d or 8w
    #[arg(long, value_name = "DATE|AGE", value_parser = parse_since)]
    since: Option<Timestamp>,
}

impl Stored {
    fn open(&self, globals: &Globals) -> Result<(Store, History)> {
        let store = globals.open_store(self.repository.as_deref())?;
        let history = History::stored(&store, self.since)?;
        require_jobs(&history)?;
        Ok((store, history))
    }
}

fn require_jobs(history: &History) -> Result<()> {
    let name = &history.repository.name;
    let newest = history.attempts.iter().flat_map(|attempt| &attempt.jobs).map(|job| job.started_at).max();
    ensure!(newest.is_some(), "the store has no job of {name}; try `firstfault fetch {name} --since 90d`");
    ensure!(newest >= history.since, "no stored job started since then; try an earlier --since");
    Ok(())
}

/// The options of every command that prints an answer.
#[derive(Clone, Debug, clap::Args)]
pub(super) struct Printing {
    #[command(flatten)]
    output: Output,
    /// The most bytes of Markdown to print. The least useful parts are left out, and the last line says what
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(500..))]
    max_bytes: Option<u64>,
}

impl Printing {
    /// A limit on Markdown's size asks for Markdown.
    fn format(&self) -> Format {
        match self.output.format() {
            Format::Text if self.output.format.is_none() && self.max_bytes.is_some() => Format::Markdown,
            format => format,
        }
    }

    pub(super) fn print(&self, answer: &impl Serialize, sheet: impl FnOnce() -> Sheet) -> Result<Exit> {
        let Self { output, max_bytes } = self;
        let drawing = match self.format() {
            Format::Markdown => {
                let max_bytes = max_bytes.map_or(usize::MAX, |bytes| bytes as usize);
                sheet().markdown(markdown::Options { all: output.all, max_bytes })
            }
            _ if max_bytes.is_some() => {
                anyhow::bail!("--max-bytes limits only Markdown; drop it, or --format")
            }
            Format::Json => return output.write(|out| output::json(out, answer)).map(|()| Exit::Done),
            Format::Text => sheet().text(output.text_options()),
            Format::Html => sheet().html(output.all),
        };
        output.write(|out| out.write_all(drawing.as_bytes()))?;
        Ok(Exit::Done)
    }
}
