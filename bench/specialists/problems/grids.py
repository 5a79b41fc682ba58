"""A cellular automaton, and an electromagnetic field."""

from typing import Any

import numpy as np
from numpy.random import Generator

from specialists import Array, Arrays
from specialists.problems.common import noise

GENERATIONS = 200


def make_board(rng: Generator) -> Arrays:
    return [(rng.random((256, 256)) < 0.3).astype(np.int32)]


def live(m: Any, board: Array) -> Arrays:
    """Conway's Game of Life, on a torus."""

    def breed(board: Array, _: None) -> Any:
        shifts = [(down, right) for down in (-1, 0, 1) for right in (-1, 0, 1) if down or right]
        neighbours = sum(m.roll(m.roll(board, down, 0), right, 1) for down, right in shifts)
        return ((neighbours == 3) | ((neighbours == 2) & (board == 1))).astype(np.int32), None

    return [m.scan(breed, board, None, length=GENERATIONS)[0]]


PULSES, COURANT = 400, 0.5


def make_cavity(rng: Generator) -> Arrays:
    """The Courant number over the permittivity of each inner cell, and the first electric field."""
    return (COURANT / rng.uniform(1, 4, (254, 254))).astype(np.float32), noise(rng, (256, 256))


def radiate(m: Any, response: Array, start: Array) -> Arrays:
    """Yee's finite-difference time-domain method, for a transverse magnetic wave between conducting walls."""

    def advance(fields: Arrays, _: None) -> Any:
        ez, hx, hy = fields
        hx = hx - COURANT * (ez[:, 1:] - ez[:, :-1])
        hy = hy + COURANT * (ez[1:] - ez[:-1])
        curl = hy[1:, 1:-1] - hy[:-1, 1:-1] - hx[1:-1, 1:] + hx[1:-1, :-1]
        return (ez.at[1:-1, 1:-1].add(response * curl), hx, hy), None

    (ez, _, _), _ = m.scan(advance, (start, 0 * start[:, 1:], 0 * start[1:]), None, length=PULSES)
    return [ez]
