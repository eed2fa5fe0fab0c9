//! `firstfault fetch`, whose options other commands share.

mod bar;

use anyhow::{Result, ensure};
use jiff::{SignedDuration, Timestamp, civil::DateTime, tz::TimeZone};

pub(super) use self::bar::progress_bar;
use super::{exit::Exit, globals::Globals, output};
use crate::{
    github::{self, Limit, Listener, Plan, Progress, RepositoryName},
    store::{self, FetchState, Store},
};

const DEFAULT_WINDOW: SignedDuration = SignedDuration::from_hours(14 * 24);
const DEFAULT_GREENS: usize = 3;
const DEFAULT_RESERVE_PERCENT: u8 = 20;

/// Fetch a repository's runs and logs into the store
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  firstfault fetch OWNER/REPO
  firstfault fetch OWNER/REPO --since 30d --workflow ci.yml --branch main --green all

The token is GH_TOKEN, GITHUB_TOKEN or gh's; for an Enterprise Server, GH_ENTERPRISE_TOKEN or gh's.")]
#[command(mut_arg("no_fetch", |option| option.hide(true).conflicts_with("repository")))]
pub(super) struct Args {
    /// The repository
    #[arg(value_name = "OWNER/REPO")]
    repository: String,
    #[command(flatten)]
    options: FetchOptions,
}

impl Args {
    pub(super) fn run(self, globals: &Globals) -> Result<Exit> {
        if let Err(error) = self.options.fetch(globals, &self.repository, progress_bar()) {
            let Some(github::Error::Limit(limit)) = error.downcast_ref() else { return Err(error) };
            output::warning(format_args!("nothing was fetched: {limit}"));
        }
        Ok(Exit::Done)
    }
}

/// What to fetch, for every command that can.
#[derive(Clone, Debug, Default, clap::Args)]
pub(super) struct FetchOptions {
    /// How far back to go: a date, a time, or an age such as 36h, 30d or 8w [default to fetch: 14d]
    #[arg(long, value_name = "DATE|AGE", value_parser = parse_since)]
    pub(super) since: Option<Timestamp>,
    /// Only this workflow, by name, file or id; can be repeated
    #[arg(long, value_name = "WORKFLOW")]
    pub(super) workflow: Vec<String>,
    /// Only this branch
    #[arg(long, value_name = "BRANCH")]
    pub(super) branch: Option<String>,
    /// How many of each row's newest green logs to fetch [default: 3]
    #[arg(long, value_name = "all|N", value_parser = parse_greens)]
    green: Option<usize>,
    /// The part of the API's hourly quota to leave to other workflows [default: 20]
    #[arg(long, value_name = "PERCENT", value_parser = clap::value_parser!(u8).range(..100))]
    reserve: Option<u8>,
    /// Stop after this many API requests; the next fetch carries on
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    max_requests: Option<u64>,
    /// Fetch no history, and read the named repository's as the store has it
    #[arg(long)]
    no_fetch: bool,
}

impl FetchOptions {
    /// Whether any option is given that matters only to a fetch.
    pub(super) fn shape_a_fetch(&self) -> bool {
        self.green.is_some() || self.reserve.is_some() || self.max_requests.is_some()
    }

    /// Whether requests may be sent beyond those for the history.
    pub(super) fn allow_extras(&self) -> bool {
        !self.no_fetch && self.max_requests.is_none()
    }

    /// Brings a repository's history up to date, as far as the quota allows, and gives its store.
    pub(super) fn fetch(&self, globals: &Globals, repository: &str, listener: Listener) -> Result<Store> {
        if self.no_fetch {
            return globals.open_store(Some(repository));
        }
        let name: RepositoryName = repository.parse()?;
        let since = self.since.unwrap_or_else(|| Timestamp::now() - DEFAULT_WINDOW);
        ensure!(since <= Timestamp::now(), "--since {since} is in the future; give an earlier time");
        let config = globals.config()?;
        let (github, root) = (globals.connect(&name, listener.clone())?, globals.store_root()?);
        let store = match github.open_store(&root, &name) {
            Err(github::Error::Limit(limit)) => {
                let store =
                    Store::open(&root, Some(name.as_str())).map_err(|_| github::Error::Limit(limit))?;
                return mark_stale(store, limit, &listener);
            }
            store => store?,
        };
        let plan = Plan {
            since,
            workflows: &self.workflow,
            branch: self.branch.as_deref(),
            greens: self.green.unwrap_or(DEFAULT_GREENS),
            rows: &config.rows,
            reserve_percent: self.reserve.unwrap_or(DEFAULT_RESERVE_PERCENT),
            max_requests: self.max_requests,
        };
        github.fetch_history(&store, &plan)?;
        Ok(store)
    }
}

/// What is stored is still worth a report, which must say that it could not be brought up to date.
fn mark_stale(store: Store, limit: Limit, listener: &Listener) -> Result<Store> {
    let doubt = format!("A fetch stopped before it listed any run: {limit}.");
    listener(Progress::Warning(doubt.clone()));
    let _lock = store.lock(|| listener(Progress::Warning(store::BUSY.to_owned())))?;
    store.save_fetch_state(&FetchState { doubt: Some(doubt), ..store.fetch_state() })?;
    Ok(store)
}

/// A date or a time, in UTC unless it says otherwise, or an age.
pub(super) fn parse_since(text: &str) -> Result<Timestamp, &'static str> {
    let age = || {
        let (count, hours) = [("h", 1), ("d", 24), ("w", 7 * 24)]
            .into_iter()
            .find_map(|(unit, hours)| Some((text.strip_suffix(unit)?.parse::<u32>().ok()?, hours)))?;
        Timestamp::now().checked_sub(SignedDuration::from_hours(i64::from(count) * hours)).ok()
    };
    let civil = || TimeZone::UTC.to_timestamp(text.parse::<DateTime>().ok()?).ok();
    let time = text.parse().ok().or_else(civil).or_else(age);
    time.map(|time| time.max(Timestamp::UNIX_EPOCH))
        .ok_or("expected a date such as 2026-12-01, or an age such as 36h, 30d or 8w")
}

fn parse_greens(text: &str) -> Result<usize, &'static str> {
    if text == "all" { Ok(usize::MAX) } else { text.parse().map_err(|_| "expected `all` or a number") }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn since_is_a_date_a_time_or_an_age() {
        for text in ["2026-12-01", "2026-12-01T00:00", "2026-12-01T01:00:00+01:00"] {
            assert_eq!(parse_since(text).unwrap().to_string(), "2026-12-01T00:00:00Z");
        }
        let hours = |text| parse_since(text).unwrap().duration_until(Timestamp::now()).as_hours();
        assert_eq!(["36h", "2d", "1w"].map(hours), [36, 48, 168]);
        assert!(["", "d", "-3d", "30", "2026-13-01"].iter().all(|text| parse_since(text).is_err()));
    }
}
