"""Sorting, searching, and order statistics. NaN counts as larger than every number."""

from collections.abc import Sequence

from numpy.typing import DTypeLike

from . import _core, _operands
from ._array import Array, ArrayLike, Axes
from ._choices import choose
from ._creation import asarray, astype
from ._eager import eager
from ._elementwise import divide
from ._errors import error
from ._indexing import take_along_axis
from ._operands import axes, integer, operand
from ._structure import reshape

__all__ = ["argsort", "interp", "lexsort", "median", "percentile", "quantile", "searchsorted", "sort", "top_k"]


def _sort_arguments(a: ArrayLike, axis: int | None, descending: bool) -> tuple[_core.Operand, int, _core.Order]:
    order = _core.Order.descending if descending else _core.Order.ascending
    return (operand(reshape(a, -1)), 0, order) if axis is None else (operand(a), integer(axis, "axis"), order)


@eager("a")
def sort(
    a: ArrayLike, axis: int | None = -1, *, kind: str | None = None, stable: bool = True, descending: bool = False
) -> Array:
    """It is always stable, whatever `kind` and `stable` say."""
    return Array(_core.sort(*_sort_arguments(a, axis, descending)))


@eager("a")
def argsort(
    a: ArrayLike,
    axis: int | None = -1,
    *,
    kind: str | None = None,
    stable: bool = True,
    descending: bool = False,
    dtype: DTypeLike | None = None,
) -> Array:
    """The positions that sort `a`. Equal elements always keep their order."""
    positions = Array(_core.argsort(*_sort_arguments(a, axis, descending)))
    return positions if dtype is None else astype(positions, dtype)


@eager("keys")
def lexsort(keys: Sequence[ArrayLike] | Array, axis: int = -1) -> Array:
    """The positions that sort by the last key, then by the one before, and so on."""
    arrays = [asarray(key) for key in keys]
    if len({key.shape for key in arrays}) != 1:
        raise error(f"lexsort: expected keys of one shape, but got {[key.shape for key in arrays]}")
    order = argsort(arrays[0], axis)
    for key in arrays[1:]:
        order = take_along_axis(order, argsort(take_along_axis(key, order, axis), axis), axis)
    return order


@eager("operand")
def top_k(operand: ArrayLike, k: int, *, axis: int = -1) -> tuple[Array, Array]:
    """The `k` largest elements, the largest first, and their int32 positions."""
    values, positions = _core.top_k(_operands.operand(operand), integer(k, "k"), integer(axis, "axis"))
    return Array(values), Array(positions)


@eager("a", "v", "sorter")
def searchsorted(
    a: ArrayLike, v: ArrayLike, side: str = "left", sorter: ArrayLike | None = None, *, method: str = "scan"
) -> Array:
    """Where each of `v` would go into the ascending vector `a`. The compiler chooses the method."""
    table = a if sorter is None else asarray(a)[sorter]
    return Array(_core.searchsorted(operand(table), operand(v), choose(_core.Side.__members__, side, "side")))


@eager("x", "xp", "fp", "left", "right", "period")
def interp(
    x: ArrayLike,
    xp: ArrayLike,
    fp: ArrayLike,
    left: ArrayLike | None = None,
    right: ArrayLike | None = None,
    period: ArrayLike | None = None,
) -> Array:
    """The piecewise linear function through the points `(xp, fp)`, at each of `x`."""
    before, after, repeat = (None if option is None else operand(option) for option in (left, right, period))
    return Array(_core.interp(operand(x), operand(xp), operand(fp), before, after, repeat))


@eager("a", "q")
def quantile(a: ArrayLike, q: ArrayLike, axis: Axes = None, *, method: str = "linear", keepdims: bool = False) -> Array:
    between = choose(_core.Between.__members__, method, "method")
    return Array(_core.quantile(operand(a), operand(q), axes(axis), bool(keepdims), between))


@eager("a", "q")
def percentile(
    a: ArrayLike, q: ArrayLike, axis: Axes = None, *, method: str = "linear", keepdims: bool = False
) -> Array:
    return quantile(a, divide(astype(q, "float64"), 100), axis, method=method, keepdims=keepdims)


@eager("a")
def median(a: ArrayLike, axis: Axes = None, *, keepdims: bool = False) -> Array:
    return Array(_core.median(operand(a), axes(axis), bool(keepdims)))
