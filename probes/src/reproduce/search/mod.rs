//! Shrinks a list of tests to a smallest set with which the fault still strikes. Nothing here starts a process.
//!
//! A test is its index among those that ran before the victim, and a set of them always runs in that order.
//! A strike is certain and a miss is not, so the search only ever moves to a set that it has seen strike.
//! Leads, checkpoints and bisection ([`narrow`]) find a small set quickly, and may err. What is reported has
//! passed [`proof`].

mod narrow;
mod proof;
#[cfg(test)]
mod tests;

pub(super) use self::proof::doubt;

/// What became of the victim in one run.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Seen {
    /// It failed as in the log.
    Struck,
    Passed,
    /// It failed in another way, or was not reached.
    Other,
}

/// Runs tests for the search.
pub(super) trait Bench {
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
pub(super) enum Part {
    /// It makes an allocator keep more for reuse.
    FillsCache,
    /// It takes something for good, but only the first time.
    TakesOnce,
    /// It leaks, or leaves something changed.
    Harms,
}

/// Tests that do the same to one resource, largest first. So if the first few do not suffice, no few do.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Group {
    pub(super) part: Part,
    pub(super) tests: Vec<usize>,
}

/// Where to look first.
#[derive(Debug, Default)]
pub(super) struct Leads {
    /// Ever wider choices of the tests that were measured to do what could cause this very fault.
    pub(super) measured: Vec<Vec<Group>>,
    /// Tests that are suspected for weaker reasons.
    pub(super) hunch: Vec<usize>,
}

/// A smallest set, sorted by blame. Both lists are empty if the victim fails alone.
#[derive(Debug, Default, PartialEq)]
pub(super) struct Found {
    pub(super) culprits: Vec<usize>,
    pub(super) also_needed: Vec<usize>,
}

pub(super) struct Search<'b, B> {
    bench: &'b mut B,
    all: Vec<usize>,
    /// The smallest set that has struck.
    guilty: Vec<usize>,
    record: Vec<(Vec<usize>, Seen)>,
    /// Whether checkpoints have shown that the fault does not always strike.
    has_wavered: bool,
    /// While measurements are being tried, the runs that they would settle it in.
    runs_foreseen: Option<usize>,
}

impl<'b, B: Bench> Search<'b, B> {
    /// Starts from `count` tests that have struck once, after so many misses.
    pub(super) fn new(bench: &'b mut B, count: usize, misses: usize) -> Self {
        let all: Vec<_> = (0..count).collect();
        let mut record = vec![(all.clone(), Seen::Passed); misses];
        record.push((all.clone(), Seen::Struck));
        Self { bench, guilty: all.clone(), all, record, has_wavered: false, runs_foreseen: None }
    }

    pub(super) fn guilty(&self) -> &[usize] {
        &self.guilty
    }

    /// How often exactly these tests struck, and how often they ran.
    pub(super) fn tally(&self, tests: &[usize]) -> (usize, usize) {
        (self.seen_with(tests).filter(|&seen| seen == Seen::Struck).count(), self.seen_with(tests).count())
    }

    /// The same for the runs that had all the guilty tests, with or without others.
    pub(super) fn tally_with_guilty(&self) -> (usize, usize) {
        let able = || self.record.iter().filter(|(ran, _)| self.guilty.iter().all(|&test| has(ran, test)));
        (able().filter(|(_, seen)| *seen == Seen::Struck).count(), able().count())
    }

    pub(super) fn find(&mut self, leads: &Leads) -> Result<Found, B::Halt> {
        let is_settled = self.follow(&leads.measured)?;
        self.runs_foreseen = None;
        if !is_settled && !self.guilty.is_empty() && !self.strikes(&[])? {
            let hunch: Vec<_> =
                leads.hunch.iter().copied().filter(|test| self.guilty.contains(test)).collect();
            if (1..self.guilty.len()).contains(&hunch.len()) {
                self.strikes(&hunch)?;
            }
            self.narrow()?;
            self.prove()?;
        }
        self.blame(leads.measured.last().map_or(&[], Vec::as_slice))
    }

    /// Tries what was measured. Says whether that settles it: a measurement that foretells which runs strike
    /// needs few of them.
    fn follow(&mut self, choices: &[Vec<Group>]) -> Result<bool, B::Halt> {
        for groups in choices {
            self.runs_foreseen = Some(self.record.len() + groups.len() + 2);
            let tests: Vec<_> = groups.iter().flat_map(|group| group.tests.iter().copied()).collect();
            if !self.strikes(&tests)? {
                continue;
            }
            let worst = groups.iter().map(|group| group.part).max();
            for group in groups {
                let likely = if Some(group.part) == worst { group.tests.len() } else { 0 };
                self.fewest(&without(&self.guilty, &group.tests), &group.tests, Some(likely))?;
            }
            // One miss could be chance.
            if let [(only, _)] = &self.misses().cloned().collect::<Vec<_>>()[..] {
                // Every test that starts a library takes something once, so that alone is no proof. The strikes
                // may have been another process's doing, which has ended since.
                let mut harmful = groups.iter().filter(|it| it.part == Part::Harms).flat_map(|it| &it.tests);
                if !harmful.any(|&test| has(&self.guilty, test)) {
                    self.strikes(&self.guilty.clone())?;
                }
                self.strikes(only)?;
            }
            return Ok(self.miss_rate() == 0.0);
        }
        Ok(false)
    }

    /// Of the tests that the fault needs, sets apart those that do nothing wrong.
    fn blame(&mut self, measured: &[Group]) -> Result<Found, B::Halt> {
        let mut innocent = Vec::new();
        for test in self.guilty.clone() {
            let part = measured.iter().find(|group| group.tests.contains(&test)).map(|group| group.part);
            let controls: Vec<_> = self.seen_with(&without(&self.guilty, &[test])).collect();
            // The victim cannot even get as far as the fault without it.
            let sets_the_stage = !controls.is_empty() && controls.iter().all(|&seen| seen == Seen::Other);
            let is_innocent = match part {
                _ if self.guilty.len() == 1 => false,
                Some(Part::FillsCache) => true,
                // If another test takes it just as well, it is a cost of the library, like the default pool.
                Some(Part::TakesOnce) => self.bench.run(&without(&self.all, &[test]), 1)? == Seen::Struck,
                Some(Part::Harms) | None => sets_the_stage,
            };
            innocent.extend(is_innocent.then_some(test));
        }
        if innocent.len() == self.guilty.len() {
            innocent.clear();
        }
        Ok(Found { culprits: without(&self.guilty, &innocent), also_needed: innocent })
    }

    /// Runs a subset of the guilty tests, which takes their place if it strikes.
    fn strikes(&mut self, tests: &[usize]) -> Result<bool, B::Halt> {
        let mut tests = tests.to_vec();
        tests.sort_unstable();
        let seen = self.bench.run(&tests, self.runs_left())?;
        if seen == Seen::Struck {
            self.guilty.clone_from(&tests);
        }
        self.record.push((tests, seen));
        Ok(seen == Seen::Struck)
    }

    fn seen_with<'s>(&'s self, tests: &'s [usize]) -> impl Iterator<Item = Seen> + 's {
        self.record.iter().filter(move |(ran, _)| ran == tests).map(|&(_, seen)| seen)
    }

    fn misses(&self) -> impl Iterator<Item = &(Vec<usize>, Seen)> {
        self.record.iter().filter(|(_, seen)| *seen != Seen::Struck)
    }

    /// How often a run that has all that the fault needs misses all the same. Zero until one has.
    fn miss_rate(&self) -> f64 {
        let (strikes, tries) = self.tally_with_guilty();
        // The runs that were kept are those that struck, so the count flatters.
        let rate = ((tries - strikes + 1) as f64 / (tries + 2) as f64).max(0.5);
        if strikes < tries || self.has_wavered { rate } else { 0.0 }
    }

    /// If one test is to blame, and the fault always strikes.
    fn runs_left(&self) -> usize {
        if let Some(runs) = self.runs_foreseen {
            return runs.saturating_sub(self.record.len()).max(1);
        }
        let (count, ways) = (self.guilty.len().max(1), self.bench.checkpoints().max(2));
        let to_narrow = (count as f64).log(ways as f64).ceil() as usize;
        let done = self.tally(&self.guilty).1 + self.tally(&[]).1;
        to_narrow + proof::RUNS_FOR_ONE.saturating_sub(done).max(1)
    }
}

fn has(sorted: &[usize], test: usize) -> bool {
    sorted.binary_search(&test).is_ok()
}

fn without(tests: &[usize], left_out: &[usize]) -> Vec<usize> {
    tests.iter().copied().filter(|test| !left_out.contains(test)).collect()
}
