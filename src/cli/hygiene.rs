//! `firstfault hygiene`.

use std::{
    io::{self, Write},
    path::{Path, PathBuf},
};

use anyhow::Result;
use firstfault_dashboards::safe;
use firstfault_hygiene::{Checked, Error, Finding};
use firstfault_report::{SCHEMA, plural};
use serde::Serialize;

use super::{
    exit::Exit,
    globals::Globals,
    output::{self, Output},
};

/// Check Python tests for leaked CUDA memory pools
///
/// Exits with 1 if there are findings, and with 2 if a file could not be read or parsed.
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  firstfault hygiene tests\n  firstfault hygiene tests --format github")]
pub(super) struct Args {
    /// Python files, or folders to search for them
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,
    /// How to print the findings
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    /// Write them to this file instead of stdout
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Format {
    /// file:line: message
    Text,
    /// One object, with the findings and the files that could not be checked
    Json,
    /// Annotations for GitHub Actions
    #[value(alias = "actions", alias = "annotations")]
    Github,
}

impl Args {
    pub(super) fn run(self, globals: &Globals) -> Result<Exit> {
        let Checked { files, findings, errors } =
            firstfault_hygiene::check(&self.paths, &globals.config()?.hygiene);
        let listing = Listing {
            schema: SCHEMA,
            files,
            findings: findings.iter().map(Item::from).collect(),
            errors: errors.iter().map(Item::from).collect(),
        };
        listing.errors.iter().for_each(output::error);
        Output { output: self.output, ..Output::default() }.write(|out| match self.format {
            Format::Text => listing.findings.iter().try_for_each(|item| writeln!(out, "{item}")),
            Format::Json => output::json(out, &listing),
            Format::Github => {
                listing.findings.iter().chain(&listing.errors).try_for_each(|item| item.annotate(out))
            }
        })?;

        match (files, errors.len()) {
            (0, 0) => output::warning("there is no Python file in these paths"),
            (0, _) => {}
            _ => output::note(format_args!(
                "{} in {}",
                plural(findings.len(), "finding"),
                plural(files, "file")
            )),
        }
        Ok(match (errors.len(), findings.len()) {
            (0, 0) => Exit::Done,
            (0, _) => Exit::GateFailed,
            _ => Exit::BadInput,
        })
    }
}

#[derive(Serialize)]
struct Listing {
    schema: u32,
    files: usize,
    findings: Vec<Item>,
    errors: Vec<Item>,
}

/// A finding, or a file that could not be checked.
#[derive(Serialize)]
struct Item {
    file: String,
    line: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    rule: Option<&'static str>,
    /// The rule's name, or a finer one.
    #[serde(skip_serializing_if = "Option::is_none")]
    name: Option<&'static str>,
    message: String,
}

impl From<&Finding> for Item {
    fn from(Finding { file, line, rule, message, name }: &Finding) -> Self {
        Self {
            file: portable(file),
            line: Some(*line),
            rule: Some(rule.name()),
            name: Some(name),
            message: message.clone(),
        }
    }
}

impl From<&Error> for Item {
    fn from(error: &Error) -> Self {
        Self {
            file: portable(error.path()),
            line: error.line(),
            rule: None,
            name: None,
            message: error.to_string(),
        }
    }
}

fn portable(path: &Path) -> String {
    path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
}

impl std::fmt::Display for Item {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        let line = self.line.map(|line| format!(":{line}")).unwrap_or_default();
        let name = self.name.map(|name| format!(" [{name}]")).unwrap_or_default();
        write!(formatter, "{}{line}: {}{name}", safe::line(&self.file), self.message)
    }
}

impl Item {
    /// Writes a workflow command, escaped so that a file's name cannot end it or start another.
    fn annotate(&self, out: &mut dyn Write) -> io::Result<()> {
        let escape = |text: &str| text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A");
        let file = escape(&safe::line(&self.file)).replace(':', "%3A").replace(',', "%2C");
        let line = self.line.map(|line| format!(",line={line}")).unwrap_or_default();
        writeln!(
            out,
            "::error file={file}{line},title={}::{}",
            self.name.unwrap_or("not checked"),
            escape(&self.message)
        )
    }
}
