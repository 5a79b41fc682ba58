"""Linear algebra, with the signatures of `jax.numpy.linalg` and the triangular solvers of `jax.scipy.linalg`."""

import functools
from collections.abc import Sequence

from numpy.typing import DTypeLike

from . import _linalg, _matrices
from ._array import Array, ArrayLike
from ._contractions import cross, tensordot, vecdot
from ._creation import asarray
from ._eager import eager
from ._linalg import *  # noqa: F403
from ._linalg import inv, matrix_norm, svdvals
from ._matrices import matrix_transpose
from ._products import matmul, outer

__all__ = [
    "cond",
    "cross",
    "diagonal",
    "matmul",
    "matrix_transpose",
    "multi_dot",
    "outer",
    "tensordot",
    "trace",
    "vecdot",
]
__all__ += _linalg.__all__


def diagonal(x: ArrayLike, /, *, offset: int = 0) -> Array:
    """Of the last two axes."""
    return _matrices.diagonal(x, offset, -2, -1)


def trace(x: ArrayLike, /, *, offset: int = 0, dtype: DTypeLike | None = None) -> Array:
    """Of the last two axes."""
    return _matrices.matrix_trace(x, offset, -2, -1, dtype)


@eager("x")
def cond(x: ArrayLike, p: float | str | None = None) -> Array:
    """The norm of the order `p` of `x`, times that of its inverse."""
    if p is not None and p not in (2, -2):
        return matrix_norm(x, ord=p) * matrix_norm(inv(x), ord=p)
    values = svdvals(x)
    return values[..., -1] / values[..., 0] if p == -2 else values[..., 0] / values[..., -1]


def multi_dot(arrays: Sequence[ArrayLike], *, precision: object = None) -> Array:
    """The product of a chain of matrices, from left to right."""
    return functools.reduce(matmul, arrays[1:], asarray(arrays[0]))
