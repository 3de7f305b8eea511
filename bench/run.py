#!/usr/bin/env python3
"""Runs checks that need a GPU, and writes each figure beside its target and its peers in results.md."""

from __future__ import annotations

import argparse
import importlib
import os
import signal
import sys
import time
from pathlib import Path

from harness import BENCH, ROOT, Bench, Row, output
from page import machine, page

# The topics of docs/benchmark.md.
WITH_PEERS = ["cost", "top", "energy", "verdict", "slowdown"]


def build_load(build: Path) -> Path:
    program, source = build / "bench-load", BENCH / "load.cu"
    if not program.exists():
        output(["nvcc", "-O2", "-std=c++17", "-arch=native", source, "-lcublas", "-o", program])
    return program


def main() -> int:
    topics = sorted(path.stem for path in (BENCH / "checks").glob("[!_]*.py"))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "topics", nargs="*", default=WITH_PEERS, help=f"of {' '.join(topics)}; by default those with peers"
    )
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
    command = " ".join(["bench/run.py", *([] if options.topics == WITH_PEERS else options.topics)])
    where = "kept recordings" if only_scoring else machine()
    rows: dict[str, list[Row]] = {}
    for topic in options.topics:
        bench.rows = rows[topic] = []
        start = time.monotonic()
        print(f"== {topic}", flush=True)
        module, _, function = topic.partition(".")
        bench.attempt(getattr(importlib.import_module(f"checks.{module}"), function or "main"))
        print(f"== {topic} took {time.monotonic() - start:.0f} s", flush=True)
        (out / "results.md").write_text(page(command, where, rows))
    return 1 if any(row.met is not None and not row.met for found in rows.values() for row in found) else 0


if __name__ == "__main__":
    sys.exit(main())
