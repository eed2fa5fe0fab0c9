//! What a search is given, and what it gives back.

/// What became of the victim in one run.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(in crate::reproduce) enum Seen {
    /// It failed as in the log.
    Struck,
    Passed,
    /// It failed in another way, or was not reached.
    Other,
}

/// Runs tests for the search.
pub(in crate::reproduce) trait Bench {
    /// Why there will be no more runs.
    type Halt;

    /// Runs `tests` and then the victim. `runs_left` is an estimate.
    fn run(&mut self, tests: &[usize], runs_left: usize) -> Result<Seen, Self::Halt>;

    /// How often the victim may be run within one run. Zero if the runner cannot do that.
    fn checkpoints(&self) -> usize;

    /// Runs each leg and the victim after it, all in one process. Returns the leg after which the fault struck.
    fn scout(&mut self, legs: &[Vec<usize>], runs_left: usize) -> Result<Option<usize>, Self::Halt>;
}

/// What a test was measured to do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
pub(in crate::reproduce) enum Part {
    /// It makes an allocator keep more for reuse.
    FillsCache,
    /// It takes something for good, but only the first time.
    TakesOnce,
    /// It leaks, or leaves something changed.
    Harms,
}

/// Tests that do the same to one resource, largest first. So if the first few do not suffice, no few do.
#[derive(Clone, Debug, PartialEq)]
pub(in crate::reproduce) struct Group {
    pub(in crate::reproduce) part: Part,
    pub(in crate::reproduce) tests: Vec<usize>,
}

/// Where to look first.
#[derive(Debug, Default)]
pub(in crate::reproduce) struct Leads {
    /// Ever wider choices of the tests that were measured to do what could cause this very fault.
    pub(in crate::reproduce) measured: Vec<Vec<Group>>,
    /// Tests that are suspected for weaker reasons.
    pub(in crate::reproduce) hunch: Vec<usize>,
}

/// A smallest set, sorted by blame. Both lists are empty if the victim fails alone.
#[derive(Debug, Default, PartialEq)]
pub(in crate::reproduce) struct Found {
    pub(in crate::reproduce) culprits: Vec<usize>,
    pub(in crate::reproduce) also_needed: Vec<usize>,
}
