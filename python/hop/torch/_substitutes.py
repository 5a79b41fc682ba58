"""Stand-ins for the few functions that lose something when they are traced to ATen."""

import operator
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor, fx

# PyTorch folds the leading axes of a product into one. Hop wants them apart: it schedules a loop
# by its axes, and cannot merge a varying length with another.
_library = torch.library.Library("hop", "DEF")  # type: ignore[no-untyped-call]
_library.define("matmul(Tensor lhs, Tensor rhs) -> Tensor")  # type: ignore[no-untyped-call]
torch.library.register_fake("hop::matmul", lambda lhs, rhs: torch.matmul(lhs, rhs), lib=_library)


def _matmul(input: Tensor, other: Tensor) -> Any:
    return torch.ops.hop.matmul(input, other)


def _linear(input: Tensor, weight: Tensor, bias: Tensor | None = None) -> Any:
    product = _matmul(input, weight.t())
    return product if bias is None else product + bias


def _layer_norm(
    input: Tensor,
    normalized_shape: Sequence[int],
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    eps: Any = 1e-5,
) -> Any:
    """Under `dynamic=True`, `eps` is a symbol, which ATen's op cannot take."""
    if not isinstance(eps, torch.SymFloat):
        return torch.nn.functional.layer_norm(input, normalized_shape, weight, bias, eps)
    axes = tuple(range(-len(normalized_shape), 0))
    centred = input - input.mean(axes, keepdim=True)
    result = centred * ((centred * centred).mean(axes, keepdim=True) + eps).rsqrt()
    result = result if weight is None else result * weight
    return result if bias is None else result + bias


def _checked(op: Callable[..., Any]) -> Callable[..., Any]:
    """The plain forms check `info` with an op that cannot be traced. The rules for the `_ex` forms check it."""
    return lambda *args, **kwargs: op(*args, **kwargs, check_errors=True)[0]


def _inverse(input: Tensor) -> Any:
    return _checked(torch.linalg.inv_ex)(input)


_EVEN_UNDER_VMAP: dict[Any, Callable[..., Any]] = {
    "inverse": _inverse,
    torch.inverse: _inverse,
    torch.linalg.cholesky: _checked(torch.linalg.cholesky_ex),
    torch.linalg.inv: _checked(torch.linalg.inv_ex),
    torch.linalg.solve: _checked(torch.linalg.solve_ex),
}
_SUBSTITUTES: dict[Any, Callable[..., Any]] = {
    **_EVEN_UNDER_VMAP,
    "matmul": _matmul,
    operator.matmul: _matmul,
    torch.matmul: _matmul,
    torch.nn.functional.layer_norm: _layer_norm,
    torch.nn.functional.linear: _linear,
    # `x.data` is traced as `x` itself, which would let a gradient through.
    torch._C._autograd._get_data_attr: Tensor.detach,  # type: ignore[attr-defined]
}


def substitute(node: fx.Node) -> Callable[..., Any] | None:
    under_vmap = torch._C._functorch.maybe_current_level() is not None
    if "out" in node.kwargs:
        return None
    return (_EVEN_UNDER_VMAP if under_vmap else _SUBSTITUTES).get(node.target)
