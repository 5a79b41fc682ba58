"""A part of Dynamo's graph that Hop runs, compiled once for each shape that it meets."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor, fx

import hop

from ._autograd import differentiable
from ._errors import CannotLower, UnsupportedError, log
from ._faults import Faults, raise_fault
from ._lowering import lower_body
from ._nodes import example
from ._program import Body
from ._rules import as_array
from ._runtime import Kernel, Place
from ._sizes import Parameter, Passing, Sizes, hint


def trace(
    body: Body, parameters: list[Parameter], fixed: Sequence[Any], constant: Sequence[int] = ()
) -> tuple[Any, Faults]:
    """Makes a Hop function of `body`. The results at the positions `constant` take no gradient."""
    faults = Faults()

    def program(*arguments: Any) -> list[Any]:
        given = iter(arguments)
        values = []
        for parameter, value in zip(parameters, fixed, strict=True):
            value = hint(value) if parameter.passing is Passing.CONSTANT else next(given)
            values.append(value.shape[0] if parameter.passing is Passing.EXTENT else value)
        results = [as_array(result) for result in lower_body(body, faults, *values)]
        results = [hop.stop_gradient(r) if i in constant else r for i, r in enumerate(results)]
        return [*results, faults.code()] if faults.codes else results

    types = [p.type(value) for p, value in zip(parameters, fixed, strict=True) if p.passing is not Passing.CONSTANT]
    return hop.trace(program, *types), faults


def check_lowers(body: Body, sizes: Sizes) -> None:
    """Raises CannotLower unless Hop can take `body`, at the sizes that Dynamo saw."""
    parameters = [sizes.parameter(node) for node in body.parameters]
    trace(body, parameters, [p.fixed_part(example(n)) for p, n in zip(parameters, body.parameters, strict=True)])


def _is_mutated(node: fx.Node) -> bool:
    """Whether the graph changes this tensor in place, at any point."""
    value = example(node)
    return isinstance(value, Tensor) and value._version > 0


def _input_adapter(node: fx.Node, parameter: Parameter, device: torch.device) -> Callable[[Any], Tensor]:
    if parameter.passing is Passing.NUMBER:
        return lambda number: torch.full((), number, dtype=parameter.dtype, device=device)
    if parameter.passing is Passing.EXTENT:
        return lambda size: torch.empty((size, 0), dtype=parameter.dtype, device=device)
    # The backward pass may keep it, and must not object to a change that eager PyTorch allows.
    if _is_mutated(node) or example(node).is_neg() or example(node).device != device:
        return lambda tensor: tensor.to(device, copy=True).contiguous()
    return Tensor.contiguous


def _output_adapter(node: fx.Node, device: torch.device) -> Callable[[Tensor], Any] | None:
    """Later ops were traced for the strides and the device that eager PyTorch would give."""
    value = example(node)
    if not isinstance(value, Tensor):
        return Tensor.item
    order = list(range(value.ndim)) if value.is_contiguous() else value.dim_order()
    if value.is_contiguous() and value.device == device and not _is_mutated(node):
        return None
    to = value.device
    return lambda tensor: torch.empty_permuted(tensor.shape, order, dtype=tensor.dtype, device=to).copy_(tensor)


def _gradient_sources(body: Body, inputs: list[fx.Node]) -> list[set[int]]:
    """For each result, the positions of the inputs that its gradient reaches."""
    reached = {node: {position} for position, node in enumerate(inputs)}
    for step in body.steps:
        for output, sources in step.gradient_sources().items():
            reached[output] = set().union(*(reached[source] for source in sources))
    return [reached[result] for result in body.results]


class Segment:
    def __init__(self, body: Body, sizes: Sizes, place: Place) -> None:
        self._body = body
        self._place = place
        self._parameters = [sizes.parameter(node) for node in body.parameters]
        passed = [i for i, p in enumerate(self._parameters) if p.passing is not Passing.CONSTANT]
        self._inputs = [(i, _input_adapter(body.parameters[i], self._parameters[i], place.device)) for i in passed]
        self._outputs = [_output_adapter(node, place.device) for node in body.results]
        self._sources = _gradient_sources(body, [body.parameters[i] for i in passed])
        self._compiled: dict[Any, tuple[Callable[..., Sequence[Tensor]], Faults]] = {}

    def run(self, *arguments: Any) -> list[Any]:
        tensors = [adapt(arguments[i]) for i, adapt in self._inputs]
        fixed = tuple(map(Parameter.fixed_part, self._parameters, arguments))
        wanted = tuple(i for i, t in enumerate(tensors) if t.requires_grad) if torch.is_grad_enabled() else ()
        if (compiled := self._compiled.get((fixed, wanted))) is None:
            compiled = self._compiled[fixed, wanted] = self._compile(fixed, set(wanted))
        call, faults = compiled
        results = call(*tensors)
        if faults.errors and len(results) > len(self._outputs):
            raise_fault(results[-1], faults.errors)
        return [adapt(r) if adapt else r for adapt, r in zip(self._outputs, results, strict=False)]

    def _compile(self, fixed: Sequence[Any], wanted: set[int]) -> tuple[Callable[..., Sequence[Tensor]], Faults]:
        sources = [reached & wanted for reached in self._sources]
        constant = [i for i, reached in enumerate(sources) if not reached]
        try:
            function, faults = trace(self._body, self._parameters, fixed, constant)
        except CannotLower as error:
            raise UnsupportedError(f"{error.line}: {error.reason}") from error
        log.debug("compiling\n%s", function)
        if any(sources):
            return differentiable(function, sources, self._place), faults
        return Kernel(function, self._place), faults
