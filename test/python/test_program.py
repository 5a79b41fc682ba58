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


def trace_recurrence() -> hop.Function:
    def total(w: Any, h0: Any, xs: Any) -> Any:
        return hop.scan(lambda h, x: (hop.tanh(h @ w + x), None), h0, xs)[0].sum()

    return hop.trace(total, *(hop.ArrayType(shape, np.float64) for shape in ([8, 8], [4, 8], [None, 4, 8])))


@pytest.mark.parametrize(("count", "is_long"), [(40, False), (300, True)])
def test_only_a_long_block_gets_fences_for_the_scheduler(count: int, is_long: bool) -> None:
    compiled = hop.trace(lambda *xs: [x + 1 for x in xs], *[hop.ArrayType([2], float)] * count).compile()
    assert ("MEMBARRIER" in compiled.assembly()) == is_long
    xs = normal(count, 2)
    assert_same(compiled(*xs), list(xs + 1))


def test_a_typical_extent_changes_the_code_but_not_the_results() -> None:
    plain, target = trace_recurrence(), hop.Target.cpu(threads=2)
    short, long = (plain.with_typical_extent(extent).compile(target) for extent in (2, 10**6))
    assert short.assembly() != long.assembly()
    w, h, xs = arguments = normal(8, 8) / 8, normal(4, 8), normal(37, 4, 8)
    for x in xs:
        h = np.tanh(h @ w + x)
    for executable in (short, long):
        assert_same(executable(*arguments), [h.sum()])


def test_a_typical_extent_reaches_both_halves_of_a_split() -> None:
    plain = trace_recurrence()
    forward, backward, _ = plain.with_typical_extent(37).split_vjp([0])
    assert "hop.typical_extent = 37 " in str(forward)
    assert "hop.typical_extent = 37 " in str(backward)
    assert "hop.typical_extent" not in str(plain)


@pytest.mark.parametrize("extent", [0, -1, 2**31])
def test_a_typical_extent_has_a_range(extent: int) -> None:
    function = trace_recurrence()
    assert_refused(lambda: function.with_typical_extent(extent), f"from 1 to 2147483647, not {extent}")


@pytest.mark.parametrize("extent", [2.5, "8", None, 2**70])
def test_a_typical_extent_is_an_integer(extent: Any) -> None:
    function = trace_recurrence()
    assert_refused(lambda: function.with_typical_extent(extent), "an extent")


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


@pytest.mark.parametrize("target", ["interp", "cpu"])
def test_arithmetic_on_extents_may_stand_in_a_shape(target: str) -> None:
    def program(x: Any) -> Any:
        rows, columns = map(hop.asarray, x.shape)
        assert hop.as_extent(hop.asarray(7) // 2) == 3
        count = hop.as_extent(rows * columns - rows % -4 - 9)
        return hop.arange(count), hop.dynamic_slice(x, [0, 1], [x.shape[0], hop.as_extent(columns // 2)])

    executable = hop.trace(program, hop.ArrayType([None, None], np.float64)).compile(target)
    for rows, columns in (3, 5), (6, 2):
        x = np.arange(float(rows * columns)).reshape(rows, columns)
        ramp, window = executable(x)
        assert ramp.tolist() == list(range(rows * columns - rows % -4 - 9))
        assert window.tolist() == x[:, 1 : 1 + columns // 2].tolist()
    with pytest.raises(hop.Error, match="needs an extent that is not negative"):
        executable(np.ones((2, 2)))


@pytest.mark.parametrize(
    ("count", "message"),
    [
        (lambda x: x[0] + x.shape[0], "this one depends on more"),
        (lambda x: x, "of rank 0"),
        (lambda x: hop.asarray(x.shape[0]) / 2, "of rank 0"),
        (lambda x: hop.asarray(2) - 3, "negative extent"),
    ],
)
def test_an_extent_comes_only_from_extents(count: Any, message: str) -> None:
    with pytest.raises(hop.Error, match=message):
        hop.trace(lambda x: hop.zeros(hop.as_extent(count(x))), hop.ArrayType([None], np.int64))
