"""The benchmark's recurrences at full width, compiled for a simulated T4 and H100."""

import ctypes
import os
import shutil
import subprocess
from collections.abc import Callable
from typing import Any

import numpy as np
import pytest

import hop
from suites import SUITES
from with_hop import programs, trace_for

pytestmark = pytest.mark.skipif(
    "simulator" not in os.environ.get("HOP_CUDA_DRIVER", ""), reason="only the simulator can be a given GPU"
)

CASES = SUITES["main"]
MULTIPROCESSORS = {75: 40, 90: 132}


def simulate(capability: int, monkeypatch: pytest.MonkeyPatch) -> hop.Target:
    monkeypatch.setenv("HOP_SIMULATOR_SM", str(capability))
    monkeypatch.setenv("HOP_SIMULATOR_MULTIPROCESSORS", str(MULTIPROCESSORS[capability]))
    return hop.Target.cuda()


def make_program(name: str, mode: str) -> tuple[Callable[..., Any], list[Any]]:
    """A function of flat arguments, the last of which is scanned, and those arguments."""
    forward, _, arguments = programs(CASES[name])

    def training(*leaves: Any) -> list[Any]:
        value, gradients = hop.value_and_grad(lambda leaves: (forward(*leaves)[0] ** 2).sum())(leaves)
        return [value, *gradients]

    return forward if mode == "forward" else training, arguments


@pytest.mark.skipif(not shutil.which("ptxas"), reason="ptxas is not on the PATH")
@pytest.mark.parametrize("capability", MULTIPROCESSORS)
@pytest.mark.parametrize("mode", ["forward", "training"])
@pytest.mark.parametrize("name", CASES)
def test_nothing_spills(name: str, mode: str, capability: int, monkeypatch: pytest.MonkeyPatch) -> None:
    program, arguments = make_program(name, mode)
    ptx = trace_for(program, arguments).compile(simulate(capability, monkeypatch)).assembly()
    flags = ["--warn-on-spills", "--warn-on-local-memory-usage", "--warning-as-error"]
    command = ["ptxas", *flags, "-arch", f"sm_{capability}", "-o", os.devnull, "-"]
    assembler = subprocess.run(command, input=ptx, text=True, capture_output=True, check=False)
    assert assembler.returncode == 0, assembler.stderr


@pytest.mark.parametrize("mode", ["forward", "training"])
@pytest.mark.parametrize("name", CASES)
def test_values_are_right_and_launches_do_not_grow(name: str, mode: str, monkeypatch: pytest.MonkeyPatch) -> None:
    count = ctypes.CDLL(os.environ["HOP_CUDA_DRIVER"]).hop_simulator_count
    count.restype = ctypes.c_int64
    program, (*fixed, xs) = make_program(name, mode)
    types = [*(hop.ArrayType(a.shape, a.dtype) for a in fixed), hop.ArrayType((None, *xs.shape[1:]), xs.dtype)]
    function = hop.trace(program, *types)
    executable = function.compile(simulate(90, monkeypatch))
    if name == "solve":
        executable(*fixed, xs[:2])  # Grows the tape, for which the program runs twice.

    launches = []
    for steps in (1, 2):
        before = count(b"launches")
        results = [np.asarray(result) for result in executable(*fixed, xs[:steps])]
        launches.append(count(b"launches") - before)
    assert 0 < launches[0] == launches[1]
    for got, want in zip(results, function.compile("interp")(*fixed, xs[:2]), strict=True):
        assert np.linalg.norm(got - np.asarray(want)) <= 1e-4 * np.linalg.norm(np.asarray(want))
