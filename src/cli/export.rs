//! `firstfault export`.

use std::{
    fs::{self, File},
    io::Write,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use firstfault_report::plural;

use super::{demo, exit::Exit, globals::Globals, output, source::Source};
use crate::history::Table;

/// Write jobs, events and families as tables, for DuckDB, polars or a spreadsheet
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  firstfault export --output tables
  firstfault export OWNER/REPO --since 30d --format csv --output tables
  firstfault export --demo --output tables")]
pub(super) struct Args {
    #[command(flatten)]
    source: Source,
    /// Export the demo's history instead of the store's
    #[arg(long, conflicts_with_all = ["repository", "since", "checkout"])]
    demo: bool,
    /// The tables' format
    #[arg(long, value_enum, default_value_t = Format::Parquet)]
    format: Format,
    /// The folder to write them into
    #[arg(long, short, value_name = "DIR", default_value = "firstfault-export")]
    output: PathBuf,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Format {
    Parquet,
    Csv,
}

impl Args {
    pub(super) fn run(self, globals: &Globals) -> Result<Exit> {
        let report = if self.demo { demo::unpack()?.report()? } else { self.source.report(globals)? };
        for mut table in Table::all(&report)? {
            let extension = match self.format {
                Format::Parquet => "parquet",
                Format::Csv => "csv",
            };
            let path = self.output.join(table.name).with_extension(extension);
            self.write(&mut table, &path).with_context(|| format!("cannot write {}", path.display()))?;
            output::note(format_args!("wrote {} to {}", plural(table.records(), "record"), path.display()));
        }
        Ok(Exit::Done)
    }

    /// By rename, so that a failure leaves an earlier export whole.
    fn write(&self, table: &mut Table, path: &Path) -> Result<()> {
        fs::create_dir_all(&self.output)?;
        let mut draft = tempfile::Builder::new().make_in(&self.output, |path| File::create_new(path))?;
        // Through memory, since the Parquet writer hides why a write failed.
        let mut bytes = Vec::new();
        match self.format {
            Format::Parquet => table.write_parquet(&mut bytes)?,
            Format::Csv => table.write_csv(&mut bytes)?,
        }
        draft.as_file_mut().write_all(&bytes)?;
        Ok(draft.persist(path).map(drop).map_err(|failure| failure.error)?)
    }
}
