"""jvp, jacfwd, hessian, linearize, custom_jvp and checkpoint."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
import pytest

import hop
from checks import assert_refused, assert_same, needs_cuda, normal

TARGETS = ["interp", "cpu", pytest.param("cuda", marks=needs_cuda)]


def differences(f: Callable[[Any], Any], x: Any, step: float = 1e-6) -> Any:
    units = step * np.eye(x.size).reshape(x.size, *x.shape)
    columns = np.stack([(np.asarray(f(x + u)) - np.asarray(f(x - u))) / (2 * step) for u in units], -1)
    return columns.reshape(columns.shape[:-1] + x.shape)


def nested(p: Any, checkpoint: Any = None) -> Any:
    """A branch and a while loop in a scan that fills a buffer."""

    def step(state: Any, t: Any) -> Any:
        h, buffer = state
        h = hop.cond(t % 2 == 0, lambda: h * p[0] + 1, lambda: h * h / (1 + p[1] * p[1]))
        h = hop.while_loop(lambda v: v.sum() > 2, lambda v: v * p[2], h)
        return (h, buffer.at[t].set(h.max())), h.prod()

    (h, buffer), ys = hop.scan(step, (p[:2], hop.zeros(5)), hop.arange(5), checkpoint=checkpoint)
    return (buffer * ys).sum() + h[0]


POINT = np.array([1.3, 0.4, 0.7])


@pytest.mark.parametrize("target", TARGETS)
def test_first_and_second_derivatives_through_control_flow(target: str) -> None:
    slope, curvature = hop.jit(lambda p: (hop.jacfwd(nested)(p), hop.hessian(nested)(p)), target)(POINT)
    assert_same(slope, differences(hop.jit(nested, "interp"), POINT), 1e-7)
    assert_same(curvature, differences(hop.jit(hop.grad(nested), "interp"), POINT), 1e-6)


def test_the_modes_and_vmap_compose_in_any_order() -> None:
    rows = np.stack([POINT, POINT * 1.1])
    want = hop.jit(hop.vmap(hop.jacrev(hop.grad(nested))), "interp")(rows)
    in_segments = functools.partial(nested, checkpoint=2)
    for f in (
        hop.vmap(hop.jacfwd(hop.jacfwd(nested))),
        hop.vmap(hop.jacrev(hop.jacfwd(in_segments))),
        hop.vmap(hop.hessian(in_segments)),
        lambda rows: hop.jacfwd(hop.vmap(hop.grad(nested)))(rows).sum(2),
    ):
        assert_same(hop.jit(f, "interp")(rows), want, 1e-9)


def test_the_rules_of_compound_ops() -> None:
    def f(a: Any) -> Any:
        positive = a @ a.T + hop.eye(len(a))
        return hop.concatenate(
            [
                hop.cholesky(positive).ravel(),
                hop.solve(a, a[0] ** 2),
                hop.solve_triangular(a, a[1], lower=True),
                hop.slogdet(a)[1][None],
                hop.logsumexp(a, axis=0),
                hop.conv1d(a[None], a[None, :, :2]).ravel(),
            ]
        )

    for a in (normal(3, 3), normal(6, 6)):
        forward, reverse = hop.jit(lambda a: (hop.jacfwd(f)(a), hop.jacrev(f)(a)), "interp")(a)
        assert_same(forward, reverse, 1e-8)


def test_a_long_associative_scan() -> None:
    a, b = np.full(5000, 0.9), normal(5000)

    def last(scale: Any) -> Any:
        return hop.associative_scan(lambda x, y: (x[0] * y[0], x[1] * y[0] + y[1]), (scale * a, b))[1][-1]

    def plain(scale: Any) -> Any:
        return functools.reduce(lambda h, x: 0.9 * scale * h + x, b)

    assert_same(hop.jvp(last, (1.0,), (1.0,))[1], differences(plain, np.float64(1)), 1e-6)


def test_trees_aux_and_integers() -> None:
    def f(p: Any, n: Any) -> Any:
        return {"y": p["a"] * p["b"] * n, "n": n + 1}, p["a"]

    p, dp = {"a": np.float32(2), "b": np.float32([3, 4])}, {"a": 1.0, "b": np.float32([0, 1])}
    value, tangent, aux = hop.jvp(f, (p, np.int32(2)), (dp, 0), has_aux=True)
    assert_same(value, {"y": np.float32([12, 16]), "n": np.int32(3)})
    assert_same((tangent, aux), ({"y": np.float32([6, 12]), "n": np.int32(0)}, np.float32(2)))

    jacobian, aux = hop.jacfwd(lambda a, b: ([a * b], 7 * a), (0, 1), has_aux=True)(p["a"], p["b"])
    assert_same((jacobian, aux), ([(p["b"], 2 * np.eye(2, dtype=np.float32))], np.float32(14)))
    assert_same(hop.grad(lambda q: q[0] * q[1], allow_int=True)((2.0, np.int32(3))), (np.float64(3), np.int32(0)))


def test_linearize() -> None:
    value, push = hop.linearize(lambda x, y: x * hop.sin(y), 2.0, 1.0)
    assert_same((value, push(1.0, 0.0), push(0.0, 1.0)), (2 * np.sin(1), np.sin(1), 2 * np.cos(1)))


def test_vmap_leaves_a_shared_result_alone() -> None:
    f = hop.vmap(lambda x, w: (x * w, w + 1), (0, None), (0, None))
    assert_same(f(np.ones(2), np.float64(3)), (np.full(2, 3.0), np.float64(4)))
    assert_refused(lambda: hop.vmap(hop.sin, out_axes=None)(np.ones(2)), "depends on a mapped argument")


def test_rules_that_call_each_other_serve_every_order() -> None:
    sin, cos = (hop.custom_jvp(lambda x, f=f: f(hop.stop_gradient(x)), [1]) for f in (hop.sin, hop.cos))
    sin.defjvp(lambda _, x, dx: (sin(*x), cos(*x) * dx[0]))
    cos.defjvp(lambda _, x, dx: (cos(*x), -sin(*x) * dx[0]))
    f: Any = sin
    for mode in (hop.grad, hop.jacfwd) * 3:
        f = mode(f)
    assert_same(hop.jit(hop.vmap(f), "interp")(POINT), -np.sin(POINT))


def test_a_rule_that_applies_its_function_to_tangents() -> None:
    @hop.custom_jvp
    def solve(a: Any, b: Any) -> Any:
        return hop.solve(a, b)

    @solve.defjvp
    def _(primals: Any, tangents: Any) -> Any:
        x = solve(*primals)
        return x, solve(primals[0], tangents[1] - tangents[0] @ x)

    def curvature(solve: Any) -> Any:
        return hop.jit(hop.hessian(lambda a: (solve(a, POINT) ** 2).sum()), "interp")(normal(3, 3))

    assert_same(curvature(solve), curvature(hop.solve), 1e-9)


def test_defjvps_in_a_loop() -> None:
    rounded = hop.custom_jvp(lambda x, unit: unit * hop.round(x / unit))
    rounded.defjvps(lambda dx, value, x, unit: dx, None)

    def f(w: Any) -> Any:
        return hop.fori_loop(0, 2, lambda _, h: rounded(h * w, 0.5 * w), 1.0)

    assert_same(hop.jit(lambda w: (hop.grad(f)(w), hop.jacfwd(f)(w)))(2.0), (np.float64(4), np.float64(4)))


def test_a_rule_that_iterates_on_its_tangents_cannot_be_transposed() -> None:
    half = hop.custom_jvp(lambda x: 2 * x)
    half.defjvps(lambda dx, *_: hop.while_loop(lambda u: abs(dx - u / 2) > 1e-13, lambda u: dx + u / 2, 0 * dx))
    assert_same(hop.jacfwd(half)(1.0), np.float64(2))
    with pytest.raises(hop.Error, match="not linear in its tangents"):
        hop.grad(half)(1.0)


def test_a_rule_that_compares_its_tangents_cannot_be_transposed() -> None:
    same = hop.custom_jvp(lambda x: x)
    same.defjvps(lambda dx, *_: hop.where(dx == 0, 0, dx))
    assert_same(hop.jacfwd(same)(3.0), np.float64(1))
    with pytest.raises(hop.Error, match="not linear in its tangents"):
        hop.grad(same)(3.0)


def test_a_rule_may_hold_the_gradient_of_a_loop() -> None:
    def states(x: Any) -> Any:
        return hop.scan(lambda h, _: (hop.sqrt(h * h @ (x * x[:, None])), h), x, None, length=3)[1].sum(0)

    f = hop.custom_jvp(lambda x: x)
    f.defjvps(lambda dx, _, x: hop.vjp(states, x)[1](dx)[0])
    got = hop.jit(lambda x: (hop.jacrev(f)(x), hop.jacrev(lambda x: hop.vmap(f)(x[None])[0])(x)), "interp")(POINT)
    assert_same(got, (hop.jacfwd(states)(POINT).T,) * 2)


def test_a_custom_vjp_has_a_hessian_but_no_jvp() -> None:
    cube = hop.custom_vjp(lambda x: x**3)
    cube.defvjp(lambda x: (cube(x), x), lambda x, dy: (3 * x**2 * dy,))
    assert_same(hop.hessian(lambda x: cube(x) ** 2)(2.0), np.float64(480))
    assert_refused(lambda: hop.jvp(cube, (1.0,), (1.0,)), "forward mode")


def test_mistakes() -> None:
    assert_refused(lambda: hop.jvp(hop.sin, 1.0, 1.0), "tuples or lists")  # type: ignore[arg-type]
    assert_refused(lambda: hop.jvp(hop.sin, (np.ones(2),), (np.ones(3),)), r"tangents\[0\] is tensor<3xf64>")
    assert_refused(lambda: hop.jacfwd(lambda x: x > 0)(1.0), "expected floats")
    assert_refused(lambda: hop.custom_jvp(lambda x: x)(1.0), "call defjvp")


def test_a_tangent_has_the_extents_of_its_primal() -> None:
    rows = hop.ArrayType([2, None], np.float64)
    total = hop.trace(lambda x, v: hop.jvp(hop.sum, (x,), (v,)), rows, rows).compile()
    assert_same(total(np.ones((2, 3)), np.full((2, 3), 2.0)), [np.float64(6), np.float64(12)])
    with pytest.raises(hop.Error, match="dimension 1 of argument 1"):
        total(np.ones((2, 3)), np.ones((2, 5)))


def test_a_checkpointed_step_saves_only_its_carry() -> None:
    def step(w: Any, h: Any, _: Any) -> Any:
        return hop.tanh(hop.tanh(h @ w) @ w.T), None

    def gradient(wrap: Any) -> Any:
        return hop.grad(lambda w: hop.scan(wrap(functools.partial(step, w)), hop.ones(2), None, 50)[0].sum())

    w = normal(2, 8)
    assert "checkpoint(1)" in str(hop.trace(gradient(hop.checkpoint), hop.ArrayType(w.shape, w.dtype)))
    assert_same(gradient(hop.remat)(w), gradient(lambda f: f)(w))


def test_complex_numbers() -> None:
    z, dz = np.complex128(0.5 + 2j), np.complex128(1 - 1j)

    def cube(z: Any) -> Any:
        return hop.fori_loop(0, 2, lambda _, h: h * z, z)

    def derivatives(z: Any) -> Any:
        modes = [mode(cube, holomorphic=True)(z) for mode in (hop.grad, hop.jacrev, hop.jacfwd)]
        return modes, hop.jvp(cube, (z,), (dz,))[1], hop.grad(lambda z: abs(z) ** 2)(z)

    assert_same(hop.jit(derivatives)(z), ([3 * z**2] * 3, 3 * z**2 * dz, 2 * np.conj(z)))
    assert_same(hop.jacfwd(lambda x: hop.exp(x * np.complex128(1j)))(2.0), 1j * np.exp(2j))
    assert_refused(lambda: hop.grad(cube)(z), "real")
    assert_refused(lambda: hop.jacfwd(cube)(z), "holomorphic")


def test_a_rule_that_goes_on_without_end_gives_nan_beyond_its_depth() -> None:
    sine = hop.custom_jvp(lambda x: hop.stop_gradient(hop.sin(x)))
    sine.defjvp(lambda xs, ts: (sine(xs[0]), sine(xs[0] + np.pi / 2) * ts[0]))
    orders = [sine]
    for differentiate in (hop.grad, hop.jacfwd, hop.grad, hop.jacfwd, hop.grad):
        orders.append(differentiate(orders[-1]))
    fourth, fifth = hop.jit(lambda x: (orders[4](x), orders[5](x)), "interp")(0.3)
    assert_same(fourth, np.sin(0.3))
    assert np.isnan(float(fifth))
