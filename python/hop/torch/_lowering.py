"""Runs a program on Hop's traced arrays."""

import functools
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import fx
from torch.utils._pytree import tree_leaves

import hop

from ._aten import Code
from ._control_flow import HIGHER_ORDER_RULES
from ._errors import CannotLower
from ._faults import Faults
from ._nodes import check_tensors, example, line_of, name_of
from ._program import Body, Flow, Step
from ._rules import Op, find_rule, is_extent


def lower_body(body: Body, faults: Faults, *arguments: Any) -> Any:
    values = dict(zip(body.parameters, arguments, strict=True))
    for step in body.steps:
        values.update(_lower_step(step, faults, values))
    return fx.map_arg(body.results, values.__getitem__)


def _lower_step(step: Step, faults: Faults, values: dict[fx.Node, Any]) -> dict[fx.Node, Any]:
    lowered = _lower_code(step, faults, values) if isinstance(step, Code) else _lower_flow(step, faults, values)
    if not step.stops_gradient:
        return lowered
    return {n: hop.stop_gradient(v) if isinstance(example(n), torch.Tensor) else v for n, v in lowered.items()}


def _lower_flow(flow: Flow, faults: Faults, values: dict[fx.Node, Any]) -> dict[fx.Node, Any]:
    def operand(node: fx.Node) -> Any:
        return functools.partial(lower_body, flow.bodies[node]) if node in flow.bodies else values[node]

    with _blamed_on(flow.node):
        rule = HIGHER_ORDER_RULES[name_of(flow.node)]
        # A body that mutates has been refused already, in clearer words.
        options = {key: value for key, value in flow.node.kwargs.items() if key != "mutated_arg_indices"}
        results = rule(faults, *fx.map_arg(flow.node.args, operand), **options)
    return {item: results[item.args[1]] for item in flow.outputs}


def _lower_code(code: Code, faults: Faults, outer: dict[fx.Node, Any]) -> dict[fx.Node, Any]:
    graph = code.module.graph
    values = {p: outer[node] for p, node in zip(graph.find_nodes(op="placeholder"), code.inputs, strict=True)}
    for node in graph.nodes:
        if node.op == "get_attr":
            values[node] = hop.asarray(getattr(code.module, node.target).numpy(force=True))
        elif node.op == "call_function":
            with _blamed_on(node):
                values[node] = _lower_op(node, faults, values)
    results: Any = fx.map_arg(graph.output_node().args[0], values.__getitem__)
    return dict(zip([*code.outputs, *code.mutated], results, strict=True))


def _lower_op(node: fx.Node, faults: Faults, values: dict[fx.Node, Any]) -> Any:
    rule = find_rule(node.target)
    check_tensors(node)
    args, kwargs = fx.map_arg((node.args, node.kwargs), values.__getitem__)
    op = Op(node, faults)
    result = rule(op, *args, **kwargs)
    if isinstance(example(node), torch.Tensor):
        result = op.cast(result)
    _check_shapes(node, result)
    return _fix_extents(result, example(node).shape) if isinstance(example(node), torch.Tensor) else result


def _fix_extents(result: Any, shape: torch.Size) -> Any:
    """Dynamo may know an extent that Hop has as `?`, such as that of `ys[-3:]`. Later ops rely on it."""
    pairs = list(zip(shape, result.shape, strict=True))
    if not any(type(known) is int and is_extent(size) for known, size in pairs):
        return result
    return hop.dynamic_slice(result, [0] * len(pairs), [known if type(known) is int else size for known, size in pairs])


def _check_shapes(node: fx.Node, result: Any) -> None:
    """Catches a rule that has misread its op, before broadcasting can hide that."""
    for expected, got in zip(tree_leaves(example(node)), tree_leaves(result), strict=False):
        if isinstance(expected, torch.Tensor) and got is not None:
            sizes = zip(expected.shape, got.shape, strict=False)
            differ = any(type(a) is int and type(b) is int and a != b for a, b in sizes)
            if differ or expected.ndim != got.ndim:
                raise CannotLower(f"Hop's rule gives the shape {got.shape}, not {tuple(expected.shape)}")


@contextmanager
def _blamed_on(node: fx.Node) -> Iterator[None]:
    """Adds the op's name and the user's line to a refusal that has none."""
    line = line_of(node)
    try:
        with hop.source_location(*line):
            yield
    except (CannotLower, hop.Error) as error:
        if isinstance(error, CannotLower) and error.line is not None:
            raise
        written = node.meta.get("custom", {}).get("hop_op")
        name = f"{written} ({name_of(node)})" if written else name_of(node)
        raise CannotLower(f"{name}: {str(error).removeprefix(f'{line}: ')}", line) from error
