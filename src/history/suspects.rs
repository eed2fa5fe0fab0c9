//! The tests that may poison the process, from the order in which tests ran before each onset.

use std::ops::Range;

use firstfault_engine::log::Turnout;
use firstfault_report::{Suspect, plural};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    group::{Group, Sighting},
    judge::{Judgement, Seen},
    stats::{Tally, p_normal},
    survey::{Numbers, Survey},
    trail::{Step, TestId, TestSet, function_of},
};

const MOST_SUSPECTS: usize = 10;
const NEIGHBOURS: usize = 5;

/// More of the newest onsets, or clean jobs, would only cost time.
const MOST_PROCESSES: usize = 400;

/// A test is taken to be needed if it ran before this share of the onsets. A few onsets are misjudged.
const NEARLY_ALL: f64 = 0.95;

/// The tests that one process ran.
struct Process {
    steps: Vec<Step>,
    /// Where the cascade began, if it did.
    onset: Option<usize>,
    /// How many tests the whole session had, of which these are a part.
    suite: f64,
}

impl Process {
    fn before_onset(&self) -> &[Step] {
        &self.steps[..self.onset.unwrap_or(self.steps.len())]
    }
}

/// How often a test function was somewhere, against how often chance would put it there.
#[derive(Clone, Copy, Default)]
struct Excess {
    tally: Tally,
    expected: f64,
    variance: f64,
}

impl Excess {
    fn add(&mut self, there: bool, chance: f64) {
        self.tally += Tally::one(there);
        self.expected += chance;
        self.variance += chance * (1.0 - chance);
    }

    fn z(self) -> f64 {
        (f64::from(self.tally.hits) - self.expected) / self.variance.max(0.25).sqrt()
    }
}

/// The evidence against one test function.
#[derive(Clone, Default)]
struct Case<'a> {
    test: &'a str,
    before: Excess,
    /// The chance that it would run before every onset.
    p_always_before: f64,
    in_gap: Excess,
    /// The gaps that it ran in, each with how narrowly that points to it.
    gaps: Vec<(usize, f64)>,
}

impl Case<'_> {
    fn is_needed(&self) -> bool {
        self.before.tally.share() >= NEARLY_ALL
    }

    fn z(&self) -> f64 {
        (self.before.z() + self.in_gap.z()) / std::f64::consts::SQRT_2
    }

    fn p(&self) -> f64 {
        let always = self.before.tally.hits == self.before.tally.of;
        let p_before = if always { self.p_always_before } else { p_normal(self.before.z()) };
        2.0 * p_before.min(p_normal(self.z()))
    }
}

/// A cascade's suspects, best first, and what they rest on.
pub(super) fn suspects(survey: &Survey, group: &Group, judgement: &Judgement) -> (Vec<Suspect>, String) {
    let members: Vec<_> = group.members().map(|member| member[0]).collect();
    let poisoned: Vec<_> =
        members.iter().rev().filter_map(|&first| poisoned(survey, first)).take(MOST_PROCESSES).collect();
    if poisoned.iter().all(|process| process.before_onset().is_empty()) {
        return (
            Vec::new(),
            "No log names the tests that passed before the onset. Run them with -v.".to_owned(),
        );
    }
    if is_order_fixed(&poisoned) {
        let basis = match poisoned.len() {
            1 => "One onset proves nothing about order. These ran just before it, or are new.",
            _ => {
                "The test order is fixed, so it proves nothing. These ran just before the onset, or are new."
            }
        };
        return (circumstantial(survey, &poisoned, judgement), basis.to_owned());
    }
    let session = members.last().and_then(|last| last.event(survey)?.session).unwrap_or_default();
    let clean = judgement.exposed.iter().rev().filter(|trial| trial.seen == Seen::Clean);
    let healthy = clean.filter_map(|trial| healthy(survey, trial.job, session as usize)).take(MOST_PROCESSES);
    let onsets = poisoned.len();
    let processes: Vec<_> = poisoned.into_iter().chain(healthy).collect();
    rank(cases(survey, &processes), onsets)
}

fn poisoned(survey: &Survey, first: Sighting) -> Option<Process> {
    let event = first.event(survey)?;
    let session = event.session? as usize;
    let all = survey.slots[first.job].trail.as_ref()?.sessions.get(session)?;
    let test = survey.tests.id(event.test.as_deref()?)?;
    let is_onset = |step: &Step| step.test == test && step.turnout != Turnout::Passed;
    let worker = all.iter().find(|step| is_onset(step))?.worker;
    let steps: Vec<_> = all.iter().filter(|step| step.worker == worker).copied().collect();
    let planned = survey.jobs()[first.job].sessions.get(session).and_then(|session| session.planned);
    let suite = f64::from(planned.unwrap_or_default()).max(all.len() as f64);
    Some(Process { onset: steps.iter().position(is_onset), steps, suite })
}

/// With several workers, a clean process may simply never have met a polluter.
fn healthy(survey: &Survey, job: usize, session: usize) -> Option<Process> {
    let steps = survey.slots[job].trail.as_ref()?.sessions.get(session)?;
    let single = !steps.is_empty() && steps.iter().all(|step| step.worker == 0);
    single.then(|| Process { steps: steps.clone(), onset: None, suite: steps.len() as f64 })
}

/// Whether most tests follow the same test in one log as in the next.
fn is_order_fixed(processes: &[Process]) -> bool {
    let pairs = |process: &Process| -> FxHashSet<_> {
        process.steps.windows(2).map(|pair| (pair[0].test, pair[1].test)).collect()
    };
    let alike = |both: &&[Process]| {
        let (one, other) = (pairs(&both[0]), pairs(&both[1]));
        2 * one.intersection(&other).count() > one.len().min(other.len())
    };
    let sample = &processes[..processes.len().min(12)];
    2 * sample.windows(2).filter(alike).count() >= sample.len() - 1
}

/// The tests that fail nearly whenever they run after an onset, so that a pass shows a healthy process.
fn canaries(processes: &[Process]) -> TestSet {
    let mut fates = FxHashMap::<TestId, Tally>::default();
    for process in processes {
        for step in &process.steps[process.before_onset().len()..] {
            *fates.entry(step.test).or_default() += Tally::one(step.turnout == Turnout::Failed);
        }
    }
    let mut canaries = TestSet::default();
    fates
        .into_iter()
        .filter(|(_, fate)| fate.hits >= 2 && fate.share() >= 0.9)
        .for_each(|(test, _)| canaries.insert(test));
    canaries
}

/// From the last canary that passed to the onset or the end. The last polluter to run must lie in it.
fn gap(process: &Process, canaries: &TestSet) -> Range<usize> {
    let before = process.before_onset();
    let alive = before.iter().rposition(|step| step.turnout == Turnout::Passed && canaries.has(step.test));
    alive.map_or(0, |last| last + 1)..before.len()
}

fn cases<'a>(survey: &'a Survey, processes: &[Process]) -> Vec<Case<'a>> {
    let mut numbers = Numbers::default();
    let mut cases = Vec::new();
    let mut case_of = |test: &'a str| {
        let number = numbers.of(test) as usize;
        cases.resize(cases.len().max(number + 1), Case { test, p_always_before: 1.0, ..Case::default() });
        number
    };
    let case_of: Vec<_> = survey.tests.names().iter().map(|name| case_of(function_of(name))).collect();
    let spreads = spreads(processes, &case_of, cases.len());
    let canaries = canaries(processes);
    for (index, process) in processes.iter().enumerate() {
        let ran_in = |steps: &[Step]| {
            let mut ran = vec![false; spreads.len()];
            steps
                .iter()
                .filter(|step| step.turnout != Turnout::Skipped)
                .for_each(|step| ran[case_of[step.test as usize]] = true);
            ran
        };
        let gap = gap(process, &canaries);
        let (before, in_gap) = (ran_in(process.before_onset()), ran_in(&process.steps[gap.clone()]));
        for (number, case) in cases.iter_mut().enumerate() {
            let chance = |tests: usize| spreads[number].chance_among(tests as f64 / process.suite);
            if let Some(onset) = process.onset {
                case.before.add(before[number], chance(onset));
                case.p_always_before *= chance(onset);
            }
            case.in_gap.add(in_gap[number], chance(gap.len()));
            case.gaps.extend(in_gap[number].then(|| (index, -chance(gap.len()).ln())));
        }
    }
    cases.retain(|case| case.before.tally.hits > 0);
    cases
}

/// A function with many parameters is likelier to be anywhere, the more so the further they are scattered.
#[derive(Clone, Copy, Default)]
struct Spread {
    tests: f64,
    /// The share of the suite that lies between its first and last test, at the most.
    span: f64,
}

impl Spread {
    fn chance_among(self, share: f64) -> f64 {
        (1.0 - (1.0 - share).powf(self.tests.max(1.0))).min(share + self.span).clamp(1e-9, 1.0)
    }
}

fn spreads(processes: &[Process], case_of: &[usize], cases: usize) -> Vec<Spread> {
    let mut spreads = vec![Spread::default(); cases];
    case_of.iter().for_each(|&case| spreads[case].tests += 1.0);
    for process in processes {
        let mut first = vec![None; cases];
        for (position, step) in process.steps.iter().enumerate() {
            let case = case_of[step.test as usize];
            let span = (position - *first[case].get_or_insert(position)) as f64 / process.steps.len() as f64;
            spreads[case].span = spreads[case].span.max(span);
        }
    }
    spreads
}

fn rank(mut cases: Vec<Case<'_>>, onsets: usize) -> (Vec<Suspect>, String) {
    let tried = cases.len() as f64;
    let is_proven = |case: &Case<'_>| case.p() * tried < 0.05;
    let proven = cases.iter().any(is_proven);
    let needed = cases.iter().any(|case| case.is_needed() && (is_proven(case) || !proven));
    cases.retain(|case| if needed && case.is_needed() { true } else { !proven || is_proven(case) });
    cases.sort_by(|a, b| {
        (needed && b.is_needed())
            .cmp(&(needed && a.is_needed()))
            .then(b.z().total_cmp(&a.z()))
            .then(a.test.cmp(b.test))
    });
    let leading = if needed { promote_cover(&mut cases) } else { 0 };
    let counted = plural(onsets, "onset");
    let basis = match (proven, leading) {
        (false, _) => format!(
            "The test order is random, but {counted} are too few to rule out chance. These are only leads."
        ),
        (true, 0) => format!(
            "The test order is random. These ran before its {counted} more often than chance allows, and none before all, as with small leaks that add up."
        ),
        (true, 1) => format!(
            "The test order is random. The first of these ran before its {counted} as chance would not, and best explains when each began."
        ),
        (true, _) => format!(
            "The test order is random. The first {leading} of these ran before its {counted} as chance would not, and together best explain when each began."
        ),
    };
    let suspect = |case: &Case<'_>| Suspect {
        test: case.test.to_owned(),
        reason: format!(
            "ran before {} of {counted}; {:.1} expected by chance",
            case.before.tally.hits, case.before.expected
        ),
        ..Suspect::default()
    };
    (cases.iter().take(MOST_SUSPECTS).map(suspect).collect(), basis)
}

/// Moves to the front the few needed tests that between them ran in the most gaps, and counts them.
/// A polluter's neighbours in its file run before the onset as often as it does, but explain no further gap.
fn promote_cover(cases: &mut [Case<'_>]) -> usize {
    let mut covered = FxHashSet::default();
    let needed = cases.iter().take_while(|case| case.is_needed()).count();
    for chosen in 0..needed.min(MOST_SUSPECTS) {
        let open = |case: &Case<'_>| {
            case.gaps.iter().filter(|(gap, _)| !covered.contains(gap)).map(|gap| gap.1).collect::<Vec<_>>()
        };
        let gain = |index: usize| open(&cases[index]).iter().sum::<f64>();
        let best = (chosen..needed).min_by(|&a, &b| gain(b).total_cmp(&gain(a)));
        let Some(best) = best.filter(|&best| chosen == 0 || open(&cases[best]).len() >= 2) else {
            return chosen;
        };
        covered.extend(cases[best].gaps.iter().map(|&(gap, _)| gap));
        cases[chosen..=best].rotate_right(1);
    }
    needed.min(MOST_SUSPECTS)
}

/// What there is to offer without random order: new tests, and then the onset's neighbours.
fn circumstantial(survey: &Survey, poisoned: &[Process], judgement: &Judgement) -> Vec<Suspect> {
    let name = |step: &Step| function_of(&survey.tests.names()[step.test as usize]);
    let ran = poisoned.iter().flat_map(|process| process.before_onset().iter().rev());
    let ran = ran.filter(|step| step.turnout != Turnout::Skipped).map(name);
    let old = tests_before(survey, judgement.beginning.first_bad);
    let new = ran.clone().filter(|test| !old.is_empty() && !old.contains(test));
    let new = new.map(|test| (test, "is new since the last good commit, and runs before the onset"));
    let mut seen = FxHashSet::default();
    let mut found: Vec<_> =
        new.filter(|&(test, _)| seen.insert(test)).take(MOST_SUSPECTS - NEIGHBOURS).collect();
    found.extend(
        ran.filter(|&test| seen.insert(test))
            .take(NEIGHBOURS)
            .map(|test| (test, "ran just before the onset")),
    );
    found
        .into_iter()
        .map(|(test, reason)| Suspect {
            test: test.to_owned(),
            reason: reason.to_owned(),
            ..Suspect::default()
        })
        .collect()
}

/// The test functions in the logs of earlier commits. Empty unless one of those logs is whole.
fn tests_before(survey: &Survey, first_bad: Option<u32>) -> FxHashSet<&str> {
    let earlier = survey.slots.iter().filter(|slot| slot.commit.is_some() && slot.commit < first_bad);
    let mut old = TestSet::default();
    for trail in
        earlier.filter_map(|slot| slot.trail.as_ref()).filter(|trail| trail.finished && trail.names_passes)
    {
        [&trail.passed, &trail.failed, &trail.muted].into_iter().for_each(|tests| old.extend(tests));
    }
    (0..)
        .zip(survey.tests.names())
        .filter(|&(test, _)| old.has(test))
        .map(|(_, name)| function_of(name))
        .collect()
}
