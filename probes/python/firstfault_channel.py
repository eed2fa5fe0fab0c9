"""How an injected plugin and firstfault talk: through files in the folder that this one is in."""

from __future__ import annotations

import atexit
import json
import os
import time

# Bound now, since a test may leave `json.dumps` mocked.
from json import dumps
from pathlib import Path
from typing import Any


class Channel:
    """One process's events, a line each, so that a crash loses nothing."""

    def __init__(self, topic: str) -> None:
        path = Path(__file__).with_name(f"{time.time_ns()}-{os.getpid()}.{topic}")
        # Opened once, since the suite may run out of descriptors.
        self.events = path.open("a", encoding="ascii", buffering=1)
        atexit.register(self.events.close)

    def emit(self, event: str, **fields: object) -> None:
        self.events.write(dumps({"event": event, **fields}) + "\n")


def read_settings(topic: str) -> dict[str, Any]:
    settings: dict[str, Any] = json.loads(Path(__file__).with_name(f"{topic}.json").read_bytes())
    return settings


def is_nested() -> bool:
    """Whether one of the suite's own tests has started this pytest."""
    return "PYTEST_CURRENT_TEST" in os.environ
