"""Random numbers in loops and branches. They are Hop's own, so they are compared with PyTorch's by distribution."""

from typing import Any

import pytest
import torch
import torch.distributions as D
import torch.nn.functional as F
from torch import Tensor
from torch.utils.checkpoint import checkpoint
from torch_checks import PLAIN, TORCH, assert_same, compile_hop, leaf

INTERP: dict[str, Any] = {"options": {"target": "interp"}}


def assert_same_distribution(got: Tensor, want: Tensor, name: str) -> None:
    """The Kolmogorov-Smirnov test, at a level of about one in a million."""
    assert (got.shape, got.dtype) == (want.shape, want.dtype), name
    got, want = (x.detach().flatten().double().round(decimals=9).sort().values for x in (got, want))
    points = torch.cat([got, want])
    gap = (torch.searchsorted(got, points, right=True) - torch.searchsorted(want, points, right=True)).abs().max()
    assert gap / len(got) < 2.7 * (2 / len(got)) ** 0.5, name


def floats(x: Tensor) -> dict[str, Tensor]:
    square = x.view(1, 1, -1, 2)
    return {
        "dropout": F.dropout(x, 0.3),
        "dropout of all": F.dropout(x, 1.0),
        "dropout in place": F.dropout(x * 2, 0.8, inplace=True),
        "dropout1d": F.dropout1d(x[:, None], 0.3),
        "alpha_dropout": F.alpha_dropout(x, 0.3, training=True),
        "attention": F.scaled_dot_product_attention(square, square, square, dropout_p=0.4)[..., 0],
        "rrelu": F.rrelu(x - 0.5, training=True),
        "rand": torch.rand(len(x), dtype=torch.bfloat16),
        "rand_like": torch.rand_like(x),
        "randn": torch.randn(x.shape, dtype=torch.complex64).imag,
        "randn_like": torch.randn_like(x, dtype=torch.float16),
        "normal": torch.normal(x, 3 * x),
        "normal of numbers": torch.normal(1.0, 2.0, x.shape),
        "normal_": x.clone().normal_(-1, 0.5),
        "uniform_": x.clone().uniform_(-2, 5),
        "exponential_": x.clone().exponential_(3),
        "log_normal_": x.clone().log_normal_(0.5, 1.5),
        "cauchy_": x.clone().cauchy_(1, 2),
        "gumbel_softmax": F.gumbel_softmax(torch.stack([x, -x], 1), tau=0.5)[:, 0],
    }


def counts(x: Tensor) -> dict[str, Tensor]:
    weights = torch.stack([x, 0 * x, x * x, 1 - x], 1)
    return {
        "randint": torch.randint(-3, 4, x.shape),
        "randint_like": torch.randint_like(x, 5),
        "bernoulli": torch.bernoulli(x * x),
        "bernoulli_": x.clone().bernoulli_(0.2),
        "geometric_": x.clone().geometric_(0.3),
        "poisson": torch.poisson(20 * x),
        "randperm": torch.randperm(len(x))[: len(x) // 2],
        "multinomial": torch.multinomial(weights, 1),
        "multinomial without replacement": torch.multinomial(weights, 2)[:, 1],
        "multinomial with replacement": torch.multinomial(weights[:2], len(x), replacement=True),
    }


def distributions(x: Tensor) -> dict[str, Tensor]:
    pairs = torch.stack([x, 1 - x], 1)
    return {
        "Normal": D.Normal(x, x).rsample(),
        "Uniform": D.Uniform(-x, 2).rsample(),
        "Laplace": D.Laplace(x, 1).rsample(),
        "Gamma": D.Gamma(1 + 3 * x, 2).rsample(),
        "Beta": D.Beta(1 + x, 3).rsample(),
        "MultivariateNormal": D.MultivariateNormal(pairs, scale_tril=torch.ones(2, 2).tril()).rsample()[:, 1],
        "Categorical": D.Categorical(logits=3 * pairs).sample(),
        "Binomial": D.Binomial(9, x).sample(),
    }


@pytest.mark.parametrize("draw", [floats, counts, distributions])
def test_samplers_have_pytorchs_distributions_and_gradients(draw: Any) -> None:
    def f(flow: Any, xs: Tensor) -> Any:
        return flow.map(draw, xs)

    xs = torch.linspace(0.1, 0.9, 20).repeat(100, 1).requires_grad_()
    got, want = compile_hop(f, **INTERP)(TORCH, xs), f(PLAIN, xs)
    for name in want:
        assert_same_distribution(got[name], want[name], name)
    for name in {"dropout", "rrelu", "normal", "Gamma", "Beta"} & want.keys():
        slopes = [torch.autograd.grad(ys[name].sum(), xs, retain_graph=True)[0] for ys in (got, want)]
        assert_same_distribution(*slopes, f"the gradient of {name}")


def test_draws_follow_the_seed_and_differ_in_each_step_op_and_call() -> None:
    def draw() -> Tensor:
        return torch.rand(2)

    def f(xs: Tensor) -> Tensor:
        def trip(i: Tensor, rows: Tensor) -> Any:
            return i + 1, torch.cat([rows[1:], torch.cond(i > 0, draw, draw, ())[None]])

        def step(h: Tensor, x: Tensor) -> Any:
            _, rows = TORCH.while_loop(lambda i, _: i < 3, trip, (torch.tensor(0), torch.zeros(3, 2)))
            return h + x, torch.cat([rows, TORCH.map(lambda _: draw(), x), torch.stack([draw(), draw()])])

        return torch.stack([TORCH.scan(step, xs[0], xs, reverse=reverse)[1] for reverse in (False, True)])

    compiled, xs = compile_hop(f, **INTERP), torch.zeros(3, 2)
    compiled(xs)
    torch.manual_seed(1)
    both = torch.stack([compiled(xs), compiled(xs)])
    assert len(both.unique()) == both.numel()
    torch.manual_seed(1)
    assert torch.equal(compiled(xs), both[0])


def test_a_random_condition_is_drawn_again_at_each_trip() -> None:
    def trips(start: Tensor) -> Tensor:
        return TORCH.while_loop(lambda n: torch.rand(()) < 0.7, lambda n: (n + 1,), (start,))[0]

    got = compile_hop(TORCH.map, **INTERP)(trips, torch.ones(1000))
    assert_same_distribution(got, torch.ones(1000).geometric_(0.3), "trips")


def test_only_a_loop_that_draws_moves_the_generator() -> None:
    def f(flow: Any, xs: Tensor) -> Any:
        ys = flow.map(lambda x: F.dropout(x, 0.5, training=False) + F.dropout(x, 0.0) + F.rrelu(x), xs + torch.rand(2))
        return F.dropout(ys, 0.5), torch.vmap(torch.randn_like, randomness="different")(ys)

    compiled, xs = compile_hop(f, **INTERP), leaf(3, 2)
    with torch.random.fork_rng():
        got = compiled(TORCH, xs)
    assert_same(got, f(PLAIN, xs), xs)


@pytest.mark.parametrize("checkpointed", ["nothing", "step", "loop"])
def test_every_derivative_sees_the_masks_of_the_forward_pass(checkpointed: str) -> None:
    def call(part: str, function: Any, *args: Tensor) -> Any:
        return checkpoint(function, *args, use_reentrant=False) if part == checkpointed else function(*args)

    def f(flow: Any, w: Tensor, xs: Tensor, masks: Tensor | None) -> Any:
        def cell(h: Tensor, x: Tensor, mask: Tensor) -> Any:
            y = torch.tanh(h @ w + x)
            y = F.dropout(y, 0.5) if masks is None else 2 * y * mask
            return y, y != 0

        def loop(xs: Tensor) -> Any:
            return flow.scan(
                lambda h, x: call("step", cell, h, *x), xs[0] * 2, (xs, xs > 0 if masks is None else masks)
            )

        return call("loop", loop, xs)

    w, xs = leaf(4, 4), leaf(3, 5, 4)
    got, masks = compile_hop(f, **({} if checkpointed == "nothing" else INTERP))(TORCH, w, xs, None)
    want, _ = f(PLAIN, w, xs, masks)
    assert 0 < masks.sum() < masks.numel()
    assert_same(*(torch.autograd.grad(y.sum(), (w, xs), create_graph=True) for y in (got, want)), (w, xs))


def test_vmap_shares_its_draws_or_not_and_grad_sees_those_of_its_value() -> None:
    def noisy(x: Tensor) -> Tensor:
        return (x * TORCH.map(lambda _: torch.rand(()), x)).sum()

    def step(xs: Tensor) -> Any:
        slopes = torch.func.grad_and_value(noisy)
        return [torch.vmap(slopes, randomness=mode)(xs) for mode in ("same", "different")]

    (same, _), (different, total) = compile_hop(TORCH.map, **INTERP)(step, torch.ones(2, 3, 4))
    assert len(same.unique()) == 2 * 4 and (same == same[:, :1]).all()
    assert len(different.unique()) == different.numel()
    torch.testing.assert_close(different.sum(-1), total)


def test_a_bad_parameter_raises() -> None:
    def draw(p: Tensor) -> Any:
        return torch.bernoulli(p[0]), torch.multinomial(p[1], 1)

    compiled = compile_hop(TORCH.map, **INTERP)
    with pytest.raises(RuntimeError, match=r"test_torch_random.py:\d+: bernoulli: a probability is outside"):
        compiled(draw, torch.tensor([[[0.5, 1.5], [1.0, 1.0]]]))
    with pytest.raises(RuntimeError, match=r"multinomial: the probabilities .* are all 0"):
        compiled(draw, torch.tensor([[[0.5, 0.5], [0.0, 0.0]]]))
