"""`gpuscope top` beside nvtop, in pseudo-terminals and in the same run: CPU share and first frame.

nvtop is taken from PATH. Both refresh once a second, at 160x48, while the GPU is busy.
"""

from __future__ import annotations

import fcntl
import os
import pty
import re
import select
import shutil
import statistics
import struct
import subprocess
import termios
import time
from pathlib import Path

from harness import Bench, cpu_seconds, resident_mb, running

WATCH_S = 18
STARTS = 5
WATTS = re.compile(rb"\d+ */ *\d+ *W")  # A frame counts once it shows a reading.
ESCAPES = re.compile(rb"\x1b(\[[0-9;?]*[a-zA-Z]|\(.)")


class Viewer:
    def __init__(self, command: list[str]) -> None:
        self.master, terminal = pty.openpty()
        fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 48, 160, 0, 0))
        env = {**os.environ, "TERM": "xterm-256color", "LC_ALL": "C.UTF-8"}
        self.output = b""
        start = time.perf_counter()
        self.process = subprocess.Popen(command, stdin=terminal, stdout=terminal, stderr=terminal, env=env)
        os.close(terminal)
        while not WATTS.search(ESCAPES.sub(b" ", self.output)):
            if not self.read(5) or time.perf_counter() > start + 5:
                self.process.kill()
                raise RuntimeError(f"{command[0]} drew no power reading: {self.output[-2000:]!r}")
        self.first_frame_ms = 1000 * (time.perf_counter() - start)

    def read(self, patience_s: float) -> bool:
        try:
            more = (
                os.read(self.master, 1 << 16) if select.select([self.master], [], [], patience_s)[0] else b""
            )
        except OSError:  # The program has ended.
            return False
        self.output += more
        return bool(more)

    def close(self) -> None:
        os.write(self.master, b"q")
        deadline = time.monotonic() + 2
        while self.read(1) and time.monotonic() < deadline:
            pass
        self.process.kill()
        self.process.wait()
        os.close(self.master)


def first_frame_ms(command: list[str]) -> float:
    times = []
    for _ in range(STARTS):
        viewer = Viewer(command)
        viewer.close()
        times.append(viewer.first_frame_ms)
    print(command[0], "first frames, ms:", [round(ms) for ms in times])
    return statistics.median(times)


def thread_ms(pid: int) -> list[float]:
    """CPU time by thread, oldest first: the screen's, the analysis's, then each source's."""
    tasks = sorted(Path(f"/proc/{pid}/task").iterdir(), key=lambda task: int(task.name))
    ticks = [(task / "stat").read_text().rsplit(")", 1)[1].split()[11:13] for task in tasks]
    return [1000 * sum(map(int, pair)) / os.sysconf("SC_CLK_TCK") for pair in ticks]


def watch(commands: dict[str, list[str]], bench: Bench) -> dict[str, tuple[float, float]]:
    """Each viewer's percent of a core, after its start, and its resident megabytes."""
    viewers = {name: Viewer(command) for name, command in commands.items()}
    time.sleep(1.5)
    before = {name: cpu_seconds(viewer.process.pid) for name, viewer in viewers.items()}
    print("ms by thread, before:", thread_ms(viewers["gpuscope"].process.pid))
    start = time.monotonic()
    while time.monotonic() < start + WATCH_S:
        for viewer in viewers.values():
            viewer.read(0.05)
    elapsed = time.monotonic() - start
    print("ms by thread, after:", thread_ms(viewers["gpuscope"].process.pid))
    figures = {
        name: (100 * (cpu_seconds(v.process.pid) - before[name]) / elapsed, resident_mb(v.process.pid))
        for name, v in viewers.items()
    }
    for name, viewer in viewers.items():
        (bench.out / f"top-{name}.ansi").write_bytes(viewer.output)
        viewer.close()
    return figures


def main(bench: Bench) -> None:
    commands = {"gpuscope": [bench.gpuscope, "top"]}
    if nvtop := shutil.which("nvtop"):
        commands["nvtop"] = [nvtop, "--delay", "10"]
    steps = ["say:busy", *["loop:gemm:3", "loop:fp32:3", "loop:copy:3"] * 5]
    with running([bench.load, *steps]):
        first = {name: first_frame_ms(command) for name, command in commands.items()}
        figures = watch(commands, bench)
    cpu, resident = figures["gpuscope"]
    peer = figures.get("nvtop")
    bench.check(
        "top: CPU at 1 Hz",
        f"{cpu:.2f}% of a core, {resident:.0f} MB",
        "half of nvtop's",
        cpu <= peer[0] / 2 if peer else None,
        f"nvtop: {peer[0]:.2f}% ({peer[0] / cpu:.1f}x), {peer[1]:.0f} MB" if peer else "nvtop is not on PATH",
    )
    bench.check(
        "top: first frame with readings",
        f"{first['gpuscope']:.0f} ms",
        "100 ms",
        first["gpuscope"] <= 100,
        f"nvtop: {first['nvtop']:.0f} ms ({first['nvtop'] / first['gpuscope']:.1f}x)" if peer else "",
    )
