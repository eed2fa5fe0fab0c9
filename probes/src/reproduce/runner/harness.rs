//! The user's command, and what it is run with.

use std::process::Command;

use firstfault_report::Replay;

use super::watch::Watch;

pub(crate) struct Harness<'a> {
    pub(crate) command: &'a [String],
    pub(crate) replay: &'a Replay,
    pub(crate) watch: Watch,
}

impl Harness<'_> {
    pub(super) fn program(&self) -> Command {
        let mut command = Command::new(&self.command[0]);
        command.args(&self.command[1..]);
        command
    }
}
