"""JAX: as written and with the input product hoisted, each rolled and unrolled, and with inner loops bounded."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp

from suites import Case
from variants import Options, Variant
from workloads import Math


def while_loop(condition: Any, body: Any, init: Any) -> Any:
    return jax.lax.while_loop(lambda c: condition(*c), lambda c: body(*c), init)


def bounded_loop(trips: int, skips: bool, condition: Any, body: Any, init: Any) -> Any:
    """A while loop that JAX can differentiate. The trips after its end are either skipped or discarded."""

    def step(carry: Any, _: None) -> Any:
        if skips:
            return jax.lax.cond(condition(*carry), body, lambda *same: same, *carry), None
        return jax.tree.map(partial(jnp.where, condition(*carry)), body(*carry), carry), None

    return jax.lax.scan(step, init, length=trips)[0]


def waiting(function: Callable[..., Any], *arguments: Any) -> Callable[[], Any]:
    compiled = jax.jit(function)
    return lambda: jax.block_until_ready(compiled(*arguments))


def forward(run: Callable[..., Any], inputs: Any) -> list[Any]:
    return [run(*inputs)]


def training(run: Callable[..., Any], inputs: Any, dys: Any) -> list[Any]:
    return jax.tree.leaves(jax.value_and_grad(lambda inputs: (run(*inputs) * dys).sum())(inputs))


def variants(case: Case, options: Options) -> Iterator[Variant]:
    jax.config.update("jax_enable_x64", case.dtype == "float64")
    if options.device == "cuda":
        jax.config.update("jax_default_matmul_precision", "tensorfloat32" if options.tf32 else "highest")
    jax.clear_caches()
    m = Math(jnp, jax.nn.sigmoid, jax.nn.logsumexp, jax.lax.cond, while_loop)
    inputs = jax.device_put(case.inputs(), jax.devices(options.device)[0])
    forms = {"jax": m}
    if trips := case.workload.most_trips:
        forms["jax+bounded"] = replace(m, while_loop=partial(bounded_loop, trips, False))
        forms["jax+bounded+cond"] = replace(m, while_loop=partial(bounded_loop, trips, True))
    for form, hoisted, unroll in itertools.product(forms, (False, True) if case.workload.project else (False,), (1, 8)):
        run = case.rollout(forms[form], partial(jax.lax.scan, unroll=unroll), hoisted)
        dys = jnp.asarray(case.cotangent(jax.eval_shape(run, *inputs).shape))
        name = f"{form}{'+hoisted' * hoisted}{'+unroll8' * (unroll > 1)}"
        yield Variant(name, "forward", waiting(partial(forward, run), inputs))
        yield Variant(name, "training", waiting(partial(training, run), inputs, dys))
