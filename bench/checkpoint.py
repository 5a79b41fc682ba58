"""Measures what `checkpoint="auto"` saves and costs in the training step of a long LSTM."""

import statistics
import time
from functools import partial
from typing import Any

import numpy as np

import hop
from with_hop import MATH, trace_for
from workloads import affine, gated, lstm_step

LENGTH = 10_000
ROUNDS = 15


def training_step(checkpoint: Any, wx: Any, wh: Any, b: Any, h: Any, c: Any, xs: Any) -> list[Any]:
    def loss(inputs: Any) -> Any:
        p, init, xs = inputs
        _, hs = hop.scan(lambda c, x: lstm_step(MATH, p, c, affine(MATH, p, x)), init, xs, checkpoint=checkpoint)
        return (hs * hs).sum()

    return hop.tree_leaves(hop.value_and_grad(loss)(({"wx": wx, "wh": wh, "b": b}, (h, c), xs)))


def seconds_of(executable: hop.Executable, arguments: list[Any]) -> float:
    start = time.perf_counter()
    executable(*arguments)
    return time.perf_counter() - start


def main() -> None:
    print("| Batch x hidden | Workspace | With `auto` | Time with `auto` |\n|---|---|---|---|")
    for batch, hidden in (1, 32), (4, 64), (8, 128):
        p, init, xs = gated(lstm_step, 4, 2, LENGTH, batch, hidden, None).make(np.random.default_rng(0))
        arguments = [a.astype(np.float32) for a in (p["wx"], p["wh"], p["b"], *init, xs)]
        plain, auto = (trace_for(partial(training_step, option), arguments).compile() for option in (None, "auto"))
        ratio = statistics.median(seconds_of(auto, arguments) / seconds_of(plain, arguments) for _ in range(ROUNDS))
        sizes = " | ".join(f"{executable.workspace_bytes() / 1e6:.3g} MB" for executable in (plain, auto))
        print(f"| {batch} x {hidden} | {sizes} | {ratio:.2f}x |")


if __name__ == "__main__":
    main()
