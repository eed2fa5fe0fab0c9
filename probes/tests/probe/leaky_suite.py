"""240 tests on a real GPU. Three leak a pool, after which those that need one more run out of addresses.

The others hold what a tracer could mistake for a leak: the context, the default pool, a module's fixture.
"""

import ctypes
import os

import pytest

cuda = ctypes.CDLL("libcuda.so.1")
MIB = 1 << 20
LEAKED = []


def check(code):
    if code:
        name = ctypes.c_char_p()
        cuda.cuGetErrorName(code, ctypes.byref(name))
        raise RuntimeError(name.value.decode())


def create_pool():
    pool = ctypes.c_void_p()
    pinned_on_device_0 = (ctypes.c_uint64 * 11)(1, 1)
    check(cuda.cuMemPoolCreate(ctypes.byref(pool), pinned_on_device_0))
    return pool


def round_trip(pool, byte):
    """Fills 64 MiB on the device, and checks it on the host."""
    size, block = ctypes.c_size_t(64 * MIB), ctypes.c_uint64()
    check(cuda.cuMemAllocFromPoolAsync(ctypes.byref(block), size, pool, None))
    check(cuda.cuMemsetD8_v2(block, byte, size))
    host = ctypes.create_string_buffer(size.value)
    check(cuda.cuMemcpyDtoH_v2(host, block, size))
    check(cuda.cuMemFreeAsync(block, None))
    check(cuda.cuCtxSynchronize())
    assert host[0] == host[-1] == bytes([byte])


@pytest.fixture(autouse=True)
def context():
    primary = ctypes.c_void_p()
    check(cuda.cuInit(0))
    check(cuda.cuDevicePrimaryCtxRetain(ctypes.byref(primary), 0))
    check(cuda.cuCtxPushCurrent_v2(primary))
    yield
    check(cuda.cuCtxPopCurrent_v2(ctypes.byref(primary)))


class TestSharedPool:
    @pytest.fixture(scope="class")
    @classmethod
    def pools(cls):
        pools = []
        yield pools
        check(cuda.cuMemPoolDestroy(pools.pop()))

    @pytest.mark.parametrize("byte", range(10))
    def test_fill(self, pools, byte):
        if not pools:
            pools.append(create_pool())
        round_trip(pools[0], byte)


@pytest.mark.parametrize("case", range(230))
def test_copy(case):
    if case % 5:
        pool = ctypes.c_void_p()
        check(cuda.cuDeviceGetDefaultMemPool(ctypes.byref(pool), 0))
        round_trip(pool, case)
        return
    pool = create_pool()
    round_trip(pool, case)
    if case in (40, 90, 150) and "FIXED" not in os.environ:
        LEAKED.append(pool)
    else:
        check(cuda.cuMemPoolDestroy(pool))
