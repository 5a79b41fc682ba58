"""A model of volatility."""

from functools import partial

import numpy as np

from specialists import Array, Arrays, Call
from specialists.kernels.common import Compiler


def fit_volatility(compiled: Compiler, parameters: Array, returns: Array) -> Call:
    """The three derivatives run forward beside the variance, so nothing is stored."""

    def kernel(parameters: Array, returns: Array) -> Arrays:
        omega, alpha, beta = parameters
        variance, by_omega, by_alpha, by_beta = 1.0, 0.0, 0.0, 0.0
        deviance = in_omega = in_alpha = in_beta = 0.0
        for change in returns:
            square, precision = change * change, 1 / variance
            deviance += np.log(variance) + square * precision
            slope = (1 - square * precision) * precision
            in_omega, in_alpha = in_omega + slope * by_omega, in_alpha + slope * by_alpha
            in_beta += slope * by_beta
            by_omega, by_alpha, by_beta = 1 + beta * by_omega, square + beta * by_alpha, variance + beta * by_beta
            variance = omega + alpha * square + beta * variance
        return deviance, np.array([in_omega, in_alpha, in_beta])

    return partial(compiled(kernel), parameters, returns)
