//! The words of `why`, which its drawings and the comment share.

use firstfault_report::{
    Cause, Outlook, RuledFault, RuledJob, Ruling, State, Triage, Why, plural, short_sha,
};

use crate::{
    description::{family::triage, words},
    phrase::{Phrase, Tone, code, dim, join, plain, strong, toned},
};

pub(super) const COLUMNS: [&str; 4] = ["ruling", "job", "fault", "why"];

/// How many jobs did not pass and how they were ruled, in a sentence with no text of the change's.
pub fn totals(why: &Why) -> String {
    let counts = why.jobs.chunk_by(|a, b| a.ruling == b.ruling);
    let counts =
        counts.map(|jobs| plain(format!("{} {}", jobs.len(), badge(jobs[0].ruling).text().to_lowercase())));
    let totals: Phrase = match why.jobs.len() {
        0 => plain(format!("{} passed in the newest attempt, and none failed.", plural(why.passed, "job"))),
        failed => {
            plain(format!("{failed} of {} did not pass: ", plural(failed + why.passed as usize, "job")))
                + join(counts, ", ")
                + "."
        }
    };
    totals.text()
}

/// What has been run again, and what another attempt would do.
pub(super) fn reruns(why: &Why) -> Vec<Phrase> {
    const NAMED: usize = 5;
    let retried = why.retried.iter().take(NAMED).map(|job| {
        code(&job.name)
            + plain(format!(" ({} at try {})", if job.passed { "passed" } else { "failed again" }, job.times))
    });
    let others =
        why.retried.len().checked_sub(NAMED).filter(|&it| it > 0).map(|it| plain(format!("{it} more")));
    let retried = join(retried.chain(others), ", ").after("Run again so far: ");
    // Of a change that is at fault, the rulings say enough.
    let outlooks =
        why.outlooks.iter().filter(|it| it.chance.is_some() || !why.needs_attention()).map(outlook);
    [retried].into_iter().chain(outlooks).filter(|phrase| !phrase.is_empty()).collect()
}

pub(super) fn outlook(outlook: &Outlook) -> Phrase {
    let run = code(&outlook.workflow).linked(outlook.url.as_deref());
    let jobs = plural(outlook.jobs, "job");
    let odds = outlook.chance.map(|chance| {
        let more =
            outlook.attempts_for_90.filter(|&it| it > 1).map(|it| format!("; 90% takes {it} attempts"));
        let cost = words::minutes(outlook.minutes);
        plain(format!(
            " Its chance is {:.0}%, for {cost} of runner time{}.",
            100.0 * chance,
            more.unwrap_or_default()
        ))
    });
    let action = match &outlook.obstacle {
        Some(obstacle) => run + " is not run again. " + plain(obstacle),
        None if outlook.started => {
            plain(format!("Attempt {} of ", outlook.attempt + 1))
                + run
                + plain(format!(" has started, with {jobs}."))
        }
        None => plain(format!("A re-run of {jobs} can make ")) + run + " green.",
    };
    action + odds.filter(|_| outlook.obstacle.is_none())
}

/// The change, the totals, the family that was asked about, and what the history lacks.
pub(super) fn opening(why: &Why) -> Vec<Phrase> {
    let change = strong(&why.title).linked(why.url.as_deref()) + " at " + code(short_sha(&why.commit));
    let check = why.family.as_ref().map(|check| {
        let tone = if check.state == State::Fixed { Tone::Good } else { Tone::Warning };
        family(&check.title, &check.id) + ": " + toned(tone, &check.summary) + notes(check.triage.as_ref())
    });
    let gaps = why.gaps.iter().map(|gap| toned(Tone::Warning, "Partial history: ") + plain(gap));
    [change, plain(totals(why))].into_iter().chain(check).chain(gaps).collect()
}

/// The jobs, with those that have the same faults for the same reasons together.
pub(super) fn alike(why: &Why) -> Vec<Vec<&RuledJob>> {
    let key = |job: &RuledJob| {
        job.faults.iter().map(|it| (it.family.clone(), it.reason.clone())).collect::<Vec<_>>()
    };
    let mut sets = Vec::<Vec<_>>::new();
    for job in &why.jobs {
        match sets.iter_mut().find(|set| key(set[0]) == key(job)) {
            Some(set) => set.push(job),
            None => sets.push(vec![job]),
        }
    }
    sets
}

pub(super) fn table(jobs: &[RuledJob]) -> impl Iterator<Item = [Phrase; 4]> {
    jobs.iter().flat_map(|job| {
        job.faults.iter().map(|fault| {
            [
                badge(fault.ruling),
                code(&job.name).linked(job.url.as_deref()),
                join([name(fault)].into_iter().chain(quotes(fault, "here, ").into_iter().flatten()), "; "),
                reason(fault),
            ]
        })
    })
}

pub(super) fn badge(ruling: Ruling) -> Phrase {
    match ruling {
        Ruling::New => toned(Tone::Bad, "NEW"),
        Ruling::Unknown => toned(Tone::Warning, "UNKNOWN"),
        Ruling::BrokenOnBase => toned(Tone::Muted, "BROKEN ON BASE"),
        Ruling::KnownFlake => toned(Tone::Muted, "KNOWN FLAKE"),
        Ruling::Infrastructure => toned(Tone::Muted, "INFRASTRUCTURE"),
        Ruling::Consequence => dim("CONSEQUENCE"),
    }
}

pub(super) fn name(fault: &RuledFault) -> Phrase {
    fault.title.as_ref().zip(fault.family.as_ref()).map(|(title, id)| family(title, id)).unwrap_or_default()
}

pub(super) fn family(title: &str, id: &str) -> Phrase {
    plain(title) + dim(format!(" ({})", id.get(..6).unwrap_or(id)))
}

pub(super) fn reason(fault: &RuledFault) -> Phrase {
    plain(&fault.reason) + notes(fault.triage.as_ref())
}

pub(super) fn notes(written: Option<&Triage>) -> Option<Phrase> {
    written.map(|written| plain(if written.accepted { " Accepted. " } else { " " }) + triage(written))
}

/// The job's own error, and the known one to compare it with.
pub(super) fn quotes(fault: &RuledFault, label: &str) -> [Option<Phrase>; 2] {
    let text =
        |cause: &Cause| Some(&cause.text).filter(|text| !text.is_empty()).or(cause.test.as_ref()).cloned();
    let own = fault.cause.as_ref().filter(|_| fault.ruling != Ruling::Consequence);
    let known = fault.known.as_ref().and_then(text);
    let is_the_same = known.is_some() && known == own.and_then(text);
    [
        own.and_then(|cause| Some(dim(label) + words::quote(cause.line, &text(cause)?))),
        known.map(|known| {
            if is_the_same {
                dim("known in the same words")
            } else {
                dim("known as ") + words::quote(None, &known)
            }
        }),
    ]
}
