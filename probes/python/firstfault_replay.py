"""The pytest plugin behind ``firstfault reproduce``. It runs given tests in a given order, in one process."""

from __future__ import annotations

import os
import sys
import traceback
from collections import Counter
from collections.abc import Generator

# Bound now, since a test may leave the clock mocked.
from time import monotonic
from typing import Any

import pytest

from firstfault_channel import Channel, is_nested, read_settings
from firstfault_fork import can_fork, run_in_fork
from firstfault_plugin import describe, find_oom

SEED_OPTIONS = {"--randomly-seed": "randomly_seed", "--random-order-seed": "random_order_seed"}


class Replayer:
    def __init__(self, config: pytest.Config, plan: dict[str, Any]) -> None:
        self.config, self.plan = config, plan
        self.emit = Channel("replay").emit
        self.names: dict[str, str] = {}
        #: What has become of the current test.
        self.result: str | dict[str, Any] = "passed"
        self.reorders = False
        #: How many more times each test is to run.
        self.turns: Counter[pytest.Item] = Counter()
        self.emit("loaded")

    def take_over(self) -> None:
        """Overrides the options that would split the tests, shuffle them or stop them early."""
        option = self.config.option
        self.paths = list(option.file_or_dir)
        self.switches = (
            ["-n0"] if getattr(option, "numprocesses", None) or getattr(option, "tx", None) else []
        )
        self.switches += ["--maxfail=0"] if option.maxfail else []
        overrides = {
            "numprocesses": 0,
            "maxfail": 0,
            "continue_on_collection_errors": True,
            "lf": False,
            "stepwise": False,
            "reruns": 0,
        }
        vars(option).update({name: value for name, value in overrides.items() if hasattr(option, name)})
        self.reshuffle(dict(text.partition("=")[::2] for text in self.plan["shuffle"]))
        if self.plan["files"] is not None:
            self.config.args = self.plan["files"]

    def reshuffle(self, shuffle: dict[str, str]) -> None:
        """Shuffles as the log did, or not at all. The seed also feeds the tests' own random numbers."""
        option = self.config.option
        needs_order = self.plan["tests"] is None
        self.lacking = [
            flag for flag, name in SEED_OPTIONS.items() if flag in shuffle and not hasattr(option, name)
        ]
        if hasattr(option, "randomly_seed"):
            self.switches.append("--randomly-dont-reorganize")
            option.randomly_reorganize = needs_order and "--randomly-seed" in shuffle
            if "--randomly-seed" in shuffle:
                option.randomly_seed = int(shuffle["--randomly-seed"])
                self.switches.append(f"--randomly-seed={option.randomly_seed}")
        if hasattr(option, "random_order_seed"):
            given = (option.random_order_bucket, option.random_order_seed)
            if option.random_order_enabled or not all(value.startswith("default:") for value in given):
                self.switches.append("--random-order-bucket=none")
            option.random_order_enabled = needs_order and "--random-order-seed" in shuffle
            option.random_order_seed = shuffle.get("--random-order-seed", option.random_order_seed)
            bucket = shuffle.get("--random-order-bucket", "module")
            option.random_order_bucket = bucket if option.random_order_enabled else "none"

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self.emit("uncollected", name=report.nodeid)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> Generator[None, Any, None]:
        collected = list(items)
        yield
        kept = set(items)
        self.reorders = items != [item for item in collected if item in kept]

    # The last word on the order, after every plugin that has a say in it.
    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_finish(self, session: pytest.Session) -> None:
        wanted, victims = self.plan["tests"], self.plan["victims"]
        items = self.find(session.items, [*(wanted or ()), *victims])
        # After a crash in dot output, the log has only the function's name, and how many tests came before.
        for item in session.items[self.plan["position"] :][:1]:
            if wanted is None and victims[0].endswith("::" + getattr(item, "originalname", item.name)):
                items.setdefault(victims[0], item)
        self.names = {item.nodeid: name for name, item in items.items()}
        if wanted is None:
            if self.plan["victims_last"]:
                session.items.sort(key=lambda item: self.names.get(item.nodeid) in victims)
            ends = [at for at, item in enumerate(session.items) if self.names.get(item.nodeid) in victims]
            del session.items[max(ends, default=-1) + 1 :]
        else:
            session.items[:] = (
                [items[name] for name in wanted if name in items] if items.keys() & victims else []
            )
        self.turns = Counter(session.items)
        self.emit(
            "selected",
            tests=[
                {"name": self.name(item), "argument": self.argument(item), "id": item.nodeid}
                for item in session.items
            ],
            python=sys.executable,
            invocation=self.config.invocation_params.args,
            paths=self.paths,
            switches=self.switches,
            lacking=self.lacking,
            reorders=self.reorders,
        )

    def find(self, items: list[pytest.Item], names: list[str]) -> dict[str, pytest.Item]:
        """The items with these names. CI may have run in another folder, and xdist adds a group's name."""
        known = {name: item for item in items for name in (item.nodeid, self.argument(item))}
        counts = Counter(without_folder(item.nodeid) for item in items)
        known = {short: item for item in items if counts[short := without_folder(item.nodeid)] == 1} | known
        found = {}
        for name in names:
            spellings = (name, name.rpartition("@")[0], without_folder(name))
            if item := next((known[spelling] for spelling in spellings if spelling in known), None):
                found[name] = item
        return found

    def name(self, item: pytest.Item) -> str:
        return self.names.get(item.nodeid, item.nodeid)

    def argument(self, item: pytest.Item) -> str:
        """What selects this test on a command line in the current folder."""
        file = os.path.relpath(item.path, self.config.invocation_params.dir).replace(os.sep, "/")
        return "::".join([file, *item.nodeid.split("::", 1)[1:]])

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_makereport(self, call: pytest.CallInfo[None]) -> Generator[None, Any, None]:
        report = (yield).get_result()
        is_xfail = hasattr(report, "wasxfail")
        if isinstance(self.result, dict):
            return
        if report.failed or (is_xfail and call.excinfo):
            self.result = {"failed": failure(report, call.excinfo.value if call.excinfo else None)}
        elif report.skipped:
            self.result = "skipped"

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, Any, None]:
        self.result = "passed"
        self.turns[item] -= 1
        self.emit("started", name=self.name(item))
        started = monotonic()
        yield
        self.emit("ended", result=self.result, seconds=monotonic() - started)
        if isinstance(self.result, dict) and self.name(item) in self.plan["victims"]:
            item.session.shouldfail = "firstfault has seen the failure"


class Checkpoints:
    """Keeps a victim that is to run again from changing what it will find then, as by filling a cache."""

    def __init__(self, replayer: Replayer) -> None:
        self.replayer = replayer

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item, nextitem: pytest.Item | None) -> bool | None:
        if self.replayer.turns[item] <= 0 or not can_fork(item):
            return None
        self.replayer.result = run_in_fork(item, nextitem, lambda: self.replayer.result)
        return True


def failure(report: pytest.TestReport, error: BaseException | None) -> dict[str, Any]:
    """The error's own words, then those of its causes, and the lines that raised it."""
    crash = getattr(report.longrepr, "reprcrash", None)
    texts = [getattr(crash, "message", None) or (describe(error) if error else str(report.longrepr))]
    frames = traceback.extract_tb(error.__traceback__) if error else ()
    cause = error
    while cause is not None and len(texts) < 5 and (cause := cause.__cause__ or cause.__context__):
        texts.append(describe(cause))
    places = [frame for frame in reversed(frames) if "site-packages" not in frame.filename]
    return {
        "text": "\n".join(text[:2000] for text in texts),
        "place": f"{os.path.basename(places[0].filename)}:{places[0].lineno}" if places else None,
        "oom": error is not None and find_oom(error) is not None,
    }


def without_folder(name: str) -> str:
    file, separator, rest = name.partition("::")
    return file.replace("\\", "/").rpartition("/")[2] + separator + rest


@pytest.hookimpl(hookwrapper=True)
def pytest_cmdline_main(config: pytest.Config) -> Generator[None, Any, None]:
    if not is_nested():
        replayer = Replayer(config, read_settings("replay"))
        replayer.take_over()
        config.pluginmanager.register(replayer)
        config.pluginmanager.register(Checkpoints(replayer))
    yield
