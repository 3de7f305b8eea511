"""Installs gpuscope in each way that a user can. scripts/test-packages runs this, since it builds twice."""

import json
import os
import re
import subprocess
import sys

import pytest
from machine import PATIENCE_S, ROOT, workload
from pytest import approx

DIST = ROOT / "dist"


def call(*command, **options):
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def only(pattern):
    (path,) = DIST.glob(pattern)
    return path


def runs_the_main_job(machine, prefix):
    command = [prefix / "bin" / "gpuscope", "run", "--json", "-", "--", *workload("open:0.5", "gemm:1.5")]
    summary = json.loads(call(*command, env=machine.env, cwd=machine.folder, timeout=PATIENCE_S))
    assert summary["verdict"]["gpu_used"] == "yes"
    assert "launched a kernel" in summary["verdict"]["evidence"][0]  # So the witness was found.
    assert summary["devices"][0]["activity_while_busy"]["tensor"] == approx(0.935, abs=0.05)
    assert summary["devices"][0]["added_j"] > 0


def prints_tensor_use(machine, *command):
    machine.tenant(1, "gemm", since_s=5)
    assert re.match(r"tensor cores +9\d%", machine.spawn(command).stdout.readline())


def build_example(machine, *options):
    build = machine.folder / "example"
    call("cmake", "-S", ROOT / "examples", "-B", build, "-G", "Ninja", *options)
    call("cmake", "--build", build, "--parallel", os.cpu_count())
    return build


@pytest.fixture
def tarball(tmp_path):
    call("tar", "-xf", only("*.tar.gz"), "-C", tmp_path)
    return next(tmp_path.glob("gpuscope-*"))


def test_the_tarball_needs_only_an_old_glibc(tarball):
    binaries = [tarball / "bin/gpuscope", tarball / "lib/libgpuscope.so", *tarball.glob("lib/gpuscope/*")]
    for binary in binaries:
        headers = call("objdump", "-p", binary)
        assert max(map(int, re.findall(r"GLIBC_2\.(\d+)", headers))) <= 28
        assert all(
            re.match(r"lib(c|m|dl|rt|pthread)\.so|ld-linux", x) for x in re.findall(r"NEEDED +(\S+)", headers)
        )
        assert "RPATH" not in headers and "RUNPATH" not in headers
    exported = call("nm", "-Dj", "--defined-only", tarball / "lib/libgpuscope.so").split()
    assert set(exported) == set(
        re.findall(r"(gpuscope_\w+)\(", (tarball / "include/gpuscope/gpuscope.h").read_text())
    )


def test_the_tarball_with_cmake_and_pkg_config(machine, tarball):
    runs_the_main_job(machine, tarball)
    prints_tensor_use(machine, build_example(machine, f"-DCMAKE_PREFIX_PATH={tarball}") / "live")
    flags = call("pkg-config", "--cflags", "--libs", tarball / "lib/pkgconfig/gpuscope.pc").split()
    source = "#include <gpuscope/gpuscope.h>\n"
    source += "int main(void) { int n; return gpuscope_device_count(&n) || n != 1; }\n"
    call(
        "cc",
        "-std=c99",
        "-Wall",
        "-Wpedantic",
        "-Werror",
        "-xc",
        "-",
        "-o",
        machine.folder / "c",
        *flags,
        input=source,
    )
    call(machine.folder / "c", env=machine.env)
    call(
        "c++", "-std=c++11", "-fsyntax-only", "-xc++", "-", flags[0], input="#include <gpuscope/gpuscope.hpp>"
    )


def test_the_deb(machine):
    root = machine.folder / "root"
    (root / "var/lib/dpkg").mkdir(parents=True)
    options = ["--force-depends", "--force-not-root", "--force-bad-path", f"--log={root}/log"]
    call("dpkg", f"--root={root}", *options, "--install", only("*.deb"))
    runs_the_main_job(machine, root / "usr")
    machine.env["LD_LIBRARY_PATH"] += f":{root}/usr/lib"
    machine.env["PYTHONPATH"] = f"{root}/usr/lib/python3/dist-packages"
    prints_tensor_use(machine, sys.executable, ROOT / "examples/live.py")
    for path in ("lib/systemd/system/gpuscope.service", "usr/share/man/man1/gpuscope.1.gz"):
        assert (root / path).stat().st_size > 0


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_pip(machine, source):
    venv = machine.folder / "venv"
    call(sys.executable, "-m", "venv", venv)
    call(
        venv / "bin/pip",
        "install",
        "--no-index",
        only("*.whl") if source == "wheel" else f"git+{ROOT.as_uri()}",
    )
    runs_the_main_job(machine, venv)
    prints_tensor_use(machine, venv / "bin/python", ROOT / "examples/live.py")
    assert list(venv.glob("lib/gpuscope/*"))
    call(venv / "bin/pip", "uninstall", "--yes", "gpuscope")
    assert not [path for path in venv.rglob("*gpuscope*") if path.is_file()]


def test_pip_into_a_folder(machine):
    venv, folder = machine.folder / "venv", machine.folder / "site"
    call(sys.executable, "-m", "venv", venv)
    call(venv / "bin/pip", "install", "--no-index", "--target", folder, only("*.whl"))
    runs_the_main_job(machine, folder)


def test_fetch_content(machine):
    build = build_example(machine, f"-DGPUSCOPE_GIT={ROOT.as_uri()}")
    runs_the_main_job(machine, build / "_deps" / "gpuscope-build")
    prints_tensor_use(machine, build / "live")
