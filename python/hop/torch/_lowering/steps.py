"""Runs a program on Hop's traced arrays."""

import functools
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import fx
from torch.utils._pytree import tree_leaves

import hop

from .._errors import CannotLower
from .._graph.nodes import check_tensors, example, line_of, name_of
from .._rules import Op, find_rule, is_draw, is_extent
from .._rules.faults import Faults
from .aten import Code
from .patches import write_through_view
from .program import HIGHER_ORDER_RULES, Body, Flow, Step, is_random, public_name
from .scope import Scope


def lower_body(body: Body, faults: Faults, *arguments: Any) -> Any:
    results = _lower_body(body, Scope(faults), *arguments)
    if any(map(callable, tree_leaves(results))):
        raise CannotLower("vjp: no program can return its pullback")
    return results


def _lower_body(body: Body, scope: Scope, *arguments: Any) -> Any:
    values = dict(zip(body.parameters, arguments, strict=True))
    for step in body.steps:
        values.update(_lower_step(step, scope, values))
    return fx.map_arg(body.results, values.__getitem__)


def _lower_step(step: Step, scope: Scope, values: dict[fx.Node, Any]) -> dict[fx.Node, Any]:
    lowered = _lower_code(step, scope, values) if isinstance(step, Code) else _lower_flow(step, scope, values)
    if not step.stops_gradient:
        return lowered
    if scope.under_jvp and lowered:
        reason = "no_grad: it would stop the gradient but not the tangent of the jvp around it; use detach"
        raise CannotLower(reason, line_of(next(iter(lowered))))
    return {n: hop.stop_gradient(v) if isinstance(example(n), torch.Tensor) else v for n, v in lowered.items()}


def _lower_flow(flow: Flow, scope: Scope, values: dict[fx.Node, Any]) -> dict[fx.Node, Any]:
    def operand(node: fx.Node) -> Any:
        return functools.partial(_lower_body, flow.bodies[node]) if node in flow.bodies else values[node]

    with _blamed_on(flow.node):
        rule = HIGHER_ORDER_RULES[name_of(flow.node)]
        own = scope.with_key(_key_of(flow, scope, values))
        results = rule(own, *fx.map_arg(flow.node.args, operand), **flow.node.kwargs)
    return {item: results if item is flow.node else results[item.args[1]] for item in flow.outputs}


def _key_of(flow: Flow, scope: Scope, values: dict[fx.Node, Any]) -> Any:
    if flow.seed is not None:
        return hop.random.key(values[flow.seed])
    return scope.new_key() if scope.key is not None and is_random(flow) else None


def _lower_code(code: Code, scope: Scope, outer: dict[fx.Node, Any]) -> dict[fx.Node, Any]:
    graph = code.module.graph
    values = {p: outer[node] for p, node in zip(graph.find_nodes(op="placeholder"), code.inputs, strict=True)}
    for node in graph.nodes:
        if node.op == "get_attr":
            values[node] = hop.asarray(getattr(code.module, node.target).detach().cpu())
        elif node.op == "call_function":
            with _blamed_on(node):
                values[node] = _lower_op(node, scope, values)
    results: Any = fx.map_arg(graph.output_node().args[0], values.__getitem__)
    return dict(zip([*code.outputs, *code.mutated], results, strict=True))


def _lower_op(node: fx.Node, scope: Scope, values: dict[fx.Node, Any]) -> Any:
    rule = find_rule(node.target)
    check_tensors(node)
    args, kwargs = fx.map_arg((node.args, node.kwargs), values.__getitem__)
    op = Op(node, scope.faults)
    result = rule(op, *args, key=scope.new_key(), **kwargs) if is_draw(node) else rule(op, *args, **kwargs)
    if (narrower := write_through_view(node, values)) is not None:
        result = narrower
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
        name = f"{written} ({name_of(node)})" if written else public_name(node)
        # Hop's own errors start with the line and with its name for the op, which is often the same.
        cause = str(error).removeprefix(f"{line}: ").removeprefix(f"{written or name}: ")
        raise CannotLower(f"{name}: {cause}", line) from error
