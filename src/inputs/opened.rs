//! A log file that is kept at hand after its diagnosis, so that an answer can quote it.

use std::{
    collections::HashMap,
    io::{self, Write},
    path::Path,
};

use anyhow::{Context, Result, ensure};
use firstfault_engine::classify;
use firstfault_report::{Job, Report, answer::JobRef};
use tempfile::NamedTempFile;

use super::{
    files,
    loaded::{Loaded, Origin, STDIN},
    report::report,
};
use crate::config::Config;

/// The report on a file's logs, with a green log to compare them with.
pub(crate) struct Opened {
    pub report: Report,
    pub green: Option<JobRef>,
    pub files: Files,
}

/// Where each log can be read again, by its source.
#[derive(Default)]
pub(crate) struct Files {
    origins: HashMap<Option<String>, Origin>,
    stdin: Option<NamedTempFile>,
}

impl Opened {
    pub fn new(path: &Path, baseline: Option<&Path>, config: &Config) -> Result<Self> {
        let mut files = Files::default();
        let logs = files.load(path, config)?;
        let mut baselines = baseline.map(|path| files.load(path, config)).transpose()?.unwrap_or_default();
        ensure!(baselines.len() <= 1, "the green log's file has {} logs; give one", baselines.len());
        let green = baselines.first().map(|log| {
            let job = log.identify(Job { outcome: classify::outcome(&log.facts), ..Job::default() });
            JobRef::new(&job, None, &job.name)
        });
        // Any two logs can be compared, but only a green one shows what is background.
        baselines.retain(Loaded::is_green);
        Ok(Self { report: report(logs, &baselines, false, config)?, green, files })
    }
}

impl Files {
    fn load(&mut self, path: &Path, config: &Config) -> Result<Vec<Loaded>> {
        let is_stdin = path == Path::new(STDIN);
        let mut path = path.to_owned();
        if is_stdin {
            ensure!(self.stdin.is_none(), "standard input can be only one of the two logs");
            let copy = self.stdin.insert(NamedTempFile::new()?);
            ensure!(io::copy(&mut io::stdin(), copy)? > 0, "standard input is empty; pipe a log into it");
            path = copy.path().to_owned();
        }
        let logs = files::load(std::slice::from_ref(&path), &config.rules);
        let mut logs = logs.into_iter().collect::<Result<Vec<_>>>()?;
        for Loaded { known, origin, .. } in &mut logs {
            if is_stdin {
                known.source =
                    known.source.as_ref().map(|it| it.replacen(&*path.to_string_lossy(), STDIN, 1));
                if known.name.is_empty() {
                    known.name = "standard input".to_owned();
                }
            }
            self.origins.insert(known.source.clone(), origin.clone());
        }
        Ok(logs)
    }

    /// Writes out a job's log.
    pub fn copy(&self, job: &Job, text: &mut dyn Write) -> Result<()> {
        self.origins.get(&job.source).context("the job has no log")?.copy(text)
    }
}
