//! `firstfault completions` and `firstfault man`, both made from the command line's own definition.

use std::{io::Write, path::PathBuf};

use anyhow::{Context, Result};
use clap::Command;

use super::{exit::Exit, output};

/// Print a shell's completion script
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Example:\n  firstfault completions bash > ~/.local/share/bash-completion/completions/firstfault"
)]
pub(super) struct CompletionsArgs {
    /// The shell
    shell: clap_complete::Shell,
}

impl CompletionsArgs {
    pub(super) fn run(self, mut command: Command) -> Result<Exit> {
        // The generator panics if a write fails, as it does on a closed pipe.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut command, "firstfault", &mut script);
        output::stdout().write_all(&script)?;
        Ok(Exit::Done)
    }
}

/// Print the man page
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Examples:\n  firstfault man | man -l -\n  firstfault man --dir ~/.local/share/man/man1"
)]
pub(super) struct ManArgs {
    /// Write a page for each command into this folder instead
    #[arg(long, value_name = "DIR")]
    dir: Option<PathBuf>,
}

impl ManArgs {
    pub(super) fn run(self, command: Command) -> Result<Exit> {
        match self.dir {
            Some(dir) => std::fs::create_dir_all(&dir)
                .and_then(|()| clap_mangen::generate_to(command, &dir))
                .with_context(|| format!("cannot write man pages into {}", dir.display()))?,
            None => clap_mangen::Man::new(command).render(&mut output::stdout())?,
        }
        Ok(Exit::Done)
    }
}
