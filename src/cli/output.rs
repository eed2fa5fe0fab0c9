//! Prints reports to stdout or a file, and messages to stderr.

mod messages;
mod pipe;

use std::{
    fs::File,
    io::{self, BufWriter, IsTerminal, Write},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use firstfault_dashboards::{html, markdown, safe, text};
use firstfault_report::Report;
pub(super) use firstfault_report::safe::write_json as json;

use self::pipe::Lenient;
pub(super) use self::{
    messages::{error, holding_messages, note, warning},
    pipe::stdout,
};

/// How a report is printed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub(super) enum Format {
    Text,
    Json,
    Markdown,
    Html,
}

/// The options of every command that prints a report.
#[derive(Clone, Debug, Default, clap::Args)]
pub(super) struct Output {
    /// How to print the report [default: by --output's extension, or text]
    #[arg(long, value_enum)]
    pub(super) format: Option<Format>,
    /// Write it to this file instead of stdout
    #[arg(long, short, value_name = "FILE")]
    pub(super) output: Option<PathBuf>,
    /// Print everything, and not only the most important; JSON always has it all
    #[arg(long)]
    pub(super) all: bool,
}

impl Output {
    /// Masks a report's credentials, and prints it in the chosen format.
    pub(super) fn print(&self, report: &mut Report) -> Result<()> {
        if self.format() != Format::Json {
            safe::mask(report);
        }
        let drawing = match self.format() {
            Format::Json => return self.write(|out| json(out, report)),
            Format::Text => text::report(report, self.text_options()),
            Format::Html => html::report(report, self.all),
            Format::Markdown => {
                markdown::report(report, markdown::Options { all: self.all, ..Default::default() })
            }
        };
        self.write(|out| out.write_all(drawing.as_bytes()))
    }

    pub(super) fn format(&self) -> Format {
        let extension = self.output.as_deref().and_then(Path::extension).unwrap_or_default();
        self.format.unwrap_or(match extension.to_ascii_lowercase().to_str() {
            Some("json") => Format::Json,
            Some("md") => Format::Markdown,
            Some("html" | "htm") => Format::Html,
            _ => Format::Text,
        })
    }

    pub(super) fn text_options(&self) -> text::Options {
        let options = text::Options { all: self.all, ..Default::default() };
        if self.output.is_none() && io::stdout().is_terminal() { options.for_terminal() } else { options }
    }

    /// Hands `draw` the chosen destination.
    pub(super) fn write(&self, draw: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
        let buffered = |out: &mut dyn Write| {
            let mut out = BufWriter::new(Lenient(out));
            draw(&mut out).and_then(|()| out.flush())
        };
        match &self.output {
            Some(path) => File::create(path)
                .and_then(|mut file| buffered(&mut file))
                .with_context(|| format!("cannot write {}", path.display())),
            None => Ok(buffered(&mut stdout())?),
        }
    }
}
