//! The one comment that `why` keeps on a pull request.

use http::Method;
use serde::Deserialize;
use serde_json::json;

use super::{
    Error, Github, Result,
    retry::TRIES,
    route,
    write::{ACTIONS_BOT, User},
};
use crate::store::Store;

/// What our comment starts with.
const MARKER: &str = "<!-- why, by firstfault -->";

#[derive(Debug, Deserialize)]
struct Comment {
    id: u64,
    body: Option<String>,
    user: Option<User>,
}

/// What became of the comment.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Said {
    /// There was none, and none was called for.
    Nothing,
    /// It was written.
    Created,
    /// Its text was replaced.
    Updated,
    /// It had that text already.
    Unchanged,
}

impl Github {
    /// Brings the comment up to date. If there is none, writes one only if it `is_worth_saying`.
    pub fn keep_comment(&self, store: &Store, pull: u64, text: &str, is_worth_saying: bool) -> Result<Said> {
        let (client, body) = (&self.client, format!("{MARKER}\n{text}"));
        let (all, fields) = (route(store, format_args!("issues/{pull}/comments")), json!({"body": body}));
        let one = |comment: &Comment| route(store, format_args!("issues/comments/{}", comment.id));
        self.runtime.block_on(async {
            let login = client.login().await?;
            let ours = async || {
                let pages: Vec<Vec<Comment>> = client.pages(format!("{all}?per_page=100"), TRIES).await?;
                let mut ours: Vec<_> = pages.into_iter().flatten().filter(|it| it.is_by(&login)).collect();
                ours.sort_by_key(|comment| comment.id);
                Ok::<_, Error>(ours)
            };
            let (mut comments, mut said) = (ours().await?, Said::Unchanged);
            if comments.is_empty() && is_worth_saying {
                let post = async || client.tell(Method::POST, &all, Some(&fields)).await;
                client.post_once(post, async || Ok(ours().await?.first().map(drop))).await?;
                (comments, said) = (ours().await?, Said::Created);
            }
            let Some((oldest, copies)) = comments.split_first() else {
                return Ok(if is_worth_saying { said } else { Said::Nothing });
            };
            // A copy of firstfault on another machine wrote at the same moment. Both keep the oldest.
            for copy in copies {
                match client.tell(Method::DELETE, &one(copy), None).await {
                    Ok(()) | Err(Error::NotFound(_)) => {}
                    Err(error) => return Err(error),
                }
            }
            if oldest.body.as_deref().map(str::trim_end) != Some(body.trim_end()) {
                client
                    .retry
                    .retry(TRIES, async || client.tell(Method::PATCH, &one(oldest), Some(&fields)).await)
                    .await?;
                said = Said::Updated;
            }
            Ok(said)
        })
    }
}

impl Comment {
    /// Anyone can paste the marker. An app's token cannot learn its own name, so then any app counts.
    fn is_by(&self, login: &str) -> bool {
        self.body.as_ref().is_some_and(|body| body.starts_with(MARKER))
            && self
                .user
                .as_ref()
                .is_some_and(|user| user.login == login || login == ACTIONS_BOT && user.is_app())
    }
}
