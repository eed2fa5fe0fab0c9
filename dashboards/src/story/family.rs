//! One cause across jobs: how often, where, since when, and what to do next.

use firstfault_report::{
    Answer, Concentration, Confirmation, Event, Family, Job, Mechanism, Nature, Report, State, Suspect,
    Triage, plural, short_sha,
};

use super::{Depth, Depth::*, Story, Teller, job, words};
use crate::{
    phrase::{Phrase, Tone, code, dim, join, plain, sentence, strong, toned},
    strip::Strip,
};

pub(crate) fn tell(report: &Report, family: &Family, depth: Depth) -> Story {
    let mut teller = Teller::new(depth);
    let example = report.jobs.get(family.example);
    teller.say(Glance, "seen", [seen(report, family)]);
    teller.say(Glance, "triage", family.triage.as_ref().map(triage));
    teller.say(if family.cascade { Full } else { Summary }, "nature", [plain(&family.reason)]);
    teller.say(Full, "state", family.state_reason.iter().map(plain));
    teller.say(Summary, "began with", family.began_with.iter().map(plain));
    teller.say(Full, "axis", family.explained_by.iter().map(axis));
    let tests = family.tests.iter().map(|test| if depth == Full { test } else { words::short_test(test) });
    // In a shuffled suite a cascade begins anywhere, and a long list of places says nothing.
    let (label, most_tests) = if family.cascade { ("begins in", 4) } else { ("tests", usize::MAX) };
    let is_in_title = matches!(&family.tests[..], [test] if family.title.contains(words::short_test(test)));
    teller.say(
        if is_in_title { Full } else { Summary },
        label,
        [words::some_of(tests, teller.at_most(2).min(most_tests))],
    );
    if let Some(example) = example {
        teller.example(report, family, example);
    }
    if let Some(verdict) = &family.verdict {
        teller.say(
            Glance,
            "mechanism",
            (depth == Glance && family.cascade).then(|| plain(words::verdict(verdict))),
        );
        teller.verdict(verdict, 1, family.example_line.filter(|_| !family.cascade));
    }
    teller.suspects(family);
    if let Some(probe) = probe(report, family) {
        let gpu = probe.platform.gpu.as_ref().map(|gpu| plain(format!(" on {gpu}")));
        teller.say(Glance, "probe", [answer(probe) + gpu + ": " + sentence(&probe.summary)]);
        teller.say(Full, "probe", trials(probe));
    }
    let rows =
        family.rows.iter().map(|id| report.rows.iter().find(|row| row.id == *id).map_or(id, |row| &row.name));
    teller.say(
        Full,
        "rows",
        [words::some_of(rows.map(String::as_str), teller.at_most(0))]
            .into_iter()
            .filter(|_| report.repository.is_some()),
    );
    teller.say(Full, "cost", [cost(family)]);
    teller.say(Summary, "next", next(report, family));
    Story { badge: badge(report, family) + state(family), title: strong(&family.title), facts: teller.facts }
}

/// The headings of [`cells`].
pub(crate) const HEADINGS: [&str; 8] = ["", "nature", "family", "jobs", "trend", "where", "since", "cost"];

/// Its line in a table of families, for a rank from 0.
pub(crate) fn cells(report: &Report, rank: usize, family: &Family) -> [Phrase; 8] {
    let rate =
        if report.repository.is_none() { family.members.len().to_string() } else { words::rate(family.rate) };
    let minutes = Some(family.cost.minutes).filter(|&minutes| minutes > 0.0).map(words::minutes);
    [
        dim((rank + 1).to_string()),
        badge(report, family),
        plain(&family.title) + state(family),
        plain(rate),
        words::trend(&family.trend),
        place(family),
        since(family).unwrap_or_default(),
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

/// ` (fixed)` and the like, for a family that needs no attention now.
pub(crate) fn state(family: &Family) -> Option<Phrase> {
    match family.state {
        State::Fixed => Some(toned(Tone::Good, " (fixed)")),
        State::Quiet | State::Silenced => Some(dim(format!(" ({})", family.state))),
        State::Active => family.triage.as_ref().filter(|triage| triage.accepted).map(|_| dim(" (accepted)")),
    }
}

/// The shortest start of its id, from four characters, that no other family's has.
pub(crate) fn short_id<'a>(report: &Report, family: &'a Family) -> &'a str {
    let shared = |other: &Family| other.id.bytes().zip(family.id.bytes()).take_while(|(a, b)| a == b).count();
    let longest = report.families.iter().filter(|other| other.id != family.id).map(shared).max();
    family.id.get(..longest.unwrap_or(0).max(3) + 1).unwrap_or(&family.id)
}

/// The axis values that explain it: `windows + L4`.
fn place(family: &Family) -> Phrase {
    let value = |found: &Concentration| match found.value.to_lowercase().as_str() {
        "true" | "false" | "yes" | "no" | "0" | "1" | "" => code(format!("{}={}", found.axis, found.value)),
        _ => code(&found.value),
    };
    join(family.explained_by.iter().map(value), " + ")
}

fn since(family: &Family) -> Option<Phrase> {
    family.first_bad.as_ref().map(|commit| code(short_sha(commit)).linked(family.compare_url.as_deref()))
}

/// The newest thing that a GPU said about it.
pub(crate) fn probe<'a>(report: &'a Report, family: &Family) -> Option<&'a Confirmation> {
    let own = report.probes.iter().filter(|probe| probe.family.as_ref() == Some(&family.id));
    own.max_by_key(|probe| (probe.answer != Answer::Unavailable, probe.measured_at))
}

pub(crate) fn answer(probe: &Confirmation) -> Phrase {
    let tone = match probe.answer {
        Answer::Confirmed | Answer::Consistent => Tone::Good,
        Answer::Refuted => Tone::Bad,
        Answer::Inconclusive | Answer::Unavailable => Tone::Dim,
    };
    toned(tone, probe.answer.as_str())
}

fn seen(report: &Report, family: &Family) -> Phrase {
    let jobs = |hits, of| strong(format!("{hits} of {}", plural(of, "job")));
    let rate = match family.explained_by.first() {
        Some(Concentration { inside, outside, .. }) => {
            let elsewhere = (outside.of > 0).then(|| plain(format!(", {} elsewhere", words::rate(*outside))));
            jobs(inside.hits, inside.of) + " on " + place(family) + elsewhere
        }
        None if report.repository.is_none() => {
            let names =
                family.members.iter().filter_map(|&index| report.jobs.get(index)).map(job::short_name);
            strong(format!("{} of {}", family.members.len(), plural(report.jobs.len(), "log")))
                + ": "
                + words::some_of(names, 1)
        }
        None => jobs(family.rate.hits, family.rate.of),
    };
    let is_background = family.nature == Nature::Background;
    let has_cascade = is_background
        && report
            .families
            .iter()
            .any(|other| other.cascade && other.rows.iter().any(|row| family.rows.contains(row)));
    rate + (family.inferred > 0).then(|| dim(format!(" ({} inferred)", family.inferred)))
        + since(family).map(|commit| {
            plain(if family.explained_by.is_empty() { "; it began at " } else { ", since " }) + commit
        })
        + family.fixed_at.as_ref().map(|commit| plain(", fixed at ") + code(short_sha(commit)))
        + family.branch.as_ref().map(|branch| plain(", only on branch ") + code(branch))
        + is_background.then(|| plain(", green ones too"))
        + has_cascade.then(|| plain(". Not a cascade's start"))
}

fn axis(found: &Concentration) -> Phrase {
    let rivals = found.confounded_with.iter().map(|rival| code(format!("{}={}", rival.axis, rival.value)));
    let rivals = Some(join(rivals, ", ")).filter(|rivals| !rivals.is_empty());
    let p =
        if found.p_value < 0.001 { "p under 0.001".to_owned() } else { format!("p = {:.3}", found.p_value) };
    let interval = format!("{:.0}% to {:.0}%", found.inside.low * 100.0, found.inside.high * 100.0);
    code(format!("{}={}", found.axis, found.value))
        + plain(format!(": {interval} of its jobs (95% interval), {p}"))
        + rivals.map(|rivals| plain("; cannot be told from ") + rivals)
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
        plain(format!("{} {result}", words::mechanism(trial.mechanism)))
    })
}

fn next(report: &Report, family: &Family) -> Option<Phrase> {
    let is_probed = probe(report, family).is_some_and(|probe| probe.answer != Answer::Unavailable);
    let has_claim =
        family.verdict.as_ref().is_some_and(|verdict| verdict.mechanism != Mechanism::Undetermined);
    if family.state == State::Fixed || report.repository.is_none() {
        None
    } else if has_claim && !is_probed {
        Some(code(format!("firstfault probe confirm {}", short_id(report, family))) + dim(" (on a GPU)"))
    } else {
        family.compare_url.as_ref().map(|url| plain("read what changed: ") + code(url).linked(Some(url)))
    }
}

impl Teller {
    fn example(&mut self, report: &Report, family: &Family, example: &Job) {
        let outline = job::cascade_outline(example).filter(|_| family.cascade);
        let shown = outline.unwrap_or_else(|| example_quote(family, example));
        self.say(Summary, "example", [join([job::attempt(report, example), shown], ": ")]);
        if family.cascade {
            self.draw("example", Strip::of(example));
            self.say(Full, "example", [job::cause(example)]);
            self.say(Summary, "note", job::notes(example).take(self.at_most(2)));
        }
    }

    fn suspects(&mut self, family: &Family) {
        let (shown, rest) = family.suspects.split_at(self.at_most(1).min(family.suspects.len()));
        for Suspect { test, reason, findings } in shown {
            let more = (!rest.is_empty() && self.depth < Full).then(|| {
                plain("; then ") + words::some_of(rest.iter().map(|it| words::short_test(&it.test)), 2)
            });
            self.say(Summary, "suspects", [code(words::short_test(test)) + ": " + plain(reason) + more]);
            let findings = findings.iter().take(self.at_most(1));
            let findings =
                findings.map(|it| code(format!("{}:{}", it.file, it.line)) + ": " + sentence(&it.message));
            self.say(Summary, "suspects", findings);
        }
        self.say(Summary, "suspects", family.suspects_basis.iter().map(dim));
    }
}

/// The family's own line in a job that may have other troubles too.
fn example_quote(family: &Family, example: &Job) -> Phrase {
    let Some(line) = family.example_line else { return job::cause(example) };
    let has_line = |event: &&Event| {
        event.line == line || event.message.as_ref().is_some_and(|message| message.line == Some(line))
    };
    match example.events.iter().find(has_line).and_then(job::message) {
        Some(message) => message,
        None if example.cause.as_ref().is_some_and(|cause| cause.line == Some(line)) => job::cause(example),
        None => dim(format!("line {line}")),
    }
}
