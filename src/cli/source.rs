//! Where a command's report comes from: the store, after a fetch if a repository is named.

use anyhow::{Result, bail};
use firstfault_report::Report;

use super::Globals;

/// The options of `report`, `dash`, `export` and `publish` that choose the history.
#[derive(Clone, Debug, Default, clap::Args)]
pub(super) struct Source {}

impl Source {
    /// Fetches if a repository is named, and then builds the report from the store.
    pub(super) fn report(&self, _globals: &Globals) -> Result<Report> {
        bail!("reading the store is not built yet")
    }
}
