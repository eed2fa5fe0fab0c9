//! The frame of a page, and phrases and tables in it.

use crate::{
    phrase::{Phrase, Span, Tone},
    safe,
};

/// Even if text escaped its quoting, the browser would run nothing and fetch nothing.
pub(super) const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; img-src data:";

/// The page around a body. The last three arguments are HTML already.
pub(crate) fn document(title: &Phrase, totals: &Phrase, links: &str, caveats: &str, body: &str) -> String {
    format!(
        "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n\
         <meta http-equiv=\"Content-Security-Policy\" content=\"{POLICY}\">\n\
         <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
         <link rel=\"icon\" href=\"data:,\">\n<title>{} · firstfault</title>\n<style>\n{}</style>\n\
         <header><nav>{links}</nav><h1>{}</h1>\n<p class=\"totals\">{}</p>\n{caveats}</header>\n\
         <main>\n{body}</main>\n<footer>Made by firstfault {}</footer>\n</html>\n",
        safe::html(&title.text()),
        include_str!("style.css"),
        inline(title),
        inline(totals),
        env!("CARGO_PKG_VERSION"),
    )
}

/// A table of cells that are HTML already, with no heading over an empty column. Nothing, if it has no lines.
pub(crate) fn table<const N: usize>(
    class: &str,
    headings: [&str; N],
    lines: impl Iterator<Item = [String; N]>,
) -> String {
    let lines: Vec<_> = lines.collect();
    if lines.is_empty() {
        return String::new();
    }
    let is_filled = |column: usize| lines.iter().any(|line| !line[column].is_empty());
    let heading = |column| format!("<th>{}</th>", if is_filled(column) { headings[column] } else { "" });
    let head: String = (0..N).map(heading).collect();
    let body: String =
        lines.iter().map(|line| format!("<tr><td>{}</td></tr>\n", line.join("</td><td>"))).collect();
    format!(
        "<div class=\"scroll\"><table class=\"{class}\"><thead><tr>{head}</tr></thead>\n{body}</table></div>\n"
    )
}

pub(crate) fn inline(phrase: &Phrase) -> String {
    let span = |span: &Span| {
        let text = safe::html(&span.text);
        let text = match span.tone {
            Tone::Plain => text,
            Tone::Strong => format!("<b>{text}</b>"),
            Tone::Code => format!("<code>{text}</code>"),
            tone => format!("<span class=\"{}\">{text}</span>", class(tone)),
        };
        match span.link.as_deref().and_then(safe::web_address) {
            Some(address) => format!("<a href=\"{}\">{text}</a>", safe::html(&address)),
            None => text,
        }
    };
    phrase.spans().iter().filter(|span| !span.text.is_empty()).map(span).collect()
}

pub(crate) fn class(tone: Tone) -> &'static str {
    match tone {
        Tone::Plain | Tone::Strong | Tone::Code | Tone::Found => "plain",
        Tone::Dim => "dim",
        Tone::Good => "good",
        Tone::Muted => "muted",
        Tone::Warning => "warning",
        Tone::Bad => "bad",
        Tone::Fatal => "fatal",
    }
}
