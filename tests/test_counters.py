import json
import os
import signal
import sqlite3
import subprocess
from pathlib import Path

import pytest
from counters import HELPER, PROFILER_W, add_counters
from machine import PATIENCE_S, wait_for, workload

GHOST = 4_000_000  # A pid for a tenant that is no process.


def watch(machine, *options, seconds=1):
    """Watches with counters and no GPM, and gives the report of that."""
    arguments = ["--counters", "--no-gpm", "--duration", seconds, "-o", "w.gpuscope", *options]
    machine.gpuscope("watch", *arguments)
    return machine.report("w.gpuscope")


def helper_of(process):
    def find():
        for children in Path(f"/proc/{process.pid}/task").glob("*/children"):
            for pid in children.read_text().split():
                if b"gpuscope-counters" in Path(f"/proc/{pid}/cmdline").read_bytes():
                    return int(pid)
        return None

    return wait_for(find, "the counter helper")


def is_gone(pid):
    try:
        return ") Z " in Path(f"/proc/{pid}/stat").read_text()
    except OSError:
        return True


def busy_machine(machine, load="gemm", **settings):
    """A GPU that is in use is never calibrated, which keeps these tests short."""
    add_counters(machine, **settings)
    machine.tenant(GHOST, load, since_s=5)


def test_every_chip_from_turing_on_has_a_tensor_and_a_cuda_core_counter(machine):
    add_counters(machine)
    listing = subprocess.run([HELPER, "--chips"], env=machine.env, capture_output=True, text=True, check=True)
    sets = {}
    for line in listing.stdout.splitlines():
        chip, *terms = line.split()
        sets.setdefault(chip, []).append({term.split("=")[0] for term in terms})
    assert {"TU102", "TU117", "GA100", "GA102", "GA10B", "AD102", "GH100", "GB100", "GB202"} <= set(sets)
    for chip, turns in sets.items():
        assert {"tensor", "fp32", "sm"} <= set.union(*turns), chip
        assert all("busy" in turn for turn in turns), chip
    assert [chip for chip, turns in sets.items() if len(turns) > 1] == ["GB10B"]


def test_counters_give_the_split_and_their_power_is_not_billed_as_work(machine):
    add_counters(machine, without="gpm")
    first = machine.run("--counters", "--", *workload("fp32:1.5"))
    device = first["devices"][0]
    assert device["sources"]["activity.tensor"] == "counters"
    assert device["activity_while_busy"]["fp32"] == pytest.approx(0.95, abs=0.02)
    assert device["activity"]["tensor"] == 0
    assert 1.4 * PROFILER_W < device["energy_j"]["profiler"] < 1.05 * PROFILER_W * first["duration_s"]
    assert "power levels" in first["text"]
    assert first["data_loss"] == {}
    assert "power levels" not in machine.run("--counters", "--", "true")["text"]


def test_samples_are_contiguous_and_on_our_clock(machine):
    busy_machine(machine)
    device = watch(machine, "--counter-period", "1ms")["devices"][0]
    assert device["activity"]["tensor"] == pytest.approx(0.935, abs=0.01)
    assert device["activity"]["dram"] == pytest.approx(0.253, abs=0.01)
    with sqlite3.connect(machine.folder / "w.gpuscope") as recording:
        rows = recording.execute(
            "select start_ns, end_ns, fp64 from activity where source = 'counters'"
        ).fetchall()
        (start,) = recording.execute("select time_ns from events where kind = 'start'").fetchone()
    assert rows[0][0] < start
    assert {end - begin for begin, end, _ in rows} == {1_000_000}
    assert {fp64 for *_, fp64 in rows} - {None} == {0}


@pytest.mark.parametrize("chip", ["TU104", "GA100", "AD102"])
def test_other_chips(machine, chip):
    busy_machine(machine, "fp32", chip=chip)
    device = watch(machine, seconds=0.4)["devices"][0]
    assert device["activity"]["cuda_cores"] == pytest.approx(0.95, abs=0.01)
    assert device["bounds"].get("activity.tensor") == ("upper" if chip == "TU104" else None)
    assert device["bounds"].get("activity.cuda_cores") == (None if chip == "GA100" else "lower")


@pytest.mark.parametrize("settings", [{"chip": "GB10B"}, {"chip": "AD102", "counter_fault": "undecodable"}])
def test_sets_take_turns_where_they_do_not_fit_together(machine, settings):
    busy_machine(machine, **settings)
    report = watch(machine, seconds=1.6)
    device = report["devices"][0]
    assert device["activity"]["tensor"] == pytest.approx(0.935, abs=0.02)
    assert device["activity"]["fp32"] < 0.01
    assert "take turns" in machine.gpuscope("report", "w.gpuscope").stdout


def test_an_overflow_is_a_counted_gap_and_sampling_goes_on(machine):
    busy_machine(machine, counter_fault="overflow")
    report = watch(machine, seconds=2)
    assert report["data_loss"]["counter_gap_ms"] > 0
    with sqlite3.connect(machine.folder / "w.gpuscope") as recording:
        query = "select max(end_ns) - min(start_ns) from activity where source = 'counters'"
        assert recording.execute(query).fetchone()[0] > 1.5e9


def test_each_gpu_is_found_by_uuid_and_hidden_ones_are_left_alone(machine):
    add_counters(machine, gpus=3)
    machine.tenant(GHOST, "gemm", gpu=2, since_s=5)
    tensor = [device["activity"]["tensor"] for device in watch(machine, seconds=0.4)["devices"]]
    assert tensor == [0, 0, pytest.approx(0.935, abs=0.02)]
    machine.env["CUDA_VISIBLE_DEVICES"] = "2"
    devices = watch(machine, seconds=0.4)["devices"]
    assert [device["activity"]["tensor"] for device in devices] == [
        None,
        None,
        pytest.approx(0.935, abs=0.02),
    ]
    assert "CUDA_VISIBLE_DEVICES" in devices[0]["unavailable"]["activity.tensor"]


@pytest.mark.parametrize(
    ("fault", "advice"),
    [
        ("privileges", "NVreg_RestrictProfilingToAdminUsers=0"),
        ("busy", "another tool holds"),
        ("no library", "GPUSCOPE_CUPTI"),
    ],
)
def test_without_counters_one_line_gives_the_fix_and_the_rest_works(machine, fault, advice):
    add_counters(machine, counter_fault=fault)
    if fault == "no library":
        machine.env["GPUSCOPE_CUPTI"] = "/nonexistent"
    summary = machine.run("--counters", "--", *workload("gemm:0.6"))
    assert " ".join(summary["text"].split()).count(advice) == 1
    assert summary["verdict"]["gpu_used"] == "yes"
    assert summary["devices"][0]["sources"]["activity.tensor"] == "gpm"


def test_the_helper_is_not_taken_for_the_command(machine):
    busy_machine(machine, "open")
    verdict = machine.run("--counters", "--no-inject", "--", "sleep", "0.5")["verdict"]
    assert verdict["gpu_used"] == "no"
    assert verdict["stage"] in ("none", "driver")


def test_the_helper_ignores_ctrl_c_and_dies_with_gpuscope(machine):
    busy_machine(machine)
    command = "trap 'touch caught' INT; touch ready; while :; do sleep 0.05; done"
    process = machine.start("run", "--counters", "--", "sh", "-c", command)
    wait_for((machine.folder / "ready").exists)
    helper = helper_of(process)
    os.killpg(process.pid, signal.SIGINT)
    wait_for((machine.folder / "caught").exists)
    assert not is_gone(helper)
    process.kill()
    wait_for(lambda: is_gone(helper), "the helper's exit")


def test_a_killed_helper_is_reported_and_the_command_goes_on(machine):
    busy_machine(machine, "open")
    steps = workload("say:ready", "await:go", "gemm:0.6")
    process = machine.start("run", "--counters", "--json", "s.json", "--", *steps)
    process.stdout.readline()
    os.kill(helper_of(process), signal.SIGKILL)
    (machine.folder / "go").touch()
    assert process.wait(PATIENCE_S) == 0
    summary = json.loads((machine.folder / "s.json").read_text())
    assert summary["data_loss"]["counter_helper_lost"] == 1
    assert summary["devices"][0]["activity"]["tensor"] > 0
