//! Proportions and exact tests.

use std::{
    fmt,
    iter::Sum,
    ops::{Add, AddAssign, Sub},
};

use firstfault_report::{Rate, plural};
use statrs::{
    distribution::{DiscreteCDF, Hypergeometric},
    function::{erf::erfc, factorial::ln_binomial},
};

/// How many jobs showed something, of those that could have.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Tally {
    pub(super) hits: u32,
    pub(super) of: u32,
}

impl Tally {
    pub(super) fn one(hit: bool) -> Self {
        Self { hits: hit.into(), of: 1 }
    }

    pub(super) fn clean(of: u32) -> Self {
        Self { hits: 0, of }
    }

    pub(super) fn share(self) -> f64 {
        f64::from(self.hits) / f64::from(self.of.max(1))
    }

    /// With its 95% Wilson interval.
    pub(super) fn rate(self) -> Rate {
        const Z: f64 = 1.959_964;
        let Self { hits, of } = self;
        if of == 0 {
            return Rate { hits, of, low: 0.0, high: 1.0 };
        }
        let (n, p) = (f64::from(of), self.share());
        let centre = p + Z * Z / (2.0 * n);
        let spread = Z * (p * (1.0 - p) / n + Z * Z / (4.0 * n * n)).sqrt();
        let end = |edge: f64| (edge / (1.0 + Z * Z / n) * 1e4).round().abs() / 1e4;
        Rate { hits, of, low: end(centre - spread), high: end(centre + spread) }
    }

    /// The log-likelihood of these counts at their own rate.
    pub(super) fn likelihood(self) -> f64 {
        let term = |count: u32| match count {
            0 => 0.0,
            _ => f64::from(count) * (f64::from(count) / f64::from(self.of)).ln(),
        };
        term(self.hits) + term(self.of - self.hits)
    }

    /// Fisher's exact test, one-sided: the chance of this many hits or more if `other` has the same rate.
    pub(super) fn p_above(self, other: Self) -> f64 {
        let all = self + other;
        match (self.hits.checked_sub(1), Hypergeometric::new(all.of.into(), all.hits.into(), self.of.into()))
        {
            (Some(fewer), Ok(draw)) => draw.sf(fewer.into()).min(1.0),
            _ => 1.0,
        }
    }

    /// The chance that shuffled hits lie in this many unbroken blocks or fewer: the Wald-Wolfowitz test.
    pub(super) fn p_blocks(self, blocks: usize) -> f64 {
        let (n, k) = (u64::from(self.of), u64::from(self.hits));
        let ways =
            |blocks: u64| ln_binomial(k.saturating_sub(1), blocks - 1) + ln_binomial(n - k + 1, blocks);
        (1..=blocks as u64).map(|blocks| (ways(blocks) - ln_binomial(n, k)).exp()).sum()
    }
}

/// The chance that a standard normal value exceeds `z`.
pub(super) fn p_normal(z: f64) -> f64 {
    erfc(z / std::f64::consts::SQRT_2) / 2.0
}

impl fmt::Display for Tally {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} of {}", self.hits, plural(self.of, "job"))
    }
}

impl Add for Tally {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { hits: self.hits + other.hits, of: self.of + other.of }
    }
}

impl Sub for Tally {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self { hits: self.hits - other.hits, of: self.of - other.of }
    }
}

impl AddAssign for Tally {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Sum for Tally {
    fn sum<I: Iterator<Item = Self>>(tallies: I) -> Self {
        tallies.fold(Self::default(), Add::add)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wilson_intervals_match_published_values() {
        // Newcombe 1998, "Two-sided confidence intervals for the single proportion", table II.
        let ends = |hits, of| {
            let rate = Tally { hits, of }.rate();
            (rate.low, rate.high)
        };
        assert_eq!(
            [ends(81, 263), ends(0, 20), ends(1, 29)],
            [(0.2553, 0.3662), (0.0, 0.1611), (0.0061, 0.1718)]
        );
    }

    #[test]
    fn the_exact_test_counts_the_cups_of_tea() {
        let p = |hits| Tally { hits, of: 4 }.p_above(Tally { hits: 4 - hits, of: 4 });
        assert_eq!([4, 3, 0].map(|hits| (p(hits) * 70.0).round()), [1.0, 17.0, 70.0]);
    }

    #[test]
    fn blocks_are_counted_over_all_arrangements() {
        // Of the 10 ways to place 3 hits among 5 jobs, 3 form one block, 6 two, and 1 three.
        assert_eq!(
            [1, 2, 3].map(|blocks| (Tally { hits: 3, of: 5 }.p_blocks(blocks) * 10.0).round()),
            [3.0, 9.0, 10.0]
        );
    }
}
