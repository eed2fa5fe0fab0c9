//! The driver's entry points.
//!
//! cudarc finds the library and supplies the types. Its own wrappers are not used: they panic on a missing
//! symbol, and return a closed enum, for which a newer driver's error code is undefined behaviour.

use std::ffi::{c_char, c_int, c_uint, c_void};

use cudarc::driver::sys::{
    self, CUDA_MEM_ALLOC_NODE_PARAMS, CUcontext, CUdevice, CUdeviceptr, CUgraph, CUgraphNode,
    CUmemAccessDesc, CUmemPool_attribute, CUmemPoolProps, CUmemoryPool, CUpointer_attribute, CUstream,
};

use crate::record::Stop;

macro_rules! api {
    ($($field:ident = $symbol:ident($($argument:ty),*);)+) => {
        /// Each function returns a `CUresult`, as a plain number.
        pub(super) struct Api {
            $(pub(super) $field: unsafe extern "system" fn($($argument),*) -> u32,)+
        }

        impl Api {
            pub(super) fn load() -> Result<Self, Stop> {
                // SAFETY: loading runs the driver's initialisers, which have no preconditions.
                let library = unsafe { sys::is_culib_present().then(|| sys::culib()) };
                let library = library.ok_or_else(|| {
                    Stop::Unavailable("no NVIDIA driver is installed: the CUDA library cannot be loaded".into())
                })?;
                Ok(Self {$(
                    // SAFETY: the signature is the one in cuda.h, and the library is never unloaded.
                    $field: *unsafe { library.get(stringify!($symbol).as_bytes()) }.map_err(|_| {
                        Stop::Unavailable(format!(
                            "the driver has no {}; the probes need one for CUDA 12.2 or later",
                            stringify!($symbol)
                        ))
                    })?,
                )+})
            }
        }
    };
}

api! {
    init = cuInit(c_uint);
    version = cuDriverGetVersion(*mut c_int);
    error_name = cuGetErrorName(u32, *mut *const c_char);
    device = cuDeviceGet(*mut CUdevice, c_int);
    name = cuDeviceGetName(*mut c_char, c_int, CUdevice);
    uuid = cuDeviceGetUuid_v2(*mut [u8; 16], CUdevice);
    attribute = cuDeviceGetAttribute(*mut c_int, c_int, CUdevice);
    retain_context = cuDevicePrimaryCtxRetain(*mut CUcontext, CUdevice);
    set_context = cuCtxSetCurrent(CUcontext);
    synchronize = cuCtxSynchronize();
    memory = cuMemGetInfo_v2(*mut usize, *mut usize);
    allocate = cuMemAlloc_v2(*mut CUdeviceptr, usize);
    free = cuMemFree_v2(CUdeviceptr);
    pointer_attribute = cuPointerGetAttribute(*mut c_void, CUpointer_attribute, CUdeviceptr);
    reserve = cuMemAddressReserve(*mut CUdeviceptr, usize, usize, CUdeviceptr, u64);
    unreserve = cuMemAddressFree(CUdeviceptr, usize);
    default_pool = cuDeviceGetDefaultMemPool(*mut CUmemoryPool, CUdevice);
    current_pool = cuDeviceGetMemPool(*mut CUmemoryPool, CUdevice);
    set_pool = cuDeviceSetMemPool(CUdevice, CUmemoryPool);
    create_pool = cuMemPoolCreate(*mut CUmemoryPool, *const CUmemPoolProps);
    destroy_pool = cuMemPoolDestroy(CUmemoryPool);
    trim_pool = cuMemPoolTrimTo(CUmemoryPool, usize);
    grant_pool = cuMemPoolSetAccess(CUmemoryPool, *const CUmemAccessDesc, usize);
    pool_attribute = cuMemPoolGetAttribute(CUmemoryPool, CUmemPool_attribute, *mut c_void);
    set_pool_attribute = cuMemPoolSetAttribute(CUmemoryPool, CUmemPool_attribute, *mut c_void);
    pool_allocate = cuMemAllocFromPoolAsync(*mut CUdeviceptr, usize, CUmemoryPool, CUstream);
    pool_free = cuMemFreeAsync(CUdeviceptr, CUstream);
    create_graph = cuGraphCreate(*mut CUgraph, c_uint);
    graph_allocate = cuGraphAddMemAllocNode(
        *mut CUgraphNode, CUgraph, *const CUgraphNode, usize, *mut CUDA_MEM_ALLOC_NODE_PARAMS
    );
}
