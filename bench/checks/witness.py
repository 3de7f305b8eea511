"""The injected library leaves the program's own profilers whole, and loses no kernels."""

from __future__ import annotations

import json
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import BENCH, Bench, output, resident_mb, training, wall_seconds

LAUNCHES = 10_000_000


def own_profilers(bench: Bench) -> None:
    environment = {**os.environ, "XLA_PYTHON_CLIENT_PREALLOCATE": "false"}

    def events(case: tuple[str, str]) -> str:
        when, depth = case
        command = [sys.executable, BENCH / "profiled.py", when]
        if depth == "alone":
            return output(command, env=environment).strip()
        return str(
            bench.run(f"profiled-{when}{depth}", command, *depth.split(), env=environment)["stdout"].strip()
        )

    moments = ["before-init", "after-init", "after-context", "after-kernels", "jax"]
    with ThreadPoolExecutor(16) as pool:
        counts = list(
            pool.map(events, [(when, depth) for when in moments for depth in ("alone", "", "--kernels")])
        )
    for i, when in enumerate(moments):
        alone, default, traced = counts[3 * i : 3 * i + 3]
        name = "JAX's profiler" if when == "jax" else f"torch.profiler, started {when.replace('-', ' ')}"
        bench.check(
            f"GPU events of {name}: default; `--kernels`",
            f"{default}; {traced}",
            f"{alone}, as alone",
            alone == default == traced != "0",
        )


def nsight_compute(bench: Bench) -> None:
    command = [
        "ncu",
        "--metrics",
        "sm__cycles_elapsed.max",
        "--clock-control",
        "none",
        "-k",
        "fp32",
        bench.load,
        "repeat:fp32@0.1:3",
    ]
    kernels = bench.run("under-ncu", command)["stdout"].count("sm__cycles_elapsed.max")
    bench.check("kernels that Nsight Compute profiles under `run`", str(kernels), "3", kernels == 3)


def streams_and_graphs(bench: Bench) -> None:
    summary = bench.run(
        "streams",
        [bench.load, "streams:one_block@1,half_grid@1:0.5", "graph:fp64@0.1,copy@0.1:500"],
        "--kernels",
    )
    streams_s = next(entry["time_s"] for entry in summary["kernels"] if entry["name"].startswith("half_grid"))
    overlap = summary["traces"][0]["overlap_s"] / streams_s
    bench.check(
        "two streams under `--kernels`: time that they overlap",
        f"{overlap:.0%}",
        "still overlap",
        overlap > 0.5,
    )
    in_graph = sum(
        entry["count"] for entry in summary["kernels"] if entry["name"].startswith(("fp64", "copy"))
    )
    owned_s = next(entry["time_s"] for entry in summary["ranges"] if "graph" in entry["name"])
    bench.check(
        "kernels traced inside CUDA graphs, and owned by their range",
        f"{in_graph}, {owned_s:.2f} s",
        "1000",
        in_graph == 1000 and owned_s > 0.05,
    )


def pytorch_ranges(bench: Bench) -> None:
    summary = bench.run("resnet-ranges", training("--batch", 64, "--steps", 20, "--nvtx"), "--kernels")
    owned_s = sum(entry["time_s"] for entry in summary["ranges"] if entry["full_name"] == entry["name"])
    share = owned_s / sum(entry["time_s"] for entry in summary["kernels"])
    bench.check("ResNet-50 under `emit_nvtx()`: GPU time owned by a range", f"{share:.0%}", "", None)


def many_launches(bench: Bench) -> None:
    recording = Path("/tmp/gpuscope-launches.db")
    run = subprocess.Popen(
        [
            bench.gpuscope,
            "run",
            "-q",
            "--kernels",
            "-o",
            recording,
            "--",
            bench.load,
            f"repeat:empty:{LAUNCHES}",
        ]
    )
    sizes = []
    while run.poll() is None:
        time.sleep(1)
        for program in subprocess.run(
            ["pgrep", "-P", str(run.pid), "bench-load"], capture_output=True
        ).stdout.split():
            sizes.append((resident_mb(run.pid), resident_mb(int(program))))
    seconds = wall_seconds([bench.gpuscope, "report", recording, "--json", bench.out / "launches.json"])
    summary = json.loads((bench.out / "launches.json").read_text())
    traced = next(entry["count"] for entry in summary["kernels"] if entry["name"].startswith("empty"))
    recording.unlink()
    (ours, program_mb), (ours_later, program_later) = sizes[len(sizes) // 3], sizes[-2]
    bench.check("10 million launches: lost", str(LAUNCHES - traced), "0", traced == LAUNCHES)
    bench.check(
        "the same: growth over the last two thirds, of gpuscope; the program",
        f"{ours:.0f} to {ours_later:.0f} MB; {program_mb:.0f} to {program_later:.0f} MB",
        "flat",
        ours_later - ours < 20 and program_later - program_mb < 20,
    )
    bench.check("the same: `report`", f"{seconds:.1f} s", "<= 5 s", seconds <= 5)


def main(bench: Bench) -> None:
    for check in (own_profilers, nsight_compute, streams_and_graphs, pytorch_ranges, many_launches):
        bench.attempt(check)
