"""The rate of f32 multiply-adds that this machine reaches, measured apart from Hop."""

import ctypes
import os
import subprocess
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path


def best_rate(run: Callable[[], float]) -> float:
    def rate() -> float:
        start = time.perf_counter()
        return run() / (time.perf_counter() - start)

    return max(rate() for _ in range(100))


def cpu_peak() -> float:
    with tempfile.TemporaryDirectory() as folder:
        library = Path(folder, "peak.so")
        source = Path(__file__).with_name("MultiplyAdds.cpp")
        flags = ["-O2", "-march=native", "-ffp-contract=fast", "-shared", "-fPIC"]
        subprocess.run([os.environ.get("CXX", "c++"), *flags, source, "-o", library], check=True)
        spin = ctypes.CDLL(str(library)).runMultiplyAdds
    spin.restype = ctypes.c_double

    def spin_on(core: int) -> float:
        # Left alone, threads this short-lived may all stay on one core.
        os.sched_setaffinity(0, {core})
        return float(spin(10_000_000))

    cores = os.sched_getaffinity(0)
    with ThreadPoolExecutor(len(cores)) as pool:
        return best_rate(lambda: sum(pool.map(spin_on, cores)))


def cuda_peak() -> float:
    """A large cuBLAS product without TF32 stands for the peak."""
    import torch

    size = 8192
    matrix = torch.randn(size, size, device="cuda")

    def multiply() -> float:
        torch.mm(matrix, matrix)
        torch.cuda.synchronize()
        return 2.0 * size**3

    return best_rate(multiply)
