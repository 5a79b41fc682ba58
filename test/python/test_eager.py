"""Calls outside `jit`, which compile only for a new program, and `disable_jit`."""

import threading
from collections.abc import Callable
from typing import Any

import numpy as np
import pytest

import hop
from checks import assert_refused, assert_same, normal

XS = normal(6, 3)


@pytest.fixture
def compiled(monkeypatch: pytest.MonkeyPatch) -> list[Any]:
    """Each function that has been compiled since the test began."""
    functions, compile_for = [], hop._core.compile
    monkeypatch.setattr(hop._core, "compile", lambda f, target: functions.append(f) or compile_for(f, target))
    return functions


def plain_recurrence(w: Any, gain: Any) -> Any:
    h = np.zeros(3)
    for x in XS:
        h = np.tanh(gain * h @ w + x)
    return h


def recurrence(w: Any, gain: Any) -> Any:
    return hop.scan(lambda h, x: (hop.tanh(gain * h @ w + x), None), hop.zeros(3), XS)[0]


def weights(n: int) -> Any:
    return [np.zeros((3, 3)), np.ones((3, 3)), normal(3, 3, seed=n)][min(n, 2)]


def table(n: int) -> Any:
    return normal(5000, 2, seed=n)


# A function of a number in Hop, and the same in NumPy.
CASES: dict[str, tuple[Callable[[int], Any], Callable[[int], Any]]] = {
    "operator": (lambda n: hop.asarray(np.int32([1, 2])) * n, lambda n: np.int32([1, 2]) * n),
    "where": (lambda n: hop.where(n > 1, n, 0), lambda n: np.where(n > 1, n, 0)),
    "update": (lambda n: hop.asarray(XS).at[n, :].add(n), lambda n: XS + n * (np.arange(6) == n)[:, None]),
    "roll": (lambda n: hop.roll(XS, n, 0), lambda n: np.roll(XS, n, 0)),
    "linspace": (lambda n: hop.linspace(0, n, 3), lambda n: np.linspace(0, n, 3)),
    "trips": (lambda n: hop.fori_loop(0, n, lambda i, total: total + i, n), lambda n: n + sum(range(n))),
    "limit": (lambda n: hop.while_loop(lambda x: x < n, lambda x: x + 0.75, 0.0), lambda n: -(-n // 0.75) * 0.75),
    "scan": (lambda n: recurrence(weights(n), n / 2), lambda n: plain_recurrence(weights(n), n / 2)),
    "hop weights": (lambda n: recurrence(hop.asarray(weights(n)), n), lambda n: plain_recurrence(weights(n), n)),
    "cond": (lambda n: hop.cond(n > 1, lambda: weights(n), lambda: XS[:3]), lambda n: weights(n) if n > 1 else XS[:3]),
    "grad": (lambda n: hop.grad(lambda x, k: k * (x @ weights(n)).sum())(XS[0], n), lambda n: n * weights(n).sum(1)),
    "vmap": (lambda n: hop.vmap(lambda x: (table(n) @ x[:2]).sum())(XS), lambda n: XS[:, :2] @ table(n).sum(0)),
    "pullback": (lambda n: hop.vjp(lambda x: x @ weights(n), XS)[1](XS)[0], lambda n: XS @ weights(n).T),
}


@pytest.mark.parametrize("name", CASES)
def test_new_numbers_and_weights_compile_nothing(name: str, compiled: list[Any]) -> None:
    in_hop, in_numpy = CASES[name]
    in_hop(5)
    compiled.clear()
    for n in range(5):
        assert_same(in_hop(n), in_numpy(n))
    assert not compiled


def test_an_op_is_not_even_traced_for_a_new_integer(monkeypatch: pytest.MonkeyPatch) -> None:
    x = hop.asarray(np.uint8([3]))
    assert (200 - x).tolist() == [197]
    assert_refused(lambda: 256 - x, "256 does not fit")
    assert_refused(lambda: -1 - x, "-1 does not fit")
    monkeypatch.delattr(hop._core, "trace")
    assert (255 - x).tolist() == [252]


def test_a_new_shape_compiles(compiled: list[Any]) -> None:
    assert [hop.full(n, 1.5).shape for n in (1013, 1014, 1013)] == [(1013,), (1014,), (1013,)]
    assert len(compiled) == 2


def test_a_number_is_still_checked() -> None:
    x = hop.asarray(np.int32([2]))
    assert (x + 1).tolist() == [3] and (x**3).tolist() == [8]
    assert_refused(lambda: x + 2**40, "does not fit")
    assert_refused(lambda: x**-1, "negative power")
    assert_refused(lambda: hop.map(lambda row: row + 2**40, x), "does not fit")


def test_each_use_of_an_array_sees_its_elements_then(compiled: list[Any]) -> None:
    def weighted(x: Any) -> Any:
        scratch = np.ones(7)
        total = x * scratch + x * scratch
        scratch[:] = 10
        return (total + x * scratch).sum()

    assert hop.grad(weighted)(np.ones(7)).tolist() == [12] * 7
    assert len(compiled[0].argument_types) == 3


def test_a_long_python_loop_has_few_arguments(compiled: list[Any], monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(hop._captures, "_MOST_SMALL_ARGUMENTS", 4)
    assert float(hop.grad(lambda x: sum((x * k for k in range(11)), x))(1.0)) == 56
    assert len(compiled[-1].argument_types) == 5


def control_flow(xs: Any, see: Callable[[Any], Any]) -> Any:
    def step(total: Any, x: Any) -> Any:
        see(total)
        total = hop.cond(x.sum() > 0, lambda t: t + x[0], lambda t: 0.5, total)
        return total, {"before": total * x, "none": None}

    total, ys = hop.scan(step, 0.0, xs, reverse=True, axis=1)
    doubled = hop.while_loop(lambda v: see(v) or v < 9, lambda v: v * 2, 1)
    summed = hop.fori_loop(1, 3, lambda i, v: see(i) or v + xs[i, 0], np.float32(0))
    rows = hop.map(lambda row: hop.switch(7, [hop.negative, hop.sum, hop.max][1:], row), xs)
    return total, ys, doubled, summed, rows, hop.scan(lambda c, x: (c, x), 1.0, xs[:0])


def test_without_jit_the_loops_give_the_same_and_python_sees_values() -> None:
    xs, seen = normal(3, 4, dtype=np.float32), []
    run = hop.jit(lambda xs: control_flow(xs, lambda x: seen.append(str(x))))
    want = run(xs)
    assert all("traced" in text for text in seen)
    seen.clear()
    with hop.disable_jit():
        assert_same(run(xs), want, 1e-6)
        assert seen[0] == "0.0" and seen[4:] == ["1", "2", "4", "8", "16", "1", "2"]
        with hop.disable_jit(False):
            run(xs)
    run(xs)
    assert len(seen) == 11


def test_disable_jit_keeps_the_checks_and_the_transforms() -> None:
    with hop.disable_jit():
        assert float(hop.jit(hop.grad(lambda x: hop.fori_loop(0, 2, lambda i, y: y * x, x)))(2.0)) == 12
        assert_refused(lambda: hop.scan(lambda c, x: (x, None), np.float64(0), XS), "carry starts as tensor<f64>")
        assert_refused(lambda: hop.while_loop(lambda x: True, lambda x: x, 0, max_trips=2), "max_trips")
        assert_refused(lambda: hop.scan(lambda c, x: (c, x), 0, (XS, XS.T)), "differ along axis 0")


def test_disable_jit_holds_for_one_thread() -> None:
    seen = []
    describe = hop.jit(lambda x: seen.append(str(x)))
    with hop.disable_jit():
        (thread := threading.Thread(target=describe, args=(1,))).start()
        thread.join()
        describe(1)
    assert ["traced" in text for text in seen] == [True, False]
