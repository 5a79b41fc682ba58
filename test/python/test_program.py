"""hop.trace, and running in the caller's own memory."""

from typing import Any

import numpy as np
import pytest

import hop
from checks import assert_refused, assert_same, normal


def test_one_executable_serves_every_length() -> None:
    def program(xs: Any) -> Any:
        steps = xs.shape[0]
        return {"mean": xs.sum(0) / steps, "ramp": hop.arange(steps)[:, None] + hop.zeros((steps, 2))}

    function = hop.trace(program, hop.ArrayType([None, 2], np.float64))
    assert function.argument_types == [hop.ArrayType((None, 2), float)]
    assert function.result_types == [hop.ArrayType([2], float), hop.ArrayType([None, 2], float)]
    assert "tensor<?x2xf64>" in str(function)
    executable = function.compile()
    assert "hop_run" in executable.assembly()
    for length in (1, 5):
        xs = normal(length, 2)
        assert_same(executable(xs), [xs.mean(0), np.arange(length)[:, None] + np.zeros(2)])
    assert_refused(lambda: executable(np.ones(2)), r"argument 0: expected tensor<\?x2xf64>")


def power(x: Any) -> Any:
    return hop.while_loop(lambda v: v < 20, lambda v: v * x, 1.0, max_trips=9)


def run_in_place(executable: hop.Executable, x: float, tape_capacity: int) -> tuple[int, Any]:
    argument = np.array(x)
    [result] = [np.empty(t.shape, t.dtype) for t in executable.result_types((), tape_capacity)]
    size = executable.workspace_bytes((), tape_capacity)
    block = np.empty(size + 64, np.uint8)
    workspace = block.ctypes.data + -block.ctypes.data % 64
    return executable.run([argument.ctypes.data], [result.ctypes.data], workspace, size, (), tape_capacity), result


def test_run_asks_for_the_tape_that_it_needs() -> None:
    executable = hop.trace(hop.grad(power), hop.ArrayType([], float)).compile()
    needed, _ = run_in_place(executable, 2.0, tape_capacity=1)
    assert needed >= 5
    assert run_in_place(executable, 2.0, needed) == (0, 80.0)
    with pytest.raises(hop.Error, match="max_trips"):
        run_in_place(executable, 1.0, 16)


@pytest.mark.parametrize(
    "test", [lambda x: x.shape[0] == 4, lambda x: x.shape != (4,), lambda x: not x.shape[0], np.size]
)
def test_python_cannot_test_an_open_extent(test):
    with pytest.raises(hop.Error, match="unknown until the call"):
        hop.trace(test, hop.ArrayType([None], np.float64))
