"""GPU activity, power and energy from inside a program.

with gpuscope.measure() as m:
    train()
print(m)
"""

from __future__ import annotations

import ctypes
import os
import time
from collections.abc import Iterator

from . import _library
from ._figures import Activity, Figures, Joules, figures_from
from ._library import Error
from ._measure import Measurement, measure
from ._report import Recording, Report, Table, Totals

# `open` is left out, so that `import *` does not hide the built-in one.
__all__ = [
    "Activity",
    "Error",
    "Figures",
    "Joules",
    "Measurement",
    "Recording",
    "Report",
    "Table",
    "device_count",
    "measure",
    "recent",
    "report",
    "start",
    "stop",
    "watch",
]
__version__: str = _library.version().decode()


def start(*, counters: bool = False, gpm: bool = True) -> None:
    """Starts sampling now, instead of on first use. `counters` gives the tensor split before Hopper."""
    _library.check(_library.start((_library.COUNTERS if counters else 0) | (0 if gpm else _library.NO_GPM)))


def stop() -> None:
    """Stops sampling and counters, after which earlier regions give no figures."""
    _library.check(_library.stop())


def device_count() -> int:
    count = ctypes.c_int()
    _library.check(_library.device_count(count))
    return count.value


def recent(seconds: float = 1, device: int | None = None) -> Figures:
    """The last `seconds`, at most 300, of one GPU or by default of those that this process uses."""
    raw = _library.RawFigures()
    _library.check(_library.recent(_library.MY_GPUS if device is None else device, seconds, raw))
    return figures_from(raw)


def watch(seconds: float = 1, device: int | None = None) -> Iterator[Figures]:
    """Yields `recent(seconds, device)` every `seconds`, without end."""
    while True:
        figures = recent(seconds, device)
        due = time.monotonic() + seconds
        yield figures
        time.sleep(max(0, due - time.monotonic()))


def report() -> Report:
    """Totals for each region name, in its `ranges`."""
    return Totals()


def open(path: str | os.PathLike[str]) -> Recording:
    """Reads a recording."""
    return Recording(path)
