"""Products, convolutions, norms and losses."""

from collections.abc import Sequence
from typing import Any

import torch

import hop

from .. import _substitutes  # noqa: F401  (defines hop::matmul)
from .._errors import CannotLower
from .registry import Array, Op, aten, constant, rule

_NO_REDUCTION, _MEAN = 0, 1


@rule(torch.ops.hop.matmul, aten.mm.default, aten.bmm.default, aten.mv, aten.dot)
def _matmul(op: Op, lhs: Array, rhs: Array) -> Array:
    return lhs @ rhs


@rule(aten.addmm.default)
def _addmm(op: Op, bias: Array, lhs: Array, rhs: Array, beta: Any = 1, alpha: Any = 1) -> Array:
    product = lhs @ rhs if constant(alpha) == 1 else op.cast(alpha) * (lhs @ rhs)
    if constant(beta) == 0:
        return product
    return product + (bias if beta == 1 else op.cast(beta) * bias)


@rule(aten.convolution)
def _convolution(
    op: Op,
    x: Array,
    kernel: Array,
    bias: Array | None,
    stride: Sequence[int],
    padding: Sequence[int],
    dilation: Sequence[int],
    transposed: bool,
    output_padding: Sequence[int],
    groups: int,
) -> Array:
    if transposed or x.ndim > 4:
        raise CannotLower("Hop has only plain convolutions in one or two dimensions")
    convolve = hop.conv1d if x.ndim == 3 else hop.conv2d
    widths = [(constant(width), width) for width in padding]
    y = convolve(x, kernel, stride=list(stride), padding=widths, dilation=list(dilation), groups=constant(groups))
    return y if bias is None else y + bias[(..., *[None] * (x.ndim - 2))]


@rule(aten.native_layer_norm)
def _layer_norm(
    op: Op, x: Array, shape: Sequence[Any], weight: Array | None, bias: Array | None, eps: Any
) -> tuple[Array, Array, Array]:
    axes = tuple(range(x.ndim - len(shape), x.ndim))
    mean = hop.mean(x, axis=axes, keepdims=True)
    centred = x - mean
    scale = hop.rsqrt(hop.mean(centred * centred, axis=axes, keepdims=True) + op.cast(eps))
    y = centred * scale
    y = y if weight is None else y * weight
    return y if bias is None else y + bias, mean, scale


@rule(aten.binary_cross_entropy)
def _binary_cross_entropy(
    op: Op, p: Array, target: Array, weight: Array | None = None, reduction: int = _MEAN
) -> Array:
    """PyTorch bounds the logarithms and the slope separately, so both are finite at 0 and 1."""
    op.check(~((p >= 0) & (p <= 1) & (target >= 0) & (target <= 1)), RuntimeError, "a value is outside [0, 1]")
    fixed = hop.stop_gradient(p)
    loss = (target - 1) * hop.maximum(hop.log1p(-fixed), -100) - target * hop.maximum(hop.log(fixed), -100)
    slope = hop.stop_gradient((p - target) / hop.maximum((1 - p) * p, 1e-12))
    loss = loss + (p - fixed) * slope
    loss = loss if weight is None else loss * weight
    if reduction == _NO_REDUCTION:
        return loss
    return hop.mean(loss) if reduction == _MEAN else hop.sum(loss)
