//! What tests left changed, other than memory.

use firstfault_report::plural;
use serde::Serialize;

use super::{
    event::{Event, Setting, tests},
    repeats::Repeats,
};

#[derive(Clone, Debug, PartialEq, Serialize)]
pub(crate) struct Change {
    pub(crate) test: String,
    pub(crate) setting: Setting,
    /// How it was left, in words.
    pub(crate) value: String,
    /// The later test that put an end to it.
    pub(crate) undone_in: Option<String>,
}

/// The changes of one process.
pub(super) fn changes(events: &[Event], repeats: &Repeats) -> Vec<Change> {
    let mut changes = Vec::<Change>::new();
    for test in tests(events) {
        for change in changes.iter_mut().filter(|change| change.undone_in.is_none()) {
            if test.undone.iter().any(|(_, value)| *value == change.value) {
                change.undone_in = Some(test.name.clone());
            }
        }
        // Libraries open files once and keep them, so only those that a test opens every time count.
        let again = repeats.of(&test.name).map_or(0, |again| again.growth.descriptors);
        let kept = test.growth.descriptors.min(again);
        let descriptors =
            (kept > 0).then(|| (Setting::Descriptors, format!("{} left open", plural(kept, "descriptor"))));
        changes.extend(test.changed.iter().cloned().chain(descriptors).map(|(setting, value)| Change {
            test: test.name.clone(),
            setting,
            value,
            undone_in: None,
        }));
    }
    changes
}

/// The tests of one process that kept descriptors and have no repeat, each with its count.
pub(super) fn unchecked_descriptors(events: &[Event], repeats: &Repeats) -> Vec<(String, i64)> {
    let unchecked =
        tests(events).filter(|test| test.growth.descriptors > 0 && repeats.of(&test.name).is_none());
    unchecked.map(|test| (test.name.clone(), test.growth.descriptors)).collect()
}
