"""Loops and branches on trees, against plain Python. See also test_reported_faults.py."""

from typing import Any, NamedTuple

import numpy as np
import pytest

import hop
from checks import assert_same, normal


class State(NamedTuple):
    total: Any
    count: Any


XS = normal(5, 3)


def test_scan_takes_and_gives_trees() -> None:
    def step(carry: Any, x: Any) -> Any:
        state = State(carry["state"].total + x["a"] * x["b"][0], carry["state"].count + 1)
        return {"state": state, "nothing": None}, [state.total, None]

    init = {"state": State(np.zeros(3), 0), "nothing": None}
    last, ys = hop.jit(lambda xs: hop.scan(step, init, xs, unroll=4))({"a": XS, "b": (XS,)})
    assert_same(last, {"state": State((XS**2).sum(0), 5), "nothing": None})
    assert_same(ys, [(XS**2).cumsum(0), None])


def test_scan_in_reverse_along_another_axis() -> None:
    _, ys = hop.scan(lambda s, x: (s + x, s + x), np.zeros(5), XS, reverse=True, axis=1)
    assert_same(ys, XS[:, ::-1].cumsum(1)[:, ::-1])


@pytest.mark.parametrize("checkpoint", [2, "auto"])
def test_a_checkpoint_reaches_the_ir_and_keeps_the_gradient(checkpoint: Any) -> None:
    def product(xs: Any) -> Any:
        return hop.scan(lambda s, x: (s * x, None), 1.0, xs, checkpoint=checkpoint)[0]

    xs = XS[:, 0]
    assert "checkpoint" in str(hop.trace(product, hop.ArrayType([5], float)))
    assert_same(hop.grad(product)(xs), xs.prod() / xs)


def test_cond_with_and_without_operands() -> None:
    def program(p: Any, x: Any) -> Any:
        return hop.cond(p, lambda: {"y": x}, lambda: {"y": -x}), hop.cond(p, hop.add, hop.multiply, x, 3)

    assert_same(hop.jit(program)(True, XS), ({"y": XS}, XS + 3))
    assert_same(hop.jit(program)(0, XS), ({"y": -XS}, XS * 3))
    assert_same(program(False, XS), ({"y": -XS}, XS * 3))


def test_switch_takes_the_nearest_branch() -> None:
    choose = hop.jit(lambda i, x: hop.switch(i, [hop.sin, hop.cos, lambda x: 0.0], x))
    assert_same([choose(i, 1.0) for i in (-4, 1, 2, 9)], [np.sin(1.0), np.cos(1.0), 0.0, 0.0])


def test_while_loop() -> None:
    def collatz(n: Any) -> Any:
        def step(s: State) -> State:
            return State(hop.where(s.total % 2, 3 * s.total + 1, s.total // 2), s.count + 1)

        return hop.while_loop(lambda s: s.total != 1, step, State(n, 0), max_trips=111).count

    assert int(collatz(27)) == 111
    with pytest.raises(hop.Error, match="max_trips"):
        hop.jit(collatz)(97)


def test_fori_loop_with_static_and_traced_bounds() -> None:
    def total(stop: Any) -> Any:
        return hop.fori_loop(1, stop, lambda i, s: s + hop.asarray(XS)[i], np.zeros(3))

    assert_same([total(4), hop.jit(total)(4)], [XS[1:4].sum(0)] * 2)


def test_map_and_associative_scan() -> None:
    assert_same(hop.map(lambda row: {"s": row[0] @ row[1]}, (XS, XS)), {"s": (XS**2).sum(1)})
    highest = hop.associative_scan(lambda a, b: [hop.maximum(a[0], b[0])], [XS], axis=-1)
    assert_same(highest, [np.maximum.accumulate(XS, 1)])


def test_a_loop_outside_jit_sees_what_its_body_now_closes_over() -> None:
    scale = np.ones(3)

    def step(s: Any, x: Any) -> Any:
        return s + scale * x, None

    assert_same(hop.scan(step, np.zeros(3), XS)[0], XS.sum(0))
    scale[1] = 2
    assert_same(hop.scan(step, np.zeros(3), XS)[0], scale * XS.sum(0))


def test_a_bodys_own_exception_passes_through_and_tracing_goes_on() -> None:
    def program(x: Any) -> Any:
        with pytest.raises(ZeroDivisionError):
            hop.scan(lambda s, v: (s + v, 1 // 0), 0.0, x)
        return x + 1

    assert_same(hop.jit(program)(XS[0]), XS[0] + 1)


def test_a_weak_carry_does_not_widen_what_is_made_from_it():
    xs = np.arange(1, 4, dtype=np.float32)
    _, before = hop.scan(lambda c, x: (c + x, c), 0.0, xs)
    _, previous = hop.fori_loop(0, 3, lambda i, c: (c[0] + hop.asarray(xs)[i], c[0]), (0.0, 0.0))
    _, last = hop.while_loop(lambda c: c[0] < 2, lambda c: (c[0] + xs[0], c[0]), (0.0, 0.0))
    assert [(x.dtype, x.tolist()) for x in (before, previous, last)] == [
        (np.float32, [0, 1, 3]),
        (np.float32, 3),
        (np.float32, 1),
    ]


def test_a_carry_that_starts_as_an_integer_becomes_the_float_that_the_body_gives() -> None:
    def program(xs: Any) -> Any:
        def shift(_: Any, s: Any) -> Any:
            """Each round of tracing finds one more float."""
            return {"a": s["a"] + xs[0], "b": 2 * s["a"], "c": 2 * s["b"], "n": s["n"] + 1}

        return (
            hop.scan(lambda total, x: (2 * total + x, total), 0, xs)[1],
            hop.while_loop(lambda total: total < 2, lambda total: total + xs[1], 0),
            hop.fori_loop(0, 3, shift, dict.fromkeys("abcn", 0)),
            hop.scan(lambda total, x: (hop.switch(2, [lambda: total, lambda: 0, lambda: total + x]), total), 0, xs)[1],
            hop.scan(lambda n, i: (n + i, n), 0, xs.astype(np.int32))[1],
        )

    f32 = np.float32
    line = {"a": f32(0.75), "b": f32(1), "c": f32(1), "n": 3}
    want = f32([0, 0.25, 2]), f32(3), line, f32([0, 0.25, 1.75]), np.int64([0, 0, 1])
    assert_same(hop.jit(program)(f32([0.25, 1.5, 4])), want)


def test_what_is_made_from_a_weak_integer_carry_keeps_64_bits() -> None:
    _, ys = hop.scan(lambda total, x: (total + x, total * 2_000_000_000), 0, np.int32([1, 2, 3]))
    assert_same(ys, np.int64([0, 2_000_000_000, 6_000_000_000]))


@pytest.mark.parametrize("length", [3, None])
def test_weak_elements_take_the_type_that_combining_them_gives(length: int | None) -> None:
    def program(x: Any) -> Any:
        return hop.associative_scan(lambda a, b: a + b + x.max(), hop.arange(x.shape[0]))

    [ys] = hop.trace(program, hop.ArrayType([length], np.float32)).compile("cpu")(np.full(3, 0.25, np.float32))
    assert_same(ys, np.float32([0, 1.25, 3.5]))


def test_a_loop_that_reads_an_outer_carry_differs_from_one_that_reads_its_own() -> None:
    def program(z: Any, xs: Any) -> Any:
        def step(carry: Any, x: Any) -> Any:
            own = hop.fori_loop(0, 3, lambda _, d: d * x + 1, z)
            a = hop.fori_loop(0, 2, lambda _, e: hop.fori_loop(0, 3, lambda _, d: e * x + 1, z), carry[0])
            return (a, hop.fori_loop(0, 2, lambda _, e: own, carry[1])), None

        return hop.scan(step, (z, z), xs)[0]

    assert_same(hop.jit(program)(np.float64(1), np.array([2.0, 3.0])), (np.float64(67), np.float64(40)))


@pytest.mark.parametrize("dtype", [np.uint8, np.int16, np.uint32])
def test_the_counter_of_a_fori_loop_has_the_dtype_of_its_bounds(dtype: Any) -> None:
    total = hop.jit(lambda n: hop.fori_loop(1, n, lambda i, c: c + i, n), "interp")
    assert_same(total(dtype(5)), dtype(15))
