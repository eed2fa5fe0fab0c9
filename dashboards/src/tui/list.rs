//! A scrolling selection, which makes only the lines that can be seen.

use std::ops::Range;

use ratatui::layout::{Position, Rect};

use super::{
    canvas::{Canvas, take_top},
    keys::Action,
};
use crate::phrase::{Phrase, dim, plain};

#[derive(Debug)]
pub(super) struct List<T> {
    items: Vec<T>,
    cursor: usize,
    top: usize,
    /// Where it was last drawn.
    area: Rect,
}

impl<T> Default for List<T> {
    fn default() -> Self {
        Self { items: Vec::new(), cursor: 0, top: 0, area: Rect::default() }
    }
}

impl<T> List<T> {
    pub fn items(&self) -> &[T] {
        &self.items
    }

    pub fn cursor(&self) -> usize {
        self.cursor
    }

    pub fn selected(&self) -> Option<&T> {
        self.items.get(self.cursor)
    }

    /// Replaces the items, and selects the first that is `wanted`, or else the first of all.
    pub fn fill(&mut self, items: Vec<T>, wanted: impl Fn(&T) -> bool) {
        self.cursor = items.iter().position(wanted).unwrap_or(0);
        self.items = items;
    }

    pub fn select(&mut self, index: usize) {
        self.cursor = index.min(self.items.len().saturating_sub(1));
    }

    /// Moves the selection. Returns whether to open it: on Enter, or on a click on what was selected already.
    pub fn act(&mut self, action: Action) -> bool {
        let page = self.area.height.max(1) as isize;
        match action {
            Action::Lines(lines) => self.select(self.cursor.saturating_add_signed(lines)),
            Action::Pages(pages) => self.select(self.cursor.saturating_add_signed(pages * page)),
            Action::Click(at) => {
                return self
                    .index_at(at)
                    .is_some_and(|index| std::mem::replace(&mut self.cursor, index) == index);
            }
            _ => {}
        }
        action == Action::Open
    }

    fn index_at(&self, at: Position) -> Option<usize> {
        let index = self.area.contains(at).then(|| self.top + usize::from(at.y - self.area.y))?;
        (index < self.items.len()).then_some(index)
    }

    /// Scrolls so that the selection and its neighbours are within `area`, and returns the items that are.
    pub fn scroll(&mut self, area: Rect) -> Range<usize> {
        let height = usize::from(area.height).max(1);
        let margin = ((height - 1) / 2).min(2);
        let top = self
            .top
            .clamp((self.cursor + margin + 1).saturating_sub(height), self.cursor.saturating_sub(margin));
        self.top = top.min(self.items.len().saturating_sub(height));
        self.area = area;
        self.top..self.items.len().min(self.top + height)
    }

    pub fn draw(&mut self, canvas: &mut Canvas, area: Rect, line: impl Fn(&T) -> Phrase) {
        for (index, row) in self.scroll(area).zip(area.rows()) {
            let is_selected = index == self.cursor;
            canvas.line(row, plain(if is_selected { "›" } else { " " }) + line(&self.items[index]));
            if is_selected {
                canvas.select(row);
            }
        }
    }

    /// Draws a table under its headings, leaving out each column that has no width.
    pub fn draw_table<const N: usize>(
        &mut self,
        canvas: &mut Canvas,
        mut area: Rect,
        columns: [(&str, usize); N],
        cells: impl Fn(&T) -> [Phrase; N],
    ) {
        let line = |cells: [Phrase; N]| {
            let shown = cells.into_iter().zip(columns).filter(|(_, (_, width))| *width > 0);
            shown.map(|(cell, (_, width))| cell.fit(width) + " ").collect::<Phrase>().trim_end()
        };
        canvas.line(take_top(&mut area, 1), plain(" ") + line(columns.map(|(heading, _)| dim(heading))));
        self.draw(canvas, area, |item| line(cells(item)));
    }

    /// `3 of 61`.
    pub fn position(&self) -> Phrase {
        dim(format!("{} of {}", (self.cursor + 1).min(self.items.len()), self.items.len()))
    }
}

/// What is left of a table's width for one more column, beside columns of these widths.
pub(super) fn spare(area: Rect, widths: &[usize]) -> usize {
    let used: usize = widths.iter().filter(|&&width| width > 0).map(|width| width + 1).sum();
    usize::from(area.width).saturating_sub(used + 1)
}
