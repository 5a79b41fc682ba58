"""Which changes of shape compile again."""

from typing import Any

import pytest
import torch
from torch import Tensor, nn
from torch_checks import check, compiled_programs, leaf

from hop.torch import SpecializationWarning


def running(flow: Any, h: Tensor, xs: Tensor) -> Tensor:
    return flow.scan(lambda h, x: (torch.tanh(h + x), h * x), h, xs)[1]


def test_the_length_stays_open_and_the_batch_is_specialised() -> None:
    head = nn.Linear(3, 4)

    def f(flow: Any, xs: Tensor, targets: Tensor) -> Any:
        logits = head(running(flow, torch.zeros(xs.shape[1:]), xs))
        loss = nn.functional.cross_entropy(logits[1:].reshape(-1, 4), targets[1:].reshape(-1))
        return loss, logits.sum() / xs.shape[0]

    def batch(length: int, rows: int) -> Any:
        return leaf(length, rows, 3), torch.randint(4, (length, rows))

    again = check(f, *batch(5, 2), parameters=head.parameters())
    again(*batch(7, 6))
    with compiled_programs() as programs:
        again(*batch(9, 6))
        assert not programs
        again(*batch(9, 8))
        assert "tensor<?x8x3xf64>" in programs[0]
        programs.clear()
        again(*batch(4, 6))
        assert not programs


def test_a_number_that_is_no_size_is_passed_at_run_time() -> None:
    def f(flow: Any, x: Tensor, trips: int, rate: float) -> Tensor:
        _, y = flow.while_loop(lambda i, y: i < trips, lambda i, y: (i + 1, y.cos()), (torch.tensor(0), x))
        return y * rate

    again = check(f, torch.randn(3), 2, 0.5)
    again(torch.randn(3), 4, 0.25)
    with compiled_programs() as programs:
        again(torch.randn(3), 7, 0.125)
    assert not programs


def test_a_body_that_needs_a_fixed_length_is_specialised_with_a_warning() -> None:
    def f(flow: Any, xs: Tensor) -> Tensor:
        return flow.map(lambda x, xs: (xs * x).flatten().logsumexp(0), xs, xs.clone())

    with pytest.warns(SpecializationWarning, match="flatten"):
        again = check(f, torch.randn(5, 2), dynamic=True)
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
    again = check(lambda flow, xs: use(running(flow, torch.zeros(2, 3), xs)), leaf(5, 2, 3))
    again(leaf(8, 2, 3))
    with compiled_programs() as programs:
        again(leaf(11, 2, 3))
    assert not programs


def test_a_slice_as_long_as_a_fixed_size_is_specialised() -> None:
    def f(flow: Any, xs: Tensor, weights: Tensor) -> Tensor:
        return (running(flow, torch.zeros(2, 3), xs)[: weights.shape[0]] * 2).flatten().softmax(0)

    with pytest.warns(SpecializationWarning):
        again = check(f, leaf(9, 2, 3), torch.ones(4), dynamic=True)
    again(leaf(11, 2, 3), torch.ones(5))


def test_layer_norm_whose_eps_is_a_symbol() -> None:
    norm = nn.LayerNorm(3, eps=0.1)

    def f(flow: Any, xs: Tensor) -> Tensor:
        return flow.scan(lambda h, x: (norm(h + x), h * 2), torch.zeros_like(xs[0]), xs)[1]

    check(f, leaf(5, 2, 3), parameters=norm.parameters(), dynamic=True)(leaf(7, 2, 3))
