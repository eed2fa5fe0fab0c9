//! The jobs of a history, set out as rows by runs.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet, HashMap},
};

use firstfault_report::{Category, Event, Job, Outcome, Report, Row, Status};

use crate::phrase::{Phrase, Tone, toned};

/// What became of one attempt of a job.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Fate {
    Passed,
    Hidden,
    Retried,
    Cascade,
    Crash,
    Failed,
    Stopped,
}

impl Fate {
    pub const ALL: [Self; 7] =
        [Self::Passed, Self::Hidden, Self::Retried, Self::Cascade, Self::Crash, Self::Failed, Self::Stopped];

    fn of(job: &Job, follows_failure: bool) -> Self {
        let any = |is: fn(&Event) -> bool| job.events.iter().any(is);
        match job.outcome {
            Outcome::Passed if follows_failure || any(|event| event.status == Status::Rerun) => Self::Retried,
            Outcome::Passed if any(Event::is_hidden_oom) => Self::Hidden,
            Outcome::Passed => Self::Passed,
            _ if job.onset().is_some() => Self::Cascade,
            _ if job.category == Some(Category::Crash) => Self::Crash,
            Outcome::Failed if !job.consequence => Self::Failed,
            _ => Self::Stopped,
        }
    }

    pub fn is_failure(self) -> bool {
        matches!(self, Self::Cascade | Self::Crash | Self::Failed)
    }

    /// Its glyph, its tone and its name. The glyphs are the strip's, where the two mean the same.
    fn looks(self) -> (&'static str, Tone, &'static str) {
        match self {
            Self::Passed => ("·", Tone::Good, "passed"),
            Self::Hidden => ("○", Tone::Muted, "hidden OOM"),
            Self::Retried => ("r", Tone::Good, "on retry"),
            Self::Cascade => ("▼", Tone::Bad, "cascade"),
            Self::Crash => ("X", Tone::Fatal, "crash"),
            Self::Failed => ("◆", Tone::Warning, "other"),
            Self::Stopped => ("-", Tone::Dim, "stopped"),
        }
    }

    pub fn drawn(self) -> Phrase {
        let (glyph, tone, _) = self.looks();
        toned(tone, glyph)
    }

    pub fn tone(self) -> Tone {
        self.looks().1
    }

    pub fn name(self) -> &'static str {
        self.looks().2
    }
}

/// One job in a cell.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Attempt {
    /// An index into the report's jobs.
    pub job: usize,
    pub fate: Fate,
}

#[derive(Debug)]
pub(crate) struct Grid {
    /// For each of the report's rows, the attempts in each run that had any, by the run's index.
    cells: Vec<BTreeMap<usize, Vec<Attempt>>>,
    /// For each run, the most attempts that any row took.
    pub depths: Vec<usize>,
}

impl Grid {
    pub fn new(report: &Report) -> Self {
        let rows: HashMap<_, _> = report.rows.iter().map(|row| row.id.as_str()).zip(0_usize..).collect();
        let runs: HashMap<_, _> = report.runs.iter().map(|run| Some(run.id)).zip(0_usize..).collect();
        let mut grid =
            Self { cells: vec![BTreeMap::new(); report.rows.len()], depths: vec![1; report.runs.len()] };
        for (index, job) in report.jobs.iter().enumerate() {
            let Some((&row, &run)) = rows.get(job.row.as_str()).zip(runs.get(&job.run)) else { continue };
            let cell = grid.cells[row].entry(run).or_default();
            let failed_before =
                |it: &Attempt| it.fate.is_failure() && report.jobs[it.job].attempt < job.attempt;
            cell.push(Attempt { job: index, fate: Fate::of(job, cell.iter().any(failed_before)) });
            grid.depths[run] = grid.depths[run].max(cell.len());
        }
        grid
    }

    pub fn cell(&self, row: usize, run: usize) -> &[Attempt] {
        self.cells.get(row).and_then(|runs| runs.get(&run)).map_or(&[], Vec::as_slice)
    }

    /// The runs in which a row failed, oldest first.
    pub fn failures(&self, row: usize) -> impl DoubleEndedIterator<Item = usize> {
        let failed = |(_, cell): &(_, &Vec<Attempt>)| cell.iter().any(|attempt| attempt.fate.is_failure());
        self.cells[row].iter().filter(failed).map(|(&run, _)| run)
    }
}

/// The rows that share a value of an axis, as indexes into the report's.
#[derive(Debug)]
pub(crate) struct Group {
    pub value: Option<String>,
    pub rows: Vec<usize>,
    pub failed: u32,
    pub jobs: u32,
}

/// The axes that tell some rows from others.
pub(crate) fn axes(report: &Report) -> Vec<&str> {
    let all = report.rows.iter().flat_map(|row| &row.axes);
    let names: BTreeSet<_> = all.map(|axis| axis.axis.as_str()).collect();
    names.into_iter().filter(|axis| groups(report, Some(axis), |_| true).len() > 1).collect()
}

/// The rows that `keep` accepts, by their value of `axis`, with the group that fails most often first.
pub(crate) fn groups(report: &Report, axis: Option<&str>, keep: impl Fn(&Row) -> bool) -> Vec<Group> {
    let mut groups = BTreeMap::new();
    for (index, row) in ranked_rows(report).into_iter().filter(|(_, row)| keep(row)) {
        let value = row.axes.iter().find(|it| Some(it.axis.as_str()) == axis).map(|it| &it.value);
        let empty = || Group { value: value.cloned(), rows: Vec::new(), failed: 0, jobs: 0 };
        let group = groups.entry(value).or_insert_with(empty);
        group.rows.push(index);
        group.failed += row.failed;
        group.jobs += row.jobs;
    }
    let mut groups: Vec<_> = groups.into_values().collect();
    let rate = |group: &Group| f64::from(group.failed) / f64::from(group.jobs.max(1));
    groups.sort_by(|a, b| rate(b).total_cmp(&rate(a)));
    groups
}

/// The rows and their indexes, with the most troubled first.
pub(crate) fn ranked_rows(report: &Report) -> Vec<(usize, &Row)> {
    let mut rows: Vec<_> = report.rows.iter().enumerate().collect();
    rows.sort_by_key(|(_, row)| Reverse((row.failed, row.cascades, row.hidden_ooms)));
    rows
}
