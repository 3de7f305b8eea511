"""ResNet-50 training steps on random data. Prints the median seconds for a step.

At batch 8 the host cannot launch kernels as fast as the GPU runs them; at batch 256 the GPU is the limit.
With --serve it warms up, prints "ready", and then times a round of steps for each line on stdin, so that
processes under different tools can take turns.
"""

from __future__ import annotations

import argparse
import contextlib
import os
import statistics
import sys
import time
from pathlib import Path

import torch
import torchvision


def pin_to_cpus() -> None:
    """Puts this thread and the backward pass's on two fixed CPUs, which steadies the timing."""
    cpus = sorted(os.sched_getaffinity(0))
    os.sched_setaffinity(0, {cpus[-1]})
    for thread in Path("/proc/self/task").iterdir():
        if (thread / "comm").read_text().startswith("pt_autograd"):
            os.sched_setaffinity(int(thread.name), {cpus[-3 % len(cpus)]})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--batch", type=int, default=8)
    parser.add_argument("--steps", type=int, default=50)
    parser.add_argument("--warmup", type=int, default=5)
    parser.add_argument("--nvtx", action="store_true", help="emit a range for each operator")
    parser.add_argument("--serve", action="store_true")
    options = parser.parse_args()

    torch.manual_seed(0)
    model = torchvision.models.resnet50().cuda().to(memory_format=torch.channels_last)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9)
    images = torch.randn(options.batch, 3, 224, 224, device="cuda").to(memory_format=torch.channels_last)
    labels = torch.randint(1000, (options.batch,), device="cuda")

    def step() -> float:
        start = time.perf_counter()
        optimizer.zero_grad()
        with torch.autocast("cuda", dtype=torch.bfloat16):
            loss = torch.nn.functional.cross_entropy(model(images), labels)
        loss.backward()
        optimizer.step()
        torch.cuda.synchronize()
        return time.perf_counter() - start

    with torch.autograd.profiler.emit_nvtx() if options.nvtx else contextlib.nullcontext():
        for _ in range(options.warmup):
            step()
        if options.serve:
            pin_to_cpus()
            print("ready", flush=True)
        for _ in sys.stdin if options.serve else [""]:
            print(statistics.median(step() for _ in range(options.steps)), flush=True)


if __name__ == "__main__":
    main()
