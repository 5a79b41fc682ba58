"""Python loops become scans, and give what eager mode gives."""

import random
from collections.abc import Callable
from typing import Any
from unittest import mock

import pytest
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch_checks import assert_same, compile_hop, compiled_programs, leaf

from hop.torch import FallbackWarning
from hop.torch._lowering import aten

LOOPS: dict[str, Callable[..., Any]] = {}


def loop(function):
    LOOPS[function.__name__] = function
    return function


@loop
def rows_by_index(xs, h, w):
    hs = []
    for t in range(len(xs)):
        h = torch.tanh(h @ w + xs[t])
        hs.append(h)
    return torch.stack(hs), h


@loop
def rows_of_unbind_and_cat(xs, h, w):
    hs = []
    for x in xs.transpose(0, 1).unbind(1):
        h = torch.tanh(h @ w + x)
        hs.append(h.unsqueeze(1))
    return torch.cat(hs, dim=1)


@loop
def rows_of_split(xs, h, w):
    hs = []
    for x in xs.flatten(0, 1).split(2):
        h = torch.tanh(h @ w + x)
        hs.append(h)
    return torch.cat(hs)


@loop
def backwards(xs, h, w):
    hs = []
    for t in reversed(range(len(xs))):
        h = torch.tanh(h @ w + xs[t, :, None][:, 0])
        hs.insert(0, h)
    return torch.stack(hs, -1)


@loop
def overlapping_windows(xs, h, w):
    for t in range(len(xs) - 2):
        h = torch.tanh(h @ w + xs[t : t + 3].mean(0) - xs[t - 1])
    return h


@loop
def writes_rows(xs, h, w):
    out = xs.new_empty(2, len(xs), 3)
    for t in range(len(xs)):
        h = torch.tanh(h @ w + xs[t])
        out[:, t] = h
    return out


@loop
def reads_what_it_wrote(xs, h, w):
    out = torch.zeros_like(xs)
    out[0] = h
    for t in range(1, len(xs)):
        out[t] = torch.tanh(out[t - 1].clone() @ w + xs[t])
    return out


@loop
def adds_into_windows(xs, h, w):
    out = torch.zeros_like(xs)
    for t in range(len(xs) - 1):
        h = torch.tanh(h @ w + xs[t])
        out[t : t + 2] += h
    return out


@loop
def grows_by_cat(xs, h, w):
    out = torch.empty(0)
    for x in xs:
        h = torch.tanh(h @ w + x)
        out = torch.cat([out, h[:, None]], 1)
    return out


@loop
def extends_its_own_input(xs, h, w):
    sequence = xs[:2]
    for _ in range(len(xs)):
        sequence = torch.cat((sequence, torch.tanh(sequence[-1:] @ w + h)))
    return sequence


@loop
def step_number(xs, h, w):
    lengths = torch.arange(2)[:, None] * 5 + 3
    for t, x in enumerate(xs):
        h = torch.where(t < lengths, torch.tanh(h @ w + x * 0.9**t + t % 3), h) + torch.full((3,), t / 7)
    return h


@loop
def step_number_beside_a_tensor_index(xs, h, w):
    rows, out = torch.tensor([1, 0]), torch.zeros(2, len(xs), 3)
    for t in range(len(xs)):
        h = torch.tanh(h @ w + xs[-t, rows] + xs[..., rows, t % 3].sum())
        out[rows, t] = h
    return out


@loop
def rows_taken_without_grad(xs, h, w):
    with torch.no_grad():
        rows = (xs * 1).unbind(), xs.unbind()
    for x, y in zip(*rows, strict=True):
        h = torch.tanh(h @ w + x * y)
    return h + xs[0]


@loop
def first_step_differs(xs, h, w):
    total, hs = 0, []
    for t, x in enumerate(xs):
        drive = x.sin()
        h = drive if t == 0 else torch.tanh(h @ w + drive)
        total += h.sum()
        hs.append(h)
    return torch.stack(hs), total


@loop
def last_step_differs(xs, h, w):
    hs = [h]
    for t, x in enumerate(xs):
        h = h @ w + x
        if t < len(xs) - 1:
            h = h.tanh()
        hs.append(h)
    return torch.stack(hs)


@loop
def only_the_last_output(xs, h, w):
    for x in xs:
        h = torch.tanh(h @ w + x)
        y = h.square().sum().sqrt()
    return y


@loop
def two_steps_back(xs, h, w):
    hs = [h, h.cos()]
    for x in xs:
        hs.append(torch.tanh(hs[-1] @ w - hs[-2] + x))
    return torch.stack(hs)


@loop
def steps_take_turns(xs, h, w):
    hs = []
    for t, x in enumerate(xs):
        h = torch.tanh(h @ w + x) if t % 2 else (h + x).sin()
        hs.append(h)
    return torch.stack(hs)


@loop
def broadcast_start(xs, h, w):
    h = h[:1]
    for x in xs:
        h = torch.tanh(h @ w + x)
    return h


@loop
def returns_a_list(xs, h, w):
    hs = []
    for x in xs:
        h = torch.tanh(h @ w + x)
        hs.append(h)
    return hs


@loop
def stops_gradients(xs, h, w):
    peak = h.new_zeros(())
    for x in xs:
        h = torch.tanh(h @ w + x)
        with torch.no_grad():
            scale = h.abs().max()
        h = h / scale
        peak = torch.maximum(peak, scale)
    return h, peak


class Spike(torch.autograd.Function):
    @staticmethod
    def forward(ctx, v):
        ctx.save_for_backward(v)
        return (v > 0).to(v.dtype)

    @staticmethod
    def backward(ctx, slope):
        return slope / (1 + ctx.saved_tensors[0].abs())


@loop
def custom_gradient(xs, h, w):
    for x in xs:
        h = h * 0.5 + Spike.apply(h) @ w + x
    return h


@loop
def feeds_back_an_index(xs, h, w):
    tokens = []
    for _ in range(len(xs)):
        tokens.append(h.argmax(1))
        h = torch.tanh(h + functional.embedding(tokens[-1], w) + xs[0])
    return h, torch.stack(tokens)


def programs_of(f, *arguments, **options):
    """Checks `f` against eager mode, and gives the IR of the programs that Hop was asked for."""
    with compiled_programs() as programs:
        got = compile_hop(f, options={"target": "interp"}, **options)(*arguments)
    assert_same(got, f(*arguments), arguments)
    return programs


def scans_in(f, *arguments):
    with torch.no_grad():
        return sum(program.count("hop.scan") for program in programs_of(f, *arguments))


@pytest.mark.parametrize("name", LOOPS)
def test_a_loop_becomes_a_scan(name):
    assert "hop.scan" in "".join(programs_of(LOOPS[name], leaf(8, 2, 3), leaf(2, 3), leaf(3, 3)))


def nested(xs, h, w):
    hs = []
    for chunk in range(0, len(xs), 16):
        for t in range(chunk, chunk + 16):
            h = torch.tanh(h @ w + xs[t] * (t + 0.5))
            hs.append(h)
        h = h.detach()
    return torch.stack(hs)


def table(xs, h, w):
    cost = xs.new_zeros(len(xs) // 8 + 1, 10)
    for i in range(1, len(cost)):
        for j in range(1, 10):
            cost[i, j] = torch.logaddexp(cost[i - 1, j].clone(), cost[i, j - 1].clone()) + xs[i + j].sum()
    return cost


def one_loop_after_another(xs, h, w):
    hs = rows = []
    for x in xs:
        h = torch.tanh(h @ w + x)
        hs.append(h)
    losses = [(h - x).square().mean() for h, x in zip(rows, xs, strict=True)]
    return sum(losses)


@pytest.mark.parametrize(("f", "steps", "scans"), [(nested, 48, 2), (table, 24, 2), (one_loop_after_another, 9, 3)])
def test_several_loops(f, steps, scans):
    assert programs_of(f, leaf(steps, 2, 3), leaf(2, 3), leaf(3, 3))[0].count("hop.scan") == scans


@pytest.mark.parametrize("f", [rows_of_unbind_and_cat, writes_rows, step_number, returns_a_list])
def test_neither_the_program_nor_the_tracing_grows_with_the_length(f):
    def sizes(steps):
        torch.compiler.reset()
        with mock.patch.object(aten, "_run_node", wraps=aten._run_node) as traced, torch.no_grad():
            programs = programs_of(f, leaf(steps, 2, 3), leaf(2, 3), leaf(3, 3))
        return traced.call_count, [program.count("\n") for program in programs]

    assert sizes(34) == sizes(45)


def test_rows_that_are_only_written_are_outputs_and_no_carry():
    for f in (writes_rows, reads_what_it_wrote):
        [program, *_] = programs_of(f, leaf(6, 2, 3), leaf(2, 3), leaf(3, 3))
        assert (
            "hop.scan" in program and "update_slice" not in program.partition("hop.scan")[2].partition("hop.yield")[0]
        )


def test_layers_with_their_own_weights_stay_apart_inside_a_step():
    cells = nn.ModuleList(nn.GRUCell(3, 3) for _ in range(3))

    def f(xs):
        states = [torch.zeros(2, 3)] * len(cells)
        for x in xs:
            for i, cell in enumerate(cells):
                x = states[i] = cell(x, states[i])
        return x

    assert scans_in(f, leaf(5, 2, 3)) == 1


def test_batch_norm_keeps_its_running_statistics():
    def f(norm, xs):
        h = xs[0]
        for x in xs:
            h = norm(h + x).tanh()
        return h

    got, want, xs = nn.BatchNorm1d(3), nn.BatchNorm1d(3), leaf(5, 4, 3)
    with compiled_programs() as programs:
        assert_same(compile_hop(f, options={"target": "interp"})(got, xs), f(want, xs), xs)
    assert "hop.scan" in programs[0]
    torch.testing.assert_close(got.state_dict(), want.state_dict())


def test_a_decoder_with_a_stock_layer_and_dropout():
    embed, gru, head = nn.Embedding(5, 3), nn.GRU(3, 3, batch_first=True), nn.Linear(3, 5)

    def f(targets, h, rate):
        token, loss = torch.zeros_like(targets[:, :1]), 0
        for t in range(targets.shape[1]):
            out, h = gru(functional.dropout(embed(token), rate), h)
            loss += functional.cross_entropy(head(out[:, 0]), targets[:, t])
            token = targets[:, t : t + 1]
        return loss

    compiled, arguments = (
        compile_hop(f, dynamic=False, options={"target": "interp"}),
        (torch.randint(5, (4, 6)), leaf(1, 4, 3)),
    )
    with compiled_programs() as programs:
        assert_same(compiled(*arguments, 0.0), f(*arguments, 0.0), (arguments, list(gru.parameters())))
    assert "hop.scan" in programs[0]
    losses = [(torch.manual_seed(seed), compiled(*arguments, 0.5).item())[1] for seed in (1, 2, 1)]
    assert losses[0] == losses[2] != losses[1]


@pytest.mark.parametrize("f", [overlapping_windows, writes_rows])
def test_a_length_that_dynamo_first_took_for_a_symbol(f):
    arguments = leaf(7, 2, 3), leaf(2, 3), leaf(3, 3)
    assert "hop.scan" in programs_of(f, *arguments, dynamic=True)[0]


def test_a_list_of_inputs():
    def f(xs, h):
        for x in xs:
            h = torch.tanh(h + x)
        return h

    assert "hop.scan" in programs_of(f, [leaf(3) for _ in range(40)], leaf(3))[0]


def test_a_varying_batch_compiles_once():
    compiled, w = compile_hop(rows_by_index, options={"target": "interp"}), leaf(3, 3)
    for batch in (2, 4, 5):
        arguments = leaf(6, batch, 3), leaf(batch, 3), w
        with compiled_programs() as programs:
            assert_same(compiled(*arguments), rows_by_index(*arguments), arguments)
    assert not programs


def test_results_take_a_gradient_only_where_eager_modes_do():
    h, peak = compile_hop(stops_gradients, options={"target": "interp"})(leaf(4, 2, 3), leaf(2, 3), leaf(3, 3))
    assert h.requires_grad and not peak.requires_grad


def test_views_that_are_returned_share_memory():
    def f(h):
        for _ in range(6):
            h = h.sin()
            column = h.t()
            h = column.t()
        return h, column

    h, column = compile_hop(f, options={"target": "interp"})(leaf(2, 3))
    assert h.data_ptr() == column.data_ptr()


def test_an_argument_that_a_loop_writes_to():
    def f(xs, out):
        for t in range(1, len(xs)):
            out[t] = xs[t] + xs[t - 1]
        return out

    compiled, xs, got, want = compile_hop(f), torch.randn(10, 2), torch.ones(10, 2), torch.ones(10, 2)
    with compiled_programs() as programs:
        assert compiled(xs, got) is got
    assert "hop.scan" in programs[0] and torch.equal(got, f(xs, want))
    # A later call may pass two views of one tensor, and then each step sees the write before it.
    got, want = torch.ones(2, 10, 2).unbind()
    with pytest.warns(FallbackWarning, match="in place"):
        compiled(got[:], got[:])
    assert torch.equal(got, f(want[:], want[:]))


def test_a_written_argument_beside_a_float_that_changes():
    def f(state, xs, rate):
        for x in xs:
            state += rate * x
        return state * random.random()

    compiled, xs = compile_hop(f, options={"target": "interp"}), torch.ones(4, 2)
    for rate in (0.5, 0.25):
        compiled(state := torch.zeros(2), xs, rate)
        assert state.tolist() == [4 * rate] * 2


def test_autocast_does_not_see_the_stacks_that_rolling_adds():
    def f(xs):
        out = torch.zeros_like(xs)
        with torch.autocast("cpu", torch.bfloat16):
            for t in range(1, len(xs)):
                out[t] = out[t - 1] + xs[t]
        return out

    assert scans_in(f, torch.ones(6, 2, dtype=torch.float16)) == 1


def grows(xs, h, w):
    past, out, total = torch.zeros_like(xs), torch.zeros_like(xs), torch.zeros_like(h)
    for t in range(len(xs)):
        past[t] = h
        h = torch.tanh(past[: t + 1].mean(0) @ w + xs[t])
        total += h
        out[t] = total
    return out


def has_no_rule(xs, h, w):
    for x in xs:
        h = torch.special.i0(torch.tanh(h @ w + x).sin().cos()) - 1
    return h


@pytest.mark.parametrize(("f", "cause"), [(grows, "changes its shape"), (has_no_rule, "i0.*no rule")])
def test_a_long_loop_that_is_no_scan_runs_in_pytorch_and_says_why(f, cause):
    with pytest.warns(FallbackWarning, match=f"Python loop of .. steps runs in PyTorch: .*{cause}") as caught:
        programs = programs_of(f, leaf(40, 2, 3), leaf(2, 3), leaf(3, 3))
    assert [w.filename for w in caught if w.category is FallbackWarning] == [__file__]
    assert all(program.count("tanh") < 3 for program in programs)


def test_numbers_that_choose_what_an_op_does_are_not_rolled():
    def f(x: Tensor):
        for axis in range(4):
            x = x.cumsum(axis).roll(axis, 0)
        return x

    programs_of(f, leaf(2, 2, 2, 2))
