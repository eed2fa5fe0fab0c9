"""Measures what this process holds, and what has been changed in it."""

from __future__ import annotations

import contextlib
import errno
import gc
import os
import re
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import firstfault_libraries as libraries
from firstfault_libraries import Setting
from firstfault_plugin import (
    address_space,
    ancestors,
    device_memory,
    device_processes,
    existing_context,
    own_pid,
    proc,
    relation,
)

#: A change in each resource: `address_space`, `device_memory`, `cache` and `descriptors`.
Growth = dict[str, int]

#: Processes that Python and its libraries start once, and keep on purpose.
HELPER = re.compile(rb"resource_tracker|forkserver|compile_worker|torch_shm_manager|loky")
#: The variables that tell this process's descendants from those of another run or another worker.
MARKS = [
    os.fsencode(f"{name}={os.environ[name]}")
    for name in ("FIRSTFAULT_SUITE", "PYTEST_XDIST_WORKER")
    if name in os.environ
]


class Gauge:
    def __init__(self) -> None:
        self.level: Counter[str] = Counter()
        self.usages: dict[str, libraries.Usage] = {}
        self.processes: dict[int, int] = {}
        self.last_state: object = None
        self.settings: set[Setting] = set()
        #: What could not be measured, each as the end of a sentence.
        self.blind_spots: set[str] = set()

    def growth(self) -> Growth:
        """What has been taken since the last call."""
        before = self.level
        with self.despite_mocks():
            self.level = self.read()
        change = {name: self.level[name] - before[name] for name in self.level}
        live, reserved, taken = (change.get(name, 0) for name in ("live", "reserved", "taken"))
        return {
            "address_space": beyond(change.get("address_space", 0), taken),
            "device_memory": live + taken - reserved,
            "cache": reserved - live,
            "descriptors": change.get("descriptors", 0),
        }

    @contextlib.contextmanager
    def despite_mocks(self) -> Iterator[None]:
        """A test can leave `open` or `os` mocked, which must not end the session."""
        try:
            yield
        except Exception as error:
            self.blind_spots.add(f"what some tests left, since measuring raised {type(error).__name__}")

    def read(self) -> Counter[str]:
        """What is taken now. A figure that cannot be read keeps its last value."""
        level = self.level.copy()
        # During a capture, a call to the driver can invalidate the graph.
        if all(kind != "capture" for kind, _ in self.settings):
            self.read_device(level)
        level["address_space"] = address_space()[0] or level["address_space"]
        level["descriptors"] = descriptors() or level["descriptors"]
        return level

    def read_device(self, level: Counter[str]) -> None:
        free, total = device_memory()
        if free is None or total is None:
            return
        with existing_context():
            usages, unreadable = libraries.usages()
        self.blind_spots.update(
            f"what is live in {name}'s cache, which it did not tell" for name in unreadable
        )
        outside = level["taken"] - level["reserved"]
        # An allocator that has been replaced still holds what it had.
        self.usages.update(usages)
        level["live"] = sum(usage.live for usage in self.usages.values())
        level["reserved"] = sum(usage.reserved for usage in self.usages.values())
        is_worker = "PYTEST_XDIST_WORKER" in os.environ
        # NVML is slow, and has nothing new to say while nothing moves.
        if self.last_state != (state := (free, level["reserved"])):
            self.last_state, self.processes = state, device_processes() or {}
        if (pid := own_pid(self.processes)) is not None:
            level["taken"] = self.processes[pid]
        elif is_worker or self.processes:
            level["taken"] = level["reserved"] + outside
            self.blind_spots.add(
                "device memory outside the allocators, since NVML does not name this process"
            )
        else:
            level["taken"] = total - free
            self.blind_spots.add("which process took device memory, since NVML did not answer")

    def changes(self) -> tuple[list[Setting], list[Setting]]:
        """The settings that have come about since the last call, and those that have been undone."""
        before = self.settings
        with self.despite_mocks():
            self.settings = {*self.children(), *libraries.settings()}
        return sorted(self.settings - before), sorted(before - self.settings)

    def children(self) -> list[Setting]:
        pids = {pid for pid in self.processes if pid != os.getpid() and is_descendant(pid)}
        with contextlib.suppress(OSError):
            pids.update(map(int, Path(f"/proc/self/task/{os.getpid()}/children").read_text().split()))
        # One that has ended has no command line.
        commands = {pid: proc(pid, "cmdline") for pid in pids}
        return [
            ("process", f"process {pid} is running")
            for pid, command in commands.items()
            if command and not HELPER.search(command)
        ]


def is_descendant(pid: int) -> bool:
    theirs = proc(pid, "environ").split(b"\0")
    is_orphan = relation(pid) == "child" and all(mark in theirs for mark in MARKS)
    return is_orphan or os.getpid() in ancestors(pid)


def descriptors() -> int | None:
    try:
        # One of them is the listing's own.
        return len(os.listdir("/proc/self/fd")) - 1
    except OSError as error:
        return os.sysconf("SC_OPEN_MAX") if error.errno == errno.EMFILE and sys.platform == "linux" else None


def beyond(address_space: int, memory: int) -> int:
    """A change in address space, less the part that only maps a change in device memory."""
    if address_space * memory <= 0:
        return address_space
    return max(address_space - memory, 0) if memory > 0 else min(address_space - memory, 0)


def settle() -> bool:
    """Lets go of garbage, and waits for the device. Says whether the context is still usable."""
    # pytest keeps the last failure's frames here, and with them whatever that test held.
    for name in ("last_type", "last_value", "last_traceback", "last_exc"):
        vars(sys).pop(name, None)
    gc.collect()
    with existing_context() as cuda:
        if cuda is not None:
            libraries.release()
    return synchronize()


def synchronize() -> bool:
    with existing_context() as cuda:
        return cuda is None or bool(cuda.cuCtxSynchronize() == 0)
