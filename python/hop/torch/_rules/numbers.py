"""Python's arithmetic on sizes, and on the numbers that `.item()` gives."""

import functools
import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
import torch

import hop

from .registry import Array, Op, as_array, aten, rule


def _on_numbers(target: Callable[..., Any], traced: Callable[..., Any]) -> None:
    @rule(target)
    def lower(op: Op, *numbers: Any) -> Any:
        divides = target in (operator.truediv, operator.floordiv, operator.mod)
        if all(isinstance(number, bool | int | float) for number in numbers):
            return target(*numbers)
        if divides and not isinstance(numbers[1], int | float):
            op.check(as_array(numbers[1]) == 0, ZeroDivisionError, "division by zero")
        return op.cast(traced(*map(as_array, numbers)))


_ARITHMETIC = ["add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "neg", "abs"]
for _name in [*_ARITHMETIC, "eq", "ne", "lt", "le", "gt", "ge", "and_", "or_"]:
    _on_numbers(getattr(operator, _name), getattr(operator, _name))
_on_numbers(math.floor, hop.floor)
_on_numbers(math.ceil, hop.ceil)
_on_numbers(math.trunc, lambda x: x)
_on_numbers(torch.sym_int, lambda x: x)
_on_numbers(torch.sym_float, lambda x: x)
_on_numbers(torch.sym_not, lambda x: ~x)
_on_numbers(torch.sym_max, hop.maximum)
_on_numbers(torch.sym_min, hop.minimum)
_on_numbers(torch.sym_ite, hop.where)
_on_numbers(torch._sym_sqrt, hop.sqrt)  # type: ignore[attr-defined]


@rule(torch.sym_sum)
def _sum(op: Op, numbers: list[Any]) -> Any:
    return sum(numbers if all(isinstance(n, int) for n in numbers) else map(as_array, numbers))


@rule(operator.getitem)
def _item_of_tuple(op: Op, results: Any, position: int) -> Any:
    return results[position]


@rule(aten._local_scalar_dense)
def _item(op: Op, x: Array) -> Array:
    return op.cast(hop.stop_gradient(x).reshape(()))


@rule(aten.sym_size.int)
def _size(op: Op, x: Array, dim: int) -> Any:
    return x.shape[dim]


@rule(aten.sym_numel)
def _numel(op: Op, x: Array) -> Any:
    fixed = all(isinstance(size, int) for size in x.shape)
    return functools.reduce(operator.mul, x.shape if fixed else map(as_array, x.shape), 1)


@rule(aten._assert_scalar, aten._assert_async)
def _assert(op: Op, condition: Any, assert_msg: str = "an assertion failed") -> None:
    if condition is not True:
        op.check(~as_array(condition, np.dtype(np.bool_)), RuntimeError, assert_msg)


@rule(aten._assert_tensor_metadata, aten.sym_constrain_range_for_size)
def _note_to_the_tracer(op: Op, *args: Any, **kwargs: Any) -> None:
    pass
