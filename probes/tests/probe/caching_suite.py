"""Stands in for a CuPy suite where there is no GPU: its own `cupy` keeps what it has taken from the driver."""

import ctypes
import functools
import sys
import types

import pytest

cuda = ctypes.CDLL("./nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
LEAKED = []


class Cache:
    live = reserved = 0

    def used_bytes(self):
        return self.live

    def total_bytes(self):
        return self.reserved


class Array:
    __cuda_array_interface__ = {}

    def __init__(self, gib):
        self.nbytes = gib << 30
        cache.live += self.nbytes
        if cache.live > cache.reserved:
            cuda.cuMemAlloc_v2(None, ctypes.c_size_t(cache.live - cache.reserved))
            cache.reserved = cache.live

    def __del__(self):
        cache.live -= self.nbytes


cache = Cache()
sys.modules["cupy"] = types.SimpleNamespace(
    get_default_memory_pool=lambda: cache, cuda=types.SimpleNamespace(get_allocator=lambda: None)
)
weights = functools.cache(lambda: Array(1))


@pytest.fixture(scope="session")
def shared():
    return Array(1)


@pytest.fixture(scope="module")
def batch():
    return Array(8)


def test_warms_the_cache(batch):
    Array(50)


def test_takes_once(shared):
    weights()


def test_appends():
    LEAKED.append(Array(4))


class TestModel:
    def test_assigns(self):
        self.model = Array(2)
