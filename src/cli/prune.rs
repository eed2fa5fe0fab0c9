//! `firstfault prune`.

use std::io::Write;

use anyhow::{Result, anyhow};
use clap::ArgGroup;
use firstfault_report::{parse_size, plural, size};
use jiff::Timestamp;

use super::{exit::Exit, fetch::parse_since, globals::Globals, output};
use crate::store::{self, Bounds, Pruned, Store};

/// Drop old logs from the store, and keep their diagnoses
#[derive(Debug, clap::Args)]
#[command(
    group = ArgGroup::new("bound").required(true).multiple(true),
    after_help = "Examples:
  firstfault prune --older-than 30d
  firstfault prune --max-size 500M --forget 180d --dry-run"
)]
pub(super) struct Args {
    /// Only this repository [default: all that the store has]
    #[arg(value_name = "OWNER/REPO")]
    repository: Option<String>,
    /// Drop the logs from before this date, or older than an age such as 30d
    #[arg(long, group = "bound", value_name = "DATE|AGE", value_parser = parse_since)]
    older_than: Option<Timestamp>,
    /// Drop the oldest logs until the store is no larger than this, such as 500M or 2G
    #[arg(long, group = "bound", value_name = "SIZE", value_parser = parse_size)]
    max_size: Option<u64>,
    /// Drop whole runs, diagnoses included, from before this date or older than this age
    #[arg(long, group = "bound", value_name = "DATE|AGE", value_parser = parse_since)]
    forget: Option<Timestamp>,
    /// Say what would be dropped, and drop nothing
    #[arg(long)]
    dry_run: bool,
}

impl Args {
    pub(super) fn run(self, globals: &Globals) -> Result<Exit> {
        let config = globals.config()?;
        let stores = match &self.repository {
            Some(name) => vec![globals.open_store(Some(name))?],
            None => Store::open_all(&globals.store_root()?)?,
        };
        let lock = |store: &Store| store.lock(|| output::warning(store::BUSY));
        let _locks = stores.iter().filter(|_| !self.dry_run).map(lock).collect::<Result<Vec<_>, _>>()?;
        let bounds = Bounds {
            logs_since: self.older_than,
            max_bytes: self.max_size,
            runs_since: self.forget,
            dry_run: self.dry_run,
        };
        let Pruned { logs, runs, bytes_before, bytes_after } =
            store::prune(&stores, bounds, &config.rules).map_err(with_own_advice)?;

        let verb = if self.dry_run { "would drop" } else { "dropped" };
        let forgotten =
            self.forget.map(|_| format!(" and {}", plural(runs, "whole run"))).unwrap_or_default();
        let (logs, before, after) = (plural(logs, "log"), size(bytes_before), size(bytes_after));
        writeln!(output::stdout(), "{verb} {logs}{forgotten}: from {before} to {after}")?;
        if self.max_size.is_some_and(|most| bytes_after > most) {
            output::warning("the runs and their diagnoses alone exceed --max-size; --forget drops those too");
        }
        Ok(Exit::Done)
    }
}

/// The store's advice for a full disk is to prune.
fn with_own_advice(error: store::Error) -> anyhow::Error {
    match &error {
        store::Error::Write { path, cause } if error.is_full_disk() => anyhow!(
            "cannot write {}: {cause}; free a little space, or drop whole runs with --forget",
            path.display()
        ),
        _ => error.into(),
    }
}
