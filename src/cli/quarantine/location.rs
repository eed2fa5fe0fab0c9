//! Where the quarantine file is, and the report that knows of it.

use std::path::PathBuf;

use anyhow::{Context, Result};
use firstfault_report::Report;

use crate::{
    cli::{globals::Globals, output, source::Source},
    quarantine::{FILE_NAME, File},
};

#[derive(Debug, clap::Args)]
pub(super) struct Location {
    /// The quarantine file [default: $FIRSTFAULT_QUARANTINE, or the nearest firstfault-quarantine.toml]
    #[arg(long, value_name = "FILE")]
    file: Option<PathBuf>,
}

impl Location {
    pub(super) fn read(&self) -> Result<File> {
        File::read(&File::locate(self.file.as_deref()).with_context(|| {
            format!(
                "there is no {FILE_NAME} in this folder or above it; `firstfault quarantine add` makes one"
            )
        })?)
    }

    pub(super) fn read_or_new(&self) -> Result<File> {
        File::read_or_new(&File::locate(self.file.as_deref()).unwrap_or_else(|| FILE_NAME.into()))
    }
}

pub(super) fn report(source: &Source, file: &File, globals: &Globals) -> Result<Report> {
    let report = source.report(&Globals { quarantine: Some(file.path.clone()), ..globals.clone() })?;
    report.coverage.gaps.iter().for_each(output::warning);
    Ok(report)
}
