//! `firstfault probe`: the commands of `firstfault-probe`, and those that need the analysis or the store.

use std::{
    fs::File,
    io::{self, BufRead, BufReader},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail};
use firstfault_dashboards::safe;
use firstfault_probes::{ConfirmOptions, Launcher, Measured, Target, read_report, read_result};
use firstfault_report::{Answer, Confirmation, Family, Report, Repository};

use super::{exit::Exit, globals::Globals, output, source::Source};
use crate::{github::Link, inputs, store::Store};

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

pub(super) fn launcher() -> Launcher {
    Launcher::new(&["probe"])
}

/// Test a verdict, and its rivals, on this GPU
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  firstfault probe confirm 7be1
  firstfault probe confirm job.log --mechanism device_exhausted --fill-device")]
struct ConfirmArgs {
    /// A log or a report's JSON (- for stdin), or the id of a family in the store, which then keeps the result
    input: PathBuf,
    /// The repository that the family is in [default: the one that was fetched last]
    #[arg(long, value_name = "OWNER/REPO")]
    repository: Option<String>,
    #[command(flatten)]
    options: ConfirmOptions,
}

impl ConfirmArgs {
    fn run(mut self, globals: &Globals) -> Result<()> {
        let Some(id) = stored_id(&self.input) else {
            self.options.confirm(&report_in(&self.input, globals)?, &launcher())?;
            return Ok(());
        };
        self.options.family = Some(id.into());
        let store = globals.open_store(self.repository.as_deref())?;
        let report = Source::default().report_on(globals, &store)?;
        keep(&self.options.confirm(&report, &launcher())?, &store)
    }
}

/// The report that a file holds, or else the report on it as a log.
fn report_in(input: &Path, globals: &Globals) -> Result<Report> {
    if input.to_str().is_some_and(|text| text.parse::<Link>().is_ok()) {
        bail!("`confirm` takes no link; pipe `firstfault analyze LINK --format json` into `confirm -`");
    }
    if holds_report(input) {
        Ok(read_report(input)?)
    } else {
        inputs::report_on(&[input.into()], &globals.config()?)
    }
}

pub(super) fn holds_report(input: &Path) -> bool {
    if input == Path::new("-") {
        // What is peeked at stays in stdin's buffer.
        opens_report(io::stdin().lock())
    } else {
        input.extension().is_some_and(|extension| extension == "json")
            || input.is_file() && File::open(input).is_ok_and(|file| opens_report(BufReader::new(file)))
    }
}

pub(super) fn stored_id(input: &Path) -> Option<&str> {
    input.to_str().filter(|id| id.bytes().all(|byte| byte.is_ascii_hexdigit()) && !input.exists())
}

/// Whether an input opens an object with one of a report's keys. Some logs are JSON too.
fn opens_report(mut input: impl BufRead) -> bool {
    let start = input.fill_buf().unwrap_or_default();
    // This also drops a byte-order mark, and the zeros of UTF-16.
    let text: String =
        start.iter().filter(|byte| byte.is_ascii_graphic()).map(|&byte| char::from(byte)).collect();
    let key = text.strip_prefix("{\"").and_then(|rest| rest.split('"').next());
    key.is_some_and(|key| {
        serde_json::to_value(Report::default()).is_ok_and(|report| report.get(key).is_some())
    })
}

/// Confirms a family of `repository` without printing or filling the device, and keeps the result.
pub(super) fn confirm_family(
    family: &Family,
    repository: Option<&Repository>,
    globals: &Globals,
) -> Result<Confirmation> {
    let confirmation = Target::of(family)?.confirm(&launcher(), false);
    // The demo and plain files have no place in the store.
    if let Some(Ok(store)) = repository.map(|repository| globals.open_store(Some(&repository.name))) {
        keep(&confirmation, &store)?;
    }
    Ok(confirmation)
}

/// Having no GPU here says nothing about the family.
fn keep(confirmation: &Confirmation, store: &Store) -> Result<()> {
    if confirmation.answer != Answer::Unavailable {
        store.save_confirmation(confirmation)?;
    }
    Ok(())
}

/// Take results of `confirm` and `reproduce` from a GPU machine into the store, so that reports show them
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
        let families = Source::default().report_on(globals, &store)?.families;
        let mut exit = Exit::Done;
        for file in &self.files {
            if let Err(error) = import(file, &store, &families) {
                output::error(format_args!("{error:#}"));
                exit = Exit::BadInput;
            }
        }
        Ok(exit)
    }
}

fn import(file: &Path, store: &Store, families: &[Family]) -> Result<()> {
    let (result, name) = (read_result(file)?, file.display());
    let family = result.family().with_context(|| {
        format!("{name} is about no family; run its command on the JSON of `firstfault report`")
    })?;
    let outcome = match &result {
        Measured::Confirmation(confirmation) if confirmation.answer == Answer::Unavailable => {
            bail!("{name} comes from a machine with no usable GPU; run `confirm` on one that has")
        }
        Measured::Confirmation(confirmation) => {
            store.save_confirmation(confirmation)?;
            format!("{} is {}", confirmation.claim, confirmation.answer)
        }
        Measured::Reproduction(reproduction) => {
            store.save_reproduction(reproduction)?;
            safe::line(&reproduction.summary)
        }
        _ => bail!("{name} is a result that the store does not keep"),
    };
    output::note(format_args!("imported family {}: {outcome}", safe::line(family)));
    if families.iter().all(|known| known.id != family) {
        let repository = &store.origin().repository.name;
        output::warning(format_args!("{repository} has no family {family}; check --repository and --store"));
    }
    Ok(())
}
