"""Ops that rearrange elements."""

import itertools
from collections.abc import Sequence
from typing import Any

import torch

import hop

from .registry import Array, Op, along, as_shape, aten, axes_of, constant, rule


@rule(aten.view.default, aten._unsafe_view, aten.view_copy.default)
def _view(op: Op, x: Array, size: Sequence[Any]) -> Array:
    return hop.reshape(x, as_shape(size))


@rule(aten.expand, aten.expand_copy)
def _expand(op: Op, x: Array, size: Sequence[Any], implicit: bool = False) -> Array:
    own = (1,) * (len(size) - x.ndim) + tuple(x.shape)
    kept = [old if isinstance(new, int) and new == -1 else new for old, new in zip(own, size, strict=True)]
    return hop.broadcast_to(x, as_shape(kept))


@rule(torch.ops.prims.broadcast_in_dim)
def _broadcast_in_dim(op: Op, x: Array, size: Sequence[Any], dims: Sequence[int]) -> Array:
    return _expand(op, x[tuple(slice(None) if axis in dims else None for axis in range(len(size)))], size)


@rule(aten.permute, aten.permute_copy)
def _permute(op: Op, x: Array, dims: Sequence[int]) -> Array:
    return hop.transpose(x, axes_of(x, dims))


@rule(aten.unsqueeze, aten.unsqueeze_copy)
def _unsqueeze(op: Op, x: Array, dim: int) -> Array:
    return hop.expand_dims(x, dim)


@rule(aten.squeeze, aten.squeeze_copy)
def _squeeze(op: Op, x: Array, dims: int | Sequence[int] | None = None) -> Array:
    axes = () if dims == [] else axes_of(x, dims)
    return hop.squeeze(x, tuple(axis for axis in axes if isinstance(x.shape[axis], int) and x.shape[axis] == 1))


@rule(aten.flip)
def _flip(op: Op, x: Array, dims: Sequence[int]) -> Array:
    return hop.flip(x, axes_of(x, dims)) if dims else x


@rule(aten.roll)
def _roll(op: Op, x: Array, shifts: Sequence[Any], dims: Sequence[int] = ()) -> Array:
    if not dims:
        return hop.roll(x, shifts[0])
    for shift, dim in zip(shifts, dims, strict=True):
        x = hop.roll(x, shift, dim)
    return x


@rule(aten.cat)
def _cat(op: Op, pieces: Sequence[Array], dim: int = 0) -> Array:
    """PyTorch skips an empty vector among pieces of any rank."""
    rank = max(piece.ndim for piece in pieces)
    return hop.concatenate([op.cast(piece) for piece in pieces if piece.ndim == rank], dim)


@rule(aten.split_with_sizes, aten.split_with_sizes_copy)
def _split(op: Op, x: Array, sizes: Sequence[Any], dim: int = 0) -> list[Array]:
    ends = itertools.accumulate(map(constant, sizes), initial=0)
    return [x[along(x, dim, slice(start, end))] for start, end in itertools.pairwise(ends)]


@rule(aten.repeat)
def _repeat(op: Op, x: Array, repeats: Sequence[Any]) -> Array:
    x = x[(None,) * (len(repeats) - x.ndim)]
    for axis, count in enumerate(as_shape(repeats)):
        before, size, after = x.shape[:axis], x.shape[axis], x.shape[axis + 1 :]
        if isinstance(size, int) and size == 1:
            x = hop.broadcast_to(x, (*before, count, *after))
        elif constant(count) != 1:
            copies = hop.broadcast_to(hop.expand_dims(x, axis), (*before, count, size, *after))
            x = hop.reshape(copies, (*before, count * constant(size), *after))
    return x


@rule(aten.constant_pad_nd)
def _pad(op: Op, x: Array, pad: Sequence[Any], value: Any = 0) -> Array:
    """The widths start from the last axis, and a negative one cuts."""
    widths = [(constant(a), constant(b)) for a, b in itertools.batched(pad, 2)]
    widths = [(0, 0)] * (x.ndim - len(widths)) + widths[::-1]
    x = hop.pad(x, [(max(a, 0), max(b, 0)) for a, b in widths], constant_values=op.cast(value))
    return x[tuple(slice(-a if a < 0 else None, b if b < 0 else None) for a, b in widths)]
