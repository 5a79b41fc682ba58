"""Joins the two halves of Hop's gradient to PyTorch's autograd."""

import functools
import weakref
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

import hop

from ._errors import UnsupportedError, log
from ._runtime import Kernel, Place

type _Tensors = Sequence[Tensor | None]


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
        self.differentiable = tuple(i for i, reached in enumerate(sources) if reached)
        self._function = function
        self._partial: dict[tuple[int, ...], Kernel] = {}

    @functools.cached_property
    def backward(self) -> Kernel:
        """Compiled when first needed, which an evaluation outside `no_grad` never does."""
        return Kernel(self._backward, self.place)

    def gradient_of(self, used: tuple[int, ...]) -> Kernel:
        """Takes the arguments and the cotangents of the results `used`, and differentiates only those."""

        def gradient(*inputs: Any) -> Any:
            arguments = list(inputs[: self.num_arguments])

            def chosen(varied: list[Any]) -> list[Any]:
                replaced = dict(zip(self.wrt, varied, strict=True))
                results = self._function(*(replaced.get(i, argument) for i, argument in enumerate(arguments)))
                return [results[i] for i in used]

            return hop.vjp(chosen, [arguments[i] for i in self.wrt])[1](list(inputs[self.num_arguments :]))[0]

        if used not in self._partial:
            types = [*self._function.argument_types, *(self._function.result_types[i] for i in used)]
            self._partial[used] = Kernel(hop.trace(gradient, *types), self.place)
        return self._partial[used]


class HopFunction(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, halves: _Halves, *arguments: Tensor) -> tuple[Tensor, ...]:
        produced = halves.forward(*arguments)
        results = produced[: halves.num_results]
        # Autograd then frees them, runs its hooks on them, and notices a change in place.
        available = [*arguments, *produced]
        # The arguments are for `gradient_of`. Autograd does not mind a change to their `data`.
        spare = arguments if len(halves.differentiable) > 1 else ()
        ctx.save_for_backward(*(available[i] for i in halves.saved), *(argument.data for argument in spare))
        ctx.versions = [(weakref.ref(argument), argument._version) for argument in spare]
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
        if any(map(_is_batched, given)):
            return None, *_for_each_row(functools.partial(_pull_back, ctx), given)
        return None, *_pull_back(ctx, given)


def _pull_back(ctx: Any, given: _Tensors) -> _Tensors:
    halves: _Halves = ctx.halves
    cotangents = {}
    # As in eager PyTorch, an argument that feeds only unused results gets None, not zeros.
    reached: set[int] = set()
    for i, shape, dtype in ctx.floats:
        if (cotangent := given[i]) is None:
            cotangents[i] = torch.zeros(shape, dtype=dtype, device=halves.place.device)
        else:
            cotangents[i] = cotangent.to_dense().resolve_neg().contiguous()
            reached |= halves.sources[i]
    saved = [tensor.contiguous() for tensor in ctx.saved_tensors]
    saved, arguments = saved[: len(halves.saved)], saved[len(halves.saved) :]
    results = halves.backward(*saved, *cotangents.values())
    # An unused result's zero cotangent becomes NaN where that result has an infinite slope.
    used = tuple(i for i in halves.differentiable if given[i] is not None)
    if used and used != halves.differentiable and any(result.sum().isnan() for result in results):
        if any((argument := ref()) is not None and argument._version != then for ref, then in ctx.versions):
            raise RuntimeError("an input needed for gradient computation has been modified by an inplace operation")
        results = halves.gradient_of(used)(*arguments, *(cotangents[i] for i in used))
    gradients = dict(zip(halves.wrt, results, strict=True))
    return [gradients[i] if i in reached else None for i in range(halves.num_arguments)]


def _is_batched(tensor: Tensor | None) -> bool:
    """Whether `is_grads_batched=True` has wrapped it. That uses PyTorch's older vmap."""
    if tensor is not None and torch._C._functorch.is_batchedtensor(tensor):
        raise UnsupportedError("the hop backend cannot run backward under torch.vmap; pass is_grads_batched=True")
    return tensor is not None and torch._C._functorch.is_legacy_batchedtensor(tensor)


def _for_each_row(pull_back: Callable[[_Tensors], _Tensors], given: _Tensors) -> _Tensors:
    level = 1  # the outermost vmap
    wrapped: dict[int, Any] = {i: tensor for i, tensor in enumerate(given) if _is_batched(tensor)}
    batches = {i: torch._remove_batch_dim(tensor, level, 0, 0) for i, tensor in wrapped.items()}
    size = min(map(len, batches.values()))
    if size == 0 or any(map(_is_batched, batches.values())):
        raise UnsupportedError("the hop backend cannot run backward on an empty batch, or a batch of batches")
    rows = [pull_back([batches[i][n] if i in batches else t for i, t in enumerate(given)]) for n in range(size)]
    columns: list[Any] = list(zip(*rows, strict=True))
    return [None if column[0] is None else torch._add_batch_dim(torch.stack(column), 0, level) for column in columns]


def differentiable(function: Any, sources: list[set[int]], place: Place) -> Callable[..., Sequence[Tensor]]:
    return functools.partial(HopFunction.apply, _Halves(function, sources, place))
