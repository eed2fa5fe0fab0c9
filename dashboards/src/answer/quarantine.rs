//! What could be quarantined, and what has become of what is.

use firstfault_report::{
    answer::{CheckedEntry, EntryState, Excuse, Proposal, QuarantineCheck, QuarantineProposals},
    plural,
};

use super::Sheet;
use crate::{
    phrase::{Phrase, Tone, code, join, plain, strong, toned},
    sheet::Section,
};

const NAMES_LISTED: usize = 6;
const FAMILIES_SHOWN: usize = 8;

/// The entries that would be added for each family, and then the families that are refused.
pub fn quarantine_proposals(all: &QuarantineProposals) -> Sheet {
    let (refused, proposed): (Vec<_>, Vec<_>) = all.proposals.iter().partition(|it| it.refusal.is_some());
    let lead = match proposed.first() {
        Some(first) => {
            plain(format!("{} can be quarantined. To add one: ", plural(proposed.len(), "family")))
                + code(format!("firstfault quarantine add {} --owner NAME --ticket LINK", first.family))
        }
        None => plain("There is no flaky test to quarantine."),
    };
    let proposal = |it: &Proposal| {
        let evidence =
            plain(format!("In {} of {}. {}", it.rate.hits, plural(it.rate.of, "job"), it.evidence));
        let facts = it.excuses.iter().flat_map(excuse);
        Section::facts(facts.chain([("evidence", evidence), ("owners", names(&it.owners))]))
            .headed_by(heading(toned(Tone::Good, "Proposed"), it))
    };
    let refusal = |it: &Proposal| {
        Section::facts(it.refusal.iter().map(|refusal| ("because", plain(refusal))))
            .headed_by(heading(toned(Tone::Bad, "Refused"), it))
            .counting("refusal")
    };
    let proposed = (0..).zip(proposed).map(|(nth, it)| proposal(it).nth_of(nth, FAMILIES_SHOWN));
    let refused = (0..).zip(refused).map(|(nth, it)| refusal(it).nth_of(nth, FAMILIES_SHOWN));
    let sections = proposed.chain(refused).collect();
    Sheet { title: strong("Quarantine proposals"), lead, sections, ..Sheet::default() }
}

/// Each entry's state, with the evidence and what to do.
pub fn quarantine_check(check: &QuarantineCheck) -> Sheet {
    let pressing = check.entries.iter().filter(|entry| entry.state.needs_attention()).count();
    let entries = plural(check.entries.len(), "entry");
    let lead = match pressing {
        0 => plain(format!("It has {entries}, and needs no change.")),
        _ => plain(format!("It has {entries}. ")) + toned(Tone::Bad, format!("{pressing} must be changed.")),
    };
    let sections = check.entries.iter().map(entry).collect();
    Sheet { title: strong("Quarantine in ") + code(&check.file), lead, sections, ..Sheet::default() }
}

fn entry(entry: &CheckedEntry) -> Section {
    let state = match entry.state {
        EntryState::Harmful => toned(Tone::Bad, "Hides a bug"),
        EntryState::Lapsed => toned(Tone::Bad, "Lapsed"),
        EntryState::Fixed => toned(Tone::Good, "Proved fixed"),
        EntryState::Silenced => toned(Tone::Warning, "No longer runs"),
        EntryState::Unseen => strong("Not seen"),
        EntryState::Holds => strong("Holds"),
    };
    let excused =
        (entry.excused_jobs > 0).then(|| plain(format!("in {}", plural(entry.excused_jobs, "green log"))));
    let facts = [
        (
            "not on",
            names(&entry.other_rows) + (!entry.other_rows.is_empty()).then(|| plain(", where it fails too")),
        ),
        ("excused", excused.unwrap_or_default()),
        ("owner", code(&entry.owner)),
        ("ticket", code(&entry.ticket).linked(Some(&entry.ticket))),
        ("expires", plain(entry.expires.to_string())),
    ];
    Section::facts([("why", plain(&entry.reason))].into_iter().chain(excuse(&entry.excuse)).chain(facts))
        .headed_by(state + ": " + code(&entry.excuse.family) + plain(format!(", line {}", entry.line)))
}

fn heading(verdict: Phrase, proposal: &Proposal) -> Phrase {
    verdict + ": " + code(&proposal.family) + " " + code(&proposal.title)
}

fn excuse(excuse: &Excuse) -> [(&'static str, Phrase); 3] {
    [("tests", names(&excuse.tests)), ("error", code(&excuse.error)), ("rows", names(&excuse.rows))]
}

fn names(names: &[String]) -> Phrase {
    let more =
        (names.len() > NAMES_LISTED).then(|| plain(format!(" and {} more", names.len() - NAMES_LISTED)));
    join(names.iter().take(NAMES_LISTED).map(code), ", ") + more
}
