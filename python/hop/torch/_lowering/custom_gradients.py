"""Gradients that the user writes: a custom `autograd.Function`, or a hook on a tensor."""

from collections.abc import Callable, Sequence
from typing import Any

from torch.utils._pytree import tree_leaves

import hop

from .._errors import CannotLower
from .._rules import is_extent
from .scope import Body, Scope, Values, as_arrays


def conjugated(gradients: Values) -> list[Any]:
    """PyTorch's gradient in a complex number is the conjugate of Hop's."""
    return [hop.conj(g) if isinstance(g, hop.Array) and g.dtype.kind == "c" else g for g in gradients]


def _custom_function(
    scope: Scope,
    forward: Body,
    backward: Body,
    *operands: Any,
    non_differentiable_idx: Sequence[int],
    saved_for_backward_idx: Sequence[int],
    dirty_idx: Sequence[int] = (),
) -> Values:
    """A `torch.autograd.Function`, such as a surrogate gradient."""
    if dirty_idx:
        raise CannotLower("it mutates its input")
    saved: list[Any] = []

    def compute(arrays: Values, forward_key: Any, backward_key: Any) -> tuple[Any, Any]:
        inner = scope.nested(forward_key)
        results, saved[:] = forward(inner, *_with_arrays(operands, arrays))
        return (as_arrays(results), inner.faults.codes), (_only_arrays(saved), backward_key)

    def compute_and_save(*arguments: Any) -> tuple[Any, Any]:
        """A second derivative takes a saved tensor as a constant, unless it is an operand or a result."""
        (results, codes), (arrays, key) = compute(*arguments)
        positions = {id(result): position for position, result in enumerate(results) if result is not None}
        if positions.keys().isdisjoint(map(id, arrays)):
            return (results, codes), (arrays, key)
        again: Any = function(*arguments)
        tracked, codes = again
        return (tracked, codes), ([tracked[positions[id(a)]] if id(a) in positions else a for a in arrays], key)

    def pull_back(residuals: tuple[Values, Any], cotangents: tuple[Values, Values]) -> tuple[Values, None, None]:
        arrays, key = residuals
        inner = scope.nested(key)
        gradients = backward(inner, *conjugated(cotangents[0]), *_with_arrays(saved, arrays))
        inner.refuse_checks("its backward")
        pairs = zip(operands, conjugated(tree_leaves(gradients)), strict=True)
        return [_summed_to(gradient, x) if isinstance(x, hop.Array) else None for x, gradient in pairs], None, None

    function: Any = hop.custom_vjp(lambda *arguments: compute(*arguments)[0])
    function.defvjp(compute_and_save, pull_back)
    results, codes = function(_only_arrays(operands), scope.new_key(), scope.new_key())
    scope.faults.codes += codes
    return [hop.stop_gradient(r) if i in non_differentiable_idx else r for i, r in enumerate(results)]


def _hooked(scope: Scope, x: Any, hook: Body, *captured: Any) -> Any:
    """`x` again, with a gradient that goes through the hook. A hook that returns None changes nothing."""

    def forward(scope: Scope, x: Any, *captured: Any) -> tuple[Values, Values]:
        return [x], captured

    def backward(scope: Scope, gradient: Any, *captured: Any) -> Values:
        [changed] = tree_leaves(hook(scope, gradient, *captured)) or [None]
        return [gradient if changed is None else changed, *[None] * len(captured)]

    options: dict[str, Any] = {"non_differentiable_idx": (), "saved_for_backward_idx": ()}
    constants = _with_arrays(captured, hop.stop_gradient(_only_arrays(captured)))
    return _custom_function(scope, forward, backward, x, *constants, **options)[0]


def _only_arrays(values: Values) -> list[Any]:
    return [value if isinstance(value, hop.Array) else None for value in values]


def _with_arrays(values: Values, arrays: Values) -> list[Any]:
    return [value if array is None else array for value, array in zip(values, arrays, strict=True)]


def _summed_to(gradient: Any, x: Any) -> Any:
    """Autograd undoes a broadcast and a promotion for the user's backward."""
    if gradient is None:
        return None
    gradient = hop.sum(gradient, axis=tuple(range(gradient.ndim - x.ndim)))
    stretched = tuple(i for i, n in enumerate(x.shape) if not is_extent(n) and n == 1)
    return hop.sum(gradient, axis=stretched, keepdims=True).astype(x.dtype)


CUSTOM_GRADIENTS: dict[str, Callable[..., Any]] = {
    "autograd_function_apply": _custom_function,
    "hook": _hooked,
}
