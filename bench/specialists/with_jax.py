"""JAX: each plain program under `jax.jit`."""

from functools import partial
from types import SimpleNamespace

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.linalg import cho_solve

from specialists import Array, Calls
from specialists.problems import PROBLEMS
from with_jax import waiting

#: Where JAX keeps the names that Hop has at its top level.
HOMES = {
    jax: ["vmap", "value_and_grad"],
    jax.lax: ["scan", "while_loop"],
    jax.nn: ["sigmoid", "log_softmax", "logsumexp"],
    jnp.linalg: ["solve", "cholesky"],
}
NAMES = vars(jnp) | {name: getattr(home, name) for home, names in HOMES.items() for name in names}


def variants(name: str, *inputs: Array) -> Calls:
    jax.config.update("jax_enable_x64", np.float64 in [leaf.dtype for leaf in jax.tree.leaves(inputs)])
    jax.clear_caches()
    program, arguments = PROBLEMS[name].program, jax.device_put(inputs)
    yield "jax", waiting(partial(program, SimpleNamespace(**NAMES)), *arguments)
    if name.startswith("kalman"):
        yield "jax+cho_solve", waiting(partial(program, SimpleNamespace(**NAMES, cho_solve=cho_solve)), *arguments)
