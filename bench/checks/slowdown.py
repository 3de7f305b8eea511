"""Slowdown of a launch-bound training step.

Several processes under each tool take turns on the same CPUs, each beside a plain one. A pair of processes
is one observation, since two processes differ by more than two turns of one do.
"""

from __future__ import annotations

import glob
import os
import shutil
import signal
import statistics
import subprocess

from harness import Bench, mean_and_error, training

ROUNDS = 8
STEPS = 7
DEFAULT_PAIRS = 8
TRACED_PAIRS = 4
RANGED_PAIRS = 3


class Trainer:
    def __init__(self, tool: list[str], *options: str) -> None:
        self.process = subprocess.Popen(
            [*tool, *training("--serve", "--steps", STEPS, *options)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
            start_new_session=True,
        )
        self.times: list[float] = []

    def read(self) -> str:
        assert self.process.stdout is not None
        return str(self.process.stdout.readline())

    def rest(self) -> None:
        """Stops the tool too, so that it cannot slow the others."""
        os.killpg(self.process.pid, signal.SIGSTOP)

    def take_turn(self) -> None:
        assert self.process.stdin is not None
        os.killpg(self.process.pid, signal.SIGCONT)
        print(file=self.process.stdin, flush=True)
        self.times.append(float(self.read()))
        self.rest()

    def end(self) -> None:
        os.killpg(self.process.pid, signal.SIGKILL)
        assert self.process.stdin is not None
        self.process.stdin.close()
        self.process.wait()


def slowdown(measured: list[Trainer], plain: list[Trainer]) -> tuple[float, float]:
    return mean_and_error(
        [
            statistics.median(a / b - 1 for a, b in zip(ours.times, theirs.times))
            for ours, theirs in zip(measured, plain)
        ]
    )


def text(figure: tuple[float, float]) -> str:
    return f"{figure[0]:+.1%} ± {figure[1]:.1%}"


def take_turns(*groups: list[Trainer]) -> None:
    turns = [group[i] for i in range(DEFAULT_PAIRS) for group in groups if i < len(group)]
    try:
        for trainer in turns:
            while trainer.read() not in ("ready\n", ""):
                pass
        for trainer in turns:
            trainer.rest()
        for round_number in range(ROUNDS):
            for trainer in turns[:: -1 if round_number % 2 else 1]:
                trainer.take_turn()
    finally:
        for trainer in turns:
            trainer.end()
    for group in groups:
        print("ms a step:", [round(statistics.median(trainer.times) * 1e3, 2) for trainer in group])


def default(bench: Bench) -> None:
    plain = [Trainer([]) for _ in range(DEFAULT_PAIRS)]
    measured = [Trainer([bench.gpuscope, "run", "-q", "--"]) for _ in range(DEFAULT_PAIRS)]
    take_turns(plain, measured)
    ours = slowdown(measured, plain)
    bench.check("slowdown of a launch-bound step", text(ours), "<= 1%", ours[0] <= 0.01)


def tracing(bench: Bench) -> None:
    nsys = shutil.which("nsys") or glob.glob("/opt/nvidia/nsight-compute/*/host/target-linux-x64/nsys")[0]
    profile = [nsys, "profile", "-t", "cuda", "-s", "none", "--cpuctxsw", "none", "-f", "true", "-o"]
    run = [bench.gpuscope, "run", "-q", "--kernels", "--"]
    plain = [Trainer([]) for _ in range(TRACED_PAIRS)]
    traced = [Trainer(run) for _ in range(TRACED_PAIRS)]
    peer = [Trainer([*profile, f"/tmp/nsys-{i}"]) for i in range(TRACED_PAIRS)]
    plain_ranges = [Trainer([], "--nvtx") for _ in range(RANGED_PAIRS)]
    traced_ranges = [Trainer(run, "--nvtx") for _ in range(RANGED_PAIRS)]
    take_turns(plain, traced, peer, plain_ranges, traced_ranges)
    ours, theirs = slowdown(traced, plain), slowdown(peer, plain)
    met, beside = ours[0] <= theirs[0] / 2, f"Nsight Systems: {text(theirs)}"
    bench.check("slowdown with `--kernels`", text(ours), "half of Nsight Systems", met, beside)
    ranged = text(slowdown(traced_ranges, plain_ranges))
    bench.check("the same with an NVTX range for each operator", ranged, "", None)


def main(bench: Bench) -> None:
    default(bench)
    tracing(bench)
