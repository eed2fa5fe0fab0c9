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
from collections.abc import Callable, Iterator
from pathlib import Path
from types import FrameType, ModuleType
from typing import Any

#: The types that own device memory or address space.
OWNER = re.compile(r"Tensor|Parameter|Array|Pool|MemoryResource|Buffer|Memory|^mmap$|^ndarray$")
MOST_LINES = 5_000
MOST_OBJECTS = 2_000_000

#: Lines as a file and a number, innermost first.
Stack = tuple[tuple[str, int], ...]


class Origin:
    def __init__(self, root: Path, grown: Callable[[], int]) -> None:
        """`grown` says by how much the leaking resource has changed since it was last asked."""
        self.root, self.grown = root, grown
        self.steps: list[tuple[Stack, int]] = []
        self.running: Stack = ()
        self.lines = 0

    @contextlib.contextmanager
    def watching(self) -> Iterator[None]:
        was_tracing, tracer = tracemalloc.is_tracing(), sys.gettrace()
        tracemalloc.start(40)
        sys.settrace(self.on_event)
        try:
            yield
        finally:
            sys.settrace(tracer)
            self.survivors = [
                (candidate, stack)
                for candidate in gc.get_objects()
                if OWNER.search(type(candidate).__name__) and (stack := self.stack_of(candidate))
            ]
            if not was_tracing:
                tracemalloc.stop()

    def is_own(self, file: str) -> bool:
        return file.startswith(str(self.root)) and "site-packages" not in file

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

    def explain(self, leaked: int) -> dict[str, Any]:
        """The lines that allocated `leaked` bytes, and their holder. Each is empty if it is in doubt."""
        survivors, self.survivors = self.survivors, []
        # With a cache, a line's rise is exact too, so it tells a leak from a small object that also survives.
        rises = {stack for stack, change in self.steps if stack and change >= leaked // 2}
        sized = [pair for pair in survivors if pair[1] in rises or size_of(pair[0]) >= leaked // 2]
        if sized or (len({stack for _, stack in survivors}) == 1 and not rises):
            owner, stack = max(sized or survivors, key=lambda pair: size_of(pair[0]))
            return {"allocated_at": self.lines_of(stack), "held_by": self.holder(owner)}
        is_clear = len(rises) == 1 and self.lines <= MOST_LINES
        return {"allocated_at": self.lines_of(rises.pop()) if is_clear else [], "held_by": None}

    def lines_of(self, stack: Stack) -> list[str]:
        return [f"{os.path.relpath(file, self.root)}:{line}" for file, line in stack]

    def holder(self, owner: object) -> str | None:
        """The module's variable from which the object is reached most directly, the project's own first."""
        modules = [module for module in list(sys.modules.values()) if isinstance(module, ModuleType)]
        own = [module for module in modules if self.is_own(vars(module).get("__file__") or "")]
        # Going through another module's globals would credit the module that merely imports it.
        seen = {id(part) for module in modules for part in (module, vars(module))}
        for group in (own, modules):
            # A module is listed when its import ends, so a name's definer comes before its importers.
            queue = deque((value, name) for module in group for name, value in variables(module))
            while queue and len(seen) < MOST_OBJECTS:
                value, name = queue.popleft()
                if value is owner:
                    return name
                if id(value) not in seen:
                    seen.add(id(value))
                    queue.extend((part, name) for part in gc.get_referents(value) if gc.is_tracked(part))
        return None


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
