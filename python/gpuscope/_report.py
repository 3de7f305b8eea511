from __future__ import annotations

import csv
import html
import io
import json
import os
from functools import cached_property
from typing import Any

from . import _library

Table = list[dict[str, Any]]

# These map a figure's name to a text, and stay whole.
_EXPLANATIONS = {"sources", "bounds", "unavailable", "info"}
_TEXT_COLUMNS = {"time", "device", "name", "uuid", "throttle_reasons"}


def _flat(record: dict[str, Any]) -> dict[str, Any]:
    row = {}
    for key, value in record.items():
        if isinstance(value, dict) and key not in _EXPLANATIONS:
            row.update({f"{key}.{inner}": figure for inner, figure in value.items()})
        else:
            row[key] = value
    return row


def _cell(column: str, text: str) -> str | float | None:
    if not text:
        return None
    return text if column in _TEXT_COLUMNS else float(text)


class Report:
    """A result that prints as the command's does. Its tables are lists of rows, which pandas takes."""

    __slots__ = ()

    def _render(self, form: int) -> str:
        raise NotImplementedError

    @property
    def summary(self) -> dict[str, Any]:
        """The JSON summary."""
        summary: dict[str, Any] = json.loads(self._render(_library.JSON))
        return summary

    def _table(self, key: str) -> Table:
        return [_flat(record) for record in self.summary[key]]

    @property
    def devices(self) -> Table:
        return self._table("devices")

    @property
    def power_domains(self) -> Table:
        return self._table("power_domains")

    @property
    def kernels(self) -> Table:
        return self._table("kernels")

    @property
    def ranges(self) -> Table:
        return self._table("ranges")

    def __repr__(self) -> str:
        return self._render(_library.TEXT).rstrip("\n")

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(repr(self))}</pre>"


class Totals(Report):
    """The regions that had ended when `report()` was called."""

    def __init__(self) -> None:
        self._forms = {form: _library.take(_library.report(form)) for form in (_library.JSON, _library.TEXT)}

    def _render(self, form: int) -> str:
        return self._forms[form]


class Recording(Report):
    """A file that `gpuscope run -o`, `attach`, `watch` or `import` wrote."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = os.path.abspath(path)
        self._json = self._read(_library.JSON)

    def _read(self, form: int, interval_s: float = 1) -> str:
        return _library.take(_library.recording_report(os.fsencode(self.path), interval_s, form))

    @cached_property
    def _text(self) -> str:
        return self._read(_library.TEXT)

    def _render(self, form: int) -> str:
        return self._json if form == _library.JSON else self._text

    def timeline(self, interval_s: float = 1) -> Table:
        """A row for each device and interval, with the columns of `gpuscope report --csv`."""
        rows = csv.DictReader(io.StringIO(self._read(_library.CSV, interval_s)))
        return [{column: _cell(column, text) for column, text in row.items()} for row in rows]
