"""The tensors that a `torch.func` transform wraps around Dynamo's examples."""

from torch import Tensor, fx
from torch._C import _functorch
from torch.utils._pytree import tree_map_only

from .nodes import example, example_tensors

# The names of the nodes around a transformed function end in these.
ENTERS_TRANSFORM = ("_increment_nesting", "_enter_dual_level")
LEAVES_TRANSFORM = ("_decrement_nesting", "_exit_dual_level")


def is_under_transform() -> bool:
    return _functorch.maybe_current_level() is not None


def takes_gradient(tensor: Tensor) -> bool:
    """At any level. A wrapper tells only of its own."""
    is_wrapped = _functorch.is_functorch_wrapped_tensor(tensor)
    return tensor.requires_grad or (is_wrapped and takes_gradient(_functorch.get_unwrapped(tensor)))


def _unwrapped(tensor: Tensor) -> Tensor:
    if not _functorch.is_functorch_wrapped_tensor(tensor):
        return tensor
    inner = _unwrapped(_functorch.get_unwrapped(tensor))
    if not _functorch.is_batchedtensor(tensor):
        return inner
    dim = _functorch.maybe_get_bdim(tensor)
    return inner.select(dim, 0) if inner.shape[dim] != 0 else inner.sum(dim, dtype=inner.dtype)


def unwrap_examples(graph: fx.Graph) -> None:
    """Each example keeps the shape that the transformed function sees, and the memory under its wrappers."""
    for node in graph.nodes:
        if any(map(_functorch.is_functorch_wrapped_tensor, example_tensors(node))):
            node.meta["example_value"] = tree_map_only(Tensor, _unwrapped, example(node))
