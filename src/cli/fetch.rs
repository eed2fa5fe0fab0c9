//! `firstfault fetch`, and the way to the store and to GitHub for the other commands.

use std::path::PathBuf;

use anyhow::{Result, bail};

use super::{Exit, Globals};
use crate::store::{self, Store};

#[derive(Debug, clap::Args)]
pub(super) struct Args {}

impl Args {
    pub(super) fn run(self, globals: &Globals) -> Result<Exit> {
        globals.open_store(None)?;
        bail!("`fetch` is not built yet")
    }
}

impl Globals {
    fn store_root(&self) -> store::Result<PathBuf> {
        self.store.clone().map_or_else(store::default_root, Ok)
    }

    /// Opens a stored repository without the network: the one named, or else the one fetched last.
    pub(super) fn open_store(&self, repository: Option<&str>) -> Result<Store> {
        let root = self.store_root()?;
        let store = Store::open(&root, repository)?;
        let mut others = store::origins(&root)?;
        others.retain(|other| other != store.origin());
        if repository.is_none() && !others.is_empty() {
            let others: Vec<_> = others.iter().map(|other| other.repository.name.as_str()).collect();
            eprintln!(
                "note: reading {}, which was fetched last; the store also has {}",
                store.origin().repository.name,
                others.join(", ")
            );
        }
        Ok(store)
    }
}
