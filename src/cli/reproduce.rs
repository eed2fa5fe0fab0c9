//! `firstfault reproduce`.

use std::{
    fs::File,
    io::{self, Write},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail};
use firstfault_dashboards::safe;
use firstfault_engine::{input, log::Facts};
use firstfault_probes::{ReproduceOptions, read_report};
use firstfault_report::{Conclusion, Job, Kind, Replay, Report, Reproduction};
use tempfile::NamedTempFile;

use super::{
    exit::Exit,
    globals::Globals,
    probe::{holds_report, launcher, stored_id},
    source::Source,
};
use crate::{
    config::Config,
    github::Link,
    inputs,
    reproduction::{self, NoOrder},
};

/// Replay a failure in this checkout, and shrink it to the tests that cause it
///
/// Takes the tests and their order from the log, and runs COMMAND on ever fewer of them. With --verify, exits
/// with 1 unless the failure is gone.
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  firstfault reproduce job.log -- pytest tests/
  firstfault reproduce 7be1 -- ./build/unit_tests
  firstfault reproduce job.log --verify -- pytest tests/")]
pub(super) struct Args {
    /// A log or a report's JSON (- for stdin), or the id of a job or a family in the store, which then keeps the
    /// result
    input: PathBuf,
    /// The repository that the job or family is in [default: the one that was fetched last]
    #[arg(long, value_name = "OWNER/REPO")]
    repository: Option<String>,
    #[command(flatten)]
    options: ReproduceOptions,
}

impl Args {
    pub(super) fn run(mut self, globals: &Globals) -> Result<Exit> {
        let config = globals.config()?;
        if self.input.to_str().is_some_and(|text| text.parse::<Link>().is_ok()) {
            bail!(
                "`reproduce` takes no link; pipe `firstfault analyze LINK --format json` into `reproduce -`"
            );
        }
        let result = if let Some(id) = stored_id(&self.input).map(String::from) {
            self.stored(&id, globals, &config)?
        } else if holds_report(&self.input) {
            let report = read_report(&self.input)?;
            self.reproduce(&report, self.options.replay_in(&report)?, &config)?
        } else if self.input == Path::new("-") {
            let mut copy = NamedTempFile::new()?;
            io::copy(&mut io::stdin(), &mut copy)?;
            self.file(copy.path(), &config)?
        } else {
            self.file(&self.input, &config)?
        };
        Ok(if self.options.fails_the_gate(&result) { Exit::GateFailed } else { Exit::Done })
    }

    fn stored(&mut self, id: &str, globals: &Globals, config: &Config) -> Result<Reproduction> {
        let store = globals.open_store(self.repository.as_deref())?;
        let mut report = Source::default().report_on(globals, &store)?;
        let job = report.jobs.iter().position(|job| job.id.is_some_and(|known| known.to_string() == id));
        if job.is_none() {
            self.options.family = Some(id.into());
        }
        let facts = |job: &Job| Ok(store.facts(job.id.unwrap_or_default(), &config.rules)?);
        let replay = self.replay(&mut report, job, facts, |job, text| store.copy_log(job, text))?;
        let result = self.reproduce(&report, &replay, config)?;
        if result.family.is_some() && result.conclusion != Conclusion::Unfinished {
            store.save_reproduction(&result)?;
        }
        Ok(result)
    }

    fn file(&self, path: &Path, config: &Config) -> Result<Reproduction> {
        if path.is_dir() {
            bail!("{} is a folder; give the log of one job", path.display());
        }
        let mut report = inputs::report_on(&[path.into()], config)?;
        let prefix = format!("{}!", path.display());
        let entry = |job: &Job| Some(job.source.as_ref()?.strip_prefix(&prefix)?.to_owned());
        let facts = |job: &Job| {
            let log =
                input::read(File::open(path)?, &config.rules).into_iter().find(|log| log.entry == entry(job));
            Ok(log.context("the log has changed")?.facts?)
        };
        let copy = |job: &Job, text: &mut dyn Write| {
            Ok(input::open(File::open(path)?, entry(job).as_deref(), text)?)
        };
        let replay = self.replay(&mut report, None, facts, copy)?;
        self.reproduce(&report, &replay, config)
    }

    /// The replay of the failure that the options ask for, in `job` if that is given.
    fn replay(
        &self,
        report: &mut Report,
        job: Option<usize>,
        facts_of: impl Fn(&Job) -> Result<Facts>,
        copy: impl Fn(&Job, &mut dyn Write) -> Result<()>,
    ) -> Result<Replay> {
        let family = self.options.family_in(report)?;
        let of_family = family.map(|family| &family.tests[..]).unwrap_or_default();
        let tests = self.options.test.as_ref().map_or(of_family, std::slice::from_ref);
        let jobs = match (job, family) {
            (Some(job), _) => vec![job],
            (None, Some(family)) => [&[family.example][..], &family.members].concat(),
            (None, None) => (0..report.jobs.len()).collect(),
        };
        let found =
            jobs.into_iter().find_map(|job| Some((job, reproduction::victim_of(&report.jobs[job], tests)?)));
        let (index, victim) = match (found, &self.options.test) {
            (None, Some(test)) => {
                bail!("{test} has not failed in the log; `firstfault analyze` lists those that have")
            }
            (found, _) => found.ok_or(NoOrder::NoFailedTest)?,
        };
        let job = &report.jobs[index];
        let mut replay =
            reproduction::replay(index, job, &facts_of(job)?, victim).context("cannot replay the job")?;
        replay.shuffle = reproduction::shuffle(job, &replay, |text| copy(job, text));
        replay.family =
            family.map(|family| family.id.clone()).or_else(|| reproduction::family_of(report, &replay));
        // The result quotes the error. The tests' names must stay as the checkout has them.
        for message in report.jobs[index].events.iter_mut().filter_map(|event| event.message.as_mut()) {
            message.text = safe::masked(&message.text).into();
        }
        Ok(replay)
    }

    fn reproduce(&self, report: &Report, replay: &Replay, config: &Config) -> Result<Reproduction> {
        let victim = report.jobs.get(replay.job).and_then(|job| job.events.get(*replay.victims.first()?));
        let mut suspects = Vec::new();
        if victim.is_some_and(|event| event.kind == Kind::Oom) && replay.runner == "pytest" {
            let findings =
                firstfault_hygiene::findings_for_tests(Path::new("."), &replay.order, &config.hygiene)?;
            let untidy = replay.order.iter().zip(findings).filter(|(_, findings)| !findings.is_empty());
            suspects.extend(untidy.map(|(test, _)| test.clone()));
        }
        Ok(self.options.reproduce(report, replay, &suspects, &launcher())?)
    }
}
