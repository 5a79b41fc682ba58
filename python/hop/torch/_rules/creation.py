"""Ops that make, copy or convert a tensor. Layouts and devices mean nothing inside a program."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

import hop

from .extents import is_fixed
from .registry import Array, Op, as_array, as_shape, aten, is_extent, rule


@rule(aten.clone, aten.alias, aten.lift_fresh_copy, aten.lift_fresh, aten._to_copy, aten.scalar_tensor)
@rule(torch.ops.prims.convert_element_type)
def _same_value(op: Op, x: Any, *args: Any, **options: Any) -> Any:
    return x


@rule(aten.detach)
def _detach(op: Op, x: Array) -> Array:
    return hop.stop_gradient(x)


@rule(aten.copy)
def _copy(op: Op, x: Array, source: Array, non_blocking: bool = False) -> Array:
    return hop.broadcast_to(op.cast(source), x.shape)


@rule(aten.full)
def _full(op: Op, size: Sequence[Any], value: Any, **options: Any) -> Array:
    return hop.broadcast_to(op.cast(value), as_shape(size))


@rule(aten.full_like)
def _full_like(op: Op, x: Array, value: Any, **options: Any) -> Array:
    return _full(op, x.shape, value)


@rule(aten.empty, aten.empty_strided, aten.empty_permuted)
def _empty(op: Op, size: Sequence[Any], *layout: Any, **options: Any) -> Array:
    return _full(op, size, 0)


@rule(aten.eye)
def _eye(op: Op, *size: Any, **options: Any) -> Array:
    rows, columns = as_shape((size[0], size[-1]))
    return hop.arange(rows)[:, None] == hop.arange(columns)


@rule(aten.arange.start_step)
def _arange(op: Op, start: Any, end: Any, step: Any = 1, **options: Any) -> Array:
    if all(isinstance(number, int | float) for number in (start, end, step)):
        count = max(0, math.ceil((end - start) / step))
    elif is_extent(end) and is_fixed(start, step) and (start, step) == (0, 1):
        return hop.arange(end)
    else:
        [count] = as_shape([hop.maximum(-((as_array(start) - as_array(end)) // as_array(step)), 0)])
    start, step = _bounds(op, start, step)
    return start + step * hop.arange(count, dtype=np.int64)


def _bounds(op: Op, *numbers: Any) -> list[Array]:
    """For a range of integers, PyTorch first drops the fractions of these."""
    return [as_array(number, np.dtype(np.int64) if op.dtype.kind in "iu" else None) for number in numbers]


@rule(aten.linspace)
def _linspace(op: Op, start: Any, end: Any, steps: Any, **options: Any) -> Array:
    """Each half counts from its own end, so that both ends are exact."""
    start, end = _bounds(op, start, end)
    numbers, last = hop.arange(*as_shape([steps]), dtype=np.int64), hop.maximum(as_array(steps) - 1, 1)
    step = (end - start) / last.astype(np.float64)
    return hop.where(2 * numbers < last, start + step * numbers, end - step * (last - numbers))
