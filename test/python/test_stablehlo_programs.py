"""Files that JAX has written, through hopc and hop-opt: loops, gradients and extents that vary."""

import subprocess
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import export, lax
from jax.extend.mlir import ir
from jax.interpreters import mlir

import hop
from stablehlo_checks import compare, jit_quickly

TOOLS = Path(hop.__file__).parents[2] / "bin"
rng = np.random.default_rng(0)
WEIGHTS, STEPS = rng.standard_normal((6, 6), np.float32) / 3, rng.standard_normal((7, 6), np.float32)


def lower(function, *arguments):
    module = jax.jit(function).lower(*arguments).compiler_ir()
    return module.operation.get_asm(print_generic_op_form=True, enable_debug_info=True)


def lower_for_any(function, *shapes):
    scope = export.SymbolicScope()
    types = [jax.ShapeDtypeStruct(export.symbolic_shape(shape, scope=scope), np.float32) for shape in shapes]
    with mlir.make_ir_context():
        module = ir.Module.parse(export.export(jax.jit(function))(*types).mlir_module())
        return module.operation.get_asm(print_generic_op_form=True)


def tool(name, text, *arguments):
    done = subprocess.run([TOOLS / name, *arguments], input=text, capture_output=True, text=True, check=False)
    if done.returncode:
        raise RuntimeError(done.stderr)
    return done.stdout


def run(folder, text, arguments, *options):
    """The results, and then the gradients."""
    paths = [folder / f"argument{number}.npy" for number in range(len(arguments))]
    for path, argument in zip(paths, arguments, strict=True):
        np.save(path, argument)
    tool("hopc", text, "run", "-", *paths, "-o", folder, *options)
    counts = {kind: len(list(folder.glob(f"{kind}*"))) for kind in ("result", "grad")}
    return [np.load(folder / f"{kind}{number}.npy") for kind, count in counts.items() for number in range(count)]


def compare_all(got, expected):
    for ours, theirs in zip(got, jax.tree.leaves(expected), strict=True):
        compare(ours, np.asarray(theirs))


def rnn(w, xs, **options):
    def step(h, x):
        return (jnp.tanh(h @ w + x),) * 2

    return lax.scan(step, jnp.zeros(6), xs, **options)[1]


def rnn_by_counter(w, xs):
    def step(t, state):
        h = jnp.tanh(state[0] @ w + xs[t])
        return h, state[1].at[t].set(h)

    return lax.fori_loop(0, len(xs), step, (jnp.zeros(6), jnp.zeros_like(xs)))[1]


LOOPS = {
    "scan": rnn,
    "reverse": lambda w, xs: rnn(w, xs, reverse=True),
    "unroll": lambda w, xs: rnn(w, xs[:6], unroll=2),
    "fori_loop": rnn_by_counter,
    "gradient": jax.grad(lambda w, xs: rnn(w, xs).sum()),
}


@pytest.mark.parametrize("name", LOOPS)
def test_loops_become_scans(name):
    imported = tool("hop-opt", lower(LOOPS[name], WEIGHTS, STEPS))
    assert "hop.scan" in imported
    for op in "hop.while_loop", "hop.dynamic_slice", "hop.dynamic_update_slice":
        assert op not in imported


def test_gradient(tmp_path):
    def loss(w, xs):
        picks = jnp.array([5, 0, 5])
        ys = jnp.sort(rnn(w, xs), 1).at[picks].add(w[:3]).at[picks[1:]].set(w[4:]).cumsum(0)
        pooled = lax.reduce_window(ys, -np.inf, lax.max, (2, 2), (2, 1), "SAME")
        return lax.conv(pooled[None, None], w[None, None, :2, :2], (1, 1), "SAME")[0, 0][picks % 4] ** 2

    slopes = jit_quickly(jax.grad(lambda w, xs: loss(w, xs).sum(), (0, 1)))(WEIGHTS, STEPS)
    got = run(tmp_path, lower(loss, WEIGHTS, STEPS), [WEIGHTS, STEPS], "--grad", "0,1")
    for ours, theirs in zip(got[1:], slopes, strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-4, atol=1e-3)


def test_cumulative_reductions_are_scans():
    text = lower(lambda x: (x.cumsum(), lax.cummax(x, reverse=True), lax.cumlogsumexp(x)), np.zeros(10**6, np.float32))
    assert tool("hop-opt", text).count("hop.associative") == 3


def test_jaxs_cipher_is_one_op():
    imported = tool("hop-opt", lower(lambda seed: jax.random.bits(jax.random.key(seed), (5,)), 0))
    assert imported.count("hop.threefry") == 1
    assert "hop.scan" not in imported


def test_locations_and_names_are_kept(tmp_path):
    text = lower(rnn, WEIGHTS, STEPS)
    assert f'{Path(__file__).name}":{rnn.__code__.co_firstlineno + 2}:' in tool(
        "hop-opt", text, "--mlir-print-debuginfo"
    )
    np.save(tmp_path / "w.npy", WEIGHTS)
    np.save(tmp_path / "xs.npy", STEPS)
    tool("hopc", text, "run", "-", f"xs={tmp_path}/xs.npy", f"w={tmp_path}/w.npy", "-o", tmp_path)
    compare_all([np.load(tmp_path / "result0.npy")], rnn(WEIGHTS, STEPS))


def test_extents_that_vary(tmp_path):
    def function(w, xs):
        count = xs.shape[0]
        return (
            rnn(w, xs),
            jax.grad(lambda w: rnn(w, xs).sum())(w),
            lax.dynamic_slice(xs, (xs[:, 0].argmax(), 0), (count - 1, 3)),
            xs[1:] - xs[:-1] + xs.mean(0),
            xs.reshape(-1)[::5] * jnp.arange((6 * count + 4) // 5),
            jnp.concatenate([xs, xs[: count // 2]]).cumsum(0),
            jnp.pad(xs, [(count, 1), (1, 0)]),
            (jnp.sort(xs, 0), xs.argmax(0), xs[:, ::-1].at[-1].set(0), xs @ xs.T),
            lax.reduce_window(xs, 0.0, lax.add, (2, 3), (1, 1), "VALID"),
            lax.conv(xs[None, None], w[None, None, :1], (1, 1), "SAME"),
        )

    text = lower_for_any(function, "6, 6", "n + 2, 6")
    for xs, target in (STEPS, "cpu"), (STEPS[:4], "interp"):
        compare_all(run(tmp_path, text, [WEIGHTS, xs], "--target", target), jit_quickly(function)(WEIGHTS, xs))
    imported = tool("hop-opt", lower_for_any(rnn, "6, 6", "n, 6"))
    assert "hop.scan" in imported
    assert "hop.dynamic_update_slice" not in imported


def test_a_call_checks_what_the_export_has_assumed(tmp_path):
    text = lower_for_any(lambda x: x.sum() / x.shape[1], "n, n")
    compare_all(run(tmp_path, text, [WEIGHTS]), WEIGHTS.sum() / np.float32(6))
    with pytest.raises(
        RuntimeError, match=r"assertion on extents fails.*inconsistency between .*args\[0\]\.shape\[1\]"
    ):
        run(tmp_path, text, [STEPS])


def test_a_constant_window_is_not_cumulative_for_its_padding():
    text = lower_for_any(lambda x: lax.reduce_window(x, 0.0, lax.add, (2,), (1,), [(x.shape[0] - 1, 0)]), "n + 1")
    with pytest.raises(RuntimeError, match="only in a cumulative reduction"):
        tool("hop-opt", text)


def test_other_forms_are_refused_with_advice(tmp_path):
    with pytest.raises(RuntimeError, match="print_generic_op_form=True"):
        tool("hopc", jax.jit(jnp.sin).lower(STEPS).as_text(), "run", "-")
    (artifact := tmp_path / "sin.mlirbc").write_bytes(export.export(jax.jit(jnp.sin))(STEPS).mlir_module_serialized)
    with pytest.raises(RuntimeError, match="stablehlo-translate --deserialize"):
        tool("hopc", "", "run", artifact)
