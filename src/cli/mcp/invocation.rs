//! Answers a tool call by running the command of the same name. So the two cannot disagree, and nothing that a
//! command prints can get into the protocol's stream.

use std::{
    ffi::OsString,
    fmt::Display,
    io,
    path::PathBuf,
    process::{Command, Output, Stdio},
};

use crate::cli::{exit::Exit, globals::Globals};

/// What is kept of a command's warnings.
const WARNING_BYTES: usize = 600;

/// This program, with the options that the server was started with.
#[derive(Clone)]
pub(super) struct Program {
    path: PathBuf,
    options: Vec<OsString>,
}

pub(super) struct Invocation(Command);

impl Program {
    pub fn new(globals: &Globals) -> io::Result<Self> {
        let Globals { store, api_url, config, .. } = globals.clone();
        let given = [
            ("--store", store.map(Into::into)),
            ("--api-url", api_url.map(Into::into)),
            ("--config", config.map(Into::into)),
        ];
        let options = given.into_iter().filter_map(|(name, value)| Some([name.into(), value?])).flatten();
        Ok(Self { path: std::env::current_exe()?, options: options.collect() })
    }

    pub fn command(&self, name: &str) -> Invocation {
        let mut command = Command::new(&self.path);
        command.args(&self.options).args([name, "--format=markdown"]).stdin(Stdio::null());
        Invocation(command)
    }
}

impl Invocation {
    /// Joined by `=`, so that no value can pass for an option.
    pub fn option(mut self, name: &str, value: Option<impl Display>) -> Self {
        self.0.args(value.map(|value| format!("--{name}={value}")));
        self
    }

    pub fn flag(mut self, name: &str, is_set: bool) -> Self {
        self.0.args(is_set.then(|| format!("--{name}")));
        self
    }

    /// Comes after every option.
    pub fn operand(mut self, value: Option<&str>) -> Self {
        self.0.args(value.into_iter().flat_map(|value| ["--", value]));
        self
    }

    /// What the command printed, with its warnings, in at most `max_bytes`. Or why it failed.
    pub async fn reply(mut self, max_bytes: usize) -> Result<String, String> {
        let ran =
            tokio::task::spawn_blocking(move || self.0.output()).await.map_err(io::Error::other).flatten();
        let Output { status, stdout, stderr } =
            ran.map_err(|error| format!("cannot run firstfault: {error}"))?;
        let [answer, messages] = [&stdout, &stderr].map(|bytes| String::from_utf8_lossy(bytes));
        if status.code().is_none_or(|code| code > Exit::GateFailed as i32) {
            return Err(within(messages.trim(), max_bytes));
        }
        let answer = within(&answer, max_bytes);
        let warnings =
            messages.lines().filter(|line| line.starts_with("warning:") || line.starts_with("note:"));
        let warnings: String = warnings.map(|line| format!("\n{line}")).collect();
        let room = WARNING_BYTES.min(max_bytes - answer.len());
        Ok(answer + &warnings[..warnings.floor_char_boundary(room)])
    }
}

/// Whole lines, and a last one that says how many are missing.
fn within(text: &str, max_bytes: usize) -> String {
    const CLOSING_BYTES: usize = 100;
    if text.len() <= max_bytes {
        return text.to_owned();
    }
    let room = text.floor_char_boundary(max_bytes - CLOSING_BYTES);
    let (kept, rest) = text.split_at(text[..room].rfind('\n').unwrap_or(room));
    format!(
        "{kept}\n\n*Cut to fit {max_bytes} bytes. Left out: {} more lines.*\n",
        rest.trim().lines().count()
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_reply_is_cut_between_lines_and_says_so() {
        let cut = within(&"ééééééééé\n".repeat(100), 1000);
        assert!(
            cut.len() <= 1000 && cut.ends_with("é\n\n*Cut to fit 1000 bytes. Left out: 53 more lines.*\n"),
            "{cut}"
        );
    }
}
