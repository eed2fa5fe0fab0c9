//! Prints reports to stdout or a file, and messages to stderr.

use std::{
    fmt::Display,
    fs::File,
    io::{self, BufWriter, IsTerminal, Write},
    path::PathBuf,
    sync::{Mutex, MutexGuard, PoisonError},
};

use anyhow::{Context, Result};
use firstfault_dashboards::{html, markdown, safe, text};
use firstfault_report::Report;
use serde_json::Value;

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
    /// How to print the report [default: text]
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
        safe::mask(report);
        let drawing = match self.format.unwrap_or(Format::Text) {
            Format::Json => return self.write(|out| masked_json(out, report)),
            Format::Text => text::report(report, self.text_options()),
            Format::Html => html::report(report, self.all),
            Format::Markdown => {
                markdown::report(report, markdown::Options { all: self.all, ..Default::default() })
            }
        };
        self.write(|out| out.write_all(drawing.as_bytes()))
    }

    pub(super) fn text_options(&self) -> text::Options {
        let options = text::Options { all: self.all, ..Default::default() };
        if self.output.is_none() && io::stdout().is_terminal() { options.for_terminal() } else { options }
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

/// Writes a value as JSON, with its credentials masked and no workflow command in it.
pub(super) fn json(out: &mut dyn Write, value: &impl serde::Serialize) -> io::Result<()> {
    fn mask(value: &mut Value) {
        match value {
            Value::String(text) => *text = safe::masked(text).into_owned(),
            Value::Array(items) => items.iter_mut().for_each(mask),
            Value::Object(fields) => fields.values_mut().for_each(mask),
            _ => {}
        }
    }
    let mut value = serde_json::to_value(value)?;
    mask(&mut value);
    masked_json(out, &value)
}

/// Streams a value that is masked already, since a report's JSON can be 100 MB.
fn masked_json(out: &mut dyn Write, value: &impl serde::Serialize) -> io::Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, InertJson { out, hashes: 0, held: false });
    serde_json::to_writer_pretty(&mut out, value)?;
    writeln!(out)?;
    out.flush()
}

/// Escapes what JSON allows in a string but others obey: `##[` for the Actions runner, and the C1 controls
/// for a terminal. Neither can occur outside a string.
struct InertJson<W> {
    out: W,
    /// How many `#` came last.
    hashes: usize,
    /// Whether the last byte, not yet written, was the first of a C1 control's two.
    held: bool,
}

impl<W: Write> Write for InertJson<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        const C1_LEAD: u8 = 0xc2;
        let Some(&first) = bytes.first() else { return Ok(0) };
        let hashes = std::mem::take(&mut self.hashes);
        match (std::mem::take(&mut self.held), first) {
            (true, ..=0x9f) => write!(self.out, "\\u{first:04x}")?,
            (true, _) => self.out.write_all(&[C1_LEAD, first])?,
            (_, C1_LEAD) => self.held = true,
            (_, b'[') if hashes >= 2 => self.out.write_all(br"\u005b")?,
            (_, b'#') => {
                self.hashes = hashes + 1;
                self.out.write_all(b"#")?;
            }
            _ => {
                let ordinary = memchr::memchr2(b'#', C1_LEAD, bytes).unwrap_or(bytes.len());
                return self.out.write(&bytes[..ordinary]);
            }
        }
        Ok(1)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}

/// Reports what stopped a command, or one of its inputs.
pub(super) fn error(message: impl Display) {
    tell("error", message);
}

/// Reports something that the user should know, although the command goes on.
pub(super) fn warning(message: impl Display) {
    tell("warning", message);
}

/// Keeps errors and warnings off the screen while `work` draws on it, and prints them afterwards.
pub(super) fn holding_messages<T>(work: impl FnOnce() -> T) -> T {
    *held_messages() = Some(Vec::new());
    let result = work();
    held_messages().take().iter().flatten().for_each(|line| print_message(line));
    result
}

fn held_messages() -> MutexGuard<'static, Option<Vec<String>>> {
    static HELD: Mutex<Option<Vec<String>>> = Mutex::new(None);
    HELD.lock().unwrap_or_else(PoisonError::into_inner)
}

fn tell(level: &str, message: impl Display) {
    let line = safe::line(&format!("{level}: {message}"));
    match &mut *held_messages() {
        Some(held) => held.push(line),
        None => print_message(&line),
    }
}

fn print_message(line: &str) {
    // With stderr closed, there is nobody left to tell.
    let _ = writeln!(io::stderr(), "{line}");
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn json_has_no_command_and_reads_back_the_same() {
        let texts = vec!["a###[error]b #[ok] \u{9b}2J µs".to_owned(); 9000];
        let mut out = Vec::new();
        json(&mut out, &texts).unwrap();
        let out = String::from_utf8(out).unwrap();
        assert_eq!(out.matches(r"a###\u005berror]b #[ok] \u009b2J µs").count(), texts.len());
        assert_eq!(serde_json::from_str::<Vec<String>>(&out).unwrap(), texts);
    }
}
