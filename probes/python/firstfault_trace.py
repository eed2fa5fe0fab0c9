"""The pytest plugin behind ``firstfault probe trace``. It records what each test leaves behind.

A leaked pool and the default pool look alike: both are taken once and never returned. They differ when the
test runs again, so the tests that left something behind are repeated after the suite, unreported.
"""

from __future__ import annotations

import contextlib
import gc
import json
import os
import sys
import time
from collections.abc import Generator
from pathlib import Path
from typing import Any, cast

import pytest
from _pytest.runner import runtestprotocol

from firstfault_plugin import REPORT_FIELD, address_space, device_memory, existing_context

Sizes = dict[str, int]


class Tracer:
    def __init__(self, settings: dict[str, Any]) -> None:
        self.settings = settings
        self.path = Path(__file__).with_name(f"{time.time_ns()}-{os.getpid()}.jsonl")
        self.level: Sizes = {"address_space": 0, "device_memory": 0}
        self.reports: list[pytest.TestReport] = []
        self.suspects: list[tuple[int, pytest.Item]] = []
        self.closing: dict[pytest.FixtureDef[Any], Sizes] = {}
        self.repeating = False
        self.emit("loaded")

    def emit(self, event: str, **fields: object) -> None:
        with self.path.open("a", encoding="ascii") as events:
            events.write(json.dumps({"event": event, **fields}) + "\n")

    def measure(self) -> Sizes:
        """What is taken now. A figure that cannot be read keeps its last value."""
        free, total = device_memory()
        used = self.level["device_memory"] if free is None or total is None else total - free
        return {"address_space": address_space()[0] or self.level["address_space"], "device_memory": used}

    def growth(self) -> Sizes:
        """What has been taken since the last call."""
        before, self.level = self.level, self.measure()
        return {name: size - before[name] for name, size in self.level.items()}

    def excuse(self, before: Sizes) -> Sizes:
        """Leaves the change since `before` out of the current test's growth, and returns it."""
        change = {name: size - before[name] for name, size in self.measure().items()}
        self.level = {name: size + change[name] for name, size in self.level.items()}
        return change

    # A session's fixture is no doing of the test that happens to need it first, or to run last.
    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: pytest.FixtureDef[Any]) -> Generator[None, Any, None]:
        if fixturedef.scope != "session":
            yield
            return
        before = self.measure()
        yield
        growth = self.excuse(before)
        # Finalizers run last in, first out, so this one comes just before the fixture's own teardown.
        fixturedef.addfinalizer(lambda: self.closing.update({fixturedef: self.measure()}))
        if not self.repeating:
            self.emit("fixture", name=fixturedef.argname, growth=growth)

    def pytest_fixture_post_finalizer(self, fixturedef: pytest.FixtureDef[Any]) -> None:
        if before := self.closing.pop(fixturedef, None):
            self.excuse(before)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self.reports.append(report)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, Any, None]:
        self.reports = []
        self.emit("started", name=item.nodeid)
        if (yield).excinfo is not None:
            return
        growth = self.growth()
        failed = [report for report in self.reports if report.failed]
        # An xfail is reported as a skip too, although its test has run.
        skipped = any(report.skipped and not hasattr(report, "wasxfail") for report in self.reports)
        outcome = {"failed": bool(failed), "skipped": skipped and not failed, "oom": first_oom(failed)}
        self.emit("test", name=item.nodeid, growth=growth, **outcome)
        if self.is_large(growth):
            self.suspects.append((max(growth.values()), item))

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, Any, None]:
        if (wanted := self.settings["only"]) is not None:
            self.repeat([item for item in session.items if item.nodeid in wanted])
            # Leave at once, so that the real run's JUnit and coverage files are not overwritten.
            os._exit(0)
        self.emit("collected", growth=self.growth())
        outcome = yield
        if outcome.excinfo is None or outcome.excinfo[0] is session.Failed:
            self.suspects.sort(key=lambda suspect: -suspect[0])
            self.repeat([item for _, item in self.suspects[: self.settings["most_repeats"]]])
            self.emit("finished")

    def repeat(self, items: list[pytest.Item]) -> None:
        self.repeating = True
        lift_budget()
        if items:
            self.settled_growth()
        for item in items:
            with contextlib.suppress(Exception):
                growth, refused = self.run_again(item)
                # A cache that has been emptied fills once more. Only a leak keeps growing.
                if self.is_large(growth):
                    growth, refused = self.run_again(item)
                self.emit("repeat", name=item.nodeid, growth=growth, refused=refused)

    def run_again(self, item: pytest.Item) -> tuple[Sizes, bool]:
        """What a test leaves behind this time, and whether it met an OOM."""
        # As the next item, the session keeps its own fixtures and lets all others go.
        reports = runtestprotocol(item, log=False, nextitem=cast(pytest.Item, item.session))
        return self.settled_growth(), first_oom(reports) is not None

    def is_large(self, growth: Sizes) -> bool:
        return any(size >= self.settings["threshold"][name] for name, size in growth.items())

    def settled_growth(self) -> Sizes:
        """The growth that survives a collection and the retiring of pending frees."""
        # pytest keeps the last failure's frames here, and with them whatever that test held.
        for name in ("last_type", "last_value", "last_traceback", "last_exc"):
            vars(sys).pop(name, None)
        gc.collect()
        with existing_context() as cuda:
            if cuda is not None:
                cuda.cuCtxSynchronize()
        return self.growth()


def first_oom(reports: list[pytest.TestReport]) -> object:
    return next((oom for report in reports if (oom := getattr(report, REPORT_FIELD, None))), None)


def lift_budget() -> None:
    if sys.platform != "win32":
        import resource

        hard = resource.getrlimit(resource.RLIMIT_AS)[1]
        resource.setrlimit(resource.RLIMIT_AS, (hard, hard))


def read_settings() -> dict[str, Any]:
    settings: dict[str, Any] = json.loads(Path(__file__).with_name("settings.json").read_bytes())
    return settings


@pytest.hookimpl(hookwrapper=True)
def pytest_cmdline_main(config: pytest.Config) -> Generator[None, Any, None]:
    # A few repeats need no xdist workers.
    if read_settings()["only"] is not None and hasattr(config.option, "numprocesses"):
        config.option.numprocesses = 0
    yield


def pytest_configure(config: pytest.Config) -> None:
    config.pluginmanager.register(Tracer(read_settings()))
