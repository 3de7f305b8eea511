"""References for the accuracy checks, worked out from raw readings and never from gpuscope's analysis."""

from __future__ import annotations

import contextlib
import csv
import sqlite3
import statistics
from dataclasses import dataclass
from typing import Any

from harness import Bench, Json

MS = 1_000_000

# Each kernel with its length in milliseconds.
KERNELS = {
    "one_block": 1.0,
    "fp32": 0.6,
    "fp64": 2.0,
    "copy": 1.2,
    "gemm": 0.5,
    "integer": 0.3,
    "cached_read": 0.8,
    "half_grid": 0.2,
}
MIXES = (
    ("one_block", "fp32", "fp64", "copy", "gemm"),
    ("gemm", "integer", "half_grid", "copy", "one_block"),
    ("cached_read", "fp32", "half_grid", "fp64", "integer"),
    ("half_grid", "gemm", "cached_read", "fp32", "copy"),
)


def listed(*kernels: str) -> str:
    return ",".join(f"{kernel}@{KERNELS[kernel]}" for kernel in kernels)


def load(bench: Bench, name: str, *steps: str) -> list[str]:
    return [bench.load, "--truth", str(bench.out / f"{name}.tsv"), *steps]


def kernel_row(summary: Json, kernel: str) -> Json:
    """cuBLAS names its own kernels, so the GEMM is the longest that is not one of ours."""
    rows: list[Json] = summary["kernels"]
    return next(
        row for row in rows if row["name"] == kernel or kernel == "gemm" and row["name"] not in KERNELS
    )


@dataclass
class Step:
    range: str
    start: int
    end: int
    launches: int

    @property
    def verb(self) -> str:
        return self.range.split()[1].split(":")[0]

    @property
    def kernel(self) -> str:
        return self.range.split(":")[1].split("@")[0]

    @property
    def seconds(self) -> float:
        return (self.end - self.start) / 1e9


class Raw:
    """A kept recording's raw readings, and the steps that ran."""

    def __init__(self, bench: Bench, name: str) -> None:
        self.path = bench.out / f"{name}.db"
        with (bench.out / f"{name}.tsv").open() as file:
            rows = list(csv.reader(file, delimiter="\t"))[1:]
        self.steps = [Step(row[0], *map(int, row[1:])) for row in rows]

    def value(self, query: str, *values: object) -> Any:
        with contextlib.closing(sqlite3.connect(self.path)) as database:
            return database.execute(query, values).fetchone()[0]

    def of(self, *verbs: str) -> list[Step]:
        return [step for step in self.steps if step.verb in verbs]

    def watts(self, start: int, end: int) -> float:
        query = "SELECT avg(watts) FROM power WHERE device = 0 AND time_ns BETWEEN ? AND ?"
        return float(self.value(query, start, end))

    def steady_watts(self, step: Step) -> float:
        return self.watts(step.start + 150 * MS, step.end)

    def quiet_watts(self) -> float:
        return statistics.median(self.steady_watts(step) for step in self.of("idle") if step.seconds > 0.25)

    def capped(self, step: Step) -> bool:
        query = "SELECT count(*) FROM state WHERE throttle & 4 AND time_ns BETWEEN ? AND ?"
        return bool(self.value(query, step.start + 150 * MS, step.end))
