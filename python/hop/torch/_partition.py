"""Cuts Dynamo's graph into the segments that Hop runs, and the ops that PyTorch runs between them.

What PyTorch runs is Dynamo's own node, unchanged. So mutation, random numbers, autocast and custom
autograd functions outside loops mean what they do in eager mode.
"""

import itertools
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import fx

from ._aten import Code
from ._errors import CannotLower, FallbackWarning, SpecializationWarning, UnsupportedError, log, warn
from ._nodes import example, example_tensors, inputs_of, is_higher_order, line_of, name_of, storage_of, subgraph, walk
from ._program import RESHAPES_IN_PLACE, Body, Flow, Step, has_bodies, is_control_flow, make_step, units_of
from ._rules import MATRIX_OPS
from ._runtime import Place
from ._segment import Segment, check_lowers
from ._sizes import Sizes, hint
from ._tidy import is_size, tidy_sizes

_MOST_ROWS_OUTSIDE_LOOPS = 64


@dataclass
class _Unit:
    """Nodes that cannot be parted. Hop runs them if there is a step."""

    nodes: list[fx.Node]
    step: Step | None = None

    def is_view(self) -> bool:
        """Whether all its tensors are views of its inputs."""
        if any(map(is_higher_order, self.nodes)) or _is_in_place(self.nodes[0]):
            return False
        given = set(map(storage_of, inputs_of(self.nodes))) - {None}
        made = [node for node in self.nodes if isinstance(example(node), torch.Tensor)]
        return bool(made) and given.issuperset(map(storage_of, made))


def backend(
    module: fx.GraphModule,
    example_inputs: Sequence[Any],
    *,
    options: dict[str, Any] | None = None,
    mode: str | None = None,
) -> Callable[..., Any]:
    """What `torch.compile(f, backend="hop")` calls. See docs/pytorch.md for `options`."""
    if mode is not None:
        raise UnsupportedError(f"the hop backend has no modes, but got mode={mode!r}; leave that out")
    tidy_sizes(module)
    place = Place.of(module.graph, options or {})
    sizes = Sizes(module.graph)
    units = [_Unit(nodes) for nodes in units_of(module.graph)]
    # The loops come first, since they settle which sizes stay open.
    for unit in units:
        _plan_control_flow(unit, sizes)
    for unit in units:
        if unit.step is None:
            _plan_straight(unit, sizes)
    return _assemble(module, _hoist_numbers(module.graph, units), sizes, place).forward


def _check_lowers(step: Step, sizes: Sizes) -> None:
    check_lowers(Body(step.inputs, [step], step.outputs), sizes)


def _plan_control_flow(unit: _Unit, sizes: Sizes) -> None:
    first = unit.nodes[0]
    if name_of(first) in RESHAPES_IN_PLACE:
        raise UnsupportedError(f"{line_of(first)}: {name_of(first)} changes a shape in place; use its pure form")
    loop = next(filter(is_control_flow, walk(unit.nodes)), None)
    if loop is None:
        return
    try:
        if not has_bodies(first):
            advice = "; checkpoint the compiled function instead" if "checkpoint" in name_of(first) else ""
            raise CannotLower(f"it cannot be compiled inside {name_of(first)}{advice}", line_of(loop))
        unit.step = step = make_step(unit.nodes)
        try:
            _check_lowers(step, sizes)
        except CannotLower as error:
            if not sizes.close(step.inputs):
                raise
            _check_lowers(step, sizes)
            message = f"Hop compiles this {name_of(first)} again for each new size, because of {error.reason}"
            warn(SpecializationWarning, message, error.line or line_of(first))
    except CannotLower as error:
        where = error.line or line_of(first)
        raise UnsupportedError(f"{where}: in {name_of(loop)}: {error.reason}") from error


def _is_in_place(node: fx.Node) -> bool:
    name = name_of(node)
    if getattr(node.target, "__module__", None) == "_operator":
        return name == "setitem" or (name.startswith("i") and hasattr(operator, name[1:]))
    return (name.endswith("_") and not name.endswith("__")) or name in ("__setitem__", "setattr")


def _check_matrices_are_small(code: Code, first: fx.Node) -> None:
    """LAPACK is faster on a larger matrix, and outside a loop nothing is lost by calling it."""
    for node in code.module.graph.nodes:
        if node.target in MATRIX_OPS and hint(example(node.args[0]).shape[-2]) > _MOST_ROWS_OUTSIDE_LOOPS:
            reason = f"outside a loop, Hop takes matrices of up to {_MOST_ROWS_OUTSIDE_LOOPS} rows"
            raise CannotLower(f"{name_of(first)}: {reason}")


def _plan_straight(unit: _Unit, sizes: Sizes) -> None:
    first = unit.nodes[0]
    makes_tensors = any(map(example_tensors, unit.nodes))
    if first.op == "get_attr" or not (makes_tensors or _is_in_place(first)):
        return  # Python's own work on numbers, or a change of mode such as no_grad
    try:
        if _is_in_place(first):
            raise CannotLower(f"{name_of(first)} changes a tensor in place")
        step = make_step(unit.nodes)
        if isinstance(step, Code) and step.mutated:
            raise CannotLower(f"{name_of(first)} changes a tensor in place")
        _check_lowers(step, sizes)
        if isinstance(step, Code):
            _check_matrices_are_small(step, first)
        unit.step = step
    except CannotLower as error:
        if unit.is_view() and "in place" not in error.reason:
            log.info("%s: PyTorch takes this view: %s", line_of(first), error.reason)
        else:
            warn(FallbackWarning, f"{error.reason}, so it runs in PyTorch", line_of(first))


def _hoist_numbers(graph: fx.Graph, units: list[_Unit]) -> list[_Unit]:
    """Moves work on the graph's own sizes to the front, where it parts no segment."""
    ready = set(graph.find_nodes(op="placeholder"))
    front, rest = [], []
    for unit in units:
        first = unit.nodes[0]
        if first.op == "get_attr" or (is_size(first) and ready.issuperset(inputs_of(unit.nodes))):
            front.append(unit)
            ready.update(unit.nodes)
        else:
            rest.append(unit)
    return front + rest


def _split_views(units: list[_Unit]) -> tuple[list[fx.Node], list[_Unit]]:
    """The results that Hop gives for `units`, and the views that PyTorch then takes.

    A view that is used later must share its base's memory, which no result of Hop's does.
    """
    inside = {node for unit in units for node in unit.nodes}
    results: list[fx.Node] = []
    views: list[_Unit] = []
    for unit in reversed(units):
        escaping = [node for node in unit.nodes if not inside.issuperset(node.users)]
        if escaping and unit.is_view():
            views.insert(0, unit)
            inside -= set(unit.nodes)
        else:
            results = escaping + results
    return results, views


def _live_steps(units: list[_Unit], results: list[fx.Node]) -> tuple[list[fx.Node], list[Step]]:
    """The inputs and the steps that `results` need."""
    needed = dict.fromkeys(results)
    steps: list[Step] = []
    for step in (unit.step for unit in reversed(units) if unit.step):
        if isinstance(step, Flow) or not needed.keys().isdisjoint(step.outputs):
            steps.insert(0, step)
            needed |= dict.fromkeys(step.inputs)
    made = {node for step in steps for node in step.outputs}
    return [node for node in dict.fromkeys(n for step in steps for n in step.inputs) if node not in made], steps


def _make_segment(body: Body, sizes: Sizes, place: Place) -> Segment:
    """Each step lowers by itself, but one may give as `?` an extent that the next needs fixed."""
    if len(body.steps) > 1 and sizes.has_open(body.parameters):
        try:
            check_lowers(body, sizes)
        except CannotLower as error:
            sizes.close(body.parameters)
            message = f"Hop compiles this again for each new size, because of {error.reason}"
            warn(SpecializationWarning, message, error.line or line_of(body.results[0]))
    return Segment(body, sizes, place)


def _assemble(module: fx.GraphModule, units: list[_Unit], sizes: Sizes, place: Place) -> fx.GraphModule:
    graph = fx.Graph()
    copies: dict[fx.Node, fx.Node] = {}

    def copy(node: fx.Node) -> None:
        for operand in filter(subgraph, node.all_input_nodes):
            copies[operand] = graph.node_copy(operand)
        copies[node] = graph.node_copy(node, copies.__getitem__)

    for node in module.graph.find_nodes(op="placeholder"):
        copy(node)
    for in_hop, group in itertools.groupby(units, lambda unit: unit.step is not None):
        in_pytorch = list(group)
        if in_hop:
            results, views = _split_views(in_pytorch)
            if results:
                inputs, steps = _live_steps(in_pytorch, results)
                segment = _make_segment(Body(inputs, steps, results), sizes, place)
                call = graph.call_function(segment.run, tuple(copies[node] for node in inputs))
                for position, node in enumerate(results):
                    copies[node] = graph.call_function(operator.getitem, (call, position))
            in_pytorch = views
        for node in (node for unit in in_pytorch for node in unit.nodes):
            copy(node)
    copy(module.graph.output_node())
    return fx.GraphModule(module, graph)
