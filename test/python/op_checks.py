"""What the tests of ops that are made of other ops share."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pytest

import hop
from checks import assert_same, needs_cuda, normal

TARGETS = pytest.mark.parametrize("target", ["interp", "cpu", pytest.param("cuda", marks=needs_cuda)])


def complex_normal(*shape: int, seed: int = 0) -> Any:
    return normal(*shape, seed=seed) + 1j * normal(*shape, seed=seed + 100)


def assert_transforms(f: Callable[[Any], Any], x: Any, *, second: bool = False) -> None:
    """Compares both modes of differentiation with finite differences, and `vmap` with a loop.

    `x` is real. With `second`, the derivative of the gradient is compared too.
    """

    def loss(x: Any) -> Any:
        parts = [part(leaf) for leaf in hop.tree_leaves(f(x)) for part in (hop.real, hop.imag)]
        return sum((hop.sin(part) * normal(*part.shape, seed=i)).sum() for i, part in enumerate(parts))

    way, step = normal(*x.shape, seed=7), 1e-6
    points = np.stack([x + step * way, x - step * way, x])
    values, slopes = map(np.asarray, hop.jit(hop.vmap(hop.value_and_grad(loss)))(points))
    want = (values[0] - values[1]) / (2 * step)
    assert (slopes[2] * way).sum() == pytest.approx(want, rel=2e-6, abs=1e-7)
    value, tangent = hop.jit(lambda x: hop.jvp(loss, (x,), (way,)))(x)
    assert (float(value), float(tangent)) == pytest.approx((values[2], (slopes[2] * way).sum()), rel=1e-9, abs=1e-12)
    if second:
        curvature = hop.jit(lambda x: hop.jvp(hop.grad(loss), (x,), (way,))[1], "interp")(x)
        assert_same(curvature, (slopes[0] - slopes[1]) / (2 * step), 1e-5)


def for_any_length(f: Callable[..., Any], *shapes: list[int | None]) -> Callable[..., Any]:
    """`f`, compiled once for doubles, where each None is a `?`. It gives a list of the leaves."""
    return hop.trace(f, *(hop.ArrayType(shape, float) for shape in shapes)).compile("cpu")
