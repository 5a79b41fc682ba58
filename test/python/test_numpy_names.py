"""The names that Hop writes in terms of its ops. Each line must give what it gives in NumPy."""

from typing import Any

import numpy as np
import pytest
from scipy import special

import hop
from checks import assert_refused, assert_same, normal

DATA = {
    "v": normal(5),
    "m": normal(4, 5),
    "t": normal(2, 3, 4, dtype=np.float32),
    "i": np.int32([3, 0, -1, 3]),
    "odd": np.array([np.nan, np.inf, -np.inf, 1.0]),
}

LINES = {
    "creation": """
        xp.linspace(0, 1, 7); xp.linspace(v[0], v[1:3], 4, endpoint=False, axis=1); xp.linspace(2, 3, 1)
        xp.linspace(-3, 4, 4, dtype=np.int32); xp.linspace(0, 1, 5, retstep=True)[1]; xp.linspace(0, 1, 0)
        xp.array(v, ndmin=3); xp.ones_like(i, shape=(2,)); xp.identity(3); xp.empty((2, 0)); xp.e + v * xp.euler_gamma
        xp.meshgrid(v, i)[1]; xp.meshgrid(v, i, v, indexing='ij', sparse=True)[1]; xp.tril_indices(4, -1)[1]
    """,
    "assembly": """
        xp.tile(v, (2, 3)); xp.tile(t, 2); xp.tile(v, 0); xp.repeat(m, 2, 0); m.repeat(3); xp.repeat(i, [0, 2, 0, 3])
        xp.repeat(m, [2], 1); xp.take(m, i); m.take(i, 1); xp.take(v, i * 3, mode='wrap')
        xp.take(v, i * 3, mode='clip')
        xp.diff(m, 2, 0); xp.diff(v > 0); xp.diff(m, prepend=0.5, append=m[:, :2]); xp.append(m, v)
        xp.vstack([m, v]); xp.hstack([v, 1.0]); xp.hstack([m, m]); xp.column_stack([v, m.T])
        xp.block([[m, m[:, :1]], [v, 2.0]]); xp.atleast_1d(v[0]); xp.atleast_2d(v, m)[0]; xp.unstack(t, axis=1)[2]
        xp.moveaxis(t, (0, -1), (2, 1)); xp.broadcast_arrays(v, m)[0]; xp.ravel(t); xp.concat([v, v])
    """,
    "matrices": """
        xp.diag(v); xp.diag(i, 2); xp.diag(v > 0, -1); xp.diag(m, 2); xp.diag(m, -3); xp.diag(m, 9); xp.diag(m, -9)
        t.diagonal(1, 2, 0); xp.trace(m); m.trace(1); xp.tril(t); xp.triu(m, -1); xp.matrix_transpose(t)
    """,
    "products": """
        xp.dot(m, v); v.dot(2.0); xp.dot(t, t.mT); xp.tensordot(t, t, ([0, 2], [0, 2])); xp.tensordot(v, m, 0)
        xp.tensordot(m, m); xp.inner(m, v); xp.vdot(m, m.T); xp.vecdot(m, v); xp.vecdot(t, t, axis=1); xp.kron(m, v)
        xp.cross(m[:, :3], v[:3]); xp.dot(i, i); xp.polyval(v, m); xp.polyval(m.ravel(), v / 4)
    """,
    "statistics": """
        xp.cov(m); xp.cov(v, v * v, bias=True); xp.cov(m, rowvar=False, fweights=i * i, aweights=m[:, 0] ** 2)
        xp.cov(v)
        m.sum(0, where=v > 0, initial=2); xp.prod(m, where=m > 0); m.mean(1, where=v > 0); m.var(1, where=v > 0, ddof=1)
        xp.std(m, where=m < 1, correction=1); xp.amax(m, 0, where=m < 0, initial=-9); xp.min(i, initial=-4)
        xp.any(m > 0, 1, where=v > 0); xp.all(m > 0, 0, where=v > 0); xp.count_nonzero(m > 0, axis=1)
    """,
    "comparisons": """
        xp.isclose(odd, odd + 1e-7); xp.isclose(odd, odd, equal_nan=True); xp.isclose(odd[::-1], odd); xp.isclose(i, 3)
        xp.allclose(v, v + 0.01, atol=0.1); xp.allclose(v, v + 0.01); xp.array_equal(v, m); xp.array_equal(i, i)
        xp.isin(i, i[:2]); xp.nan_to_num(odd); xp.nan_to_num(odd, nan=2, neginf=-5); divmod(i, 2)[0]; divmod(7.5, v)[1]
    """,
}


def run_lines(lines: str, xp: Any, data: dict[str, Any]) -> dict[str, Any]:
    statements = [line.strip() for line in lines.strip().replace("\n", ";").split(";")]
    return {line: eval(line, {"xp": xp, "np": np, **data}) for line in statements}


@pytest.mark.parametrize("kind", LINES)
def test_a_line_gives_what_numpy_does(kind: str) -> None:
    with np.errstate(invalid="ignore"):
        want = run_lines(LINES[kind], np, DATA)
    for line, got in hop.jit(lambda data: run_lines(LINES[kind], hop, data))(DATA).items():
        np.testing.assert_allclose(
            got, want[line], 1e-5 if got.dtype == np.float32 else 1e-11, err_msg=line, strict=True
        )


def test_outside_jit() -> None:
    lines = "xp.linspace(0, 1, 3); xp.diag(v); xp.take(v, [1, -1]); m[m > 0]; m[1:, v > 0]; xp.allclose(v, v); m.dot(v)"
    assert_same(run_lines(lines, hop, hop.tree_map(hop.asarray, DATA)), run_lines(lines, np, DATA))


def test_numpys_functions_may_call_the_methods() -> None:
    lines = "np.take(m, [1, -1], 1); np.argsort(m, axis=None); np.repeat(v, 2); np.round(v, 1); np.cumprod(v)"
    assert_same(run_lines(lines, hop, hop.tree_map(hop.asarray, DATA)), run_lines(lines, np, DATA))


def test_numpys_functions_still_give_numpys_results() -> None:
    lines = """
        np.cumprod(i + 9999); np.searchsorted(v, v); np.argsort(v); np.repeat(v, 2); np.round(v, 1); np.take(v, i)
        np.real(v); np.imag(v)
    """
    want = run_lines(lines, np, DATA)
    for line, got in run_lines(lines, np, hop.tree_map(hop.asarray, DATA)).items():
        assert type(got) is np.ndarray, line
        np.testing.assert_array_equal(got, want[line], line, strict=True)
    assert isinstance(hop.asarray(DATA["v"]).real.argsort(), hop.Array)


def test_weak_results_take_the_precision_that_they_meet() -> None:
    def made(x: hop.Array) -> list[hop.Array]:
        return [x + y for y in (hop.linspace(0, 1, 2), hop.identity(2), hop.one_hot(1, 2), hop.diag(hop.ones(2)))]

    assert {y.dtype for y in hop.eval_shape(made, hop.ShapeDtypeStruct([2], np.float32))} == {np.dtype(np.float32)}


def test_updates_and_their_modes() -> None:
    v, i = DATA["v"], DATA["i"]

    def updated(ufunc: np.ufunc, *values: Any, at: Any = i) -> Any:
        ufunc.at(changed := v.copy(), at, *values)
        return changed

    def updates(x: hop.Array, i: hop.Array) -> list[hop.Array]:
        at = x.at[i]
        repeated = [at.subtract(1), at.multiply(3), at.divide(3), at.max(0.5), at.min(0), at.apply(hop.sin)]
        return [*repeated, x.at[i[0]].divide(2), x.at[1:].apply(hop.exp), x.at[i * 9].add(1, mode="clip")]

    want = [updated(*case) for case in [(np.subtract, 1), (np.multiply, 3), (np.divide, 3), (np.maximum, 0.5)]]
    want += [updated(np.minimum, 0), updated(np.sin), updated(np.divide, 2, at=3), updated(np.exp, at=slice(1, None))]
    assert_same(hop.jit(updates)(v, i), [*want, updated(np.add, 1, at=[4, 0, 0, 4])])


def test_a_mask_may_follow_an_integer_outside_jit() -> None:
    assert hop.zeros((2, 2)).at[1, np.array([False, True])].set(9).tolist() == [[0, 0], [0, 9]]


def test_reading_out_of_range() -> None:
    m = DATA["m"]

    def reads(x: hop.Array, i: hop.Array) -> list[hop.Array]:
        filled = x.at[i, ..., None, i + 1].get(mode="fill", fill_value=7), x.at[9, :2].get(mode="fill")
        return [*filled, hop.take(x[0], i), hop.take(i, i), hop.repeat(x[0, :3], i % 3, total_repeat_length=5)]

    want = [[[7], [m[-1, 0]], [7]], [np.nan] * 2, [m[0, 4], m[0, 4], np.nan], np.int32([-(2**31), -6, -(2**31)])]
    assert_same(hop.jit(reads)(m, np.int32([4, -1, -6])), [*map(np.asarray, want), m[0, [0, 1, 1, 2, 2]]])


def test_activations_and_weighted_logarithms() -> None:
    x = np.array([-800, -1.5, 0.25, 800])
    mask, weights = np.array([True, True, True, False]), np.array([1, 2, 3, 0])

    def values(x: hop.Array) -> list[hop.Array]:
        nn = hop.nn
        masked = nn.softmax(x, where=mask), nn.log_softmax(x, where=mask), nn.logsumexp(x, b=weights)
        return [nn.log_sigmoid(x), nn.silu(x), nn.gelu(x, False), nn.elu(x), nn.leaky_relu(x), *masked]

    hidden = np.where(mask, x, -np.inf)
    want = [special.log_expit(x), x * special.expit(x), x * special.ndtr(x), [-1, np.expm1(-1.5), 0.25, 800]]
    want += [[-8, -0.015, 0.25, 800], special.softmax(hidden), special.log_softmax(hidden)]
    got, slope = hop.jit(lambda x: (values(x), hop.grad(lambda x: hop.elu(x).sum() + values(x)[-1])(x)))(x)
    assert_same(got, [*map(np.asarray, want), special.logsumexp(x[:3], b=weights[:3])])
    assert_same(slope, np.exp(np.minimum(x, 0)) + special.softmax(hidden + np.log([1, 2, 3, 1])))
    assert_same(hop.gelu(x[1:3]), x[1:3] * special.ndtr(x[1:3]), 1e-3)
    assert hop.one_hot(np.array([1, -1, 2]), 2, dtype=bool, axis=0).tolist() == [[0, 0, 0], [1, 0, 0]]


def test_windows_along_one_axis() -> None:
    m, lax = DATA["m"], hop.lax

    def windows(x: hop.Array, at: hop.Array) -> list[hop.Array]:
        read = lax.dynamic_slice_in_dim(x, at, 2, -1), lax.dynamic_index_in_dim(x, at, keepdims=False)
        written = lax.dynamic_update_index_in_dim(x, x[:, 0], at, 1), lax.dynamic_update_slice_in_dim(x, x[:2], at, 0)
        return [*read, *written, lax.index_take(x, (np.array([6, 0]),), (1,)), lax.cumsum(x, 1, reverse=True)]

    want = [m[:, 3:], m[3], m[:, [0, 1, 2, 0, 4]], m[[0, 1, 0, 1]], m.T[[1, 0]], m[:, ::-1].cumsum(1)[:, ::-1]]
    assert_same(hop.jit(windows)(m, 3), want)


def test_a_dtype_converts_and_still_is_numpys() -> None:
    assert hop.float32 == np.float32 == hop.float32 == np.dtype("float32") == hop.float32 != np.float64
    assert {np.float32: 1}[hop.float32] and np.zeros(1, hop.int32).dtype == np.int32
    assert isinstance(hop.float32(1.5), hop.float32) and np.issubdtype(hop.float32, np.floating)
    assert issubclass(hop.float32, np.floating) and issubclass(np.float32, hop.float32)
    assert type(hop.int32(hop.asarray(2.5))) is np.int32
    assert_same(hop.jit(lambda x: hop.int32(x) + hop.zeros(hop.int32(1), hop.int32))(2.5), np.int32([2]))


def test_making_an_array_wraps_no_integer() -> None:
    byte = hop.asarray(200, np.uint8)
    assert hop.array([byte, 300], np.int32).tolist() == [200, 300]
    assert int(hop.asarray(2**64 - 1, np.uint64)) == 2**64 - 1
    assert (hop.asarray([2**63]) + byte).tolist() == [2**63 + 200]
    assert_refused(lambda: hop.asarray(300, np.uint8), "300 does not fit in uint8")
    assert_refused(lambda: hop.asarray(-1, np.uint32), "-1 does not fit in uint32")


def test_jaxs_ways_to_write_a_static_argument() -> None:
    assert hop.arange(0, 1, hop.asarray(1.0) / 4).tolist() == [0, 0.25, 0.5, 0.75]
    assert hop.jit(lambda: hop.arange(1, 3, None), static_argnums=None, static_argnames=None)().tolist() == [1, 2]


def test_a_total_has_the_dtype_that_is_asked_for() -> None:
    lines = "xp.sum(u, dtype=np.uint8); xp.prod(u, dtype=np.int16); xp.cumsum(u, dtype=np.uint8); xp.sum(u)"
    data = {"u": np.uint8([200, 100, 7])}
    assert_same(hop.jit(lambda data: run_lines(lines, hop, data))(data), run_lines(lines, np, data))


def test_correction_beside_the_default_ddof() -> None:
    assert_same(hop.var(DATA["v"], ddof=0, correction=1), DATA["v"].var(ddof=1))


def test_nan_to_num_keeps_the_parts_of_a_complex_number_apart() -> None:
    assert complex(hop.nan_to_num(complex(1, np.inf), posinf=np.inf)) == complex(1, np.inf)


def test_slogdet_fits_a_plain_pair() -> None:
    a = np.diag([2.0, 4.0])
    assert_same(hop.vjp(hop.slogdet, a)[1]((0.0, 1.0))[0], np.linalg.inv(a))
    assert_same(hop.linalg.slogdet(a).logabsdet, np.log(8))


def test_what_needs_no_program() -> None:
    x = hop.asarray(DATA["t"], device="cpu")
    assert (hop.shape(x), hop.ndim([[1]]), hop.size(x, -1), x.nbytes, x.itemsize) == ((2, 3, 4), 2, 4, 96, 4)
    assert hop.broadcast_shapes((3, 1), 4, ()) == (3, 4)
    assert x.__array_namespace__() is hop and x.to_device(x.device) is x and hop.devices() == [x.device]
    assert hop.__array_namespace_info__().dtypes(kind="real floating").keys() == {"float32", "float64"}
    assert type(hop.device_get(hop.block_until_ready({"x": x}))["x"]) is np.ndarray
    assert hop.eval_shape(lambda x, n: {"y": x.sum(0) * n}, x, n=2) == {"y": hop.ShapeDtypeStruct((3, 4), np.float32)}


def test_lowering_ahead_of_the_call() -> None:
    scale = hop.jit(lambda n, x: x * n, static_argnums=0, donate_argnums=1)
    lowered = scale.lower(3, hop.ShapeDtypeStruct([2], np.float64))
    compiled = lowered.compile()
    assert "tensor<2xf64>" in lowered.as_text() and compiled(np.ones(2)).tolist() == [3, 3]
    assert_refused(lambda: compiled(np.ones(3)), "tensor<2xf64>")
    assert_refused(lambda: compiled(3, np.ones(2)), "the one that was lowered")


def test_constants_can_be_computed_while_tracing() -> None:
    def ramp(x: hop.Array) -> hop.Array:
        with hop.ensure_compile_time_eval():
            length, doubled = int(hop.array([1, 2]).sum()), 2 * x
        return doubled * hop.arange(length)

    assert hop.jit(ramp)(1.5).tolist() == [0, 3, 6]


def test_mistakes() -> None:
    v, m = DATA["v"], DATA["m"]
    assert_refused(lambda: hop.dot(m, v[:1]), "dot: axis 1 of tensor<4x5xf64> and axis 0 of tensor<1xf64> differ")
    assert_refused(lambda: hop.tensordot(m, m, 3), "tensordot: an array of rank 2 has no axis -3")
    assert_refused(lambda: hop.diag(DATA["t"]), "diag: expected a vector or a matrix")
    assert_refused(lambda: hop.trace(v), "trace: expected a matrix")
    assert_refused(lambda: hop.take(v, v), "take: expected positions that are integers")
    assert_refused(lambda: hop.repeat(v, -1), "repeat: expected integers that are not negative")
    assert_refused(lambda: hop.jit(hop.repeat)(v, 2), "give total_repeat_length")
    assert_refused(lambda: hop.block([[v], v]), "nested equally deep")
    assert_refused(lambda: hop.max(v, where=v > 0), "needs initial")
    assert_refused(lambda: hop.broadcast_shapes((2,), (3,)), "cannot broadcast")
    assert_refused(lambda: hop.asarray(v).at[0].set(1, mode="wrap"), "expected one of the modes")
    assert_refused(lambda: hop.asarray(v).at[5].set(1), "5")
