//! Who else has this error.

use firstfault_report::{
    answer::{Found, Search, Share, Unsearched},
    plural,
};

use super::{
    Sheet,
    words::{address, origin},
};
use crate::{
    phrase::{Phrase, Tone, code, dim, join, plain, sentence, strong, toned},
    sheet::Section,
};

/// What `grep` found: the sums first, and then the newest jobs' lines.
pub fn search(search: &Search) -> Sheet {
    const JOBS: usize = 5;
    const MATCHES: usize = 3;
    let title = strong("Search for ") + join(search.patterns.iter().map(|it| code(it).clip(100)), " or ");
    let lines_of = |(nth, found): (usize, &Found)| {
        let unlisted = found.matches as usize - found.lines.iter().filter(|line| line.marked).count();
        let section = Section::log("line", &found.lines).out_of(found.lines.len() + unlisted);
        section
            .headed_by(origin(&found.job) + ": " + strong(&found.job.name))
            .showing(MATCHES)
            .nth_of(nth, JOBS)
    };
    let mut sections = vec![Section::words([unsearched(&search.unsearched)]), sums(search)];
    if search.jobs.iter().all(|found| found.lines.is_empty()) {
        let line = |it: &Found| vec![plain(it.matches.to_string()), origin(&it.job), code(&it.job.name)];
        let jobs = search.jobs.iter().map(line);
        sections.push(Section::table("job", ["lines", "job", "name"], jobs).showing(4 * JOBS));
    } else {
        sections.extend(search.jobs.iter().enumerate().map(lines_of));
    }
    Sheet { title, lead: totals(search), sections, ..Sheet::default() }
}

fn totals(search: &Search) -> Phrase {
    let searched = plural(search.searched, "log");
    if search.searched == 0 {
        return plain("There is no log to search.");
    } else if search.jobs.is_empty() {
        return plain(format!("No line matches, in the {searched} searched."));
    }
    let outcome = |share: &Share| {
        let kind = match share.name.as_str() {
            "failed" => "red",
            "passed" => "green",
            other => other,
        };
        plain(format!("{} of {} {kind}", share.hits, share.of))
    };
    let lines = plural(search.jobs.iter().map(|found| found.matches).sum::<u64>(), "line");
    let is_in_green = search.outcomes.iter().any(|share| share.name == "passed" && share.hits > 0);
    plain(format!("{lines} in {} of {searched}: ", search.jobs.len()))
        + join(search.outcomes.iter().map(outcome), ", ")
        + "."
        + is_in_green.then(|| toned(Tone::Warning, " Green jobs print it too, so by itself it fails none."))
}

fn unsearched(jobs: &Unsearched) -> Phrase {
    let damage = jobs.unreadable.first().map(|first| format!("unreadable ({first})")).unwrap_or_default();
    let reasons = [
        (jobs.green_not_fetched, "green and not fetched (`fetch --green all` gets them)"),
        (jobs.not_fetched, "red or cancelled and not fetched"),
        (jobs.pruned, "pruned"),
        (jobs.unavailable, "not on GitHub"),
        (jobs.unreadable.len() as u32, &damage),
    ];
    let total: u32 = reasons.iter().map(|(count, _)| count).sum();
    let reasons = reasons.iter().filter(|(count, _)| *count > 0);
    let reasons = join(reasons.map(|(count, reason)| sentence(format!("{count} {reason}"))), ", ");
    match total {
        0 => Phrase::default(),
        _ => (plain(format!("{} could not be searched: ", plural(total, "log"))) + reasons + ".").dimmed(),
    }
}

fn sums(search: &Search) -> Section {
    const MOST: usize = 4;
    let seen = [("first seen", search.jobs.last()), ("last seen", search.jobs.first())];
    let seen = seen.into_iter().filter_map(|(label, found)| Some((label, &found?.job)));
    let seen = seen.flat_map(|(label, job)| [(label, origin(job)), (label, address(job.url.as_deref()))]);
    let spread = [("row", &search.rows), ("runner", &search.runners), ("branch", &search.branches)];
    let spread = spread.into_iter().flat_map(|(label, shares)| {
        let share = |it: &Share| plain(format!("{} of {}  ", it.hits, it.of)) + code(&it.name);
        let rest = &shares[shares.len().min(MOST)..];
        let (hits, of) = rest.iter().fold((0, 0), |(hits, of), it| (hits + it.hits, of + it.of));
        let rest = (hits > 0).then(|| dim(format!("{hits} of {of}  on {}", plural(rest.len(), "other"))));
        shares.iter().take(MOST).map(share).chain(rest).map(move |words| (label, words))
    });
    Section::facts(seen.chain(spread))
}
