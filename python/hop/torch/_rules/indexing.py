"""Ops that read or replace part of a tensor. Each checks the positions that come from data."""

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

import hop

from .._errors import CannotLower
from .._nodes import example
from .registry import Array, Op, along, as_array, aten, constant, is_extent, rule


def _checked(op: Op, index: Any, size: Any, *, from_end: bool) -> Any:
    """`from_end` says whether the op lets a negative position count from the end."""
    if isinstance(index, int):
        return index  # PyTorch checked it while tracing
    index = as_array(index)
    if index.dtype == np.bool_:
        raise CannotLower("a mask picks a number of elements that depends on data; use torch.where")
    limit = as_array(size, index.dtype)
    op.check((index >= limit) | (index < (-limit if from_end else 0)), IndexError, "an index is out of range")
    return index


def _with_an_axis(x: Array) -> Array:
    """To gather and scatter, a tensor of rank 0 is a vector of one element."""
    return x if x.ndim else x[None]


def _as_result(op: Op, result: Array) -> Array:
    """Undoes `_with_an_axis`."""
    return result if example(op.node).ndim else result[0]


def _grid(shape: Sequence[Any], dim: int, index: Array) -> tuple[Any, ...]:
    """The subscript that takes `index` along one axis, and each position itself along the others."""
    rank = len(shape)
    positions = [hop.arange(size)[(slice(None), *[None] * (rank - 1 - axis))] for axis, size in enumerate(shape)]
    positions[dim] = index
    return tuple(positions)


def _corner(x: Array, shape: Sequence[Any], but: int | None = None) -> Array:
    """An index tensor may be smaller than the tensor that it goes with."""
    return x[tuple(slice(None if axis == but or is_extent(size) else size) for axis, size in enumerate(shape))]


def _slice_of(start: Any, end: Any, step: Any) -> slice:
    start = None if start is None or constant(start) == 0 else start
    end = None if end is None or constant(end) >= sys.maxsize else end
    return slice(start, end, constant(step))


def _window_starts(op: Op, x: Array, dim: int, start: Any, length: int) -> list[Any]:
    start, size = as_array(start), as_array(x.shape[dim])
    start = hop.where(start < 0, start + size, start)
    op.check((start < 0) | (start + length > size), IndexError, "a slice is out of range")
    return [start if axis == dim % x.ndim else 0 for axis in range(x.ndim)]


@rule(aten.select.int, aten.select_copy.int)
def _select(op: Op, x: Array, dim: int, index: Any) -> Array:
    return x[along(x, dim, _checked(op, index, x.shape[dim], from_end=True))]


@rule(aten.select_scatter)
def _select_scatter(op: Op, x: Array, values: Array, dim: int, index: Any) -> Array:
    return x.at[along(x, dim, _checked(op, index, x.shape[dim], from_end=True))].set(op.cast(values))


@rule(aten.slice.Tensor, aten.slice_copy.Tensor)
def _slice(op: Op, x: Array, dim: int = 0, start: Any = None, end: Any = None, step: Any = 1) -> Array:
    length = example(op.node).shape[dim]
    if isinstance(start, int | None) or type(length) is not int or constant(step) != 1:
        return x[along(x, dim, _slice_of(start, end, step))]
    sizes = [length if axis == dim % x.ndim else size for axis, size in enumerate(x.shape)]
    return hop.dynamic_slice(x, _window_starts(op, x, dim, start, length), sizes)


@rule(aten.slice_scatter)
def _slice_scatter(
    op: Op, x: Array, values: Array, dim: int = 0, start: Any = None, end: Any = None, step: Any = 1
) -> Array:
    if isinstance(start, int | None) or constant(step) != 1:
        return x.at[along(x, dim, _slice_of(start, end, step))].set(op.cast(values))
    starts = _window_starts(op, x, dim, start, constant(values.shape[dim]))
    return hop.dynamic_update_slice(x, op.cast(values), starts)


def _subscript(op: Op, x: Array, indices: Sequence[Array | None]) -> tuple[Any, ...]:
    pairs = zip(indices, x.shape, strict=False)
    return tuple(slice(None) if i is None else _checked(op, i, size, from_end=True) for i, size in pairs)


@rule(aten.index.Tensor)
def _index(op: Op, x: Array, indices: Sequence[Array | None]) -> Array:
    return x[_subscript(op, x, indices)]


@rule(aten.index_put)
def _index_put(op: Op, x: Array, indices: Sequence[Array | None], values: Array, accumulate: bool = False) -> Array:
    values = op.cast(values)
    *skipped, last = indices
    if last is not None and last.dtype == np.bool_ and all(i is None for i in skipped) and values.ndim == 0:
        mask = last[(..., *[None] * (x.ndim - len(skipped) - last.ndim))]
        return hop.where(mask, x + values if accumulate else values, x)
    picked = x.at[_subscript(op, x, indices)]
    return picked.add(values) if accumulate else picked.set(values)


@rule(aten.index_select)
def _index_select(op: Op, x: Array, dim: int, index: Array) -> Array:
    x, index = _with_an_axis(x), _with_an_axis(index)
    return _as_result(op, x[along(x, dim, _checked(op, index, x.shape[dim], from_end=False))])


@rule(aten.gather)
def _gather(op: Op, x: Array, dim: int, index: Array, sparse_grad: bool = False) -> Array:
    if sparse_grad:
        raise CannotLower("Hop has no sparse gradients")
    x = _with_an_axis(x)
    index = _checked(op, _with_an_axis(index), x.shape[dim], from_end=False)
    return _as_result(op, hop.take_along_axis(_corner(x, index.shape, but=dim % x.ndim), index, dim))


def _scattered(op: Op, x: Array, dim: int, index: Array, values: Any) -> tuple[Any, Array]:
    x, index, values = _with_an_axis(x), _with_an_axis(index), op.cast(values)
    picked = x.at[_grid(index.shape, dim, _checked(op, index, x.shape[dim], from_end=False))]
    return picked, _corner(values, index.shape) if values.ndim else values


@rule(aten.scatter.src, aten.scatter.value)
def _scatter(op: Op, x: Array, dim: int, index: Array, values: Any) -> Array:
    picked, values = _scattered(op, x, dim, index, values)
    return _as_result(op, picked.set(values))


@rule(aten.scatter_add)
def _scatter_add(op: Op, x: Array, dim: int, index: Array, values: Array) -> Array:
    picked, values = _scattered(op, x, dim, index, values)
    return _as_result(op, picked.add(values))


@rule(aten.embedding)
def _embedding(
    op: Op, table: Array, ids: Array, padding_idx: int = -1, scale_grad_by_freq: bool = False, sparse: bool = False
) -> Array:
    if scale_grad_by_freq or sparse:
        raise CannotLower("Hop has neither sparse=True nor scale_grad_by_freq=True")
    rows = table[_checked(op, ids, table.shape[0], from_end=False)]
    if constant(padding_idx) < 0:
        return rows
    return hop.where((ids == padding_idx)[..., None], hop.stop_gradient(rows), rows)


@rule(aten.diagonal, aten.diagonal_copy)
def _diagonal(op: Op, x: Array, offset: int = 0, dim1: int = 0, dim2: int = 1) -> Array:
    rank = x.ndim
    x = hop.transpose(x, [a for a in range(rank) if a not in (dim1 % rank, dim2 % rank)] + [dim1 % rank, dim2 % rank])
    row, column = max(-offset, 0), max(offset, 0)
    steps = hop.arange(max(0, min(constant(x.shape[-2]) - row, constant(x.shape[-1]) - column)))
    return x[..., steps + row, steps + column]
