//! `firstfault why`.

mod inquiry;
mod subject;
mod tell;

use anyhow::Result;
use firstfault_dashboards::why as draw;
use firstfault_report::Why;

pub(super) use self::{
    inquiry::{Inquiry, asking_run},
    tell::Telling,
};
use super::{
    exit::Exit,
    fetch::FetchOptions,
    globals::Globals,
    output::{self, Format, Output},
};

/// Say of each failed job of a run or pull request whether it is known, or new and probably yours
///
/// Exits with status 1 if any failure is new or unknown, or if the family that is asked about still happens,
/// or if no job of the change could have shown that family.
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  firstfault why https://github.com/OWNER/REPO/pull/123
  firstfault why https://github.com/OWNER/REPO/actions/runs/456 --format markdown
  firstfault why https://github.com/OWNER/REPO/pull/123 --family 7be1
  firstfault why https://github.com/OWNER/REPO/actions/runs/456 --comment --status")]
pub(super) struct Args {
    /// The link of a pull request, a run or a job
    #[arg(value_name = "URL")]
    link: String,
    /// Also ask whether the change fixes this family, by its id or the start of it
    #[arg(long, value_name = "ID")]
    family: Option<String>,
    #[command(flatten)]
    telling: Telling,
    #[command(flatten)]
    options: FetchOptions,
    #[command(flatten)]
    output: Output,
}

impl Args {
    pub(super) fn run(self, globals: &Globals) -> Result<Exit> {
        let inquiry = Inquiry::open(&self.link, &self.options, globals)?;
        let answer = inquiry.answer(self.family.as_deref(), self.telling.is_wanted())?;
        print(&answer.why, &self.output)?;
        self.telling.tell(&inquiry, &answer)?;
        Ok(if answer.why.needs_attention() { Exit::GateFailed } else { Exit::Done })
    }
}

pub(super) fn print(why: &Why, output: &Output) -> Result<()> {
    let drawing = match output.format() {
        Format::Json => return output.write(|out| output::json(out, why)),
        Format::Text => draw::text(why, output.text_options()),
        Format::Markdown => draw::markdown(why),
        Format::Html => draw::html(why),
    };
    output.write(|out| out.write_all(drawing.as_bytes()))
}
