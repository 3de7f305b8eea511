"""The programs of the verdict's matrix, each with what it really does."""

from __future__ import annotations

import shlex
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from harness import BENCH, output


@dataclass
class Program:
    name: str
    truth: str  # "yes"; "elsewhere" if a server works for it; or the cause of a "no".
    command: list[str]
    options: tuple[str, ...] = ()
    beside: list[str] | None = None  # Someone else's program, which prints a line once it is on the GPU.
    attach: bool = False  # The command prints a line once it is ready, and is then attached to.
    namespace: bool = False
    finding: str = ""  # One that a "yes" should come with.


def python(code: str) -> list[str]:
    return [sys.executable, "-c", code]


TORCH = "import torch; x = torch.ones(512, 512, device={}); print((x @ x).sum())"
JAX = "import jax.numpy as j; x = j.ones((256, 256)); y = x @ x; print(y.sum(), y.device)"
CUPY = "import cupy; print((cupy.arange(1000) * 2).sum())"
NUMBA = """import numpy
numpy.row_stack = numpy.vstack  # Numba needs it, and new NumPy has dropped it.
from numba import cuda
@cuda.jit
def double(a): a[cuda.grid(1)] *= 2
a = cuda.to_device(numpy.ones(32)); double[1, 32](a); print(a.copy_to_host().sum())"""
ONNX = """import numpy, onnxruntime
from onnx import TensorProto, helper as h
x, y = (h.make_tensor_value_info(n, TensorProto.FLOAT, [256, 256]) for n in "xy")
graph = h.make_graph([h.make_node("MatMul", ["x", "x"], ["y"])], "g", [x], [y])
model = h.make_model(graph, ir_version=8, opset_imports=[h.make_opsetid("", 17)]).SerializeToString()
session = onnxruntime.InferenceSession(model, providers=["CUDAExecutionProvider", "CPUExecutionProvider"])
for _ in range(300): session.run(None, {"x": numpy.ones((256, 256), "f")})
print(session.get_providers())"""
POOL = f"""import multiprocessing
def work(_): exec({CUPY!r})
with multiprocessing.get_context("fork").Pool(2) as pool: pool.map(work, range(2))"""
TORCH_FORK = """import multiprocessing, time, torch
torch.cuda.is_available()
def work(_): time.sleep(0.3); return torch.ones(8, device="cuda").sum().item()
with multiprocessing.get_context("fork").Pool(2) as pool: pool.map(work, range(2))"""
NUMPY = """import numpy, time
end = time.time() + 0.7
while time.time() < end: numpy.sort(numpy.random.rand(9999))"""
FALL_BACK = """import ctypes
try: ctypes.CDLL("libcudnn.so.7")
except OSError: print(sum(range(10**7)))"""
SERVER = """import cupy, socket, sys, time
x = cupy.ones(1 << 26); (x * 2).sum()
server = socket.socket(socket.AF_UNIX); server.bind(sys.argv[1]); server.listen(); print("ready", flush=True)
link = server.accept()[0]; end = time.time() + 0.6
while time.time() < end: float((x * 2).sum())
link.close(); time.sleep(60)"""
CLIENT = "import socket, sys; link = socket.socket(socket.AF_UNIX); link.connect(sys.argv[1]); link.recv(1)"


def prepare(folder: Path) -> None:
    """Builds the CUDA programs, and brings the frameworks' files into memory."""
    nvcc = ["nvcc", "-std=c++17", BENCH / "verdict_cases.cu", "-o"]
    jobs: list[list[object]] = [
        [*nvcc, folder / "cases", "-arch=native"],
        [*nvcc, folder / "other-arch", "-gencode=arch=compute_75,code=sm_75"],
        [*nvcc, folder / "old-cublas", "-arch=native", "-Xlinker=--no-as-needed", "-lcublas"],
    ]
    for name in ("torch", "jax.numpy", "cupy", "numba.cuda", "onnx, onnxruntime"):
        jobs.append([*python(f"import {name}")])
    with ThreadPoolExecutor(len(jobs)) as pool:
        list(pool.map(output, jobs))
    old = folder / "old-cublas"  # As if it had been linked on a machine with CUDA 10.
    old.write_bytes(
        old.read_bytes()
        .replace(b"libcublas.so.13", b"libcublas.so.10")
        .replace(b"libcublas.so.12", b"libcublas.so.10")
    )
    toolkit = Path(shutil.which("nvcc") or "").resolve().parent.parent
    (folder / "stubs").mkdir()
    for stub in toolkit.glob("lib64/stubs/libcuda.so"):
        (folder / "stubs" / "libcuda.so.1").symlink_to(stub)


def programs(folder: Path) -> list[Program]:
    def case(*words: object) -> list[str]:
        return [str(folder / "cases"), *map(str, words)]

    busy, socket = case("busy", 60), str(folder / "socket")
    falls_back = TORCH.format("'cuda' if torch.cuda.is_available() else 'cpu'")
    hide = "import os; os.environ['CUDA_VISIBLE_DEVICES'] = '-1'; "
    return [
        Program("pytorch", "yes", python(TORCH.format("'cuda'"))),
        Program("jax", "yes", python(JAX)),
        Program("cupy", "yes", python(CUPY)),
        Program("numba", "yes", python(NUMBA)),
        Program("static-one-10us-kernel", "yes", case("one")),
        Program("static-graph", "yes", case("graph")),
        Program(
            "shell-wrappers",
            "yes",
            ["bash", "-c", f"sh -c {shlex.quote(shlex.join(case('one')) + '; true')} | cat"],
        ),
        Program("multiprocessing-workers", "yes", python(POOL)),
        Program("underscore-exit", "yes", case("exit")),
        Program("crash", "yes", case("crash")),
        Program("killed", "yes", case("killed")),
        Program("probe-then-cpu", "yes", case("probe", 1.5), finding="probe_then_cpu"),
        Program("busy-no-inject", "yes", case("busy", 0.6), ("--no-inject",)),
        Program("busy-env-cleared", "yes", ["env", "-u", "CUDA_INJECTION64_PATH", *case("busy", 0.6)]),
        Program("one-kernel-in-pid-namespace", "yes", case("one"), namespace=True),
        Program("one-kernel-beside-busy", "yes", case("one"), beside=busy),
        Program("attach-busy", "yes", busy, attach=True),
        Program("attach-sparse-10us-kernels", "yes", case("sparse", 60), attach=True),
        Program(
            "client-of-a-server", "elsewhere", [*python(CLIENT), socket], beside=[*python(SERVER), socket]
        ),
        Program("pytorch-never-moved", "gpu_not_selected", python(TORCH.format("'cpu'"))),
        Program(
            "pytorch-hidden", "hidden_by_environment", ["env", "CUDA_VISIBLE_DEVICES=", *python(falls_back)]
        ),
        Program("pytorch-hides-it-itself", "hidden_by_environment", python(hide + falls_back)),
        Program("pytorch-fork-after-init", "fork_after_init", python(TORCH_FORK)),
        Program("jax-on-cpu", "cpu_requested", ["env", "JAX_PLATFORMS=cpu", *python(JAX)]),
        Program("onnxruntime-cpu-package", "cpu_only_build", python(ONNX)),
        Program("numpy", "no_gpu_code", python(NUMPY)),
        Program("cudnn-fall-back", "library_missing", python(FALL_BACK)),
        Program("missing-cublas", "library_missing", [str(folder / "old-cublas"), "one"]),
        Program(
            "wrong-gpu-number", "hidden_by_environment", ["env", "CUDA_VISIBLE_DEVICES=64", *case("one")]
        ),
        Program("stub-libcuda", "stub_libcuda", ["env", f"LD_LIBRARY_PATH={folder / 'stubs'}", *case("one")]),
        Program("other-architecture", "no_kernel_image", [str(folder / "other-arch"), "one"]),
        Program("future-ptx", "driver_too_old", case("future-ptx")),
        Program("out-of-memory", "gpu_full", case("too-big")),
        Program("static-fork-after-init", "fork_after_init", case("fork")),
        Program("counts-devices-only", "gpu_not_selected", case("count")),
        Program("memory-but-no-work", "context_without_work", case("hold", 0.5)),
        Program("lives-50-ms", "gpu_not_selected", case("cpu", 0.05)),
        Program("cpu-beside-busy", "no_gpu_code", python(NUMPY), beside=busy),
        Program("cpu-beside-busy-no-inject", "no_gpu_code", python(NUMPY), ("--no-inject",), beside=busy),
        Program(
            "cpu-beside-busy-in-pid-namespace", "no_gpu_code", python(NUMPY), beside=busy, namespace=True
        ),
        Program("memory-but-no-work-beside-busy", "context_without_work", case("hold", 0.5), beside=busy),
        Program("attach-ready-but-idle", "ready_but_idle", case("hold", 60), attach=True),
        Program(
            "attach-hidden",
            "hidden_by_environment",
            ["env", "CUDA_VISIBLE_DEVICES=", *case("hold", 60)],
            attach=True,
        ),
    ]
