"""Faults in mid-run. In each, the program finishes unharmed, the recording opens, and gaps show as gaps."""

import json
import os
import resource
import shlex
import signal
import struct
import subprocess
from pathlib import Path

import pytest
from machine import BUILD, GPUSCOPE, PATIENCE_S, needs_witness, recorded_watts, wait_for, workload
from pytest import approx
from sites import site

FP32_W = recorded_watts("fp32")
NAMESPACES = ["unshare", "--user", "--map-root-user", "--mount"]
needs_namespaces = pytest.mark.skipif(
    subprocess.run([*NAMESPACES, "true"], capture_output=True).returncode != 0,
    reason="no user namespaces here",
)


def survive(
    machine, fault=lambda process: None, *options, to="run.db", after="fp32:0.7", prefix=(), status=0
):
    """Runs a program, calls `fault` while it works, and checks that it went on. Gives gpuscope's stderr."""
    program = workload("fp32:0.7", "say:working", "await:go", after, "say:done")
    process = machine.spawn([*prefix, *GPUSCOPE, "run", "-o", to, *options, "--", *program])
    assert process.stdout.readline() == "working\n"
    fault(process)
    (machine.folder / "go").touch()
    stdout, stderr = process.communicate(timeout=PATIENCE_S)
    assert (stdout, process.returncode) == ("done\n", status), stderr
    return stderr


def reported(machine):
    """The recording's summary and its one GPU, after every view of it has been made."""
    machine.gpuscope("report", "run.db", "--html", "run.html", "--perfetto", "run.trace", "--csv", "run.csv")
    summary = machine.report("run.db")
    [device] = summary["devices"]
    return summary, device


def assert_a_gap_and_not_zeros(summary, device):
    assert summary["verdict"]["gpu_used"] == "yes"
    assert summary["data_loss"]["power_gap_ms"] > 0
    assert device["bounds"]["energy_j.total"] == "lower"
    assert 0.4 * FP32_W < device["power_w"]["mean"] < 1.05 * FP32_W


@pytest.mark.parametrize("code", [15, 16, 999], ids=["lost", "needs reset", "unknown error"])
def test_the_gpu_in_use_is_lost(machine, code):
    survive(machine, lambda _: machine.set(lost=0, lost_status=code), after="fp32:1.5")
    assert_a_gap_and_not_zeros(*reported(machine))


def test_a_call_into_the_driver_never_returns(machine):
    survive(machine, lambda _: machine.set(hung=0), after="fp32:2.5")
    summary, device = reported(machine)
    assert summary["data_loss"]["source_hangs"] == 1
    assert_a_gap_and_not_zeros(summary, device)


def test_the_gpu_is_reset_and_comes_back(machine):
    def reset(_):
        calls = machine.folder / "calls"
        machine.set(lost=0, call_log=calls)
        wait_for(calls.exists)
        machine.set(lost="", counter_resets=1, call_log="")

    survive(machine, reset, after="fp32:2")
    summary, device = reported(machine)
    assert summary["data_loss"]["gpu_lost"] == 1
    assert device["energy_j"]["total"] > 1.8 * FP32_W
    assert device["power_w"]["mean"] < 1.05 * FP32_W


def test_attach_never_calls_a_process_idle_on_a_gpu_that_was_lost(machine):
    server = machine.spawn(workload("alloc", "say:ready", "sleep:1000"))
    server.stdout.readline()
    watcher = machine.start("attach", server.pid, "--duration", 2, "-o", "run.db")
    wait_for((machine.folder / "run.db").exists)
    machine.set(lost=0)
    watcher.communicate(timeout=PATIENCE_S)
    summary = machine.report("run.db")
    assert summary["verdict"]["gpu_used"] == ("unknown" if summary["data_loss"].get("gpu_lost") else "no")


@needs_witness
def test_a_library_that_does_not_match_the_driver(machine):
    machine.set(init_status=18)
    assert "different versions" in " ".join(survive(machine).split())
    summary = machine.report("run.db")
    assert summary["devices"] == []
    assert summary["verdict"]["gpu_used"] == "yes"


@needs_witness
def test_mig_has_power_but_no_activity(machine):
    machine.set(mig=1, without="utilization,process_use")
    survive(machine)
    summary, device = reported(machine)
    assert summary["verdict"]["gpu_used"] == "yes"
    assert summary["verdict"]["busy_share"] is None
    assert set(device["activity"].values()) == {None}
    assert "MIG" in device["unavailable"]["activity.sm"]
    assert device["energy_j"]["total"] > FP32_W


def test_an_mps_client_is_found_in_its_own_list(machine):
    machine.set(listed_as="mps")
    survive(machine, lambda _: None, "--no-inject")
    summary, device = reported(machine)
    assert summary["verdict"]["gpu_used"] == "yes"
    assert device["activity_while_busy"]["fp32"] > 0.9


@needs_witness
def test_wsl2_has_no_nodes_and_no_process_memory(machine):
    machine.set(without="process_memory,process_use,gpm")
    options = site(machine, {"dev/dxg": ""}, None)
    survive(machine, lambda _: None, *options)
    summary, device = reported(machine)
    assert summary["verdict"]["gpu_used"] == "yes"
    assert device["memory_bytes"]["own_peak"] is None
    assert machine.run(*options, "--", "true")["verdict"]["cause"] == "no_gpu_code"


def test_unified_memory_is_unknown_and_not_zero(machine):
    machine.set(without="memory")
    survive(machine)
    _, device = reported(machine)
    assert (device["memory_bytes"]["total"], device["memory_bytes"]["peak"]) == (None, None)
    assert device["unavailable"]["memory_bytes"]
    assert device["activity_while_busy"]["fp32"] > 0.9


def test_a_sensor_that_covers_the_cpu_says_so(machine):
    machine.set(module=1)
    survive(machine)
    assert "module_scope" in [finding["id"] for finding in reported(machine)[0]["findings"]]


def test_an_energy_counter_that_disagrees_with_the_power(machine):
    machine.set(counter_percent=57)
    survive(machine, after="fp32:3")
    summary, device = reported(machine)
    assert "sensors_disagree" in [finding["id"] for finding in summary["findings"]]
    assert device["power_w"]["mean"] > 0.7 * FP32_W


@needs_namespaces
@needs_witness
def test_host_pids_in_a_container(machine):
    machine.set(pid_offset=500000)
    machine.tenant(1, "open", since_s=10)  # The host's pid 1 is not the container's.
    survive(machine, prefix=[*NAMESPACES, "--pid", "--fork", "--mount-proc"])
    summary, device = reported(machine)
    assert summary["verdict"]["gpu_used"] == "yes"
    assert device["shared"] is True
    assert device["activity_while_busy"]["fp32"] > 0.85


def in_own_pids(machine, script):
    """Runs a script in a PID namespace, where `reuse PID` gives that pid to the next process."""
    prelude = f"""gpuscope() {{ exec {shlex.join(GPUSCOPE)} "$@"; }}
        reuse() {{ echo $(($1 - 1)) > /proc/sys/kernel/ns_last_pid; }}
        await() {{ until [ -s "$1" ]; do sleep 0.02; done; }}
        """
    process = machine.spawn([*NAMESPACES, "--pid", "--fork", "--mount-proc", "sh", "-ec", prelude + script])
    stdout, stderr = process.communicate(timeout=PATIENCE_S)
    assert process.returncode == 0, stderr
    return json.loads(stdout)


@needs_namespaces
def test_attach_ends_with_its_target_though_the_pid_is_reused(machine):
    summary = in_own_pids(
        machine,
        f"""sleep 1000 & target=$!
        gpuscope attach $target -o run.db --json - & watcher=$!
        await run.db; kill -STOP $watcher; kill $target; wait $target || true
        reuse $target; {shlex.join(workload("fp32:1000"))} >/dev/null & [ $! = $target ]
        await .machine/timeline; sleep 0.3; kill -CONT $watcher; wait $watcher""",
    )
    assert summary["verdict"]["gpu_used"] != "yes"


@needs_namespaces
def test_a_stranger_with_a_pid_that_was_ours_is_not_billed_to_us(machine):
    ours = f"{shlex.join(workload('open:0.5'))} & wait $!; echo $! > pid; read line < done"
    summary = in_own_pids(
        machine,
        f"""mkfifo done; gpuscope run --json - -- sh -c {shlex.quote(ours)} & watcher=$!
        await pid; sleep 0.5; read old < pid; reuse $old; {shlex.join(workload("gemm:1.5"))} & [ $! = $old ]
        wait $old; echo > done; wait $watcher""",
    )
    assert summary["verdict"]["gpu_used"] != "yes"
    assert not summary["devices"][0]["own_activity"]["tensor"]


def shifted_clocks(machine):
    """Returns a function that moves the wall clock and the time since boot, for all that starts from now."""
    shifts = machine.hardware / "clock"
    shifts.write_bytes(bytes(16))
    machine.env |= {
        "LD_PRELOAD": str(BUILD / "standins" / "clock" / "libclock.so.1"),
        "STANDIN_CLOCK": str(shifts),
    }
    machine.env["ASAN_OPTIONS"] = machine.env.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0"

    def shift(wall_s, boot_s=0):
        with shifts.open("r+b") as file:
            file.write(struct.pack("qq", wall_s, boot_s))

    return shift


@pytest.mark.parametrize("step_s", [3600, -3600])
def test_a_wall_clock_step_changes_nothing(machine, step_s):
    shift = shifted_clocks(machine)
    survive(machine, lambda _: shift(step_s), after="fp32:1.5")
    summary, device = reported(machine)
    assert summary["duration_s"] < PATIENCE_S
    assert "energy_j.total" not in device["bounds"]
    busy_s = device["own_activity"]["busy"] * summary["duration_s"]
    assert busy_s > 2
    assert device["energy_j"]["total"] == approx(device["power_w"]["mean"] * summary["duration_s"], rel=0.03)
    assert device["energy_j"]["total"] > 0.9 * FP32_W * busy_s


def test_a_suspend_is_a_gap(machine):
    shift = shifted_clocks(machine)
    survive(machine, lambda _: shift(600, 600))
    summary, device = reported(machine)
    assert summary["duration_s"] > 600
    assert summary["data_loss"]["power_gap_ms"] == approx(600_000, rel=0.01)
    assert device["energy_j"]["total"] < (summary["duration_s"] - 595) * FP32_W
    assert_a_gap_and_not_zeros(summary, device)


@needs_namespaces
def test_the_disk_fills_up(machine):
    (machine.folder / "disk").mkdir()
    mount = 'mount -t tmpfs -o size=2m none disk; "$@"; status=$?; cp disk/run.* .; exit $status'

    def fill(process):
        disk = Path(f"/proc/{process.pid}/cwd/disk")
        wait_for((disk / "run.db").exists)
        with pytest.raises(OSError, match="No space"):
            (disk / "filler").write_bytes(bytes(4 << 20))

    prefix = [*NAMESPACES, "sh", "-c", mount, "sh"]
    stderr = survive(
        machine, fill, "--json", "disk/summary.json", to="disk/run.db", after="fp32:2.5", prefix=prefix
    )
    assert "the recording stops here" in stderr and "disk is full" in stderr and "GPU used: yes" in stderr
    assert machine.report("run.db")["data_loss"]["recording_cut_short"] == 1


def test_a_file_size_limit_is_reached(machine):
    def limit(process):
        wait_for((machine.folder / "run.db").exists)
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (1, 1))

    stderr = survive(machine, limit, after="fp32:1.5")
    assert "the recording stops here" in stderr and "GPU used: yes" in stderr
    assert machine.report("run.db")["data_loss"]["recording_cut_short"] == 1


@needs_namespaces
def test_a_read_only_folder(machine):
    (machine.folder / "fixed").mkdir()
    prefix = [*NAMESPACES, "sh", "-c", 'mount -t tmpfs -o ro none fixed; exec "$@"', "sh"]
    refused = machine.spawn([*prefix, *GPUSCOPE, "run", "-o", "fixed/run.db", "--", "touch", "ran"])
    assert "Read-only" in refused.communicate()[1]
    assert refused.returncode == 125 and not (machine.folder / "ran").exists()

    machine.env |= {
        name: str(machine.folder / "fixed")
        for name in ("HOME", "TMPDIR", "XDG_STATE_HOME", "XDG_RUNTIME_DIR")
    }
    survive(machine, prefix=prefix)
    assert reported(machine)[0]["verdict"]["stage"] in ("kernels", "busy")


def test_the_recording_is_moved_away(machine):
    def move(_):
        wait_for((machine.folder / "run.db").exists)
        (machine.folder / "run.db").rename(machine.folder / "moved.db")

    assert "GPU used: yes" in survive(machine, move)
    assert machine.report("moved.db")["verdict"]["gpu_used"] == "yes"


@pytest.mark.parametrize("option", ["--json", "-o"])
def test_the_reader_of_an_output_leaves(machine, option):
    process = machine.start(
        "run", option, "-", "--", "sh", "-c", "read line; touch finished; exit 3", stdin=subprocess.PIPE
    )
    process.stdout.close()
    process.stdin.close()
    assert process.wait(PATIENCE_S) == 3
    assert (machine.folder / "finished").exists()


@pytest.mark.parametrize("options", [[], ["--kernels"]])
def test_gpuscope_is_killed(machine, options):
    def kill(process):
        wait_for((machine.folder / "run.db").exists)
        process.kill()

    survive(machine, kill, *options, status=-signal.SIGKILL)
    assert machine.report("run.db")["data_loss"]["recording_cut_short"] == 1


def test_cuda_starts_only_after_gpuscope_was_killed(machine):
    process = machine.start("run", "--", *workload("say:waiting", "await:go", "alloc", "launch", "say:done"))
    assert process.stdout.readline() == "waiting\n"
    process.kill()
    process.wait()
    (machine.folder / "go").touch()
    assert process.communicate(timeout=PATIENCE_S) == ("done\n", "")


@needs_witness
def test_gpuscope_is_stopped_while_the_program_runs_to_its_end(machine):
    process = machine.start(
        "run", "-o", "run.db", "--", *workload("say:waiting", "await:go", "launch", "say:done")
    )
    assert process.stdout.readline() == "waiting\n"
    process.send_signal(signal.SIGSTOP)
    (machine.folder / "go").touch()
    assert process.stdout.readline() == "done\n"
    process.send_signal(signal.SIGCONT)
    assert process.wait(PATIENCE_S) == 0
    assert machine.report("run.db")["verdict"]["gpu_used"] == "yes"


def test_gpuscopes_helpers_are_killed(machine):
    def kill_helpers(process):
        lists = Path(f"/proc/{process.pid}/task").glob("*/children")
        children = [int(pid) for children in lists for pid in children.read_text().split()]
        helpers = [pid for pid in children if "python" not in Path(f"/proc/{pid}/comm").read_text()]
        assert helpers
        for pid in helpers:
            os.kill(pid, signal.SIGKILL)

    survive(machine, kill_helpers, "--counters")
    summary, device = reported(machine)
    assert summary["verdict"]["gpu_used"] == "yes"
    assert device["activity_while_busy"]["fp32"] > 0.85
