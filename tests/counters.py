"""Gives a stand-in machine hardware counters."""

import pytest
from machine import BUILD

HELPER = BUILD / "lib" / "gpuscope" / "gpuscope-counters"
PM_SAMPLING = BUILD / "standins" / "counters" / "libpm_sampling.so.1"
# What the stand-in NVML adds while counters are on and a context is open.
PROFILER_W = 35


def add_counters(machine, **settings):
    if not PM_SAMPLING.exists():
        pytest.skip("built without CUPTI")
    machine.env["GPUSCOPE_CUPTI"] = str(PM_SAMPLING)
    machine.set(**settings)
