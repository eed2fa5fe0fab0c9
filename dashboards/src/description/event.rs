//! One event: where in its session it came, and what it said.

use firstfault_report::{Event, Kind, Phase};

use super::{Depth::Full, Describer, Fact, words};
use crate::phrase::{Phrase, code, dim, join, plain, strong};

/// `error, OOM`: what the runner said, and what happened where that adds something.
pub(crate) fn outcome(event: &Event) -> String {
    match event.kind {
        Kind::Failure | Kind::Xfail | Kind::Unknown | Kind::Crash => event.status.to_string(),
        kind => format!("{}, {}", event.status, words::kind(kind)),
    }
}

/// Everything about one event.
pub(crate) fn facts(event: &Event) -> Vec<Fact> {
    let mut describer = Describer::new(Full);
    describer.say(Full, event.status.as_str(), [located(event)]);
    describer.say(Full, "said", message(event));
    describer.say(Full, "stack", [frames(event, usize::MAX)]);
    describer.facts
}

/// The same for a line that is no event.
pub(crate) fn quote_facts(line: u64, text: &str) -> Vec<Fact> {
    let mut describer = Describer::new(Full);
    describer.say(Full, "text", [words::quote(Some(line), text)]);
    describer.facts
}

/// What an event said, and where.
pub(crate) fn message(event: &Event) -> Option<Phrase> {
    let message = event.message.as_ref()?;
    let borrowed = message.line.is_none().then(|| dim("from another job of the row: "));
    Some(borrowed.unwrap_or_default() + words::quote(message.line, &message.text))
}

/// `at 52% (teardown, line 412)`.
pub(super) fn position(event: &Event) -> Phrase {
    let line = format!("line {}", event.line);
    let details = [
        event.phase.filter(|&phase| phase != Phase::Call).map(|phase| phase.to_string()),
        match (&event.worker, &event.process) {
            (Some(worker), process) => Some(format!("worker {}", process.as_ref().unwrap_or(worker))),
            (None, process) => process.as_ref().map(ToString::to_string),
        },
        event.percent.map(|_| line.clone()),
        event.excused.then(|| "excused by quarantine".to_owned()),
        event.inferred.then(|| "inferred".to_owned()),
    ];
    let details = details.into_iter().flatten().collect::<Vec<_>>().join(", ");
    let place = event.percent.map_or_else(|| plain(line), |percent| strong(format!("{percent}%")));
    plain("at ") + place + (!details.is_empty()).then(|| plain(format!(" ({details})")))
}

pub(super) fn located(event: &Event) -> Phrase {
    position(event) + event.test.as_ref().map(|test| plain(" in ") + code(test))
}

/// Its message, unless that is the cause, which has been told.
pub(super) fn new_message(event: &Event, cause_line: Option<u64>) -> Option<Phrase> {
    let line = event.message.as_ref()?.line;
    message(event).filter(|_| line.is_none() || line != cause_line)
}

pub(super) fn stack(event: &Event, most: usize) -> Phrase {
    frames(event, most).after("stack: ").dimmed()
}

fn frames(event: &Event, most: usize) -> Phrase {
    join(event.frames.iter().take(most).map(code), " ← ")
}
