"""Hop on PyTorch's OpenMP threads."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

import hop

pytestmark = pytest.mark.skipif(not torch.backends.openmp.is_available(), reason="this PyTorch has no OpenMP")


def threads_started_by_a_call(target: hop.Target) -> int:
    x = np.linspace(0, 1, 1 << 18, dtype=np.float32)
    executable = hop.trace(hop.tanh, hop.ArrayType(x.shape, x.dtype)).compile(target)
    expected = torch.from_numpy(x).sin().asin().tanh()  # This starts PyTorch's threads.
    before = set(os.listdir("/proc/self/task"))
    np.testing.assert_allclose(executable(x)[0], expected, atol=1e-5)
    return len(set(os.listdir("/proc/self/task")) - before)


def test_hop_starts_threads_only_if_it_borrows_none() -> None:
    assert threads_started_by_a_call(hop.Target.cpu(2, openmp=True)) == 0
    assert threads_started_by_a_call(hop.Target.cpu(2)) == 1


def test_borrowed_threads_keep_their_denormals() -> None:
    threads_started_by_a_call(hop.Target.cpu(2, openmp=True))
    smallest = torch.full([1 << 18], torch.finfo(torch.float32).tiny, dtype=torch.float32)
    assert (smallest / 2).view(torch.int32).ne(0).all()


ON_GCCS_LIBRARY = """
import ctypes, os, signal, sys
openmp = ctypes.CDLL(sys.argv[1], ctypes.RTLD_GLOBAL)
import numpy as np
import hop

square = hop.jit(lambda x: x @ x, target=hop.Target.cpu(2, openmp=True))
x = np.ones((300, 300), np.float32)
square(x)
halves = []
halve = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(lambda _: halves.append(sys.float_info.min / 2))
openmp.GOMP_parallel(halve, None, 2, 0)
assert len(halves) == 2 and all(halves), halves
if not (child := os.fork()):
    signal.alarm(60)
    os._exit(int(float(square(x)[0, 0]) != 300))
assert os.waitpid(child, 0)[1] == 0
"""


def test_gccs_threads_keep_their_denormals_if_hop_starts_them_and_a_child_does_not_wait_for_them() -> None:
    library = next(Path("/usr/lib").glob("*/libgomp.so.1"), None)
    if library is None:
        pytest.skip("GCC's OpenMP library is not installed")
    subprocess.run([sys.executable, "-c", ON_GCCS_LIBRARY, library], check=True)
