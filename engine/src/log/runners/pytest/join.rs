//! Joins the results, which are in execution order, to the summary and the tracebacks, which are not.

use std::{collections::VecDeque, sync::Arc};

use firstfault_report::{Kind, Phase, Status};
use rustc_hash::FxHashMap;

use super::{
    summary::Entry,
    traceback::{Traceback, crashed_worker},
};
use crate::log::facts::{Error, TestResult};

pub struct Joiner<'a> {
    results: Vec<TestResult>,
    /// How many of them the progress showed. The rest are known only from the summary or a traceback.
    seen: usize,
    files: &'a [(usize, String)],
    root: Option<&'a str>,
}

/// The results that have a name, by status and name, each in execution order.
struct Index(FxHashMap<(Status, String), VecDeque<usize>>);

impl Index {
    fn new(results: &[TestResult], key: fn(&str) -> String) -> Self {
        let mut index = FxHashMap::<_, VecDeque<_>>::default();
        for (at, result) in results.iter().enumerate() {
            // pytest reports the test of a crashed worker as failed.
            let status = if result.status == Status::Died { Status::Failed } else { result.status };
            if let Some(test) = &result.test {
                index.entry((status, key(test))).or_default().push_back(at);
            }
        }
        Self(index)
    }

    fn take(&mut self, status: Status, key: String) -> Option<usize> {
        self.0.get_mut(&(status, key))?.pop_front()
    }
}

impl<'a> Joiner<'a> {
    pub fn new(results: Vec<TestResult>, files: &'a [(usize, String)], root: Option<&'a str>) -> Self {
        Self { seen: results.len(), results, files, root }
    }

    pub fn join(
        mut self,
        entries: Vec<Entry>,
        tracebacks: Vec<Traceback>,
        excused: Vec<Traceback>,
    ) -> Vec<TestResult> {
        self.join_summary(entries);
        self.join_tracebacks(tracebacks);
        self.join_excused(excused);
        // What the progress does not show came before it: in collection, or in a part of the log that is lost.
        self.results.rotate_left(self.seen);
        self.results
    }

    fn join_summary(&mut self, entries: Vec<Entry>) {
        let mut index = Index::new(&self.results, forward_slashes);
        let mut cursors = FxHashMap::<Status, usize>::default();
        for entry in entries {
            let named = index.take(entry.status, forward_slashes(&entry.test));
            if named.is_none() && entry.is_subtest {
                continue;
            }
            // The nth letter of a status is its nth entry.
            let letter = if entry.is_thread_unsafe { Status::Xfailed } else { entry.status };
            let file = entry.test.split_once("::").map(|(file, _)| file);
            let by_letter =
                || self.next_unnamed(letter, Some(file?), cursors.entry(entry.status).or_default());
            let at = named.or_else(by_letter).unwrap_or_else(|| self.add(entry.line, &entry.test));
            let result = &mut self.results[at];
            if result.test.is_none() {
                result.status = entry.status;
                result.phase = if file.is_none() { Some(Phase::Collect) } else { result.phase };
                result.test = Some(entry.test);
            }
            if let Some(error) = entry.error {
                if let Some((worker, _)) = crashed_worker(&error.text) {
                    (result.status, result.worker) = (Status::Died, Some(worker.into()));
                }
                result.error = Some(error);
            }
        }
    }

    fn join_tracebacks(&mut self, tracebacks: Vec<Traceback>) {
        let mut index = Index::new(&self.results, heading_of);
        let mut cursors = FxHashMap::<Status, usize>::default();
        let mut failures = (0..self.results.len())
            .filter(|&at| self.results[at].status == Status::Failed)
            .collect::<VecDeque<_>>();
        let lines_match = failures.len() == tracebacks.iter().filter(|it| it.heading.is_empty()).count();
        // In letter output a test and its failed subtests are one result, which keeps the first error.
        let mut parent: Option<String> = None;
        for traceback in tracebacks {
            let (name, is_subtest) = traceback.name();
            let key = traceback
                .crashed
                .as_ref()
                .map_or_else(|| with_dots(&traceback.heading), |(test, _)| heading_of(test));
            let status = traceback.status;
            let named = index.take(status, key).or_else(|| index.take(status, with_dots(name)));
            let repeats = named.is_none() && parent.as_deref() == Some(name);
            parent = is_subtest.then(|| name.to_owned());
            let at = match named {
                Some(at) => Some(at),
                None if repeats => None,
                None if name.is_empty() => failures.pop_front().filter(|_| lines_match),
                None if traceback.phase == Phase::Collect => Some(self.add(traceback.lines.0, name)),
                None => {
                    let by_letter = self.next_unnamed(status, None, cursors.entry(status).or_default());
                    Some(by_letter.unwrap_or_else(|| self.add(traceback.lines.0, name)))
                }
            };
            if let Some(at) = at {
                self.attach(traceback, at);
            }
        }
    }

    /// These are headed by whole node ids, and their errors take the place of the xfails' reasons.
    fn join_excused(&mut self, excused: Vec<Traceback>) {
        if excused.is_empty() {
            return;
        }
        let (mut index, mut cursor) = (Index::new(&self.results, forward_slashes), 0);
        for Traceback { heading: test, phase, error, lines, .. } in excused {
            let named = index.take(Status::Xfailed, forward_slashes(&test));
            let by_letter = || self.next_unnamed(Status::Xfailed, test.split("::").next(), &mut cursor);
            let at = named.or_else(by_letter).unwrap_or_else(|| self.add(lines.0, &test));
            let result = &mut self.results[at];
            result.test.get_or_insert_with(|| test.into());
            (result.status, result.excused) = (Status::Xfailed, true);
            (result.phase, result.error, result.report) = (Some(phase), error, Some(lines));
        }
    }

    fn attach(&mut self, traceback: Traceback, at: usize) {
        let file = self.file_of(at);
        let result = &mut self.results[at];
        if result.test.is_none() && !traceback.heading.is_empty() {
            result.test = Some(traceback.node_id(file, self.root).into());
            result.status = traceback.status;
        }
        result.report = Some(traceback.lines);
        result.phase = Some(traceback.phase);
        if let Some((test, worker)) = traceback.crashed {
            (result.status, result.test, result.worker, result.phase) =
                (Status::Died, Some(test), Some(worker), None);
        }
        // An xfail is known by its reason, unless its traceback shows what the reason hides.
        let is_plain =
            |error: &Error| error.kind == Kind::Failure && error.poison.is_none() && !error.machine;
        let keeps = |old: &Error, new: &Error| {
            is_plain(new) && !new.mocked && (!is_plain(old) || result.status == Status::Xfailed)
        };
        result.error = match (result.error.take(), traceback.error) {
            (Some(old), Some(new)) if keeps(&old, &new) => {
                Some(Error { frames: Arc::clone(&new.frames), ..old })
            }
            (old, new) => new.or(old),
        };
    }

    /// The first result from `cursor` on that is only a letter, and could be this file's.
    fn next_unnamed(&self, status: Status, file: Option<&str>, cursor: &mut usize) -> Option<usize> {
        let same_name = |a: &str, b: &str| a.rsplit(['/', '\\']).next() == b.rsplit(['/', '\\']).next();
        let fits = |&at: &usize| self.results[at].test.is_none() && self.results[at].status == status;
        let mut letters = (*cursor..self.seen).filter(fits).peekable();
        let Some(&first) = letters.peek() else {
            *cursor = self.seen;
            return None;
        };
        // Stray output can hide a letter or pass for one, and the files put the two lists back in step.
        let in_file = |&at: &usize| file.zip(self.file_of(at)).is_none_or(|(a, b)| same_name(a, b));
        let at = letters.take(RESYNC_LETTERS).find(in_file).unwrap_or(first);
        *cursor = at + 1;
        Some(at)
    }

    fn file_of(&self, at: usize) -> Option<&'a str> {
        let started = self.files.partition_point(|(first, _)| *first <= at);
        self.files[..started].last().filter(|_| at < self.seen).map(|(_, file)| file.as_str())
    }

    /// Adds a result that the progress did not show, with the words by which `line` names it.
    fn add(&mut self, line: u64, name: &str) -> usize {
        self.results.push(TestResult { line, status_text: Some(name.into()), ..TestResult::default() });
        self.results.len() - 1
    }
}

/// How many letters may be passed over to find one in the right file.
const RESYNC_LETTERS: usize = 200;

/// On Windows, one session can spell a path both ways.
fn forward_slashes(test: &str) -> String {
    test.replace('\\', "/")
}

/// How a traceback's heading names a test: `a.py::C::t[x]` is `C.t[x]`.
fn heading_of(test: &str) -> String {
    with_dots(test.split_once("::").map_or(test, |(_, name)| name))
}

fn with_dots(name: &str) -> String {
    forward_slashes(name).replace("::", ".")
}
