"""Times scrapes of `gpuscope serve` on the stand-in driver, with 8 GPUs and 500 processes in Slurm jobs.

It needs the tests' build, and no GPU: /usr/bin/python3 bench/scrape.py
"""

from __future__ import annotations

import importlib
import socket
import statistics
import sys
import tempfile
import time
from pathlib import Path

from harness import ROOT, cpu_seconds, resident_mb

GPUS, PROCESSES, SCRAPES, SLOW_CLIENTS = 8, 500, 2000, 100


def scrape(port: int, buffer: bytearray) -> tuple[float, int]:
    start, size = time.perf_counter(), 0
    with socket.create_connection(("127.0.0.1", port)) as client:
        client.sendall(b"GET /metrics HTTP/1.1\r\n\r\n")
        while received := client.recv_into(buffer):
            size += received
    return time.perf_counter() - start, size


def main(folder: Path) -> None:
    sys.path.append(str(ROOT / "tests"))
    machine = importlib.import_module("machine").Machine(folder)
    try:
        machine.set(gpus=GPUS)
        pids = [machine.spawn(["sleep", "600"], stdout=None, stderr=None).pid for _ in range(PROCESSES)]
        cgroups = {pid: f"0::/slurm/job_{i // (2 * GPUS)}/step_0\n" for i, pid in enumerate(pids)}
        exporter = importlib.import_module("exporter").Exporter(machine, "--dcgm-names", cgroups=cgroups)
        for i, pid in enumerate(pids):
            machine.tenant(pid, "fp32", i % GPUS)
        time.sleep(5)
        cpu = cpu_seconds(exporter.process.pid)
        time.sleep(10)
        cpu = (cpu_seconds(exporter.process.pid) - cpu) / 10
        buffer, seconds, slow = bytearray(1 << 22), [], []
        for i in range(SCRAPES):
            if i % (SCRAPES // SLOW_CLIENTS) == 0:  # It asks, and never reads the answer.
                slow.append(socket.create_connection(("127.0.0.1", exporter.port)))
                slow[-1].sendall(b"GET /metrics HTTP/1.1\r\n\r\n")
            time.sleep(0.005)
            elapsed, size = scrape(exporter.port, buffer)
            seconds.append(elapsed)
        cuts = statistics.quantiles(seconds, n=100)
        print(f"page {size / 1e3:.0f} kB, median {cuts[49] * 1e3:.2f} ms, p99 {cuts[98] * 1e3:.2f} ms")
        print(f"resident {resident_mb(exporter.process.pid):.1f} MB, {cpu:.1%} of a core between scrapes")
    finally:
        machine.close()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
