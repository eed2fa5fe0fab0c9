//! A report, with the indexes that keep key presses quick however large it is.

use firstfault_report::{Job, Outcome, Report, Role, Status};
use unicode_width::UnicodeWidthStr;

use crate::{
    description::{overview, rows, words},
    grid::Grid,
    phrase::Phrase,
    safe,
};

/// Never changes. A refresh makes a new one, and a screen that is already open keeps the old.
#[derive(Debug)]
pub(super) struct Model {
    pub report: Report,
    pub grid: Grid,
    pub heading: Phrase,
    /// For each of the report's rows, its name for a narrow column.
    pub row_names: Vec<String>,
    /// The jobs in the order of their tab, each with the lower-case text that a filter searches.
    pub listed_jobs: Vec<(usize, String)>,
}

impl Model {
    pub fn new(mut report: Report) -> Self {
        safe::mask(&mut report);
        let mut order = overview::jobs_by_interest(&report);
        if report.repository.is_some() {
            order.sort_by_key(|&(index, job)| (job.outcome == Outcome::Passed, std::cmp::Reverse(index)));
        }
        Self {
            grid: Grid::new(&report),
            row_names: rows::short_names(&report),
            heading: overview::title(&report) + "  " + overview::totals(&report),
            listed_jobs: order.into_iter().map(|(index, job)| (index, searchable(job))).collect(),
            report,
        }
    }

    pub fn widest_row_name(&self) -> usize {
        self.row_names.iter().map(|name| name.width()).max().unwrap_or(0).max("row".len())
    }

    /// The most urgent family that a job is in.
    pub fn family_of(&self, job: usize) -> Option<usize> {
        self.report.families.iter().position(|family| family.members.contains(&job))
    }
}

fn searchable(job: &Job) -> String {
    let cause = job.cause.as_ref();
    let parts = [
        Some(job.name.as_str()),
        job.source.as_deref(),
        Some(job.outcome.as_str()),
        job.category.map(words::category),
        job.onset().map(|_| "cascade"),
        job.events.iter().any(|event| event.status == Status::Died).then_some("crash died"),
        job.events
            .iter()
            .any(|event| event.is_hidden_oom() && event.role != Role::Victim)
            .then_some("hidden oom"),
        job.commit.as_deref().map(firstfault_report::short_sha),
        cause.map(|cause| cause.text.as_str()),
        cause.and_then(|cause| cause.test.as_deref()),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(" ").to_lowercase()
}

/// The words that the user has typed after `/`. Text matches if it has them all, in any case.
#[derive(Clone, Debug, Default)]
pub(super) struct Filter(Vec<String>);

impl Filter {
    pub fn new(query: &str) -> Self {
        Self(query.split_whitespace().map(str::to_lowercase).collect())
    }

    pub fn accepts_lowercase(&self, text: &str) -> bool {
        self.0.iter().all(|word| text.contains(word))
    }

    pub fn accepts<'a>(&self, parts: impl IntoIterator<Item = &'a str>) -> bool {
        self.0.is_empty()
            || self.accepts_lowercase(&parts.into_iter().collect::<Vec<_>>().join(" ").to_lowercase())
    }
}
