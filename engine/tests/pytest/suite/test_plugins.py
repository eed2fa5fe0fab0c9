"""Results that only plugins give."""

import pytest

tries = []


@pytest.mark.flaky(reruns=1)
@pytest.mark.thread_unsafe(reason="counts its tries")
def test_rerun():
    tries.append(1)
    assert len(tries) > 1


@pytest.mark.thread_unsafe(reason="uses subtests")
def test_subtests(subtests):
    for size in (0, 1):
        with subtests.test("sized", size=size):
            if not size:
                raise ValueError("empty")


@pytest.mark.thread_unsafe(reason="sets a pool - a global")
def test_unsafe():
    raise KeyError("unsafe")


def test_threads():
    raise KeyError("threads")
