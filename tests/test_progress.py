"""Progress shows on terminals only. An export to a pipe that nobody reads stands for slow work."""

import shlex
import time

from h100_recording import H100
from machine import GPUSCOPE
from terminal import Terminal


def test_slow_work_shows_progress_on_a_terminal_and_erases_it(machine):
    recording = H100("traced", end_s=14).with_kernels().save(machine)
    export = shlex.join([*GPUSCOPE, "report", recording, "--perfetto", "-"])
    slow_reader = "until [ -e go ]; do sleep 0.05; done; cat > trace"
    with Terminal(machine, "-c", f"{export} | ({slow_reader})", program=["sh"]) as terminal:
        assert "%" in terminal.wait_until(f"Reading {recording}")
        (machine.folder / "go").touch()
        assert terminal.finish() == 0
        assert terminal.screen().split() == ["BEFORE", "STATUS", "0"]


def test_slow_work_is_silent_in_a_log(machine):
    recording = H100("traced", end_s=14).with_kernels().save(machine)
    export = machine.start("report", recording, "--perfetto", "-", text=False)
    export.stdout.peek(1)
    time.sleep(1.3)
    assert export.poll() is None
    assert export.communicate()[1] == b""
