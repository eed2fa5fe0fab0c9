//! The last lines of a step, kept without an allocation for each.

use super::{limits::QUOTE_BYTES, line::Line};

/// How many lines are kept.
const LINES: usize = 100;
/// How many are gathered before the old ones go.
const GATHERED: usize = 10 * LINES;

#[derive(Default)]
pub struct Tail {
    text: String,
    /// Each line's number, and where it starts.
    lines: Vec<(u64, usize)>,
}

impl Tail {
    #[inline(always)]
    pub fn push(&mut self, line: &Line<'_>) {
        if self.lines.len() == GATHERED {
            self.drop_old_lines();
        }
        self.lines.push((line.number, self.text.len()));
        self.text.push_str(&line.text[..line.text.floor_char_boundary(QUOTE_BYTES)]);
    }

    #[cold]
    fn drop_old_lines(&mut self) {
        self.lines.drain(..GATHERED - LINES);
        let start = self.lines[0].1;
        self.text.drain(..start);
        self.lines.iter_mut().for_each(|(_, offset)| *offset -= start);
    }

    /// Drops the lines from `number` on.
    pub fn forget_from(&mut self, number: u64) {
        let kept = self.lines.partition_point(|&(own, _)| own < number);
        self.text.truncate(self.lines.get(kept).map_or(self.text.len(), |&(_, start)| start));
        self.lines.truncate(kept);
    }

    pub fn lines(&self) -> impl DoubleEndedIterator<Item = Line<'_>> {
        (self.lines.len().saturating_sub(LINES)..self.lines.len()).map(|index| {
            let (number, start) = self.lines[index];
            let end = self.lines.get(index + 1).map_or(self.text.len(), |&(_, next)| next);
            Line { number, text: &self.text[start..end], flagged: false }
        })
    }
}
