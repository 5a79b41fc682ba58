"""Hop: each plain program under `hop.jit`."""

from functools import partial

import hop
from specialists import Array, Calls
from specialists.problems import JAX_LIBRARIES, PROBLEMS


def through_jax(name: str, *inputs: Array) -> Calls:
    import jax

    from hop.jax import jit
    from specialists.with_jax import place

    yield "hop", partial(jit(partial(PROBLEMS[name].program, jax)), *place(inputs))


def variants(name: str, *inputs: Array) -> Calls:
    if name in JAX_LIBRARIES:
        yield from through_jax(name, *inputs)
        return
    yield "hop", partial(hop.jit(partial(PROBLEMS[name].program, hop)), *hop.device_put(inputs))
