"""Runs a test in a copy of the process, so that it sees the state of the moment and leaves that alone."""

from __future__ import annotations

import contextlib
import os
import signal
import sys
from collections.abc import Callable
from json import dumps, loads
from typing import Any, cast

import pytest
from _pytest.runner import runtestprotocol

from firstfault_plugin import loaded_driver


def can_fork(item: pytest.Item) -> bool:
    """Threads and CUDA do not survive a fork, and a copy must start no fixture that outlives its test."""
    if sys.platform != "linux" or len(os.listdir("/proc/self/task")) > 1 or loaded_driver() is not None:
        return False
    fixtures = getattr(getattr(item, "_fixtureinfo", None), "name2fixturedefs", {})
    return all(
        fixture.scope == "function" or fixture.cached_result or fixture.func.__module__.startswith("_pytest")
        for overrides in fixtures.values()
        for fixture in overrides
    )


def run_in_fork(item: pytest.Item, nextitem: pytest.Item | None, result: Callable[[], object]) -> Any:
    """What `result` gives in the copy once the test has run there."""
    reader, writer = os.pipe()
    # pytest-timeout's alarm is for the test, and a copy does not inherit it.
    alarm = signal.setitimer(signal.ITIMER_REAL, 0)
    if (pid := os.fork()) == 0:
        try:
            signal.setitimer(signal.ITIMER_REAL, *alarm)
            # With its parent as the next item, only the test's own fixtures are torn down.
            runtestprotocol(item, log=False, nextitem=cast(pytest.Item, item.parent))
            with open(writer, "w") as pipe:
                pipe.write(dumps(result()) + "\n")
        finally:
            os._exit(0)
    os.close(writer)
    with open(reader) as pipe:
        line = pipe.readline()
    status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    with contextlib.suppress(Exception):
        item.session._setupstate.teardown_exact(nextitem)
    return loads(line) if line else {"died": f"exit status: {status}"}
