"""An ensemble of ordinary differential equations, and a partial one."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.random import Generator

from specialists import Array, Arrays
from specialists.problems.common import loss_and_gradients, noise

#: The Dormand-Prince pair. Its last stage is the fifth-order solution, whose slope starts the next step.
COUPLINGS = (
    (1 / 5,),
    (3 / 40, 9 / 40),
    (44 / 45, -56 / 15, 32 / 9),
    (19372 / 6561, -25360 / 2187, 64448 / 6561, -212 / 729),
    (9017 / 3168, -355 / 33, 46732 / 5247, 49 / 176, -5103 / 18656),
    (35 / 384, 0.0, 500 / 1113, 125 / 192, -2187 / 6784, 11 / 84),
)
FOURTH_ORDER = (5179 / 57600, 0.0, 7571 / 16695, 393 / 640, -92097 / 339200, 187 / 2100, 1 / 40)
ERROR_WEIGHTS = tuple(fifth - fourth for fifth, fourth in zip((*COUPLINGS[-1], 0), FOURTH_ORDER, strict=True))
DURATION, FIRST_STEP, TOLERANCE = 20.0, 0.01, 1e-6
#: A step grows by SAFETY / error^(1/5), within these bounds.
SAFETY, LEAST_GROWTH, MOST_GROWTH = 0.9, 0.2, 5.0


def make_oscillators(rng: Generator) -> Arrays:
    """The damping of each Van der Pol oscillator, and its first position and velocity."""
    return rng.uniform(0.5, 10, 1024), rng.uniform(-2, 2, (1024, 2))


def blend(weights: Sequence[float], slopes: Arrays) -> Array:
    first, *rest = (weight * slope for weight, slope in zip(weights, slopes, strict=True) if weight)
    return sum(rest, first)


def integrate(m: Any, dampings: Array, starts: Array) -> Arrays:
    """Where each oscillator ends, with steps of its own size."""

    def follow(damping: Array, start: Array) -> Array:
        def slope_at(point: Array) -> Array:
            position, velocity = point[0], point[1]
            return m.stack([velocity, damping * (1 - position**2) * velocity - position])

        def try_step(state: Arrays) -> Arrays:
            remaining, wanted, point, slope = state
            step, slopes = m.minimum(wanted, remaining), [slope]
            for row in COUPLINGS:
                probe = point + step * blend(row, slopes)
                slopes += [slope_at(probe)]
            error = m.sqrt(m.mean((step * blend(ERROR_WEIGHTS, slopes) / (TOLERANCE * (1 + m.abs(point)))) ** 2))
            fails = error > 1
            return (
                m.where(fails, remaining, remaining - step),
                step * m.clip(SAFETY * error ** (-1 / 5), LEAST_GROWTH, MOST_GROWTH),
                m.where(fails, point, probe),
                m.where(fails, slope, slopes[-1]),
            )

        return m.while_loop(lambda state: state[0] > 0, try_step, (DURATION, FIRST_STEP, start, slope_at(start)))[2]

    return [m.vmap(follow)(dampings, starts)]


TICKS = 500


def make_membrane(rng: Generator) -> Arrays:
    """The stiffness of each cell, in the grid's units, and its first height. The rim is held at 0."""
    return (0.1 + 0.2 * rng.random((256, 256))).astype(np.float32), noise(rng, (256, 256))


def vibrate(m: Any, stiffness: Array, heights: Array) -> Arrays:
    def leapfrog(frames: Arrays, _: None) -> Any:
        now, past = frames
        rimmed = m.pad(now, 1)
        neighbours = rimmed[1:-1, :-2] + rimmed[1:-1, 2:] + rimmed[:-2, 1:-1] + rimmed[2:, 1:-1]
        return (stiffness * (neighbours - 4 * now) + 2 * now - past, now), None

    (final, _), _ = m.scan(leapfrog, (heights, heights), None, length=TICKS)
    return [final]


def invert(m: Any, stiffness: Array, heights: Array) -> Arrays:
    """How the mean square of the final heights depends on the stiffness."""
    return loss_and_gradients(m, lambda stiffness: m.mean(vibrate(m, stiffness, heights)[0] ** 2), stiffness)
