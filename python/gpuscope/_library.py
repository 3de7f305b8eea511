"""The C API of gpuscope.h, through ctypes."""

from __future__ import annotations

import ctypes
import os
from ctypes import POINTER, c_char, c_char_p, c_double, c_int, c_uint, c_void_p
from typing import Any

MY_GPUS = -1
COUNTERS, NO_GPM = 1, 2
TEXT, JSON, CSV = 0, 1, 2
SHARES = ("busy", "sm", "tensor", "cuda_cores", "fp32", "fp64", "fp16", "integer", "dram")


class Error(RuntimeError):
    """A call that libgpuscope refused or could not carry out."""


class RawFigures(ctypes.Structure):
    _fields_ = (
        ("seconds", c_double),
        ("activity", c_double * len(SHARES)),
        ("own_activity", c_double * len(SHARES)),
        ("activity_error", c_double),
        ("mean_w", c_double),
        ("peak_w", c_double),
        ("total_j", c_double * 2),
        ("added_j", c_double * 2),
        ("work_j", c_double * 2),
        ("why_no_activity", c_char * 256),
        ("why_no_energy", c_char * 256),
    )


# A wheel carries the library. Otherwise it is installed where the loader finds it.
_NAME = "libgpuscope.so.0"
_CARRIED = os.path.join(os.path.dirname(__file__), "lib", _NAME)
_PATH = _CARRIED if os.path.exists(_CARRIED) else _NAME
_waiting = ctypes.CDLL(_PATH)
# These keep the GIL: winning it back from a busy thread would take far longer than the call.
_instant = ctypes.PyDLL(_PATH)


def _function(library: ctypes.CDLL, name: str, result: Any, *arguments: Any) -> Any:
    function = library[f"gpuscope_{name}"]
    function.restype, function.argtypes = result, arguments
    return function


version = _function(_instant, "version", c_char_p)
_last_error = _function(_instant, "last_error", c_char_p)
start = _function(_waiting, "start", c_int, c_uint)
stop = _function(_waiting, "stop", c_int)
device_count = _function(_waiting, "device_count", c_int, POINTER(c_int))
recent = _function(_waiting, "recent", c_int, c_int, c_double, POINTER(RawFigures))
begin = _function(_waiting, "begin", c_void_p, c_char_p)
begin_on_stream = _function(_waiting, "begin_on_stream", c_void_p, c_char_p, c_void_p)
begin_stamp_only = _function(_instant, "begin_stamp_only", c_void_p, c_char_p)
end = _function(_waiting, "end", c_int, c_void_p)
end_stamp_only = _function(_instant, "end", c_int, c_void_p)
region_figures = _function(_waiting, "region_figures", c_int, c_void_p, c_int, POINTER(RawFigures))
release = _function(_instant, "release", None, c_void_p)
region_report = _function(_waiting, "region_report", c_void_p, c_void_p, c_int)
report = _function(_waiting, "report", c_void_p, c_int)
recording_report = _function(_waiting, "recording_report", c_void_p, c_char_p, c_double, c_int)
_free = _function(_instant, "free", None, c_void_p)


def failure() -> Error:
    return Error(_last_error().decode(errors="replace"))


def check(status: int) -> None:
    if status:
        raise failure()


def take(text: int | None) -> str:
    """Decodes and frees a text that the library returned."""
    if not text:
        raise failure()
    try:
        return ctypes.string_at(text).decode()
    finally:
        _free(text)
