//! The scenarios, and what each of their arms does.

use clap::ValueEnum;
use serde::{Deserialize, Serialize};

use super::{
    finding::{Finding, Role},
    pools, rivals,
};
use crate::{
    budget::Budget,
    launcher::{Launcher, Task},
    pressure,
    record::Stop,
    sys::{Gpu, PoolKind},
};

/// A mechanism that can be shown on a GPU.
#[derive(Clone, Copy, Debug, PartialEq, ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Scenario {
    /// Uncapped pools exhaust the address space while the device is nearly empty
    Pools,
    /// The default pool does not fit at all
    DefaultPool,
    /// A destroyed pool keeps its reservation until its frees retire
    PendingFrees,
    /// Pinned host pools reserve address space too
    HostPools,
    /// An address is recycled while its buffer id changes
    Recycling,
    /// A capped pool is full
    CappedPool,
    /// A request is larger than the device
    Oversized,
    /// The process fills the device (needs --fill-device)
    FullDevice,
    /// Another process fills the device (needs --fill-device)
    CoTenant,
    /// A pool holds enough memory, in pieces that are too small (needs --fill-device)
    Fragmentation,
}

/// One third of a scenario, which one process runs.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Arm {
    pub(super) scenario: Scenario,
    pub(super) role: Role,
    pub(super) budget: Option<Budget>,
}

impl Task for Arm {
    const NAME: &str = "arm";
    type Output = Finding;

    fn perform(&self, gpu: &Gpu, launcher: &Launcher) -> Result<Finding, Stop> {
        if let Some(budget) = self.budget {
            pressure::impose(gpu, budget)?;
        }
        match (self.scenario, self.role) {
            (Scenario::Pools, Role::Pressure) => pools::exhaust(gpu, PoolKind::Device),
            (Scenario::Pools, Role::Control) => pools::capped(gpu, PoolKind::Device),
            (Scenario::Pools, Role::Remedy) => pools::close_and_retry(gpu),
            (Scenario::HostPools, Role::Pressure) => pools::exhaust(gpu, PoolKind::PinnedHost),
            (Scenario::HostPools, Role::Control) => pools::capped(gpu, PoolKind::PinnedHost),
            (Scenario::HostPools, Role::Remedy) => pools::cycle_host_pools(gpu),
            (Scenario::DefaultPool, role) => pools::default_pool(gpu, role),
            (Scenario::PendingFrees, role) => pools::pending_frees(gpu, role),
            (Scenario::Recycling, role) => pools::recycling(gpu, role),
            (Scenario::CappedPool, role) => rivals::capped_pool(gpu, role),
            (Scenario::Oversized, role) => rivals::oversized(gpu, role),
            (Scenario::FullDevice, role) => rivals::full_device(gpu, role),
            (Scenario::CoTenant, role) => rivals::co_tenant(gpu, role, launcher),
            (Scenario::Fragmentation, role) => rivals::fragmentation(gpu, role),
        }
    }
}
