"""Without a GPU, the cuda target is the simulator that the build makes."""

import ctypes
import os
from pathlib import Path

import hop

SIMULATOR = Path(hop.__file__).parents[2] / "lib" / "libhop-cuda-simulator.so"


def has_gpu() -> bool:
    try:
        return bool(ctypes.CDLL("libcuda.so.1").cuInit(0) == 0)
    except OSError:
        return False


if has_gpu() or SIMULATOR.exists():
    os.environ.setdefault("HOP_CUDA_DRIVER", "libcuda.so.1" if has_gpu() else str(SIMULATOR))
