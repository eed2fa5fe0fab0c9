//! The names that the rules look for.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::Rule;

/// The `[hygiene]` table of `firstfault.toml`. The defaults are cuda.core's names.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// Classes and factories that make a device or pinned pool if they are given options, each with the
    /// position of that argument, from 0.
    pub pools: BTreeMap<String, usize>,
    /// Their options' classes.
    pub options: Vec<String>,
    /// The option that caps a pool.
    pub cap: String,
    /// Like `pools`, for those that cannot be capped. Only the marker rule applies to them.
    pub uncappable_pools: BTreeMap<String, usize>,
    /// Their options' classes.
    pub uncappable_options: Vec<String>,
    /// The pytest marker of a test that owns a pool.
    pub marker: String,
    /// Whether to ask for the marker. If unset, it is asked for in projects that use it.
    pub require_marker: Option<bool>,
    /// Rules to leave out.
    pub ignore: Vec<Rule>,
}

impl Default for Config {
    fn default() -> Self {
        let positions =
            |pairs: &[(&str, usize)]| pairs.iter().map(|&(name, position)| (name.into(), position)).collect();
        Self {
            pools: positions(&[
                ("DeviceMemoryResource", 1),
                ("PinnedMemoryResource", 0),
                ("create_pinned_memory_resource_or_xfail", 0),
            ]),
            options: vec!["DeviceMemoryResourceOptions".into(), "PinnedMemoryResourceOptions".into()],
            cap: "max_size".into(),
            uncappable_pools: positions(&[
                ("ManagedMemoryResource", 0),
                ("VirtualMemoryResource", 1),
                ("create_managed_memory_resource_or_skip", 0),
            ]),
            uncappable_options: vec![
                "ManagedMemoryResourceOptions".into(),
                "VirtualMemoryResourceOptions".into(),
            ],
            marker: "owns_pool".into(),
            require_marker: None,
            ignore: Vec::new(),
        }
    }
}
