//! Picks the line to read first, and the job's category.

mod by_lines;
mod by_stop;
mod by_tests;
mod reason;
mod search;

use firstfault_report::{Category, Cause, Exit, Job, Outcome};

pub(super) use self::reason::{Pick, Reason};
use self::search::{Choice, Search, choice};
use super::{
    chain,
    context::Context,
    events::Observed,
    exit_code, gate,
    outcome::{JobEnd, from_annotation},
    rank::{self, Candidate},
    remarks::Remark,
};
use crate::{
    log::{Facts, Stop, exit_code_in},
    rules::{Evidence, Scope},
};

/// Fills in the job's category, cause, chain and exit, and adds an event if the cause is a fault outside any test.
pub(super) fn choose<'a>(
    job: &mut Job,
    observed: &mut Vec<Observed<'a>>,
    job_end: &JobEnd<'a>,
    facts: &'a Facts,
    context: &Context<'_>,
) -> (Vec<Reason<'a>>, Vec<Remark<'a>>) {
    let span =
        job_end.step.as_ref().filter(|_| matches!(job_end.outcome, Outcome::Failed | Outcome::Cancelled));
    let ranked = span.map(|span| rank::rank(span, facts, context.baseline)).unwrap_or_default();
    let mut search =
        Search { facts, context, job_end, ranked, observed, remarks: Vec::new(), reasons: Vec::new() };
    search.explain(|| Reason::Outcome(job_end.outcome, job_end.basis));
    if let Some(span) = span.filter(|_| facts.steps.len() > 1) {
        search.explain(|| Reason::FailedStep(span.step));
    }
    let Choice { cause, category, inferred, consequence } = search.find();
    if let Some((cause, category)) = cause.as_ref().zip(category) {
        job.chain = chain::chain(cause, category, &search.ranked, search.observed);
        job.machine_fault = search.blames_machine(cause);
    }
    (job.cause, job.category, job.inferred, job.consequence) = (cause, category, inferred, consequence);
    job.exit = span.and_then(|span| span.step.exit.as_ref()).map(|(code, quote)| Exit {
        code: *code,
        meaning: exit_code::decode(*code, facts).map(|(meaning, _)| meaning.to_owned()),
        line: quote.line,
    });
    (search.reasons, search.remarks)
}

impl Search<'_, '_> {
    fn find(&mut self) -> Choice {
        match (self.job_end.outcome, self.job_end.stop.clone()) {
            (Outcome::Unknown, _) => Choice::default(),
            (Outcome::Passed, _) => {
                self.note_allowed_failure();
                Choice::default()
            }
            (Outcome::Cancelled, stop) => Choice {
                consequence: matches!(stop, Some((Stop::FailFast, _))),
                cause: stop.map(|(_, cause)| cause),
                category: Some(Category::Cancelled),
                inferred: false,
            },
            (Outcome::Failed, stop) => {
                let stop = stop.or_else(|| self.hang_cut_short());
                let found = self.by_tests().or_else(|| Some(self.by_stop(stop?)));
                let found = found.or_else(|| self.as_gate()).or_else(|| self.by_lines());
                let unknown = Choice { category: Some(Category::Unknown), ..Choice::default() };
                found.or_else(|| self.by_annotations()).unwrap_or(unknown)
            }
        }
    }

    fn blames_machine(&mut self, cause: &Cause) -> bool {
        let signals = self.ranked.iter().filter_map(Candidate::signal).map(|it| (it.line, it.machine));
        let errors = self.observed.iter().filter_map(|it| it.error).map(|it| (it.line, it.machine));
        let blames = signals.chain(errors).any(|(line, machine)| machine && Some(line) == cause.line);
        self.remarks.extend(blames.then_some(Remark::MachineFault(cause.line)));
        blames
    }

    fn note_allowed_failure(&mut self) {
        if let Some((code, quote)) = self.facts.steps.iter().find_map(|step| step.exit.as_ref()) {
            self.remarks.push(Remark::AllowedFailure { line: quote.line, code: *code });
        }
    }

    fn as_gate(&mut self) -> Option<Choice> {
        let name = self.context.name.or(self.facts.job_name.as_deref()).unwrap_or_default();
        let sign = gate::sign(name, self.job_end.step.as_ref(), &self.ranked, self.facts)?;
        self.explain(|| Reason::Gate(sign));
        let cause = self.ranked.first().map(Cause::from);
        Some(Choice { cause, category: Some(Category::Other), inferred: false, consequence: true })
    }

    /// For a job with no log. Errors are annotations too.
    fn by_annotations(&mut self) -> Option<Choice> {
        let weigh = |text: &'_ String| {
            let rule = self.context.rules.and_then(|rules| rules.find(text, Scope::Output));
            match (exit_code_in(text).map(|code| exit_code::category(code, self.facts)), rule) {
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
        self.explain(|| Reason::HeaviestAnnotation);
        Some(Choice { inferred, ..choice(from_annotation(text), category) })
    }
}
