//! The one issue that `publish` keeps up to date.

use http::Method;
use serde::Deserialize;
use serde_json::{Value, json};
use url::form_urlencoded;

use super::{Error, Github, Result, patience::TRIES, route};
use crate::store::Store;

/// What our part of the issue's body starts with, at the start of a line.
pub const ISSUE_MARKER: &str = "<!-- firstfault";

/// Who the Action's own token writes as.
const ACTIONS_BOT: &str = "github-actions[bot]";

/// How far to look among everybody's issues, most recently updated first.
const RECENT_PAGES: usize = 3;

/// An issue on GitHub.
#[derive(Debug, Deserialize)]
pub struct Issue {
    /// Its number.
    pub number: u64,
    /// Its web page.
    pub html_url: Option<String>,
    /// Its text.
    body: Option<String>,
    state: Option<String>,
    user: Option<User>,
    author_association: Option<String>,
    pull_request: Option<Value>,
}

#[derive(Debug, Deserialize)]
struct User {
    login: String,
    #[serde(rename = "type")]
    kind: Option<String>,
}

impl Issue {
    /// Whether somebody has closed it.
    pub fn is_closed(&self) -> bool {
        self.state.as_deref() == Some("closed")
    }

    /// What people have written above the marker, and the text from the marker on.
    pub fn split_at_marker(&self) -> Option<(&str, &str)> {
        let body = self.body.as_deref()?;
        let starts_line = |&at: &usize| at == 0 || body[..at].ends_with('\n');
        body.match_indices(ISSUE_MARKER).map(|(at, _)| at).find(starts_line).map(|at| body.split_at(at))
    }

    /// Anyone can paste the marker, so its author must be the token's user, an installed app or a maintainer.
    fn is_ours(&self, login: &str) -> bool {
        let is_trusted = |user: &User| user.login == login || user.kind.as_deref() == Some("Bot");
        let is_maintainers =
            matches!(self.author_association.as_deref(), Some("OWNER" | "MEMBER" | "COLLABORATOR"));
        self.pull_request.is_none()
            && self.split_at_marker().is_some()
            && (is_maintainers || self.user.as_ref().is_some_and(is_trusted))
    }
}

impl Github {
    /// Finds the issue, open or closed, trying a remembered number first. Search would lag behind writes.
    pub fn find_issue(&self, store: &Store, remembered: Option<u64>) -> Result<Option<Issue>> {
        self.runtime.block_on(async {
            if let Some(number) = remembered {
                match self.client.get::<Issue>(&route(store, format_args!("issues/{number}"))).await {
                    // It is ours however it was edited, unless it has moved to another repository.
                    Ok(issue) if issue.number == number => return Ok(Some(issue)),
                    Ok(_) | Err(Error::NotFound(_) | Error::Rejected { status: 410, .. }) => {}
                    Err(error) => return Err(error),
                }
            }
            self.list_issues(store, &self.login().await?).await
        })
    }

    /// Opens the issue. The request is never repeated, since one that fails may have had its effect.
    pub fn create_issue(&self, store: &Store, title: &str, body: &str, labels: &[String]) -> Result<Issue> {
        let fields = json!({"title": title, "body": body, "labels": labels});
        self.runtime.block_on(async {
            let cause = match self.client.json(Method::POST, &route(store, "issues"), Some(&fields)).await {
                Err(Error::Rejected { status: 410, .. }) => return Err(Error::IssuesDisabled),
                Err(error) if error.is_passing() => error,
                result => return result.map(|page| page.body),
            };
            let login = self.login().await?;
            for failures in 1..TRIES {
                tokio::time::sleep(self.client.patience.backoff(failures)).await;
                if let Some(issue) = self.list_issues(store, &login).await? {
                    return Ok(issue);
                }
            }
            Err(Error::IssueNotCreated(Box::new(cause)))
        })
    }

    /// Replaces the issue's text, and leaves its title and labels to the team.
    pub fn update_issue(&self, store: &Store, number: u64, body: &str, reopen: bool) -> Result<Issue> {
        let path = route(store, format_args!("issues/{number}"));
        let fields = if reopen { json!({"body": body, "state": "open"}) } else { json!({"body": body}) };
        let update = async || self.client.json(Method::PATCH, &path, Some(&fields)).await;
        Ok(self.runtime.block_on(self.client.patience.retry(TRIES, update))?.body)
    }

    /// An app's token, the Action's included, may not ask who it is.
    async fn login(&self) -> Result<String> {
        match self.client.get::<User>("/user").await {
            Err(Error::Forbidden { .. } | Error::NotFound(_)) => Ok(ACTIONS_BOT.to_owned()),
            user => Ok(user?.login),
        }
    }

    /// Looks through all of this user's issues and the Action's, and then through the latest of anyone's.
    async fn list_issues(&self, store: &Store, login: &str) -> Result<Option<Issue>> {
        let by = |login: &str| {
            format!("creator={}", form_urlencoded::byte_serialize(login.as_bytes()).collect::<String>())
        };
        let mut listings = vec![(by(login), usize::MAX), (by(ACTIONS_BOT), usize::MAX)];
        listings.dedup();
        listings.push(("direction=desc".to_owned(), RECENT_PAGES));
        for (filter, pages) in listings {
            let mut next =
                Some(route(store, format_args!("issues?{filter}&state=all&sort=updated&per_page=100")));
            for _ in 0..pages {
                let Some(path) = next else { break };
                let page = self.client.page::<Vec<Issue>>(&path, TRIES).await?;
                if let Some(issue) = page.body.into_iter().find(|issue| issue.is_ours(login)) {
                    return Ok(Some(issue));
                }
                next = page.next;
            }
        }
        Ok(None)
    }
}
