"""Numba: loops written by hand, compiled plainly, with `fastmath`, and on all cores where the work divides."""

from collections.abc import Callable

from numba import njit

from specialists import Array, Call, Calls
from specialists.kernels import decisions, estimation, grids, particles, signals, simulation

#: How to solve each problem, and whether that has a `prange`.
SOLUTIONS: dict[str, tuple[Callable[..., Call], bool]] = {
    "biquad1": (signals.equalise_mono, False),
    "biquad64": (signals.equalise_channels, True),
    "ema": (signals.smooth, False),
    "dtw": (signals.warp, False),
    "gae": (decisions.estimate_advantages, False),
    "viterbi": (decisions.decode, False),
    "ode": (simulation.integrate, True),
    "wave": (simulation.vibrate, True),
    "wave_grad": (simulation.invert, True),
    "life": (grids.live, True),
    "fdtd": (grids.radiate, True),
    "nbody": (particles.orbit, True),
    "spikes": (particles.fire, True),
    "lms": (signals.cancel_echo, False),
    "garch": (estimation.fit_volatility, False),
}


def variants(name: str, *inputs: Array) -> Calls:
    solve, divides = SOLUTIONS[name]
    yield "numba", solve(njit, *inputs)
    yield "numba+fastmath", solve(njit(fastmath=True, error_model="numpy"), *inputs)
    if divides:
        yield "numba+fastmath+prange", solve(njit(fastmath=True, error_model="numpy", parallel=True), *inputs)
