//! Shows that each test of a set is needed: the set strikes again and again, and without that test it does not.

use super::{
    runs::{Search, without},
    terms::Bench,
};

/// The greatest chance, for each test, that the runs without it all missed by luck.
const DOUBT: f64 = 0.005;
/// The same for a fault that is known to come and go. The search then errs often, so the proof must not.
const DOUBT_IF_UNSTEADY: f64 = 0.000_01;
/// The strikes that are asked of a set, besides one for each of its tests. More of them save controls.
const STRIKES: usize = 4;

/// The chance of so many misses in a row from a fault that struck in `strikes` of `tries` runs.
///
/// Its true rate is not known, so this is the mean over all rates, each weighted by how well it fits.
pub(in crate::reproduce) fn doubt((strikes, tries): (usize, usize), misses: usize) -> f64 {
    (0..misses).map(|miss| (tries - strikes + 1 + miss) as f64 / (tries + 2 + miss) as f64).product()
}

impl<B: Bench> Search<'_, B> {
    /// Drops tests from the guilty ones until each that is left is shown to be needed.
    pub(super) fn prove(&mut self) -> Result<(), B::Halt> {
        loop {
            let controls = self.guilty.iter().map(|&test| without(&self.guilty, &[test]));
            let Some(control) = controls.min_by_key(|control| self.tally(control).1) else { return Ok(()) };
            let (tally, misses) = (self.tally(&self.guilty), self.tally(&control).1);
            let by_luck = self.miss_rate().powi(misses as i32);
            // A first round of controls comes before the repeats, which a smaller set would make worthless.
            if misses > 0 && tally.0 < STRIKES + self.guilty.len() {
                self.strikes(&self.guilty.clone())?;
            } else if doubt(tally, misses) > DOUBT || by_luck > DOUBT_IF_UNSTEADY {
                self.strikes(&control)?;
            } else {
                return Ok(());
            }
        }
    }
}
