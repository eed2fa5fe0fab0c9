//! `firstfault.toml`.

use std::collections::BTreeMap;

use firstfault_engine::{Rules, row::RowPatterns};
use firstfault_report::Triage;

/// A project's settings.
#[derive(Debug)]
pub struct Config {
    /// The default rules, with the project's own.
    pub rules: Rules,
    /// Its patterns for job names.
    pub rows: RowPatterns,
    /// What it says about families, by id or by a prefix of one.
    pub triage: BTreeMap<String, Triage>,
    /// The names that `hygiene` looks for.
    pub hygiene: firstfault_hygiene::Config,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            rules: Rules::builtin(),
            rows: RowPatterns::default(),
            triage: BTreeMap::new(),
            hygiene: firstfault_hygiene::Config::default(),
        }
    }
}
