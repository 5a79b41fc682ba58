"""Random numbers, against published vectors, JAX's streams and SciPy's distributions."""

from typing import Any

import numpy as np
import pytest
from scipy import special, stats

import hop
from checks import assert_refused, needs_cuda
from hop import random

KEY = np.uint64(7)


def test_the_public_functions_show_a_vector_of_random123() -> None:
    """Element i of a draw is the cipher of i. RandomTest.cpp has the vectors for other counters."""
    assert random.key_data(random.fold_in(random.key(0), 0)).tolist() == [0x6B200159, 0x99BA4EFE]
    assert int(random.bits(random.key(0), (), np.uint64)) == 0x6B200159_99BA4EFE
    assert int(random.bits(random.PRNGKey(0))) == 0x6B200159 ^ 0x99BA4EFE


def draw_exactly(random: Any, key: Any) -> dict[str, Any]:
    """Draws whose bits are JAX's, and the same on every target."""
    weights, table = np.array([0.1, 0, 0.6, 0.3]), np.arange(24).reshape(2, 3, 4)
    draws = {
        "split": random.key_data(random.split(key, (2, 3))),
        "fold_in": random.key_data(random.fold_in(key, 2**32 - 5)),
        "bernoulli": random.bernoulli(key, weights.astype(np.float32), (9, 4)),
        "rademacher": random.rademacher(key, (9,)),
        "categorical": random.categorical(key, np.sin(table), 1, (5, 2, 4)),
        "categorical_once": random.categorical(key, np.sin(table), shape=(3, 2, 3), replace=False),
        "choice": random.choice(key, table, (2, 5), p=weights, axis=2),
        "choice_evenly": random.choice(key, 10, (7,)),
        "choice_once": random.choice(key, 10, (2, 3), replace=False),
        "choice_once_by_weight": random.choice(key, 4, (3,), replace=False, p=weights),
        "permutation": random.permutation(key, 2000),
        "permutation_of_lines": random.permutation(key, table, 1, independent=True),
    }
    for dtype in np.uint8, np.uint16, np.uint32, np.uint64:
        draws[f"bits_{dtype.__name__}"] = random.bits(key, (3, 2, 7), dtype)
    for dtype in np.float16, np.float32, np.float64:
        draws[f"uniform_{dtype.__name__}"] = random.uniform(key, (37,), dtype)
    for dtype, low, high in (np.uint8, 0, 256), (np.int32, -5, 10**9), (np.int64, np.array([[-3], [9]]), 7):
        draws[f"randint_{dtype.__name__}"] = random.randint(key, (2, 19), low, high, dtype)
    return draws


def draw_floats(random: Any, key: Any) -> dict[str, Any]:
    """Draws that are JAX's but for rounding, and whose bits are the same on every target."""
    draws = {"complex": random.normal(key, (5,), np.complex64)}
    for dtype in np.float32, np.float64:
        draws[f"between_{dtype.__name__}"] = random.uniform(key, (9,), dtype, -0.3, 7.1)
        for name in "normal", "exponential", "gumbel", "laplace", "logistic":
            draws[f"{name}_{dtype.__name__}"] = getattr(random, name)(key, (203,), dtype)
    return draws


def test_the_streams_are_those_of_jax() -> None:
    jax = pytest.importorskip("jax")

    def draw(random: Any, seed: Any) -> Any:
        key, covariance = random.key(seed), np.array([[2, 0.5], [0.5, 1]])
        others = {
            "cauchy": random.cauchy(key, (9,)),
            "truncated": random.truncated_normal(key, np.array([-1.0, 0.5]), 2.0, (9, 2)),
            "multivariate": random.multivariate_normal(key, np.array([1.0, 2.0]), covariance, (9,)),
            "batched": random.multivariate_normal(key, np.zeros(2), np.stack([covariance, np.eye(2)])),
        }
        return draw_exactly(random, key), draw_floats(random, key) | others

    seed = np.int64(-(2**40) - 3)
    with jax.enable_x64(), jax.default_device(jax.devices("cpu")[0]):
        wanted = jax.device_get(jax.jit(lambda seed: draw(jax.random, seed))(seed))
    exact, rounded = hop.jit(lambda seed: draw(random, seed))(seed)
    for name, got in exact.items():
        np.testing.assert_array_equal(got, wanted[0][name], name)
    for name, got in rounded.items():
        tolerance = 100 * np.finfo(got.dtype).eps
        np.testing.assert_allclose(got, wanted[1][name], tolerance, tolerance, err_msg=name, strict=True)


def walk(key: Any, start: Any) -> Any:
    def step(x: Any, t: Any) -> Any:
        return x + hop.abs(random.normal(random.fold_in(key, t), x.shape, np.float32)), None

    return hop.scan(step, start, hop.arange(5))[0]


@pytest.mark.parametrize("target", ["cpu", pytest.param("cuda", marks=needs_cuda)])
def test_every_target_gives_the_same_bits(target: str) -> None:
    def draw(key: Any) -> Any:
        in_a_loop = {"walk": walk(key, hop.zeros(1500, np.float32))}
        return draw_exactly(random, key) | draw_floats(random, key) | in_a_loop

    wanted = hop.jit(draw, target="interp")(KEY)
    for name, got in hop.jit(draw, target=target)(KEY).items():
        np.testing.assert_array_equal(got, wanted[name], name, strict=True)


def test_threads_and_unknown_extents_change_nothing() -> None:
    start = np.zeros((10_007, 3), np.float32)
    wanted = hop.jit(walk, target="interp")(KEY, start)
    for shape in [10_007, 3], [None, None]:
        function = hop.trace(walk, hop.ArrayType([], np.uint64), hop.ArrayType(shape, np.float32))
        for threads in 1, 3:
            np.testing.assert_array_equal(function.compile(hop.Target.cpu(threads=threads))(KEY, start)[0], wanted)


def test_both_forms_of_key_agree() -> None:
    def draw(key: Any) -> Any:
        keys = random.split(random.fold_in(key, 3), 4)
        return (
            keys,
            hop.vmap(random.normal)(keys),
            hop.map(random.normal, keys),
            hop.vmap(random.gamma)(keys, hop.ones(4)),
        )

    new, old = hop.jit(draw)(random.key(2**63 + 1)), hop.jit(draw)(random.PRNGKey(2**63 + 1))
    assert (new[0].dtype, new[0].shape, old[0].dtype, old[0].shape) == (np.uint64, (4,), np.uint32, (4, 2))
    assert random.wrap_key_data(old[0]).tolist() == new[0].tolist()
    assert new[1].tolist() == new[2].tolist() == old[1].tolist()
    assert new[3].tolist() == old[3].tolist()


def test_floats_are_weak_unless_something_gives_them_a_type() -> None:
    def draw(key: Any, x: Any) -> Any:
        moved = hop.scan(lambda x, key: (0.5 * x + random.normal(key), None), x, random.split(key, 3))[0]
        return moved, random.uniform(key, maxval=x), random.normal(key), x * random.normal(key, (), np.float64)

    assert [x.dtype for x in hop.jit(draw)(KEY, np.float32(1))] == [np.float32, np.float32, np.float64, np.float64]


COUNT = 20_000


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_continuous_distributions(dtype: Any) -> None:
    a, low = np.array([[0.1], [0.9], [1], [4.5], [1e5]]), np.array([[-np.inf], [-1], [2], [9], [-50.05]])
    high, shape = np.array([[0], [np.inf], [2.1], [np.inf], [-50]]), (5, COUNT)

    def draw(key: Any) -> Any:
        return [
            random.gamma(key, a, shape, dtype),
            random.loggamma(key, a / 100, shape, dtype),
            random.beta(key, a, 2.5, shape, dtype),
            random.dirichlet(key, np.array([0.5, 2, 3]), (1, COUNT), dtype)[..., 1],
            random.chisquare(key, 3 * a, shape, dtype),
            random.t(key, 5 * a, shape, dtype),
            random.truncated_normal(key, low, high, shape, dtype),
        ]

    laws = [stats.gamma(a), stats.loggamma(a / 100), stats.beta(a, 2.5), stats.beta(2, 3.5), stats.chi2(3 * a)]
    for samples, law in zip(hop.jit(draw)(KEY), [*laws, stats.t(5 * a), stats.truncnorm(low, high)], strict=True):
        assert samples.dtype == dtype
        assert stats.kstest(law.cdf(np.asarray(samples, float)), "uniform", axis=1).pvalue.min() > 1e-3, law.dist.name


def test_discrete_distributions() -> None:
    rate, n = np.array([[0.01], [3], [9.99], [10], [77.7], [1e9]]), np.array([[1], [12], [30], [500], [500], [1e9]])
    p, logits = np.array([[0.3], [0.9], [0.4], [0.01], [0.7], [0.5]]), np.r_[np.sin(np.arange(40)), -np.inf]

    def draw(key: Any) -> Any:
        counts = random.poisson(key, rate, (6, COUNT)), random.binomial(key, n, p, (6, COUNT))
        return *counts, random.categorical(key, logits, shape=(1, COUNT))

    laws = stats.poisson(rate), stats.binom(n, p), stats.rv_discrete(values=(np.arange(41), special.softmax(logits)))
    for samples, law in zip(map(np.asarray, hop.jit(draw)(KEY)), laws, strict=True):
        # A point drawn evenly from each sample's step of the distribution function is uniform.
        levels = law.cdf(samples) - np.random.default_rng(0).random(samples.shape) * law.pmf(samples)
        assert stats.kstest(levels, "uniform", axis=1).pvalue.min() > 1e-3
        assert law.pmf(samples).min() > 0


@pytest.mark.parametrize("target", ["cpu", "interp", pytest.param("cuda", marks=needs_cuda)])
def test_parameters_out_of_range_end_the_rejection_loops(target: str) -> None:
    def draw(key: Any, odd: Any) -> Any:
        return random.gamma(key, odd), random.poisson(key, odd, dtype=np.int32), random.binomial(key, odd, 1.0)

    gammas, counts, successes = hop.jit(draw, target=target)(KEY, np.array([0, -1, np.nan, np.inf]))
    np.testing.assert_array_equal([gammas, successes], [[0, np.nan, np.nan, np.inf]] * 2)
    assert counts.tolist() == [0, -1, -1, 2**31 - 1]


def test_a_singular_covariance() -> None:
    x, y = np.asarray(random.multivariate_normal(KEY, np.zeros(2), np.array([[1, 2], [2, 4]]), (999,), method="eigh")).T
    np.testing.assert_allclose(y, 2 * x, atol=1e-6)
    assert x.std() == pytest.approx(1, abs=0.1)


def test_a_gamma_sample_moves_with_its_quantile() -> None:
    a = np.repeat([0.05, 0.7, 1, 6, 300], 8)

    def draw(a: Any) -> Any:
        x, tangent = hop.jvp(lambda a: random.gamma(KEY, a), (a,), (hop.ones_like(a),))
        return x, tangent, hop.grad(lambda a: random.gamma(KEY, a).sum())(a)

    x, *slopes = hop.jit(draw)(a)
    level = special.gammainc(a, x)
    wanted = (special.gammaincinv(a * (1 + 1e-6), level) - special.gammaincinv(a * (1 - 1e-6), level)) / (2e-6 * a)
    np.testing.assert_allclose(slopes, [wanted, wanted], 1e-6)


@pytest.mark.parametrize(("style", "law"), [("fold_in", "normal"), ("carried", "correlated"), ("scanned", "t")])
def test_a_gradient_draws_its_noise_again(style: str, law: str) -> None:
    paths, steps = 4096, 64

    def get_noise(key: Any) -> Any:
        if law == "correlated":
            return random.multivariate_normal(key, np.zeros(4), np.eye(4) + 1, (paths // 4,), np.float32).ravel()
        return random.t(key, 9, (paths,), np.float32) if law == "t" else random.normal(key, (paths,), np.float32)

    def price(sigma: Any, key: Any) -> Any:
        def step(state: Any, given: Any) -> Any:
            carried, own = random.split(state[0])
            noise = get_noise({"fold_in": random.fold_in(key, given[0]), "carried": own, "scanned": given[1]}[style])
            return (carried, state[1] + sigma * hop.sin(state[1]) * noise), None

        start = key, hop.ones(paths, np.float32)
        return hop.scan(step, start, (hop.arange(steps), random.split(key, steps)))[0][1].var()

    types = hop.ArrayType([], np.float32), hop.ArrayType([], np.uint64)
    one_thread = hop.Target.cpu(threads=1)
    if law == "normal":
        assert hop.trace(price, *types).compile(one_thread).workspace_bytes() < 1.1 * 4 * paths
    both = hop.trace(lambda *given: (hop.grad(price)(*given), hop.jacfwd(price)(*given)), *types).compile(one_thread)
    assert both.workspace_bytes() < 1.4 * 4 * paths * steps
    backward, forward = both(np.float32(0.1), KEY)
    assert float(backward) == pytest.approx(float(forward), 1e-4)


def test_mistakes_are_named() -> None:
    keys = random.split(KEY, 3)
    assert_refused(lambda: random.normal(0), "expected a key, but got tensor<i64>")
    assert_refused(lambda: random.normal(keys), "expected one key, but got the keys tensor<3xui64>; .* vmap")
    assert_refused(lambda: random.key(1.5), "the seed to be an integer")
    assert_refused(lambda: random.uniform(KEY, (2,), np.int32), "real floats, but got i32")
    assert_refused(lambda: random.bits(KEY, (2,), np.int32), "unsigned dtype")
    assert_refused(lambda: random.normal(KEY, (-1,)), "negative extent")
    assert_refused(lambda: random.bernoulli(KEY, np.ones(3), (2,)), r"parameter of shape \[3\] to the shape \[2\]")
    assert_refused(lambda: random.choice(KEY, 3, (4,), replace=False), "cannot draw 4 of 3")
    assert_refused(lambda: random.choice(KEY, 3, p=np.ones(4)), r"probabilities of shape \[3\]")
    assert_refused(lambda: random.multivariate_normal(KEY, np.ones(2), np.eye(3)), "expected a mean")
