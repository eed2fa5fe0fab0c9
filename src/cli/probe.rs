//! `firstfault probe`: the commands of `firstfault-probe`, and those that need the analysis or the store.

use std::{
    fs::File,
    io::{BufRead, BufReader},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail};
use firstfault_probes::{ConfirmOptions, Launcher, Target, read_confirmation, read_report};
use firstfault_report::{Answer, Confirmation, Family, Report, Repository};

use super::{Exit, Globals, analyze, output, source::Source};
use crate::store::Store;

/// Reproduce memory-pool pressure on a GPU, test a verdict there, or find the tests that leak
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  firstfault probe check
  firstfault probe confirm job.log
  firstfault probe trace --va-bits 40 -- pytest tests/")]
pub(super) struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(Debug, clap::Subcommand)]
enum Command {
    #[command(flatten)]
    Shared(firstfault_probes::Command),
    Confirm(ConfirmArgs),
    Import(ImportArgs),
}

impl Args {
    pub(super) fn run(self, globals: &Globals) -> Result<Exit> {
        match self.command {
            Command::Shared(command) => command.run(&launcher())?,
            Command::Confirm(args) => args.run(globals)?,
            Command::Import(args) => return args.run(globals),
        }
        Ok(Exit::Done)
    }
}

fn launcher() -> Launcher {
    Launcher::new(&["probe"])
}

/// Test a verdict, and its rivals, on this GPU
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  firstfault probe confirm 7be1
  firstfault probe confirm job.log --mechanism device_exhausted --fill-device")]
struct ConfirmArgs {
    /// A log, a report's JSON, or the id of a family in the store, which then keeps the result
    input: PathBuf,
    #[command(flatten)]
    options: ConfirmOptions,
}

impl ConfirmArgs {
    fn run(mut self, globals: &Globals) -> Result<()> {
        if let Some(id) = family_id(&self.input) {
            self.options.family = Some(id.into());
            let report = Source::default().report(globals)?;
            return save(&self.options.confirm(&report, &launcher())?, report.repository.as_ref(), globals);
        }
        let report = if is_report(&self.input) {
            read_report(&self.input)?
        } else {
            analyze::report_on(&[self.input], &globals.config()?)?
        };
        self.options.confirm(&report, &launcher())?;
        Ok(())
    }
}

fn family_id(input: &Path) -> Option<&str> {
    input.to_str().filter(|id| id.bytes().all(|byte| byte.is_ascii_hexdigit()) && !input.exists())
}

/// Whether a file is named as JSON, or opens an object with one of a report's keys. Some logs are JSON too.
fn is_report(path: &Path) -> bool {
    let fields = serde_json::to_value(Report::default()).unwrap_or_default();
    let opens_report = |start: &[u8]| {
        // This also drops a byte-order mark, and the zeros of UTF-16.
        let text: String =
            start.iter().filter(|byte| byte.is_ascii_graphic()).map(|&byte| char::from(byte)).collect();
        let key = text.strip_prefix("{\"").and_then(|rest| rest.split('"').next());
        key.is_some_and(|key| fields.get(key).is_some())
    };
    let peek = || File::open(path).is_ok_and(|file| BufReader::new(file).fill_buf().is_ok_and(opens_report));
    path.extension().is_some_and(|extension| extension == "json") || path.is_file() && peek()
}

/// Confirms a family of `repository` without printing or filling the device, and keeps the result.
pub(super) fn confirm_family(
    family: &Family,
    repository: Option<&Repository>,
    globals: &Globals,
) -> Result<Confirmation> {
    let confirmation = Target::of(family)?.confirm(&launcher(), false);
    save(&confirmation, repository, globals)?;
    Ok(confirmation)
}

/// Having no GPU here says nothing about the family. The demo and plain files have no place in the store.
fn save(confirmation: &Confirmation, repository: Option<&Repository>, globals: &Globals) -> Result<()> {
    let repository = repository.filter(|_| confirmation.answer != Answer::Unavailable);
    if let Some(Ok(store)) = repository.map(|repository| globals.open_store(Some(&repository.name))) {
        store.save_confirmation(confirmation)?;
    }
    Ok(())
}

/// Take results of `confirm` from a GPU machine into the store, so that reports show them
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:
  firstfault report --format json -o report.json
  firstfault-probe confirm report.json --format json -o result.json   # on the GPU machine
  firstfault probe import result.json")]
struct ImportArgs {
    /// Results as JSON, or - for stdin
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// The repository that they are about [default: the one that was fetched last]
    #[arg(long, value_name = "OWNER/REPO")]
    repository: Option<String>,
}

impl ImportArgs {
    fn run(self, globals: &Globals) -> Result<Exit> {
        let store = globals.open_store(self.repository.as_deref())?;
        let faults = self.files.iter().filter_map(|file| import(file, &store).err());
        let faults = faults.inspect(|fault| output::error(format_args!("{fault:#}"))).count();
        Ok(if faults == 0 { Exit::Done } else { Exit::BadInput })
    }
}

fn import(file: &Path, store: &Store) -> Result<()> {
    let (confirmation, name) = (read_confirmation(file)?, file.display());
    let Confirmation { family, claim, answer, .. } = &confirmation;
    let family = family.as_ref().with_context(|| {
        format!("{name} is about no family; run `confirm` on the JSON of `firstfault report`")
    })?;
    if *answer == Answer::Unavailable {
        bail!("{name} comes from a machine with no usable GPU; run `confirm` on one that has");
    }
    store.save_confirmation(&confirmation)?;
    eprintln!("Imported family {}: {claim} is {answer}", family.escape_debug());
    Ok(())
}
