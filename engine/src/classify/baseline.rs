//! What other jobs of a row show.

use std::sync::Arc;

use firstfault_report::{Kind, Status};
use rustc_hash::{FxHashMap, FxHashSet};
use xxhash_rust::xxh3::xxh3_64;

use super::test_name::test_function;
use crate::log::{Error, Facts, Turnout, first_format_shape, shape};

/// Enough of an xfail's reason to know it from others by.
const TELLING_PREFIX: usize = 6;

/// What other jobs of a row show: what is normal when it is healthy, and the texts that a crash can lose.
#[derive(Clone, Debug, Default)]
pub struct Baseline {
    healthy_logs: u32,
    /// By the hash of a test's name, since a row has thousands.
    health: FxHashMap<u64, Health>,
    /// The shapes of the lines that look like errors, or end a step, in healthy logs.
    shapes: FxHashSet<u32>,
    /// Each test's whole xfail reasons.
    reasons: FxHashMap<Arc<str>, Vec<Recalled>>,
    /// Each test function's errors, one of each kind.
    errors: FxHashMap<Box<str>, Vec<Recalled>>,
    /// The kind of cascade to which a test function is known to fall.
    victims: FxHashMap<Box<str>, Kind>,
}

/// How often a test did what in healthy logs.
#[derive(Clone, Copy, Debug, Default)]
struct Health {
    passed: u32,
    xfailed: u32,
}

/// A text from another job.
#[derive(Clone, Debug)]
pub(super) struct Recalled {
    pub text: Arc<str>,
    pub kind: Kind,
    times: u32,
}

impl Baseline {
    /// Learns from a green log of the row.
    pub fn learn_healthy(&mut self, facts: &Facts) {
        self.healthy_logs += 1;
        self.shapes.extend(&facts.shapes);
        for session in &facts.sessions {
            for reached in session.order.iter().filter(|reached| reached.turnout == Turnout::Passed) {
                self.learn_pass(reached.test);
            }
            // Letter output names no passes, but its summary names the xfails.
            for result in session.results.iter().filter(|it| it.status == Status::Xfailed && !it.excused) {
                if let Some(test) = &result.test {
                    self.health_mut(test).xfailed += 1;
                }
            }
        }
        self.learn_sibling(facts);
    }

    /// Learns that a test passed in a green log whose `Session::order` has been taken out.
    #[doc(hidden)]
    pub fn learn_pass(&mut self, test: &str) {
        self.health_mut(test).passed += 1;
    }

    /// Learns whole xfail reasons and errors from any other log of the row. Ignores `Session::order`.
    pub fn learn_sibling(&mut self, facts: &Facts) {
        for result in facts.sessions.iter().flat_map(|session| &session.results) {
            let (Some(test), Some(error)) = (&result.test, &result.error) else { continue };
            match result.status {
                Status::Xfailed if !error.cut && !result.excused => {
                    tally(self.reasons.entry(Arc::clone(test)).or_default(), error, |known| {
                        known.text == error.text
                    });
                }
                Status::Failed | Status::Error => {
                    let errors = self.errors.entry(test_function(test).into()).or_default();
                    tally(errors, error, |known| known.kind == error.kind);
                }
                _ => {}
            }
        }
    }

    /// Learns that a test whose error no log has falls to cascades of this kind in other jobs.
    pub fn learn_victim(&mut self, test: &str, kind: Kind) {
        self.victims.insert(test_function(test).into(), kind);
    }

    /// The kind of cascade to which the test is known to fall.
    pub(super) fn falls_to(&self, test: &str) -> Option<Kind> {
        self.victims.get(test_function(test)).copied()
    }

    /// Whether it has seen the row healthy.
    pub(super) fn knows_health(&self) -> bool {
        self.healthy_logs > 0
    }

    /// Whether a healthy log has a line like this one. Either log may have been read by the first parser.
    pub(super) fn has_line(&self, text: &str, stored_shape: u32) -> bool {
        [stored_shape, shape(text), first_format_shape(text)].iter().any(|shape| self.shapes.contains(shape))
    }

    /// Whether the test usually xfails when the row is healthy. A green job can hold a short cascade
    /// whose only victims were xfails, so once is not enough.
    pub(super) fn usually_xfails(&self, test: &str) -> bool {
        let Health { passed, xfailed } = self.health_of(test);
        xfailed > passed
    }

    /// Whether the test usually passes when the row is healthy.
    pub(super) fn usually_passes(&self, test: &str) -> bool {
        self.health_of(test).passed > 0 && !self.usually_xfails(test)
    }

    /// The whole reason of an xfail whose reason was cut to `start`.
    pub(super) fn reason(&self, test: &str, start: &str) -> Option<&Recalled> {
        let fits = |reason: &&Recalled| reason.text.starts_with(start);
        let own =
            self.reasons.get(test).and_then(|reasons| reasons.iter().filter(fits).max_by_key(|it| it.times));
        if own.is_some() || start.len() < TELLING_PREFIX {
            return own;
        }
        // Another test's reason will do, if all that start this way agree on what they hide.
        let mut others = self.reasons.values().flatten().filter(fits);
        let chosen = others.clone().max_by_key(|it| (it.times, &it.text))?;
        others.all(|other| other.kind == chosen.kind).then_some(chosen)
    }

    /// The error with which the test nearly always fails.
    pub(super) fn error(&self, test: &str) -> Option<&Recalled> {
        let errors = self.errors.get(test_function(test))?;
        let all: u32 = errors.iter().map(|error| error.times).sum();
        errors.iter().find(|error| 3 * error.times >= 2 * all)
    }

    fn health_of(&self, test: &str) -> Health {
        self.health.get(&xxh3_64(test.as_bytes())).copied().unwrap_or_default()
    }

    fn health_mut(&mut self, test: &str) -> &mut Health {
        self.health.entry(xxh3_64(test.as_bytes())).or_default()
    }
}

fn tally(known: &mut Vec<Recalled>, error: &Error, is_same: impl Fn(&Recalled) -> bool) {
    match known.iter_mut().find(|known| is_same(known)) {
        Some(same) => same.times += 1,
        None => known.push(Recalled { text: Arc::clone(&error.text), kind: error.kind, times: 1 }),
    }
}
