"""Each loop and branch, against plain Python loops."""

from typing import Any
from unittest import mock

import pytest
import torch
from torch import Tensor, nn
from torch._higher_order_ops.partitioner import HopGraphMinCutPartitioner
from torch_checks import PLAIN, TORCH, assert_same, check, compile_hop, compiled_programs, leaf


def rnn(flow: Any, w: Tensor, h: Tensor, xs: Tensor, **options: Any) -> Any:
    def step(s: Tensor, x: Tensor) -> Any:
        s = torch.tanh(s @ w + x)
        return s, s.clone()

    return flow.scan(step, h, xs, **options)


def test_tanh_rnn_trains_and_its_forward_loop_runs_once() -> None:
    with compiled_programs() as programs:
        check(rnn, leaf(4, 4), leaf(2, 4), leaf(5, 2, 4))
    _, forward, backward = programs
    assert forward.count("math.tanh") == 1 and "hop.clone" not in forward
    assert "math.tanh" not in backward


def test_scan_inside_cond_followed_by_sum() -> None:
    def f(flow: Any, take: Tensor, w: Tensor, h: Tensor, xs: Tensor) -> Tensor:
        return flow.cond(take, lambda xs: rnn(flow, w, h, xs)[1], lambda xs: xs * 2, (xs,)).sum()

    arguments = leaf(4, 4), leaf(4, 4), leaf(5, 4, 4)
    check(f, torch.tensor(True), *arguments)(torch.tensor(False), *arguments)


def test_flip_scan_flip_is_a_reversed_scan() -> None:
    with compiled_programs() as programs:
        check(lambda *a: rnn(*a, dim=1, reverse=True), leaf(4, 4), leaf(2, 4), leaf(2, 5, 4))
    assert "reverse" in programs[1] and "hop.flip" not in programs[1]


def test_while_loop_of_zero_trips_and_of_more_than_its_tape_holds() -> None:
    def f(flow: Any, trips: Tensor, x: Tensor) -> Tensor:
        return flow.while_loop(lambda i, y: i < trips, lambda i, y: (i + 1, y.sin() + x), (trips * 0, x))[1]

    x = leaf(3)
    again = check(f, torch.tensor(3), x)
    again(torch.tensor(50), x)
    compile_hop(f)(TORCH, torch.tensor(0), x).backward(torch.tensor([1.0, 2.0, 3.0]))
    assert x.grad.tolist() == [1, 2, 3]


def test_while_loop_carries_a_python_integer() -> None:
    def f(flow: Any, x: Tensor) -> Any:
        return flow.while_loop(lambda i, y: i < 3, lambda i, y: (i + 1, y * (i + 2) + y[i]), (0, x))

    with torch.no_grad():
        check(f, torch.randn(4))


def test_switch_clamps_its_index() -> None:
    def f(flow: Any, index: Tensor, x: Tensor) -> Tensor:
        return flow.switch(index, [lambda x: x.sin(), lambda x: x * x, lambda x: x.exp()], (x,))

    again = check(f, torch.tensor(0), leaf(3))
    for index in (1, 2, 7, -1):
        again(torch.tensor(index), leaf(3))


def test_map() -> None:
    check(lambda flow, xs, w: flow.map(lambda x, w: (x @ w).cos(), xs, w), leaf(3, 4), leaf(4, 2))


@pytest.mark.parametrize("mode", ["pointwise", "generic"])
def test_associative_scan(mode: str) -> None:
    def f(flow: Any, a: Tensor, b: Tensor) -> Any:
        def combine(first: Any, then: Any) -> Any:
            return first[0] * then[0], first[1] * then[0] + then[1]

        return flow.associative_scan(combine, (a, b), 1, reverse=True, combine_mode=mode)

    check(f, leaf(2, 3), leaf(2, 3))


def test_scan_without_inputs_and_with_integer_outputs() -> None:
    def f(flow: Any, h: Tensor) -> Any:
        return flow.scan(lambda h, _: (h.cos() * h, h.argmax()), h, None, length=4)

    check(f, leaf(3))


def test_other_backends_keep_pytorchs_own_loop_gradients() -> None:
    kernel = mock.Mock(side_effect=RuntimeError("PyTorch's rule ran"))
    with mock.patch.object(HopGraphMinCutPartitioner, "create_partitioned_graph", kernel):
        arguments = TORCH, leaf(2, 2), leaf(2, 2), leaf(3, 2, 2)
        compile_hop(rnn, options={"target": "interp"})(*arguments)
        with pytest.raises(Exception, match="PyTorch's rule ran"):
            torch.compile(rnn, backend="eager", fullgraph=True)(*arguments)


def test_a_branch_may_return_its_operand_without_grad() -> None:
    with torch.no_grad():
        f = check(lambda flow, x: flow.cond(x.sum() > 0, lambda x: x, lambda x: -x, (x,)), torch.ones(3))
        f(-torch.ones(3))


def test_language_model_of_modules() -> None:
    model = nn.ModuleList([nn.Embedding(7, 4, padding_idx=0), nn.LSTMCell(4, 3), nn.GRUCell(3, 3), nn.LayerNorm(3)])
    embed, lstm, gru, norm = model
    head = nn.Linear(3, 7)

    def f(flow: Any, ids: Tensor, targets: Tensor) -> Tensor:
        def step(state: Any, id: Tensor) -> Any:
            h, c = lstm(embed(id), state[:2])
            g = gru(h, state[2])
            return (h, c, g), norm(g)

        _, ys = flow.scan(step, tuple(torch.zeros(2, 3) for _ in range(3)), ids)
        return nn.functional.cross_entropy(head(ys).flatten(0, 1), targets.flatten())

    ids = torch.arange(10).reshape(5, 2) % 7
    check(f, ids, ids.flip(0), parameters=[*model.parameters(), *head.parameters()])


def test_a_body_may_mutate_its_own_tensors_and_stop_gradients() -> None:
    def f(flow: Any, h: Tensor, xs: Tensor) -> Any:
        def step(h: Tensor, x: Tensor) -> Any:
            y = flow.cond(x[0, 0] > 0, lambda h: h.sin(), lambda h: h.cos(), (h,))
            y += x
            y[:, 1] += x[:, 0]
            with torch.no_grad():
                gain = h.abs().mean()
            y *= gain
            return y + x.data * h.detach(), y.sum()

        return flow.scan(step, h, xs)

    check(f, leaf(2, 3), leaf(4, 2, 3))


def test_item_inside_and_outside_a_loop() -> None:
    def f(flow: Any, table: Tensor, start: Tensor, scale: Tensor) -> Any:
        def step(at: Tensor, h: Tensor) -> Any:
            i = at.item()
            return at + 1, h * (i + 3) + table[i]

        _, h = flow.while_loop(lambda at, _: at < 2, step, (start, table[0].clone()))
        return flow.scan(lambda h, x: (h * x.item(), h.sum()), h * scale.item(), table[0].detach())

    again = check(f, leaf(3, 2), torch.tensor(-2), torch.tensor(0.5))
    again(leaf(3, 2), torch.tensor(1), torch.tensor(3.0))


def test_positions_from_item_and_vmap_in_a_body() -> None:
    def f(flow: Any, table: Tensor, ids: Tensor) -> Any:
        def step(h: Tensor, id: Tensor) -> Any:
            i = id.item()
            torch._check(i >= 0)
            torch._check(i <= 2)
            h = torch.vmap(lambda row: row * (row @ row).cos())(h)
            h[i] = table[i] * table[id[None]][0]
            return h, table[i : i + 2].sum()

        return flow.scan(step, table * 2, ids)

    check(f, leaf(4, 2), torch.tensor([2, 0, 1]))


def test_convolutions_in_a_body_in_float32() -> None:
    layers = nn.ModuleList([nn.Conv2d(2, 2, 3, padding=1), nn.BatchNorm2d(2), nn.Conv1d(2, 2, 3)]).float().eval()
    spread, norm, mix = layers

    def f(flow: Any, h: Tensor, xs: Tensor) -> Any:
        return flow.scan(lambda h, x: (norm(spread(h)).tanh() + mix(x)[..., None], h.sum()), h, xs)

    h, xs = leaf(1, 2, 4, 4, dtype=torch.float32), leaf(3, 1, 2, 6, dtype=torch.float32)
    check(f, h, xs, parameters=layers.parameters(), tolerance=1e-4)


class Spike(torch.autograd.Function):
    """A step, with a surrogate gradient."""

    @staticmethod
    def forward(ctx: Any, v: Tensor, threshold: Tensor) -> Tensor:
        ctx.save_for_backward(v - threshold)
        return (v > threshold).to(v.dtype)

    @staticmethod
    def backward(ctx: Any, g: Tensor) -> Any:
        slope = g / (1 + ctx.saved_tensors[0].abs()) ** 2
        return slope, -slope.sum(0)


def test_custom_autograd_function_inside_and_outside_a_loop() -> None:
    def f(flow: Any, v: Tensor, threshold: Tensor, xs: Tensor) -> Any:
        def step(v: Tensor, x: Tensor) -> Any:
            spike = Spike.apply(v + x, threshold)
            return (v + x) * (1 - spike), spike

        v, spikes = flow.scan(step, v, xs)
        return Spike.apply(v, threshold), spikes

    check(f, leaf(2, 3), leaf(3), leaf(4, 2, 3))


@pytest.mark.parametrize("returns_the_carry", [False, True])
def test_an_unread_last_carry_adds_no_nan(returns_the_carry: bool) -> None:
    def f(flow: Any, goal: Any, left: Any) -> Any:
        last, ys = flow.scan(lambda h, t: (h + (goal - h) / t, h * h), 2 * goal, left)
        return (ys, last) if returns_the_carry else (ys,)

    goal, left = leaf(3), torch.tensor([3.0, 2.0, 0.0])
    assert_same(compile_hop(f)(TORCH, goal, left)[0], f(PLAIN, goal, left)[0], goal)


def test_a_gradient_reaches_only_what_it_does_in_a_plain_loop() -> None:
    def f(flow: Any, w: Tensor, unused: Tensor, xs: Tensor) -> Any:
        def step(state: Any, x: Tensor) -> Any:
            newer, older, peak = state
            y = flow.cond(x[0] > 0, lambda: x.cos(), lambda: x.sin(), ())
            y += w
            with torch.no_grad():
                peak = torch.maximum(peak, y + unused)
            return (y, newer * 2, peak), (older * 3, y.detach() * unused)

        return flow.scan(step, tuple(torch.zeros(2) for _ in range(3)), xs)

    w, unused, xs = leaf(2), leaf(2), torch.randn(4, 2)
    got, want = compile_hop(f, options={"target": "interp"})(TORCH, w, unused, xs), f(PLAIN, w, unused, xs)
    assert_same(got, want, (w, unused))
    (_, _, peak), (delayed, _) = got
    assert not peak.requires_grad
    assert torch.autograd.grad(delayed.sum(), (w, unused), allow_unused=True)[1] is None
