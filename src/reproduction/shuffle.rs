//! Reads how a session's tests were shuffled from the lines around its start.

use std::{
    collections::BTreeMap,
    io::{self, Write},
    ops::RangeInclusive,
    sync::LazyLock,
};

use anyhow::Result;
use firstfault_report::{Job, Replay};
use regex::Regex;

/// pytest's plugins tell their seeds in its header. With `-q` there is only the command's echo, above it.
const AROUND: u64 = 12;
const LONGEST_LINE: usize = 4096;

static PYTEST: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(--randomly-seed|--random-order-seed)[= ]([0-9]+)\b|(--random-order-bucket)[= ]([a-z]+)";
    Regex::new(pattern).expect("the pattern is valid")
});

/// The runner's options that shuffle as the replay's session did. `copy` writes out the log.
pub(crate) fn shuffle(
    job: &Job,
    replay: &Replay,
    copy: impl FnOnce(&mut dyn Write) -> Result<()>,
) -> Vec<String> {
    let Some(session) = job.events[replay.victims[0]].session.map(|index| index as usize) else {
        return Vec::new();
    };
    let start = job.sessions[session].line;
    let before = session.checked_sub(1).map_or(0, |earlier| job.sessions[earlier].line + 1);
    let next = job.sessions.get(session + 1).map_or(u64::MAX, |next| next.line - 1);
    let after = if replay.runner == "pytest" { AROUND } else { 0 };
    let lines = start.saturating_sub(AROUND).max(before)..=(start + after).min(next);
    let mut window = Window { lines, line: 1, column: 0, text: Vec::new() };
    // The window ends the copy with an error. A log that cannot be read again has no seed to give.
    copy(&mut window).ok();
    options(&replay.runner, &String::from_utf8_lossy(&window.text))
}

fn options(runner: &str, text: &str) -> Vec<String> {
    if runner == "googletest" {
        let seed = text.rsplit_once("Randomizing tests' orders with a seed of ");
        let seed = seed.and_then(|(_, rest)| rest.split(' ').next()?.parse::<u32>().ok());
        return seed
            .into_iter()
            .flat_map(|seed| ["--gtest_shuffle".into(), format!("--gtest_random_seed={seed}")])
            .collect();
    }
    let last: BTreeMap<_, _> = PYTEST
        .captures_iter(text)
        .map(|found| found.extract().1)
        .map(|[name, value]| (name, value))
        .collect();
    last.into_iter().map(|(name, value)| format!("{name}={value}")).collect()
}

/// Keeps some lines of what is written to it, and refuses what comes after them.
struct Window {
    lines: RangeInclusive<u64>,
    line: u64,
    column: usize,
    text: Vec<u8>,
}

impl Write for Window {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.line > *self.lines.end() {
            return Err(io::ErrorKind::BrokenPipe.into());
        }
        if self.line < *self.lines.start() {
            let after = self.line + memchr::memchr_iter(b'\n', bytes).count() as u64;
            if after < *self.lines.start() {
                self.line = after;
                return Ok(bytes.len());
            }
        }
        let end = memchr::memchr(b'\n', bytes);
        let piece = end.map_or(bytes, |end| &bytes[..=end]);
        if self.lines.contains(&self.line) && self.column < LONGEST_LINE {
            self.text.extend(piece);
        }
        (self.line, self.column) =
            if end.is_some() { (self.line + 1, 0) } else { (self.line, self.column + piece.len()) };
        Ok(piece.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_seed_that_the_runner_printed_beats_the_commands_echo() {
        let text = "pytest --randomly-seed 1\nUsing --randomly-seed=42\nUsing --random-order-bucket=module\n";
        assert_eq!(options("pytest", text), ["--random-order-bucket=module", "--randomly-seed=42"]);
        assert_eq!(options("pytest", "pytest --randomly-seed=$SEED"), [""; 0]);
        let note = "Note: Randomizing tests' orders with a seed of 77 .\n";
        assert_eq!(options("googletest", note), ["--gtest_shuffle", "--gtest_random_seed=77"]);
    }
}
