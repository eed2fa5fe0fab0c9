//! The comment on a pull request: what its author must fix, with the rest folded away.

use firstfault_report::{RuledJob, Ruling, Why, plural, short_sha};

use super::words::{COLUMNS, opening, reruns, table};
use crate::{
    markdown::{inline, table_heading, table_line},
    safe,
};

/// For each of the two tables. GitHub takes 65,536 characters in all.
const TABLE_BYTES: usize = 24_000;

/// For each paragraph, since a job's name can be of any length.
const PARAGRAPH_CHARACTERS: usize = 600;
const MOST_PARAGRAPHS: usize = 8;

/// The comment, as Markdown of a bounded size. No line of it starts with a log's or a change's text.
pub fn comment(why: &Why) -> String {
    let is_waiting = |job: &&RuledJob| job.id == 0 && why.unfinished > 0 && job.ruling == Ruling::Unknown;
    let jobs = why.jobs.iter().filter(|job| !is_waiting(job)).cloned();
    let (own, others): (Vec<_>, Vec<_>) = jobs.partition(|job| job.ruling.needs_attention());
    let commit = safe::code(short_sha(&why.commit));
    let mut text = match (own.len(), others.len()) {
        (0, 0) if why.unfinished > 0 => format!("### Nothing has failed so far at {commit}\n"),
        (0, 0) => format!("### All jobs pass at {commit}\n"),
        (0, _) => format!("### No failure at {commit} is this change's doing\n"),
        (count, _) => {
            format!("### {} to look into at {commit}\n{}", plural(count, "job"), bounded_table(&own))
        }
    };
    if why.unfinished > 0 {
        text += &format!("\nStill going: {}.\n", plural(why.unfinished, "run"));
    }
    for phrase in reruns(why).into_iter().chain(opening(why).into_iter().skip(2)).take(MOST_PARAGRAPHS) {
        text += &format!("\n- {}\n", inline(&phrase.clip(PARAGRAPH_CHARACTERS)));
    }
    if !others.is_empty() {
        let summary =
            format!("{} failed for reasons that are not this change's", plural(others.len(), "job"));
        text += &format!("\n<details><summary>{summary}</summary>\n{}\n</details>\n", bounded_table(&others));
    }
    text + "\n<sub>firstfault rewrites this comment after each run.</sub>\n"
}

fn bounded_table(jobs: &[RuledJob]) -> String {
    let (mut text, mut left_out) = (table_heading(&COLUMNS), 0);
    for line in table(jobs).map(table_line) {
        if text.len() + line.len() <= TABLE_BYTES {
            text += &line;
        } else {
            left_out += 1;
        }
    }
    match left_out {
        0 => text,
        _ => format!(
            "{text}\n*Left out: {}. `firstfault why` prints them all.*\n",
            plural(left_out, "more fault")
        ),
    }
}
