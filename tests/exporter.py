"""Starts `gpuscope serve` on a stand-in machine, and scrapes it."""

import http.client
import re
import shlex
import subprocess

import pytest
from machine import GPUSCOPE, PATIENCE_S


class Exporter:
    def __init__(self, machine, *options, cgroups=None):
        """`cgroups` gives the text that it finds in /proc/PID/cgroup, in a mount namespace of its own."""
        command = [*GPUSCOPE, "serve", "--listen", "127.0.0.1:0", *options]
        if cgroups:
            if subprocess.run(["unshare", "-rm", "true"], capture_output=True).returncode:
                pytest.skip("no mount namespaces here")
            mounts = ""
            for pid, text in cgroups.items():
                (machine.hardware / f"cgroup{pid}").write_text(text)
                mounts += f"mount --bind .machine/cgroup{pid} /proc/{pid}/cgroup && "
            command = ["unshare", "-rm", "sh", "-c", f"{mounts}exec {shlex.join(command)}"]
        self.process = machine.spawn(command)
        line = self.process.stderr.readline()
        assert "serving" in line, line
        self.address = re.search(r"http://(.*)/metrics", line)[1]
        self.port = int(self.address.split(":")[1])

    def request(self, path="/metrics", method="GET"):
        connection = http.client.HTTPConnection(self.address, timeout=PATIENCE_S)
        connection.request(method, path)
        response = connection.getresponse()
        return response.status, response.read().decode()

    def scrape(self):
        return Page(self.request()[1])


class Page:
    def __init__(self, text):
        self.text = text
        self.samples = [
            (name, dict(re.findall(r'(\w+)="((?:[^"\\]|\\.)*)"', labels)), float(value))
            for name, labels, value in re.findall(r"^(\w+)\{(.*)\} (\S+)$", text, re.MULTILINE)
        ]

    def all(self, metric, /, **wanted):
        wanted = {key: str(value) for key, value in wanted.items()}
        return [
            value
            for name, labels, value in self.samples
            if name == metric and wanted.items() <= labels.items()
        ]

    def value(self, metric, /, **wanted):
        """None if there is no such series."""
        values = self.all(metric, **wanted)
        assert len(values) <= 1
        return values[0] if values else None
