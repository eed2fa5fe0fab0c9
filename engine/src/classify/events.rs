//! Makes an event of each result and each death, and restores the texts that the log lost.

use std::sync::Arc;

use firstfault_report::{Category, Cause, Event, Kind, Message, Outcome, Quote, Role, Status};

use super::{
    baseline::{Baseline, Recalled},
    context::Context,
    exit_code,
    outcome::JobEnd,
    test_name::is_same_test,
};
use crate::log::{Death, Error, Facts, Session, Step, Stop, TestResult, stack};

/// An event, with the facts behind it.
pub(super) struct Observed<'a> {
    pub event: Event,
    /// `None` for a fault outside a test.
    pub result: Option<&'a TestResult>,
    /// Its error, if this log has it.
    pub error: Option<&'a Error>,
    /// The category that it would give the job.
    pub category: Option<Category>,
    pub cascade: Option<Membership<'a>>,
    /// Whether it is an error outside a test, of which the next event is only the effect.
    pub explains_next: bool,
}

/// The cascade that an event is part of.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Membership<'a> {
    /// The onset's session, line and position, which tell cascades apart.
    pub onset: (Option<u32>, u64, u32),
    /// The state that lasted, unless a death took the errors.
    pub poison: Option<&'a str>,
}

impl From<&Observed<'_>> for Cause {
    fn from(it: &Observed<'_>) -> Self {
        let (Quote { line, text }, process) = (it.quote(), it.event.process.as_deref().map(Into::into));
        Self { line: Some(line), text, test: it.test().map(Into::into), process }
    }
}

impl From<Event> for Observed<'_> {
    fn from(event: Event) -> Self {
        Self { event, result: None, error: None, category: None, cascade: None, explains_next: false }
    }
}

impl Observed<'_> {
    /// The victims of its cascade.
    pub fn victims<'o>(&'o self, all: &'o [Self]) -> impl Iterator<Item = &'o Self> {
        all.iter().filter(|it| it.event.role == Role::Victim && it.cascade == self.cascade)
    }

    pub fn test(&self) -> Option<&str> {
        self.event.test.as_deref()
    }

    pub fn is_of(&self, test: &str) -> bool {
        self.test().is_some_and(|own| is_same_test(own, test))
    }

    /// The error's own text, or the status line if that was lost.
    pub fn quote(&self) -> Quote {
        let status_line = || {
            let text = self.result.and_then(|result| result.status_text.as_deref()).or(self.test());
            Quote { line: self.event.line, text: text.unwrap_or_default().to_owned() }
        };
        self.event.message.as_ref().and_then(Message::quote).unwrap_or_else(status_line)
    }

    fn recall(&mut self, recalled: &Recalled) {
        self.event.message = Some(Message { line: None, text: Arc::clone(&recalled.text) });
        self.event.kind = kind_of(self.event.status, Some(recalled.kind));
        self.event.inferred = true;
    }
}

/// The job's events, in execution order, with no roles yet.
pub(super) fn observe<'a>(
    facts: &'a Facts,
    context: &Context<'_>,
    job_end: &JobEnd<'_>,
) -> Vec<Observed<'a>> {
    let mut observed = Vec::with_capacity(facts.sessions.iter().map(|session| session.results.len()).sum());
    for (index, session) in (0..).zip(&facts.sessions) {
        let first = observed.len();
        observed.extend(session.results.iter().map(|result| from_result(result, session, index)));
        attach_instrument_errors(&mut observed[first..], session, facts);
        let stopped = observed[first..]
            .last_mut()
            .filter(|last| last.event.status == Status::Died && !session.finished);
        if stopped.is_some_and(|last| {
            job_end.outcome == Outcome::Passed || !explain_stop(last, session, job_end, facts)
        }) {
            observed.pop();
        }
    }
    if let Some(baseline) = context.baseline {
        observed.iter_mut().for_each(|it| restore(it, baseline));
    }
    // With no failing test, `cause` weighs the deaths against the step's other lines.
    if observed.iter().any(|it| it.event.status.is_failure() && job_end.covers(it.event.line)) {
        let is_unclaimed = |death: &&Death| {
            let mut sessions = facts.sessions.iter();
            !death.announced
                && job_end.covers(death.line)
                && !sessions.any(|it| (it.line..=it.end_line).contains(&death.line))
        };
        facts.deaths.iter().filter(is_unclaimed).for_each(|death| add_death(&mut observed, death, facts));
    }
    observed
}

/// The step that a line is in.
fn step_at(facts: &Facts, line: u64) -> Option<&Step> {
    facts.steps[..facts.steps.partition_point(|step| step.line <= line)].last()
}

fn from_result<'a>(result: &'a TestResult, session: &Session, index: u32) -> Observed<'a> {
    let all = session.planned.or_else(|| session.finished.then(|| session.reached())).map(u64::from);
    let percent = all.and_then(|all| ((u64::from(result.position) + 1) * 100).checked_div(all));
    let event = Event {
        kind: kind_of(result.status, None),
        status: result.status,
        excused: result.excused,
        test: result.test.clone(),
        phase: result.phase,
        line: result.line,
        session: Some(index),
        percent: result.percent.or(percent.map(|percent| percent.min(100) as u8)),
        worker: result.worker.clone(),
        process: match (&session.process, &result.worker) {
            (Some(process), Some(worker)) => Some(format!("{process} {worker}").into()),
            (process, worker) => process.clone().or_else(|| worker.clone()),
        },
        ..Event::default()
    };
    let mut observed = Observed { result: Some(result), ..event.into() };
    if let Some(error) = &result.error {
        attach(&mut observed, error);
    }
    observed
}

fn attach<'a>(observed: &mut Observed<'a>, error: &'a Error) {
    describe(&mut observed.event, error);
    (observed.error, observed.category) = (Some(error), error.category);
}

fn describe(event: &mut Event, error: &Error) {
    event.kind = if event.excused { error.kind } else { kind_of(event.status, Some(error.kind)) };
    event.message = Some(Message { line: Some(error.line), text: Arc::clone(&error.text) });
    event.frames = Arc::clone(&error.frames);
    // Nothing but the kernel's log says why it sent SIGKILL.
    event.inferred = error.kind == Kind::Crash && error.category == Some(Category::HostOom);
}

fn kind_of(status: Status, error: Option<Kind>) -> Kind {
    match (status, error) {
        (Status::Xfailed, Some(Kind::Oom)) => Kind::Oom,
        (Status::Xfailed | Status::Xpassed, _) => Kind::Xfail,
        (_, kind) => kind.unwrap_or(Kind::Unknown),
    }
}

/// The banner and the plugin print an error as it happens, so theirs outlive a crash.
fn attach_instrument_errors<'a>(observed: &mut [Observed<'a>], session: &Session, facts: &'a Facts) {
    let during =
        facts.readings.iter().filter(|reading| (session.line..=session.end_line).contains(&reading.line));
    for reading in during {
        let (Some((test, _)), Some(error)) = (&reading.test, &reading.error) else { continue };
        let is_its = |it: &&mut Observed<'_>| {
            let same_phase = reading.phase.zip(it.event.phase).is_none_or(|(a, b)| a == b);
            it.event.status != Status::Died
                && same_phase
                && it.test().is_none_or(|name| is_same_test(name, test))
                && it.event.line >= reading.line
        };
        let Some(it) = observed.iter_mut().find(is_its) else { continue };
        it.event.test.get_or_insert_with(|| Arc::clone(test));
        it.event.phase = it.event.phase.or(reading.phase);
        if it.error.is_none_or(|own| own.cut || it.event.kind == Kind::Xfail) {
            attach(it, error);
        }
    }
}

/// Works out what stopped a session that left no dump. False if nothing did, and the log merely ends.
fn explain_stop(last: &mut Observed<'_>, session: &Session, job_end: &JobEnd<'_>, facts: &Facts) -> bool {
    if last.error.is_some() {
        return true;
    }
    let step = step_at(facts, session.end_line);
    let in_step = |line: u64| step_at(facts, line).map(|step| step.line) == step.map(|step| step.line);
    let timeout = match job_end.stop.as_ref().filter(|_| job_end.covers(session.end_line)) {
        Some((Stop::Timeout, cause)) => Some(Message { line: cause.line, text: cause.text.as_str().into() }),
        // Whichever test was running is not to blame for a cancellation or a lost runner.
        Some(_) => return false,
        None => (facts.signals.iter())
            .find(|it| it.line >= last.event.line && it.kind == Kind::Timeout && in_step(it.line))
            .map(|signal| Message { line: Some(signal.line), text: signal.text.as_ref().into() }),
    };
    let exit = step.and_then(|step| step.exit.as_ref());
    let (category, message) = match (timeout, exit) {
        (Some(message), _) => (Category::Timeout, Some(message)),
        (None, Some((code, quote))) => match exit_code::category(*code, facts) {
            // Where the log names no test, the exit code's line is all that there is to quote.
            Some(category) => (
                category,
                last.test()
                    .is_none()
                    .then(|| Message { line: Some(quote.line), text: quote.text.as_str().into() }),
            ),
            None if last.test().is_some() => (Category::Crash, None),
            None => return false,
        },
        (None, None) => return false,
    };
    last.event.kind = if category == Category::Timeout { Kind::Timeout } else { Kind::Crash };
    last.event.inferred = category != Category::Timeout;
    (last.category, last.event.message) = (Some(category), message);
    true
}

/// Takes from other jobs of the row what `-v` cut short or a crash erased.
fn restore(it: &mut Observed<'_>, baseline: &Baseline) {
    let Some(test) = it.event.test.clone() else { return };
    let recalled = match (it.event.status, it.error) {
        (Status::Xfailed, None) => baseline.reason(&test, ""),
        (Status::Xfailed, Some(error)) if error.cut => {
            baseline.reason(&test, error.text.trim_end_matches("..."))
        }
        (Status::Failed | Status::Error, None) => {
            let hidden = baseline
                .reason(&test, "")
                .filter(|reason| reason.kind == Kind::Oom && baseline.usually_xfails(&test));
            baseline.error(&test).or(hidden)
        }
        _ => None,
    };
    if let Some(recalled) = recalled {
        it.recall(recalled);
    }
}

/// Adds the event for a death that no session accounts for.
pub(super) fn add_death(observed: &mut Vec<Observed<'_>>, death: &Death, facts: &Facts) {
    let test = stack::test_on(&death.frames, None).map(Into::into);
    let mut event = Event {
        status: Status::Died,
        test,
        line: death.line,
        process: death.process.clone(),
        ..Event::default()
    };
    describe(&mut event, &Error::from(death));
    insert_in_order(observed, Observed { category: death.category, ..event.into() }, facts);
}

/// Puts a fault outside any test where it belongs among the events.
pub(super) fn insert_in_order<'a>(observed: &mut Vec<Observed<'a>>, fault: Observed<'a>, facts: &Facts) {
    let start =
        |it: &Observed<'_>| it.event.session.map_or(it.event.line, |at| facts.sessions[at as usize].line);
    observed.insert(observed.partition_point(|it| start(it) <= fault.event.line), fault);
}
