"""203 PyTorch tests on a real GPU. $FAULT names what `test_guilty` does to the later ones, and $FIXED cures it."""

import os

import pytest
import torch

FAULT, FIXED = os.environ["FAULT"], "FIXED" in os.environ
KEPT = []


def take(share):
    total = torch.cuda.get_device_properties(0).total_memory
    return torch.empty(int(total * share), dtype=torch.uint8, device="cuda")


def work(case):
    if case % 3 == 1 or case > 190:
        x = torch.ones(256 + case, 256, device="cuda")
        assert (x @ x.T)[0, 0].item() == 256


@pytest.mark.parametrize("case", range(60))
def test_early(case):
    work(case)


def test_warms_the_cache():
    take(0.6)


@pytest.mark.parametrize("case", range(60, 130))
def test_middle(case):
    work(case)


def test_guilty():
    if FAULT == "leak":
        # It is cut from the cached block, which can then be neither reused whole nor given back.
        block = take(0.05)
        KEPT.extend([] if FIXED else [block])
    elif FAULT == "fraction":
        torch.cuda.empty_cache()
        torch.cuda.set_per_process_memory_fraction(0.01)
        if FIXED:
            torch.cuda.set_per_process_memory_fraction(1.0)
    elif FAULT == "address":
        import cupy

        write = cupy.RawKernel('extern "C" __global__ void write(int* p, long at) { p[at] = 1; }', "write")
        KEPT.append(cupy.zeros(1, dtype="i4"))
        write((1,), (1,), (KEPT[0], cupy.int64(0 if FIXED else 1 << 40)))


@pytest.mark.parametrize("case", range(130, 197))
def test_late(case):
    work(case)


@pytest.mark.parametrize("case", range(4))
def test_victim(case):
    take(0.6)
