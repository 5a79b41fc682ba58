"""Programs built on JAX's own libraries, which run unchanged under `hop.jax.jit`.

The first argument of each is `jax`. Each imports its own library, since the other suites have none of them.
"""

from typing import Any

import numpy as np
from numpy.random import Generator

from specialists import Array, Arrays


def make_rates(rng: Generator) -> Arrays:
    return [np.array([0.04, 3e7, 1e4])]


def react(jax: Any, rates: Array) -> Arrays:
    """Robertson's stiff reactions, by an implicit method with Newton's iterations."""
    import diffrax

    def field(t: Array, y: Array, k: Array) -> Array:
        slow, fast, back = k[0] * y[0], k[1] * y[1] ** 2, k[2] * y[1] * y[2]
        return jax.numpy.stack([back - slow, slow - fast - back, fast])

    start, controller = jax.numpy.array([1.0, 0, 0]), diffrax.PIDController(rtol=1e-8, atol=1e-10)
    term, solver = diffrax.ODETerm(field), diffrax.Kvaerno5()
    return [diffrax.diffeqsolve(term, solver, 0, 1e4, 1e-4, start, rates, stepsize_controller=controller).ys]


def make_field(rng: Generator) -> Arrays:
    return [rng.normal(0, 0.5, (4, 32)), rng.normal(0, 0.2, (32, 4)), rng.normal(size=(16, 4))]


def fit_field(jax: Any, inner: Array, outer: Array, starts: Array) -> Arrays:
    """The gradient of a neural ODE, over a batch of solves that each choose their own steps."""
    import diffrax

    def solve(weights: Arrays, start: Array) -> Array:
        term = diffrax.ODETerm(lambda t, y, w: jax.numpy.tanh(y @ w[0]) @ w[1])
        controller = diffrax.PIDController(rtol=1e-6, atol=1e-8)
        return diffrax.diffeqsolve(term, diffrax.Dopri5(), 0, 5, 0.1, start, weights, stepsize_controller=controller).ys

    def loss(weights: Arrays) -> Array:
        return (jax.vmap(solve, (None, 0))(weights, starts) ** 2).mean()

    return list(jax.grad(loss)([inner, outer]))


def make_angles(rng: Generator) -> Arrays:
    return [np.sin(np.arange(2000) / 30)[:, None] + rng.normal(0, 0.3, (2000, 1))]


def track_pendulum(jax: Any, readings: Array) -> Arrays:
    """An extended Kalman smoother."""
    from dynamax.nonlinear_gaussian_ssm import ParamsNLGSSM, extended_kalman_smoother

    jnp = jax.numpy
    model = ParamsNLGSSM(
        initial_mean=jnp.zeros(2),
        initial_covariance=jnp.eye(2),
        dynamics_function=lambda x: x + 0.01 * jnp.stack([x[1], -9.8 * jnp.sin(x[0])]),
        dynamics_covariance=1e-3 * jnp.eye(2),
        emission_function=lambda x: jnp.sin(x[:1]),
        emission_covariance=0.1 * jnp.eye(1),
    )
    return [extended_kalman_smoother(model, readings).smoothed_means]


def make_evidence(rng: Generator) -> Arrays:
    return [rng.dirichlet(np.ones(16), 16), rng.normal(size=(4000, 16))]


def label_states(jax: Any, transitions: Array, evidence: Array) -> Arrays:
    """A hidden Markov model's marginals, its best path, and a path that is drawn from the posterior."""
    from dynamax import hidden_markov_model as hmm

    model = jax.numpy.full(16, 1 / 16), transitions, evidence
    drawn = hmm.hmm_posterior_sample(jax.random.key(0), *model)[1]
    return [hmm.hmm_smoother(*model).smoothed_probs, hmm.hmm_posterior_mode(*model), drawn]


def make_answers(rng: Generator) -> Arrays:
    features = rng.normal(size=(200, 8))
    return [features, np.sign(features.sum(1) + rng.normal(0, 2, 200))]


def sample_regression(jax: Any, features: Array, signs: Array) -> Arrays:
    """Hamiltonian Monte Carlo for a logistic regression."""
    import blackjax

    def log_density(w: Array) -> Array:
        return jax.nn.log_sigmoid(signs * (features @ w)).sum() - w @ w / 2

    sampler = blackjax.hmc(log_density, 0.05, jax.numpy.ones(8), 10)

    def draw(state: Any, key: Array) -> tuple[Any, Array]:
        state = sampler.step(key, state)[0]
        return state, state.position

    return [jax.lax.scan(draw, sampler.init(jax.numpy.zeros(8)), jax.random.split(jax.random.key(0), 300))[1]]


def fit_regression(jax: Any, features: Array, signs: Array) -> Arrays:
    """L-BFGS with a line search."""
    import optax

    def loss(w: Array) -> Array:
        return jax.nn.softplus(-signs * (features @ w)).mean() + 1e-3 * w @ w

    optimiser, evaluate = optax.lbfgs(), optax.value_and_grad_from_state(loss)

    def improve(_: Array, carry: tuple[Array, Any]) -> tuple[Array, Any]:
        w, state = carry
        value, slope = evaluate(w, state=state)
        change, state = optimiser.update(slope, state, w, value=value, grad=slope, value_fn=loss)
        return w + change, state

    start = jax.numpy.zeros(8)
    return [jax.lax.fori_loop(0, 12, improve, (start, optimiser.init(start)))[0]]


def make_sequences(rng: Generator) -> Arrays:
    return [rng.normal(size=(16, 200, 8)).astype(np.float32)]


def train_gru(jax: Any, sequences: Array) -> Arrays:
    """Draws the weights of a GRU that predicts the next input, and takes five steps of AdamW with clipping."""
    import flax.linen as nn
    import optax

    model = nn.Sequential([nn.RNN(nn.GRUCell(48)), nn.Dense(8)])
    optimiser = optax.chain(optax.clip_by_global_norm(1), optax.adamw(1e-2))

    def loss(weights: Any) -> Array:
        return optax.l2_loss(model.apply(weights, sequences[:, :-1]), sequences[:, 1:]).mean()

    def improve(carry: tuple[Any, Any], _: None) -> tuple[tuple[Any, Any], Array]:
        value, slopes = jax.value_and_grad(loss)(carry[0])
        change, state = optimiser.update(slopes, carry[1], carry[0])
        return (optax.apply_updates(carry[0], change), state), value

    weights = model.init(jax.random.key(0), sequences)
    return [jax.lax.scan(improve, (weights, optimiser.init(weights)), length=5)[1]]
