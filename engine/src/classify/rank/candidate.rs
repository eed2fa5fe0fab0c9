//! A line that could be the cause.

use firstfault_report::{Category, Cause, Kind};

use super::weights::{self, Factor};
use crate::{
    classify::exit_code,
    log::{Death, Facts, Signal, Step},
    rules::Evidence,
};

/// A kill this near the step's exit line is what the exit code reports.
const EXIT_LINES: u64 = 10;

#[derive(Clone, Default)]
pub(in crate::classify) struct Candidate<'a> {
    pub line: u64,
    pub text: &'a str,
    pub process: Option<&'a str>,
    pub evidence: Evidence,
    pub weight: u8,
    pub category: Option<Category>,
    pub kind: Kind,
    pub source: Source<'a>,
    /// The line that began its incident, unless that is this one, and why it is taken for a consequence.
    pub origin: Option<(u64, Tie)>,
    /// The best score among its consequences, and that one's line.
    pub best_consequence: Option<(f32, u64)>,
    pub distance: f32,
    /// Each factor that applies, and its points.
    pub factors: Vec<(Factor, f32)>,
}

#[derive(Clone, Copy, Default)]
pub(in crate::classify) enum Source<'a> {
    Signal(&'a Signal),
    Death,
    #[default]
    Exit,
}

/// How a line follows from another.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::classify) enum Tie {
    EarlierProcess,
    FailedTest,
    Announces,
    PassesOn,
    Death,
    OnHeels,
    SumsUp,
}

impl<'a> Candidate<'a> {
    pub(super) fn of_death(death: &'a Death, step: &Step) -> Self {
        let &Death { line, ref text, category, .. } = death;
        let is_own_kill = death.announced
            || category == Some(Category::HostOom) && step.sends_kill && !matches!(step.exit, Some((137, _)));
        let (evidence, weight, category) = match is_own_kill {
            true => (Evidence::Routine, Evidence::Routine.weight(), None),
            false => (Evidence::Fault, weights::DEATH, category),
        };
        let (process, kind) = (death.process.as_deref(), kind_of(category));
        Self {
            line,
            text,
            process,
            evidence,
            weight,
            category,
            kind,
            source: Source::Death,
            ..Self::default()
        }
    }

    pub(super) fn of_exit(step: &'a Step, others: &[Self], facts: &Facts) -> Option<Self> {
        let (code, quote) = step.exit.as_ref()?;
        let reports_own_kill = others.iter().any(|it| it.is_own_kill() && it.line + EXIT_LINES >= quote.line);
        let category =
            exit_code::category(*code, facts).filter(|&it| it != Category::HostOom || !reports_own_kill);
        let (evidence, weight) = match (category, code) {
            (None, _) => (Evidence::Routine, weights::EXIT),
            // A missing command exits 127 too, and says so.
            (_, 127) => (Evidence::Error, weights::AMBIGUOUS_EXIT),
            _ => (Evidence::Error, weights::FATAL_EXIT),
        };
        let (line, text) = (quote.line, quote.text.as_str());
        Some(Self { line, text, evidence, weight, category, kind: kind_of(category), ..Self::default() })
    }

    /// For an annotation that gives an exit code.
    pub fn exit_weight(category: Option<Category>) -> u8 {
        if category.is_some() { weights::FATAL_EXIT } else { weights::EXIT }
    }

    /// What the line scores by itself.
    pub fn score(&self) -> f32 {
        f32::from(self.weight) + self.distance + self.factors.iter().map(|(_, points)| points).sum::<f32>()
    }

    /// The best score of it and its consequences.
    pub fn standing(&self) -> f32 {
        self.best_consequence.map_or(self.score(), |(score, _)| score.max(self.score()))
    }

    pub fn signal(&self) -> Option<&'a Signal> {
        if let Source::Signal(signal) = self.source { Some(signal) } else { None }
    }

    pub fn is_survived(&self) -> bool {
        self.evidence == Evidence::Survived || self.signal().is_some_and(|signal| signal.aside)
    }

    /// Whether something shows that the job can live with it.
    pub fn is_harmless(&self) -> bool {
        self.factors.iter().any(|(factor, _)| factor.shows_harmless())
    }

    pub fn is_summary(&self) -> bool {
        self.evidence == Evidence::Summary
    }

    pub fn ends_traceback(&self) -> bool {
        self.signal().is_some_and(|signal| signal.ends_traceback)
    }

    /// Whether it says only that a process got SIGKILL, which the kernel sends when memory runs out.
    pub fn is_kill(&self) -> bool {
        self.category == Some(Category::HostOom) && self.kind == Kind::Crash
    }

    pub fn is_own_kill(&self) -> bool {
        matches!(self.source, Source::Death) && self.evidence == Evidence::Routine
    }

    /// Whether it is a fault of the GPU, the memory or the disk, which takes everything after it down.
    pub fn is_grave(&self) -> bool {
        use Category::{DiskFull, GpuFault, GpuOom, HostOom};
        self.evidence == Evidence::Fault
            && !self.is_kill()
            && matches!(self.category, Some(GpuOom | GpuFault | HostOom | DiskFull))
    }

    /// Whether its category is a guess from an exit status. Only the kernel's log says why it sent SIGKILL.
    pub fn is_category_guessed(&self) -> bool {
        self.is_kill() || matches!(self.source, Source::Exit) && self.weight == weights::AMBIGUOUS_EXIT
    }
}

impl<'a> From<&'a Signal> for Candidate<'a> {
    fn from(signal: &'a Signal) -> Self {
        let &Signal { line, ref text, weight, category, kind, .. } = signal;
        let (process, evidence, source) =
            (signal.process.as_deref(), signal.evidence(), Source::Signal(signal));
        Self { line, text, process, evidence, weight, category, kind, source, ..Self::default() }
    }
}

impl From<&Candidate<'_>> for Cause {
    fn from(it: &Candidate<'_>) -> Self {
        Self {
            line: Some(it.line),
            text: it.text.to_owned(),
            test: None,
            process: it.process.map(Into::into),
        }
    }
}

fn kind_of(category: Option<Category>) -> Kind {
    match category {
        Some(Category::Timeout) => Kind::Timeout,
        Some(Category::Crash | Category::HostOom) => Kind::Crash,
        _ => Kind::Failure,
    }
}
