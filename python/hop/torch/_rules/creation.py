"""Ops that make, copy or convert a tensor. Layouts and devices mean nothing inside a program."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

import hop

from .registry import Array, Op, as_array, as_shape, aten, constant, is_extent, rule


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
    if is_extent(end) and (constant(start), constant(step)) == (0, 1):
        return hop.arange(end)
    count = max(0, math.ceil((constant(end) - constant(start)) / constant(step)))
    return as_array(start) + as_array(step) * hop.arange(count, dtype=np.int64)
