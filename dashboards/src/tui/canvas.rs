//! Puts phrases on the screen, in the theme's styles.

use ratatui::{
    buffer::Buffer,
    layout::Rect,
    style::{Color, Modifier, Style},
};

use crate::phrase::{Phrase, Tone, dim, plain};

pub(super) struct Canvas<'a> {
    pub buffer: &'a mut Buffer,
    pub color: bool,
}

impl Canvas<'_> {
    /// The terminal's own palette and no backgrounds, so that light and dark themes both work. The exception
    /// is yellow, which most light themes make unreadable.
    fn style(&self, tone: Tone) -> Style {
        const ORANGE: Color = Color::Indexed(172);
        let (color, modifier) = match tone {
            Tone::Plain | Tone::Code => (Color::Reset, Modifier::empty()),
            Tone::Strong => (Color::Reset, Modifier::BOLD),
            Tone::Dim => (Color::Reset, Modifier::DIM),
            Tone::Good => (Color::Green, Modifier::empty()),
            Tone::Muted => (Color::Cyan, Modifier::empty()),
            Tone::Found => (ORANGE, Modifier::REVERSED),
            Tone::Warning => (ORANGE, Modifier::empty()),
            Tone::Bad => (Color::Red, Modifier::BOLD),
            Tone::Fatal => (Color::Magenta, Modifier::BOLD),
        };
        Style::reset().fg(if self.color { color } else { Color::Reset }).add_modifier(modifier)
    }

    /// Draws on the first line of `area`.
    pub fn line(&mut self, area: Rect, phrase: Phrase) {
        let area = area.intersection(self.buffer.area);
        if area.is_empty() {
            return;
        }
        let mut x = area.x;
        for span in phrase.clip(area.width.into()).spans() {
            let room = area.right().saturating_sub(x);
            (x, _) = self.buffer.set_stringn(x, area.y, &span.text, room.into(), self.style(span.tone));
        }
    }

    pub fn lines(&mut self, area: Rect, lines: impl IntoIterator<Item = Phrase>) {
        area.rows().zip(lines).for_each(|(row, line)| self.line(row, line));
    }

    /// One phrase at each end of a line. The left one gives way.
    pub fn ends(&mut self, area: Rect, left: Phrase, right: Phrase) {
        let gap = if right.is_empty() { 0 } else { 2 };
        let room = usize::from(area.width).saturating_sub(right.width() + gap);
        self.line(area, left.clip(room).fit(room + gap) + right);
    }

    /// A line across the screen, with a title at its left and a remark at its right.
    pub fn rule(&mut self, area: Rect, title: Phrase, remark: Phrase) {
        let padded = |words: Phrase| if words.is_empty() { words } else { plain(" ") + words + " " };
        let (width, remark) = (usize::from(area.width), padded(remark));
        let title = padded(title.clip(width.saturating_sub(remark.width() + 5)));
        let fill = width.saturating_sub(title.width() + remark.width() + 2);
        self.line(area, dim("─") + title + dim("─".repeat(fill)) + remark + dim("─"));
    }

    /// Says why a screen has nothing on it.
    pub fn notice(&mut self, mut area: Rect, words: Phrase) {
        let width = usize::from(area.width);
        let third = area.height / 3;
        take_top(&mut area, third);
        let centred = |line: Phrase| {
            let end = (width + line.width()) / 2;
            line.right(end)
        };
        self.lines(area, words.wrap(width.min(64), usize::MAX).into_iter().map(centred));
    }

    /// Marks the selection, in reverse video, which needs no colour.
    pub fn select(&mut self, area: Rect) {
        self.buffer.set_style(area, Style::reset().add_modifier(Modifier::REVERSED));
    }
}

/// Cuts lines from the top of `area`, and returns them.
pub(super) fn take_top(area: &mut Rect, lines: impl TryInto<u16>) -> Rect {
    let height = lines.try_into().unwrap_or(u16::MAX).min(area.height);
    let taken = Rect { height, ..*area };
    *area = Rect { y: area.y + height, height: area.height - height, ..*area };
    taken
}

/// Cuts lines from the bottom of `area`, and returns them.
pub(super) fn take_bottom(area: &mut Rect, lines: impl TryInto<u16>) -> Rect {
    let height = lines.try_into().unwrap_or(u16::MAX).min(area.height);
    area.height -= height;
    Rect { y: area.bottom(), height, ..*area }
}

/// Cuts columns from the left of `area`, and returns them.
pub(super) fn take_left(area: &mut Rect, columns: impl TryInto<u16>) -> Rect {
    let width = columns.try_into().unwrap_or(u16::MAX).min(area.width);
    let taken = Rect { width, ..*area };
    *area = Rect { x: area.x + width, width: area.width - width, ..*area };
    taken
}

/// The area without a column at each side.
pub(super) fn inset(area: Rect) -> Rect {
    Rect { x: area.x + area.width.min(1), width: area.width.saturating_sub(2), ..area }
}
