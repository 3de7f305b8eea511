"""The live view, in a real terminal."""

import os
import re
import signal

import jetson_boards
import pytest
from h100_recording import H100, SECOND
from machine import recorded_watts, workload
from terminal import Terminal

BLOCKS = "▁▂▃▄▅▆▇█"
LOADS = ("gemm", "fp32", "one_block", "open", "fp64", "copy", "gemm", "fp32")


def figure(screen, label):
    """The number after a graph's label."""
    found = re.search(rf"^ {label} +([\d.]+)", screen, re.MULTILINE)
    return float(found[1]) if found else -1


def pids(screen):
    table = screen.partition("COMMAND")[2]
    return [int(pid) for pid in re.findall(r"^ +\d+ +(\d+) ", table, re.MULTILINE)]


@pytest.fixture
def eight(machine):
    """Eight GPUs, each with a process whose pid ends in the GPU's number."""
    machine.set(gpus=8)
    for gpu, load in enumerate(LOADS):
        machine.tenant(4_190_000 + gpu, load, gpu, since_s=5)
    return machine


def test_busy_is_shown_beside_what_the_work_runs_on(machine):
    machine.tenant(4_190_000, "one_block", since_s=5)
    with Terminal(machine, "top", "-i", "200ms") as terminal:
        screen = terminal.wait_until(lambda s: figure(s, "busy") > 95 and 0 < figure(s, "SMs active") < 2)
        assert figure(screen, "tensor cores") == 0
        assert figure(screen, "power") == pytest.approx(recorded_watts("one_block"), rel=0.03)
        machine.tenant(4_190_000, "gemm")
        screen = terminal.wait_until(lambda s: figure(s, "tensor cores") > 90 and "held by power cap" in s)
        assert re.search(r"\d+ MHz +\d+°C +0.5/79.6 GiB", screen)
        terminal.wait_until(lambda s: re.search(f"tensor cores .*[{BLOCKS}]$", s, re.MULTILINE))
        terminal.press("q")
        assert terminal.finish() == 0


def test_a_process_is_charged_its_watts_and_is_seen_to_go_idle(machine):
    machine.run("--", *workload("open:0.8"))  # Leaves the idle level behind.
    process = machine.spawn(workload("fp32:600"))
    with Terminal(machine, "top", "-i", "200ms", size=(160, 30)) as terminal:
        added = recorded_watts("fp32") - recorded_watts("vacant")
        row = rf"{process.pid} .* 518 MiB .* (\d+) W .* k?J ± .* working .*workload.py fp32:600"
        terminal.wait_until(
            lambda s: (m := re.search(row, s)) and int(m[1]) == pytest.approx(added, rel=0.05)
        )
        machine.tenant(process.pid, "open")
        terminal.wait_until("holding memory, idle for 2 s")


def test_eight_gpus_and_their_processes_fit_every_size(eight):
    with Terminal(eight) as terminal:  # A bare `gpuscope`.
        screen = terminal.wait_until(
            lambda s: len(pids(s)) == 8 and re.search(r"^  0 +\d+ .* 9\d .*power$", s, re.M)
        )
        assert len(re.findall(r"^  \d .* \d+/700 +\d+ \d\d +1/80", screen, re.MULTILINE)) == 8
        terminal.resize(120, 40)
        terminal.wait_until(
            lambda s: s.count("H100") == 8 and s.count("tensor cores") == 1 and len(pids(s)) == 8
        )
        terminal.resize(200, 50)
        terminal.wait_until(lambda s: s.count("tensor cores") == 8 and re.search("GPU 6, .*GPU 7, ", s))
        terminal.resize(80, 12)
        terminal.wait_until(lambda s: "more: pick one" in s and "q quit" in s and " of 8" in s)
        terminal.resize(30, 4)
        terminal.wait_until("Needs 60x8")
        terminal.resize(80, 24)
        terminal.wait_until(lambda s: len(pids(s)) == 8)


def test_keys_sort_filter_pick_zoom_and_explain(eight):
    in_order = list(range(4_190_000, 4_190_008))
    with Terminal(eight, "top") as terminal:
        terminal.wait_until(lambda s: pids(s) == in_order)
        terminal.press("s", "r")
        terminal.wait_until(lambda s: "PID▼" in s and pids(s) == in_order[::-1])
        terminal.press("s", "s", "s")
        terminal.wait_until(lambda s: "BUSY▼" in s and pids(s)[-1] == 4_190_003)
        terminal.press("/", "0005q", "BSpace", "Enter")
        terminal.wait_until(lambda s: pids(s) == [4_190_005] and "filter: 0005" in s)
        terminal.press("Escape")
        terminal.wait_until(lambda s: len(pids(s)) == 8)
        terminal.press("4", "Right", "-")
        terminal.wait_until(
            lambda s: pids(s) == [4_190_005] and figure(s, "mem bandwidth") > 80 and "2 s per column" in s
        )
        terminal.press("?")
        terminal.wait_until("nvidia-smi's figure")
        terminal.press("x", "a", "+")
        terminal.wait_until(lambda s: len(pids(s)) == 8 and "1 s per column" in s)


def test_a_pause_freezes_the_screen_and_loses_nothing(machine):
    with Terminal(machine, "top", "-i", "200ms") as terminal:
        terminal.wait_until(lambda s: figure(s, "tensor cores") == 0)
        terminal.press("Space")
        paused = terminal.wait_until("resume")
        machine.run("--no-inject", "--", *workload("gemm:1"))
        assert terminal.screen() == paused
        terminal.press("Space")
        terminal.wait_until(lambda s: re.search(f"tensor cores .*[{BLOCKS}]", s))


def test_a_hung_gpu_stops_neither_the_keys_nor_the_others(machine):
    machine.set(gpus=2)
    with Terminal(machine, "top", "-i", "200ms") as terminal:
        terminal.wait_until("GPU 1, ")
        machine.set(hung="0")
        terminal.wait_until(lambda s: re.search("GPU 0, .*stopped answering", s))
        machine.tenant(4_190_001, "gemm", gpu=1)
        terminal.press("1")
        terminal.wait_until(lambda s: figure(s, "tensor cores") > 90)
        terminal.press("q")
        assert terminal.finish() == 0


def test_figures_that_a_card_lacks_are_explained_and_never_drawn_as_zero(machine):
    machine.set(without="gpm")
    machine.tenant(4_190_000, "gemm", since_s=5)
    with Terminal(machine, "top", "-i", "200ms") as terminal:
        screen = terminal.wait_until("--counters")
        assert figure(screen, "busy") == 100
        assert figure(screen, "tensor cores") == -1
        assert "POWER is unknown" in screen


def test_a_replay_shows_the_recorded_figures(machine):
    recording = H100("untraced")
    start = next(start for name, start, _ in recording.steps() if "tensor" in name)
    to = (start - recording.start) / SECOND + 2.5
    with Terminal(
        machine, "top", "--replay", recording.save(machine), "--from", to - 1, "--to", to
    ) as terminal:
        screen = terminal.wait_until(f"replay ended at {to:.1f} s")
        assert figure(screen, "tensor cores") == pytest.approx(93.5, abs=2)
        assert figure(screen, "power") == pytest.approx(699, rel=0.03)
        assert re.search(f"CUDA cores .*[{BLOCKS}]", screen)  # The earlier loads are in the history.


@pytest.mark.parametrize("locale", ["C", "C.UTF-8", "xx_XX.UTF-8"])
def test_names_stay_text_in_any_locale(machine, locale):
    name = "\x1b]0;owned\x07\x1b[2J\x9b31m訓練%s"
    machine.spawn([name, *workload("gemm:600")[1:]], executable=workload()[0])
    with Terminal(machine, "top", LC_ALL=locale, NO_COLOR=1, size=(120, 24)) as terminal:
        screen = terminal.wait_until(
            lambda s: "owned" in s and figure(s, "tensor cores") > 0 and "q quit" in s
        )
        assert f"?]0;owned??[2J?31m{'??' if locale == 'C' else '訓練'}%s" in screen
        assert screen.isascii() == (locale == "C")
        assert "owned" not in terminal.tmux("display", "-p", "#{pane_title}")
        assert not re.search(r"\x1b\[(3[0-8]|9\d)", terminal.screen("-e"))


def test_colour_is_the_default(machine):
    with Terminal(machine, "top", NO_COLOR="", TERM="xterm-256color") as terminal:
        terminal.wait_until("tensor cores")
        assert re.search(r"\x1b\[38;5;\d+mtensor cores", terminal.screen("-e"))


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGQUIT, signal.SIGSEGV])
def test_the_terminal_is_restored_after_a_signal(machine, ending):
    with Terminal(machine, "top") as terminal:
        terminal.wait_until("tensor cores")
        os.kill(terminal.pid(), ending)
        assert terminal.finish() == (0 if ending in (signal.SIGINT, signal.SIGTERM) else 128 + ending)


@pytest.mark.parametrize(
    ("arguments", "variables", "status", "message"),
    [
        (["--replay", "missing.db"], {}, 1, "cannot read missing.db"),
        (["--speed", "2"], {}, 2, "go with --replay"),
        ([], {"LD_LIBRARY_PATH": ""}, 1, "no GPU to measure"),
        ([], {"TERM": "no-such-terminal"}, 1, "terminfo entry for TERM=no-such-terminal"),
        ([], {"TERM": "dumb"}, 1, "gpuscope watch"),
    ],
)
def test_a_failure_is_told_on_the_restored_terminal(machine, arguments, variables, status, message):
    with Terminal(machine, "top", *arguments, size=(200, 24), **variables) as terminal:
        assert terminal.finish() == status
        assert message in terminal.screen()


def test_a_pipe_is_pointed_to_the_commands_that_suit_it(machine):
    result = machine.gpuscope("top", status=1)
    assert "needs a terminal" in result.stderr
    assert result.stdout == ""


def test_a_jetson_shows_its_rails_memory_controller_and_cpu(machine):
    machine.use_driver(None)
    jetson_boards.agx_orin(machine.folder / "root")
    with Terminal(machine, "top", "--sysroot", "root", "-i", "200ms") as terminal:
        screen = terminal.wait_until(lambda s: figure(s, "VDD_GPU_SOC") == 2.4 and "--counters" in s)
        assert figure(screen, "power") == 7.3
        for fact in ("AGX Orin", "EMC clock 2000 MHz", "EMC load 15%", "CPU clock 900 MHz", "power mode 20W"):
            assert fact in screen
