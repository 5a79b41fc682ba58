"""A function none of whose loops reached Hop gets one `NoLoopWarning`, at the line to change."""

import linecache
import warnings
from collections.abc import Callable
from typing import Any

import pytest
import torch
from torch import Tensor, nn
from torch._higher_order_ops import scan

import hop.torch


def compile_loosely(f: Callable[..., Any]) -> Callable[..., Any]:
    return torch.compile(f, backend="hop", options={"target": "interp"})


def notices(compiled: Callable[..., Any], lengths: tuple[int, ...] = (6, 6)) -> list[tuple[str, str]]:
    """Calls the function once for each length, and gives the source line and the text of each warning."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", hop.torch.NoLoopWarning)
        for length in lengths:
            compiled(torch.ones(length, 2))
    ours = [warning for warning in caught if warning.category is hop.torch.NoLoopWarning]
    return [(linecache.getline(w.filename, w.lineno).strip(), str(w.message)) for w in ours]


def straight(xs: Tensor) -> Tensor:
    return xs.tanh()


def stops_early(xs: Tensor) -> Tensor:
    h = xs[0]
    for x in xs:
        h = h + x
        if (h > 4).all():
            break
    return h


def calls_one_that_stops_early(xs: Tensor) -> Tensor:
    return stops_early(xs.exp()).sin()


def until_large(h: Tensor) -> Tensor:
    while h.sum() < 50:
        h = 2 * h
    return h


def prints(xs: Tensor) -> Tensor:
    h = xs[0]
    for x in xs:
        h = h + x
        print(h)
    return h


def unlike_steps(xs: Tensor) -> Tensor:
    for size in (5, 4, 3, 2):
        xs = xs[:size].sin()
    return xs


@pytest.mark.parametrize(
    ("f", "line", "advice"),
    [
        (straight, "def straight(", "not one step of it"),
        (stops_early, "if (h > 4).all():", "torch.while_loop"),
        (calls_one_that_stops_early, "if (h > 4).all():", "torch.while_loop"),
        (until_large, "while h.sum() < 50:", "torch.while_loop"),
        (prints, "print(h)", "move it out of the loop"),
        (unlike_steps, "xs = xs[:size].sin()", "runs 4 times"),
        (nn.Linear(2, 2, dtype=torch.float64), "compiled(torch.ones(", "found none here"),
    ],
    ids=lambda value: getattr(value, "__name__", ""),
)
def test_names_the_line_and_the_change_once(f: Callable[..., Any], line: str, advice: str) -> None:
    [(found, message)] = notices(compile_loosely(f))
    assert found.startswith(line)
    assert advice in message


def running_sum(xs: Tensor) -> Tensor:
    return scan(lambda h, x: (h + x, h * x), xs[0].clone(), xs)[1]


def test_a_scan_that_is_left_to_eager_mode() -> None:
    hidden = torch.compiler.disable(running_sum)

    def outer(xs: Tensor) -> Tensor:
        return hidden(xs.exp()).sin()

    with torch.no_grad():
        [(line, message)] = notices(compile_loosely(outer))
    assert line.startswith("return hidden(")
    assert "torch.compiler.disable" in message


def test_a_loop_between_graph_breaks_is_enough_even_if_it_was_compiled_before() -> None:
    def broken(xs: Tensor) -> Tensor:
        return stops_early(running_sum(stops_early(xs) + xs))

    assert not notices(compile_loosely(broken))
    assert not notices(compile_loosely(broken))


def test_a_cumulative_op_is_a_loop() -> None:
    assert not notices(compile_loosely(lambda xs: xs.cumsum(0)))


def test_the_recompile_limit_is_told_when_it_comes() -> None:
    compiled = torch.compile(running_sum, backend="hop", dynamic=False, recompile_limit=1, options={"target": "interp"})
    assert not notices(compiled)
    [(line, message)] = notices(compiled, (7, 8))
    assert line.startswith("def running_sum(")
    assert "recompile_limit" in message


def test_a_function_that_dynamo_gave_up_on_for_another_backend() -> None:
    assert not notices(torch.compile(stops_early, backend="eager"))
    [(_, message)] = notices(compile_loosely(stops_early))
    assert "torch.compiler.reset()" in message


def test_a_call_that_fails_or_is_kept_eager_is_not_judged() -> None:
    compiled = compile_loosely(straight)
    with warnings.catch_warnings(action="error", category=hop.torch.NoLoopWarning):
        with torch.compiler.set_stance("force_eager"):
            compiled(torch.ones(2))
        with pytest.raises(AttributeError, match="tanh"):
            compiled(None)
        with pytest.raises(hop.torch.NoLoopWarning):
            compiled(torch.ones(2))
        compiled(torch.ones(2))
