"""An ensemble of ordinary differential equations, and a partial one."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import prange
from numpy import float32

from specialists import Array, Arrays, Call
from specialists.kernels.common import Compiler, filling, inline
from specialists.problems.simulation import (
    COUPLINGS,
    DURATION,
    ERROR_WEIGHTS,
    FIRST_STEP,
    LEAST_GROWTH,
    MOST_GROWTH,
    SAFETY,
    TICKS,
    TOLERANCE,
)


def integrate(compiled: Compiler, dampings: Array, starts: Array) -> Call:
    """A point is a complex number, so that every stage stays in registers."""
    (a21,), (a31, a32), (a41, a42, a43), (a51, a52, a53, a54), (a61, a62, a63, a64, a65), last = COUPLINGS
    (b1, _, b3, b4, b5, b6), (e1, _, e3, e4, e5, e6, e7) = last, ERROR_WEIGHTS

    @inline
    def slope_at(damping: float, point: complex) -> complex:
        return complex(point.imag, damping * (1 - point.real**2) * point.imag - point.real)

    @inline
    def times(weight: float, slope: complex) -> complex:
        return complex(weight * slope.real, weight * slope.imag)

    def kernel(dampings: Array, starts: Array, ends: Array) -> None:
        for n in prange(dampings.size):
            mu, y, remaining, h = dampings[n], complex(starts[n, 0], starts[n, 1]), DURATION, FIRST_STEP
            k1 = slope_at(mu, y)
            while remaining > 0:
                h = min(h, remaining)
                k2 = slope_at(mu, y + times(h * a21, k1))
                k3 = slope_at(mu, y + times(h, times(a31, k1) + times(a32, k2)))
                k4 = slope_at(mu, y + times(h, times(a41, k1) + times(a42, k2) + times(a43, k3)))
                k5 = slope_at(mu, y + times(h, times(a51, k1) + times(a52, k2) + times(a53, k3) + times(a54, k4)))
                mix = times(a61, k1) + times(a62, k2) + times(a63, k3) + times(a64, k4) + times(a65, k5)
                k6 = slope_at(mu, y + times(h, mix))
                probe = y + times(h, times(b1, k1) + times(b3, k3) + times(b4, k4) + times(b5, k5) + times(b6, k6))
                k7 = slope_at(mu, probe)
                mix = times(e1, k1) + times(e3, k3) + times(e4, k4) + times(e5, k5) + times(e6, k6) + times(e7, k7)
                off = times(h / TOLERANCE, mix)
                error = np.sqrt(((off.real / (1 + abs(y.real))) ** 2 + (off.imag / (1 + abs(y.imag))) ** 2) / 2)
                if error <= 1:
                    remaining, y, k1 = remaining - h, probe, k7
                h *= min(MOST_GROWTH, max(LEAST_GROWTH, SAFETY * error ** (-1 / 5)))
            ends[n, 0], ends[n, 1] = y.real, y.imag

    return filling(np.empty_like(starts), compiled(kernel), dampings, starts)


@inline
def leap(stiffness: Array, now: Array, past: Array, i: int, j: int) -> float:
    """Overwrites a cell of `past` with its next height, and gives its curvature. Both grids include the rim."""
    height = now[i + 1, j + 1]
    curvature: float = now[i + 1, j] + now[i + 1, j + 2] + now[i, j + 1] + now[i + 2, j + 1] - float32(4) * height
    past[i + 1, j + 1] = stiffness[i, j] * curvature + (height + height) - past[i + 1, j + 1]
    return curvature


def run_ticks(tick: Callable[..., None], stiffness: Array, now: Array, past: Array, extras: Any) -> Array:
    grids = [np.pad(now, 1), np.pad(past, 1)]
    for extra in extras:
        tick(stiffness, *grids, *extra)
        grids.reverse()
    return grids[0][1:-1, 1:-1]


def vibrate(compiled: Compiler, stiffness: Array, heights: Array) -> Call:
    @compiled
    def tick(stiffness: Array, now: Array, past: Array) -> None:
        for i in prange(len(stiffness)):
            for j in range(stiffness.shape[1]):
                leap(stiffness, now, past, i, j)

    return lambda: [run_ticks(tick, stiffness, heights, heights, [()] * TICKS)]


def invert(compiled: Compiler, stiffness: Array, heights: Array) -> Call:
    """By the adjoint method. The cotangent of the heights, times the stiffness, is a wave that runs back in time."""

    @compiled
    def record(stiffness: Array, now: Array, past: Array, curvatures: Array) -> None:
        for i in prange(len(stiffness)):
            for j in range(stiffness.shape[1]):
                curvatures[i, j] = leap(stiffness, now, past, i, j)

    @compiled
    def correlate(stiffness: Array, now: Array, past: Array, curvatures: Array, image: Array) -> None:
        for i in prange(len(stiffness)):
            for j in range(stiffness.shape[1]):
                image[i, j] += curvatures[i, j] * now[i + 1, j + 1]
                leap(stiffness, now, past, i, j)

    tape = np.empty((TICKS, *heights.shape), float32)

    def call() -> Arrays:
        final, image = run_ticks(record, stiffness, heights, heights, zip(tape)), np.zeros_like(heights)
        echo = stiffness * final * (2 / final.size)
        run_ticks(correlate, stiffness, echo, 0 * echo, ((frame, image) for frame in reversed(tape)))
        return np.mean(final * final), image / stiffness

    return call
