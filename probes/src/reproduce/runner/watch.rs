//! Watches over one run: shows how far it is, and ends it at a hang, the deadline or Ctrl-C.

use std::{
    fs::{self, File},
    path::PathBuf,
    process::Command,
    time::{Duration, Instant},
};

use indicatif::{ProgressBar, ProgressStyle};

use super::run::{Halt, Outcome};
use crate::{
    Error,
    suite::{Interrupt, Process},
    text::printable,
};

const TICK: Duration = Duration::from_millis(500);

pub(crate) struct Watch {
    pub(crate) interrupt: Interrupt,
    pub(crate) deadline: Option<Instant>,
    /// How long one test may take.
    pub(crate) test_timeout: Duration,
    pub(crate) budget: Option<u64>,
    /// The file that gets the run's output.
    pub(crate) output: PathBuf,
}

impl Watch {
    /// Runs a command. `progress` tells how many tests have begun, and the last one's name. The result is what
    /// became of a test that never ended.
    pub(super) fn run(
        &self,
        mut command: Command,
        label: &str,
        progress: impl Fn() -> Option<(usize, String)>,
    ) -> Result<Outcome, Halt> {
        let output = File::create(&self.output).and_then(|file| Ok((file.try_clone()?, file)));
        let (stdout, stderr) = output.map_err(Error::io(format!("write {}", self.output.display())))?;
        command.stdout(stdout).stderr(stderr);
        let mut process = Process::detached(command, self.budget)?;
        let style =
            ProgressStyle::with_template("{wide_msg}").unwrap_or_else(|_| ProgressStyle::default_spinner());
        let line = ProgressBar::new_spinner().with_style(style).with_message(label.to_owned());
        let (mut reached, mut since) = (None, Instant::now());
        loop {
            if let Some(status) =
                process.wait_unless(|waited| waited > TICK || self.reason_to_stop().is_some())
            {
                return Ok(Outcome::Died(status.to_string()));
            }
            let now = progress();
            if now != reached {
                (reached, since) = (now, Instant::now());
            }
            let place = reached.as_ref().map_or("its start-up", |(_, test)| test);
            if let Some(reason) = self.reason_to_stop() {
                let seconds = since.elapsed().as_secs();
                return Err(Halt::Stopped(format!("{reason}, when a run had spent {seconds} s in {place}")));
            }
            if since.elapsed() > self.test_timeout {
                return Ok(Outcome::Hung);
            }
            let count = reached.as_ref().map_or(0, |(count, _)| *count);
            line.set_message(format!("{label}: {count} begun, in {}", printable(place)));
        }
    }

    pub(crate) fn reason_to_stop(&self) -> Option<&'static str> {
        let is_late = self.deadline.is_some_and(|deadline| Instant::now() > deadline);
        if self.interrupt.has_come() {
            Some("Interrupted")
        } else {
            is_late.then_some("Stopped at --timeout")
        }
    }

    pub(super) fn printed(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.output).unwrap_or_default()).into_owned()
    }

    /// Why a command that ended so is no use, for one that never got as far as its tests.
    pub(super) fn never_started(&self, runner: &'static str, ending: &Outcome) -> Halt {
        if matches!(ending, Outcome::Hung) {
            return Halt::Stopped(format!(
                "The command hung for {} s before its first test",
                self.test_timeout.as_secs()
            ));
        }
        let printed = self.printed();
        let mut lines = printed.lines().map(str::trim).filter(|line| !line.is_empty());
        let complaint =
            lines.clone().rfind(|line| line.to_lowercase().contains("error:")).or(lines.next_back());
        let said = complaint.map(|line| format!(", and said `{line:.200}`")).unwrap_or_default();
        let status = if let Outcome::Died(status) = ending { status.as_str() } else { "" };
        let ending = printable(&format!("{status}{said}"));
        Error::no_replay(format!(
            "the command ran no {runner} ({ending}); give the one that runs the log's tests"
        ))
        .into()
    }
}
