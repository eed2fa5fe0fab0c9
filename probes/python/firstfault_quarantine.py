"""A pytest plugin that excuses the failures in firstfault-quarantine.toml, and no others.

Load it with ``pytest -p firstfault_quarantine``, or with ``pytest_plugins = ["firstfault_quarantine"]`` in
the top conftest.py. Set ``FIRSTFAULT_ROW`` to the CI job's name.

A quarantined test still runs. If it fails with its entry's error, on one of its rows and before it expires,
the failure becomes an xfail. Its traceback is printed all the same, so that firstfault goes on counting it.

It needs only pytest.
"""

from __future__ import annotations

import codecs
import contextlib
import datetime
import os
import re
import sys
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import pytest

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

FILE_NAME = "firstfault-quarantine.toml"
TITLE = "firstfault quarantine"
#: On a report, these travel from an xdist worker to the process that prints.
EXCUSED, REMARK = "firstfault_excused", "firstfault_remark"
KEYS = {"family": str, "tests": list, "error": str, "rows": list, "owner": str, "ticket": str}
#: With fewer letters and digits, an error would excuse a test by its name alone.
TELLING_CHARACTERS = 4


class Entry(NamedTuple):
    family: str
    tests: list[str]
    error: str
    rows: list[str]
    owner: str
    ticket: str
    expires: datetime.date

    def has_test(self, name: str) -> bool:
        # Parameters follow a bracket, and xdist's group an at sign.
        name = name.replace("\\", "/")
        tests = (test.replace("\\", "/") for test in self.tests)
        return any(name == test or name.startswith((f"{test}[", f"{test}@")) for test in tests)


def normal(text: str) -> str:
    return re.sub(r"^AssertionError: (?=assert )", "", " ".join(text.split()))


def matches(pattern: str, text: str) -> bool:
    """Whether a pattern, in which * stands for any text, fits the whole of a text."""
    (first, *parts), text = normal(pattern).split("*"), normal(text)
    if not parts or not text.startswith(first):
        return text == first
    rest = text[len(first) :]
    for part in parts[:-1]:
        if part not in rest:
            return False
        rest = rest[rest.index(part) + len(part) :]
    return rest.endswith(parts[-1])


def headlines(error: BaseException | None) -> Iterator[str]:
    """The first line of an error, and of each that it was raised from, but not of one that it followed."""
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        kind, words = type(error), str(error).strip().partition("\n")[0]
        # A traceback qualifies the type's name, and pytest's own exceptions pass for built-in ones.
        for name in (kind.__qualname__, f"{kind.__module__}.{kind.__qualname__}"):
            yield f"{name}: {words}" if words else name
        error = error.__cause__


def parse_entry(table: dict[str, Any]) -> Entry:
    if unknown := table.keys() - {*KEYS, "expires", "runner"}:
        raise ValueError(f"unknown field `{min(unknown)}`")
    for key, kind in KEYS.items():
        value = table.get(key)
        texts = value if isinstance(value, list) else [value]
        if not value or not isinstance(value, kind) or not all(isinstance(text, str) for text in texts):
            raise ValueError(
                f"`{key}` must be {'a list of names' if kind is list else 'a text'}, and not empty"
            )
    if not re.fullmatch(r"[0-9a-fA-F]{12}", table["family"]):
        raise ValueError("`family` must be a family's whole id, of 12 digits")
    if sum(map(str.isalnum, table["error"])) < TELLING_CHARACTERS:
        raise ValueError("`error` would excuse nearly any failure; give the error's words")
    if not re.fullmatch(r"\d{4}-\d\d-\d\d", expires := str(table.get("expires"))):
        raise ValueError("`expires` must be a date, written as 2030-01-31")
    fields = {key: table[key] for key in KEYS} | {"family": table["family"].lower()}
    return Entry(**fields, expires=datetime.date.fromisoformat(expires))


def read_entries(path: Path) -> list[Entry]:
    place, entries = str(path), []
    try:
        data = path.read_bytes()
        is_wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        document = tomllib.loads(data.decode("utf-16" if is_wide else "utf-8-sig", "replace"))
        tables = document.pop("entry", [])
        if document or not isinstance(tables, list) or not all(isinstance(it, dict) for it in tables):
            raise ValueError("it must have only tables that are headed [[entry]]")
        for number, table in enumerate(tables, 1):
            place = f"{path}, entry {number}"
            entries.append(parse_entry(table))
    except (OSError, ValueError) as error:
        raise pytest.UsageError(f"the quarantine file {place}: {error}") from None
    return entries


def locate(config: pytest.Config) -> Path | None:
    start = config.invocation_params.dir
    if named := config.getoption("firstfault_quarantine") or os.environ.get("FIRSTFAULT_QUARANTINE"):
        return start / str(named)
    folders = (config.rootpath, *config.rootpath.parents, start, *start.parents)
    return next((folder / FILE_NAME for folder in folders if (folder / FILE_NAME).is_file()), None)


def inert(line: str) -> str:
    """One line, in which neither a terminal nor the Actions runner finds a command."""
    return "".join(it if it.isprintable() else " " for it in line).replace("##[", "##\\[")


class Quarantine:
    def __init__(self, config: pytest.Config, entries: list[Entry]) -> None:
        self.config, self.entries = config, entries
        self.row: str = config.getoption("firstfault_row") or os.environ.get("FIRSTFAULT_ROW", "")
        # Read now, since a test may leave the clock mocked.
        self.today = datetime.datetime.now(datetime.timezone.utc).date()
        self.reports: list[pytest.TestReport] = []

    def has_row(self, entry: Entry) -> bool:
        return any(matches(row, self.row) for row in entry.rows)

    def printed_name(self, report: pytest.TestReport) -> str:
        """A node id is from the rootdir, and pytest prints it from the folder in which it was started."""
        root, start = self.config.rootpath, self.config.invocation_params.dir
        file, colons, name = report.nodeid.partition("::")
        if root != start and root.drive == start.drive:
            file = os.path.relpath(root / file, start).replace("\\", "/")
        return file + colons + name

    def judge(self, report: pytest.TestReport, error: BaseException) -> None:
        names = (report.nodeid, self.printed_name(report))
        entries = [entry for entry in self.entries if any(map(entry.has_test, names))]
        if not entries:
            return
        errors = list(headlines(error))

        def closeness(entry: Entry) -> tuple[bool, bool, bool]:
            has_error = any(matches(entry.error, error) for error in errors)
            return has_error, self.has_row(entry), self.today <= entry.expires

        entry = max(entries, key=closeness)
        has_error, has_row, is_in_force = closeness(entry)
        if not has_error:
            remark = f"is not excused: its error is not {entry.error!r}"
        elif not has_row and not self.row:
            remark = "is not excused: its entry names rows, so set FIRSTFAULT_ROW to this job's name"
        elif not has_row:
            remark = f"is not excused: its entry is not for the row {self.row!r}"
        elif not is_in_force:
            remark = f"is not excused: its entry expired on {entry.expires}"
        else:
            remark = f"is excused until {entry.expires} ({entry.owner}, {entry.ticket})"
            report.outcome, report.wasxfail = "skipped", f"quarantined as {entry.family}"
            setattr(report, EXCUSED, True)
        setattr(report, REMARK, remark)

    # Outermost, so that the xfail marks have been applied to the report.
    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, call: pytest.CallInfo[None]) -> Generator[None, Any, None]:
        report = (yield).get_result()
        if report.failed and call.excinfo:
            # An error whose own text cannot be had is no entry's, and stays a failure.
            with contextlib.suppress(Exception):
                self.judge(report, call.excinfo.value)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if hasattr(report, REMARK):
            self.reports.append(report)

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        """firstfault reads this section: the ids, and each traceback under its whole node id."""
        in_force = {it.family for it in self.entries if self.has_row(it) and self.today <= it.expires}
        if not in_force and not self.reports:
            return
        terminalreporter.write_sep("=", TITLE, yellow=True)
        if in_force:
            terminalreporter.write_line(f"In force: {' '.join(sorted(in_force))}")
        named = [(self.printed_name(report), report) for report in self.reports]
        for name, report in named:
            terminalreporter.write_line(inert(f"{name} {getattr(report, REMARK)}"))
        for name, report in named:
            if hasattr(report, EXCUSED):
                terminalreporter.write_sep(
                    "_", name if report.when == "call" else f"ERROR at {report.when} of {name}"
                )
                report.toterminal(self.config.get_terminal_writer())
                terminalreporter.write_line("")

    def pytest_sessionfinish(self) -> None:
        terminal = self.config.pluginmanager.get_plugin("terminalreporter")
        if (
            terminal
            and self.config.getoption("no_summary", False)
            and not hasattr(self.config, "workerinput")
        ):
            terminal.write_line("")
            self.pytest_terminal_summary(terminal)


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("firstfault")
    group.addoption(
        "--firstfault-quarantine",
        metavar="FILE",
        help=f"the quarantine file (default: $FIRSTFAULT_QUARANTINE, or the nearest {FILE_NAME})",
    )
    group.addoption("--firstfault-row", metavar="NAME", help="this CI job's name (default: $FIRSTFAULT_ROW)")


def pytest_configure(config: pytest.Config) -> None:
    # `firstfault reproduce` and `probe trace` set this, and must see every failure.
    if config.getoption("runxfail", False) or "FIRSTFAULT_SUITE" in os.environ:
        return
    if path := locate(config):
        config.pluginmanager.register(Quarantine(config, read_entries(path)), "firstfault-quarantine")
