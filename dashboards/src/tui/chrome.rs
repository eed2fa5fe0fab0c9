//! The lines above and below every screen.

use ratatui::layout::{Position, Rect};

use super::{
    canvas::{Canvas, take_left},
    screens::Hint,
};
use crate::phrase::{Phrase, dim, join, plain, strong};

const TABS: [&str; 5] = ["Families", "Matrix", "Jobs", "Xfails", "Health"];

fn tab_areas(mut line: Rect) -> ([Rect; 5], Rect) {
    (TABS.map(|name| take_left(&mut line, name.len() + 4)), line)
}

pub(super) fn tab_at(at: Position) -> Option<usize> {
    tab_areas(Rect::new(0, 0, u16::MAX, 1)).0.iter().position(|area| area.contains(at))
}

/// The tabs, and what the report is of.
pub(super) fn header(canvas: &mut Canvas, line: Rect, current: usize, heading: &Phrase) {
    let (areas, rest) = tab_areas(line);
    for (index, (name, area)) in TABS.into_iter().zip(areas).enumerate() {
        canvas.line(area, dim(format!(" {} ", index + 1)) + name);
    }
    canvas.select(areas[current]);
    let room = usize::from(rest.width).saturating_sub(2);
    let mut heading = heading.clone();
    // Drop whole figures from the end, because half a figure misleads.
    while let Some(shorter) = heading.before_last(&[", ", "  "]).filter(|_| heading.width() > room) {
        heading = shorter;
    }
    canvas.line(rest, heading.clip(room).right(room + 1));
}

/// As many of a screen's keys as fit, and always the way to the rest.
pub(super) fn key_bar(canvas: &mut Canvas, line: Rect, lead: Phrase, hints: &[Hint]) {
    let hint = |&(key, meaning): &Hint| strong(key) + dim(format!(" {meaning}"));
    let always = join([("?", "help"), ("q", "quit")].iter().map(hint), "  ") + " ";
    let mut room = usize::from(line.width).saturating_sub(always.width() + 1);
    let fits = |words: &Phrase| room.checked_sub(words.width() + 2).map(|rest| room = rest).is_some();
    let lead = Some(lead.clip(usize::from(line.width) / 2)).filter(|lead| !lead.is_empty());
    let shown: Vec<_> = lead.into_iter().chain(hints.iter().map(hint)).take_while(fits).collect();
    canvas.ends(line, plain(" ") + join(shown, "  "), always);
}
