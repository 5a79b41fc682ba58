"""Bodies that attract each other, and neurons that fire."""

import numpy as np
from numba import get_num_threads, prange
from numpy import float32

from specialists import Array, Arrays, Call
from specialists.kernels.common import Compiler, filling
from specialists.problems.particles import INTERVAL, KICKS, LEAK, REFRACTORY_STEPS, SOFTENING, THRESHOLD


def orbit(compiled: Compiler, masses: Array, positions: Array, velocities: Array) -> Call:
    """Each coordinate has an array of its own, so that the inner loop vectorises."""

    def kernel(masses: Array, position: Array, velocity: Array) -> Arrays:
        x, y, z, interval = position[0], position[1], position[2], float32(INTERVAL)
        for _ in range(KICKS):
            for i in prange(masses.size):
                ax = ay = az = float32(0)
                for j in range(masses.size):
                    dx, dy, dz = x[j] - x[i], y[j] - y[i], z[j] - z[i]
                    squared = dx * dx + dy * dy + dz * dz + float32(SOFTENING)
                    pull = masses[j] / (squared * np.sqrt(squared))
                    ax, ay, az = ax + pull * dx, ay + pull * dy, az + pull * dz
                velocity[0, i] += interval * ax
                velocity[1, i] += interval * ay
                velocity[2, i] += interval * az
            for axis in range(3):
                for i in range(masses.size):
                    position[axis, i] += interval * velocity[axis, i]
        return position.T, velocity.T

    run = compiled(kernel)
    return lambda: run(masses, positions.T.copy(), velocities.T.copy())


def fire(compiled: Compiler, gains: Array, currents: Array) -> Call:
    """Each thread takes a group of neurons, and counts their spikes as it goes."""
    groups = np.gcd(get_num_threads(), gains.size // 16)
    width = int(gains.size // groups)

    def kernel(gains: Array, currents: Array, counts: Array) -> None:
        for group in prange(groups):
            gain, count = gains[group].copy(), np.zeros(width, float32)
            potentials, rests = np.zeros(width, float32), np.zeros(width, np.int32)
            for current in currents:
                for n in range(width):
                    # Loads outside the conditionals let the loop vectorise without masks.
                    rest, charged = rests[n], float32(LEAK) * potentials[n] + gain[n] * current
                    potential = float32(0) if rest > 0 else charged
                    spikes = potential > float32(THRESHOLD)
                    potentials[n] = float32(0) if spikes else potential
                    rests[n] = np.int32(REFRACTORY_STEPS) if spikes else np.int32(rest - 1)
                    count[n] += float32(spikes)
            for n in range(width):
                counts[group, n] = count[n]

    grouped = gains.reshape(groups, width)
    call = filling(np.empty_like(grouped), compiled(kernel), grouped, currents)
    return lambda: [call()[0].ravel()]
