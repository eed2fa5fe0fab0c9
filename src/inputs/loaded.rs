//! A job's log that has been read, and where it came from.

use std::{
    fs::File,
    io::{self, Write},
    path::PathBuf,
    sync::Arc,
};

use anyhow::{Result, ensure};
use firstfault_engine::{
    classify::{self, Context},
    input,
    log::Facts,
};
use firstfault_report::{Job, Outcome};

use crate::{history::Example, store::Store};

/// The path that stands for standard input.
pub(crate) const STDIN: &str = "-";

pub(crate) struct Loaded {
    pub facts: Facts,
    /// All that is known of the job besides its log. The name is empty if nothing gives one.
    pub known: Job,
    pub annotations: Vec<String>,
    pub origin: Origin,
    /// Whether it was read only to show what is normal on its row.
    pub is_baseline: bool,
}

/// Where a log can be read again.
#[derive(Clone)]
pub(crate) enum Origin {
    File { path: PathBuf, entry: Option<String> },
    Stored { store: Arc<Store>, job: u64 },
}

impl Loaded {
    pub fn context(&self) -> Context<'_> {
        Context {
            name: Some(self.known.name.as_str()).filter(|name| !name.is_empty()),
            outcome: Some(self.known.outcome),
            annotations: &self.annotations,
            ..Context::default()
        }
    }

    pub fn is_green(&self) -> bool {
        match self.known.outcome {
            Outcome::Unknown => classify::outcome(&self.facts) == Outcome::Passed,
            outcome => outcome == Outcome::Passed,
        }
    }

    pub fn example(&self) -> Example<'_> {
        let facts = self.known.log.was_read().then_some(&self.facts);
        Example { name: &self.known.name, facts, is_green: self.is_green() }
    }

    /// Adds to a diagnosis what only the input knows.
    pub fn identify(&self, diagnosis: Job) -> Job {
        let Job { id, name, source, run, attempt, commit, url, started_at, seconds, log, .. } =
            self.known.clone();
        let name = if name.is_empty() { self.origin.short_name() } else { name };
        Job { id, name, source, run, attempt, commit, url, started_at, seconds, log, ..diagnosis }
    }
}

impl Origin {
    /// What to call a job whose name is not known.
    fn short_name(&self) -> String {
        match self {
            Self::File { entry: Some(entry), .. } => entry.clone(),
            Self::File { path, .. } if path.as_os_str() == STDIN => "standard input".to_owned(),
            Self::File { path, .. } => path.file_name().unwrap_or_default().to_string_lossy().into_owned(),
            Self::Stored { job, .. } => format!("job {job}"),
        }
    }

    /// Writes out the log's text.
    pub fn copy(&self, text: &mut dyn Write) -> Result<()> {
        match self {
            Self::File { path, entry } => {
                ensure!(
                    path.as_os_str() != STDIN,
                    "standard input cannot be read twice; save the log to a file"
                );
                input::open(File::open(path)?, entry.as_deref(), text)?;
            }
            Self::Stored { store, job } => drop(io::copy(&mut store.log(*job)?, text)?),
        }
        Ok(())
    }
}

/// What tells one input's job from another's.
pub(crate) fn key(job: &Job) -> (Option<u64>, Option<String>) {
    (job.id, job.source.clone())
}
