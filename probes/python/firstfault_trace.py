"""The pytest plugin behind ``firstfault probe trace``. It records what each test leaves behind.

A leaked pool and the default pool look alike: both are taken once and never returned. They differ when the
test runs again, so the tests that left something behind are repeated after the suite, unreported.
"""

from __future__ import annotations

import contextlib
import gc
import os
import sys
from collections import Counter
from collections.abc import Generator, Iterator
from typing import Any, cast

import pytest
from _pytest.runner import runtestprotocol

from firstfault_channel import Channel, is_nested, read_settings
from firstfault_gauge import Gauge, Growth, settle, synchronize
from firstfault_libraries import Setting
from firstfault_origin import Origin, device_bytes, new_owners
from firstfault_plugin import REPORT_FIELD

MEMORY = ("address_space", "device_memory")


class Tracer:
    def __init__(self, settings: dict[str, Any]) -> None:
        self.settings = settings
        self.emit = Channel("trace").emit
        self.gauge = Gauge()
        #: What the current test has taken so far, without its session's fixtures.
        self.taken: Counter[str] = Counter()
        #: What the fixtures of its class or module gave back when they closed.
        self.released: Counter[str] = Counter()
        self.reports: list[pytest.TestReport] = []
        self.suspects: list[tuple[int, pytest.Item]] = []
        self.failed: set[str] = set()
        self.left_changed: set[Setting] = set()
        #: The shared fixtures that the current test has set up, and those that are being torn down.
        self.opened: set[pytest.FixtureDef[Any]] = set()
        self.closing: set[pytest.FixtureDef[Any]] = set()
        self.blind_spots: set[str] = set()
        self.repeating = False
        self.emit("loaded")

    def charge(self) -> Growth:
        """Adds what has been taken since the last reading to the current test, and returns it."""
        growth = self.gauge.growth()
        self.taken.update(growth)
        return growth

    def close_account(self) -> Growth:
        self.charge()
        taken, self.taken = self.taken, Counter()
        return dict(taken)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: pytest.FixtureDef[Any]) -> Generator[None, Any, None]:
        with (
            self.set_apart(fixturedef.argname) if fixturedef.scope == "session" else contextlib.nullcontext()
        ):
            yield
        if fixturedef.scope != "function":
            self.opened.add(fixturedef)
            # Finalizers run last in, first out, so this one comes just before the fixture's own teardown.
            fixturedef.addfinalizer(lambda: self.begin_closing(fixturedef))

    @contextlib.contextmanager
    def set_apart(self, fixture: str) -> Iterator[None]:
        """A session's fixture is no doing of the test that happens to need it first."""
        self.charge()
        settings = self.gauge.settings
        self.gauge.changes()
        tests_own = self.gauge.settings - settings
        yield
        self.gauge.changes()
        self.gauge.settings -= tests_own
        growth = self.gauge.growth()
        if not self.repeating:
            self.emit("fixture", name=fixture, growth=growth)

    def begin_closing(self, fixturedef: pytest.FixtureDef[Any]) -> None:
        self.charge()
        self.closing.add(fixturedef)

    # What a shared fixture frees must not hide a leak of the test that happens to use it last.
    @pytest.hookimpl(trylast=True)
    def pytest_fixture_post_finalizer(self, fixturedef: pytest.FixtureDef[Any]) -> None:
        if fixturedef not in self.closing:
            return
        self.closing.remove(fixturedef)
        # pytest would drop the value only after this hook.
        fixturedef.cached_result = None
        if fixturedef.scope == "session":
            self.gauge.growth()
        elif fixturedef not in self.opened:
            growth = self.charge()
            self.released.update({name: max(-growth[name], 0) for name in MEMORY})

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self.reports.append(report)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, Any, None]:
        self.reports, self.released, self.opened = [], Counter(), set()
        self.emit("started", name=item.nodeid)
        if (yield).excinfo is not None:
            return
        changed, undone = self.gauge.changes()
        self.left_changed = (self.left_changed | set(changed)) - set(undone)
        self.taken.update(self.released)
        growth = self.close_account()
        failed = [report for report in self.reports if report.failed]
        self.failed.update(report.nodeid for report in failed)
        # An xfail is reported as a skip too, although its test has run.
        skipped = any(report.skipped and not hasattr(report, "wasxfail") for report in self.reports)
        self.emit(
            "test",
            name=item.nodeid,
            growth=growth,
            released=self.released,
            changed=changed,
            undone=undone,
            poisoned=self.settings["synchronize"] and not synchronize(),
            failed=bool(failed),
            skipped=skipped and not failed,
            oom=first_oom(failed),
        )
        for spot in sorted(self.gauge.blind_spots - self.blind_spots):
            self.blind_spots.add(spot)
            self.emit("blind", spot=spot)
        if self.is_large(growth):
            self.suspects.append((max(growth["address_space"], growth["device_memory"]), item))

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, Any, None]:
        self.gauge.changes()
        if (wanted := self.settings["only"]) is not None:
            self.repeat([item for item in session.items if item.nodeid in wanted])
            # Leave at once, so that the real run's JUnit and coverage files are not overwritten.
            os._exit(0)
        self.emit("collected", growth=self.close_account())
        outcome = yield
        if outcome.excinfo is None or outcome.excinfo[0] is session.Failed:
            self.repeat(most_telling(self.suspects)[: self.settings["most_repeats"]])
            self.emit("finished")

    def repeat(self, items: list[pytest.Item]) -> None:
        if not items:
            return
        self.repeating = True
        lift_limits()
        # A suite that was stopped early has left its last module's fixtures up.
        with contextlib.suppress(Exception):
            items[0].session._setupstate.teardown_exact(cast(pytest.Item, items[0].session))
        self.settled_growth()
        for item in items:
            # From here on, the collector sees only what this test makes.
            gc.freeze()
            with contextlib.suppress(Exception):
                self.emit("repeat", name=item.nodeid, **self.examine(item))
        gc.unfreeze()

    def examine(self, item: pytest.Item) -> dict[str, Any]:
        # Under these, a test's memory would show otherwise or not at all. It needs a new process.
        if any(kind in ("allocator", "capture") for kind, _ in self.left_changed):
            return {"growth": {}, "refused": True}
        first, threshold = self.run_again(item), self.settings["threshold"]
        if self.is_large(first["growth"]):
            # A cache that has been emptied fills once more. Only a leak keeps growing.
            resource = max(MEMORY, key=lambda name: first["growth"][name])
        elif device_bytes(new_owners()) >= threshold["device_memory"]:
            resource = "device_memory"
        else:
            return first
        origin = Origin(item, lambda: self.charge()[resource])
        with origin.watching():
            second = self.run_again(item)
        # `self.model = ...` lets go of the last run's, so that the process does not grow.
        if second["growth"]["device_memory"] < threshold["device_memory"]:
            second["growth"]["device_memory"] = origin.arrays_kept()
        # With no room for a third helping, the second is the evidence.
        result = first if second["refused"] and not self.is_large(second["growth"]) else second
        if (leaked := second["growth"][resource]) >= threshold[resource]:
            result.update(origin.explain(leaked))
        # The search for the origin takes memory of its own.
        self.settled_growth()
        return result

    def run_again(self, item: pytest.Item) -> dict[str, Any]:
        """What a test leaves behind this time, and whether something kept it from running as before."""
        # As the next item, the session keeps its own fixtures and lets all others go.
        reports = runtestprotocol(item, log=False, nextitem=cast(pytest.Item, item.session))
        fails_anew = item.nodeid not in self.failed and any(report.failed for report in reports)
        return {"growth": self.settled_growth(), "refused": fails_anew or first_oom(reports) is not None}

    def is_large(self, growth: Growth) -> bool:
        return any(growth[name] >= size for name, size in self.settings["threshold"].items())

    def settled_growth(self) -> Growth:
        """The growth that survives a collection and the retiring of pending frees."""
        settle()
        return self.close_account()


def most_telling(suspects: list[tuple[int, pytest.Item]]) -> list[pytest.Item]:
    """The largest first, but a case of each test before a second case of any."""
    cases: Counter[str] = Counter()
    turns = []
    for _, item in sorted(suspects, key=lambda suspect: -suspect[0]):
        function = item.nodeid.partition("[")[0]
        cases[function] += 1
        turns.append((cases[function], item))
    return [item for _, item in sorted(turns, key=lambda turn: turn[0])]


def first_oom(reports: list[pytest.TestReport]) -> object:
    return next((oom for report in reports if (oom := getattr(report, REPORT_FIELD, None))), None)


def lift_limits() -> None:
    if sys.platform != "win32":
        import resource

        for limit in (resource.RLIMIT_AS, resource.RLIMIT_NOFILE):
            # macOS refuses an unlimited number of descriptors.
            with contextlib.suppress(ValueError):
                resource.setrlimit(limit, (resource.getrlimit(limit)[1],) * 2)


@pytest.hookimpl(hookwrapper=True)
def pytest_cmdline_main(config: pytest.Config) -> Generator[None, Any, None]:
    # A few repeats need no xdist workers.
    if read_settings("trace")["only"] is not None and hasattr(config.option, "numprocesses"):
        config.option.numprocesses = 0
    yield


def pytest_configure(config: pytest.Config) -> None:
    if not is_nested():
        config.pluginmanager.register(Tracer(read_settings("trace")))
