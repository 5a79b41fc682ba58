"""Which changes of shape compile again."""

from typing import Any

import pytest
import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch_checks import TORCH, check, compile_hop, compiled_programs, leaf

from hop.torch import SpecializationWarning

INTERPRETED = {"target": "interp"}


def running(flow: Any, h: Tensor, xs: Tensor) -> Tensor:
    return flow.scan(lambda h, x: (torch.tanh(h + x), h * x), h, xs)[1]


def check_compiles_once(f: Any, batch: Any, **options: Any) -> list[str]:
    """`batch(length, rows)` gives arguments that lead with those sizes, or with the rows. Gives the programs."""
    first = batch(9, 6)
    for tensor in first:
        for axis in range(min(tensor.ndim, 2)):
            torch._dynamo.maybe_mark_dynamic(tensor, axis)
    with compiled_programs() as programs:
        again = check(f, *first, **{"options": INTERPRETED, **options})
        count = len(programs)
        again(*batch(13, 8))
        again(*batch(11, 14))
    assert len(programs) == count
    return programs


def test_a_model_is_compiled_once_more_for_all_lengths_and_batches() -> None:
    cell, head = nn.GRUCell(3, 4), nn.Linear(4, 5)

    def f(flow: Any, xs: Tensor, targets: Tensor) -> Any:
        hs = flow.scan(lambda h, x: (cell(x, h), h * 2), xs.new_zeros(xs.shape[1], 4), xs)[1]
        return F.cross_entropy(head(hs[1:]).flatten(0, 1), targets[:-1].flatten(), ignore_index=0)

    def batch(length: int, rows: int) -> Any:
        return leaf(length, rows, 3), torch.randint(5, (length, rows))

    again = check(f, *batch(5, 2), parameters=[*cell.parameters(), *head.parameters()])
    with compiled_programs() as programs:
        again(*batch(7, 6))
        assert len(programs) == 3 and "tensor<?x?x3xf64>" in programs[0]  # one program, and its two halves
        again(*batch(9, 2))
        again(*batch(4, 37))
    assert len(programs) == 3


# Each takes a loop's outputs `[length, rows, 4]`, each row's length, and a table `[30, 4]`.
USES: dict[str, Any] = {
    "merge": lambda y, n, table: (y.transpose(0, 1).reshape(-1, 4).tanh(), (y > 0).flatten().cumsum(0)),
    "split": lambda y, n, table: y.view(-1, 4).softmax(0).view(len(y), -1, 2, 2).sin(),
    "exchange": lambda y, n, table: y.reshape(y.shape[1], len(y), 4) * table[0],
    "join and part": lambda y, n, table: torch.cat([y, y[:-1].flip(0), y[-1:]]).chunk(2, 1)[1].sin(),
    "mask": lambda y, n, table: (y * (torch.arange(1, len(y) + 1)[:, None] <= n)[..., None]).sum(0) / len(y),
    "last steps": lambda y, n, table: y[n - 1, torch.arange(len(n))] + y.gather(2, (n % 4).expand(2, -1)[..., None]),
    "convolution": lambda y, n, table: F.conv1d(y.permute(1, 2, 0), table[:3].T[None], padding=2)[..., : len(y)].sin(),
    "slices": lambda y, n, table: (y + table[: len(y), None] + table[-len(n) :])[len(y) // 2 :: 2].sin(),
    "write": lambda y, n, table: table.slice_scatter(y.sum(1), 0, 2, 2 + len(y)),
    "pad": lambda y, n, table: F.pad(y, (0, 0, 1, -(len(n) // 3), 0, -len(y) % 4)).unfold(0, 2, 2).sin(),
    "three factors": lambda y, n, table: torch.einsum("tbi,ij,sbj->bts", y, table[:4], y[1:]),
    "measure": lambda y, n, table: torch.cat([z := y[1:].flatten(0, 1).sin(), z.new_ones(z.size())]) / z.numel(),
    "repeat": lambda y, n, table: (y.repeat(2, 3, 1).sin(), (y[0] @ y[1].T).diagonal().sin()),
}


@pytest.mark.parametrize("name", USES)
def test_code_around_a_loop_takes_any_length_and_batch(name: str) -> None:
    use, table = USES[name], leaf(30, 4)

    def f(flow: Any, xs: Tensor, lengths: Tensor) -> Any:
        return use(running(flow, torch.zeros_like(xs[0]), xs), lengths, table)

    def batch(length: int, rows: int) -> Any:
        return leaf(length, rows, 4), torch.randint(1, length, (rows,))

    assert len(check_compiles_once(f, batch, parameters=[table])) == 3


def test_a_body_attends_to_a_source_of_any_length() -> None:
    def f(flow: Any, memory: Tensor, xs: Tensor) -> Tensor:
        def step(h: Tensor, x: Tensor) -> Any:
            weights = (memory * (h + x)).view(len(memory), -1, 2).sum(2).softmax(0)
            return (weights.view(len(memory), -1, 2, 1) * memory.unflatten(2, (2, 2))).sum(0).flatten(1), h * 2

        return flow.scan(step, memory[0] * 1, xs)[1]

    check_compiles_once(f, lambda length, rows: (leaf(length - 2, rows, 4), leaf(length, rows, 4)))


def test_pytorch_takes_a_large_view_between_two_programs() -> None:
    def f(flow: Any, xs: Tensor) -> Tensor:
        return xs.sin().view(-1, 1024).sum(0)

    programs = check_compiles_once(f, lambda length, rows: (leaf(length, rows, 1024),), options={})
    assert len(programs) == 6 and not any("scatter_add" in program for program in programs)


def test_widths_are_compiled_in() -> None:
    def f(flow: Any, w: Tensor, xs: Tensor) -> Tensor:
        return flow.scan(lambda h, x: (torch.tanh(h + x @ w), h * 2), xs.new_zeros(xs.shape[1], w.shape[1]), xs)[1]

    with compiled_programs() as programs:
        again = check(f, leaf(3, 4), leaf(5, 2, 3), dynamic=True, options=INTERPRETED)
        again(leaf(3, 4), leaf(6, 7, 3))
        assert len(programs) == 3 and "tensor<?x?x3xf64>" in programs[0] and "tensor<3x4xf64>" in programs[0]
        again(leaf(3, 8), leaf(6, 7, 3))
        assert "tensor<3x8xf64>" in programs[3]


def test_only_the_size_that_an_op_needs_fixed_is_compiled_in() -> None:
    def f(flow: Any, xs: Tensor, others: Tensor) -> Tensor:
        return torch.fft.rfft(running(flow, torch.zeros_like(xs[0]), xs) * others.sum(), dim=1).abs()

    with compiled_programs() as programs:
        again = check(f, leaf(5, 4, 3), leaf(7), dynamic=True, options=INTERPRETED)
        again(leaf(6, 4, 3), leaf(9))
        assert len(programs) == 3
        again(leaf(6, 8, 3), leaf(9))
        assert "tensor<?x8x3xf64>" in programs[3]


def test_a_number_that_is_no_size_is_passed_at_run_time() -> None:
    def f(flow: Any, x: Tensor, trips: int, rate: float) -> Tensor:
        _, y = flow.while_loop(lambda i, y: i < trips, lambda i, y: (i + 1, y.cos()), (torch.tensor(0), x))
        return y * (1 - rate)

    again = check(f, torch.randn(3), 2, 0.5)
    with compiled_programs() as programs:
        again(torch.randn(3), 4, 0.25)
        again(torch.randn(3), 7, 0.125)
    assert len(programs) == 1


def test_a_body_that_needs_a_fixed_length_is_specialised_with_a_warning() -> None:
    def f(flow: Any, xs: Tensor) -> Tensor:
        return flow.map(lambda x, xs: torch.fft.rfft(xs * x, dim=0).abs().sum(), xs, xs.clone())

    with pytest.warns(SpecializationWarning, match="fft"):
        again = check(f, torch.randn(5, 2), dynamic=True, options=INTERPRETED)
    again(torch.randn(7, 2))


@pytest.mark.parametrize(
    "use",
    [
        lambda ys: (ys[-3:] * torch.arange(18.0).reshape(3, 2, 3)).sum(),
        lambda ys: ys - ys[:1],
        lambda ys: ys[-1:].squeeze(0) * 2,
        lambda ys: ys[:2].transpose(0, 1).flatten(1).tanh(),
    ],
)
def test_a_slice_of_fixed_size_along_a_varying_length(use: Any) -> None:
    xs = leaf(5, 2, 3)
    torch._dynamo.maybe_mark_dynamic(xs, 0)
    again = check(lambda flow, xs: use(running(flow, torch.zeros(2, 3), xs)), xs)
    with compiled_programs() as programs:
        again(leaf(11, 2, 3))
    assert not programs


def test_a_slice_as_long_as_another_tensor() -> None:
    def f(flow: Any, xs: Tensor, weights: Tensor) -> Tensor:
        return (running(flow, torch.zeros(2, 3), xs)[: weights.shape[0]] * 2).flatten().softmax(0)

    again = check(f, leaf(9, 2, 3), torch.ones(4), dynamic=True, options=INTERPRETED)
    with compiled_programs() as programs:
        again(leaf(11, 2, 3), torch.ones(5))
    assert not programs


def test_a_body_may_hold_floats_under_dynamic() -> None:
    norm = nn.Sequential(nn.LayerNorm(3, eps=0.1), nn.GroupNorm(1, 3, eps=0.2), nn.LeakyReLU(0.3))

    def f(flow: Any, xs: Tensor) -> Tensor:
        return flow.scan(lambda h, x: (norm(h + x), h * 2), torch.zeros_like(xs[0]), xs)[1]

    check(f, leaf(5, 2, 3), parameters=norm.parameters(), dynamic=True)(leaf(7, 2, 3))


def test_a_body_follows_a_dropout_rate_that_changes() -> None:
    def f(flow: Any, xs: Tensor, rate: float) -> Tensor:
        return flow.map(lambda x: F.dropout(x, rate), xs)

    compiled = compile_hop(f, options=INTERPRETED)
    for rate in 0.5, 0.75, 0.875:
        assert set(compiled(TORCH, torch.ones(2, 99), rate).unique().tolist()) == {0, 1 / (1 - rate)}


def test_a_matrix_of_data_is_no_weight() -> None:
    def f(flow: Any, xs: Tensor, memory: Tensor) -> Tensor:
        return flow.scan(lambda h, x: (((h + x) @ memory.T).softmax(-1) @ memory, h.sum()), xs[0] * 1, xs)[0]

    check_call = check(f, leaf(3, 2, 4), leaf(5, 4), options={"target": "interp"})
    check_call(leaf(3, 2, 4), leaf(6, 4))
    with compiled_programs() as programs:
        check_call(leaf(3, 2, 4), leaf(7, 4))
    assert not programs
