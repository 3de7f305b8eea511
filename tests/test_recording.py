"""The recording, and `report` on it."""

import csv
import sqlite3
import stat
import time

import pytest
from machine import workload
from pytest import approx


@pytest.fixture
def recorded(machine):
    summary = machine.run("-o", "run.db", "--", *workload("open:0.6", "fp32:1"))
    return summary, machine.folder / "run.db"


def test_a_report_equals_the_runs_own_summary(machine, recorded):
    summary, path = recorded
    assert machine.gpuscope("report", path).stdout == summary.pop("text")
    assert machine.report(path) == summary
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert sorted(file.name for file in machine.folder.glob("[!.]*")) == ["run.db", "summary.json"]


def test_windows_and_rows_add_up_to_the_whole(machine, recorded):
    summary, path = recorded
    total = summary["devices"][0]["energy_j"]["total"]
    rows = csv.DictReader(
        machine.gpuscope("report", path, "--csv", "-", "--interval", "0.2").stdout.splitlines()
    )
    assert sum(float(row["total_j"]) for row in rows if row["device"] == "0") == approx(total, rel=1e-3)
    halves = [machine.report(path, *window) for window in (["--to", "1.2"], ["--from", "1.2"])]
    devices = [(half["devices"] + half["unused_devices"])[0] for half in halves]
    assert sum(device["energy_j"]["total"] for device in devices) == approx(total, rel=0.02)


def test_is_readable_after_kill_9(machine):
    process = machine.start(
        "run", "-o", "run.db", "--", *workload("say:go", "fp32:3", "say:late", "sleep:100")
    )
    process.stdout.readline()
    started = time.monotonic()
    process.stdout.readline()
    process.kill()
    lived_s = time.monotonic() - started
    process.wait()
    summary = machine.report("run.db")
    assert summary["data_loss"]["recording_cut_short"] == 1
    assert summary["duration_s"] > lived_s / 2
    assert summary["devices"][0]["activity_while_busy"]["fp32"] > 0.9


def test_an_existing_recording_is_never_destroyed(machine, recorded):
    _, path = recorded
    before = path.read_bytes()
    machine.gpuscope("run", "-o", path, "--", "no-such-program", status=127)
    machine.gpuscope("report", path, "--json", path, status=2)
    assert path.read_bytes() == before
    machine.gpuscope("run", "-o", path, "--", "false", status=1)
    assert path.with_suffix(".db.old").read_bytes() == before


def test_files_that_are_not_recordings(machine):
    (machine.folder / "log.txt").write_text("RAM 1024/4096MB\n" * 100)
    (machine.folder / "empty").touch()
    sqlite3.connect(machine.folder / "other.db").execute("CREATE TABLE t(x)")
    for name in ["log.txt", "empty", "other.db", "."]:
        assert "not a gpuscope recording" in machine.gpuscope("report", name, status=1).stderr
    assert "No such file" in machine.gpuscope("report", "missing.db", status=1).stderr


def test_a_newer_format_asks_for_an_upgrade(machine, recorded):
    sqlite3.connect(recorded[1]).execute("PRAGMA user_version = 99")
    assert "upgrade gpuscope" in machine.gpuscope("report", recorded[1], status=1).stderr


def test_a_file_cut_anywhere_is_refused_or_labelled(machine, recorded):
    whole = recorded[1].read_bytes()
    for size in range(100, len(whole) - 4096, len(whole) // 13):
        (machine.folder / "cut.db").write_bytes(whole[:size])
        result = machine.gpuscope("report", "cut.db", status=None)
        assert result.returncode in (0, 1)
        assert "damaged" in result.stdout + result.stderr
