"""Reads the GPU libraries that a suite has loaded: what their allocators hold, and how they are set.

Nothing here imports a library, starts the driver or creates a context.
"""

from __future__ import annotations

import contextlib
import ctypes
import os
import sys
from collections.abc import Iterator
from typing import Any, NamedTuple

from firstfault_plugin import loaded_driver


class Usage(NamedTuple):
    live: int
    #: What the allocator has taken from the driver, in use or not.
    reserved: int


#: A kind of setting, and its value in words. Only values other than the default are told.
Setting = tuple[str, str]


def is_driver_started() -> bool:
    cuda = loaded_driver()
    return cuda is not None and cuda.cuCtxGetCurrent(ctypes.byref(ctypes.c_void_p())) == 0


class Library:
    name: str
    module: str

    def usage(self, module: Any) -> Usage | None:
        return None

    def settings(self, module: Any) -> Iterator[Setting]:
        yield from ()

    def release(self, module: Any) -> None:
        """Carries out the frees that the library has put off."""


class PyTorch(Library):
    name, module = "PyTorch", "torch"

    def devices(self, torch: Any) -> range:
        return range(torch.cuda.device_count() if torch.cuda.is_initialized() else 0)

    def usage(self, torch: Any) -> Usage | None:
        devices = [torch.cuda.memory_stats_as_nested_dict(device) for device in self.devices(torch)]
        keys = ("allocated_bytes", "reserved_bytes")
        return Usage(*(sum(stats[key]["all"]["current"] for stats in devices) for key in keys))

    def settings(self, torch: Any) -> Iterator[Setting]:
        if torch.cuda.get_allocator_backend() == "pluggable":
            yield "allocator", "PyTorch's allocator is replaced"
        if not torch.cuda.is_initialized():
            return
        if torch.cuda.is_current_stream_capturing():
            yield "capture", "PyTorch's stream is capturing a graph"
        elif torch.cuda.current_stream() != torch.cuda.default_stream():
            yield "stream", "PyTorch's current stream is not the default one"
        if (fraction := torch.cuda.get_per_process_memory_fraction()) < 0.999:
            yield "memory_limit", f"PyTorch's memory fraction is {fraction:.3g}"


class CuPy(Library):
    name, module = "CuPy", "cupy"

    def pools(self, cupy: Any) -> set[Any]:
        current = getattr(cupy.cuda.get_allocator(), "__self__", None)
        return {cupy.get_default_memory_pool(), *([current] if hasattr(current, "used_bytes") else [])}

    def usage(self, cupy: Any) -> Usage | None:
        pools = self.pools(cupy)
        return Usage(sum(pool.used_bytes() for pool in pools), sum(pool.total_bytes() for pool in pools))

    def settings(self, cupy: Any) -> Iterator[Setting]:
        allocator, default = cupy.cuda.get_allocator(), cupy.get_default_memory_pool()
        if getattr(allocator, "__self__", None) is not default:
            yield "allocator", "CuPy's allocator is not its default pool"
        if not is_driver_started():
            return
        if (limit := default.get_limit()) and "CUPY_GPU_MEMORY_LIMIT" not in os.environ:
            yield "memory_limit", f"CuPy's pool is limited to {limit:,} bytes"
        if (stream := cupy.cuda.get_current_stream()).ptr:
            if stream.is_capturing():
                yield "capture", "CuPy's stream is capturing a graph"
            else:
                yield "stream", "CuPy's current stream is not the default one"


class Rmm(Library):
    name, module = "RMM", "rmm"
    CACHING = ("PoolMemoryResource", "ArenaMemoryResource", "CudaAsyncMemoryResource")

    def __init__(self) -> None:
        self.counter: Any = None

    def resource(self, rmm: Any) -> Any:
        """The resource that the suite has set."""
        current = rmm.mr.get_current_device_resource()
        return current.get_upstream() if current is self.counter else current

    def usage(self, rmm: Any) -> Usage | None:
        current = rmm.mr.get_current_device_resource()
        # A pool does not count its live bytes, so RMM's own counting adaptor goes in front of it.
        if type(current).__name__ in self.CACHING:
            current = self.counter = rmm.mr.StatisticsResourceAdaptor(current)
            rmm.mr.set_current_device_resource(current)
        elif current is not self.counter:
            self.counter = None
        if not hasattr(current, "allocation_counts"):
            return None
        live, upstream = current.allocation_counts.current_bytes, current.get_upstream()
        return Usage(live, upstream.pool_size() if hasattr(upstream, "pool_size") else live)

    def settings(self, rmm: Any) -> Iterator[Setting]:
        if is_driver_started() and (kind := type(self.resource(rmm)).__name__) != "CudaMemoryResource":
            yield "allocator", f"RMM's resource is a {kind}"


class Jax(Library):
    name, module = "JAX", "jax"

    def usage(self, jax: Any) -> Usage | None:
        # Asking for the devices would start the backend, which takes most of the GPU.
        if not sys.modules["jax._src.xla_bridge"].backends_are_initialized():
            return None
        devices = [stats for device in jax.local_devices() if (stats := device.memory_stats())]
        return Usage(*(sum(stats.get(key, 0) for stats in devices) for key in ("bytes_in_use", "pool_bytes")))


class Numba(Library):
    name, module = "Numba", "numba.cuda"

    def release(self, cuda: Any) -> None:
        if cuda.cudadrv.driver.driver.is_initialized:
            cuda.current_context().deallocations.clear()


LIBRARIES = (PyTorch(), CuPy(), Rmm(), Jax(), Numba())


def loaded() -> list[tuple[Library, Any]]:
    return [(library, module) for library in LIBRARIES if (module := sys.modules.get(library.module))]


def usages() -> tuple[dict[str, Usage], list[str]]:
    """Each allocator's usage by its library's name, and the names of those that could not be read."""
    found, unreadable = {}, []
    for library, module in loaded():
        try:
            if usage := library.usage(module):
                found[library.name] = usage
        except Exception:
            unreadable.append(library.name)
    return found, unreadable


def settings() -> set[Setting]:
    found: set[Setting] = set()
    for library, module in loaded():
        # An older version lacks some getters, and a poisoned context fails them all.
        with contextlib.suppress(Exception):
            found.update(library.settings(module))
    return found


def release() -> None:
    for library, module in loaded():
        with contextlib.suppress(Exception):
            library.release(module)
