from __future__ import annotations

import functools
import inspect
from typing import Any, Callable, TypeVar, cast, overload

from . import _library
from ._figures import Figures, figures_from
from ._report import Report

Function = TypeVar("Function", bound=Callable[..., Any])


def _stream_handle(stream: Any) -> int:
    if hasattr(stream, "__cuda_stream__"):
        return int(stream.__cuda_stream__()[1])
    return int(getattr(stream, "cuda_stream", getattr(stream, "ptr", stream)))


class Measurement(Report):
    """A region of code: a context manager or a decorator. Reading it waits about 1 s for the sensors."""

    __slots__ = ("_ended", "_name", "_region", "_stamp_only", "_stream")

    def __init__(self, name: str | None, stream: int | None, stamp_only: bool) -> None:
        self._name, self._stream, self._stamp_only = name, stream, stamp_only
        self._region: int | None = None
        self._ended = False

    def __enter__(self) -> Measurement:
        if self._region:
            if not self._ended:
                raise _library.Error("this measurement is already running; call measure() for each one")
            _library.release(self._region)
        self._region, self._ended = None, False
        name = None if self._name is None else self._name.encode(errors="replace")
        if self._stamp_only:
            self._region = _library.begin_stamp_only(name)
        elif self._stream is None:
            self._region = _library.begin(name)
        else:
            self._region = _library.begin_on_stream(name, self._stream)
        if not self._region:
            raise _library.failure()
        return self

    def __exit__(self, raised: object, *_: object) -> None:
        self._ended = True
        # The block's own exception says more than a stream that it left broken.
        if (_library.end_stamp_only if self._stamp_only else _library.end)(self._region) and raised is None:
            raise _library.failure()

    def __del__(self, release: Callable[[int | None], None] = _library.release) -> None:
        release(self._region)

    def __reduce__(self) -> Any:
        raise TypeError("a Measurement cannot be copied or pickled; its figures() and summary can")

    def __call__(self, function: Function) -> Function:
        """Measures each call. `gpuscope.report()` has the totals, by default under the function's name."""
        name = self._name or getattr(function, "__qualname__", type(function).__name__)
        region = functools.partial(Measurement, name, self._stream, self._stamp_only)

        def call(*arguments: Any, **keywords: Any) -> Any:
            with region():
                return function(*arguments, **keywords)

        def iterate(*arguments: Any, **keywords: Any) -> Any:
            with region():
                return (yield from function(*arguments, **keywords))

        async def wait(*arguments: Any, **keywords: Any) -> Any:
            with region():
                return await function(*arguments, **keywords)

        if inspect.isasyncgenfunction(function):
            raise TypeError("put `with gpuscope.measure():` inside an asynchronous generator instead")
        plain = iterate if inspect.isgeneratorfunction(function) else call
        wrapper: Callable[..., Any] = wait if inspect.iscoroutinefunction(function) else plain
        return cast(Function, functools.wraps(function)(wrapper))

    def _finished(self) -> int | None:
        if not self._ended:
            raise _library.Error("a measurement has no figures until its `with` block has ended")
        return self._region

    def figures(self, device: int | None = None) -> Figures:
        """For one GPU, by its index in nvidia-smi, or by default for those that this process uses."""
        raw = _library.RawFigures()
        index = _library.MY_GPUS if device is None else device
        _library.check(_library.region_figures(self._finished(), index, raw))
        return figures_from(raw)

    def _render(self, form: int) -> str:
        return _library.take(_library.region_report(self._finished(), form))

    def __repr__(self) -> str:
        return (
            super().__repr__() if self._ended else f"<measurement of {self._name or 'a region'}, not ended>"
        )


@overload
def measure(name: str | None = None, *, stream: Any = None, stamp_only: bool = False) -> Measurement: ...
@overload
def measure(name: Function) -> Function: ...
def measure(name: Any = None, *, stream: Any = None, stamp_only: bool = False) -> Any:
    """Measures a `with` block or, as a decorator, each call of a function.

    By default it waits for the GPU at both ends, so it holds the kernels that it launched. Given a `stream`
    (of PyTorch or CuPy, or a handle) it does the same by events, and never waits. `stamp_only` only reads
    the clock, so kernels that are still queued at an end fall on the wrong side of it.
    """
    if callable(name):
        return measure()(name)
    if stream is None:
        return Measurement(name, None, stamp_only)
    if stamp_only:
        raise ValueError("a stamp-only region has no stream")
    return Measurement(name, _stream_handle(stream), False)
