//! Tells a change's author and its branch rule.

use anyhow::Result;
use firstfault_dashboards::why as draw;
use firstfault_report::{Why, short_sha};

use super::inquiry::{Answer, Inquiry};
use crate::{
    cli::output,
    github::{Said, Status},
    store,
};

/// The options that write an answer to GitHub. With either, a link stands for all runs of its change.
#[derive(Clone, Copy, Debug, clap::Args)]
pub(in crate::cli) struct Telling {
    /// Keep one comment on the pull request up to date; needs the permission pull-requests: write
    #[arg(long)]
    comment: bool,
    /// Set the commit status "firstfault", which a branch rule can require; needs statuses: write
    #[arg(long)]
    status: bool,
}

impl Telling {
    pub fn is_wanted(self) -> bool {
        self.comment || self.status
    }

    /// Tries both, even if one is refused.
    pub fn tell(self, inquiry: &Inquiry<'_>, answer: &Answer) -> Result<()> {
        if !self.is_wanted() {
            return Ok(());
        }
        let _lock = inquiry.store.lock(|| output::warning(store::BUSY))?;
        let status = if self.status { set_status(inquiry, answer) } else { Ok(()) };
        let comment = if self.comment { keep_comment(inquiry, answer) } else { Ok(()) };
        status.and(comment)
    }
}

fn set_status(Inquiry { github, store, .. }: &Inquiry<'_>, answer: &Answer) -> Result<()> {
    let (why, state) = (&answer.why, state(&answer.why));
    let commit = answer.queued.as_ref().unwrap_or(&why.commit);
    let target_url = why.jobs.first().and_then(|job| job.url.clone()).or_else(|| why.url.clone());
    github.set_status(
        store,
        commit,
        Status { state: state.to_owned(), description: Some(draw::totals(why)), target_url },
    )?;
    output::note(format_args!("the status of {} is {state}", short_sha(commit)));
    Ok(())
}

fn state(why: &Why) -> &'static str {
    let open = why.jobs.iter().filter(|job| job.ruling.needs_attention()).count();
    match why.needs_attention() {
        false => "success",
        true if open > 0 && open == why.unfinished as usize => "pending",
        true => "failure",
    }
}

fn keep_comment(
    Inquiry { github, store, .. }: &Inquiry<'_>,
    Answer { why, pull, .. }: &Answer,
) -> Result<()> {
    let Some(pull) = *pull else {
        output::note(format_args!(
            "no comment: {} is no open pull request's newest commit",
            short_sha(&why.commit)
        ));
        return Ok(());
    };
    let is_worth_saying = why.jobs.len() > why.unfinished as usize || why.family.is_some();
    output::note(match github.keep_comment(store, pull, &draw::comment(why), is_worth_saying)? {
        Said::Nothing => format!("no comment on pull request {pull}: nothing has failed"),
        Said::Created => format!("commented on pull request {pull}"),
        Said::Updated => format!("updated the comment on pull request {pull}"),
        Said::Unchanged => format!("the comment on pull request {pull} is up to date"),
    });
    Ok(())
}
