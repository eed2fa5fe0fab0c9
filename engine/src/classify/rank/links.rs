//! Ties each consequence to the line that explains it.

use std::ops::RangeInclusive;

use firstfault_report::{Category, Kind};

use super::{
    candidate::{Candidate, Source, Tie},
    score::{doublings, is_terse},
    weights::{BURST_GAP, DISTANCE, FAULT_DISTANCE},
};
use crate::rules::Evidence;

/// How far apart two processes' errors can be, and still be one incident.
const PEER_LINES: u64 = 300;
/// How long one process's error can take to bring on a heavier one in another.
const PEER_MILLISECONDS: u32 = 60_000;
/// How far from a death its reason can be.
const DEATH_LINES: u64 = 150;
/// The same for an ordinary exception, which a process does not usually die of by a signal.
const KILL_LINES: u64 = 60;
/// How far below a heading its error can be.
const HEADING_LINES: u64 = 15;
/// How far above a closing summary a complaint is taken for its reason.
const REASON_LINES: u64 = 5;
/// How far a list of failures reaches.
const LIST_LINES: u64 = 500;
/// What an error's weight must still be, after the distance, to explain a wrapper or a symptom.
const EXPLAINS: f32 = 50.0;
/// What it gains for that by ending a traceback, or loses by coming later in the log.
const UNCAUGHT: f32 = 8.0;
const QUOTED_LATER: f32 = -4.0;

/// Finds the index of the line that explains the one at an index.
type Finder = fn(&[Candidate<'_>], usize) -> Option<usize>;

/// The ways in which one line follows from another. The first that fits wins.
const LINKS: [(Finder, Tie); 7] = [
    (earlier_process, Tie::EarlierProcess),
    (fault_behind_verdict, Tie::FailedTest),
    (announced_error, Tie::Announces),
    (child_s_error, Tie::PassesOn),
    (reason_for_death, Tie::Death),
    (earlier_fault, Tie::OnHeels),
    (reason_for_summary, Tie::SumsUp),
];

/// Gives each consequence its origin, and each origin the best score of its consequences.
pub fn link(all: &mut [Candidate<'_>]) {
    let mut parents: Vec<Option<(usize, Tie)>> = vec![None; all.len()];
    let root = |parents: &[Option<(usize, Tie)>], at: usize| {
        std::iter::successors(Some(at), |&at| parents[at].map(|(parent, _)| parent)).last().unwrap_or(at)
    };
    for (find, tie) in LINKS {
        for at in 0..all.len() {
            if parents[at].is_none() {
                parents[at] = find(all, at).filter(|&it| root(&parents, it) != at).map(|it| (it, tie));
            }
        }
    }
    for at in 0..all.len() {
        let Some((parent, tie)) = parents[at] else { continue };
        let (origin, score, line) = (root(&parents, at), all[at].score(), all[at].line);
        all[at].origin = Some((all[origin].line, tie));
        if all[origin].best_consequence.is_none_or(|(best, _)| score > best) {
            all[origin].best_consequence = Some((score, line));
        }
        // Under a failing test, any error is that test's.
        let is_its_test = is_test_heading(&all[at]) && all[parent].evidence != Evidence::Fault;
        if tie == Tie::Announces && (all[parent].category.is_none() || is_its_test) {
            all[parent].category = all[at].category;
        }
    }
}

/// The uncaught or grave error, on a line that `may_hold` it, which best explains a test that has these lines.
pub fn origin_near(
    all: &[Candidate<'_>],
    lines: &[RangeInclusive<u64>],
    may_hold: impl Fn(u64) -> bool,
) -> Option<usize> {
    let is_fatal = |it: &Candidate<'_>| it.evidence.is_original() && (it.ends_traceback() || it.is_grave());
    best_near(all, lines, |it| may_hold(it.line) && is_fatal(it))
}

fn best_near(
    all: &[Candidate<'_>],
    lines: &[RangeInclusive<u64>],
    is_eligible: impl Fn(&Candidate<'_>) -> bool,
) -> Option<usize> {
    let pull = |it: &Candidate<'_>, lines: &RangeInclusive<u64>| {
        let rate = if it.is_grave() { FAULT_DISTANCE } else { DISTANCE };
        let distance = lines.start().saturating_sub(it.line).max(it.line.saturating_sub(*lines.end()));
        let is_later = it.line > *lines.end();
        let bonus =
            if it.ends_traceback() { UNCAUGHT } else { 0.0 } + if is_later { QUOTED_LATER } else { 0.0 };
        let can_be_quoted = it.ends_traceback() && it.category != Some(Category::Network)
            || it.is_grave()
            || it.category == Some(Category::Timeout);
        if is_later && !can_be_quoted {
            0.0
        } else {
            f32::from(it.weight) + bonus + rate * doublings(distance)
        }
    };
    let eligible = all.iter().enumerate().rev().filter(|(_, it)| !it.is_harmless() && is_eligible(it));
    let pulls = eligible.map(|(at, it)| (at, lines.iter().map(|lines| pull(it, lines)).fold(0.0, f32::max)));
    pulls.filter(|&(_, pull)| pull >= EXPLAINS).max_by(|a, b| a.1.total_cmp(&b.1)).map(|(at, _)| at)
}

/// How long after `a` the clocks of two processes put `b`. Negative if it is before.
fn clock_gap(a: &Candidate<'_>, b: &Candidate<'_>) -> Option<i64> {
    const DAY: i64 = 86_400_000;
    let (from, to) = a.signal()?.clock.zip(b.signal()?.clock).filter(|_| a.process != b.process)?;
    Some((i64::from(to) - i64::from(from) + DAY / 2).rem_euclid(DAY) - DAY / 2)
}

/// Of the errors that bring several processes down, the first is the fault.
fn earlier_process(all: &[Candidate<'_>], at: usize) -> Option<usize> {
    let is_fatal = |it: &Candidate<'_>| {
        it.evidence.is_original() && (it.ends_traceback() || it.is_grave()) && !it.is_harmless()
    };
    let own = Some(&all[at]).filter(|own| is_fatal(own))?;
    let came_first = |it: &Candidate<'_>| match clock_gap(it, own).filter(|&gap| gap != 0) {
        Some(gap) if it.weight >= own.weight => gap > 0,
        Some(gap) => it.process.is_some() && (1..=i64::from(PEER_MILLISECONDS)).contains(&gap),
        None => it.line < own.line && it.weight >= own.weight,
    };
    let is_peer = |it: &Candidate<'_>| it.process != own.process && it.line.abs_diff(own.line) <= PEER_LINES;
    all.iter().position(|it| is_peer(it) && is_fatal(it) && came_first(it))
}

fn is_heading(it: &Candidate<'_>) -> bool {
    it.signal().is_some_and(|signal| signal.heading)
}

fn is_test_heading(it: &Candidate<'_>) -> bool {
    is_heading(it) && it.category == Some(Category::TestFailure)
}

/// Whether a line says that a test failed, and not why.
fn is_verdict(it: &Candidate<'_>) -> bool {
    it.category == Some(Category::TestFailure)
        && (is_heading(it) || it.evidence == Evidence::Error && !it.ends_traceback())
}

/// A script that tests a server fails when the server hangs, or its GPU does.
fn fault_behind_verdict(all: &[Candidate<'_>], at: usize) -> Option<usize> {
    let own = Some(&all[at]).filter(|own| is_verdict(own))?;
    let is_hang =
        |it: &Candidate<'_>| it.evidence == Evidence::Symptom && it.category == Some(Category::Timeout);
    let is_gpu_s = |it: &Candidate<'_>| matches!(it.kind, Kind::Oom | Kind::GpuFault) && it.is_grave();
    best_near(all, &[own.line..=own.line], |it| {
        it.line.abs_diff(own.line) <= PEER_LINES && (is_hang(it) || is_gpu_s(it))
    })
}

fn announced_error(all: &[Candidate<'_>], at: usize) -> Option<usize> {
    let heading = Some(&all[at]).filter(|it| is_heading(it) && earlier_fault(all, at).is_none())?;
    let is_under = |it: &&Candidate<'_>| {
        it.line <= heading.line + HEADING_LINES && !(is_test_heading(heading) && it.is_summary())
    };
    let is_error = |it: &Candidate<'_>| {
        it.evidence.states_error() && !it.is_survived() && it.signal().is_some() && !is_heading(it)
    };
    all[at + 1..].iter().take_while(is_under).position(is_error).map(|below| at + 1 + below)
}

fn child_s_error(all: &[Candidate<'_>], at: usize) -> Option<usize> {
    let own = Some(&all[at]).filter(|own| own.evidence.is_secondhand() && !own.is_kill())?;
    let here = [own.line..=own.line];
    let can_explain = |it: &Candidate<'_>| {
        !matches!(it.source, Source::Exit) && !is_verdict(it) && clock_gap(it, own).is_none_or(|gap| gap >= 0)
    };
    let is_nearer_the_fault = |it: &Candidate<'_>| match (it.evidence, own.evidence) {
        (Evidence::Symptom, Evidence::Wrapper) => true,
        (Evidence::Symptom, _) | (Evidence::Wrapper | Evidence::Unspecific, Evidence::Wrapper) => {
            it.line < own.line || it.is_kill()
        }
        _ => false,
    };
    best_near(all, &here, |it| it.evidence.is_original() && can_explain(it))
        .or_else(|| best_near(all, &here, |it| is_nearer_the_fault(it) && can_explain(it)))
}

/// A GPU's fault aborts its process. And a server that loses a worker kills the rest of itself.
fn reason_for_death(all: &[Candidate<'_>], at: usize) -> Option<usize> {
    let own = Some(&all[at]).filter(|own| own.kind == Kind::Crash || own.is_own_kill())?;
    let is_killed = own.is_kill() || own.is_own_kill();
    // A server's log is quoted after its death, and ends in its word that a child failed.
    let is_quoted = |it: &Candidate<'_>| {
        let after = it.line..=it.line + BURST_GAP;
        all.iter().any(|it| it.evidence == Evidence::Wrapper && after.contains(&it.line))
    };
    let explains = |it: &Candidate<'_>| match it.line.abs_diff(own.line) {
        0 => false,
        ..=DEATH_LINES if it.is_grave() => it.line < own.line || is_killed,
        ..=KILL_LINES if is_killed && !it.is_kill() => {
            let is_hang = it.category == Some(Category::Timeout) && it.evidence.states_error();
            let is_uncaught = it.ends_traceback() && it.evidence.is_original();
            (is_hang || is_uncaught) && (it.line < own.line || is_quoted(it))
        }
        _ => false,
    };
    best_near(all, &[own.line..=own.line], explains)
}

/// A fault explains what comes just after it and weighs no more, and a first failing test the rest of its list.
fn earlier_fault(all: &[Candidate<'_>], at: usize) -> Option<usize> {
    let own = Some(&all[at]).filter(|own| !matches!(own.source, Source::Exit))?;
    let first = all.partition_point(|it| it.line + LIST_LINES < own.line).min(at);
    let explains = |it: &Candidate<'_>| {
        let is_on_heels = own.line <= it.line + BURST_GAP && own.weight <= it.weight;
        let is_listed = is_test_heading(it) && own.category == it.category;
        it.evidence == Evidence::Fault && !it.is_harmless() && (is_on_heels || is_listed)
    };
    all[first..at].iter().position(explains).map(|found| first + found)
}

/// What a tool said just above the closing summaries: its first complaint, or else its last words, if all that
/// follows is that it failed.
fn reason_for_summary(all: &[Candidate<'_>], at: usize) -> Option<usize> {
    let mut first = all.iter().rfind(|it| it.is_summary()).filter(|_| all[at].is_summary())?;
    for it in all.iter().rev().filter(|it| it.is_summary()) {
        first = if it.line + BURST_GAP >= first.line { it } else { first };
    }
    let above = first.line.saturating_sub(REASON_LINES)..first.line;
    let counts =
        |it: &Candidate<'_>| above.contains(&it.line) && !it.is_harmless() && all[at].line >= first.line;
    let is_complaint = |it: &Candidate<'_>| it.evidence == Evidence::Complaint && !is_terse(it);
    let is_last_word = |it: &Candidate<'_>| it.evidence == Evidence::LastWords && first.category.is_none();
    let complaint = all.iter().position(|it| counts(it) && is_complaint(it));
    complaint.or_else(|| all.iter().rposition(|it| counts(it) && is_last_word(it)))
}
