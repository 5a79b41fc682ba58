"""The modes of `pad`, pooling, and transposed convolutions."""

from typing import Any

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

import hop
from checks import assert_refused, assert_same, normal
from op_checks import TARGETS, assert_transforms, for_any_length

MODES = "edge", "wrap", "reflect", "symmetric"


def paddings(m: Any, x: Any) -> Any:
    return [m.pad(x, widths, mode) for mode in MODES for widths in (1, [(0, 3), (4, 2)], [(11, 8), (0, 0)])]


def test_modes_of_pad() -> None:
    any_rows = for_any_length(lambda x: paddings(hop, x), [None, 4])
    for x in normal(3, 4), normal(1, 4):
        assert_same(hop.jit(lambda x: paddings(hop, x), "interp")(x), paddings(np, x))
        assert_same(list(any_rows(x)), paddings(np, x))
    ends = [(1, 2), (3, 4)]
    assert_same(hop.pad(x, ends, constant_values=ends), np.pad(x, ends, constant_values=ends))


def windows(x: Any, size: int, stride: int = 1, dilation: int = 1) -> Any:
    return sliding_window_view(x, (size - 1) * dilation + 1, -1)[..., ::stride, ::dilation]


@TARGETS
def test_on_every_target(target: str) -> None:
    def run(x: Any) -> Any:
        return hop.max_pool2d(x, 2), hop.avg_pool1d(hop.pad(x, (0, 2), "wrap"), 11, 2)

    x = normal(4, 12, dtype=np.float32)
    want = x.reshape(2, 2, 6, 2).max((1, 3)), windows(np.pad(x, (0, 2), "wrap"), 11, 2).mean(-1)
    assert_same(hop.jit(run, target)(x), want, 1e-6)


def test_windows_of_any_size() -> None:
    shapes = [(1, 1, 1), (3, 2, 2), (9, 1, 1), (37, 3, 2), (80, 1, 1)]

    def run(x: Any) -> Any:
        sums = [hop.reduce_window(x, 0.0, hop.add, (n,), (s,), window_dilation=(d,)) for n, s, d in shapes]
        return sums, [hop.max_pool1d(x, n, s, 0, d) for n, s, d in shapes]

    x = normal(80)
    want = [windows(x, *shape).sum(-1) for shape in shapes], [windows(x, *shape).max(-1) for shape in shapes]
    assert_same(hop.jit(run)(x), want)
    assert_same(for_any_length(run, [None])(x), hop.tree_leaves(want))


def test_padded_windows() -> None:
    def run(x: Any, n: Any) -> Any:
        least = hop.reduce_window(x, np.inf, hop.minimum, (4,), (3,), "SAME")
        return least, hop.avg_pool1d(x, 3, 2, 1, count_include_pad=False), hop.max_pool1d(n, 2, 1, 1)

    x, n = normal(7), np.array([-3, -9], np.int32)
    padded = np.pad(x, (1, 2), constant_values=np.nan)
    want = np.nanmin(windows(padded, 4, 3), -1), np.nanmean(windows(padded, 3, 2), -1), np.int32([-3, -3, -9])
    assert_same(hop.jit(run)(x, n), want)


def test_the_first_maximum_gets_the_gradient() -> None:
    slope = hop.grad(lambda x: hop.reduce_window(x, -np.inf, hop.maximum, (2, 2), (2, 2)).sum())
    assert_same(slope(np.array([[0.0, 1, 1, 1], [1, 1, 1, 1]])), np.array([[0.0, 1, 1, 0], [0, 0, 0, 0]]))
    slope = hop.grad(lambda x: hop.reduce_window(x, np.inf, hop.minimum, (3,)).sum())
    assert_same(slope(np.ones(3)), np.array([1.0, 0, 0]))


@pytest.mark.parametrize(("stride", "padding", "dilation", "groups"), [(1, 0, 1, 1), ((3, 2), (4, 1), (1, 2), 2)])
def test_a_transposed_convolution_is_a_gradient(stride: Any, padding: Any, dilation: Any, groups: int) -> None:
    def run(x: Any, kernel: Any) -> Any:
        y, pull_back = hop.vjp(lambda x: hop.conv2d(x, kernel, stride, padding, dilation, groups), x)
        added = (0, 0) if stride == 1 else (1, 1)
        return hop.conv_transpose2d(y, kernel, stride, padding, added, groups, dilation), pull_back(y)[0]

    assert_same(*hop.jit(run)(normal(2, 4, 5, 6), normal(6, 4 // groups, 3, 2)))


def test_transposed_convolutions_whose_stride_does_not_divide_the_kernel() -> None:
    x, kernel = normal(1, 1, 4), normal(1, 1, 5, seed=1)
    cases = [(stride, cut, added) for stride in (2, 3, 7) for cut, added in ((0, 0), (1, 0), (5, 1), (0, 9))]
    got = hop.jit(lambda x: [hop.conv_transpose1d(x, kernel, *case)[0, 0] for case in cases], "interp")(x)
    for y, (stride, cut, added) in zip(got, cases, strict=True):
        spread = np.zeros(3 * stride + 1)
        spread[::stride] = x[0, 0]
        want = np.pad(np.convolve(spread, kernel[0, 0]), (0, added))
        assert_same(y, want[cut : len(want) - cut])


def test_a_transposed_convolution_of_any_length() -> None:
    x, kernel = np.array([[[1.0, 10, 100]]]), np.array([[[1.0, 2, 3]]])
    got = for_any_length(lambda x: hop.conv_transpose1d(x, kernel, 2), [1, 1, None])(x)
    assert_same(got, [np.array([[[1.0, 2, 13, 20, 130, 200, 300]]])])


def test_like_lax() -> None:
    lax = pytest.importorskip("jax.lax")

    def run(m: Any, x: Any, kernel: Any) -> Any:
        layouts = "NHWC", "HWIO", "NCHW"
        return [
            m.conv_general_dilated(x, kernel, (2, 1), "SAME", None, (1, 2), layouts),
            m.conv_general_dilated(x, kernel, (1, 2), [(-1, 2), (1, -2)], (2, 3), None, layouts),
            m.conv_transpose(x, kernel, (2, 3), "SAME"),
            m.conv_transpose(x, kernel.mT, (2, 3), "VALID", (2, 1), transpose_kernel=True),
            m.conv_transpose(x[0], kernel[0], (2,), "SAME"),
            m.reduce_window(x, 0.0, m.add, (1, 3, 2, 1), (1, 2, 1, 1), "SAME", (1, 1, 2, 1)),
            m.reduce_window(x, -np.inf, m.max, (1, 2, 2, 1), (1, 2, 2, 1), "SAME"),
        ]

    x, kernel = normal(2, 5, 4, 3, dtype=np.float32), normal(3, 2, 3, 4, dtype=np.float32)
    assert_same(hop.jit(lambda *given: run(hop.lax, *given), "interp")(x, kernel), run(lax, x, kernel), 1e-5)


def test_derivatives_and_batches() -> None:
    def run(x: Any) -> Any:
        pools = hop.max_pool1d(x, 3, 2), hop.avg_pool2d(x, 2, 1, 1)
        return pools, hop.conv_transpose1d(x, x[0, :, None, :3], 2), hop.pad(x[0], 3, "reflect")

    assert_transforms(run, normal(1, 2, 7))


def test_mistakes() -> None:
    v, x = np.ones(4), np.ones((1, 2, 5))
    assert_refused(lambda: hop.pad(v[:0], 1, "wrap"), "no element to repeat")
    assert_refused(lambda: hop.pad(v, -1, "edge"), "cannot be negative")
    assert_refused(lambda: hop.max_pool2d(v, 2), "more axes")
    assert_refused(lambda: hop.max_pool1d(v, 2, 0), "positive stride")
    assert_refused(lambda: hop.reduce_window(v, 0.0, hop.less, (2,)), "to have that type")
    assert_refused(lambda: hop.conv_transpose1d(x, np.ones((3, 1, 2))), "a row for each channel")
    assert_refused(lambda: hop.conv_transpose(x, x, (1,), "SAME", None, ("NHC", "HHO", "NHC")), "expected layouts")
