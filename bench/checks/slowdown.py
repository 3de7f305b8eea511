"""Slowdown of a launch-bound training step: ResNet-50 with a batch of 8.

Several processes under each tool take turns on the same CPUs, each beside a plain one. A pair of processes
is one observation, since two processes differ by more than two turns of one do. A negative figure
is no claim of a speed-up: its cause is not known.
"""

from __future__ import annotations

import os
import signal
import statistics
import subprocess
import tempfile
from pathlib import Path

from harness import Bench, mean_and_error, nsight_systems, training

ROUNDS = 8
STEPS = 7
DEFAULT_PAIRS = 8
TRACED_PAIRS = 4
WITH_DMON = ["sh", "-c", 'nvidia-smi dmon >/dev/null </dev/null & exec "$@"', "sh"]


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
    peer = [Trainer(WITH_DMON) for _ in range(DEFAULT_PAIRS)]
    take_turns(plain, measured, peer)
    ours, beside = slowdown(measured, plain), f"nvidia-smi dmon: {text(slowdown(peer, plain))}"
    bench.check("`run`", text(ours), "<= 1%", ours[0] <= 0.01, beside)


def tracing(bench: Bench) -> None:
    cases: list[tuple[str, str, list[str]]] = [
        ("`run --kernels`", "cuda", []),
        ("the same with an NVTX range for each operator", "cuda,nvtx", ["--nvtx"]),
    ]
    for name, traced, options in cases:
        with tempfile.TemporaryDirectory() as folder:
            plain = [Trainer([], *options) for _ in range(TRACED_PAIRS)]
            measured = [
                Trainer([bench.gpuscope, "run", "-q", "--kernels", "--"], *options)
                for _ in range(TRACED_PAIRS)
            ]
            peer = [
                Trainer(nsight_systems(Path(folder) / str(i), traced), *options) for i in range(TRACED_PAIRS)
            ]
            take_turns(plain, measured, peer)
        ours, theirs = slowdown(measured, plain), slowdown(peer, plain)
        beside = f"Nsight Systems: {text(theirs)} ({theirs[0] / ours[0]:.1f}x)"
        bench.check(name, text(ours), "half the peer's", ours[0] <= theirs[0] / 2, beside)


def main(bench: Bench) -> None:
    default(bench)
    tracing(bench)
