//! When a test started failing, and where.

use firstfault_report::{
    Nature, Rate, State,
    answer::{JobRef, Results, TestError, TestFamily, TestRecord, TestRecords, TestRow},
    plural, short_sha,
};

use super::{
    Sheet,
    words::{address, origin},
};
use crate::{
    description::words,
    phrase::{Phrase, Tone, code, dim, join, plain, sentence, strong, toned},
    sheet::Section,
};

/// The record of the test that fails most, after a table of all that match.
pub fn test(records: &TestRecords) -> Sheet {
    let title = strong("Record of ") + code(&records.pattern).clip(100);
    let gaps = Section::words(records.gaps.iter().map(|gap| sentence(gap).dimmed()));
    let Some(first) = records.tests.first() else {
        let logs = plural(records.logs, "log");
        let lead = format!(
            "No test's name matches, in the {logs} read. A log with only dots names no passing test."
        );
        return Sheet { title, lead: plain(lead), sections: vec![gaps], ..Sheet::default() };
    };
    if records.matched == 1 {
        let (title, sections) =
            (strong("Record of ") + code(&first.test), details(first).chain([gaps]).collect());
        return Sheet { title, lead: summary(first), sections, ..Sheet::default() };
    }
    let line = |it: &TestRecord| {
        let victim = (it.as_victim > 0).then(|| plain(it.as_victim.to_string()));
        vec![code(&it.test), share(it.results), victim.unwrap_or_default(), trend(&it.trend)]
    };
    let table =
        Section::table("test", ["test", "failed", "as a victim", "trend"], records.tests.iter().map(line));
    let mut sections = vec![table.out_of(records.matched as usize).showing(10)];
    if first.results.failed > 0 {
        sections.push(Section::words([summary(first)]).headed_by(strong("The first: ") + code(&first.test)));
        sections.extend(details(first));
    }
    sections.push(gaps);
    Sheet { title, lead: plain(format!("{} tests match.", records.matched)), sections, ..Sheet::default() }
}

fn summary(record: &TestRecord) -> Phrase {
    let Results { failed, .. } = record.results;
    let jobs = plural(record.results.ran(), "job");
    let ran_on = record.rows.iter().filter(|row| row.results.ran() > 0).count();
    let failed_on = record.rows.iter().filter(|row| row.results.failed > 0).count();
    let counts = match (failed, record.results.passed) {
        (0, 0) => {
            return plain(
                "It has neither passed nor failed: it is skipped or xfailed wherever it is reached.",
            );
        }
        (0, _) => toned(Tone::Good, "It has never failed") + plain(format!(", in {jobs}.")),
        _ => {
            plain("It failed in ")
                + strong(format!("{failed} of {jobs}"))
                + plain(format!(", on {failed_on} of {}.", plural(ran_on, "row")))
        }
    };
    let victim = record.mostly_victim.then(|| {
        toned(
            Tone::Warning,
            format!(" In {} of those it only failed as a cascade's victim,", record.as_victim),
        ) + " so quarantining it would help nobody: fix the cascade."
    });
    counts + victim
}

fn details(record: &TestRecord) -> impl Iterator<Item = Section> {
    let job = |label, job: &Option<JobRef>| (label, job.as_ref().map(origin).unwrap_or_default());
    let link = record.first_failure.as_ref().and_then(|job| job.url.as_deref());
    let cases = record.failing_cases.iter().filter_map(|case| case.strip_prefix(&record.test));
    let onsets = (record.as_onset > 0).then(|| format!("{} began in it", plural(record.as_onset, "cascade")));
    let falls = (record.as_victim > 0)
        .then(|| format!("it failed as a victim in {}", plural(record.as_victim, "job")));
    let facts = Section::facts([
        ("results", results(record.results) + "  " + trend(&record.trend)),
        job("first failure", &record.first_failure),
        ("first failure", address(link)),
        job("last failure", &record.last_failure),
        job("last pass", &record.last_pass),
        ("fails with", words::some_of(cases.filter(|case| !case.is_empty()), 4)),
        ("cascades", join(onsets.into_iter().chain(falls).map(plain), "; ")),
    ]);
    let families = Section::facts(record.families.iter().map(|it| ("family", family(it)))).showing(4);
    let errors = Section::facts(record.errors.iter().map(|it| ("error", error(it)))).showing(3);
    let rows =
        Section::table("row", ["row", "failed", "skipped", "trend", "since"], record.rows.iter().map(row));
    [facts, families.counting("family"), errors.counting("error"), rows.showing(8)].into_iter()
}

fn results(results: Results) -> Phrase {
    let presumed = (results.presumed > 0).then(|| dim(format!(" ({} presumed)", results.presumed)));
    let count = |count: u32, word: &str| (count > 0).then(|| plain(format!("{count} {word}")));
    let counts = [
        count(results.failed, "failed"),
        count(results.passed, "passed").map(|passed| passed + presumed),
        count(results.skipped, "skipped"),
        count(results.xfailed, "xfailed"),
    ];
    join(counts.into_iter().flatten(), ", ")
}

fn family(family: &TestFamily) -> Phrase {
    let tone = if family.nature == Nature::Regression { Tone::Bad } else { Tone::Warning };
    let state = (family.state != State::Active).then(|| dim(format!(" ({})", family.state)));
    let place = join(family.explained_by.iter().map(code), " + ").after(" on ");
    let commit = family.first_bad.as_ref().map(|commit| code(short_sha(commit)));
    let start = join([commit, family.began_with.as_ref().map(sentence)].into_iter().flatten(), ", ");
    code(family.id.get(..6).unwrap_or(&family.id))
        + " "
        + toned(tone, family.nature.as_str())
        + state
        + plain(format!(", {}", plural(family.jobs, "job")))
        + place
        + since(&family.first_failure).after(" since ")
        + start.after(", began with ")
        + ": "
        + code(&family.title).clip(80)
}

fn error(error: &TestError) -> Phrase {
    let job = error.job.id.map(|id| plain(format!(", last in job {id}")).linked(error.job.url.as_deref()));
    plain(plural(error.jobs, "job")) + job + ", " + words::quote(error.line, &error.text).clip(160)
}

fn row(row: &TestRow) -> Vec<Phrase> {
    let muted = Some(row.results.skipped + row.results.xfailed).filter(|&count| count > 0);
    let muted = muted.map(|count| plain(count.to_string())).unwrap_or_default();
    let since = row.first_failure.as_ref().map(since).unwrap_or_default();
    vec![code(&row.name), share(row.results), muted, trend(&row.trend), since]
}

fn since(job: &JobRef) -> Phrase {
    let date = job.started_at.map(|time| plain(time.strftime("%Y-%m-%d").to_string()));
    date.unwrap_or_default().linked(job.url.as_deref())
}

fn share(results: Results) -> Phrase {
    plain(format!("{} of {}", results.failed, results.ran()))
}

fn trend(slices: &[Results]) -> Phrase {
    let rates: Vec<_> =
        slices.iter().map(|it| Rate { hits: it.failed, of: it.ran(), ..Rate::default() }).collect();
    words::trend(&rates)
}
