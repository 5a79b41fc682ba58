"""Without a GPU, the cuda target is the simulator that the build makes."""

import ctypes
import os
from collections.abc import Generator
from pathlib import Path

import pytest

import hop

SIMULATOR = Path(hop.__file__).parents[2] / "lib" / "libhop-cuda-simulator.so"


def has_gpu() -> bool:
    try:
        return bool(ctypes.CDLL("libcuda.so.1").cuInit(0) == 0)
    except OSError:
        return False


if has_gpu() or SIMULATOR.exists():
    os.environ.setdefault("HOP_CUDA_DRIVER", "libcuda.so.1" if has_gpu() else str(SIMULATOR))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call() -> Generator[None]:
    """A GPU needs libdevice for `sin` and the like, which a build may lack."""
    try:
        return (yield)
    except Exception as error:
        if "needs NVIDIA's libdevice" in str(error):
            pytest.skip(str(error))
        raise
