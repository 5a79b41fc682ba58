"""Products, convolutions, norms and losses."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

import hop

from .._errors import CannotLower
from . import substitutes  # noqa: F401  (defines hop::matmul and hop::einsum)
from .registry import Array, Op, as_array, aten, constant, equals, wide_rule

_NO_REDUCTION, _MEAN = 0, 1


@wide_rule(torch.ops.hop.matmul, aten.mm.default, aten.bmm.default, aten.mv, aten.dot)
def _matmul(op: Op, lhs: Array, rhs: Array, bias: Array | None = None) -> Array:
    return lhs @ rhs if bias is None else lhs @ rhs + bias


@wide_rule(torch.ops.hop.einsum)
def _einsum(op: Op, formula: str, operands: Sequence[Array]) -> Array:
    return hop.einsum(formula.replace(" ", ""), *map(op.cast, operands))


def _scaled_sum(op: Op, bias: Array, product: Array, beta: Any, alpha: Any) -> Array:
    """If `beta` is 0, not even a NaN in `bias` counts."""
    product = product if equals(alpha, 1) else op.cast(alpha) * product
    if equals(beta, 0):
        return product
    if equals(beta, 1):
        return product + bias
    return product + op.cast(beta) * hop.where(op.cast(beta) == 0, 0, bias)


@wide_rule(aten.addmm.default, aten.addmv.default, aten.baddbmm.default)
def _add_product(op: Op, bias: Array, lhs: Array, rhs: Array, beta: Any = 1, alpha: Any = 1) -> Array:
    return _scaled_sum(op, bias, lhs @ rhs, beta, alpha)


@wide_rule(aten.addbmm.default)
def _add_products(op: Op, bias: Array, lhs: Array, rhs: Array, beta: Any = 1, alpha: Any = 1) -> Array:
    return _scaled_sum(op, bias, hop.einsum("bij,bjk->ik", lhs, rhs), beta, alpha)


@wide_rule(aten.convolution)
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
    if x.ndim > 4:
        raise CannotLower("Hop has convolutions only in one or two dimensions")
    options = {"stride": list(stride), "dilation": list(dilation), "groups": constant(groups)}
    widths = [(constant(width), width) for width in padding]
    if transposed:
        transpose = hop.conv_transpose1d if x.ndim == 3 else hop.conv_transpose2d
        y = transpose(x, kernel, padding=widths, output_padding=list(output_padding), **options)
    else:
        y = (hop.conv1d if x.ndim == 3 else hop.conv2d)(x, kernel, padding=widths, **options)
    return y if bias is None else y + _for_each_channel(bias, y)


def _for_each_channel(values: Array, x: Array) -> Array:
    return values[(..., *[None] * (x.ndim - 2))]


def _standardised(op: Op, x: Array, first_axis: int, eps: Any) -> tuple[Array, Array, Array]:
    """Also gives the mean, and the reciprocal of the deviation."""
    axes = tuple(range(first_axis, x.ndim))
    mean = hop.mean(x, axis=axes, keepdims=True)
    centred = x - mean
    scale = hop.rsqrt(hop.mean(centred * centred, axis=axes, keepdims=True) + op.cast(eps))
    return centred * scale, mean, scale


@wide_rule(aten.native_layer_norm)
def _layer_norm(
    op: Op, x: Array, shape: Sequence[Any], weight: Array | None, bias: Array | None, eps: Any
) -> tuple[Array, Array, Array]:
    y, mean, scale = _standardised(op, x, x.ndim - len(shape), eps)
    y = y if weight is None else y * weight
    return y if bias is None else y + bias, mean, scale


@wide_rule(aten.native_group_norm)
def _group_norm(
    op: Op,
    x: Array,
    weight: Array | None,
    bias: Array | None,
    rows: Any,
    channels: Any,
    area: Any,
    groups: int,
    eps: Any,
) -> tuple[Array, Array, Array]:
    grouped = x.reshape(x.shape[0], constant(groups), constant(x.shape[1]) // groups, *x.shape[2:])
    y, mean, scale = _standardised(op, grouped, 2, eps)
    y = y.reshape(x.shape)
    y = y if weight is None else y * _for_each_channel(weight, y)
    y = y if bias is None else y + _for_each_channel(bias, y)
    return y, mean.reshape(grouped.shape[:2]), scale.reshape(grouped.shape[:2])


@wide_rule(aten.nll_loss_forward)
def _negative_log_likelihood(
    op: Op, x: Array, target: Array, weight: Array | None, reduction: int, ignore_index: Any
) -> tuple[Array, Array]:
    """A mask picks each target, since that fuses with a `log_softmax` and its gradient, where a gather stores both."""
    classes = constant(x.shape[-1])
    counts = target != as_array(ignore_index)
    op.check(counts & ((target < 0) | (target >= classes)), IndexError, "a target is out of range")
    chosen = hop.where(counts, target.astype(np.int32), -1)[..., None] == hop.arange(classes, dtype=np.int32)
    weights = counts.astype(x.dtype) if weight is None else hop.sum(hop.where(chosen, weight, 0), axis=-1)
    losses = -hop.sum(hop.where(chosen, x, 0), axis=-1) * weights
    total = hop.stop_gradient(hop.sum(weights))
    if reduction == _NO_REDUCTION:
        return losses, total * (x.ndim == 1)
    return hop.sum(losses) / total if reduction == _MEAN else hop.sum(losses), total


@hop.custom_jvp
def _bounded_cross_entropy(p: Array, target: Array) -> Array:
    """PyTorch bounds the logarithms and the slope separately, so both are finite at 0 and 1."""
    return (target - 1) * hop.maximum(hop.log1p(-p), -100) - target * hop.maximum(hop.log(p), -100)


@_bounded_cross_entropy.defjvp
def _cross_entropy_slopes(inputs: Any, tangents: Any) -> tuple[Array, Array]:
    p, target = inputs
    in_p = (p - target) / hop.maximum((1 - p) * p, 1e-12)
    in_target = hop.maximum(hop.log1p(-p), -100) - hop.maximum(hop.log(p), -100)
    return _bounded_cross_entropy(p, target), in_p * tangents[0] + in_target * tangents[1]


@wide_rule(aten.binary_cross_entropy)
def _binary_cross_entropy(
    op: Op, p: Array, target: Array, weight: Array | None = None, reduction: int = _MEAN
) -> Array:
    op.check(~((p >= 0) & (p <= 1) & (target >= 0) & (target <= 1)), RuntimeError, "a value is outside [0, 1]")
    loss = _bounded_cross_entropy(p, op.cast(target))
    loss = loss if weight is None else loss * weight
    if reduction == _NO_REDUCTION:
        return loss
    return hop.mean(loss) if reduction == _MEAN else hop.sum(loss)
