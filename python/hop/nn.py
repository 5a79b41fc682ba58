"""Activations, as in `jax.nn`."""

import math

from numpy.typing import DTypeLike

from ._array import Array, ArrayLike
from ._creation import arange, as_inexact, asarray, astype
from ._eager import eager
from ._elementwise import erf, expm1, relu, sigmoid, softplus, tanh, where
from ._errors import error
from ._operands import integer
from ._reductions import log_softmax, logsumexp, softmax
from ._structure import expand_dims, moveaxis

__all__ = [
    "elu", "gelu", "leaky_relu", "log_sigmoid", "log_softmax", "logsumexp", "one_hot", "relu", "sigmoid", "silu",
    "softmax", "softplus", "swish", "tanh",
]  # fmt: skip


@eager("x")
def one_hot(x: ArrayLike, num_classes: int, *, dtype: DTypeLike | None = None, axis: int = -1) -> Array:
    """A class out of range, even a negative one, gives a row of zeros."""
    if integer(num_classes, "num_classes") < 0:
        raise error(f"one_hot: num_classes cannot be negative, but is {num_classes}")
    is_class = moveaxis(expand_dims(x, -1) == arange(num_classes, dtype=int), -1, axis)
    return is_class * 1.0 if dtype is None else astype(is_class, dtype)


@eager("x")
def log_sigmoid(x: ArrayLike) -> Array:
    return -softplus(-as_inexact(x))


@eager("x")
def silu(x: ArrayLike) -> Array:
    return sigmoid(x) * x


swish = silu


@eager("x")
def gelu(x: ArrayLike, approximate: bool = True) -> Array:
    x = as_inexact(x)
    curve = tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3)) if approximate else erf(x * math.sqrt(0.5))
    return 0.5 * x * (1 + curve)


@eager("x", "alpha")
def elu(x: ArrayLike, alpha: ArrayLike = 1.0) -> Array:
    is_positive = asarray(x) > 0
    # The side that is not taken must not overflow, or the gradient would be NaN.
    return where(is_positive, x, expm1(where(is_positive, 0, x)) * alpha)


@eager("x", "negative_slope")
def leaky_relu(x: ArrayLike, negative_slope: ArrayLike = 0.01) -> Array:
    x = asarray(x)
    return where(x >= 0, x, x * negative_slope)
