//! The arms of the mechanisms that can be mistaken for exhausted address space.

use firstfault_report::size;

use super::finding::{Finding, Role, device_free, finding, outcome};
use crate::{
    Launcher,
    pressure::{self, GRANULE},
    record::{Granted, Stop},
    sys::{Gpu, PoolKind},
    units::MIB,
};

/// Asks for memory, which only the pressure arm should be refused.
fn request(gpu: &Gpu, role: Role, bytes: u64, situation: &str) -> Result<Finding, Stop> {
    let free = device_free(gpu)?;
    let granted = gpu.allocate(bytes).was_granted()?;
    let text = format!("{situation}, {} was {} with {free}", size(bytes), outcome(granted));
    finding(granted == (role != Role::Pressure), text)
}

pub(super) fn capped_pool(gpu: &Gpu, role: Role) -> Result<Finding, Stop> {
    const BLOCKS: usize = 128;
    let pool = gpu.create_pool(PoolKind::Device, (role != Role::Control).then_some(GRANULE))?;
    let granted = match role {
        Role::Remedy => pressure::until_refused(BLOCKS, || gpu.free(gpu.allocate_from(&pool, MIB)?))?.len(),
        _ => pressure::until_refused(BLOCKS, || gpu.allocate_from(&pool, MIB))?.len(),
    };
    let pool = match role {
        Role::Pressure => "a pool capped at 2 MiB",
        Role::Control => "an uncapped pool",
        Role::Remedy => "the capped pool, with each block freed after use,",
    };
    finding(
        (granted < BLOCKS) == (role == Role::Pressure),
        format!("{pool} granted {granted} of {BLOCKS} blocks of 1 MiB, with {}", device_free(gpu)?),
    )
}

pub(super) fn oversized(gpu: &Gpu, role: Role) -> Result<Finding, Stop> {
    const PIECES: usize = 100;
    let whole = 2 * gpu.memory()?.1;
    let piece = whole / PIECES as u64;
    match role {
        Role::Pressure => request(gpu, role, whole, "at twice the device's size"),
        Role::Control => request(gpu, role, piece, "at 2% of its size"),
        Role::Remedy => {
            let granted = pressure::until_refused(PIECES, || gpu.free(gpu.allocate(piece)?))?.len();
            let text = format!("{} in {PIECES} pieces, one at a time: {granted} were granted", size(whole));
            finding(granted == PIECES, text)
        }
    }
}

pub(super) fn full_device(gpu: &Gpu, role: Role) -> Result<Finding, Stop> {
    let tenth = gpu.memory()?.1 / 10;
    let held = pressure::fill_device(gpu, if role == Role::Control { 5 * tenth } else { tenth / 2 })?;
    let situation =
        format!("{} {}", if role == Role::Remedy { "after freeing" } else { "holding" }, size(held.bytes));
    if role == Role::Remedy {
        pressure::release(gpu, held.blocks)?;
    }
    let found = request(gpu, role, tenth, &situation)?;
    // This is what tells a full device from exhausted address space.
    let pool = gpu.create_pool(PoolKind::Device, None).was_granted()?;
    finding(found.as_predicted && pool, format!("{}; a new pool was {}", found.text, outcome(pool)))
}

pub(super) fn co_tenant(gpu: &Gpu, role: Role, launcher: &Launcher) -> Result<Finding, Stop> {
    let tenth = gpu.memory()?.1 / 10;
    if role == Role::Control {
        return request(gpu, role, tenth, "alone");
    }
    let tenant = pressure::tenant(launcher, tenth / 2)?;
    if role == Role::Pressure {
        return request(gpu, role, tenth, "beside another process");
    }
    drop(tenant);
    request(gpu, role, tenth, "once the other process had gone")
}

pub(super) fn fragmentation(gpu: &Gpu, role: Role) -> Result<Finding, Stop> {
    let (free, total) = gpu.memory()?;
    let pool = gpu.create_pool(PoolKind::Device, None)?;
    let later_half: fn(usize, usize) -> bool = |index, count| index >= count / 2;
    let pattern = if role == Role::Control { later_half } else { pressure::every_other };
    let live = pressure::churn(gpu, &pool, free.saturating_sub(total / 10), pattern)?;
    if role == Role::Remedy {
        pressure::release(gpu, live)?;
        gpu.trim_pool(&pool)?;
    }
    let (used, idle) = gpu.pool_usage(&pool)?;
    request(gpu, role, total / 5, &format!("with {} live and {} idle in a pool", size(used), size(idle)))
}
