"""What eager PyTorch promises beyond values: autograd's rules, aliases, mutation and errors."""

import inspect
from typing import Any

import pytest
import torch
from torch import Tensor
from torch._higher_order_ops import scan, while_loop
from torch.autograd import forward_ad
from torch.autograd.functional import jacobian
from torch_checks import PLAIN, TORCH, assert_same, check, compile_hop, leaf

import hop
from hop.torch import FallbackWarning


def states(h: Tensor, xs: Tensor) -> Tensor:
    return scan(lambda h, x: (torch.tanh(h + x), torch.tanh(h + x)), h, xs)[1]


def line_of(function: Any, offset: int) -> str:
    return f"test_torch_semantics.py:{inspect.getsourcelines(function)[1] + offset}: "


def test_changing_a_saved_output_is_caught_and_an_unsaved_one_is_not() -> None:
    def f(h: Tensor, xs: Tensor) -> Any:
        ys = states(h, xs)
        return ys, ys.sum()

    compiled, h, xs = compile_hop(f), leaf(3), leaf(4, 3)
    _, loss = compiled(h, xs)
    loss /= 2
    loss.backward()
    ys, loss = compiled(h, xs)
    ys += 1
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_unused_inputs_constant_results_and_modes() -> None:
    def f(a: Tensor, b: Tensor, c: Tensor) -> Any:
        return a.sin() * c.detach(), b.cos(), c.detach() + 1, a.argmax()

    compiled, (a, b, c) = compile_hop(f), (leaf(3) for _ in range(3))
    results = compiled(a, b, c)
    assert [result.requires_grad for result in results] == [True, True, False, False]
    results[0].sum().backward()
    assert a.grad is not None and b.grad is None and c.grad is None
    with pytest.raises(RuntimeError, match="a second time"):
        results[0].sum().backward()
    for mode in (torch.no_grad, torch.inference_mode):
        with mode():
            assert_same(compiled(a, b, c), f(a, b, c), ())
            assert not compiled(a, b, c)[0].requires_grad


def test_no_grad_block_in_the_graph() -> None:
    def f(flow: Any, x: Tensor) -> Tensor:
        y = x.sin()
        with torch.no_grad():
            scale = y.exp()
        return y * scale

    check(f, leaf(3))


def test_a_vectorized_jacobian() -> None:
    def f(flow: Any, h: Tensor, xs: Tensor) -> Any:
        return flow.scan(lambda h, x: (torch.tanh(h + x), h * x), h, xs)

    compiled, inputs = compile_hop(f), (leaf(3), leaf(2, 3))
    got = jacobian(lambda *a: compiled(TORCH, *a), inputs, vectorize=True)
    torch.testing.assert_close(got, jacobian(lambda *a: f(PLAIN, *a), inputs))
    last = compiled(TORCH, *inputs)[0]
    with pytest.raises(hop.Error, match=r"cannot run backward under torch\.vmap"):
        torch.vmap(lambda row: torch.autograd.grad(last, inputs, row))(torch.eye(3))


def test_strides_and_aliases_are_as_in_eager_mode() -> None:
    def f(x: Tensor, row: Tensor) -> Any:
        y = x * 2 + row
        return y, y[1], x.t(), x

    x, row = leaf(4, 3).t(), leaf(1).expand(4)
    got, want = compile_hop(f)(x, row), f(x, row)
    assert_same(got, want, (x, row))
    assert [y.stride() for y in got] == [y.stride() for y in want]
    assert got[1].data_ptr() == got[0][1].data_ptr() and got[2].data_ptr() == x.data_ptr() and got[3] is x


def test_unsupported_ops_outside_a_loop_run_in_pytorch_with_a_warning() -> None:
    def f(x: Tensor) -> Tensor:
        return x.sin().i0() * 2 + x.detach().to(torch.float8_e4m3fn).double()

    x = leaf(8)
    with pytest.warns(FallbackWarning) as caught:
        got = compile_hop(f)(x)
    assert_same(got, f(x), x)
    messages = [f"{w.filename}:{w.lineno}: {w.message}" for w in caught if w.category is FallbackWarning]
    assert line_of(f, 1) + "i0" in messages[0] and "torch.float8_e4m3fn" in messages[1]


def test_random_ops_outside_a_loop_draw_what_eager_mode_draws() -> None:
    def f(x: Tensor) -> Tensor:
        return torch.nn.functional.dropout(x.sin() * 2) + torch.empty_like(x).normal_().mul_(3)

    x = leaf(8)
    with torch.random.fork_rng():
        got = compile_hop(f)(x)
    assert_same(got, f(x), x)


def test_unsupported_op_inside_a_loop_names_the_op_and_the_line() -> None:
    def step(h: Tensor, x: Tensor) -> Any:
        h = h + x
        return h.i0(), h

    with pytest.raises(Exception, match=line_of(step, 2) + r"in scan: i0 \(aten.i0"):
        compile_hop(lambda h, xs: scan(step, h, xs))(torch.ones(3), torch.ones(2, 3))


def test_an_index_out_of_range_raises_only_where_it_is_used() -> None:
    def look_up(ids: Tensor, table: Tensor) -> Tensor:
        return torch.nn.functional.embedding(ids, table)

    def f(table: Tensor, ids: Tensor) -> Tensor:
        def step(h: Tensor, ids: Tensor) -> Any:
            return h + torch.cond(ids[0] != 99, look_up, lambda _, table: table[:2] * 0, (ids, table)), h.sum()

        return scan(step, torch.zeros(2, 2), ids)[0]

    compiled, table = compile_hop(f), torch.ones(3, 2)
    assert compiled(table, torch.tensor([[0, 2], [99, 99]])).sum() == 4
    for bad in (3, -1):
        with pytest.raises(IndexError, match=line_of(look_up, 1) + "embedding: an index is out of range"):
            compiled(table, torch.tensor([[0, bad], [1, 1]]))


def test_a_fault_ends_a_while_loop_that_clamping_would_keep_going() -> None:
    def first_zero(x: Tensor) -> Tensor:
        return while_loop(lambda i: x[i].sum() != 0, lambda i: (i + 1,), (torch.zeros(1, dtype=torch.int64),))[0]

    compiled = compile_hop(first_zero)
    assert compiled(torch.tensor([1, 1, 0])) == 2
    with pytest.raises(IndexError):
        compiled(torch.tensor([1, 1, 1]))


def test_other_checks_that_pytorch_makes() -> None:
    def f(i: Tensor, p: Tensor) -> Any:
        return 6 // i, torch.nn.functional.one_hot(i, 3), torch.nn.functional.binary_cross_entropy(p, p * 0)

    compiled = compile_hop(f)
    for i, p, message in ((0, 0.5, "ZeroDivisionError"), (3, 0.5, "Class values"), (1, 2.0, "outside")):
        with pytest.raises(RuntimeError, match=message):
            compiled(torch.tensor([i]), torch.tensor([p]))


@pytest.mark.parametrize(
    ("options", "message"), [({"taget": "cpu"}, "only the option"), ({"target": "cuda"}, "tensors that are on cpu")]
)
def test_bad_options(options: dict[str, str], message: str) -> None:
    with pytest.raises(Exception, match=message):
        compile_hop(lambda x: x + 1, options=options)(torch.ones(1))


def test_a_change_through_a_detached_alias_is_refused() -> None:
    def step(h: Tensor, x: Tensor) -> Any:
        y, scale = h * x, h.exp().detach()
        scale.add_(1)
        y.data[0].clamp_(-1, 1)
        return y * scale, y.sum()

    with pytest.raises(Exception, match=line_of(step, 3) + "in scan: clamp_ mutates a tensor through"):
        compile_hop(lambda h, xs: scan(step, h, xs))(leaf(3), leaf(2, 3))


def test_forward_mode_and_hooks_run_in_pytorch() -> None:
    def f(flow: Any, x: Tensor) -> Tensor:
        y = x * 2
        y.register_hook(lambda gradient: gradient * 5)
        with forward_ad.dual_level():
            tangent = forward_ad.unpack_dual(forward_ad.make_dual(x.detach(), x.detach() + 1).sin()).tangent
        return y.sin() * tangent

    with pytest.warns(FallbackWarning):
        check(f, leaf(3))


def test_an_unused_result_puts_no_nan_into_the_gradient() -> None:
    def f(flow: Any, xs: Tensor) -> Any:
        ys = flow.scan(lambda h, x: (torch.tanh(h + x), h * x), torch.zeros(3), xs)[1]
        return ys.square().mean(), ys.square().sum(-1).sqrt()

    compiled = compile_hop(f)
    for length in 5, 8:
        xs = leaf(length, 3)
        assert_same(compiled(TORCH, xs)[0], f(PLAIN, xs)[0], xs)


def test_a_mode_is_refused() -> None:
    with pytest.raises(Exception, match="has no modes, but got mode='reduce-overhead'"):
        compile_hop(lambda x: x + 1, mode="reduce-overhead")(torch.ones(3))
