"""Recordings that are damaged in place, and libraries that root must not load."""

import gzip
import os
import random
import shutil
import sqlite3

import pytest
from machine import DATA, needs_witness, workload
from sites import build

VIEWS = ["--json", "out.json", "--csv", "out.csv", "--html", "out.html", "--perfetto", "out.trace"]
ABSURD = [None, -1, 2**63 - 1, -(2**63), 1e308, "text", b"\xff\0"]


@pytest.fixture
def original(machine):
    machine.run("-o", "run.db", "--", *workload("alloc", "sleep:0.2", "fp32:0.4"))
    return machine.folder / "run.db"


def assert_refused_or_shown(machine, what):
    result = machine.gpuscope("report", "damaged.db", *VIEWS, status=None, errors="replace")
    assert result.returncode in (0, 1), f"{what}: status {result.returncode}: {result.stderr}"
    assert result.returncode == 0 or "damaged.db" in result.stderr, f"{what}: {result.stderr}"


def test_random_bytes_are_overwritten(machine, original):
    choices = random.Random(1)
    whole = original.read_bytes()
    used = [offset for offset, byte in enumerate(whole) if byte]
    for trial in range(60):
        damaged = bytearray(whole)
        for offset in choices.sample(used, choices.choice([1, 8, 64])):
            damaged[offset] = choices.randrange(256)
        (machine.folder / "damaged.db").write_bytes(damaged)
        assert_refused_or_shown(machine, f"trial {trial}")


def test_any_column_holds_an_absurd_value(machine, original):
    choices = random.Random(2)
    source = sqlite3.connect(original)
    tables = [name for (name,) in source.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
    filled = [table for table in tables if source.execute(f"SELECT 1 FROM {table}").fetchone()]
    columns = [(table, row[1]) for table in filled for row in source.execute(f"PRAGMA table_info({table})")]
    assert len(columns) > 50
    for table, column in columns:
        for value in ABSURD if column.endswith("_ns") else choices.sample(ABSURD, 2):
            shutil.copy(original, machine.folder / "damaged.db")
            copy = sqlite3.connect(machine.folder / "damaged.db", isolation_level=None)
            try:
                copy.execute("PRAGMA synchronous = OFF")
                copy.execute(f'UPDATE {table} SET "{column}" = ? WHERE rowid % 3 = 1', [value])
            except sqlite3.IntegrityError:
                continue
            finally:
                copy.close()
            assert_refused_or_shown(machine, f"{table}.{column} = {value!r}")


@pytest.mark.parametrize(
    "change",
    [
        "power SET watts = 1e308 WHERE rowid % 3 = 1",
        "power SET watts = -1 WHERE rowid % 3 = 1",
        "power SET watts = 0",
        "power SET time_ns = time_ns + 86400e9 WHERE rowid % 300 = 299",
        "state SET clock_mhz = 1e308 WHERE rowid % 3 = 1",
        "state SET temperature_c = 1e308 WHERE rowid % 3 = 1",
    ],
)
def test_a_traced_recording_holds_absurd_readings(machine, change):
    packed = DATA / "h100" / "recordings" / "short-kernels.db.gz"
    (machine.folder / "damaged.db").write_bytes(gzip.decompress(packed.read_bytes()))
    copy = sqlite3.connect(machine.folder / "damaged.db", isolation_level=None)
    copy.execute(f"UPDATE {change}")
    copy.close()
    assert_refused_or_shown(machine, change)


@pytest.mark.skipif(os.geteuid() != 0, reason="only root is protected")
@pytest.mark.parametrize("exposure", ["writable folder", "another user's file"])
@pytest.mark.parametrize(
    "command", [["run", "--kernels", "--counters", "--", *workload("launch")], ["doctor", "--counters"]]
)
@needs_witness
def test_root_loads_no_libcupti_that_another_user_could_replace(machine, exposure, command):
    mark = machine.folder / "loaded"
    source = f'#include <fcntl.h>\n__attribute__((constructor)) void mark() {{ creat("{mark}", 0600); }}'
    library = build(machine.folder / "lib" / "libcupti.so.13", source)
    machine.env["GPUSCOPE_CUPTI"] = str(library)
    library.parent.chmod(0o777) if exposure == "writable folder" else os.chown(library, 12345, 12345)
    machine.gpuscope(*command)
    assert not mark.exists()
    library.parent.chmod(0o755)
    os.chown(library, 0, 0)
    machine.gpuscope(*command)
    assert mark.exists()
