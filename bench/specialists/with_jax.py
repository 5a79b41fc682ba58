"""JAX: each plain program under `jax.jit`."""

import itertools
from functools import partial
from types import SimpleNamespace
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.linalg import cho_solve

from specialists import Array, Arrays, Calls
from specialists.problems import JAX_LIBRARIES, PROBLEMS, SCIENCE
from with_jax import waiting

#: Where JAX keeps the names that Hop has at its top level.
HOMES = {
    jax: ["vmap", "grad", "value_and_grad", "jacfwd", "random"],
    jax.lax: ["scan", "while_loop", "associative_scan"],
    jax.nn: ["sigmoid", "softplus", "log_softmax", "logsumexp"],
    jnp.linalg: ["solve", "cholesky"],
}
NAMES = vars(jnp) | {name: getattr(home, name) for home, names in HOMES.items() for name in names}
GENERATORS = "rbg", "unsafe_rbg", "philox4x32"


def list_tunings(name: str) -> dict[str, dict[str, Any]]:
    """The other ways in which JAX runs a program, each as the names that it replaces."""
    if name.startswith("kalman"):
        return {"+cho_solve": {"cho_solve": cho_solve}}
    if name not in SCIENCE:
        return {}
    loops: dict[str, dict[str, Any]] = {"": {}, "+unroll8": {"scan": partial(jax.lax.scan, unroll=8)}}
    if name == "lru":
        loops["+associative"] = {"regroups": True}
    generators: dict[str, dict[str, Any]] = {"": {}}
    for impl in GENERATORS if PROBLEMS[name].draws else ():
        random = SimpleNamespace(**vars(jax.random) | {"key": partial(jax.random.key, impl=impl)})
        generators[f"+{impl}"] = {"random": random}
    return {a + b: generators[a] | loops[b] for a, b in itertools.product(generators, loops) if a + b}


def place(inputs: Arrays) -> Any:
    """Starts JAX afresh, in the precision of the inputs, and gives them as its arrays."""
    jax.config.update("jax_enable_x64", np.float64 in [leaf.dtype for leaf in jax.tree.leaves(inputs)])
    jax.clear_caches()
    return jax.device_put(inputs)


def variants(name: str, *inputs: Array) -> Calls:
    program, arguments = PROBLEMS[name].program, place(inputs)
    yield "jax", waiting(partial(program, jax if name in JAX_LIBRARIES else SimpleNamespace(**NAMES)), *arguments)
    for label, names in list_tunings(name).items():
        yield f"jax{label}", waiting(partial(program, SimpleNamespace(**NAMES | names)), *arguments)
