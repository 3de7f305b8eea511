"""The energy of the same matrix product on CUDA cores and on tensor cores."""

import gpuscope
import torch

gpuscope.start()  # Before CUDA starts, so that the idle board is seen.
for dtype in (torch.float32, torch.bfloat16):
    matrix = torch.randn(8192, 8192, device="cuda", dtype=dtype)
    product = matrix @ matrix  # Loads the kernel.
    with gpuscope.measure(str(dtype)):
        for _ in range(50):
            product = matrix @ matrix
print(gpuscope.report())
