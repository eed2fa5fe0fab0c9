//! Talks to GitHub, and fills the store. The only async code, behind the blocking methods of [`Github`].
//!
//! `client` sends one request, within the `quota` and again as `retry` says. `runs` and `jobs` turn listings into
//! the store's records, `logs` downloads, and `history` decides in which order the quota is spent.

mod address;
mod artifacts;
mod body;
mod client;
mod clip;
mod code;
mod comment;
mod download;
mod environment;
mod error;
mod history;
mod issue;
mod jobs;
mod link;
mod logs;
mod lookup;
mod pages;
mod progress;
mod quota;
mod replies;
mod rerun;
mod retry;
mod runs;
mod sample;
mod status;
mod token;
mod work;
mod write;

use std::path::Path;

use jiff::Timestamp;
use serde::de::DeserializeOwned;
use tokio::runtime::{self, Runtime};

use self::client::Client;
pub use self::{
    address::Api,
    comment::Said,
    error::{Error, Limit, Result},
    history::Plan,
    issue::{ISSUE_MARKER, Issue},
    link::{Link, RepositoryName, Target},
    lookup::PullRequest,
    progress::{Listener, Progress, Tally},
    rerun::Start,
    status::Status,
};
use crate::store::{self, Origin, Store};

/// The most requests that are ever in flight, downloads included.
const IN_FLIGHT: usize = 8;

/// A connection to GitHub's API.
pub struct Github {
    client: Client,
    runtime: Runtime,
}

impl Github {
    /// Finds the token for an API. Sends nothing yet.
    pub fn connect(api: Api, listener: Listener) -> Result<Self> {
        let token = token::find(&api)?;
        let runtime = runtime::Builder::new_current_thread().enable_all().build().map_err(Error::setup)?;
        // octocrab spawns a task as it is built.
        let client = runtime.block_on(async { Client::new(api, token, listener) })?;
        Ok(Self { client, runtime })
    }

    /// Looks a repository up, following a rename, and opens its part of the store for writing.
    pub fn open_store(&self, root: &Path, name: &RepositoryName) -> Result<Store> {
        let stored = store::origins(root)?;
        let reply: replies::Repository = self
            .runtime
            .block_on(self.client.get(&format!("/repos/{name}")))
            .map_err(|error| match error {
                Error::NotFound(_) => Error::NoSuchRepository { name: name.to_string(), api: self.api() },
                error => error,
            })?;
        let mut origin = Origin {
            id: reply.id,
            repository: reply.describe(name),
            former_names: Vec::new(),
            api_url: self.api(),
            fetched_at: Timestamp::now(),
        };
        let known = stored.into_iter().filter(|known| known.id == reply.id && known.api_url == self.api());
        let names = known.flat_map(|known| known.former_names.into_iter().chain([known.repository.name]));
        for former in names.chain([name.to_string()]) {
            if !origin.is_called(&former) {
                origin.former_names.push(former);
            }
        }
        Ok(Store::create(root, origin)?)
    }

    /// Gets JSON from a path below the store's repository, such as `compare/BASE...HEAD`.
    pub fn get<T: DeserializeOwned>(&self, store: &Store, path: &str) -> Result<T> {
        self.runtime.block_on(self.client.get(&route(store, path)))
    }

    fn api(&self) -> String {
        self.client.api.to_string()
    }
}

/// The API's path for something in the store's repository.
fn route(store: &Store, path: impl std::fmt::Display) -> String {
    format!("/repos/{}/{path}", store.origin().repository.name)
}
