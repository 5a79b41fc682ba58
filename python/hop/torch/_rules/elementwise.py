"""Elementwise ops, with PyTorch's promotion, and its slopes where a function has a kink."""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import fx

import hop

from .._errors import CannotLower
from .._nodes import DTYPES, dtype_of, example
from .registry import Array, Op, as_array, aten, rule

_BOOL = np.dtype(np.bool_)


def _operand(op: Op, value: Any) -> Array:
    """Bools are counted with as integers, and turned back afterwards."""
    return as_array(op.cast(value), np.dtype(np.int32)) if op.dtype == _BOOL else op.cast(value)


def _arithmetic(target: Any, function: Callable[..., Array]) -> None:
    rule(target)(lambda op, *operands: function(*(_operand(op, x) for x in operands)))


def _logic(target: Any, function: Callable[..., Array]) -> None:
    rule(target)(lambda op, *operands: function(*map(op.cast, operands)))


def _comparison(target: Any, function: Callable[..., Array]) -> None:
    @rule(target)
    def lower(op: Op, lhs: Any, rhs: Any) -> Array:
        examples = fx.map_arg(op.node.args, example)
        kinds: list[Any] = [e if isinstance(e, torch.Tensor) else _ZEROS[dtype_of(e)] for e in examples]
        dtype = DTYPES[torch.result_type(*kinds)]
        dtype = np.dtype(np.int32) if dtype == _BOOL else dtype
        return function(as_array(lhs, dtype), as_array(rhs, dtype))


_ZEROS = {torch.bool: False, torch.int64: 0, torch.float64: 0.0}


def _rounding(function: Callable[[Array], Array]) -> Callable[[Array], Array]:
    return lambda x: function(x) if x.dtype.kind == "f" else x


def _trunc(x: Array) -> Array:
    return hop.where(x < 0, hop.ceil(x), hop.floor(x))


# These two work from x / 2, since exp(x) overflows a little before they do. So would their derived slopes.


@hop.custom_vjp
def _sinh(x: Array) -> Array:
    up, down = hop.expm1(x / 2), hop.expm1(-x / 2)
    return (up - down) * (1 + (up + down) / 2)


@hop.custom_vjp
def _cosh(x: Array) -> Array:
    twice_sinh = hop.expm1(x / 2) - hop.expm1(-x / 2)
    return 1 + twice_sinh / 2 * twice_sinh


_sinh.defvjp(lambda x: (_sinh(x), x), lambda x, slope: (slope * _cosh(x),))
_cosh.defvjp(lambda x: (_cosh(x), x), lambda x, slope: (slope * _sinh(x),))


_SAME_NAME = ["abs", "exp", "expm1", "log", "log1p", "sqrt", "rsqrt", "sin", "cos", "tanh", "erf", "sigmoid", "relu"]
for _name in [*_SAME_NAME, "logaddexp", "maximum", "minimum"]:
    _arithmetic(getattr(aten, _name), getattr(hop, _name))
_FORMULAS: dict[Any, Callable[..., Array]] = {
    aten.sign: lambda x: (x > 0).astype(x.dtype) - (x < 0).astype(x.dtype),
    aten.neg: operator.neg,
    aten.mul: operator.mul,
    aten.reciprocal: lambda x: 1 / x,
    aten.exp2: lambda x: 2**x,
    aten.log2: lambda x: hop.log(x) / math.log(2),
    aten.log10: lambda x: hop.log(x) / math.log(10),
    aten.tan: lambda x: hop.sin(x) / hop.cos(x),
    aten.sinh: _sinh,
    aten.cosh: _cosh,
    aten.atanh: lambda x: (hop.log1p(x) - hop.log1p(-x)) / 2,
    aten.floor: _rounding(hop.floor),
    aten.ceil: _rounding(hop.ceil),
    aten.round.default: _rounding(hop.round),
    aten.trunc: _rounding(_trunc),
    aten.max.other: hop.maximum,
    aten.min.other: hop.minimum,
}
for _target, _function in _FORMULAS.items():
    _arithmetic(_target, _function)
for _name, _operator in (("and", "and_"), ("or", "or_"), ("xor", "xor"), ("not", "invert")):
    _logic(getattr(aten, f"bitwise_{_name}"), getattr(operator, _operator))
    _logic(getattr(aten, f"logical_{_name}"), getattr(operator, _operator))
for _name in ["eq", "ne", "lt", "le", "gt", "ge"]:
    _comparison(getattr(aten, _name), getattr(operator, _name))


@rule(aten.isnan)
def _isnan(op: Op, x: Array) -> Array:
    return x != x


@rule(aten.isinf)
def _isinf(op: Op, x: Array) -> Array:
    return hop.isinf(x)


def _scaled(op: Op, x: Any, alpha: Any) -> Array:
    unscaled = isinstance(alpha, int | float) and alpha == 1
    return _operand(op, x) if unscaled else _operand(op, x) * _operand(op, alpha)


@rule(aten.add)
def _add(op: Op, lhs: Any, rhs: Any, alpha: Any = 1) -> Array:
    return _operand(op, lhs) + _scaled(op, rhs, alpha)


@rule(aten.sub)
def _sub(op: Op, lhs: Any, rhs: Any, alpha: Any = 1) -> Array:
    return _operand(op, lhs) - _scaled(op, rhs, alpha)


def _divisor(op: Op, value: Any) -> Array:
    divisor = op.cast(value)
    if op.dtype.kind == "i" and not (isinstance(value, int) and value != 0):
        op.check(divisor == 0, RuntimeError, "ZeroDivisionError")
    return divisor


@rule(aten.div)
def _div(op: Op, lhs: Any, rhs: Any, rounding_mode: str | None = None) -> Array:
    lhs, rhs = op.cast(lhs), _divisor(op, rhs)
    if rounding_mode is None:
        return lhs / rhs
    if rounding_mode == "floor":
        return hop.stop_gradient(lhs // rhs)
    return _trunc(lhs / rhs) if op.dtype.kind == "f" else (lhs - _truncated_remainder(lhs, rhs)) // rhs


def _truncated_remainder(lhs: Array, rhs: Array) -> Array:
    return hop.where(lhs < 0, -(-lhs % abs(rhs)), lhs % abs(rhs))


@rule(aten.remainder)
def _remainder(op: Op, lhs: Any, rhs: Any) -> Array:
    return op.cast(lhs) % _divisor(op, rhs)


@rule(aten.fmod)
def _fmod(op: Op, lhs: Any, rhs: Any) -> Array:
    return _truncated_remainder(op.cast(lhs), _divisor(op, rhs))


@rule(aten.pow)
def _pow(op: Op, base: Any, exponent: Any) -> Array:
    base = _operand(op, base)
    if isinstance(exponent, int | float):
        if exponent in (0.5, -0.5):
            return hop.sqrt(base) if exponent > 0 else hop.rsqrt(base)
        return base ** (int(exponent) if float(exponent).is_integer() and abs(exponent) < 64 else exponent)
    if op.dtype.kind != "f":
        raise CannotLower("an integer's exponent must be a fixed number")
    return base ** op.cast(exponent)


@rule(aten.where.self)
def _where(op: Op, condition: Array, yes: Array, no: Array) -> Array:
    return hop.where(condition, op.cast(yes), op.cast(no))


@rule(aten.clamp.default)
def _clamp(op: Op, x: Array, min: Any = None, max: Any = None) -> Array:
    """At a bound that is a number, the slope is 0."""
    x = op.cast(x)
    for bound, beyond in ((min, operator.le), (max, operator.ge)):
        if bound is not None:
            bound = op.cast(bound)
            x = hop.where(beyond(x, bound) | (bound != bound), bound, x)
    return x


@rule(aten.clamp.Tensor)
def _clamp_to_tensors(op: Op, x: Array, min: Array | None = None, max: Array | None = None) -> Array:
    """At a bound that is a tensor, the two share the gradient."""
    x = op.cast(x) if min is None else hop.maximum(op.cast(x), op.cast(min))
    return x if max is None else hop.minimum(x, op.cast(max))


@rule(aten.hardtanh)
def _hardtanh(op: Op, x: Array, low: Any = -1, high: Any = 1) -> Array:
    return _clamp(op, x, low, high)


@rule(aten.leaky_relu)
def _leaky_relu(op: Op, x: Array, slope: Any = 0.01) -> Array:
    return hop.where(x > 0, x, x * op.cast(slope))


@rule(aten.gelu)
def _gelu(op: Op, x: Array, approximate: str = "none") -> Array:
    if approximate == "tanh":
        return 0.5 * x * (1 + hop.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x * x * x)))
    return 0.5 * x * (1 + hop.erf(x * math.sqrt(0.5)))


# PyTorch's decompositions of the next three overflow on the side that they then discard. That
# leaves the value right, but would put NaN in Hop's gradient.


@rule(aten.softplus)
def _softplus(op: Op, x: Array, beta: Any = 1, threshold: Any = 20) -> Array:
    scaled = x * op.cast(beta)
    return hop.where(scaled > op.cast(threshold), x, hop.softplus(scaled) / op.cast(beta))


@rule(aten.elu)
def _elu(op: Op, x: Array, alpha: Any = 1, scale: Any = 1, input_scale: Any = 1) -> Array:
    negative = op.cast(alpha) * hop.expm1(hop.where(x > 0, 0, x) * op.cast(input_scale))
    return op.cast(scale) * hop.where(x > 0, x, negative)


@rule(aten.celu)
def _celu(op: Op, x: Array, alpha: Any = 1) -> Array:
    return _elu(op, x, alpha, 1, 1 / op.cast(alpha))


@rule(aten.log_sigmoid_forward)
def _log_sigmoid(op: Op, x: Array) -> tuple[Array]:
    return (-hop.softplus(-x),)
