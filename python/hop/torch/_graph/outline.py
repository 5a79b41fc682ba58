"""Moves a run of nodes into a body of its own."""

import itertools
import operator
from collections.abc import Sequence
from typing import Any

from torch import fx

from .nodes import inputs_of, subgraph
from .rewriting import add_call
from .tidy import is_size


def nodes_between(first: fx.Node, last: fx.Node) -> list[fx.Node]:
    """From `first` to `last`, but for constants and the sizes of earlier tensors, which can stay where they are."""
    nodes: dict[fx.Node, None] = {}
    node = first
    while node is not last.next:
        stays = node.op == "get_attr" or (is_size(node) and nodes.keys().isdisjoint(node.all_input_nodes))
        if not stays:
            nodes[node] = None
        node = node.next
    return list(nodes)


def add_results(graph: fx.Graph, origin: fx.Node, values: Sequence[Any], op: Any, *args: Any) -> list[fx.Node]:
    """Like `add_call`, for an op with several results. Gives a node for each."""
    call = add_call(graph, origin, tuple(values), op, *args)
    return [add_call(graph, origin, value, operator.getitem, call, i) for i, value in enumerate(values)]


def name_body(graph: fx.Graph, body: fx.GraphModule) -> fx.Node:
    """A node by which others of the graph can take the body."""
    module: Any = graph.owning_module
    name = next(name for n in itertools.count(len(module._modules)) if not hasattr(module, name := f"hop_body_{n}"))
    module.add_module(name, body)
    return graph.get_attr(name)


def add_body(
    graph: fx.Graph, nodes: list[fx.Node], parameters: list[fx.Node], results: list[fx.Node]
) -> tuple[fx.Node, list[fx.Node]]:
    """Copies `nodes` into a function of `parameters` and of what else they read. Gives it, and those others."""
    own = {*nodes, *parameters}
    captured = [node for node in dict.fromkeys([*inputs_of(nodes), *results]) if node not in own]
    body = fx.Graph()
    copies = {}
    for node in [*parameters, *captured]:
        copies[node] = body.placeholder(node.name)
        copies[node].meta = dict(node.meta)
    for node in nodes:
        copies.update((operand, body.node_copy(operand)) for operand in node.all_input_nodes if subgraph(operand))
        copies[node] = body.node_copy(node, copies.__getitem__)
    body.output(tuple(copies[node] for node in results))
    return name_body(graph, fx.GraphModule(graph.owning_module, body)), captured  # type: ignore[arg-type]


def erase(nodes: Sequence[fx.Node]) -> None:
    """Erases them with the names of their bodies."""
    for node in reversed(nodes):
        bodies = list(filter(subgraph, node.all_input_nodes))
        node.graph.erase_node(node)
        for body in bodies:
            if not body.users:
                body.graph.erase_node(body)
