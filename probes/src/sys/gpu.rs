//! The first CUDA device, with every call to it written to a journal.
//!
//! Handles have no `Drop`: when memory is released is what the probes study, and each runs in a process of
//! its own. Releasing a handle consumes it, so those that reach the driver are valid. That, and pointers
//! to live locals, is all that these calls require.

use std::{
    ffi::{CStr, c_char, c_int},
    ptr::{null, null_mut},
};

use cudarc::driver::sys::{
    CUDA_MEM_ALLOC_NODE_PARAMS, CUdevice, CUmemAccess_flags, CUmemAccessDesc, CUmemAllocationHandleType,
    CUmemAllocationType, CUmemLocation, CUmemLocationType, CUmemPool_attribute, CUmemPoolProps, CUmemoryPool,
    CUpointer_attribute,
};

use super::{api::Api, journal::Journal};
use crate::record::Stop;

const OLDEST_CUDA: c_int = 12_020;
/// `CU_DEVICE_ATTRIBUTE_HOST_MEMORY_POOLS_SUPPORTED`, which is newer than the bindings.
const HOST_POOLS_SUPPORTED: c_int = 144;

/// Calls the driver, and journals the result under the given name and size.
macro_rules! call {
    ($gpu:ident.$function:ident($($argument:expr),*), $name:literal, $bytes:expr) => {
        // SAFETY: see the module's documentation.
        $gpu.journalled($name, $bytes, || unsafe { ($gpu.api.$function)($($argument),*) })
    };
}

/// Where a pool's memory lives.
#[derive(Clone, Copy, Debug)]
pub(crate) enum PoolKind {
    Device,
    PinnedHost,
}

/// A pool that this process created.
#[derive(Debug)]
pub(crate) struct Pool(CUmemoryPool);

/// A live allocation.
#[derive(Debug)]
pub(crate) struct Block {
    address: u64,
    pooled: bool,
}

impl Block {
    pub(crate) fn address(&self) -> u64 {
        self.address
    }
}

/// A range of address space with no memory behind it.
#[derive(Debug)]
pub(crate) struct Reservation {
    address: u64,
    bytes: u64,
}

/// A device whose primary context is current on this thread.
pub(crate) struct Gpu {
    api: Api,
    device: CUdevice,
    version: c_int,
    pub(crate) journal: Journal,
}

impl Gpu {
    pub(crate) fn open() -> Result<Self, Stop> {
        let mut gpu = Self { api: Api::load()?, device: 0, version: 0, journal: Journal::default() };
        (gpu.device, gpu.version) =
            gpu.start().map_err(|stop| Stop::Unavailable(format!("no usable CUDA device: {stop}")))?;
        if gpu.version < OLDEST_CUDA {
            let found = gpu.cuda_version();
            return Err(Stop::Unavailable(format!("the driver is for CUDA {found}; the probes need 12.2")));
        }
        Ok(gpu)
    }

    fn start(&self) -> Result<(CUdevice, c_int), Stop> {
        let (mut device, mut version, mut context) = (0, 0, null_mut());
        call!(self.init(0), "cuInit", None)?;
        call!(self.version(&mut version), "cuDriverGetVersion", None)?;
        call!(self.device(&mut device, 0), "cuDeviceGet", None)?;
        call!(self.retain_context(&mut context, device), "cuDevicePrimaryCtxRetain", None)?;
        call!(self.set_context(context), "cuCtxSetCurrent", None)?;
        Ok((device, version))
    }

    fn journalled(&self, name: &str, bytes: Option<u64>, call: impl FnOnce() -> u32) -> Result<(), Stop> {
        self.journal.begin(name);
        let code = call();
        let result = self.error_name(code);
        self.journal.end(name, bytes, &result, self.memory().ok().map(|(free, _)| free));
        if code == 0 { Ok(()) } else { Err(Stop::Refused { call: name.into(), error: result }) }
    }

    fn error_name(&self, code: u32) -> String {
        let mut name = null();
        // SAFETY: the driver sets `name` to a static string, or to null for a code that it does not know.
        unsafe {
            (self.api.error_name)(code, &mut name);
            (!name.is_null()).then(|| CStr::from_ptr(name).to_string_lossy().into_owned())
        }
        .unwrap_or_else(|| format!("CUDA error {code}"))
    }

    /// Free and total device memory. It is read after every step, so it is not a step itself.
    pub(crate) fn memory(&self) -> Result<(u64, u64), Stop> {
        let (mut free, mut total) = (0, 0);
        // SAFETY: both pointers are to live locals.
        match unsafe { (self.api.memory)(&mut free, &mut total) } {
            0 => Ok((free as u64, total as u64)),
            code => Err(Stop::Refused { call: "cuMemGetInfo".into(), error: self.error_name(code) }),
        }
    }

    pub(crate) fn cuda_version(&self) -> String {
        format!("{}.{}", self.version / 1000, self.version % 1000 / 10)
    }

    pub(crate) fn name(&self) -> Result<String, Stop> {
        let mut name = [0_u8; 256];
        call!(self.name(name.as_mut_ptr().cast::<c_char>(), 255, self.device), "cuDeviceGetName", None)?;
        Ok(CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into_owned())
    }

    /// The device's id, as nvidia-smi spells it.
    pub(crate) fn uuid(&self) -> Result<String, Stop> {
        let mut bytes = [0; 16];
        call!(self.uuid(&mut bytes, self.device), "cuDeviceGetUuid", None)?;
        let hex = format!("{:032x}", u128::from_be_bytes(bytes));
        Ok(["GPU", &hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..]].join("-"))
    }

    pub(crate) fn synchronize(&self) -> Result<(), Stop> {
        call!(self.synchronize(), "cuCtxSynchronize", None)
    }

    pub(crate) fn allocate(&self, bytes: u64) -> Result<Block, Stop> {
        let mut address = 0;
        call!(self.allocate(&mut address, bytes as usize), "cuMemAlloc", Some(bytes))?;
        Ok(Block { address, pooled: false })
    }

    pub(crate) fn allocate_from(&self, pool: &Pool, bytes: u64) -> Result<Block, Stop> {
        let mut address = 0;
        call!(
            self.pool_allocate(&mut address, bytes as usize, pool.0, null_mut()),
            "cuMemAllocFromPoolAsync",
            Some(bytes)
        )?;
        Ok(Block { address, pooled: true })
    }

    pub(crate) fn free(&self, block: Block) -> Result<(), Stop> {
        if block.pooled {
            call!(self.pool_free(block.address, null_mut()), "cuMemFreeAsync", None)
        } else {
            call!(self.free(block.address), "cuMemFree", None)
        }
    }

    pub(crate) fn buffer_id(&self, block: &Block) -> Result<u64, Stop> {
        let mut id = 0_u64;
        let attribute = CUpointer_attribute::CU_POINTER_ATTRIBUTE_BUFFER_ID;
        call!(
            self.pointer_attribute((&raw mut id).cast(), attribute, block.address),
            "cuPointerGetAttribute",
            None
        )?;
        Ok(id)
    }

    /// `bytes` must be a multiple of 2 MiB, or the driver calls it an invalid value.
    pub(crate) fn reserve(&self, bytes: u64) -> Result<Reservation, Stop> {
        let mut address = 0;
        // No address is asked for, because a fixed one beyond the budget hangs the Windows driver.
        call!(self.reserve(&mut address, bytes as usize, 0, 0, 0), "cuMemAddressReserve", Some(bytes))?;
        Ok(Reservation { address, bytes })
    }

    pub(crate) fn unreserve(&self, range: Reservation) -> Result<(), Stop> {
        call!(self.unreserve(range.address, range.bytes as usize), "cuMemAddressFree", Some(range.bytes))
    }

    /// Asks for the default pool, which creates it.
    pub(crate) fn default_pool(&self) -> Result<(), Stop> {
        let mut pool = null_mut();
        call!(self.default_pool(&mut pool, self.device), "cuDeviceGetDefaultMemPool", None)
    }

    /// Sets the device's current pool if one is given, asks for it, and says whether that one came back.
    pub(crate) fn current_pool(&self, set: Option<&Pool>) -> Result<bool, Stop> {
        if let Some(pool) = set {
            call!(self.set_pool(self.device, pool.0), "cuDeviceSetMemPool", None)?;
        }
        let mut current = null_mut();
        call!(self.current_pool(&mut current, self.device), "cuDeviceGetMemPool", None)?;
        Ok(set.is_some_and(|pool| pool.0 == current))
    }

    pub(crate) fn create_pool(&self, kind: PoolKind, cap: Option<u64>) -> Result<Pool, Stop> {
        let (mut pool, properties) = (null_mut(), properties(self.location(kind), cap));
        call!(self.create_pool(&mut pool, &properties), "cuMemPoolCreate", cap)?;
        Ok(Pool(pool))
    }

    pub(crate) fn destroy_pool(&self, pool: Pool) -> Result<(), Stop> {
        call!(self.destroy_pool(pool.0), "cuMemPoolDestroy", None)
    }

    pub(crate) fn trim_pool(&self, pool: &Pool) -> Result<(), Stop> {
        call!(self.trim_pool(pool.0, 0), "cuMemPoolTrimTo", None)
    }

    /// Lets the device read and write a host pool.
    pub(crate) fn grant_pool(&self, pool: &Pool) -> Result<(), Stop> {
        let access = CUmemAccessDesc {
            location: self.location(PoolKind::Device),
            flags: CUmemAccess_flags::CU_MEM_ACCESS_FLAGS_PROT_READWRITE,
        };
        call!(self.grant_pool(pool.0, &access, 1), "cuMemPoolSetAccess", None)
    }

    pub(crate) fn reset_watermark(&self, pool: &Pool) -> Result<(), Stop> {
        let (mut zero, mark) = (0_u64, CUmemPool_attribute::CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH);
        call!(self.set_pool_attribute(pool.0, mark, (&raw mut zero).cast()), "cuMemPoolSetAttribute", None)
    }

    /// The device memory that a pool has handed out, and what it holds besides.
    pub(crate) fn pool_usage(&self, pool: &Pool) -> Result<(u64, u64), Stop> {
        let read = |what| {
            let mut bytes = 0_u64;
            call!(self.pool_attribute(pool.0, what, (&raw mut bytes).cast()), "cuMemPoolGetAttribute", None)
                .map(|()| bytes)
        };
        let used = read(CUmemPool_attribute::CU_MEMPOOL_ATTR_USED_MEM_CURRENT)?;
        let held = read(CUmemPool_attribute::CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT)?;
        Ok((used, held.saturating_sub(used)))
    }

    /// Adds an allocation to a new graph, which creates the graph pool.
    pub(crate) fn graph_allocate(&self, bytes: u64) -> Result<(), Stop> {
        let (mut graph, mut node) = (null_mut(), null_mut());
        call!(self.create_graph(&mut graph, 0), "cuGraphCreate", None)?;
        let mut parameters = CUDA_MEM_ALLOC_NODE_PARAMS {
            poolProps: properties(self.location(PoolKind::Device), None),
            accessDescs: null(),
            accessDescCount: 0,
            bytesize: bytes as usize,
            dptr: 0,
        };
        call!(
            self.graph_allocate(&mut node, graph, null(), 0, &mut parameters),
            "cuGraphAddMemAllocNode",
            Some(bytes)
        )
    }

    fn location(&self, kind: PoolKind) -> CUmemLocation {
        let (type_, id) = match kind {
            PoolKind::Device => (CUmemLocationType::CU_MEM_LOCATION_TYPE_DEVICE, self.device),
            PoolKind::PinnedHost if self.has_host_pools() => {
                (CUmemLocationType::CU_MEM_LOCATION_TYPE_HOST, 0)
            }
            PoolKind::PinnedHost => (CUmemLocationType::CU_MEM_LOCATION_TYPE_HOST_NUMA, 0),
        };
        CUmemLocation { type_, id }
    }

    /// Before CUDA 13, a host pool has to name a NUMA node.
    fn has_host_pools(&self) -> bool {
        let mut supported = 0;
        call!(self.attribute(&mut supported, HOST_POOLS_SUPPORTED, self.device), "cuDeviceGetAttribute", None)
            .is_ok_and(|()| supported != 0)
    }
}

fn properties(location: CUmemLocation, cap: Option<u64>) -> CUmemPoolProps {
    CUmemPoolProps {
        allocType: CUmemAllocationType::CU_MEM_ALLOCATION_TYPE_PINNED,
        handleTypes: CUmemAllocationHandleType::CU_MEM_HANDLE_TYPE_NONE,
        location,
        win32SecurityAttributes: null_mut(),
        maxSize: cap.unwrap_or(0) as usize,
        reserved: [0; 56],
    }
}
