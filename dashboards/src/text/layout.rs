//! Sets descriptions and tables in columns of characters, for the text report and the dashboard.

use firstfault_report::Row;

use crate::{
    description::{Body, Description, Fact, rows},
    phrase::{Phrase, code, dim, join, spaces},
};

const LABEL_WIDTH: usize = 11;

/// The facts of a description, with their labels in the margin. No fact takes more than `most` lines.
pub(crate) fn facts(description: &Description, width: usize, most: usize) -> Vec<Phrase> {
    labelled(description, width, std::iter::repeat(most))
}

/// Two lines for the first fact, and one for each of the others.
pub(super) fn brief_facts(description: &Description, width: usize) -> Vec<Phrase> {
    labelled(description, width, [2].into_iter().chain(std::iter::repeat(1)))
}

/// The facts in at most `height` lines. Each gets one, and the rest are dealt out in turn to those that are longer.
pub(crate) fn fitted_facts(description: &Description, width: usize, height: usize) -> Vec<Phrase> {
    let lengths =
        |most| description.facts.iter().map(|fact| set(fact, width, most).len()).collect::<Vec<_>>();
    let (mut given, wanted) = (lengths(1), lengths(height));
    let mut spare = height.saturating_sub(given.iter().sum());
    for _ in 0..height {
        for (given, wanted) in given.iter_mut().zip(&wanted) {
            let extra = usize::from(spare > 0 && *given < *wanted);
            (*given, spare) = (*given + extra, spare - extra);
        }
    }
    labelled(description, width, given.into_iter()).into_iter().take(height).collect()
}

fn labelled(
    description: &Description,
    width: usize,
    mut allowances: impl Iterator<Item = usize>,
) -> Vec<Phrase> {
    let mut lines = Vec::new();
    for (label, facts) in description.paragraphs() {
        let paragraph = facts.iter().zip(&mut allowances).flat_map(|(fact, most)| set(fact, width, most));
        let labels = std::iter::once(label).chain(std::iter::repeat(""));
        lines.extend(labels.zip(paragraph).map(|(label, line)| dim(label).fit(LABEL_WIDTH) + line));
    }
    lines
}

fn set(fact: &Fact, width: usize, most: usize) -> Vec<Phrase> {
    let room = width.saturating_sub(LABEL_WIDTH);
    match &fact.body {
        Body::Words(words) => words.wrap(room, most),
        Body::Strip(strip) => strip.lines(room),
    }
}

/// The rows' totals. Where their cascades began goes beside them if it fits, and else below.
pub(super) fn row_table(shown: &[(&str, &Row)], width: usize) -> Vec<Phrase> {
    const NARROWEST_ONSET: usize = 32;
    let [_, headings @ .., _] = rows::HEADINGS.map(|heading| heading.trim_end_matches(" OOMs"));
    let figures = |cells: [Phrase; 7]| {
        join(cells.into_iter().zip(headings).map(|(cell, heading)| cell.right(heading.len())), " ")
    };
    let room = width.saturating_sub(figures(headings.map(dim)).width() + 2);
    let name_width = shown.iter().map(|(name, _)| code(name).width()).max().unwrap_or(0).min(room).max(4);
    let onset_width = room.saturating_sub(name_width + 2);
    let is_beside = onset_width >= NARROWEST_ONSET && shown.iter().any(|(_, row)| !row.onsets.is_empty());

    let heading = dim("row").fit(name_width + 2) + figures(headings.map(dim));
    let mut lines = vec![heading + is_beside.then(|| dim("  began at"))];
    for (name, row) in shown {
        let [_, counts @ .., _] = rows::cells(row);
        let line = code(name).squeeze(name_width).fit(name_width + 2) + figures(counts);
        if is_beside || row.onsets.is_empty() {
            lines.push(line + spaces(2) + rows::onset(row, onset_width));
        } else {
            let lead = dim("  cascades began at ");
            let onset = rows::onset(row, width.saturating_sub(lead.width()));
            lines.extend([line, lead + onset]);
        }
    }
    lines
}
