"""Each rule against eager PyTorch, in value and gradient. A fallback would fail the test.

To keep the suite quick, one graph holds a whole table, and the interpreter runs it.
"""

import linecache
import math
from collections.abc import Callable
from typing import Any
from unittest import mock

import pytest
import torch
import torch.nn.functional as F
from torch import Tensor, fx
from torch_checks import TORCH, assert_same, check, compile_hop, compiled_programs, leaf

import hop.torch
from hop.torch._graph.nodes import line_of
from hop.torch._rules import Op


def check_table(table: Callable[..., dict[str, Any]], *arguments: Any, tolerance: float = 1e-9) -> None:
    """Each entry has a cotangent in turn, so that a NaN or a fault in one is blamed on it."""
    got = compile_hop(table, options={"target": "interp"})(*arguments)
    for name, want in table(*arguments).items():
        try:
            assert_same(got[name], want, arguments, tolerance)
        except AssertionError as error:
            pytest.fail(f"{name}: {error}")


def test_smooth_functions() -> None:
    def table(x: Tensor, p: Tensor) -> dict[str, Any]:
        signed = [
            "exp",
            "expm1",
            "exp2",
            "sin",
            "cos",
            "tan",
            "sinh",
            "cosh",
            "tanh",
            "erf",
            "sigmoid",
            "neg",
            "reciprocal",
            "square",
        ]
        positive = ["log", "log1p", "log2", "log10", "sqrt", "rsqrt", "atanh", "logit"]
        results = {name: getattr(torch, name)(x) for name in signed}
        results |= {name: getattr(torch, name)(p) for name in positive}
        return results | {
            "arithmetic": (torch.add(x, p, alpha=2), torch.sub(x, p, alpha=3), 1 - x, x / p, 2 / p),
            "pow": (x**2, x**-3, p**0.5, p**-0.5, p**1.7, 2**x, p**x),
            "remainders": (x % p, torch.fmod(x, p), x % -0.3),
            "gelu": (F.gelu(x), F.gelu(x, approximate="tanh"), F.silu(x), F.glu(x, 0)),
            "lerp": (torch.lerp(x, p, 0.3), torch.addcmul(x, x, p, value=2), torch.logaddexp(x, p)),
        }

    check_table(table, leaf(2, 3), torch.rand(2, 3, requires_grad=True))


def test_kinks_ties_and_overflow_have_pytorchs_slopes() -> None:
    def table(x: Tensor, ties: Tensor, zeros: Tensor) -> dict[str, Any]:
        return {
            "abs": (x.abs(), x.sign(), x.relu(), F.leaky_relu(x, 0.2)),
            "clamp": (x.clamp(0, 1), x.clamp_min(0), x.clamp(max=ties[0, 0]), x.clamp(1, 0)),
            "hardtanh": (F.hardtanh(x), F.relu6(x)),
            "maximum": (torch.maximum(x, zeros[0]), torch.minimum(x, zeros[0])),
            "softplus": (F.softplus(x), F.softplus(x, 2, 3), F.logsigmoid(x), F.mish(x)),
            "elu": (F.elu(x), F.selu(x), F.celu(x, 2)),
            "rounding": ((x / 2).round(), (x / 3).floor(), (x / 3).ceil(), (x / 3).trunc()),
            "ties": (ties.amax(1), ties.amin(0), ties.max(), *ties.max(1), *ties.min(0, keepdim=True)),
            "origin": (torch.atan2(zeros, -zeros), zeros.sinc(), (zeros * 1j).sgn(), (zeros * 1j).angle()),
            "norms": (zeros.norm(), zeros.std(), F.normalize(zeros, dim=0), x.norm(1), x.norm(math.inf)),
        }

    x = torch.tensor([-1000.0, -1, 0, 1, 3, 6, 1000], requires_grad=True)
    ties = torch.tensor([[1.0, 1, 0], [1, 0, 0]], requires_grad=True)
    check_table(table, x, ties, torch.zeros(3, requires_grad=True))


def test_integers_bools_and_promotion() -> None:
    def table(i: Tensor, j: Tensor, b: Tensor, x: Tensor) -> dict[str, Any]:
        return {
            "division": (i // j, i % j, torch.fmod(i, j), torch.div(i, j, rounding_mode="trunc"), i / j),
            "bits": (i & j, i | 3, i ^ j, ~i, ~b, b & (i > 0), i.logical_not(), torch.logical_xor(i, x)),
            "bools": (b + b, b * b, b.sum(), b.any(), b.all(), b.cumsum(0), b > (i > 0), b.amax()),
            "promotion": (i * 0.5, j + i, x * i, x * x.double().sum(), i.exp(), i > 0.5, x == 0.1, j**2),
            "casts": (x.long(), x.bool(), i.float(), x.double(), torch.where(b, x, 2), i.clamp(0.5, 2.5)),
            "small casts": (x.byte(), (x * 100).char()),
            "not finite": ((x / 0).isinf(), (x * 0 / 0).isnan(), x.isfinite(), (x.detach() / 0).nan_to_num()),
            "creation": (torch.arange(1, 2, 0.25), torch.eye(3), torch.full_like(i, 7), torch.tensor([1, 2])),
        }

    i, j = torch.tensor([-7, 0, 7, 6]), torch.tensor([2, -3, -2, 3], dtype=torch.int32)
    x = torch.tensor([0.1, -2.5, 0, 3], dtype=torch.float32)
    check_table(table, i, j, torch.tensor([True, False, True, True]), x, tolerance=1e-6)


def test_reductions() -> None:
    def table(x: Tensor) -> dict[str, Any]:
        return {
            "sums": (x.sum(), x.sum((0, -1), keepdim=True), x.mean(1), x.prod(2), x.sum().sum(0)),
            "running": (x.cumsum(1), x.cumprod(-1)),
            "positions": (x.argmax(), x.argmin(1, keepdim=True), (x > 1).any(1), (x > -1).all(0)),
            "softmax": (x.softmax(1), x.log_softmax(-1), x.logsumexp((0, 1))),
            "moments": (x.var(), x.var(1, correction=0), x.std(2), *torch.var_mean(x, 1), x.norm(3, dim=1)),
        }

    check_table(table, leaf(2, 3, 4))


def test_structure() -> None:
    def table(x: Tensor) -> dict[str, Any]:
        views = {
            "reshape": (x.reshape(-1, 4), x.transpose(0, 2).flatten(), x[:, :1].squeeze(), x.squeeze(0)),
            "expand": (x[:, None].expand(2, -1, 2, -1, 4), x[:, :1].repeat(2, 2, 3, 1), x.repeat_interleave(2, 1)),
            "slices": (x[1], x[..., -1], x[:, 1:], x[..., ::2], x[..., -3:9], x.diagonal(1, 1, 2)),
            "pieces": (*x.split([1, 3], -1), *x.chunk(2, 1), *x.unbind()),
            "joins": (torch.cat([x, x.float(), torch.zeros(0)], 1), torch.stack([x, -x], -1)),
            "moves": (x.flip(0, -1), x.roll(1, 2), x.roll(-5), x.tril(), x.triu(1)),
            "pads": (F.pad(x, (1, 2, -1, 1), value=3), F.pad(x, (2, 1), "reflect"), F.pad(x, (1, 1), "replicate")),
        }
        # PyTorch itself would take a view that is a result.
        return {name: [view * 2 for view in row] for name, row in views.items()}

    check_table(table, leaf(2, 3, 4), tolerance=1e-6)


def test_indexing() -> None:
    def table(x: Tensor, i: Tensor, grid: Tensor) -> dict[str, Any]:
        return {
            "index": (x[i - 2], x[:, i], x[i, i], x.index_select(1, i)),
            "gather": (x.gather(1, grid), x.gather(0, grid), F.one_hot(i, 3), F.embedding(grid, x, padding_idx=1)),
            "scatter": (x.scatter(1, grid, x[:2, :2]), x.scatter(0, grid, 5), x.scatter_add(1, grid * 0, x[1:, 2:])),
            "of rank 0": (x[0, 0].gather(0, i[1]), x[0, 0].index_select(0, i[1]), x[0, 0].scatter(0, i[1], x[1, 1])),
            "at rank 0": (x[0].gather(0, i[0]), x[0].scatter(0, i[0], 5), x[0].scatter_add(0, i[0], x[1, 0])),
            "put": (x.index_put((i,), x[0]), x.index_put((i * 0,), x[0], accumulate=True), x.index_add(0, i, x[:2])),
            "masks": (x.masked_fill(x > 0, 2), x.index_put((x > 0,), x[0, 0].detach())),
            "parts": (x.select_scatter(x[0] * 2, 0, 1), x.slice_scatter(x[:, :2] * 2, 1, 0, None, 2)),
        }

    check_table(table, leaf(3, 4), torch.tensor([2, 0]), torch.tensor([[2, 0], [1, 2]]))


def test_layers() -> None:
    def table(x: Tensor, w: Tensor, b: Tensor, kernel: Tensor) -> dict[str, Any]:
        return {
            "products": (x @ w, w @ b, b @ b, x[0].bmm(x[1].mT), torch.addmm(b, w, w, beta=2, alpha=3)),
            "linear": (F.linear(x, w, b), F.linear(b, w), torch.einsum("abcd,de->ace", x, w), torch.outer(b, b)),
            "conv1d": (
                F.conv1d(x[:, :, 0], kernel[..., 0], b, stride=2, padding=1),
                F.conv1d(x[0, 0, :2], kernel[:, :, 0]),
            ),
            "conv2d": (F.conv2d(x, kernel, b, padding="same", dilation=2), F.conv2d(x, kernel[:, :1], groups=2)),
            "norms": (F.layer_norm(x, (4,), b, b), F.layer_norm(x, (3, 4)), F.rms_norm(x, (4,), b), F.group_norm(x, 2)),
            "attention": F.scaled_dot_product_attention(x, x, x, is_causal=True),
        }

    check_table(table, leaf(2, 2, 3, 4), leaf(4, 4), leaf(4), leaf(4, 2, 2, 2))


def test_linear_algebra() -> None:
    def table(a: Tensor, b: Tensor) -> dict[str, Any]:
        linalg, positive = torch.linalg, a @ a.mT + torch.eye(3)
        lower, upper = linalg.cholesky(positive), linalg.cholesky(positive + a.tril(-1), upper=True)
        return {
            "solve": (linalg.solve(a, b), linalg.solve(a, b.T[:1], left=False), linalg.solve(a[0], b[:, 0])),
            "batches of vectors": (linalg.solve(a, b.T), linalg.solve(a, b[:, 0])),
            "under vmap": torch.vmap(lambda a, v: linalg.solve(a, v) + linalg.inv(a)[0])(a, b.T),
            "inverse": (linalg.inv(a), torch.inverse(a[0])),
            "determinant": (*linalg.slogdet(a), positive.logdet()),
            "cholesky": (lower, upper, torch.cholesky_solve(b, lower), torch.cholesky_inverse(upper, upper=True)),
            "triangles": (
                linalg.solve_triangular(a, b, upper=True),
                linalg.solve_triangular(a, b, upper=False, unitriangular=True),
                linalg.solve_triangular(a[0], a, upper=False, left=False),
            ),
        }

    check_table(table, leaf(2, 3, 3), leaf(3, 2), tolerance=1e-8)


@pytest.mark.parametrize(("dtype", "largest"), [(torch.float32, 89.4), (torch.float64, 710.4)])
@pytest.mark.parametrize(("name", "slope"), [("sinh", "cosh"), ("cosh", "sinh")])
def test_sinh_and_cosh_are_accurate_until_they_overflow(name: str, slope: str, dtype: Any, largest: float) -> None:
    x = torch.tensor([-largest, -3, -1e-6, 0, 1e-20, 0.5, 20, largest], dtype=dtype, requires_grad=True)
    y = compile_hop(lambda x: getattr(x, name)())(x)
    for got, formula in (y, name), (torch.autograd.grad(y, x, torch.ones_like(y))[0], slope):
        want = torch.tensor([getattr(math, formula)(value) for value in x.tolist()], dtype=dtype)
        torch.testing.assert_close(got, want, rtol=8 * torch.finfo(dtype).eps, atol=0)


def test_losses() -> None:
    def table(x: Tensor, p: Tensor, classes: Tensor) -> dict[str, Any]:
        soft = x.detach().softmax(1)
        return {
            "distances": (F.mse_loss(x, p), F.l1_loss(x, p), F.smooth_l1_loss(x, p), F.huber_loss(x, p)),
            "classes": (F.cross_entropy(x, classes, label_smoothing=0.1), F.nll_loss(x, classes, soft[0])),
            "soft classes": (F.cross_entropy(x, soft), F.kl_div(x, soft, reduction="batchmean")),
            "binary": (F.binary_cross_entropy(p, soft), F.binary_cross_entropy(p, soft, soft, reduction="none")),
            "logits": F.binary_cross_entropy_with_logits(x * p, soft, pos_weight=soft[0]),
            "cosine": F.cosine_similarity(x, p),
        }

    p = torch.tensor([[0.0, 0.3], [1, 0.6], [0.5, 0.9]], requires_grad=True)
    check_table(table, leaf(3, 2), p, torch.tensor([1, -100, 0]), tolerance=1e-7)


def test_a_class_out_of_range_raises() -> None:
    compiled = compile_hop(lambda x, classes: F.cross_entropy(x, classes), options={"target": "interp"})
    with pytest.raises(IndexError, match="a target is out of range"):
        compiled(torch.ones(2, 3), torch.tensor([0, 3]))


@pytest.mark.parametrize(("centre", "scale"), [(0, 1e-30), (0, 1e30), (1e4, 1e-3)])
def test_spreads_and_norms_of_float32_are_accurate_at_any_scale(centre: float, scale: float) -> None:
    def f(x: torch.Tensor) -> Any:
        return x.std(1), *torch.std_mean(x, 1, correction=0), x.norm(dim=1), x.norm(3, 1), x.norm(20, 1)

    x = (centre + scale * torch.randn(2, 37)).float().requires_grad_()
    rescaled = (x.detach().double() / scale).requires_grad_()
    got, want = torch.stack(compile_hop(f)(x)), torch.stack(f(rescaled))
    torch.testing.assert_close(got.double() / scale, want, rtol=3e-7, atol=0)
    slopes = torch.autograd.grad(got.sum(), x)[0].double(), torch.autograd.grad(want.sum(), rescaled)[0]
    torch.testing.assert_close(*slopes, rtol=1e-5, atol=1e-6)


def test_numbers_that_are_known_only_at_run_time() -> None:
    def table(x: Tensor, number: Tensor, count: Tensor) -> dict[str, Any]:
        s, n = number.item(), count.item()
        return {
            "scales": (torch.add(x, x, alpha=s), torch.addcmul(x, x, x, value=n), torch.lerp(x, x.T, s)),
            "products": torch.baddbmm(x, x[None], x[None], alpha=s),
            "fills": (x.masked_fill(x > 0, s), torch.full((3,), n) * x, torch.where(x > s, x, n)),
            "powers": (x.abs() ** s, x**n, s**x, torch.arange(-2, 3) ** n),
            "bounds": (x.clamp(-s, s), x.clamp_min(n), F.leaky_relu(x, s)),
        }

    check_table(table, leaf(3, 3), torch.tensor(0.75), torch.tensor(3))


def test_a_tensor_made_of_a_loops_counter() -> None:
    def f(h: Tensor) -> Tensor:
        for t in range(12):
            h = h.sin() * torch.tensor([t] * 2) + torch.as_tensor([[t, 0.5], [1, t + 1]]) + h.new_tensor(t)
        return h

    h = leaf(2, 2)
    with compiled_programs() as programs:
        assert_same(compile_hop(f, options={"target": "interp"})(h), f(h), h, tolerance=1e-6)
    assert programs[0].count("math.sin") == 1


def test_a_stand_in_keeps_the_strides_and_the_aliases_of_its_op() -> None:
    def step(x: Tensor) -> Any:
        heads = x.transpose(1, 2)
        attended = F.scaled_dot_product_attention(heads, heads, heads).transpose(1, 2).view(2, 3, 8)
        torch.as_tensor(attended.mT).mul_(2)
        return attended

    with torch.no_grad():
        check(lambda flow, xs: flow.map(step, xs), torch.randn(2, 2, 3, 2, 4), options={"target": "interp"})


def test_a_product_whose_strides_are_products_of_sizes() -> None:
    def f(flow: Any, image: Tensor, xs: Tensor) -> Any:
        pixels = image.flatten(2)
        return flow.map(lambda x: (x[:, None] @ pixels).sum(-1), xs)

    image = leaf(2, 4, 3, 5)
    torch._dynamo.mark_dynamic(image, [2, 3])
    check(f, image, leaf(3, 2, 4), options={"target": "interp"})


def test_a_write_to_fixed_rows_leaves_the_batch_open() -> None:
    def f(flow: Any, rows: Tensor, xs: Tensor) -> Any:
        def step(x: Tensor) -> Tensor:
            x = x.sin()
            x[:2], x[-2:] = rows, rows * 2
            return x

        return flow.map(step, xs)

    rows, xs = leaf(2, 4), leaf(3, 5, 4)
    torch._dynamo.mark_dynamic(xs, 1)
    check_again = check(f, rows, xs, options={"target": "interp"})
    with compiled_programs() as programs:
        check_again(rows, leaf(3, 7, 4))
    assert not programs


def test_a_draw_that_nothing_reads_advances_the_generator() -> None:
    def f(x: Tensor) -> Any:
        torch.empty(20).normal_()
        return x * 2, torch.rand(2)

    x = torch.ones(2)
    with torch.random.fork_rng():
        got = compile_hop(f, options={"target": "interp"})(x)
    assert_same(got, f(x), ())


def test_a_choice_among_a_varying_number_of_classes() -> None:
    xs = torch.eye(5)[torch.tensor([[4, 0], [1, 3], [2, 2]])]
    torch._dynamo.mark_dynamic(xs, 2)
    check(lambda flow, xs: flow.map(lambda x: torch.multinomial(x, 1), xs), xs, options={"target": "interp"})


def test_a_position_that_is_known_to_fit_is_not_checked() -> None:
    """Dynamo guards the range of an integer argument, so the program need not."""

    def f(x: Tensor, t: int) -> Any:
        row, window = x[t] * 2, x.narrow(0, t, 2) * 2
        return x.select_scatter(row, 0, t), x.slice_scatter(window, 0, t, t + 2)

    x = leaf(5, 3)
    torch._dynamo.mark_static(x)
    compiled = compile_hop(f, dynamic=True, options={"target": "interp"})
    with mock.patch.object(Op, "check") as check_at_run_time, compiled_programs() as programs:
        for t in (2, 3):
            assert_same(compiled(x, t), f(x, t), x)
    assert "tensor<i64>" in programs[0] and not check_at_run_time.called


@pytest.mark.parametrize(
    "op",
    [
        lambda x, t: x[t] * 2,
        lambda x, t: x.select_scatter(x[0], 0, t),
        lambda x, t: x.slice_scatter(x[:2], 0, t, t + 2),
    ],
)
def test_any_other_position_is_checked(op: Any) -> None:
    compiled = compile_hop(lambda x, ts: TORCH.map(lambda t: op(x, t.item()), ts), options={"target": "interp"})
    with pytest.raises(IndexError, match="out of range"):
        compiled(torch.ones(4, 3), torch.tensor([0, 4]))


@pytest.mark.parametrize(
    ("op", "shape", "reason"),
    [
        (lambda x: torch.fft.rfft(x).abs(), (300, 256), "transforms up to 65536 elements"),
        (lambda x: x.topk(17).values, (30, 2560), "picks up to 16"),
        (lambda x: F.interpolate(x, scale_factor=1.5), (3, 100, 256), "resamples up to"),
        (torch.linalg.svdvals, (2, 2), "to LAPACK"),
    ],
)
def test_pytorch_takes_what_it_does_faster_but_only_outside_a_loop(op: Any, shape: Any, reason: str) -> None:
    xs = torch.randn(1, *shape)
    with pytest.warns(hop.torch.FallbackWarning, match=reason):
        assert_same(compile_hop(lambda x: op(x))(xs[0]), op(xs[0]), ())
    check(lambda flow, xs: flow.map(lambda x: op(x), xs), xs)


def test_a_node_without_a_line_takes_a_neighbours() -> None:
    graph = fx.Graph()
    x = graph.placeholder("x")
    added = graph.call_function(torch.neg, (x,))
    written = graph.call_function(torch.exp, (added,))
    written.stack_trace = f'File "model.py", line 7, in forward\n  File "{torch.nn.__file__}", line 9, in f'
    assert str(line_of(added)) == str(line_of(x)) == "model.py:7"


def test_a_stock_module_is_blamed_on_the_line_that_calls_it() -> None:
    compiled = compile_hop(torch.nn.Conv3d(1, 1, 1))
    with pytest.warns(hop.torch.FallbackWarning, match="one or two dimensions") as caught:
        compiled(torch.ones(1, 1, 1, 1, 1))
    assert linecache.getline(caught[0].filename, caught[0].lineno).strip().startswith("compiled(")
