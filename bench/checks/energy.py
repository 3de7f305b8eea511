"""Energy of bursts, of kernels in mixes and of tenants, against the same kernels looped alone.

Each run draws the kernels' lengths, from 0.2 to 2 ms, and their orders afresh. The reference is a kernel's
joules per launch on the same card, below the power cap. A tenant's error is a part of both tenants' work.
The peers' methods are applied to the same run: nvidia-smi logs `power.draw`, and Zeus and DCGM read the
energy counter.

`run.py energy.score` scores the recordings that an earlier run kept, and needs no GPU.
"""

from __future__ import annotations

import bisect
import itertools
import json
import random
import statistics
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from checks._energy_plan import Plan
from checks._readings import KERNELS, MS, Raw, Step, kernel_row, load
from harness import Bench, Json, running

BURST_KERNELS = ("fp32", "copy", "integer", "cached_read")
BURST_MS = (10, 30, 100, 300)
PAIRS = (("gemm", "one_block"), ("fp32", "copy"))
BESIDE = (*PAIRS, *(pair[::-1] for pair in PAIRS))
MIXES = 4


@dataclass
class Trial:
    label: str
    joules: float | None
    half_width: float | None
    reference: float
    scale: float  # What errors are a fraction of.
    peers: dict[str, float]

    def error(self, joules: float | None) -> float:
        return 1.0 if joules is None else abs(joules - self.reference) / self.scale

    @property
    def held(self) -> bool:
        return self.half_width is not None and self.error(self.joules) <= self.width

    @property
    def width(self) -> float:
        return 1.0 if self.half_width is None else self.half_width / self.scale


def poll_like_peers(rows: list[tuple[int, float, float, float]], stop: threading.Event) -> None:
    import pynvml

    pynvml.nvmlInit()
    gpu = pynvml.nvmlDeviceGetHandleByIndex(0)
    while not stop.wait(0.02):
        instant = pynvml.nvmlDeviceGetFieldValues(gpu, [186])[0].value.uiVal
        average, counter = (
            pynvml.nvmlDeviceGetPowerUsage(gpu),
            pynvml.nvmlDeviceGetTotalEnergyConsumption(gpu),
        )
        rows.append((time.clock_gettime_ns(time.CLOCK_BOOTTIME), average / 1e3, instant / 1e3, counter / 1e3))


def measure_bursts(bench: Bench, plan: Plan) -> None:
    steps = [plan.warm_up(), "idle:0.5"]
    for _, ms, kernel in itertools.product(range(3), BURST_MS, BURST_KERNELS):
        steps += [
            f"repeat:{plan.listed(kernel)}:{round(ms / plan.milliseconds[kernel])}",
            f"idle:{random.uniform(0.3, 0.4):.3f}",
        ]
    rows: list[tuple[int, float, float, float]] = []
    stop = threading.Event()
    threading.Thread(target=poll_like_peers, args=(rows, stop), daemon=True).start()
    try:
        bench.run("energy-bursts", load(bench, "energy-bursts", *steps), "--kernels")
    finally:
        stop.set()
    (bench.out / "energy-peers.json").write_text(json.dumps(rows))


def measure_tenants(bench: Bench, plan: Plan) -> None:
    def tenant(kernel: str, delay_s: float) -> None:
        time.sleep(delay_s)
        name = f"energy-tenant-{kernel}"
        bench.run(name, load(bench, name, "idle:0.3", f"loop:{plan.listed(kernel)}:5", "idle:0.3"))

    for pair in PAIRS:
        with ThreadPoolExecutor() as pool:
            list(pool.map(tenant, pair, (0, 2)))
    for ours, theirs in BESIDE:
        with running([bench.load, "say:ready", f"loop:{plan.listed(theirs)}:60"]):
            name = f"energy-beside-{ours}"
            bench.run(name, load(bench, name, f"loop:{plan.listed(ours)}:3"), "--kernels", "--counters")


def measure_alone(bench: Bench, plan: Plan) -> None:
    steps = [step for kernel in KERNELS for step in (plan.alone(kernel, 0.8), "idle:0.6")]
    command = load(bench, "energy-alone", plan.warm_up(), "idle:0.6", *steps)
    bench.run("energy-alone", command, "--baseline", "3")


def measure_kernels(bench: Bench, plan: Plan) -> None:
    for number, kernels in enumerate(plan.mixes):
        for verb, flags in (("mix", ["--kernels"]), ("loop", ["--kernels", "--counters"])):
            name = f"energy-{verb}{number}"
            steps = [f"seed:{number}", "idle:0.6", f"{verb}:{plan.listed(*kernels)}:6", "idle:0.6"]
            bench.run(name, load(bench, name, *steps), *flags)


def joules_per_launch(bench: Bench) -> dict[str, float]:
    """What one launch of each kernel adds to an open context."""
    raw = Raw(bench, "energy-alone")
    joules = {}
    for step in raw.of("loop", "paced"):
        watts = raw.steady_watts(step) - raw.steady_watts(raw.steps[raw.steps.index(step) + 1])
        joules[step.kernel] = watts * step.seconds / step.launches
        print(f"{step.range}: +{watts:.0f} W, {step.launches} launches", "CAPPED" if raw.capped(step) else "")
    return joules


def peer_bursts(polls: list[list[float]], step: Step) -> dict[str, float]:
    first, last = (bisect.bisect(polls, [time_ns]) - 1 for time_ns in (step.start, step.end))
    return {
        "integrate power.draw": statistics.mean(poll[1] for poll in polls[first : last + 1]) * step.seconds,
        "energy counter": polls[last][3] - polls[first][3],
        "instant power": polls[last][2] * step.seconds,
    }


def burst_trials(bench: Bench, per_launch: dict[str, float], short: bool, traced: bool) -> list[Trial]:
    raw = Raw(bench, "energy-bursts")
    polls = json.loads((bench.out / "energy-peers.json").read_text())
    ranges = {row["name"]: row for row in bench.report("energy-bursts")["ranges"]}
    origin = raw.value("SELECT time_ns FROM events WHERE kind = 'start'")
    quiet_watts = raw.quiet_watts()
    milliseconds = Plan.kept(bench).milliseconds
    trials = []
    for step in raw.of("repeat")[1:]:
        if (step.launches * milliseconds[step.kernel] < 20) != short:
            continue
        if traced:
            figures, seconds = ranges[step.range], ranges[step.range]["time_s"]
        else:
            window = ["--from", str((step.start - origin) / 1e9), "--to", str((step.end - origin) / 1e9)]
            figures, seconds = bench.report("energy-bursts", *window)["devices"][0], step.seconds
        reference = step.launches * per_launch[step.kernel] + quiet_watts * seconds
        trials.append(trial(step.range, figures, "total", reference, reference, peer_bursts(polls, step)))
    return trials


def trial(
    label: str, figures: Json, part: str, reference: float, scale: float, peers: dict[str, float]
) -> Trial:
    return Trial(label, figures["energy_j"][part], figures["energy_error_j"][part], reference, scale, peers)


def kernel_trials(bench: Bench, per_launch: dict[str, float], verb: str) -> list[Trial]:
    trials = []
    for number, kernels in enumerate(Plan.kept(bench).mixes):
        name = f"energy-{verb}{number}"
        raw, summary = Raw(bench, name), bench.report(name)
        (step,) = raw.of(verb)
        for kernel in kernels:
            row = kernel_row(summary, kernel)
            reference = row["count"] * per_launch[kernel] + raw.quiet_watts() * row["time_s"]
            peers = {"by time": raw.steady_watts(step) * row["time_s"]}
            label = f"{name} {kernel}" + (" (capped)" if raw.capped(step) else "")
            trials.append(trial(label, row, "total", reference, reference, peers))
    return trials


def tenant_trials(bench: Bench, per_launch: dict[str, float], throughout: bool) -> list[Trial]:
    level = Raw(bench, "energy-loop0" if throughout else "energy-alone").quiet_watts()
    trials = []
    for ours, theirs in BESIDE:
        name = f"energy-{'beside' if throughout else 'tenant'}-{ours}"
        raw = Raw(bench, name)
        (step,) = raw.of("loop")
        (other,) = [step] if throughout else Raw(bench, f"energy-tenant-{theirs}").of("loop")
        start, end = max(step.start, other.start), min(step.end, other.end)
        whole = (raw.watts(step.start + 15 * MS, step.end + 15 * MS) - level) * step.seconds
        joint = (raw.watts(start + 15 * MS, end + 15 * MS) - level) * (end - start) / 1e9
        reference = step.launches * per_launch[ours]
        if ours == "gemm":  # It reaches the power cap, so it is what its small neighbour leaves.
            reference = (
                whole - per_launch[theirs] / Plan.kept(bench).milliseconds[theirs] * (end - start) / MS / 2
            )
        peers = {"by equal time shares": whole - joint / 2}
        trials.append(trial(name, bench.report(name)["devices"][0], "work", reference, joint, peers))
    return trials


def report(bench: Bench, name: str, trials: list[Trial], target: float, worst: bool) -> None:
    for one in trials:
        off = "unknown" if one.joules is None else f"{(one.joules - one.reference) / one.scale:+.1%}"
        print(f"  {one.label}: {off} +- {one.width:.1%} of {one.scale:.1f} J")

    def over(errors: list[float]) -> float:
        return max(errors) if worst else statistics.mean(errors)

    errors = [one.error(one.joules) for one in trials]
    peers = [f"{peer} {over([one.error(one.peers[peer]) for one in trials]):.0%}" for peer in trials[0].peers]
    measured = f"mean {statistics.mean(errors):.1%}, worst {max(errors):.1%} of {len(errors)}"
    goal = f"{'worst' if worst else 'mean'} <= {target:.0%}"
    bench.check(name, measured, goal, over(errors) <= target, "; ".join(peers))


def score(bench: Bench) -> None:
    per_launch = joules_per_launch(bench)
    groups: list[tuple[str, Callable[..., list[Trial]], tuple[object, ...], float]] = [
        ("a burst of 30 ms or more, as a time window", burst_trials, (False, False), 0.04),
        ("a burst of 10 ms, as a time window", burst_trials, (True, False), 0.08),
        ("a burst of 30 ms or more, as a traced range", burst_trials, (False, True), 0.04),
        ("a burst of 10 ms, as a traced range", burst_trials, (True, True), 0.08),
        ("each kernel in a random mix of five", kernel_trials, ("mix",), 0.05),
        ("each kernel in a fixed-order loop, with counters", kernel_trials, ("loop",), 0.1),
        ("each of two tenants that start apart", tenant_trials, (False,), 0.1),
        (
            "a tenant whose neighbour runs throughout, with `--kernels --counters`",
            tenant_trials,
            (True,),
            0.1,
        ),
    ]
    held, widths = [], []
    for name, find_trials, arguments, target in groups:
        try:
            trials = find_trials(bench, per_launch, *arguments)
        except (LookupError, StopIteration, OSError) as error:
            bench.check(f"energy of {name}", f"no figure: {error!r}", f"<= {target:.0%}", False)
            continue
        report(bench, f"energy of {name}", trials, target, worst=find_trials is not burst_trials)
        held += [one.held for one in trials]
        widths += [one.width / target for one in trials]
    share, width = statistics.mean(held), statistics.median(widths)
    measured = f"{sum(held)} of {len(held)}; median half-width {width:.1f} times the error target"
    met = share >= 0.9 and width <= 2.5 and len(held) >= 100
    bench.check("energy intervals that hold the reference", measured, "90%; 2.5 times", met, "none given")


def main(bench: Bench) -> None:
    plan = Plan.draw(MIXES)
    plan.keep(bench)
    try:
        for measure in (measure_alone, measure_bursts, measure_kernels, measure_tenants):
            measure(bench, plan)
    finally:
        score(bench)
