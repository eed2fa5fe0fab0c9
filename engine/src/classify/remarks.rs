//! Remarks that keep a reader from trusting the wrong thing.

use firstfault_report::{Category, Kind, Role};

use super::{baseline::Baseline, context::Context, events::Observed};
use crate::log::{Facts, Instrument};

pub(super) enum Remark<'a> {
    /// The cause, on this line, is the machine's fault.
    MachineFault(Option<u64>),
    AllowedFailure {
        line: u64,
        code: i64,
    },
    /// The cause came before the trouble that ended the job.
    EarlierError {
        line: u64,
        effect: Trouble,
    },
    CommonFault {
        line: u64,
        count: usize,
        failures: usize,
    },
    /// The log's own banner names a test that has this role, and is not the onset.
    MisleadingBanner {
        line: u64,
        test: &'a str,
        role: Option<Role>,
    },
    LostTracebacks {
        line: u64,
        count: usize,
    },
    /// So many xfails hid an OOM before the onset, and there is no green log to place them by.
    HiddenOoms(usize),
    /// The onset has no traceback, and there is no green log.
    UncheckedOnset,
    /// A GPU's fault may have begun earlier. `passed_before` is `None` outside a test.
    LateFault {
        line: u64,
        passed_before: Option<&'a [Box<str>]>,
        switch: &'static str,
    },
    /// The reader's sentence on what it left out.
    Truncated(&'a str),
}

/// What an earlier error can bring about.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Trouble {
    Timeout,
    Death,
    Failure,
}

impl From<Category> for Trouble {
    fn from(category: Category) -> Self {
        match category {
            Category::Timeout => Self::Timeout,
            Category::Crash | Category::HostOom | Category::RunnerLost => Self::Death,
            _ => Self::Failure,
        }
    }
}

pub(super) fn on_events<'a>(
    observed: &[Observed<'a>],
    facts: &'a Facts,
    context: &Context<'_>,
) -> Vec<Remark<'a>> {
    let mut remarks = Vec::new();
    if let Some(onset) = observed.iter().find(|it| it.event.role == Role::Onset) {
        remarks.extend(misleading_banner(onset, observed, facts));
        remarks.extend(lost_texts(observed));
        if !context.baseline.is_some_and(Baseline::knows_health) {
            remarks.extend(unchecked_onset(onset, observed));
        }
    }
    remarks.extend(late_report(observed));
    remarks.extend(facts.truncations.iter().map(|text| Remark::Truncated(text)));
    remarks
}

/// Kernels run asynchronously, so a fault is reported by whichever call comes next.
fn late_report<'a>(observed: &[Observed<'a>]) -> Option<Remark<'a>> {
    const SWITCHES: [(&str, &str); 3] = [
        ("cuda", "CUDA_LAUNCH_BLOCKING=1"),
        ("hip", "AMD_SERIALIZE_KERNEL=3"),
        ("acl", "ASCEND_LAUNCH_BLOCKING=1"),
    ];
    let fault = observed.iter().find(|it| it.event.kind == Kind::GpuFault && !it.event.inferred)?;
    let quote = Some(fault.quote()).filter(|_| fault.error.is_none_or(|error| error.poison.is_none()))?;
    let words = quote.text.to_ascii_lowercase();
    let (_, switch) = SWITCHES.iter().find(|(library, _)| words.contains(library))?;
    let passed_before = fault.result.map(|result| &*result.passed_before);
    Some(Remark::LateFault { line: quote.line, passed_before, switch })
}

/// cuda-python's checker fires once in a session, and ignores xfails.
fn misleading_banner<'a>(
    onset: &Observed<'_>,
    observed: &[Observed<'_>],
    facts: &'a Facts,
) -> Option<Remark<'a>> {
    let session = &facts.sessions[onset.event.session? as usize];
    let banners = facts.readings.iter().filter(|reading| reading.instrument == Instrument::Banner);
    let (test, quote) = banners
        .filter(|banner| (session.line..=session.end_line).contains(&banner.line))
        .find_map(|banner| banner.test.as_ref())?;
    if onset.is_of(test) {
        return None;
    }
    let named = observed.iter().find(|it| it.event.session == onset.event.session && it.is_of(test));
    Some(Remark::MisleadingBanner { line: quote.line, test, role: named.map(|it| it.event.role) })
}

fn lost_texts(observed: &[Observed<'_>]) -> Option<Remark<'static>> {
    let death = observed.iter().find(|it| it.event.role == Role::Terminal)?;
    let is_lost = |it: &&Observed<'_>| {
        matches!(it.event.role, Role::Onset | Role::Victim)
            && it.event.status.is_failure()
            && it.error.is_none()
    };
    let count = observed.iter().filter(is_lost).count();
    (count > 0).then_some(Remark::LostTracebacks { line: death.event.line, count })
}

/// Without a green log, an xfail before the onset cannot be placed, and nor can an onset with no traceback.
fn unchecked_onset(onset: &Observed<'_>, observed: &[Observed<'_>]) -> Option<Remark<'static>> {
    let earlier = observed.iter().take_while(|it| it.event.role != Role::Onset);
    let hidden =
        earlier.filter(|it| it.event.session == onset.event.session && it.event.is_hidden_oom()).count();
    if hidden > 0 {
        return Some(Remark::HiddenOoms(hidden));
    }
    onset.result.is_some_and(|result| result.error.is_none()).then_some(Remark::UncheckedOnset)
}
