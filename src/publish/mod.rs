//! Puts a report into the shapes that GitHub shows, within its limits. It sends and writes nothing.

mod annotations;
pub(crate) mod family_issue;
mod news;

use firstfault_dashboards::markdown;
use firstfault_report::Report;

pub use self::{
    annotations::annotations,
    news::{Change, News},
};
use crate::{github::ISSUE_MARKER, store::Snapshot};

/// A larger job summary is dropped whole.
pub const SUMMARY_BYTES: usize = 1 << 20;

/// GitHub takes 65,536 characters.
const ISSUE_BYTES: usize = 60_000;

const COMMENT_END: &str = " -->";

/// The news and then the report, as Markdown of at most `max_bytes`.
pub fn summary(report: &Report, news: &News<'_>, options: markdown::Options) -> String {
    let news = news.markdown(options.max_bytes / 4);
    let max_bytes = options.max_bytes - news.len();
    news + &markdown::report(report, markdown::Options { max_bytes, ..options })
}

/// The issue's body, below what people have written in it.
///
/// It hides a snapshot, so that the next run can tell what is new even with a cold cache.
pub fn issue_body(preface: &str, report: &Report, news: &News<'_>, all: bool) -> serde_json::Result<String> {
    let head = format!("{preface}{ISSUE_MARKER} {}{COMMENT_END}\n\n", serde_json::to_string(&news.snapshot)?);
    let foot =
        "\n*firstfault rewrites this text at each run. Notes above it, the title and labels are kept.*\n";
    let max_bytes = room(ISSUE_BYTES, head.len() + foot.len());
    Ok(head + &summary(report, news, markdown::Options { all, max_bytes }) + foot)
}

/// The snapshot in the text that starts with the marker, unless an edit has spoilt it.
pub fn snapshot_in(text: &str) -> Option<Snapshot> {
    serde_json::from_str(text.strip_prefix(ISSUE_MARKER)?.split_once(COMMENT_END)?.0).ok()
}

/// What is left of a limit, and always enough to say that the rest was cut.
pub fn room(limit: usize, taken: usize) -> usize {
    limit.saturating_sub(taken).max(1000)
}

#[cfg(test)]
mod tests {
    use firstfault_report::{Family, Repository};
    use jiff::Timestamp;

    use super::*;

    #[test]
    fn a_huge_report_fits_and_says_what_was_cut() {
        let family = |id| Family { id: format!("{id:016x}"), title: "é".repeat(500), ..Family::default() };
        let report = Report {
            repository: Some(Repository::default()),
            families: (0..2000).map(family).collect(),
            ..Report::default()
        };
        let news = News::since(Some(&Snapshot::default()), &report, Timestamp::UNIX_EPOCH);
        let body = issue_body("", &report, &news, true).unwrap();
        let summary = summary(&report, &news, markdown::Options { all: true, max_bytes: SUMMARY_BYTES });
        assert!(body.len() <= ISSUE_BYTES && summary.len() <= SUMMARY_BYTES);
        for text in [&body, &summary] {
            assert!(text.contains("more changes") && text.contains("Cut to fit"));
        }
        assert_eq!(snapshot_in(&body), Some(news.snapshot));
    }
}
