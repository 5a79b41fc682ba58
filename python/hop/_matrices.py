"""Diagonals and triangles."""

import numpy as np
from numpy.typing import DTypeLike

from ._array import Array, ArrayLike
from ._creation import arange, asarray, eye, zeros_like
from ._eager import eager
from ._elementwise import where
from ._errors import error
from ._operands import axis_index, integer
from ._structure import concatenate, moveaxis

__all__ = [
    "diag", "diag_indices", "diagonal", "identity", "matrix_transpose", "tril", "tril_indices", "triu", "triu_indices"
]  # fmt: skip


def _matrices(op: str, a: ArrayLike) -> Array:
    x = asarray(a)
    if x.ndim < 2:
        raise error(f"{op}: expected a matrix or a batch of them, but got {x._value.type}")
    return x


def identity(n: int, dtype: DTypeLike | None = None) -> Array:
    return eye(n, dtype=dtype)


def matrix_transpose(x: ArrayLike, /) -> Array:
    return _matrices("matrix_transpose", x).mT


@eager("a")
def diagonal(a: ArrayLike, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Array:
    """The diagonal becomes the last axis."""
    x, offset = _matrices("diagonal", a), integer(offset, "offset")
    if axis_index("diagonal", axis1, x.ndim) == axis_index("diagonal", axis2, x.ndim):
        raise error(f"diagonal: expected two different axes, but got {axis1} and {axis2}")
    x = moveaxis(x, (axis1, axis2), (-2, -1))
    rows, columns = (integer(n, "the extent of a matrix") for n in x.shape[-2:])
    row, column = max(-offset, 0), max(offset, 0)
    first, length = row * columns + column, max(min(rows - row, columns - column), 0)
    return x.reshape(*x.shape[:-2], rows * columns)[..., first : first + length * (columns + 1) : columns + 1]


@eager("a")
def matrix_trace(
    a: ArrayLike, offset: int = 0, axis1: int = 0, axis2: int = 1, dtype: DTypeLike | None = None
) -> Array:
    return diagonal(_matrices("trace", a), offset, axis1, axis2).sum(-1, dtype)


@eager("v")
def diag(v: ArrayLike, k: int = 0) -> Array:
    """The diagonal of a matrix, or the matrix that has a vector as its diagonal."""
    x, k = asarray(v), integer(k, "k")
    if x.ndim == 2:
        return diagonal(x, k)
    if x.ndim != 1:
        raise error(f"diag: expected a vector or a matrix, but got {x._value.type}")
    if k != 0:
        margin = zeros_like(x, shape=abs(k))
        x = concatenate([margin, x] if k > 0 else [x, margin])
    return where(eye(x.shape[0], k=k, dtype=bool), x, zeros_like(x))


def _height_above_diagonal(x: Array) -> Array:
    return arange(x.shape[-1]) - arange(x.shape[-2])[:, None]


@eager("m", "k")
def tril(m: ArrayLike, k: ArrayLike = 0) -> Array:
    x = _matrices("tril", m)
    return where(_height_above_diagonal(x) <= k, x, zeros_like(x))


@eager("m", "k")
def triu(m: ArrayLike, k: ArrayLike = 0) -> Array:
    x = _matrices("triu", m)
    return where(_height_above_diagonal(x) >= k, x, zeros_like(x))


def tril_indices(n: int, k: int = 0, m: int | None = None) -> tuple[Array, ...]:
    return tuple(map(asarray, np.tril_indices(integer(n, "n"), integer(k, "k"), m)))


def triu_indices(n: int, k: int = 0, m: int | None = None) -> tuple[Array, ...]:
    return tuple(map(asarray, np.triu_indices(integer(n, "n"), integer(k, "k"), m)))


def diag_indices(n: int, ndim: int = 2) -> tuple[Array, ...]:
    return (arange(n),) * ndim
