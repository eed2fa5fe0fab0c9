//! One trial: put the GPU in the state that a mechanism describes, as near to the log's figures as that
//! mechanism allows, and repeat the log's requests.

use firstfault_report::{Fingerprint, Mechanism, Operation};
use serde::{Deserialize, Serialize};

use super::features::{self, share};
use crate::{
    budget::{self, Budget, WINDOWS_BUDGET},
    launcher::{Launcher, Task, Watched},
    machine::Machine,
    pressure::{self, GRANULE, granules},
    record::{Granted, Stop},
    sys::{self, Gpu, Pool, PoolKind},
    units::{GIB, MIB},
};

/// More than the driver rounds a pool's cap or the free memory by.
const MARGIN: u64 = 64 * MIB;

/// A trial's plan. Sizes are in bytes of this machine's device.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Stage {
    pub(super) mechanism: Mechanism,
    pub(super) call: Operation,
    pub(super) budget: Option<Budget>,
    total: u64,
    window: u64,
    requested: u64,
    /// What the mechanism leaves free.
    free: u64,
    /// What a second process holds.
    others: u64,
    /// The cap on the pool that serves the request.
    limit: Option<u64>,
    still_worked: Vec<Operation>,
    also_failed: Vec<Operation>,
    /// Whether the driver has no pools, so that plain allocations and reservations must do.
    #[serde(default)]
    lacks_pools: bool,
}

/// What a trial saw.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Seen {
    pub(super) refused: bool,
    pub(super) fingerprint: Fingerprint,
}

impl Seen {
    /// Whether memory that the log was refused was granted here, although less than that was free.
    pub(super) fn has_spilled(&self, log: &Fingerprint) -> bool {
        let Fingerprint { call, requested, free, still_worked, .. } = &self.fingerprint;
        let mut granted_later = still_worked.iter().filter(|call| log.also_failed.contains(call));
        if self.refused {
            let is_short = features::is_short(&self.fingerprint) == Some(true);
            is_short && granted_later.any(|&call| features::takes_memory(Some(call)))
        } else {
            features::takes_memory(*call) && free < requested
        }
    }
}

impl Stage {
    pub(super) fn plan(mechanism: Mechanism, log: &Fingerprint, machine: &Machine) -> Self {
        let total = machine.total;
        let scaled = |bytes| share(log, bytes).map(|share| (share.min(1000.0) * total as f64) as u64);
        let requested = scaled(features::request(log));
        let usual_call = match mechanism {
            Mechanism::AddressSpace if log.requested.is_none() && !machine.lacks_pools => {
                Operation::CreatePool
            }
            _ => Operation::Allocate,
        };
        let mut stage = Self {
            mechanism,
            call: log.call.unwrap_or(usual_call),
            budget: None,
            total,
            window: machine.window(),
            // Unless the mechanism says otherwise, a request that is granted must not fill the device.
            requested: requested.unwrap_or(0).max(2 * MARGIN).min(total / 10),
            free: total,
            others: 0,
            limit: None,
            still_worked: log.still_worked.clone(),
            also_failed: log.also_failed.clone(),
            lacks_pools: machine.lacks_pools,
        };
        if stage.fills_device() {
            let free = scaled(log.free).filter(|_| features::is_short(log) != Some(false));
            stage.free = match free.filter(|&free| free <= total / 4 * 3) {
                _ if stage.refused().any(|call| call == Operation::SmallAllocate) => 0,
                free => free.unwrap_or(total / 100),
            };
            let fitting = requested.filter(|&bytes| bytes <= total);
            stage.requested = fitting.unwrap_or(0).max(stage.free + MARGIN);
        }
        let taken = total - stage.free;
        match mechanism {
            Mechanism::AddressSpace => stage.budget = budget_for(log, machine).map(Budget::new),
            Mechanism::OversizedRequest => {
                // A pool fills the device before it gives up on a request that fits in its window.
                let is_pooled = stage.refused().any(|call| call == Operation::PoolAllocate);
                let least = if is_pooled { 2 * stage.window } else { 0 };
                stage.requested = requested.filter(|&bytes| bytes > total).unwrap_or(2 * total).max(least);
            }
            Mechanism::AllocatorCap => stage.limit = Some(granules(stage.requested / 2)),
            Mechanism::CoTenant => {
                let others = scaled(features::others(log)).filter(|&bytes| bytes > total / 20);
                stage.others = others.unwrap_or(taken).min(taken);
            }
            Mechanism::Fragmentation => stage.requested = stage.requested.min(stage.free + taken / 5 * 2),
            Mechanism::DeviceExhausted | Mechanism::Undetermined => {}
        }
        stage
    }

    pub(super) fn fills_device(&self) -> bool {
        matches!(self.mechanism, Mechanism::DeviceExhausted | Mechanism::CoTenant | Mechanism::Fragmentation)
    }

    /// Why this machine's driver cannot stage it, if it cannot.
    pub(super) fn obstacle(&self) -> Option<String> {
        use Operation::{Allocate, ReserveGranule, ReserveWindow, SmallAllocate};
        let is_plain = |call| matches!(call, Allocate | SmallAllocate | ReserveGranule | ReserveWindow);
        let needs_pool = matches!(self.mechanism, Mechanism::Fragmentation | Mechanism::AllocatorCap)
            || !self.refused().chain(self.still_worked.iter().copied()).all(is_plain);
        (self.lacks_pools && needs_pool)
            .then(|| "it needs a memory pool, and this driver has none, as under TCC".into())
    }

    /// The figures that this plan aims for. They are never reported as seen.
    pub(super) fn aim(&self) -> Fingerprint {
        let own = self.total - self.free - self.others;
        let cached = if self.mechanism == Mechanism::Fragmentation { own / 2 } else { 0 };
        self.figures(self.free, own - cached, cached)
    }

    fn figures(&self, free: u64, allocated: u64, cached: u64) -> Fingerprint {
        Fingerprint {
            call: Some(self.call),
            requested: Some(self.size_of(self.call, self.requested)),
            free: Some(free),
            total: Some(self.total),
            allocated: Some(allocated),
            cached: Some(cached),
            limit: self.limit,
            ..Default::default()
        }
    }

    fn refused(&self) -> impl Iterator<Item = Operation> {
        self.also_failed.iter().copied().chain([self.call])
    }

    /// What an operation asks for, where those of no fixed size ask for `bytes`.
    fn size_of(&self, operation: Operation, bytes: u64) -> u64 {
        match operation {
            Operation::Allocate | Operation::PoolAllocate => bytes,
            Operation::SmallAllocate => 4096,
            Operation::CreateCappedPool | Operation::ReserveGranule => GRANULE,
            Operation::CreatePool
            | Operation::DefaultPool
            | Operation::GraphAllocate
            | Operation::ReserveWindow => granules(self.window),
        }
    }

    /// Returns the memory that this process now uses, what it holds besides, and any second process.
    fn bring_about(&self, gpu: &Gpu, launcher: &Launcher) -> Result<(u64, u64, Option<Watched>), Stop> {
        match self.mechanism {
            Mechanism::AddressSpace => self.exhaust_addresses(gpu).map(|()| (0, 0, None)),
            Mechanism::DeviceExhausted => Ok((pressure::fill_device(gpu, self.free)?.bytes, 0, None)),
            Mechanism::CoTenant => {
                let tenant = pressure::tenant(launcher, self.total - self.others)?;
                Ok((pressure::fill_device(gpu, self.free)?.bytes, 0, tenant))
            }
            Mechanism::Fragmentation => {
                let pool = gpu.create_pool(PoolKind::Device, None)?;
                pressure::churn(
                    gpu,
                    &pool,
                    gpu.memory()?.0.saturating_sub(self.free),
                    pressure::every_other,
                )?;
                let (used, idle) = gpu.pool_usage(&pool)?;
                Ok((used + pressure::fill_device(gpu, self.free)?.bytes, idle, None))
            }
            Mechanism::OversizedRequest | Mechanism::AllocatorCap | Mechanism::Undetermined => {
                Ok((0, 0, None))
            }
        }
    }

    /// Pools take most of the budget, and reservations as much of the rest as the log's refusals call for.
    fn exhaust_addresses(&self, gpu: &Gpu) -> Result<(), Stop> {
        if let Some(budget) = self.budget {
            let bytes = budget.bytes.max(gpu.journal.address_space()? + GIB);
            pressure::impose(gpu, Budget { bytes, ..budget })?;
        }
        if !self.lacks_pools {
            pressure::exhaust_with_pools(gpu, PoolKind::Device)?;
        }
        let smallest = self.refused().map(|operation| self.size_of(operation, self.requested)).min();
        if let Some(bytes) = smallest.filter(|&bytes| self.lacks_pools || bytes < granules(self.window)) {
            pressure::exhaust_with_reservations(gpu, bytes / 2)?;
        }
        Ok(())
    }

    /// Whether a request is granted. What it takes is given back, where the driver allows.
    fn attempt(
        &self,
        gpu: &Gpu,
        pool: Option<&Pool>,
        operation: Operation,
        bytes: u64,
    ) -> Result<bool, Stop> {
        let bytes = self.size_of(operation, bytes);
        let create = |cap| gpu.create_pool(PoolKind::Device, cap).and_then(|pool| gpu.destroy_pool(pool));
        let from_pool = || {
            let pool =
                pool.ok_or_else(|| Stop::Other("there is no room for a pool to allocate from".into()))?;
            pressure::release(gpu, [gpu.allocate_from(pool, bytes)?])
        };
        match operation {
            Operation::CreatePool => create(None),
            Operation::CreateCappedPool => create(Some(bytes)),
            Operation::DefaultPool => gpu.default_pool(),
            Operation::GraphAllocate => gpu.graph_allocate(GRANULE),
            Operation::PoolAllocate => from_pool(),
            // A capped pool stands in for a caching allocator with a limit.
            Operation::Allocate if self.limit.is_some() => from_pool(),
            Operation::Allocate | Operation::SmallAllocate => {
                gpu.allocate(bytes).and_then(|block| gpu.free(block))
            }
            Operation::ReserveWindow | Operation::ReserveGranule => {
                gpu.reserve(bytes).and_then(|range| gpu.unreserve(range))
            }
        }
        .was_granted()
    }
}

impl Task for Stage {
    const NAME: &str = "trial";
    type Output = Seen;

    fn perform(&self, gpu: &Gpu, launcher: &Launcher) -> Result<Self::Output, Stop> {
        // The pool that the log's process already had.
        let pool =
            if self.lacks_pools { None } else { gpu.create_pool(PoolKind::Device, self.limit).granted()? };
        let (allocated, cached, _tenant) = self.bring_about(gpu, launcher)?;
        let mut fingerprint = Fingerprint {
            address_space: Some(gpu.journal.address_space()?),
            address_space_limit: sys::address_space_limit(),
            ..self.figures(gpu.memory()?.0, allocated, cached)
        };
        let refused = !self.attempt(gpu, pool.as_ref(), self.call, self.requested)?;
        let worked = self.still_worked.iter().map(|&operation| (operation, GRANULE));
        for (operation, bytes) in
            worked.chain(self.also_failed.iter().map(|&failed| (failed, self.requested)))
        {
            let granted = self.attempt(gpu, pool.as_ref(), operation, bytes)?;
            if granted { &mut fingerprint.still_worked } else { &mut fingerprint.also_failed }
                .push(operation);
        }
        Ok(Seen { refused, fingerprint })
    }
}

/// The log's own limit, scaled to this device; else none if this machine has its own; else Windows's.
fn budget_for(log: &Fingerprint, machine: &Machine) -> Option<u64> {
    match log.address_space_limit {
        Some(limit) => {
            Some(budget::scale(limit, log.total.filter(|&total| total > 0).unwrap_or(machine.total), machine))
        }
        None if cfg!(windows) || machine.address_space_limit.is_some() => None,
        None => Some(WINDOWS_BUDGET),
    }
}
