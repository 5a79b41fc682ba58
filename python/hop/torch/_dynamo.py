"""Keeps PyTorch's own gradient rules for loops out of Dynamo's tracing, when it traces for Hop.

To learn a loop's result types, Dynamo calls the op on fake tensors. With grad on, that builds and
partitions PyTorch's backward graph for the body, only to throw it away. It is slow, and it fails
on a `while_loop` in a `scan`, on an integer output and on `.item()`, before any backend is called.
Every other call of these ops, for another backend or on real tensors, goes on as it did.
"""

from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

import torch
from torch._C import DispatchKey
from torch._dynamo import symbolic_convert
from torch._dynamo.eval_frame import innermost_backend
from torch._subclasses import FakeTensor
from torch.utils._pytree import tree_leaves, tree_map_only

from ._control_flow import CONTROL_FLOW


def _current_backend() -> Any:
    """The backend that this thread's Dynamo is tracing for, without its wrappers."""
    translator = getattr(symbolic_convert.tls, "current_tx", None)
    if translator is None:
        return None
    backend = innermost_backend(translator.output.compiler_fn)
    if under_ddp := getattr(getattr(backend, "__self__", None), "backend_compile_fn", None):
        backend = innermost_backend(under_ddp)
    return getattr(backend, "compiler_fn", backend)


def _as_if_computed(result: torch.Tensor) -> torch.Tensor:
    return result.detach().requires_grad_().clone() if result.is_floating_point() else result


def _types_only(name: str, kernel: Callable[..., Any], backend: Callable[..., Any]) -> Callable[..., Any]:
    def run(*args: Any, **kwargs: Any) -> Any:
        tensors = [leaf for leaf in tree_leaves(args) if isinstance(leaf, torch.Tensor)]
        fake = next((tensor for tensor in tensors if isinstance(tensor, FakeTensor)), None)
        if fake is None or fake.fake_mode.shape_env is None or _current_backend() is not backend:
            return kernel(*args, **kwargs)
        # A number that `.item()` gives stays inside the body. The other ops know that already.
        stacks = name in ("scan", "map_impl")
        with torch.no_grad(), fake.fake_mode.shape_env.ignore_fresh_unbacked_symbols() if stacks else nullcontext():
            results = kernel(*args, **kwargs)
        if torch.is_grad_enabled() and any(tensor.requires_grad for tensor in tensors):
            return tree_map_only(torch.Tensor, _as_if_computed, results)
        return results

    return run


def skip_pytorchs_loop_gradients(backend: Callable[..., Any]) -> None:
    for name in CONTROL_FLOW:
        op = getattr(torch.ops.higher_order, name)
        op.py_kernels[DispatchKey.Autograd] = _types_only(name, op.py_kernels[DispatchKey.Autograd], backend)
        op._dispatch_cache.clear()
