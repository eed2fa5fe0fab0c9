//! The way to the store and to GitHub, for every command.

use std::path::PathBuf;

use anyhow::Result;

use crate::{
    cli::Globals,
    cli::output,
    github::{Api, Github, Listener, RepositoryName},
    store::{self, Store},
};

impl Globals {
    pub(in crate::cli) fn store_root(&self) -> store::Result<PathBuf> {
        self.store.clone().map_or_else(store::default_root, Ok)
    }

    /// Opens a stored repository without the network: the one named, or else the one fetched last.
    pub(in crate::cli) fn open_store(&self, repository: Option<&str>) -> Result<Store> {
        let root = self.store_root()?;
        let name = repository.map(str::parse::<RepositoryName>).transpose()?;
        let store = Store::open(&root, name.as_ref().map(RepositoryName::as_str))?;
        let mut others = store::origins(&root)?;
        others.retain(|other| other.id != store.origin().id);
        if repository.is_none() && !others.is_empty() {
            let others: Vec<_> = others.iter().map(|other| other.repository.name.as_str()).collect();
            output::note(format_args!(
                "note: reading {}, which was fetched last; the store also has {} (name one, with --no-fetch)",
                store.origin().repository.name,
                others.join(", ")
            ));
        }
        Ok(store)
    }

    /// Finds a repository's API and its token. Go on with `open_store(&globals.store_root()?, name)`.
    pub(in crate::cli) fn connect(&self, name: &RepositoryName, listener: Listener) -> Result<Github> {
        let origins = store::origins(&self.store_root()?)?;
        // A store that was chosen by name belongs to one host, while the default one serves them all.
        let origin = origins.iter().find(|origin| origin.is_called(name.as_str()));
        let origin = origin.or_else(|| origins.first().filter(|_| self.store.is_some()));
        let api = Api::choose(self.api_url.as_deref(), origin.map(|origin| &*origin.api_url), name.host())?;
        Ok(Github::connect(api, listener)?)
    }
}
