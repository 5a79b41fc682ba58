"""PyTorch's loops under `torch.compile`, and the quickest plain ones in eager mode."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, _higher_order_ops


def scan(step: Callable[..., tuple[Any, Tensor]], state: Any, *sequences: Tensor) -> tuple[Any, Tensor]:
    """`step(state, *items)` gives the next state and one output."""

    def cloning_step(state: Any, items: tuple[Tensor, ...]) -> tuple[Any, Tensor]:
        state, output = step(state, *items)
        return state, output.clone()

    if torch.compiler.is_compiling():
        return _higher_order_ops.scan(cloning_step, state, sequences)
    outputs = []
    for items in zip(*(sequence.unbind() for sequence in sequences), strict=True):
        state, output = step(state, *items)
        outputs.append(output)
    return state, torch.stack(outputs)


def while_loop(goes_on: Callable[..., Tensor], step: Callable[..., Any], *state: Tensor) -> Any:
    if torch.compiler.is_compiling():
        return _higher_order_ops.while_loop(goes_on, step, state)
    while goes_on(*state):
        state = step(*state)
    return state


def writable(carry: Tensor) -> Tensor:
    """A compiled body may change only a copy of its carry. Eager mode is spared the copy."""
    return carry.clone() if torch.compiler.is_compiling() else carry
