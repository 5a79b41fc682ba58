"""Audio filters and time series."""

from functools import partial

import numpy as np
from numba import get_num_threads, prange
from numpy import float32

from specialists import Array, Arrays, Call
from specialists.kernels.common import Compiler, filling, inline
from specialists.problems.signals import ADAPTATION, BANDS, TAPS


@inline
def cascade(bands: Array, delays: Array, channel: int, x: float) -> float:
    for k in range(BANDS):
        y = bands[k, 0] * x + delays[2 * k, channel]
        delays[2 * k, channel] = bands[k, 1] * x - bands[k, 3] * y + delays[2 * k + 1, channel]
        delays[2 * k + 1, channel] = bands[k, 2] * x - bands[k, 4] * y
        x = y
    return x


def equalise_mono(compiled: Compiler, bands: Array, samples: Array) -> Call:
    def kernel(samples: Array, filtered: Array) -> None:
        coefficients, delays = bands.copy(), np.zeros((2 * BANDS, 1), float32)
        for t in range(samples.size):
            filtered[t] = cascade(coefficients, delays, 0, samples[t])

    return filling(np.empty_like(samples), compiled(kernel), samples)


def equalise_channels(compiled: Compiler, bands: Array, samples: Array) -> Call:
    """Each thread takes a group of channels, and its vectors run across them."""
    length, channels = samples.shape
    groups = np.gcd(get_num_threads(), channels // 16)
    width = int(channels // groups)

    def kernel(bands: Array, samples: Array, filtered: Array) -> None:
        for group in prange(groups):
            # LLVM can tell that nothing aliases a copy.
            coefficients, delays = bands.copy(), np.zeros((2 * BANDS, width), float32)
            for t in range(length):
                heard, played = samples[t, group], filtered[t, group]
                for channel in range(width):
                    played[channel] = cascade(coefficients, delays, channel, heard[channel])

    grouped = samples.reshape(length, groups, width)
    call = filling(np.empty_like(grouped), compiled(kernel), bands, grouped)
    return lambda: [call()[0].reshape(samples.shape)]


def smooth(compiled: Compiler, weight: Array, prices: Array) -> Call:
    def kernel(weight: float, prices: Array, averages: Array) -> None:
        average, decay = 0.0, 1 - weight
        for t in range(prices.size):
            average = decay * average + weight * prices[t]
            averages[t] = average

    return filling(np.empty_like(prices), compiled(kernel), weight.item(), prices)


def warp(compiled: Compiler, query: Array, template: Array) -> Call:
    def kernel(query: Array, template: Array) -> Arrays:
        far = 1e300  # Under fastmath there is no infinity.
        row, corner = np.full(template.size, far), 0.0
        for value in query:
            west, northwest, corner = far, corner, far
            for j in range(template.size):
                gap, north = value - template[j], row[j]
                west = gap * gap + min(west, min(north, northwest))
                row[j], northwest = west, north
        return (row[-1],)

    return partial(compiled(kernel), query, template)


def cancel_echo(compiled: Compiler, played: Array, heard: Array) -> Call:
    """The recent samples are a window of the input, so nothing is shifted."""

    def kernel(played: Array, heard: Array, errors: Array) -> None:
        weights, padded = np.zeros(TAPS, float32), np.concatenate((np.zeros(TAPS - 1, float32), played))
        for t in range(heard.size):
            recent, echo = padded[t : t + TAPS], float32(0)
            for k in range(TAPS):
                echo += weights[k] * recent[k]
            errors[t] = error = heard[t] - echo
            for k in range(TAPS):
                weights[k] += float32(ADAPTATION) * error * recent[k]

    return filling(np.empty_like(heard), compiled(kernel), played, heard)
