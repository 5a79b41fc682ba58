"""Tables that are filled a row at a time, as in dynamic programming, give the interpreter's answer."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pytest

import hop
from checks import assert_same, normal


def sweep(cell: Callable[..., Any], start: Any, *columns: Any, reverse: bool = False) -> Any:
    """The last cell, and the row."""
    return hop.scan(lambda left, column: (cell(left, *column),) * 2, start, columns, reverse=reverse)


def relax(left: Any, up: Any) -> Any:
    return hop.tanh(left / 2 + up)


def warp(above: Any, x: Any, b: Any) -> Any:
    def cell(left: Any, y: Any, up: Any, diagonal: Any) -> Any:
        return (x - y) ** 2 + hop.minimum(hop.minimum(up, diagonal), left)

    return hop.pad(sweep(cell, 50.0, b[1:], above[1:], above[:-1])[1], (1, 0), constant_values=50)


def edit(above: Any, x: Any, b: Any) -> Any:
    first, cheapest = above[0] + 1, hop.minimum(above[1:] + 1, above[:-1] + (x * b[1:] > 0))
    return hop.concatenate([first[None], sweep(lambda left, c: hop.minimum(left + 1, c), first, cheapest)[1]])


def pairs(above: Any, x: Any, b: Any) -> Any:
    return sweep(relax, hop.stack([x, -x]), (above + b).reshape(-1, 2))[1].reshape(-1)


def wrapped(above: Any, x: Any, b: Any) -> Any:
    last, row = sweep(relax, x, above[:-1])
    return hop.concatenate([last[None], row])


ROWS: dict[str, Callable[[Any, Any, Any], Any]] = {
    "warp": warp,
    "edit": edit,
    "same column": lambda above, x, b: sweep(relax, x, above * b)[1],
    "backwards": lambda above, x, b: sweep(relax, x, above, reverse=True)[1],
    "backwards with a border": lambda above, x, b: hop.pad(sweep(relax, x, above[:-1], reverse=True)[1], (1, 0)),
    "next column": lambda above, x, b: hop.pad(sweep(relax, x, above[1:])[1], (0, 1)),
    "starts from the end": lambda above, x, b: sweep(relax, above[-1], above + x)[1],
    "normalised": lambda above, x, b: sweep(relax, x, above / hop.abs(above).max())[1],
    "pairs": pairs,
    "wrapped": wrapped,
}


@pytest.mark.parametrize("rows", [16, 23])
@pytest.mark.parametrize("name", ROWS)
def test_table_and_gradient(name: str, rows: int) -> None:
    def fill(a: Any, b: Any) -> Any:
        def step(state: Any, x: Any) -> Any:
            row = ROWS[name](state[0], x, b)
            return (row, hop.maximum(state[1], row.max())), row

        return hop.scan(step, (hop.abs(b), np.float64(0)), a)

    def program(a: Any, b: Any) -> Any:
        return fill(a, b), hop.grad(lambda a, b: hop.sin(fill(a, b)[0][0]).sum(), (0, 1))(a, b)

    a, b = normal(rows), normal(70, seed=1)
    for f in fill, program:
        assert_same(hop.jit(f)(a, b), hop.jit(f, "interp")(a, b), 1e-10)
