"""Each kernel's tensor, FP32 and memory shares, against its value alone and against Nsight Compute.

`run.py kernel_shares.score` scores what an earlier run kept, and needs no GPU.
"""

from __future__ import annotations

import csv
import subprocess
from collections import defaultdict

from checks._readings import KERNELS, MIXES, MS, Raw, kernel_row, listed, load
from harness import Bench, output, training

FLAGS = ("--kernels", "--counters")
NCU_TIME = "gpu__time_duration.sum"
NCU_SHARES = {
    "tensor": "sm__pipe_tensor_cycles_active.avg.pct_of_peak_sustained_elapsed",
    "fp32": "sm__inst_executed_pipe_fma.avg.pct_of_peak_sustained_elapsed",
    "dram": "dram__throughput.avg.pct_of_peak_sustained_elapsed",
}
BATCH = 128
SPOT_CHECKS = 10
RUNS = {
    f"shares-{verb}{number}": (verb, MIXES[number])
    for number, verb in enumerate(("mix", "mix", "loop", "loop"))
}


def measure(bench: Bench) -> None:
    steps = [f"loop:{listed(kernel)}:0.2" for kernel in KERNELS]
    bench.run("shares-alone", load(bench, "shares-alone", *steps), "--counters")
    for name, (verb, kernels) in RUNS.items():
        bench.run(name, load(bench, name, f"{verb}:{listed(*kernels)}:1.5"), *FLAGS)
    bench.run("shares-resnet", training("--batch", BATCH, "--steps", 250, "--nvtx"), *FLAGS)
    # Clocks and caches are left as they are, so that kernels run as they did above.
    ncu = ["ncu", "--clock-control", "none", "--cache-control", "none", "--csv", "--print-units", "base"]
    ncu += ["--print-kernel-base", "mangled", "--metrics", ",".join([NCU_TIME, *NCU_SHARES.values()])]
    ncu += ["--log-file", str(bench.out / "shares-ncu.csv")]
    subprocess.run([*ncu, *training("--batch", BATCH, "--steps", 1, "--warmup", 0)], timeout=120, check=True)


def score_mixes(bench: Bench) -> None:
    raw = Raw(bench, "shares-alone")
    steps = {step.kernel: step for step in raw.steps}
    worst = 0.0
    for name, (_, kernels) in RUNS.items():
        summary = bench.report(name)
        for kernel in kernels:
            row, span = (
                kernel_row(summary, kernel),
                (steps[kernel].start + 50 * MS, steps[kernel].end - 5 * MS),
            )
            line = f"  {name} {kernel}:"
            for share in ("tensor", "fp32"):
                query = f"""SELECT avg({share}) FROM activity
                            WHERE source = 'counters' AND start_ns BETWEEN ? AND ?"""
                ours, reference = row["activity"][share], raw.value(query, *span)
                worst = max(worst, 1 if ours is None else abs(ours - reference))
                line += (
                    f" {share} {'unknown' if ours is None else format(ours, '.1%')} (alone {reference:.1%})"
                )
            print(line)
    name = "a kernel's tensor and FP32 share in a mix, against alone"
    bench.check(name, f"worst {100 * worst:.1f} points", "within 5", worst <= 0.05)


def ncu_shares(bench: Bench) -> dict[str, dict[str, float]]:
    """By demangled name without spaces: the mean of each share over a kernel's time."""
    lines = [line for line in (bench.out / "shares-ncu.csv").read_text().splitlines() if line.startswith('"')]
    launches: dict[tuple[str, str], dict[str, float]] = defaultdict(dict)
    for row in csv.DictReader(lines):
        launches[row["Kernel Name"], row["ID"]][row["Metric Name"]] = float(
            row["Metric Value"].replace(",", "")
        )
    names = sorted({name for name, _ in launches})
    shares = {}
    for name, plain in zip(names, output(["c++filt"], input="\n".join(names)).splitlines(), strict=True):
        mine = [metrics for (other, _), metrics in launches.items() if other == name]
        total = sum(metrics[NCU_TIME] for metrics in mine)
        shares[plain.replace(" ", "")] = {
            share: sum(metrics[metric] * metrics[NCU_TIME] for metrics in mine) / total / 100
            for share, metric in NCU_SHARES.items()
        }
    return shares


def score_resnet(bench: Bench) -> None:
    summary = bench.report("shares-resnet")
    resolved = summary["traces"][0]["resolved_share"] or 0
    name = "ResNet-50: GPU time resolved to a kernel or a small group"
    bench.check(name, f"{resolved:.1%}", ">= 80%", resolved >= 0.8)
    references = ncu_shares(bench)
    rows = [row for row in summary["kernels"] if row["kind"] == "kernel" and not row["group"]]
    worst = dict.fromkeys(NCU_SHARES, 0.0)
    for row in [row for row in rows if row["activity_error"] is not None][:SPOT_CHECKS]:
        line = f"  {row['name'][:60]}, {1e6 * row['time_s'] / row['count']:.0f} us:"
        for share, reference in references[row["full_name"].replace(" ", "")].items():
            worst[share] = max(worst[share], abs(row["activity"][share] - reference))
            line += f" {share} {row['activity'][share]:.1%} (ncu {reference:.1%})"
        print(line)
    measured = ", ".join(f"{share} {100 * points:.1f}" for share, points in worst.items())
    name = f"ResNet-50: the {SPOT_CHECKS} longest kernels against Nsight Compute"
    bench.check(name, f"worst points: {measured}", "within 10", 0 < max(worst.values()) <= 0.1)


def score(bench: Bench) -> None:
    score_mixes(bench)
    score_resnet(bench)


def main(bench: Bench) -> None:
    try:
        measure(bench)
    finally:
        score(bench)
