//! Writes that must not happen twice, and who they are written as.

use http::Method;
use serde::Deserialize;
use serde_json::Value;

use super::{Error, Result, client::Client, retry::TRIES};

/// Who the Action's own token writes as.
pub(super) const ACTIONS_BOT: &str = "github-actions[bot]";

#[derive(Debug, Deserialize)]
pub(super) struct User {
    pub(super) login: String,
    #[serde(rename = "type")]
    kind: Option<String>,
}

impl User {
    pub(super) fn is_app(&self) -> bool {
        self.kind.as_deref() == Some("Bot")
    }
}

impl Client {
    /// An app's token, the Action's included, may not ask who it is.
    pub(super) async fn login(&self) -> Result<String> {
        match self.get::<User>("/user").await {
            Err(Error::Forbidden { .. } | Error::NotFound(_)) => Ok(ACTIONS_BOT.to_owned()),
            user => Ok(user?.login),
        }
    }

    /// Sends a request once. If its reply is lost, waits for `effect` to find what it did.
    pub(super) async fn post_once<T>(
        &self,
        post: impl AsyncFnOnce() -> Result<T>,
        mut effect: impl AsyncFnMut() -> Result<Option<T>>,
    ) -> Result<T> {
        let lost = match post().await {
            Err(error) if error.is_passing() => error,
            result => return result,
        };
        for failures in 1..TRIES {
            tokio::time::sleep(self.retry.backoff(failures)).await;
            if let Some(found) = effect().await? {
                return Ok(found);
            }
        }
        Err(lost)
    }

    /// Sends a request once, and ignores the body of its reply, which may be empty.
    pub(super) async fn tell(&self, method: Method, path: &str, body: Option<&Value>) -> Result<()> {
        let response = self.send(method, path, body).await?;
        match response.status().is_success() {
            true => Ok(()),
            false => {
                Err(Error::Malformed { path: path.to_owned(), cause: "it leads to another host".to_owned() })
            }
        }
    }
}
