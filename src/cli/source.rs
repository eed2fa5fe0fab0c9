//! Where a command's report comes from: the store, after a fetch if a repository is named.

use anyhow::Result;
use firstfault_report::Report;

use super::Globals;
use crate::history::{self, History};

/// The options of `report`, `dash`, `export` and `publish` that choose the history.
#[derive(Clone, Debug, Default, clap::Args)]
pub(super) struct Source {
    /// The repository to fetch first [default: fetch nothing, and read the store]
    #[arg(value_name = "OWNER/REPO")]
    pub(super) repository: Option<String>,
}

impl Source {
    /// Fetches if a repository is named, and then builds the report from the store.
    pub(super) fn report(&self, globals: &Globals) -> Result<Report> {
        let config = globals.config()?;
        let store = globals.open_store(self.repository.as_deref())?;
        let report = history::report(History::stored(&store, None)?, &store, &config)?;
        Ok(Report { probes: store.confirmations(), ..report })
    }
}
