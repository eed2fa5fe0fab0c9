//! A sheet in columns of characters, for a terminal and for the dashboard.

use super::{ALL_FLAG, Form, Item, Section, Sheet, plot};
use crate::{
    phrase::{Phrase, dim, join, sentence, spaces, strong},
    text::{Options, painted},
};

impl Sheet {
    /// The answer as text.
    pub fn text(&self, options: Options) -> String {
        let width = options.width.max(40);
        let lines = self.title.wrap(width, 2).into_iter().chain(self.lines(width, options.all, ALL_FLAG));
        lines.map(|line| painted(&line, options.color) + "\n").collect()
    }

    /// All that comes below the title. `how` is the sentence that tells how to see what is left out.
    pub(crate) fn lines(&self, width: usize, all: bool, how: &str) -> Vec<Phrase> {
        let cut = self.cut(self.wanted(all));
        let paragraph =
            |words: Phrase| if words.is_empty() { Vec::new() } else { words.wrap(width, usize::MAX) };
        let mut blocks = vec![paragraph(self.lead.clone()), plot::lines(&self.plots, width)];
        blocks.extend(cut.sections.iter().map(|section| section.lines(width, all)));
        blocks.push(paragraph(sentence(cut.remark(how)).dimmed()));
        blocks.retain(|lines| !lines.is_empty());
        blocks.join(&Phrase::default())
    }
}

impl Section {
    fn lines(&self, width: usize, all: bool) -> Vec<Phrase> {
        let mut lines = if self.heading.is_empty() { Vec::new() } else { self.heading.wrap(width, 2) };
        let margin = self.widest(0) + 1;
        match &self.form {
            Form::Words => lines.extend(self.items.iter().flat_map(|it| it.cells[0].wrap(width, usize::MAX))),
            Form::Facts => {
                for facts in self.paragraphs() {
                    let room = width.saturating_sub(margin + 1);
                    let words = facts.iter().flat_map(|fact| fact.cells[1].wrap(room, usize::MAX));
                    lines.extend(hanging(facts[0].cells[0].clone().dimmed().fit(margin + 1), words));
                }
            }
            Form::Table(headings) => lines.extend(self.table_lines(headings, width)),
            Form::Log => {
                for Item { cells, is_marked, .. } in &self.items {
                    let (number, most) = match is_marked {
                        true => (strong(cells[0].text()), 2),
                        false => (cells[0].clone().dimmed(), 1),
                    };
                    let text =
                        cells[1].wrap(width.saturating_sub(margin), if all { usize::MAX } else { most });
                    lines.extend(hanging(number.right(margin - 1) + " ", text));
                }
            }
        }
        lines
    }

    /// The widest column gives way until all fit.
    fn table_lines(&self, headings: &[String], width: usize) -> Vec<Phrase> {
        let headings: Vec<_> = headings.iter().map(dim).collect();
        let natural =
            |(column, heading): (usize, &Phrase)| self.widest(column).max(heading.width()).min(width);
        let mut widths: Vec<_> = headings.iter().enumerate().map(natural).collect();
        for _ in width..widths.iter().sum::<usize>() + 2 * (widths.len() - 1) {
            widths.iter_mut().max().into_iter().for_each(|widest| *widest = widest.saturating_sub(1));
        }
        let line = |cells: &Vec<Phrase>| {
            join(cells.iter().zip(&widths).map(|(cell, &width)| cell.clone().squeeze(width).fit(width)), "  ")
        };
        [&headings].into_iter().chain(self.items.iter().map(|item| &item.cells)).map(line).collect()
    }
}

/// Lines with `label` in the margin of the first.
fn hanging(label: Phrase, lines: impl IntoIterator<Item = Phrase>) -> impl Iterator<Item = Phrase> {
    let blanks = std::iter::repeat(spaces(label.width()));
    [label].into_iter().chain(blanks).zip(lines).map(|(margin, line)| margin + line)
}
