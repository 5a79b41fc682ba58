"""Under autocast, each op computes in the dtype that eager mode gives it."""

from collections.abc import Callable
from typing import Any

import pytest
import torch
from torch import Tensor, nn
from torch_checks import PLAIN, TORCH, assert_same, compile_hop, compiled_programs

import hop.torch

INTERPRETED = {"options": {"target": "interp"}}


@pytest.fixture(autouse=True)
def in_float32(fresh_torch: None) -> None:
    """Autocast leaves float64 alone."""
    torch.set_default_dtype(torch.float32)


def bfloat16(enabled: bool = True) -> Any:
    return torch.autocast("cpu", torch.bfloat16, enabled)


def one(x: Tensor) -> Tensor:
    """For x = 1 + 2**-12, gives that in float32, and exactly 1 from a product in a narrow type."""
    return (x @ torch.ones(1, 1)).float()


def sums(flow: Any, term: Callable[[Tensor], Tensor], xs: Tensor) -> Tensor:
    return flow.scan(lambda total, x: (total + term(x), total.clone()), torch.zeros(1, 1), xs)[0]


def around_a_loop(flow: Any, xs: Tensor) -> Any:
    before = one(xs[0])
    with bfloat16():
        inside = sums(flow, one, xs), xs[0] @ xs[0]
    return before, inside, one(xs[0])


def in_a_body(flow: Any, xs: Tensor) -> Any:
    def term(x: Tensor) -> Tensor:
        with bfloat16():
            narrow = one(x)
        return narrow + 2 * one(x)

    return sums(flow, term, xs)


def nested(flow: Any, xs: Tensor) -> Any:
    def term(x: Tensor) -> Tensor:
        with bfloat16(enabled=False):
            wide = one(x)
        return wide + 2 * one(x)

    with bfloat16():
        with torch.autocast("cpu", torch.float16):
            half = nn.functional.linear(xs[0], xs[0], xs[0, 0])
        return half, sums(flow, term, xs), torch.matmul(xs[0], xs[0])


def in_a_python_loop(flow: Any, xs: Tensor) -> Any:
    total = torch.zeros(1, 1)
    for x in xs:
        with bfloat16():
            total = total + one(x)
        total = total + one(x)
    return total


@pytest.mark.parametrize("outside", [False, True], ids=["plain", "called_under_autocast"])
@pytest.mark.parametrize("f", [around_a_loop, in_a_body, nested, in_a_python_loop])
def test_products_round_where_eager_mode_rounds_them(f: Callable[..., Any], outside: bool) -> None:
    xs = torch.full((12, 1, 1), 1 + 2**-12)
    with bfloat16(outside), compiled_programs() as programs:
        got, want = compile_hop(f, **INTERPRETED)(TORCH, xs), f(PLAIN, xs)
        assert torch.is_autocast_enabled("cpu") == outside
    torch.testing.assert_close(got, want, rtol=0, atol=0)
    assert len(programs) == 1
    assert "hop.scan" in programs[0]


def test_one_function_follows_the_autocast_of_each_call() -> None:
    compiled, xs = compile_hop(lambda xs: sums(TORCH, one, xs), **INTERPRETED), torch.full((2, 1, 1), 1 + 2**-12)
    for enabled, total in [(True, 2), (False, 2 + 2**-11), (True, 2)]:
        with bfloat16(enabled):
            assert compiled(xs).item() == total


def test_a_cell_multiplies_in_the_narrow_type() -> None:
    cell = nn.LSTMCell(3, 4)

    def run(flow: Any, xs: Tensor) -> Any:
        with bfloat16():
            return flow.scan(lambda state, x: (cell(x, state), []), (torch.zeros(2, 4), torch.zeros(2, 4)), xs)[0]

    xs = torch.randn(4, 2, 3)
    with compiled_programs() as programs:
        assert_same(compile_hop(run, **INTERPRETED)(TORCH, xs), run(PLAIN, xs), list(cell.parameters()), 0.04)
    assert "tensor<2x16xbf16>" in programs[0]


@pytest.mark.filterwarnings("ignore:LSTM with projections")
@pytest.mark.parametrize(
    "make",
    [lambda: nn.RNN(3, 4), lambda: nn.GRU(3, 4, 2), lambda: nn.LSTM(3, 4), lambda: nn.LSTM(3, 4, proj_size=2)],
    ids=["rnn", "gru", "lstm", "projected"],
)
def test_a_stock_layer_gives_eager_modes_dtypes(make: Callable[[], nn.Module]) -> None:
    layer, xs = make(), torch.randn(4, 2, 3)
    with bfloat16(), compiled_programs() as programs:
        got = compile_hop(layer, **INTERPRETED)(xs)
        try:
            want = layer(xs)
        except RuntimeError as error:
            pytest.skip(f"eager mode has no such kernel on this CPU: {error}")
    assert_same(got, want, list(layer.parameters()), 0.06)
    assert "bf16" in programs[0]


def test_functions_that_autocast_widens_or_leaves_alone() -> None:
    def each(x: Tensor) -> Any:
        return torch.linalg.inv(x @ x + torch.eye(2).bfloat16()), torch.bilinear(x, x, x[None])

    def run(flow: Any, xs: Tensor) -> Any:
        with bfloat16():
            return flow.map(each, xs)

    xs = torch.tensor([[[1.0, 2.0], [0.0, 1.0]]] * 2)
    assert_same(compile_hop(run, **INTERPRETED)(TORCH, xs), run(PLAIN, xs), (), 1e-6)


@torch.library.custom_op("hop_tests::autocast_is_on", mutates_args=())
def autocast_is_on(x: Tensor) -> Tensor:
    return torch.full_like(x, torch.is_autocast_enabled("cpu"))


autocast_is_on.register_fake(torch.empty_like)


@pytest.mark.parametrize("outside", [False, True], ids=["plain", "called_under_autocast"])
def test_an_op_that_is_left_to_pytorch_runs_in_its_own_mode(outside: bool) -> None:
    def run(x: Tensor) -> Any:
        with bfloat16(not outside):
            inside = autocast_is_on(x.cumsum(0))
        return inside, autocast_is_on(x)

    with bfloat16(outside), pytest.warns(hop.torch.FallbackWarning):
        assert [bool(on) for on in compile_hop(run, **INTERPRETED)(torch.ones(1))] == [not outside, outside]


def test_a_switch_that_outlasts_the_function() -> None:
    def switch_on(xs: Tensor) -> Any:
        before = sums(TORCH, one, xs)
        torch.set_autocast_enabled("cpu", True)
        return before, sums(TORCH, one, xs)

    with bfloat16(enabled=False):
        results = compile_hop(switch_on, **INTERPRETED)(torch.full((2, 1, 1), 1 + 2**-12))
    assert [result.item() for result in results] == [2 + 2**-11, 2]
