//! The arms about pools and addresses. None takes more than a little device memory.

use std::{thread, time::Duration};

use firstfault_report::{plural, size};

use super::finding::{Finding, Role, device_free, finding, outcome};
use crate::{
    pressure::{self, GRANULE},
    record::{Granted, Stop},
    sys::{Block, Gpu, PoolKind},
    units::MIB,
};

/// Several times what any budget holds of uncapped pools, and few enough for Windows, where each takes 1 GiB.
const CAPPED_POOLS: usize = 100;
const HOST_CYCLES: usize = 200;
/// Less than any pool reserves, and more than the heap grows by itself.
const NOISE: u64 = 16 * MIB;

/// Measures the address space that has been taken since it was made.
fn meter(gpu: &Gpu) -> Result<impl Fn() -> Result<u64, Stop>, Stop> {
    let start = gpu.journal.address_space()?;
    Ok(move || Ok(gpu.journal.address_space()?.saturating_sub(start)))
}

pub(super) fn exhaust(gpu: &Gpu, kind: PoolKind) -> Result<Finding, Stop> {
    let taken = meter(gpu)?;
    let pools = pressure::exhaust_with_pools(gpu, kind)?.len();
    let (taken, free) = (size(taken()?), device_free(gpu)?);
    let plain = gpu.allocate(64 * MIB).was_granted()?;
    let (pools, plain_outcome) = (plural(pools, "uncapped pool"), outcome(plain));
    finding(
        plain,
        format!("{pools} took {taken}; the next was refused with {free}; cuMemAlloc {plain_outcome}"),
    )
}

pub(super) fn capped(gpu: &Gpu, kind: PoolKind) -> Result<Finding, Stop> {
    let taken = meter(gpu)?;
    let pools = pressure::until_refused(CAPPED_POOLS, || gpu.create_pool(kind, Some(GRANULE)))?.len();
    let taken = size(taken()?);
    finding(pools == CAPPED_POOLS, format!("{pools} of {CAPPED_POOLS} pools capped at 2 MiB fit, in {taken}"))
}

pub(super) fn close_and_retry(gpu: &Gpu) -> Result<Finding, Stop> {
    let pools = pressure::exhaust_with_pools(gpu, PoolKind::Device)?;
    let closed = plural(pools.len(), "pool");
    pools.into_iter().try_for_each(|pool| gpu.destroy_pool(pool))?;
    gpu.synchronize()?;
    let granted = gpu.create_pool(PoolKind::Device, None).was_granted()?;
    finding(granted, format!("after closing {closed} and synchronizing, a new one was {}", outcome(granted)))
}

pub(super) fn cycle_host_pools(gpu: &Gpu) -> Result<Finding, Stop> {
    let cycle = || {
        let pool = gpu.create_pool(PoolKind::PinnedHost, Some(GRANULE))?;
        gpu.grant_pool(&pool)?;
        pressure::release(gpu, [gpu.allocate_from(&pool, MIB)?])?;
        gpu.trim_pool(&pool)?;
        gpu.reset_watermark(&pool)?;
        gpu.destroy_pool(pool)
    };
    // The first cycle also pays the driver's one-time costs.
    cycle()?;
    let taken = meter(gpu)?;
    let cycles = 1 + pressure::until_refused(HOST_CYCLES - 1, cycle)?.len();
    let left = taken()?;
    finding(
        cycles == HOST_CYCLES && left < NOISE,
        format!(
            "{cycles} of {HOST_CYCLES} cycles of create, use, trim and destroy left {} behind",
            size(left)
        ),
    )
}

pub(super) fn default_pool(gpu: &Gpu, role: Role) -> Result<Finding, Stop> {
    let taken = meter(gpu)?;
    if role == Role::Remedy {
        let pool = gpu.create_pool(PoolKind::Device, Some(GRANULE))?;
        let works = gpu.current_pool(Some(&pool))? && gpu.allocate_from(&pool, MIB).was_granted()?;
        let taken = size(taken()?);
        return finding(
            works,
            format!("with a capped pool set first, the getter and an allocation took {taken}"),
        );
    }
    let (current, default) = (gpu.current_pool(None).was_granted()?, gpu.default_pool().was_granted()?);
    let getters =
        format!("cuDeviceGetMemPool {}, cuDeviceGetDefaultMemPool {}", outcome(current), outcome(default));
    match role {
        Role::Pressure => finding(!current && !default, format!("{getters}, with {}", device_free(gpu)?)),
        _ => finding(current && default, format!("with no budget: {getters}, taking {}", size(taken()?))),
    }
}

pub(super) fn pending_frees(gpu: &Gpu, role: Role) -> Result<Finding, Stop> {
    let taken = meter(gpu)?;
    let pool = gpu.create_pool(PoolKind::Device, None)?;
    let window = taken()?;
    let block = gpu.allocate_from(&pool, MIB)?;
    if role == Role::Control {
        pressure::release(gpu, [block])?;
        gpu.destroy_pool(pool)?;
    } else {
        gpu.destroy_pool(pool)?;
        gpu.free(block)?;
    }
    let when = match role {
        Role::Pressure => {
            thread::sleep(Duration::from_millis(300));
            "300 ms after destroying a pool and freeing its last block"
        }
        Role::Control => "on destroying a pool whose frees had retired",
        Role::Remedy => {
            gpu.synchronize()?;
            "on synchronizing after the last free"
        }
    };
    let kept = taken()?;
    let is_kept = kept > window / 2;
    let state = if is_kept { "still reserved" } else { "returned" };
    finding(is_kept == (role == Role::Pressure), format!("{when}, its {} was {state}", size(window)))
}

pub(super) fn recycling(gpu: &Gpu, role: Role) -> Result<Finding, Stop> {
    let pool = gpu.create_pool(PoolKind::Device, Some(32 * MIB))?;
    let plain = reuse(gpu, role, || gpu.allocate(GRANULE))?;
    let pooled = reuse(gpu, role, || gpu.allocate_from(&pool, GRANULE))?;
    finding(
        plain.as_predicted && pooled.as_predicted,
        format!("plain: {}; pooled: {}", plain.text, pooled.text),
    )
}

fn reuse(gpu: &Gpu, role: Role, allocate: impl Fn() -> Result<Block, Stop>) -> Result<Finding, Stop> {
    let first = allocate()?;
    let (address, id) = (first.address(), gpu.buffer_id(&first)?);
    let id_is_stable = gpu.buffer_id(&first)? == id;
    if role != Role::Control {
        gpu.free(first)?;
    }
    let second = allocate()?;
    let new_id = gpu.buffer_id(&second)?;
    let recycled = second.address() == address;
    let place = if recycled { "the same address" } else { "another address" };
    match role {
        Role::Pressure => finding(recycled && new_id != id, format!("{place}, buffer id {id} then {new_id}")),
        Role::Control => finding(!recycled, format!("{place} while the first lives")),
        Role::Remedy => {
            let sound = id_is_stable && new_id != id;
            finding(
                sound,
                format!("a cache keyed on the id {}", if sound { "sees the reuse" } else { "is fooled" }),
            )
        }
    }
}
