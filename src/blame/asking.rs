//! Adds commits and owners to a report, from the store and, within a small budget, from GitHub.

use firstfault_report::Report;
use jiff::{SignedDuration, Timestamp};

use super::{
    commits::add_commits,
    owners::{Owners, add_owners},
};
use crate::{
    config::Config,
    github::{self, Github},
    store::Store,
};

/// The most comparisons that one report asks for. The next goes on from there.
const MOST_REQUESTS: u32 = 60;

/// For how long a stored CODEOWNERS is good enough.
const CODEOWNERS_LASTS: SignedDuration = SignedDuration::from_hours(24);

/// Gives a warning if GitHub did not answer.
pub fn add_to(report: &mut Report, store: &Store, config: &Config, github: Option<Github>) -> Option<String> {
    let mut asker = Asker { github, requests: 0, warning: None };
    let stored = store.codeowners();
    let is_fresh = stored.as_ref().is_some_and(|it| it.fetched_at > Timestamp::now() - CODEOWNERS_LASTS);
    let is_wanted = !is_fresh && !report.families.is_empty();
    let fetched = is_wanted.then(|| asker.ask(|github| github.fetch_codeowners(store))).flatten();
    add_owners(report, &[&config.owners, &Owners::parse(&fetched.or(stored).unwrap_or_default().text)]);
    add_commits(report, |base, head| {
        store
            .comparison(base, head)
            .or_else(|| asker.ask(|github| github.fetch_comparison(store, base, head)))
    });
    asker.warning
}

/// Asks until its budget is spent or a request fails. A report is worth having without the answers.
struct Asker {
    github: Option<Github>,
    requests: u32,
    warning: Option<String>,
}

impl Asker {
    fn ask<T>(&mut self, request: impl FnOnce(&Github) -> github::Result<T>) -> Option<T> {
        self.requests += 1;
        let reply = request(self.github.as_ref().filter(|_| self.requests <= MOST_REQUESTS)?);
        if let Err(error) = &reply {
            self.warning = Some(format!("commits and owners may be missing from the report: {error}"));
            self.github = None;
        }
        reply.ok()
    }
}
