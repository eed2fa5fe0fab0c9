//! What the figures of an OOM show. Sizes are in bytes, and shares in percent.

use firstfault_report::{Fingerprint, Mechanism, Quote};

use super::setting::Setting;
use crate::classify::fingerprint::Holder;

/// A verdict that has yet to be worded.
pub(in crate::classify) struct Judgement {
    pub finding: Finding,
    pub setting: Setting,
    pub holder: Holder,
    pub evidence: Vec<Quote>,
    pub fingerprint: Fingerprint,
}

#[derive(Clone, Copy)]
pub(in crate::classify) enum Finding {
    Oversized {
        requested: u64,
    },
    PoolAtMaximum,
    OverLimit {
        requested: u64,
        limit: u64,
    },
    /// A server found one GPU much fuller than the rest.
    UnevenGpus,
    /// `is_measured` unless the only figures are from before the tests.
    HeldByOthers {
        others: u64,
        total: u64,
        is_measured: bool,
    },
    Fragmented {
        requested: u64,
        free: u64,
        cached: u64,
    },
    HeldByItself {
        held: u64,
        total: u64,
    },
    AtAddressLimit {
        used: u64,
        limit: u64,
        free_share: Option<u64>,
    },
    /// `is_measured` if the log has both the failing call and the free memory.
    ReservationRefused {
        free_share: Option<u64>,
        is_measured: bool,
    },
    /// The device is full, and nothing shows who holds it.
    Full,
    /// The device is not full, and nothing shows what else ran out.
    NotFull {
        free_share: u64,
    },
    HiddenByXfail,
    TracebackLost,
    NoFigures,
}

impl Finding {
    pub fn mechanism(self) -> Mechanism {
        match self {
            Self::Oversized { .. } => Mechanism::OversizedRequest,
            Self::PoolAtMaximum | Self::OverLimit { .. } => Mechanism::AllocatorCap,
            Self::UnevenGpus | Self::HeldByOthers { .. } => Mechanism::CoTenant,
            Self::Fragmented { .. } => Mechanism::Fragmentation,
            Self::HeldByItself { .. } => Mechanism::DeviceExhausted,
            Self::AtAddressLimit { .. } | Self::ReservationRefused { .. } => Mechanism::AddressSpace,
            Self::Full
            | Self::NotFull { .. }
            | Self::HiddenByXfail
            | Self::TracebackLost
            | Self::NoFigures => Mechanism::Undetermined,
        }
    }
}
