"""A program for the stand-in GPU: workload.py [--gpu N] STEP...

A step is LOAD:SECONDS, with a load from data/h100-loads.txt; or `init`, `alloc` or `launch` for that one
call; or sleep:SECONDS, say:TEXT or await:FILE. A failed CUDA call ends the GPU steps, as in a program that
falls back to the CPU.
"""

import ctypes
import os
import sys
import time


def main(steps):
    gpu = 0
    if steps[0] == "--gpu":
        gpu, steps = int(steps[1]), steps[2:]
    cuda = ctypes.CDLL("libcuda.so.1")
    context = ctypes.c_void_p()
    working = True
    for step in steps:
        name, _, value = step.partition(":")
        if name == "say":
            print(value, flush=True)
        elif name == "await":
            while not os.path.exists(value):
                time.sleep(0.01)
        elif name == "sleep" or not working:
            time.sleep(float(value or 0))
        else:
            working = bool(context) or cuda.cuInit(0) == 0
            if working and name != "init" and not context:
                working = cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), gpu) == 0
            if working and name == "alloc":
                working = cuda.cuMemAlloc_v2(None, 1 << 20) == 0
            if working and name not in ("init", "alloc", "open"):
                working = cuda.cuLaunchKernel() == 0
            if working and value:
                cuda.standin_set_load(name.encode())
            time.sleep(float(value or 0))


if __name__ == "__main__":
    main(sys.argv[1:])
