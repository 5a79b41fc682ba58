"""Times a cached call of small functions from Python, and prints the median in microseconds."""

import importlib.util
import statistics
import timeit
from collections.abc import Callable
from typing import Any

import numpy as np

import hop


def microseconds(function: Callable[..., Any], *args: Any, calls: int = 10) -> float:
    function(*args)
    return 1e6 * statistics.median(timeit.repeat(lambda: function(*args), number=calls, repeat=2000)) / calls


def main() -> None:
    x, w = np.ones((4, 8), np.float32), np.ones((8, 8), np.float32)
    add = hop.jit(lambda x, y: x + y)
    layer = hop.jit(lambda p, x: {"y": hop.tanh(x @ p["w"] + p["b"]), "x": x})
    cases: dict[str, tuple[Any, ...]] = {
        "two NumPy arrays": (add, x, x),
        "two hop arrays": (add, hop.asarray(x), hop.asarray(x)),
        "a layer, with dicts in and out": (layer, {"w": w, "b": w[0]}, x),
    }
    if importlib.util.find_spec("torch"):
        import torch

        cases["two torch tensors"] = (add, torch.from_numpy(x), torch.from_numpy(x))
    for name, case in cases.items():
        print(f"{microseconds(*case):6.1f} us  {name}")


if __name__ == "__main__":
    main()
