"""Reinforcement learning, and the best or the total path through a lattice."""

from typing import Any

import numpy as np
from numpy.random import Generator

from specialists import Array, Arrays
from specialists.problems.common import loss_and_gradients, noise

GAMMA, LAMBDA = 0.99, 0.95


def make_episodes(rng: Generator) -> Arrays:
    """The rewards, the critic's values, and 0 where an episode ends or else 1."""
    steps, actors = 1024, 256
    alive = rng.binomial(1, 0.99, (steps, actors)).astype(np.float32)
    return noise(rng, (steps, actors)), noise(rng, (steps + 1, actors)), alive


def estimate_advantages(m: Any, rewards: Array, values: Array, alive: Array) -> Arrays:
    def look_back(later: Array, transition: Arrays) -> Any:
        reward, before, after, goes_on = transition
        surprise = reward + GAMMA * goes_on * after - before
        now = surprise + GAMMA * LAMBDA * goes_on * later
        return now, now

    transitions = rewards, values[:-1], values[1:], alive
    _, advantages = m.scan(look_back, m.zeros(rewards.shape[1], np.float32), transitions, reverse=True)
    return [advantages]


def make_chain(rng: Generator) -> Arrays:
    """The log-probabilities of a move from each state to each, and of each observation in each state."""
    odds = rng.exponential(size=(64, 64))
    return np.log(odds / odds.sum(1, keepdims=True)), rng.normal(size=(10_000, 64))


def decode(m: Any, moves: Array, evidence: Array) -> Arrays:
    """The likeliest path of a hidden Markov model, and its score."""

    def extend(best: Array, observed: Array) -> Any:
        routes = moves + best[:, None]
        return observed + m.max(routes, 0), m.argmax(routes, 0)

    best, predecessors = m.scan(extend, m.zeros(len(moves)), evidence)
    _, path = m.scan(lambda here, row: (row[here], here), m.argmax(best), predecessors, reverse=True)
    return path, m.max(best)


def make_speech(rng: Generator) -> Arrays:
    """Logits by frame, utterance and letter; the transcripts; and the lengths of both. Letter 0 is the blank."""
    frames, utterances, letters, longest = 500, 32, 32, 100
    return (
        noise(rng, (frames, utterances, letters)),
        rng.integers(1, letters, (utterances, longest), np.int32),
        rng.integers(frames * 4 // 5, frames, utterances, np.int32, endpoint=True),
        rng.integers(longest * 4 // 5, longest, utterances, np.int32, endpoint=True),
    )


def align(m: Any, logits: Array, transcripts: Array, durations: Array, lengths: Array) -> Arrays:
    """The CTC loss. The lattice has a node for each letter, and one for a blank before, between and after them."""
    unreachable = np.float32(-1e30)
    nodes = m.arange(2 * transcripts.shape[1] + 1)
    letters = m.where(nodes % 2 == 1, transcripts[:, m.maximum(nodes - 1, 0) // 2], 0)
    skips_blank = letters != m.roll(letters, 2, 1)

    def hear(reached: Array, frame: Arrays) -> Any:
        scores, is_spoken = frame
        behind = m.pad(reached, ((0, 0), (2, 0)), constant_values=unreachable)
        entered = m.logaddexp(behind[:, 1:-1], m.where(skips_blank, behind[:, :-2], unreachable))
        heard = m.logaddexp(reached, entered) + m.take_along_axis(scores, letters, 1)
        return m.where(is_spoken[:, None], heard, reached), None

    def loss(logits: Array) -> Array:
        frames = m.log_softmax(logits), m.arange(len(logits))[:, None] < durations
        reached, _ = m.scan(hear, m.broadcast_to(m.where(nodes == 0, 0, unreachable), letters.shape), frames)
        last_two = 2 * lengths[:, None] - m.arange(2)
        return -m.sum(m.logsumexp(m.take_along_axis(reached, last_two, 1), 1))

    return loss_and_gradients(m, loss, logits)
