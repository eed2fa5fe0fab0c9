//! The options that every command takes, and the settings, store and API that they lead to.

use std::path::PathBuf;

use anyhow::Result;

use super::output;
use crate::{
    config::Config,
    github::{Api, Github, Listener, RepositoryName},
    quarantine::File,
    store::{self, Store},
};

/// The options that every command takes.
#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Global options")]
pub(super) struct Globals {
    /// The folder that keeps fetched runs [default: firstfault in your data directory]
    #[arg(long, global = true, value_name = "DIR", env = "FIRSTFAULT_STORE")]
    pub(super) store: Option<PathBuf>,
    /// GitHub's API [default: $GITHUB_API_URL, $GH_HOST's, the store's, or github.com's]
    #[arg(long, global = true, value_name = "URL")]
    pub(super) api_url: Option<String>,
    /// The settings file [default: the nearest firstfault.toml, from the current folder up]
    #[arg(long, global = true, value_name = "FILE", env = "FIRSTFAULT_CONFIG")]
    pub(super) config: Option<PathBuf>,
    /// The quarantine file, where a command has an option that names one.
    #[arg(skip)]
    pub(super) quarantine: Option<PathBuf>,
}

impl Globals {
    pub(super) fn config(&self) -> Result<Config> {
        Ok(Config { quarantined: self.quarantined(), ..Config::load(self.config.as_deref())? })
    }

    /// The ids of the families in the quarantine file. A report can do without them.
    fn quarantined(&self) -> Vec<String> {
        let file = File::locate(self.quarantine.as_deref()).map(|path| File::read_or_new(&path));
        let file =
            file.and_then(|file| file.inspect_err(|error| output::warning(format_args!("{error:#}"))).ok());
        file.into_iter().flat_map(|file| file.entries).map(|entry| entry.excuse.family).collect()
    }

    pub(super) fn store_root(&self) -> store::Result<PathBuf> {
        self.store.clone().map_or_else(store::default_root, Ok)
    }

    /// Opens a stored repository without the network: the one named, or else the one fetched last.
    pub(super) fn open_store(&self, repository: Option<&str>) -> Result<Store> {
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
    pub(super) fn connect(&self, name: &RepositoryName, listener: Listener) -> Result<Github> {
        let origins = store::origins(&self.store_root()?)?;
        // A store that was chosen by name belongs to one host, while the default one serves them all.
        let origin = origins.iter().find(|origin| origin.is_called(name.as_str()));
        let origin = origin.or_else(|| origins.first().filter(|_| self.store.is_some()));
        let api = Api::choose(self.api_url.as_deref(), origin.map(|origin| &*origin.api_url), name.host())?;
        Ok(Github::connect(api, listener)?)
    }
}
