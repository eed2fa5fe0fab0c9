"""A pytest plugin that runs tests in the order of the command line, whatever else would reorder them."""

from __future__ import annotations

from collections.abc import Generator

import pytest


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_collection_modifyitems(items: list[pytest.Item]) -> Generator[None, object, None]:
    places = {item: place for place, item in enumerate(items)}
    yield
    items.sort(key=lambda item: places.get(item, len(places)))
