//! The issues that `publish` keeps up to date.

use http::Method;
use serde::Deserialize;
use serde_json::{Value, json};
use url::form_urlencoded;

use super::{
    Error, Github, Result,
    retry::TRIES,
    route,
    write::{ACTIONS_BOT, User},
};
use crate::store::Store;

/// What our part of the issue's body starts with, at the start of a line.
pub const ISSUE_MARKER: &str = "<!-- firstfault";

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

impl Issue {
    /// Whether somebody has closed it.
    pub fn is_closed(&self) -> bool {
        self.state.as_deref() == Some("closed")
    }

    /// What people have written above the marker, and the text from the marker on.
    pub fn split_at_marker(&self) -> Option<(&str, &str)> {
        self.split_at(ISSUE_MARKER)
    }

    /// The same, for any marker.
    pub fn split_at(&self, marker: &str) -> Option<(&str, &str)> {
        let body = self.body.as_deref()?;
        let starts_line = |&at: &usize| at == 0 || body[..at].ends_with('\n');
        body.match_indices(marker).map(|(at, _)| at).find(starts_line).map(|at| body.split_at(at))
    }

    /// Anyone can paste a marker, so its author must be the token's user, an installed app or a maintainer.
    fn is_ours(&self, login: &str, marker: &str) -> bool {
        let is_trusted = |user: &User| user.login == login || user.is_app();
        let is_maintainers =
            matches!(self.author_association.as_deref(), Some("OWNER" | "MEMBER" | "COLLABORATOR"));
        self.pull_request.is_none()
            && self.split_at(marker).is_some()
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
            Ok(self.list_issues(store, ISSUE_MARKER, 1).await?.pop())
        })
    }

    /// Finds all our issues that have a marker, open or closed.
    pub fn find_issues(&self, store: &Store, marker: &str) -> Result<Vec<Issue>> {
        self.runtime.block_on(self.list_issues(store, marker, usize::MAX))
    }

    /// Opens the issue. The request is never repeated, since one that fails may have had its effect.
    pub fn create_issue(&self, store: &Store, title: &str, body: &str, labels: &[String]) -> Result<Issue> {
        self.create_marked_issue(store, title, body, labels, ISSUE_MARKER)
    }

    /// The same, for an issue that another marker tells from all others.
    pub fn create_marked_issue(
        &self,
        store: &Store,
        title: &str,
        body: &str,
        labels: &[String],
        marker: &str,
    ) -> Result<Issue> {
        let (path, fields) =
            (route(store, "issues"), json!({"title": title, "body": body, "labels": labels}));
        let post = async || Ok(self.client.json(Method::POST, &path, Some(&fields)).await?.body);
        let effect = async || Ok(self.list_issues(store, marker, 1).await?.pop());
        match self.runtime.block_on(self.client.post_once(post, effect)) {
            Err(Error::Rejected { status: 410, .. }) => Err(Error::IssuesDisabled),
            Err(error) if error.is_passing() => Err(Error::IssueNotCreated(Box::new(error))),
            result => result,
        }
    }

    /// Replaces the issue's text, and leaves its title and labels to the team.
    pub fn update_issue(&self, store: &Store, number: u64, body: &str, reopen: bool) -> Result<Issue> {
        self.edit_issue(
            store,
            number,
            if reopen { json!({"body": body, "state": "open"}) } else { json!({"body": body}) },
        )
    }

    /// Replaces an issue's text, and closes it as done.
    pub fn close_issue(&self, store: &Store, number: u64, body: &str) -> Result<Issue> {
        self.edit_issue(store, number, json!({"body": body, "state": "closed", "state_reason": "completed"}))
    }

    fn edit_issue(&self, store: &Store, number: u64, fields: Value) -> Result<Issue> {
        let path = route(store, format_args!("issues/{number}"));
        let update = async || self.client.json(Method::PATCH, &path, Some(&fields)).await;
        Ok(self.runtime.block_on(self.client.retry.retry(TRIES, update))?.body)
    }

    /// Looks through all of this user's issues and the Action's, and then through the latest of anyone's.
    async fn list_issues(&self, store: &Store, marker: &str, wanted: usize) -> Result<Vec<Issue>> {
        let (login, mut found) = (&self.client.login().await?, Vec::<Issue>::new());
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
                for issue in page.body.into_iter().filter(|issue| issue.is_ours(login, marker)) {
                    if found.iter().all(|other| other.number != issue.number) {
                        found.push(issue);
                    }
                    if found.len() == wanted {
                        return Ok(found);
                    }
                }
                next = page.next;
            }
        }
        Ok(found)
    }
}
