"""Convolutions and their derivatives, against one product for each tap."""

from functools import partial
from typing import Any

import numpy as np
import pytest

import hop
from checks import assert_same, needs_cuda, normal


def by_taps(x: Any, kernel: Any, stride: Any, dilation: Any) -> Any:
    total: Any = 0
    for tap in np.ndindex(*kernel.shape[2:]):
        spans = zip(tap, kernel.shape[2:], x.shape[2:], stride, dilation, strict=True)
        window = [slice(t * d, size - (taps - 1 - t) * d, s) for t, taps, size, s, d in spans]
        total = total + hop.einsum("oc,nc...->no...", kernel[..., *tap], x[..., *window])
    return total


def convolve(x: Any, kernel: Any, stride: Any, dilation: Any) -> Any:
    return (hop.conv1d if x.ndim == 3 else hop.conv2d)(x, kernel, stride=stride, dilation=dilation)


def slopes(f: Any) -> Any:
    return hop.grad(lambda x, k: sum(hop.sin(y / 4).sum() for y in hop.tree_leaves(f(x, k))), (0, 1))


def three_orders(f: Any) -> Any:
    return lambda x, k: (f(x, k), *slopes(f)(x, k), *slopes(slopes(f))(x, k))


CASES = {
    "dilated": ((2, 3, 20), (2, 3, 3), [1], [2]),
    "strided": ((2, 2, 12), (9, 2, 3), [2], [1]),
    "gaps between the windows": ((1, 2, 15), (2, 2, 2), [5], [2]),
    "more dilated than strided": ((2, 2, 24), (3, 2, 3), [2], [5]),
    "more taps than positions": ((2, 1, 12), (2, 1, 7), [2], [1]),
    "one position": ((2, 2, 4), (8, 2, 3), [7], [1]),
    "image": ((2, 2, 7, 9), (8, 2, 2, 3), [1, 2], [2, 1]),
    "image with unit strides": ((2, 3, 5, 6), (2, 3, 3, 2), [1, 1], [1, 2]),
}


@pytest.mark.parametrize("name", CASES)
def test_like_a_product_for_each_tap(name: str) -> None:
    shape, kernel_shape, stride, dilation = CASES[name]
    x, k = normal(*shape), normal(*kernel_shape, seed=1)
    f, plain = (three_orders(partial(op, stride=stride, dilation=dilation)) for op in (convolve, by_taps))
    want = hop.jit(plain, "interp")(x, k)
    assert_same(hop.jit(f)(x, k), want, 1e-9)

    types = hop.ArrayType([None, shape[1], *[None] * len(stride)], float), hop.ArrayType(k.shape, float)
    assert_same(tuple(hop.trace(f, *types).compile("interp")(x, k)), want, 1e-9)


@needs_cuda
@pytest.mark.parametrize("name", ["dilated", "strided", "image"])
def test_a_gradient_in_a_loop_on_cuda(name: str) -> None:
    shape, kernel_shape, stride, dilation = CASES[name]

    def run(x: Any, k: Any) -> Any:
        def step(h: Any, _: Any) -> Any:
            y = convolve(h, k, stride, dilation)
            return hop.tanh(h + y.mean()), y

        return hop.scan(step, x, hop.arange(3))[1]

    x, k = normal(*shape), normal(*kernel_shape, seed=1)
    assert_same(hop.jit(slopes(run), "cuda")(x, k), hop.jit(slopes(run), "interp")(x, k), 1e-9)


@pytest.mark.parametrize("stride", [1, 2])
def test_any_length(stride: int) -> None:
    def both(op: Any) -> Any:
        f = partial(op, stride=[stride], dilation=[1])
        return lambda x, k: (f(x, k), *slopes(f)(x, k))

    k = normal(2, 2, 3)
    compiled = hop.trace(both(convolve), hop.ArrayType([2, 2, None], float), hop.ArrayType(k.shape, float)).compile()
    for x in normal(2, 2, 3), normal(2, 2, 20):
        assert_same(tuple(compiled(x, k)), hop.jit(both(by_taps), "interp")(x, k), 1e-9)
    for x in normal(2, 2, 0), normal(2, 2, 2):
        assert_same(tuple(compiled(x, k)), (np.zeros((2, 2, 0)), 0 * x, 0 * k))


@pytest.mark.parametrize(("examples", "axes"), [(1, (0, None)), (2, (0, None)), (2, (None, 0))])
def test_vmap(examples: int, axes: tuple[int | None, ...]) -> None:
    both = normal(3, examples, 2, 9), normal(3, 4, 2, 3, seed=1)
    x, k = (part[0] if axis is None else part for part, axis in zip(both, axes, strict=True))
    f, plain = (slopes(hop.vmap(partial(op, stride=[2], dilation=[1]), axes)) for op in (convolve, by_taps))
    assert_same(hop.jit(f)(x, k), hop.jit(plain, "interp")(x, k), 1e-9)


@pytest.mark.parametrize(("stride", "outputs"), [(1, 4), (2, 16)])
def test_the_workspace_does_not_grow_with_the_taps(stride: int, outputs: int) -> None:
    def workspace(taps: int) -> int:
        types = hop.ArrayType([2, 8, 8000], np.float32), hop.ArrayType([outputs, 8, taps], np.float32)
        return hop.trace(slopes(partial(hop.conv1d, stride=stride)), *types).compile().workspace_bytes()

    assert workspace(100) < 1.2 * workspace(4)
