"""The sets of workloads that `compare.py` can run."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from workloads import WORKLOADS, Array, Carry, Inputs, Math, Params, Workload, gated, gru_step, lstm_step, weights


@dataclass(frozen=True)
class Case:
    workload: Workload
    dtype: str = "float32"

    def inputs(self) -> Inputs:
        params, init, xs = self.workload.make(np.random.default_rng(0))
        return (
            {name: value.astype(self.dtype) for name, value in params.items()},
            tuple(value.astype(self.dtype) for value in init),
            xs.astype(self.dtype),
        )

    def cotangent(self, shape: tuple[int, ...]) -> Array:
        """`dys`. Training computes `sum(ys * dys)` and its gradient in the parameters, init and xs."""
        return np.random.default_rng(1).normal(size=shape).astype(self.dtype)

    def rollout(self, m: Math, scan: Callable[..., Any], hoisted: bool = False) -> Callable[..., Array]:
        """The program as written, or with the input product moved out of the loop by hand."""
        w = self.workload
        project = w.project or (lambda m, p, x: x)

        def run(p: Params, init: Carry, xs: Array) -> Array:
            if hoisted:
                return scan(lambda c, x: w.step(m, p, c, x), init, project(m, p, xs))[1]
            return scan(lambda c, x: w.step(m, p, c, project(m, p, x)), init, xs)[1]

        return run


def make_fast_weights(rng: np.random.Generator) -> Inputs:
    p = {name: weights(rng, 64, 32) for name in "qkv"}
    return p, (rng.normal(0, 0.1, (8, 32, 32)),), rng.normal(size=(512, 8, 64))


def fast_weights_step(m: Math, p: Params, carry: Carry, x: Array) -> tuple[Carry, Array]:
    """The delta rule: each row of the batch keeps a matrix, and corrects what it recalls for a key."""
    query, key, value = x @ p["q"], 0.2 * m.xp.tanh(x @ p["k"]), x @ p["v"]
    error = value - (key[:, None, :] @ carry[0])[:, 0]
    memory = 0.95 * carry[0] + key[:, :, None] * error[:, None, :]
    return (memory,), (query[:, None, :] @ memory)[:, 0]


def make_neural_ode(rng: np.random.Generator) -> Inputs:
    p = {"w1": weights(rng, 24, 96), "b1": rng.uniform(-0.1, 0.1, 96), "w2": weights(rng, 96, 24)}
    return p, (rng.normal(size=(32, 24)),), rng.normal(size=(256, 32, 24))


def neural_ode_step(m: Math, p: Params, carry: Carry, x: Array) -> tuple[Carry, Array]:
    """A Runge-Kutta step of a driven two-layer vector field."""

    def field(y: Array) -> Array:
        return m.xp.tanh(y @ p["w1"] + p["b1"]) @ p["w2"] - y + x

    y, dt = carry[0], 0.1
    k1 = field(y)
    k2 = field(y + dt / 2 * k1)
    k3 = field(y + dt / 2 * k2)
    y = y + dt / 6 * (k1 + 2 * k2 + 2 * k3 + field(y + dt * k3))
    return (y,), y


def make_attention(rng: np.random.Generator) -> Inputs:
    p = {"memory": rng.normal(size=(6, 40, 80)), "wq": weights(rng, 80, 80), "wh": weights(rng, 80, 80)}
    return p, (rng.normal(size=(6, 80)),), rng.normal(size=(384, 6, 80))


def attention_step(m: Math, p: Params, carry: Carry, x: Array) -> tuple[Carry, Array]:
    """A decoder that attends to a memory of its own for each row of the batch."""
    scores = (p["memory"] * (carry[0] @ p["wq"])[:, None, :]).sum(-1) / 9
    shares = m.xp.exp(scores - m.logsumexp(scores, 1)[:, None])
    h = m.xp.tanh(carry[0] @ p["wh"] + (shares[:, :, None] * p["memory"]).sum(1) + x)
    return (h,), h


def awkward_sizes() -> dict[str, Case]:
    cases = {}
    for name, step, gates, states in ("lstm", lstm_step, 4, 2), ("gru", gru_step, 3, 1):
        for hidden in 50, 100, 200, 512:
            for batch in 1, 3, 64:
                cases[f"{name}_h{hidden}_b{batch}"] = Case(gated(step, gates, states, 64, batch, hidden, name.upper()))
        cases[f"{name}_f64"] = Case(WORKLOADS[name], "float64")
    return cases


def large_sizes() -> dict[str, Case]:
    return {
        f"{name}_h{hidden}_b{batch}": Case(gated(step, gates, states, 64, batch, hidden, name.upper()))
        for name, step, gates, states in (("lstm", lstm_step, 4, 2), ("gru", gru_step, 3, 1))
        for hidden in (100, 512, 1024)
        for batch in (1, 64, 256)
    }


SUITES: dict[str, dict[str, Case]] = {
    "main": {name: Case(workload) for name, workload in WORKLOADS.items()},
    "sizes": awkward_sizes(),
    "large": large_sizes(),
    "cells": {
        "fast_weights": Case(Workload(make_fast_weights, fast_weights_step)),
        "neural_ode": Case(Workload(make_neural_ode, neural_ode_step)),
        "attention": Case(Workload(make_attention, attention_step)),
    },
}
CASES = {name: case for suite in SUITES.values() for name, case in suite.items()}
