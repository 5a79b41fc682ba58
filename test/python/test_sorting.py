"""Sorting, searching, order statistics, running reductions and scatters."""

from typing import Any

import numpy as np
import pytest

import hop
from checks import assert_refused, assert_same, normal
from op_checks import TARGETS, assert_transforms, complex_normal, for_any_length


def awkward(*shape: int, dtype: Any = np.float64) -> Any:
    """Many ties, with zeros of both signs, infinities and NaN."""
    x = np.round(2 * normal(*shape)).astype(dtype)
    for start, value in enumerate([np.nan, np.inf, -np.inf, -np.nan]):
        x.flat[start * 3 :: 17] = value
    return x


def descending(x: Any, axis: int = -1) -> Any:
    return x.shape[axis] - 1 - np.flip(np.argsort(np.flip(x, axis), axis, kind="stable"), axis)


@TARGETS
def test_on_every_target(target: str) -> None:
    def run(x: Any, v: Any) -> Any:
        found = hop.searchsorted(hop.sort(x), v)
        return hop.argsort(x), hop.argsort(v, descending=True), hop.top_k(x, 3)[1], found, hop.cummax(v)

    x, v = awkward(150, dtype=np.float32), awkward(9, dtype=np.float32)[::-1]
    found, best = np.searchsorted(np.sort(x), v).astype(np.int32), descending(x)[:3].astype(np.int32)
    want = np.argsort(x, kind="stable"), descending(v), best, found, np.maximum.accumulate(v)
    assert_same(hop.jit(run, target)(x, v), want)


@pytest.mark.parametrize(("shape", "axis"), [((0,), 0), ((3, 1), 1), ((2, 128), 1), ((129, 2), 0), ((5000,), -1)])
def test_the_order_is_stable(shape: tuple[int, ...], axis: int) -> None:
    x = awkward(*shape)
    got = hop.jit(lambda x: (hop.argsort(x, axis), hop.argsort(x, axis, descending=True), hop.sort(x, axis)))(x)
    assert_same(got, (np.argsort(x, axis, kind="stable"), descending(x, axis), np.sort(x, axis)))


def test_every_kind_of_element() -> None:
    bits = np.random.default_rng(0).integers(0, 2**64, 40, np.uint64)
    bits[:4] = 0, 2**63, 2**63 - 1, 2**64 - 1
    xs = [bits.astype(dtype) for dtype in ("u8", "i8", "u4", "i4", "i2", "u1")]
    xs += [bits % 2 == 0, awkward(40, dtype=np.float16), np.round(complex_normal(40))]
    assert_same(hop.jit(lambda xs: [hop.sort(x) for x in xs])(xs), [np.sort(x) for x in xs], 0)
    keys = np.round(normal(3, 30))
    assert_same(hop.lexsort(keys), np.lexsort(keys))


@pytest.mark.parametrize(("length", "count"), [(5, 0), (5, 5), (200, 4), (300, 100), (20_001, 5)])
def test_top_k(length: int, count: int) -> None:
    x = np.stack([awkward(length), normal(length), np.full(length, -np.inf)])
    best = descending(x)[:, :count]
    assert_same(hop.top_k(x, count), (np.take_along_axis(x, best, 1), best.astype(np.int32)))


@pytest.mark.parametrize("length", [0, 5, 64, 1000])
def test_searchsorted(length: int) -> None:
    a, v = np.sort(awkward(length)), awkward(6, 7) / 2
    got = hop.jit(lambda a, v: [hop.searchsorted(a, v, side) for side in ("left", "right")])(a, v)
    assert_same(got, [np.searchsorted(a, v, "left").astype(np.int32), np.searchsorted(a, v, "right").astype(np.int32)])


def test_many_queries_in_any_order() -> None:
    a = np.sort(awkward(2500) + np.round(normal(2500, seed=1), 2))
    grid = np.linspace(-9, 9, 2100)
    rows = np.stack([grid, -grid, awkward(2100), np.full(2100, np.nan), np.where(grid == grid[70], np.nan, grid)])
    one = hop.jit(lambda v: hop.searchsorted(a, v, "right"))
    want = np.searchsorted(a, rows, "right").astype(np.int32)
    assert_same([one(v) for v in rows], list(want))
    assert_same(hop.vmap(one)(rows), want)


def statistics(m: Any, x: Any) -> Any:
    methods = "linear", "lower", "higher", "midpoint", "nearest"
    quantiles = [m.quantile(x, np.array([0, 0.3, 0.5, 1]), 1, method=method) for method in methods]
    return quantiles, m.median(x), m.median(x, (0, 2), keepdims=True), m.percentile(x, 45.0, -1)


def interpolations(m: Any, x: Any, xp: Any, fp: Any) -> Any:
    single = m.interp(x, xp[:1], fp[:1])
    return m.interp(x, xp, fp), m.interp(x, xp, fp, -5.0, 5.0), m.interp(x, xp, fp, period=1.7), single


def test_statistics_and_interpolation() -> None:
    x = normal(3, 6, 4)
    assert_same(hop.jit(lambda x: statistics(hop, x))(x), statistics(np, x))
    assert_same(hop.median(np.array([[1, np.nan, 2], [1, np.inf, np.inf]]), 1), np.array([np.nan, np.inf]))
    xp, fp = np.sort(normal(20)), normal(20, seed=1)
    points = np.r_[2 * normal(30), xp, -np.inf, np.inf, np.nan]
    with np.errstate(invalid="ignore"):
        want = interpolations(np, points[:-1], xp, fp)
    assert_same(hop.jit(lambda *given: interpolations(hop, *given))(points[:-1], xp, fp), want)
    assert_same(hop.interp(points, xp, fp), np.interp(points, xp, fp))


def test_running_reductions() -> None:
    def run(x: Any) -> Any:
        ends = hop.cumulative_sum(x, axis=1, include_initial=True, reverse=True)
        products = hop.cumulative_prod(x[0], include_initial=True)
        return hop.cumprod(x), hop.cummax(x, 1), hop.cummin(x, 0, True), hop.cumlogsumexp(x, 1), ends, products

    x = normal(3, 5)
    extremes = np.maximum.accumulate(x, 1), np.minimum.accumulate(x[::-1])[::-1]
    ends = np.pad(x[:, ::-1].cumsum(1)[:, ::-1], [(0, 0), (0, 1)])
    assert_same(
        hop.jit(run)(x), (x.cumprod(), *extremes, np.logaddexp.accumulate(x, 1), ends, np.r_[1, x[0].cumprod()])
    )
    assert_transforms(run, x)
    long = np.zeros(100_000, np.float32)
    assert_same(hop.cumlogsumexp(long), np.log(np.arange(1, 100_001)).astype(np.float32), 1e-6)
    assert_same(hop.grad(lambda x: hop.cumprod(x)[-1])(np.array([2.0, 0, 3])), np.array([0.0, 6, 0]))


def test_scatters() -> None:
    at = np.array([2, 0, 2, -1, 2, 9])

    def run(x: Any) -> Any:
        table, rows = x[:4], x[4:]
        return [table.at[at].max(rows), table.at[at].min(rows), table.at[at].multiply(rows), table.at[1:].max(0.0)]

    x = normal(10, 3)
    want = [x[:4].copy() for _ in range(3)]
    for table, ufunc in zip(want, (np.maximum, np.minimum, np.multiply), strict=True):
        ufunc.at(table, at[:-1], x[4:-1])
    assert_same(hop.jit(run)(x), [*want, np.r_[x[:1], np.maximum(x[1:4], 0)]])
    assert_transforms(run, x)


@TARGETS
def test_ties_of_a_scatter_share_the_gradient(target: str) -> None:
    def total(table: Any, values: Any) -> Any:
        at = np.array([0, 0, 0, 1, 1, 1, 2, 9])
        return (table.at[at].max(values) - (-table).at[at].min(-values)).sum() / 2

    got = hop.jit(hop.grad(total, (0, 1)), target)(np.array([0.0, 1, 2]), np.ones(8))
    assert_same(got, (np.array([0, 1 / 4, 1]), np.array([1 / 3] * 3 + [1 / 4] * 3 + [0, 0])))


def test_derivatives_and_batches() -> None:
    def run(x: Any) -> Any:
        def step(h: Any, row: Any) -> Any:
            return hop.sort(h / 2 + row), hop.top_k(h * row, 2)[0]

        curve = hop.interp(x[0], hop.sort(x[1, :20]), x[2, :20])
        return hop.scan(step, x[0], x[1:]), curve, hop.quantile(x[:, :9], hop.sigmoid(x[0, 0]), 1)

    assert_transforms(run, normal(3, 140))


def test_any_length() -> None:
    def run(m: Any, x: Any, v: Any) -> Any:
        return m.sort(x), m.searchsorted(m.sort(x), v).astype(int), m.median(x), m.cumprod(x)

    compiled = for_any_length(lambda x, v: run(hop, x, v), [None], [None])
    for length in 1, 32, 33, 1100:
        x, v = normal(length), normal(7, seed=1)
        assert_same(tuple(compiled(x, v)), run(np, x, v))


def test_mistakes() -> None:
    v = np.ones(3)
    assert_refused(lambda: hop.top_k(v, 4), "cannot take 4 elements")
    assert_refused(lambda: for_any_length(lambda x: hop.top_k(x, 2), [None]), "to be static")
    assert_refused(lambda: hop.sort(v, 1), "axis")
    assert_refused(lambda: hop.searchsorted(np.eye(2), v), "to be a vector")
    assert_refused(lambda: hop.searchsorted(v, v, "up"), "'left' or 'right'")
    assert_refused(lambda: hop.interp(v, v, v[:2]), "a height for each")
    assert_refused(lambda: hop.median(v[:0]), "no element")
    assert_refused(lambda: hop.cummax(v * 1j), "real numbers")
    assert_refused(lambda: hop.cumulative_sum(np.eye(2)), "needs an axis")
