//! `firstfault export`.

use anyhow::{Result, bail};

use super::{Exit, Globals};

#[derive(Debug, clap::Args)]
pub(super) struct Args {}

impl Args {
    pub(super) fn run(self, _globals: &Globals) -> Result<Exit> {
        bail!("`export` is not built yet")
    }
}
