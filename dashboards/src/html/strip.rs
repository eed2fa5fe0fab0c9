//! The strip as SVG. Places are percentages of the width, so it stretches and its marks do not.

use super::parts::{class, inline};
use crate::{
    phrase::{join, toned},
    strip::{Mark, PLACES, Strip},
};

/// With a scale and captions.
pub(super) fn large(strip: &Strip) -> String {
    let tick = |percent| format!("<text class=\"dim\" x=\"{percent}%\" y=\"78\">{percent}%</text>");
    let scale = [0, 25, 50, 75, 100].map(tick).concat();
    let captions =
        strip.captions().map(|(mark, _, words)| mark.drawn() + toned(mark.tone(), format!(" {words}")));
    format!(
        "<figure>{}<figcaption>{}</figcaption></figure>",
        svg(strip, 84, 58, &scale),
        inline(&join(captions, "\u{2003}"))
    )
}

/// As high as a line of text.
pub(super) fn small(strip: &Strip) -> String {
    svg(strip, 24, 20, "")
}

fn svg(strip: &Strip, height: u32, track: u32, extra: &str) -> String {
    let places = strip.columns(PLACES);
    let reached = places.iter().rposition(|place| place.mark != Mark::Unreached).unwrap_or(0);
    let tallest = places.iter().map(|place| place.events).max().unwrap_or(0).max(4);
    let mut shapes = format!(
        "<line class=\"dim rest\" x1=\"{reached}%\" x2=\"100%\" y1=\"{track}\" y2=\"{track}\"/>\
         <line class=\"good\" x2=\"{reached}%\" y1=\"{track}\" y2=\"{track}\"/>"
    );
    for (x, place) in places.iter().enumerate().filter(|(_, place)| place.events > 0) {
        let (class, glyph) = (class(place.mark.tone()), place.mark.drawn().text());
        let rise = (place.events * (track - 12)).div_ceil(tallest).max(6);
        shapes += &match place.mark {
            Mark::Victim => format!(
                "<rect class=\"{class}\" x=\"{:.1}%\" y=\"{}\" width=\"0.8%\" height=\"{rise}\"/>",
                x as f32 - 0.4,
                track - rise
            ),
            Mark::Onset | Mark::Death => format!(
                "<line class=\"{class}\" x1=\"{x}%\" x2=\"{x}%\" y1=\"13\" y2=\"{track}\"/>\
                 <text class=\"{class} mark\" x=\"{x}%\" y=\"11\">{glyph}</text>"
            ),
            _ => format!("<text class=\"{class} mark\" x=\"{x}%\" y=\"{}\">{glyph}</text>", track - 4),
        };
    }
    let label = strip.captions().map(|(.., words)| words).collect::<Vec<_>>().join(", ");
    format!(
        "<svg role=\"img\" width=\"100%\" height=\"{height}\"><title>{label}</title>{shapes}{extra}</svg>"
    )
}
