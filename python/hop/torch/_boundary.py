"""Converts between PyTorch's values and the dense, real arrays that a program takes and gives.

Each conversion has a half that PyTorch runs at every call, and a half inside the program. Where it
can, the first only takes a view: a transposed tensor crosses in the order of its memory.

A complex tensor crosses as its two parts. The gradient of a real function needs no convention, so
it does not matter that PyTorch's complex gradients are the conjugates of Hop's.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor, fx

import hop

from ._graph.nodes import DTYPES, example
from ._graph.sizes import Parameter, Passing, memory_order
from ._rules import as_array


def _is_mutated(value: Tensor) -> bool:
    """Whether the graph changes this tensor in place, at any point."""
    return value._version > 0


def _inverse(order: Sequence[int]) -> list[int]:
    return sorted(range(len(order)), key=order.__getitem__)


def _chain(steps: Sequence[Callable[[Any], Any]]) -> Callable[[Any], Any]:
    return functools.reduce(lambda first, then: lambda value: then(first(value)), steps)


class _NoView(torch.autograd.Function):
    """The same memory, as a tensor that allows all that a view does not, such as `detach_`."""

    @staticmethod
    def forward(ctx: Any, view: Tensor) -> Tensor:
        return view.detach()

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Tensor:
        return gradient


class Input:
    """A parameter of a segment that is not compiled in."""

    def __init__(self, node: fx.Node, parameter: Parameter) -> None:
        self._example = example(node)
        self._parameter = parameter
        self._order = memory_order(self._example)

    def adapter(self, device: torch.device) -> Callable[[Any], Tensor]:
        value, dtype, order = self._example, self._parameter.dtype, self._order
        match self._parameter.passing:
            case Passing.NUMBER:
                return lambda number: torch.full((), number, dtype=dtype, device=device)
            case Passing.EXTENT:
                return lambda size: torch.empty((size, 0), dtype=dtype, device=device)
            case Passing.DIFFERENCE:
                return lambda n: torch.empty((max(n, 0), max(-n, 0), 0), dtype=dtype, device=device)
        steps: list[Callable[[Tensor], Tensor]] = []
        # The backward pass may keep it, and must not object to a change that eager PyTorch allows.
        if _is_mutated(value) or value.is_neg() or value.device != device:
            steps.append(lambda tensor: tensor.to(device, copy=True))
        if order:
            steps.append(lambda tensor: tensor.permute(order))
        if dtype.is_complex:
            steps.append(lambda tensor: torch.view_as_real(tensor.resolve_conj()))
        return _chain([*steps, Tensor.contiguous])

    def type(self, fixed: Any) -> hop.ArrayType:
        dtype = self._parameter.dtype
        shapes = {Passing.NUMBER: (), Passing.EXTENT: (None, 0), Passing.DIFFERENCE: (None, None, 0)}
        shape = shapes.get(self._parameter.passing, fixed)
        shape = [shape[axis] for axis in self._order] if self._order else shape
        if dtype.is_complex:
            return hop.ArrayType([*shape, 2], DTYPES[dtype.to_real()])
        return hop.ArrayType(shape, DTYPES[dtype])

    def unpack(self, argument: Any) -> Any:
        match self._parameter.passing:
            case Passing.EXTENT:
                return argument.shape[0]
            case Passing.DIFFERENCE:
                return as_array(argument.shape[0]) - as_array(argument.shape[1])
        if self._parameter.dtype.is_complex:
            argument = hop.lax.complex(argument[..., 0], argument[..., 1])
        return hop.transpose(argument, _inverse(self._order)) if self._order else argument


class Output:
    """A result of a segment. Later ops were traced for the strides and the device that eager PyTorch would give."""

    def __init__(self, node: fx.Node) -> None:
        self._example = example(node)
        self._order = memory_order(self._example)

    def pack(self, value: Any) -> Any:
        result = hop.transpose(value, self._order) if self._order else as_array(value)
        return hop.stack([result.real, result.imag], -1) if result.dtype.kind == "c" else result

    def adapter(self, device: torch.device) -> Callable[[Tensor], Any] | None:
        value = self._example
        if not isinstance(value, Tensor):
            return Tensor.item
        steps: list[Callable[[Tensor], Tensor]] = []
        if value.is_complex():
            steps.append(torch.view_as_complex)
        elif DTYPES[value.dtype].kind == "u":  # The forward half of a gradient gives the bits as signed integers.
            steps.append(lambda tensor: tensor.view(value.dtype))
        if self._order:
            steps.append(functools.partial(torch.permute, dims=_inverse(self._order)))
        if value.device != device or _is_mutated(value):
            steps.append(functools.partial(Tensor.to, device=value.device, copy=True))
        elif steps and not value._is_view():
            steps.append(lambda view: _NoView.apply(view) if view.requires_grad else view.detach())
        return _chain(steps) if steps else None
