"""The names of `jax.lax`. All but `select` are in `hop` too."""

from ._array import Array, ArrayLike
from ._associative_scan import associative_scan
from ._control_flow import cond, fori_loop, map, scan, switch, while_loop
from ._elementwise import erf, rsqrt, where
from ._in_dim import (
    convert_element_type,
    dynamic_index_in_dim,
    dynamic_slice_in_dim,
    dynamic_update_index_in_dim,
    dynamic_update_slice_in_dim,
    index_take,
)
from ._indexing import dynamic_slice, dynamic_update_slice
from ._reductions import cumsum as _cumsum
from ._structure import broadcast_shapes, flip
from ._transforms import stop_gradient

__all__ = [
    "associative_scan", "broadcast_shapes", "cond", "convert_element_type", "cumsum", "dynamic_index_in_dim",
    "dynamic_slice", "dynamic_slice_in_dim", "dynamic_update_index_in_dim", "dynamic_update_slice",
    "dynamic_update_slice_in_dim", "erf", "fori_loop", "index_take", "map", "rsqrt", "scan", "select",
    "stop_gradient", "switch", "while_loop",
]  # fmt: skip


def select(pred: ArrayLike, on_true: ArrayLike, on_false: ArrayLike) -> Array:
    return where(pred, on_true, on_false)


def cumsum(operand: ArrayLike, axis: int = 0, reverse: bool = False) -> Array:
    return flip(_cumsum(flip(operand, axis), axis), axis) if reverse else _cumsum(operand, axis)
