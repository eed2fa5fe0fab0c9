//! Prints a probe's result as text or JSON.

use std::{
    fmt::Display,
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
};

use firstfault_report::{Answer, safe};
use serde::Serialize;
use serde_json::json;

use crate::Error;

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Format {
    Text,
    Json,
}

#[derive(Debug, clap::Args)]
pub(super) struct Output {
    /// How to print the result
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    /// Write it to this file instead of stdout
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
}

impl Output {
    /// Having no GPU is an answer like any other.
    pub(super) fn print(&self, result: Result<impl Serialize + Display, Error>) -> Result<(), Error> {
        match result {
            Ok(value) => self.show(&value, &value),
            Err(Error::Unavailable(reason)) => {
                let answer = Answer::Unavailable;
                self.show(&json!({"answer": answer, "reason": reason}), format_args!("{answer}: {reason}\n"))
            }
            Err(error) => Err(error),
        }
    }

    pub(super) fn show(&self, value: &impl Serialize, text: impl Display) -> Result<(), Error> {
        let content = match self.format {
            Format::Text => text.to_string(),
            Format::Json => json(value)?,
        };
        // The result can have taken an hour, so a mistyped path must not lose it.
        write(self.output.as_deref(), &content).inspect_err(|_| {
            if self.output.is_some() {
                write(None, &content).ok();
            }
        })
    }
}

pub(super) fn json(value: &impl Serialize) -> Result<String, Error> {
    let mut json = Vec::new();
    safe::write_json(&mut json, value).map_err(Error::io("write JSON"))?;
    Ok(String::from_utf8_lossy(&json).into_owned())
}

/// Writes to a file, or to stdout, whose reader may have seen enough.
pub(super) fn write(path: Option<&Path>, content: &str) -> Result<(), Error> {
    match path {
        Some(path) => fs::write(path, content).map_err(Error::io(format!("write {}", path.display()))),
        None => match io::stdout().write_all(content.as_bytes()) {
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
            written => written.map_err(Error::io("write to stdout")),
        },
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::text::printable;

    #[test]
    fn a_tests_name_cannot_command_the_runner() {
        let name = "test[##[error]\n]";
        assert_eq!(printable(name), r"test[##\[error]\n]");
        let json = json(&name).unwrap();
        assert!(!json.contains("##[") && serde_json::from_str::<String>(&json).unwrap() == name);
    }

    #[test]
    fn a_credential_is_masked_in_text_and_in_json() {
        assert_eq!(printable("DB_PASS=sesame"), "DB_PASS=***");
        assert_eq!(json(&"DB_PASS=sesame").unwrap(), "\"DB_PASS=***\"\n");
    }
}
