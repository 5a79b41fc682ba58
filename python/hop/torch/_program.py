"""Turns Dynamo's nodes into a tree of straight-line code, loops and branches."""

import itertools
from dataclasses import dataclass
from typing import Any

import torch
from torch import fx

from ._aten import Code, trace_code
from ._control_flow import CONTROL_FLOW, HIGHER_ORDER_RULES
from ._errors import CannotLower
from ._nodes import (
    check_tensors,
    inputs_of,
    is_float_tensor,
    is_higher_order,
    is_tuple_item,
    line_of,
    name_of,
    outputs_of,
    storage_of,
    subgraph,
)

# These change a tensor's shape in place, and with it the shape that Dynamo recorded for its
# earlier uses.
RESHAPES_IN_PLACE = {"as_strided_", "resize_", "resize_as_", "set_", "squeeze_", "swapaxes_", "swapdims_"}
RESHAPES_IN_PLACE |= {"t_", "transpose_", "unsqueeze_"}

_ENTERS_TRANSFORM = ("_increment_nesting", "_enter_dual_level")
_LEAVES_TRANSFORM = ("_decrement_nesting", "_exit_dual_level")


@dataclass
class Flow:
    """A loop, a branch or a custom autograd function. Each of `outputs` picks one of its results."""

    node: fx.Node
    inputs: list[fx.Node]
    outputs: list[fx.Node]
    bodies: dict[fx.Node, "Body"]
    stops_gradient: bool = False

    def gradient_sources(self) -> dict[fx.Node, set[fx.Node]]:
        floats = set(filter(is_float_tensor, self.inputs))
        return {node: floats if is_float_tensor(node) else set() for node in self.outputs}


type Step = Code | Flow


@dataclass
class Body:
    parameters: list[fx.Node]
    steps: list[Step]
    results: Any  # a node or a constant, or a list of those


def is_control_flow(node: fx.Node) -> bool:
    return is_higher_order(node) and name_of(node) in CONTROL_FLOW


def has_bodies(node: fx.Node) -> bool:
    """Whether the node is control flow or a custom autograd function."""
    return is_higher_order(node) and name_of(node) in HIGHER_ORDER_RULES


def units_of(graph: fx.Graph) -> list[list[fx.Node]]:
    """Groups the nodes that cannot be parted: an op and its items, or all of a `torch.func` call."""
    units: list[list[fx.Node]] = []
    unit_of: dict[fx.Node, list[fx.Node]] = {}
    depth = 0
    for node in graph.nodes:
        if node.op in ("placeholder", "output") or subgraph(node):
            continue
        if depth == 0 and is_tuple_item(node) and node.args[0] in unit_of:
            unit = unit_of[node.args[0]]
        elif depth > 0:
            unit = units[-1]
        else:
            units.append(unit := [])
        unit.append(node)
        unit_of[node] = unit
        depth += name_of(node).endswith(_ENTERS_TRANSFORM) - name_of(node).endswith(_LEAVES_TRANSFORM)
    return units


def make_step(nodes: list[fx.Node]) -> Step:
    """`nodes` is one loop or branch with its items, or has none."""
    first, *rest = nodes
    for node in rest if has_bodies(first) else nodes:
        _check_straight(node)
    for node in nodes:
        try:
            for tensor in [*node.all_input_nodes, node]:
                check_tensors(tensor)
        except CannotLower as error:
            raise CannotLower(f"{name_of(node)}: {error.reason}", line_of(node)) from None
    if not has_bodies(first):
        return trace_code(nodes)
    bodies = {operand: _make_body(graph) for operand in first.all_input_nodes if (graph := subgraph(operand))}
    return Flow(first, inputs_of(nodes), outputs_of(nodes), bodies)


def _check_straight(node: fx.Node) -> None:
    name = name_of(node)
    if has_bodies(node):
        raise CannotLower(f"{name} cannot be compiled under a torch.func transform", line_of(node))
    transforms = name.endswith(_ENTERS_TRANSFORM) and not name.startswith("_vmap")
    hooks = name in ("requires_grad_", "retain_grad", "register_hook") or node.kwargs.get("requires_grad")
    if is_higher_order(node) or transforms or hooks or name in RESHAPES_IN_PLACE or node.op == "call_module":
        raise CannotLower(f"Hop has no rule for {name}", line_of(node))


def _make_body(module: fx.GraphModule) -> Body:
    def kind(unit: list[fx.Node]) -> fx.Node | None:
        """Units of the same kind are traced together."""
        return unit[0] if has_bodies(unit[0]) or unit[0].target is torch._C._set_grad_enabled else None

    steps: list[Step] = []
    grad_enabled = True
    for boundary, units in itertools.groupby(units_of(module.graph), kind):
        if boundary is not None and not has_bodies(boundary):
            grad_enabled = bool(boundary.args[0])
            continue
        nodes = [node for unit in units for node in unit]
        step = make_step(nodes)
        step.stops_gradient = not grad_enabled
        if isinstance(step, Code):
            _check_mutations(step, nodes[0])
            for writer in step.writers:
                _check_not_through_detach(writer)
        steps.append(step)
    return Body(module.graph.find_nodes(op="placeholder"), steps, module.graph.output_node().args[0])


def _check_mutations(code: Code, start: fx.Node) -> None:
    """Code may change a value from an earlier step only if nothing else could see that."""
    for changed, culprit in code.mutated.items():
        aliases = [node for node in start.graph.nodes if node < start and storage_of(node) == storage_of(changed)]
        if any(alias.op == "placeholder" for alias in aliases):
            what = "an input of its body or branch"
        elif code.stops_gradient:
            what = "a tensor from outside its no_grad block"
        elif any(user >= start for alias in aliases if alias is not changed for user in alias.users):
            what = "a tensor that has a view from before a loop, a branch or a no_grad block"
        else:
            continue
        reason = f"{name_of(culprit)} mutates {what}; change a clone, which costs nothing"
        raise CannotLower(reason, line_of(culprit))


def _check_not_through_detach(writer: fx.Node) -> None:
    """`y.detach().mul_(2)` changes `y` and keeps its gradient, which no functional code does."""
    view, detached = writer, False
    while view.all_input_nodes and storage_of(view.all_input_nodes[0]) == storage_of(writer.all_input_nodes[0]):
        detached |= name_of(view) in ("detach", "_get_data_attr")
        view = view.all_input_nodes[0]
        if detached and any(user > writer for user in view.users):
            reason = f"{name_of(writer)} mutates a tensor through its detached alias; change a clone"
            raise CannotLower(reason, line_of(writer))
