"""`gpuscope compare` sees a real difference, and seldom one that is not there."""

from __future__ import annotations

import json
import shlex
import time

from harness import Bench, Json, output

ENERGIES = ["added_j", "work_j", "total_j"]
REPEATS = 20
BUDGET_S = 90


def compare(bench: Bench, name: str, runs: int, *launches: int) -> tuple[str, Json]:
    """The table, and the figures of the second command."""
    path = bench.out / f"compare-{name}.json"
    commands = [shlex.join([bench.load, f"repeat:fp32:{count}"]) for count in launches]
    text = output([bench.gpuscope, "compare", "--runs", runs, "--warmup", 0, "--json", path, *commands])
    return text, json.loads(path.read_text())["candidates"][1]


def main(bench: Bench) -> None:
    text, doubled = compare(bench, "doubled", 3, 100, 200)
    print(text)
    change = doubled["work_j"]["change"]
    joules = doubled["work_j"]["mean"]
    measured = f"{change['difference']:+.1f} ± {change['difference_error']:.1f} J, to {joules:.1f} J"
    bench.check(
        "`compare`: work energy of twice the launches", measured, "higher", change["direction"] == "higher"
    )

    deadline = time.monotonic() + BUDGET_S
    alarms: list[bool] = []
    while len(alarms) < REPEATS and time.monotonic() < deadline:
        _, second = compare(bench, f"self-{len(alarms)}", 2, 50, 50)
        alarms.append(any(second[key]["change"]["direction"] != "same" for key in ENERGIES))
    met = sum(alarms) <= 2 and len(alarms) == REPEATS
    name = "`compare` of a command with itself: significant differences in energy"
    bench.check(name, f"{sum(alarms)} of {len(alarms)}", f"at most 2 of {REPEATS}", met)
