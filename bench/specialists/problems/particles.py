"""Bodies that attract each other, and neurons that fire."""

from typing import Any

import numpy as np
from numpy.random import Generator

from specialists import Array, Arrays
from specialists.problems.common import noise

KICKS, INTERVAL, SOFTENING = 100, 1e-3, 1e-2


def make_cluster(rng: Generator) -> Arrays:
    """The masses, positions and velocities of the bodies."""
    return (rng.uniform(0.5, 1.5, 256) / 256).astype(np.float32), noise(rng, (256, 3)), noise(rng, (256, 3), 0.1)


def orbit(m: Any, masses: Array, positions: Array, velocities: Array) -> Arrays:
    def kick_and_drift(state: Arrays, _: None) -> Any:
        position, velocity = state
        apart = position[None] - position[:, None]
        squared = m.sum(apart * apart, -1) + SOFTENING
        velocity = velocity + INTERVAL * m.sum(apart * (masses / (squared * m.sqrt(squared)))[:, :, None], 1)
        return (position + INTERVAL * velocity, velocity), None

    return list(m.scan(kick_and_drift, (positions, velocities), None, length=KICKS)[0])


LEAK, THRESHOLD, REFRACTORY_STEPS = 0.9375, 1.0, 4


def make_stimulus(rng: Generator) -> Arrays:
    """Each neuron's gain, and the current that all get at each step."""
    return rng.uniform(0.02, 0.2, 4096).astype(np.float32), rng.uniform(0, 2, 5000).astype(np.float32)


def fire(m: Any, gains: Array, currents: Array) -> Arrays:
    """How often each of a population of leaky integrate-and-fire neurons spikes."""

    def integrate(state: Arrays, current: Array) -> Any:
        potential, rest = state
        potential = m.where(rest > 0, 0.0, LEAK * potential + gains * current)
        spikes = potential > THRESHOLD
        return (m.where(spikes, 0.0, potential), m.where(spikes, REFRACTORY_STEPS, rest - 1)), spikes

    _, raster = m.scan(integrate, (m.zeros_like(gains), m.zeros(gains.shape, np.int32)), currents)
    return [m.sum(raster.astype(np.float32), 0)]
