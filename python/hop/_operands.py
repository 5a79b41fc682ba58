"""What users pass, in the forms that the C++ ops take. These work only inside a trace."""

import operator
from collections.abc import Iterable, Sequence
from typing import Any

import hop

from . import _core
from ._array import Array, Axes, Extent, Shape, to_buffer
from ._errors import error, here
from ._tree import Structure, Tree, flatten, paths, unflatten

_INT64 = range(-(2**63), 2**63)


def operand(value: object, name: str = "an operand") -> _core.Operand:
    where = here()
    if isinstance(value, Array) and isinstance(value._value, _core.Tensor):
        return _core.Operand(value._value, where)
    if isinstance(value, Extent):
        return _core.Operand(value._extent, where)
    if type(value) is float or type(value) is bool or (type(value) is int and value in _INT64):
        return _core.Operand(value, where)
    if isinstance(value, list | tuple):
        return operand(hop.asarray(value))
    return _core.Operand(_core.constant(to_buffer(value, name), where), where)


def tensor(value: object, name: str = "an operand") -> _core.Tensor:
    return _core.as_tensor(operand(value, name))


def tensors(leaves: Iterable[object], structure: Structure, root: str) -> list[_core.Tensor]:
    """Converts the leaves of a tree that messages call `root`."""
    return [tensor(leaf, path) for leaf, path in zip(leaves, paths(structure, root), strict=True)]


def flatten_tensors(tree: Tree, root: str) -> tuple[list[_core.Tensor], Structure]:
    leaves, structure = flatten(tree)
    return tensors(leaves, structure, root), structure


def unflatten_tensors(structure: Structure, leaves: Iterable[_core.Tensor]) -> Tree:
    return unflatten(structure, map(Array, leaves))


def integer(value: Any, name: str) -> int:
    """A number that must be known while tracing."""
    try:
        number = operator.index(value)
    except TypeError:
        raise error(f"expected an integer for {name}, but got {value!r}") from None
    if number not in _INT64:
        raise error(f"{name} is {number}, which does not fit in int64")
    return number


def optional_integer(value: Any, name: str) -> int | None:
    return None if value is None else integer(value, name)


def as_sequence(values: Any) -> Sequence[Any]:
    """`3` means `(3,)`."""
    is_several = isinstance(values, list | tuple | range) or getattr(values, "ndim", 0) > 0
    return list(values) if is_several else [values]


def integers(values: Any, name: str) -> list[int]:
    return [integer(value, name) for value in as_sequence(values)]


def axes(axis: Axes) -> _core.Axes:
    return _core.Axes() if axis is None else _core.Axes(integers(axis, "an axis"))


def extent(size: Any) -> _core.Extent:
    return size._extent if isinstance(size, Extent) else _core.Extent(integer(size, "an extent"))


def extents(shape: Shape) -> _core.Extents:
    return _core.Extents([extent(size) for size in as_sequence(shape)])
