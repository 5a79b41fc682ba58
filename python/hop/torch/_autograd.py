"""Joins the two halves of Hop's gradient to PyTorch's autograd."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from ._errors import UnsupportedError, log
from ._runtime import Kernel, Place


class _Halves:
    """`sources[i]` holds the arguments that take a gradient from result `i`."""

    def __init__(self, function: Any, sources: list[set[int]], place: Place) -> None:
        self.num_arguments = len(function.argument_types)
        self.num_results = len(function.result_types)
        self.sources = sources
        self.wrt = sorted(set().union(*sources))
        forward, self._backward, self.saved = function.split_vjp(self.wrt)
        log.debug("as a forward and a backward function\n%s\n%s", forward, self._backward)
        self.forward = Kernel(forward, place)
        self.place = place

    @functools.cached_property
    def backward(self) -> Kernel:
        """Compiled when first needed, which an evaluation outside `no_grad` never does."""
        return Kernel(self._backward, self.place)


class HopFunction(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, halves: _Halves, *arguments: Tensor) -> tuple[Tensor, ...]:
        produced = halves.forward(*arguments)
        results = produced[: halves.num_results]
        # Autograd then frees them, runs its hooks on them, and notices a change in place.
        available = [*arguments, *produced]
        ctx.save_for_backward(*(available[i] for i in halves.saved))
        ctx.mark_non_differentiable(*(r for r, reached in zip(results, halves.sources, strict=False) if not reached))
        ctx.set_materialize_grads(False)
        ctx.halves = halves
        ctx.floats = [(i, r.shape, r.dtype) for i, r in enumerate(results) if r.is_floating_point()]
        return tuple(results)

    @staticmethod
    @torch.compiler.disable  # type: ignore[misc,untyped-decorator,unused-ignore]
    def backward(ctx: Any, *given: Tensor | None) -> tuple[Tensor | None, ...]:
        if torch.is_grad_enabled():
            raise UnsupportedError("the hop backend has no double backward: do not pass create_graph=True")
        halves: _Halves = ctx.halves
        cotangents = []
        # As in eager PyTorch, an argument that feeds only unused results gets None, not zeros.
        reached: set[int] = set()
        for i, shape, dtype in ctx.floats:
            if (cotangent := given[i]) is None:
                cotangents.append(torch.zeros(shape, dtype=dtype, device=halves.place.device))
            else:
                cotangents.append(cotangent.to_dense().resolve_neg().contiguous())
                reached |= halves.sources[i]
        saved = [tensor.contiguous() for tensor in ctx.saved_tensors]
        gradients = dict(zip(halves.wrt, halves.backward(*saved, *cotangents), strict=True))
        return None, *(gradients[i] if i in reached else None for i in range(halves.num_arguments))


def differentiable(function: Any, sources: list[set[int]], place: Place) -> Callable[..., Sequence[Tensor]]:
    return functools.partial(HopFunction.apply, _Halves(function, sources, place))
