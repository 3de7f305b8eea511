"""Activity and energy of steady loads, against known answers and NVIDIA's own tools."""

from __future__ import annotations

import csv
import statistics
import subprocess
import time

import pynvml
from harness import Bench, Json, output, training


def steady(bench: Bench, kernel: str) -> tuple[Json, Json]:
    summary = bench.run(f"steady-{kernel}", [bench.load, "idle:0.6", f"loop:{kernel}:2.5"])
    return summary, summary["devices"][0]["activity_while_busy"]


def known_loads(bench: Bench) -> None:
    _, a = steady(bench, "gemm")
    bench.check(
        "tensor GEMM: tensor; FP32",
        f"{a['tensor']:.1%}; {a['fp32']:.1%}",
        ">= 85%; < 3%",
        a["tensor"] >= 0.85 and a["fp32"] < 0.03,
    )
    _, a = steady(bench, "fp32")
    bench.check(
        "FP32 kernel: FP32; tensor",
        f"{a['fp32']:.1%}; {a['tensor']:.1%}",
        ">= 85%; < 1%",
        a["fp32"] >= 0.85 and a["tensor"] < 0.01,
    )
    time.sleep(2)  # The board cools, as it would between a user's runs.
    summary, _ = steady(bench, "one_block")
    device = summary["devices"][0]
    end_s = summary["duration_s"]
    a = bench.report("steady-one_block", "--from", f"{end_s - 2.3}", "--to", f"{end_s - 0.8}")["devices"][0][
        "activity"
    ]
    found = any(finding["id"] == "few_sms" for finding in summary["findings"])
    bench.check(
        "one block: busy; SMs; the finding",
        f"{a['busy']:.1%}; {a['sm']:.1%}; {'given' if found else 'missing'}",
        "> 95%; < 2%; given",
        a["busy"] > 0.95 and a["sm"] < 0.02 and found,
    )
    share = device["energy_j"]["work"] / device["energy_j"]["total"]
    bench.check("one block: work energy, of the total", f"{share:.1%}", "< 5%", share < 0.05)


def against_dmon(bench: Bench) -> None:
    with subprocess.Popen(
        [bench.load, "loop:gemm:1", "say:steady", "loop:gemm:5.5"], stdout=subprocess.PIPE
    ) as load:
        assert load.stdout is not None
        load.stdout.readline()
        with subprocess.Popen(
            ["nvidia-smi", "dmon", "-s", "p", "--gpm-metrics", "5", "-c", "4"],
            stdout=subprocess.PIPE,
            text=True,
        ) as dmon:
            rows = output([bench.gpuscope, "watch", "--count", 4, "--format", "csv"])
            lines = [line.split() for line in dmon.communicate()[0].splitlines() if not line.startswith("#")]
    theirs = statistics.mean(float(line[-1]) for line in lines if line[-1] != "-")
    ours = 100 * statistics.mean(
        float(row["tensor"]) for row in csv.DictReader(rows.splitlines()) if row["device"] == "0"
    )
    bench.check(
        "tensor share of `watch`",
        f"{ours:.1f}%",
        "within 1 point",
        abs(ours - theirs) <= 1,
        f"nvidia-smi dmon: {theirs:.1f}%",
    )


def against_counter(bench: Bench) -> None:
    pynvml.nvmlInit()
    card = pynvml.nvmlDeviceGetHandleByIndex(0)

    def next_update() -> tuple[float, float]:
        before = pynvml.nvmlDeviceGetTotalEnergyConsumption(card)
        while (millijoules := pynvml.nvmlDeviceGetTotalEnergyConsumption(card)) == before:
            pass
        return time.monotonic(), millijoules / 1e3

    time.sleep(2.5)
    start_s, start_j = next_update()
    summary = bench.run(
        "ten-seconds",
        [
            bench.load,
            "idle:1",
            "loop:fp32:3",
            "mix:gemm,copy,one_block,fp64:3",
            "paced:gemm:2:0.4",
            "idle:0.5",
        ],
    )
    end_s, end_j = next_update()
    device = summary["devices"][0]
    # The counter was read outside the run, while the board was idle.
    counted = end_j - start_j - (end_s - start_s - summary["duration_s"]) * device["levels_w"]["idle"]
    error = device["energy_j"]["total"] / counted - 1
    bench.check(
        "total energy of a 10 s run, against the card's counter",
        f"{error:+.2%}",
        "within 1%",
        abs(error) <= 0.01,
    )


def last_burst(bench: Bench) -> None:
    """Work that ends with the program is still on its way through GPM when the run is over."""
    errors = []
    for _ in range(4):
        summary = bench.run("last-burst", [bench.load, "repeat:fp32:100"], "--kernels")
        busy_s = summary["devices"][0]["activity"]["busy"] * summary["duration_s"]
        errors.append(abs(busy_s / summary["traces"][0]["kernel_s"] - 1))
    bench.check(
        "busy time of a 150 ms burst at exit, against its trace", f"at most {max(errors):.1%} off", "", None
    )


def pytorch(bench: Bench) -> None:
    summary = bench.run("resnet", training("--batch", 256, "--steps", 60))
    a = summary["devices"][0]["activity_while_busy"]
    bench.check(
        "ResNet-50 training: tensor; CUDA cores; memory",
        f"{a['tensor']:.0%}; {a['cuda_cores']:.0%}; {a['dram']:.0%}",
        "",
        None,
    )


def main(bench: Bench) -> None:
    for check in (known_loads, against_dmon, against_counter, last_burst, pytorch):
        bench.attempt(check)
