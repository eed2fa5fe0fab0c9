//! Picks the few tests that together best explain when each cascade began.
//!
//! A polluter's neighbours in its file run before the onset as often as it does. What sets it apart is the
//! gaps: the last polluter to run lies in each, so the polluters between them cover them all.

use firstfault_report::{Suspect, plural};

use super::{MOST_SUSPECTS, evidence::Case};

/// A test may be needed if it ran before this share of the onsets. A few onsets are misjudged.
const NEARLY_ALL: f64 = 0.9;

/// What each onset that came without it counts against a needed test, as a log-likelihood.
const COST_OF_A_MISS: f64 = 4.0;

/// The tests that are all needed must cover this share of the gaps.
const ENOUGH_GAPS: f64 = 0.85;

/// A further test must explain this much, as a share of what the first did.
const WORTHWHILE: f64 = 0.1;

/// The suspects, best first, and what they rest on. Each process has one gap.
pub(super) fn rank(mut cases: Vec<Case<'_>>, onsets: usize, processes: usize) -> (Vec<Suspect>, String) {
    let tried = cases.len() as f64;
    let is_proven = |case: &Case<'_>| case.p() * tried < 0.05;
    cases.sort_by(|a, b| b.z().total_cmp(&a.z()).then(a.test.cmp(b.test)));
    let needed = cases.iter().filter(|case| case.before.tally.share() >= NEARLY_ALL);
    let needed = Cover::of(needed.collect(), processes, COST_OF_A_MISS);
    let all_needed = needed.share_covered() >= ENOUGH_GAPS;
    let early = || cases.iter().filter(|case| case.before.z() > 0.0).collect();
    let cover = if all_needed { needed } else { Cover::of(early(), processes, 0.0) };

    let counted = plural(onsets, "onset");
    let basis = match (cover.chosen.iter().any(|case| is_proven(case)), all_needed, cover.chosen.len()) {
        (false, ..) => {
            format!("Chance could explain what ran before its {counted}, so these are only leads.")
        }
        (_, false, _) => format!(
            "No few tests precede all {counted}, as with small leaks that add up. These best explain when each began."
        ),
        (_, _, 1) => format!(
            "The first ran before its {counted} as chance would not, and best explains when each began."
        ),
        (_, _, few) => format!(
            "The first {few} ran before its {counted} as chance would not, and together best explain when each began."
        ),
    };
    // Where the gaps cannot tell a polluter from its neighbours, they are as likely as it is.
    let others = cover.stand_ins().into_iter().filter(|case| all_needed || is_proven(case));
    let suspect = |case: &Case<'_>| Suspect {
        test: case.test.to_owned(),
        reason: format!(
            "ran before {} of {counted}; {:.1} expected by chance",
            case.before.tally.hits, case.before.expected
        ),
        ..Suspect::default()
    };
    let suspects = cover.chosen.iter().copied().chain(others).take(MOST_SUSPECTS).map(suspect);
    (suspects.collect(), format!("The test order is random. {basis}"))
}

/// Some tests, chosen to cover the gaps.
struct Cover<'a> {
    candidates: Vec<&'a Case<'a>>,
    chosen: Vec<&'a Case<'a>>,
    gaps: usize,
    cost_of_a_miss: f64,
}

impl<'a> Cover<'a> {
    fn of(candidates: Vec<&'a Case<'a>>, gaps: usize, cost_of_a_miss: f64) -> Self {
        let mut cover = Self { candidates, chosen: Vec::new(), gaps, cost_of_a_miss };
        let least = cover.best(None).map_or(0.0, |(_, gain)| gain * WORTHWHILE);
        while cover.chosen.len() < MOST_SUSPECTS
            && let Some((best, _)) = cover.best(None).filter(|&(_, gain)| gain > least)
        {
            cover.chosen.push(best);
            // An early choice may have owed its gaps to a polluter that has been chosen since.
            for place in 0..cover.chosen.len() {
                cover.chosen[place] = cover.best(Some(place)).map_or(cover.chosen[place], |(best, _)| best);
            }
        }
        cover
    }

    fn covered(&self, without: Option<usize>) -> Vec<bool> {
        let mut covered = vec![false; self.gaps];
        for (_, case) in self.chosen.iter().enumerate().filter(|&(place, _)| Some(place) != without) {
            case.gaps.iter().for_each(|&(gap, _)| covered[gap] = true);
        }
        covered
    }

    fn share_covered(&self) -> f64 {
        self.covered(None).iter().filter(|&&covered| covered).count() as f64 / self.gaps as f64
    }

    /// What each candidate would add to the cover, or to the cover without the test at one place.
    fn gains(&self, without: Option<usize>) -> impl Iterator<Item = (&'a Case<'a>, f64)> {
        let covered = self.covered(without);
        self.candidates.iter().map(move |&case| {
            let open = case.gaps.iter().filter(|&&(gap, _)| !covered[gap]).map(|&(_, weight)| weight);
            let misses = f64::from(case.before.tally.of - case.before.tally.hits);
            (case, open.sum::<f64>() - misses * self.cost_of_a_miss)
        })
    }

    fn best(&self, without: Option<usize>) -> Option<(&'a Case<'a>, f64)> {
        self.gains(without).min_by(|a, b| b.1.total_cmp(&a.1))
    }

    /// The other candidates, by how little would be lost if one took the place of a chosen test.
    fn stand_ins(&self) -> Vec<&'a Case<'a>> {
        let mut losses: Vec<_> = self.candidates.iter().map(|&case| (case, f64::INFINITY)).collect();
        for place in (0..self.chosen.len()).map(Some) {
            let best = self.best(place).map_or(0.0, |(_, gain)| gain);
            for ((_, loss), (_, gain)) in losses.iter_mut().zip(self.gains(place)) {
                *loss = loss.min(best - gain);
            }
        }
        losses.retain(|(case, _)| self.chosen.iter().all(|chosen| chosen.test != case.test));
        losses.sort_by(|a, b| a.1.total_cmp(&b.1));
        losses.into_iter().map(|(case, _)| case).collect()
    }
}
