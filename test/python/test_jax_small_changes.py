"""JAX's `vmap` and `grad` make a step pass over a whole carry, of which Hop then touches only what changes."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import hop.jax


def conditional_add(table, at, x):
    return jax.lax.cond(x > 0, lambda: table.at[at].add(x), lambda: table)


def writes_in_a_loop(table, at, x):
    def trip(carry):
        return carry[0] + 1, carry[1].at[at + carry[0]].set(x)

    return jax.lax.while_loop(lambda carry: carry[0] < 2 * x, trip, (0, table))[1]


def copy_element(table, at, x):
    return table.at[at, 1].set(x * table[at + 1, 2])


def add_to_columns(table, at, x):
    return table.at[:, jnp.stack([at, at + 1])].add(x)


def run(change, table, places, xs):
    def step(table, inputs):
        table = change(table, *inputs)
        return table, table[inputs[0], 1]

    return jax.lax.scan(step, table, (places, xs))[1].sum()


def check(f, *batch):
    rng = np.random.default_rng(0)
    # Some places are beyond the table.
    inputs = rng.normal(size=(*batch, 100, 100)), rng.integers(0, 5, (*batch, 20)) ** 4, rng.normal(size=(*batch, 20))
    np.testing.assert_allclose(hop.jax.jit(f)(*inputs), jax.jit(f)(*inputs), rtol=1e-4, atol=1e-5)

    text = jax.jit(f).lower(*inputs).compiler_ir().operation.get_asm(print_generic_op_form=True)
    function = hop.Function(hop._core.parse_stablehlo(text, "test", lambda call: None))
    assert function.compile().workspace_bytes() < 1.5 * 4 * inputs[0].size


@pytest.mark.parametrize("change", [conditional_add, writes_in_a_loop, add_to_columns])
def test_a_batch_of_tables_is_stored_once(change):
    check(jax.vmap(partial(run, change)), 3)


def test_a_gradient_stores_one_table():
    check(jax.grad(partial(run, copy_element), 2))
