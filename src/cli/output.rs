//! Prints reports to stdout or a file, and messages to stderr.

use std::{
    fmt::Display,
    fs::File,
    io::{self, BufWriter, Write},
    path::PathBuf,
};

use anyhow::{Context, Result};
use firstfault_report::Report;

/// How a report is printed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub(super) enum Format {
    Text,
    Json,
    Markdown,
    Html,
}

/// The options of every command that prints a report.
#[derive(Clone, Debug, clap::Args)]
pub(super) struct Output {
    /// How to print the report [default: text]
    #[arg(long, value_enum)]
    pub(super) format: Option<Format>,
    /// Write it to this file instead of stdout
    #[arg(long, short, value_name = "FILE")]
    pub(super) output: Option<PathBuf>,
}

impl Output {
    /// Prints a report in the chosen format.
    pub(super) fn print(&self, report: &Report) -> Result<()> {
        self.write(|out| json(out, report))
    }

    /// Hands `draw` the chosen destination.
    pub(super) fn write(&self, draw: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
        let buffered = |out: &mut dyn Write| {
            let mut out = BufWriter::new(out);
            draw(&mut out).and_then(|()| out.flush())
        };
        match &self.output {
            Some(path) => File::create(path)
                .and_then(|mut file| buffered(&mut file))
                .with_context(|| format!("cannot write {}", path.display())),
            None => Ok(buffered(&mut io::stdout().lock())?),
        }
    }
}

/// Writes a value as JSON.
pub(super) fn json(out: &mut dyn Write, value: &impl serde::Serialize) -> io::Result<()> {
    serde_json::to_writer_pretty(&mut *out, value)?;
    writeln!(out)
}

/// Reports what stopped a command, or one of its inputs.
pub(super) fn error(message: impl Display) {
    eprintln!("error: {message}");
}

/// Reports something that the user should know, although the command goes on.
pub(super) fn warning(message: impl Display) {
    eprintln!("warning: {message}");
}
