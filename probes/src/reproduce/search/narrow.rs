//! Finds the needed tests one at a time, last first: the last is where the shortest prefix that strikes ends.

use super::{
    runs::{Search, has, without},
    terms::Bench,
};

/// Among this few tests, bisection is as quick as checkpoints.
const FEW: usize = 4;
/// How sure a bisection must be of its result. The proof catches its errors, at the price of more runs.
const SURE: f64 = 0.95;

impl<B: Bench> Search<'_, B> {
    pub(super) fn narrow(&mut self) -> Result<(), B::Halt> {
        let (mut kept, mut trusts_scouts) = (Vec::new(), self.bench.checkpoints() > 0);
        loop {
            let pool = without(&self.guilty, &kept);
            if pool.len() <= 1 {
                return Ok(());
            }
            let hint = if trusts_scouts && pool.len() > FEW { self.scout(&kept, &pool)? } else { None };
            if let Some(count @ 1..) = hint
                && self.strikes_soon(&[&kept[..], &pool[count - 1..count]].concat())?
            {
                return Ok(());
            }
            let count = self.fewest(&kept, &pool, hint)?;
            let Some(&last) = pool[..count].last() else { return Ok(()) };
            kept.push(last);
            if hint != Some(count) && count > 1 && self.strikes_soon(&kept)? {
                return Ok(());
            }
            // Several tests seem to be needed. A fault that comes and goes looks the same, so look for that.
            for _ in 0..2 {
                if self.miss_rate() == 0.0 {
                    self.strikes(&self.guilty.clone())?;
                }
            }
            trusts_scouts &= hint == Some(count) || self.miss_rate() > 0.0;
        }
    }

    /// How many runs it takes to believe that a set does not strike.
    fn convincing_misses(&self) -> usize {
        let rate = self.miss_rate();
        if rate == 0.0 { 1 } else { (1.0 - SURE).log(rate).ceil() as usize }
    }

    fn strikes_soon(&mut self, tests: &[usize]) -> Result<bool, B::Halt> {
        for _ in 0..self.convincing_misses() {
            if self.strikes(tests)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// How many of `pool`'s first tests the fault needs besides `kept`, given that all of them are enough.
    ///
    /// Each count has a weight, and each run halves the weights. A miss only makes the counts up to its own
    /// less likely, by the rate at which the fault misses anyway.
    pub(super) fn fewest(
        &mut self,
        kept: &[usize],
        pool: &[usize],
        likely: Option<usize>,
    ) -> Result<usize, B::Halt> {
        let prior = |count: usize| {
            let near = likely.map_or(0.0, |likely| 0.25_f64.powf(likely.abs_diff(count) as f64));
            near + 0.3 / (pool.len() + 1) as f64
        };
        let mut misses = vec![0; pool.len() + 1];
        for (ran, _) in self.misses().filter(|(ran, _)| kept.iter().all(|&test| has(ran, test))) {
            let covered = pool.iter().take_while(|&&test| has(ran, test)).count();
            misses[..=covered].iter_mut().for_each(|misses| *misses += 1);
        }
        let mut enough = pool.len();
        loop {
            let rate = self.miss_rate();
            // What has struck is not made less likely by its own misses, so they count for none.
            let weight = |count: usize| prior(count) * rate.powi(misses[count] - misses[enough]);
            let weights: Vec<_> = (0..=enough).map(weight).collect();
            let total: f64 = weights.iter().sum();
            if weights[enough] >= SURE * total {
                return Ok(enough);
            }
            let sums = weights[..enough].iter().scan(0.0, |sum, weight| {
                *sum += weight;
                Some(*sum)
            });
            let off_half = |sum: f64| (sum - total / 2.0).abs();
            let middle = sums
                .enumerate()
                .filter(|&(_, sum)| sum > 0.0)
                .min_by(|a, b| off_half(a.1).total_cmp(&off_half(b.1)));
            let count = middle.map_or(0, |(count, _)| count);
            if self.strikes(&[kept, &pool[..count]].concat())? {
                enough = count;
            } else {
                misses[..=count].iter_mut().for_each(|misses| *misses += 1);
            }
        }
    }

    /// Guesses [`Self::fewest`] in a run or two, by trying the victim at checkpoints along the way.
    ///
    /// It is only a guess, since the victim can disturb the tests after it, and `kept` runs out of turn.
    fn scout(&mut self, kept: &[usize], pool: &[usize]) -> Result<Option<usize>, B::Halt> {
        let (mut start, mut end, mut misses) = (0, pool.len(), 0);
        let checkpoints = self.bench.checkpoints();
        let mut ahead = kept.to_vec();
        ahead.sort_unstable();
        while end - start > 1 {
            let steps = checkpoints.min(end - start);
            let stops: Vec<_> = (0..=steps).map(|step| start + (end - start) * step / steps).collect();
            let mut legs = vec![[&ahead[..], &pool[..start]].concat()];
            legs.extend(stops.windows(2).map(|pair| pool[pair[0]..pair[1]].to_vec()));
            let Some(leg) = self.bench.scout(&legs, self.runs_left())? else {
                misses += 1;
                if misses > self.convincing_misses() + 1 {
                    return Ok(None);
                }
                continue;
            };
            // A first leg that strikes ends where an earlier scout passed.
            self.has_wavered |= std::mem::take(&mut misses) > 0 || leg == 0 && start > 0;
            end = stops[leg];
            start = if leg == 0 { end.saturating_sub(checkpoints) } else { stops[leg - 1] };
        }
        Ok(Some(end))
    }
}
