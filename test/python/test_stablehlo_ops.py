"""Each op of StableHLO, as JAX emits it, against XLA."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax
from jax.extend.random import threefry2x32_p
from jax.sharding import AxisType, NamedSharding, PartitionSpec

import hop.jax
from stablehlo_checks import DRAWS, check, draw_cases, sample

rng = np.random.default_rng(0)
MATRIX = rng.standard_normal((4, 6)).astype(np.float32)
SPECIAL = np.array([0.0, -0.0, np.nan, -np.nan, np.inf, -np.inf, 0.5, -0.5, 1.5, 2.5, -2.5, 1.0, -1.0, 300.25, -3e4])


def named(names, *arguments):
    return {f"{name} of {arguments[0].dtype}": (getattr(lax, name), *arguments) for name in names.split()}


def all_pairs(values):
    return [grid.ravel() for grid in np.meshgrid(values, values)]


@pytest.mark.parametrize("dtype", [np.int8, np.uint16, np.int32, np.uint64, np.int64])
def test_integers(dtype):
    info = np.iinfo(dtype)
    x, y = all_pairs(np.array([0, 1, 2, 7, info.bits, info.min, info.max, info.max // 3, ~dtype(0), ~dtype(4)], dtype))
    cases = named("neg sign bitwise_not population_count clz square", x)
    cases |= named("add sub mul div rem max min mulhi bitwise_and bitwise_or bitwise_xor eq ne lt le gt ge", x, y)
    cases |= named("shift_left shift_right_logical shift_right_arithmetic", x, y)
    check(cases | named("clamp", x, y, x[::-1]) | (named("abs", x) if info.min else {}))


@pytest.mark.parametrize("dtype", [jnp.bfloat16, np.float16, np.float32, np.float64])
def test_floats_at_special_values(dtype):
    x, y = all_pairs(SPECIAL.astype(dtype))
    cases = named("abs neg sign floor ceil round is_finite", x)
    cases |= named("max min rem nextafter eq ne lt le gt ge", x, y)
    cases["to even"] = partial(lax.round, rounding_method=lax.RoundingMethod.TO_NEAREST_EVEN), x
    cases["total order"] = lambda x, y: (lax.lt_to_p.bind(x, y), lax.eq_to_p.bind(x, y)), x, y
    wide = np.concatenate([SPECIAL, rng.standard_normal(60) * 10.0 ** rng.integers(-4, 4, 60)]).astype(dtype)
    cases["precision"] = lambda x: [lax.reduce_precision(x, *bits) for bits in [(5, 10), (4, 3), (8, 0), (2, 60)]], wide
    check(cases, exact=True)


def test_functions():
    x, y = rng.uniform(-0.95, 0.95, (2, 12))
    z = x + 2j * y
    both = "exp expm1 log log1p logistic sqrt rsqrt sin cos tan tanh sinh cosh asin acos atan asinh atanh abs sign"
    cases = named(both, x) | named(both + " real imag conj acosh neg square", z)
    cases |= named("cbrt erf erfc erf_inv", x) | named("acosh lgamma digamma bessel_i0e bessel_i1e", 40 * x)
    cases |= named("add sub mul div pow atan2 complex", x, y) | named("add sub mul div pow max min ne", z, z[::-1])
    cases |= named("zeta", np.array([2, 3.5, 1, 0.5, 2, 3, 2.5, 4]), np.array([1, 0.3, 2, 2, -1, -1.5, -0.5, 30]))
    cases["poles"] = lambda x: (lax.digamma(x), lax.lgamma(x)), np.array([0.0, -0.0, -1])
    check(cases | named("polygamma", np.array([0.0, 1, 2, 5]), np.array([0.5, -1.5, 3, 9])))


def test_conversions():
    dtypes = [np.bool_, np.int8, np.uint8, np.int32, np.uint32, np.uint64, np.float16, jnp.bfloat16, np.float32]
    inputs = [SPECIAL, SPECIAL.astype(np.float16), np.array([-(2**31), -300, -1, 0, 200, 2**31 - 1], np.int32)]
    inputs += [np.array([0, 255, 2**63, 2**64 - 1], np.uint64), np.array([True, False])]
    cases = {f"from {x.dtype}": (lambda x: [x.astype(dtype) for dtype in [*dtypes, np.complex64]], x) for x in inputs}
    bits = rng.integers(0, 120, (3, 2, 4)).astype(np.uint8)
    cases["wider"] = (
        lambda x: [lax.bitcast_convert_type(x, np.float32), lax.bitcast_convert_type(x[..., :2], np.int16)],
        bits,
    )
    cases["narrower"] = (
        lambda x: [lax.bitcast_convert_type(x, dtype) for dtype in (np.int8, np.uint16, np.int32)],
        MATRIX,
    )
    flags = all_pairs(np.array([False, True]))
    check(cases | named("max min eq ne lt ge bitwise_and bitwise_or bitwise_xor", *flags), exact=True)


def test_structure():
    table, flags = rng.standard_normal((80, 70)), rng.random(300) < 0.5
    cube = sample(rng, (2, 3, 4), np.complex64)
    check({
        "constants": (lambda i: (jnp.asarray(table)[i], jnp.asarray(flags) ^ (i > 0), cube * i), 3),
        "iota": (lambda: [lax.broadcasted_iota(t, (2, 3, 4), 1) for t in (np.uint8, np.float16, np.complex64)],),
        "broadcast": (lambda x: lax.broadcast_in_dim(x[:, :1], (2, 2, 5, 3, 4), (1, 2, 4)), cube),
        "reshape": (lambda x: lax.reshape(x, (4, 6), (2, 0, 1)), cube),
        "slice": (lambda x: (lax.slice(x, (1, 0), (4, 5), (2, 3)), x[2:2], lax.rev(x, (1, 0))), MATRIX),
        "pad": (lambda x: [lax.pad(x, x[0, 0], [(-1, 2, 1), edges]) for edges in [(3, -4, 2), (-7, 3, 0)]], MATRIX),
        "pad nothing": (lambda x: lax.pad(x[:0], np.float32(2), [(1, 2, 3), (0, 0, 0)]), MATRIX),
        "concatenate": (lambda x: jnp.concatenate([x, x[:, :0], x[:, :2]], 1), MATRIX),
        "windows": (
            lambda x, starts: [
                (lax.dynamic_slice(x, (i, i), (2, 3), allow_negative_indices=False),
                 lax.dynamic_update_slice(x, -x[:2, :3], (i, i), allow_negative_indices=False))
                for i in (*starts, *starts.astype(np.uint32), 9)
            ],
            MATRIX, np.array([-2, 1, 5]),
        ),
        "set": (lambda x, i: (x.at[i].set(1), x.at[i + 9].add(1), x.at[1:3, i].mul(2)), MATRIX, 2),
        "apply": (lambda x: x.at[::2].apply(jnp.sin), MATRIX),
        "bools": (lambda x, i: (x.at[i].max(True), x.at[i].set(False)), flags[:5], np.array([1, 1, 7])),
        "complex": (lambda x, i: (x.at[:, i].add(1j), x.at[:, i].mul(2j), x[:, i]), cube, np.array([1, 1, 7])),
    })  # fmt: skip


@pytest.mark.parametrize("draw", DRAWS)
def test_random_attributes(draw):
    check(draw_cases(draw, range(12)))


def keep_larger_pair(first, then):
    return tuple(jnp.where(first[0] >= then[0], a, b) for a, b in zip(first, then, strict=True))


def test_reductions():
    ties = np.array([[1, 3, 3, -1], [np.nan, 2, np.nan, 0], [-np.inf] * 4], np.float32)
    integers, zero = sample(rng, (3, 4, 5), np.int8), np.int8(0)
    lowest = np.float32(-9), np.float32(0)

    def pool(x):
        return lax.reduce_window(x, -np.inf, lax.max, (2, 2), (1, 2), "SAME")

    cases = {
        "known": (lambda x: [f(x, axes=(0, 2)) for f in (lax.reduce_sum, lax.reduce_prod, lax.reduce_max)], integers),
        "bits": (lambda x: [f(x, axes=(0, 2)) for f in (lax.reduce_xor, lax.reduce_and, lax.reduce_or)], integers),
        "bools": (lambda x: ((x > 5).any(1), (x > -8).all(0), x.astype(np.uint8).min(), (x > 0).argmax(1)), integers),
        "complex": (lambda x: (x.sum(0), x.prod(1), x.max()), sample(rng, (2, 3), np.complex64)),
        "nothing": (lambda x: (x[:0].sum(0), x[:0].max(0, initial=2)), MATRIX),
        "initial": (lambda x: lax.reduce(x, np.float32(5), lambda a, b: a + b, (1,)), MATRIX),
        "in order": (lambda x: lax.reduce(x, zero, lambda a, b: a * np.int8(3) + b, (2, 0)), integers),
        "extremes": (lambda x: (x.argmax(1), x.argmin(1), x.argmax(0), x.argmax(), x.max(1)), ties),
        "pairs": (lambda x: lax.reduce((x, -x), lowest, keep_larger_pair, (1,)), MATRIX),
        "branch": (lambda x: lax.reduce(x, zero, lambda a, b: lax.cond(a > b, lambda: a, lambda: b), (1,)), integers),
        "pair windows": (
            lambda x: lax.reduce_window((x, -x), lowest, keep_larger_pair, (3, 4), (1, 2), "SAME"), MATRIX
        ),
        "pool tangent": (lambda x: jax.jvp(pool, (x,), (x * x,)), MATRIX),
        "running bits": (lambda x: lax.reduce_window(x, zero, lax.bitwise_xor, (5,), (1,), [(0, 4)]), integers[0, 0]),
    }  # fmt: skip
    for edges in (3, 0), (0, 3):
        squares = partial(lax.reduce_window, init_value=np.float32(1), computation=lambda total, x: total + x * x)
        cases[f"running squares {edges}"] = (
            partial(squares, window_dimensions=(1, 4), window_strides=(1, 1), padding=[(0, 0), edges]),
            MATRIX[:, :4],
        )
    for run in lax.cumsum, lax.cumprod, lax.cummax, lax.cummin, lax.cumlogsumexp:
        cases[run.__name__] = lambda x, run=run: (run(x, 1), run(x, 0, reverse=True)), MATRIX
    check(cases | {"small totals": (lambda x: lax.cumsum(x * np.int8(9), 2), integers)})


def test_sorts():
    values = np.stack([rng.permutation(SPECIAL) for _ in range(3)]).astype(np.float32)
    keys = sample(rng, (2, 150), np.int8) // 4
    check({
        "floats": (lambda x: (jnp.argsort(x), jnp.sort(x, 0), jnp.argsort(x, descending=True)), values),
        "two keys": (lambda x: lax.sort((x[0], x[1] > 0, jnp.arange(150)), num_keys=2), keys),
        "complex": (jnp.sort, sample(rng, 30, np.complex64)),
        "largest": (lambda x, y: (lax.top_k(x, 9), lax.top_k(y, 4), lax.top_k(y, 1, axis=0)), values, keys),
        "roughly": (lambda x: (lax.approx_max_k(x, 2), lax.approx_min_k(x, 3, 0)), MATRIX),
    }, exact=True)  # fmt: skip


def test_linear_algebra_and_fft():
    signal = rng.standard_normal((3, 4, 6))
    # LAPACK has no f16, so this stays an op of StableHLO.
    triangle = (np.eye(4) * 3 + MATRIX[:, :4] / 2).astype(np.float16)
    cases = {
        "fft": (lambda x: (jnp.fft.fft2(x), jnp.fft.ifft(x), jnp.fft.rfftn(x), jnp.fft.irfft2(x + 1j, (4, 7))), signal)
    }
    for left, lower, transposed in [
        (True, True, False),
        (True, False, True),
        (False, True, True),
        (False, False, False),
    ]:
        options = {"left_side": left, "lower": lower, "transpose_a": transposed, "unit_diagonal": left != lower}
        cases[str(options)] = partial(lax.linalg.triangular_solve, **options), triangle, triangle.T / 4
    check(cases)


def test_random_bits():
    def draw(seed, impl):
        first, second = jax.random.split(jax.random.key(seed, impl=impl))
        return jax.random.bits(jax.random.fold_in(first, 7), (3, 5), np.uint64), jax.random.uniform(
            second, (7,), np.float32
        )

    state = np.array([1, 2, 2**32 - 2, 2**32 - 1], np.uint32)
    cases = {impl: (partial(draw, impl=impl), 5) for impl in ("threefry2x32", "rbg")}
    cases["vmap"] = jax.vmap(partial(draw, impl="threefry2x32")), np.arange(2)
    for algorithm in lax.RandomAlgorithm.RNG_PHILOX, lax.RandomAlgorithm.RNG_THREE_FRY:
        for shape, dtype in [((), np.uint32), ((3, 5), np.uint8), ((3, 4, 2), np.uint32), ((3,), np.uint64)]:
            generate = partial(lax.rng_bit_generator, shape=shape, dtype=dtype, algorithm=algorithm)
            cases[f"{algorithm} {shape}"] = generate, state
    check(cases, exact=True)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_normal_draws_agree_in_the_tails(dtype):
    x = np.concatenate([1 - np.geomspace(np.finfo(dtype).eps, 2, 2000), [1]]).astype(dtype)
    with jax.enable_x64():
        ours, theirs = (np.asarray(jit(lax.erf_inv)(x)) for jit in (hop.jax.jit, jax.jit))
    np.testing.assert_array_max_ulp(ours, theirs, 4 if dtype == np.float32 else 32)


def test_a_function_is_not_taken_for_the_cipher_by_its_name():
    def cipher(a, b, c, d):
        return threefry2x32_p.bind(a, b, c, d)

    def namesake(function):
        function.__name__ = "threefry2x32"
        return jax.jit(function)

    words = np.arange(12, dtype=np.uint32).reshape(4, 3)
    check({
        "sums": (namesake(lambda a, b, c, d: (a + c, b ^ d)), *words),
        "low bytes": (namesake(lambda *x: [y.astype(np.uint8).astype(np.uint32) for y in cipher(*x)]), *words),
        "keys by row": (
            namesake(lambda a, b, c, d: cipher(*(lax.broadcast_in_dim(k, (3, 3), (0,)) for k in (a, b)), c, d)),
            *words[:2], words[1:], words[:3],
        ),
    })  # fmt: skip


def test_a_draw_without_a_key_is_refused():
    with pytest.raises(hop.Error, match=r"stablehlo\.rng, which has no key \(use jax\.random"):
        hop.jax.jit(lambda: lax.rng_uniform(0.0, 1.0, (3,)))()


def test_control_flow():
    def step(h, x):
        return jnp.tanh(h * x + MATRIX[0]), h.sum()

    def scanned(xs, **options):
        return lax.scan(step, xs[0], xs, **options)

    def collatz(n):
        return lax.while_loop(
            lambda s: s[0] != 1, lambda s: (jnp.where(s[0] % 2, 3 * s[0] + 1, s[0] // 2), s[1] + 1), (n, 0)
        )

    mesh, rows = jax.make_mesh((1,), ("a",), axis_types=(AxisType.Auto,)), PartitionSpec("a")

    @partial(jax.shard_map, mesh=mesh, in_specs=rows, out_specs=rows)
    def collectives(x):
        return (
            lax.psum(x, "a") + lax.axis_index("a") + lax.all_gather(x, "a", tiled=True) + lax.ppermute(x, "a", [(0, 0)])
        )

    check({
        "scan": (lambda xs: (scanned(xs), scanned(xs, reverse=True), scanned(xs, unroll=3)), MATRIX),
        "gradient": (jax.grad(lambda xs: jax.checkpoint(scanned)(xs)[1].sum()), MATRIX),
        "while": (jax.vmap(collatz), np.array([1, 6, 27])),
        "switch": (lambda x: lax.map(lambda i: lax.switch(i, [jnp.sin, jnp.cos, abs], x), jnp.arange(-1, 4)), MATRIX),
        "cond": (lambda x: [lax.cond(p, jnp.sin, lambda x: x, x) for p in (x[0, 0] > 0, x[0, 0] < 0)], MATRIX),
        "composite": (lambda x: lax.optimization_barrier(lax.composite(jnp.tanh, "my.tanh")(x)), MATRIX),
        "sharded": (lambda x: collectives(lax.with_sharding_constraint(x, NamedSharding(mesh, rows))), MATRIX),
    }, target="cpu")  # fmt: skip
