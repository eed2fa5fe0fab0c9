//! Gives each job name its platform row.

use std::collections::BTreeMap;

use firstfault_engine::row::RowPatterns;
use firstfault_report::{Axis, Row};
use rustc_hash::FxHashMap;

use crate::store::Attempt;

/// A job name within one workflow.
#[derive(Debug)]
pub(super) struct Name {
    pub(super) text: String,
    pub(super) workflow: u64,
    /// An index into [`Places::rows`].
    pub(super) row: usize,
    pub(super) axes: Vec<Axis>,
}

impl Name {
    /// Its first word, which the jobs that do one kind of work tend to share: `Test`, `build`.
    pub(super) fn stem(&self) -> &str {
        self.text.split([' ', '(', '-', '_']).next().unwrap_or_default()
    }
}

/// The rows of a history, and the names that they have gone by.
#[derive(Debug, Default)]
pub(super) struct Places {
    pub(super) names: Vec<Name>,
    /// The rows' ids.
    pub(super) rows: Vec<String>,
    by_text: FxHashMap<u64, FxHashMap<String, usize>>,
}

impl Places {
    pub(super) fn of_attempts(attempts: &[Attempt], patterns: &RowPatterns) -> Self {
        let mut workflows = BTreeMap::<u64, (&str, FxHashMap<&str, Vec<u64>>)>::new();
        for attempt in attempts {
            let (title, runs_by_name) = workflows.entry(attempt.workflow_id).or_default();
            *title = &attempt.workflow;
            for job in &attempt.jobs {
                runs_by_name.entry(&job.name).or_default().push(attempt.run);
            }
        }
        let mut places = Self::default();
        for (workflow, (title, runs_by_name)) in workflows {
            let mut named: Vec<_> = runs_by_name.into_iter().collect();
            named.iter_mut().for_each(|(_, runs)| runs.sort_unstable());
            named.sort_unstable();
            let (names, runs): (Vec<_>, Vec<_>) = named.into_iter().unzip();
            let together = |a: usize, b: usize| runs[a].iter().any(|run| runs[b].binary_search(run).is_ok());
            places.add(workflow, title, &names, patterns, together);
        }
        places
    }

    /// Nothing shows that two files' names are one row at two times, so each name is a row.
    pub(super) fn of_files(mut names: Vec<&str>, patterns: &RowPatterns) -> Self {
        names.sort_unstable();
        names.dedup();
        let mut places = Self::default();
        places.add(0, "", &names, patterns, |_, _| true);
        places
    }

    fn add(
        &mut self,
        workflow: u64,
        title: &str,
        names: &[&str],
        patterns: &RowPatterns,
        together: impl Fn(usize, usize) -> bool,
    ) {
        let mut own_rows = FxHashMap::default();
        for (text, place) in names.iter().zip(patterns.place(names, together)) {
            let row = *own_rows.entry(place.id.clone()).or_insert_with(|| {
                let ids = [format!("{title} / {}", place.id), format!("{title} {workflow} / {}", place.id)];
                self.rows.extend([place.id].into_iter().chain(ids).find(|id| !self.rows.contains(id)));
                self.rows.len() - 1
            });
            self.by_text.entry(workflow).or_default().insert((*text).to_owned(), self.names.len());
            self.names.push(Name { text: (*text).to_owned(), workflow, row, axes: place.axes });
        }
    }

    /// The index of a name that was placed.
    pub(super) fn find(&self, workflow: u64, text: &str) -> usize {
        self.by_text[&workflow][text]
    }

    /// The row of a name, with no totals.
    pub(super) fn row_called(&self, name: usize) -> Row {
        let Name { text, row, axes, .. } = &self.names[name];
        Row { id: self.rows[*row].clone(), name: text.clone(), axes: axes.clone(), ..Row::default() }
    }
}
