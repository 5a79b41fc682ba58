"""Rewrites `y.detach().clamp_(...)`, which changes `y` and leaves its gradient alone, as a plain write to `y`.

`torch.distributions` does this in `rsample`. Tracing to functional code would lose the gradient.
"""

import torch
from torch import Tensor, fx

from .._graph.mutation import written_by
from .._graph.nodes import example, is_float_tensor, name_of, storage_of, walk
from .._graph.rewriting import add_call
from .writes import add_copy


def with_gradient_of(old: Tensor, new: Tensor) -> Tensor:
    return new + torch.where(old.isfinite(), old - old.detach(), 0)


def _is_made_here(node: fx.Node) -> bool:
    """Whether it is a new tensor, and not an argument or a view."""
    return node.op.startswith("call") and storage_of(node) not in map(storage_of, node.all_input_nodes)


def rewrite_detached_writes(module: fx.GraphModule) -> None:
    for alias in [node for node in walk(module.graph.nodes) if name_of(node) == "detach" and len(node.users) == 1]:
        [write], [tensor], graph = alias.users, alias.all_input_nodes, alias.graph
        if written_by(write) is not alias or write.users or not (is_float_tensor(tensor) and _is_made_here(tensor)):
            continue
        with graph.inserting_before(write):
            new = add_call(graph, write, torch.empty_like(example(alias)), torch.clone, alias)
        write.replace_input_with(alias, new)
        write.meta["example_value"] = example(new) if example(write) is not None else None
        with graph.inserting_before(write.next):
            value = add_call(graph, write, torch.empty_like(example(tensor)), with_gradient_of, tensor, new)
            add_copy(graph, write, tensor, value)
