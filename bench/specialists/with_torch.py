"""PyTorch's own CTC loss and LSTM, and the delta rule in chunks."""

from collections.abc import Callable
from functools import partial

import torch
from torch.nn import functional

from specialists import Array, Arrays, Call, Calls
from with_torch import fused_module


def trainable(array: Array) -> torch.Tensor:
    return torch.from_numpy(array.copy()).requires_grad_()


def training(loss: Callable[[], torch.Tensor], *parameters: Array, transposed: Arrays = ()) -> Call:
    """PyTorch stores some parameters with their first two axes swapped, and their gradients are swapped back."""
    swaps = [any(parameter is other for other in transposed) for parameter in parameters]

    def call() -> Arrays:
        value = loss()
        gradients = zip(torch.autograd.grad(value, parameters), swaps, strict=True)
        return [value, *(gradient.transpose(0, 1) if swap else gradient for gradient, swap in gradients)]

    return call


def align(logits: Array, *labelling: Array) -> Calls:
    logits = trainable(logits)
    transcripts, durations, lengths = (torch.from_numpy(array).long() for array in labelling)
    criterion = torch.nn.CTCLoss(reduction="sum")
    yield (
        "torch.nn.CTCLoss",
        training(lambda: criterion(logits.log_softmax(2), transcripts, durations, lengths), logits),
    )


def train_language_model(text: Array, embedding: Array, decoder: Array, prior: Array, *layer: Array) -> Calls:
    text, embedding, decoder, prior = torch.from_numpy(text).long(), *map(trainable, (embedding, decoder.T, prior))
    lstm, weights = fused_module("LSTM", *map(torch.from_numpy, layer))

    def loss() -> torch.Tensor:
        features = lstm(functional.embedding(text[:-1], embedding))[0].flatten(end_dim=1)
        return functional.cross_entropy(functional.linear(features, decoder, prior), text[1:].ravel())

    yield "torch.nn.LSTM", training(loss, embedding, decoder, prior, *weights, transposed=[decoder, *weights[:2]])


def train_lstm(xs: Array, *layer: Array) -> Calls:
    xs = trainable(xs)
    lstm, weights = fused_module("LSTM", *map(torch.from_numpy, layer))
    yield "torch.nn.LSTM", training(lambda: lstm(xs)[0].square().mean(), xs, *weights, transposed=weights[:2])


def delta_rule_loss(length: int, *tokens: torch.Tensor) -> torch.Tensor:
    """A chunk's updates U solve (I + L) U = rates (values - keys memory), where L holds the overlaps of earlier keys.

    That is linear in the memory, so all chunks are solved at once, and only a few products remain in the loop.
    """
    heads, count, width = tokens[0].shape
    queries, keys, values, rates = (part.view(heads, count // length, length, -1) for part in tokens)
    inverse = torch.linalg.solve_triangular(
        rates * (keys @ keys.mT), torch.eye(length), upper=False, unitriangular=True
    )
    mixing = inverse * rates.mT
    by_chunk = (part.unbind(1) for part in (mixing @ values, mixing @ keys, keys.mT))
    memories, updates = [torch.zeros(heads, width, width)], []
    for fresh, stale, key in zip(*by_chunk, strict=True):
        updates.append(fresh.baddbmm(stale, memories[-1], alpha=-1))
        memories.append(memories[-1].baddbmm(key, updates[-1]))
    answers = queries @ torch.stack(memories[:-1], 1) + (queries @ keys.mT).tril() @ torch.stack(updates, 1)
    return answers.square().mean()


def train_delta_rule(*tokens: Array) -> Calls:
    by_head = [trainable(part.swapaxes(0, 1)) for part in tokens]
    for length in 16, 32, 64:
        yield (
            f"torch+chunks{length}",
            training(partial(delta_rule_loss, length, *by_head), *by_head, transposed=by_head),
        )


SOLUTIONS: dict[str, Callable[..., Calls]] = {
    "ctc": align,
    "lm": train_language_model,
    "lstm_prime": train_lstm,
    "deltanet": train_delta_rule,
}


def variants(name: str, *inputs: Array) -> Calls:
    return SOLUTIONS[name](*inputs)
