//! Address-space budgets: how the user states one, and what it comes to on this GPU.

use firstfault_report::parse_size;
use serde::{Deserialize, Serialize};

use crate::{
    Error,
    machine::Machine,
    units::{GIB, MIB},
};

/// About what the Windows driver has: 40 bits.
pub(crate) const WINDOWS_BUDGET: u64 = 1 << 40;

/// Device memory in MiB. Where a card comes in several sizes, this is the largest.
const CARDS: [(&str, u64); 13] = [
    ("a10g", 23_028),
    ("a100", 81_920),
    ("b200", 183_359),
    ("gh200", 97_871),
    ("h100", 81_559),
    ("h200", 143_771),
    ("l4", 23_034),
    ("l40s", 46_068),
    ("rtx2080", 8_192),
    ("rtx4090", 24_564),
    ("rtxpro6000", 97_887),
    ("t4", 15_360),
    ("v100", 32_768),
];

/// A limit on a child's virtual size.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Budget {
    pub(crate) bytes: u64,
    /// Whether it is imposed by reserving all other address space, and not by `RLIMIT_AS`.
    pub(crate) ballast: bool,
}

impl Budget {
    pub(crate) fn new(bytes: u64) -> Self {
        Self { bytes, ballast: cfg!(windows) }
    }
}

/// The options that state a budget.
#[derive(Clone, Debug, Default, clap::Args)]
pub(crate) struct BudgetArgs {
    /// The address-space budget as a power of two; Windows has about 40
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8).range(30..=56))]
    va_bits: Option<u8>,
    /// The budget as a size, such as 600GiB
    #[arg(long, value_name = "SIZE", value_parser = parse_budget, conflicts_with = "va_bits")]
    budget: Option<u64>,
    /// Scale the budget (40 bits unless given), so that as many pools fit as on this card: a name such as
    /// l4, or its memory
    #[arg(long, value_name = "CARD", value_parser = parse_card)]
    like: Option<u64>,
}

impl BudgetArgs {
    /// The budget in bytes, if one was stated. `machine` is required if it [`Self::is_scaled`].
    pub(crate) fn resolve(&self, machine: Option<&Machine>) -> Result<Option<u64>, Error> {
        let stated = self.budget.or(self.va_bits.map(|bits| 1 << bits));
        let scaled =
            self.like.zip(machine).map(|(card, here)| scale(stated.unwrap_or(WINDOWS_BUDGET), card, here));
        let budget = scaled.or(stated);
        match (budget, machine) {
            (Some(budget), Some(machine)) if budget < machine.address_space + GIB => {
                Err(Error::BudgetTooSmall { budget, context: machine.address_space })
            }
            _ => Ok(budget),
        }
    }

    pub(crate) fn is_stated(&self) -> bool {
        self.va_bits.is_some() || self.budget.is_some() || self.is_scaled()
    }

    pub(crate) fn is_scaled(&self) -> bool {
        self.like.is_some()
    }
}

/// The budget in which as many pools fit on `machine` as fit in `budget` on a card of `memory` bytes.
pub(crate) fn scale(budget: u64, memory: u64, machine: &Machine) -> u64 {
    let for_pools = budget.saturating_sub(machine.address_space) as f64;
    machine.address_space.saturating_add((for_pools * machine.total as f64 / memory as f64) as u64)
}

/// With less, a process dies before it can say why.
fn parse_budget(text: &str) -> Result<u64, &'static str> {
    parse_size(text)
        .ok()
        .filter(|&bytes| bytes >= GIB)
        .ok_or("expected a size of 1GiB or more, such as 600GiB")
}

pub(crate) fn parse_card(text: &str) -> Result<u64, String> {
    let name = text.to_ascii_lowercase().replace("nvidia", "").replace([' ', '-', '_'], "");
    let known = CARDS.iter().find(|(card, _)| *card == name).map(|(_, mib)| mib * MIB);
    known.or_else(|| parse_budget(text).ok()).ok_or_else(|| {
        format!(
            "expected the card's memory, such as 24GiB, or one of: {}",
            CARDS.map(|card| card.0).join(", ")
        )
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_scaled_budget_fits_as_many_pools_as_the_other_card() {
        let machine = Machine { total: 140 * GIB, address_space: 13 * GIB, ..Default::default() };
        for (card, pools) in [("l4", 22), ("NVIDIA H100", 6), ("h200", 3), ("179GiB", 2)] {
            let args = BudgetArgs { like: Some(parse_card(card).unwrap()), ..Default::default() };
            let budget = args.resolve(Some(&machine)).unwrap().unwrap();
            assert_eq!((budget - machine.address_space) / machine.window(), pools, "{card}");
        }
        assert!(parse_card("4090").unwrap_err().contains("rtx4090"));
    }

    #[test]
    fn a_budget_must_hold_the_context() {
        let machine = Machine { address_space: 13 * GIB, ..Default::default() };
        let args = BudgetArgs { va_bits: Some(33), ..Default::default() };
        assert!(args.resolve(Some(&machine)).unwrap_err().to_string().contains("13 GiB"));
    }
}
