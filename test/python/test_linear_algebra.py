"""Factorisations and solves, at a size that is unrolled and at one that takes loops."""

from typing import Any

import numpy as np
import pytest

import hop
from checks import assert_refused, assert_same, needs_cuda, normal

SIZES = pytest.mark.parametrize("rows", [3, 6])


def positive(a: Any) -> Any:
    return a @ a.mT + np.eye(a.shape[-1])


def everything(a: Any, b: Any) -> Any:
    upper = hop.solve_triangular(a, b, lower=False, unit_diagonal=True)
    return hop.solve(a, b), hop.solve(a, b[..., :1]), upper, hop.cholesky(positive(a)), *hop.slogdet(a)


def with_numpy(a: Any, b: Any) -> Any:
    x, upper = np.linalg.solve(a, b), np.linalg.solve(np.triu(a, 1) + np.eye(a.shape[-1]), b)
    return x, x[..., :1], upper, np.linalg.cholesky(positive(a)), *np.linalg.slogdet(a)


def loss(a: Any, b: Any) -> Any:
    return sum(hop.sin(part / 8).sum() for part in everything(a, b))


def assert_slope(f: Any, *arguments: Any) -> None:
    """Compares the gradient with a finite difference along one direction."""
    ways = [normal(*x.shape, seed=7) for x in arguments]
    slopes = hop.jit(hop.grad(f, tuple(range(len(arguments)))), "interp")(*arguments)
    plain = hop.jit(f, "interp")
    ends = [float(plain(*(x + step * way for x, way in zip(arguments, ways, strict=True)))) for step in (1e-6, -1e-6)]
    got = sum((np.asarray(slope) * way).sum() for slope, way in zip(slopes, ways, strict=True))
    assert got == pytest.approx((ends[0] - ends[1]) / 2e-6, rel=1e-5)


@pytest.mark.parametrize("shape", [(1, 1), (4, 4), (5, 5), (3, 4, 4), (2, 3, 5, 5), (8, 6, 6), (8, 9, 9)])
def test_like_numpy(shape: tuple[int, ...]) -> None:
    a, b = normal(*shape), normal(*shape[:-1], 2, seed=1)
    assert_same(hop.jit(everything)(a, b), with_numpy(a, b), 1e-9)


def test_many_rows() -> None:
    a, b = normal(100, 100) / 4, normal(100, 3, seed=1)
    assert_same(hop.jit(everything)(a, b), with_numpy(a, b), 1e-7)


@SIZES
def test_any_batch_and_any_number_of_columns(rows: int) -> None:
    types = hop.ArrayType([None, rows, rows], float), hop.ArrayType([None, rows, None], float)
    compiled = hop.trace(lambda a, b: (hop.solve(a, b), hop.slogdet(a)[1]), *types).compile("cpu")
    for batch, columns in (3, 2), (0, 1), (1, 0):
        a, b = normal(batch, rows, rows), normal(batch, rows, columns)
        assert_same(tuple(compiled(a, b)), (np.linalg.solve(a, b), np.linalg.slogdet(a)[1]), 1e-9)


@SIZES
@pytest.mark.parametrize("batch", [(), (2,)])
def test_first_and_second_derivatives(rows: int, batch: tuple[int, ...]) -> None:
    a, b = normal(*batch, rows, rows), normal(*batch, rows, 2, seed=1)
    assert_slope(loss, a, b)
    assert_slope(lambda a, b: sum(hop.sin(g / 8).sum() for g in hop.grad(loss, (0, 1))(a, b)), a, b)


@SIZES
@pytest.mark.parametrize("axes", [(0, 0), (None, 0), (0, None)])
def test_vmap_of_the_gradient(rows: int, axes: tuple[int | None, ...]) -> None:
    both = normal(2, rows, rows), normal(2, rows, 2, seed=1)

    def pick(row: Any) -> list[Any]:
        return [x[0] if axis is None else x[row] for x, axis in zip(both, axes, strict=True)]

    slope = hop.grad(loss)
    want = np.stack([hop.jit(slope, "interp")(*pick(row)) for row in range(2)])
    assert_same(hop.jit(hop.vmap(slope, axes))(*pick(slice(None))), want, 1e-9)


@SIZES
def test_bad_matrices(rows: int) -> None:
    singular, holed, indefinite = normal(rows, rows), normal(rows, rows), np.eye(rows)
    singular[:, 1], holed[1, 0], indefinite[1, 1] = 0, np.nan, -1
    x, *_, sign, magnitude = hop.jit(everything)(np.stack([singular, holed]), np.ones((2, rows, 1)))
    assert not np.isfinite(np.asarray(x)[:, :2]).any()
    np.testing.assert_equal([np.asarray(sign), np.asarray(magnitude)], [[0, np.nan], [-np.inf, np.nan]])
    want = np.tril(np.full((rows, rows), np.nan))
    want[:, 0] = indefinite[0]
    np.testing.assert_equal(np.asarray(hop.cholesky(indefinite)), want)


@SIZES
def test_the_other_triangle_is_not_read(rows: int) -> None:
    a, b = np.tril(positive(normal(rows, rows))), normal(rows)
    spoiled = np.where(a == 0, np.nan, a)
    assert_same(hop.solve_triangular(spoiled, b, lower=True), np.linalg.solve(a, b), 1e-9)


@SIZES
def test_a_singular_step_that_nothing_reads_adds_nothing_to_a_gradient(rows: int) -> None:
    def energy(a: Any, ts: Any) -> Any:
        def step(h: Any, t: Any) -> Any:
            return hop.solve(a * t, h) + hop.cholesky(positive(a) * t)[:, 0] + hop.slogdet(a * t)[1], (h * h).sum()

        return hop.scan(step, a[0], ts)[1].sum()

    slope, a = hop.jit(hop.grad(energy), "interp"), normal(rows, rows)
    assert_same(slope(a, np.array([2.0, 1.0, 0.0])), slope(a, np.array([2.0, 1.0, 1.0])), 1e-9)


@needs_cuda
@pytest.mark.parametrize("shape", [(3, 3), (9, 9), (3, 17, 17)])
def test_a_loop_and_its_gradient_on_cuda(shape: tuple[int, ...]) -> None:
    def total(a: Any, b: Any) -> Any:
        return hop.scan(lambda x, t: (hop.tanh(hop.solve(a * t, x)), loss(a * t, x)), b, np.array([1.0, 2.0]))[1].sum()

    both = hop.value_and_grad(total, (0, 1))
    a, b = normal(*shape) / 4 + np.eye(shape[-1])[::-1], normal(*shape[:-1], 2, seed=1)
    assert_same(hop.jit(both, "cuda")(a, b), hop.jit(both, "interp")(a, b), 1e-7)


def test_the_code_does_not_grow_with_the_rows() -> None:
    def count_lines(rows: int) -> int:
        types = hop.ArrayType([rows, rows], float), hop.ArrayType([rows], float)
        slope = hop.grad(lambda a, b: (hop.solve(a, b) * hop.cholesky(a)).sum())
        return hop.trace(slope, *types).compile(hop.Target.cpu(threads=1)).assembly().count("\n")

    assert count_lines(640) < 2 * count_lines(64)


def test_mistakes() -> None:
    assert_refused(lambda: hop.solve_triangular(np.ones((2, 3)), np.ones(2), lower=True), "expected square matrices")
    assert_refused(lambda: hop.solve_triangular(np.eye(2), np.ones((3, 1)), lower=True), "right-hand side")
    assert_refused(lambda: hop.solve(np.ones((2, 3, 3)), np.ones((4, 3, 1))), "right-hand side")
