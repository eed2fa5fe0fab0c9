"""Finds where a leak comes from, while its test runs once more: the line that made it, and what holds it.

A leak that is a Python object, such as a tensor or a pool, is known by its traceback. One that has no object,
such as a bare handle, is known by the line after which the process held more.
"""

from __future__ import annotations

import contextlib
import gc
import os
import re
import sys
import tracemalloc
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from types import FrameType, ModuleType
from typing import Any

import pytest

#: The types that own device memory or address space.
OWNER = re.compile(r"Tensor|Parameter|Array|Pool|MemoryResource|Buffer|Memory|^mmap$|^ndarray$")
MOST_LINES = 5_000
MOST_OBJECTS = 2_000_000

#: Lines as a file and a number, innermost first.
Stack = tuple[tuple[str, int], ...]


class Origin:
    def __init__(self, item: pytest.Item, grown: Callable[[], int]) -> None:
        """`grown` says by how much the leaking resource has changed since it was last asked."""
        self.item, self.root, self.grown = item, item.config.rootpath, grown
        self.survivors: list[tuple[object, Stack]] = []
        self.steps: list[tuple[Stack, int]] = []
        self.running: Stack = ()
        self.lines = 0

    @contextlib.contextmanager
    def watching(self) -> Iterator[None]:
        was_tracing, tracer = tracemalloc.is_tracing(), sys.gettrace()
        gc.freeze()
        tracemalloc.start(40)
        sys.settrace(self.on_event)
        try:
            yield
        finally:
            sys.settrace(tracer)
            self.survivors = [(owner, self.stack_of(owner)) for owner in new_owners()]
            if not was_tracing:
                tracemalloc.stop()

    def is_own(self, file: str) -> bool:
        """A virtual environment in the project has the libraries, and the script that starts pytest."""
        return file.startswith(str(self.root)) and file.endswith(".py") and "site-packages" not in file

    def stack_of(self, candidate: object) -> Stack:
        frames = reversed(tracemalloc.get_object_traceback(candidate) or ())
        return tuple((frame.filename, frame.lineno) for frame in frames if self.is_own(frame.filename))

    def on_event(self, frame: FrameType, event: str, _: object) -> Any:
        if self.lines > MOST_LINES or not self.is_own(frame.f_code.co_filename):
            return None
        self.lines += 1
        if change := self.grown():
            self.steps.append((self.running, change))
        callers = walk(frame.f_back if event == "return" else frame)
        self.running = tuple((file, line) for file, line in callers if self.is_own(file))
        return self.on_event

    def arrays_kept(self) -> int:
        """The bytes of the device arrays that were made while watching, and are still there."""
        return device_bytes(owner for owner, _ in self.survivors)

    def explain(self, leaked: int) -> dict[str, Any]:
        """The lines that allocated `leaked` bytes, and their holder. Each is empty if it is in doubt."""
        survivors, self.survivors = self.survivors, []
        # With a cache, a line's rise is exact too, so it tells a leak from a small object that also survives.
        rises = {stack for stack, change in self.steps if stack and change >= leaked // 2}
        only_rise = next(iter(rises)) if len(rises) == 1 and self.lines <= MOST_LINES else ()
        owners = [pair for pair in survivors if pair[1] in rises or size_of(pair[0]) >= leaked // 2]
        traced = [pair for pair in survivors if pair[1]]
        if not owners and not rises and len({stack for _, stack in traced}) == 1:
            owners = traced
        if not owners:
            return {"allocated_at": self.lines_of(only_rise), "held_by": None}
        owner, stack = max(owners, key=lambda pair: size_of(pair[0]))
        # Python 3.11 has no traceback for an instance of a class that is written in Python.
        return {"allocated_at": self.lines_of(stack or only_rise), "held_by": self.holder(owner)}

    def lines_of(self, stack: Stack) -> list[str]:
        return [f"{os.path.relpath(file, self.root)}:{line}" for file, line in stack]

    def holder(self, owner: object) -> str | None:
        """The variable from which the object is reached most directly, the project's own first."""
        modules = [module for module in list(sys.modules.values()) if isinstance(module, ModuleType)]
        own = [module for module in modules if self.is_own(vars(module).get("__file__") or "")]
        # Going through another module's globals would credit the module that merely imports it.
        seen = {id(part) for module in modules for part in (module, vars(module))}
        # pytest keeps the instance of a test's class until the session ends.
        attributes = getattr(getattr(self.item, "instance", None), "__dict__", {})
        # A module is listed when its import ends, so a name's definer comes before its importers.
        for roots in (
            (variable for module in own for variable in variables(module)),
            ((f"self.{name}", value) for name, value in attributes.items() if not name.startswith("_")),
            (variable for module in modules for variable in variables(module)),
        ):
            queue = deque(roots)
            while queue and len(seen) < MOST_OBJECTS:
                name, value = queue.popleft()
                if value is owner:
                    return name
                if id(value) not in seen:
                    seen.add(id(value))
                    queue.extend((name, part) for part in gc.get_referents(value) if gc.is_tracked(part))
        return None


def new_owners() -> list[object]:
    """Those that have been made since the last `gc.freeze`, and are alive."""
    return [candidate for candidate in gc.get_objects() if OWNER.search(type(candidate).__name__)]


def variables(module: ModuleType) -> Iterator[tuple[str, object]]:
    """A module's globals, and its classes' attributes, by their full names."""
    for name, value in list(vars(module).items()):
        if not name.startswith(("__", "@")):
            members = vars(value).items() if type(value) is type else ()
            yield from ((f"{module.__name__}.{name}.{member}", part) for member, part in members)
            yield f"{module.__name__}.{name}", value


def walk(frame: FrameType | None) -> Iterator[tuple[str, int]]:
    while frame is not None:
        yield frame.f_code.co_filename, frame.f_lineno
        frame = frame.f_back


def size_of(owner: Any) -> int:
    with contextlib.suppress(Exception):
        return int(owner.nbytes if hasattr(owner, "nbytes") else owner.size)
    return 0


def device_bytes(owners: Iterable[object]) -> int:
    total = 0
    for owner in owners:
        with contextlib.suppress(Exception):
            if getattr(owner, "is_cuda", False) or hasattr(owner, "__cuda_array_interface__"):
                total += size_of(owner)
    return total
