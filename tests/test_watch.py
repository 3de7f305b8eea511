"""`watch` and `status`."""

import csv
import json
import signal

import pytest
from machine import PATIENCE_S, recorded_watts, wait_for, workload
from pytest import approx


def status(machine, *options):
    return json.loads(machine.gpuscope("status", "--json", "-", *options).stdout)


def test_rows_give_tensor_and_cuda_cores_side_by_side(machine):
    machine.set(gpus=2)
    machine.tenant(4_000_001, "gemm", gpu=0, since_s=5)
    machine.tenant(4_000_002, "fp32", gpu=1, since_s=5)
    output = machine.gpuscope("watch", "--interval", "200ms", "--count", 5, "--format", "csv").stdout
    rows = list(csv.DictReader(output.splitlines()))
    assert [(row["start_s"], row["device"]) for row in rows] == [
        (f"{0.2 * step:.3f}", gpu) for step in range(5) for gpu in "01"
    ]
    assert float(rows[6]["tensor"]) == approx(0.935, abs=0.01)
    assert float(rows[7]["cuda_cores"]) == approx(0.952, abs=0.01)
    assert float(rows[7]["power_w"]) == approx(recorded_watts("fp32"), rel=0.02)


def test_a_lost_gpu_has_its_reason_and_the_rest_their_figures(machine):
    machine.set(gpus=8, lost=3)
    output = machine.gpuscope("watch", "-i", "0.3", "-n", 1, "--format", "jsonl").stdout
    rows = [json.loads(line) for line in output.splitlines()]
    assert [row["power_w"]["mean"] is None for row in rows] == [gpu == 3 for gpu in range(8)]
    assert "fallen off the bus" in rows[3]["unavailable"]["power_w"]


def test_a_hung_gpu_does_not_stop_the_others(machine):
    machine.set(gpus=2)
    process = machine.start("watch", "-i", "200ms", "--format", "jsonl")
    process.stdout.readline()
    machine.set(hung=0)

    def next_row(condition):
        return wait_for(lambda: condition(json.loads(process.stdout.readline())))

    next_row(lambda row: "stopped answering" in row["unavailable"].get("power_w", ""))
    next_row(lambda row: row["index"] == 1 and row["power_w"]["mean"])
    process.send_signal(signal.SIGINT)
    process.communicate(timeout=PATIENCE_S)
    assert process.returncode == 0


def test_ends_quietly_when_its_reader_leaves(machine):
    process = machine.start("watch", "-i", "200ms", "-o", "watch.db")
    assert process.stdout.readline().split()[:6] == ["time", "gpu", "busy", "SMs", "tensor", "CUDA"]
    process.stdout.close()
    assert (process.wait(PATIENCE_S), process.stderr.read()) == (0, "")
    assert machine.report("watch.db")["devices"][0]["power_w"]["mean"] > 70


def test_reads_the_dear_energy_counter_only_at_the_ends(machine):
    machine.set(call_log=machine.folder / "calls")
    machine.gpuscope("watch", "-i", "200ms", "-n", 5)
    assert (machine.folder / "calls").read_text().split().count("energy") == 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--interval", "50ms"], "at least 0.2 s"),
        (["--interval", "soon"], "takes a time"),
        (["--format", "xml"], "xml"),
    ],
)
def test_wrong_usage(machine, arguments, message):
    assert message in machine.gpuscope("watch", *arguments, status=2).stderr


@pytest.mark.parametrize("command", ["watch", "status"])
def test_no_driver_is_a_failure_with_its_reason(machine, command):
    machine.use_driver(None)
    assert "no NVIDIA driver was found" in machine.gpuscope(command, status=1).stderr


def test_status_names_processes(machine):
    program = machine.spawn(workload("gemm:0.5", "say:busy", "sleep:100"))
    program.stdout.readline()
    snapshot = status(machine)
    assert snapshot["devices"][0]["activity"]["tensor"] > 0.9
    assert [(p["pid"], p["memory_bytes"]) for p in snapshot["processes"]] == [(program.pid, 518 << 20)]
    assert "python" in machine.gpuscope().stdout


def test_quick_status_says_what_it_leaves_out(machine):
    machine.tenant(4_000_001, "fp32", since_s=5)
    snapshot = status(machine, "--quick")
    [device] = snapshot["devices"]
    assert device["activity"]["busy"] == 1
    assert device["power_w"]["mean"] == approx(recorded_watts("fp32"), rel=0.02)
    assert "--quick" in device["unavailable"]["activity.tensor"]
    assert len(snapshot["processes"]) == 1


@pytest.mark.parametrize(
    ("driver", "settings"),
    [("driver", {}), ("driver", {"record_size": 32}), ("old-driver", {}), ("driver", {"listed_as": "mps"})],
)
def test_every_layout_of_the_process_list(machine, driver, settings):
    machine.use_driver(driver)
    machine.set(**settings)
    pids = list(range(4_000_001, 4_000_101))
    for pid in pids:
        machine.tenant(pid, "open", since_s=5)
    assert [process["pid"] for process in status(machine, "--quick")["processes"]] == pids


def test_unavailable_memory_is_null(machine):
    machine.set(without="memory,process_memory")
    machine.tenant(4_000_001, "open", since_s=5)
    snapshot = status(machine, "--quick")
    assert snapshot["processes"][0]["memory_bytes"] is None
    assert snapshot["devices"][0]["memory_bytes"]["peak"] is None


def test_names_stay_text(machine):
    machine.set(name="=cmd|\x1b[31m,x")
    assert "\x1b" not in machine.gpuscope("status", "--quick").stdout
    [row] = csv.DictReader(
        machine.gpuscope("watch", "-i", "0.2", "-n", 1, "--format", "csv").stdout.splitlines()
    )
    assert row["name"] == "'=cmd|?[31m,x"
