//! What the rest of a report says about a family.

use firstfault_report::{Answer, Confirmation, Family, Report};

/// The shortest start of its id, from four characters, that no other family's has.
pub(crate) fn short_id<'a>(report: &Report, family: &'a Family) -> &'a str {
    let shared = |other: &Family| other.id.bytes().zip(family.id.bytes()).take_while(|(a, b)| a == b).count();
    let longest = report.families.iter().filter(|other| other.id != family.id).map(shared).max();
    family.id.get(..longest.unwrap_or(0).max(3) + 1).unwrap_or(&family.id)
}

/// The newest thing that a GPU said about it.
pub(crate) fn probe<'a>(report: &'a Report, family: &Family) -> Option<&'a Confirmation> {
    let own = report.probes.iter().filter(|probe| family.ids().any(|id| probe.family.as_deref() == Some(id)));
    own.max_by_key(|probe| (probe.answer != Answer::Unavailable, probe.measured_at))
}
