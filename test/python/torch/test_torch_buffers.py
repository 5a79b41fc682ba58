"""Bodies that write to a tensor from outside, under `no_grad`."""

import copy
from collections.abc import Iterator
from typing import Any

import pytest
import torch
from torch import Tensor, nn
from torch_checks import PLAIN, TORCH, compile_hop, compiled_programs


@pytest.fixture(autouse=True)
def no_grad() -> Iterator[None]:
    with torch.no_grad():
        yield


def check_writes(f: Any, *arguments: Any) -> None:
    """The results must agree, and so must the arguments afterwards."""

    def state(arguments: Any) -> list[Any]:
        return [a.state_dict() if isinstance(a, nn.Module) else a for a in arguments]

    plain = copy.deepcopy(arguments)
    got = compile_hop(f, options={"target": "interp"})(TORCH, *arguments)
    torch.testing.assert_close((got, state(arguments)), (f(PLAIN, *plain), state(plain)))


def test_a_decoder_fills_one_row_of_its_buffers_at_each_trip() -> None:
    def f(flow: Any, w: Tensor, cache: Tensor) -> Any:
        out = torch.ones(5, 3)
        first, rest = out[0], cache[1]

        def step(i: Tensor, h: Tensor) -> Any:
            h = torch.tanh(h @ w + rest.sum(0))
            out.index_copy_(0, i[None], h[None])
            rest[i[None]] += h
            return i + 1, h

        flow.while_loop(lambda i, h: (i < 4) & (out[-1, 0] > 0), step, (torch.tensor(0), first))
        return out, first * 2, cache.sum()

    with compiled_programs() as programs:
        check_writes(f, torch.randn(3, 3), torch.randn(2, 5, 3))
    assert "hop.clone" not in programs[0]


def test_nested_loops_and_branches_write_through_views() -> None:
    def f(flow: Any, counts: Tensor, log: Tensor, xs: Tensor) -> Any:
        def step(h: Tensor, x: Tensor) -> Any:
            row = counts[1]

            def record(x: Tensor) -> Tensor:
                torch.add(log, x, out=log)
                return x + 1

            def count(total: Tensor, value: Tensor) -> Any:
                row.add_(value)
                return total + value, row.sum()

            _, totals = flow.scan(count, x.sum(), x)
            return h + flow.cond(x[0] > 0, record, lambda x: x - log, (x,)), totals + counts.sum()

        return flow.scan(step, torch.zeros(2), xs)

    check_writes(f, torch.randn(2, 2), torch.randn(2), torch.tensor([[1.0, 2.0], [-1.0, 3.0], [2.0, 5.0]]))


def test_a_map_changes_its_rows() -> None:
    check_writes(lambda flow, xs: flow.map(lambda x: x.mul_(x[0] + 1).sum(), xs[1:]) + xs.sum(), torch.randn(3, 2))


def test_a_batch_norm_in_training_keeps_its_running_statistics() -> None:
    def f(flow: Any, norm: nn.Module, xs: Tensor) -> Any:
        return flow.scan(lambda h, x: (norm(h + x), h.sum()), xs[0] * 2, xs)

    check_writes(f, nn.BatchNorm1d(2), torch.randn(3, 4, 2))


def test_a_while_loop_may_change_its_carry_unless_the_first_is_seen_again() -> None:
    def fill(flow: Any, start: Tensor) -> Any:
        def step(i: Tensor, buffer: Tensor) -> Any:
            buffer[i[None]] += i
            return i + 1, buffer.clone()

        return flow.while_loop(lambda i, _: i < 3, step, (torch.tensor(1), start))

    check_writes(lambda flow, x: fill(flow, x * 2), torch.randn(3))
    with pytest.raises(Exception, match=r"in while_loop: \w+ mutates an input that is a carry"):
        check_writes(fill, torch.randn(3))


def test_a_write_that_another_operand_would_see_is_refused() -> None:
    def branch(x: Tensor, row: Tensor) -> Tensor:
        x.add_(1)
        return row + 1

    with pytest.raises(Exception, match=r"test_torch_buffers.py:\d+: in cond: add_ mutates an input that"):
        check_writes(lambda flow, x: flow.cond(x.sum() > 0, branch, lambda x, row: -row, (x, x[0])), torch.ones(2, 2))


def test_a_write_through_a_view_updates_only_its_own_elements() -> None:
    def f(flow: Any, cache: Tensor, xs: Tensor, positions: Tensor) -> Any:
        def step(h: Tensor, inputs: Any) -> Any:
            x, at = inputs
            rows, first = torch.arange(2), at[0].item()
            cache[0, :, at[:1]] = x[:, None]
            cache[1][rows, at - 20] += h
            cache[-1, :, 2:][rows[:, None], at, 1] = x[:, :2]
            cache[1, 0].index_add_(0, at, x)
            cache[0][rows, :, at % 3] *= 2
            cache[0][1][first] = h[0]
            cache[1:, 0, -9:].scatter_(1, at.view(1, 2, 1), x[None])
            return h + cache[:, :, at].sum((0, 2)), []

        return flow.scan(step, xs[0] * 2, (xs, positions))

    positions = torch.tensor([[1, 5], [8, 0], [5, 2]])
    for length in 20, 23:  # The second call leaves that size open.
        check_writes(f, torch.randn(2, 2, length, 3), torch.randn(3, 2, 3), positions)

    def g(flow: Any, cache: Tensor, positions: Tensor) -> Any:
        return flow.scan(lambda h, at: (h + cache[1].index_copy_(0, at, h).sum(), []), cache[0, :1] * 2, positions)

    with compiled_programs() as programs:
        check_writes(g, torch.randn(2, 7, 3), positions[:, :1] % 7)
    assert "tensor<1x1x3xf64>) -> tensor<2x7x3xf64>" in programs[0]
    assert "tensor<1x7x3xf64>) -> tensor<2x7x3xf64>" not in programs[0]


def test_a_later_call_whose_buffer_overlaps_another_argument_is_refused() -> None:
    def f(out: Tensor, xs: Tensor) -> Any:
        def step(i: Tensor) -> Any:
            out.index_copy_(0, i[None], xs.sum(0, keepdim=True))
            return (i + 1,)

        return torch.while_loop(lambda i: i < 3, step, (torch.tensor(0),))

    compiled, shared = compile_hop(f, options={"target": "interp"}), torch.ones(3, 2)
    compiled(out := torch.zeros(3, 2), torch.ones(3, 2))
    assert out.eq(3).all()
    with pytest.raises(Exception, match=r"alias|mutates"):
        compiled(shared[:], shared[:])
