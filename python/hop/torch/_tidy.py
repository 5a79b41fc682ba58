"""Puts the nodes that work on sizes, in Dynamo's graph and in its bodies, into one plain form."""

import operator

import torch
from torch import fx

from ._nodes import NUMBERS, example, is_tuple_item, name_of


def is_size(node: fx.Node) -> bool:
    """Whether the node gives numbers without reading any tensor's elements."""
    reads_data = name_of(node) == "item" or "_local_scalar_dense" in name_of(node)
    return node.op != "placeholder" and isinstance(example(node), (*NUMBERS, torch.Size)) and not reads_data


def _pass_as_numbers(shape: fx.Node) -> None:
    """`zeros(x.size())` becomes `zeros((x.size()[0], x.size()[1]))`."""
    users = [user for user in shape.users if not is_tuple_item(user) and user.op != "output"]
    numbers = []
    for axis, size in enumerate(example(shape)):
        with shape.graph.inserting_after(shape):
            numbers.append(shape.graph.call_function(operator.getitem, (shape, axis)))
        numbers[-1].meta["example_value"] = size
    for user in users:
        user.args, user.kwargs = fx.map_arg((user.args, user.kwargs), lambda n: tuple(numbers) if n is shape else n)


def tidy_sizes(module: fx.GraphModule) -> None:
    for graph in (inner.graph for inner in module.modules() if isinstance(inner, fx.GraphModule)):
        for node in list(graph.nodes):
            if isinstance(example(node), torch.Size) and node.op != "placeholder":
                _pass_as_numbers(node)
        # Dynamo leaves unused ones behind, and one that measured a tensor would make Hop store it.
        # FX's own pass would also take in-place methods in the bodies for dead.
        for node in reversed(graph.nodes):
            if is_size(node) and not node.users:
                graph.erase_node(node)
