//! The answer of `why`, as text, Markdown or HTML.

mod comment;

use firstfault_report::{
    Cause, Outlook, RuledFault, RuledJob, Ruling, State, Triage, Why, plural, short_sha,
};

pub use self::comment::comment;
use crate::{
    html,
    markdown::{inline, table_heading, table_line},
    phrase::{Phrase, Tone, code, dim, join, plain, spaces, strong, toned},
    story::{family::triage, words},
    text::{Options, painted},
};

const COLUMNS: [&str; 4] = ["ruling", "job", "fault", "why"];

/// A line for each job, and the evidence once for each run of jobs that share it.
pub fn text(why: &Why, options: Options) -> String {
    let width = options.width.max(40);
    let margin = why.jobs.iter().map(|job| badge(job.ruling).width() + 2).max().unwrap_or(0);
    let indented = |indent: usize, phrase: Phrase| {
        let lines = phrase.wrap(width - indent, if options.all { usize::MAX } else { 3 });
        lines.into_iter().map(move |line| spaces(indent) + line)
    };
    let mut lines: Vec<_> =
        opening(why).into_iter().flat_map(|phrase| phrase.wrap(width, usize::MAX)).collect();
    for jobs in alike(why) {
        lines.push(Phrase::default());
        let line = |job: &&RuledJob| badge(job.ruling).fit(margin) + code(&job.name).squeeze(width - margin);
        lines.extend(jobs.iter().map(line));
        for fault in &jobs[0].faults {
            let own = (fault.ruling != jobs[0].ruling).then(|| badge(fault.ruling));
            let label = if jobs.len() > 1 { "in the first, " } else { "here, " };
            let quotes = quotes(fault, label).into_iter().flatten();
            let phrases = [join([join([own.unwrap_or_default(), name(fault)], " "), reason(fault)], ": ")]
                .into_iter()
                .chain(quotes);
            lines.extend(phrases.filter(|it| !it.is_empty()).flat_map(|it| indented(4, it)));
        }
    }
    for phrase in reruns(why) {
        lines.push(Phrase::default());
        lines.extend(phrase.wrap(width, usize::MAX));
    }
    lines.iter().map(|line| painted(line, options.color) + "\n").collect()
}

/// A table, for a comment or a job summary.
pub fn markdown(why: &Why) -> String {
    let paragraphs: Vec<_> = opening(why).iter().chain(&reruns(why)).map(inline).collect();
    let heading = if why.jobs.is_empty() { String::new() } else { table_heading(&COLUMNS) };
    format!("{}\n{heading}{}", paragraphs.join("\n\n"), table(&why.jobs).map(table_line).collect::<String>())
}

/// The same table as a page that needs no other file.
pub fn html(why: &Why) -> String {
    let opening = opening(why);
    let remarks: String =
        opening[2..].iter().chain(&reruns(why)).map(|it| format!("<p>{}</p>\n", html::inline(it))).collect();
    let body = html::table("", COLUMNS, table(&why.jobs).map(|cells| cells.map(|cell| html::inline(&cell))));
    html::document(&opening[0], &opening[1], "", &remarks, &body)
}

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
fn reruns(why: &Why) -> Vec<Phrase> {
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

fn outlook(outlook: &Outlook) -> Phrase {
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
fn opening(why: &Why) -> Vec<Phrase> {
    let change = strong(&why.title).linked(why.url.as_deref()) + " at " + code(short_sha(&why.commit));
    let check = why.family.as_ref().map(|check| {
        let tone = if check.state == State::Fixed { Tone::Good } else { Tone::Warning };
        family(&check.title, &check.id) + ": " + toned(tone, &check.summary) + notes(check.triage.as_ref())
    });
    let gaps = why.gaps.iter().map(|gap| toned(Tone::Warning, "Partial history: ") + plain(gap));
    [change, plain(totals(why))].into_iter().chain(check).chain(gaps).collect()
}

/// The jobs, with those that have the same faults for the same reasons together.
fn alike(why: &Why) -> Vec<Vec<&RuledJob>> {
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

fn table(jobs: &[RuledJob]) -> impl Iterator<Item = [Phrase; 4]> {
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

fn badge(ruling: Ruling) -> Phrase {
    match ruling {
        Ruling::New => toned(Tone::Bad, "NEW"),
        Ruling::Unknown => toned(Tone::Warning, "UNKNOWN"),
        Ruling::BrokenOnBase => toned(Tone::Muted, "BROKEN ON BASE"),
        Ruling::KnownFlake => toned(Tone::Muted, "KNOWN FLAKE"),
        Ruling::Infrastructure => toned(Tone::Muted, "INFRASTRUCTURE"),
        Ruling::Consequence => dim("CONSEQUENCE"),
    }
}

fn name(fault: &RuledFault) -> Phrase {
    fault.title.as_ref().zip(fault.family.as_ref()).map(|(title, id)| family(title, id)).unwrap_or_default()
}

fn family(title: &str, id: &str) -> Phrase {
    plain(title) + dim(format!(" ({})", id.get(..6).unwrap_or(id)))
}

fn reason(fault: &RuledFault) -> Phrase {
    plain(&fault.reason) + notes(fault.triage.as_ref())
}

fn notes(written: Option<&Triage>) -> Option<Phrase> {
    written.map(|written| plain(if written.accepted { " Accepted. " } else { " " }) + triage(written))
}

/// The job's own error, and the known one to compare it with.
fn quotes(fault: &RuledFault, label: &str) -> [Option<Phrase>; 2] {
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
