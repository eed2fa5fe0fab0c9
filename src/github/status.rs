//! The commit status that `why` sets.

use http::Method;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Github, Result, route};
use crate::store::Store;

/// The name by which a branch rule requires it.
const CONTEXT: &str = "firstfault";

/// GitHub refuses a longer description.
const LONGEST: usize = 140;

/// A commit's status.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Status {
    /// `success`, `failure` or `pending`.
    pub state: String,
    /// A few words.
    pub description: Option<String>,
    /// Where to read more.
    pub target_url: Option<String>,
}

#[derive(Deserialize)]
struct Listed {
    context: Option<String>,
    #[serde(flatten)]
    status: Status,
}

impl Github {
    /// Sets a commit's status, unless it has that one already.
    pub fn set_status(&self, store: &Store, commit: &str, mut status: Status) -> Result<()> {
        status.description = status.description.map(|text| text.chars().take(LONGEST).collect());
        let is_set = async || {
            let path = route(store, format_args!("commits/{commit}/statuses?per_page=100"));
            let newest_first: Vec<Listed> = self.client.get(&path).await?;
            let ours = newest_first.into_iter().find(|it| it.context.as_deref() == Some(CONTEXT));
            Ok(ours.filter(|ours| ours.status == status).map(drop))
        };
        let (path, mut fields) = (route(store, format_args!("statuses/{commit}")), json!(status));
        fields["context"] = CONTEXT.into();
        self.runtime.block_on(async {
            match is_set().await? {
                Some(()) => Ok(()),
                None => {
                    self.client
                        .post_once(
                            async || self.client.tell(Method::POST, &path, Some(&fields)).await,
                            is_set,
                        )
                        .await
                }
            }
        })
    }
}
