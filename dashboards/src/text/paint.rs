//! Turns phrases into text for a terminal or a CI log.

use crate::{
    phrase::{Phrase, Tone},
    safe,
};

pub(crate) fn wants_color() -> bool {
    let is_dumb = std::env::var_os("TERM").is_some_and(|term| term == "dumb");
    !is_dumb && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
}

pub(crate) fn painted(line: &Phrase, color: bool) -> String {
    let paint = |text: &str, tone| {
        let parameters = match tone {
            _ if !color || text.trim().is_empty() => return text.to_owned(),
            Tone::Plain | Tone::Code => return text.to_owned(),
            Tone::Strong => "1",
            Tone::Dim => "2",
            Tone::Good => "32",
            Tone::Muted => "36",
            Tone::Warning => "38;5;172",
            Tone::Found => "7",
            Tone::Bad => "1;31",
            Tone::Fatal => "1;35",
        };
        format!("\x1b[{parameters}m{text}\x1b[0m")
    };
    let text: String = line.spans().iter().map(|span| paint(&span.text, span.tone)).collect();
    safe::without_commands(text.trim_end())
}
