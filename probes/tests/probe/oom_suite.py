"""Out-of-memory errors in each form that the plugin must see, and some that it must not."""

import ctypes
import os

import pytest

if os.environ.get("LOAD_DRIVER"):
    ctypes.CDLL("./nvcuda.dll" if os.name == "nt" else "libcuda.so.1")


def check_status(status):
    raise RuntimeError("CUDA_ERROR_OUT_OF_MEMORY: no room\nand a second line")


def cuMemPoolCreate():
    return 2


def create():
    check_status(cuMemPoolCreate())


def test_caught():
    with pytest.raises(RuntimeError):
        create()


def test_other_failure():
    with pytest.raises(RuntimeError, match="CUDA_ERROR_OUT_OF_MEMORY"):
        pass


def test_hidden():
    try:
        create()
    except RuntimeError:
        pytest.xfail("known")


@pytest.fixture
def drained():
    yield
    create()


def test_teardown(drained):
    pass


@pytest.mark.parametrize("case", range(5))
def test_victim(case):
    create()


def test_last():
    if os.environ.get("END") == "crash":
        os._exit(139)
