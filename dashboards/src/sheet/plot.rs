//! Small bar charts, set side by side.

use crate::{
    html::{class, inline},
    phrase::{Phrase, Tone, join, plain, spaces, toned},
    safe,
};

const EIGHTHS: [&str; 9] = [" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"];

#[derive(Clone, Debug)]
pub(crate) struct Plot {
    pub title: Phrase,
    /// Oldest first.
    pub bars: Vec<Bar>,
    /// That of the newest bar.
    pub tone: Tone,
}

#[derive(Clone, Debug)]
pub(crate) struct Bar {
    /// From 0 to 1. `None` if it is not known.
    pub height: Option<f64>,
    /// Its value, in a few characters.
    pub value: String,
    /// When it was.
    pub label: String,
}

impl Bar {
    /// How many eighths of so many lines it fills. Even zero shows, so that it differs from what is not known.
    fn eighths(&self, lines: usize) -> usize {
        self.height.map_or(0, |height| ((height * (8 * lines) as f64).round() as usize).max(1))
    }
}

impl Plot {
    /// A character for each bar.
    pub fn sparkline(&self) -> Phrase {
        self.bars
            .iter()
            .map(|bar| plain(if bar.height.is_some() { EIGHTHS[bar.eighths(1)] } else { "·" }))
            .collect()
    }

    fn tone_of(&self, index: usize) -> Tone {
        if index + 1 == self.bars.len() { self.tone } else { Tone::Dim }
    }

    fn lines(&self, width: usize) -> Vec<Phrase> {
        const HEIGHT: usize = 3;
        let step = (width / self.bars.len().max(1)).clamp(1, 8);
        let bars = || self.bars.iter().enumerate().skip(self.bars.len().saturating_sub(width));
        let level = |level: usize| {
            let block = |(index, bar): (usize, &Bar)| {
                let block = EIGHTHS[bar.eighths(HEIGHT).saturating_sub(8 * level).min(8)];
                toned(self.tone_of(index), block.repeat((step - 1).max(1))).fit(step)
            };
            bars().map(block).collect::<Phrase>()
        };
        let values = match self.bars.last().filter(|_| bars().any(|(_, bar)| bar.value.len() >= step)) {
            Some(newest) => plain(&newest.value).right(step * bars().count()),
            None => bars().map(|(_, bar)| plain(&bar.value).fit(step)).collect(),
        };
        let lines = [self.title.clone()].into_iter().chain((0..HEIGHT).rev().map(level)).chain([values]);
        lines.map(|line| line.fit(width)).collect()
    }

    fn html(&self) -> String {
        /// How many bars have room for their words.
        const LABELLED: usize = 4;
        let step = 100.0 / self.bars.len().max(2) as f64;
        let bar = |(index, bar): (usize, &Bar)| {
            let (value, label) = (safe::html(&bar.value), safe::html(&bar.label));
            let (left, middle) = (step * (index as f64 + 0.1), step * (index as f64 + 0.5));
            let height = bar.height.map_or(0.0, |height| (52.0 * height).max(1.0));
            let top = 68.0 - height;
            let has_words = (self.bars.len() - 1 - index).is_multiple_of(self.bars.len().div_ceil(LABELLED));
            let words = format!(
                "<text x=\"{middle:.1}%\" y=\"{:.1}\">{value}</text><text x=\"{middle:.1}%\" y=\"82\" class=\"dim\">{label}</text>",
                top - 4.0
            );
            format!(
                "<g class=\"{}\"><title>{label}: {value}</title>\
                 <rect x=\"{left:.1}%\" y=\"{top:.1}\" width=\"{:.1}%\" height=\"{height:.1}\" rx=\"2\"/>{}</g>",
                class(self.tone_of(index)),
                step * 0.8,
                if has_words { &words } else { "" },
            )
        };
        format!(
            "<figure><figcaption>{}</figcaption><svg width=\"100%\" height=\"86\" role=\"img\" aria-label=\"{}\">{}</svg></figure>\n",
            inline(&self.title),
            safe::html(&self.title.text()),
            self.bars.iter().enumerate().map(bar).collect::<String>()
        )
    }
}

/// As many plots side by side as fit.
pub(super) fn lines(plots: &[Plot], width: usize) -> Vec<Phrase> {
    const WIDTH: usize = 24;
    let shelf = |plots: &[Plot]| {
        let columns: Vec<_> = plots.iter().map(|plot| plot.lines(WIDTH)).collect();
        (0..columns[0].len())
            .map(|line| join(columns.iter().map(|it| it[line].clone()), "  "))
            .collect::<Vec<_>>()
    };
    let across = ((width + 2) / (WIDTH + 2)).clamp(1, 3);
    plots.chunks(across).map(shelf).collect::<Vec<_>>().join(&spaces(0))
}

pub(super) fn html(plots: &[Plot]) -> String {
    let figures: String = plots.iter().map(Plot::html).collect();
    if plots.is_empty() { figures } else { format!("<div class=\"plots\">{figures}</div>\n") }
}
