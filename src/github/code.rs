//! Asks about the code: what lies between two commits, and who owns which files.

use base64::prelude::{BASE64_STANDARD, Engine};
use firstfault_report::Commit;
use jiff::Timestamp;
use serde::Deserialize;

use super::{Error, Github, Result};
use crate::{
    filled::filled,
    store::{Codeowners, Comparison, Store},
};

/// Where GitHub looks for the file, in its order.
const CODEOWNERS: [&str; 3] = [".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS"];

#[derive(Default, Deserialize)]
#[serde(default)]
struct Compared {
    commits: Vec<Listed>,
    files: Vec<File>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Listed {
    sha: String,
    html_url: Option<String>,
    author: Option<Person>,
    commit: Details,
    parents: Vec<Listed>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Details {
    message: String,
    author: Option<Person>,
}

#[derive(Deserialize)]
struct Person {
    login: Option<String>,
    name: Option<String>,
}

#[derive(Deserialize)]
struct File {
    filename: String,
}

#[derive(Deserialize)]
struct Contents {
    content: String,
}

impl Github {
    /// Fetches and stores what lies between two commits. GitHub lists at most 250 commits and 300 files.
    pub fn fetch_comparison(&self, store: &Store, base: &str, head: &str) -> Result<Comparison> {
        let compared: Compared =
            found(self.get(store, &format!("compare/{base}...{head}")))?.unwrap_or_default();
        let commit = |Listed { sha, html_url, author, commit, parents }| {
            let author = author.and_then(|it| it.login).or(commit.author.and_then(|it| it.name));
            let title = commit.message.lines().next().unwrap_or_default().to_owned();
            let parent = parents.into_iter().next().map(|parent: Listed| parent.sha);
            (filled!(Commit { sha, title, author, url: html_url }), parent)
        };
        let comparison = Comparison {
            commits: compared.commits.into_iter().map(commit).collect(),
            files: compared.files.into_iter().map(|file| file.filename).collect(),
        };
        store.save_comparison(base, head, &comparison)?;
        Ok(comparison)
    }

    /// Fetches and stores the default branch's CODEOWNERS.
    pub fn fetch_codeowners(&self, store: &Store) -> Result<Codeowners> {
        let look = |path| found::<Contents>(self.get(store, &format!("contents/{path}"))).transpose();
        let contents = CODEOWNERS.into_iter().find_map(look).transpose()?;
        let bytes = contents.and_then(|it| BASE64_STANDARD.decode(it.content.replace('\n', "")).ok());
        let text = encoding_rs::UTF_8.decode(&bytes.unwrap_or_default()).0.into_owned();
        let codeowners = Codeowners { fetched_at: Timestamp::now(), text };
        store.save_codeowners(&codeowners)?;
        Ok(codeowners)
    }
}

fn found<T>(reply: Result<T>) -> Result<Option<T>> {
    match reply {
        Err(Error::NotFound(_)) => Ok(None),
        reply => reply.map(Some),
    }
}
