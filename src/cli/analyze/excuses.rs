//! `analyze --quarantine`.

use std::{collections::HashMap, path::PathBuf};

use anyhow::Result;
use firstfault_dashboards::safe;
use firstfault_report::Report;

use crate::{
    cli::{exit::Exit, output},
    inputs::{Loaded, key},
    quarantine::{self, File},
};

#[derive(Debug, clap::Args)]
pub(super) struct Excuses {
    /// Let the failures that this quarantine file excuses pass --fail-on. Logs must show tests that ran to their end
    #[arg(long, value_name = "FILE", requires = "fail_on")]
    quarantine: Option<PathBuf>,
    /// The job's name, for --quarantine [default: the one in the log]
    #[arg(long, value_name = "NAME", env = "FIRSTFAULT_ROW")]
    row: Option<String>,
}

/// A quarantine file, and the logs that it cannot clear.
pub(super) struct Pardon {
    file: File,
    row: Option<String>,
    obstacles: HashMap<(Option<u64>, Option<String>), String>,
}

impl Excuses {
    pub fn read(&self) -> Result<Option<Pardon>> {
        let file = self.quarantine.as_deref().map(File::read).transpose()?;
        Ok(file.map(|file| Pardon { file, row: self.row.clone(), obstacles: HashMap::new() }))
    }
}

impl Pardon {
    pub fn inspect(&mut self, logs: &[Loaded]) {
        let obstacle = |log: &Loaded| Some((key(&log.known), quarantine::obstacle(&log.facts)?));
        self.obstacles.extend(logs.iter().filter_map(obstacle));
    }

    /// Marks what is excused, and says on stderr what is and what is not.
    pub fn apply(self, report: &mut Report) -> Exit {
        let (mut exit, today) = (Exit::Done, quarantine::today());
        for job in &mut report.jobs {
            let row = self.row.clone().unwrap_or_else(|| job.name.clone());
            let remarks = match self.obstacles.get(&key(job)) {
                Some(obstacle) => {
                    exit = Exit::GateFailed;
                    vec![format!("nothing in {} is excused: {obstacle}", job.name)]
                }
                None => quarantine::excuse(job, &row, &self.file, today),
            };
            remarks
                .iter()
                .for_each(|remark| output::note(format_args!("--quarantine: {}", safe::line(remark))));
        }
        exit
    }
}
