"""Ops that work element by element, and broadcast as NumPy's do."""

from collections.abc import Callable

from . import _core
from ._array import Array, ArrayLike
from ._creation import asarray, astype
from ._eager import eager
from ._operands import operand


def _unary(core: Callable[[_core.Operand], _core.Tensor]) -> Callable[[ArrayLike], Array]:
    def op(x: ArrayLike, /) -> Array:
        return Array(core(operand(x)))

    op.__name__ = op.__qualname__ = core.__name__
    return eager("x")(op)


def _binary(
    core: Callable[[_core.Operand, _core.Operand], _core.Tensor],
) -> Callable[[ArrayLike, ArrayLike], Array]:
    def op(x: ArrayLike, y: ArrayLike, /) -> Array:
        return Array(core(operand(x), operand(y)))

    op.__name__ = op.__qualname__ = core.__name__
    return eager("x", "y")(op)


abs = _unary(_core.abs)
ceil = _unary(_core.ceil)
cos = _unary(_core.cos)
erf = _unary(_core.erf)
exp = _unary(_core.exp)
expm1 = _unary(_core.expm1)
floor = _unary(_core.floor)
invert = _unary(_core.invert)
isfinite = _unary(_core.isfinite)
isinf = _unary(_core.isinf)
isnan = _unary(_core.isnan)
log = _unary(_core.log)
log1p = _unary(_core.log1p)
logical_not = _unary(_core.logical_not)
negative = _unary(_core.negative)
relu = _unary(_core.relu)
round = _unary(_core.round)
rsqrt = _unary(_core.rsqrt)
sigmoid = _unary(_core.sigmoid)
sign = _unary(_core.sign)
sin = _unary(_core.sin)
softplus = _unary(_core.softplus)
sqrt = _unary(_core.sqrt)
tanh = _unary(_core.tanh)

add = _binary(_core.add)
bitwise_and = _binary(_core.bitwise_and)
bitwise_or = _binary(_core.bitwise_or)
bitwise_xor = _binary(_core.bitwise_xor)
divide = _binary(_core.divide)
equal = _binary(_core.equal)
floor_divide = _binary(_core.floor_divide)
greater = _binary(_core.greater)
greater_equal = _binary(_core.greater_equal)
less = _binary(_core.less)
less_equal = _binary(_core.less_equal)
logaddexp = _binary(_core.logaddexp)
maximum = _binary(_core.maximum)
minimum = _binary(_core.minimum)
multiply = _binary(_core.multiply)
not_equal = _binary(_core.not_equal)
power = _binary(_core.power)
remainder = _binary(_core.remainder)
subtract = _binary(_core.subtract)
mod = remainder


def square(x: ArrayLike, /) -> Array:
    return multiply(x, x)


@eager("x", "y")
def logical_and(x: ArrayLike, y: ArrayLike, /) -> Array:
    return astype(x, bool) & astype(y, bool)


@eager("x", "y")
def logical_or(x: ArrayLike, y: ArrayLike, /) -> Array:
    return astype(x, bool) | astype(y, bool)


@eager("x", "min", "max")
def clip(x: ArrayLike, /, min: ArrayLike | None = None, max: ArrayLike | None = None) -> Array:
    if min is None:
        return asarray(x) if max is None else minimum(x, max)
    if max is None:
        return maximum(x, min)
    return Array(_core.clip(operand(x), operand(min), operand(max)))


@eager("condition", "x", "y")
def where(condition: ArrayLike, x: ArrayLike, y: ArrayLike) -> Array:
    """Computes both sides. To run only one, use `cond`."""
    return Array(_core.where(operand(astype(condition, bool)), operand(x), operand(y)))
