//! The sentences of `--explain`.

use super::note::noun;
use crate::{
    classify::{
        cause::{Pick, Reason},
        gate::Sign,
        outcome::Basis,
        rank::{Candidate, Factor, Source, Tie},
    },
    rules::Evidence,
};

pub(in crate::classify) fn explanation(reason: &Reason<'_>) -> String {
    match reason {
        Reason::Outcome(outcome, it) => format!("The outcome is \"{outcome}\": {}.", basis(*it)),
        Reason::FailedStep(step) => {
            format!("The step that failed begins on line {}: {}", step.line, step.command)
        }
        Reason::Test(line, it) => {
            format!("Line {line} is {}, which beats any line outside a test.", pick(*it))
        }
        Reason::Rule(rule) => format!("The rule `{rule}` matches it."),
        Reason::Won(it) => format!("Line {} wins. It {}.", it.line, scoring(it)),
        Reason::Lost(it) => format!("Line {} {}.", it.line, scoring(it)),
        Reason::Outage(line) => format!("Line {line} shows that the network kept it from being found."),
        Reason::CategoryOfLine(line) => format!("Its category is taken from line {line}."),
        Reason::CategoryOfCommand => "Its category is taken from the step's command.".into(),
        Reason::EarlierError(signal, effect) => {
            let rule = signal.rule.as_ref().map(|rule| format!(", which the rule `{rule}` matches,"));
            format!(
                "Line {}{} came first, and explains the {}.",
                signal.line,
                rule.unwrap_or_default(),
                noun(*effect)
            )
        }
        Reason::Stopped(words) => format!("It was stopped from outside: {words}"),
        Reason::Gate(it) => format!("It failed only because another job did: {}.", sign(*it)),
        Reason::HeaviestAnnotation => {
            "There is no log to read, so the cause is the heaviest annotation.".into()
        }
    }
}

/// A line's score, term by term.
fn scoring(it: &Candidate<'_>) -> String {
    let mut terms = vec![match it.signal().and_then(|signal| signal.rule.as_deref()) {
        Some(rule) => format!("{} by the rule `{rule}`", it.weight),
        None => format!("{} as {}", it.weight, source(it)),
    }];
    terms.extend(
        (it.distance <= -0.5).then(|| format!("{:+.0} for its distance from the step's end", it.distance)),
    );
    terms.extend(it.factors.iter().map(|&(own, points)| format!("{points:+.0} {}", factor(own))));
    let relation = match (it.origin, it.best_consequence.filter(|&(score, _)| score > it.score())) {
        (Some((line, own)), _) => format!("; it follows from line {line}, {}", tie(own)),
        (None, Some((score, line))) => format!("; it explains line {line}, which scores {score:.0}"),
        (None, None) => String::new(),
    };
    format!("scores {:.0}: {}{relation}", it.score(), terms.join(", "))
}

/// What a line is weighed as, if no rule knows it.
fn source(it: &Candidate<'_>) -> &'static str {
    match (it.source, it.evidence) {
        _ if it.is_own_kill() => "the script's own kill",
        (Source::Death, _) => "the report of a fatal signal",
        (Source::Exit, _) => "the exit code",
        (_, Evidence::Error) => "the end of a traceback",
        (_, Evidence::Unspecific) => "a line marked as an error",
        _ => "one of the step's last lines",
    }
}

fn factor(factor: Factor) -> &'static str {
    match factor {
        Factor::InGreenLog => "because a green log has it too",
        Factor::Survived => "as a warning, a retry or noise at shutdown",
        Factor::TestsPassedAfter => "because tests passed after it",
        Factor::Routine => "because the step went on after it many times",
        Factor::Summary => "as a closing summary",
        Factor::AfterSummary => "for following the summary",
        Factor::Terse => "for saying so little",
        Factor::Uncaught => "as an uncaught exception",
        Factor::SummaryAgrees => "because a later summary agrees",
    }
}

fn tie(tie: Tie) -> &'static str {
    match tie {
        Tie::EarlierProcess => "which another process printed first",
        Tie::FailedTest => "which is why the test failed",
        Tie::Announces => "which it announces",
        Tie::PassesOn => "which it only passes on",
        Tie::Death => "which is why the process ended",
        Tie::OnHeels => "which it comes on the heels of",
        Tie::SumsUp => "which it sums up",
    }
}

fn basis(basis: Basis) -> &'static str {
    match basis {
        Basis::GitHub => "GitHub says so",
        Basis::Service => "the CI service says so",
        Basis::Stopped => "it was stopped",
        Basis::FailedStep => "a step failed",
        Basis::FailedContainer => "its last step is a container that ends in an error",
        Basis::NoFailedStep => "no step failed it",
        Basis::NoSign => "the log ends with no sign of success or failure",
        Basis::FailedTest => "a test failed",
        Basis::LastError => "the log ends in an error",
        Basis::PassedTests => "its last tests passed, and no error follows",
    }
}

fn pick(pick: Pick) -> &'static str {
    match pick {
        Pick::Onset => "the onset of a cascade",
        Pick::First => "the step's first test failure",
        Pick::CommonFault => "the fault that most failures share",
    }
}

fn sign(sign: Sign) -> &'static str {
    match sign {
        Sign::ChecksResults => "its script looks at the results of other jobs",
        Sign::OnlyExits => "it does nothing but exit",
        Sign::BlamesOthers => "it says that other jobs failed",
    }
}
