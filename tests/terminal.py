"""Runs gpuscope in a real terminal: a tmux server of the test's own."""

import shlex
import subprocess
import tempfile
from pathlib import Path

from machine import GPUSCOPE, wait_for


class Terminal:
    """The command runs under a shell that notes the terminal's modes before and after it."""

    def __init__(self, machine, *arguments, size=(80, 24), program=GPUSCOPE, **variables):
        self.machine = machine
        self.sockets = tempfile.TemporaryDirectory()  # A socket's path must be short.
        assignments = [f"{name}={value}" for name, value in variables.items()]
        noting_pid = ["sh", "-c", 'echo $$ > pid; exec "$@"', "sh", "env", *assignments]
        command = shlex.join([*noting_pid, *program, *map(str, arguments)])
        script = (
            f"trap : INT QUIT; ulimit -c 0; echo BEFORE; stty -g > modes.before; {command}; status=$?; "
            'stty -g > modes.after; echo "STATUS $status"; read line'
        )
        self.tmux("new-session", "-d", "-x", size[0], "-y", size[1], "bash", "-c", script)

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.tmux("kill-server")
        self.sockets.cleanup()

    def tmux(self, *words):
        command = ["tmux", "-u", "-f", "/dev/null", "-S", Path(self.sockets.name) / "tmux", *map(str, words)]
        options = {"env": self.machine.env, "cwd": self.machine.folder, "encoding": "utf-8"}
        return subprocess.run(command, stdout=subprocess.PIPE, check=True, **options).stdout

    def screen(self, *options):
        return self.tmux("capture-pane", "-p", *options)

    def wait_until(self, condition):
        """Returns the first screen that meets the condition, or holds the text."""
        holds = condition if callable(condition) else lambda screen: condition in screen
        try:
            return wait_for(lambda: holds(screen := self.screen()) and screen, condition)
        except AssertionError as error:
            raise AssertionError(f"{error}; the screen is:\n{self.screen()}") from None

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def resize(self, width, height):
        self.tmux("resize-window", "-x", width, "-y", height)

    def pid(self):
        return int((self.machine.folder / "pid").read_text())

    def finish(self):
        """Waits for the end, checks that the terminal is as it was, and returns the exit status."""
        screen = self.wait_until("STATUS ")
        assert "BEFORE" in screen
        assert self.tmux("display", "-p", "#{alternate_on} #{cursor_flag} #{keypad_cursor_flag}") == "0 1 0\n"
        before, after = ((self.machine.folder / f"modes.{when}").read_text() for when in ("before", "after"))
        assert before == after
        return int(screen.split("STATUS ")[1].split()[0])
