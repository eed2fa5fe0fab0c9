//! Checks Python tests for leaked CUDA memory pools.

/// The `[hygiene]` table of `firstfault.toml`.
#[derive(Clone, Debug, Default, serde::Deserialize)]
pub struct Config {}
