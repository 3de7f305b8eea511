"""A program with a profiler of its own: profiled.py WHEN. Prints how many GPU events that recorded; for
PyTorch, only those that it could tie to a call of their own."""

from __future__ import annotations

import json
import sys
import tempfile
from pathlib import Path


def with_torch(when: str) -> int:
    import torch
    from torch.profiler import ProfilerActivity, profile

    if when == "after-init":
        torch.cuda.init()
    if when == "after-context":
        torch.empty(8, device="cuda")
    if when == "after-kernels":
        torch.cuda._sleep(200_000_000)
        torch.cuda.synchronize()  # So the witness leaves in the middle of a call.
    with profile(activities=[ProfilerActivity.CPU, ProfilerActivity.CUDA]) as profiler:
        values = torch.ones(1 << 20, device="cuda")
        for _ in range(100):
            values.mul_(1.0)
        values.sum().item()
    with tempfile.NamedTemporaryFile(suffix=".json") as trace:
        profiler.export_chrome_trace(trace.name)
        events = json.loads(Path(trace.name).read_text())["traceEvents"]

    def correlations(*kinds: str) -> set[int]:
        return {event["args"]["correlation"] for event in events if event.get("cat") in kinds}

    return len(
        correlations("kernel", "gpu_memcpy", "gpu_memset") & correlations("cuda_runtime", "cuda_driver")
    )


def with_jax() -> int:
    import glob

    import jax

    jax.devices()
    with tempfile.TemporaryDirectory() as folder:
        with jax.profiler.trace(folder):
            values = jax.numpy.ones(1 << 20)
            for _ in range(100):
                values = values * 1.5
            values.block_until_ready()
        data = jax.profiler.ProfileData.from_file(glob.glob(f"{folder}/**/*.xplane.pb", recursive=True)[0])
    gpu_lines = [
        line for plane in data.planes if plane.name.startswith("/device:GPU") for line in plane.lines
    ]
    return sum(len(list(line.events)) for line in gpu_lines if line.name.startswith("Stream"))


if __name__ == "__main__":
    print(with_jax() if sys.argv[1] == "jax" else with_torch(sys.argv[1]))
