"""The measured command behaves as it does without gpuscope."""

import os
import pty
import signal
import subprocess
import sys

import pytest
from machine import GPUSCOPE, PATIENCE_S

COUNT_SIGNALS = """
import signal, sys
number = int(sys.argv[1])
signal.pthread_sigmask(signal.SIG_BLOCK, [number])
print("ready", flush=True)
signal.sigwait([number])
print("received", 1 if signal.sigtimedwait([number], 0.5) is None else 2)
"""


def test_streams_pass_through(machine):
    result = machine.gpuscope("run", "-q", "--", "sh", "-c", "cat; echo oops >&2", input="a\0b")
    assert (result.stdout, result.stderr) == ("a\0b", "oops\n")


def test_the_commands_own_options_are_its_own(machine):
    result = machine.gpuscope("run", "--json", "s.json", "printf", "%s ", "--help", "-o", "--", "", "[a,b]")
    assert result.stdout == "--help -o --  [a,b] "


@pytest.mark.parametrize(
    ("script", "status"), [("exit 0", 0), ("exit 42", 42), ("kill -SEGV $$", 139), ("kill -9 $$", 137)]
)
def test_exit_status(machine, script, status):
    assert machine.run("--", "sh", "-c", script, status=status)["exit_code"] == status


def test_commands_that_cannot_start(machine):
    (machine.folder / "data").touch()
    assert "command not found" in machine.gpuscope("run", "--", "no-such-program", status=127).stderr
    assert "Permission denied" in machine.gpuscope("run", "--", "./data", status=126).stderr


@pytest.mark.parametrize(
    "options",
    [["-o", "missing/run.db"], ["--json", "missing/s.json"], ["--bogus"], ["-o", "x", "--json", "./x"]],
)
def test_our_own_failure_comes_before_the_command(machine, options):
    machine.gpuscope("run", *options, "--", "touch", "ran", status=125)
    assert [path.name for path in machine.folder.glob("[!.]*")] == []


def test_inherits_descriptors_and_signal_state_and_nothing_else(machine):
    def inherited(*prefix):
        def prepare():
            signal.signal(signal.SIGHUP, signal.SIG_IGN)
            signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
            os.close(0)

        probe = "import os; print([l for l in open('/proc/self/status') if l[:6] in ('SigBlk', 'SigIgn')],"
        probe += " os.listdir('/proc/self/fd'))"
        return machine.spawn([*prefix, sys.executable, "-c", probe], preexec_fn=prepare).communicate()[0]

    assert inherited(*GPUSCOPE, "run", "-o", "run.db", "--json", "s.json", "--") == inherited() != ""


def test_exit_status_survives_an_ignored_sigchld(machine):
    machine.gpuscope(
        "run", "--", "false", status=1, preexec_fn=lambda: signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    )


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGUSR1])
@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_a_signal_arrives_once(machine, send, number):
    process = machine.start("run", "--", sys.executable, "-c", COUNT_SIGNALS, int(number))
    assert process.stdout.readline() == "ready\n"
    send(process.pid, number)
    stdout, stderr = process.communicate(timeout=PATIENCE_S)
    assert (stdout, process.returncode) == ("received 1\n", 0)
    assert "GPU used" in stderr


def test_ctrl_c_on_a_terminal(machine):
    ours, theirs = pty.openpty()
    script = "test -t 0 && test -t 1 && echo ready && exec sleep 100"
    command = ["setsid", "--ctty", *GPUSCOPE, "run", "--", "sh", "-c", script]
    process = machine.spawn(command, stdin=theirs, stdout=theirs, start_new_session=False)
    assert os.read(ours, 100).startswith(b"ready")
    os.write(ours, b"\x03")
    assert "exit status 130" in process.communicate(timeout=PATIENCE_S)[1]
    assert process.returncode == -signal.SIGINT  # So that a shell's loop stops too.


def test_a_closed_stderr_pipe_does_not_change_the_status(machine):
    read_end, write_end = os.pipe()
    os.close(read_end)
    assert machine.start("run", "--", "sh", "-c", "exit 3", stderr=write_end).wait(PATIENCE_S) == 3


def test_does_not_wait_for_a_daemon_that_the_command_left(machine):
    process = machine.start(
        "run", "--", "sh", "-c", "sleep 1000 &", stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    assert process.wait(PATIENCE_S) == 0
