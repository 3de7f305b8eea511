#!/usr/bin/env python3
"""Times `gpuscope import` on generated tegrastats logs. It needs no GPU.

usage: import_speed.py GPUSCOPE [MEGABYTES...]
"""

import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

Values = Callable[[int, int], int]


def cpus(cores: int, pick: Values) -> str:
    return "CPU [" + ",".join(f"{pick(0, 100)}%@{pick(729, 2201)}" for _ in range(cores)) + "]"


def fields(zones: str, rails: str, unit: str, pick: Values) -> str:
    temperatures = [f"{zone}@{pick(40000, 60000) / 1000}C" for zone in zones.split()]
    powers = [f"{rail} {pick(400, 9000)}{unit}/{pick(400, 9000)}{unit}" for rail in rails.split()]
    return " ".join(temperatures + powers)


def agx_orin(pick: Values) -> str:
    return (
        f"RAM {pick(6000, 9000)}/62841MB (lfb 3x4MB) SWAP 0/31421MB (cached 0MB) {cpus(12, pick)} "
        f"EMC_FREQ {pick(0, 60)}%@2133 GR3D_FREQ {pick(0, 99)}%@[1300,1300] NVENC off NVDEC off NVJPG off "
        "NVJPG1 off VIC off OFA off NVDLA0 off NVDLA1 off PVA0_FREQ off APE 174 "
    ) + fields(
        "cpu tboard soc2 tdiode soc0 gpu tj soc1",
        "VDD_GPU_SOC VDD_CPU_CV VIN_SYS_5V0 VDDQ_VDD2_1V8AO",
        "mW",
        pick,
    )


def xavier_nx(pick: Values) -> str:
    """Among the shortest lines that have rails, so the most readings in a megabyte."""
    return (
        f"RAM {pick(2000, 4000)}/6834MB (lfb 27x4MB) SWAP 0/3417MB (cached 2MB) {cpus(6, pick)} "
        f"EMC_FREQ {pick(0, 60)}% GR3D_FREQ {pick(0, 99)}% "
    ) + fields("AUX CPU thermal AO GPU PMIC", "VDD_IN VDD_CPU_GPU_CV VDD_SOC", "mW", pick)


def write_log(path: Path, board: Callable[[Values], str], megabytes: int) -> None:
    pick = random.Random(1).randint
    lines = [board(pick) for _ in range(5000)]
    with path.open("w") as log:
        row = 0
        while log.tell() < megabytes * 1e6:
            for line in lines:
                stamp = time.strftime("%m-%d-%Y %H:%M:%S", time.gmtime(1.75e9 + 0.109 * row))
                log.write(f"{stamp} {line}\n")
                row += 1


def main(gpuscope: str, sizes: list[int]) -> None:
    print("| log | MB | MB/s | MB for each CPU second | peak memory, MB |\n|---|---|---|---|---|")
    for board in (agx_orin, xavier_nx):
        for megabytes in sizes:
            with tempfile.TemporaryDirectory() as folder:
                log = Path(folder) / "tegrastats.log"
                write_log(log, board, megabytes)
                os.sync()
                size = log.stat().st_size / 1e6
                started = time.monotonic()
                # GNU time, since a child of this process would inherit its peak memory.
                command = ["time", "-f", "%U %S %M", gpuscope, "import", str(log), "-o", f"{folder}/log.db"]
                result = subprocess.run(command, check=True, capture_output=True, text=True)
                wall = time.monotonic() - started
                user, system, kibibytes = map(float, result.stderr.splitlines()[-1].split())
                figures = (size, size / wall, size / (user + system), kibibytes * 1024 / 1e6)
                print(f"| {board.__name__} |", *(f"{figure:.0f} |" for figure in figures))


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    main(sys.argv[1], [int(size) for size in sys.argv[2:]] or [100, 1000])
