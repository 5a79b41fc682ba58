"""Reinforcement learning, and hidden Markov models."""

from functools import partial

import numpy as np
from numpy import float32

from specialists import Array, Arrays, Call
from specialists.kernels.common import Compiler, filling
from specialists.problems.decisions import GAMMA, LAMBDA


def estimate_advantages(compiled: Compiler, rewards: Array, values: Array, alive: Array) -> Call:
    gamma, decay = float32(GAMMA), float32(GAMMA * LAMBDA)

    def kernel(rewards: Array, values: Array, alive: Array, advantages: Array) -> None:
        later = np.zeros_like(rewards[0])
        for t in range(len(rewards) - 1, -1, -1):
            # The inner loop vectorises only over views of rows, and with this bound.
            earned, goes_on, before, after, now = rewards[t], alive[t], values[t], values[t + 1], advantages[t]
            for i in range(len(later)):
                now[i] = earned[i] - before[i] + goes_on[i] * (gamma * after[i] + decay * later[i])
            later = now

    return filling(np.empty_like(rewards), compiled(kernel), rewards, values, alive)


def decode(compiled: Compiler, moves: Array, evidence: Array) -> Call:
    """The inner loop runs over the states arrived at, so that it vectorises."""

    def kernel(moves: Array, evidence: Array, predecessors: Array) -> Arrays:
        steps, states = evidence.shape
        best, leading, leader = np.zeros(states), np.empty(states), np.empty(states, np.int64)
        for t in range(steps):
            for to in range(states):
                leading[to], leader[to] = moves[0, to] + best[0], 0
            for origin in range(1, states):
                so_far, row = best[origin], moves[origin]
                for to in range(states):
                    route = row[to] + so_far
                    leader[to] = origin if route > leading[to] else leader[to]
                    leading[to] = max(leading[to], route)
            for to in range(states):
                best[to], predecessors[t, to] = evidence[t, to] + leading[to], leader[to]
        path = np.full(steps, np.argmax(best))
        for t in range(steps - 1, 0, -1):
            path[t - 1] = predecessors[t, path[t]]
        return path, np.max(best)

    return partial(compiled(kernel), moves, evidence, np.empty(evidence.shape, np.int8))
