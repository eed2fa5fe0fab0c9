//! Remarks that keep a reader from trusting the wrong thing.

use firstfault_report::{Kind, Note, Role, plural};

use super::{Baseline, Context, observe::Observed};
use crate::log::{Facts, Instrument};

pub(super) fn notes(observed: &[Observed<'_>], facts: &Facts, context: &Context<'_>) -> Vec<Note> {
    let mut notes = Vec::new();
    if let Some(onset) = observed.iter().find(|it| it.event.role == Role::Onset) {
        notes.extend(misleading_banner(onset, observed, facts));
        notes.extend(lost_texts(observed));
        if !context.baseline.is_some_and(Baseline::knows_health) {
            notes.extend(unchecked_onset(onset, observed));
        }
    }
    notes.extend(late_report(observed));
    notes.extend(facts.truncations.iter().map(|text| Note { text: text.clone(), line: None }));
    notes
}

/// Kernels run asynchronously, so a fault is reported by whichever call comes next.
fn late_report(observed: &[Observed<'_>]) -> Option<Note> {
    const SWITCHES: [(&str, &str); 3] = [
        ("cuda", "CUDA_LAUNCH_BLOCKING=1"),
        ("hip", "AMD_SERIALIZE_KERNEL=3"),
        ("acl", "ASCEND_LAUNCH_BLOCKING=1"),
    ];
    let fault = observed.iter().find(|it| it.event.kind == Kind::GpuFault && !it.event.inferred)?;
    let quote = Some(fault.quote()).filter(|_| fault.error.is_none_or(|error| error.poison.is_none()))?;
    let words = quote.text.to_ascii_lowercase();
    let (_, switch) = SWITCHES.iter().find(|(library, _)| words.contains(library))?;
    let earlier = match fault.result.map(|result| &*result.passed_before) {
        Some(tests @ [_, ..]) => format!("in a test that passed just before it: {}", tests.join(", ")),
        Some([]) => "in a test that passed just before it".to_owned(),
        None => "earlier than its stack shows".to_owned(),
    };
    let text = format!(
        "The GPU reports faults late, so this one may have begun {earlier}. Run again with `{switch}` to see where."
    );
    Some(Note { text, line: Some(quote.line) })
}

/// cuda-python's checker fires once in a session, and ignores xfails.
fn misleading_banner(onset: &Observed<'_>, observed: &[Observed<'_>], facts: &Facts) -> Option<Note> {
    let session = &facts.sessions[onset.event.session? as usize];
    let banners = facts.readings.iter().filter(|reading| reading.instrument == Instrument::Banner);
    let (test, quote) = banners
        .filter(|banner| (session.line..=session.end_line).contains(&banner.line))
        .find_map(|banner| banner.test.as_ref())?;
    if onset.is_of(test) {
        return None;
    }
    let named = observed.iter().find(|it| it.event.session == onset.event.session && it.is_of(test));
    let reason = match named.map(|it| it.event.role) {
        Some(Role::Background) => "it fires once, and was spent on that background error",
        Some(Role::Victim) => "it ignores xfails, and that test is already a victim",
        _ => "it fires once, and was spent on that unrelated error",
    };
    let text = format!("The log's own \"first OOM\" banner names {test}, which is not the onset: {reason}.");
    Some(Note { text, line: Some(quote.line) })
}

fn lost_texts(observed: &[Observed<'_>]) -> Option<Note> {
    let death = observed.iter().find(|it| it.event.role == Role::Terminal)?;
    let is_lost = |it: &&Observed<'_>| {
        matches!(it.event.role, Role::Onset | Role::Victim)
            && it.event.status.is_failure()
            && it.error.is_none()
    };
    let lost = observed.iter().filter(is_lost).count();
    let text = format!(
        "The process died before it printed the tracebacks of {}, so their part in the cascade is inferred.",
        plural(lost, "failure")
    );
    (lost > 0).then_some(Note { text, line: Some(death.event.line) })
}

/// Without a green log, an xfail before the onset cannot be placed, and nor can an onset with no traceback.
fn unchecked_onset(onset: &Observed<'_>, observed: &[Observed<'_>]) -> Option<Note> {
    let earlier = observed.iter().take_while(|it| it.event.role != Role::Onset);
    let hidden =
        earlier.filter(|it| it.event.session == onset.event.session && it.event.is_hidden_oom()).count();
    let text = if hidden > 0 {
        format!(
            "{} hid an OOM before the onset. A green log of this row (--baseline) would show whether that is background.",
            plural(hidden, "xfail")
        )
    } else if onset.result.is_some_and(|result| result.error.is_none()) {
        "With no green log of this row (--baseline), a background error could pass for the onset.".to_owned()
    } else {
        return None;
    };
    Some(Note { text, line: None })
}
