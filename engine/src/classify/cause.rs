//! Picks the line to read first, and the job's category.

use firstfault_report::{Category, Cause, Event, Exit, Job, Kind, Message, Note, Outcome, Role, Status};

use super::{
    Context,
    ending::{Ending, Span},
    exit, gate,
    observe::{self, Observed},
    prelude,
    rank::{self, Candidate, Source},
};
use crate::{
    Scope,
    log::{Facts, Purpose, Signal, Stop, exit_code_in},
    rules::weight,
};

/// How many of the lines that lost are shown by `--explain`.
const RUNNERS_UP: usize = 3;
/// A line that scores within this of the winner can lend it a category.
const CLOSE: f32 = 15.0;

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

/// Fills in the job's category, cause and exit, and adds an event if the cause is a fault outside any test.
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
    Cause { line: None, text: text.trim().lines().next().unwrap_or_default().to_owned(), test: None }
}

fn finding(cause: Cause, category: Category) -> Finding {
    Finding { cause: Some(cause), category: Some(category), ..Finding::default() }
}

fn at_line(line: u64, text: &str) -> Cause {
    Cause { line: Some(line), text: text.to_owned(), test: None }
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
                let found = self.by_tests().or_else(|| Some(self.by_stop(stop?)));
                let found = found.or_else(|| self.as_gate()).or_else(|| self.by_lines());
                let unknown = Finding { category: Some(Category::Unknown), ..Finding::default() };
                found.or_else(|| self.by_annotations()).unwrap_or(unknown)
            }
        }
    }

    fn note_allowed_failure(&mut self) {
        if let Some((code, quote)) = self.facts.steps.iter().find_map(|step| step.exit.as_ref()) {
            let text = format!("A step exited with code {code}, and the job went on as if that is allowed.");
            self.notes.push(Note { text, line: Some(quote.line) });
        }
    }

    fn by_tests(&mut self) -> Option<Finding> {
        let (index, reason) = self.first_real_failure()?;
        let failure = &self.observed[index];
        let (quote, test) = (failure.quote(), failure.test().map(String::from));
        let (category, inferred) = category_of(failure, self.observed);
        let rule = failure.error.and_then(|error| error.rule.clone());
        let span = self.ending.step.as_ref().filter(|_| failure.event.role != Role::Onset);
        let earlier = span.and_then(|span| prelude::of_failure(failure, span));
        self.say(|| format!("Line {} is {reason}, which beats any line outside a test.", quote.line));
        rule.into_iter().for_each(|rule| self.say(|| format!("The rule `{rule}` matches it.")));
        let Some(signal) = earlier else {
            return Some(Finding {
                inferred,
                ..finding(Cause { test, ..at_line(quote.line, &quote.text) }, category)
            });
        };
        let effect = &self.observed[index].event;
        let event = Event {
            test: effect.test.clone(),
            session: effect.session,
            worker: effect.worker.clone(),
            percent: effect.percent,
            ..Event::default()
        };
        Some(self.by_prelude(signal, category, event, index))
    }

    /// A cascade's onset, even after an unrelated failure; and a background error only if nothing else failed.
    fn first_real_failure(&self) -> Option<(usize, &'static str)> {
        let in_step = || self.observed.iter().enumerate().filter(|(_, it)| self.ending.covers(it.event.line));
        if let Some((index, _)) = in_step().find(|(_, it)| it.event.role == Role::Onset) {
            return Some((index, "the onset of a cascade"));
        }
        // A test that failed earlier does not explain why the job was stopped. The one that hung does.
        let counts = |it: &Observed<'_>| self.ending.stop.is_none() || it.event.kind == Kind::Timeout;
        let failures = || in_step().filter(|(_, it)| it.event.status.is_failure() && counts(it));
        let lasting = || failures().filter(|(_, it)| !it.result.is_some_and(|result| result.passed_later));
        let has_rival = |it: &Observed<'_>| {
            self.ranked.first().is_some_and(|best| {
                best.line > it.quote().line && best.score() >= f32::from(weight::SUMMARY.end)
            })
        };
        let first = (lasting().find(|(_, it)| it.event.role != Role::Background))
            .or_else(|| lasting().next())
            .or_else(|| failures().find(|(_, it)| !has_rival(it)));
        first.map(|(index, _)| (index, "the step's first test failure"))
    }

    /// Blames an error that came before a hang or a death, whose own category is `effect`.
    fn by_prelude(&mut self, signal: &'a Signal, effect: Category, event: Event, index: usize) -> Finding {
        let what =
            if matches!(effect, Category::Timeout | Category::TestFailure) { "timeout" } else { "death" };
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
        if what == "timeout" || signal.kind != Kind::Crash {
            self.observed.insert(index, fault(&signal.into(), event));
        }
        let own = signal.category.filter(|&own| own != Category::TestFailure);
        finding(Cause { test, ..at_line(signal.line, &signal.text) }, own.unwrap_or(effect))
    }

    fn by_stop(&mut self, (stop, cause): (Stop, Cause)) -> Finding {
        let span = self.ending.step.as_ref();
        let (category, earlier) = match stop {
            Stop::Timeout => (Category::Timeout, span.and_then(prelude::of_timeout)),
            Stop::RunnerLost => (Category::RunnerLost, span.and_then(prelude::of_lost_runner)),
            _ => (Category::Other, None),
        };
        self.say(|| format!("The CI service gives the reason: {}", cause.text));
        let index = self.observed.len();
        if let Some(span) = span.filter(|_| stop == Stop::Timeout) {
            let message = Some(Message { line: cause.line, text: cause.text.as_str().into() });
            let line = cause.line.unwrap_or(span.step.end_line);
            self.observed.push(
                Event { kind: Kind::Timeout, status: Status::Died, line, message, ..Event::default() }.into(),
            );
        }
        match earlier {
            Some(signal) => self.by_prelude(signal, category, Event::default(), index),
            None => finding(cause, category),
        }
    }

    fn as_gate(&mut self) -> Option<Finding> {
        let name = self.context.name.or(self.facts.job_name.as_deref()).unwrap_or_default();
        let sign = gate::sign(name, self.ending.step.as_ref(), &self.ranked, self.facts)?;
        self.say(|| format!("It failed only because another job did: {sign}."));
        let cause = self.ranked.first().map(|best| at_line(best.line, best.text));
        Some(Finding { cause, category: Some(Category::Other), inferred: false, consequence: true })
    }

    fn by_lines(&mut self) -> Option<Finding> {
        let best = self.ranked.first()?.clone();
        self.say(|| format!("Line {} wins. It {best}.", best.line));
        if self.context.explain {
            let mut seen = vec![best.line];
            let others = self.ranked.iter().filter(|it| {
                !seen.contains(&it.line) && {
                    seen.push(it.line);
                    true
                }
            });
            self.explanation.extend(others.take(RUNNERS_UP).map(|it| format!("Line {} {it}.", it.line)));
        }
        let (category, inferred) = self.category_of_line(&best);
        let is_fault = !matches!(best.kind, Kind::Failure | Kind::Unknown);
        if is_fault && !matches!(best.source, Source::Death) {
            observe::insert_in_order(self.observed, fault(&best, Event::default()), self.facts);
        }
        let deaths =
            self.facts.deaths.iter().filter(|it| it.line >= best.line && self.ending.covers(it.line));
        deaths.for_each(|death| observe::add_death(self.observed, death, self.facts));
        let died =
            self.observed.iter().find(|it| it.event.status == Status::Died && it.event.line >= best.line);
        let test = died.and_then(Observed::test).map(Into::into);
        Some(Finding { inferred, ..finding(Cause { test, ..at_line(best.line, best.text) }, category) })
    }

    /// A line's own category, or else the one that the lines around it or the step's command suggest.
    fn category_of_line(&mut self, best: &Candidate<'_>) -> (Category, bool) {
        if let Some(category) = best.category {
            // Nothing but the kernel's log says why it sent SIGKILL.
            let is_guess = category == Category::HostOom && best.kind == Kind::Crash
                || matches!(best.source, Source::Exit) && best.weight < weight::FATAL_EXIT;
            return (category, is_guess);
        }
        let purpose = self.ending.step.as_ref().map(|span| span.step.purpose);
        let by_command = match purpose.filter(|_| best.weight > weight::EXIT) {
            Some(Purpose::Install) => Some(Category::Dependency),
            Some(Purpose::Build) => Some(Category::Build),
            Some(Purpose::Lint) => Some(Category::Lint),
            Some(Purpose::Test) => Some(Category::TestFailure),
            _ => None,
        };
        let with_category =
            || self.ranked.iter().filter(|it| !it.is_aside()).filter_map(|it| Some((it, it.category?)));
        let summary = with_category()
            .filter(|(it, _)| it.is_summary() && it.line >= best.line)
            .min_by_key(|(it, _)| it.line);
        let close =
            with_category().find(|(it, _)| it.score() + CLOSE >= best.score() && it.kind == Kind::Failure);
        // A linter that is built on a compiler closes with the compiler's summary.
        let lender = summary.or(close).filter(|_| by_command != Some(Category::Lint));
        match (lender.map(|(it, category)| (it.line, category)), by_command) {
            (Some((line, category)), _) => {
                self.say(|| format!("Its category is taken from line {line}."));
                (category, false)
            }
            (None, Some(category)) => {
                self.say(|| "Its category is taken from the step's command.".to_owned());
                (category, true)
            }
            (None, None) if best.weight > weight::LAST_WORDS => (Category::Other, false),
            (None, None) => (Category::Unknown, false),
        }
    }

    /// For a job with no log. Errors are annotations too.
    fn by_annotations(&mut self) -> Option<Finding> {
        let weigh = |text: &'_ String| {
            let rule = self.context.rules.and_then(|rules| rules.find(text, Scope::Output));
            match (exit_code_in(text).map(|code| exit::category(code, self.facts)), rule) {
                (Some(Some(category)), _) => (weight::FATAL_EXIT, category, category == Category::HostOom),
                (Some(None), _) => (weight::EXIT, Category::Unknown, false),
                (None, Some(rule)) if rule.category != Category::Unknown => {
                    (rule.weight, rule.category, false)
                }
                (None, _) => (weight::LAST_WORDS, Category::Unknown, false),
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
        message: Some(Message { line: Some(line.line), text: line.text.into() }),
        inferred: line.kind == Kind::Crash && line.category == Some(Category::HostOom),
        ..event
    };
    Observed {
        error: line.signal().and_then(|signal| signal.oom.as_deref()),
        category: line.category,
        ..event.into()
    }
}

/// The category that an event gives the job, and whether that is inferred.
fn category_of(it: &Observed<'_>, observed: &[Observed<'_>]) -> (Category, bool) {
    let death = observed
        .iter()
        .find(|other| other.event.status == Status::Died && other.event.session == it.event.session);
    let category = match it.event.kind {
        Kind::Oom => Category::GpuOom,
        Kind::GpuFault => Category::GpuFault,
        // The death is all that the log shows of a failure whose text it took.
        Kind::Unknown if let Some(death) = death => {
            return (death.category.unwrap_or(Category::Crash), death.event.inferred);
        }
        Kind::Crash => it.category.unwrap_or(Category::Crash),
        Kind::Timeout => Category::Timeout,
        _ => it.category.unwrap_or(Category::TestFailure),
    };
    (category, it.event.inferred)
}
