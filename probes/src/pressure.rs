//! Ways to make address space or device memory scarce. Scenarios and trials are built from these.

use serde::{Deserialize, Serialize};

use crate::{
    budget::Budget,
    launcher::{Launcher, Task, Watched},
    record::{Granted, Stop},
    sys::{self, Block, Gpu, Pool, PoolKind},
    units::{GIB, MIB},
};

/// The driver's unit of address space and of memory, and the cap that test suites give a small pool.
pub(crate) const GRANULE: u64 = 2 * MIB;
/// Half of the 32 MiB in which a pool takes and returns memory, so that one live block pins a free one.
const HALF_CHUNK: u64 = 16 * MIB;
/// More pools than 47 bits hold for the smallest card.
const MOST_POOLS: usize = 20_000;

pub(crate) fn granules(bytes: u64) -> u64 {
    bytes / GRANULE * GRANULE
}

/// Repeats a request until it is refused, or has been granted `most` times.
pub(crate) fn until_refused<T>(most: usize, request: impl Fn() -> Result<T, Stop>) -> Result<Vec<T>, Stop> {
    (0..most).map_while(|_| request().granted().transpose()).collect()
}

/// Creates uncapped pools until one is refused.
pub(crate) fn exhaust_with_pools(gpu: &Gpu, kind: PoolKind) -> Result<Vec<Pool>, Stop> {
    let pools = until_refused(MOST_POOLS, || gpu.create_pool(kind, None))?;
    if pools.len() == MOST_POOLS {
        return Err(Stop::Other(format!("{MOST_POOLS} uncapped pools did not exhaust the address space")));
    }
    Ok(pools)
}

/// Reserves address space until no hole of `smallest` bytes is left, and returns how much that took.
pub(crate) fn exhaust_with_reservations(gpu: &Gpu, smallest: u64) -> Result<u64, Stop> {
    // Downwards, because a refusal is instant and releasing a large grant is not.
    let sizes = (GRANULE.ilog2()..47).rev().map(|power| 1 << power).take_while(|&bytes| bytes >= smallest);
    sizes.map(|bytes| Ok(bytes * until_refused(MOST_POOLS, || gpu.reserve(bytes))?.len() as u64)).sum()
}

pub(crate) fn impose(gpu: &Gpu, budget: Budget) -> Result<(), Stop> {
    if !budget.ballast {
        return sys::limit_address_space(budget.bytes)
            .map_err(|error| Stop::Other(format!("cannot limit the address space: {error}")));
    }
    let room = granules(budget.bytes.saturating_sub(gpu.journal.address_space()?));
    // If the room cannot be reserved, the machine's own budget is already the smaller.
    if let Some(room) = gpu.reserve(room).granted()? {
        gpu.journal.ballast.set(exhaust_with_reservations(gpu, GIB)?);
        gpu.unreserve(room)?;
    }
    Ok(())
}

/// Device memory in plain allocations.
#[derive(Default)]
pub(crate) struct Held {
    pub(crate) blocks: Vec<Block>,
    pub(crate) bytes: u64,
}

/// Allocates until `leave` bytes are free, or not even a granule is granted.
pub(crate) fn fill_device(gpu: &Gpu, leave: u64) -> Result<Held, Stop> {
    let (mut held, mut most) = (Held::default(), gpu.memory()?.1);
    // Windows can spill into host memory instead of refusing, so the free figure bounds the whole.
    let mut wanted = gpu.memory()?.0.saturating_sub(leave);
    loop {
        let bytes = granules(wanted.min(most));
        if bytes == 0 {
            return Ok(held);
        }
        match gpu.allocate(bytes).granted()? {
            Some(block) => {
                held.blocks.push(block);
                held.bytes += bytes;
                wanted -= bytes;
            }
            None => most = bytes / 2,
        }
    }
}

/// Holds all device memory but so many bytes, until it is killed.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Tenant {
    leave: u64,
}

impl Task for Tenant {
    const NAME: &str = "tenant";
    type Output = u64;

    fn perform(&self, gpu: &Gpu, _: &Launcher) -> Result<Self::Output, Stop> {
        Ok(fill_device(gpu, self.leave)?.bytes)
    }
}

/// Starts another process that holds all device memory but `leave` bytes, until it is dropped.
pub(crate) fn tenant(launcher: &Launcher, leave: u64) -> Result<Option<Watched>, Stop> {
    let (record, process) = launcher.start(&Tenant { leave });
    record.ending.result().map_err(|why| Stop::Other(format!("the co-tenant did not start: {why}")))?;
    Ok(process)
}

/// Takes `bytes` from a pool in small blocks, frees those that `is_freed` picks by their index and count,
/// and lets the pool return all that it can. Returns the live blocks.
pub(crate) fn churn(
    gpu: &Gpu,
    pool: &Pool,
    bytes: u64,
    is_freed: fn(usize, usize) -> bool,
) -> Result<Vec<Block>, Stop> {
    let wanted = (bytes / HALF_CHUNK) as usize;
    let blocks = gpu.journal.in_bulk(|| until_refused(wanted, || gpu.allocate_from(pool, HALF_CHUNK)))?;
    let count = blocks.len();
    let (freed, live): (Vec<_>, Vec<_>) =
        blocks.into_iter().enumerate().partition(|(index, _)| is_freed(*index, count));
    release(gpu, freed.into_iter().map(|(_, block)| block))?;
    gpu.trim_pool(pool)?;
    Ok(live.into_iter().map(|(_, block)| block).collect())
}

/// For [`churn`]: the pattern that leaves every chunk half used.
pub(crate) fn every_other(index: usize, _count: usize) -> bool {
    index.is_multiple_of(2)
}

/// Frees blocks, and waits for the frees to retire.
pub(crate) fn release(gpu: &Gpu, blocks: impl IntoIterator<Item = Block>) -> Result<(), Stop> {
    gpu.journal.in_bulk(|| blocks.into_iter().try_for_each(|block| gpu.free(block)))?;
    gpu.synchronize()
}
