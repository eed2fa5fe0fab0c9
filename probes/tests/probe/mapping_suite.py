"""Stands in for a GPU suite where there is no GPU: a "pool" is a real reservation of 100 GiB."""

import functools
import mmap
import os
import time

import pytest

KEPT = []


def create_pool():
    try:
        return mmap.mmap(-1, 100 << 30, flags=mmap.MAP_PRIVATE, prot=0)
    except OSError:
        raise RuntimeError("CUDA_ERROR_OUT_OF_MEMORY") from None


default_pool = functools.cache(create_pool)


@pytest.fixture(scope="session")
def session_pool():
    with create_pool() as pool:
        yield pool


@pytest.fixture(scope="class")
def class_pool():
    with create_pool() as pool:
        yield pool


def test_first_leak(session_pool):
    KEPT.append(create_pool())


def test_default_pool():
    default_pool()


class TestShared:
    def test_opens(self, class_pool):
        pass

    def test_closes(self, class_pool):
        pass


def test_second_leak():
    KEPT.append(create_pool())


@pytest.mark.parametrize("case", range(3))
def test_victim(case):
    with create_pool(), create_pool():
        pass


def test_last():
    if os.environ.get("END") == "crash":
        os.kill(os.getpid(), 9)
    if os.environ.get("END") == "hang":
        open("hanging", "w").close()
        time.sleep(600)
