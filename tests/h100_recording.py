"""Turns raw H100 readings (tests/data/h100) into gpuscope recordings.

The readings were taken by small single-purpose programs, with no process list. Who held the GPU when, and the
driver's time shares, are filled in from the steps that are known to have run.
"""

import contextlib
import csv
import gzip
import re
import sqlite3
from collections import defaultdict
from functools import cache

from machine import DATA

MS = 1_000_000
SECOND = 1000 * MS
BOOT = 1000 * SECOND  # The time of the first poll.
POLL = 100 * MS
GPM_LAG = 130 * MS
TRACER_DELAY = 200 * MS
GPM_SHARES = ("busy", "sm", "occupancy", "int", "tensor", "dram", "fp64", "fp32", "fp16")
COUNTER_SHARES = ("busy", "sm", "tensor", "fp32", "int", "fp64")


@cache
def table(folder, name):
    path = DATA / "h100" / folder / name
    with (gzip.open if name.endswith(".gz") else open)(path, "rt") as file:
        return list(csv.reader(file))[1:]


def pack(operations):
    """Packs (start, end, size, pid, stream, name, range, device, kind) as docs/recording.md says."""
    packed = bytearray()
    last_end = last_pid = 0
    for start, end, size, pid, *rest in operations:
        for value in (start - last_end, end - start, size, pid - last_pid, *rest):
            value = value << 1 if value >= 0 else ~value << 1 | 1
            while value > 127:
                packed.append(value & 127 | 128)
                value >>= 7
            packed.append(value)
        last_end, last_pid = end, pid
    return bytes(packed)


class Recording:
    """Rows for a recording, each with the time at which gpuscope would have received it."""

    def __init__(self):
        self.rows = defaultdict(list)
        self.operations = defaultdict(list)
        self.names = {}

    def add(self, received, table_name, **columns):
        self.rows[table_name].append({"batch": self.batch(received), **columns})

    @staticmethod
    def batch(time):
        return max(1, -((BOOT - time) // POLL) + 1)

    def name(self, text, parent=0):
        if (text, parent) not in self.names:
            self.names[text, parent] = len(self.names) + 1
            self.add(0, "names", id=len(self.names), parent=parent, text=text)
        return self.names[text, parent]

    def launch(self, start, end, name, size=10_000, pid=1, range_id=0, kind=0, stream=7, delay=TRACER_DELAY):
        operation = (start, end, size, pid, stream, self.name(name), range_id, 0, kind)
        self.operations[self.batch(end + delay)].append(operation)

    def clue(self, time, clue, pid=0, device=-1):
        self.add(time, "evidence", time_ns=time, pid=pid, device=device, clue=clue)

    def save(self, machine, name="h100.gpuscope"):
        """Empties a recording that the real program made, so that the tables are the real ones."""
        machine.gpuscope("run", "--no-inject", "-o", name, "--", "true")
        for batch, operations in self.operations.items():
            self.rows["operations"].append(
                {"batch": batch, "count": len(operations), "packed": pack(operations)}
            )
        last = max(row["batch"] for rows in self.rows.values() for row in rows)
        self.rows["batches"] = [{"batch": n + 1, "mark_ns": BOOT + n * POLL - GPM_LAG} for n in range(last)]
        with contextlib.closing(sqlite3.connect(machine.folder / name)) as database, database:
            for (table_name,) in database.execute(
                "SELECT name FROM sqlite_master WHERE type='table'"
            ).fetchall():
                database.execute(f"DELETE FROM {table_name}")
                for row in sorted(self.rows[table_name], key=lambda row: row["batch"]):
                    columns, slots = ",".join(f"`{column}`" for column in row), ",".join("?" * len(row))
                    database.execute(
                        f"INSERT INTO {table_name}({columns}) VALUES({slots})", list(row.values())
                    )
        return name


class H100(Recording):
    """One folder of readings from `start_s` to `end_s`, as `gpuscope run` would have recorded them.

    `own` picks the measured tenant of two. `sensor` is ring, instant or average. With `namespace`, the
    driver's pids are foreign. `levels` are stored ones, in watts by kind.
    """

    def __init__(self, folder, start_s=0.1, end_s=1e3, own="", sensor="ring", namespace=False, levels=None):
        super().__init__()
        self.folder = folder
        self.offset = BOOT - int(table(folder, "nvml.csv.gz")[0][0])
        self.start = BOOT + int(start_s * SECOND)
        self.end = min(BOOT + int(end_s * SECOND), self.time(table(folder, "nvml.csv.gz")[-1][0]) - 300 * MS)
        self.own = own
        self.tenants = {suffix: self.steps(suffix) for suffix in (("_a", "_b") if own else ("",))}
        self.add(0, "session", mode="run", command=folder, period_ns=POLL, pid_namespace=namespace)
        card = {"name": "NVIDIA H100 80GB HBM3", "sm_count": 132, "power_limit_w": 700, "max_clock_mhz": 1980}
        self.add(0, "devices", id=0, kind="gpu", scope="board", **card)
        for kind, watts in (levels or {}).items():
            self.add(
                0, "levels", device=0, kind=kind, watts=watts, error_w=1, temperature_c=44, source="stored"
            )
        self.add(self.start, "events", time_ns=self.start, kind="start")
        self.add(self.end, "events", time_ns=self.end, kind="end", value=0)
        self.clue(self.start, "witness_offered")
        opened, closed = self.context(own)
        self.opened = max(self.start, opened)
        self.clue(max(self.start, self.opened - 2 * POLL), "initialised", pid=1)
        self.clue(self.opened, "context", pid=1, device=0)
        self.clue(self.opened, "kernel", pid=1, device=0)
        self.clue(min(self.end, closed), "exited", pid=1)
        self.add_polls(sensor, namespace)
        self.add_gpm()

    def time(self, stamp):
        return int(stamp) + self.offset

    def wanted(self, time):
        return self.start - 3 * POLL <= time <= self.end + 3 * POLL

    def steps(self, suffix=""):
        rows = table(self.folder, f"steps{suffix}.csv")
        return [(name, self.time(start), self.time(end)) for name, start, end, _ in rows]

    def context(self, suffix):
        """When a tenant held a context."""
        steps = self.tenants[suffix]
        return steps[0][1] - 300 * MS, steps[-1][2] + (2500 if self.folder == "traced" else 100) * MS

    def add_polls(self, sensor, namespace):
        polls = {self.batch(self.time(row[0])): row for row in table(self.folder, "nvml.csv.gz")}
        for stamp, millijoules, average, instant, _, mhz, celsius, reasons in polls.values():
            time = self.time(stamp)
            if not self.wanted(time):
                continue
            state = {"clock_mhz": int(mhz), "temperature_c": int(celsius), "throttle": int(reasons)}
            self.add(time, "state", time_ns=time, device=0, listed=1, **state)
            self.add_processes(time, namespace)
            if sensor == "ring":
                self.add(time, "energy", time_ns=time, device=0, microjoules=1000 * int(millijoules))
            else:
                watts = int(instant if sensor == "instant" else average) / 1000
                self.add(time, "power", time_ns=time, device=0, sensor=sensor, watts=watts)
        for stamp, milliwatts in table(self.folder, "power_ring.csv.gz") if sensor == "ring" else ():
            time = self.time(1000 * int(stamp))
            if self.start - 2 * SECOND <= time <= self.end + 3 * POLL:
                reading = {"time_ns": time, "device": 0, "sensor": "ring", "watts": int(milliwatts) / 1000}
                self.add(max(time, self.start - 2 * POLL), "power", **reading)

    def add_processes(self, time, namespace):
        present = [
            suffix for suffix in self.tenants if self.context(suffix)[0] <= time < self.context(suffix)[1]
        ]
        present = [suffix for suffix in present if suffix != self.own or time >= self.opened]
        working = [
            suffix
            for suffix in present
            if any(
                start <= time - POLL < end for name, start, end in self.tenants[suffix] if "idle" not in name
            )
        ]
        for suffix in present:
            mine = suffix == self.own
            owner = "foreign" if namespace else "own" if mine else "other"
            share = (0.98 / len(working) if suffix in working else 0) if len(present) > 1 else None
            pid = (1 if mine else 2) + 5000 * namespace
            self.add(time, "gpu_processes", time_ns=time, device=0, pid=pid, owner=owner, share=share)

    def add_activity(self, source, start, end, shares):
        fractions = {name: float(percent) / 100 for name, percent in shares}
        if self.wanted(start):
            received = end + GPM_LAG if source == "gpm" else end
            self.add(received, "activity", start_ns=start, end_ns=end, device=0, source=source, **fractions)

    def add_gpm(self):
        rows = [row for row in table(self.folder, "gpm.csv.gz") if "nan" not in "".join(row)]
        for before, row in zip(rows, rows[1:], strict=False):
            start, end = self.time(before[0]) - GPM_LAG, self.time(row[0]) - GPM_LAG
            self.add_activity("gpm", start, end, zip(GPM_SHARES, row[1:], strict=True))

    def with_counters(self):
        for start, end, *values in table(self.folder, "counters.csv.gz"):
            dram = float(values[-2]) + float(values[-1])
            shares = [*zip(COUNTER_SHARES, values, strict=False), ("dram", dram)]
            self.add_activity("counters", self.time(start), self.time(end), shares)
        return self

    def with_kernels(self, until_s=1e3, delay=TRACER_DELAY):
        """Each step is a range, named with its number, inside one called "all"."""
        self.clue(self.opened, "tracing", pid=1)
        outer = self.name("all")
        steps = [
            step
            for step in enumerate(self.tenants[self.own])
            if self.start < step[1][2] and step[1][1] < self.end
        ]
        spans = [(start, end, self.name(f"{number} {name}", outer)) for number, (name, start, end) in steps]
        for start, end, name in [*spans, (spans[0][0], spans[-1][1], outer)]:
            self.add(
                min(end, self.end), "ranges", start_ns=start, end_ns=min(end, self.end), pid=1, name=name
            )
        for start, end, _, name in table(self.folder, f"kernels{self.own}.csv.gz"):
            start, end = self.time(start), self.time(end)
            if self.start <= start and end <= min(self.end, BOOT + until_s * SECOND):
                range_id = next((span[2] for span in spans if span[0] <= start < span[1]), 0)
                blocks = 1 if "one_block" in name else 132 if re.match("nvjet", name) else 10_000
                self.launch(start, end, name, blocks, range_id=range_id, delay=delay)
        return self
