"""Special functions, against SciPy."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pytest
from scipy import special

import hop
from checks import assert_refused, needs_cuda

RNG = np.random.default_rng(0)
WIDE = np.r_[10 ** RNG.uniform(-30, 30, 100), RNG.uniform(0, 12, 300), 1, 2, 10, 1.001, 1.999]
NEAR_ZERO = 10 ** RNG.uniform(-30, 0, 100)
EDGES = [0.0, -1.0, -2.0, 1.0, np.inf, np.nan]
SIGNED = np.r_[RNG.uniform(-12, 12, 200), 0, np.inf, -np.inf, np.nan]
PROBABILITIES = np.r_[NEAR_ZERO, 1 - NEAR_ZERO, RNG.random(200), 0, 0.5, 0.5001, 1, -1, 2, np.nan]

#: The arguments of each function, and its largest error in units of the type's epsilon.
POINTS: dict[str, tuple[list[Any], float]] = {
    "gammaln": ([np.r_[WIDE, -NEAR_ZERO, EDGES]], 8),
    "digamma": ([np.r_[WIDE, EDGES]], 8),
    "gamma": ([np.r_[SIGNED, NEAR_ZERO, -NEAR_ZERO, EDGES]], 64),
    "erfinv": ([np.r_[2 * PROBABILITIES - 1, NEAR_ZERO]], 8),
    "ndtri": ([PROBABILITIES], 8),
    # SciPy rounds x / sqrt(2), which costs it some x^2 units.
    "ndtr": ([SIGNED], 200),
    "log_ndtr": ([np.r_[SIGNED, -WIDE[WIDE < 1e15]]], 200),
    "logit": ([PROBABILITIES], 4),
    "xlogy": ([np.array([[0.0], [2.5], [-1]]), np.r_[WIDE[:9], EDGES]], 4),
    "xlog1py": ([np.array([[0.0], [2.5], [-1]]), np.r_[WIDE[:9], EDGES]], 4),
}


@pytest.mark.parametrize("target", ["cpu", "interp", pytest.param("cuda", marks=needs_cuda)])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_values_are_within_a_few_ulp(dtype: Any, target: str) -> None:
    arguments = {name: [x.astype(dtype) for x in xs] for name, (xs, _) in POINTS.items()}
    results = hop.jit(lambda all: {name: getattr(hop, name)(*xs) for name, xs in all.items()}, target=target)(arguments)
    for name, got in results.items():
        want = getattr(special, name)(*(x.astype(float) for x in arguments[name]))
        units = POINTS[name][1] if dtype is np.float64 else min(POINTS[name][1], 8)
        assert got.dtype == dtype
        # Near the roots of gammaln, SciPy's own error is absolute.
        least = 1e-15 if name == "gammaln" else np.finfo(dtype).tiny
        np.testing.assert_allclose(got, want, units * np.finfo(dtype).eps, least, err_msg=name)


def test_negative_arguments_are_reflected() -> None:
    x, n = RNG.uniform(-30, 0, 200), np.arange(5)[:, None]
    logs, slopes, higher = hop.jit(lambda x: (hop.gammaln(x), hop.digamma(x), hop.polygamma(n, x)))(x)
    np.testing.assert_allclose(logs, special.gammaln(x), 1e-14, 1e-14)
    np.testing.assert_allclose(slopes, special.digamma(x), 1e-12, 1e-13)
    np.testing.assert_allclose(higher, special.polygamma(n, x), 1e-10, 1e-12)


def test_functions_of_several_arguments() -> None:
    a, b = 10 ** RNG.uniform(-3, 4, (2, 500))
    x, p = special.gammaincinv(a, RNG.random(500)) + 1e-100, np.clip(RNG.beta(a, b), 1e-100, 1)

    def everything(a: Any, b: Any, x: Any, p: Any, m: Any = hop) -> Any:
        tails = m.gammainc(a, x), m.gammainc(a, b), m.gammaincc(a, b), m.betainc(a, b, p), m.betainc(a, b, p / 2)
        return *tails, m.betaln(a, b), m.multigammaln(a + 1, 3), m.polygamma(3, a)

    for got, want in zip(hop.jit(everything)(a, b, x, p), everything(a, b, x, p, special), strict=True):
        np.testing.assert_allclose(got, want, 2e-10, 1e-300)
    # The three terms of its definition would cancel.
    assert float(hop.betaln(2.0, 1e12)) == pytest.approx(-np.log(1e12) - np.log(1e12 + 1), 1e-14)


def test_incomplete_functions_at_the_edges() -> None:
    a, x = np.array([[-1], [0], [0.5], [3], [np.inf], [np.nan]]), np.array([-1, 0, 0.5, 1, np.inf, np.nan])
    lower, upper, beta = hop.jit(lambda a, x: (hop.gammainc(a, x), hop.gammaincc(a, x), hop.betainc(a, 2, x)))(a, x)
    np.testing.assert_allclose(lower, special.gammainc(a, x), 1e-13)
    np.testing.assert_allclose(upper, special.gammaincc(a, x), 1e-13)
    np.testing.assert_allclose(beta, special.betainc(a, 2, x), 1e-13)


def test_gammaln_has_derivatives_of_any_order() -> None:
    x = np.array([-2.3, 0.2, 1.0, 9.5, 40.0])
    orders: list[Callable[..., Any]] = [hop.gammaln]
    for differentiate in hop.grad, hop.jacfwd, hop.grad, hop.grad:
        orders.append(differentiate(orders[-1]))
    got = hop.jit(hop.vmap(lambda x: hop.stack([f(x) for f in orders[1:]])))(x)
    np.testing.assert_allclose(got, special.polygamma(np.arange(4), x[:, None]), 1e-11)


def test_derivatives_in_both_modes() -> None:
    def total(v: Any, m: Any = hop) -> Any:
        a, b, p = v[0], v[1], v[2]
        of_p = m.erfinv(p) + m.ndtri(p) + m.logit(p) + m.xlogy(a, p) + m.xlog1py(b, p) + m.ndtr(a - b)
        return of_p + m.log_ndtr(a - 3 * b) + m.gamma(p) + m.betaln(a, b) + m.gammainc(a, b) + m.betainc(a, b, p)

    points, steps = np.array([[0.3, 2.0, 0.5], [3.0, 1.0, 0.1], [12.0, 15.0, 0.45], [4.0, 0.5, 0.9]]), 1e-5 * np.eye(3)
    slopes = hop.jit(hop.vmap(lambda v: (hop.grad(total)(v), hop.jacfwd(total)(v))))(points)
    want = [[(total(v + e, special) - total(v - e, special)) / 2e-5 for e in steps] for v in points]
    np.testing.assert_allclose(slopes, [want, want], 1e-6)


def test_derivatives_where_a_formula_would_give_nan() -> None:
    def slopes(zero: Any) -> Any:
        return (
            hop.grad(lambda y: hop.xlogy(0.0, y))(zero),
            hop.grad(lambda x: hop.xlogy(x, np.e))(zero),
            hop.grad(hop.log_ndtr)(zero - 1e6),
            hop.grad(lambda x: hop.gammainc(1.0, x))(zero),
            hop.grad(lambda x: hop.betainc(1.0, 3.0, x))(zero),
            hop.grad(hop.grad(hop.grad(hop.erfinv)))(zero),
        )

    np.testing.assert_allclose(hop.jit(slopes)(0.0), [0, 1, 1e6, 1, 3, np.pi**1.5 / 4], 1e-11)


def test_types() -> None:
    assert hop.special.gamma(np.arange(1, 11)).tolist() == special.factorial(np.arange(10)).tolist()
    assert (hop.gammaln(3.0) * np.float32(1)).dtype == np.float32
    narrow = hop.special.ndtr(np.float16([1]))
    assert (narrow.dtype, narrow.tolist()) == (np.float16, [float(np.float16(special.ndtr(1)))])
    assert_refused(lambda: hop.gammaln(np.complex64(1j)), "gammaln: expected real numbers, but got .*complex")
    assert_refused(lambda: hop.polygamma(1.5, 2.0), "expected the order to be integers")


def test_logit_at_its_poles() -> None:
    got = hop.jit(hop.vmap(hop.value_and_grad(hop.special.logit)))(np.array([0.0, 1.0, 1e-200, -0.0]))
    np.testing.assert_allclose(np.asarray(got[0]), [-np.inf, np.inf, np.log(1e-200), -np.inf])
    np.testing.assert_allclose(np.asarray(got[1])[:3], [np.inf, np.inf, 1e200])
