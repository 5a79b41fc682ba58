"""Narrow floats, small and unsigned integers, and complex numbers, against NumPy and JAX."""

import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from ml_dtypes import bfloat16

import hop
from checks import assert_refused, assert_same, import_torch, needs_cuda, normal

INTEGERS = [np.int8, np.int16, np.uint8, np.uint16, np.uint32, np.uint64]
NARROW = [np.float16, bfloat16]
COMPLEX = [np.complex64, np.complex128]
ALL = [np.bool_, np.int32, np.int64, np.float32, np.float64, *INTEGERS, *NARROW, *COMPLEX]
on_every_target = pytest.mark.parametrize("target", ["interp", "cpu", pytest.param("cuda", marks=needs_cuda)])


def complex_normal(*shape, dtype=np.complex128, seed=0):
    return (normal(*shape, seed=seed) + 1j * normal(*shape, seed=seed + 100)).astype(dtype)


def assert_equal(got, want):
    """The same dtypes and values. NaN equals NaN."""

    def compare(one, wanted):
        one, wanted = np.asarray(one), np.asarray(wanted)
        assert one.dtype == wanted.dtype
        wide = np.float64 if one.dtype == bfloat16 else one.dtype
        np.testing.assert_array_equal(one.astype(wide), wanted.astype(wide), strict=True)

    hop.tree_map(compare, got, want)


def test_promotion_is_that_of_jax():
    with jax.enable_x64():
        for a, b in itertools.product([*ALL, 1, 1.0, 1j], repeat=2):
            assert hop.result_type(a, b) == jnp.result_type(a, b), (a, b)


@pytest.mark.parametrize("dtype", ALL)
def test_data_passes_through(dtype):
    x = np.arange(24).reshape(2, 3, 4).astype(dtype)
    assert_equal(hop.asarray(x[:, ::2, ::-1]), x[:, ::2, ::-1])
    assert_equal(hop.asarray(x.real.astype(np.int64), dtype), x)
    large = np.arange(5000).astype(dtype)
    assert_equal(hop.jit(lambda x: (x.T, hop.asarray(large)[::-1], hop.asarray(large)))(x), (x.T, large[::-1], large))


def test_dlpack_carries_the_new_types():
    torch = import_torch()
    for dtype in (torch.bfloat16, torch.float16, torch.uint8, torch.int16, torch.complex64):
        x = torch.arange(6).to(dtype)
        assert torch.equal(torch.from_dlpack(hop.jit(lambda x: x + x)(x)), x + x)


@on_every_target
@pytest.mark.parametrize("dtype", INTEGERS)
def test_integers(dtype, target):
    limits, rng = np.iinfo(dtype), np.random.default_rng(0)
    x, y = rng.integers(limits.min, limits.max, (2, 5, 19), dtype, endpoint=True)
    y[y == 0] = 1

    def work(xp, x, y):
        return [
            *(x + y, x - y, x * y, x // y, x % y, -x, ~x, x ^ y, abs(x), xp.sign(x), x**2, x >> 3, x << (y & 7)),
            *(x < y, x >= y, xp.maximum(x, y), xp.where(x > 9, x, 9), x.max(0), x.min(), x.argmax(1), x @ y.T),
            *(x.astype(np.float64), x.astype(np.int8), x.astype(np.uint64), x[y[0] % 5], xp.flip(x)),
            xp.einsum("ij,ij->i", x, y),
        ]

    assert_equal(hop.jit(lambda x, y: work(hop, x, y), target)(x, y), work(np, x, y))


def test_small_integers_are_totalled_in_64_bits():
    x = np.full(300, 200, np.uint8)
    assert_equal(hop.cumulative_sum(x, dtype=np.uint8), x.cumsum(dtype=np.uint8))
    assert_equal((hop.sum(x), hop.cumsum(x), hop.sum(x.view(np.int8))), (x.sum(), x.cumsum(), x.view(np.int8).sum()))


@on_every_target
def test_a_float_saturates_as_any_integer(target):
    x = np.array([-1e30, -3.7, 3.7, 300, 1e30, np.nan])
    got = hop.jit(lambda x: (x.astype(np.uint8), x.astype(np.int8), x.astype(np.uint64)), target)(x)
    want = np.uint8([0, 0, 3, 255, 255, 0]), np.int8([-128, -3, 3, 127, 127, 0])
    assert_equal(got, (*want, np.array([0, 0, 3, 300, 2**64 - 1, 0], np.uint64)))


@on_every_target
def test_an_unsigned_carry(target):
    def checksum(data):
        return hop.scan(lambda h, byte: ((h ^ byte) * 16777619, h > 2**31), np.uint32(2166136261), data)[0]

    # FNV-1a of "foobar", from the test vectors of its authors.
    assert_equal(hop.jit(checksum, target)(np.frombuffer(b"foobar", np.uint8)), np.uint32(0xBF9CF968))


@on_every_target
@pytest.mark.parametrize("dtype", NARROW)
def test_every_narrow_float_converts_exactly(dtype, target):
    every = np.arange(0, 2**16, 1 if target == "cpu" else 13, np.uint16).view(dtype)
    with np.errstate(invalid="ignore", over="ignore"):
        exact = every.astype(np.float32)
        assert_equal(hop.jit(lambda x: x.astype(np.float32), target)(every), exact)
        assert_equal(hop.asarray(every, np.float32), exact)
        # The ties, and their neighbours.
        half = 1 << (12 if dtype == np.float16 else 15)
        near = (exact.view(np.uint32)[:, None] + np.uint32([0, half - 1, half, half + 1])).view(np.float32)
        assert_equal(hop.jit(lambda x: x.astype(dtype), target)(near), near.astype(dtype))
        assert_equal(hop.asarray(near, dtype), near.astype(dtype))


@on_every_target
def test_an_f64_is_rounded_once(target):
    x = np.array([1 + 2**-11 + 2**-40, 1 + 3 * 2**-11 - 2**-40, 1e300, 2**-25 + 2**-60, np.nan])
    want = np.float16([1 + 2**-10, 1 + 2**-10, np.inf, 2**-24, np.nan])
    assert_equal(hop.jit(lambda x: x.astype(np.float16), target)(x), want)


@on_every_target
@pytest.mark.parametrize("dtype", NARROW)
def test_narrow_floats_round_each_op_and_sum_in_f32(dtype, target):
    x, y = normal(7, 37).astype(dtype), normal(7, 37, seed=1).astype(dtype)
    ones = np.ones(5000, dtype)

    def work(x, y, ones):
        table = hop.zeros(2, dtype).at[hop.zeros(5000, np.int32)].add(ones)
        return (x * y + x, x / y, x.max(1), hop.where(x < y, x, 2)), (ones.sum(), ones @ ones, table[0], ones.mean())

    got = hop.jit(work, target)(x, y, ones)
    assert_equal(got[0], (x * y + x, x / y, x.max(1), np.where(x < y, x, dtype(2))))
    assert_equal(got[1], (dtype(5000), dtype(5000), dtype(5000), dtype(1)))


@on_every_target
@pytest.mark.parametrize("state", [np.float32, bfloat16])
def test_a_recurrence_with_narrow_weights(state, target):
    w, xs = (normal(40, 40) / 8).astype(bfloat16), normal(600, 3, 40).astype(state)

    def loss(w, xs):
        last = hop.scan(lambda h, x: (hop.tanh(h @ w.T + x), h), xs[0], xs)[1]
        return last.astype(np.float32).sum()

    value, slope = hop.jit(hop.value_and_grad(loss), target)(w, xs)
    want = hop.jit(hop.value_and_grad(loss))(w.astype(np.float64), xs.astype(np.float64))
    assert slope.dtype == bfloat16
    np.testing.assert_allclose(value, want[0], 1e-4 if state == np.float32 else 2e-2)
    # A sum of 600 steps in bf16 would be off by far more than its last rounding.
    assert np.abs(np.asarray(slope, np.float64) - want[1]).max() < 2**-7 * np.abs(want[1]).max()


def test_narrow_weights_are_never_stored_wide():
    def run(w, xs):
        return hop.scan(lambda h, x: (hop.tanh(h @ w + x), None), xs[0], xs)[0]

    traced = hop.trace(run, hop.ArrayType((512, 512), bfloat16), hop.ArrayType((9, 1, 512), np.float32))
    assert traced.compile().workspace_bytes() < 1.1 * 2 * 512 * 512


FUNCTIONS = "exp exp2 expm1 log log2 log10 log1p sqrt sin cos tan sinh cosh tanh asin acos atan asinh acosh atanh"


@on_every_target
@pytest.mark.parametrize("dtype", COMPLEX)
def test_complex_arithmetic(dtype, target):
    x, y = complex_normal(3, 5, dtype=dtype), complex_normal(3, 5, dtype=dtype, seed=1)

    def work(xp, x, y):
        return [
            *(x + y, x - 2j, x * y, x / y, 2 / x, x / y.real, x * y.imag, -x, x**3, x**y, x == y, x != x[0]),
            *(abs(x), xp.angle(x), x.conj(), xp.sign(x), x.sum(0), x.prod(1), x.mean(), x.var(), x.cumsum(1)),
            *(x @ y.T, x.real @ y.T, xp.einsum("ij,ij->i", x, y), xp.where(x.real > 0, x, 1), xp.isfinite(x)),
            *(xp.concatenate([x, y.real]), xp.pad(x, 1), x[np.array([2, 0])], x.astype(np.complex128).imag),
        ]

    got = hop.jit(lambda x, y: work(hop, x, y), target)(x, y)
    assert_same(got, work(np, x, y), 1e-5 if dtype == np.complex64 else 1e-13)


def test_complex_functions_and_their_branch_cuts():
    parts = [-3, -0.5, -1e-9, -0.0, 0.0, 0.7, 2]
    z = np.array([complex(x, y) for x in parts for y in parts if x or y])
    got = hop.jit(lambda z: {name: getattr(hop, name)(z) for name in FUNCTIONS.split()})(z)
    for name, values in got.items():
        np.testing.assert_allclose(values, getattr(np, name)(z), 1e-13, 1e-15, err_msg=name)


def test_complex_derivatives_on_the_lines_where_a_formula_changes():
    z = np.array([2j, -0.5j, 1 + 2j, -1 - 0.5j, 2 + 1j, -0.5 - 1j])
    slopes = {
        hop.sqrt: 0.5 / np.sqrt(z),
        hop.arcsin: 1 / np.sqrt(1 - z * z),
        hop.arccos: -1 / np.sqrt(1 - z * z),
        hop.arccosh: 1 / (np.sqrt(z - 1) * np.sqrt(z + 1)),
    }
    got = hop.jit(lambda z: [hop.jvp(f, (z,), (hop.ones_like(z),))[1] for f in slopes])(z)
    assert_same(got, list(slopes.values()))
    assert_same(hop.jvp(lambda z: z ** np.arange(1.0, 4), (0j,), (1j,))[1], np.array([1j, 0, 0]))


def test_complex_numbers_of_any_size():
    z = np.array([3e200 + 4e200j, 3e-200 + 4e-200j])
    assert_same(hop.jit(lambda z: (abs(z) / z.real, z / z.conj()))(z), (np.full(2, 5 / 3), z / z.conj()))


def recurrence(xp, scan, pole, us):
    def step(state, u):
        state = xp.tanh(pole * state) + u
        return state, xp.sqrt(state)

    return scan(step, xp.zeros_like(pole), us)


@on_every_target
def test_complex_derivatives_follow_the_convention_of_jax(target):
    pole, us = complex_normal(3) / 2, complex_normal(4, 3, seed=1) / 2

    def derivatives(lib, xp, scan, pole, us):
        def run(pole):
            return recurrence(xp, scan, pole, us)[1]

        return (
            lib.grad(lambda pole: (abs(run(pole)) ** 2).sum())(pole),
            lib.grad(lambda scale: run(scale * pole).imag.sum())(0.5),
            lib.vjp(run, pole)[1](us),
            lib.jvp(run, (pole,), (us[0],)),
            lib.vmap(run)(us),
        )

    with jax.enable_x64():
        want = hop.tree_map(
            np.asarray, jax.jit(lambda pole, us: derivatives(jax, jnp, jax.lax.scan, pole, us))(pole, us)
        )
    assert_same(hop.jit(lambda pole, us: derivatives(hop, hop, hop.scan, pole, us), target)(pole, us), want)


def test_a_custom_rule_gets_complex_cotangents():
    square = hop.custom_vjp(lambda z: z * z)
    square.defvjp(lambda z: (z * z, z), lambda z, g: (2 * z * g,))
    z = complex_normal(3)
    assert_same(hop.grad(lambda z: (square(z) * 1j).real.sum())(z), 2j * z)


def test_a_long_complex_associative_scan():
    a, b = np.exp(1j * normal(5000, 2) - 0.01), complex_normal(5000, 2)
    got = hop.associative_scan(lambda x, y: (x[0] * y[0], y[0] * x[1] + y[1]), (a, b))[1]
    assert_same(
        got, np.array(list(itertools.accumulate(zip(a, b, strict=True), lambda h, x: x[0] * h + x[1], initial=0))[1:])
    )


def test_real_functions():
    x, y = np.array([-2.5, -0.0, 0.0, 0.3, 1e300, np.inf]), np.array([1.0, -1.0, 2.0, -4.0, 1e300, np.nan])

    def work(xp, x, y):
        return [f(x, y) for f in (xp.hypot, xp.copysign, xp.nextafter, xp.atan2, xp.fmod)] + [
            *(xp.signbit(x), xp.trunc(x), xp.cbrt(x), xp.round(y[:4] / 3, 2), xp.reciprocal(y[:4]))
        ]

    with np.errstate(invalid="ignore"):
        assert_same(hop.jit(lambda x, y: work(hop, x, y))(x, y), work(np, x, y), 1e-15)
    assert_equal(hop.nextafter(np.float16([0, 1]), np.float16(2)), np.nextafter(np.float16([0, 1]), np.float16(2)))


def test_mistakes():
    z, byte = np.ones(2, np.complex64), np.ones(2, np.uint8)
    assert_refused(lambda: hop.maximum(z, z), r"expected real numbers, but got tensor<2xcomplex<f32>>")
    assert_refused(lambda: hop.less(z, z), "expected real numbers")
    assert_refused(lambda: hop.argmax(z), "expected real numbers")
    assert_refused(lambda: hop.erf(z), "expected real numbers")
    assert_refused(lambda: hop.add(byte, 256), "256 does not fit in ui8")
    assert_refused(lambda: hop.searchsorted(byte, 300), "300 does not fit in ui8")
    assert_refused(lambda: hop.add(byte, -1), "-1 does not fit in ui8")
    assert_refused(lambda: hop.bitcast_convert_type(byte, np.int16), "as wide")
    assert_refused(lambda: hop.grad(lambda z: z.sum())(z), "real")


@on_every_target
@pytest.mark.parametrize("dtype", NARROW)
def test_a_narrow_scalar_passes_through_loops_and_branches(dtype, target):
    def keep_largest(xs):
        def step(best, x):
            return hop.cond(x > best, lambda: x, lambda: hop.where(x < -9, x, best)), best

        return hop.scan(step, xs[0], xs)

    xs = normal(50).astype(dtype)
    running = np.maximum.accumulate(xs)
    assert_equal(hop.jit(keep_largest, target)(xs), (running[-1], np.concatenate([xs[:1], running[:-1]])))
