"""The library that `run` loads into the program, on stand-ins for the driver and CUPTI."""

import os
import sqlite3
import subprocess

import pytest
from machine import BUILD, WITNESS, needs_witness, workload

PROGRAM = BUILD / "tests" / "traced_program"

pytestmark = needs_witness


def clues(machine, *arguments):
    machine.gpuscope("run", "-o", "run.db", *arguments)
    rows = sqlite3.connect(machine.folder / "run.db").execute(
        "SELECT clue, device, text, value FROM evidence"
    )
    return {clue: rest for clue, *rest in rows}


def trace(machine, *steps):
    return machine.run("--kernels", "--", PROGRAM, *steps)


def test_sees_every_rung_on_the_right_gpu(machine):
    machine.set(gpus=4)
    machine.env["CUDA_VISIBLE_DEVICES"] = "2"
    seen = clues(machine, "--", *workload("init", "sleep:0.5", "alloc", "launch"))
    assert seen["visible_devices"][1] == "2"
    assert seen["initialised"][2] == 1
    assert seen["context"] == [2, "", 132]
    assert (seen["memory"][0], seen["kernel"][0]) == (2, 2)
    assert "exited" in seen


@pytest.mark.parametrize(("call", "code"), [("cuInit", 803), ("cuLaunchKernel", 209)])
def test_reports_a_failed_call(machine, call, code):
    machine.set(**{call: code})
    seen = clues(machine, "--", *workload("launch"))
    assert seen["call_failed"][1:] == [call, code]
    assert "kernel" not in seen


def test_without_cupti_still_sees_the_context(machine):
    machine.env["GPUSCOPE_CUPTI"] = "/nonexistent"
    seen = clues(machine, "--", *workload("fp32:1"))
    assert "libcupti" in seen["not_watching"][1]
    assert seen["context"][0] == 0
    assert "libcupti" in machine.run("--kernels", "--", *workload("launch"))["unavailable"]["kernels"]


def test_leaves_another_tools_injection_alone(machine):
    machine.env["CUDA_INJECTION64_PATH"] = "/opt/tool.so"
    assert machine.gpuscope("run", "--", "printenv", "CUDA_INJECTION64_PATH").stdout == "/opt/tool.so\n"


def test_no_inject_changes_no_variable(machine):
    alone = machine.spawn(["env"]).communicate()[0]
    assert machine.gpuscope("run", "--no-inject", "--", "env").stdout == alone


@pytest.mark.parametrize("options", [[], ["--kernels"]])
@pytest.mark.parametrize(
    "steps",
    [
        "profile open",
        "open profile",
        "open profile_by_dlsym",
        "open launch:3 profile",
        "open launch:3 sleep:0.3 profile",
    ],
)
def test_the_programs_own_profiler_gets_every_kernel(machine, steps, options):
    result = machine.gpuscope(
        "run", *options, "--", PROGRAM, *steps.split(), "launch:5", "sleep:0.3", "profiled"
    )
    assert result.stdout == "subscribe 0\nprofiled 5\n"
    assert not options or "profiler of its own" in " ".join(result.stderr.split())


def test_ranges_own_what_they_launched(machine):
    steps = "open launch:1 push:step domain_push:layer launch:2 domain_pop launch:4 pop"
    steps += " start:request launch:8 end_elsewhere launch:16"
    summary = trace(machine, *steps.split())
    [kernel] = summary["kernels"]
    assert (kernel["name"], kernel["count"], kernel["mean_blocks"]) == ("saxpy", 31, 8)
    microseconds = {entry["name"]: round(entry["time_s"] * 1e6) for entry in summary["ranges"]}
    assert microseconds == pytest.approx({"step": 6, "layer": 2, "request": 8}, abs=1)
    assert summary["data_loss"] == {}


def test_ranges_stay_apart_after_a_long_call_that_follows_the_first_kernel(machine):
    machine.env["STANDIN_SYNC_S"] = "0.3"
    steps = "open push:a launch:1 sync launch:1 pop push:b launch:4 pop"
    summary = trace(machine, *steps.split())
    assert {entry["name"]: round(entry["time_s"] * 1e6) for entry in summary["ranges"]} == {"a": 2, "b": 4}


def test_the_injection_path_does_not_stop_nsight_compute(machine):
    """It refuses to run if the variable names a file."""
    machine.gpuscope(
        "run", "--", "sh", "-c", 'test -n "$CUDA_INJECTION64_PATH" -a ! -e "$CUDA_INJECTION64_PATH"'
    )


def test_pytorchs_numbered_ranges_are_one_range(machine):
    steps = [step for i in range(3) for step in (f"push:aten::mm, seq = {i}, op_id = {i}", "launch:1", "pop")]
    assert [(entry["name"], entry["count"]) for entry in trace(machine, "open", *steps)["ranges"]] == [
        ("aten::mm", 3)
    ]


def test_loses_nothing_of_many_launches_forks_and_closed_descriptors(machine):
    summary = trace(machine, "open", "launch:100000", "fork", "close_descriptors", "launch:100000")
    assert summary["kernels"][0]["count"] == 200_000
    assert summary["data_loss"] == {}


def test_an_abrupt_exit_loses_only_the_tail_and_says_so(machine):
    summary = trace(machine, "open", "launch:10", "sleep:1.5", "launch:1", "_exit")
    assert summary["kernels"][0]["count"] >= 10
    assert summary["data_loss"]["trace_tails_missing"] == 1


def test_the_channel_is_private_and_removed(machine):
    script = 'socket=${GPUSCOPE_WITNESS#*:}; stat -c "%a %n" "${socket%/*}"'
    mode, folder = machine.gpuscope("run", "--", "sh", "-c", script).stdout.split()
    assert mode == "700"
    assert not os.path.exists(folder)


def test_exports_only_its_entry_points():
    symbols = subprocess.check_output(["nm", "-D", "--defined-only", "-j", WITNESS], text=True).split()
    assert symbols == ["InitializeInjection", "InitializeInjectionNvtx2"]
