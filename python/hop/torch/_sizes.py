"""Decides which of Dynamo's symbolic sizes a compiled program leaves open.

The length of a scan stays open, as a `?`, and so does a number that is in no tensor's shape. Hop
compiles again for each value of any other size, since it schedules a loop by its shapes.
"""

import enum
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import torch
from torch import fx
from torch.fx.experimental.symbolic_shapes import free_unbacked_symbols

import hop

from ._nodes import DTYPES, dtype_of, example, example_tensors, is_higher_order, name_of, walk

_POSITION_OF_XS = {"scan": 2, "map_impl": 1, "associative_scan": 1}


class Passing(enum.Enum):
    """How a value reaches the program."""

    TENSOR = enum.auto()
    CONSTANT = enum.auto()  # a number that is compiled in
    NUMBER = enum.auto()  # as a tensor of rank 0
    EXTENT = enum.auto()  # as the `?` of an empty tensor `[?, 0]`, so that it can be part of a shape


@dataclass(frozen=True)
class Parameter:
    passing: Passing
    dtype: torch.dtype
    open_axes: tuple[int, ...] = ()

    def fixed_part(self, value: Any) -> Any:
        """What a compiled program assumes of `value`: the number, or its shape with None for `?`."""
        if self.passing is not Passing.TENSOR:
            return value if self.passing is Passing.CONSTANT else None
        if not self.open_axes:
            return value.shape
        return tuple(None if axis in self.open_axes else size for axis, size in enumerate(value.shape))

    def type(self, fixed: Any) -> hop.ArrayType:
        shapes = {Passing.TENSOR: fixed, Passing.NUMBER: (), Passing.EXTENT: (None, 0)}
        return hop.ArrayType(tuple(map(hint, shapes[self.passing])), DTYPES[self.dtype])


def hint(value: Any) -> Any:
    """The value that a symbolic number had when Dynamo traced."""
    return value.node.hint if isinstance(value, torch.SymInt) else value


def _symbols(value: Any) -> set[Any]:
    return set(value.node.expr.free_symbols) if isinstance(value, torch.SymInt) else set()


def _symbols_of_inputs(nodes: Iterable[fx.Node]) -> set[Any]:
    values = [example(node) for node in nodes]
    sizes = [size for v in values for size in (v.shape if isinstance(v, torch.Tensor) else [v])]
    return set().union(*map(_symbols, sizes))


def _length_of(node: fx.Node) -> Any:
    """The number of steps, if the node is a loop over a tensor."""
    position = _POSITION_OF_XS.get(name_of(node)) if is_higher_order(node) else None
    xs: Any = node.args[position] if position else None
    return example(xs[0]).shape[0] if xs else None


class Sizes:
    def __init__(self, graph: fx.Graph) -> None:
        nodes = list(walk(graph.nodes))
        sizes: list[Any] = [size for node in nodes for tensor in example_tensors(node) for size in tensor.shape]
        self._extents = {size.node.expr for size in sizes if _symbols(size)}
        self._open = _symbols_of_inputs(nodes) - set().union(*map(_symbols, sizes))
        lengths = [length for length in map(_length_of, nodes) if _symbols(length)]
        self._open = self._open.union(*map(_symbols, lengths))
        # Dynamo gives each input its own symbols, and often cannot prove that the targets are as
        # long as the sequence. A size that is open by mistake costs only speed.
        seen = set(map(hint, lengths))
        self._open = self._open.union(*(s for size in sizes if len(s := _symbols(size)) == 1 and hint(size) in seen))

    def has_open(self, inputs: list[fx.Node]) -> bool:
        return bool(self._open & _symbols_of_inputs(inputs))

    def close(self, inputs: list[fx.Node]) -> bool:
        """Fixes all the sizes that `inputs` have. False if none of them was open."""
        closed = self._open & _symbols_of_inputs(inputs)
        self._open -= closed
        return bool(closed)

    def _is_open(self, size: Any) -> bool:
        return bool(_symbols(size) & self._open or free_unbacked_symbols(size))

    def parameter(self, node: fx.Node) -> Parameter:
        value: Any = example(node)
        if isinstance(value, torch.Tensor):
            axes = tuple(axis for axis, size in enumerate(value.shape) if self._is_open(size))
            return Parameter(Passing.TENSOR, value.dtype, axes)
        if isinstance(value, torch.SymFloat | torch.SymBool):
            return Parameter(Passing.NUMBER, dtype_of(value))
        if not self._is_open(value):
            return Parameter(Passing.CONSTANT, dtype_of(value))
        return Parameter(Passing.EXTENT if value.node.expr in self._extents else Passing.NUMBER, torch.int64)
