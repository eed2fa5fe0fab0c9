//! All that went wrong in a job outside its tests. Its cause is only the first of that.

use firstfault_report::Quote;

use super::{
    baseline::Baseline,
    context::Context,
    gate::blames_others,
    outcome::JobEnd,
    rank::{Candidate, rank},
    step_span::{Span, spans},
};
use crate::log::{Facts, Purpose, Step, shape};

/// A step that did not succeed, whether or not the job was allowed to go on.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct FailedStep<'a> {
    /// The step.
    pub step: &'a Step,
    /// Whether the job's cause is in it.
    pub has_cause: bool,
    /// Each error of a linter or compiler.
    pub findings: Vec<Quote>,
    /// Its other errors that neither a test nor the job's cause accounts for.
    pub errors: Vec<Quote>,
}

/// A job's failed steps, in order. Lines that the baseline has too are no errors.
pub fn failed_steps<'a>(facts: &'a Facts, context: Context<'_>) -> Vec<FailedStep<'a>> {
    let job_end = JobEnd::of(facts, &context);
    let describe = |span: &Span<'a>| {
        let has_cause = job_end.covers(span.step.line);
        let is_usual = |text: &str| context.baseline.is_some_and(|it| it.has_line(text, shape(text)));
        let mut findings = span.part(&facts.findings, |finding| finding.line).to_vec();
        findings.retain(|finding| !is_usual(&finding.text));
        let mut errors = errors(span, has_cause, facts, context.baseline);
        errors.retain(|error| findings.iter().all(|finding| finding.line != error.line));
        FailedStep { step: span.step, has_cause, findings, errors }
    };
    spans(facts).iter().filter(|span| span.step.failed()).map(describe).collect()
}

fn errors(span: &Span<'_>, has_cause: bool, facts: &Facts, baseline: Option<&Baseline>) -> Vec<Quote> {
    let ranked = rank(span, facts, baseline);
    // Plugins have their say between the last failure's report and the summary.
    let after_reports = span.sessions().last().map_or(0, |session| {
        let reports = session.results.iter().filter_map(|result| result.report);
        reports.map(|(_, end)| end).max().unwrap_or(session.end_line)
    });
    let stands = |it: &&Candidate<'_>| it.signal().is_some() && !it.is_survived() && !it.is_harmless();
    let is_own = |it: &&Candidate<'_>| it.origin.is_none() && it.line > after_reports;
    let mut chosen: Vec<_> = match span.step.purpose {
        // It only passes on an earlier step's failure.
        Purpose::Exit => Vec::new(),
        // A gate can check something of its own too, in any words.
        Purpose::CheckResults => ranked.iter().filter(stands).filter(|it| !blames_others(it.text)).collect(),
        // One script can go on to other commands after its tests have failed.
        _ if span.has_failing_tests() => {
            let is_fatal = |it: &&Candidate<'_>| it.ends_traceback() || it.evidence.is_original();
            ranked.iter().filter(stands).filter(is_own).filter(is_fatal).collect()
        }
        _ if has_cause || span.step.stop.is_some() => Vec::new(),
        _ => ranked.first().into_iter().collect(),
    };
    chosen.sort_by_key(|it| it.line);
    chosen.dedup_by_key(|it| it.line);
    chosen.iter().map(|it| Quote { line: it.line, text: it.text.to_owned() }).collect()
}
