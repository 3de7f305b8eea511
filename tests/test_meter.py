"""Power meters: live, joined to a recording afterwards, and read by eye."""

import os
import pty
import random
import threading
import time
import tty
from datetime import datetime

import jetson_boards as boards
import pytest
from jetson_boards import Simulation
from pytest import approx

START = 1_750_000_000
IDLE_W, LOAD_W = 2.2, 7.0


@pytest.fixture
def tk1(machine):
    machine.use_driver(None)
    return boards.tk1(machine.folder / "root")


def meter(summary):
    (domain,) = summary["power_domains"]
    return domain


def write_log(path, runs, first, last, step=0.1, ahead=0, stamp=None):
    """A noisy meter that averages over each step, with the board loaded from each start to its end."""
    noise = random.Random(1)
    stamp = stamp or (lambda at: datetime.fromtimestamp(at).isoformat(" ", "milliseconds"))
    rows = ["Time,Power (W)"]
    for row in range(round((last - first) / step)):
        at = first + row * step
        loaded = (
            sum(max(0, min(end, at + step / 2) - max(start, at - step / 2)) for start, end in runs) / step
        )
        rows.append(f"{stamp(at + ahead)},{IDLE_W + loaded * (LOAD_W - IDLE_W) + noise.gauss(0, 0.03):.3f}")
    path.write_text("\n".join(rows) + "\n")
    return path


@pytest.fixture
def recording(machine):
    """A TK1's 8 s, loaded from 2 s to 7 s."""
    lines = [
        f"{START + 0.05 + row / 10:.2f} RAM 598/1892MB cpu [9%,off]@204 GR3D {99 * (20 <= row < 70)}%@852"
        for row in range(81)
    ]
    machine.gpuscope("import", "-", "-o", "run.db", input="\n".join(lines) + "\n")
    return "run.db"


RUN = [(START + 2, START + 7)]
WORK_J = 5 * (LOAD_W - IDLE_W)


def test_a_log_whose_clock_is_seven_seconds_off(machine, tk1):
    with Simulation(tk1, {}) as board:
        machine.run("--sysroot", tk1.root, "-o", "run.db", "--", *board.command(5))
    start, truth = board.loaded_from, board.loaded_s * (LOAD_W - IDLE_W)
    for step, ahead in [(0.1, 7), (0.1, -7), (0.01, 7), (1, 7)]:
        log = write_log(
            machine.folder / "meter.csv",
            [(start, start + board.loaded_s)],
            start - 20.3,
            start + 25,
            step,
            ahead,
        )
        summary = machine.report("run.db", "--meter", log)
        print("step", step, "truth", truth, "measured", meter(summary)["energy_j"]["work"])
        assert meter(summary)["energy_j"]["work"] == approx(truth, rel=0.05)
        assert summary["devices"][0]["added_j"] == approx(truth, rel=0.05)
        assert "matching its power" in summary["info"]["meter"]
        assert float(summary["info"]["meter"].split()[-1]) == approx(-ahead, abs=0.5)


@pytest.mark.parametrize(
    "log, options, method",
    [
        ({}, [], "its stamps, which its power confirms"),
        ({}, ["--align", "activity"], "matching its power"),
        ({"ahead": 7}, ["--offset", "-7"], "--offset -7"),
        ({"ahead": 3600}, [], "matching its power"),
        ({"stamp": lambda at: f"{at - START + 30:.1f}"}, [], "matching its power"),
        ({"stamp": lambda at: f"{at - START + 30:.1f}"}, ["--offset", "-30"], "--offset -30"),
        ({"stamp": lambda at: f"{datetime.fromtimestamp(at):%T.%f}"}, ["--align", "stamps"], "its stamps"),
    ],
)
def test_the_report_says_how_the_clocks_were_lined_up(machine, recording, log, options, method):
    path = write_log(machine.folder / "meter.csv", RUN, START - 30, START + 30, **log)
    summary = machine.report(recording, "--meter", path, *options)
    assert summary["info"]["meter"].startswith(f"lined up by {method}")
    assert meter(summary)["energy_j"]["work"] == approx(WORK_J, rel=0.02)


def test_among_repeats_the_stamps_choose_and_without_them_nothing_does(machine, recording):
    runs = [(START - 18, START - 13), *RUN, (START + 22, START + 27)]
    path = write_log(machine.folder / "meter.csv", runs, START - 30, START + 40, ahead=3)
    method = machine.report(recording, "--meter", path)["info"]["meter"]
    assert float(method.split()[-1]) == approx(-3, abs=0.1)
    write_log(path, runs, START - 30, START + 40, stamp=lambda at: f"{at - START + 30:.1f}")
    assert (
        "in 3 places; give --offset"
        in machine.gpuscope("report", recording, "--meter", path, status=1).stderr
    )


def test_right_stamps_survive_a_cpu_that_draws_more_than_the_gpu(machine):
    lines = [
        f"{START + row / 10:.1f} RAM 1/2MB cpu [9%]@204 GR3D {99 * (row >= 50)}%@852\n" for row in range(101)
    ]
    machine.gpuscope("import", "-", "-o", "run.db", input="".join(lines))
    watts = [2] * 300 + [8] * 50 + [3.5] * 50 + [2] * 300
    rows = [f"{START - 29.95 + row / 10:.2f},{value}\n" for row, value in enumerate(watts)]
    (machine.folder / "meter.csv").write_text("time,watts\n" + "".join(rows))
    assert meter(machine.report("run.db", "--meter", "meter.csv"))["added_j"] == approx(37.5, rel=0.02)


def test_a_flat_log_keeps_its_stamps_or_is_refused(machine, recording):
    path = write_log(machine.folder / "meter.csv", [], START - 30, START + 30)
    summary = machine.report(recording, "--meter", path)
    assert "could not confirm" in summary["info"]["meter"]
    assert meter(summary)["energy_j"]["work"] == approx(0, abs=0.2)
    assert "same_watts" in [finding["id"] for finding in summary["findings"]]
    write_log(path, [], START + 300, START + 360)
    assert "does not cover the run" in machine.gpuscope("report", recording, "--meter", path, status=1).stderr


def test_a_slow_meter_covers_the_whole_run(machine, recording):
    path = write_log(
        machine.folder / "meter.csv", [(START - 100, START + 100)], START - 32, START + 40, step=5
    )
    domain = meter(machine.report(recording, "--meter", path, "--idle-watts", IDLE_W))
    assert domain["energy_j"]["work"] == approx(8 * (LOAD_W - IDLE_W), rel=0.02) and not domain["bounds"]


def test_watts_read_by_eye(machine, tk1):
    by_eye = ["--idle-watts", 2.2, "--load-watts", 5.2]
    live = machine.run("--sysroot", tk1.root, *by_eye, "--", "sleep", 0.3)
    machine.run("--sysroot", tk1.root, "-o", "run.db", "--", "sleep", 0.3)
    for summary in (live, machine.report("run.db", *by_eye)):
        (gpu,) = summary["devices"]
        assert gpu["added_j"] == approx(3 * summary["duration_s"])
        assert gpu["energy_error_j"]["added"] > 0.02 * gpu["added_j"]
        assert "read by eye" in summary["info"]["meter"]
    assert "needs --idle-watts" in machine.gpuscope("report", "run.db", "--load-watts", 5, status=2).stderr


def feed(descriptor, line, header=b""):
    """Writes `line()` every 20 ms until the result is called."""
    done = threading.Event()

    def write():
        os.write(descriptor, header)
        while not done.wait(0.02):
            os.write(descriptor, line())

    thread = threading.Thread(target=write)
    thread.start()
    return lambda: (done.set(), thread.join(), os.close(descriptor))


def test_a_pipe_of_currents_splits_into_idle_and_work(machine, tk1):
    pipe = machine.folder / "meter"
    os.mkfifo(pipe)
    with Simulation(tk1, {}) as board:
        line = lambda: b"%.3f;%d\r\n" % (time.time(), 600 if board.flag.exists() else 200)  # noqa: E731
        stop = feed(os.open(pipe, os.O_RDWR), line, b"time;current [mA]\r\n")
        try:
            summary = machine.run(
                "--sysroot", tk1.root, "--meter", pipe, "--volts", 12, "--", *board.command(2)
            )
        finally:
            stop()
    (gpu,) = summary["devices"]
    assert gpu["levels_w"]["idle"] == approx(2.4, rel=0.02)
    assert gpu["energy_j"]["work"] == approx(4.8 * board.loaded_s, rel=0.1)


def test_a_serial_line_joined_in_mid_number(machine, tk1):
    ours, theirs = pty.openpty()
    tty.setraw(theirs)
    stop = feed(ours, lambda: b"12.5\n", b"5\n")
    try:
        summary = machine.run(
            "--sysroot", tk1.root, "--meter", os.ttyname(theirs), "--idle-watts", 2, "--", "sleep", 1
        )
    finally:
        stop()
        os.close(theirs)
    assert meter(summary)["power_w"]["mean"] == approx(12.5)


def test_a_hwmon_file_stands_beside_a_boards_own_rails(machine):
    machine.use_driver(None)
    tree = boards.nano(machine.folder / "root")
    tree.write("power1_input", 6500000)
    summary = machine.run(
        "--sysroot", tree.root, "--meter", tree.root / "power1_input", "--baseline", 0.3, "--", "sleep", 0.2
    )
    assert summary["devices"][0]["power_w"]["mean"] == approx(4)
    assert summary["power_domains"][-1]["power_w"]["mean"] == approx(6.5)


def test_a_meter_that_gives_nothing_says_why(machine, tk1):
    assert (
        "cannot read the meter"
        in machine.gpuscope("run", "--meter", "absent", "--", "true", status=125).stderr
    )
    tk1.write("curr1_input", 500)
    summary = machine.run(
        "--sysroot", tk1.root, "--meter", tk1.root / "curr1_input", "--idle-watts", 2, "--", "true"
    )
    assert (
        meter(summary)["energy_j"]["total"] is None
        and "give --volts" in meter(summary)["unavailable"]["power_w"]
    )
