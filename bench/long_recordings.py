"""Made-up recordings that are too long to take for real. Each hides one short peak, which views must keep."""

from __future__ import annotations

import contextlib
import sqlite3
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path

SECOND = 1_000_000_000
PEAK_W = 912
PEAK_GPU = 0


@contextlib.contextmanager
def polled(
    gpuscope: Sequence[str], path: Path, mode: str, gpus: int, polls: int, period_ns: int
) -> Iterator[sqlite3.Connection]:
    """Noisy readings from time 0, in the tables of a real recording. A third of the way in is the peak."""
    subprocess.run(
        [*gpuscope, "run", "--no-inject", "-o", path, "--", "true"], check=True, capture_output=True
    )
    with contextlib.closing(sqlite3.connect(path)) as database, database:
        for (table,) in database.execute("SELECT name FROM sqlite_master WHERE type='table'").fetchall():
            database.execute(f"DELETE FROM {table}")
        noise = "((n * n * 7919 + g * 104729) % 1009 / 1009.0)"
        peak = f"n = {polls // 3} AND g = {PEAK_GPU}"
        database.executescript(f"""
          CREATE TEMP TABLE polls AS WITH RECURSIVE
            counted(n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM counted WHERE n < {polls}),
            cards(g) AS (SELECT 0 UNION ALL SELECT g + 1 FROM cards WHERE g + 1 < {gpus})
            SELECT n + 1 AS batch, n * {period_ns} AS t, g, {peak} AS peak,
                   0.2 + 0.2 * {noise} + 0.4 * ((n * (g + 3) * 2 / {polls}) % 2) AS load
            FROM counted CROSS JOIN cards;
          INSERT INTO session(batch, mode, command, period_ns) VALUES(1, '{mode}', 'made up', {period_ns});
          INSERT INTO events(batch, time_ns, kind)
            VALUES(1, 0, 'start'), ({polls + 1}, {polls * period_ns}, 'end');
          INSERT INTO devices(batch, id, kind, name, power_limit_w, memory_bytes)
            SELECT 1, g, 'gpu', 'made-up card', 700, 85e9 FROM polls WHERE batch = 1;
          INSERT INTO levels(batch, device, kind, watts, error_w, source)
            SELECT 1, g, kind, watts, 1, 'made up' FROM polls,
              (SELECT 'idle' AS kind, 72 AS watts UNION SELECT 'open', 131) WHERE batch = 1;
          INSERT INTO batches(batch, mark_ns) SELECT batch, t FROM polls WHERE g = 0;
          INSERT INTO power(batch, time_ns, device, sensor, watts)
            SELECT batch, t, g, 'meter', iif(peak, {PEAK_W}, 131 + 560 * load) FROM polls;
          INSERT INTO activity(batch, start_ns, end_ns, device, source,
                               busy, sm, tensor, fp32, fp64, fp16, int, dram, occupancy)
            SELECT batch, t - {period_ns}, t, g, 'gpm', load + 0.2, load + 0.1, iif(peak, 1, load * 0.9),
                   load * 0.3, load * 0.15, load * 0.2, load * 0.25, load * 0.6, load * 0.5 FROM polls;
          INSERT INTO state(batch, time_ns, device, listed,
                            memory_used_bytes, clock_mhz, memory_clock_mhz, temperature_c)
            SELECT batch, t, g, 1,
                   80e9 * load, iif(peak, 345, 1980 - 500 * load), 2619, 40 + 30 * load FROM polls;
          INSERT INTO gpu_processes(batch, time_ns, device, pid, owner, memory_bytes)
            SELECT batch, t, g, 100 + g, iif('{mode}' = 'run', 'own', 'other'), 79e9 * load FROM polls;
        """)
        yield database


def day(gpuscope: Sequence[str], path: Path, period_s: int = 1) -> None:
    """24 hours on 8 GPUs. Polls that are further apart than a second are taken for an imported log."""
    with polled(
        gpuscope, path, "watch" if period_s == 1 else "import", 8, 86400 // period_s, period_s * SECOND
    ):
        pass


def varints(*values: int) -> bytes:
    """Numbers that are not negative, as recordings pack operations."""
    packed = bytearray()
    for value in values:
        rest = value << 1
        while rest > 127:
            packed.append(rest & 127 | 128)
            rest >>= 7
        packed.append(rest)
    return bytes(packed)


def kernels(gpuscope: Sequence[str], path: Path, count: int) -> None:
    """A run that launches 5,000 kernels of 2,000 names in each 100 ms step, and a range around each step."""
    each, period, names = 5000, SECOND // 10, 2000
    steps = count // each
    step_name = names + 1
    later = b"".join(
        varints(2000, 9000 + i % 17 * 1000, 264, 0, 7, i % names + 1, step_name, 0, 0) for i in range(1, each)
    )
    with polled(gpuscope, path, "run", 1, steps, period) as database:
        texts = [f"void kernel_{i}<{'std::array<char*, 3>, ' * 40}float>(float*)" for i in range(names)]
        database.executemany(
            "INSERT INTO names(batch, id, parent, text) VALUES(1, ?, 0, ?)", enumerate([*texts, "step"], 1)
        )
        database.execute(
            "INSERT INTO evidence(batch, time_ns, pid, device, clue) "
            "VALUES(1, 0, 100, -1, 'tracing'), (1, 0, 100, 0, 'kernel')"
        )
        for n in range(steps):
            first = varints(n * period, 9000, 264, 100, 7, 1, step_name, 0, 0)
            database.execute("INSERT INTO operations VALUES(?, ?, ?)", (n + 2, each, first + later))
            database.execute(
                "INSERT INTO ranges VALUES(?, ?, ?, 100, 100, ?)",
                (n + 2, n * period, (n + 1) * period - 1000, step_name),
            )
