"""Writes the figures of one run of the checks as a Markdown page."""

from __future__ import annotations

import importlib
import os
import re

from harness import Row, output


def machine() -> str:
    query = ["nvidia-smi", "--id=0", "--query-gpu=name,driver_version", "--format=csv,noheader"]
    card, driver = output(query).strip().split(", ")
    return f"an {card} with driver {driver}, in a machine with {os.cpu_count()} cores"


def method(topic: str) -> str:
    """A topic's docstring, without its lines on how to run it."""
    text = importlib.import_module(f"checks.{topic.partition('.')[0]}").__doc__ or ""
    return re.sub(r"\n\n`run\.py.*", "", text, flags=re.S).strip()


def table(rows: list[Row]) -> list[str]:
    lines = ["| Check | gpuscope | Target | Peers |", "|---|---|---|---|"]
    for row in rows:
        measured = row.measured if row.met is None or row.met else f"**{row.measured}**"
        lines.append(f"| {row.name} | {measured} | {row.target} | {row.peer} |")
    return lines


def page(command: str, where: str, topics: dict[str, list[Row]]) -> str:
    lines = ["# Benchmark", "", f"    {command}", "", f"That command wrote this page in one run, on {where}."]
    lines += ["Each peer ran beside gpuscope. ± is a 95% interval. **Bold** misses its target."]
    for topic, rows in topics.items():
        lines += ["", f"## {topic.replace('_', ' ').capitalize()}", "", method(topic), "", *table(rows)]
    return "\n".join(lines) + "\n"
