"""JAX: as written and with the input product hoisted, each rolled and unrolled."""

import itertools
import os
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp

from suites import Case
from variants import Options, Variant
from workloads import Math


def while_loop(condition: Any, body: Any, init: Any) -> Any:
    return jax.lax.while_loop(lambda c: condition(*c), lambda c: body(*c), init)


def waiting(function: Callable[..., Any], *arguments: Any) -> Callable[[], Any]:
    compiled = jax.jit(function)
    return lambda: jax.block_until_ready(compiled(*arguments))


def loss(run: Callable[..., Any], inputs: Any, dys: Any) -> Any:
    return (run(*inputs) * dys).sum()


def variants(case: Case, options: Options) -> Iterator[Variant]:
    jax.config.update("jax_enable_x64", case.dtype == "float64")
    if options.device == "cuda":
        jax.config.update("jax_default_matmul_precision", "tensorfloat32" if options.tf32 else "highest")
    jax.clear_caches()
    m = Math(jnp, jax.nn.sigmoid, jax.nn.logsumexp, jax.lax.cond, while_loop)
    inputs = jax.device_put(case.inputs(), jax.devices(options.device)[0])
    tuned = "+tuned" * ("XLA_FLAGS" in os.environ)
    for hoisted, unroll in itertools.product((False, True) if case.workload.project else (False,), (1, 8)):
        run = case.rollout(m, partial(jax.lax.scan, unroll=unroll), hoisted)
        dys = jnp.asarray(case.cotangent(jax.eval_shape(run, *inputs).shape))
        name = f"jax{tuned}{'+hoisted' * hoisted}{'+unroll8' * (unroll > 1)}"
        yield Variant(name, "forward", waiting(run, *inputs))
        yield Variant(name, "training", waiting(jax.value_and_grad(partial(loss, run)), inputs, dys))
