"""What gpuscope itself costs: start-up, as the median of interleaved runs, and watching a busy GPU.

The floor is `bench/nvml_floor.cpp`, which only opens NVML and reads the power. No monitor that uses NVML
can be smaller or quicker.
"""

from __future__ import annotations

import statistics
import subprocess
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

from harness import BENCH, Bench, cpu_seconds, nsight_systems, output, resident_mb, running, wall_seconds

WATCH_S = 11  # Long enough to hold one reading of the energy counter.


def interleaved(commands: Sequence[Sequence[object]], repeats: int) -> list[float]:
    """Each command's median wall time."""
    rounds = [[wall_seconds(command) for command in commands] for _ in range(repeats)]
    return [statistics.median(times) for times in zip(*rounds)]


def snapshot(bench: Bench, floor: str, state: str) -> None:
    commands = [[bench.gpuscope, "status", "--quick"], ["nvidia-smi"], [floor, "once"]]
    ours, theirs, least = (1e3 * seconds for seconds in interleaved(commands, 11))
    beside = f"nvidia-smi: {theirs:.0f} ms ({theirs / ours:.1f}x); the floor: {least:.0f} ms"
    bench.check(
        f"`status --quick` on {state}", f"{ours:.0f} ms", "half the peer's", ours <= theirs / 2, beside
    )


def start_up(bench: Bench) -> None:
    for name, command in [
        ("a CUDA program", [bench.load, "repeat:empty:1"]),
        ("a CPU program", ["sleep", "0.1"]),
    ]:
        with tempfile.TemporaryDirectory() as folder:
            tools: list[list[str]] = [
                [],
                [bench.gpuscope, "run", "--"],
                nsight_systems(Path(folder) / "report"),
            ]
            alone, ours, theirs = interleaved([[*tool, *command] for tool in tools], 3)
        added, peer = ours - alone, theirs - alone
        beside = f"Nsight Systems: {peer:.2f} s ({peer / added:.1f}x)"
        bench.check(
            f"wall time that `run` adds to {name}", f"{added:.2f} s", "<= 0.35 s", added <= 0.35, beside
        )


def watching(bench: Bench, floor: str) -> None:
    commands = {
        "gpuscope": [bench.gpuscope, "watch"],
        "nvidia-smi dmon": ["nvidia-smi", "dmon"],
        "floor": [floor],
    }
    with running([bench.load, "say:ready", "loop:fp32:60"]):
        bench.attempt(snapshot, floor, "a busy GPU")
        monitors = {
            name: subprocess.Popen(words, stdout=subprocess.DEVNULL) for name, words in commands.items()
        }
        time.sleep(2)
        before = {name: cpu_seconds(monitor.pid) for name, monitor in monitors.items()}
        time.sleep(WATCH_S)
        cpu = {
            name: (cpu_seconds(monitor.pid) - before[name]) / WATCH_S for name, monitor in monitors.items()
        }
        memory = {name: resident_mb(monitor.pid) for name, monitor in monitors.items()}
        for monitor in monitors.values():
            monitor.terminate()
            monitor.wait()
    ours, peer = "gpuscope", "nvidia-smi dmon"
    bench.check(
        "`watch` at 1 Hz: share of a core",
        f"{cpu[ours]:.2%}",
        "<= 0.3%",
        cpu[ours] <= 0.003,
        f"{peer}: {cpu[peer]:.2%} ({cpu[peer] / cpu[ours]:.1f}x)",
    )
    bench.check(
        "`watch` at 1 Hz: resident",
        f"{memory[ours]:.1f} MB",
        "<= 28 MB",
        memory[ours] <= 28,
        f"{peer}: {memory[peer]:.1f} MB; the floor: {memory['floor']:.1f} MB",
    )


def main(bench: Bench) -> None:
    floor = str(bench.out / "nvml_floor")
    output(["g++", "-O2", "-Wl,--as-needed", BENCH / "nvml_floor.cpp", "-o", floor, "-ldl"])
    snapshot(bench, floor, "a free GPU")
    watching(bench, floor)
    start_up(bench)
