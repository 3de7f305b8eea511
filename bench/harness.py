"""What the checks that need a GPU share.

A check is a module in checks/ with a function `main(bench: Bench) -> None`, which measures and then calls
`bench.check` for each figure. run.py calls them. Files in `bench.out` are kept.
"""

from __future__ import annotations

import contextlib
import glob
import json
import math
import os
import shutil
import statistics
import subprocess
import sys
import time
import traceback
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

BENCH = Path(__file__).resolve().parent
ROOT = BENCH.parent
PATIENCE_S = 180
Json = dict[str, Any]


@dataclass
class Row:
    name: str
    measured: str
    target: str
    met: bool | None
    peer: str


@dataclass
class Bench:
    gpuscope: str
    load: str  # The program built from load.cu.
    out: Path
    rows: list[Row] = field(default_factory=list)

    def check(self, name: str, measured: str, target: str, met: bool | None, peer: str = "") -> None:
        """Adds a figure to the table. `met` is None where there is no target."""
        self.rows.append(Row(name, measured, target, met, peer))
        mark = {True: "ok  ", False: "MISS", None: "    "}[None if met is None else bool(met)]
        print(f"{mark} {name}: {measured} (target: {target}) {peer}", flush=True)

    def attempt(self, check: Callable[..., None], *arguments: object) -> None:
        """Calls `check(bench, *arguments)`. If it raises, that is a missed row, and the others go on."""
        try:
            check(self, *arguments)
        except Exception:
            traceback.print_exc()
            self.check(f"{check.__module__}.{check.__name__}", "the check failed to run", "", False)

    def run(self, name: str, command: Sequence[object], *options: str, **popen: Any) -> Json:
        """Runs a command under `gpuscope run`, keeping NAME.db, .json and .txt. Returns the JSON summary,
        with the command's output added as "stdout"."""
        path = self.out / name
        outputs = ["-o", f"{path}.db", "--json", f"{path}.json"]
        words = [self.gpuscope, "run", *outputs, *options, "--", *map(str, command)]
        result = subprocess.run(words, capture_output=True, text=True, timeout=PATIENCE_S, **popen)
        Path(f"{path}.txt").write_text(result.stdout + result.stderr)
        return {**json.loads(Path(f"{path}.json").read_text()), "stdout": result.stdout}

    def report(self, name: str, *options: str) -> Json:
        """The JSON summary of a recording kept by `run`."""
        return json.loads(output([self.gpuscope, "report", self.out / f"{name}.db", "--json", "-", *options]))


def output(command: Sequence[object], **popen: Any) -> str:
    """A command's stdout. Raises if it fails."""
    words = list(map(str, command))
    return subprocess.run(
        words, stdout=subprocess.PIPE, text=True, check=True, timeout=PATIENCE_S, **popen
    ).stdout


def wall_seconds(command: Sequence[object]) -> float:
    start = time.perf_counter()
    subprocess.run(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)
    return time.perf_counter() - start


def cpu_seconds(pid: int) -> float:
    """A running process's CPU time so far, all threads together, from its CPU-time clock."""
    return time.clock_gettime(~pid << 3 | 2)


def resident_mb(pid: int) -> float:
    pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGESIZE") / 1e6


def mean_and_error(values: Sequence[float]) -> tuple[float, float]:
    """The mean, and the half-width of its 95% interval."""
    freedom = len(values) - 1
    student = 1.96 + 2.4 / freedom + 3.0 / freedom**2  # Within 1% of Student's t from 4 values on.
    return statistics.mean(values), student * statistics.stdev(values) / math.sqrt(len(values))


def nsight_systems(report: Path, traced: str = "cuda") -> list[str]:
    """What to put before a command to trace it, with Nsight Systems' cheapest settings."""
    nsys = shutil.which("nsys") or glob.glob("/opt/nvidia/nsight-compute/*/host/target-linux-x64/nsys")[0]
    return [
        nsys,
        "profile",
        "-t",
        traced,
        "-s",
        "none",
        "--cpuctxsw",
        "none",
        "-f",
        "true",
        "-o",
        str(report),
    ]


def training(*arguments: object) -> list[str]:
    """The command line of train.py."""
    return [sys.executable, str(BENCH / "train.py"), *map(str, arguments)]


@contextlib.contextmanager
def running(command: list[str] | None) -> Iterator[int]:
    """The pid of a program that has printed its first line."""
    if command is None:
        yield 0
        return
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout and process.stdout.readline(), f"{command} ended early"
            yield process.pid
        finally:
            process.kill()
