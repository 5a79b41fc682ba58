"""Trains an `nn.LSTM` to predict the next byte of a text, in eager PyTorch and then with Hop.

    python language_model.py [FILE] [--steps N] [--hidden N] [--batch N] [--window N]

The model is ordinary PyTorch, and the two runs differ in one line. They start from the same
weights and draw the same batches and dropout masks, so their losses differ only by rounding.
Without a file, the text is the language reference that Python's `help` shows.
"""

import argparse
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from pydoc_data.topics import topics

import torch
from torch import Tensor, nn

DROPOUT = 0.2


class LanguageModel(nn.Module):
    def __init__(self, symbols: int, hidden: int) -> None:
        super().__init__()
        self.embed = nn.Embedding(symbols, hidden)
        self.lstm = nn.LSTM(hidden, hidden, num_layers=2, dropout=DROPOUT, batch_first=True)
        self.drop = nn.Dropout(DROPOUT)
        self.head = nn.Linear(hidden, symbols)

    def forward(self, tokens: Tensor) -> Tensor:
        states, _ = self.lstm(self.embed(tokens))
        logits: Tensor = self.head(self.drop(states))
        return logits


@dataclass
class Run:
    training_losses: list[float]
    held_out_loss: float
    seconds: list[float]


def loss_on_a_batch(model: Callable[[Tensor], Tensor], text: Tensor, options: argparse.Namespace) -> Tensor:
    starts = torch.randint(len(text) - options.window, (options.batch, 1))
    windows = text[starts + torch.arange(options.window + 1)]
    logits = model(windows[:, :-1].contiguous())
    return nn.functional.cross_entropy(logits.flatten(0, 1), windows[:, 1:].flatten())


def train(text: Tensor, options: argparse.Namespace, with_hop: bool) -> Run:
    torch.manual_seed(0)
    model = LanguageModel(int(text.max()) + 1, options.hidden)
    if with_hop:
        model.compile(backend="hop")  # The one line. torch.compile(model, backend="hop") does the same.

    training, held_out = text.tensor_split([len(text) - len(text) // 10])
    optimizer = torch.optim.Adam(model.parameters(), lr=5e-3)
    losses, seconds = [], []
    for _ in range(options.steps):
        start = time.perf_counter()
        optimizer.zero_grad()
        loss = loss_on_a_batch(model, training, options)
        torch.autograd.backward(loss)
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        losses.append(loss.item())
        seconds.append(time.perf_counter() - start)

    model.eval()
    with torch.no_grad():
        held_out_losses = [loss_on_a_batch(model, held_out, options) for _ in range(20)]
    return Run(losses, torch.stack(held_out_losses).mean().item(), seconds)


def report(eager: Run, compiled: Run) -> None:
    def row(title: str, figure: Callable[[Run], float], decimals: int) -> None:
        print(f"{title:32}{figure(eager):10.{decimals}f}{figure(compiled):10.{decimals}f}")

    print(f"{'':32}{'eager':>10}{'hop':>10}")
    row("loss at the first step", lambda run: run.training_losses[0], 4)
    row("loss at the last step", lambda run: run.training_losses[-1], 4)
    row("loss on held-out text", lambda run: run.held_out_loss, 4)
    row("first step, with compiling (s)", lambda run: run.seconds[0], 2)
    row("each later step (ms)", lambda run: 1000 * sum(run.seconds[1:]) / len(run.seconds[1:]), 2)
    row("all steps (s)", lambda run: sum(run.seconds), 2)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("file", nargs="?", type=Path, help="the text to learn")
    parser.add_argument("--steps", type=int, default=1000, help="how many batches to train on")
    parser.add_argument("--hidden", type=int, default=128, help="the size of the LSTM's state")
    parser.add_argument("--batch", type=int, default=16, help="how many windows a batch has")
    parser.add_argument("--window", type=int, default=100, help="how many bytes a window has")
    options = parser.parse_args()
    if options.steps < 2 or min(options.hidden, options.batch, options.window) < 1:
        parser.error("--steps must be at least 2, and each size at least 1")
    try:
        content = options.file.read_bytes() if options.file else "\n".join(topics.values()).encode()
    except OSError as error:
        parser.error(f"cannot read {options.file}: {error.strerror}")
    if len(content) // 10 <= options.window:
        parser.error(f"a tenth of the text is held out, so it needs {10 * (options.window + 1)} bytes or more")

    symbols, text = torch.unique(torch.frombuffer(bytearray(content), dtype=torch.uint8), return_inverse=True)
    print(f"{len(text):,} bytes of {len(symbols)} kinds; losses are in nats a byte\n")
    report(train(text, options, with_hop=False), train(text, options, with_hop=True))


if __name__ == "__main__":
    main()
