"""The problems. The first argument of a program is `hop`, or JAX under the same names."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from specialists import Arrays
from specialists.problems import (
    decisions,
    estimation,
    grids,
    libraries,
    networks,
    particles,
    science,
    signals,
    simulation,
)


@dataclass(frozen=True)
class Problem:
    make: Callable[[np.random.Generator], Arrays]
    program: Callable[..., Arrays]
    #: The libraries, besides JAX, that have a solution.
    specialists: str
    #: How far two solutions may differ, as a share of a result's norm.
    tolerance: float
    mode: str = "forward"
    #: Whether it draws random numbers, so that JAX has a choice of generators.
    draws: bool = False

    def inputs(self) -> Arrays:
        return self.make(np.random.default_rng(0))


SPECIALISTS = {
    "biquad1": Problem(partial(signals.make_recording, (480_000,)), signals.equalise, "numba scipy", 1e-3),
    "biquad64": Problem(partial(signals.make_recording, (48_000, 64)), signals.equalise, "numba scipy", 1e-3),
    "ema": Problem(signals.make_prices, signals.smooth, "numba scipy", 1e-10),
    "dtw": Problem(signals.make_walks, signals.warp, "numba", 1e-10),
    "gae": Problem(decisions.make_episodes, decisions.estimate_advantages, "numba", 1e-4),
    "viterbi": Problem(decisions.make_chain, decisions.decode, "numba", 1e-12),
    # A path's log-probability is near -1500, where an f32 has only four decimals.
    "ctc": Problem(decisions.make_speech, decisions.align, "torch", 5e-3, "training"),
    "kalman": Problem(estimation.make_state_space, estimation.score, "statsmodels", 1e-8),
    "kalman_grad": Problem(estimation.make_state_space, estimation.fit, "", 1e-8, "training"),
    "cg": Problem(estimation.make_system, estimation.conjugate_gradients, "scipy", 1e-6),
    "ode": Problem(simulation.make_oscillators, simulation.integrate, "numba", 1e-4),
    "wave": Problem(simulation.make_membrane, simulation.vibrate, "numba", 1e-3),
    "wave_grad": Problem(simulation.make_membrane, simulation.invert, "numba", 1e-3, "training"),
    "lstm_frame": Problem(networks.make_stream, networks.advance_stream, "onnxruntime", 1e-4),
    "lm": Problem(networks.make_corpus, networks.train_language_model, "torch", 1e-4, "training"),
    "lstm_prime": Problem(networks.make_prime_batch, networks.train_lstm, "torch", 1e-4, "training"),
    "deltanet": Problem(networks.make_tokens, networks.train_delta_rule, "torch", 1e-4, "training"),
    "life": Problem(grids.make_board, grids.live, "numba", 0),
    "fdtd": Problem(grids.make_cavity, grids.radiate, "numba", 1e-4),
    "nbody": Problem(particles.make_cluster, particles.orbit, "numba", 1e-4),
    # A potential that rounds to the other side of the threshold moves a spike.
    "spikes": Problem(particles.make_stimulus, particles.fire, "numba", 1e-3),
    "lms": Problem(signals.make_echo, signals.cancel_echo, "numba", 1e-4),
    "garch": Problem(estimation.make_returns, estimation.fit_volatility, "numba", 1e-9, "training"),
}

#: The rows of the suite `science` whose geometric mean is reported.
SCIENTIFIC_LOOPS = {
    # The tolerances of those that draw are some five standard errors.
    "particle_filter": Problem(science.make_volatile_returns, science.filter_particles, "", 0.06, draws=True),
    "sde": Problem(science.make_market, science.simulate_market, "", 0.04, draws=True),
    "hmc": Problem(science.make_survey, science.sample_posterior, "", 0.03, draws=True),
    "ekf": Problem(science.make_sightings, science.track_vehicle, "", 1e-8),
    "lru": Problem(science.make_oscillator_bank, science.resonate, "", 1e-4),
}
SCIENCE = SCIENTIFIC_LOOPS | {
    "jacobian": Problem(science.make_ecosystem, science.find_sensitivities, "", 1e-10),
    "lstm_f32": Problem(partial(science.make_wide_lstm, False), science.run_wide_lstm, "", 1e-4),
    "lstm_bf16": Problem(partial(science.make_wide_lstm, True), science.run_wide_lstm, "", 1e-4),
}
#: Only JAX can trace these, so Hop gets them through `hop.jax.jit`.
JAX_LIBRARIES = {
    "diffrax_stiff": Problem(libraries.make_rates, libraries.react, "", 1e-6),
    "diffrax_neural": Problem(libraries.make_field, libraries.fit_field, "", 1e-6, "training"),
    "dynamax_ekf": Problem(libraries.make_angles, libraries.track_pendulum, "", 1e-8),
    "dynamax_hmm": Problem(libraries.make_evidence, libraries.label_states, "", 1e-8),
    "blackjax_hmc": Problem(libraries.make_answers, libraries.sample_regression, "", 1e-6),
    "optax_lbfgs": Problem(libraries.make_answers, libraries.fit_regression, "", 1e-6),
    "flax_gru": Problem(libraries.make_sequences, libraries.train_gru, "", 1e-3, "training"),
}
PROBLEM_SUITES = {"specialists": SPECIALISTS, "science": SCIENCE, "jax": JAX_LIBRARIES}
PROBLEMS = SPECIALISTS | SCIENCE | JAX_LIBRARIES
