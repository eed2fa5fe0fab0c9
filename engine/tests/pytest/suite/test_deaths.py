"""Each of these ends its process."""

import ctypes
import os
import time


def test_before():
    pass


def test_segfault():
    ctypes.string_at(0)


def test_hang():
    time.sleep(60)


def test_exit():
    os._exit(3)
