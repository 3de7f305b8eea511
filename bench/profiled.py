"""A program with a profiler of its own: profiled.py WHEN. Prints how many GPU events that recorded."""

from __future__ import annotations

import sys
import tempfile


def with_torch(when: str) -> int:
    import torch
    from torch.profiler import ProfilerActivity, profile

    if when == "after-init":
        torch.cuda.init()
    if when == "after-context":
        torch.empty(8, device="cuda")
    if when == "after-kernels":
        torch.ones(8, device="cuda").sum().item()
    with profile(activities=[ProfilerActivity.CPU, ProfilerActivity.CUDA]) as profiler:
        values = torch.ones(1 << 20, device="cuda")
        for _ in range(100):
            values.mul_(1.0)
        values.sum().item()
    return sum(event.device_type == torch.autograd.DeviceType.CUDA for event in profiler.events())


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
