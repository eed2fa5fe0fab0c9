//! The answer of `why`, as text, Markdown or HTML.

mod comment;
mod words;

use firstfault_report::{RuledJob, Why};

use self::words::{COLUMNS, alike, badge, name, opening, quotes, reason, reruns, table};
pub use self::{comment::comment, words::totals};
use crate::{
    html,
    markdown::{inline, table_heading, table_line},
    phrase::{Phrase, code, join, spaces},
    text::{Options, painted},
};

/// A line for each job, and the evidence once for each run of jobs that share it.
pub fn text(why: &Why, options: Options) -> String {
    let width = options.width.max(40);
    let margin = why.jobs.iter().map(|job| badge(job.ruling).width() + 2).max().unwrap_or(0);
    let indented = |indent: usize, phrase: Phrase| {
        let lines = phrase.wrap(width - indent, if options.all { usize::MAX } else { 3 });
        lines.into_iter().map(move |line| spaces(indent) + line)
    };
    let mut lines: Vec<_> =
        opening(why).into_iter().flat_map(|phrase| phrase.wrap(width, usize::MAX)).collect();
    for jobs in alike(why) {
        lines.push(Phrase::default());
        let line = |job: &&RuledJob| badge(job.ruling).fit(margin) + code(&job.name).squeeze(width - margin);
        lines.extend(jobs.iter().map(line));
        for fault in &jobs[0].faults {
            let own = (fault.ruling != jobs[0].ruling).then(|| badge(fault.ruling));
            let label = if jobs.len() > 1 { "in the first, " } else { "here, " };
            let quotes = quotes(fault, label).into_iter().flatten();
            let phrases = [join([join([own.unwrap_or_default(), name(fault)], " "), reason(fault)], ": ")]
                .into_iter()
                .chain(quotes);
            lines.extend(phrases.filter(|it| !it.is_empty()).flat_map(|it| indented(4, it)));
        }
    }
    for phrase in reruns(why) {
        lines.push(Phrase::default());
        lines.extend(phrase.wrap(width, usize::MAX));
    }
    lines.iter().map(|line| painted(line, options.color) + "\n").collect()
}

/// A table, for a comment or a job summary.
pub fn markdown(why: &Why) -> String {
    let paragraphs: Vec<_> = opening(why).iter().chain(&reruns(why)).map(inline).collect();
    let heading = if why.jobs.is_empty() { String::new() } else { table_heading(&COLUMNS) };
    format!("{}\n{heading}{}", paragraphs.join("\n\n"), table(&why.jobs).map(table_line).collect::<String>())
}

/// The same table as a page that needs no other file.
pub fn html(why: &Why) -> String {
    let opening = opening(why);
    let remarks: String =
        opening[2..].iter().chain(&reruns(why)).map(|it| format!("<p>{}</p>\n", html::inline(it))).collect();
    let body = html::table("", COLUMNS, table(&why.jobs).map(|cells| cells.map(|cell| html::inline(&cell))));
    html::document(&opening[0], &opening[1], "", &remarks, &body)
}
