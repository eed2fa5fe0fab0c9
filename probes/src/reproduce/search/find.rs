//! The order of a search: the leads, then narrowing, then proof, and last who is to blame.

use super::{
    runs::{Search, has, without},
    terms::{Bench, Found, Group, Leads, Part, Seen},
};

impl<B: Bench> Search<'_, B> {
    pub(in crate::reproduce) fn find(&mut self, leads: &Leads) -> Result<Found, B::Halt> {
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
}
