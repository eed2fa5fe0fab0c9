//! Picks the line to read first, and the job's category.

mod by_lines;
mod by_tests;

use firstfault_report::{Category, Cause, Event, Exit, Job, Kind, Message, Note, Outcome, Status};

use super::{
    Context, chain, earlier_error,
    ending::{Ending, Span},
    exit, gate,
    observe::Observed,
    rank::{self, Candidate},
};
use crate::{
    Evidence, Scope,
    log::{Facts, Signal, Stop, exit_code_in},
};

/// A job's cause, and what follows from it.
#[derive(Default)]
struct Finding {
    cause: Option<Cause>,
    category: Option<Category>,
    inferred: bool,
    consequence: bool,
}

/// Works out one job's cause.
struct Inquiry<'i, 'a> {
    facts: &'a Facts,
    context: &'i Context<'i>,
    ending: &'i Ending<'a>,
    ranked: Vec<Candidate<'a>>,
    observed: &'i mut Vec<Observed<'a>>,
    notes: Vec<Note>,
    explanation: Vec<String>,
}

/// Fills in the job's category, cause, chain and exit, and adds an event if the cause is a fault outside any test.
pub(super) fn choose<'a>(
    job: &mut Job,
    observed: &mut Vec<Observed<'a>>,
    ending: &Ending<'a>,
    facts: &'a Facts,
    context: &Context<'_>,
) {
    let span =
        ending.step.as_ref().filter(|_| matches!(ending.outcome, Outcome::Failed | Outcome::Cancelled));
    let ranked = span.map(|span| rank::rank(span, facts, context.baseline)).unwrap_or_default();
    let mut inquiry =
        Inquiry { facts, context, ending, ranked, observed, notes: Vec::new(), explanation: Vec::new() };
    inquiry.say(|| format!("The outcome is \"{}\": {}.", ending.outcome, ending.basis));
    if let Some(Span { step, .. }) = span.filter(|_| facts.steps.len() > 1) {
        inquiry.say(|| format!("The step that failed begins on line {}: {}", step.line, step.command));
    }
    let Finding { cause, category, inferred, consequence } = inquiry.find();
    if let Some((cause, category)) = cause.as_ref().zip(category) {
        job.chain = chain::chain(cause, category, &inquiry.ranked, inquiry.observed);
        job.machine_fault = inquiry.blames_machine(cause);
    }
    (job.cause, job.category, job.inferred, job.consequence) = (cause, category, inferred, consequence);
    job.exit = span.and_then(|span| span.step.exit.as_ref()).map(|(code, quote)| Exit {
        code: *code,
        meaning: exit::decode(*code, facts).map(|(meaning, _)| meaning.to_owned()),
        line: quote.line,
    });
    (job.notes, job.explanation) = (inquiry.notes, inquiry.explanation);
}

/// The first line of an annotation, as a cause.
pub(super) fn from_annotation(text: &str) -> Cause {
    Cause { line: None, text: text.trim().lines().next().unwrap_or_default().to_owned(), ..Cause::default() }
}

fn finding(cause: Cause, category: Category) -> Finding {
    Finding { cause: Some(cause), category: Some(category), ..Finding::default() }
}

fn at_line(line: u64, text: &str) -> Cause {
    Cause { line: Some(line), text: text.to_owned(), ..Cause::default() }
}

impl<'a> Inquiry<'_, 'a> {
    fn say(&mut self, sentence: impl FnOnce() -> String) {
        self.explanation.extend(self.context.explain.then(sentence));
    }

    fn find(&mut self) -> Finding {
        match (self.ending.outcome, self.ending.stop.clone()) {
            (Outcome::Unknown, _) => Finding::default(),
            (Outcome::Passed, _) => {
                self.note_allowed_failure();
                Finding::default()
            }
            (Outcome::Cancelled, stop) => Finding {
                consequence: matches!(stop, Some((Stop::FailFast, _))),
                cause: stop.map(|(_, cause)| cause),
                category: Some(Category::Cancelled),
                inferred: false,
            },
            (Outcome::Failed, stop) => {
                let stop = stop.or_else(|| self.hang_cut_short());
                let found = self.by_tests().or_else(|| Some(self.by_stop(stop?)));
                let found = found.or_else(|| self.as_gate()).or_else(|| self.by_lines());
                let unknown = Finding { category: Some(Category::Unknown), ..Finding::default() };
                found.or_else(|| self.by_annotations()).unwrap_or(unknown)
            }
        }
    }

    fn blames_machine(&mut self, cause: &Cause) -> bool {
        let signals = self.ranked.iter().filter_map(Candidate::signal).map(|it| (it.line, it.machine));
        let errors = self.observed.iter().filter_map(|it| it.error).map(|it| (it.line, it.machine));
        let blames = signals.chain(errors).any(|(line, machine)| machine && Some(line) == cause.line);
        let text =
            "This is the machine's fault, and not the code's. Check the runner, its GPU and its driver.";
        self.notes.extend(blames.then(|| Note { text: text.to_owned(), line: cause.line }));
        blames
    }

    fn note_allowed_failure(&mut self) {
        if let Some((code, quote)) = self.facts.steps.iter().find_map(|step| step.exit.as_ref()) {
            let text = format!("A step exited with code {code}, and the job went on as if that is allowed.");
            self.notes.push(Note { text, line: Some(quote.line) });
        }
    }

    /// Blames an error that came before a hang, a death or a test's failure, whose own category is `effect`.
    fn by_earlier_error(
        &mut self,
        signal: &'a Signal,
        effect: Category,
        event: Event,
        index: usize,
    ) -> Finding {
        let what = match effect {
            Category::Timeout => "timeout",
            Category::Crash | Category::HostOom | Category::RunnerLost => "death",
            _ => "failure",
        };
        let text = format!("This error came first, and the {what} is taken to be its effect.");
        self.say(|| {
            format!(
                "Line {}{} came first, and explains the {what}.",
                signal.line,
                signal
                    .rule
                    .as_ref()
                    .map(|rule| format!(", which the rule `{rule}` matches,"))
                    .unwrap_or_default()
            )
        });
        self.notes.push(Note { text, line: Some(signal.line) });
        let test = event.test.as_deref().map(Into::into);
        let line = Candidate::from(signal);
        if what != "death" || signal.kind != Kind::Crash {
            self.observed.insert(index, Observed { explains_next: true, ..fault(&line, event) });
        }
        let own = signal.category.filter(|&own| own != Category::TestFailure);
        finding(Cause { test, ..(&line).into() }, own.unwrap_or(effect))
    }

    /// The `timeout` command's exit code, where an error shows why there was a hang.
    fn hang_cut_short(&self) -> Option<(Stop, Cause)> {
        let span = self.ending.step.as_ref().filter(|span| earlier_error::of_timeout(span).is_some())?;
        let (code, quote) = span.step.exit.as_ref()?;
        (exit::category(*code, self.facts) == Some(Category::Timeout))
            .then(|| (Stop::Timeout, at_line(quote.line, &quote.text)))
    }

    fn by_stop(&mut self, (stop, cause): (Stop, Cause)) -> Finding {
        let span = self.ending.step.as_ref();
        let (category, earlier) = match stop {
            Stop::Timeout => (Category::Timeout, span.and_then(earlier_error::of_timeout)),
            Stop::RunnerLost => (Category::RunnerLost, span.and_then(earlier_error::of_lost_runner)),
            _ => (Category::Other, None),
        };
        self.say(|| format!("It was stopped from outside: {}", cause.text));
        let index = self.observed.len();
        if let Some(span) = span.filter(|_| stop == Stop::Timeout) {
            let message = Some(Message { line: cause.line, text: cause.text.as_str().into() });
            let line = cause.line.unwrap_or(span.step.end_line);
            self.observed.push(
                Event { kind: Kind::Timeout, status: Status::Died, line, message, ..Event::default() }.into(),
            );
        }
        match earlier {
            Some(signal) => self.by_earlier_error(signal, category, Event::default(), index),
            None => finding(cause, category),
        }
    }

    fn as_gate(&mut self) -> Option<Finding> {
        let name = self.context.name.or(self.facts.job_name.as_deref()).unwrap_or_default();
        let sign = gate::sign(name, self.ending.step.as_ref(), &self.ranked, self.facts)?;
        self.say(|| format!("It failed only because another job did: {sign}."));
        let cause = self.ranked.first().map(Cause::from);
        Some(Finding { cause, category: Some(Category::Other), inferred: false, consequence: true })
    }

    /// For a job with no log. Errors are annotations too.
    fn by_annotations(&mut self) -> Option<Finding> {
        let weigh = |text: &'_ String| {
            let rule = self.context.rules.and_then(|rules| rules.find(text, Scope::Output));
            match (exit_code_in(text).map(|code| exit::category(code, self.facts)), rule) {
                (Some(category), _) => {
                    let is_guess = category == Some(Category::HostOom);
                    (Candidate::exit_weight(category), category.unwrap_or(Category::Unknown), is_guess)
                }
                (None, Some(rule)) if rule.category != Category::Unknown => {
                    (rule.weight, rule.category, false)
                }
                (None, _) => (Evidence::LastWords.weight(), Category::Unknown, false),
            }
        };
        let weighed = self.context.annotations.iter().rev().map(|text| (weigh(text), text));
        let ((_, category, inferred), text) = weighed.max_by_key(|((weight, ..), _)| *weight)?;
        self.say(|| "There is no log to read, so the cause is the heaviest annotation.".to_owned());
        Some(Finding { inferred, ..finding(from_annotation(text), category) })
    }
}

/// The event for a line outside any test result, with whatever `event` already says of it.
fn fault<'a>(line: &Candidate<'a>, event: Event) -> Observed<'a> {
    let event = Event {
        kind: if line.kind == Kind::Unknown { Kind::Failure } else { line.kind },
        status: if line.kind == Kind::Crash { Status::Died } else { Status::Error },
        line: line.line,
        process: line.process.map(Into::into).or(event.process),
        message: Some(Message { line: Some(line.line), text: line.text.into() }),
        inferred: line.is_kill(),
        ..event
    };
    Observed {
        error: line.signal().and_then(|signal| signal.oom.as_deref()),
        category: line.category,
        ..event.into()
    }
}
