"""Prints, as JSON, the median cost in microseconds of a region in Python. It opens a context if it can."""

import contextlib
import ctypes
import json
import statistics
import timeit

import gpuscope


def region(stamp_only: bool) -> None:
    with gpuscope.measure("a", stamp_only=stamp_only):
        pass


def median_us(stamp_only: bool) -> float:
    return statistics.median(timeit.repeat(lambda: region(stamp_only), number=200, repeat=101)) / 200 * 1e6


with contextlib.suppress(OSError):
    cuda = ctypes.CDLL("libcuda.so.1")
    cuda.cuInit(0)
    cuda.cuDevicePrimaryCtxRetain(ctypes.byref(ctypes.c_void_p()), 0)
gpuscope.recent(1)
print(json.dumps({"stamp_only_us": median_us(True), "default_us": median_us(False)}))
