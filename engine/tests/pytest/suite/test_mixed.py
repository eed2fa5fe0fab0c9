"""One of each kind of result."""

import pytest


@pytest.fixture
def broken_setup():
    raise RuntimeError("no device")


@pytest.fixture
def broken_teardown():
    yield
    raise RuntimeError("CUDA_ERROR_OUT_OF_MEMORY")


def test_prints():
    print("Segmentation fault and CUDA out of memory are only words here")


def test_teardown(broken_teardown):
    pass


class TestChain:
    @pytest.mark.parametrize("label", ["a - b"])
    def test_wrapped(self, label):
        try:
            raise MemoryError("CUDA out of memory. Tried to allocate 1.00 GiB")
        except MemoryError as error:
            raise ValueError("comparison failed") from error


def test_setup(broken_setup):
    pass


def test_mentions_an_error():
    print("E   RuntimeError: CUDA error: out of memory")
    assert "CUDA out of memory" in "all is well"


@pytest.mark.xfail(reason="known")
def test_xfail():
    assert False


@pytest.mark.xfail(reason="known")
def test_xpass():
    pass


@pytest.mark.skip(reason="needs two GPUs")
def test_skip():
    pass
