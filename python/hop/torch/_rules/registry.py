"""The table of rules, and what a rule is given.

A rule takes an `Op` and then the op's arguments. Tensors arrive as traced arrays. A number arrives
as itself, as the extent of a `?`, or as an array of rank 0 if it is known only at run time. The
caller converts a rule's one result to the dtype that PyTorch gives it.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import fx

import hop

from .._errors import CannotLower
from .._faults import Faults
from .._nodes import DTYPES, dtype_of, example, example_tensors, line_of, name_of

aten = torch.ops.aten

type Array = Any
type Rule = Callable[..., Any]

RULES: dict[Any, Rule] = {}


def rule(*targets: Any) -> Callable[[Rule], Rule]:
    """Registers a rule for each overload given, or for all those of an op."""

    def register(function: Rule) -> Rule:
        RULES.update(dict.fromkeys(targets, function))
        return function

    return register


def find_rule(target: Any) -> Rule:
    found = RULES.get(target) or RULES.get(getattr(target, "overloadpacket", None))
    if found is None:
        raise CannotLower("Hop has no rule for this op")
    return found


@dataclass
class Op:
    node: fx.Node
    faults: Faults

    @property
    def dtype(self) -> np.dtype[Any]:
        """The dtype of the first result."""
        return DTYPES[dtype_of((example_tensors(self.node) or [example(self.node)])[0])]

    def cast(self, value: Any) -> Array:
        return as_array(value, self.dtype)

    def check(self, failed: Array, kind: type[Exception], message: str) -> None:
        """Makes the call raise `kind` if any element of `failed` is true."""
        name = self.node.meta.get("custom", {}).get("hop_op", name_of(self.node))
        self.faults.check(failed, kind, f"{line_of(self.node)}: {name}: {message}")


def is_extent(value: Any) -> bool:
    return isinstance(value, hop.Extent)


def as_array(value: Any, dtype: np.dtype[Any] | None = None) -> Array:
    """An array that is not weakly typed. By default a number takes the widest type of its kind."""
    if isinstance(value, bool | int | float):
        return hop.asarray(np.array(value).astype(dtype or DTYPES[dtype_of(value)]))
    if is_extent(value):
        return hop.asarray(value).astype(dtype or np.int64)
    return value if dtype is None or value.dtype == dtype else value.astype(dtype)


def constant(value: Any) -> Any:
    """A number that the rule must know while it compiles."""
    if not isinstance(value, bool | int | float):
        raise CannotLower("it needs a fixed number, but got one that changes from call to call")
    return value


def as_shape(sizes: Sequence[Any]) -> tuple[Any, ...]:
    return tuple(size if is_extent(size) else constant(size) for size in sizes)


def axes_of(x: Array, dims: int | Sequence[int] | None) -> tuple[int, ...]:
    """For PyTorch no dims means all of them, and a tensor of rank 0 takes the dim 0."""
    dims = [dims] if isinstance(dims, int) else dims or range(x.ndim)
    return tuple(constant(dim) % x.ndim for dim in dims) if x.ndim else ()


def along(x: Array, dim: int, index: Any) -> tuple[Any, ...]:
    """The subscript that applies `index` to one axis."""
    return (*[slice(None)] * (dim % x.ndim), index)
