//! Text to read: the help, or everything about a family or a job.

use std::sync::Arc;

use ratatui::layout::Rect;

use super::{
    screen::{Effect, Hint, Screen},
    subject::Subject,
};
use crate::{
    description::{Depth, family, job, overview},
    grid::Fate,
    phrase::{Phrase, dim, join, plain, spaces, strong},
    strip::Mark,
    text::layout,
    tui::{
        canvas::{Canvas, inset, take_top},
        keys::{self, Action},
        model::Model,
    },
};

struct Pager {
    title: Phrase,
    /// Sets the text for a width.
    text: Box<dyn Fn(usize) -> Vec<Phrase>>,
    subject: Option<Subject>,
    top: usize,
    page: isize,
}

pub(in crate::tui) fn details(subject: &Subject) -> Option<Box<dyn Screen>> {
    let report = &subject.model.report;
    let description = match subject.is_family {
        true => family::tell(report, subject.family()?, Depth::Full),
        false => job::tell(report, subject.job()?, Depth::Full),
    };
    let title = description.heading();
    let text = Box::new(move |width| layout::facts(&description, width, usize::MAX));
    Some(Box::new(Pager { title, text, subject: Some(subject.clone()), top: 0, page: 1 }))
}

pub(in crate::tui) fn help(model: &Arc<Model>) -> Box<dyn Screen> {
    let marks = Mark::ALL.map(|mark| mark.drawn() + "\u{a0}" + mark.name().replace(' ', "\u{a0}").as_str());
    let fates = Fate::ALL.map(|fate| fate.drawn() + "\u{a0}" + fate.name().replace(' ', "\u{a0}").as_str());
    let mut entries: Vec<_> =
        keys::HELP.iter().map(|&(keys, meaning)| (strong(keys), plain(meaning))).collect();
    entries.extend([
        Default::default(),
        (dim("strip"), join(marks, "  ")),
        (dim("matrix"), join(fates, "  ")),
        (dim("trend"), plain("the rate over time, oldest first: ▁ none, █ every job, · no job ran")),
        Default::default(),
        (dim("report"), model.heading.clone()),
    ]);
    entries.extend(overview::caveats(&model.report).into_iter().map(|caveat| (Phrase::default(), caveat)));
    let text = Box::new(move |width: usize| {
        let entry = |(label, words): &(Phrase, Phrase)| {
            let labels = [label.clone().fit(11)].into_iter().chain(std::iter::repeat(spaces(11)));
            labels.zip(words.wrap(width.saturating_sub(11), usize::MAX)).map(|(label, line)| label + line)
        };
        entries.iter().flat_map(entry).collect()
    });
    Box::new(Pager { title: strong("Help"), text, subject: None, top: 0, page: 1 })
}

impl Screen for Pager {
    fn draw(&mut self, canvas: &mut Canvas, mut area: Rect) {
        let (rule, area) = (take_top(&mut area, 1), inset(area));
        let (lines, height) = ((self.text)(area.width.into()), usize::from(area.height));
        (self.top, self.page) = (self.top.min(lines.len().saturating_sub(height)), height as isize);
        let below = lines.len().saturating_sub(self.top + height);
        canvas.rule(
            rule,
            self.title.clone(),
            if below > 0 { dim(format!("↓ {below} more")) } else { Phrase::default() },
        );
        canvas.lines(area, lines.into_iter().skip(self.top));
    }

    fn act(&mut self, action: Action) -> Option<Effect> {
        self.top = self.top.saturating_add_signed(match action {
            Action::Lines(lines) => lines,
            Action::Pages(pages) => pages * self.page,
            _ => 0,
        });
        None
    }

    fn hints(&self) -> &'static [Hint] {
        &[("esc", "back"), ("↑↓", "scroll")]
    }

    fn subject(&self) -> Option<Subject> {
        self.subject.clone()
    }

    fn is_pager(&self) -> bool {
        true
    }
}
