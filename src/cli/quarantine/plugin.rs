//! `firstfault quarantine plugin`.

use std::path::PathBuf;

use anyhow::Result;
use firstfault_probes::Plugin;

use crate::cli::exit::Exit;

/// Write the pytest plugin that runs quarantined tests, and excuses only the failures that the file names
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Example:\n  firstfault quarantine plugin && python -m pytest -p firstfault_quarantine"
)]
pub(super) struct Args {
    /// The file or folder to write it to, or - for stdout
    #[arg(default_value = Plugin::QUARANTINE.name)]
    path: PathBuf,
}

impl Args {
    pub fn run(self) -> Result<Exit> {
        Plugin::QUARANTINE.write_to(&self.path)?;
        Ok(Exit::Done)
    }
}
