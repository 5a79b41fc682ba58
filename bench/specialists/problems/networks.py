"""Recurrent networks, at sizes and in roles that the main suite lacks."""

from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator

from specialists import Array, Arrays
from specialists.problems.common import loss_and_gradients, noise


def make_layer(rng: Generator, width: int) -> Arrays:
    """An LSTM's weights for its input and for its state, and its bias. The gates are in PyTorch's order."""
    return *noise(rng, (2, width, 4 * width), width**-0.5), noise(rng, 4 * width, 0.1)


def lstm_cell(m: Any, layer: Arrays, state: Arrays, x: Array) -> tuple[Arrays, Array]:
    write, keep, content, read = m.split(x @ layer[0] + state[0] @ layer[1] + layer[2], 4, -1)
    memory = m.sigmoid(write) * m.tanh(content) + m.sigmoid(keep) * state[1]
    output = m.sigmoid(read) * m.tanh(memory)
    return (output, memory), output


def run_layer(m: Any, layer: Arrays, xs: Array) -> Array:
    return m.scan(partial(lstm_cell, m, layer), (m.zeros(xs.shape[1:], np.float32),) * 2, xs)[1]


def make_stream(rng: Generator) -> Arrays:
    """One frame, and then two layers, and the state of each."""
    frame, *states = noise(rng, (5, 1, 128), 0.5)
    return frame, make_layer(rng, 128), make_layer(rng, 128), tuple(states[:2]), tuple(states[2:])


def advance_stream(m: Any, frame: Array, lower: Arrays, upper: Arrays, *states: Arrays) -> Arrays:
    lower_state, middle = lstm_cell(m, lower, states[0], frame)
    upper_state, _ = lstm_cell(m, upper, states[1], middle)
    return [*lower_state, *upper_state]


def make_corpus(rng: Generator) -> Arrays:
    """Words by position and sentence, an embedding, the decoder's weights and bias, and a layer."""
    vocabulary, width = 10_000, 256
    frequencies = 1 / np.arange(1, vocabulary + 1)
    text = rng.choice(vocabulary, (36, 32), p=frequencies / frequencies.sum()).astype(np.int32)
    decoder = noise(rng, (width, vocabulary), width**-0.5), noise(rng, vocabulary, 0.1)
    return text, noise(rng, (vocabulary, width)), *decoder, *make_layer(rng, width)


def train_language_model(m: Any, text: Array, *parameters: Array) -> Arrays:
    context, following = text[:-1], text[1:]

    def cross_entropy(embedding: Array, decoder: Array, prior: Array, *layer: Array) -> Array:
        predictions = m.log_softmax(run_layer(m, layer, embedding[context]) @ decoder + prior)
        return -m.mean(m.take_along_axis(predictions, following[..., None], 2))

    return loss_and_gradients(m, cross_entropy, *parameters)


def make_prime_batch(rng: Generator) -> Arrays:
    return noise(rng, (128, 37, 200)), *make_layer(rng, 200)


def train_lstm(m: Any, *inputs: Array) -> Arrays:
    return loss_and_gradients(m, lambda xs, *layer: m.mean(run_layer(m, layer, xs) ** 2), *inputs)


def make_tokens(rng: Generator) -> Arrays:
    """Queries, keys of length 1, values and learning rates, by position and head."""
    shape = 2048, 8, 64
    keys = noise(rng, shape)
    keys /= np.sqrt((keys * keys).sum(2, keepdims=True))
    return noise(rng, shape, 1 / 8), keys, noise(rng, shape), rng.random((*shape[:2], 1), np.float32)


def train_delta_rule(m: Any, *tokens: Array) -> Arrays:
    """Each head has a matrix that maps keys to values, and takes one step of gradient descent for each token."""

    def recall(memory: Array, cue: Array) -> Array:
        return m.einsum("hk,hkv->hv", cue, memory)

    def learn(memory: Array, token: Arrays) -> Any:
        query, key, value, rate = token
        memory += key[..., None] * (rate * (value - recall(memory, key)))[:, None]
        return memory, recall(memory, query)

    def loss(*tokens: Array) -> Array:
        _, heads, width = tokens[0].shape
        _, answers = m.scan(learn, m.zeros((heads, width, width), np.float32), tokens)
        return m.mean(answers**2)

    return loss_and_gradients(m, loss, *tokens)
