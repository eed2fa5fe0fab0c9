//! Picks the few tests that together best explain when each cascade began.
//!
//! A polluter's neighbours in its file run before the onset as often as it does. What sets it apart is the
//! gaps: the last polluter to run lies in each, so the polluters between them cover them all.

use firstfault_report::{Suspect, plural};

use super::evidence::{Case, Excess};

/// A test may be needed if it ran before this share of the onsets. A few onsets are misjudged.
const NEARLY_ALL: f64 = 0.9;

/// What each onset that came without it counts against a needed test, as a log-likelihood.
const COST_OF_A_MISS: f64 = 4.0;

/// The tests that are all needed must cover this share of the gaps before onsets.
const ENOUGH_GAPS: f64 = 0.85;

/// A further test must explain this much, as a share of what the first did.
const WORTHWHILE: f64 = 0.1;

/// A test that would lose less log-likelihood than this in a chosen one's place cannot be told from it.
const INDISTINCT: f64 = 2.0;

/// With fewer onsets, a single open gap would be taken to show that small leaks add up.
const ONSETS_TO_TELL: usize = 10;

/// Runners-up are listed until there are this many suspects.
const FEWEST_SUSPECTS: usize = 5;

const WEAKER: &str = "; fits less well";

/// The suspects, best first, and what they rest on. Each process has one gap, and the poisoned come first.
pub(super) fn rank(mut cases: Vec<Case<'_>>, onsets: usize, processes: usize) -> (Vec<Suspect>, String) {
    let tried = cases.len() as f64;
    let is_proven = |case: &Case<'_>| case.p() * tried < 0.05;
    cases.sort_by(|a, b| b.z().total_cmp(&a.z()).then(a.test.cmp(b.test)));
    let needed = cases.iter().filter(|case| case.before.tally.share() >= NEARLY_ALL);
    let needed = Cover::of(needed.collect(), processes, COST_OF_A_MISS);
    // A polluter need not leak every time, so a process that stayed healthy does not count against it.
    let all_needed = needed.count_covered(onsets, None) as f64 >= ENOUGH_GAPS * onsets as f64;
    let early = || cases.iter().filter(|case| case.before.z() > 0.0).collect();
    let cover = if all_needed { needed } else { Cover::of(early(), processes, 0.0) };

    // One that explains only why some processes stayed healthy may owe that to chance.
    let (vital, spare) =
        if all_needed { cover.split_by_need(onsets) } else { (cover.chosen.clone(), Vec::new()) };
    let mut others = cover.stand_ins();
    others.retain(|(case, _)| all_needed || is_proven(case));
    let (rivals, worse): (Vec<_>, Vec<_>) = others.into_iter().partition(|&(_, loss)| loss < INDISTINCT);
    let finding = match (vital.iter().any(|case| is_proven(case)), all_needed) {
        (false, _) => Finding::Chance,
        (true, false) if onsets < ONSETS_TO_TELL => Finding::TooFew,
        (true, false) => Finding::AddingUp,
        (true, true) => Finding::AllNeeded { tests: vital.len(), rivals: rivals.len() },
    };
    let suspect = |(case, remark): (&Case<'_>, &str)| {
        let Excess { tally, expected, .. } = case.before;
        let counted = plural(onsets, "onset");
        let reason =
            format!("ran before {} of {counted}; {expected:.1} expected by chance{remark}", tally.hits);
        Suspect { test: case.test.to_owned(), reason, ..Suspect::default() }
    };
    let listed = (cover.chosen.len() + rivals.len()).clamp(FEWEST_SUSPECTS, MOST_SUSPECTS);
    let suspects = (vital.into_iter().map(|case| (case, "")))
        .chain(spare.into_iter().map(|case| (case, WEAKER)))
        .chain(rivals.into_iter().map(|(case, _)| (case, "")))
        .chain(worse.into_iter().map(|(case, _)| (case, WEAKER)));
    (suspects.take(listed).map(suspect).collect(), finding.in_words(onsets))
}

/// What the order of tests shows.
enum Finding {
    Chance,
    TooFew,
    AddingUp,
    AllNeeded { tests: usize, rivals: usize },
}

impl Finding {
    fn in_words(self, onsets: usize) -> String {
        let onsets = plural(onsets, "onset");
        let finding = match self {
            Self::Chance => {
                format!("Chance could explain what ran before {onsets}, so these are only leads.")
            }
            Self::TooFew => format!(
                "{onsets} cannot tell a few large leaks from many small ones, so these are only leads."
            ),
            Self::AddingUp => {
                format!("No one set of tests is behind all {onsets}, which suggests small leaks that add up.")
            }
            Self::AllNeeded { tests: 1, rivals: 0 } => "The first stands out: each onset follows it.".into(),
            Self::AllNeeded { tests, rivals: 0 } => {
                format!("The first {tests} stand out, and it takes them all.")
            }
            Self::AllNeeded { tests, rivals } => format!(
                "Each onset follows the first {}. The logs cannot tell them from {} nearby; `reproduce` can.",
                plural(tests, "suspect"),
                plural(rivals, "other test")
            ),
        };
        format!("The test order is random. {finding}")
    }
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

    /// How many of the first gaps are covered.
    fn count_covered(&self, first: usize, without: Option<usize>) -> usize {
        self.covered(without)[..first].iter().filter(|&&covered| covered).count()
    }

    /// The chosen tests without which one of the first gaps would be open, and the rest.
    fn split_by_need(&self, first: usize) -> (Vec<&'a Case<'a>>, Vec<&'a Case<'a>>) {
        let all = self.count_covered(first, None);
        let (mut vital, mut spare) = (Vec::new(), Vec::new());
        for (place, &case) in self.chosen.iter().enumerate() {
            let list = if self.count_covered(first, Some(place)) < all { &mut vital } else { &mut spare };
            list.push(case);
        }
        (vital, spare)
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
    fn stand_ins(&self) -> Vec<(&'a Case<'a>, f64)> {
        let mut losses: Vec<_> = self.candidates.iter().map(|&case| (case, f64::INFINITY)).collect();
        for place in (0..self.chosen.len()).map(Some) {
            let best = self.best(place).map_or(0.0, |(_, gain)| gain);
            for ((_, loss), (_, gain)) in losses.iter_mut().zip(self.gains(place)) {
                *loss = loss.min(best - gain);
            }
        }
        losses.retain(|(case, _)| self.chosen.iter().all(|chosen| chosen.test != case.test));
        losses.sort_by(|a, b| a.1.total_cmp(&b.1));
        losses
    }
}

pub(super) const MOST_SUSPECTS: usize = 10;
