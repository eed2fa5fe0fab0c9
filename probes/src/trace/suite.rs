//! Runs the user's command with the tracer injected, and collects what it wrote.

use std::{
    ffi::OsString,
    io,
    process::{Command, Stdio},
    time::{Duration, Instant},
};

use serde_json::json;

use super::event::{Event, Settings};
use crate::{
    Error,
    launcher::GRACE,
    suite::{Injection, Interrupt, Process},
};

pub(super) struct Suite<'a> {
    program: &'a OsString,
    arguments: &'a [OsString],
    timeout: Option<Duration>,
    interrupt: Interrupt,
}

pub(super) struct Ran {
    pub(super) ended: String,
    pub(super) interrupted: bool,
    pub(super) seconds: f64,
    /// The events of each pytest process, oldest first.
    pub(super) processes: Vec<Vec<Event>>,
}

impl<'a> Suite<'a> {
    pub(super) fn new(command: &'a [OsString], timeout: Option<Duration>) -> Result<Self, Error> {
        let (program, arguments) =
            command.split_first().ok_or_else(|| Error::NotPytest("no command".into()))?;
        Ok(Self { program, arguments, timeout, interrupt: Interrupt::watch()? })
    }

    /// Runs the whole suite. Its output goes to stderr, since stdout is for the result.
    pub(super) fn run(&self, settings: &Settings, budget: Option<u64>) -> Result<Ran, Error> {
        let mut command = Command::new(self.program);
        command.stdout(io::stderr());
        let ran = self.execute(command, settings, budget)?;
        if ran.processes.is_empty() { Err(Error::NotPytest(ran.ended)) } else { Ok(ran) }
    }

    /// Runs only these tests, with no budget and no output.
    pub(super) fn repeat(&self, settings: &Settings, tests: &[&str]) -> Result<Ran, Error> {
        let mut command = Command::new(self.program);
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        let only = Some(tests.iter().map(|&test| test.into()).collect());
        self.execute(command, &Settings { only, ..settings.clone() }, None)
    }

    fn execute(&self, mut command: Command, settings: &Settings, budget: Option<u64>) -> Result<Ran, Error> {
        let injection = Injection::new(command.args(self.arguments), &[("trace", json!(settings))])?;
        let started = Instant::now();
        let ended = self.supervise(Process::attached(command, budget)?);
        Ok(Ran {
            ended,
            interrupted: self.interrupt.has_come(),
            seconds: started.elapsed().as_secs_f64(),
            processes: injection.events("trace")?,
        })
    }

    /// Waits for the command, and says how it ended. Ctrl-C reaches pytest too, which gets time to wind down.
    fn supervise(&self, mut process: Process) -> String {
        let interrupted = || self.interrupt.has_come();
        let overdue = |waited| self.timeout.is_some_and(|timeout| waited > timeout);
        let status = process
            .wait_unless(|waited| interrupted() || overdue(waited))
            .or_else(|| process.wait_unless(|waited| !interrupted() || waited > GRACE));
        match status {
            _ if interrupted() => "interrupted".into(),
            Some(status) => status.to_string(),
            None => "killed at the time limit".into(),
        }
    }
}
