"""Ops that draw random numbers. Each rule takes a key of its own after the `Op`.

The draws have PyTorch's distributions and gradients, but come from Hop's generator.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from torch import fx

import hop

from .._errors import CannotLower
from .registry import Array, Op, Rule, as_array, as_shape, aten, constant, rule

_SAMPLERS: set[Any] = set()


def is_draw(node: fx.Node) -> bool:
    """Whether this ATen node draws random numbers."""
    if node.target is aten.rrelu_with_noise_functional.default:
        return bool(node.args[4:5] and node.args[4])  # in training
    return node.target in _SAMPLERS or getattr(node.target, "overloadpacket", None) in _SAMPLERS


def _sampler(*targets: Any) -> Callable[[Rule], Rule]:
    def register(function: Rule) -> Rule:
        @rule(*targets)
        def draw(op: Op, *args: Any, key: Array = None, generator: Any = None, **options: Any) -> Any:
            if key is None and is_draw(op.node):
                raise CannotLower("outside a loop, Hop leaves random numbers to PyTorch's generator")
            if generator is not None:
                raise CannotLower("a loop or a branch draws from the default generator; leave out generator=")
            return function(op, key, *args, **options)

        _SAMPLERS.update(targets)
        return function

    return register


def _working_dtype(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """Narrow floats and integers have too few digits to sample in."""
    return dtype if dtype.kind in "fc" and dtype.itemsize >= 4 else np.dtype(np.float32)


def _require(op: Op, holds: Array, message: str) -> None:
    """A loop stacks its checks, so each row keeps one. To reduce the rows too would tie them together."""
    op.check(hop.any(~holds, axis=tuple(range(1, holds.ndim))), RuntimeError, message)


def _parameter(op: Op, value: Any) -> Array:
    """For a sampler that PyTorch does not differentiate."""
    return hop.stop_gradient(as_array(value, _working_dtype(op.dtype)))


# Dropout


@_sampler(aten.native_dropout)
def _dropout(op: Op, key: Array, x: Array, p: Any, train: bool | None) -> tuple[Array, Array]:
    if train is False:
        return x, hop.ones(x.shape, np.bool_)
    share = 1 - as_array(p)
    kept = hop.random.bernoulli(key, share.astype(np.float32), x.shape)
    scale = hop.where(share > 0, 1 / share, 0)
    return x * hop.where(kept, scale.astype(x.dtype), 0), kept


@_sampler(aten.rrelu_with_noise_functional)
def _rrelu(
    op: Op, key: Array, x: Array, noise: Array, lower: Any = 1 / 8, upper: Any = 1 / 3, training: bool = False
) -> tuple[Array, Array]:
    slopes = _uniform(op, key, x, lower, upper) if training else (as_array(lower) + as_array(upper)) / 2
    slopes = hop.where(x <= 0, op.cast(slopes), 1)
    return x * slopes, slopes


# Floats


def _fractions(op: Op, key: Array, shape: Sequence[Any]) -> Array:
    """In [0, 1). They are drawn in the result's own dtype, since rounding to it could give 1."""
    if op.dtype.kind != "c":
        return hop.random.uniform(key, shape, op.dtype)
    parts = hop.random.uniform(key, (*shape, 2), np.finfo(op.dtype).dtype)
    return parts[..., 0] + 1j * parts[..., 1]


@_sampler(aten.rand)
def _rand(op: Op, key: Array, size: Sequence[Any], **layout: Any) -> Array:
    return _fractions(op, key, as_shape(size))


@_sampler(aten.rand_like)
def _rand_like(op: Op, key: Array, x: Array, **layout: Any) -> Array:
    return _fractions(op, key, x.shape)


@_sampler(aten.uniform)
def _uniform(op: Op, key: Array, x: Array, low: Any = 0.0, high: Any = 1.0) -> Array:
    low, high = op.cast(low), op.cast(high)
    if op.dtype.kind == "c":
        return low * (1 + 1j) + (high - low) * _fractions(op, key, x.shape)
    drawn = low + (high - low) * _fractions(op, key, x.shape)
    return hop.where(drawn < high, drawn, low)


@_sampler(aten.randn)
def _randn(op: Op, key: Array, size: Sequence[Any], **layout: Any) -> Array:
    return hop.random.normal(key, as_shape(size), _working_dtype(op.dtype))


@_sampler(aten.randn_like)
def _randn_like(op: Op, key: Array, x: Array, **layout: Any) -> Array:
    return _randn(op, key, x.shape)


@_sampler(aten.normal)
def _normal(op: Op, key: Array, mean: Any, std: Any = 1.0, size: Sequence[Any] | None = None, **layout: Any) -> Array:
    if isinstance(std, hop.Array):
        _require(op, std >= 0, "a standard deviation is negative or NaN")
    mean, std = _parameter(op, mean), _parameter(op, std)
    return mean + std * _randn(op, key, (mean + std).shape if size is None else size)


@_sampler(aten.normal_functional)
def _normal_like(op: Op, key: Array, x: Array, mean: Any = 0.0, std: Any = 1.0) -> Array:
    return _normal(op, key, mean, std, x.shape)


@_sampler(aten.log_normal)
def _log_normal(op: Op, key: Array, x: Array, mean: Any = 1.0, std: Any = 2.0) -> Array:
    return hop.exp(_normal(op, key, mean, std, x.shape))


def _waiting_times(key: Array, shape: Sequence[Any], dtype: np.dtype[Any]) -> Array:
    """Exponential and never 0, since callers such as `gumbel_softmax` take the logarithm."""
    dtype = _working_dtype(dtype)
    return hop.maximum(hop.random.exponential(key, shape, dtype), float(np.finfo(dtype).eps) / 2)


@_sampler(aten.exponential)
def _exponential(op: Op, key: Array, x: Array, rate: Any = 1.0) -> Array:
    return _waiting_times(key, x.shape, op.dtype) / _parameter(op, rate)


@_sampler(aten.cauchy)
def _cauchy(op: Op, key: Array, x: Array, median: Any = 0.0, sigma: Any = 1.0) -> Array:
    return _parameter(op, median) + _parameter(op, sigma) * hop.random.cauchy(key, x.shape, _working_dtype(op.dtype))


@_sampler(aten._standard_gamma)
def _gamma(op: Op, key: Array, concentration: Array, generator: None = None) -> Array:
    drawn = hop.random.gamma(key, concentration, dtype=_working_dtype(op.dtype))
    return hop.maximum(drawn, float(hop.finfo(op.dtype).tiny))


@_sampler(aten._sample_dirichlet)
def _dirichlet(op: Op, key: Array, concentration: Array, generator: None = None) -> Array:
    limits = hop.finfo(op.dtype)
    drawn = hop.random.dirichlet(key, _parameter(op, concentration))
    return hop.clip(drawn, float(limits.tiny), 1 - float(limits.eps) / 2)


@rule(aten._dirichlet_grad)
def _dirichlet_slope(op: Op, x: Array, alpha: Array, total: Array) -> Array:
    """For `rsample`: how a quantile `x` of Beta(alpha, total - alpha) moves with `alpha`, over `1 - x`."""
    x, alpha, total = (value.astype(np.float64) for value in (x, alpha, total))
    beta = total - alpha
    _, change = hop.jvp(lambda alpha: hop.betainc(alpha, beta, x), (alpha,), (hop.ones_like(alpha),))
    return -change * hop.exp(hop.betaln(alpha, beta) - (alpha - 1) * hop.log(x) - beta * hop.log1p(-x))


# Counts and choices


@_sampler(aten.bernoulli)
def _bernoulli(op: Op, key: Array, x: Array, p: Any = None) -> Array:
    p = x if p is None else p
    if isinstance(p, hop.Array):
        _require(op, (p >= 0) & (p <= 1), "a probability is outside [0, 1]")
    return hop.random.bernoulli(key, _parameter(op, p), x.shape)


@_sampler(aten.geometric)
def _geometric(op: Op, key: Array, x: Array, p: Any) -> Array:
    return hop.maximum(hop.ceil(_waiting_times(key, x.shape, np.dtype(np.float64)) / -hop.log1p(-as_array(p))), 1)


@_sampler(aten.poisson)
def _poisson(op: Op, key: Array, rate: Array, generator: None = None) -> Array:
    _require(op, rate >= 0, "a rate is negative or NaN")
    return hop.random.poisson(key, _parameter(op, rate))


@_sampler(aten.binomial)
def _binomial(op: Op, key: Array, count: Array, p: Array, generator: None = None) -> Array:
    return hop.random.binomial(key, _parameter(op, count), _parameter(op, p))


def _integers(op: Op, key: Array, shape: Sequence[Any], bounds: Sequence[Any]) -> Array:
    """`bounds` is `(high,)` or `(low, high)`, without `high` itself."""
    low, high = (as_array(bound, np.dtype(np.int64)) for bound in (0, *bounds)[-2:])
    if not all(isinstance(bound, int) for bound in bounds) or (0, *bounds)[-2] >= bounds[-1]:
        _require(op, low < high, "the range is empty")
    return hop.random.randint(key, as_shape(shape), low, high, np.int64)


@_sampler(aten.randint)
def _randint(op: Op, key: Array, *bounds_and_size: Any, **layout: Any) -> Array:
    return _integers(op, key, bounds_and_size[-1], bounds_and_size[:-1])


@_sampler(aten.randint_like)
def _randint_like(op: Op, key: Array, x: Array, *bounds: Any, **layout: Any) -> Array:
    return _integers(op, key, x.shape, bounds)


@_sampler(aten.randperm)
def _randperm(op: Op, key: Array, count: Any, **layout: Any) -> Array:
    return hop.argsort(hop.random.bits(key, as_shape([count]), np.uint64))


@_sampler(aten.multinomial)
def _multinomial(op: Op, key: Array, weights: Array, count: Any, replacement: bool = False) -> Array:
    weights = hop.stop_gradient(weights).astype(_working_dtype(weights.dtype))
    valid = hop.all((weights >= 0) & hop.isfinite(weights), axis=-1) & hop.any(weights > 0, axis=-1)
    _require(op, valid, "the probabilities hold inf, NaN or a negative number, or are all 0")
    if not replacement and constant(count) > 1:
        # The categories race, each at the rate of its weight.
        return hop.top_k(weights / _waiting_times(key, weights.shape, weights.dtype), count)[1]
    totals = hop.cumsum(weights.astype(np.float64), axis=-1)
    marks = totals[..., -1][..., None] * (
        1 - hop.random.uniform(key, as_shape((*weights.shape[:-1], count)), np.float64)
    )
    if isinstance(count, int) and count == 1:
        return hop.sum((totals < marks).astype(np.int64), axis=-1, keepdims=True)
    return (hop.vmap(hop.searchsorted) if weights.ndim == 2 else hop.searchsorted)(totals, marks)
