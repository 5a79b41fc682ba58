"""Loops that are large enough for the CPU's schedules give the interpreter's answer, on any number of threads."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pytest

import hop
from checks import assert_same, needs_cuda, normal

TARGETS = [hop.Target.cpu(threads) for threads in (1, 2, 3)]


def assert_like_interpreter(program: Callable[..., Any], *arguments: Any, tolerance: float = 1e-10) -> None:
    want = hop.jit(program, "interp")(*arguments)
    for target in TARGETS:
        assert_same(hop.jit(program, target)(*arguments), want, tolerance)


def compile_for_any(program: Callable[..., Any], *shapes: tuple[int | None, ...]) -> hop.Executable:
    return hop.trace(program, *(hop.ArrayType(shape, np.float64) for shape in shapes)).compile(TARGETS[-1])


def repeat(step: Callable[..., Any], state: Any, length: int = 3) -> Any:
    return hop.scan(lambda carry, _: (step(carry), None), state, None, length=length)[0]


def five_points(u: Any, border: Any = 0) -> Any:
    p = hop.pad(u, 1, constant_values=border)
    return (p[:-2, 1:-1] + 2 * p[2:, 1:-1] + 3 * p[1:-1, :-2] + 4 * p[1:-1, 2:]) / 10


STENCILS: dict[str, Callable[[Any], Any]] = {
    "pad": five_points,
    "computed border": lambda u: five_points(u, u[3, 4]),
    "wide": lambda u: hop.pad(u, ((5, 0), (0, 9)), constant_values=2)[:-5, 9:] + u,
    "roll": lambda u: hop.roll(hop.roll(u, 1, 0), -2, 1) - hop.roll(u, 3, 1) / 2,
    "repeated edge": lambda u: hop.concatenate([u[:1], u[:-1]]) + hop.concatenate([u[:, 1:], u[:, -1:]], 1) / 2,
    "two borders": lambda u: hop.pad(hop.pad(u, ((1, 0), (0, 0))), ((0, 0), (1, 0)), constant_values=1)[:-1, :-1] * u,
    "transposed": lambda u: (hop.roll(u.T, 1, 1) + hop.roll(u.T, 1, 0) / 2).T,
    "summed along rows": lambda u: u + (hop.roll(u, 1, 0) * u + 1).sum(1, keepdims=True) / 100,
    "summed across the edge": lambda u: u + (hop.roll(u, 1, 1) * u + 1).sum(1, keepdims=True) / 100,
    "flags": lambda u: hop.where(hop.roll(u > 0, 1, 1), u, -2 * u),
    "stored": lambda u: hop.pad(u[1:-1, 2:] * 2, ((1, 1), (0, 2)), constant_values=3),
    "window": lambda u: u.at[1:-1, 1:-1].add(u[1:-1, 1:-1] / 2),
    "window and its neighbour": lambda u: u.at[1:, 1:].add(u[:-1, :-1]),
    "transposed window": lambda u: u.at[:20, :20].set(u[:20, :20].T * 2),
}


@pytest.mark.parametrize("shape", [(30, 64), (157, 203)])
@pytest.mark.parametrize("name", STENCILS)
def test_stencil(name: str, shape: tuple[int, int]) -> None:
    assert_like_interpreter(partial(repeat, STENCILS[name]), normal(*shape))


@pytest.mark.parametrize("name", STENCILS)
def test_gradient_of_stencil(name: str) -> None:
    assert_like_interpreter(hop.grad(lambda u: (repeat(STENCILS[name], u) ** 2).sum()), normal(31, 70))


def test_stencil_in_three_dimensions() -> None:
    def step(u: Any) -> Any:
        return sum(hop.roll(u, 1, axis) * (axis + 1) for axis in range(3)) - hop.pad(u, 1)[2:, 2:, 2:]

    assert_like_interpreter(partial(repeat, step), normal(20, 21, 99, dtype=np.float32), tolerance=1e-3)


def test_stencil_in_a_batch_of_any_size() -> None:
    def program(u: Any) -> Any:
        return repeat(lambda u: hop.roll(u, 1, 1) - hop.pad(u, ((0, 0), (0, 2)))[:, 2:] / 2, u)

    compiled = compile_for_any(program, (None, 90))
    for rows in 0, 1, 700:
        assert_same(compiled(normal(rows, 90))[0], hop.jit(program, "interp")(normal(rows, 90)))


def test_stencil_needs_only_its_two_states() -> None:
    def wave(u: Any) -> Any:
        return repeat(lambda pair: (pair[1], five_points(pair[1]) - pair[0]), (u, u), 100)[1]

    assert compile_for_any(wave, (256, 256)).workspace_bytes() < 2.1 * 256 * 256 * 8


ROTATIONS: dict[str, Callable[..., Any]] = {
    "swap": lambda a, b, c: (b, a, c),
    "cycle": lambda a, b, c: (b, c, a),
    "delay line": lambda a, b, c: (b, c, a / 2 + c),
    "one heir too many": lambda a, b, c: (c, c, a - b),
    "oldest is shifted": lambda a, b, c: (b, c, a[::-1] + b),
    "swap and write": lambda a, b, c: (b, a.at[2].set(b[1] + c[0]), c),
    "write and keep": lambda a, b, c: (a.at[2].add(1), a, b),
    "views": lambda a, b, c: (a.T, b[::-1], a),
    "products": lambda a, b, c: (a @ b / 4, c, b @ a / 4),
    "branch": lambda a, b, c: (b, hop.cond(a[0, 0] > 0, lambda: a + c, lambda: c), a),
    "inner loop": lambda a, b, c: (*repeat(lambda pair: (pair[1], pair[0] + a), (b, c)), a / 2),
}


@pytest.mark.parametrize("name", ROTATIONS)
def test_carries_that_change_places(name: str) -> None:
    def program(trips: Any, *state: Any) -> Any:
        stacked = hop.scan(lambda state, _: (ROTATIONS[name](*state), state[0]), state, None, length=5)
        return stacked, hop.while_loop(
            lambda s: (s[0] < trips) & (s[1][1][0, 0] < 1e9), lambda s: (s[0] + 1, ROTATIONS[name](*s[1])), (0, state)
        )

    for trips in 0, 1, 4:
        assert_like_interpreter(program, np.array(trips), *normal(3, 12, 12))


def test_carries_of_any_size_change_places() -> None:
    def program(a: Any, b: Any) -> Any:
        return repeat(lambda pair: (pair[1], pair[0] + pair[1][::-1]), (a, b))

    compiled = compile_for_any(program, (None,), (None,))
    for size in 0, 1, 100:
        assert_same(tuple(compiled(*normal(2, size))), hop.jit(program, "interp")(*normal(2, size)))


def rnn_gradient(w: Any, xs: Any) -> Any:
    def loss(w: Any, xs: Any) -> Any:
        def step(h: Any, x: Any) -> Any:
            h = hop.tanh(h @ w + x / hop.asarray(x.shape[0]))
            return h, h

        return (hop.scan(step, hop.ones_like(xs[0]), xs)[1] ** 2).sum()

    return list(hop.grad(loss, (0, 1))(w, xs))


@pytest.mark.parametrize("batch", [7, 23, 37])
def test_prime_batch(batch: int) -> None:
    assert_like_interpreter(rnn_gradient, normal(64, 64) / 8, normal(40, batch, 64))


def test_one_compilation_serves_every_batch() -> None:
    compiled = compile_for_any(rnn_gradient, (64, 64), (20, None, 64))
    for batch in 1, 2, 5, 11, 40, 67:
        arguments = normal(64, 64) / 8, normal(20, batch, 64)
        assert_same(compiled(*arguments), hop.jit(rnn_gradient, "interp")(*arguments), 1e-10)


@pytest.mark.parametrize("dtype", [np.float32, np.int64, np.bool_])
@pytest.mark.parametrize("taps", [5, 16, 29, 64])
def test_delay_line(taps: int, dtype: type) -> None:
    def program(line: Any, xs: Any) -> Any:
        return hop.scan(lambda line, x: (hop.concatenate([x[None], line[:-1]]), line[::3]), line, xs)

    assert_like_interpreter(program, normal(taps).astype(dtype), (9 * normal(80)).clip(0).astype(dtype))


@pytest.mark.parametrize("reverse", [False, True])
def test_threads_fetch_ahead_in_a_narrow_stack(reverse: bool) -> None:
    def program(xs: Any) -> Any:
        return hop.scan(lambda h, x: (hop.tanh(h + x),) * 2, xs[0], xs, reverse=reverse)[1]

    xs = normal(6000, 48)
    compiled = compile_for_any(program, xs.shape)
    assert "prefetch" in compiled.assembly() or "prfm" in compiled.assembly()
    assert_same(compiled(xs)[0], hop.jit(program, "interp")(xs), 1e-10)


def test_row_of_prime_width() -> None:
    def program(x: Any) -> Any:
        return hop.scan(lambda v, _: (hop.tanh(v + x), v), x, None, length=70)

    assert_like_interpreter(program, normal(1009))


def test_steps_without_a_carry() -> None:
    def program(xs: Any) -> Any:
        def solve(_: None, x: Any) -> Any:
            return None, hop.while_loop(lambda v: abs(v).max() > 0.1, lambda v: hop.tanh(v) * 0.6, x)

        return hop.scan(solve, None, xs, reverse=True)[1]

    assert_like_interpreter(program, normal(211, 32))
    compiled = compile_for_any(program, (None, 32))
    for rows in 0, 3, 401:
        assert_same(compiled(normal(rows, 32))[0], hop.jit(program, "interp")(normal(rows, 32)))


def test_gradient_of_steps_without_a_carry() -> None:
    def loss(w: Any, xs: Any) -> Any:
        return hop.scan(lambda _, x: (None, hop.tanh(x @ w).sum()), None, xs)[1].sum()

    assert_like_interpreter(hop.grad(loss, (0, 1)), normal(64, 64) / 8, normal(301, 64))


@pytest.mark.parametrize("length", [600, 8192, 300_001])
def test_long_cumulative_sum(length: int) -> None:
    x = np.random.default_rng(0).integers(-9, 10, length)
    for dtype in np.int64, np.float32, np.float64:
        for target in TARGETS:
            assert_same(hop.jit(hop.cumsum, target)(x.astype(dtype)), np.cumsum(x).astype(dtype), 0)
    assert_same(compile_for_any(hop.cumsum, (None,))(x.astype(float))[0], np.cumsum(x).astype(float), 0)


@pytest.mark.parametrize("reverse", [False, True])
def test_long_associative_scan(reverse: bool) -> None:
    def loss(a: Any, b: Any) -> Any:
        _, h = hop.associative_scan(lambda x, y: (x[0] * y[0], x[1] * y[0] + y[1]), (a, b), reverse=reverse)
        return (h * b).sum()

    assert_like_interpreter(hop.value_and_grad(loss, (0, 1)), np.tanh(normal(3001)), normal(3001, seed=1))


@pytest.mark.parametrize("columns", [7, 64, 200])
@pytest.mark.parametrize("rows", [5, 90])
def test_constant_weights(rows: int, columns: int) -> None:
    w = normal(rows, 2 * columns)

    def program(xs: Any) -> Any:
        halves = hop.asarray(w)[:, ::2], hop.asarray(w)[:, columns:]
        return hop.scan(lambda h, x: ((hop.tanh(h @ halves[0]) @ halves[1].T + x) / 9, h), xs[0] @ w @ w.T, xs)

    assert_like_interpreter(program, normal(2, 3, rows))


@pytest.mark.parametrize("columns", [130, 200, 256])
@pytest.mark.parametrize("rows", [1, 7, None])
def test_activation_in_the_tail_of_a_product(rows: int | None, columns: int) -> None:
    def program(w: Any, h: Any, gain: Any) -> Any:
        def step(h: Any, _: None) -> Any:
            sums = h @ w
            return hop.tanh(sums * gain + h), (sums, sums > 0)

        last, (sums, signs) = hop.scan(step, h, None, length=3)
        return last, sums, signs

    compiled = compile_for_any(program, (columns, columns), (rows, columns), (columns,))
    arguments = normal(columns, columns) / 9, normal(rows or 11, columns), normal(columns)
    assert_same(tuple(compiled(*arguments)), hop.jit(program, "interp")(*arguments), 1e-10)


def test_constant_weights_take_no_workspace() -> None:
    w = normal(128, 128)
    assert compile_for_any(lambda h: repeat(lambda h: hop.tanh(h @ w), h), (1, 128)).workspace_bytes() < w.nbytes / 8


@pytest.mark.parametrize("size", [37, 5000])
def test_matrix_times_strided_vector(size: int) -> None:
    assert_like_interpreter(lambda a, x: a @ x[:, 1], normal(40, size), normal(size, 3))


def test_all_pairs_of_points() -> None:
    def pull(x: Any) -> Any:
        gaps = x[None] - x[:, None]
        return (gaps / ((gaps * gaps).sum(-1, keepdims=True) + 1)).sum(1)

    assert_like_interpreter(pull, normal(203, 3))


def test_a_ragged_sum_is_read_before_its_memory_is_reused() -> None:
    def loss(u: Any, w: Any) -> Any:
        def widen(x: Any, before: int, after: int, border: Any) -> Any:
            return hop.pad(x, ((0, 0), (before, after)), constant_values=border)

        def step(pair: Any, _: None) -> Any:
            u, w = pair
            new = (widen(u[:, 75:], 37, 38, 2) * 2 + widen(u, 2, 2, corner)[:, 4:] * 2 + widen(w[:, 1:], 0, 1, 2)) / 4
            return (w, new), new.sum(0)

        corner = w[0, 0]
        return sum(hop.sin(leaf).sum() for leaf in hop.tree_leaves(hop.scan(step, (u + 0 * w, w), None, length=3)))

    gradient, arguments = hop.grad(loss, (0, 1)), (normal(131, 151), normal(131, 151, seed=1))
    compiled = compile_for_any(gradient, (None, 151), (None, 151))
    assert_same(tuple(compiled(*arguments)), hop.jit(gradient, "interp")(*arguments), 1e-9)


def test_product_less_its_own_maximum_is_zero_there() -> None:
    def gap(a: Any, b: Any) -> Any:
        scores = a[:, None] * b
        return (scores - scores.max(1, keepdims=True)).max(1)

    assert_same(hop.jit(gap)(normal(50) * 1e20, normal(40)), np.zeros(50), 0)


def test_recomputed_maximum_keeps_its_gradient() -> None:
    def loss(xs: Any, w: Any) -> Any:
        def step(best: Any, x: Any) -> Any:
            scaled = best[:, None] * w
            return (scaled + x).max(0), scaled.sum()

        best, sums = hop.scan(step, xs[0], xs)
        return best.sum() + sums.sum()

    assert_like_interpreter(hop.grad(loss, (0, 1)), normal(9, 24), normal(24, 24) / 4)


def test_cheap_steps_on_a_large_state_are_run_twice_and_not_saved() -> None:
    def workspace(checkpoint: int | None, activation: Callable[[Any], Any]) -> int:
        def loss(keys: Any) -> Any:
            def step(state: Any, key: Any) -> Any:
                return activation(state + key[:, None] * (key @ state)), None

            return hop.scan(step, hop.eye(64), keys, checkpoint=checkpoint)[0].sum()

        # More threads would add their partial sums.
        return hop.trace(hop.grad(loss), hop.ArrayType((4096, 64), float)).compile(TARGETS[0]).workspace_bytes()

    every_state = 4096 * 64 * 64 * 8
    assert workspace(None, lambda x: x) < every_state / 10
    assert workspace(None, hop.tanh) >= every_state
    assert workspace(1, lambda x: x) >= every_state


@pytest.mark.parametrize("target", ["cpu", pytest.param("cuda", marks=needs_cuda)])
@pytest.mark.parametrize("dims", [2, 3])
def test_no_pair_of_points_is_stored(dims: int, target: str) -> None:
    def pull(points: Any) -> Any:
        apart = points[None] - points[:, None]
        return (apart / (1 + (apart * apart).sum(-1))[..., None]).sum(1), abs(apart).max((0, 2))

    points = normal(203, dims)
    compiled = hop.trace(pull, hop.ArrayType([None, dims], float)).compile(target)
    assert_same(tuple(compiled(points)), pull(points))
    assert target == "cuda" or compiled.workspace_bytes([203]) < 203 * 203


@pytest.mark.parametrize("formula", ["k,bkn->bn", "bkn,k->bn"])
def test_a_product_with_a_vector_does_not_copy_the_other_factor(formula: str) -> None:
    factors = [normal(*({"b": 50, "k": 60, "n": 70}[axis] for axis in axes)) for axes in formula[:-4].split(",")]
    compiled = compile_for_any(partial(hop.einsum, formula), *(factor.shape for factor in factors))
    assert_same(compiled(*factors)[0], np.einsum(formula, *factors), 1e-10)
    assert compiled.workspace_bytes() < 50 * 60 * 70


def test_carries_of_one_type_but_other_extents_do_not_share_a_buffer() -> None:
    def step(carries: Any, trips: Any) -> Any:
        first, second = carries
        changed = hop.fori_loop(0, trips, lambda _, x: x / 2 + 1, second.transpose(1, 0, 2))
        return (changed.transpose(0, 2, 1), 2 * first.transpose(2, 0, 1)), None

    def program(x: Any) -> Any:
        return hop.scan(step, (x, 2 * x.transpose(2, 0, 1)), hop.arange(1, 4))[0]

    x = normal(5, 6, 70)
    assert_same(tuple(compile_for_any(program, (None, None, None))(x)), hop.jit(program, "interp")(x))
