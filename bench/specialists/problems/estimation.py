"""A Kalman filter, an iterative solver, and a model of volatility."""

import math
from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator

from specialists import Array, Arrays
from specialists.problems.common import loss_and_gradients


def make_rotation(rng: Generator, size: int) -> Array:
    return np.linalg.svd(rng.normal(size=(size, size))).U


def make_state_space(rng: Generator) -> Arrays:
    """Readings, and then the model: its dynamics, its sensors, and the variances of the noise in each."""
    states, sensors = 32, 16
    matrices = 0.9 * make_rotation(rng, states), make_rotation(rng, states)[:sensors]
    return rng.normal(size=(1000, sensors)), *matrices, 0.1 + 0.1 * rng.random(states), 0.5 + rng.random(sensors)


def log_likelihood(m: Any, readings: Array, dynamics: Array, sensors: Array, drift: Array, jitter: Array) -> Array:
    identity, channels = m.eye(len(drift)), m.arange(len(jitter))

    def assimilate(belief: Arrays, reading: Array) -> Any:
        mean, covariance = belief
        seen = sensors @ covariance
        spread = seen @ sensors.T + jitter * m.eye(len(jitter))
        factor = m.cholesky(spread)

        def divide(x: Array) -> Array:
            # JAX also gets a turn in which it reuses the factor.
            return m.cho_solve((factor, True), x) if hasattr(m, "cho_solve") else m.solve(spread, x)

        residual = reading - sensors @ mean
        weighted = divide(residual)
        deviance = residual @ weighted + 2 * m.sum(m.log(factor[channels, channels]))
        mean, covariance = mean + weighted @ seen, covariance - seen.T @ divide(seen)
        return (dynamics @ mean, dynamics @ covariance @ dynamics.T + drift * identity), deviance

    _, deviances = m.scan(assimilate, (m.zeros_like(drift), identity), readings)
    return -0.5 * (m.sum(deviances) + readings.size * math.log(math.tau))


def score(m: Any, *inputs: Array) -> Arrays:
    return [log_likelihood(m, *inputs)]


def fit(m: Any, readings: Array, *model: Array) -> Arrays:
    return loss_and_gradients(m, partial(log_likelihood, m, readings), *model)


#: Conjugate gradients stop once the residual's norm is this share of the right-hand side's.
RESIDUAL = 1e-8


def make_system(rng: Generator) -> Arrays:
    """A positive definite matrix whose condition number is 1000, and a right-hand side."""
    root = make_rotation(rng, 512) * np.logspace(0, 1.5, 512)
    return root @ root.T, rng.normal(size=512)


def conjugate_gradients(m: Any, matrix: Array, target: Array) -> Arrays:
    def descend(state: Arrays) -> Arrays:
        misfit, solution, residual, heading = state
        response = matrix @ heading
        stride = misfit / (heading @ response)
        residual = residual - stride * response
        new_misfit = residual @ residual
        return new_misfit, solution + stride * heading, residual, residual + (new_misfit / misfit) * heading

    first = target @ target
    end = m.while_loop(lambda state: state[0] > RESIDUAL**2 * first, descend, (first, 0 * target, target, target))
    return [end[1]]


def make_returns(rng: Generator) -> Arrays:
    """The parameters omega, alpha and beta, and a series of returns."""
    return np.array([0.05, 0.1, 0.85]), rng.standard_normal(1_000_000)


def fit_volatility(m: Any, parameters: Array, returns: Array) -> Arrays:
    """The deviance of a GARCH(1, 1) model, and its gradient."""

    def deviance(parameters: Array) -> Array:
        def forecast(variance: Array, change: Array) -> Any:
            return parameters[0] + parameters[1] * change**2 + parameters[2] * variance, variance

        _, variances = m.scan(forecast, m.ones((), np.float64), returns)
        return m.sum(m.log(variances) + returns**2 / variances)

    return loss_and_gradients(m, deviance, parameters)
