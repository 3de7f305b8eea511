import json
import os
import shutil
import socket

import pytest
from machine import GPUSCOPE, PATIENCE_S, Machine, recorded_watts, wait_for, workload
from pytest import approx


def mpirun(machine, *ranks):
    """Records each rank's workload as job-HOST-RANK.db, and returns the files."""
    command = ["mpirun", "--oversubscribe", "--bind-to", "none", "--mca", "oob_tcp_if_include", "lo"]
    command += ["--allow-run-as-root"] * (os.geteuid() == 0)
    for steps in ranks:
        command += ["-n", "1", *GPUSCOPE, "run", "-o", "job-%h-%r.db", "--", *workload(*steps), ":"]
    launcher = machine.spawn(command[:-1])
    _, errors = launcher.communicate(timeout=PATIENCE_S)
    assert launcher.returncode == 0, errors
    return [f"job-{socket.gethostname()}-{rank}.db" for rank in range(len(ranks))]


def true_added_j(machine, gpu):
    """From the stand-in's own timeline, in which processes that work together take turns."""
    lines = sorted(line.split() for line in (machine.hardware / "timeline").read_text().splitlines())
    changes = [(int(time) / 1e9, pid, load) for time, device, pid, _, load in lines if int(device) == gpu]
    joules, loads = 0, {}
    for (time, pid, load), (until, _, _) in zip(changes, changes[1:]):
        loads[pid] = load
        running = [x for x in loads.values() if x not in ("open", "gone")] or [
            min(loads.values(), key="open".__ne__)
        ]
        if running != ["gone"]:
            joules += (sum(map(recorded_watts, running)) / len(running) - recorded_watts("vacant")) * (
                until - time
            )
    return joules


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    """Two ranks overlap on GPU 0, and a third, alone on GPU 1, is slow."""
    machine = Machine(tmp_path_factory.mktemp("job"))
    machine.set(gpus=2)
    first, second = ["sleep:1", "open:1", "fp32:2"], ["sleep:1", "open:2", "gemm:2"]
    yield machine, mpirun(machine, first, second, ["--gpu", 1, "sleep:1", "open:1", "fp32:6"])
    machine.close()


def test_a_shared_board_counts_once_and_is_all_the_jobs(job):
    machine, files = job
    merged = machine.report(*files)
    shared, alone = merged["devices"]
    assert (shared["ranks"], alone["ranks"]) == ([0, 1], [2])
    assert [rank["summary"]["devices"][0]["shared"] for rank in merged["ranks"]] == [True, True, False]
    assert shared["shared"] is False
    assert shared["energy_j"]["others"] == approx(0, abs=1)
    for gpu, board in enumerate(merged["devices"]):
        assert board["added_j"] == approx(true_added_j(machine, gpu), rel=0.05)
    ends = [
        (rank["start_s"], rank["start_s"] + rank["summary"]["duration_s"]) for rank in merged["ranks"][:2]
    ]
    assert shared["duration_s"] == approx(max(end for _, end in ends) - min(ends)[0], abs=0.01)
    idle_j = recorded_watts("vacant") * shared["duration_s"]
    assert shared["energy_j"]["total"] == approx(true_added_j(machine, 0) + idle_j, rel=0.03)
    assert merged["total"]["added_j"] == approx(shared["added_j"] + alone["added_j"])


def test_the_straggler_is_named(job):
    machine, files = job
    assert machine.report(*files)["straggler"]["file"] == files[2]
    text = machine.gpuscope("report", *files).stdout
    assert "GPU used by 3 of 3 ranks" in text
    assert f"Straggler: {files[2]}" in " ".join(text.split())


def test_order_and_copies_change_nothing_and_windows_add_up(job):
    machine, files = job
    shutil.copy(machine.folder / files[0], machine.folder / "zcopy.db")
    whole = machine.report(*files)
    assert machine.report("zcopy.db", *reversed(files)) == whole
    halves = [
        machine.report(*files, option, 3.3)["total"]["energy_j"]["total"] for option in ("--to", "--from")
    ]
    assert sum(halves) == approx(whole["total"]["energy_j"]["total"], rel=0.005)


def test_a_file_that_is_no_recording_is_named(job):
    machine, files = job
    (machine.folder / "notes.db").write_text("not a recording")
    assert "notes.db" in machine.gpuscope("report", *files, "notes.db", status=1).stderr


def test_ranks_that_end_together_on_hosts_that_each_have_a_gpu_0(machine, tmp_path_factory):
    """A rank that waits in a collective keeps its GPU 100% busy with one block."""
    hosts = [Machine(tmp_path_factory.mktemp("host")) for _ in range(3)]
    steps = [["gemm:0.5", "one_block:0"], ["gemm:3", "one_block:0"], ["gemm:0.5", "one_block:0"]]
    ranks, barrier = [], machine.folder / "barrier"
    for rank, host in enumerate(hosts):
        host.set(host=rank)
        command = [
            *GPUSCOPE,
            "run",
            "-o",
            "%r-100%%.db",
            "--",
            *workload(*steps[rank], "say:done", f"await:{barrier}"),
        ]
        ranks.append(machine.spawn(command, env=host.env | {"SLURM_PROCID": str(rank), "RANK": "9"}))
    assert all(rank.stdout.readline() for rank in ranks)
    barrier.touch()
    wait_for(lambda: all(rank.poll() == 0 for rank in ranks))
    merged = json.loads(machine.gpuscope("report", *(f"{r}-100%.db" for r in range(3)), "--json", "-").stdout)
    assert len(merged["devices"]) == 3
    assert merged["straggler"]["rank"] == 1
    assert "worked for" in merged["straggler"]["reason"]
