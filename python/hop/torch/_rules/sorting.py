"""Sorting and searching. Each finds positions first, so a value's gradient goes to the element that it came from."""

from collections.abc import Callable
from typing import Any

import numpy as np

import hop

from .registry import Array, Op, along, as_array, aten, constant, is_extent, positions_along, rule, with_an_axis


def _keys(x: Array) -> Array:
    keys = with_an_axis(hop.stop_gradient(x))
    return keys.astype(np.int8) if x.dtype == np.bool_ else keys


def _picked(x: Array, positions: Array, dim: int, keepdim: bool = True) -> tuple[Array, Array]:
    values, positions = hop.take_along_axis(with_an_axis(x), positions, dim), positions.astype(np.int64)
    return (values, positions) if keepdim and x.ndim else (hop.squeeze(values, dim), hop.squeeze(positions, dim))


@rule(aten.sort.default, aten.sort.stable)
def _sort(op: Op, x: Array, dim: int = -1, descending: bool = False, stable: bool | None = None) -> Any:
    return _picked(x, hop.argsort(_keys(x), dim, descending=descending), dim)


@rule(aten.topk)
def _top_k(op: Op, x: Array, k: int, dim: int = -1, largest: bool = True, sorted: bool = True) -> Any:
    keys = _keys(x)
    if largest and not is_extent(keys.shape[dim]):
        return _picked(x, hop.top_k(keys, constant(k), axis=dim)[1], dim)
    return _picked(x, hop.dynamic_slice_in_dim(hop.argsort(keys, dim, descending=largest), 0, constant(k), dim), dim)


def _ranked(x: Array, dim: int, rank: Any) -> Array:
    """The position of the element that sorting would put at `rank`."""
    return hop.expand_dims(hop.argsort(_keys(x), dim)[along(with_an_axis(x), dim, rank)], dim)


@rule(aten.kthvalue.default)
def _kth_value(op: Op, x: Array, k: int, dim: int = -1, keepdim: bool = False) -> Any:
    return _picked(x, _ranked(x, dim, constant(k) - 1), dim, keepdim)


@rule(aten.median.dim)
def _median_along(op: Op, x: Array, dim: int, keepdim: bool = False) -> Any:
    """The lower of two middle elements, or else the first NaN."""
    keys = _keys(x)
    middle = _ranked(x, dim, (as_array(keys.shape[dim]) - 1) // 2)
    first_nan = hop.argmax(keys != keys, dim, keepdims=True)
    return _picked(x, hop.where(hop.any(keys != keys, dim, keepdims=True), first_nan, middle), dim, keepdim)


@rule(aten.median.default)
def _median(op: Op, x: Array) -> Array:
    """All the elements that equal it share its gradient, as they do that of a maximum."""
    median = hop.stop_gradient(_median_along(op, x.reshape(-1), 0)[0])
    return median if x.dtype.kind in "biu" else hop.max(hop.where(x > median, -np.inf, x))


def _running_extreme(accumulate: Callable[..., Array], target: Any) -> None:
    @rule(target)
    def lower(op: Op, x: Array, dim: int) -> Any:
        """Of several equal extremes, the last one counts."""
        keys = _keys(x)
        leads = (keys == accumulate(keys, dim)) | (keys != keys)
        return _picked(x, hop.cummax(hop.where(leads, positions_along(keys, dim), 0), dim), dim)


_running_extreme(hop.cummax, aten.cummax.default)
_running_extreme(hop.cummin, aten.cummin.default)


@rule(aten.searchsorted)
def _search(
    op: Op,
    table: Array,
    values: Any,
    out_int32: bool = False,
    right: bool = False,
    side: str | None = None,
    sorter: Array | None = None,
) -> Array:
    dtype = op.common_dtype()
    table = table if sorter is None else hop.take_along_axis(table, sorter, -1)

    def search(table: Array, values: Array) -> Array:
        if table.ndim > 1:
            return hop.vmap(search)(table, values)
        return hop.searchsorted(table, values, side or ("right" if right else "left"))

    return search(hop.stop_gradient(as_array(table, dtype)), hop.stop_gradient(as_array(values, dtype)))


@rule(aten.bucketize)
def _bucketize(op: Op, values: Any, table: Array, out_int32: bool = False, right: bool = False) -> Array:
    return _search(op, table, values, out_int32, right)
