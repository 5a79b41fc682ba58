"""Loops that draw random numbers, take derivatives in forward mode, or hold complex or narrow numbers.

A program that draws returns averages, so that JAX may use any of its generators.
"""

import math
from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator

from specialists import Array, Arrays
from specialists.problems.common import noise
from specialists.problems.networks import lstm_cell

PARTICLES, PERSISTENCE, SHOCK = 10_000, 0.95, 0.3


def make_volatile_returns(rng: Generator) -> Arrays:
    """A seed, and returns whose log-variance wanders."""
    levels = [0.0]
    for shock in rng.normal(0, SHOCK, 499):
        levels.append(PERSISTENCE * levels[-1] + shock)
    return np.int32(1), noise(rng, 500) * np.exp(np.array(levels, np.float32) / 2)


def filter_particles(m: Any, seed: Array, returns: Array) -> Arrays:
    """A bootstrap filter with systematic resampling. It gives the log-likelihood and the mean level at each step."""

    def assimilate(state: Arrays, change: Array) -> Any:
        key, for_move, for_offset = m.random.split(state[0], 3)
        levels = PERSISTENCE * state[1] + SHOCK * m.random.normal(for_move, (PARTICLES,), np.float32)
        log_weights = -0.5 * (levels + change**2 * m.exp(-levels) + math.log(math.tau))
        total = m.logsumexp(log_weights)
        weights = m.exp(log_weights - total)
        comb = (m.arange(PARTICLES, dtype=np.float32) + m.random.uniform(for_offset, (), np.float32)) / PARTICLES
        return (key, levels[m.searchsorted(m.cumsum(weights), comb)]), (total - math.log(PARTICLES), weights @ levels)

    key, first = m.random.split(m.random.key(seed))
    _, (evidence, means) = m.scan(assimilate, (key, m.random.normal(first, (PARTICLES,), np.float32)), returns)
    return [evidence.sum(), means]


PATHS, DAYS = 50_000, 250


def make_market(rng: Generator) -> Arrays:
    """A seed; the mean, the reversion and the volatility of the variance, and its correlation with the price."""
    return np.int32(2), np.array([0.04, 1.5, 0.3, -0.7], np.float32)


def simulate_market(m: Any, seed: Array, model: Array) -> Arrays:
    """Heston's model by Euler and Maruyama. It gives the price of a call, and the mean final variance."""
    mean, reversion, volatility, correlation = model

    def advance(state: Arrays, key: Array) -> Any:
        log_price, variance = state
        first, second = (m.random.normal(part, (PATHS,), np.float32) for part in m.random.split(key))
        positive = m.maximum(variance, 0)
        spread = m.sqrt(positive / DAYS)
        shock = correlation * first + m.sqrt(1 - correlation**2) * second
        variance += reversion / DAYS * (mean - positive) + volatility * spread * shock
        return (log_price - 0.5 / DAYS * positive + spread * first, variance), None

    start = m.zeros(PATHS, np.float32), m.full(PATHS, mean)
    (log_price, variance), _ = m.scan(advance, start, m.random.split(m.random.key(seed), DAYS))
    return [m.mean(m.maximum(m.exp(log_price) - 1, 0)), m.mean(variance)]


CHAINS, DRAWS, LEAPS, LEAP = 4, 1000, 10, 0.04


def make_survey(rng: Generator) -> Arrays:
    """A seed, the features of 500 cases, and their labels."""
    features = noise(rng, (500, 16))
    return np.int32(3), features, (features @ noise(rng, 16, 0.5) > rng.logistic(size=500)).astype(np.float32)


def sample_posterior(m: Any, seed: Array, features: Array, labels: Array) -> Arrays:
    """Hamiltonian Monte Carlo on a logistic regression. It gives the posterior mean and the share accepted."""

    def energy(weights: Array) -> Array:
        logits = features @ weights
        return m.sum(m.softplus(logits) - labels * logits) + 0.5 * weights @ weights

    def leap(state: Arrays, _: None) -> Any:
        position, momentum, slope = state
        momentum -= LEAP / 2 * slope
        position += LEAP * momentum
        slope = m.grad(energy)(position)
        return (position, momentum - LEAP / 2 * slope, slope), None

    def transition(state: Arrays, key: Array) -> Any:
        position, level, slope = state
        for_push, for_test = m.random.split(key)
        push = m.random.normal(for_push, position.shape, np.float32)
        (end, momentum, end_slope), _ = m.scan(leap, (position, push, slope), None, length=LEAPS)
        end_level = energy(end)
        gain = level - end_level + 0.5 * (push @ push - momentum @ momentum)
        accepts = m.log(m.random.uniform(for_test, (), np.float32)) < gain
        state = tuple(m.where(accepts, new, old) for new, old in zip((end, end_level, end_slope), state, strict=True))
        return state, (state[0], accepts)

    def run_chain(key: Array) -> Any:
        start = m.zeros(features.shape[1], np.float32)
        return m.scan(transition, (start, *m.value_and_grad(energy)(start)), m.random.split(key, DRAWS))[1]

    draws, accepted = m.vmap(run_chain)(m.random.split(m.random.key(seed), CHAINS))
    return [draws.mean((0, 1)), accepted.mean()]


TICK = 0.1
BEACONS = np.array([[-60.0, -40.0], [-70.0, 90.0]])


def drive(m: Any, state: Array) -> Array:
    """The state of a vehicle is its position, its heading, its speed and its rate of turn."""
    _, _, heading, speed, turn = state
    return state + TICK * m.stack([speed * m.cos(heading), speed * m.sin(heading), turn, 0 * speed, 0 * turn])


def sight(m: Any, state: Array) -> Array:
    """The range and the bearing from each beacon."""
    east, north = state[0] - BEACONS[:, 0], state[1] - BEACONS[:, 1]
    return m.concatenate([m.sqrt(east**2 + north**2), m.arctan2(north, east)])


def make_sightings(rng: Generator) -> Arrays:
    """The first state, the variances of the sensors, and their readings."""
    states, variances = [np.array([0, 0, 0, 2, 0.1])], np.array([1e-2, 1e-2, 1e-4, 1e-4])
    for _ in range(10_000):
        states.append(drive(np, states[-1]))
    readings = np.array([sight(np, state) for state in states[1:]])
    return states[0], variances, readings + np.sqrt(variances) * rng.normal(size=readings.shape)


def track_vehicle(m: Any, start: Array, variances: Array, readings: Array) -> Arrays:
    """An extended Kalman filter, whose Jacobians come from `jacfwd`."""

    def assimilate(belief: Arrays, reading: Array) -> Any:
        motion, mean = m.jacfwd(partial(drive, m))(belief[0]), drive(m, belief[0])
        covariance = motion @ belief[1] @ motion.T + 1e-4 * m.eye(5)
        sensors = m.jacfwd(partial(sight, m))(mean)
        seen = sensors @ covariance
        gain = m.solve(seen @ sensors.T + variances * m.eye(4), seen).T
        mean += gain @ (reading - sight(m, mean))
        covariance -= gain @ seen
        return (mean, 0.5 * (covariance + covariance.T)), mean

    return [m.scan(assimilate, (start, m.eye(5)), readings)[1]]


def make_oscillator_bank(rng: Generator) -> Arrays:
    """Inputs by step and row, then 128 complex poles, and the complex weights into and out of them."""
    poles = rng.uniform(0.9, 0.999, 128) * np.exp(1j * rng.uniform(0, math.pi / 4, 128))
    into, out = (noise(rng, shape, 0.1) + 1j * noise(rng, shape, 0.1) for shape in ((16, 128), (128, 16)))
    return noise(rng, (4096, 8, 16)), poles.astype(np.complex64), into, out


def resonate(m: Any, inputs: Array, poles: Array, into: Array, out: Array) -> Arrays:
    """A linear recurrent unit. JAX also gets a turn with an associative scan."""
    drives = inputs @ into
    if hasattr(m, "regroups"):
        pairs = m.broadcast_to(poles, drives.shape), drives
        states = m.associative_scan(lambda a, b: (a[0] * b[0], b[0] * a[1] + b[1]), pairs)[1]
    else:
        states = m.scan(lambda state, drive: (poles * state + drive,) * 2, m.zeros_like(drives[0]), drives)[1]
    return [(states @ out).real]


def make_ecosystem(rng: Generator) -> Arrays:
    """The four rates of Lotka and Volterra's equations, and the first numbers of prey and of predators."""
    return np.array([1.5, 1.0, 3.0, 1.0]), np.array([1.0, 1.0])


def find_sensitivities(m: Any, rates: Array, start: Array) -> Arrays:
    """The Jacobian in the rates of 2,000 steps of Runge and Kutta's method."""

    def follow(rates: Array) -> Array:
        def slope(y: Array) -> Array:
            return m.stack([y[0] * (rates[0] - rates[1] * y[1]), y[1] * (rates[3] * y[0] - rates[2])])

        def advance(y: Array, _: None, step: float = 0.005) -> Any:
            k1 = slope(y)
            k2 = slope(y + step / 2 * k1)
            k3 = slope(y + step / 2 * k2)
            return (y + step / 6 * (k1 + 2 * k2 + 2 * k3 + slope(y + step * k3)),) * 2

        return m.scan(advance, start, None, length=2000)[1]

    return [m.jacfwd(follow)(rates)]


def make_wide_lstm(is_narrow: bool, rng: Generator) -> Arrays:
    """The inputs of one row, and a layer of hidden size 1024 whose matrices are f32 or bf16."""
    matrices = [noise(rng, (rows, 4096), rows**-0.5) for rows in (64, 1024)]
    if is_narrow:
        from ml_dtypes import bfloat16

        matrices = [matrix.astype(bfloat16) for matrix in matrices]
    return noise(rng, (256, 1, 64)), *matrices, noise(rng, 4096, 0.1)


def run_wide_lstm(m: Any, xs: Array, *layer: Array) -> Arrays:
    return [m.scan(partial(lstm_cell, m, layer), (m.zeros((1, 1024), np.float32),) * 2, xs)[1]]
