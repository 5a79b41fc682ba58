"""Leaves to PyTorch a large view that merges or splits a symbolic size, such as `logits.view(-1, words)`.

Hop would copy the tensor. PyTorch takes the view for nothing, but between two programs, and for a
small tensor the second call costs more than the copy.
"""

import math
from collections import Counter
from typing import Any

import torch
from torch import fx

from .._graph.nodes import example, name_of, storage_of
from .._graph.rewriting import leave_to_pytorch

_RESHAPES = {"flatten", "reshape", "reshape_as", "unflatten", "view", "view_as"}
_LEAST_ELEMENTS_IN_A_ROW = 1024


def _symbolic(shape: torch.Size) -> Counter[Any]:
    sizes: tuple[Any, ...] = shape
    return Counter(s.node.expr for s in sizes if isinstance(s, torch.SymInt) and s.node.expr.free_symbols)


def leave_large_views(module: fx.GraphModule) -> None:
    for node in module.graph.nodes:
        if name_of(node) not in _RESHAPES or not node.all_input_nodes or storage_of(node) is None:
            continue
        base = node.all_input_nodes[0]
        if storage_of(base) != storage_of(node) or _symbolic(example(base).shape) == _symbolic(example(node).shape):
            continue
        if math.prod(size for size in example(node).shape if isinstance(size, int)) >= _LEAST_ELEMENTS_IN_A_ROW:
            leave_to_pytorch(node)
