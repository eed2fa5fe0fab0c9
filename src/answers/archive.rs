//! Where the logs behind a report can be read again.

use std::io::{BufWriter, Read, Seek, Write};

use anyhow::{Context, Result};
use firstfault_engine::{Rules, input, log::Facts};
use firstfault_report::{Job, answer::JobRef};

use crate::store::Store;

/// A source of logs.
pub(crate) trait Archive: Sync {
    /// A job's log, with the line numbers that its report cites.
    fn open(&self, job: &JobRef) -> Result<Box<dyn Read>>;

    /// What that log says.
    fn facts(&self, job: &JobRef, rules: &Rules) -> Result<Facts>;
}

impl Archive for Store {
    fn open(&self, job: &JobRef) -> Result<Box<dyn Read>> {
        Ok(Box::new(self.log(job.id.unwrap_or_default())?))
    }

    fn facts(&self, job: &JobRef, rules: &Rules) -> Result<Facts> {
        Ok(Store::facts(self, job.id.unwrap_or_default(), rules)?)
    }
}

/// Logs that a function can write out, as those in an archive's entries can only be.
pub(crate) struct Copied<F>(pub F);

impl<F: Fn(&Job, &mut dyn Write) -> Result<()> + Sync> Archive for Copied<F> {
    fn open(&self, job: &JobRef) -> Result<Box<dyn Read>> {
        const IN_MEMORY: usize = 16 << 20;
        let mut copy = BufWriter::new(tempfile::spooled_tempfile(IN_MEMORY));
        self.0(&Job { id: job.id, source: job.source.clone(), ..Job::default() }, &mut copy)?;
        let mut copy = copy.into_inner().map_err(|failure| failure.into_error())?;
        copy.rewind()?;
        Ok(Box::new(copy))
    }

    fn facts(&self, job: &JobRef, rules: &Rules) -> Result<Facts> {
        let log = input::read_stream(self.open(job)?, rules).into_iter().next();
        Ok(log.context("the log has changed")?.facts?)
    }
}
