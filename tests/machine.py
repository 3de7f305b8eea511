"""Runs the real gpuscope on a stand-in machine."""

import contextlib
import json
import os
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
DATA = ROOT / "tests" / "data"
BUILD = Path(os.environ.get("GPUSCOPE_BUILD", ROOT / "build")).resolve()
GPUSCOPE = shlex.split(os.environ.get("GPUSCOPE_COMMAND", "")) or [str(BUILD / "bin" / "gpuscope")]
PATIENCE_S = 120
WITNESS = BUILD / "lib" / "gpuscope" / "libgpuscope-witness.so"
needs_witness = pytest.mark.skipif(not WITNESS.exists(), reason="built without CUPTI's headers")


def workload(*steps):
    """The command line of a program that runs these steps; see workload.py."""
    return [sys.executable, "-S", str(ROOT / "tests" / "workload.py"), *map(str, steps)]


def wait_for(condition, what="the condition"):
    deadline = time.monotonic() + PATIENCE_S
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.02)
    return result


def recorded_watts(load):
    """The mean board power of a load in the data that the stand-in replays."""
    rows = [line.split() for line in (DATA / "h100-loads.txt").read_text().splitlines()]
    milliwatts = [int(row[1]) for row in rows if row[0] == load]
    return sum(milliwatts) / len(milliwatts) / 1000


class Machine:
    """A folder to work in, and stand-in NVIDIA libraries that replay real H100 readings."""

    def __init__(self, folder):
        self.folder = folder
        self.hardware = folder / ".machine"
        self.hardware.mkdir()
        (self.hardware / "loads").symlink_to(DATA / "h100-loads.txt")
        self.settings = {}
        self.started = []
        self.env = {
            name: value for name, value in os.environ.items() if not name.startswith(("CUDA", "NVTX"))
        }
        self.env.update(
            STANDIN_MACHINE=str(self.hardware),
            XDG_STATE_HOME=str(self.hardware / "state"),
            GPUSCOPE_CUPTI=str(BUILD / "standins" / "cupti" / "libcupti.so.13"),
            LC_ALL="C.UTF-8",
        )
        self.use_driver("driver")
        self.set()

    def use_driver(self, name):
        """Picks "driver", "old-driver", or None for a machine that has none."""
        folders = [name, "driver"] if name else []
        self.env["LD_LIBRARY_PATH"] = ":".join(str(BUILD / "standins" / folder) for folder in folders)

    def set(self, **settings):
        """Changes the hardware, also while gpuscope runs. The stand-ins' sources show what they read:
        gpus=8, without="gpm,energy,ring", lost="3", hung="0", init_status=18, pid_offset=500000, ...
        """
        self.settings.update(settings)
        draft = self.hardware / "settings.new"
        draft.write_text("".join(f"{name}={value}\n" for name, value in self.settings.items()))
        draft.rename(self.hardware / "settings")

    def tenant(self, pid, load, gpu=0, since_s=0.0):
        """Makes the driver list a pid with a load, or "gone", whether or not such a process exists."""
        since = time.clock_gettime_ns(time.CLOCK_BOOTTIME) - int(since_s * 1e9)
        with (self.hardware / "timeline").open("a") as timeline:
            timeline.write(f"{since} {gpu} {pid} 0 {load}\n")

    def spawn(self, command, **options):
        """Starts any program, with pipes for its output. It is killed when the test ends."""
        defaults = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        defaults |= {"env": self.env, "cwd": self.folder, "text": True, "start_new_session": True}
        self.started.append(subprocess.Popen(list(map(str, command)), **defaults | options))
        return self.started[-1]

    def start(self, *arguments, **options):
        return self.spawn([*GPUSCOPE, *arguments], **options)

    def gpuscope(self, *arguments, status=0, input=None, **options):
        """Runs gpuscope to its end, and checks its exit status unless that is None."""
        if input is not None:
            options["stdin"] = subprocess.PIPE
        process = self.start(*arguments, **options)
        stdout, stderr = process.communicate(input, timeout=PATIENCE_S)
        assert status is None or process.returncode == status, f"status {process.returncode}: {stderr}"
        return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)

    def run(self, *arguments, status=0):
        """`gpuscope run ARGUMENTS`: its JSON summary, with the text one added as "text"."""
        result = self.gpuscope("run", "--json", "summary.json", *arguments, status=status)
        return json.loads((self.folder / "summary.json").read_text()) | {"text": result.stderr}

    def report(self, *arguments):
        return json.loads(self.gpuscope("report", *arguments, "--json", "-").stdout)

    def close(self):
        for process in self.started:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.kill()
            process.wait()
