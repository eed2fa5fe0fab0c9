"""A pytest plugin that leaves evidence of each GPU out-of-memory error in the log, for firstfault.

Load it with ``pytest -p firstfault_plugin``, or with ``pytest_plugins = ["firstfault_plugin"]`` in the
top conftest.py. For each distinct OOM, xfailed ones too, it prints one line at once, so that the line
survives a later crash.

It needs only pytest. It never loads the CUDA driver, creates a context or a pool, or changes a result. To
learn who holds the device's memory it asks NVML, the library behind nvidia-smi.
"""

from __future__ import annotations

import contextlib
import ctypes
import functools
import json
import os
import re
import sys
import traceback
from collections.abc import Generator, Iterator
from typing import Any

import pytest

OOM = re.compile(
    r"CUDA_ERROR_OUT_OF_MEMORY|cudaErrorMemoryAllocation|hipErrorOutOfMemory|OutOfMemoryError:"
    r"|(?:CUDA|HIP)(?: error(?: 2)?:)? out of memory|RESOURCE_EXHAUSTED: Out of memory|OOM when allocating"
    r"|CU[A-Z]+_STATUS_ALLOC_FAILED|bad_alloc: out_of_memory|Maximum pool size exceeded"
    r"|Failed to allocate memory from pool|could not reserve VA"
)
DRIVER_CALL = re.compile(r"\bcu(?:da)?(?:Mem|Malloc|Device|Graph|Ctx|Host|Stream|Array|Module)\w*")
ERROR_HELPER = re.compile(r"handle_?(?:return|error)|(?:^|[._])(?:check|raise)|xfail", re.IGNORECASE)
REPORT_FIELD = "firstfault_oom"


def loaded_driver() -> ctypes.CDLL | None:
    """The CUDA driver, if this process has already loaded it."""
    if sys.platform == "win32":
        find = ctypes.WinDLL("kernel32").GetModuleHandleW
        find.restype = ctypes.c_void_p
        handle = find("nvcuda.dll")
        return ctypes.CDLL("nvcuda.dll", handle=handle) if handle else None
    else:
        try:
            return ctypes.CDLL("libcuda.so.1", mode=os.RTLD_NOLOAD)
        except OSError:
            return None


@contextlib.contextmanager
def existing_context() -> Iterator[ctypes.CDLL | None]:
    """Yields the driver with a context current, or None if that would mean creating one."""
    cuda, context = loaded_driver(), ctypes.c_void_p()
    if cuda is None or cuda.cuCtxGetCurrent(ctypes.byref(context)) != 0:
        yield None
    elif context:
        yield cuda
    # Fixtures often pop the context. Retaining a primary context that is active only counts a reference.
    elif (device := active_device(cuda)) is None or cuda.cuDevicePrimaryCtxRetain(
        ctypes.byref(context), device
    ):
        yield None
    else:
        pushed = cuda.cuCtxPushCurrent_v2(context) == 0
        try:
            yield cuda if pushed else None
        finally:
            if pushed:
                cuda.cuCtxPopCurrent_v2(ctypes.byref(context))
            cuda.cuDevicePrimaryCtxRelease_v2(device)


def active_device(cuda: ctypes.CDLL) -> int | None:
    count, flags, active = ctypes.c_int(), ctypes.c_uint(), ctypes.c_int()
    cuda.cuDeviceGetCount(ctypes.byref(count))
    for device in range(count.value):
        if cuda.cuDevicePrimaryCtxGetState(device, ctypes.byref(flags), ctypes.byref(active)) == 0 and active:
            return device
    return None


def device_memory() -> tuple[int, int] | tuple[None, None]:
    """Free and total device memory."""
    free, total = ctypes.c_size_t(), ctypes.c_size_t()
    with contextlib.suppress(AttributeError, OSError), existing_context() as cuda:
        if cuda is not None and cuda.cuMemGetInfo_v2(ctypes.byref(free), ctypes.byref(total)) == 0:
            return free.value, total.value
    return None, None


class NvmlProcess(ctypes.Structure):
    _fields_ = (("pid", ctypes.c_uint), ("bytes", ctypes.c_uint64), ("instances", ctypes.c_uint * 2))


@functools.cache
def nvml() -> ctypes.CDLL | None:
    with contextlib.suppress(AttributeError, OSError):
        library = ctypes.CDLL("nvml.dll" if sys.platform == "win32" else "libnvidia-ml.so.1")
        if library.nvmlInit_v2() == 0:
            return library
    return None


def device_processes() -> dict[int, int] | None:
    """The bytes that each process holds on this one's device, by pid."""
    device, bus, handle = ctypes.c_int(), ctypes.create_string_buffer(32), ctypes.c_void_p()
    processes, count = (NvmlProcess * 256)(), ctypes.c_uint(256)
    with contextlib.suppress(AttributeError, OSError), existing_context() as cuda:
        if (
            cuda is not None
            and (library := nvml()) is not None
            and cuda.cuCtxGetDevice(ctypes.byref(device)) == 0
            and cuda.cuDeviceGetPCIBusId(bus, len(bus), device) == 0
            and library.nvmlDeviceGetHandleByPciBusId_v2(bus, ctypes.byref(handle)) == 0
            and library.nvmlDeviceGetComputeRunningProcesses_v3(handle, ctypes.byref(count), processes) == 0
        ):
            held = {process.pid: process.bytes for process in processes[: count.value]}
            # WDDM gives all ones for a size, and a sandbox can give every process the same pid.
            if len(held) == count.value and all(size < 1 << 63 for size in held.values()):
                return held
    return None


def own_pid(processes: dict[int, int]) -> int | None:
    """Which of them is this process. In a container, NVML can give the host's pids."""
    if os.getpid() in processes:
        return os.getpid()
    return next(iter(processes)) if len(processes) == 1 else None


def proc(pid: int, name: str) -> bytes:
    with contextlib.suppress(OSError), open(f"/proc/{pid}/{name}", "rb") as file:
        return file.read()
    return b""


def ancestors(pid: int) -> Iterator[int]:
    while parent := re.search(rb"^PPid:\s*([1-9]\d*)", proc(pid, "status"), re.MULTILINE):
        pid = int(parent[1])
        yield pid


def relation(pid: int) -> str:
    lineage = list(ancestors(pid))
    if os.getpid() in lineage:
        return "child"
    if "PYTEST_XDIST_WORKER" in os.environ and os.getppid() in lineage:
        return "worker"
    # An orphan has lost its ancestors, but keeps the session and the environment of the test that started it.
    with contextlib.suppress(AttributeError, OSError):
        if os.getsid(pid) == os.getsid(0) and b"PYTEST_CURRENT_TEST=" in proc(pid, "environ"):
            return "child"
    return "other"


def shares(taken: int, total: int) -> dict[str, Any]:
    """What this process holds, and who holds the rest. What cannot be known is left out."""
    processes = device_processes() or {}
    if (own := own_pid(processes)) is None:
        return {}
    others = [
        {"pid": pid, "bytes": size, "relation": relation(pid)}
        for pid, size in processes.items()
        if pid != own
    ]
    # A container hides its neighbours, and a list without them would clear them.
    is_whole = taken - sum(processes.values()) < total // 10
    return {"own": processes[own], **({"holders": others} if is_whole else {})}


def address_space() -> tuple[int | None, int | None]:
    """This process's virtual size, and the limit on it."""
    if sys.platform == "win32":
        # MEMORYSTATUSEX is 64 bytes, the first four of which say so. The driver's limit cannot be read.
        status = (ctypes.c_uint64 * 8)(64)
        found = ctypes.WinDLL("kernel32").GlobalMemoryStatusEx(status)
        return (status[5] - status[6] if found else None), None
    else:
        import resource

        limit = resource.getrlimit(resource.RLIMIT_AS)[0]
        size = None
        with contextlib.suppress(OSError), open("/proc/self/statm", "rb") as statm:
            size = int(statm.read().split()[0]) * resource.getpagesize()
        return size, None if limit == resource.RLIM_INFINITY else limit


def describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}"


def find_oom(error: BaseException) -> BaseException | None:
    """The OOM at the root of an error: ``pytest.xfail`` and wrappers keep it as their context."""
    found, pending, visited = None, [error], set()
    while pending:
        error = pending.pop()
        if id(error) in visited:
            continue
        visited.add(id(error))
        if OOM.search(describe(error)) and "DID NOT RAISE" not in str(error):
            found = error
        pending += filter(None, [error.__cause__ or error.__context__])
        if type(error).__name__.endswith("ExceptionGroup"):
            pending += getattr(error, "exceptions", ())
    return found


def functions(error: BaseException) -> list[str]:
    """The stack, innermost first. The driver has no frame, so its function is read from the text."""
    stack = reversed(traceback.extract_tb(error.__traceback__))
    frames = [frame for frame in stack if not re.search(r"[\\/](_pytest|pluggy)[\\/]", frame.filename)]
    texts = [str(error), *(frame.line or "" for frame in frames[:3])]
    named = [found.group() for found in map(DRIVER_CALL.search, texts) if found]
    return list(dict.fromkeys([*named[:1], *(frame.name for frame in frames)]))[:8]


def evidence(report: pytest.TestReport, error: BaseException) -> dict[str, Any]:
    free, total = device_memory()
    size, limit = address_space()
    frames = functions(error)
    return {
        "test": report.nodeid,
        "phase": report.when,
        "xfail": hasattr(report, "wasxfail"),
        "error": describe(error).splitlines()[0][:1000],
        "frames": frames,
        "call": next((name for name in frames if not ERROR_HELPER.search(name)), None),
        "free": free,
        "total": total,
        "address_space": size,
        "address_space_limit": limit,
        **({} if free is None or total is None else shares(total - free, total)),
    }


def identity(oom: dict[str, Any]) -> tuple[object, ...]:
    """OOMs are the same if one call fails alike in much the same state.

    So a cascade gets few lines, and a harmless earlier OOM cannot use up the line of the one that matters.
    """
    tenths_free = oom["free"] * 10 // oom["total"] if oom["total"] else None
    windows = (oom["address_space"] or 0) >> 35
    return oom["xfail"], oom["phase"], oom["call"], re.sub(r"[\d.]+", "", oom["error"]), tenths_free, windows


class Reporter:
    def __init__(self, config: pytest.Config) -> None:
        self.config = config
        self.printed: set[tuple[object, ...]] = set()

    # Outermost, so that the xfail marks have been applied to the report.
    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, call: pytest.CallInfo[None]) -> Generator[None, Any, None]:
        outcome = yield
        # Nothing that goes wrong here may reach the test.
        with contextlib.suppress(Exception):
            report = outcome.get_result()
            went_wrong = report.failed or hasattr(report, "wasxfail")
            if went_wrong and call.excinfo and (error := find_oom(call.excinfo.value)):
                # On the report, it travels from an xdist worker to the process that prints.
                setattr(report, REPORT_FIELD, evidence(report, error))

    # Ahead of the status, so that in dot output the next mark is this test's.
    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        oom = getattr(report, REPORT_FIELD, None)
        if oom is None or hasattr(self.config, "workerinput") or identity(oom) in self.printed:
            return
        self.printed.add(identity(oom))
        with contextlib.suppress(Exception):
            self.write_line(f"[firstfault] oom {json.dumps(oom)}", report.nodeid)

    def write_line(self, line: str, test: str) -> None:
        terminal = self.config.pluginmanager.get_plugin("terminalreporter")
        if terminal is None:
            print(f"\n{line}", flush=True)
            return
        row_names_file = isinstance(terminal.currentfspath, os.PathLike)
        writer = self.config.get_terminal_writer()
        # A row of dots is known by its percentage, and pytest has no public way to end one early.
        with contextlib.suppress(AttributeError):
            if (
                writer.width_of_current_line
                and not terminal.showlongtestinfo
                and terminal._show_progress_info
            ):
                terminal._write_progress_information_filling_space()
        terminal.ensure_newline()
        writer.write(f"\n{line}\n" if writer.width_of_current_line else f"{line}\n", flush=True)
        if row_names_file:
            # Name the file again, or the test's mark would stand alone on its line.
            terminal.write_fspath_result(test, "")


def pytest_configure(config: pytest.Config) -> None:
    # `probe trace` may add a second copy of this file to a project that has its own.
    if not config.pluginmanager.has_plugin("firstfault-reporter"):
        config.pluginmanager.register(Reporter(config), "firstfault-reporter")
