#!/usr/bin/env python3
"""CPU time and peak memory of each command, at a usual size and at ten times that.

It needs no GPU, but a build with the tests: live commands run on their stand-in driver.
"""

from __future__ import annotations

import contextlib
import importlib
import os
import pty
import shutil
import sqlite3
import sys
import tempfile
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

import import_speed
import long_recordings
from harness import ROOT

sys.path.append(str(ROOT / "tests"))
machines = importlib.import_module("machine")
GPUSCOPE = machines.GPUSCOPE
GPUS = 8
LIVE_S = 5

# Each case sets a machine up for a size, and gives gpuscope's arguments.
Case = Callable[[Any, int], list[object]]


def beside_tenants(*arguments: object) -> Case:
    def case(machine: Any, count: int) -> list[object]:
        machine.set(gpus=GPUS)
        for number in range(count):
            pid = machine.spawn(["sleep", "600"], stdout=None, stderr=None).pid
            machine.tenant(pid, "fp32" if number < 2 * GPUS else "open", number % GPUS, since_s=5)
        return list(arguments)

    return case


def run(machine: Any, seconds: int) -> list[object]:
    return ["run", "-o", "run.db", "--", *machines.workload(f"gemm:{seconds}")]


def attach(machine: Any, seconds: int) -> list[object]:
    return ["attach", machine.spawn(machines.workload("gemm:600")).pid, "--duration", seconds]


def traced(machine: Any, launches: int) -> list[object]:
    program = machines.BUILD / "tests" / "traced_program"
    return ["run", "--kernels", "-o", "run.db", "--", program, "open", f"launch:{launches}"]


def hours(*options: str) -> Case:
    def case(machine: Any, count: int) -> list[object]:
        path = machine.folder / "hours.db"
        with long_recordings.polled(GPUSCOPE, path, "watch", GPUS, 3600 * count, long_recordings.SECOND):
            return ["report", path, *options]

    return case


def kernels(*options: str) -> Case:
    def case(machine: Any, count: int) -> list[object]:
        long_recordings.kernels(GPUSCOPE, machine.folder / "kernels.db", count)
        return ["report", "kernels.db", *options]

    return case


def recordings(machine: Any, count: int) -> list[Path]:
    """Runs of ten minutes. Each board has two of them."""
    first = machine.folder / "runs" / "first"
    first.parent.mkdir()
    with long_recordings.polled(GPUSCOPE, first, "run", 1, 6000, long_recordings.SECOND // 10):
        pass
    paths = [shutil.copy(first, first.with_name(f"{rank}.db")) for rank in range(count)]
    first.unlink()
    for rank, path in enumerate(paths):
        with contextlib.closing(sqlite3.connect(path)) as database, database:
            database.execute("UPDATE devices SET uuid = ?", (f"GPU-{rank // 2}",))
    return paths


def merged(machine: Any, ranks: int) -> list[object]:
    return ["report", *recordings(machine, ranks)]


def compared(machine: Any, runs: int) -> list[object]:
    folder = recordings(machine, runs)[0].parent
    return ["compare", folder, folder]


def repeated(machine: Any, runs: int) -> list[object]:
    machine.gpuscope("calibrate")
    return ["compare", "--runs", runs, "true", "true"]


def imported(machine: Any, megabytes: int) -> list[object]:
    import_speed.write_log(machine.folder / "log", import_speed.agx_orin, megabytes)
    return ["import", "log", "-o", "log.db"]


CASES: list[tuple[str, str, int, Case]] = [
    ("run", "s", 6, run),
    ("run --kernels", "launches", 200_000, traced),
    ("attach", "s", 3, attach),
    ("status", "processes", 50, beside_tenants("status")),
    ("doctor", "processes", 50, beside_tenants("doctor")),
    ("watch", "processes", 50, beside_tenants("watch")),
    ("top", "processes", 50, beside_tenants("top")),
    ("serve", "processes", 50, beside_tenants("serve", "--listen", "127.0.0.1:0")),
    ("calibrate", "s a level", 1, lambda _, seconds: ["calibrate", "--duration", seconds]),
    ("report", "h", 2, hours()),
    ("report --csv", "h", 2, hours("--csv", "rows.csv")),
    ("report --html", "h", 2, hours("--html", "page.html")),
    ("report", "launches", 1_000_000, kernels()),
    ("report --perfetto", "launches", 1_000_000, kernels("--perfetto", "trace")),
    ("report", "ranks", 8, merged),
    ("compare", "runs", 5, repeated),
    ("compare", "recordings", 8, compared),
    ("import", "MB", 50, imported),
]


def discard(terminal: int) -> None:
    with contextlib.suppress(OSError):
        while os.read(terminal, 1 << 16):
            pass


def cost(case: Case, size: int) -> tuple[float, float]:
    """CPU seconds and peak megabytes, of gpuscope and what it runs."""
    with (
        tempfile.TemporaryDirectory() as folder,
        contextlib.closing(machines.Machine(Path(folder))) as machine,
    ):
        arguments = case(machine, size)
        endless = arguments[0] in ("watch", "top", "serve")
        limit = ["timeout", "--foreground", "--preserve-status", "-s", "INT", LIVE_S] if endless else []
        master, terminal = pty.openpty()
        threading.Thread(target=discard, args=(master,), daemon=True).start()
        machine.env["TERM"] = "xterm"
        # GNU time, since a child of this process would inherit its peak memory.
        command = ["time", "-o", "cost", "-f", "%U %S %M", *limit, *GPUSCOPE, *arguments]
        process = machine.spawn(command, stdin=terminal, stdout=terminal)
        os.close(terminal)
        errors = process.communicate()[1]
        if process.returncode != 0:
            raise RuntimeError(f"{arguments[0]} ended with {process.returncode}: {errors}")
        user, system, kibibytes = map(float, (machine.folder / "cost").read_text().split())
        return user + system, kibibytes * 1024 / 1e6


def main(commands: list[str]) -> None:
    print("| Command | Usual size | CPU, s | at ten times | Memory, MB | at ten times |\n" + "|---" * 6 + "|")
    for name, unit, size, case in CASES:
        if commands and name.split()[0] not in commands:
            continue
        (cpu, memory), (more_cpu, more_memory) = cost(case, size), cost(case, 10 * size)
        cells = [
            f"`{name}`",
            f"{size:,} {unit}",
            f"{cpu:.2f}",
            f"{more_cpu:.2f}",
            f"{memory:.0f}",
            f"{more_memory:.0f}",
        ]
        print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
