//! A job's log, opened at the line that matters.

use std::{collections::BTreeMap, sync::Arc};

use firstfault_report::LogState;
use ratatui::layout::Rect;
use regex::bytes::{Regex, RegexBuilder};
use unicode_width::UnicodeWidthStr;

use super::{
    entry::entries,
    screen::{Effect, Hint, Screen},
    subject::Subject,
};
use crate::{
    phrase::{Phrase, Tone, dim, fitting, plain, spaces, strong, toned},
    safe,
    tui::{
        canvas::{Canvas, take_top},
        keys::Action,
        log_text::LogText,
        work::{PendingLog, Workers},
    },
};

/// Lines are counted from 0 here, and from 1 on the screen and in the report.
pub(in crate::tui) struct Log {
    subject: Subject,
    text: PendingLog,
    /// What the report says of each line that it cites.
    labels: BTreeMap<usize, Phrase>,
    opened_at: usize,
    cursor: usize,
    /// The first line on the screen; none to put the cursor in the middle.
    top: Option<usize>,
    /// Columns scrolled off to the left; none while lines wrap.
    left: Option<usize>,
    pattern: Option<Regex>,
    /// The line on each row of the screen, for the mouse.
    shown: Vec<(u16, usize)>,
}

impl Log {
    /// Opens at a line, or else at the end.
    pub(super) fn open(subject: Subject, line: Option<u64>) -> Option<Effect> {
        let job = subject.job()?;
        let missing = match job.log {
            LogState::Read => None,
            LogState::Pruned => Some("This log has been pruned from the store."),
            LogState::NotFetched => {
                Some("This log has not been fetched. `firstfault fetch --green all` gets every one.")
            }
            LogState::Unavailable => Some("GitHub does not have this log."),
        };
        if let Some(why) = missing {
            return Some(Effect::Say(why.to_owned()));
        }
        let index = |line: u64| line.saturating_sub(1) as usize;
        let mut labels = BTreeMap::new();
        for entry in entries(job, line) {
            labels.extend([entry.line, entry.status_line].map(|line| (index(line), entry.label.clone())));
        }
        let cursor = line.map_or(usize::MAX, index);
        let (text, top, left, pattern, shown) = Default::default();
        Some(Effect::Open(Box::new(Self {
            subject,
            text,
            labels,
            opened_at: cursor,
            cursor,
            top,
            left,
            pattern,
            shown,
        })))
    }

    /// A line as rows of the screen, at most `most` of them.
    fn rows(&self, text: &LogText, index: usize, width: usize, most: usize) -> Vec<Phrase> {
        let line = safe::visible(&text.line(index)).into_owned();
        let tone = match self.labels.get(&index) {
            Some(_) if index == self.opened_at => Tone::Bad,
            Some(_) => Tone::Strong,
            None if line.starts_with("##[") && !line.starts_with("##[error]") => Tone::Dim,
            None => Tone::Plain,
        };
        let mut rest = &line[fitting(line.chars(), self.left.unwrap_or(0))..];
        let mut rows = Vec::new();
        loop {
            let is_last = self.left.is_some() || rows.len() + 1 >= most;
            let (row, after) = rest.split_at(fitting(rest.chars(), width + usize::from(is_last)));
            rows.push(self.highlighted(row, tone));
            if after.is_empty() || is_last {
                return rows;
            }
            rest = after;
        }
    }

    fn highlighted(&self, row: &str, tone: Tone) -> Phrase {
        let (mut phrase, mut done) = (Phrase::default(), 0);
        for found in self.pattern.iter().flat_map(|pattern| pattern.find_iter(row.as_bytes())) {
            phrase =
                phrase + toned(tone, &row[done..found.start()]) + toned(Tone::Found, &row[found.range()]);
            done = found.end();
        }
        phrase + toned(tone, &row[done..])
    }

    /// The highest line from which the cursor's line ends within `room` rows.
    fn top_for(&self, text: &LogText, width: usize, room: usize) -> usize {
        let mut used = 0;
        let fits = |&index: &usize| {
            used += self.rows(text, index, width, room + 1).len();
            used <= room
        };
        (0..=self.cursor).rev().take_while(fits).last().unwrap_or(self.cursor)
    }

    fn jump(&mut self, line: Option<usize>, otherwise: &str) -> Option<Effect> {
        let Some(line) = line else { return Some(Effect::Say(otherwise.to_owned())) };
        (self.cursor, self.top) = (line, None);
        None
    }

    fn scroll(&mut self, lines: isize, last: usize) {
        self.cursor = self.cursor.saturating_add_signed(lines).min(last);
    }
}

impl Screen for Log {
    fn start(&self, workers: &mut Workers) {
        workers.load_log(Arc::clone(&self.subject.model), self.subject.job, Arc::clone(&self.text));
    }

    fn draw(&mut self, canvas: &mut Canvas, mut area: Rect) {
        let (pending, rule) = (Arc::clone(&self.text), take_top(&mut area, 1));
        let title = self.subject.job().map(|job| strong(&job.name)).unwrap_or_default();
        let text = match pending.get() {
            Some(Ok(text)) if text.len() > 0 => text,
            other => {
                canvas.rule(rule, title, Phrase::default());
                let words = match other {
                    Some(Err(error)) => toned(Tone::Bad, "Cannot open the log: ") + plain(error),
                    Some(Ok(_)) => plain("The log is empty."),
                    None => dim("Reading the log…"),
                };
                return canvas.notice(area, words);
            }
        };
        self.scroll(0, text.len() - 1);
        let label = self.labels.get(&self.cursor).map(|label| label.clone() + "  ").unwrap_or_default();
        let column =
            self.left.filter(|&left| left > 0).map(|left| dim(format!(", from column {}", left + 1)));
        canvas.rule(rule, title, label + dim(format!("line {} of {}", self.cursor + 1, text.len())) + column);

        let (digits, height) = (text.len().to_string().len(), usize::from(area.height));
        let width = usize::from(area.width).saturating_sub(digits + 4);
        let highest = self.top_for(text, width, height);
        let top = match self.top {
            Some(top) => top.clamp(highest, self.cursor),
            None if self.cursor + 1 == text.len() => highest,
            None => self.top_for(text, width, height * 2 / 3),
        };
        let rows = (top..text.len()).flat_map(|index| {
            self.rows(text, index, width, height)
                .into_iter()
                .enumerate()
                .map(move |(nth, row)| (index, nth, row))
        });
        let mut shown = Vec::new();
        for (area, (index, nth, row)) in area.rows().zip(rows) {
            let glyph = self.labels.get(&index).and_then(|label| label.wrap(2, 2).into_iter().next());
            let pointer = plain(if index == self.cursor { "›" } else { " " });
            let gutter =
                pointer + dim((index + 1).to_string()).right(digits) + " " + glyph.unwrap_or_default().fit(2);
            canvas.line(area, if nth == 0 { gutter } else { spaces(digits + 4) } + row);
            if index == self.cursor {
                canvas.select(Rect { width: digits as u16 + 1, ..area });
            }
            shown.push((area.y, index));
        }
        (self.top, self.shown) = (Some(top), shown);
    }

    fn act(&mut self, action: Action) -> Option<Effect> {
        const SIDEWAYS_STEP: isize = 16;
        let pending = Arc::clone(&self.text);
        let text = pending.get()?.as_ref().ok()?;
        let last = text.len().checked_sub(1)?;
        self.scroll(0, last);
        match action {
            Action::Lines(lines) => self.scroll(lines, last),
            Action::Pages(pages) => {
                let lines = pages * (self.shown.last()?.1 - self.shown.first()?.1).max(1) as isize;
                self.top = self.top.map(|top| top.saturating_add_signed(lines));
                self.scroll(lines, last);
            }
            Action::Sideways(steps) => {
                let widest = self.shown.iter().map(|&(_, index)| text.line(index).width()).max().unwrap_or(0);
                let left = self.left.unwrap_or(0).saturating_add_signed(steps * SIDEWAYS_STEP);
                self.left = Some(left.min(widest.saturating_sub(2 * SIDEWAYS_STEP as usize)));
            }
            Action::Wrap => self.left = self.left.xor(Some(0)),
            Action::Click(at) => self.cursor = self.shown.iter().find(|(y, _)| *y == at.y)?.1,
            Action::Cause => return self.jump(Some(self.opened_at), ""),
            Action::Event(1) => {
                return self
                    .jump(self.labels.range(self.cursor + 1..).next().map(|it| *it.0), "No later event.");
            }
            Action::Event(_) => {
                return self
                    .jump(self.labels.range(..self.cursor).next_back().map(|it| *it.0), "No earlier event.");
            }
            Action::Match(step) => {
                let Some(pattern) = &self.pattern else { return self.jump(None, "Press / to search.") };
                return self.jump(text.find(pattern, self.cursor, step > 0), "No line has that text.");
            }
            _ => {}
        }
        None
    }

    fn hints(&self) -> &'static [Hint] {
        &[
            ("esc", "back"),
            ("/", "search"),
            ("n N", "match"),
            ("] [", "event"),
            ("w", "wrap"),
            ("c", "cause"),
            ("←→", "sideways"),
            ("o", "browser"),
        ]
    }

    fn subject(&self) -> Option<Subject> {
        Some(self.subject.clone())
    }

    /// The query is plain text. Its case matters only if it has a capital.
    fn set_query(&mut self, query: &str) {
        let mut builder = RegexBuilder::new(&regex::escape(query));
        let pattern = builder.case_insensitive(!query.chars().any(char::is_uppercase)).build();
        self.pattern = pattern.ok().filter(|_| !query.is_empty());
    }

    fn searches(&self) -> bool {
        true
    }
}
