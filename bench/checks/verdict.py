"""The verdict on real programs whose truth is known, beside two ways of polling nvidia-smi."""

from __future__ import annotations

import json
import subprocess
import tempfile
import threading
import time
from dataclasses import dataclass
from pathlib import Path

from checks._verdict_matrix import Program, prepare, programs
from harness import Bench, Json, output, running

ATTACH_S = 1.5
SMI_LAG_S = 0.25  # Its utilization trails the work.


class Poller:
    """The numbers that nvidia-smi prints for a query every 100 ms, with the time that each came."""

    def __init__(self, query: str) -> None:
        self.rows: list[tuple[float, int]] = []
        command = ["stdbuf", "-oL", "nvidia-smi", query, "--format=csv,noheader,nounits", "-lms", "100"]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
        threading.Thread(target=self.read, daemon=True).start()

    def read(self) -> None:
        for line in self.process.stdout or ():
            if line.strip().isdigit():
                self.rows.append((time.monotonic(), int(line)))

    def between(self, start: float, end: float) -> set[int]:
        return {value for when, value in list(self.rows) if start <= when <= end}


@dataclass
class Result:
    program: Program
    summary: Json
    by_utilization: bool  # It was above zero at some poll.
    by_process_list: bool  # A process other than the neighbour was listed at some poll.

    @property
    def used(self) -> bool:
        return self.program.truth in ("yes", "elsewhere")

    @property
    def answer(self) -> str:
        return str(self.summary["verdict"]["gpu_used"])

    @property
    def wrong(self) -> bool:
        return self.answer == ("no" if self.used else "yes")

    @property
    def exact(self) -> bool:
        expected = {"yes": None, "elsewhere": "work_in_server"}.get(self.program.truth, self.program.truth)
        findings = {finding["id"] for finding in self.summary["findings"]} | {""}
        decided = self.answer != "unknown" or self.program.truth == "elsewhere"
        return decided and self.summary["verdict"]["cause"] == expected and self.program.finding in findings


def measure(bench: Bench, program: Program, utilization: Poller, listed: Poller) -> Result:
    path = bench.out / f"verdict-{program.name}"
    options = ["-o", f"{path}.db", "--json", f"{path}.json", *program.options]
    prefix = ["unshare", "--pid", "--fork", "--mount-proc"] if program.namespace else []
    with running(program.beside), running(program.command if program.attach else None) as pid:
        time.sleep(2 * SMI_LAG_S if program.beside or program.attach else 0)
        words = (
            ["attach", str(pid), f"--duration={ATTACH_S}", *options]
            if pid
            else ["run", *options, "--", *program.command]
        )
        start = time.monotonic()
        done = subprocess.run([*prefix, bench.gpuscope, *words], capture_output=True, text=True, timeout=120)
        end = time.monotonic()
        time.sleep(SMI_LAG_S)
    Path(f"{path}.txt").write_text(done.stdout + done.stderr)
    neighbours = listed.between(start - SMI_LAG_S, start) if program.beside else set()
    result = Result(
        program,
        json.loads(Path(f"{path}.json").read_text()),
        any(utilization.between(start, end + SMI_LAG_S)),
        bool(listed.between(start, end) - neighbours),
    )
    verdict = result.summary["verdict"]
    mark = "" if result.exact else "WRONG" if result.wrong else "off"
    print(
        f"{mark:5} {program.name}: {program.truth} -> {result.answer} {verdict['cause'] or ''}",
        f"at {verdict['stage']}; {result.summary['duration_s']:.2f} s of {end - start:.2f};",
        f"utilization {result.by_utilization}, list {result.by_process_list}",
        flush=True,
    )
    return result


def await_quiet(utilization: Poller) -> None:
    deadline = time.monotonic() + 5
    while time.monotonic() < deadline and not (utilization.rows and utilization.rows[-1][1] == 0):
        time.sleep(0.05)


def score(bench: Bench, results: list[Result]) -> None:
    total = len(results)
    by_utilization = sum(result.by_utilization != result.used for result in results)
    by_list = sum(result.by_process_list != result.used for result in results)
    wrong, unknown = sum(r.wrong for r in results), sum(r.answer == "unknown" for r in results)
    bench.check(
        "Wrong verdicts",
        f"{wrong} of {total} programs ({unknown} unknown)",
        "0 of at least 25",
        wrong == 0 and total >= 25,
        f"nvidia-smi every 100 ms: {by_utilization} by utilization, {by_list} by its process list",
    )
    noes = [result for result in results if not result.used]
    right = sum(result.exact for result in noes)
    bench.check(
        'Right cause of a "no"',
        f"{right} of {len(noes)}",
        "90%",
        right >= 0.9 * len(noes),
        "nvidia-smi gives none",
    )


def main(bench: Bench) -> None:
    print(output([bench.gpuscope, "doctor"]), flush=True)
    results = []
    with tempfile.TemporaryDirectory() as folder:
        prepare(Path(folder))
        pollers = Poller("--query-gpu=utilization.gpu"), Poller("--query-compute-apps=pid")
        try:
            for program in programs(Path(folder)):
                await_quiet(pollers[0])
                try:
                    results.append(measure(bench, program, *pollers))
                except (OSError, AssertionError, subprocess.TimeoutExpired) as error:
                    bench.check(f"Verdict on {program.name}", f"not measured: {error}", "measured", False)
        finally:
            for poller in pollers:
                poller.process.kill()
    score(bench, results)
