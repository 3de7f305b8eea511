"""The workloads of the energy checks. They are drawn at random, so that no run is one that was tuned to."""

from __future__ import annotations

import json
import random
from dataclasses import asdict, dataclass

from checks._readings import KERNELS
from harness import Bench

SHORTEST_MS, LONGEST_MS = 0.2, 2.0
# More of a mix's time than this would reach the power cap, where a kernel has no reference.
MOST_GEMM = 0.22


@dataclass
class Plan:
    milliseconds: dict[str, float]
    mixes: list[list[str]]

    @staticmethod
    def draw(count: int) -> Plan:
        """Lengths for all kernels, and that many orders of five."""
        while True:
            span = LONGEST_MS / SHORTEST_MS
            lengths = {kernel: round(SHORTEST_MS * span ** random.random(), 2) for kernel in KERNELS}
            mixes = [random.sample(list(KERNELS), 5) for _ in range(count)]
            with_gemm = [sum(lengths[kernel] for kernel in mix) for mix in mixes if "gemm" in mix]
            if len(with_gemm) >= count / 2 and lengths["gemm"] <= MOST_GEMM * min(with_gemm):
                return Plan(lengths, mixes)

    @staticmethod
    def kept(bench: Bench) -> Plan:
        return Plan(**json.loads((bench.out / "energy-plan.json").read_text()))

    def keep(self, bench: Bench) -> None:
        (bench.out / "energy-plan.json").write_text(json.dumps(asdict(self)))

    def listed(self, *kernels: str) -> str:
        return ",".join(f"{kernel}@{self.milliseconds[kernel]}" for kernel in kernels)

    def warm_up(self) -> str:
        return f"repeat:{self.listed(*KERNELS)}:1"

    def alone(self, kernel: str, seconds: float) -> str:
        """A loop of one kernel. The GEMM pauses, to stay under the power cap."""
        loop = f"{self.listed(kernel)}:{seconds}"
        return f"paced:{loop}:0.4" if kernel == "gemm" else f"loop:{loop}"
