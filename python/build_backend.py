"""Builds the wheel with CMake and the standard library alone, so that pip downloads nothing.

Settings (pip's --config-settings): `prefix`, an installed tree to pack instead of building one, and
`platform`, the wheel's tag.
"""

from __future__ import annotations

import base64
import hashlib
import os
import re
import subprocess
import sysconfig
import tarfile
import tempfile
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VERSION = re.findall(r"project\(gpuscope VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())[0]
STEM = f"gpuscope-{VERSION}"
SOURCES = (
    "CMakeLists.txt",
    "LICENSE",
    "README.md",
    "pyproject.toml",
    "cmake",
    "deploy",
    "docs",
    "include",
    "python",
    "src",
)
METADATA = f"""\
Metadata-Version: 2.1
Name: gpuscope
Version: {VERSION}
Summary: time for the GPU: did my program use it, which part, and how much energy was mine
License: MIT
Requires-Python: >=3.9
"""


def _install(scratch: Path) -> Path:
    build, prefix = scratch / "build", scratch / "prefix"
    jobs = os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL") or str(len(os.sched_getaffinity(0)))
    for arguments in (
        ["-S", str(ROOT), "-B", str(build)],
        ["--build", str(build), "--parallel", jobs],
        ["--install", str(build), "--prefix", str(prefix), "--strip"],
    ):
        subprocess.run(["cmake", *arguments], check=True)
    return prefix


def _contents(prefix: Path) -> dict[str, Path]:
    """The command is installed as itself: a Python launcher would alter what measured programs inherit."""
    package = ROOT / "python" / "gpuscope"
    files = {f"gpuscope/{path.name}": path for path in package.iterdir() if path.is_file()}
    files["gpuscope/lib/libgpuscope.so.0"] = prefix / "lib" / "libgpuscope.so.0"
    files[f"{STEM}.data/scripts/gpuscope"] = prefix / "bin" / "gpuscope"
    # The command and the library each look for their companions beside themselves.
    for path in prefix.glob("lib/gpuscope/*"):
        files[f"gpuscope/lib/gpuscope/{path.name}"] = files[f"{STEM}.data/data/lib/gpuscope/{path.name}"] = (
            path
        )
    for folder in ("man", "bash-completion", "zsh", "fish"):
        for path in (prefix / "share" / folder).glob("*/*"):
            files[f"{STEM}.data/data/{path.relative_to(prefix)}"] = path
    files[f"{STEM}.dist-info/LICENSE"] = ROOT / "LICENSE"
    return files


def _pack(target: Path, files: dict[str, Path], tag: str) -> None:
    record = []
    with zipfile.ZipFile(target, "w") as wheel:

        def add(name: str, data: bytes, mode: int = 0o100644) -> None:
            entry = zipfile.ZipInfo(name)
            entry.external_attr = mode << 16
            wheel.writestr(entry, data, zipfile.ZIP_DEFLATED)
            digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
            record.append(f"{name},sha256={digest},{len(data)}\n")

        for name, path in files.items():
            add(name, path.read_bytes(), path.stat().st_mode)
        add(f"{STEM}.dist-info/METADATA", METADATA.encode())
        about = f"Wheel-Version: 1.0\nGenerator: gpuscope\nRoot-Is-Purelib: false\nTag: {tag}\n"
        add(f"{STEM}.dist-info/WHEEL", about.encode())
        add(f"{STEM}.dist-info/RECORD", "".join([*record, f"{STEM}.dist-info/RECORD,,\n"]).encode())


def prepare_metadata_for_build_wheel(metadata_directory: str, config_settings: object = None) -> str:
    folder = Path(metadata_directory, f"{STEM}.dist-info")
    folder.mkdir()
    (folder / "METADATA").write_text(METADATA)
    return folder.name


def build_wheel(
    wheel_directory: str, config_settings: dict[str, str] | None = None, metadata_directory: str | None = None
) -> str:
    settings = config_settings or {}
    tag = "py3-none-" + settings.get("platform", re.sub(r"[-.]", "_", sysconfig.get_platform()))
    target = Path(wheel_directory, f"{STEM}-{tag}.whl")
    with tempfile.TemporaryDirectory() as scratch:
        prefix = Path(settings["prefix"]) if "prefix" in settings else _install(Path(scratch))
        _pack(target, _contents(prefix), tag)
    return target.name


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    target = Path(sdist_directory, f"{STEM}.tar.gz")
    with tarfile.open(target, "w:gz") as archive, tempfile.TemporaryDirectory() as scratch:
        for name in SOURCES:
            archive.add(
                ROOT / name, f"{STEM}/{name}", filter=lambda e: None if "__pycache__" in e.name else e
            )
        Path(scratch, "PKG-INFO").write_text(METADATA)
        archive.add(Path(scratch, "PKG-INFO"), f"{STEM}/PKG-INFO")
    return target.name
