"""The names of `jax.tree`."""

from . import tree_util as _util

__all__ = ["all", "flatten", "leaves", "map", "reduce", "structure", "transpose", "unflatten"]

all, leaves, map, reduce = _util.tree_all, _util.tree_leaves, _util.tree_map, _util.tree_reduce
flatten, unflatten = _util.tree_flatten, _util.tree_unflatten
structure, transpose = _util.tree_structure, _util.tree_transpose
