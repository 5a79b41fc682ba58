"""A cellular automaton, and an electromagnetic field."""

import numpy as np
from numba import prange
from numpy import float32

from specialists import Array, Arrays, Call
from specialists.kernels.common import Compiler
from specialists.problems.grids import COURANT, GENERATIONS, PULSES


def live(compiled: Compiler, board: Array) -> Call:
    """The board has a rim that repeats its far sides, so the inner loop never wraps."""

    def kernel(now: Array, later: Array) -> Array:
        size = len(now) - 2
        for _ in range(GENERATIONS):
            for i in prange(1, size + 1):
                up, here, down, out = now[i - 1], now[i], now[i + 1], later[i]
                for j in range(size):
                    above, below = up[j] + up[j + 1] + up[j + 2], down[j] + down[j + 1] + down[j + 2]
                    out[j + 1] = np.int32(above + below + here[j] + here[j + 2]) | here[j + 1] == 3
                out[0], out[-1] = out[-2], out[1]
            for j in range(size + 2):
                later[0, j], later[-1, j] = later[-2, j], later[1, j]
            now, later = later, now
        return now

    run, rimmed = compiled(kernel), np.pad(board, 1, "wrap")
    return lambda: [run(rimmed.copy(), np.empty_like(rimmed))[1:-1, 1:-1]]


def radiate(compiled: Compiler, response: Array, start: Array) -> Call:
    def kernel(response: Array, ez: Array, hx: Array, hy: Array) -> Arrays:
        size = len(ez)
        for _ in range(PULSES):
            for i in prange(size - 1):
                here, below, across, along = ez[i], ez[i + 1], hx[i], hy[i]
                for j in range(size - 1):
                    across[j] -= float32(COURANT) * (here[j + 1] - here[j])
                    along[j] += float32(COURANT) * (below[j] - here[j])
            for i in prange(size - 2):
                row, gain, across, along, above = ez[i + 1], response[i], hx[i + 1], hy[i + 1], hy[i]
                for j in range(size - 2):
                    row[j + 1] += gain[j] * (along[j + 1] - above[j + 1] - across[j + 1] + across[j])
        return (ez,)

    run = compiled(kernel)
    return lambda: run(response, start.copy(), np.zeros_like(start), np.zeros_like(start))
