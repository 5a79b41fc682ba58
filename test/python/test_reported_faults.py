"""Faults that other compilers had in scan, cond and while_loop, as programs Hop must get right.

Each case names its rule and a public report. The programs are our own small versions of the fault,
not the reporters' code, and the right answer is what a plain loop over immutable values gives.
Inputs arrive at run time, so constant folding cannot solve a case.
"""

import functools
from typing import Any

import numpy as np

import hop


def f64(value: Any) -> Any:
    return np.array(value, np.float64)


def i64(value: Any) -> Any:
    return np.array(value, np.int64)


def run(program: Any, *args: Any) -> Any:
    """Compiles and calls `program`. No call may change its inputs."""
    before = [arg.copy() for arg in args]
    result = hop.jit(program)(*args)
    for arg, old in zip(args, before, strict=True):
        np.testing.assert_array_equal(arg, old, "the call changed an input")
    return result


def run_grad(loss: Any, *args: Any, wrt: Any = 0) -> Any:
    """Returns (value, gradient), or (value, gradients) when `wrt` is a tuple."""
    return run(hop.value_and_grad(loss, argnums=wrt), *args)


def expect(got: Any, want: Any) -> None:
    """A tuple is several results, anything else one tensor. Shape and dtype must match too."""
    if isinstance(want, tuple):
        for one, wanted in zip(got, want, strict=True):
            expect(one, wanted)
        return
    got, want = np.asarray(got), np.asarray(want)
    same_type = (got.dtype, got.shape) == (want.dtype, want.shape)
    if not (same_type and np.allclose(got, want, rtol=1e-11, atol=1e-12)):
        raise AssertionError(f"got {got.dtype} {got.tolist()}, want {want.dtype} {want.tolist()}")


def repeat_scan(trips: Any, body: Any, init: Any) -> Any:
    """Applies `body` a fixed number of times, as a scan."""
    return hop.scan(lambda carry, _: (body(carry), None), init, None, length=trips)[0]


def repeat_while(trips: Any, body: Any, init: Any) -> Any:
    """Applies `body` a run-time number of times, as a while loop."""
    return hop.while_loop(lambda s: s[0] > 0, lambda s: (s[0] - 1, body(s[1])), (trips, init))[1]


# Aliasing


def test_saved_value_is_also_the_carry() -> None:
    """Backward may save a value that is the carry too. https://github.com/pytorch/pytorch/issues/195977"""

    def check(activation: Any, want_ys: Any, want_dw: Any) -> None:
        def rnn(w: Any, h0: Any, xs: Any) -> Any:
            def step(h: Any, x: Any) -> Any:
                new = activation(w * h + x)
                return new, new

            return hop.scan(step, h0, xs)[1]

        args = f64(0.5), f64(0), f64([1, 1])
        expect(run(rnn, *args), want_ys)
        expect(run_grad(lambda *a: rnn(*a).sum(), *args), (sum(want_ys), want_dw))

    check(hop.tanh, [0.76159415595576, 0.88112962834423], 0.17030050945579)
    check(hop.sigmoid, [0.73105857863, 0.79665688261465], 0.11842761073931)
    check(hop.exp, [2.718281828459, 10.581856823838], 28.764469115593)


def test_branch_returns_its_operand() -> None:
    """A branch may return its operand as it is. https://github.com/pytorch/pytorch/issues/153832"""

    def program(x: Any, p: Any) -> Any:
        return hop.cond(p, lambda v: v, lambda v: 3 * v, x) + x

    for p, z, total, dx in [(True, [2.0, 4.0], 6.0, [2.0, 2.0]), (False, [4.0, 8.0], 12.0, [4.0, 4.0])]:
        args = f64([1, 2]), np.array(p)
        expect(run(program, *args), z)
        expect(run_grad(lambda *a: program(*a).sum(), *args), (total, dx))


def test_one_value_is_carry_and_output() -> None:
    """A step may yield one value as carry and as output. https://github.com/pytorch/pytorch/issues/153437"""

    def program(init: Any, xs: Any) -> Any:
        def step(c: Any, x: Any) -> Any:
            total = c + x
            return total, total

        return hop.scan(step, init, xs)

    args = f64(0), f64([2, 3, 4])
    expect(run(program, *args), (9.0, [2.0, 5.0, 9.0]))
    expect(run_grad(lambda *a: program(*a)[1].sum(), *args, wrt=1), (16.0, [3.0, 2.0, 1.0]))


def test_equal_zero_gradients_share_a_buffer() -> None:
    """Accumulators that all start at zero stay apart. https://github.com/pytorch/pytorch/issues/153679"""

    def two_layers(times: Any) -> Any:
        def loss(u: Any, v: Any, zero: Any, xs: Any) -> Any:
            def step(carry: Any, x: Any) -> Any:
                a = times(u, carry[0]) + x
                return (a, times(v, carry[1]) + a), None

            (_, b), _ = hop.scan(step, (zero, zero), xs)
            return b.sum()

        return loss

    scalars = f64(2), f64(3), f64(0), f64([1, 1, 1])
    expect(run_grad(two_layers(lambda w, h: w * h), *scalars, wrt=(0, 1)), (25.0, (8.0, 9.0)))

    matrices = f64([[2, 1], [0, 1]]), f64([[3, 0], [2, 1]]), f64([0, 0]), f64([[1, 2], [1, 0], [0, 1]])
    du, dv = [[12.0, 16.0], [8.0, 8.0]], [[13.0, 16.0], [9.0, 8.0]]
    expect(run_grad(two_layers(lambda w, h: w @ h), *matrices, wrt=(0, 1)), (61.0, (du, dv)))


def test_zero_trip_result_aliases_init() -> None:
    """Init and result stay two values after zero trips. https://github.com/pytorch/pytorch/issues/146213"""

    def program(x: Any, trips: Any) -> Any:
        t = x + 1
        r = repeat_while(trips, lambda v: v + 1, t)
        return r * 2, t * 3

    expect(run(program, f64([1, 2]), i64(0)), ([4.0, 6.0], [6.0, 9.0]))
    expect(run(program, f64([1, 2]), i64(1)), ([6.0, 8.0], [6.0, 9.0]))


def test_loop_overwrites_its_init() -> None:
    """An argument used as init keeps its value. https://github.com/EnzymeAD/Reactant.jl/issues/3070"""

    def program(x: Any, trips: Any) -> Any:
        return repeat_while(trips, lambda y: y + 2, x) - x

    expect(run(program, f64([5, 6]), i64(4)), [8.0, 8.0])


# Order of updates


def test_swapped_carries_lose_a_value() -> None:
    """All carries are replaced at once. https://github.com/hw-native-sys/pypto/pull/2494"""

    def check(body: Any, init: Any, trips: Any, want: Any) -> None:
        init = tuple(f64(v) for v in init)
        expect(run(lambda *carry: repeat_scan(trips, lambda c: body(*c), carry), *init), want)
        expect(run(lambda n, *carry: repeat_while(n, lambda c: body(*c), carry), i64(trips), *init), want)

    a, b, c, zero = [1.0, 10.0], [2.0, 20.0], [3.0, 30.0], [0.0, 0.0]
    check(lambda a, b: (b, a), (a, b), 3, (b, a))
    check(lambda a, b: (b, a), (a, b), 4, (a, b))
    check(lambda a, b, c: (b, c, a), (a, b, c), 4, (b, c, a))
    check(lambda a, b, c: (b, c, a), (a, b, c), 5, (c, a, b))
    check(lambda a, b: (a + b, a), (a, zero), 5, ([8.0, 80.0], [5.0, 50.0]))
    check(lambda a, b: (a + b, a), (a, zero), 6, ([13.0, 130.0], [8.0, 80.0]))


def test_yielded_counter_keeps_changing() -> None:
    """A yielded counter keeps the value of its step. https://github.com/microsoft/onnxruntime/pull/4210"""

    def emit(start: Any) -> Any:
        return hop.scan(lambda c, _: ((c[0] + 1, c[0]), c[0]), (start, start), None, length=4)

    def last(start: Any, stop: Any) -> Any:
        return hop.fori_loop(start, stop, lambda i, _: i, start)

    expect(run(emit, i64(0)), ((4, 3), [0, 1, 2, 3]))
    expect(run(last, i64(0), i64(4)), 3)


def test_old_carry_is_read_after_the_new_exists() -> None:
    """A body may read a carry after making the next. https://github.com/iree-org/iree/issues/16956"""

    def program(m: Any, v: Any, s: Any) -> Any:
        def body(carry: Any) -> Any:
            old, s = carry
            new = m @ old
            return new, s + (new - old).sum()

        return repeat_scan(2, body, (v, s))

    args = f64([[1, 1], [0, 1]]), f64([1, 1]), f64(0)
    expect(run(program, *args), ([3.0, 1.0], 2.0))
    dm, dv = [[3.0, 2.0], [4.0, 3.0]], [0.0, 2.0]
    expect(run_grad(lambda *a: program(*a)[1], *args, wrt=(0, 1)), (2.0, (dm, dv)))


# Strides and layout


def test_backward_loop_starts_from_a_broadcast() -> None:
    """A sum's stride-0 gradient can start a backward loop. https://github.com/pytorch/pytorch/issues/182381"""

    def body(v: Any) -> Any:
        return 0.5 * v + 1

    x = f64([[0, 1, 2], [3, 4, 5]])
    for trips, total, slope in [(3, 12.375, 0.125), (1, 13.5, 0.5)]:
        want = total, np.full((2, 3), slope)
        expect(run_grad(lambda x, n=trips: repeat_scan(n, body, x).sum(), x), want)
        expect(run_grad(lambda x, n: repeat_while(n, body, x).sum(), x, i64(trips)), want)


def test_strided_view_as_init() -> None:
    """An init may be a view with any strides. https://github.com/pytorch/pytorch/issues/145451"""

    def check(view: Any, base: Any, want: Any) -> None:
        def loop(v: Any, trips: Any) -> Any:
            return repeat_while(trips, lambda v: v + 10, v)

        expect(run(loop, view(base), i64(2)), want)  # the caller makes the view
        expect(run(lambda b, n: (loop(view(b), n), b), base, i64(2)), (want, base))  # the program does

    check(lambda b: b[::2], f64([0, 1, 2, 3, 4, 5]), [20.0, 22.0, 24.0])
    check(lambda b: b.T, f64([[0, 1, 2], [3, 4, 5]]), [[20.0, 23.0], [21.0, 24.0], [22.0, 25.0]])


def test_branches_yield_strided_views() -> None:
    """A branch may update or return a stepped slice. https://github.com/pytorch/pytorch/issues/185482"""

    def program(t: Any, p: Any) -> Any:
        return hop.cond(p, lambda t: t[::2].at[0].add(5.0), lambda t: t[1::2], t), t

    t = [0.0, 1.0, 2.0, 3.0]
    for p, y, total, dt in [
        (True, [5.0, 2.0], 7.0, [1.0, 0.0, 1.0, 0.0]),
        (False, [1.0, 3.0], 4.0, [0.0, 1.0, 0.0, 1.0]),
    ]:
        expect(run(program, f64(t), np.array(p)), (y, t))
        expect(run_grad(lambda *a: program(*a)[0].sum(), f64(t), np.array(p)), (total, dt))


def test_reversed_associative_scan_on_an_inner_axis() -> None:
    """Reverse works for every axis and length. https://github.com/pytorch/pytorch/issues/137943"""

    def suffix_sums(x: Any) -> Any:
        return hop.associative_scan(lambda a, b: a + b, x, reverse=True, axis=1)

    want = [[15.0, 14.0, 12.0, 9.0, 5.0], [5.0, 4.0, 3.0, 2.0, 1.0]]
    expect(run(suffix_sums, f64([[1, 2, 3, 4, 5], [1, 1, 1, 1, 1]])), want)
    for length in range(18):
        x = np.arange(1.0, 2 * length + 1).reshape(2, length)
        expect(run(suffix_sums, x), x[:, ::-1].cumsum(1)[:, ::-1])

    def recurrence(a: Any, b: Any) -> Any:  # y[t] = a[t] * y[t + 1] + b[t], whose combiner does not commute
        return hop.associative_scan(compose_affine, (a, b), reverse=True, axis=1)[1]

    expect(run(recurrence, f64([[2, 3, 4, 5, 6]]), f64([[1, 2, 3, 4, 5]])), [[719.0, 359.0, 119.0, 29.0, 5.0]])


def compose_affine(first: Any, then: Any) -> Any:
    """Composes two maps y -> a * y + b, each given as (a, b)."""
    return then[0] * first[0], then[0] * first[1] + then[1]


# Zero lengths and trip counts


def test_scan_over_an_empty_sequence() -> None:
    """An empty scan returns its init and empty outputs. https://github.com/jax-ml/jax/issues/994"""

    def program(w: Any, init: Any, xs: Any) -> Any:
        return hop.scan(lambda c, x: (w * c + x, c), init, xs)

    empty = np.zeros((0, 2))
    args = f64(3), f64([1, 2]), empty
    expect(run(program, *args), ([1.0, 2.0], empty))
    expect(run_grad(lambda *a: program(*a)[0].sum(), *args, wrt=(0, 1, 2)), (3.0, (0.0, [1.0, 1.0], empty)))


def test_trip_count_is_rounded_down() -> None:
    """A step need not divide the range. https://github.com/tensorflow/tensorflow/issues/123067"""

    def below(start: Any, stop: Any, step: Any) -> Any:
        return hop.while_loop(lambda i: i < stop, lambda i: i + step, start)

    def up_to(start: Any, stop: Any, step: Any) -> Any:
        return hop.while_loop(lambda i: i <= stop, lambda i: i + step, start)

    for loop, start, stop, step, want in [(below, 0, 2, 5, 5), (below, 0, 7, 3, 9), (up_to, 4, 3, 2, 4)]:
        expect(run(loop, i64(start), i64(stop), i64(step)), want)
        expect(run(functools.partial(loop, stop=stop, step=step), i64(start)), want)  # constants invite a closed form


def test_zero_sized_carry_hangs() -> None:
    """A carry may have no elements. https://github.com/iree-org/iree/issues/20166"""
    empty = np.zeros((0, 3))
    expect(run(lambda v: repeat_scan(5, lambda v: v + 1, v), empty), empty)
    expect(run(lambda v, n: repeat_while(n, lambda v: v + 1, v), empty, i64(5)), empty)


def test_sequence_length_is_frozen() -> None:
    """One jitted function serves every length. https://github.com/pytorch/pytorch/issues/115092"""
    count = hop.jit(lambda init, xs: hop.scan(lambda c, x: (c + x, c + x), init, xs))
    for length in [2, 0, 1, 1000, 2]:
        expect(count(f64(0), np.ones(length)), (float(length), np.arange(1.0, length + 1)))


# Integer carries


def test_python_int_as_carry() -> None:
    """A plain integer may start a carry. https://github.com/pytorch/pytorch/issues/166525"""

    def program(v: Any, d: Any, n: Any) -> Any:
        return hop.while_loop(lambda s: s[0] < n, lambda s: (s[0] + 1, s[1] + d), (0, v))

    k, v = run(program, f64([0, 0]), f64([1, 2]), i64(4))
    expect((np.asarray(k).astype(np.int64, casting="safe"), v), (4, [4.0, 8.0]))  # k is i32 or i64


def test_integer_carry_under_autodiff() -> None:
    """An integer carry takes no gradient and blocks none. https://github.com/jax-ml/jax/issues/22045"""

    def loss(v: Any, k: Any) -> Any:
        def step(carry: Any, _: Any) -> Any:
            k, v = carry
            return (k + 1, v), k * v

        return hop.scan(step, (k, v), None, length=3)[1].sum()

    expect(run_grad(loss, f64(2), i64(1)), (12.0, 6.0))


def test_floor_division_truncates_in_a_loop() -> None:
    """Integer `//` rounds down, in a loop too. https://github.com/jax-ml/jax/issues/9604"""

    def program(xs: Any) -> Any:
        return hop.scan(lambda c, x: (c // x, c // x), xs[0], xs[1:])

    expect(run(program, i64([9, 4, -5])), (-1, [2, -1]))


# Gradients


def test_gradient_misses_the_path_through_the_carry() -> None:
    """A carry with a constant init can become active. https://github.com/pytorch/pytorch/issues/184528"""

    def loss(w: Any, xs: Any) -> Any:
        return hop.scan(lambda c, x: (w * c + x, None), hop.zeros((), np.float64), xs)[0]

    expect(run_grad(loss, f64(2), f64([1, 1, 1])), (7.0, 5.0))


def test_associative_scan_with_an_unused_result() -> None:
    """An input whose own result is dropped still counts. https://github.com/pytorch/pytorch/issues/172568"""

    def recurrence(a: Any, b: Any) -> Any:  # y[t] = a[t] * y[t - 1] + b[t]
        return hop.associative_scan(compose_affine, (a, b))[1]

    args = f64([2, 3, 4]), f64([1, 1, 1])
    expect(run(recurrence, *args), [1.0, 4.0, 17.0])
    da, db = [0.0, 5.0, 4.0], [16.0, 5.0, 1.0]
    expect(run_grad(lambda *a: recurrence(*a).sum(), *args, wrt=(0, 1)), (22.0, (da, db)))


def test_checkpoint_replays_the_wrong_index() -> None:
    """Recomputed steps see their own index and carry. https://github.com/EnzymeAD/Reactant.jl/issues/3119"""

    def polynomial(every: Any) -> Any:
        def loss(w: Any, d: Any, *init: Any) -> Any:
            def step(carry: Any, _: Any) -> Any:
                t, power, total = carry
                return (t + 1, power * w, total + d[t] * power * w), None

            return hop.scan(step, init, None, length=5, checkpoint=every)[0][2]

        return loss

    rest = f64([1, 2, 3, 4, 5]), i64(0), f64(1), f64(0)
    for every in [1, 2, 3, 5]:
        expect(run_grad(polynomial(every), f64(1), *rest), (15.0, 55.0))
        expect(run_grad(polynomial(every), f64(2), *rest), (258.0, 573.0))  # here every power differs


def test_operand_used_by_one_branch_only() -> None:
    """What the taken branch ignores has gradient zero. https://github.com/pytorch/pytorch/issues/141301"""

    def pick(x: Any, a: Any, b: Any, p: Any) -> Any:
        return hop.cond(p, lambda x, a, b: a * x, lambda x, a, b: b * x, x, a, b)

    def relu(x: Any) -> Any:
        return hop.cond(x > 0, lambda x: x, lambda x: hop.zeros((), np.float64), x)

    args = f64(2), f64(3), f64(5)
    expect(run_grad(pick, *args, np.array(True), wrt=(0, 1, 2)), (6.0, (3.0, 2.0, 0.0)))
    expect(run_grad(pick, *args, np.array(False), wrt=(0, 1, 2)), (10.0, (5.0, 0.0, 2.0)))
    expect(run_grad(relu, f64(2)), (2.0, 1.0))
    expect(run_grad(relu, f64(-2)), (0.0, 0.0))


def test_nan_leaks_from_the_branch_not_taken() -> None:
    """A branch not taken adds nothing, not 0 * NaN. https://github.com/tensorflow/tensorflow/issues/6209"""

    def loss(w: Any, init: Any, xs: Any, valid: Any) -> Any:
        def step(s: Any, item: Any) -> Any:
            x, counts = item
            return hop.cond(counts, lambda s: s + w * x, lambda s: s, s), None

        return hop.scan(step, init, (xs, valid))[0]

    args = f64(3), f64(0), f64([2, np.nan, np.nan]), np.array([True, False, False])
    expect(run_grad(loss, *args, wrt=(0, 2)), (6.0, (2.0, [3.0, 0.0, 0.0])))


def test_reverse_mode_through_while_loop() -> None:
    """A while loop has a gradient, with no bound on trips. https://github.com/jax-ml/jax/issues/2469"""

    def power(x: Any, start: Any) -> Any:
        return hop.while_loop(lambda v: v < 20, lambda v: v * x, start)

    expect(run_grad(power, f64(3), f64(1), wrt=(0, 1)), (27.0, (27.0, 27.0)))  # 3 trips
    expect(run_grad(power, f64(2), f64(1), wrt=(0, 1)), (32.0, (80.0, 32.0)))  # 5 trips
    expect(run_grad(power, f64(2), f64(21), wrt=(0, 1)), (21.0, (0.0, 1.0)))  # none


def test_row_update_of_a_large_carry() -> None:
    """A step may read one row of a carry and write another. https://github.com/jax-ml/jax/issues/10197"""

    def fill(x: Any, steps: Any) -> Any:
        def step(rows: Any, t: Any) -> Any:
            return rows.at[t].set(rows[t - 1] + x), None

        return hop.scan(step, hop.zeros((1000,), np.float64).at[0].set(x), steps)[0]

    args = f64(0.5), np.arange(1, 1000)
    expect(run(fill, *args), 0.5 * np.arange(1, 1001))
    expect(run_grad(lambda *a: fill(*a)[999], *args), (500.0, 1000.0))
