//! Gives each job its platform row.

use std::collections::BTreeMap;

use firstfault_engine::row::{Place, RowPatterns};
use firstfault_report::{Axis, Outcome, Row};
use rustc_hash::{FxHashMap, FxHashSet};

use super::renames::{self, Career};
use crate::store::{Attempt, Execution};

/// A job name within one workflow. Jobs that run side by side under one name have one each.
#[derive(Debug)]
pub struct Name {
    pub text: String,
    pub workflow: u64,
    /// An index into [`Places::rows`].
    pub row: usize,
    pub axes: Vec<Axis>,
    /// Whether other jobs of its runs have the same text. Only their order tells them apart, and that may change.
    pub has_namesakes: bool,
}

impl Name {
    /// Its first word, which the jobs that do one kind of work tend to share: `Test`, `build`.
    pub fn stem(&self) -> &str {
        self.text.split([' ', '(', '-', '_']).next().unwrap_or_default()
    }
}

/// The rows of a history, and the names that they have gone by.
#[derive(Debug, Default)]
pub struct Places {
    pub names: Vec<Name>,
    /// The rows' ids.
    pub rows: Vec<String>,
}

/// A name's text; and among namesakes, the runner's labels and the rank by id.
type Key<'a> = (&'a str, Option<(&'a [String], usize)>);

impl Places {
    /// Takes attempts oldest first. Also gives the index of the name of each of their jobs.
    pub fn of_attempts(attempts: &[Attempt], patterns: &RowPatterns) -> (Self, Vec<Vec<usize>>) {
        let mut workflows = BTreeMap::<u64, Vec<usize>>::new();
        for (index, attempt) in attempts.iter().enumerate() {
            workflows.entry(attempt.workflow_id).or_default().push(index);
        }
        let (mut places, mut names) = (Self::default(), vec![Vec::new(); attempts.len()]);
        for (workflow, indexes) in workflows {
            let own: Vec<_> = indexes.iter().map(|&index| &attempts[index]).collect();
            let keys = keys(&own);
            let (distinct, careers): (Vec<_>, Vec<_>) = careers(&own, &keys).into_iter().unzip();
            let texts: Vec<_> = distinct.iter().map(|&(text, _)| text).collect();
            let mut found = patterns.place(&texts, |a, b| careers[a].overlaps(&careers[b]));
            renames::follow(&mut found, &careers);
            let numbers: FxHashMap<_, _> = distinct.iter().zip(places.names.len()..).collect();
            for (index, keys) in indexes.into_iter().zip(keys) {
                names[index] = keys.iter().map(|key| numbers[key]).collect();
            }
            places.add(workflow, own.last().map_or("", |newest| &newest.workflow), &distinct, found);
        }
        (places, names)
    }

    /// Nothing shows that two files' names are one row at two times, so each name is a row.
    pub fn of_files(texts: &[&str], patterns: &RowPatterns) -> (Self, Vec<usize>) {
        let mut distinct = texts.to_vec();
        distinct.sort_unstable();
        distinct.dedup();
        let keys: Vec<_> = distinct.iter().map(|&text| (text, None)).collect();
        let mut places = Self::default();
        places.add(0, "", &keys, patterns.place(&distinct, |_, _| true));
        (places, texts.iter().map(|text| distinct.partition_point(|other| other < text)).collect())
    }

    fn add(&mut self, workflow: u64, title: &str, keys: &[Key<'_>], places: Vec<Place>) {
        let mut own_rows = FxHashMap::default();
        for (&(text, among), Place { id, axes }) in keys.iter().zip(places) {
            let row = *own_rows.entry(id.clone()).or_insert_with(|| {
                let ids = [format!("{title} / {id}"), format!("{title} {workflow} / {id}")];
                self.rows.extend([id].into_iter().chain(ids).find(|id| !self.rows.contains(id)));
                self.rows.len() - 1
            });
            self.names.push(Name {
                text: text.to_owned(),
                workflow,
                row,
                axes,
                has_namesakes: among.is_some(),
            });
        }
    }

    /// The row of a name, with no totals.
    pub fn row_called(&self, name: usize) -> Row {
        let Name { text, row, axes, .. } = &self.names[name];
        Row { id: self.rows[*row].clone(), name: text.clone(), axes: axes.clone(), ..Row::default() }
    }
}

/// The key of each job of one workflow's attempts.
fn keys<'a>(attempts: &[&'a Attempt]) -> Vec<Vec<Key<'a>>> {
    let mut shared = FxHashSet::default();
    for attempt in attempts {
        let mut seen = FxHashSet::default();
        shared.extend(attempt.jobs.iter().map(|job| &job.name).filter(|&name| !seen.insert(name)));
    }
    // A run's namesakes, and whether each has passed.
    let mut siblings = FxHashMap::<_, Vec<bool>>::default();
    let mut keys_of = |attempt: &'a Attempt| {
        let mut keys: Vec<Key<'a>> = attempt.jobs.iter().map(|job| (job.name.as_str(), None)).collect();
        let mut alike = BTreeMap::<_, Vec<(usize, &Execution)>>::new();
        for (at, job) in attempt.jobs.iter().enumerate().filter(|(_, job)| shared.contains(&job.name)) {
            alike.entry((&job.name, &job.labels[..])).or_default().push((at, job));
        }
        for ((name, labels), mut jobs) in alike {
            jobs.sort_by_key(|(_, job)| job.id);
            let passed = siblings.entry((attempt.run, name, labels)).or_default();
            let is_partial = jobs.len() < passed.len();
            passed.resize(passed.len().max(jobs.len()), false);
            // A partial re-run is of those that failed.
            let mut ranks: Vec<_> = (0..passed.len()).collect();
            ranks.sort_by_key(|&rank| is_partial && passed[rank]);
            for ((at, job), rank) in jobs.into_iter().zip(ranks) {
                passed[rank] = job.outcome == Outcome::Passed;
                keys[at].1 = Some((labels, rank));
            }
        }
        keys
    };
    attempts.iter().map(|attempt| keys_of(attempt)).collect()
}

fn careers<'a>(attempts: &[&'a Attempt], keys: &[Vec<Key<'a>>]) -> BTreeMap<Key<'a>, Career<'a>> {
    let mut careers = FxHashMap::<_, Career<'_>>::default();
    let mut run = 0;
    for (at, (attempt, keys)) in attempts.iter().zip(keys).enumerate() {
        run += usize::from(at > 0 && attempts[at - 1].run != attempt.run);
        for (job, &key) in attempt.jobs.iter().zip(keys) {
            let career = || Career { name: &job.name, labels: &job.labels, runs: Vec::new() };
            careers.entry(key).or_insert_with(career).runs.push(run);
        }
    }
    careers.into_iter().collect()
}
