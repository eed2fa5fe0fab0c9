//! What the history says about a fault.

use firstfault_report::{Nature, Rise, Scope, Standing};

use super::{activity::Activity, axes::Focus, beginning::Beginning, period::Period, runners::Suspicion};

/// What the history says about a fault.
#[derive(Debug, Default)]
pub(in crate::history) struct Judgement {
    pub(in crate::history) nature: Nature,
    pub(in crate::history) reason: String,
    /// Whether it is a regression that fails a flaky test in the flake's own words.
    pub(in crate::history) tops_a_flake: bool,
    pub(in crate::history) focus: Option<Focus>,
    pub(super) period: Period,
    pub(in crate::history) beginning: Beginning,
    pub(in crate::history) activity: Activity,
    /// A job of the one branch that it is confined to, if that is not the default one.
    pub(in crate::history) own_branch: Option<usize>,
    pub(in crate::history) runner: Option<Suspicion>,
    pub(in crate::history) rise: Option<Rise>,
    pub(in crate::history) standing: Option<(Scope, Standing)>,
}
