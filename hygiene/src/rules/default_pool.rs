//! Nothing creates the device's default pool by asking for it.

use super::context::{Context, Found};

const CONSEQUENCE: &str = "which reserves address space for twice the device's memory until the process ends";

pub(super) fn check<'a>(context: &Context<'_, 'a>) -> Found<'a> {
    let is_set_before = |start| {
        context.calls().any(|(name, call)| is_setter(name) && call.start() < start)
            || context.supporters().any(|other| other.calls().any(|(name, _)| is_setter(name)))
    };
    let found = context.calls().filter_map(|(name, call)| {
        let remedy = match verb(name)? {
            "GetDefault" => "create a capped pool instead",
            "Get" if !is_set_before(call.start()) => "set a capped pool first",
            _ => return None,
        };
        Some((call, format!("{name} creates the default pool, {CONSEQUENCE}; {remedy}")))
    });
    found.collect()
}

/// `Get` for `cuDeviceGetMemPool`, and the same for its relatives in the driver and runtime APIs and in CuPy.
fn verb(name: &str) -> Option<&str> {
    let name = name.strip_suffix("MemPool")?;
    ["cuDevice", "cudaDevice", "cuMem", "cudaMem", "device"]
        .iter()
        .find_map(|prefix| name.strip_prefix(prefix))
}

fn is_setter(name: &str) -> bool {
    verb(name) == Some("Set")
}
