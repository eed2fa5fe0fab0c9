//! The strip at full size: captions, a skyline of events, the track and its scale.

use crate::{
    phrase::{Phrase, dim, plain, strong, toned},
    strip::{self, Mark, Place, Strip},
};

/// The strip's lines, with a skyline `height` lines high and a pointer at `selected` percent.
pub(super) fn lines(strip: &Strip, width: usize, height: usize, selected: Option<u8>) -> Vec<Phrase> {
    let columns = strip.columns(width);
    let tallest = columns.iter().map(|place| place.events as usize).max().unwrap_or(0).max(2 * height);
    let skyline = (0..height)
        .rev()
        .map(|floor| columns.iter().map(|place| bar(place, floor, height, tallest)).collect());
    let captions = strip.legend(width).trim_end().wrap(width, 2);
    captions.into_iter().chain(skyline).chain([strip.track(width), scale(width, selected)]).collect()
}

/// One column of one floor. The onset and the death are poles, and the rest are as high as they are many.
fn bar(place: &Place, floor: usize, floors: usize, tallest: usize) -> Phrase {
    const EIGHTHS: [&str; 9] = [" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"];
    let eighths = (place.events as usize * floors * 8).div_ceil(tallest.max(1));
    let glyph = match place.mark {
        Mark::Onset | Mark::Death => "│",
        _ => EIGHTHS[eighths.saturating_sub(floor * 8).min(8)],
    };
    toned(place.mark.tone(), glyph)
}

fn scale(width: usize, selected: Option<u8>) -> Phrase {
    let pointer = selected.map(|percent| strip::span(percent, width).start);
    let mut cells = vec![plain(" "); width];
    for percent in [0, 25, 50, 75, 100] {
        let label = format!("{percent}%");
        let start = strip::span(percent, width).start.min(width.saturating_sub(label.len()));
        if !pointer.is_some_and(|column| (start..start + label.len()).contains(&column)) {
            cells.iter_mut().skip(start).zip(label.chars()).for_each(|(cell, c)| *cell = dim(c.to_string()));
        }
    }
    if let Some(cell) = pointer.and_then(|column| cells.get_mut(column)) {
        *cell = strong("^");
    }
    cells.into_iter().collect()
}
