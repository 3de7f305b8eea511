#!/usr/bin/env python3
"""The size of the HTML report of a day on 8 GPUs and of 10 million kernels, and the time it takes to open.

Needs no GPU, but what the tests need: Chromium and Selenium.
"""

from __future__ import annotations

import importlib
import resource
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import long_recordings
from harness import ROOT

sys.path.append(str(ROOT / "tests"))
GPUSCOPE = importlib.import_module("machine").GPUSCOPE
DRAWN_PEAK = "Math.max(...timeline.parts.find(p => p.spec?.unit === 'W').curves().at(-2).values)"
AFTER_PAINT = "requestAnimationFrame(() => setTimeout(() => arguments[0](performance.now())))"


def child_cpu_s() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(name: str, recording: Path) -> None:
    page = recording.with_suffix(".html")
    before = child_cpu_s()
    subprocess.run([*GPUSCOPE, "report", recording, "--html", page], check=True)
    made_s = child_cpu_s() - before
    browser = importlib.import_module("browser").Browser()
    try:
        opened_ms = []
        for _ in range(5):
            browser.open(page)
            opened_ms.append(browser.driver.execute_async_script(AFTER_PAINT))
        peak_w = browser.value(DRAWN_PEAK)
    finally:
        browser.driver.quit()
    print(
        f"{name}: {page.stat().st_size / 1e6:.1f} MB, made in {made_s:.1f} s of CPU, "
        f"opens in {statistics.median(opened_ms) / 1000:.2f} s, "
        f"{'keeps' if peak_w == long_recordings.PEAK_W else 'LOSES'} its peak"
    )


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        day, kernels = Path(folder) / "day.db", Path(folder) / "kernels.db"
        long_recordings.day(GPUSCOPE, day)
        measure("24 hours on 8 GPUs", day)
        long_recordings.kernels(GPUSCOPE, kernels, 10_000_000)
        measure("10 million kernels", kernels)


if __name__ == "__main__":
    main()
