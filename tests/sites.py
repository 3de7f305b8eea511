"""Machines and programs that miss the GPU for a known reason, for the tests of the verdict."""

import subprocess
import sys
from pathlib import Path

CARD = "sys/bus/pci/devices/0000:01:00.0"
NODES = {"dev/nvidiactl": "", "dev/nvidia0": "", "dev/nvidia-uvm": ""}
# Long enough to be inspected several times on a loaded machine, and past the limit of `too_short`.
LINGER_S = 0.7


def site(machine, files=NODES, bound_to="nvidia"):
    """The options for a root folder with these files and, unless `bound_to` is None, an NVIDIA card."""
    root = machine.folder / "root"
    root.mkdir(exist_ok=True)
    card = {} if bound_to is None else {f"{CARD}/vendor": "0x10de\n", f"{CARD}/class": "0x030200\n"}
    for name, text in (card | files).items():
        write(root / name, text)
    if bound_to:
        (root / CARD / "driver").symlink_to(f"../../drivers/{bound_to}")
    return ["--sysroot", root]


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def build(path, source="", *flags):
    """Compiles C source: to a library if the name has ".so" in it, and otherwise to a program."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    shared = ["-shared", "-fPIC", f"-Wl,-soname,{path.name}"] if ".so" in path.name else []
    command = ["cc", "-o", path, *shared, "-xc", "-", "-xnone", "-Wl,--no-as-needed", *flags, "-ldl"]
    subprocess.run(command, input=source, text=True, check=True)
    return path


def python(code, *libraries):
    """The command line of a program that loads these libraries, runs `code`, and lingers."""
    loads = "".join(f"ctypes.CDLL({str(library)!r})\n" for library in libraries)
    return [sys.executable, "-S", "-c", f"import ctypes, os, time\n{loads}{code}\ntime.sleep({LINGER_S})"]


def verdict_of(machine, *arguments, status=0):
    """Runs a command, checks that its recording gives the same verdict, and returns that."""
    summary = machine.run("-o", "run.db", *arguments, status=status)
    verdict = summary["verdict"]
    assert machine.report("run.db")["verdict"] == verdict
    assert verdict["evidence"]
    if verdict["gpu_used"] != "yes":
        assert verdict["fix"] in summary["text"]
    return verdict | {
        "outcome": (verdict["gpu_used"], verdict["cause"]),
        "said": " ".join(verdict["evidence"]),
        "findings": {finding["id"]: finding["text"] for finding in summary["findings"]},
    }
