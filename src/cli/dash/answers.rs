//! The dashboard's questions, answered as the commands answer them.

use std::io::Write;

use anyhow::{Result, bail};
use firstfault_dashboards::{
    answer::{self, Sheet},
    tui::Question,
};
use firstfault_report::{Job, Report, answer::TestRecords};

use super::{Data, Services, Stored};
use crate::{
    answers::{self, Archive, Copied, Query, Sources},
    config::Config,
    history::{self, History},
    store::Store,
};

const QUOTED_MATCHES: u64 = 3;

impl Services {
    pub(super) fn sheet(&self, report: &Report, question: &Question) -> Result<Sheet> {
        let archive: Box<dyn Archive> = match &self.data {
            Data::Stored(stored) => Box::new(self.own_store(stored)?),
            data => Box::new(Copied(|job: &Job, text: &mut dyn Write| data.log(job, text))),
        };
        // The user's settings are about another project than the demo's.
        let config = if let Data::Demo(_) = self.data { Config::default() } else { self.globals.config()? };
        let sources = Sources { report, archive: &*archive, rules: &config.rules };
        let diff = |job: usize| anyhow::Ok(answer::diff(&sources.diff(&report.jobs[job], None)?));
        Ok(match *question {
            Question::Test(ref test) => answer::test(&self.test_records(test, &config)?),
            Question::JobDiff(job) => diff(job)?,
            Question::FamilyDiff(family) => diff(sources.first_of(&report.families[family]))?,
            Question::Brief(job, family) => {
                answer::brief(report, &sources.brief(job, family.map(|it| &report.families[it]), None)?)
            }
            Question::Search(ref error) => {
                let query = Query::like(error, QUOTED_MATCHES);
                answer::search(&answers::search(&query, &sources.job_refs(), &*archive)?)
            }
            _ => bail!("this version cannot answer that"),
        })
    }

    fn test_records(&self, test: &str, config: &Config) -> Result<TestRecords> {
        Ok(match &self.data {
            Data::Fixed(_) => bail!("a test's record takes a history; `firstfault dash OWNER/REPO` has one"),
            Data::Demo(demo) => history::test_records(demo.history(), demo, config, test),
            Data::Stored(stored) => {
                let store = self.own_store(stored)?;
                let history = History::stored(&store, stored.source.options.since)?;
                history::test_records(history, &store, config, test)
            }
        })
    }

    /// Opened anew, so that a long search does not hold up the logs or a refresh.
    fn own_store(&self, stored: &Stored) -> Result<Store> {
        self.globals.open_store(Some(&stored.repository().name))
    }
}
