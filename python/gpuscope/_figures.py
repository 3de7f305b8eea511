from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

from ._library import RawFigures


@dataclass(frozen=True)
class Activity:
    """Shares from 0 to 1. One that this GPU cannot give is None."""

    busy: float | None
    sm: float | None
    tensor: float | None
    cuda_cores: float | None
    fp32: float | None
    fp64: float | None
    fp16: float | None
    integer: float | None
    dram: float | None


@dataclass(frozen=True)
class Joules:
    """A figure, and the half-width of its 95% interval."""

    value: float
    error: float

    def __float__(self) -> float:
        return self.value


@dataclass(frozen=True)
class Figures:
    """What a GPU did over some time. Where a figure is None, a `why_no_` field gives the reason."""

    seconds: float
    activity: Activity  # Of the whole device.
    own_activity: Activity  # Of this process and its children.
    activity_error: float | None
    mean_w: float | None
    peak_w: float | None
    total_j: Joules | None  # All that the board drew.
    added_j: Joules | None  # What this process cost: its work, and its context if it alone held one.
    work_j: Joules | None
    why_no_activity: str
    why_no_energy: str


def _known(value: float) -> float | None:
    return None if math.isnan(value) else value


def _joules(pair: Sequence[float]) -> Joules | None:
    return None if math.isnan(pair[0]) else Joules(*pair)


def figures_from(raw: RawFigures) -> Figures:
    return Figures(
        raw.seconds,
        Activity(*map(_known, raw.activity)),
        Activity(*map(_known, raw.own_activity)),
        _known(raw.activity_error),
        _known(raw.mean_w),
        _known(raw.peak_w),
        _joules(raw.total_j),
        _joules(raw.added_j),
        _joules(raw.work_j),
        raw.why_no_activity.decode(errors="replace"),
        raw.why_no_energy.decode(errors="replace"),
    )
