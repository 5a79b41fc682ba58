"""SciPy's filters, and its conjugate gradients with a general and a symmetric product."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import signal
from scipy.linalg import blas
from scipy.sparse import linalg

from specialists import Array, Arrays, Calls
from specialists.problems.estimation import RESIDUAL


def equalise(bands: Array, samples: Array) -> Calls:
    sections, by_channel = np.insert(bands, 3, 1, axis=1), samples.T.copy()
    yield "scipy.sosfilt", lambda: [signal.sosfilt(sections, by_channel).T]


def smooth(weight: Array, prices: Array) -> Calls:
    yield "scipy.lfilter", lambda: [signal.lfilter([weight], [1, weight - 1], prices)]


def conjugate_gradients(matrix: Array, target: Array) -> Calls:
    def solve(operator: Array) -> Arrays:
        return [linalg.cg(operator, target, rtol=RESIDUAL)[0]]

    # This reads half of the matrix.
    symmetric = linalg.LinearOperator(matrix.shape, partial(blas.dsymv, 1, np.asfortranarray(matrix)), dtype=float)
    yield "scipy.cg", partial(solve, matrix)
    yield "scipy.cg+dsymv", partial(solve, symmetric)


SOLUTIONS: dict[str, Callable[..., Calls]] = {
    "biquad1": equalise,
    "biquad64": equalise,
    "ema": smooth,
    "cg": conjugate_gradients,
}


def variants(name: str, *inputs: Array) -> Calls:
    return SOLUTIONS[name](*inputs)
