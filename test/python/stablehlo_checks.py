"""Compares what Hop makes of JAX's StableHLO with what XLA makes of it, and draws ops with random attributes."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

import hop.jax

TOLERANCES = {"bfloat16": 2e-2, "float16": 4e-3, "float32": 2e-5, "float64": 1e-11}


def jit_quickly(function):
    """Most of these tests' time is XLA's, to compile the reference."""
    return jax.jit(function, compiler_options={"xla_backend_optimization_level": 0})


def check(cases, target="interp", exact=False):
    """`cases` maps a name to a function and its arguments. One compilation takes them all."""

    def everything(arguments):
        return {name: function(*arguments[name]) for name, (function, *_) in cases.items()}

    arguments = {name: case[1:] for name, case in cases.items()}
    with jax.enable_x64():
        got = hop.jax.jit(everything, target=target)(arguments)
        expected = jit_quickly(everything)(arguments)
    faults = []
    for name in cases:
        for ours, theirs in zip(jax.tree.leaves(got[name]), jax.tree.leaves(expected[name]), strict=True):
            try:
                compare(np.asarray(ours), np.asarray(theirs), exact)
            except AssertionError as error:
                faults.append(f"{name}: {error}")
    assert not faults, "\n".join(faults)


def compare(ours, theirs, exact=False):
    assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
    if not jnp.issubdtype(theirs.dtype, jnp.inexact):
        np.testing.assert_array_equal(ours, theirs)
        return
    tolerance = 0 if exact else TOLERANCES[jnp.finfo(theirs.dtype).dtype.name]
    wide = np.complex128 if np.iscomplexobj(theirs) else np.float64
    ours, theirs = ours.astype(wide), theirs.astype(wide)
    np.testing.assert_allclose(ours, theirs, rtol=tolerance, atol=tolerance)
    if exact:
        np.testing.assert_array_equal(*(np.signbit(x.real[theirs == 0]) for x in (ours, theirs)), "the signs of zeros")


def sample(rng, shape, dtype=np.float64):
    """Small whole numbers, so that no sum depends on its order."""
    values = rng.integers(-9, 10, shape)
    if jnp.issubdtype(dtype, jnp.complexfloating):
        values = values + 1j * rng.integers(-9, 10, shape)
    return np.asarray(values > 0 if dtype == np.bool_ else values).astype(dtype)


def pick(rng, options):
    return options[rng.integers(len(options))]


def numbers(rng, low, high, count):
    return tuple(rng.integers(low, high + 1, count).tolist())


def subset(rng, items):
    """In a random order."""
    return tuple(rng.permutation(np.array(items, int))[: rng.integers(len(items) + 1)].tolist())


def draw_windows(rng):
    """An operand, indices, the size of each window, and the five lists of axes that gather and scatter share."""
    shape = numbers(rng, 1, 5, rng.integers(1, 5))
    axes = range(len(shape))
    batching = tuple(sorted(subset(rng, axes)[:2])) if rng.random() < 0.4 else ()
    free = [axis for axis in axes if axis not in batching]
    indexed, collapsed = subset(rng, free), tuple(sorted(subset(rng, free)))
    sizes = tuple(1 if axis in batching + collapsed else int(rng.integers(1, shape[axis] + 1)) for axis in axes)
    batch = list(numbers(rng, 1, 3, len(batching) + rng.integers(3)))
    partners = tuple(rng.permutation(len(batch))[: len(batching)].tolist())
    for own, partner in zip(batching, partners, strict=True):
        batch[partner] = shape[own]
    rank = len(batch) + len(free) - len(collapsed)
    window_axes = tuple(sorted(rng.permutation(rank)[len(batch) :].tolist()))
    indices = rng.integers(-1, 5, (*batch, len(indexed))) // pick(rng, [1, 2, 2])
    indices = indices.astype(pick(rng, [np.int32, np.int32, np.int64, np.int8, np.uint32]))
    operand = sample(rng, shape, pick(rng, [np.float32, np.float64, np.int32, np.uint8]))
    return operand, indices, sizes, (window_axes, collapsed, indexed, batching, partners)


def draw_gather(rng):
    operand, indices, sizes, axes = draw_windows(rng)
    mode = pick(rng, ["clip", "promise_in_bounds", "fill"])
    gather = partial(lax.gather, dimension_numbers=lax.GatherDimensionNumbers(*axes), slice_sizes=sizes, mode=mode)
    return gather, operand, indices


def draw_scatter(rng):
    operand, indices, sizes, axes = draw_windows(rng)
    if indices.size == 0:
        # Where no axis is indexed, XLA applies only the last update.
        return draw_scatter(rng)
    gather = partial(lax.gather, dimension_numbers=lax.GatherDimensionNumbers(*axes), slice_sizes=sizes)
    updates = sample(rng, jax.eval_shape(gather, operand, indices).shape, operand.dtype)
    scatter = pick(rng, [lax.scatter, lax.scatter_add, lax.scatter_add, lax.scatter_sub, lax.scatter_max])
    return (
        partial(scatter, dimension_numbers=lax.ScatterDimensionNumbers(*axes), mode="drop"),
        operand,
        indices,
        updates,
    )


def draw_dot(rng):
    batch, summed, rows, columns = (numbers(rng, 1, 3, rng.integers(3)) for _ in range(4))
    given, wanted = pick(
        rng,
        [(np.float32, None), (np.int8, np.int32), (jnp.bfloat16, np.float32), (np.complex64, None), (np.bool_, None),
         (np.uint8, None), (np.int32, np.float32), (np.float32, np.float64)],
    )  # fmt: skip
    factors, batching, contracting = [], [], []
    for own in rows, columns:
        order = rng.permutation(len(batch + summed + own))
        factors.append(sample(rng, batch + summed + own, given).transpose(order))
        places = np.argsort(order).tolist()
        batching.append(places[: len(batch)])
        contracting.append(places[len(batch) : len(batch + summed)])
    return partial(lax.dot_general, dimension_numbers=(contracting, batching), preferred_element_type=wanted), *factors


def draw_convolution(rng):
    spatial, dtype = pick(rng, [0, 1, 1, 2, 2, 3]), pick(rng, [np.float32, np.float64, np.int32, np.complex64])
    features, parts = pick(rng, [(1, 1), (1, 1), (2, 1), (1, 2)])
    batch, inputs, outputs = numbers(rng, 1, 2, 3)
    layouts = [tuple(rng.permutation(spatial + 2).tolist()) for _ in range(3)]
    x = sample(rng, (batch * parts, inputs * features, *numbers(rng, 3, 6, spatial)), dtype)
    kernel = sample(rng, (outputs * features * parts, inputs, *numbers(rng, 1, 3, spatial)), dtype)
    convolve = partial(
        lax.conv_general_dilated,
        window_strides=numbers(rng, 1, 3, spatial),
        padding=[numbers(rng, -1, 3, 2) for _ in range(spatial)],
        lhs_dilation=numbers(rng, 1, 2, spatial),
        rhs_dilation=numbers(rng, 1, 2, spatial),
        dimension_numbers=lax.ConvDimensionNumbers(*layouts),
        feature_group_count=features,
        batch_group_count=parts,
    )
    return convolve, x.transpose(np.argsort(layouts[0])), kernel.transpose(np.argsort(layouts[1]))


def draw_reduce_window(rng):
    rank = int(rng.integers(1, 4))
    window, strides = numbers(rng, 1, 4 if rank < 3 else 2, rank), numbers(rng, 1, 3, rank)
    padding = [numbers(rng, 0, 2, 2) for _ in range(rank)]
    x = sample(rng, numbers(rng, 3, 7, rank), np.float32)
    if rng.random() < 0.3:
        init, combine = pick(rng, [(-np.inf, lax.max), (np.inf, lax.min)])
        pool = partial(lax.reduce_window, init_value=init, computation=combine, window_dimensions=window)
        return jax.grad(lambda x: jnp.clip(pool(x, window_strides=strides, padding=padding) ** 2, 0, 99).sum()), x
    init, combine = pick(rng, [(0, lax.add), (-np.inf, lax.max), (np.inf, lax.min), (0, lambda a, b: abs(a) + abs(b))])
    dilations = numbers(rng, 1, 2, rank), numbers(rng, 1, 2, rank)
    return lambda x: lax.reduce_window(x, np.float32(init), combine, window, strides, padding, *dilations), x


DRAWS = [draw_gather, draw_scatter, draw_dot, draw_convolution, draw_reduce_window]


def draw_cases(draw, seeds):
    with jax.enable_x64():
        return {f"seed {seed}": draw(np.random.default_rng(seed)) for seed in seeds}
