"""libgpuscope, the Python package and the exporter, as installed from the packages in dist/."""

from __future__ import annotations

import dataclasses
import json
import os
import platform
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.request
from pathlib import Path

from harness import BENCH, ROOT, Bench, output, resident_mb

REGION_SCRIPT = """
import cupy, gpuscope
matrix = cupy.ones((4096, 4096), "float32")
with gpuscope.measure("my region") as region:
    for _ in range(100):
        matrix * matrix
print(region)
"""


@dataclasses.dataclass
class Installed:
    scratch: Path
    tarball: Path  # Its prefix.
    wheel: Path

    def python_environment(self) -> dict[str, str]:
        return {**os.environ, "PYTHONPATH": str(self.wheel)}


def install(scratch: Path) -> Installed:
    (tarball,) = (ROOT / "dist").glob(f"gpuscope-*-linux-{platform.machine()}.tar.gz")
    (wheel,) = (ROOT / "dist").glob("gpuscope-*.whl")
    installed = Installed(scratch, scratch / "tarball", scratch / "wheel")
    installed.tarball.mkdir()
    output(["tar", "-xf", tarball, "-C", installed.tarball, "--strip-components=1"])
    link = [f"-I{installed.tarball}/include", f"-L{installed.tarball}/lib", "-lgpuscope"]
    link += ["-Xlinker", f"-rpath={installed.tarball}/lib"]
    commands: list[list[object]] = [
        [sys.executable, "-m", "pip", "install", "-q", "--no-index", "--target", installed.wheel, wheel],
        ["g++", ROOT / "examples" / "live.cpp", "-o", scratch / "live", *link],
        ["g++", "-O2", BENCH / "region_cost.cpp", "-o", scratch / "region_cost", *link],
        ["nvcc", "-O2", "-arch=native", BENCH / "regions.cu", "-lcublas", "-o", scratch / "regions", *link],
    ]
    for step in [subprocess.Popen(list(map(str, command))) for command in commands]:
        if step.wait():
            raise subprocess.CalledProcessError(step.returncode, step.args)
    return installed


def check_regions(bench: Bench, installed: Installed) -> None:
    lines = output([installed.scratch / "regions"])
    (bench.out / "library-regions.jsonl").write_text(lines)
    regions = [json.loads(line)["ranges"][0] for line in lines.splitlines()]
    named = {region["name"]: region for region in regions}
    for kernel, share in (("fp32", "cuda_cores"), ("gemm", "tensor")):
        gpm, counted = (named[f"{source} {kernel}"]["activity"][share] for source in ("gpm", "counters"))
        met = counted is not None and gpm > 0.85 and abs(counted - gpm) <= 0.03
        bench.check(
            f"library: {share} from counters, GPM off",
            f"{counted or 0:.1%} (GPM {gpm:.1%})",
            "within 3 points",
            met,
        )
    plain, counted = (named[f"{source} fp32"]["energy_j"]["work"] for source in ("gpm", "counters"))
    name = "library: work energy with counters, started after CUDA, against without"
    change = (counted or 0) / plain - 1
    bench.check(name, f"{change:+.1%}", "within 5%", abs(change) <= 0.05)
    for name in ("waiting", "on stream"):
        bursts = [region for region in regions if region["name"] == name]
        for part in ("total", "work"):
            watts = named["gpm fp32"]["energy_j"][part] / named["gpm fp32"]["time_s"]
            error = statistics.mean(abs(b["energy_j"][part] / (watts * b["time_s"]) - 1) for b in bursts)
            bench.check(
                f"library: {part} energy of a 30 ms region, {name}", f"{error:.1%} off", "4%", error <= 0.04
            )
        times = ", ".join(f"{b['time_s'] * 1e3:.2f} ms at {b['activity']['cuda_cores']:.0%}" for b in bursts)
        bench.check(f"library: time and CUDA-core use of those, {name}", times, "", None)


def counter_call_us() -> float:
    import pynvml

    pynvml.nvmlInit()
    device, start = pynvml.nvmlDeviceGetHandleByIndex(0), time.perf_counter()
    for _ in range(20):
        pynvml.nvmlDeviceGetTotalEnergyConsumption(device)
    pynvml.nvmlShutdown()
    return (time.perf_counter() - start) / 20 * 1e6


def check_costs(bench: Bench, installed: Installed) -> None:
    native = json.loads(output([installed.scratch / "region_cost"]))
    python = json.loads(
        output([sys.executable, BENCH / "python_region_cost.py"], env=installed.python_environment())
    )
    peer = f"two reads of the energy counter, as Zeus does: {2 * counter_call_us():.0f} us"
    for name, cost, target in (
        ("stamp-only region, C++", native["stamp_only_us"], 1),
        ("stamp-only region, Python", python["stamp_only_us"], 10),
        ("default region, C++", native["default_us"], 50),
        ("default region, Python", python["default_us"], 50),
        ("stream region, C++", native["stream_us"], 50),
    ):
        bench.check(f"library: {name}", f"{cost:.2f} us", f"{target} us", cost <= target, peer)


def check_examples(bench: Bench, installed: Installed) -> None:
    """Beside the tarball's main job, along with its exporter."""
    gpuscope = str(installed.tarball / "bin" / "gpuscope")
    commands = {
        "C++": [str(installed.scratch / "live")],
        "Python": [sys.executable, str(ROOT / "examples" / "live.py")],
        "serve": [gpuscope, "serve", "--dcgm-names", "--listen", "127.0.0.1:0"],
    }
    environment = installed.python_environment()
    watchers = {
        name: subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, env=environment
        )
        for name, command in commands.items()
    }
    try:
        run = dataclasses.replace(bench, gpuscope=gpuscope).run(
            "tarball", [bench.load, "idle:0.5", "loop:gemm:3.5"]
        )
        tensor = run["devices"][0]["activity_while_busy"]["tensor"]
        used = run["verdict"]["gpu_used"]
        bench.check("tarball: the main job", f"GPU used: {used}, tensor {tensor:.0%}", "yes", used == "yes")
        assert watchers["serve"].stdout
        page = urllib.request.urlopen(watchers["serve"].stdout.readline().split()[-1]).read()
        (bench.out / "library-metrics.txt").write_bytes(page)
        memory = resident_mb(watchers["serve"].pid)
        bench.check("serve: resident, with the real driver", f"{memory:.1f} MB", "35 MB", memory <= 35)
    finally:
        for watcher in watchers.values():
            watcher.terminate()
    for name in ("C++", "Python"):
        lines = watchers[name].communicate()[0].splitlines()
        best = max(lines, key=lambda line: float(line.split()[2].rstrip("%")))
        met = float(best.split()[2].rstrip("%")) > 85
        bench.check(f"library: the {name} example beside a GEMM", best, "tensor over 85%", met)


def check_wheel(bench: Bench, installed: Installed) -> None:
    wheel = dataclasses.replace(bench, gpuscope=str(installed.wheel / "bin" / "gpuscope"))
    run = wheel.run(
        "wheel", [sys.executable, "-c", REGION_SCRIPT], "--kernels", env=installed.python_environment()
    )
    print(run["stdout"])
    used, ranges = run["verdict"]["gpu_used"], [entry["name"] for entry in run["ranges"]]
    met = used == "yes" and "my region" in ranges
    bench.check(
        "wheel: the main job, with a region", f"GPU used: {used}, ranges {ranges}", "yes, my region", met
    )


def main(bench: Bench) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        installed = install(Path(scratch))
        for check in (check_costs, check_examples, check_wheel, check_regions):
            bench.attempt(check, installed)
