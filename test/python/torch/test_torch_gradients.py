"""Derivatives of derivatives, and what crosses between autograd and a program."""

from typing import Any

import pytest
import torch
from torch import Tensor
from torch.autograd import grad, gradgradcheck
from torch.autograd.functional import hessian
from torch.utils.checkpoint import checkpoint
from torch_checks import PLAIN, TORCH, assert_same, check, compile_hop, leaf

INTERPRETED = {"target": "interp"}


def recur(flow: Any, w: Tensor, xs: Tensor) -> Any:
    return flow.scan(lambda h, x: (torch.tanh(h @ w + x), h * x), torch.zeros_like(xs[0]), xs)


def both(f: Any, **options: Any) -> tuple[Any, Any]:
    """`f` compiled, and on plain loops."""
    compiled = compile_hop(f, **{"options": INTERPRETED, **options})
    return lambda *arguments: compiled(TORCH, *arguments), lambda *arguments: f(PLAIN, *arguments)


def test_a_gradient_penalty_at_any_length_and_batch() -> None:
    def penalty(f: Any, w: Tensor, xs: Tensor) -> Tensor:
        last, _ = f(w, xs.sin())  # The input is no leaf, and the first derivative never reads it.
        [slope] = grad(last.sum(), xs, create_graph=True)
        return last.mean() + (slope.norm() - 1) ** 2

    compiled, plain = both(recur, dynamic=True, options={})
    for shape in (5, 2, 3), (4, 6, 3):
        inputs = leaf(3, 3), leaf(*shape)
        assert_same(penalty(compiled, *inputs), penalty(plain, *inputs), inputs)


def test_gradgradcheck_through_a_branch_and_a_while_loop() -> None:
    def f(flow: Any, w: Tensor, x: Tensor) -> Any:
        def step(i: Tensor, y: Tensor) -> Any:
            return i + 1, flow.cond(i == 1, lambda y: y.exp(), lambda y: (y * w).sin(), (y,))

        return flow.while_loop(lambda i, y: i < 3, step, (torch.tensor(0), x))[1] + x

    compiled, _ = both(f)
    assert gradgradcheck(lambda w, x: compiled(w, x * 2), (leaf(2), leaf(2)))


def test_a_third_derivative_respects_detach() -> None:
    def f(flow: Any, w: Tensor, xs: Tensor) -> Tensor:
        last, _ = recur(flow, w, xs)
        return (last * last.detach()).sum()

    def second(f: Any) -> Tensor:
        [first] = grad(f(w * 2, xs), w, create_graph=True)
        return grad(first.square().sum(), w, create_graph=True)[0]

    w, xs = leaf(2, 2), torch.randn(3, 2)
    assert_same(*map(second, both(f)), w)


def test_updates_that_are_differentiated_across_an_op_of_pytorchs() -> None:
    def f(flow: Any, w: Tensor, xs: Tensor) -> Tensor:
        return torch.nn.functional.dropout(recur(flow, w, xs)[1]).sin().sum()

    def adapted(f: Any) -> Tensor:
        torch.manual_seed(1)
        fast = w
        for _ in range(2):
            fast = fast - 0.1 * grad(f(fast, xs), fast, create_graph=True)[0]
        return f(fast, xs)

    w, xs = leaf(2, 2), torch.randn(3, 2)
    assert_same(*map(adapted, both(f)), w)


def test_a_vectorized_hessian_under_a_checkpoint() -> None:
    def curvature(f: Any) -> Any:
        return hessian(lambda xs: checkpoint(f, w, xs * 2, use_reentrant=False)[0].sum(), xs, vectorize=True)

    w, xs = torch.randn(2, 2), torch.randn(3, 2)
    torch.testing.assert_close(*map(curvature, both(recur)))


def test_only_a_second_derivative_minds_a_change_to_an_input_that_the_first_does_not_read() -> None:
    x = leaf(3)
    y = x * 2
    z = compile_hop(lambda y: y.tanh(), options=INTERPRETED)(y)
    y += 1
    torch.testing.assert_close(grad(z.sum(), x, retain_graph=True)[0], 2 * (1 - z * z))
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        grad(z.sum(), x, create_graph=True)


def test_complex_gradients_follow_pytorchs_convention_at_both_orders() -> None:
    def f(flow: Any, z: Tensor, x: Tensor) -> Any:
        return (z * z * x).exp(), z.abs()

    def slope(f: Any) -> Any:
        turned, size = f(z.conj().t(), x)
        return grad((turned.conj() * (1 + 2j)).imag.sum() + size.sum(), (z, x), create_graph=True)

    z, x = leaf(2, 3, dtype=torch.complex128), leaf(2)
    check(f, z.conj().t(), x, options=INTERPRETED)
    assert_same(*map(slope, both(f)), (z, x))


def test_narrow_and_unsigned_results_keep_their_types() -> None:
    def f(flow: Any, x: Tensor, count: Tensor) -> Any:
        return x * 2, count + 100

    check(f, leaf(3, dtype=torch.bfloat16), torch.tensor([1, 100], dtype=torch.uint8), options=INTERPRETED)


def test_a_transposed_input_is_saved_without_a_copy() -> None:
    x, saved = leaf(2, 3, 4).permute(2, 0, 1), []
    compiled = compile_hop(lambda x: x.sin(), options=INTERPRETED)
    with torch.autograd.graph.saved_tensors_hooks(lambda t: saved.append(t.data_ptr()) or t, lambda t: t):
        y = compiled(x)
    assert saved == [x.data_ptr()] and y.stride() == x.stride()
    assert_same(y, x.sin(), x)


def test_a_loss_whose_slope_is_bounded_has_a_second_derivative() -> None:
    compiled, _ = both(lambda flow, p, target: torch.nn.functional.binary_cross_entropy(p, target))
    assert gradgradcheck(compiled, (torch.rand(3, requires_grad=True), torch.rand(3, requires_grad=True)))


def test_a_change_to_the_base_of_a_temporary_input_is_noticed() -> None:
    w, data = leaf(3), torch.randn(2, 3)
    y = compile_hop(lambda w, x: (w + x).exp().sum(), options={"target": "interp"})(w, data[0])
    data.zero_()
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        grad(y, w, create_graph=True)


def test_a_transposed_result_is_no_view() -> None:
    x = leaf(2, 3).t()
    y = compile_hop(lambda x: x.exp(), options={"target": "interp"})(x)
    assert_same(y, x.exp(), x)
    assert y.stride() == x.stride() and not y.detach_().requires_grad
