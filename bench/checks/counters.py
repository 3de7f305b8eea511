"""Hardware counters: their agreement with GPM, and what they cost."""

from __future__ import annotations

import contextlib
import sqlite3
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from harness import Bench, cpu_seconds, mean_and_error, resident_mb, training

SHARES = ["busy", "sm", "tensor", "fp32", "fp64", "int", "dram"]
MARGIN_NS = 300_000_000


@contextlib.contextmanager
def watching(bench: Bench, *options: object) -> Iterator[subprocess.Popen[str]]:
    """`gpuscope watch`, from its first line on."""
    words = [bench.gpuscope, "watch", "--format", "csv", "--interval", "200ms", *map(str, options)]
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as watch:
        assert watch.stdout
        watch.stdout.readline()
        try:
            yield watch
        finally:
            watch.terminate()
            watch.communicate()


def helper_of(watch: subprocess.Popen[str]) -> int:
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):
            name, _, rest = stat.read_text().rpartition(") ")
            if "gpuscope-count" in name and int(rest.split()[1]) == watch.pid:
                return int(stat.parent.name)
    raise RuntimeError("the counter helper is not running")


def points(recording: Path, source: str, start: int, end: int) -> list[float]:
    """Each share's mean, in percent."""
    means = ", ".join(f'100 * avg("{share}")' for share in SHARES)
    with sqlite3.connect(recording) as database:
        query = f"select {means} from activity where source = ? and start_ns >= ? and end_ns <= ?"
        return list(database.execute(query, (source, start, end)).fetchone())


def describe_samples(recording: Path, start: int, end: int) -> str:
    query = """select count(*), sum(end_ns - start_ns) * 1.0 / (:end - :start), sum(fp32 is null)
               from activity where source = 'counters' and start_ns >= :start and end_ns <= :end"""
    with sqlite3.connect(recording) as database:
        count, covered, refused = database.execute(query, {"start": start, "end": end}).fetchone()
    return f"{count} samples cover {covered:.1%}; {refused} without figures"


def helper_cost(bench: Bench, watch: subprocess.Popen[str], *steps: object) -> tuple[float, str]:
    """The helper's share of a core while a load runs."""
    helper = helper_of(watch)
    began, cpu = time.monotonic(), cpu_seconds(helper)
    subprocess.run([bench.load, *map(str, steps)], check=True)
    share = (cpu_seconds(helper) - cpu) / (time.monotonic() - began)
    return share, f"{share:.1%} of a core, {resident_mb(helper):.0f} MB"


def cost(bench: Bench) -> None:
    with watching(bench, "--counter-period", "1ms") as watch:
        share, text = helper_cost(bench, watch, "loop:gemm:1", "loop:fp32:1", "loop:copy:1")
    bench.check("counter helper at 1 ms", text, "<= 10%", share <= 0.1)


def agreement(bench: Bench) -> None:
    """Two gpuscopes watch the same loads: one with GPM only, one with counters only."""
    truth, sampled, reference = (bench.out / f"counters{end}" for end in (".truth", ".db", "-gpm.db"))
    counters = ["--no-gpm", "--counter-period", "1ms", "-o", sampled]
    steps = [f"loop:{name}:1.5" for name in ("gemm", "fp32", "fp64", "copy")]
    with watching(bench, "-o", reference), watching(bench, *counters) as watch:
        share, text = helper_cost(bench, watch, "--truth", truth, *steps)
    bench.check("counter helper at 1 ms, with every pipe", text, "<= 10%", share <= 0.1)

    differences = []
    for name, *stamps in (line.split("\t") for line in truth.read_text().splitlines() if "loop:" in line):
        start, end = int(stamps[0]) + MARGIN_NS, int(stamps[1]) - MARGIN_NS
        both = zip(SHARES, points(sampled, "counters", start, end), points(reference, "gpm", start, end))
        pairs = {share: (ours, gpm) for share, ours, gpm in both}
        print(name, describe_samples(sampled, start, end))
        print("   ", *(f"{share} {ours:.2f}/{gpm:.2f}" for share, (ours, gpm) in pairs.items()))
        differences += [abs(ours - gpm) for ours, gpm in pairs.values()]
    worst = max(differences)
    bench.check("counters against GPM", f"at most {worst:.2f} points", "within 1 point", worst <= 1)


def billing(bench: Bench) -> None:
    """The same work with and without counters, from a machine with no stored levels."""
    for stored in (bench.out / "state" / "gpuscope").glob("*"):
        stored.unlink()
    work = [bench.load, "repeat:fp32:1000"]
    sampled = bench.run("counters-billed", work, "--counters")
    print((bench.out / "counters-billed.txt").read_text())
    plain = bench.run("counters-plain", work)
    energy = sampled["devices"][0]["energy_j"]
    change = energy["work"] / plain["devices"][0]["energy_j"]["work"] - 1
    measured = f"{change:+.1%}, with {energy['profiler']:.0f} J booked to the profiler"
    bench.check("work energy with counters against without", measured, "", None)


def step_seconds(trainer: subprocess.Popen[str]) -> float:
    assert trainer.stdin and trainer.stdout
    print(file=trainer.stdin, flush=True)
    return float(trainer.stdout.readline())


def slowdown(bench: Bench) -> None:
    """Two trainers take turns. Counters act on the whole GPU, so they only run in the traced one's."""
    command = training("--batch", 256, "--steps", 8, "--serve")
    with contextlib.ExitStack() as stack:
        plain, traced = (
            stack.enter_context(
                subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
            )
            for words in (command, [bench.gpuscope, "run", "--kernels", "--", *command])
        )
        for trainer in (plain, traced):
            assert trainer.stdout and trainer.stdout.readline() == "ready\n"
        ratios = []
        for _ in range(4):
            before = step_seconds(plain)
            with watching(bench, "--no-gpm", "--counter-period", "1ms") as watch:
                helper_of(watch)
                ratios.append(step_seconds(traced) / before - 1)
    mean, error = mean_and_error(ratios)
    name = "`--kernels --counters` slowdown, GPU-bound step"
    bench.check(name, f"{mean:+.2%} ± {error:.2%}", "<= 1%", mean <= 0.01)


def main(bench: Bench) -> None:
    for check in (billing, cost, agreement, slowdown):
        bench.attempt(check)
