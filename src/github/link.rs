//! Repositories' names, and links to what is in them.

use std::{fmt, str::FromStr};

use url::Url;

use super::{Error, Result};

/// A repository's `OWNER/REPO`, which can also be parsed from its link.
#[derive(Clone, Debug, PartialEq)]
pub struct RepositoryName {
    name: String,
    host: Option<String>,
}

impl RepositoryName {
    /// `OWNER/REPO`.
    pub fn as_str(&self) -> &str {
        &self.name
    }

    /// The host, if it came from a link.
    pub fn host(&self) -> Option<&str> {
        self.host.as_deref()
    }

    fn new(host: Option<String>, owner: &str, repository: &str) -> Option<Self> {
        let is_name = |part: &str| {
            !matches!(part, "" | "." | "..")
                && part.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
        };
        (is_name(owner) && is_name(repository)).then(|| Self { name: format!("{owner}/{repository}"), host })
    }
}

impl FromStr for RepositoryName {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (host, path) = split(text).map_or((None, text.to_owned()), |(host, path)| (Some(host), path));
        path.split_once('/')
            .and_then(|(owner, repository)| Self::new(host, owner, repository.trim_end_matches(".git")))
            .ok_or_else(|| Error::BadRepository(text.to_owned()))
    }
}

impl fmt::Display for RepositoryName {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.name)
    }
}

/// The link of a job, a run or a pull request, as a browser shows it.
#[derive(Clone, Debug, PartialEq)]
pub struct Link {
    /// The repository that it is in.
    pub repository: RepositoryName,
    /// What it points to.
    pub target: Target,
}

/// What a link points to.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Target {
    /// A job, by id.
    Job(u64),
    /// A run, or one attempt of it.
    Run { id: u64, attempt: Option<u32> },
    /// A pull request, by number.
    PullRequest(u64),
}

impl FromStr for Link {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        parse_link(text).ok_or_else(|| Error::BadLink(text.to_owned()))
    }
}

fn parse_link(text: &str) -> Option<Link> {
    let (host, path) = split(text)?;
    let [owner, repository, rest @ ..] = &path.split('/').collect::<Vec<_>>()[..] else { return None };
    let target = match rest {
        ["actions", "runs", _, "job", job] | ["runs", job] => Target::Job(job.parse().ok()?),
        ["actions", "runs", id, "attempts", attempt] => {
            Target::Run { id: id.parse().ok()?, attempt: Some(attempt.parse().ok()?) }
        }
        // An older link's `jobs/N` is not the job's id.
        ["actions", "runs", id, ..] => Target::Run { id: id.parse().ok()?, attempt: None },
        ["pull", number, ..] => Target::PullRequest(number.parse().ok()?),
        _ => return None,
    };
    Some(Link { repository: RepositoryName::new(Some(host), owner, repository)?, target })
}

/// A web link's host, and its path without the outer slashes.
fn split(text: &str) -> Option<(String, String)> {
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"))?;
    Some((url.host_str()?.trim_start_matches("www.").to_owned(), url.path().trim_matches('/').to_owned()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn links_are_read_as_browsers_show_them() {
        for (path, target) in [
            ("actions/runs/7", Target::Run { id: 7, attempt: None }),
            ("actions/runs/7/workflow", Target::Run { id: 7, attempt: None }),
            ("actions/runs/7/attempts/2/", Target::Run { id: 7, attempt: Some(2) }),
            ("actions/runs/7/job/61?pr=3#step:4:12", Target::Job(61)),
            ("runs/61?check_suite_focus=true", Target::Job(61)),
            ("pull/3/checks", Target::PullRequest(3)),
        ] {
            let link: Link = format!("https://github.com/a/b.c/{path}").parse().unwrap();
            assert_eq!((link.repository.as_str(), link.target), ("a/b.c", target));
        }
        for text in ["https://github.com/a/b", "https://github.com/a/b/issues/3", "a/b/pull/3"] {
            assert!(text.parse::<Link>().is_err(), "{text}");
        }
    }

    #[test]
    fn a_name_cannot_leave_its_place_in_a_path() {
        for text in ["a/b", "https://github.com/a/b.git", "https://github.com/a/b/"] {
            assert_eq!(text.parse::<RepositoryName>().unwrap().as_str(), "a/b");
        }
        for text in ["a", "a/", "a/b/c", "a/..", "a/b?c", "a b/c", ""] {
            assert!(text.parse::<RepositoryName>().is_err(), "{text}");
        }
    }
}
