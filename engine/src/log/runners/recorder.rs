//! Where runners write down what they read, within the log's memory budget.

use std::{mem, sync::Arc};

use firstfault_report::{Category, Kind, Operation, Quote, Status};
use rustc_hash::FxHashSet;

use crate::{
    log::{
        facts::{Death, Error, Facts, Frame, Session, TestResult},
        false_alarms::merely_mentions_errors,
        limits::{Budget, FRAMES, ORDER_BYTES, RESULT_BYTES, SECTIONS, excerpt},
        line::Line,
        process::are_related,
        test_order::{Reached, Turnout},
        truncation::Truncation,
    },
    rules::{Evidence, Rule, Rules, Scope},
};

/// What a result costs besides its texts, here and later as an event.
const RESULT_OVERHEAD: usize = 2 * size_of::<TestResult>();

/// A session that is set aside while the recorder follows another process's.
#[derive(Default)]
pub(crate) struct Parked {
    session: Session,
    reached: u32,
    last_result_line: Option<u64>,
}

impl Parked {
    /// A place for the sessions of a process, whose name may be empty.
    pub fn of(process: &str) -> Self {
        let process = (!process.is_empty()).then(|| process.into());
        Self { session: Session { process, ..Session::default() }, ..Self::default() }
    }

    pub fn first_line(&self) -> u64 {
        self.session.line
    }
}

pub(crate) struct Recorder<'a> {
    rules: &'a Rules,
    /// The session under way. Its counts are kept up as results come, until the runner overwrites them.
    pub session: Session,
    /// How many tests that session has reached.
    pub reached: u32,
    /// The log's fatal signals so far.
    pub deaths: Vec<Death>,
    /// The operating system, if a runner names it.
    pub os: Option<&'static str>,
    /// The line before the one that reports the session's latest result.
    last_result_line: Option<u64>,
    sessions: Vec<Session>,
    texts: FxHashSet<Arc<str>>,
    stacks: FxHashSet<Arc<[Box<str>]>>,
    result_budget: Budget,
    order_budget: Budget,
}

impl<'a> Recorder<'a> {
    pub fn new(rules: &'a Rules) -> Self {
        Self {
            rules,
            session: Session::default(),
            reached: 0,
            deaths: Vec::new(),
            os: None,
            last_result_line: None,
            sessions: Vec::new(),
            texts: FxHashSet::default(),
            stacks: FxHashSet::default(),
            result_budget: Budget::new(RESULT_BYTES),
            order_budget: Budget::new(ORDER_BYTES),
        }
    }

    /// Records into a parked session for as long as `read` runs.
    pub fn resume<T>(&mut self, parked: &mut Parked, read: impl FnOnce(&mut Self) -> T) -> T {
        let mut trade_places = |recorder: &mut Self| {
            mem::swap(&mut recorder.session, &mut parked.session);
            mem::swap(&mut recorder.reached, &mut parked.reached);
            mem::swap(&mut recorder.last_result_line, &mut parked.last_result_line);
        };
        trade_places(self);
        let value = read(self);
        trade_places(self);
        value
    }

    /// Records a pass. `test` is empty if the runner does not name it, and `worker` if it has only one.
    pub fn passed(&mut self, test: &str, worker: &str) {
        self.session.counts.passed = self.session.counts.passed.saturating_add(1);
        self.session.last_pass = self.session.end_line;
        self.reach(Reached { test, worker, turnout: Turnout::Passed });
    }

    /// Records a skip.
    pub fn skipped(&mut self, test: &str, worker: &str) {
        self.session.counts.skipped = self.session.counts.skipped.saturating_add(1);
        self.reach(Reached { test, worker, turnout: Turnout::Skipped });
    }

    /// Records any other result, and returns it to be filled in. `None` once the budget is spent.
    pub fn result(
        &mut self,
        status: Status,
        test: &str,
        worker: &str,
        line: &Line<'_>,
    ) -> Option<&mut TestResult> {
        let counts = &mut self.session.counts;
        let (count, turnout) = match status {
            Status::Failed | Status::Died => (&mut counts.failed, Turnout::Failed),
            Status::Error => (&mut counts.errors, Turnout::Failed),
            Status::Rerun => (&mut counts.rerun, Turnout::Failed),
            Status::Xfailed => (&mut counts.xfailed, Turnout::Xfailed),
            Status::Xpassed => (&mut counts.xpassed, Turnout::Xpassed),
            Status::Passed => (&mut counts.passed, Turnout::Passed),
        };
        *count = count.saturating_add(1);
        let (position, since) = (self.reached, self.last_result_line);
        self.reach(Reached { test, worker, turnout });
        if !self.has_room_for(RESULT_OVERHEAD + line.text.len()) {
            return None;
        }
        let [test, worker] = [test, worker].map(|name| (!name.is_empty()).then(|| self.intern(name)));
        let status_text = Some(excerpt(line.text).into());
        let result = TestResult {
            test,
            status,
            line: line.number,
            status_text,
            position,
            since,
            worker,
            ..TestResult::default()
        };
        let results = &mut self.session.results;
        if results.len() == results.capacity() {
            // Thousands of sessions can be open at once, so room is not doubled.
            results.reserve_exact(1 + results.len() / 4);
        }
        results.push(result);
        results.last_mut()
    }

    /// Charges for something that a runner keeps until the session ends, and says whether it may.
    pub fn has_room_for(&mut self, bytes: usize) -> bool {
        self.result_budget.spend(bytes)
    }

    /// The rule that matches a line of a test's error.
    pub fn rule_for(&self, text: &str) -> Option<&'a Rule> {
        self.rules.find(text, Scope::Tests).filter(|_| !merely_mentions_errors(text))
    }

    /// The request to the driver that a function's name or an error's text stands for.
    pub fn operation(&self, text: &str) -> Option<Operation> {
        self.rules.operation(text)
    }

    /// An error of one line. [`ErrorBuilder`](super::error_builder::ErrorBuilder) builds one from several.
    pub fn error(&mut self, line: u64, text: &str) -> Error {
        self.error_by(self.rule_for(text), line, text)
    }

    pub(super) fn error_by(&mut self, rule: Option<&Rule>, line: u64, text: &str) -> Error {
        let text = self.intern(excerpt(text));
        let kind = rule.map_or(Kind::Failure, Rule::kind);
        let call = (kind == Kind::Oom).then(|| self.operation(&text)).flatten();
        self.has_room_for(call.map_or(0, |_| text.len()));
        Error {
            line,
            kind,
            rule: rule.map(|rule| rule.name.clone()),
            category: rule.map(|rule| rule.category).filter(|&category| category != Category::Unknown),
            evidence: rule.map_or(Evidence::Error, Rule::evidence),
            poison: rule.and_then(|rule| rule.poison.clone()),
            machine: rule.is_some_and(|rule| rule.machine),
            knock_on: rule.is_some_and(|rule| rule.knock_on),
            call: call.map(|operation| Box::new((operation, Quote { line, text: text.to_string() }))),
            text,
            ..Error::default()
        }
    }

    /// The fatal signals since the session began that can have struck its process.
    pub fn session_deaths(&self) -> impl DoubleEndedIterator<Item = &Death> {
        let since = &self.deaths[self.deaths.partition_point(|death| death.line < self.session.line)..];
        let process = self.session.process.as_deref();
        since.iter().filter(move |death| !death.announced && are_related(death.process.as_deref(), process))
    }

    pub fn session_death(&self) -> Option<&Death> {
        self.session_deaths().next_back()
    }

    /// One shared copy of a text.
    pub fn intern(&mut self, text: &str) -> Arc<str> {
        self.texts.get(text).cloned().unwrap_or_else(|| {
            let text = Arc::from(text);
            if self.has_room_for(size_of_val(&*text) + 4 * size_of::<usize>()) {
                self.texts.insert(Arc::clone(&text));
            }
            text
        })
    }

    /// One shared copy of a stack, innermost first.
    pub(super) fn intern_stack<'f>(&mut self, frames: impl Iterator<Item = &'f Frame>) -> Arc<[Box<str>]> {
        let stack = described(frames);
        self.stacks.get(&stack).cloned().unwrap_or_else(|| {
            if self.has_room_for(stack.iter().map(|frame| frame.len() + 4 * size_of::<usize>()).sum()) {
                self.stacks.insert(Arc::clone(&stack));
            }
            stack
        })
    }

    pub fn begin_session(&mut self, runner: &str, line: u64) {
        let (runner, process) = (runner.to_owned(), self.session.process.take());
        self.session = Session { runner, line, end_line: line, process, ..Session::default() };
        (self.reached, self.last_result_line) = (0, Some(line));
    }

    pub fn end_session(&mut self) {
        let mut session = mem::take(&mut self.session);
        self.session.process.clone_from(&session.process);
        for result in session.results.iter_mut().filter(|result| result.error.is_some()) {
            result.status_text = None;
        }
        session.results.shrink_to_fit();
        session.order.shrink_to_fit();
        // The last sessions are the ones that fail.
        self.sessions.truncate(SECTIONS - 1);
        self.sessions.push(session);
    }

    pub fn finish(self, facts: &mut Facts) {
        let reached = [
            self.result_budget.is_spent().then_some(Truncation::TooManyFailures),
            self.order_budget.is_spent().then_some(Truncation::TooManyNames),
            (self.sessions.len() == SECTIONS).then_some(Truncation::TooManySessions),
        ];
        facts.truncations.extend(reached.iter().flatten().map(Truncation::to_string));
        facts.platform.os = self.os.map(Into::into).or(facts.platform.os.take());
        facts.sessions = self.sessions;
        facts.deaths = self.deaths;
    }

    fn reach(&mut self, entry: Reached<'_>) {
        (self.reached, self.last_result_line) = (self.reached.saturating_add(1), Some(self.session.end_line));
        if !entry.test.is_empty() && self.order_budget.spend(entry.test.len() + entry.worker.len() + 3) {
            self.session.order.push(entry);
        }
    }
}

fn described<'f>(frames: impl Iterator<Item = &'f Frame>) -> Arc<[Box<str>]> {
    frames.take(FRAMES).map(|frame| frame.to_string().into()).collect()
}

impl From<&Death> for Error {
    fn from(death: &Death) -> Self {
        let is_harness =
            |frame: &&Frame| ["_pytest", "pluggy"].iter().any(|package| frame.file.contains(package));
        Self {
            line: death.line,
            text: Arc::clone(&death.text),
            kind: if death.category == Some(Category::Timeout) { Kind::Timeout } else { Kind::Crash },
            category: death.category,
            frames: described(death.frames.iter().take_while(|frame| !is_harness(frame))),
            ..Self::default()
        }
    }
}
