//! One cause across jobs: how often, where, since when, and what to do next.

use firstfault_report::{
    Answer, Commit, Confirmation, Event, Family, Job, Nature, Phase, Report, Rise, Standing, State, Triage,
    plural, short_sha,
};

use super::{
    Depth::{self, *},
    Describer, Description, event, job,
    lookup::probe,
    next, seen, words,
};
use crate::{
    phrase::{Phrase, Tone, code, dim, join, plain, sentence, strong, toned},
    strip::Strip,
};

const MOST_COMMITS: usize = 20;

pub(crate) fn tell(report: &Report, family: &Family, depth: Depth) -> Description {
    let mut describer = Describer::new(depth);
    describer.say(Glance, "seen", [seen::summary(report, family)]);
    describer.say(Glance, "triage", family.triage.as_ref().map(triage));
    let reason = report.repository.as_ref().map(|_| sentence(&family.reason));
    describer.say(if family.cascade { Full } else { Summary }, "nature", reason);
    describer.say(Full, "state", family.state_reason.iter().map(sentence));
    describer.changes(family);
    describer.say(Summary, "worse", family.rise.as_ref().map(rise));
    describer.say(Full, "axis", family.explained_by.iter().map(seen::axis));
    describer.tests(report, family);
    describer.example(report, family);
    if let Some(verdict) = &family.verdict {
        let word = (depth == Glance && family.cascade).then(|| plain(words::verdict(verdict)));
        describer.say(Glance, "mechanism", word);
        describer.verdict(verdict, 1, family.example_line.filter(|_| !family.cascade));
    }
    describer.suspects(family);
    if let Some(probe) = probe(report, family) {
        let gpu = probe.platform.gpu.as_ref().map(|gpu| plain(format!(" on {gpu}")));
        describer.say(Glance, "probe", [answer(probe) + gpu + ": " + sentence(&probe.summary)]);
        describer.say(Full, "probe", trials(probe));
    }
    if report.repository.is_some() {
        let rows = seen::rows(report, family).map(|row| row.name.as_str());
        describer.say(Full, "rows", [words::some_of(rows, describer.at_most(0))]);
    }
    describer.say(Full, "cost", [cost(family)]);
    describer.say(Summary, "owners", [join(family.owners.iter().map(code), " ")]);
    describer.say(Summary, "next", next::step(report, family));
    let title = strong(&family.title) + acquittal(report, family);
    Description { badge: badge(report, family) + state(family), title, facts: describer.facts }
}

/// The headings of [`cells`].
pub(crate) const HEADINGS: [&str; 8] = ["", "nature", "family", "jobs", "trend", "where", "since", "cost"];

/// Its line in a table of families, for a rank from 0.
pub(crate) fn cells(report: &Report, rank: usize, family: &Family) -> [Phrase; 8] {
    // It stands beside the place that explains the family, so it is the rate there.
    let rate = family.explained_by.first().map_or(family.rate, |found| found.inside);
    let rate = if report.repository.is_none() { family.members.len().to_string() } else { words::rate(rate) };
    let minutes = Some(family.cost.minutes).filter(|&minutes| minutes > 0.0).map(words::minutes);
    [
        dim((rank + 1).to_string()),
        badge(report, family),
        plain(&family.title) + state(family),
        plain(rate),
        words::trend(&family.trend),
        seen::place(report, family),
        seen::since(family).unwrap_or_default(),
        minutes.map(plain).unwrap_or_default(),
    ]
}

/// A nature takes a history, which single logs do not have.
fn badge(report: &Report, family: &Family) -> Phrase {
    match family.nature {
        _ if report.repository.is_none() => Phrase::default(),
        Nature::Background => toned(Tone::Muted, "BACKGROUND"),
        Nature::Flaky => toned(Tone::Warning, "FLAKY"),
        Nature::Regression => toned(Tone::Bad, "REGRESSION"),
        Nature::Infrastructure => toned(Tone::Fatal, "INFRA"),
        Nature::Unknown => dim("UNKNOWN"),
    }
}

/// ` (fixed)` and the like, for a family that needs more or less attention than a flake.
pub(crate) fn state(family: &Family) -> Option<Phrase> {
    match family.state {
        State::Fixed => Some(toned(Tone::Good, " (fixed)")),
        State::Quiet | State::Silenced => Some(dim(format!(" ({})", family.state))),
        State::Active if family.is_accepted() => Some(dim(" (accepted)")),
        State::Active => match family.standing? {
            Standing::Blocking => Some(toned(Tone::Bad, " (failing now)")),
            Standing::Backlog => Some(dim(" (backlog)")),
            Standing::Dormant => Some(dim(" (not seen lately)")),
            Standing::Branch => Some(dim(" (a branch's own)")),
            Standing::Intermittent | Standing::Background | Standing::Mended => None,
        },
    }
}

/// Background on a cascade's rows comes first in their logs, and so gets the blame.
fn acquittal(report: &Report, family: &Family) -> Option<Phrase> {
    let shares_a_row = |other: &Family| other.rows.iter().any(|row| family.rows.contains(row));
    let mut cascades = report.families.iter().filter(|other| other.cascade);
    (family.nature == Nature::Background && cascades.any(shares_a_row))
        .then(|| plain(": not the cascade's start"))
}

pub(crate) fn answer(probe: &Confirmation) -> Phrase {
    let tone = match probe.answer {
        Answer::Confirmed | Answer::Consistent => Tone::Good,
        Answer::Refuted => Tone::Bad,
        Answer::Inconclusive | Answer::Unavailable => Tone::Dim,
    };
    toned(tone, probe.answer.as_str())
}

pub(crate) fn triage(triage: &Triage) -> Phrase {
    let issue = triage.issue.as_ref().map(|issue| code(issue).linked(Some(issue)));
    join([triage.note.as_ref().map(plain), issue].into_iter().flatten(), " ")
}

fn cost(family: &Family) -> Phrase {
    let cost = &family.cost;
    let gain = cost.pass_rate_gain * 100.0;
    let parts = [
        (cost.minutes > 0.0).then(|| format!("{} of runner time", words::minutes(cost.minutes))),
        (cost.reruns > 0).then(|| plural(cost.reruns, "re-run job")),
        cost.attempts_until_green.map(|mean| format!("{mean:.1} attempts until green")),
        (gain >= 0.5).then(|| format!("a fix would lift first-attempt passes by {gain:.0} points")),
    ];
    join(parts.into_iter().flatten().map(plain), ", ")
}

fn trials(probe: &Confirmation) -> impl Iterator<Item = Phrase> {
    probe.trials.iter().map(|trial| {
        let mismatch = trial.comparisons.iter().find(|comparison| !comparison.matches);
        let result = match (&trial.not_run, mismatch) {
            (Some(reason), _) => format!("not run: {reason}"),
            (_, Some(it)) => {
                format!("does not fit: {} is {} in the log, {} on the GPU", it.feature, it.expected, it.seen)
            }
            _ => if trial.fits { "fits" } else { "does not fit" }.to_owned(),
        };
        sentence(format!("{} {result}", words::mechanism(trial.mechanism)))
    })
}

fn commit(commit: &Commit) -> Phrase {
    let author = commit.author.as_ref().map(|author| plain(" by ") + code(author));
    let touches = words::some_of(commit.touches.iter().map(String::as_str), 1).after(", which changes ");
    code(short_sha(&commit.sha)).linked(commit.url.as_deref()) + " " + plain(&commit.title) + author + touches
}

fn rise(rise: &Rise) -> Phrase {
    let day = rise.at.map(|time| format!(" from {} on", words::day(time))).unwrap_or_default();
    plain(format!("{} jobs{day}, and {} before", words::rate(rise.after), words::rate(rise.before)))
}

impl Describer {
    fn changes(&mut self, family: &Family) {
        let listed =
            family.environment.iter().map(|it| code(&it.name) + plain(format!(" {} to {}", it.from, it.to)));
        let words = if self.depth == Full {
            Some(join(listed, ", "))
        } else {
            family.began_with.as_ref().map(sentence)
        };
        self.say(Glance, "began with", words);
        let shown = self.at_most(1).min(MOST_COMMITS);
        let others = family.commits.len().checked_sub(shown).filter(|&others| others > 0);
        // Of many commits that touch nothing of it, the oldest is no likelier than the rest.
        if self.depth == Full || others.is_none() || family.commits.iter().any(|it| !it.touches.is_empty()) {
            self.say(Summary, "commits", family.commits.iter().take(shown).map(commit));
            self.say(Summary, "commits", others.map(|others| dim(format!("and {others} more in the range"))));
        }
    }

    fn tests(&mut self, report: &Report, family: &Family) {
        let is_full = self.depth == Full;
        let names = family.tests.iter().map(|test| if is_full { test } else { words::short_test(test) });
        if family.cascade {
            // In a shuffled suite a cascade begins anywhere, and a long list of places says nothing.
            let names = words::some_of(names, self.at_most(2).min(4));
            let onsets = members(report, family).filter_map(Job::onset);
            let teardowns = onsets.filter(|onset| onset.phase == Some(Phase::Teardown)).count();
            let teardowns =
                (teardowns > 0 && !names.is_empty()).then(|| format!("; {teardowns} in teardown"));
            self.say(Summary, "begins in", [names + teardowns.map(plain)]);
        } else {
            let is_in_title =
                matches!(&family.tests[..], [test] if family.title.contains(words::short_test(test)));
            let from = if is_in_title { Full } else { Summary };
            self.say(from, "tests", [words::some_of(names, self.at_most(2))]);
        }
    }

    fn example(&mut self, report: &Report, family: &Family) {
        let Some(example) = report.jobs.get(family.example) else { return };
        let outline = job::cascade_outline(example).filter(|_| family.cascade);
        let shown = outline.unwrap_or_else(|| example_quote(family, example));
        self.say(Glance, "example", [join([job::attempt(report, example), shown], ": ")]);
        if family.cascade {
            self.draw("example", Strip::of(example));
            let mut evidence = family.verdict.iter().flat_map(|verdict| &verdict.evidence);
            let is_quoted_below = evidence.any(|quote| Some(quote.line) == family.example_line);
            self.say(Full, "example", (!is_quoted_below).then(|| job::cause(example)));
        }
        // A job's notes are about its cascade if it has one, and else about its cause.
        let is_cause = example.cause.as_ref().is_some_and(|cause| cause.line == family.example_line);
        if family.cascade || is_cause && example.onset().is_none() {
            self.say(Summary, "chain", super::chain::tell(example));
            self.say(Summary, "note", job::notes(example).take(self.at_most(2)));
        }
        if family.cascade && self.depth >= Summary {
            self.say(Summary, "deaths", deaths(report, family, example));
        }
    }

    fn suspects(&mut self, family: &Family) {
        let shown = self.at_most(3).min(family.suspects.len());
        for suspect in &family.suspects[..shown] {
            let name = code(words::short_test(&suspect.test));
            self.say(Summary, "suspects", [name + sentence(&suspect.reason).after(": ")]);
            let findings = suspect.findings.iter().take(self.at_most(1));
            let findings =
                findings.map(|it| code(format!("{}:{}", it.file, it.line)) + ": " + sentence(&it.message));
            self.say(Summary, "suspects", findings);
        }
        let rank = (shown < family.suspects.len())
            .then(|| plain(format!("The top {shown} of {}.", family.suspects.len())));
        let basis = family.suspects_basis.as_ref().map(sentence);
        self.say(Summary, "suspects", [join([rank, basis].into_iter().flatten(), " ").dimmed()]);
    }
}

fn members<'a>(report: &'a Report, family: &'a Family) -> impl DoubleEndedIterator<Item = &'a Job> {
    family.members.iter().filter_map(|&index| report.jobs.get(index))
}

/// How often a cascade killed its process. The example seldom shows that, because a death takes the evidence
/// for which an example is chosen.
fn deaths(report: &Report, family: &Family, example: &Job) -> Option<Phrase> {
    let mut died = members(report, family).rev().filter_map(|job| Some((job, job::terminal(job)?)));
    let (newest, death) = died.next()?;
    let share = format!("{} of {}", died.count() + 1, plural(family.members.len(), "job"));
    let count = plain("the process then died in ") + plain(share);
    match job::terminal(example) {
        Some(_) => (family.members.len() > 1).then_some(count),
        None => Some(count + ", as in " + job::attempt(report, newest) + " " + event::position(death)),
    }
}

/// The family's own line in a job that may have other troubles too.
fn example_quote(family: &Family, example: &Job) -> Phrase {
    let Some(line) = family.example_line else { return job::cause(example) };
    let has_line = |event: &&Event| {
        event.line == line || event.message.as_ref().is_some_and(|message| message.line == Some(line))
    };
    match example.events.iter().find(has_line).and_then(event::message) {
        Some(message) => message,
        None if example.cause.as_ref().is_some_and(|cause| cause.line == Some(line)) => job::cause(example),
        None => dim(format!("line {line}")),
    }
}
