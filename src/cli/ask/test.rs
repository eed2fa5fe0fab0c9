//! `firstfault test`.

use anyhow::Result;
use clap::builder::NonEmptyStringValueParser;
use firstfault_dashboards::answer;

use super::{Printing, Stored};
use crate::{
    cli::{exit::Exit, globals::Globals},
    history,
};

/// Show a test's passes, failures and skips over time and by row, with its errors and families
///
/// It says so if the test mostly falls as a cascade's victim, since quarantining it would then help nobody.
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  firstfault test test_buffer_flags
  firstfault test 'tests/test_pool.py::test_grow[64]' --since 7d
  firstfault test 'test_pool.py*reset'")]
pub(in crate::cli) struct Args {
    /// A test's name or a part of it, in any case; * stands for any text
    #[arg(value_parser = NonEmptyStringValueParser::new())]
    pattern: String,
    #[command(flatten)]
    stored: Stored,
    #[command(flatten)]
    printing: Printing,
}

impl Args {
    pub fn run(self, globals: &Globals) -> Result<Exit> {
        let (store, history) = self.stored.open(globals)?;
        let records = history::test_records(history, &store, &globals.config()?, &self.pattern);
        self.printing.print(&records, || answer::test(&records))
    }
}
