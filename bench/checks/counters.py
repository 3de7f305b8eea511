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
REQUIRED = ["busy", "tensor", "fp32"]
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


def agreement(bench: Bench, period: str, kernels: list[str]) -> None:
    """Two gpuscopes watch the same loads: one with GPM only, one with counters only."""
    truth = bench.out / f"counters-{period}.truth"
    sampled, reference = bench.out / f"counters-{period}.db", bench.out / f"counters-{period}-gpm.db"
    counters = ["--no-gpm", "--counter-period", period, "-o", sampled]
    with watching(bench, "-o", reference), watching(bench, *counters) as watch:
        helper = helper_of(watch)
        began, cpu = time.monotonic(), cpu_seconds(helper)
        subprocess.run([bench.load, "--truth", truth, *(f"loop:{name}:1.8" for name in kernels)], check=True)
        share = (cpu_seconds(helper) - cpu) / (time.monotonic() - began)
        cost = f"{share:.1%} of a core, {resident_mb(helper):.0f} MB"
    if period == "1ms":
        bench.check("counter helper at 1 ms", cost, "<= 10%", share <= 0.1, "a naive sampler: 13 to 25%")
    else:
        bench.check(f"counter helper at {period}", cost, "", None)

    differences = []
    for name, *stamps in (line.split("\t") for line in truth.read_text().splitlines() if "loop:" in line):
        start, end = int(stamps[0]) + MARGIN_NS, int(stamps[1]) - MARGIN_NS
        both = zip(SHARES, points(sampled, "counters", start, end), points(reference, "gpm", start, end))
        pairs = {share: (ours, gpm) for share, ours, gpm in both if ours is not None or share in REQUIRED}
        print(name, describe_samples(sampled, start, end))
        print("   ", *(f"{share} {ours:.2f}/{gpm:.2f}" for share, (ours, gpm) in pairs.items()))
        differences += [abs(ours - gpm) for ours, gpm in pairs.values()]
    worst = max(differences)
    bench.check(
        f"counters at {period} against GPM", f"at most {worst:.2f} points", "within 1 point", worst <= 1
    )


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
    for stored in (bench.out / "state" / "gpuscope").glob("*"):
        print(stored.read_text())
    subprocess.run([bench.gpuscope, "calibrate", "--counters", "--duration", "1.5"], check=False)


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
        for _ in range(5):
            before = step_seconds(plain)
            with watching(bench, "--counter-period", "1ms") as watch:
                helper_of(watch)
                ratios.append(step_seconds(traced) / before - 1)
    mean, error = mean_and_error(ratios)
    name = "`--kernels --counters` slowdown, GPU-bound step"
    bench.check(name, f"{mean:+.2%} ± {error:.2%}", "<= 1%", mean <= 0.01)


def main(bench: Bench) -> None:
    billing(bench)
    agreement(bench, "1ms", ["gemm", "fp32", "fp64", "copy"])
    agreement(bench, "10ms", ["gemm", "fp32"])
    agreement(bench, "100ms", ["fp32"])
    slowdown(bench)
