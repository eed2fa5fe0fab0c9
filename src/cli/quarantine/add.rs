//! `firstfault quarantine add`.

use std::io::Write;

use anyhow::{Context, Result, bail};
use firstfault_dashboards::safe;
use firstfault_report::{Family, Report, answer::Excuse, plural};
use jiff::{Span, civil::Date};

use super::location::{Location, report};
use crate::{
    cli::{exit::Exit, globals::Globals, output, source::Source},
    quarantine::{self, Entry, File},
};

/// Add a flaky family to the quarantine file. A regression, a cascade and a mere guess are refused
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  firstfault quarantine add 7be1 --owner @example/runtime --ticket '#12'
  firstfault quarantine add tests/test_io.py::test_bind --ticket '#12' --expires 14d --any-row")]
#[group(id = "add")]
pub(super) struct Args {
    /// A family's id or the start of it, or the name of a test that fails
    #[arg(value_name = "FAMILY|TEST", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    subject: String,
    /// Who is to fix it [default: the family's owners]
    #[arg(long, value_name = "NAME")]
    owner: Option<String>,
    /// Where the fix is tracked [default: the family's `issue` in firstfault.toml]
    #[arg(long, value_name = "LINK")]
    ticket: Option<String>,
    /// Its last day: a date, or a time from now such as 14d or 8w
    #[arg(long, value_name = "DATE|TIME", default_value = "30d", value_parser = parse_expiry)]
    expires: Date,
    /// Excuse it on every row, and not only on those where it was seen
    #[arg(long)]
    any_row: bool,
    #[command(flatten)]
    location: Location,
    #[command(flatten)]
    source: Source,
}

impl Args {
    pub fn run(self, globals: &Globals) -> Result<Exit> {
        let file = self.location.read_or_new()?;
        let report = report(&self.source, &file, globals)?;
        let (mut entries, mut refusals) = (Vec::new(), Vec::new());
        for family in quarantine::families_named(&self.subject, &report)? {
            match self.entries(family, &report, &file) {
                Ok(own) => entries.extend(own),
                Err(refusal) => refusals.push(format!("family {} is not added. {refusal:#}", family.id)),
            }
        }
        if entries.is_empty() {
            refusals.iter().for_each(output::error);
            return Ok(Exit::BadInput);
        }
        refusals.iter().for_each(output::warning);
        let added = file.append(&entries)?;
        let path = safe::line(&file.path.display().to_string());
        output::note(format_args!(
            "added {} to {path}, for you to review and commit",
            plural(entries.len(), "entry")
        ));
        added.lines().try_for_each(|line| writeln!(output::stdout(), "{}", safe::line(line)))?;
        Ok(Exit::Done)
    }

    fn entries(&self, family: &Family, report: &Report, file: &File) -> Result<Vec<Entry>> {
        let proposal = quarantine::proposal(family, report);
        if let Some(refusal) = proposal.refusal {
            bail!(refusal);
        }
        let (known, new): (Vec<_>, Vec<_>) =
            proposal.excuses.into_iter().partition(|excuse| file.entry_for(&excuse.family).is_some());
        if let Some(entry) = known.iter().find_map(|it| file.entry_for(&it.family)).filter(|_| new.is_empty())
        {
            bail!("{}:{} has it already; edit its rows or its date there", file.path.display(), entry.line);
        }
        let owners = (!family.owners.is_empty()).then(|| family.owners.join(" "));
        let owner = self.owner.clone().or(owners).context("It has no owner; name one with --owner")?;
        let issue = family.triage.as_ref().and_then(|triage| triage.issue.clone());
        let ticket = self.ticket.clone().or(issue).context("It has no ticket; give one with --ticket")?;
        let entry = |mut excuse: Excuse| {
            if self.any_row {
                excuse.rows = vec!["*".to_owned()];
            }
            Entry { line: 0, excuse, owner: owner.clone(), ticket: ticket.clone(), expires: self.expires }
        };
        Ok(new.into_iter().map(entry).collect())
    }
}

fn parse_expiry(text: &str) -> Result<Date, &'static str> {
    let today = quarantine::today();
    let from_now =
        || today.checked_add(text.parse::<Span>().ok().filter(|_| text.ends_with(['d', 'w']))?).ok();
    match text.parse().ok().or_else(from_now) {
        Some(date) if date >= today => Ok(date),
        Some(_) => Err("that day has passed"),
        None => Err("expected a date such as 2030-01-31, or days or weeks such as 14d or 8w"),
    }
}
