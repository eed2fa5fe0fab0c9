//! Why a GPU allocation was refused.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Platform, Quote};

words! {
    /// A way for a GPU allocation to be refused.
    #[derive(Default)]
    Mechanism {
        /// The process ran out of virtual address space, with device memory to spare.
        AddressSpace = "address_space",
        /// The process itself filled the device.
        DeviceExhausted = "device_exhausted",
        /// The allocator holds enough memory, but in pieces that are too small.
        Fragmentation = "fragmentation",
        /// Another process holds the memory.
        CoTenant = "co_tenant",
        /// The request is larger than the device.
        OversizedRequest = "oversized_request",
        /// A pool's or an allocator's own limit was reached.
        AllocatorCap = "allocator_cap",
        /// The log does not settle it.
        #[default]
        Undetermined = "undetermined",
    }
}

words! {
    /// A request to the driver. Mechanisms differ in which of these they break.
    Operation {
        /// Creating a pool whose size is not known to be capped.
        CreatePool = "create_pool",
        /// Creating a pool capped at a few MiB.
        CreateCappedPool = "create_capped_pool",
        /// Getting the device's default pool, which creates it.
        DefaultPool = "default_pool",
        /// Allocating from a pool that exists.
        PoolAllocate = "pool_allocate",
        /// Adding an allocation to a graph, which creates the graph pool.
        GraphAllocate = "graph_allocate",
        /// A plain allocation, directly or through a caching allocator.
        Allocate = "allocate",
        /// A plain allocation of a few KiB.
        SmallAllocate = "small_allocate",
        /// Reserving as much address space as an uncapped pool takes.
        ReserveWindow = "reserve_window",
        /// Reserving a single granule of address space.
        ReserveGranule = "reserve_granule",
    }
}

/// A mechanism, with the lines that show it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Verdict {
    /// Why the allocation was refused.
    pub mechanism: Mechanism,
    /// The reasoning, in a sentence.
    pub summary: String,
    /// The lines that it rests on.
    pub evidence: Vec<Quote>,
    /// What to change, in a sentence. Null if the mechanism is undetermined.
    pub remedy: Option<String>,
    /// The evidence that would settle it. Null if the log already does.
    pub would_settle: Option<String>,
    /// What the log shows of the failure, for `probe confirm` to compare with a GPU.
    pub fingerprint: Fingerprint,
}

/// What a log shows of a refused allocation. Sizes are in bytes, and null where it is silent.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Fingerprint {
    /// The request that was refused.
    pub call: Option<Operation>,
    /// The size asked for.
    pub requested: Option<u64>,
    /// Free device memory at the failure.
    pub free: Option<u64>,
    /// All device memory.
    pub total: Option<u64>,
    /// Held in live allocations of the failing process.
    pub allocated: Option<u64>,
    /// Held by its allocator, but not in use.
    pub cached: Option<u64>,
    /// Its allocator's limit.
    pub limit: Option<u64>,
    /// Held by other processes.
    pub others: Option<u64>,
    /// Its virtual size.
    pub address_space: Option<u64>,
    /// The most that its virtual size may be.
    pub address_space_limit: Option<u64>,
    /// Requests that succeeded after the failure.
    pub still_worked: Vec<Operation>,
    /// Other requests that were refused after it.
    pub also_failed: Vec<Operation>,
    /// The machine.
    pub platform: Platform,
}
