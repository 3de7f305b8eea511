#!/usr/bin/env python3
"""Runs every check that needs a GPU, and prints each figure against its target."""

from __future__ import annotations

import argparse
import importlib
import os
import signal
import sys
import time
from pathlib import Path

from harness import BENCH, ROOT, Bench, output


def build_load(build: Path) -> Path:
    program, source = build / "bench-load", BENCH / "load.cu"
    if not program.exists():
        output(["nvcc", "-O2", "-std=c++17", "-arch=native", source, "-lcublas", "-o", program])
    return program


def markdown(bench: Bench) -> str:
    lines = ["| Check | gpuscope | Target | Met | Peers |", "|---|---|---|---|---|"]
    for row in bench.rows:
        met = "" if row.met is None else "yes" if row.met else "**no**"
        lines.append(f"| {row.name} | {row.measured} | {row.target} | {met} | {row.peer} |")
    return "\n".join(lines) + "\n"


def main() -> int:
    topics = sorted(path.stem for path in (BENCH / "checks").glob("[!_]*.py"))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("topics", nargs="*", default=topics, help=f"by default all: {' '.join(topics)}")
    parser.add_argument("--build", type=Path, default=ROOT / "build", help="holds bin/gpuscope")
    parser.add_argument(
        "--out", type=Path, default=ROOT / "build" / "bench", help="for results and recordings"
    )
    options = parser.parse_args()

    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # Checks then stop what they started.
    out, build = options.out.resolve(), options.build.resolve()
    out.mkdir(parents=True, exist_ok=True)
    os.environ["XDG_STATE_HOME"] = str(out / "state")  # Levels from the user's own runs must not help.
    only_scoring = all(topic.endswith(".score") for topic in options.topics)
    bench = Bench(str(build / "bin" / "gpuscope"), "" if only_scoring else str(build_load(build)), out)
    for topic in options.topics:
        start = time.monotonic()
        print(f"== {topic}", flush=True)
        module, _, function = topic.partition(".")
        bench.attempt(getattr(importlib.import_module(f"checks.{module}"), function or "main"))
        print(f"== {topic} took {time.monotonic() - start:.0f} s", flush=True)
        (out / "results.md").write_text(markdown(bench))
    return 1 if any(row.met is not None and not row.met for row in bench.rows) else 0


if __name__ == "__main__":
    sys.exit(main())
